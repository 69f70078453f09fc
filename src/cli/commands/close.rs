use std::path::PathBuf;

use super::prelude::*;
use crate::agent::briefing::{self, Briefing};
use crate::agent::setup;
use crate::cli::args::sources;
use crate::cli::environment;
use crate::model::shell_word;
use crate::tracker::edit::closing::CloseRequest;
use crate::tracker::engine::Tracker;
use crate::tracker::workflow::advancing::{self, Advanced, FollowUp, Next};
use crate::tracker::workflow::molecules::Continued;
use crate::tracker::workflow::{checking, landing};

pub const EXAMPLE: &str = "close app-a1b2 --reason \"Fixed in the session handler\"";

/// Finish beads
#[derive(clap::Args)]
pub struct Args {
    /// The beads. After one id, a text with spaces is taken as the reason
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Why; once, or once for each id. One that begins "failed" or "wontfix" starts the bead's
    /// failure path
    #[arg(short, long, short_alias = 'm', aliases = ["message", "comment", "resolution"], value_name = "TEXT")]
    reason: Vec<String>,
    /// Read the reason from a file
    #[arg(long, value_name = "FILE", conflicts_with = "reason")]
    reason_file: Option<PathBuf>,
    /// Where the result is, for the beads that waited for this one
    #[arg(long, value_name = "WHERE")]
    output: Vec<String>,
    /// It is only partly done; say what is left
    #[arg(long, value_name = "TEXT")]
    partial: Option<String>,
    /// What shows that the acceptance criteria are met
    #[arg(long, value_name = "TEXT")]
    evidence: Option<String>,
    /// Run git config beads.check first, and record that it passed
    #[arg(long)]
    verify: bool,
    /// Close in spite of blockers, open children, a shut gate or a pin
    #[arg(short, long)]
    force: bool,
    /// The agent session to record [default: $CLAUDE_SESSION_ID]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// List the beads that this makes ready
    #[arg(long)]
    suggest_next: bool,
    /// Claim the next ready bead in the same step
    #[arg(long)]
    claim_next: bool,
    /// With --claim-next, print that bead's context
    #[arg(long, requires = "claim_next")]
    context: bool,
    /// Claim the next step of the bead's molecule
    #[arg(long = "continue", conflicts_with = "claim_next")]
    go_on: bool,
    /// With --continue, only name that step
    #[arg(long, requires = "go_on")]
    no_auto: bool,
    /// Leave it in progress until the current commit, or the same change, is on the default branch
    #[arg(long, conflicts_with_all = ["suggest_next", "claim_next", "go_on"])]
    when_merged: bool,
    /// Another branch for --when-merged
    #[arg(long, requires = "when_merged")]
    branch: Option<String>,
    /// Show the result, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn agent_session() -> Option<String> {
    environment::variable("CLAUDE_SESSION_ID")
}

