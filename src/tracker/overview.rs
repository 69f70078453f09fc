//! The tracker in figures: totals, groups, and the progress of epics.

use std::collections::BTreeMap;

use anyhow::Result;

use super::rules::{self, Intent, finishing, replacements};
use super::{Facet, Filter, Order, Statuses, Tx, View};
use crate::graph::Graph;
use crate::model::vocabulary::{DEFERRED, IN_PROGRESS, OPEN, PINNED};
use crate::model::{Bead, Life, Time, Traits};

#[derive(serde::Serialize)]
pub struct Summary {
    pub total_issues: usize,
    pub open_issues: usize,
    pub in_progress_issues: usize,
    pub closed_issues: usize,
    pub blocked_issues: usize,
    pub deferred_issues: usize,
    pub ready_issues: usize,
    pub pinned_issues: usize,
    pub epics_eligible_for_closure: usize,
    pub average_lead_time_hours: f64,
}

#[derive(serde::Serialize)]
pub struct EpicProgress {
    pub epic: Bead,
    pub total_children: usize,
    pub closed_children: usize,
    /// No child has work left. One on a failure path that was not taken has none.
    pub eligible_for_close: bool,
}

impl View<'_> {
    /// Figures for the beads that match a filter.
    pub fn summary(&self, filter: &Filter) -> Result<Summary> {
        let categories = self.cache.categories()?;
        let with_status = |wanted: &dyn Fn(&str) -> bool| {
            let mut statuses = self.statuses_in_use()?;
            statuses.retain(|status| wanted(categories.meaning(status)));
            self.count(&Filter { statuses: Statuses::Only(statuses), ..filter.clone() })
        };
        let mut held = filter.clone();
        held.all_of.push(Facet::Held);
        let mut blocked_issues = 0;
        for hit in self.hits(&held, Order::Priority)? {
            blocked_issues +=
                usize::from(self.cache.node(hit.key)?.is_some_and(|node| node.standing.held_until() > self.now));
        }
        let hours = self.cache.mean_lead_time(filter.all_of.first())? / Time::HOUR as f64;
        Ok(Summary {
            total_issues: self.count(filter)?,
            open_issues: with_status(&|status| status == OPEN)?,
            in_progress_issues: with_status(&|status| status == IN_PROGRESS)?,
            closed_issues: with_status(&|status| Life::of(status) == Life::Finished)?,
            blocked_issues,
            deferred_issues: with_status(&|status| status == DEFERRED)?,
            ready_issues: self.count(&filter.clone().only_ready())?,
            pinned_issues: with_status(&|status| status == PINNED)?,
            epics_eligible_for_closure: self.epics(filter)?.iter().filter(|epic| epic.eligible_for_close).count(),
            average_lead_time_hours: (hours * 100.0).round() / 100.0,
        })
    }

    /// How many matches fall in each group. A bead may be in several.
    pub fn count_by(&self, filter: &Filter, groups: impl Fn(&Bead) -> Vec<String>) -> Result<BTreeMap<String, usize>> {
        let mut counts = BTreeMap::new();
        for key in self.ranked_keys(filter, Order::Priority, false)? {
            groups(&self.cache.known(key)?).into_iter().for_each(|group| *counts.entry(group).or_default() += 1);
        }
        Ok(counts)
    }

    /// The epics whose children are done and that nothing else keeps open.
    pub fn closable_epics(&self, filter: &Filter) -> Result<Vec<EpicProgress>> {
        let mut epics = self.epics(filter)?;
        epics.retain(|EpicProgress { epic, eligible_for_close, .. }| {
            let guards =
                || finishing::check_edges(self, epic).and_then(|()| finishing::require_evidence(self, epic, ""));
            *eligible_for_close && guards().inspect_err(|error| self.note(error.to_string())).is_ok()
        });
        Ok(epics)
    }

    /// The unfinished epics that have children.
    pub fn epics(&self, filter: &Filter) -> Result<Vec<EpicProgress>> {
        let mut filter =
            Filter { statuses: Statuses::Unfinished, hidden: filter.hidden | Traits::TEMPLATE, ..filter.clone() };
        filter.all_of.push(Facet::Type("epic".into()));
        let mut epics = Vec::new();
        for epic in self.matching(&filter)? {
            let children = self.cache.children(epic.key)?;
            let closed_children = children.iter().filter(|child| child.node.facts.life == Life::Finished).count();
            let eligible_for_close = !children.iter().any(|child| child.node.is_pending())
                && replacements::work_passed_on(self, epic.key)?.is_empty();
            epics.extend((!children.is_empty()).then_some(EpicProgress {
                epic,
                total_children: children.len(),
                closed_children,
                eligible_for_close,
            }));
        }
        Ok(epics)
    }
}

impl Tx<'_> {
    /// Closes each epic whose children are done and that no edge holds, and then any that this completes.
    pub fn close_eligible_epics(&mut self, filter: &Filter) -> Result<Vec<EpicProgress>> {
        let mut closed = Vec::new();
        loop {
            let closable = self.closable_epics(filter)?;
            if closable.is_empty() {
                return Ok(closed);
            }
            for progress in &closable {
                finishing::finish(self, &mut progress.epic.clone(), "All children completed", Intent::default())?;
            }
            rules::apply(self)?;
            closed.extend(closable);
        }
    }
}
