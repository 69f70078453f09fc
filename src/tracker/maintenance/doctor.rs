//! Checking a tracker and its clone, and repairing what can be mended.

use anyhow::Result;

use super::{dangling_edges, recovery};
use crate::cache::{Cache, Facet};
use crate::model::{Bead, Code, counted};
use crate::remote::wiring;
use crate::store::layout::FileId;
use crate::store::{Mode, Side};
use crate::tracker::edit::claims;
use crate::tracker::engine::message::ChangeKind;
use crate::tracker::engine::{Tracker, View};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::{blockers, conflicts, lists};
use crate::tracker::sync::{clone_setup, sync_session, syncing};

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// Worth knowing, but nothing is broken.
    Warning,
    Error,
}

#[derive(serde::Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub status: Health,
    pub message: String,
    /// What would repair it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<&'static str>,
    /// What `--fix` did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// What is wrong, a line each.
type Faults = Result<Vec<String>>;

struct Check {
    name: &'static str,
    severity: Health,
    look: fn(&Tracker) -> Faults,
    advice: &'static str,
    repair: Option<fn(&Tracker) -> Result<String>>,
}

const FIX: &str = "Run `git bd doctor --fix`.";

const OBJECTS: &str = "objects";

/// The checks of what the beads say, as against those of the clone.
const OF_DATA: &[&str] = &[OBJECTS, "records", "cycles", "edges", "conflicts"];

const CHECKS: &[Check] = &[
    Check {
        name: "locks",
        severity: Health::Error,
        look: stale_locks,
        advice: FIX,
        repair: Some(clear_locks),
    },
    Check {
        name: OBJECTS,
        severity: Health::Error,
        look: damaged_stores,
        advice: FIX,
        repair: Some(recover),
    },
    Check {
        name: "cache",
        severity: Health::Error,
        look: stale_cache,
        advice: FIX,
        repair: Some(rebuild),
    },
    Check {
        name: "records",
        severity: Health::Error,
        look: damaged_records,
        advice: "`git bd doctor --fix` puts back each one's last sound version, if it had one.",
        repair: Some(restore_records),
    },
    Check {
        name: "hooks",
        severity: Health::Error,
        look: missing_hooks,
        advice: "Run `git bd hooks install`.",
        repair: Some(wire),
    },
    Check {
        name: "refspec",
        severity: Health::Error,
        look: missing_refspec,
        advice: FIX,
        repair: Some(add_refspec),
    },
    Check {
        name: "cycles",
        severity: Health::Error,
        look: cycles,
        advice: "Remove one edge of each with `git bd dep remove`.",
        repair: None,
    },
    Check {
        name: "edges",
        severity: Health::Warning,
        look: dangling_edges,
        advice: "They hold nothing; `git bd repair-deps --fix` removes them.",
        repair: None,
    },
    Check {
        name: "leases",
        severity: Health::Warning,
        look: expired_leases,
        advice: "Anyone may claim them; `git bd doctor --fix` reopens them.",
        repair: Some(release_expired),
    },
    Check {
        name: "conflicts",
        severity: Health::Warning,
        look: conflicts,
        advice: "See `git bd conflicts`.",
        repair: None,
    },
    Check {
        name: "unpushed",
        severity: Health::Warning,
        look: unpushed,
        advice: "Run `git bd sync`.",
        repair: None,
    },
];

/// Runs the checks, or with `data_only` those of the beads. None follows a store that stays
/// damaged.
pub fn doctor(tracker: &Tracker, repair: bool, data_only: bool) -> Result<Vec<Finding>> {
    if repair {
        tracker.require_writable()?;
    }
    let store = tracker.stores.shared();
    if tracker.exists().is_ok_and(|exists| !exists) && store.repo.reflog(store.reference).is_empty()
    {
        tracker.prepare()?;
    }
    let mut findings = Vec::new();
    for check in CHECKS
        .iter()
        .filter(|check| !data_only || OF_DATA.contains(&check.name))
    {
        let (mut faults, mut detail) = ((check.look)(tracker)?, None);
        if let Some(repair) = check.repair.filter(|_| repair && !faults.is_empty()) {
            detail = Some(repair(tracker)?);
            faults = (check.look)(tracker)?;
        }
        let (status, count) = (
            if faults.is_empty() {
                Health::Ok
            } else {
                check.severity
            },
            faults.len(),
        );
        faults.truncate(5);
        if count > 5 {
            faults.push(format!("and {} more", count - 5));
        }
        let message = if count == 0 {
            "fine".into()
        } else {
            faults.join("; ")
        };
        findings.push(Finding {
            name: check.name,
            status,
            message,
            fix: (count > 0).then_some(check.advice),
            detail,
        });
        if check.name == OBJECTS && count > 0 {
            break;
        }
    }
    Ok(findings)
}

