//! All that waits for a person.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::filter::{Filter, Order, Statuses};
use super::lists::{self, Listing};
use super::{conflicts, impact};
use crate::cache::Facet;
use crate::graph::Graph;
use crate::model::vocabulary::{DEFERRED, FAILED, HUMAN, IN_PROGRESS, PROPOSED};
use crate::model::{
    Bead, BeadFlags, BlockingKind, Key, Landing, Review, Time, Triage, Updates, excerpt, field,
    shell_word,
};
use crate::remote::{Remote, branch_of};
use crate::store::{ObjectId, Repo};
use crate::tracker::engine::rules::finishing::{is_escalated, is_for_person};
use crate::tracker::engine::{View, holds};

/// How many of the beads that an item holds up are named.
const MOST_NAMED: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Question,
    Proposal,
    Review,
    Gate,
    Human,
    Failure,
    Conflict,
    ExpiredLease,
}

#[derive(Clone, Serialize)]
pub struct Item {
    pub kind: Need,
    /// What the commands name: the bead, or the conflict.
    pub id: String,
    pub issue_id: Option<String>,
    pub title: String,
    pub since: Time,
    pub reason: String,
    /// The nearest of the unfinished beads that wait for it.
    pub holds_up: Vec<String>,
    pub holds_up_count: usize,
    /// Each of these settles it.
    pub commands: Vec<String>,
    /// A conflict's two values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<String>,
    #[serde(skip)]
    pub key: Option<Key>,
}

impl Need {
    pub fn name(self) -> &'static str {
        match self {
            Need::Question => "question",
            Need::Proposal => "proposal",
            Need::Review => "review",
            Need::Gate => "gate",
            Need::Human => "for you",
            Need::Failure => "failure",
            Need::Conflict => "conflict",
            Need::ExpiredLease => "expired lease",
        }
    }

    fn commands(self, id: &str) -> Vec<String> {
        let forms: &[(&str, &str)] = match self {
            Need::Question => &[("answer", " TEXT")],
            Need::Proposal | Need::Review => &[("approve", ""), ("reject", " TEXT")],
            Need::Gate => &[("approve", "")],
            Need::Human => &[("close", "")],
            Need::Failure => &[("reopen", ""), ("close", " -r wontfix")],
            Need::Conflict => &[("conflicts resolve", ""), ("conflicts resolve", " --swap")],
            Need::ExpiredLease => &[("unclaim", " --force")],
        };
        forms
            .iter()
            .map(|(verb, rest)| format!("git bd {verb} {}{rest}", shell_word(id)))
            .collect()
    }
}

fn item(kind: Need, bead: &Bead, since: Time, reason: String) -> Item {
    Item {
        kind,
        id: bead.id().into(),
        issue_id: Some(bead.id().into()),
        title: bead.title().into(),
        since,
        reason,
        holds_up: Vec::new(),
        holds_up_count: 0,
        commands: kind.commands(bead.id()),
        kept: None,
        lost: None,
        key: Some(bead.key),
    }
}

fn filter(statuses: Statuses, all_of: Vec<Facet>) -> Filter {
    Filter {
        statuses,
        all_of,
        hidden: BeadFlags::TEMPLATE,
        ..Filter::default()
    }
}

fn with_status(status: &str, all_of: Vec<Facet>) -> Filter {
    filter(Statuses::Only(vec![status.into()]), all_of)
}

/// The oldest items, with what each holds up.
pub fn oldest(view: &View<'_>, limit: Option<usize>) -> Result<Listing<Item>> {
    let mut items = all(view)?;
    let total = items.len();
    items.truncate(limit.unwrap_or(total));
    Listing { items, total }.try_map(|item| with_holds(view, item))
}

/// Every item, oldest first, without what it holds up.
pub fn all(view: &View<'_>) -> Result<Vec<Item>> {
    let finders = [
        questions,
        proposals,
        reviews,
        gates,
        for_people,
        failures,
        open_conflicts,
        expired_leases,
    ];
    let mut items = Vec::new();
    for find in finders {
        items.extend(find(view)?);
    }
    // A bead that is for a person needs no second item to say so.
    let others: HashSet<Key> = items
        .iter()
        .filter(|item| ![Need::Human, Need::Conflict].contains(&item.kind))
        .filter_map(|item| item.key)
        .collect();
    items.retain(|item| {
        item.kind != Need::Human || item.key.is_none_or(|key| !others.contains(&key))
    });
    items.sort_by(|one, other| {
        (one.since, one.kind, &one.id).cmp(&(other.since, other.kind, &other.id))
    });
    Ok(items)
}

