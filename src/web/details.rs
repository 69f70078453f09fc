//! One bead in full, and the inbox, as the page shows them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::markdown::{self, Node};
use crate::model::{Bead, Edge, Key, Updates, field};
use crate::tracker::engine::View;
use crate::tracker::query::details;
use crate::tracker::query::inbox::Item;

#[derive(Serialize)]
pub struct Details {
    role: String,
    estimate: Option<i64>,
    author: String,
    updated: i64,
    lease: Option<i64>,
    /// The latest progress and output, each after its name.
    updates: Vec<(&'static str, String)>,
    texts: Vec<(&'static str, Vec<Node>)>,
    comments: Vec<Remark>,
    pub relatives: Vec<Relatives>,
}

#[derive(Serialize)]
struct Remark {
    author: String,
    time: i64,
    text: Vec<Node>,
}

/// The beads at the far end of one kind of edge.
#[derive(Serialize)]
pub struct Relatives {
    heading: String,
    /// The edges start at the bead itself.
    outgoing: bool,
    ids: Vec<String>,
    total: usize,
    /// Those of `ids` that are in this tracker.
    #[serde(skip)]
    pub keys: Vec<Key>,
}

#[derive(Serialize)]
pub struct Need {
    #[serde(flatten)]
    item: Item,
    /// Its reason.
    text: Vec<Node>,
}

fn prose(view: &View<'_>, text: &str) -> Vec<Node> {
    markdown::render(text, &|id| {
        view.keys_named(id).is_ok_and(|keys| !keys.is_empty())
    })
}

pub fn need(view: &View<'_>, item: Item) -> Need {
    Need {
        text: prose(view, &item.reason),
        item,
    }
}

/// A heading, after its place among the others.
fn heading(kind: &str, outgoing: bool) -> (usize, String) {
    let known = [
        (Edge::PARENT, "Part of", "Children"),
        (Edge::BLOCKS, "Waits for", "Holds up"),
        (
            "conditional-blocks",
            "Runs only if this fails",
            "On failure",
        ),
        (
            "waits-for",
            "Waits for the children of",
            "Its children hold up",
        ),
    ];
    match known.iter().position(|(name, ..)| *name == kind) {
        Some(at) if outgoing => (2 * at, known[at].1.into()),
        Some(at) => (2 * at + 1, known[at].2.into()),
        None => (
            usize::MAX,
            format!("{}: {kind}", if outgoing { "Links" } else { "Linked from" }),
        ),
    }
}

/// Each group has its first `most` beads that `is_shown` lets through, unfinished ones first.
fn relatives(
    view: &View<'_>,
    bead: &Bead,
    most: usize,
    is_shown: &dyn Fn(&Bead) -> bool,
) -> Result<Vec<Relatives>> {
    let mut groups = BTreeMap::new();
    for (mut others, outgoing) in [
        (details::targets(view, bead)?, true),
        (details::dependents(view, bead)?, false),
    ] {
        others.retain(|other| other.is_outside || is_shown(&other.bead));
        others.sort_by_key(|other| other.bead.is_finished());
        for other in others {
            let (place, heading) = heading(&other.kind, outgoing);
            let empty = Relatives {
                heading: heading.clone(),
                outgoing,
                ids: Vec::new(),
                total: 0,
                keys: Vec::new(),
            };
            let group = groups.entry((place, heading)).or_insert(empty);
            group.total += 1;
            if group.ids.len() < most {
                group.ids.push(other.bead.id().to_owned());
                group
                    .keys
                    .extend((!other.is_outside).then_some(other.bead.key));
            }
        }
    }
    Ok(groups.into_values().collect())
}

pub fn details(
    view: &View<'_>,
    bead: &Bead,
    most: usize,
    is_shown: &dyn Fn(&Bead) -> bool,
) -> Result<Details> {
    let comments = view.comments(bead)?;
    let reason = Some(("Close reason", bead.get(field::CLOSE_REASON)))
        .filter(|(_, text)| !["", "Closed"].contains(text));
    let mut updates = Updates::of(bead, &comments).lines();
    updates.retain(|(name, _)| *name != "Question" && !bead.is_finished());
    Ok(Details {
        role: bead.role().into(),
        estimate: bead.get(field::ESTIMATED_MINUTES),
        author: bead.get(field::CREATED_BY).into(),
        updated: bead.updated().0,
        lease: bead
            .claim()
            .and_then(|claim| claim.expires())
            .map(|end| end.0),
        updates,
        texts: bead
            .texts()
            .chain(reason)
            .map(|(heading, text)| (heading, prose(view, text)))
            .collect(),
        comments: (comments.iter())
            .map(|one| Remark {
                author: one.author().into(),
                time: one.created().0,
                text: prose(view, one.text()),
            })
            .collect(),
        relatives: relatives(view, bead, most, is_shown)?,
    })
}
