use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::prelude::*;
use crate::cli::output::progress::StatusLine;
use crate::external::{Program, platform};
use crate::model::{Object, dates};
use crate::runner::{self, Host, Open, Outcome, Request, Summary, Waiting};
use crate::tracker::engine::{Notes, Tracker};
use crate::tracker::query::waves;

pub const EXAMPLE: &str = "run --parent app-a1b2 -j 3 -- claude -p\nrun --cancel";

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Run a command on each bead as it becomes ready, with its context on standard input
#[derive(clap::Args)]
pub struct Args {
    /// Only these beads, which must be ready
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Only the beads below this one
    #[arg(long, value_name = "EPIC", conflicts_with = "ids")]
    parent: Option<String>,
    /// Only the beads with this role
    #[arg(long)]
    role: Option<String>,
    /// How many workers at once
    #[arg(short, long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Give each bead its own worktree, on the branch bead/ID
    #[arg(long)]
    worktree: bool,
    /// Stop a worker after this long, as a failure
    #[arg(long, value_name = "DURATION")]
    timeout: Option<String>,
    /// How many more attempts follow a failure
    #[arg(long, default_value_t = 0, value_name = "N")]
    retries: usize,
    /// How long a claim outlasts a runner that dies
    #[arg(long, default_value = "5m", value_name = "DURATION")]
    lease: String,
    /// How often to ask the remote for work while a slot is free [default: 2s, slowing to 16s]
    #[arg(long, value_name = "DURATION")]
    poll: Option<String>,
    /// Show what would run, in waves, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Stop this clone's runners, and release their claims
    #[arg(long, conflicts_with_all = ["ids", "parent", "command", "dry_run"])]
    cancel: bool,
    /// The worker, for beads whose role has no git config beads.run.ROLE [default:
    /// beads.run.default]
    #[arg(last = true)]
    command: Vec<String>,
}

struct Terminal<'a> {
    context: &'a Context<'a>,
    open: &'a Open<'a>,
    status: StatusLine,
    told: RefCell<HashSet<String>>,
}

impl Host for Terminal<'_> {
    fn opener(&self) -> &Open<'_> {
        self.open
    }

    fn tell(&self, event: &str) {
        self.status.above(|| self.context.tell(event));
    }

    fn show(&self, running: &[(&Bead, Duration)]) {
        // A run can last for hours, so its notes do not wait for the end. With --json they must.
        let notes = if self.context.globals.json {
            Vec::new()
        } else {
            self.context.notes.take()
        };
        for note in notes
            .into_iter()
            .filter(|note| self.told.borrow_mut().insert(note.clone()))
        {
            self.tell(&format!("Note: {note}"));
        }
        let entry = |(bead, time): &(&Bead, Duration)| {
            format!(
                "{} {}",
                bead.id(),
                dates::describe(1000 * time.as_secs().max(1) as i64)
            )
        };
        let entries: Vec<String> = running.iter().map(entry).collect();
        self.status.set(if entries.is_empty() {
            "waiting for other workers".into()
        } else {
            format!("running {}", entries.join(", "))
        });
    }

    fn is_interrupted(&self) -> bool {
        INTERRUPTED.load(Ordering::Relaxed)
    }
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let mut tracker = context.tracker_for(args.dry_run)?;
    tracker.session.attended = false;
    let opener = context.opener()?;
    let open = |session: Option<&str>, notes: &Notes| {
        let mut tracker = opener.open(false, notes)?;
        tracker.session.attended = false;
        if let Some(session) = session {
            tracker.session.name = Some(session.to_owned());
        }
        Ok(tracker)
    };
    let host = Terminal {
        context,
        open: &open,
        status: StatusLine::new(context.globals.quiet),
        told: RefCell::default(),
    };
    if args.cancel {
        let count = runner::cancel(&tracker, &host)?;
        return Ok(Report::done(
            json!({"cancelled": count}),
            [format!("Stopped {}", counted(count, "runner"))],
        ));
    }
    let configured = tracker.repo().config_below("beads.run")?.into_iter();
    let configured = configured.map(|(role, script)| {
        (
            if role == "default" {
                String::new()
            } else {
                role
            },
            Program::Script(script),
        )
    });
    let request = Request {
        programs: configured
            .chain(
                (!args.command.is_empty()).then(|| (String::new(), Program::Words(args.command))),
            )
            .collect(),
        ids: args.ids,
        parent: args.parent,
        role: args.role,
        jobs: args.jobs.into(),
        worktree: args.worktree,
        retries: args.retries,
        timeout: args.timeout.as_deref().map(flags::pause).transpose()?,
        lease: flags::pause(&args.lease)?,
        poll: args.poll.as_deref().map(flags::pause).transpose()?,
    };
    if args.dry_run {
        return dry_run(&request, &tracker);
    }
    platform::on_interrupt(|| INTERRUPTED.store(true, Ordering::Relaxed))?;
    Ok(report(runner::run(&request, &tracker, &host)?))
}

