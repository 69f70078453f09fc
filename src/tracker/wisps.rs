//! How private work ends: squashed into a digest, burned, promoted or purged.

use anyhow::Result;

use super::rules::{Intent, finishing};
use super::{Changes, Deletion, End, Filter, Plan, PlanEdge, PlanNode, Tx, View};
use crate::graph::{Graph, Neighbour};
use crate::model::field;
use crate::model::{Bead, Code, Condition, Edge, Link, Time, excerpt};
use crate::store::Side;
use crate::store::layout::FileId;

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

impl View<'_> {
    /// Every wisp that passes a test.
    pub fn wisps(&self, test: impl Fn(&Bead) -> bool) -> Result<Vec<Bead>> {
        let among = Some(self.cache.private_keys()?);
        let mut wisps = self.matching(&Filter {
            among,
            conditions: vec![Condition::Flag(field::EPHEMERAL)],
            ..Filter::everything()
        })?;
        wisps.retain(test);
        Ok(wisps)
    }

    /// The unfinished wisps in whose whole molecule nothing has changed since a time.
    pub fn idle_wisps(&self, since: Time) -> Result<Vec<Bead>> {
        let mut busy = std::collections::HashSet::new();
        for wisp in
            self.wisps(|wisp| wisp.updated() > since || wisp.claim().is_some_and(|claim| !claim.has_expired(self.now)))?
        {
            let top = self.ancestors(wisp.key)?.into_iter().take_while(|above| above.private).last().unwrap_or(wisp);
            if busy.insert(top.key) {
                busy.extend(self.descendant_keys(top.key)?);
            }
        }
        self.wisps(|wisp| wisp.is_live() && !wisp.get(field::PINNED) && !busy.contains(&wisp.key))
    }
}

impl Tx<'_> {
    /// Replaces the wisps below a bead with one permanent digest.
    pub fn squash(&mut self, mut root: Bead, summary: Option<&str>, keep_children: bool) -> Result<Squashed> {
        let mut steps = self.in_order(self.descendant_keys(root.key)?)?;
        steps.retain(|step| step.get(field::EPHEMERAL));
        let was_wisp = root.get(field::EPHEMERAL);
        if steps.is_empty() && !was_wisp {
            return Code::Refused
                .fail(format!("{} has no wisps to squash", root.id()), "`git bd mol wisp list` shows the wisps.");
        }
        let line = |step: &Bead| {
            let reason = Some(step.get(field::CLOSE_REASON)).filter(|reason| !["", "Closed"].contains(reason));
            format!(
                "- [{}] {}{}\n",
                step.status(),
                step.title(),
                reason.map(|reason| format!(": {}", excerpt(reason, 200))).unwrap_or_default()
            )
        };
        let done = steps.iter().filter(|step| step.is_finished()).count();
        let listed = || {
            format!("{done} of {} steps were finished.\n\n{}", steps.len(), steps.iter().map(line).collect::<String>())
        };
        if was_wisp {
            root.clear(field::EPHEMERAL, self.now);
            if root.is_finished() {
                self.save("squash", &mut root)?
            } else {
                finishing::finish(self, &mut root, "Squashed", Intent::DECIDED)?
            }
        }
        let title = excerpt(&format!("Digest: {}", root.title()), crate::model::limits::TITLE_CHARS);
        let mut fields = Changes { title: Some(title), status: Some("closed".into()), ..Changes::default() };
        fields.set(field::DESCRIPTION, summary.map_or_else(listed, str::to_owned));
        fields.set(field::CLOSE_REASON, "Digest");
        fields.set(field::NO_HISTORY, root.private);
        let edges = vec![PlanEdge::new(End::Node(0), End::Existing(root.key.to_string()), Edge::PARENT)];
        let digest = self
            .create_plan(&Plan { nodes: vec![PlanNode { fields, ..PlanNode::default() }], edges, ..Plan::default() })?
            .0
            .remove(0);
        if !keep_children {
            steps.iter_mut().try_for_each(|step| self.mark_deleted(step, Some("Squashed")))?;
        }
        self.message.describe(format!("squash {}: {}", root.id(), excerpt(root.title(), 72)));
        Ok(Squashed { root, digest, steps, was_wisp })
    }

    /// Deletes beads and everything below them.
    pub fn burn(&mut self, roots: &[Bead]) -> Result<Deletion> {
        let mut beads = roots.to_vec();
        for root in roots {
            beads.extend(self.beads(self.descendant_keys(root.key)?)?);
        }
        self.delete(&beads, false, Some("Burned"))
    }

    /// Makes a wisp a shared bead, with the same id.
    pub fn promote(&mut self, id: &str, reason: Option<&str>) -> Result<Bead> {
        let bead = &mut self.resolve(id)?;
        if !bead.private {
            return Code::Refused
                .fail(format!("{} is not a wisp", bead.id()), "`git bd mol wisp list` shows the wisps.");
        }
        let fields = vec![field::EPHEMERAL.to(false), field::NO_HISTORY.to(false)];
        self.change("promote", bead, &Changes { fields, ..Changes::default() })?;
        let text = format!("Promoted from a wisp{}", reason.map(|reason| format!(": {reason}")).unwrap_or_default());
        self.comment(bead, &text, None).map(|_| bead.clone())
    }

    /// Takes wisps out of the private store. That never merges with another, so they need leave no marker.
    pub fn purge(&mut self, finished: Vec<Bead>) -> Result<Removed> {
        let (mut wisps, mut edges) = (Vec::new(), 0);
        for wisp in finished {
            // An edge to a missing bead holds nothing, so a failure path that was skipped would start.
            let skips = |other: &Neighbour| other.link == Link::Conditional && other.node.is_live();
            if !wisp.has_failed() && self.cache.dependents(wisp.key)?.iter().any(skips) {
                self.note(format!("kept {}, whose success holds back a failure path", wisp.id()));
            } else {
                wisps.push(wisp);
            }
        }
        for wisp in &wisps {
            edges += self.edges(wisp)?.len();
            for (name, _) in self.cache.files(Side::Private, wisp.key.as_str(), "")? {
                self.put_bytes(Side::Private, &FileId::new(wisp.key.as_str(), name), None)?;
            }
            self.message.log("purge", wisp);
        }
        Ok(Removed { beads: wisps, edges })
    }
}
