use std::path::PathBuf;

use anyhow::Context as _;

use super::prelude::*;
use crate::cli::args::sources;
use crate::external::files;
use crate::jsonl::merge_file::merge_file;
use crate::model::Loss;

pub const EXAMPLE: &str = "merge-driver %O %A %B    # as git runs it";

/// Merge one record, or a committed issues.jsonl, for stock git
#[derive(clap::Args)]
pub struct Args {
    base: PathBuf,
    /// Our version, which the result replaces
    ours: PathBuf,
    theirs: PathBuf,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    context.require_writable()?;
    let merged = merge_file(
        &sources::read(&args.base)?,
        &sources::read(&args.ours)?,
        &sources::read(&args.theirs)?,
    )
    .context("cannot merge")?;
    files::replace(&args.ours, merged.text.as_bytes())?;
    // A driver can write only this one file, so what lost is said here and stays in the parent
    // commit.
    let lost = |(name, loss): &(String, Loss)| {
        json!({
            "id": name,
            "field": loss.cell,
            "lost": loss.fields,
        })
    };
    for (name, loss) in &merged.losses {
        context.notes.add(format!(
            "both sides changed the {} of {name}; this value lost: {}",
            loss.cell,
            json!(loss.fields)
        ));
    }
    Ok(Report::said(
        json!({"merged": args.ours, "conflicts": merged.losses.iter().map(lost).collect::<Value>()}),
        "",
    ))
}
