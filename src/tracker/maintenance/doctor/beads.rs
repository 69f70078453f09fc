//! The checks of what the tracker holds.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Faults;
use crate::cache::Facet;
use crate::model::{Bead, Key, Time, counted, secrets};
use crate::store::Side;
use crate::store::layout::FileId;
use crate::tracker::edit::claims;
use crate::tracker::engine::message::ChangeKind;
use crate::tracker::engine::{Tracker, View, leases};
use crate::tracker::history::timeline::Timeline;
use crate::tracker::maintenance::dangling_edges;
use crate::tracker::query::criteria::Criteria;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::{blockers, conflicts, lint, lists, overview};
use crate::tracker::sync::id_collisions;
use crate::tracker::workflow::landing;

/// For how long a commit with a wrong date is reported.
const RECENT: i64 = 30 * Time::DAY;

pub(super) fn damaged_records(tracker: &Tracker) -> Faults {
    tracker.read(|view| {
        Ok(view
            .cache
            .damage()?
            .into_iter()
            .map(|(path, problem)| format!("{path}: {problem}"))
            .collect())
    })
}

pub(super) fn restore_records(tracker: &Tracker) -> Result<String> {
    let restored = tracker.write(|tx| {
        let (mut wanted, mut restored): (Vec<FileId>, _) = (
            tx.cache
                .damage()?
                .iter()
                .filter_map(|(path, _)| FileId::at(path.as_bytes()))
                .collect(),
            0,
        );
        let repo = tracker.stores.shared().repo;
        for step in repo.walk(tx.tips.shared, &|_| false) {
            let tree = Some(step?.1.tree);
            for file in std::mem::take(&mut wanted) {
                match repo
                    .objects()
                    .file(tree, &file)?
                    .filter(|bytes| file.parse(bytes).is_ok())
                {
                    Some(bytes) => {
                        tx.exempt(|tx| tx.put_bytes(Side::Shared, &file, Some(bytes)))?;
                        restored += 1;
                    }
                    None => wanted.push(file),
                }
            }
            if wanted.is_empty() {
                break;
            }
        }
        tx.message
            .describe_as(ChangeKind::Recovery, "damaged records");
        Ok(restored)
    })?;
    Ok(format!("put back {}", counted(restored, "record")))
}

pub(super) fn doubled_ids(tracker: &Tracker) -> Faults {
    let ids = tracker.read(|view| view.cache.doubled_ids())?;
    Ok(ids
        .iter()
        .map(|id| format!("several beads have the id {id}"))
        .collect())
}

/// The oldest shared bead keeps each id, so that clones which do this apart agree.
pub(super) fn rename_namesakes(tracker: &Tracker) -> Result<String> {
    let is_oldest = |view: &View<'_>, key: Key, id: &str| {
        let beads = view.beads(view.cache.namesakes(id)?)?;
        let rank = |bead: &&Bead| (bead.private, bead.is_deleted(), bead.created(), bead.key);
        Ok(beads.iter().min_by_key(rank).map(|bead| bead.key) == Some(key))
    };
    let freed = tracker.write(|tx| {
        let ids = tx.cache.doubled_ids()?;
        id_collisions::rename_namesakes(tx, ids.clone(), is_oldest).map(|()| ids.len())
    })?;
    Ok(format!("left {} to one bead each", counted(freed, "id")))
}

pub(super) fn cycles(tracker: &Tracker) -> Faults {
    tracker.read(|view| {
        Ok(blockers::loops(view)?
            .into_iter()
            .map(|found| found.path)
            .collect())
    })
}

pub(super) fn dangling_edges(tracker: &Tracker) -> Faults {
    tracker.read(|view| {
        Ok(dangling_edges::find(view)?
            .iter()
            .map(|edge| format!("{} points at {}, which is no bead", edge.from, edge.to))
            .collect())
    })
}

