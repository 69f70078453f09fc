//! Checking a tracker and its clone, and repairing what can be mended.

mod beads;
mod clone;

use anyhow::Result;

use crate::tracker::engine::Tracker;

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
const OF_DATA: &[&str] = &[OBJECTS, "records", "cycles", "edges", "conflicts", "ids"];

const CHECKS: &[Check] = &[
    Check {
        name: "locks",
        severity: Health::Error,
        look: clone::old_locks,
        advice: "`git bd doctor --fix` removes a lock that git-bd left. Remove any other yourself, once no git command is running here.",
        repair: Some(clone::clear_own_locks),
    },
    Check {
        name: OBJECTS,
        severity: Health::Error,
        look: clone::damaged_stores,
        advice: FIX,
        repair: Some(clone::recover),
    },
    Check {
        name: "cache",
        severity: Health::Error,
        look: clone::stale_cache,
        advice: FIX,
        repair: Some(clone::rebuild),
    },
    Check {
        name: "records",
        severity: Health::Error,
        look: beads::damaged_records,
        advice: "`git bd doctor --fix` puts back each one's last sound version, if it had one.",
        repair: Some(beads::restore_records),
    },
    Check {
        name: "hooks",
        severity: Health::Error,
        look: clone::missing_hooks,
        advice: "Run `git bd hooks install`.",
        repair: Some(clone::wire),
    },
    Check {
        name: "refspec",
        severity: Health::Error,
        look: clone::missing_refspec,
        advice: FIX,
        repair: Some(clone::add_refspec),
    },
    Check {
        name: "cycles",
        severity: Health::Error,
        look: beads::cycles,
        advice: "Remove one edge of each with `git bd dep remove`.",
        repair: None,
    },
    Check {
        name: "edges",
        severity: Health::Warning,
        look: beads::dangling_edges,
        advice: "They hold nothing; `git bd repair-deps --fix` removes them.",
        repair: None,
    },
    Check {
        name: "leases",
        severity: Health::Warning,
        look: beads::expired_leases,
        advice: "Anyone may claim them; `git bd doctor --fix` reopens them.",
        repair: Some(beads::release_expired),
    },
    Check {
        name: "conflicts",
        severity: Health::Warning,
        look: beads::conflicts,
        advice: "See `git bd conflicts`.",
        repair: None,
    },
    Check {
        name: "unpushed",
        severity: Health::Warning,
        look: clone::unpushed,
        advice: "Run `git bd sync`.",
        repair: None,
    },
    Check {
        name: "permissions",
        severity: Health::Error,
        look: clone::unwritable_files,
        advice: "Give each to the repository's owner with chown. For several users, set git config core.sharedRepository.",
        repair: None,
    },
    Check {
        name: "writable",
        severity: Health::Warning,
        look: clone::read_only,
        advice: "Reading works. To write, use a clone of your own.",
        repair: None,
    },
    Check {
        name: "reflog",
        severity: Health::Warning,
        look: clone::dropped_changes,
        advice: "`git bd doctor --fix` merges them back in.",
        repair: Some(clone::merge_dropped),
    },
    Check {
        name: "clocks",
        severity: Health::Warning,
        look: beads::wrong_clocks,
        advice: "Correct that clock, or this one. History and leases allow for it meanwhile.",
        repair: None,
    },
    Check {
        name: "secrets",
        severity: Health::Warning,
        look: beads::shared_secrets,
        advice: "Revoke each. Setting it again with `git bd config set` keeps it in this clone.",
        repair: None,
    },
    Check {
        name: "ids",
        severity: Health::Warning,
        look: beads::doubled_ids,
        advice: "`git bd doctor --fix` renames all but the oldest bead of each.",
        repair: Some(beads::rename_namesakes),
    },
];

const CONVENTIONS: &[Check] = &[
    Check {
        name: "lint",
        severity: Health::Warning,
        look: beads::missing_sections,
        advice: "See `git bd lint`.",
        repair: None,
    },
    Check {
        name: "stale",
        severity: Health::Warning,
        look: beads::untouched,
        advice: "See `git bd stale --days 14`.",
        repair: None,
    },
    Check {
        name: "orphans",
        severity: Health::Warning,
        look: beads::cited_by_commits,
        advice: "See `git bd orphans`.",
        repair: None,
    },
];

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// The beads and the clone.
    Everything,
    Beads,
    /// The team's habits, and not the tracker's health.
    Conventions,
}

/// Runs the checks. None follows a store that stays damaged.
pub fn doctor(tracker: &Tracker, repair: bool, subject: Subject) -> Result<Vec<Finding>> {
    if repair {
        tracker.require_writable()?;
    }
    let store = tracker.stores.shared();
    if tracker.exists().is_ok_and(|exists| !exists) && store.repo.reflog(store.reference).is_empty()
    {
        tracker.prepare()?;
    }
    let mut findings = Vec::new();
    let checks = if subject == Subject::Conventions {
        CONVENTIONS
    } else {
        CHECKS
    };
    for check in checks
        .iter()
        .filter(|check| subject != Subject::Beads || OF_DATA.contains(&check.name))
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
