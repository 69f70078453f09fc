//! The one filter: what a user asks of a list, in their own words, and the [`Filter`] that this
//! means.

use anyhow::Result;

use super::filter::{Filter, Statuses};
use super::known::{self, note_if_unknown};
use crate::cache::Facet;
use crate::model::dates::{self, Boundary, Toward};
use crate::model::field::{self, Date, Field};
use crate::model::query::{self, Query};
use crate::model::{Code, Condition, Life, Time, vocabulary};
use crate::tracker::engine::{Tracker, View, resolving};

/// Every criterion must hold. One with several values is met by any of them, unless it says
/// otherwise. An empty value counts as not given, since bd's clients pass that for "any".
#[derive(Clone, Default)]
pub struct Criteria {
    /// Statuses, or `all`.
    pub statuses: Vec<String>,
    pub types: Vec<String>,
    pub excluded_types: Vec<String>,
    pub priorities: Vec<String>,
    pub priority_min: Option<String>,
    pub priority_max: Option<String>,
    pub assignees: Vec<String>,
    pub unassigned: bool,
    pub roles: Vec<String>,
    /// The bead has all of these.
    pub labels: Vec<String>,
    pub any_labels: Vec<String>,
    pub excluded_labels: Vec<String>,
    pub ids: Vec<String>,
    pub prefix: Option<String>,
    pub parent: Option<String>,
    pub pinned: Option<bool>,
    pub deferred: bool,
    pub overdue: bool,
    pub periods: Vec<Period>,
    /// Tests that need no reading.
    pub conditions: Vec<Condition>,
    /// An expression in the query language.
    pub query: Option<String>,
}

/// Bounds on a date field, as they were typed.
#[derive(Clone)]
pub struct Period {
    pub field: Field<Date>,
    pub after: Option<String>,
    pub before: Option<String>,
}

fn given(value: &Option<String>) -> Option<&str> {
    value
        .as_deref()
        .map(str::trim)
        .filter(|value| !value.is_empty())
}

fn all_given(values: &[String]) -> Vec<&str> {
    values
        .iter()
        .map(|value| value.trim())
        .filter(|value| !value.is_empty())
        .collect()
}

/// Refuses a filter that was given with no value, as an unset shell variable leaves it. A list
/// would only be too long, but a command that changes the matches would reach beads that it was
/// meant to leave alone.
pub fn refuse_empty_filter(name: &str, values: &[String]) -> Result<()> {
    if !values.is_empty() && all_given(values).is_empty() {
        return Code::Usage.fail(
            format!("the {name} to filter by is empty"),
            "Give it a value, or leave it out to mean any.",
        );
    }
    Ok(())
}

/// Reads a date that bounds a filter, in the local zone.
pub fn read_boundary(tracker: &Tracker, text: &str, toward: Toward) -> Result<Boundary> {
    let boundary = dates::boundary(text, &tracker.now().local(), toward)?;
    if let Some(warning) = dates::months_warning(text, boundary.start) {
        tracker.note(warning);
    }
    Ok(boundary)
}

impl Criteria {
    /// [`refuse_empty_filter`] for each criterion.
    pub fn refuse_empty(&self) -> Result<()> {
        let named = [
            ("status", self.statuses.as_slice()),
            ("type", &self.types),
            ("type", &self.excluded_types),
            ("label", &self.excluded_labels),
            ("priority", &self.priorities),
            ("priority", self.priority_min.as_slice()),
            ("priority", self.priority_max.as_slice()),
            ("assignee", &self.assignees),
            ("role", &self.roles),
            ("label", &self.labels),
            ("label", &self.any_labels),
            ("prefix", self.prefix.as_slice()),
            ("parent", self.parent.as_slice()),
        ];
        for (name, values) in named {
            refuse_empty_filter(name, values)?;
        }
        Ok(())
    }

    /// Narrows `filter`, which says what the command shows when nothing is asked.
    pub fn narrow(&self, view: &View<'_>, mut filter: Filter) -> Result<Filter> {
        self.narrow_statuses(view, &mut filter);
        self.narrow_facets(view, &mut filter);
        filter.priorities = self.priority_ranges()?;
        filter.ids = all_given(&self.ids)
            .into_iter()
            .map(str::to_owned)
            .collect();
        if let Some(prefix) = given(&self.prefix) {
            filter.id_start = format!("{}-", prefix.trim_end_matches('-'));
        }
        if let Some(parent) = given(&self.parent) {
            filter.parent = Some(parent.to_owned());
        }
        filter.conditions.extend(self.conditions.iter().cloned());
        filter.conditions.extend(self.state_conditions(view));
        for period in &self.periods {
            filter.conditions.extend(period.conditions(view)?);
        }
        if let Some(text) = &self.query {
            if query::has_unsigned_due_distance(text) {
                view.note(
                    "a distance with no sign looks forward for `due`; write -7d for a week ago",
                );
            }
            narrow_by_query(view, query::parse(text, &view.now.local())?, &mut filter)?;
        }
        Ok(filter)
    }

