//! How private work ends: squashed into a digest, burned, promoted or purged.

use anyhow::Result;

use super::molecules;
use crate::graph::{Graph, Neighbour};
use crate::model::limits::TITLE_CHARS;
use crate::model::{Bead, BlockingKind, Code, Condition, Edge, Time, excerpt, field};
use crate::store::Side;
use crate::store::layout::FileId;
use crate::tracker::edit::changes::{self, Changes};
use crate::tracker::edit::deletion::{self, Deletion};
use crate::tracker::edit::plans::{self, End, Plan, PlanEdge, PlanNode};
use crate::tracker::engine::rules::{Intent, finishing};
use crate::tracker::engine::{Tx, View, attachments};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;

pub struct Squashed {
    pub root: Bead,
    pub digest: Bead,
    pub steps: Vec<Bead>,
    /// The root was a wisp too.
    pub was_wisp: bool,
}

/// What went with some beads.
#[derive(Default)]
pub struct Removed {
    pub beads: Vec<Bead>,
    pub edges: usize,
}

/// Every wisp that passes a test.
pub fn wisps(view: &View<'_>, test: impl Fn(&Bead) -> bool) -> Result<Vec<Bead>> {
    let among = Some(view.cache.private_keys()?);
    let mut wisps = lists::matching(
        view,
        &Filter {
            among,
            conditions: vec![Condition::Flag(field::EPHEMERAL)],
            ..Filter::everything()
        },
    )?;
    wisps.retain(test);
    Ok(wisps)
}

/// The unfinished wisps in whose whole molecule nothing has changed since a time.
pub fn idle_wisps(view: &View<'_>, since: Time) -> Result<Vec<Bead>> {
    let mut busy = std::collections::HashSet::new();
    for wisp in wisps(view, |wisp| {
        wisp.updated() > since
            || wisp
                .claim()
                .is_some_and(|claim| !claim.has_expired(view.now))
    })? {
        let top = molecules::ancestors(view, wisp.key)?
            .into_iter()
            .take_while(|above| above.private)
            .last()
            .unwrap_or(wisp);
        if busy.insert(top.key) {
            busy.extend(view.descendant_keys(top.key)?);
        }
    }
    wisps(view, |wisp| {
        (wisp.is_live() || wisp.is_finished())
            && !wisp.get(field::PINNED)
            && !busy.contains(&wisp.key)
    })
}

/// Replaces the wisps below a bead with one permanent digest.
pub fn squash(
    tx: &mut Tx<'_>,
    mut root: Bead,
    summary: Option<&str>,
    keep_children: bool,
) -> Result<Squashed> {
    let mut steps = molecules::in_order(tx, tx.descendant_keys(root.key)?)?;
    steps.retain(|step| step.get(field::EPHEMERAL));
    let was_wisp = root.get(field::EPHEMERAL);
    if steps.is_empty() && !was_wisp {
        return Code::Refused.fail(
            format!("{} has no wisps to squash", root.id()),
            "`git bd mol wisp list` shows the wisps.",
        );
    }
    let line = |step: &Bead| {
        let reason =
            Some(step.get(field::CLOSE_REASON)).filter(|reason| !["", "Closed"].contains(reason));
        format!(
            "- [{}] {}{}\n",
            step.status(),
            step.title(),
            reason
                .map(|reason| format!(": {}", excerpt(reason, 200)))
                .unwrap_or_default()
        )
    };
    let done = steps.iter().filter(|step| step.is_finished()).count();
    let listed = || {
        format!(
            "{done} of {} steps were finished.\n\n{}",
            steps.len(),
            steps.iter().map(line).collect::<String>()
        )
    };
    if was_wisp {
        root.clear(field::EPHEMERAL, tx.now);
        if root.is_finished() {
            tx.save("squash", &mut root)?;
        } else {
            finishing::finish(tx, &mut root, "Squashed", Intent::DECIDED)?;
        }
    }
    let title = excerpt(&format!("Digest: {}", root.title()), TITLE_CHARS);
    let mut fields = Changes {
        title: Some(title),
        status: Some("closed".into()),
        ..Changes::default()
    };
    fields.set(
        field::DESCRIPTION,
        summary.map_or_else(listed, str::to_owned),
    );
    fields.set(field::CLOSE_REASON, "Digest");
    fields.set(field::NO_HISTORY, root.private);
    let edges = vec![PlanEdge::new(
        End::Node(0),
        End::Existing(root.key.to_string()),
        Edge::PARENT,
    )];
    let digest = plans::create_plan(
        tx,
        &Plan {
            nodes: vec![PlanNode {
                fields,
                ..PlanNode::default()
            }],
            edges,
            ..Plan::default()
        },
    )?
    .0
    .remove(0);
    if !keep_children {
        for step in &mut steps {
            deletion::mark_deleted(tx, step, Some("Squashed"))?;
        }
    }
    tx.message.describe(format!(
        "squash {}: {}",
        root.id(),
        excerpt(root.title(), 72)
    ));
    Ok(Squashed {
        root,
        digest,
        steps,
        was_wisp,
    })
}

/// Deletes beads and everything below them.
pub fn burn(tx: &mut Tx<'_>, roots: &[Bead]) -> Result<Deletion> {
    let mut beads = roots.to_vec();
    for root in roots {
        beads.extend(tx.beads(tx.descendant_keys(root.key)?)?);
    }
    deletion::delete(tx, &beads, false, Some("Burned"))
}

/// Makes a wisp a shared bead, with the same id.
pub fn promote(tx: &mut Tx<'_>, id: &str, reason: Option<&str>) -> Result<Bead> {
    let bead = &mut tx.resolve(id)?;
    if !bead.private {
        return Code::Refused.fail(
            format!("{} is not a wisp", bead.id()),
            "`git bd mol wisp list` shows the wisps.",
        );
    }
    let fields = vec![field::EPHEMERAL.to(false), field::NO_HISTORY.to(false)];
    changes::change(
        tx,
        "promote",
        bead,
        &Changes {
            fields,
            ..Changes::default()
        },
    )?;
    let text = format!(
        "Promoted from a wisp{}",
        reason
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default()
    );
    attachments::add_comment(tx, bead, &text, None).map(|_| bead.clone())
}

/// Takes wisps out of the private store. That never merges with another, so they need leave no
/// tombstone.
pub fn purge(tx: &mut Tx<'_>, finished: Vec<Bead>) -> Result<Removed> {
    let (mut wisps, mut edges) = (Vec::new(), 0);
    for wisp in finished {
        // An edge to a missing bead holds nothing, so a failure path that was skipped would start.
        let skips =
            |other: &Neighbour| other.blocking == BlockingKind::Conditional && other.node.is_live();
        if !wisp.has_failed() && tx.cache.dependents(wisp.key)?.iter().any(skips) {
            tx.note(format!(
                "kept {}, whose success holds back a failure path",
                wisp.id()
            ));
        } else {
            wisps.push(wisp);
        }
    }
    for wisp in &wisps {
        edges += tx.edges(wisp)?.len();
        for (name, _) in tx.cache.files(Side::Private, wisp.key.as_str(), "")? {
            tx.put_bytes(Side::Private, &FileId::new(wisp.key.as_str(), name), None)?;
        }
        tx.message.log("purge", wisp);
    }
    Ok(Removed {
        beads: wisps,
        edges,
    })
}