fn stale_locks(tracker: &Tracker) -> Faults {
    Ok(tracker
        .stores
        .shared()
        .repo
        .stale_locks()
        .iter()
        .map(|path| format!("{} is stale", path.display()))
        .collect())
}

fn clear_locks(tracker: &Tracker) -> Result<String> {
    let locks = tracker.stores.shared().repo.stale_locks();
    locks.iter().try_for_each(std::fs::remove_file)?;
    Ok(format!("removed {}", counted(locks.len(), "lock")))
}

fn damaged_stores(tracker: &Tracker) -> Faults {
    let fault = |side| match recovery::verify_store(tracker, side) {
        Err(error) if Code::of(&error) == Code::NewerFormat => Some(Err(error)),
        checked => checked.err().map(|error| Ok(format!("{error:#}"))),
    };
    Side::BOTH.into_iter().filter_map(fault).collect()
}

fn recover(tracker: &Tracker) -> Result<String> {
    let damaged = Side::BOTH
        .into_iter()
        .filter(|side| recovery::verify_store(tracker, *side).is_err());
    Ok(damaged
        .map(|side| recovery::recover(tracker, side))
        .collect::<Result<Vec<_>>>()?
        .join("; "))
}

fn stale_cache(tracker: &Tracker) -> Faults {
    let agrees = tracker.read(|view| {
        let fresh = Cache::in_memory()?;
        fresh.catch_up(&tracker.stores, view.tips, &tracker.session.progress)?;
        Ok(view.cache.fingerprint().ok() == Some(fresh.fingerprint()?))
    })?;
    Ok((!agrees)
        .then(|| "the cache disagrees with the records".into())
        .into_iter()
        .collect())
}

fn rebuild(tracker: &Tracker) -> Result<String> {
    tracker
        .rebuild(&tracker.stores.local.lock()?)
        .map(|_| "rebuilt it".into())
}

fn damaged_records(tracker: &Tracker) -> Faults {
    tracker.read(|view| {
        Ok(view
            .cache
            .damage()?
            .into_iter()
            .map(|(path, problem)| format!("{path}: {problem}"))
            .collect())
    })
}

fn restore_records(tracker: &Tracker) -> Result<String> {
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

fn missing_hooks(tracker: &Tracker) -> Faults {
    let faulty = clone_setup::hook_statuses(tracker)?
        .into_iter()
        .filter(|status| !status.installed || status.outdated);
    Ok(faulty
        .map(|status| {
            format!(
                "{} is {}",
                status.hook.name,
                if status.installed {
                    "out of date"
                } else {
                    "missing"
                }
            )
        })
        .collect())
}

fn wire(tracker: &Tracker) -> Result<String> {
    clone_setup::wire(tracker, true).map(|done| {
        if done {
            "installed them"
        } else {
            "could not install them all"
        }
        .into()
    })
}

fn missing_refspec(tracker: &Tracker) -> Faults {
    let lacking = sync_session::remote(tracker, None)?
        .filter(|remote| !remote.has_refspec_now().unwrap_or_default());
    let driver = (tracker.mode() != Mode::Stealth && !wiring::is_wired(tracker.repo()))
        .then(|| "the merge driver is not registered".to_owned());
    Ok(lacking
        .map(|remote| format!("git fetch leaves out the beads of {}", remote.label()))
        .into_iter()
        .chain(driver)
        .collect())
}

fn add_refspec(tracker: &Tracker) -> Result<String> {
    clone_setup::wire(tracker, false).map(|_| "added it".into())
}

fn cycles(tracker: &Tracker) -> Faults {
    tracker.read(|view| {
        Ok(blockers::loops(view)?
            .into_iter()
            .map(|found| found.path)
            .collect())
    })
}

fn dangling_edges(tracker: &Tracker) -> Faults {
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

fn expired_leases(tracker: &Tracker) -> Faults {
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

fn release_expired(tracker: &Tracker) -> Result<String> {
    let released = tracker.write(|tx| {
        expired(tx)?
            .iter_mut()
            .map(|bead| claims::give_back(tx, bead))
            .collect::<Result<Vec<()>>>()
    })?;
    Ok(format!("reopened {}", counted(released.len(), "bead")))
}

fn conflicts(tracker: &Tracker) -> Faults {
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

fn unpushed(tracker: &Tracker) -> Faults {
    let ahead = syncing::distance(tracker, None, false)?.filter(|distance| distance.ahead > 0);
    Ok(ahead
        .map(|distance| {
            format!(
                "{} lacks {}",
                distance.remote,
                counted(distance.ahead, "commit")
            )
        })
        .into_iter()
        .collect())
}