    fn narrow_statuses(&self, view: &View<'_>, filter: &mut Filter) {
        let statuses: Vec<String> = all_given(&self.statuses)
            .into_iter()
            .map(vocabulary::status)
            .collect();
        let asks_about_closing = self.periods.iter().any(|period| {
            period.field == field::CLOSED_AT
                && given(&period.after).or(given(&period.before)).is_some()
        });
        if statuses
            .iter()
            .any(|status| status.eq_ignore_ascii_case("all"))
        {
            filter.statuses = Statuses::All;
        } else if !statuses.is_empty() {
            for status in &statuses {
                note_if_unknown(view, known::status(view, status));
            }
            filter.statuses = Statuses::Only(statuses);
        } else if self.pinned == Some(true)
            || asks_about_closing
            || !all_given(&self.ids).is_empty()
        {
            // These ask for beads that the default would hide.
            filter.statuses = Statuses::All;
        } else if self.deferred && filter.statuses == Statuses::Unfinished {
            // The default hides frozen statuses, which are deferrals too.
            filter.statuses = Statuses::All;
            filter.conditions.push(Condition::Live);
        }
    }

    fn narrow_facets(&self, view: &View<'_>, filter: &mut Filter) {
        let (types, excluded_types) = (all_given(&self.types), all_given(&self.excluded_types));
        for kind in types.iter().chain(&excluded_types) {
            note_if_unknown(view, known::issue_type(view, kind));
        }
        filter.of_types(&types);
        filter.none_of.extend(
            excluded_types
                .iter()
                .map(|kind| Facet::Type(vocabulary::issue_type_or_alias(kind))),
        );
        filter.in_any(
            all_given(&self.assignees)
                .into_iter()
                .map(|name| Facet::Assignee(name.into())),
        );
        filter.in_any(all_given(&self.roles).into_iter().map(Facet::role));
        if self.unassigned {
            filter.none_of.push(Facet::Assigned);
        }
        let labels = |names| {
            all_given(names)
                .into_iter()
                .map(|name| Facet::Label(name.into()))
        };
        filter.all_of.extend(labels(&self.labels));
        filter.in_any(labels(&self.any_labels));
        filter.none_of.extend(labels(&self.excluded_labels));
    }

    fn priority_ranges(&self) -> Result<Vec<std::ops::RangeInclusive<i64>>> {
        let min = given(&self.priority_min)
            .map(vocabulary::priority)
            .transpose()?;
        let max = given(&self.priority_max)
            .map(vocabulary::priority)
            .transpose()?;
        let (lowest, highest) = (min.unwrap_or(-i64::MAX), max.unwrap_or(i64::MAX));
        let mut ranges = Vec::new();
        for typed in all_given(&self.priorities) {
            let exact = vocabulary::priority(typed)?;
            ranges.push(exact.max(lowest)..=exact.min(highest));
        }
        if ranges.is_empty() && (min.is_some() || max.is_some()) {
            ranges.push(lowest..=highest);
        }
        Ok(ranges)
    }

    fn state_conditions(&self, view: &View<'_>) -> Vec<Condition> {
        let mut conditions = Vec::new();
        match self.pinned {
            Some(true) => conditions.push(Condition::pinned()),
            Some(false) => conditions.push(Condition::pinned().negated()),
            None => {}
        }
        if self.deferred {
            conditions.push(Condition::Any(vec![
                Condition::StatusLike(vocabulary::DEFERRED),
                Condition::since(field::DEFER_UNTIL, view.now.plus(1)),
            ]));
        }
        if self.overdue {
            conditions.extend([Condition::Live, Condition::before(field::DUE_AT, view.now)]);
        }
        conditions
    }
}

impl Period {
    fn conditions(&self, view: &View<'_>) -> Result<Vec<Condition>> {
        let field = self.field;
        let toward = if [field::DUE_AT, field::DEFER_UNTIL].contains(&field) {
            Toward::Future
        } else {
            Toward::Past
        };
        let mut conditions = Vec::new();
        if let Some(text) = given(&self.after) {
            let start: Time = read_boundary(view.tracker, text, toward)?.after();
            if toward == Toward::Past && start > view.now {
                view.note(format!(
                    "no {} is that late yet; a date in the past is written 7d or 2027-01-15",
                    field.name
                ));
            }
            conditions.push(Condition::since(field, start));
        }
        if let Some(text) = given(&self.before) {
            conditions.push(Condition::before(
                field,
                read_boundary(view.tracker, text, toward)?.start,
            ));
        }
        Ok(conditions)
    }
}

fn narrow_by_query(view: &View<'_>, query: Query, filter: &mut Filter) -> Result<()> {
    let Query {
        mut condition,
        mentions_status,
        mentions_pinned,
        warnings,
        ..
    } = query;
    for warning in warnings {
        view.note(warning);
    }
    condition.visit(&mut |comparison| {
        match comparison {
            Condition::Is(field::STATUS, status) => {
                note_if_unknown(view, known::status(view, status))
            }
            Condition::Is(field::ISSUE_TYPE, kind) => {
                note_if_unknown(view, known::issue_type(view, kind))
            }
            // An id that names no bead here can still be the parent that an edge names.
            Condition::Parent(Some(id)) => {
                if let [parent] = resolving::whole_or_peer_matches(view, id)?[..] {
                    *comparison = Condition::Among(view.child_keys(parent)?.into_iter().collect());
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    filter.conditions.push(condition);
    if mentions_status {
        filter.statuses = Statuses::All;
    } else if mentions_pinned && filter.statuses == Statuses::Unfinished {
        let mut statuses = known::statuses_in_use(view)?;
        statuses.retain(|status| Life::of(status) == Life::Pinned || !view.settings.hides(status));
        filter.statuses = Statuses::Only(statuses);
    }
    Ok(())
}