pub fn with_holds(view: &View<'_>, item: Item) -> Result<Item> {
    let Some(key) = item.key.filter(|_| item.kind != Need::Conflict) else {
        return Ok(item);
    };
    let held = impact::held_up(view, key, item.kind == Need::Proposal)?;
    let named = held.iter().take(MOST_NAMED).map(|key| view.id_of(*key));
    let mut holds_up = named.collect::<Result<Vec<_>>>()?;
    holds_up.sort();
    Ok(Item {
        holds_up,
        holds_up_count: held.len(),
        ..item
    })
}

fn questions(view: &View<'_>) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for bead in lists::matching(view, &filter(Statuses::All, vec![Facet::Asking]))? {
        let asked = Updates::of(&bead, &view.comments(&bead)?).open_questions;
        let texts: Vec<&str> = asked
            .iter()
            .map(|question| question.text.as_str())
            .collect();
        items.extend(
            asked
                .first()
                .map(|first| item(Need::Question, &bead, first.created_at, texts.join("\n\n"))),
        );
    }
    Ok(items)
}

/// A plan is approved as a whole, so only its top is an item.
fn proposals(view: &View<'_>) -> Result<Vec<Item>> {
    let hits = lists::hits(view, &with_status(PROPOSED, Vec::new()), Order::Priority)?;
    let (proposed, mut items) = (
        hits.iter().map(|hit| hit.key).collect::<HashSet<_>>(),
        Vec::new(),
    );
    for hit in hits {
        let targets = view.cache.targets(hit.key)?;
        if !targets
            .iter()
            .any(|target| target.blocking == BlockingKind::Parent && proposed.contains(&target.key))
        {
            let bead = view.cache.known(hit.key)?;
            if let Some(triage) = Triage::of(&bead) {
                let reason = format!("Signal from {}: {}", triage.source, triage.summary());
                let commands = ["accept", "skip"]
                    .map(|verb| format!("git bd intake {verb} {}", shell_word(bead.id())));
                items.push(Item {
                    commands: commands.into(),
                    ..item(Need::Proposal, &bead, bead.created(), reason)
                });
                continue;
            }
            let reason = match bead.get(field::CREATED_BY) {
                "" => "It is proposed".into(),
                author => format!("Proposed by {author}"),
            };
            let reason = match bead.get(field::DESCRIPTION).trim() {
                "" => reason,
                text => format!("{reason}: {}", excerpt(text, 300)),
            };
            items.push(item(Need::Proposal, &bead, bead.created(), reason));
        }
    }
    Ok(items)
}

/// When one of a bead's cells last changed.
fn changed(bead: &Bead, cell: &str) -> Time {
    bead.record().edited(cell).unwrap_or(bead.updated())
}

/// The tip of a bead's branch, if someone has added commits to those under review.
pub fn added_tip(repo: &Repo, bead: &Bead, landing: &Landing) -> Result<Option<ObjectId>> {
    let branch = branch_of(bead);
    let tip = match Remote::for_code(repo, &branch) {
        Some(remote) => remote.known_tip()?,
        None => repo.branch(&branch)?,
    };
    let is_here = |commit: ObjectId| repo.objects().commit(commit).is_ok();
    match tip.zip(landing.commit.parse().ok()) {
        Some((tip, commit))
            if tip != commit && is_here(commit) && repo.is_ancestor(commit, tip)? =>
        {
            Ok(Some(tip))
        }
        _ => Ok(None),
    }
}