fn expired(view: &View<'_>) -> Result<Vec<Bead>> {
    lists::matching(
        view,
        &Filter {
            all_of: vec![Facet::Assigned],
            ..Filter::in_progress()
        },
    )
    .map(|beads| {
        beads
            .into_iter()
            .filter(|bead| {
                bead.claim()
                    .is_some_and(|claim| claim.has_expired(view.now))
            })
            .collect()
    })
}

pub(super) fn expired_leases(tracker: &Tracker) -> Faults {
    Ok(tracker
        .read(expired)?
        .iter()
        .map(|bead| {
            format!(
                "the lease of {} on {} has run out",
                bead.assignee(),
                bead.id()
            )
        })
        .collect())
}

pub(super) fn release_expired(tracker: &Tracker) -> Result<String> {
    let released = tracker.write(|tx| {
        expired(tx)?
            .iter_mut()
            .map(|bead| claims::give_back(tx, bead))
            .collect::<Result<Vec<()>>>()
    })?;
    Ok(format!("reopened {}", counted(released.len(), "bead")))
}

pub(super) fn conflicts(tracker: &Tracker) -> Faults {
    tracker.read(|view| {
        Ok(conflicts::all(view)?
            .iter()
            .map(|open| {
                format!(
                    "{} of {} has a conflict",
                    open.conflict.cell(),
                    open.subject
                )
            })
            .collect())
    })
}

pub(super) fn wrong_clocks(tracker: &Tracker) -> Faults {
    tracker.read(|view| {
        let Some(tip) = view.tips.shared else {
            return Ok(Vec::new());
        };
        let commits = tracker.home_repo().whole_history(tip)?;
        let timeline = Timeline::from_commits(&commits, tip, view.now);
        let mut skews: BTreeMap<&str, Vec<i64>> = BTreeMap::new();
        for (id, commit) in &commits {
            let skew = commit.author.time.since(timeline.time(*id));
            if skew.saturating_abs() > Time::SKEW
                && view.now.since(timeline.time(*id).max(commit.author.time)) < RECENT
            {
                skews.entry(&commit.author.name).or_default().push(skew);
            }
        }
        let mut faults = Vec::new();
        for (author, skews) in skews {
            let worst = skews
                .iter()
                .copied()
                .max_by_key(|skew| skew.saturating_abs())
                .unwrap_or_default();
            faults.push(format!(
                "the clock of {author} was {} the others in {}",
                leases::describe_skew(worst),
                counted(skews.len(), "change")
            ));
        }
        for bead in lists::matching(view, &Filter::in_progress())? {
            if let Some(claim) = bead.claim()
                && let Some(seen) = claim.counts_from
            {
                faults.push(leases::misdated(seen, &bead, &claim));
            }
        }
        Ok(faults)
    })
}

pub(super) fn shared_secrets(tracker: &Tracker) -> Faults {
    tracker.read(|view| {
        let found = view
            .settings
            .all()
            .filter(|(key, value)| secrets::is_secret(key, value));
        Ok(found
            .map(|(key, _)| format!("the setting {key} looks like a credential, and is shared"))
            .collect())
    })
}

fn ids<'a>(beads: impl IntoIterator<Item = &'a Bead>, fault: &str) -> Vec<String> {
    beads
        .into_iter()
        .map(|bead| format!("{} {fault}", bead.id()))
        .collect()
}

pub(super) fn missing_sections(tracker: &Tracker) -> Faults {
    let beads = tracker.read(|view| lists::matching(view, &Filter::listed()))?;
    let lacking = beads
        .iter()
        .filter(|bead| !lint::missing_sections(bead).is_empty());
    Ok(ids(lacking, "lacks a section"))
}

pub(super) fn untouched(tracker: &Tracker) -> Faults {
    let stale = tracker.read(|view| overview::stale(view, &Criteria::default(), 14, None))?;
    Ok(ids(&stale.items, "has not changed for two weeks"))
}

pub(super) fn cited_by_commits(tracker: &Tracker) -> Faults {
    let orphans = landing::orphans(tracker, &Criteria::default(), false)?;
    Ok(ids(
        orphans.iter().map(|(bead, _)| bead),
        "is unfinished, and a commit cites it",
    ))
}