pub fn run(mut args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker_for(args.dry_run)?;
    args.reason.extend(
        args.reason_file
            .as_ref()
            .map(sources::read_field)
            .transpose()?,
    );
    // bd's `done ID TEXT`. A single word could be a mistyped id, so it counts only after `done`,
    // and if no bead has it.
    if let [_, text] = args.ids.as_slice()
        && args.reason.is_empty()
        && (text.contains(char::is_whitespace)
            || (context.typed_name == "done"
                && !text.contains('-')
                && tracker.read(|view| Ok(view.find(text).is_err()))?))
    {
        args.reason.extend(args.ids.pop());
    }
    let mut request = CloseRequest {
        ids: args.ids,
        reasons: args.reason,
        outputs: args.output,
        partial: args.partial,
        evidence: args.evidence,
        session: args.session.or_else(agent_session),
        force: args.force,
        ..CloseRequest::default()
    };
    if args.verify {
        // The rule cannot tell one `close` from another, and the check runs the agent's own code.
        let top = tracker.repo().work_dir();
        if context.typed_name == "close"
            && environment::is_codex()
            && setup::has_codex_rule(top.as_deref())
        {
            return Code::Refused.fail(
                "Codex runs `git bd close` outside its sandbox unasked, so the project's check may not run from it",
                "Write `git bd done` in the place of `git bd close`, and ask to run that outside the sandbox.",
            );
        }
        checking::verify(&tracker, &mut request)?;
    }
    if args.when_merged {
        return when_merged(&tracker, &request, &args.branch.unwrap_or_default());
    }
    let next = match (args.claim_next, args.go_on, args.no_auto) {
        (true, ..) => Next::ClaimReady,
        (_, true, false) => Next::ClaimStep,
        (_, true, true) => Next::NameStep,
        _ => Next::Nothing,
    };
    let follow_up = FollowUp {
        list_unblocked: args.suggest_next,
        next,
    };
    let (outcome, mut briefing) = context.write_to(&tracker, |tx| {
        let outcome = advancing::close_and_advance(tx, &request, follow_up)?;
        let next = outcome.claimed.clone().filter(|_| args.context);
        Ok((
            outcome,
            next.map(|bead| briefing::brief(tx, bead)).transpose()?,
        ))
    })?;
    if let Some(briefing) = &mut briefing {
        briefing.recall_after_write(&tracker);
    }
    let json = |(outcome, briefing): &(Advanced, Option<Briefing>)| {
        let mut json = to_json(outcome);
        if let Some(briefing) = briefing {
            json["context"] = json!(briefing);
        }
        json
    };
    Ok(Report::new(
        (outcome, briefing),
        json,
        move |(outcome, briefing), page| {
            write(page, outcome, args.dry_run);
            super::context::write(page, briefing.as_ref());
        },
    ))
}

fn when_merged(tracker: &Tracker, request: &CloseRequest, branch: &str) -> Result<Report> {
    let (beads, landing) = landing::close_when_merged(tracker, request, branch)?;
    let line = |bead: &Bead| match bead.is_finished() {
        true => format!(
            "Closed {}, since {} is already merged",
            bead.id(),
            landing.short_commit()
        ),
        false => format!(
            "{} stays in progress until {} is merged",
            bead.id(),
            landing.short_commit()
        ),
    };
    Ok(Report::done(json!(beads), beads.iter().map(line)))
}

/// As in bd, the bare list unless a follow-up found something.
fn to_json(outcome: &Advanced) -> Value {
    let mut json = json!(outcome);
    if json.as_object().is_some_and(|fields| fields.len() == 1) {
        json["closed"].take()
    } else {
        json
    }
}

fn write(page: &mut page::Page, outcome: &Advanced, dry_run: bool) {
    let (closed, claimed) = if dry_run {
        ("Would close", "Would claim")
    } else {
        ("Closed", "Claimed")
    };
    for one in outcome.closed.iter().filter(|one| one.changed) {
        let verb = if one.bead.is_finished() {
            closed
        } else {
            "Will close, once its code has landed,"
        };
        page.done(confirmation(verb, &one.bead));
    }
    if let Some(bead) = &outcome.claimed {
        page.result(super::claim::with_lease(claimed, bead));
    }
    match &outcome.continued {
        Some(Continued {
            next_step: Some(step),
            auto_advanced,
            ..
        }) => {
            page.result(super::claim::with_lease(
                if *auto_advanced { claimed } else { "Next is" },
                step,
            ));
        }
        Some(Continued {
            molecule_complete: true,
            molecule_id,
            ..
        }) => {
            page.result(format!("{molecule_id} is complete"));
        }
        Some(Continued { molecule_id, .. }) => {
            page.line(format!(
                "No other step is ready; see `git bd mol current {}`.",
                shell_word(molecule_id)
            ));
        }
        None => {}
    }
    if !outcome.unblocked.is_empty() {
        page.heading("Now ready");
        rows::table(page, "  ", &outcome.unblocked);
    }
}
