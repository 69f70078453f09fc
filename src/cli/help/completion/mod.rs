//! Tab completion. Each shell's script only asks the binary, so it never goes out of date.

use anyhow::Result;
use clap::{Arg, Command};
use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};

use super::manual;
use crate::cli::commands;
use crate::cli::context::Context;
use crate::cli::output::page;
use crate::model::excerpt;
use crate::model::vocabulary::{STATUSES, TYPES};
use crate::tracker::engine::View;
use crate::tracker::query::filter::{Filter, Order, Statuses};
use crate::tracker::query::{lists, statistics};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    pub fn script(self) -> &'static str {
        match self {
            Shell::Bash => include_str!("git-bd.bash"),
            Shell::Zsh => include_str!("git-bd.zsh"),
            Shell::Fish => include_str!("git-bd.fish"),
        }
    }
}

/// The names of the values that are beads' ids.
const ID_VALUES: &[&str] = &[
    "ID", "IDS", "EPIC", "PARENT", "FROM", "TO", "FIRST", "SECOND", "WAITER", "DEPS",
];
/// The arguments whose values have such a name, and are something else.
const NOT_IDS: &[(&str, &str)] = &[
    ("diff", "from"),
    ("diff", "to"),
    ("create", "id"),
    ("update", "session"),
    ("close", "session"),
];
const MOST_IDS: usize = 200;

/// A word that could be meant, and what it stands for.
pub type Candidate = (String, String);

/// What the tracker has to offer.
#[derive(Default)]
struct Values {
    ids: Vec<Candidate>,
    labels: Vec<Candidate>,
}

/// What could complete the last of the words after `git bd`.
pub fn candidates(words: &[String], context: &Context<'_>) -> Result<Vec<Candidate>> {
    let Some(last) = words.last() else {
        return Ok(Vec::new());
    };
    let start = last.rsplit(['=', ',']).next().unwrap_or_default();
    let reopens = words.iter().any(|word| word == "reopen");
    // A key press must neither wait for a remote nor fail.
    let read = context.tracker().and_then(|mut tracker| {
        (tracker.session.sandbox, tracker.session.readonly) = (true, true);
        tracker.read(|view| {
            Ok(Values {
                ids: ids(view, start, reopens)?,
                labels: labels(view)?,
            })
        })
    });
    context.notes.take();

    let mut command = with_values(manual::whole(), &read.unwrap_or_default(), false);
    let typed = words.iter().map(Into::into).collect();
    let found = engine::complete(
        &mut command,
        typed,
        words.len() - 1,
        std::env::current_dir().ok().as_deref(),
    )
    .unwrap_or_default();
    let plain = |one: &CompletionCandidate| {
        let help = one.get_help().map(ToString::to_string).unwrap_or_default();
        (
            one.get_value().to_string_lossy().into_owned(),
            page::one_line(&excerpt(&help, 80)),
        )
    };
    // Flags would bury the rest, so they come only after a dash.
    Ok(found
        .iter()
        .map(plain)
        .filter(|(word, _)| last.starts_with('-') || !word.starts_with('-'))
        .collect())
}

/// A shell puts a candidate on the command line as it is, so text from the tracker must mean
/// nothing there.
fn is_plain(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric)
        && word
            .chars()
            .all(|letter| letter.is_alphanumeric() || "-_./".contains(letter))
}

/// The unfinished beads whose ids begin so, or failing those the finished ones.
fn ids(view: &View<'_>, start: &str, finished_only: bool) -> Result<Vec<Candidate>> {
    let with = |statuses| {
        let filter = Filter {
            statuses,
            id_start: start.to_owned(),
            ..Filter::default()
        };
        lists::select(view, &filter, Order::Priority, false, Some(MOST_IDS))
            .map(|listing| listing.items)
    };
    let mut beads = with(if finished_only {
        Statuses::Like(&["closed", "failed"])
    } else {
        Statuses::Unfinished
    })?;
    if beads.is_empty() {
        beads = with(Statuses::All)?;
    }
    Ok(beads
        .iter()
        .filter(|bead| is_plain(bead.id()))
        .map(|bead| (bead.id().to_owned(), bead.title().to_owned()))
        .collect())
}

fn labels(view: &View<'_>) -> Result<Vec<Candidate>> {
    Ok(statistics::labels(view)?
        .into_iter()
        .filter(|(label, _)| is_plain(label))
        .map(|(label, _)| (label, String::new()))
        .collect())
}

fn with_values(command: Command, values: &Values, of_edges: bool) -> Command {
    let own = command.get_name().to_owned();
    // Under these, --type is an edge's.
    let of_edges = of_edges || ["dep", "link"].contains(&own.as_str());
    let pair = |word: &str, help: &str| (word.to_owned(), help.to_owned());
    let try_push = |arg: Arg| {
        let offered = match arg
            .get_value_names()
            .and_then(|names| names.first())
            .map(|name| name.as_str())
        {
            _ if NOT_IDS.contains(&(&own, arg.get_id().as_str()))
                || !arg.get_possible_values().is_empty() =>
            {
                return arg;
            }
            Some(name) if ID_VALUES.contains(&name) => values.ids.clone(),
            Some("LABEL" | "LABELS") => values.labels.clone(),
            Some("STATUS" | "STATUSES") => STATUSES
                .iter()
                .map(|(name, _, meaning)| pair(name, meaning))
                .collect(),
            Some("TYPE") if arg.get_short() == Some('t') && !of_edges => TYPES
                .iter()
                .map(|(name, meaning)| pair(name, meaning))
                .collect(),
            Some("COMMAND") if own == "help" => {
                commands::all().map(|spec| pair(spec.name, "")).collect()
            }
            _ => return arg,
        };
        let candidate = |(word, help): &Candidate| {
            CompletionCandidate::new(word).help(Some(help.clone().into()))
        };
        arg.add(ArgValueCandidates::new(move || {
            offered.iter().map(candidate).collect::<Vec<_>>()
        }))
    };
    command
        .mut_args(try_push)
        .mut_subcommands(|command| with_values(command, values, of_edges))
}
