//! The stand-up: what has happened since some time, what is stuck, and what is next.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::log::{self, Activity, LogFilter};
use crate::model::vocabulary::BLOCKED;
use crate::model::{Bead, BeadFlags, Time, Updates, dates, excerpt, field};
use crate::tracker::engine::View;
use crate::tracker::query::filter::{Filter, Statuses};
use crate::tracker::query::{inbox, lists, stages};

#[derive(Serialize)]
pub struct Entry {
    pub id: String,
    pub title: String,
    /// Who closed it, made it or has it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub by: String,
    /// Why it was closed or is stuck, or the commit that landed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

#[derive(Serialize)]
pub struct Section {
    pub total: usize,
    pub issues: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Digest {
    pub since: Time,
    pub closed: Section,
    pub landed: Section,
    pub new: Section,
    pub stuck: Section,
    pub next: Section,
}

fn entry(bead: &Bead, by: &str, detail: &str) -> Entry {
    Entry {
        id: bead.id().into(),
        title: bead.title().into(),
        by: by.into(),
        detail: detail.into(),
    }
}

fn section(mut issues: Vec<Entry>, limit: usize) -> Section {
    let total = issues.len();
    issues.truncate(limit);
    Section { total, issues }
}

/// The actor of the change that closed a bead. An imported one has only its assignee.
fn closer<'a>(bead: &'a Bead, changes: &'a [Activity]) -> &'a str {
    let closes = |change: &&Activity| {
        change.event.time.since(bead.closed()).abs() < 2 * Time::SECOND
            && change.issues.iter().any(|id| id == bead.id())
    };
    let mut near = changes.iter().filter(closes);
    let close = near
        .clone()
        .find(|change| change.event.summary.starts_with("close "))
        .or(near.next());
    close.map_or(bead.assignee(), |change| &change.event.actor)
}

/// The commit that a close names: the runner's, a merged one, or that with a `Closes:` line.
fn landed_commit(bead: &Bead) -> Option<String> {
    let reason = bead.get(field::CLOSE_REASON);
    let outputs = Updates::of(bead, &[]).outputs;
    let commit = (outputs
        .iter()
        .find_map(|output| output.strip_prefix("commit ")))
    .or_else(|| reason.strip_prefix("Closed by commit "))
    .or_else(|| {
        reason
            .lines()
            .find_map(|line| Some(line.strip_prefix("Merged into ")?.split_once(" as ")?.1))
    })?;
    Some(commit.split_whitespace().next()?.chars().take(12).collect())
}

/// What waits for a person, what is marked as blocked, and work in progress that has not changed in all that time.
fn stuck(view: &View<'_>, since: Time) -> Result<Vec<Entry>> {
    let items = inbox::all(view)?;
    let mut entries: Vec<Entry> = (items.iter())
        .map(|item| Entry {
            id: item.issue_id.clone().unwrap_or(item.id.clone()),
            title: item.title.clone(),
            by: String::new(),
            detail: format!("{}: {}", item.kind.name(), excerpt(&item.reason, 160)),
        })
        .collect();
    let blocked = Filter {
        statuses: Statuses::Only(vec![BLOCKED.into()]),
        ..Filter::pictured()
    };
    for bead in lists::matching(view, &blocked)? {
        if items.iter().all(|item| item.key != Some(bead.key)) {
            entries.push(entry(&bead, bead.assignee(), "marked as blocked"));
        }
    }
    for bead in lists::matching(view, &Filter::in_progress())? {
        let touched = view
            .comments(&bead)?
            .iter()
            .map(|comment| comment.created())
            .fold(bead.updated(), Time::max);
        if touched < since
            && items.iter().all(|item| item.key != Some(bead.key))
            && view.pending_children(bead.key)?.is_empty()
        {
            let detail = format!(
                "in progress, with no change for {}",
                dates::roughly(view.now.since(touched))
            );
            entries.push(entry(&bead, bead.assignee(), &detail));
        }
    }
    Ok(entries)
}

pub fn digest(view: &View<'_>, since: Time, limit: Option<usize>) -> Result<Digest> {
    let limit = limit.unwrap_or(usize::MAX);
    let mut spans = view
        .cache
        .spans(Filter::pictured().hidden | BeadFlags::PEER | BeadFlags::GATE)?;
    spans.sort_by_key(|span| (Reverse(span.closed), span.key));
    let closed = view.beads(
        spans
            .iter()
            .filter(|span| span.closed >= Some(since))
            .map(|span| span.key),
    )?;
    let changes = log::activity(
        view,
        LogFilter {
            since: Some(since),
            ..LogFilter::default()
        },
        None,
    )?
    .items;
    let mut listed = Vec::new();
    for bead in closed.iter().take(limit) {
        let reason = bead
            .get(field::CLOSE_REASON)
            .lines()
            .next()
            .filter(|line| *line != "Closed");
        listed.push(entry(
            bead,
            closer(bead, &changes),
            &excerpt(reason.unwrap_or_default(), 160),
        ));
    }
    let landed = closed
        .iter()
        .filter_map(|bead| Some(entry(bead, "", &landed_commit(bead)?)));
    spans.retain(|span| span.created >= since);
    spans.sort_by_key(|span| (Reverse(span.created), span.key));
    let new = view.beads(spans.iter().take(limit).map(|span| span.key))?;
    let next = stages::unheld(view, limit.min(5))?.startable;
    Ok(Digest {
        since,
        closed: Section {
            total: closed.len(),
            issues: listed,
        },
        landed: section(landed.collect(), limit),
        new: Section {
            total: spans.len(),
            issues: new
                .iter()
                .map(|bead| entry(bead, bead.get(field::CREATED_BY), ""))
                .collect(),
        },
        stuck: section(stuck(view, since)?, limit),
        next: Section {
            total: next.total,
            issues: next
                .items
                .iter()
                .map(|bead| entry(bead, bead.assignee(), ""))
                .collect(),
        },
    })
}
