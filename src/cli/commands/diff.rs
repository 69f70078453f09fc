use super::prelude::*;
use crate::cli::render::changes;
use crate::tracker::history::diff::{self, Compared};

pub const EXAMPLE: &str = "diff HEAD~3\ndiff 2027-01-04 2027-01-08";

/// Show how the beads differ between two revisions or dates
#[derive(clap::Args)]
pub struct Args {
    /// A commit from `git bd log`, HEAD~N, a date, or a commit of the code
    from: String,
    /// The same
    #[arg(default_value = "HEAD")]
    to: String,
}

fn kind(one: &Compared) -> &'static str {
    match (&one.old, &one.new) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "modified",
    }
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let entry = |one: &Compared| {
        json!({
            "IssueID": one.id(),
            "DiffType": kind(one),
            "OldValue": one.old,
            "NewValue": one.new,
            "Changes": one.changes,
        })
    };
    Ok(Report::new(
        diff::diff(&context.tracker()?, &args.from, &args.to)?,
        move |all| all.iter().map(entry).collect(),
        |all, page| {
            if all.is_empty() {
                page.line("No bead differs.");
            }
            for one in all {
                let title = one
                    .new
                    .as_ref()
                    .or(one.old.as_ref())
                    .map_or("", Bead::title);
                page.table(
                    "",
                    0,
                    [vec![
                        (page::ID, one.id().into()),
                        (page::BUSY, kind(one).into()),
                        (page::PLAIN, title.into()),
                    ]],
                );
                changes::write(
                    page,
                    if one.old.is_some() && one.new.is_some() {
                        &one.changes
                    } else {
                        &[]
                    },
                );
            }
        },
    ))
}
