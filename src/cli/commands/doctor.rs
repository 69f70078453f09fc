use super::prelude::*;
use crate::tracker::maintenance::doctor::{self, Finding, Health};

pub const EXAMPLE: &str = "doctor\ndoctor --fix";

/// Check the tracker and this clone, and repair what can be repaired
#[derive(clap::Args)]
pub struct Args {
    /// Repair what is wrong, and say what was done
    #[arg(long)]
    fix: bool,
    /// Change nothing, even with --fix
    #[arg(long)]
    dry_run: bool,
    /// `validate` and `pollution` check only the beads; `conventions` runs lint, stale and orphans
    #[arg(long, value_parser = ["validate", "pollution", "conventions"])]
    check: Option<String>,
    /// Accepted for bd's clients, and ignored: doctor never asks, and never guesses that a bead is
    /// a test
    #[arg(short, long, visible_alias = "clean")]
    yes: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker_for(args.dry_run)?;
    let subject = match args.check.as_deref() {
        None => doctor::Subject::Everything,
        Some("conventions") => doctor::Subject::Conventions,
        Some(_) => doctor::Subject::Beads,
    };
    let findings = doctor::doctor(&tracker, args.fix && !args.dry_run, subject)?;
    let errors = findings
        .iter()
        .filter(|finding| finding.status == Health::Error)
        .count();
    let json = json!({
        "path": tracker.repo().common_dir(),
        "overall_ok": errors == 0,
        "cli_version": env!("CARGO_PKG_VERSION"),
        "checks": findings,
    });
    let line = |Finding {
                    name,
                    status,
                    message,
                    fix,
                    detail,
                }: &Finding| {
        let (style, word) = match status {
            Health::Ok => (page::GOOD, "ok"),
            Health::Warning => (page::BUSY, "warning"),
            Health::Error => (page::BAD, "error"),
        };
        let remarks = fix
            .iter()
            .flat_map(|fix| [message.clone(), fix.to_string()])
            .chain(detail.iter().map(|done| format!("Fixed: {done}")));
        (
            vec![(style, word.into()), (page::PLAIN, name.to_string())],
            remarks.collect(),
        )
    };
    let report = Report::new(json, Value::clone, move |_, page| {
        page.annotated_table(1, findings.iter().map(line).collect())
    });
    Ok(match errors {
        0 => report,
        _ => report.failing(Code::Damaged.error(
            format!("{} failed", counted(errors, "check")),
            "Each says what repairs it.",
        )),
    })
}
