//! Passing work between agents: reports, handoffs, blockers, approval and failure.

use std::collections::BTreeSet;

use anyhow::Result;

use super::changes::refuse_template;
use super::rules::Stake;
use super::{Changes, Facet, Filter, NewBead, NewLink, Statuses, Tracker, Tx, View};
use crate::graph::Graph;
use crate::model::Hint;
use crate::model::field;
use crate::model::vocabulary::{FAILED, IN_PROGRESS, OPEN, PROPOSED};
use crate::model::{Bead, Code, Edge, Key, Landing, Updates, digest, excerpt, limits};
use schemars::JsonSchema;
use serde::Deserialize;

/// The claims that this clone has been told to stop asking about.
const ACKNOWLEDGED: &str = "acknowledged.json";

#[derive(Deserialize, JsonSchema)]
pub struct HandoffRequest {
    pub id: String,
    pub to: String,
    /// where it stands
    pub text: String,
    /// Even if someone else holds the bead.
    #[serde(skip)]
    pub force: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct BlockRequest {
    pub id: String,
    pub missing: String,
    /// Who should supply it.
    #[serde(skip)]
    pub assignee: Option<String>,
    /// Even if someone else holds the bead.
    #[serde(skip)]
    pub force: bool,
}

pub struct FailRequest {
    pub id: String,
    pub reason: String,
    /// Even if someone else holds the bead.
    pub force: bool,
}

/// A bead and the latest word on it.
#[derive(Clone)]
pub struct Reported {
    pub bead: Bead,
    pub updates: Updates,
}

/// The work below a parent, summed up.
#[derive(serde::Serialize)]
pub struct Rollup {
    /// The mean, in per cent, over the descendants that have no children and are not skipped.
    pub progress: usize,
    pub finished: usize,
    pub total: usize,
    /// The descendants that have anything to report.
    pub reports: Vec<Reported>,
}

impl serde::Serialize for Reported {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Reported { bead, updates } = self;
        let mut json = serde_json::json!({"id": bead.id(), "title": bead.title(), "status": bead.status(), "assignee": bead.assignee()});
        serde_json::json!(updates)
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| json[name] = value.clone());
        json.serialize(serializer)
    }
}

impl Filter {
    pub fn in_progress() -> Filter {
        Filter { statuses: Statuses::Only(vec![IN_PROGRESS.into()]), ..Filter::default() }
    }
}

fn claim_name(bead: &Bead) -> String {
    digest(&[bead.key.as_str(), &bead.claim().map(|claim| claim.nonce).unwrap_or_default()])
}

impl View<'_> {
    pub fn reported(&self, bead: Bead) -> Result<Reported> {
        Ok(Reported { updates: Updates::of(&bead, &self.comments(&bead)?), bead })
    }

    /// None if the bead has no children.
    pub fn rollup(&self, key: Key) -> Result<Option<Rollup>> {
        let (mut rollup, below) =
            (Rollup { progress: 0, finished: 0, total: 0, reports: Vec::new() }, self.descendant_keys(key)?);
        for &key in &below {
            let reported = self.reported(self.cache.known(key)?)?;
            let counts = reported.bead.issue_type() != "gate"
                && self.cache.node(key)?.is_some_and(|node| !node.standing.skipped);
            if counts && self.cache.children(key)?.is_empty() {
                let finished = reported.bead.is_finished();
                rollup.progress += if finished { 100 } else { reported.updates.progress.unwrap_or_default().into() };
                rollup.finished += usize::from(finished);
                rollup.total += 1;
            }
            rollup.reports.extend((reported.updates != Updates::default()).then_some(reported));
        }
        rollup.reports.sort_by(|one, other| one.bead.id().cmp(other.bead.id()));
        rollup.progress = rollup.progress.checked_div(rollup.total).unwrap_or_default();
        Ok((!below.is_empty()).then_some(rollup))
    }

    /// The beads that this actor has in progress here, apart from those that only wait for a merge.
    pub fn held(&self) -> Result<Vec<Bead>> {
        let holder = self.tracker.holder();
        let mut beads =
            self.matching(&Filter { all_of: vec![Facet::Assignee(holder.actor.clone())], ..Filter::in_progress() })?;
        beads.retain(|bead| Landing::of(bead).is_none() && bead.claim().is_none_or(|claim| claim.is_held_by(&holder)));
        Ok(beads)
    }
}

impl Tracker {
    /// What [`View::held`] gives, less what has been acknowledged.
    pub fn unfinished(&self) -> Result<Vec<Bead>> {
        let acknowledged: BTreeSet<String> = self.stores.local.load(ACKNOWLEDGED);
        Ok(self
            .read(|view| view.held())?
            .into_iter()
            .filter(|bead| !acknowledged.contains(&claim_name(bead)))
            .collect())
    }

