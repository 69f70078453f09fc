use super::prelude::*;
use crate::cli::render::distance;
use crate::jsonl::auto_export;
use crate::store::Mode;
use crate::tracker::engine::Tracker;
use crate::tracker::sync::clone_setup;
use crate::tracker::sync::outbox::FOLDER;
use crate::tracker::sync::outbox::writing::{self, Written};
use crate::tracker::sync::sync_session::Flow;
use crate::tracker::sync::syncing::{self, Distance, Synced};

pub const EXAMPLE: &str = "sync\nsync --status\nsync --outbox";

/// Pull, merge and push the beads, as git pull and git push do
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    transfer: Transfer,
    /// Say how far ahead or behind this clone is, and change nothing
    #[arg(long)]
    status: bool,
    /// Pull, then write what the remote lacks to .beads/outbox, to be committed with the code
    #[arg(long, conflicts_with_all = ["status", "no_pull", "remote"])]
    outbox: bool,
    /// Only pull
    #[arg(long, visible_aliases = ["pull", "import-only", "import", "from-main"])]
    no_push: bool,
    /// Only push
    #[arg(long, conflicts_with = "no_push")]
    no_pull: bool,
    /// Only write the exported copy, if export.auto is on; every change is already committed
    #[arg(long, visible_alias = "squash")]
    flush_only: bool,
    /// Accepted for bd's scripts, and ignored: a sync always merges everything, and never overwrites
    #[arg(long, visible_aliases = ["force", "merge", "rename-on-import", "no-git-history"], hide_short_help = true)]
    full: bool,
    /// Accepted for bd's scripts, and ignored: each change has its own commit message
    #[arg(short, long)]
    message: Option<String>,
}

#[derive(clap::Args)]
pub struct Transfer {
    /// A git remote or a URL [default: git config beads.remote, else origin]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Say what would move, and move nothing
    #[arg(long)]
    dry_run: bool,
}

fn no_remote(tracker: &Tracker) -> &'static str {
    match tracker.mode() {
        Mode::Shared => {
            "There is no remote, so the beads stay in this clone. `git remote add origin URL` adds one."
        }
        Mode::Stealth => {
            "In stealth mode the beads stay in this clone. `git bd init --publish` shares them."
        }
        Mode::Contributor => {
            "There is no remote for the beads. `git bd init --contributor URL` names one."
        }
    }
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    if args.status {
        return status(args.transfer.remote.as_deref(), context);
    }
    if args.outbox {
        return write_outbox(&context.tracker_for(args.transfer.dry_run)?);
    }
    if args.flush_only {
        return flush(&context.tracker_for(args.transfer.dry_run)?);
    }
    args.transfer.run(
        if args.no_push {
            Flow::Pull
        } else if args.no_pull {
            Flow::Push
        } else {
            Flow::Both
        },
        context,
    )
}

fn flush(tracker: &Tracker) -> Result<Report> {
    if tracker.session.dry_run {
        return Ok(nothing_to_commit());
    }
    Ok(match auto_export::write(tracker)? {
        Some(path) => Report::done(
            json!({"committed": false, "exported": path}),
            [format!("Exported the beads to {}", path.display())],
        ),
        None => {
            if super::import::bd_folder(tracker).has_export() {
                tracker.note("the export in .beads is not kept current; `git bd config set export.auto true` has that done");
            }
            nothing_to_commit()
        }
    })
}

fn write_outbox(tracker: &Tracker) -> Result<Report> {
    tracker.require_writable()?;
    let synced = syncing::try_flow(tracker, Flow::Pull)?;
    let Written {
        file,
        records,
        removed,
        is_ignored,
    } = writing::write(tracker)?;
    let dry_run = tracker.session.dry_run;
    let (wrote, took) = if dry_run {
        ("Would write", "Would remove")
    } else {
        ("Wrote", "Removed")
    };
    let mut lines = vec![match &file {
        Some(file) => format!(
            "{wrote} {} to {}",
            counted(records, "record"),
            file.display()
        ),
        None => {
            "Nothing to put in an outbox: the remote or a committed outbox has every change".into()
        }
    }];
    lines.extend(
        removed
            .iter()
            .map(|file| format!("{took} {}, which is merged or replaced", file.display())),
    );
    if !dry_run && (file.is_some() || !removed.is_empty()) {
        let force = if is_ignored { " --force" } else { "" };
        lines.push(format!(
            "Commit that with your code: git add --all{force} :/{FOLDER} && git commit"
        ));
    }
    let mut json = to_json(synced.as_ref());
    json["dry_run"] = dry_run.into();
    json["outbox"] = json!({"file": file, "records": records, "removed": removed});
    Ok(Report::done(json, lines))
}

pub fn nothing_to_commit() -> Report {
    Report::done(
        json!({"committed": false}),
        ["Nothing to commit: each change is committed as it is made".to_owned()],
    )
}

impl Transfer {
    pub fn run(&self, flow: Flow, context: &Context<'_>) -> Result<Report> {
        let tracker = context.tracker_for(self.dry_run)?;
        let synced = syncing::sync(&tracker, self.remote.as_deref(), flow)?;
        let mut json = to_json(synced.as_ref());
        json["dry_run"] = self.dry_run.into();
        Ok(match synced {
            Some(synced) => Report::done(json, [summary(&synced, self.dry_run)]),
            None => Report::said(json, no_remote(&tracker)),
        })
    }
}

pub fn to_json(synced: Option<&Synced>) -> Value {
    let Synced { pulled, pushed, .. } = *synced.unwrap_or(&Synced::default());
    json!({
        "remote": synced.map(|synced| &synced.remote),
        "pulled": pulled.beads,
        "pushed": pushed.unwrap_or_default(),
        "conflicts": pulled.conflicts,
        "up_to_date": !pulled.moved && pushed.is_none(),
    })
}

pub fn summary(synced: &Synced, dry_run: bool) -> String {
    let Synced {
        remote,
        pulled,
        pushed,
    } = synced;
    let what = |beads| {
        if beads == 0 {
            "changes that touch no bead".to_owned()
        } else {
            counted(beads, "bead")
        }
    };
    let (pull, push) = if dry_run {
        ("would pull", "would push")
    } else {
        ("pulled", "pushed")
    };
    let parts = [
        pulled
            .moved
            .then(|| format!("{pull} {}", what(pulled.beads))),
        pushed.map(|beads| format!("{push} {}", what(beads))),
        (pulled.conflicts > 0).then(|| {
            format!(
                "{} (see `git bd conflicts`)",
                counted(pulled.conflicts, "conflict")
            )
        }),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    format!(
        "{remote}: {}",
        if parts.is_empty() {
            "up to date, nothing moved".into()
        } else {
            parts.join(", ")
        }
    )
}

fn status(remote: Option<&str>, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let Some(distance) = syncing::distance(&tracker, remote, !context.globals.sandbox)? else {
        return Ok(Report::said(
            json!({"remote": null, "ahead": 0, "behind": 0}),
            no_remote(&tracker),
        ));
    };
    let hooked = clone_setup::hook_statuses(&tracker)?
        .iter()
        .all(|status| status.installed);
    if !hooked {
        context.notes.add(
            "a hook is missing, so git push or git pull may leave the beads behind; `git bd hooks install` adds it",
        );
    }
    let Distance {
        remote,
        ahead,
        behind,
        fresh,
        ..
    } = &distance;
    Ok(Report::said(
        json!({"remote": remote, "ahead": ahead, "behind": behind, "fresh": fresh, "hooks": hooked}),
        distance::describe(&distance),
    ))
}
