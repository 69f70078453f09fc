//! Unfinished work in the order in which it can run.

use anyhow::Result;

use super::filter::{Filter, Order};
use super::lists;
use crate::graph::Graph;
use crate::graph::waves::{Schedule, schedule};
use crate::model::{Bead, Key};
use crate::tracker::engine::view::reach;
use crate::tracker::engine::{View, holds};

#[derive(Default)]
pub struct Waves {
    pub waves: Vec<Vec<Bead>>,
    /// One longest chain, first bead first.
    pub critical: Vec<Bead>,
    /// On a loop, or behind one.
    pub stuck: Vec<Bead>,
}

pub fn has_work_below(view: &View<'_>, key: Key) -> Result<bool> {
    Ok(!view.pending_children(key)?.is_empty())
}

/// The matches that are neither skipped nor parents of unfinished work.
pub fn work(view: &View<'_>, filter: &Filter) -> Result<Vec<Key>> {
    let mut work = Vec::new();
    for key in lists::ranked_keys(view, filter, Order::Priority, false)? {
        if view.cache.node(key)?.is_some_and(|node| node.is_pending())
            && !has_work_below(view, key)?
        {
            work.push(key);
        }
    }
    Ok(work)
}

/// Whatever the matches wait for, at any remove, with the unfinished work below that.
pub fn upstream(view: &View<'_>, filter: &Filter) -> Result<Vec<Bead>> {
    let earlier = |key| {
        let blockers = holds::blockers(view, view.cache.known(key)?)?.by;
        Ok(blockers
            .iter()
            .map(|bead| bead.key)
            .chain(view.pending_children(key)?)
            .collect())
    };
    view.beads(reach(
        &lists::ranked_keys(view, filter, Order::Priority, false)?,
        earlier,
    )?)
}

pub fn waves(view: &View<'_>, filter: &Filter) -> Result<Waves> {
    let Schedule {
        waves,
        critical,
        stuck,
    } = schedule(view.cache, &work(view, filter)?)?;
    let waves = waves
        .into_iter()
        .map(|wave| view.beads(wave))
        .collect::<Result<_>>()?;
    Ok(Waves {
        waves,
        critical: view.beads(critical)?,
        stuck: view.beads(stuck)?,
    })
}
