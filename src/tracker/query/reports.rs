//! What has been reported on a bead, on the work below it, and on what the actor holds.

use anyhow::Result;

use super::filter::Filter;
use super::lists;
use crate::cache::Facet;
use crate::graph::Graph;
use crate::model::{Bead, Key, Landing, Submitted, Updates};
use crate::tracker::engine::View;

/// A bead and what has been reported on it.
#[derive(Clone)]
pub struct Reported {
    pub bead: Bead,
    pub updates: Updates,
}

/// The work below a parent, summed up.
#[derive(serde::Serialize)]
pub struct Rollup {
    /// The mean, in per cent, over the descendants that have no children and are not skipped.
    pub progress: usize,
    pub finished: usize,
    pub total: usize,
    /// The descendants that have anything to report.
    pub reports: Vec<Reported>,
}

impl serde::Serialize for Reported {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Reported { bead, updates } = self;
        let mut json = serde_json::json!({
            "id": bead.id(),
            "title": bead.title(),
            "status": bead.status(),
            "assignee": bead.assignee(),
        });
        serde_json::json!(updates)
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| json[name] = value.clone());
        json.serialize(serializer)
    }
}

pub fn reported(view: &View<'_>, bead: Bead) -> Result<Reported> {
    Ok(Reported {
        updates: Updates::of(&bead, &view.comments(&bead)?),
        bead,
    })
}

/// None if the bead has no children.
pub fn rollup(view: &View<'_>, key: Key) -> Result<Option<Rollup>> {
    let (mut rollup, below) = (
        Rollup {
            progress: 0,
            finished: 0,
            total: 0,
            reports: Vec::new(),
        },
        view.descendant_keys(key)?,
    );
    for &key in &below {
        let reported = reported(view, view.cache.known(key)?)?;
        let counts = !["gate", "event"].contains(&reported.bead.issue_type())
            && view
                .cache
                .node(key)?
                .is_some_and(|node| !node.standing.skipped);
        if counts && view.cache.children(key)?.is_empty() {
            let finished = reported.bead.is_finished();
            rollup.progress += if finished {
                100
            } else {
                reported.updates.progress.unwrap_or_default().into()
            };
            rollup.finished += usize::from(finished);
            rollup.total += 1;
        }
        if reported.updates != Updates::default() {
            rollup.reports.push(reported);
        }
    }
    rollup
        .reports
        .sort_by(|one, other| one.bead.id().cmp(other.bead.id()));
    rollup.progress = rollup
        .progress
        .checked_div(rollup.total)
        .unwrap_or_default();
    Ok((!below.is_empty()).then_some(rollup))
}

/// The beads that this actor has in progress here, apart from those that only wait for a merge.
pub fn claimed_by_me(view: &View<'_>) -> Result<Vec<Bead>> {
    let holder = view.tracker.holder()?;
    let mut beads = lists::matching(
        view,
        &Filter {
            all_of: vec![Facet::Assignee(holder.actor.clone())],
            ..Filter::in_progress()
        },
    )?;
    beads.retain(|bead| {
        Landing::of(bead).is_none()
            && Submitted::of(bead).is_none()
            && bead
                .claim()
                .is_none_or(|claim| claim.is_own_work_of(&holder))
    });
    Ok(beads)
}
