//! Making many beads and the edges between them at once.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::changes::Changes;
use super::edges::{self, NewEdge};
use super::{create, new_ids};
use crate::graph::cycles;
use crate::model::vocabulary::PROPOSED;
use crate::model::{Bead, Code, Edge, Key, field, ids};
use crate::tracker::engine::attachments::{self, NamedEdge};
use crate::tracker::engine::view::reach;
use crate::tracker::engine::{Tx, holds, rules};

#[derive(Clone, Default)]
pub struct Plan {
    pub nodes: Vec<PlanNode>,
    pub edges: Vec<PlanEdge>,
    /// What the new ids have between the prefix and the hash, such as `mol`.
    pub infix: Option<&'static str>,
    /// The chosen ids may be ones that other beads have given up.
    pub reissue: bool,
    /// A child gets a dotted id, as it does from `create`.
    pub numbers_children: bool,
    /// The keys follow from this, so that two clones that make the plan make the same beads.
    pub common_name: Option<String>,
}

#[derive(Clone, Default)]
pub struct PlanNode {
    /// Where it was written, for errors.
    pub origin: String,
    pub id: Option<String>,
    pub fields: Changes,
    /// Metadata keys whose values are the ids of other nodes.
    pub references: Vec<(String, usize)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum End {
    Node(usize),
    Existing(String),
}

#[derive(Clone)]
pub struct PlanEdge {
    pub from: End,
    pub to: End,
    pub kind: String,
    pub any_children: bool,
}

impl PlanEdge {
    pub fn new(from: End, to: End, kind: &str) -> PlanEdge {
        PlanEdge {
            from,
            to,
            kind: kind.to_owned(),
            any_children: false,
        }
    }
}

/// What is drafted below a proposed bead is proposed too, unless it has a status of its own.
fn inherit_proposal(tx: &Tx<'_>, plan: &Plan, beads: &mut [Bead]) -> Result<()> {
    let (mut proposed, mut children) = (Vec::new(), HashMap::<Key, Vec<Key>>::new());
    for edge in plan.edges.iter().filter(|edge| edge.kind == Edge::PARENT) {
        let End::Node(child) = edge.from else {
            continue;
        };
        let parent = match &edge.to {
            End::Node(parent) => &beads[*parent],
            End::Existing(id) => &tx
                .resolve(id)
                .with_context(|| plan.nodes[child].origin.clone())?,
        };
        if parent.status() == PROPOSED {
            proposed.push(parent.key);
        }
        if plan.nodes[child].fields.status.is_none() {
            children
                .entry(parent.key)
                .or_default()
                .push(beads[child].key);
        }
    }
    let below = reach(&proposed, |key| {
        Ok(children.get(&key).cloned().unwrap_or_default())
    })?;
    let below: HashSet<Key> = below.into_iter().collect();
    for bead in beads.iter_mut().filter(|bead| below.contains(&bead.key)) {
        bead.init(field::STATUS, PROPOSED);
    }
    Ok(())
}

/// Gives each draft its id, parents before their children.
fn name_drafts(tx: &Tx<'_>, plan: &Plan, beads: &mut [Bead]) -> Result<()> {
    let prefix = plan
        .infix
        .map_or(tx.prefix(), |infix| format!("{}-{infix}", tx.prefix()));
    let mut parents = HashMap::new();
    for edge in plan
        .edges
        .iter()
        .filter(|edge| plan.numbers_children && edge.kind == Edge::PARENT)
    {
        if let End::Node(child) = edge.from {
            parents.entry(child).or_insert(&edge.to);
        }
    }
    let depth = |node: usize| {
        let above = |end: &&End| {
            if let End::Node(parent) = end {
                parents.get(parent).copied()
            } else {
                None
            }
        };
        // The limit also ends a loop of parents, which is refused later.
        std::iter::successors(parents.get(&node).copied(), above)
            .take(new_ids::deepest_id(tx) + 1)
            .count()
    };
    let mut order: Vec<usize> = (0..beads.len()).collect();
    order.sort_by_cached_key(|node| depth(*node));

    let (mut taken, mut next_numbers) = (HashSet::new(), HashMap::new());
    for at in order {
        let node = &plan.nodes[at];
        let parent = match parents.get(&at) {
            Some(End::Node(parent)) => Some(beads[*parent].clone()),
            Some(End::Existing(id)) => Some(tx.resolve(id).with_context(|| node.origin.clone())?),
            None => None,
        };
        // A shared bead's id must not name a private one.
        let parent = parent.filter(|parent| {
            !parent.id().is_empty()
                && ids::depth(parent.id()) < new_ids::deepest_id(tx)
                && (beads[at].wants_privacy() || !parent.wants_privacy())
        });
        let id = match (&node.id, parent) {
            (Some(id), _) if plan.reissue && !taken.contains(id) => {
                ids::check(id).map(|()| id.clone())?
            }
            (Some(id), _) => new_ids::require_unused(tx, id).map(|()| id.clone())?,
            (None, Some(parent)) => {
                let stem = format!("{}.", parent.id());
                let number = match next_numbers.entry(parent.key) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => unknown.insert(new_ids::next_number(tx, &stem)?),
                };
                *number += 1;
                format!("{stem}{}", *number - 1)
            }
            (None, None) => {
                new_ids::mint_id(tx, &prefix, beads[at].title(), beads[at].key, &taken)?
            }
        };
        taken.insert(id.clone());
        beads[at].init(field::ID, id);
    }
    Ok(())
}

