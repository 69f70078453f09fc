use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::prelude::*;
use crate::cli::args::sources;
use crate::intake::queue::{self, Added};
use crate::intake::rules::{self, Rules};
use crate::intake::signal::Signal;
use crate::intake::workflows;
use crate::model::{Triage, field, shell_word};
use crate::tracker::engine::resolving;
use crate::tracker::query::filter::Order;
use crate::tracker::query::lists;
use crate::tracker::workflow::signals::{self, Acceptance, Accepted, State};

pub const EXAMPLE: &str = "intake add crash.log report.eml\nintake accept app-a1b2c3";

/// Turn bug reports, logs and mail into proposed beads with a triage, for a person to accept
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Propose a bead for each signal, once however often it is added
    Add {
        /// A report, a log or a mail; - is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Where it came from [default: the file's name]
        #[arg(long, value_name = "TEXT")]
        source: Option<String>,
        /// Show the triage, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// List the signals that wait, most urgent first
    List {
        /// Include the accepted and the skipped
        #[arg(long)]
        all: bool,
        /// The most to show, or 0 for all
        #[arg(short = 'n', long, default_value_t = 50)]
        limit: usize,
    },
    /// Show a signal with its triage and the beads that are like it
    Show { id: String },
    /// Open signals, and pour each one's formula below it
    Accept {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Treat it as this kind, whatever the rules made of it
        #[arg(long = "as", value_name = "KIND")]
        kind: Option<String>,
        /// Pour this formula instead; with "", none
        #[arg(long, value_name = "NAME")]
        formula: Option<String>,
        #[command(flatten)]
        variables: flags::Variables,
        /// Show the steps, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Close signals that call for no work
    Skip {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Why
        #[arg(short, long)]
        reason: Option<String>,
    },
    /// Put skipped signals back in the queue
    Reopen {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Print the default rules, which a copy at .beads/intake.toml replaces
    Rules {
        /// Print this built-in formula instead, which a copy in .beads/formulas replaces
        #[arg(long, value_name = "NAME")]
        formula: Option<String>,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    match args.action {
        Action::Add {
            files,
            source,
            dry_run,
        } => {
            let tracker = context.tracker_for(dry_run)?;
            let signals = files
                .iter()
                .map(|path| read(path, source.as_deref()))
                .collect::<Result<Vec<_>>>()?;
            Ok(added_report(
                queue::add(&tracker, &signals.concat())?,
                dry_run,
            ))
        }
        Action::List { all, limit } => {
            let listing = context.tracker()?.read(|view| {
                lists::select(
                    view,
                    &signals::filter(all),
                    Order::Priority,
                    false,
                    flags::limit(limit),
                )
            })?;
            Ok(list_report(rows::shown(context, listing)))
        }
        Action::Show { id } => context.tracker()?.read(|view| show(view, view.find(&id)?)),
        Action::Accept {
            ids,
            kind,
            formula,
            variables,
            dry_run,
        } => {
            let tracker = context.tracker_for(dry_run)?;
            let route = kind
                .map(|kind| Rules::of(&tracker)?.route(&kind))
                .transpose()?;
            let acceptance = Acceptance {
                route,
                formula,
                values: variables.values()?,
            };
            let accepted = tracker.write(|tx| {
                resolving::each_id(&ids, |id| {
                    signals::accept(tx, tx.resolve(id)?, &acceptance, workflows::find)
                })
            })?;
            Ok(accepted_report(accepted, dry_run))
        }
        Action::Skip { ids, reason } => {
            let beads = context.write(|tx| {
                resolving::each_id(&ids, |id| {
                    signals::skip(tx, tx.resolve(id)?, reason.as_deref())
                })
            })?;
            Ok(changed("Skipped", &beads))
        }
        Action::Reopen { ids } => {
            let beads = context
                .write(|tx| resolving::each_id(&ids, |id| signals::reopen(tx, tx.resolve(id)?)))?;
            Ok(changed("Pending again:", &beads))
        }
        Action::Rules { formula } => {
            let (file, text) = match formula {
                Some(name) => (
                    format!("formulas/{name}.formula.toml"),
                    workflows::built_in(&name)?,
                ),
                None => (rules::FILE.into(), rules::DEFAULTS),
            };
            Ok(Report::said(json!({"file": file, "text": text}), text))
        }
    }
}

fn read(path: &Path, source: Option<&str>) -> Result<Vec<Signal>> {
    // The folder is this machine's own business.
    let name = match path.file_name().filter(|_| path != sources::STDIN) {
        Some(name) => name.to_string_lossy(),
        None => "standard input".into(),
    };
    Signal::all_in(
        source.unwrap_or(&name),
        sources::read_bytes(path, sources::LongLines::Refuse)?,
    )
    .with_context(|| name.into_owned())
}

fn to_json(bead: &Bead) -> Value {
    let mut json = json!(bead);
    json["intake_state"] = State::of(bead).name().into();
    json
}

fn changed(verb: &str, beads: &[Bead]) -> Report {
    Report::done(
        beads.iter().map(to_json).collect(),
        beads.iter().map(|bead| confirmation(verb, bead)),
    )
}

fn remarks(bead: &Bead) -> Vec<String> {
    let Some(triage) = Triage::of(bead) else {
        return Vec::new();
    };
    let like = (!triage.similar.is_empty()).then(|| format!("like {}", triage.similar.join(", ")));
    [format!(
        "{}: {}, from {}",
        State::of(bead).name(),
        triage.summary(),
        triage.source
    )]
    .into_iter()
    .chain(like)
    .collect()
}

fn added_report(added: Vec<Added>, dry_run: bool) -> Report {
    let json = |added: &Vec<Added>| {
        let entry = |Added { bead, is_new }: &Added| {
            let mut json = to_json(bead);
            json["new"] = json!(is_new);
            json
        };
        added.iter().map(entry).collect()
    };
    Report::new(added, json, move |added, page| {
        for Added { bead, is_new } in added {
            let verb = match (is_new, dry_run) {
                (true, true) => "Would propose".into(),
                (true, false) => "Proposed".into(),
                (false, _) => format!("Added before, and {}:", State::of(bead).name()),
            };
            page.done(confirmation(&verb, bead));
            for remark in remarks(bead).iter().filter(|_| *is_new) {
                page.block("  ", remark);
            }
        }
    })
}

fn list_report(beads: Vec<Bead>) -> Report {
    Report::new(
        beads,
        |beads| beads.iter().map(to_json).collect(),
        |beads, page| {
            if beads.is_empty() {
                return page.line("No signal waits. `git bd intake add FILE` brings one in.");
            }
            page.annotated_table(
                rows::ALIGNED,
                beads
                    .iter()
                    .map(|bead| (rows::cells(bead), remarks(bead)))
                    .collect(),
            );
        },
    )
}

fn show(view: &View<'_>, bead: Bead) -> Result<Report> {
    let triage = signals::triage_of(&bead)?;
    let similar: Vec<Bead> = triage
        .similar
        .iter()
        .filter_map(|id| view.find(id).ok())
        .collect();
    let mut json = to_json(&bead);
    json["similar"] = similar
        .iter()
        .map(|like| json!({"id": like.id(), "title": like.title(), "status": like.status()}))
        .collect();
    Ok(Report::new(
        bead,
        move |_| json.clone(),
        move |bead, page| {
            page.line(format!("{}: {}", bead.id(), bead.title()));
            let priority = format!("P{}", bead.priority());
            for (name, value) in [
                ("State", State::of(bead).name()),
                ("Source", &triage.source),
                ("Triage", &triage.summary()),
                ("Type", bead.issue_type()),
                ("Priority", &priority),
                ("Role", bead.role()),
                ("Formula", &triage.route.formula),
            ] {
                page.field(name, value);
            }
            if !similar.is_empty() {
                page.heading("Similar");
                rows::table(page, "  ", &similar);
            }
            page.heading("Text");
            page.block("  ", bead.get(field::DESCRIPTION));
            if State::of(bead) == State::Pending {
                let id = shell_word(bead.id());
                page.aside(&format!(
                    "Next: git bd intake accept {id} [--as KIND], or git bd intake skip {id}"
                ));
            }
        },
    ))
}

fn accepted_report(accepted: Vec<Accepted>, dry_run: bool) -> Report {
    let json = |accepted: &Vec<Accepted>| {
        let entry = |Accepted { bead, steps }: &Accepted| {
            let mut json = to_json(bead);
            json["steps"] = json!(steps);
            json
        };
        accepted.iter().map(entry).collect()
    };
    Report::new(accepted, json, move |accepted, page| {
        for Accepted { bead, steps } in accepted {
            page.done(confirmation(
                if dry_run { "Would accept" } else { "Accepted" },
                bead,
            ));
            rows::table(page, "  ", steps);
        }
    })
}
