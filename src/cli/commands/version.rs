use super::prelude::*;
use crate::agent::links::Link;

pub const EXAMPLE: &str = "version";

/// Print the version
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context<'_>) -> Result<Report> {
    Ok(describe())
}

/// The release of bd whose commands and JSON git-bd follows.
const MATCHED_BD: &str = "1.0.5";

/// bd's clients refuse an older bd, and go by the first number that they are given.
pub fn describe() -> Report {
    let own = env!("CARGO_PKG_VERSION");
    let (version, build) = match Link::BD.started_us() {
        true => (MATCHED_BD, format!("git-bd {own}")),
        false => (own, "git-bd".to_owned()),
    };
    Report::said(
        json!({"version": version, "build": "git-bd", "git_bd_version": own, "bd_version": MATCHED_BD}),
        format!("bd version {version} ({build})"),
    )
}
