use super::prelude::*;
use crate::model::dates;
use crate::model::field;
use crate::model::vocabulary::MERGED;
use crate::tracker::query::filter::Order;
use crate::tracker::query::{details, lists};
use crate::tracker::workflow::gate_checks::{self, Checked, Verdict};
use crate::tracker::workflow::gates::{self, Awaited};
use crate::tracker::workflow::{github_gates, landing};

pub const EXAMPLE: &str = "gate create --blocks app-a1b2 --type gh:pr --await-id 42\ngate check";

/// Make work wait for a person, a time, another bead, a merge or GitHub
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a gate that holds a bead
    Create {
        /// The bead to hold
        #[arg(long, value_name = "ID")]
        blocks: String,
        /// What it waits for
        #[arg(
            short = 't',
            long = "type",
            default_value = "human",
            value_name = "TYPE"
        )]
        #[arg(value_parser = ["human", "timer", "bead", "merged", "gh:run", "gh:pr", "mail"])]
        kind: String,
        /// The bead, commit [default: HEAD], pull request, run or workflow to wait for
        #[arg(long, value_name = "ID")]
        await_id: Option<String>,
        /// How long a timer runs, such as 24h; other gates only record it
        #[arg(long, value_name = "DURATION")]
        timeout: Option<String>,
        /// The branch that a commit must reach [default: the default branch], or whose workflow
        /// runs count
        #[arg(long)]
        branch: Option<String>,
        /// Why
        #[arg(short, long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// List the gates that are shut
    List {
        /// Include those that have opened
        #[arg(short, long)]
        all: bool,
        /// The most to show, or 0 for all
        #[arg(short = 'n', long, default_value_t = 50)]
        limit: usize,
    },
    /// Show a gate
    Show { id: String },
    /// Open a gate, whatever it waits for
    Resolve {
        id: String,
        /// Why
        #[arg(short, long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Open the gates whose wait is over, and close the beads whose code has been merged
    Check(Check),
    /// Point gh:run gates that lack a run at the run for the current commit
    Discover {
        /// Look only at the runs of this branch, for a gate that names none
        #[arg(short, long)]
        branch: Option<String>,
        /// How many of the latest runs to look at
        #[arg(short, long, default_value_t = 50)]
        limit: u32,
        /// Pass over runs that are older than this, such as 30m
        #[arg(short = 'a', long, value_name = "DURATION")]
        max_age: Option<String>,
        /// Show the result, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Record who is waiting on a gate
    AddWaiter { id: String, name: String },
}

#[derive(clap::Args)]
struct Check {
    /// Only this type
    #[arg(short = 't', long = "type", default_value = "all", value_name = "TYPE")]
    #[arg(value_parser = ["all", "timer", "bead", "merged", "gh", "gh:run", "gh:pr"])]
    kind: String,
    /// The most to check, or 0 for all
    #[arg(short, long, default_value_t = 100)]
    limit: usize,
    /// Label a gate `escalated`, with a comment, when what it waits for has ended badly
    #[arg(short, long)]
    escalate: bool,
    /// Check again and again, until no gate is pending
    #[arg(short, long, conflicts_with = "dry_run")]
    watch: bool,
    /// The pause between checks
    #[arg(
        long,
        default_value = "30s",
        value_name = "DURATION",
        requires = "watch"
    )]
    interval: String,
    /// Show the result, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker_for(matches!(
        args.action,
        Action::Discover { dry_run: true, .. }
    ))?;
    match args.action {
        Action::Create {
            blocks,
            kind,
            await_id,
            timeout,
            branch,
            reason,
        } => {
            let [id, timeout, branch] = [await_id, timeout, branch].map(Option::unwrap_or_default);
            let gate = gates::create(
                &tracker,
                Awaited {
                    kind,
                    id,
                    timeout,
                    branch,
                },
                &blocks,
                reason,
            )?;
            Ok(Report::done(
                json!(gate),
                [format!(
                    "Created {} — {}; {blocks} waits for it",
                    gate.id(),
                    gate.title()
                )],
            ))
        }
        Action::List { all, limit } => {
            let listing = tracker.read(|view| {
                lists::select(
                    view,
                    &Filter::gates(all),
                    Order::Priority,
                    false,
                    flags::limit(limit),
                )
            })?;
            Ok(Report::new(
                rows::shown(context, listing),
                |gates| json!(gates),
                |gates, page| {
                    if gates.is_empty() {
                        page.line("No gates.")
                    } else {
                        rows::table(page, "", gates)
                    }
                },
            ))
        }
        Action::Show { id } => {
            tracker.repo().read_branches_early();
            let detail = tracker.read(|view| {
                let gate = gates::require_gate(view.find(&id)?)?;
                let gate = details::with_commits(view, vec![gate])?.pop();
                anyhow::Context::context(gate, "the gate has no details")
            })?;
            Ok(Report::new(
                detail,
                |detail| json!(detail.row.bead),
                |detail, page| super::show::write(page, detail, false),
            ))
        }
        Action::Resolve { id, reason } => {
            let gate = context
                .write_to(&tracker, |tx| gates::resolve(tx, &id, reason.as_deref()))?
                .bead;
            Ok(Report::done(json!(gate), [confirmation("Opened", &gate)]))
        }
        Action::AddWaiter { id, name } => {
            let gate = context.write_to(&tracker, |tx| gates::add_waiter(tx, &id, &name))?;
            Ok(Report::done(
                json!(gate),
                [format!("{name} waits on {}", gate.id())],
            ))
        }
        Action::Discover {
            branch,
            limit,
            max_age,
            dry_run,
        } => Ok(Report::changed(
            if dry_run {
                "Would set the run of"
            } else {
                "Found the run of"
            },
            &github_gates::discover_runs(
                &tracker,
                &github_gates::RunSearch {
                    branch: branch.unwrap_or_default(),
                    limit,
                    max_age: max_age.as_deref().map(dates::duration).transpose()?,
                },
            )?,
        )),
        Action::Check(check) => watch(&check, context),
    }
}

