use super::prelude::*;
use crate::store::DATA_REF;
use crate::tracker::engine::watchers;
use crate::tracker::install::beads_folder;

pub const EXAMPLE: &str = "where";

/// Print where the tracker is
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let prefix = tracker.read(|view| Ok(view.prefix()))?;
    let git_dir = tracker.repo().common_dir();
    let path = if beads_folder::exists(&tracker) {
        watchers::beads_folder(&tracker)
    } else {
        git_dir.to_owned()
    };
    let text = format!(
        "{}\n  prefix: {prefix}\n  stored in: {} of {}",
        path.display(),
        DATA_REF,
        tracker.home_repo().common_dir().display()
    );
    Ok(Report::said(
        json!({"path": path, "prefix": prefix, "database_path": git_dir}),
        text,
    ))
}
