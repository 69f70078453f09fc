//! Which beads a list has, and in what order.

use std::ops::RangeInclusive;

use crate::cache::Facet;
use crate::model::field::{Date, Field, Text};
use crate::model::vocabulary::{self, DEFERRED, IN_PROGRESS, OPEN};
use crate::model::{Bead, BeadFlags, Condition, Key};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Statuses {
    /// All but the finished, pinned and frozen.
    #[default]
    Unfinished,
    All,
    Only(Vec<String>),
    /// These built-in statuses, and the custom ones that mean the same.
    Like(&'static [&'static str]),
}

#[derive(Clone, Default)]
pub struct Filter {
    pub statuses: Statuses,
    /// Beads with any of these [`BeadFlags`] are left out, unless the filter asks for their type.
    pub hidden: BeadFlags,
    pub all_of: Vec<Facet>,
    /// In each group, one facet must hold the bead.
    pub any_of: Vec<Vec<Facet>>,
    pub none_of: Vec<Facet>,
    /// The priority is in one of these ranges, if there are any.
    pub priorities: Vec<RangeInclusive<i64>>,
    /// Only ids that begin with this.
    pub id_start: String,
    /// The beads of peers too.
    pub peers: bool,
    /// Only these ids.
    pub ids: Vec<String>,
    /// Only these beads.
    pub among: Option<Vec<Key>>,
    /// Only the children of this bead, or with `descendants` everything below it.
    pub parent: Option<String>,
    pub descendants: bool,
    /// Only what no edge holds, whatever its deferral.
    pub unblocked: bool,
    pub conditions: Vec<Condition>,
}

impl Filter {
    /// The gates that are shut, or with `all` every gate.
    pub fn gates(all: bool) -> Filter {
        Filter::listed_of_type("gate", all)
    }

    /// The unfinished beads of one type, or with `all` every one.
    pub fn listed_of_type(kind: &str, all: bool) -> Filter {
        let mut filter = Filter {
            statuses: if all {
                Statuses::All
            } else {
                Statuses::Unfinished
            },
            ..Filter::listed()
        };
        filter.of_types(&[kind]);
        filter
    }

    /// Every bead that is not deleted.
    pub fn everything() -> Filter {
        Filter {
            statuses: Statuses::All,
            ..Filter::default()
        }
    }

    /// What `list` shows unless told otherwise.
    pub fn listed() -> Filter {
        Filter {
            hidden: BeadFlags::TEMPLATE | BeadFlags::GATE | BeadFlags::INFRASTRUCTURE,
            ..Filter::default()
        }
    }

    pub fn ready() -> Filter {
        Filter::everything().only_ready()
    }

    pub fn only_ready(mut self) -> Filter {
        self.all_of.push(Facet::Ready);
        self.hidden |=
            BeadFlags::TEMPLATE | BeadFlags::NOT_WORK | BeadFlags::WISP | BeadFlags::PINNED;
        self.descendants = true;
        self
    }

    /// What `blocked` looks among.
    pub fn blockable() -> Filter {
        Filter {
            descendants: true,
            hidden: BeadFlags::TEMPLATE,
            ..Filter::everything()
        }
    }

    /// Keeps the beads that are in any of these facets. With none, it keeps all.
    pub fn in_any(&mut self, facets: impl IntoIterator<Item = Facet>) {
        let mut facets: Vec<Facet> = facets.into_iter().collect();
        match facets.len() {
            // The index can start from a facet of `all_of`, which is quicker.
            0 | 1 => self.all_of.append(&mut facets),
            _ => self.any_of.push(facets),
        }
    }

    /// Widens a ready filter to what only a deferral holds.
    pub fn and_deferred(mut self) -> Filter {
        self.all_of.retain(|facet| *facet != Facet::Ready);
        Filter {
            statuses: Statuses::Like(&[OPEN, DEFERRED]),
            unblocked: true,
            ..self
        }
    }

    /// Keeps these types, even ones that are usually hidden.
    pub fn of_types(&mut self, typed: &[impl AsRef<str>]) {
        if !typed.is_empty() {
            self.hidden &= !(BeadFlags::GATE | BeadFlags::INFRASTRUCTURE | BeadFlags::NOT_WORK);
        }
        self.in_any(
            typed
                .iter()
                .map(|kind| Facet::Type(vocabulary::issue_type_or_alias(kind.as_ref()))),
        );
    }

    /// Whether it narrows by anything but status.
    pub fn asks_about_fields(&self) -> bool {
        !self.is_indexed()
            || !self.priorities.is_empty()
            || !self.any_of.is_empty()
            || !self.id_start.is_empty()
            || [&self.all_of, &self.none_of]
                .iter()
                .any(|facets| !facets.is_empty())
    }

    pub(super) fn needs_record(&self) -> bool {
        self.unblocked || !self.conditions.is_empty()
    }

    pub(super) fn is_indexed(&self) -> bool {
        !self.needs_record() && self.ids.is_empty() && self.parent.is_none() && self.among.is_none()
    }

    /// The ready work below a bead, wisps included.
    pub fn ready_within(root: &Bead) -> Filter {
        let ready = Filter::ready();
        Filter {
            parent: Some(root.key.to_string()),
            hidden: ready.hidden & !BeadFlags::WISP,
            ..ready
        }
    }

    /// What a picture of the whole tracker has.
    pub fn pictured() -> Filter {
        Filter {
            hidden: BeadFlags::TEMPLATE | BeadFlags::WISP | BeadFlags::INFRASTRUCTURE,
            ..Filter::default()
        }
    }

    pub fn in_progress() -> Filter {
        Filter {
            statuses: Statuses::Only(vec![IN_PROGRESS.into()]),
            ..Filter::default()
        }
    }

    /// The unfinished beads below one, or all but wisps and templates.
    pub fn plan(root: Option<&Bead>) -> Filter {
        let hidden = BeadFlags::NOT_WORK
            | BeadFlags::PINNED
            | if root.is_some() {
                BeadFlags::empty()
            } else {
                BeadFlags::WISP | BeadFlags::TEMPLATE
            };
        Filter {
            hidden,
            parent: root.map(|root| root.key.to_string()),
            descendants: true,
            ..Filter::default()
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// By priority, then newest first.
    #[default]
    Priority,
    Oldest,
    /// The last two days' beads by priority, then the rest, each oldest first.
    Hybrid,
    /// What most work waits for, then as by priority.
    Impact,
    Id,
    Created,
    /// Ascending by a text field.
    Text(Field<Text>),
    /// Newest first by a time field.
    Latest(Field<Date>),
}
