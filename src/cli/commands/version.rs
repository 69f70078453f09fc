use super::prelude::*;

pub const EXAMPLE: &str = "version";

/// Print the version
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context<'_>) -> Result<Report> {
    Ok(describe())
}

pub fn describe() -> Report {
    let version = env!("CARGO_PKG_VERSION");
    Report::said(
        json!({"version": version, "build": "git-bd"}),
        format!("bd version {version} (git-bd)"),
    )
}