/// Returns a bead for each node, in order, and every edge.
pub fn create_plan(tx: &mut Tx<'_>, plan: &Plan) -> Result<(Vec<Bead>, Vec<NamedEdge>)> {
    let mut beads = Vec::new();
    for (node, position) in plan.nodes.iter().zip(1..) {
        let mut bead = create::draft(tx, &node.fields).with_context(|| node.origin.clone())?;
        if let Some(key) = plan
            .common_name
            .as_ref()
            .map(|name| Key::of_id(&format!("{name} {position}")))
            && tx.cache.id_of(key)?.is_none()
        {
            create::make_common(&mut bead, key);
        }
        if plan.nodes.len() > 1 {
            bead.init(field::PLAN_POSITION, position);
        }
        beads.push(bead);
    }
    name_drafts(tx, plan, &mut beads)?;
    inherit_proposal(tx, plan, &mut beads)?;
    let ids: Vec<String> = beads.iter().map(|bead| bead.id().to_owned()).collect();
    // Checking each edge for a cycle as it is added would take time that grows with the square of a
    // long chain.
    let mut linked = tx.in_bulk(|tx| {
        for ((node, bead), id) in plan.nodes.iter().zip(&mut beads).zip(&ids) {
            for (name, other) in &node.references {
                bead.set_metadata(name, Some(ids[*other].as_str().into()), tx.now);
            }
            create::insert(tx, bead, id).with_context(|| node.origin.clone())?;
        }
        let mut linked = Vec::new();
        for edge in &plan.edges {
            if let (End::Node(from), End::Node(to)) = (&edge.from, &edge.to) {
                let made = attachments::new_edge(
                    tx,
                    beads[*to].key,
                    &ids[*to],
                    &edges::edge_type(&edge.kind)?,
                    edge.any_children,
                );
                tx.store_edge(&beads[*from], &made)?;
                linked.push(NamedEdge {
                    from: ids[*from].clone(),
                    to: ids[*to].clone(),
                    edge: made,
                });
            }
        }
        Ok(linked)
    })?;
    if let Some(cycle) = cycles::find(
        tx.cache,
        &beads.iter().map(|bead| bead.key).collect::<Vec<_>>(),
    )?
    .first()
    {
        let found = holds::describe_loop(tx, cycle)?;
        let path = found.beads.iter().fold(found.path.clone(), |path, bead| {
            ids::replace_mentions(&path, bead.id(), &format!("{:?}", bead.title()))
        });
        return Code::Cycle.fail(
            format!("these edges would create a cycle: {path}"),
            "Remove one of them.",
        );
    }
    let id = |end: &End| match end {
        End::Node(index) => ids[*index].clone(),
        End::Existing(id) => id.clone(),
    };
    let (parents, others): (Vec<_>, Vec<_>) = plan
        .edges
        .iter()
        .partition(|edge| edge.kind == Edge::PARENT);
    for edge in parents.into_iter().chain(others) {
        let link = NewEdge {
            any_children: edge.any_children,
            ..NewEdge::to(&id(&edge.to), &edge.kind)
        };
        match (&edge.from, &edge.to) {
            (End::Node(_), End::Node(_)) => {}
            (End::Node(from), _) => {
                linked.push(
                    edges::attach(tx, &beads[*from], &link)
                        .with_context(|| plan.nodes[*from].origin.clone())?,
                );
            }
            (End::Existing(from), _) => {
                linked.push(edges::link(tx, &mut tx.resolve(from)?, &link)?)
            }
        }
    }
    rules::apply(tx)?;
    Ok((tx.beads(beads.iter().map(|bead| bead.key))?, linked))
}