#[derive(Default)]
struct Round {
    gates: Vec<Checked>,
    /// The beads that the code has closed.
    closed: Vec<Bead>,
}

fn watch(check: &Check, context: &Context<'_>) -> Result<Report> {
    let pause = flags::pause(&check.interval)?;
    let wanted = |kind: &str| {
        check.kind == "all" || kind == check.kind || kind.split(':').next() == Some(&check.kind)
    };
    let mut whole = Round::default();
    loop {
        // Each round starts afresh, so that it takes in what git has fetched meanwhile.
        let tracker = context.tracker_for(check.dry_run)?;
        let closed = if wanted(MERGED) {
            landing::close_landed(&tracker)?
        } else {
            Vec::new()
        };
        let gates =
            gate_checks::check_gates(&tracker, &wanted, flags::limit(check.limit), check.escalate)?;
        let waits = check.watch
            && gates
                .iter()
                .any(|one| matches!(one.verdict, Verdict::Pending | Verdict::Error));
        if check.watch {
            let is_news = |one: &&Checked| {
                !whole
                    .gates
                    .iter()
                    .any(|old| old.gate.key == one.gate.key && old.verdict == one.verdict)
            };
            for one in gates.iter().filter(is_news) {
                context.tell(&format!("{}: {}", one.gate.id(), one.why));
            }
        }
        whole.gates.retain(|old| old.verdict == Verdict::Resolved);
        whole.gates.extend(gates);
        whole.closed.extend(closed);
        if !waits {
            return Ok(report(whole, check.dry_run));
        }
        std::thread::sleep(pause);
    }
}

fn report(round: Round, dry_run: bool) -> Report {
    let count = |round: &Round, verdict| {
        round
            .gates
            .iter()
            .filter(|one| one.verdict == verdict)
            .count()
    };
    let json = move |round: &Round| {
        let entry =
            |one: &Checked| json!({"id": one.gate.id(), "result": one.verdict, "reason": one.why});
        json!({
            "checked": round.gates.len(),
            "resolved": count(round, Verdict::Resolved),
            "escalated": count(round, Verdict::Escalated),
            "errors": count(round, Verdict::Error),
            "dry_run": dry_run,
            "gates": round.gates.iter().map(entry).collect::<Value>(),
            "closed": round.closed.iter().map(Bead::id).collect::<Value>(),
        })
    };
    Report::new(round, json, move |round, page| {
        let (close, open) = if dry_run {
            ("Would close", "would open")
        } else {
            ("Closed", "opened")
        };
        for bead in &round.closed {
            page.result(format!(
                "{close} {}: {}",
                bead.id(),
                bead.get(field::CLOSE_REASON)
            ));
        }
        page.table(
            "",
            2,
            round.gates.iter().map(|one| {
                let (style, state) = match one.verdict {
                    Verdict::Resolved => (page::GOOD, open),
                    Verdict::Pending => (page::FAINT, "shut"),
                    Verdict::Escalated => (page::BAD, "shut, needs a person"),
                    Verdict::Error => (page::BAD, "shut, check failed"),
                };
                vec![
                    (page::ID, one.gate.id().into()),
                    (style, state.into()),
                    (page::PLAIN, one.why.clone()),
                ]
            }),
        );
        page.line(format!(
            "Checked {}; {open} {}.",
            counted(round.gates.len(), "gate"),
            count(round, Verdict::Resolved)
        ));
    })
}
