use super::prelude::*;
use super::{blocked, claim};
use crate::agent::briefing::{self, Briefing};
use crate::cli::render::molecule;
use crate::model::{BeadFlags, Edge};
use crate::tracker::edit::claims;
use crate::tracker::engine::holds::{Blocked, Loop};
use crate::tracker::query::details::{self, Row};
use crate::tracker::query::filter::Order;
use crate::tracker::query::{blockers, impact, lists};
use crate::tracker::workflow::molecules::{self, StepState};

pub const EXAMPLE: &str = "ready -n 10\nready --claim --label backend --lease 30m";

const NONE_READY: &str = "No ready work. `git bd blocked` shows what is waiting.";

/// List the work that nothing holds, or claim the next of it
#[derive(clap::Args)]
pub struct Args {
    /// The most to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 100)]
    limit: usize,
    /// The order
    #[arg(short, long, default_value = "priority")]
    sort: Policy,
    /// Claim the first match: your own assigned work first, never a bead with work below it
    #[arg(long, conflicts_with = "as_of")]
    claim: bool,
    #[command(flatten)]
    lease: flags::Lease,
    /// With --claim, print that bead's context
    #[arg(long, requires = "claim")]
    context: bool,
    /// Say why each bead is ready or blocked
    #[arg(long, conflicts_with = "claim")]
    explain: bool,
    /// Only the steps of this molecule, wisps included
    #[arg(long, value_name = "ID", conflicts_with_all = ["parent", "explain"])]
    mol: Option<String>,
    /// List the molecules in which a gate has opened
    #[arg(long, conflicts_with_all = ["claim", "explain", "mol"])]
    gated: bool,
    /// Include what only a deferral holds
    #[arg(long)]
    include_deferred: bool,
    /// Include the peers' ready work, as of their last fetch
    #[arg(long, conflicts_with_all = ["claim", "as_of", "gated"])]
    peers: bool,
    /// Include wisps
    #[arg(long)]
    include_ephemeral: bool,
    /// Accepted for bd's scripts, and ignored: the list is always flat
    #[arg(long, visible_alias = "pretty")]
    plain: bool,
    #[command(flatten)]
    past: flags::AsOf,
    #[command(flatten)]
    filters: flags::SharedFilters,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    /// By priority, then newest first
    Priority,
    /// The last two days' beads by priority, then the rest, oldest first
    Hybrid,
    /// Oldest first
    Oldest,
    /// By how many beads wait for it, directly or not; the list gives the number
    Impact,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let mut filter = if args.include_deferred {
        Filter::ready().and_deferred()
    } else {
        Filter::ready()
    };
    if args.include_ephemeral || args.mol.is_some() {
        filter.hidden &= !BeadFlags::WISP;
    }
    filter.peers = args.peers;
    let mut criteria = args.filters.criteria()?;
    criteria.parent = criteria.parent.or(args.mol.clone());
    let narrowed = |view: &View<'_>| criteria.narrow(view, filter.clone());
    let order = match args.sort {
        Policy::Priority => Order::Priority,
        Policy::Hybrid => Order::Hybrid,
        Policy::Oldest => Order::Oldest,
        Policy::Impact => Order::Impact,
    };
    let lease = args.lease.only_with_claim(args.claim)?;
    let tracker = args.past.tracker(context)?;
    if args.claim {
        criteria.refuse_empty()?;
        let mut claimed = tracker.write(|tx| {
            let Some(bead) = claims::claim_next(tx, &narrowed(tx)?, order, lease)? else {
                return Ok(None);
            };
            let briefing = args
                .context
                .then(|| briefing::brief(tx, bead.clone()))
                .transpose()?;
            Ok(Some((details::row(tx, bead)?, briefing)))
        })?;
        if let Some((_, Some(briefing))) = &mut claimed {
            briefing.recall_after_write(&tracker);
        }
        return Ok(claim_report(claimed));
    }
    if args.gated {
        return tracker.read(molecule::released);
    }
    if let Some(id) = &args.mol {
        let (molecule, listing) = tracker.read(|view| {
            let molecule = molecules::molecule(view, view.find(id)?)?;
            let among = Some(
                molecule
                    .with_state(StepState::Ready)
                    .map(|step| step.key)
                    .collect(),
            );
            let filter = Filter {
                among: among.filter(|_| !args.include_deferred),
                ..narrowed(view)?
            };
            Ok((
                molecule,
                lists::select(view, &filter, order, false, flags::limit(args.limit))?,
            ))
        })?;
        return Ok(molecule::ready(molecule, rows::shown(context, listing)));
    }
    if args.explain {
        let held = Filter {
            descendants: true,
            peers: args.peers,
            ..Filter::everything()
        };
        return Ok(Report::new(
            tracker.read(|view| {
                explain(
                    view,
                    &narrowed(view)?,
                    &criteria.narrow(view, held.clone())?,
                    order,
                )
            })?,
            explanation_json,
            explanation_text,
        ));
    }
    let listed = |view: &View<'_>| {
        details::rows(
            view,
            &narrowed(view)?,
            order,
            false,
            flags::limit(args.limit),
        )
    };
    if order == Order::Impact {
        let listing = tracker
            .read(|view| listed(view)?.try_map(|row| Ok((impact::of(view, row.bead.key)?, row))))?;
        return Ok(impact_report(rows::shown(context, listing)));
    }
    Ok(rows::report(
        rows::shown(context, tracker.read(listed)?),
        rows::Layout::default(),
        NONE_READY,
    ))
}

