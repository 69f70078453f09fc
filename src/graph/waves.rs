//! Grouping unfinished work into waves that can run side by side, and finding its critical path.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Graph;
use super::cycles::Moment;
use crate::model::Key;

#[derive(Default)]
pub struct Schedule {
    /// Each bead is in the first wave after everything that it waits for.
    pub waves: Vec<Vec<Key>>,
    /// One longest chain, first bead first.
    pub critical: Vec<Key>,
    /// On a loop, or behind one.
    pub stuck: Vec<Key>,
}

/// How many waves come before a moment, and the earlier moment that decides it. None on or behind a
/// loop.
type Timing = Option<(usize, Option<Moment>)>;

/// Each of `work` takes one wave. Any other bead takes no time, but still passes on what it waits
/// for.
pub fn schedule(graph: &impl Graph, work: &[Key]) -> Result<Schedule> {
    let takes_time: HashSet<Key> = work.iter().copied().collect();
    let mut timings: HashMap<Moment, Timing> = HashMap::new();
    // Chains can be very long, so the stack is explicit. A moment comes up again with what it waits
    // for.
    let mut pending: Vec<(Moment, Option<Vec<Moment>>)> = work
        .iter()
        .map(|key| (Moment::Finish(*key), None))
        .collect();
    while let Some((moment, earlier)) = pending.pop() {
        match earlier {
            None if timings.contains_key(&moment) => {}
            None => {
                timings.insert(moment, None);
                let earlier = moment.waits_for(graph, true)?;
                pending.push((moment, Some(earlier.clone())));
                pending.extend(earlier.into_iter().map(|earlier| (earlier, None)));
            }
            Some(earlier) => {
                let cost = |from: Moment| {
                    usize::from(
                        moment == Moment::Finish(from.key())
                            && from == Moment::Start(from.key())
                            && takes_time.contains(&from.key()),
                    )
                };
                let arrivals: Option<Vec<_>> = earlier
                    .iter()
                    .map(|from| Some((timings[from]?.0 + cost(*from), Some(*from))))
                    .collect();
                timings.insert(
                    moment,
                    arrivals.map(|all| {
                        all.into_iter()
                            .max_by_key(|(wave, _)| *wave)
                            .unwrap_or_default()
                    }),
                );
            }
        }
    }
    let mut schedule = Schedule::default();
    for &key in work {
        match timings[&Moment::Start(key)] {
            Some((wave, _)) => {
                schedule
                    .waves
                    .resize(schedule.waves.len().max(wave + 1), Vec::new());
                schedule.waves[wave].push(key);
            }
            None => schedule.stuck.push(key),
        }
    }
    let last = schedule
        .waves
        .last()
        .and_then(|wave| wave.first())
        .map(|key| Moment::Start(*key));
    let mut wave = schedule.waves.len();
    for moment in std::iter::successors(last, |moment| timings[moment]?.1) {
        if let (Moment::Start(key), Some((at, _))) = (moment, timings[&moment])
            && at < wave
            && takes_time.contains(&key)
        {
            schedule.critical.push(key);
            wave = at;
        }
    }
    schedule.critical.reverse();
    Ok(schedule)
}
