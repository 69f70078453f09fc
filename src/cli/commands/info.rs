use super::prelude::*;
use crate::model::Object;
use crate::store::{DATA_REF, layout};
use crate::tracker::install::settings;
use crate::tracker::query::lists;
use crate::tracker::sync::sync_session;

pub const EXAMPLE: &str = "info";

/// Describe this tracker: where it is, its size and its settings
#[derive(clap::Args)]
pub struct Args {
    /// Also describe the storage format
    #[arg(long)]
    schema: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let (count, settings) = tracker.read(|view| {
        Ok((
            lists::count(view, &Filter::everything())?,
            settings::all_settings(view),
        ))
    })?;
    let mut json = json!({
        "database_path": tracker.repo().common_dir(),
        "ref": DATA_REF,
        "mode": "git",
        "sharing": tracker.mode().name(),
        "remote": sync_session::remote(&tracker, None)?.map(|remote| remote.label()),
        "actor": tracker.actor(),
        "issue_count": count,
        "config": settings.into_iter().map(|(key, value)| (key, value.into())).collect::<Object>(),
    });
    if args.schema {
        json["schema"] = json!({
            "format": layout::VERSION,
            "records": ["bead", "edge", "comment", "memory", "conflict", "link", "config"],
        });
    }
    Ok(Report::fields(json))
}