/// The waves, with each bead's command and what keeps it from starting now.
fn dry_run(request: &Request, tracker: &Tracker) -> Result<Report> {
    let (waves, left) = tracker.read(|view| {
        request.check(view)?;
        Ok((
            waves::waves(view, &request.scope(view)?)?,
            request.waiting(view)?,
        ))
    })?;
    let (mut starts, mut remarks) = (Object::new(), HashMap::new());
    for Waiting { bead, why } in left {
        let command = request.program_for(&bead).map(Program::to_string);
        starts.insert(
            bead.id().to_owned(),
            json!({"command": command, "reason": why}),
        );
        let parts = [
            command.map(|command| format!("$ {command}")),
            why.map(|why| format!("({why})")),
        ];
        remarks.insert(
            bead.key,
            parts.into_iter().flatten().collect::<Vec<_>>().join("  "),
        );
    }
    let remark = move |bead: &Bead| Some((page::FAINT, remarks.get(&bead.key)?.clone()));
    let report = Report::new(waves, super::waves::to_json, move |waves, page| {
        super::waves::write(page, waves, &remark)
    });
    Ok(report.with_fields(json!({"starts": starts})))
}

fn reason(waiting: &Waiting) -> &str {
    waiting
        .why
        .as_deref()
        .unwrap_or("it is ready for the next run")
}

fn report(summary: Summary) -> Report {
    let count = |test: fn(&Bead) -> bool| {
        summary
            .outcomes
            .iter()
            .filter(|outcome| test(&outcome.bead))
            .count()
    };
    let (closed, failed, cancelled) = (
        count(Bead::is_finished),
        count(|bead| bead.status() == "failed"),
        summary.cancelled,
    );
    let json = move |summary: &Summary| {
        let ran = |Outcome {
                       bead,
                       exit_code,
                       detail,
                       attempts,
                       log,
                       worktree,
                   }: &Outcome| {
            json!({
                "id": bead.id(), "title": bead.title(), "status": bead.status(), "exit_code": exit_code,
                "detail": detail, "attempts": attempts, "log": log, "worktree": worktree,
            })
        };
        let waits = |one @ Waiting { bead, .. }: &Waiting| {
            json!({
                "id": bead.id(),
                "title": bead.title(),
                "status": bead.status(),
                "reason": reason(one),
            })
        };
        json!({
            "ran": summary.outcomes.iter().map(ran).collect::<Value>(),
            "waiting": summary.waiting.iter().map(waits).collect::<Value>(),
            "closed": closed, "failed": failed, "cancelled": cancelled,
        })
    };
    let report = Report::new(
        summary,
        json,
        move |Summary {
                  outcomes, waiting, ..
              },
              page| {
            page.line(format!(
                "Ran {}: {closed} closed, {failed} failed.",
                counted(outcomes.len(), "bead")
            ));
            let places = |outcome: &Outcome| {
                let kept = outcome
                    .worktree
                    .iter()
                    .map(|path| format!("its worktree is kept at {}", path.display()));
                [format!("{}; see {}", outcome.detail, outcome.log.display())]
                    .into_iter()
                    .chain(kept)
                    .collect()
            };
            let notable = outcomes
                .iter()
                .filter(|outcome| !outcome.bead.is_finished() || outcome.worktree.is_some());
            page.annotated_table(
                rows::ALIGNED,
                notable
                    .map(|outcome| (rows::cells(&outcome.bead), places(outcome)))
                    .collect(),
            );
            if !waiting.is_empty() {
                page.heading(&format!("Still waiting ({})", waiting.len()));
                page.annotated_table(
                    rows::ALIGNED,
                    waiting
                        .iter()
                        .map(|one| (rows::cells(&one.bead), vec![reason(one).to_owned()]))
                        .collect(),
                );
            }
        },
    );
    match failed {
        _ if cancelled => report.failing(Code::Refused.error(
            "the run was cancelled, and its claims are released",
            "Run it again to go on.",
        )),
        0 => report,
        _ => report.failing(Code::Refused.error(
            format!("{} failed", counted(failed, "bead")),
            "Read the log, then `git bd reopen ID` and run again.",
        )),
    }
}
