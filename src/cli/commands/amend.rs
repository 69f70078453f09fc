use super::prelude::*;
use crate::cli::args::sources;
use crate::model::redaction::REDACTED;
use crate::tracker::maintenance::amending::{self, Amended};

pub const EXAMPLE: &str = "amend\namend --remove ghp_0123456789abcdef";

/// Rewrite the unpushed commits with git's present identity, or without a leaked text
#[derive(clap::Args)]
pub struct Args {
    /// Put REDACTED in place of this text; - reads it from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    remove: Vec<String>,
    /// Say what would change, and move nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(mut args: Args, context: &Context<'_>) -> Result<Report> {
    for text in args.remove.iter_mut().filter(|text| *text == "-") {
        *text = sources::read("-")?.trim().to_owned();
    }
    let amended = amending::amend(&context.tracker_for(args.dry_run)?, &args.remove)?;
    let Amended {
        unpushed,
        rewritten,
        redacted,
    } = amended;
    if !args.remove.is_empty() {
        context.notes.add(match redacted {
            0 => "no unpushed record holds that text; what is pushed cannot be rewritten",
            _ => "revoke a secret all the same: the host has seen it, and git keeps the old objects here for a while",
        });
    }
    let mut json = json!(amended);
    json["dry_run"] = args.dry_run.into();
    let unpushed = counted(unpushed, "unpushed commit");
    if rewritten == 0 {
        return Ok(Report::said(
            json,
            format!("Nothing to change in {unpushed}"),
        ));
    }
    let verb = if args.dry_run {
        "Would rewrite at most"
    } else {
        "Rewrote"
    };
    let mut line = format!("{verb} {rewritten} of {unpushed}");
    if redacted > 0 {
        line += &format!(", with {REDACTED} in {}", counted(redacted, "record"));
    }
    Ok(Report::done(json, [line + "; `git bd sync` pushes them"]))
}
