use super::prelude::*;
use crate::tracker::edit::merge_slot::{self, Slot};
use crate::tracker::engine::Tracker;

pub const EXAMPLE: &str = "merge-slot create\nmerge-slot acquire --wait\nmerge-slot release";

/// Take turns at merging, by a claim on the bead PREFIX-merge-slot
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make the slot
    Create,
    /// Say who holds it and who waits, as of the last sync
    Check,
    /// Take it, or fail if it is held
    Acquire {
        /// Who takes it [default: the actor]
        #[arg(long, value_name = "NAME")]
        holder: Option<String>,
        /// If it is held, join the list of those who wait; the command still fails at once
        #[arg(long)]
        wait: bool,
    },
    /// Free it
    Release {
        /// Fail if someone else holds it
        #[arg(long, value_name = "NAME")]
        holder: Option<String>,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let mut tracker = context.tracker()?;
    if let Action::Acquire {
        holder: Some(name), ..
    }
    | Action::Release { holder: Some(name) } = &args.action
        && !name.trim().is_empty()
    {
        tracker.session.actor = Some(name.clone());
    }
    match args.action {
        Action::Create => {
            let bead = context.write_to(&tracker, merge_slot::create)?;
            let json = json!({"id": bead.id(), "status": bead.status()});
            Ok(Report::done(
                json,
                [format!("Created merge slot: {}", bead.id())],
            ))
        }
        Action::Check => tracker.read(check),
        Action::Acquire { wait, .. } => acquire(&tracker, wait),
        Action::Release { holder } => {
            let holder = holder.filter(|name| !name.trim().is_empty());
            let id = context.write_to(&tracker, |tx| merge_slot::release(tx, holder.as_deref()))?;
            Ok(Report::done(
                json!({"id": id, "released": true}),
                [format!("Released merge slot: {id}")],
            ))
        }
    }
}

fn check(view: &View<'_>) -> Result<Report> {
    let Some(Slot {
        id,
        holder,
        waiters,
    }) = merge_slot::check(view)?
    else {
        let id = merge_slot::id(view);
        return Ok(Report::said(
            json!({"id": id, "available": false, "error": "not found"}),
            format!("Merge slot not found: {id}. `git bd merge-slot create` makes it."),
        ));
    };
    let mut text = match &holder {
        Some(holder) => format!("Merge slot held: {id}\n  Holder: {holder}"),
        None => format!("Merge slot available: {id}"),
    };
    if !waiters.is_empty() {
        text += &format!("\n  Waiters: {}", waiters.join(", "));
    }
    let json =
        json!({"id": id, "available": holder.is_none(), "holder": holder, "waiters": waiters});
    Ok(Report::said(json, text))
}

fn acquire(tracker: &Tracker, wait: bool) -> Result<Report> {
    let (acquired, slot) = tracker.write(|tx| merge_slot::acquire(tx, wait))?;
    let mut json = json!({"id": slot.id, "acquired": acquired, "holder": slot.holder});
    if acquired {
        return Ok(Report::done(
            json,
            [format!("Acquired merge slot: {}", slot.id)],
        ));
    }
    let mut message = format!(
        "the merge slot is held by {}",
        slot.holder.unwrap_or_default()
    );
    if let Some(before) = slot
        .waiters
        .iter()
        .position(|name| wait && *name == tracker.actor())
    {
        json["waiting"] = true.into();
        json["position"] = (before + 1).into();
        message += &format!("; you are number {} of those who wait", before + 1);
    }
    Ok(Report::said(json, "")
        .failing(Code::AlreadyClaimed.error(message, "Try again once it is released.")))
}