    /// Records that these beads, or with no ids all that are held, stay in progress on purpose.
    pub fn acknowledge(&self, ids: &[String]) -> Result<Vec<Bead>> {
        let own: Vec<String> = self.unfinished()?.iter().map(|bead| bead.id().to_owned()).collect();
        let beads = self.write(|tx| {
            tx.edit_each(if ids.is_empty() { &own } else { ids }, |tx, bead| {
                if !tx.held()?.contains(bead) {
                    return Code::NotClaimable
                        .fail(format!("you do not hold {}", bead.id()), "`git bd finish` lists what you hold.");
                }
                tx.comment(bead, "Left in progress at the end of a session.", None).map(drop)
            })
        })?;
        let beads: Vec<Bead> = beads.into_iter().map(|edited| edited.bead).collect();
        let mut acknowledged: BTreeSet<String> = self.stores.local.load(ACKNOWLEDGED);
        let current: BTreeSet<String> =
            self.read(|view| view.matching(&Filter::in_progress()))?.iter().map(claim_name).collect();
        acknowledged.retain(|name| current.contains(name));
        acknowledged.extend(beads.iter().map(claim_name));
        self.save_state(ACKNOWLEDGED, &acknowledged).map(|()| beads)
    }
}

impl Tx<'_> {
    /// Refuses a bead that is finished, or that someone else is working on.
    fn require_own(&self, bead: &Bead, force: bool, text: &str) -> Result<()> {
        refuse_template(bead)?;
        if text.trim().is_empty() {
            return Code::InvalidInput.fail("the text is empty", "Say in a few words what the next person must know.");
        }
        if !bead.is_live() {
            return Code::Refused.fail(
                format!("{} is {}", bead.id(), bead.status()),
                format!("Run `git bd reopen {}` first.", bead.id()),
            );
        }
        let started_by_another = bead.status() == IN_PROGRESS && !["", self.actor()].contains(&bead.assignee());
        let others = bead.claim().map_or(started_by_another, |claim| !claim.has_expired(self.now));
        if others && !force { self.own_claim(bead, Hint::ActForHolder).map(drop) } else { Ok(()) }
    }

    /// Ends the claim, and assigns the bead to someone else with a note of where it stands.
    pub fn hand_off(&mut self, request: &HandoffRequest) -> Result<Bead> {
        self.ask_remote(Stake::Releasing);
        let (to, text) = (request.to.trim(), &request.text);
        let (bead, _) = self.edit_one(&request.id, |tx, bead| {
            tx.require_own(bead, request.force, text)?;
            limits::check_name("actor", to)?;
            if bead.status() == IN_PROGRESS {
                bead.set_status(OPEN, tx.now);
            }
            bead.set_assignee(to, tx.now);
            tx.message.log("handoff", bead);
            tx.comment(bead, &format!("Handoff to {}: {text}", to.replace(':', " ")), None)
        })?;
        Ok(bead)
    }

    /// Files what is missing as a bead that this one waits for, and gives this one back. Returns it and the blocker.
    pub fn block(&mut self, request: &BlockRequest) -> Result<(Bead, Bead)> {
        self.ask_remote(Stake::Releasing);
        let missing = &request.missing;
        self.edit_one(&request.id, |tx, bead| {
            tx.require_own(bead, request.force, missing)?;
            tx.message.log("block", bead);
            let mut fields = Changes {
                title: Some(excerpt(missing, 200)),
                priority: Some(bead.priority()),
                assignee: request.assignee.clone(),
                ..Changes::default()
            };
            fields.set(field::DESCRIPTION, format!("{} cannot go on without this: {missing}", bead.id()));
            fields.set(field::EPHEMERAL, bead.private);
            let (blocker, _) = tx.create(&NewBead { fields, ..NewBead::default() })?;
            tx.link(bead, &NewLink::to(blocker.id(), Edge::BLOCKS))?;
            tx.comment(bead, &format!("Blocked: {missing} ({})", blocker.id()), None)?;
            if bead.status() == IN_PROGRESS {
                tx.give_back(bead)?;
            }
            Ok(blocker)
        })
    }

    /// Marks a bead as failed. It is left unassigned, so that anyone may retry it.
    pub fn fail(&mut self, request: &FailRequest) -> Result<Bead> {
        self.ask_remote(Stake::Releasing);
        let (bead, _) = self.edit_one(&request.id, |tx, bead| {
            tx.require_own(bead, request.force, &request.reason)?;
            if bead.status() == IN_PROGRESS {
                bead.set_assignee("", tx.now);
            }
            bead.set_status(FAILED, tx.now);
            tx.message.log("fail", bead);
            tx.comment(bead, &format!("Failed: {}", request.reason), None)
        })?;
        Ok(bead)
    }

    /// Opens whatever is proposed among a bead and its descendants, and returns that.
    pub fn approve(&mut self, bead: &Bead) -> Result<Vec<Bead>> {
        let mut beads = self.beads([bead.key].into_iter().chain(self.descendant_keys(bead.key)?))?;
        beads.retain(|bead| bead.status() == PROPOSED);
        beads.sort_by_key(|bead| (bead.created(), bead.position(), bead.id().to_owned()));
        if beads.is_empty() {
            self.note(format!("nothing at or below {} is proposed", bead.id()));
        }
        self.in_bulk(|tx| {
            beads.iter_mut().try_for_each(|bead| {
                bead.set_status(OPEN, tx.now);
                tx.save("approve", bead)
            })
        })?;
        Ok(beads)
    }
}