fn impact_report(counted_rows: Vec<(usize, Row)>) -> Report {
    let json = |all: &Vec<(usize, Row)>| {
        let entry = |(count, row): &(usize, Row)| {
            let mut json = row.to_json();
            json.insert("unblocks".into(), json!(count));
            json
        };
        all.iter().map(entry).collect()
    };
    Report::new(counted_rows, json, |all, page| {
        if all.is_empty() {
            return page.line(NONE_READY);
        }
        let line = |(count, row): &(usize, Row)| {
            let remark = (*count > 0).then(|| format!("unblocks {}", counted(*count, "bead")));
            (rows::row_cells(row), Vec::from_iter(remark))
        };
        page.annotated_table(rows::ALIGNED, all.iter().map(line).collect());
    })
}

fn claim_report(claimed: Option<(Row, Option<Briefing>)>) -> Report {
    let json = |claimed: &Option<(Row, Option<Briefing>)>| {
        let entry = |(row, briefing): &(Row, Option<Briefing>)| {
            let mut json = row.to_json();
            json.extend(
                briefing
                    .iter()
                    .map(|briefing| ("context".into(), json!(briefing))),
            );
            json
        };
        claimed.iter().map(entry).collect()
    };
    Report::new(claimed, json, |claimed, page| match claimed {
        Some((row, briefing)) => {
            page.result(claim::with_lease("Claimed", &row.bead));
            super::context::write(page, briefing.as_ref());
        }
        None => page.line("No ready work to claim."),
    })
}

struct Explanation {
    /// Each ready bead, why it is ready, and the blockers that no longer hold it.
    ready: Vec<(Row, String, Vec<String>)>,
    blocked: Vec<Blocked>,
    loops: Vec<Loop>,
}

fn explain(view: &View<'_>, ready: &Filter, held: &Filter, order: Order) -> Result<Explanation> {
    let reasoned = |row: Row| {
        let blockers = row
            .edges
            .iter()
            .filter(|(_, edge)| edge.blocking_kind().is_some() && edge.kind() != Edge::PARENT);
        let resolved: Vec<String> = blockers.map(|(id, _)| id.clone()).collect();
        let reason = match row.bead.claim() {
            Some(claim) => format!("the lease of {} has run out", claim.actor),
            None if resolved.is_empty() => "no blocking dependencies".to_owned(),
            None => format!("no longer held by {}", resolved.join(", ")),
        };
        (row, reason, resolved)
    };
    let ready = details::rows(view, ready, order, false, None)?
        .items
        .into_iter()
        .map(reasoned)
        .collect();
    Ok(Explanation {
        ready,
        blocked: blockers::blocked(view, held)?,
        loops: blockers::loops(view)?,
    })
}

fn explanation_json(explanation: &Explanation) -> Value {
    let Explanation {
        ready,
        blocked,
        loops,
    } = explanation;
    let ready_json = ready.iter().map(|(row, reason, resolved)| {
        let mut json = row.to_json();
        json.shift_remove("dependencies");
        json.extend([
            ("reason".into(), json!(reason)),
            ("resolved_blockers".into(), json!(resolved)),
        ]);
        Value::from(json)
    });
    let blocker = |by: &Bead| {
        json!({
            "id": by.id(),
            "title": by.title(),
            "status": by.status(),
            "priority": by.priority(),
        })
    };
    let mut json = json!({
        "ready": ready_json.collect::<Value>(),
        "blocked": blocked.iter().map(|held| blocked::to_json(held, blocker)).collect::<Value>(),
        "summary": {"total_ready": ready.len(), "total_blocked": blocked.len(), "cycle_count": loops.len()},
    });
    if !loops.is_empty() {
        json["cycles"] = loops
            .iter()
            .map(|found| found.beads.iter().map(Bead::id).collect::<Value>())
            .collect();
    }
    json
}

fn explanation_text(explanation: &Explanation, page: &mut page::Page) {
    page.heading(&format!("Ready ({})", explanation.ready.len()));
    let ready = explanation
        .ready
        .iter()
        .map(|(row, reason, _)| (rows::cells(&row.bead), vec![reason.clone()]));
    page.annotated_table(rows::ALIGNED, ready.collect());
    page.heading(&format!("Blocked ({})", explanation.blocked.len()));
    blocked::write(page, &explanation.blocked);
    if !explanation.loops.is_empty() {
        page.heading(&format!("Cycles ({})", explanation.loops.len()));
        for found in &explanation.loops {
            page.block("  ", &found.path);
        }
    }
}
