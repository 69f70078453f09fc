//! The forms in which a bead is reported. Their JSON is bd's.

use anyhow::Result;
use serde_json::Value;

use super::citations;
use super::filter::{Filter, Order};
use super::lists::{self, Listing};
use super::reports::{self, Rollup};
use crate::cache::Citation;
use crate::model::{Bead, Comment, Edge, Object, Time, Updates, field};
use crate::tracker::engine::rules::replacements;
use crate::tracker::engine::{View, holds};

const OUTLINE: &[&str] = &[
    field::ID.name,
    field::TITLE.name,
    field::STATUS.name,
    field::PRIORITY.name,
    field::ISSUE_TYPE.name,
    field::ASSIGNEE.name,
    field::CREATED_AT.name,
    field::UPDATED_AT.name,
];

/// [`lists::select`] as rows. Each is read whole before the next, while its pages are in memory.
pub fn rows(
    view: &View<'_>,
    filter: &Filter,
    order: Order,
    reverse: bool,
    limit: Option<usize>,
) -> Result<Listing<Row>> {
    lists::select_keys(view, filter, order, reverse, limit)?
        .try_map(|key| row(view, view.cache.known(key)?))
}

/// A line of a list.
pub struct Row {
    pub bead: Bead,
    /// Each edge, after its target's id.
    pub edges: Vec<(String, Edge)>,
    /// How many beads it blocks.
    pub blocks: usize,
    pub comments: usize,
    /// Whether an edge holds it or an ancestor.
    pub blocked: bool,
}

/// The bead at the far end of an edge.
pub struct Neighbour {
    pub bead: Bead,
    pub kind: String,
    /// No bead here has its id, so `bead` is only a stand-in.
    pub is_outside: bool,
}

/// Everything about one bead.
pub struct Detail {
    pub row: Row,
    pub targets: Vec<Neighbour>,
    /// The targets that are no bead here.
    pub outside: Vec<Neighbour>,
    pub dependents: Vec<Neighbour>,
    pub comments: Vec<Comment>,
    /// How many of its children still have work to do.
    pub pending_children: usize,
    /// What holds it, in words.
    pub holds: Vec<String>,
    /// The commits that mention it, if [`with_commits`] has looked for them.
    pub commits: Vec<Citation>,
    pub updates: Updates,
    pub rollup: Option<Rollup>,
    pub now: Time,
}

impl Row {
    pub fn parent(&self) -> Option<&str> {
        self.edges
            .iter()
            .find(|(_, edge)| edge.kind() == Edge::PARENT)
            .map(|(id, _)| id.as_str())
    }

    pub fn to_json(&self) -> Object {
        let mut json = self.bead.to_json();
        if !self.edges.is_empty() {
            json.insert(
                "dependencies".into(),
                self.edges
                    .iter()
                    .map(|(id, edge)| edge.to_json(self.bead.id(), id))
                    .collect(),
            );
        }
        let blockers = self
            .edges
            .iter()
            .filter(|(_, edge)| edge.kind() == Edge::BLOCKS)
            .count();
        self.finish(json, blockers, self.blocks)
    }

    fn finish(&self, mut json: Object, dependencies: usize, dependents: usize) -> Object {
        json.insert("dependency_count".into(), dependencies.into());
        json.insert("dependent_count".into(), dependents.into());
        json.insert("comment_count".into(), self.comments.into());
        json.extend(self.parent().map(|parent| ("parent".into(), parent.into())));
        json
    }
}

impl Neighbour {
    pub fn to_json(&self) -> Value {
        self.with_kind(self.bead.to_json())
    }

    /// Enough for a row in bd's clients, some of which read `dependents` without asking for them.
    fn outline(&self) -> Value {
        let mut json = self.bead.to_json();
        json.retain(|field, _| OUTLINE.contains(&field.as_str()));
        self.with_kind(json)
    }

    fn with_kind(&self, mut json: Object) -> Value {
        json.insert("dependency_type".into(), self.kind.as_str().into());
        if self.is_outside {
            json.insert("external".into(), true.into());
        }
        json.into()
    }
}

impl Detail {
    pub fn children(&self) -> impl Iterator<Item = &Bead> {
        self.dependents
            .iter()
            .filter(|dependent| dependent.kind == Edge::PARENT)
            .map(|child| &child.bead)
    }

