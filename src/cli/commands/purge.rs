use super::prelude::*;
use crate::model::vocabulary;
use crate::model::{Condition, Time, dates, field};
use crate::tracker::workflow::wisps::{self, Removed};

pub const EXAMPLE: &str = "purge --older-than 7d --force";

/// Remove finished wisps for good; needs --force
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,
}

/// Which finished beads to remove, and whether to go through with it.
#[derive(clap::Args, Default)]
pub struct Selector {
    /// Only those closed longer ago than this: 7d, 2w, or a number of days
    #[arg(long, value_name = "AGE")]
    pub older_than: Option<String>,
    /// Only those whose id matches
    #[arg(long, value_name = "GLOB")]
    pub pattern: Option<String>,
    /// Really remove them
    #[arg(short, long)]
    pub force: bool,
    /// Preview, even with --force
    #[arg(long)]
    pub dry_run: bool,
    #[arg(skip)]
    pub kept_types: Vec<String>,
}

pub fn has_type(bead: &Bead, typed: &[String]) -> bool {
    typed
        .iter()
        .any(|kind| vocabulary::issue_type_or_alias(kind) == bead.issue_type())
}

/// An age in milliseconds. A bare number counts days.
pub fn age(text: &str) -> Result<i64> {
    text.trim().parse::<u16>().map_or_else(
        |_| dates::duration(text),
        |days| Ok(i64::from(days) * Time::DAY),
    )
}

impl Selector {
    pub fn all_but(kept_types: Vec<String>, force: bool, dry_run: bool) -> Selector {
        Selector {
            kept_types,
            force,
            dry_run,
            ..Selector::default()
        }
    }

    pub fn is_preview(&self) -> bool {
        self.dry_run || !self.force
    }

    pub fn test(&self, now: Time) -> Result<impl Fn(&Bead) -> bool + use<>> {
        let latest = self
            .older_than
            .as_deref()
            .map(age)
            .transpose()?
            .map_or(Time::NEVER, |age| now.plus(-age));
        let pattern = Condition::glob(self.pattern.as_deref().unwrap_or("*"))?;
        let kept_types = self.kept_types.clone();
        Ok(move |bead: &Bead| {
            bead.is_finished()
                && !has_type(bead, &kept_types)
                && !bead.get(field::PINNED)
                && bead.closed() <= latest
                && pattern.is_match(bead.id())
        })
    }

    /// `verb` is the command's name, from which bd's JSON fields are named.
    pub fn report(&self, verb: &str, noun: &str, removed: &Removed) -> Report {
        let (count, preview) = (removed.beads.len(), self.is_preview());
        let json = json!({
            format!("{verb}{}_count", if preview { "" } else { "d" }): count,
            "dependencies": removed.edges,
            "labels": removed.beads.iter().flat_map(Bead::labels).count(),
            "events": 0,
            "ids": removed.beads.iter().map(Bead::id).collect::<Value>(),
            "dry_run": preview,
        });
        let (beads, what) = (
            removed.beads.iter().take(20).cloned().collect::<Vec<_>>(),
            counted(count, noun),
        );
        Report::new(json, Value::clone, move |_, page| {
            if !preview {
                return page.done(format!("Removed {what}"));
            }
            page.line(format!(
                "Would remove {what}{}",
                if count > beads.len() {
                    ", among them:"
                } else {
                    ""
                }
            ));
            rows::table(page, "  ", &beads);
            page.aside("Nothing was removed. Add --force to do it.");
        })
    }
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    wisps(&args.selector, context)
}

pub fn wisps(selector: &Selector, context: &Context<'_>) -> Result<Report> {
    let test = selector.test(context.clock.now())?;
    let removed = context
        .tracker_for(selector.is_preview())?
        .write(|tx| wisps::purge(tx, wisps::wisps(tx, &test)?))?;
    if !selector.force && !selector.dry_run && !removed.beads.is_empty() {
        return Code::Refused.fail(
            format!(
                "this would remove {} for good",
                counted(removed.beads.len(), "wisp")
            ),
            "Add --force to do it, or --dry-run to see them.",
        );
    }
    Ok(selector.report("purge", "wisp", &removed))
}
