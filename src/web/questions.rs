//! What the live page asks. It gets only what it shows.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::details;
use crate::model::{Code, Landing, Time, vocabulary};
use crate::runner::{self, Target};
use crate::tracker::edit::revising;
use crate::tracker::engine::{Tracker, View};
use crate::tracker::query::board::Board;
use crate::tracker::query::stages::Stage;
use crate::tracker::query::{inbox, lists};
use crate::tracker::workflow::checking;

/// How many cards a list has until the page asks for more, and how many of a bead's relatives of
/// one kind it gets.
const FIRST_CARDS: usize = 40;
const MOST_RELATIVES: usize = 200;
const LONGEST_DIFF: usize = 400_000;

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub enum Question {
    /// Whether anything has changed, and what the runners are doing.
    Pulse,
    Summary,
    Inbox {
        limit: usize,
    },
    Columns {
        limits: BTreeMap<String, usize>,
    },
    Results {
        search: String,
        limit: usize,
    },
    Graph {
        search: String,
        epic: String,
        finished: bool,
    },
    Progress {
        search: String,
        limit: usize,
    },
    Bead {
        id: String,
    },
    Diff {
        id: String,
    },
    Log {
        id: String,
    },
}

pub fn answer(tracker: &Tracker, question: &Question) -> Result<Value> {
    match question {
        Question::Pulse => tracker.read(|view| {
            // Time alone ends leases and deferrals.
            let version = format!(
                "{:?} {:?} {}",
                view.tips.shared,
                view.tips.private,
                view.now.0 / (15 * Time::SECOND)
            );
            Ok(json!({"version": version, "runners": runner::statuses(tracker.local())}))
        }),
        Question::Summary => tracker.read(summary),
        Question::Inbox { limit } => tracker.read(|view| {
            let listing =
                inbox::oldest(view, Some(*limit))?.try_map(|item| Ok(details::need(view, item)))?;
            Ok(json!({"items": listing.items, "total": listing.total}))
        }),
        Question::Columns { limits } => on_board(tracker, |board| {
            let limit = |stage: Stage| {
                json!(stage)
                    .as_str()
                    .and_then(|name| limits.get(name).copied())
            };
            Ok(json!(
                board.columns(|stage| limit(stage).unwrap_or(FIRST_CARDS))?
            ))
        }),
        Question::Results { search, limit } => {
            on_board(tracker, |board| Ok(json!(board.results(search, *limit)?)))
        }
        Question::Graph {
            search,
            epic,
            finished,
        } => on_board(tracker, |board| {
            let epic = (!epic.is_empty())
                .then(|| board.view.find(epic))
                .transpose()?;
            Ok(json!(board.graph(
                search,
                epic.map(|epic| epic.key),
                *finished
            )?))
        }),
        Question::Progress { search, limit } => {
            on_board(tracker, |board| Ok(json!(board.progress(search, *limit)?)))
        }
        Question::Bead { id } => on_board(tracker, |board| bead(board, id)),
        Question::Diff { id } => diff(tracker, id),
        Question::Log { id } => {
            let log = checking::log_of(tracker, &tracker.read(|view| view.find(id))?);
            Ok(json!({"text": log.exists().then(|| checking::tail(&log, 0)).transpose()?}))
        }
    }
}

fn on_board(tracker: &Tracker, query: impl Fn(&Board<'_>) -> Result<Value>) -> Result<Value> {
    tracker.read(|view| query(&Board::new(view)?))
}

fn summary(view: &View<'_>) -> Result<Value> {
    let built_in = vocabulary::TYPES.iter().map(|(name, _)| name.to_string());
    Ok(json!({
        "now": view.now.0,
        "total": lists::count(view, &Board::filter())?,
        "needs": inbox::all(view)?.len(),
        "types": built_in.chain(view.settings.custom_types()).collect::<Vec<_>>(),
    }))
}

fn bead(board: &Board<'_>, id: &str) -> Result<Value> {
    let bead = board.view.find(id)?;
    let details = details::details(board.view, &bead, MOST_RELATIVES, &|_| true)?;
    let relatives = board.cards(
        details
            .relatives
            .iter()
            .flat_map(|group| group.keys.clone()),
    )?;
    let values: BTreeMap<_, _> = revising::typed_values(&bead).into_iter().collect();
    Ok(
        json!({"card": board.card(bead.key)?, "details": details, "cards": relatives, "values": values}),
    )
}

fn diff(tracker: &Tracker, id: &str) -> Result<Value> {
    let (repo, bead) = (tracker.repo(), tracker.read(|view| view.find(id))?);
    let commits = Landing::of(&bead).and_then(|landing| {
        Some((
            landing.base.parse().ok()?,
            landing.commit.parse().ok()?,
            landing,
        ))
    });
    let Some((base, commit, landing)) = commits else {
        return Code::NotFound.fail(
            format!("{id} has no code under review"),
            "It may have been settled meanwhile.",
        );
    };
    if repo.objects().commit(commit).is_err()
        && tracker.session.writes()
        && !tracker.session.sandbox
    {
        Target::new(repo, Some(&landing.branch))?.fetch(tracker)?;
    }
    if repo.objects().commit(commit).is_err() {
        return Code::NotFound.fail(
            format!("this clone lacks the commit of {id}"),
            "Run `git fetch`, or review it where its runner ran.",
        );
    }
    let tip = inbox::added_tip(repo, &bead, &landing)?.unwrap_or(commit);
    let text = repo.diff(base, tip)?;
    let end = text
        .char_indices()
        .nth(LONGEST_DIFF)
        .map_or(text.len(), |(at, _)| at);
    Ok(json!({"text": text[..end], "cut": end < text.len()}))
}