    pub fn to_json(&self, whole_dependents: bool) -> Object {
        let bead = &self.row.bead;
        let mut json = bead.to_json();
        json.insert("key".into(), bead.key.as_str().into());
        let mut list = |name: &str, items: Vec<Value>| {
            json.extend((!items.is_empty()).then(|| (name.into(), items.into())))
        };
        list(
            "dependencies",
            self.targets.iter().map(Neighbour::to_json).collect(),
        );
        list(
            "external_dependencies",
            self.outside.iter().map(Neighbour::to_json).collect(),
        );
        list(
            "commits",
            self.commits
                .iter()
                .map(|commit| serde_json::json!(commit))
                .collect(),
        );

        let dependent = if whole_dependents {
            Neighbour::to_json
        } else {
            Neighbour::outline
        };
        list(
            "dependents",
            self.dependents.iter().map(dependent).collect(),
        );
        list(
            "comments",
            self.comments
                .iter()
                .map(|comment| comment.to_json(bead.id()))
                .collect(),
        );
        if whole_dependents && bead.issue_type() == "epic" {
            let total = self.children().count();
            json.insert("epic_total_children".into(), total.into());
            json.insert(
                "epic_closed_children".into(),
                self.children()
                    .filter(|child| child.is_finished())
                    .count()
                    .into(),
            );
            json.insert(
                "epic_closeable".into(),
                (total > 0 && self.pending_children == 0).into(),
            );
        }
        let said = serde_json::json!(self.updates)
            .as_object()
            .cloned()
            .unwrap_or_default();
        for (name, value) in said.into_iter().chain(
            self.rollup
                .iter()
                .map(|rollup| ("rollup".into(), serde_json::json!(rollup))),
        ) {
            json.entry(name).or_insert(value);
        }
        self.row
            .finish(json, self.row.edges.len(), self.dependents.len())
    }
}

pub fn row(view: &View<'_>, bead: Bead) -> Result<Row> {
    let edges = view.named_edges(&bead, false)?;
    let tally = view.cache.tally(bead.key)?;
    Ok(Row {
        edges,
        blocks: tally.blocks,
        comments: tally.comments,
        blocked: tally.is_blocked,
        bead,
    })
}

/// What this bead's edges point at, inside the tracker or outside.
pub fn targets(view: &View<'_>, bead: &Bead) -> Result<Vec<Neighbour>> {
    let mut targets = Vec::new();
    for (id, edge) in view.named_edges(bead, false)? {
        let known = view.bead(edge.target)?;
        let is_outside = known.is_none();
        let bead = known.unwrap_or_else(|| Bead::stand_in(edge.target, &id, edge.record.made));
        targets.push(Neighbour {
            bead,
            kind: edge.kind().to_owned(),
            is_outside,
        });
    }
    Ok(targets)
}

/// The beads whose edges point at this one, oldest first.
pub fn dependents(view: &View<'_>, bead: &Bead) -> Result<Vec<Neighbour>> {
    let neighbour = |(key, kind)| {
        Ok(Neighbour {
            bead: view.cache.known(key)?,
            kind,
            is_outside: false,
        })
    };
    let mut dependents = view
        .cache
        .edges_to(bead.key)?
        .into_iter()
        .map(neighbour)
        .collect::<Result<Vec<_>>>()?;
    dependents.sort_by_cached_key(|dependent| {
        (
            dependent.bead.created(),
            dependent.bead.position(),
            dependent.bead.id().to_owned(),
        )
    });
    Ok(dependents)
}

/// How many of an epic's children have left their work to a replacement that is not finished.
fn work_passed_on(view: &View<'_>, bead: &Bead) -> Result<usize> {
    Ok(if bead.issue_type() == "epic" {
        replacements::work_passed_on(view, bead.key)?.len()
    } else {
        0
    })
}

/// Everything but its commits.
pub fn detail(view: &View<'_>, bead: Bead) -> Result<Detail> {
    let comments = view.comments(&bead)?;
    let (outside, targets) = targets(view, &bead)?
        .into_iter()
        .partition(|target| target.is_outside);
    let dependents = dependents(view, &bead)?;
    // Most beads have no children, and each kind of query has a cost the first time.
    let pending_children = match dependents.iter().any(|other| other.kind == Edge::PARENT) {
        true => view.pending_children(bead.key)?.len(),
        false => 0,
    };
    Ok(Detail {
        targets,
        outside,
        dependents,
        updates: Updates::of(&bead, &comments),
        comments,
        rollup: reports::rollup(view, bead.key)?,
        pending_children: pending_children + work_passed_on(view, &bead)?,
        holds: match bead.is_live() {
            true => holds::blockers(view, bead.clone())?.reasons,
            false => Vec::new(),
        },
        commits: Vec::new(),
        now: view.now,
        row: row(view, bead)?,
    })
}

/// Everything about each bead. The branches are read once for all of them.
pub fn with_commits(view: &View<'_>, beads: Vec<Bead>) -> Result<Vec<Detail>> {
    let commits = citations::citing(view, &beads)?;
    let whole = |(bead, commits)| {
        Ok(Detail {
            commits,
            ..detail(view, bead)?
        })
    };
    beads.into_iter().zip(commits).map(whole).collect()
}
