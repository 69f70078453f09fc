//! Unfinished work in the order in which it can run.

use anyhow::Result;

use super::related::reach;
use super::{Filter, Order, View};
use crate::graph::{Graph, waves};
use crate::model::{Bead, Key, Traits};

#[derive(Default)]
pub struct Waves {
    pub waves: Vec<Vec<Bead>>,
    /// One longest chain, first bead first.
    pub critical: Vec<Bead>,
    /// On a loop, or behind one.
    pub stuck: Vec<Bead>,
}

impl Filter {
    /// The unfinished beads below one, or all but wisps and templates.
    pub fn plan(root: Option<&Bead>) -> Filter {
        let hidden = Traits::NOT_WORK
            | Traits::PINNED
            | if root.is_some() { Traits::empty() } else { Traits::WISP | Traits::TEMPLATE };
        Filter { hidden, parent: root.map(|root| root.key.to_string()), descendants: true, ..Filter::default() }
    }
}

impl View<'_> {
    pub fn has_work_below(&self, key: Key) -> Result<bool> {
        Ok(!self.pending_children(key)?.is_empty())
    }

    /// The matches that are neither skipped nor parents of unfinished work.
    pub fn work(&self, filter: &Filter) -> Result<Vec<Key>> {
        let mut work = Vec::new();
        for key in self.ranked_keys(filter, Order::Priority, false)? {
            if self.cache.node(key)?.is_some_and(|node| node.is_pending()) && !self.has_work_below(key)? {
                work.push(key);
            }
        }
        Ok(work)
    }

    /// Whatever the matches wait for, at any remove, with the unfinished work below that.
    pub fn upstream(&self, filter: &Filter) -> Result<Vec<Bead>> {
        let earlier = |key| {
            let blockers = self.why_held(self.cache.known(key)?)?.by;
            Ok(blockers.iter().map(|bead| bead.key).chain(self.pending_children(key)?).collect())
        };
        self.beads(reach(&self.ranked_keys(filter, Order::Priority, false)?, earlier)?)
    }

    pub fn waves(&self, filter: &Filter) -> Result<Waves> {
        let waves::Schedule { waves, critical, stuck } = waves::schedule(self.cache, &self.work(filter)?)?;
        let waves = waves.into_iter().map(|wave| self.beads(wave)).collect::<Result<_>>()?;
        Ok(Waves { waves, critical: self.beads(critical)?, stuck: self.beads(stuck)? })
    }
}