fn reviews(view: &View<'_>) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for bead in lists::matching(view, &with_status(IN_PROGRESS, vec![Facet::Merging]))? {
        let Some(mut landing) =
            Landing::of(&bead).filter(|landing| landing.review == Some(Review::Pending))
        else {
            continue;
        };
        let mut state = if landing.checked {
            "has passed the check, and "
        } else {
            ""
        };
        if let Some(tip) = added_tip(view.tracker.repo(), &bead, &landing)? {
            (landing.commit, state) = (tip.to_string(), "was added after the worker's, and ");
        }
        let reason = format!(
            "Commit {} on {} {state}waits to land on {}",
            landing.short_commit(),
            branch_of(&bead),
            landing.branch
        );
        items.push(item(
            Need::Review,
            &bead,
            changed(&bead, field::WHEN_MERGED.name),
            reason,
        ));
    }
    Ok(items)
}

/// The gates that no check will open, once the work before them is done.
fn gates(view: &View<'_>) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for gate in lists::matching(view, &Filter::gates(false))? {
        if gate.status() == PROPOSED
            || !is_for_person(&gate)
            || holds::is_early_gate(view, gate.key)?
        {
            continue;
        }
        let reason = match gate.get(field::DESCRIPTION) {
            _ if is_escalated(&gate) => latest_comment(view, &gate, "Blocked:")?
                .unwrap_or("What it waits for has ended badly".into()),
            "" => "A person must open this gate".into(),
            text => text.into(),
        };
        items.push(item(Need::Gate, &gate, gate.created(), reason));
    }
    Ok(items)
}

/// The beads with the label `human` that a person could turn to now.
fn for_people(view: &View<'_>) -> Result<Vec<Item>> {
    let mut labelled = filter(Statuses::Unfinished, vec![Facet::Label(HUMAN.into())]);
    labelled.none_of.push(Facet::Held);
    let mut items = Vec::new();
    for bead in lists::matching(view, &labelled)? {
        let is_put_off = bead.deferred_until() > view.now && bead.status_meaning() == DEFERRED;
        if bead.status() != PROPOSED && !is_put_off && view.pending_children(bead.key)?.is_empty() {
            items.push(item(
                Need::Human,
                &bead,
                bead.created(),
                "Only a person can do this".into(),
            ));
        }
    }
    Ok(items)
}

fn latest_comment(view: &View<'_>, bead: &Bead, start: &str) -> Result<Option<String>> {
    Ok(view
        .comments(bead)?
        .iter()
        .rev()
        .find_map(|comment| Some(comment.text().strip_prefix(start)?.trim().to_owned())))
}

fn failures(view: &View<'_>) -> Result<Vec<Item>> {
    let failure = |bead: Bead| {
        let reason = latest_comment(view, &bead, "Failed:")?.unwrap_or("It has failed".into());
        Ok(item(
            Need::Failure,
            &bead,
            changed(&bead, field::STATUS.name),
            reason,
        ))
    };
    lists::matching(view, &with_status(FAILED, Vec::new()))?
        .into_iter()
        .map(failure)
        .collect()
}

fn open_conflicts(view: &View<'_>) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for open in conflicts::all(view)? {
        let bead = open.bead.as_ref().and_then(|id| view.find(id).ok());
        let (kept, lost) = (open.text(&open.kept), open.text(&open.conflict.lost()));
        items.push(Item {
            kind: Need::Conflict,
            issue_id: open.bead.clone(),
            title: bead
                .as_ref()
                .map_or(open.subject.clone(), |bead| bead.title().into()),
            since: open.conflict.record.made,
            reason: format!(
                "Two edits of the {} of {} met: {:?} was kept, and {:?} lost",
                open.field(),
                open.subject,
                excerpt(&kept, 40),
                excerpt(&lost, 40)
            ),
            holds_up: Vec::new(),
            holds_up_count: 0,
            commands: Need::Conflict.commands(&open.id),
            kept: Some(kept),
            lost: Some(lost),
            key: bead.map(|bead| bead.key),
            id: open.id,
        });
    }
    Ok(items)
}

/// A bead in progress is ready only when its lease has run out.
fn expired_leases(view: &View<'_>) -> Result<Vec<Item>> {
    let expired = |bead: Bead| {
        let claim = bead.claim()?;
        Some(item(
            Need::ExpiredLease,
            &bead,
            claim.expires()?,
            format!("The lease of {} has run out", claim.actor),
        ))
    };
    Ok(
        lists::matching(view, &with_status(IN_PROGRESS, vec![Facet::Ready]))?
            .into_iter()
            .filter_map(expired)
            .collect(),
    )
}
