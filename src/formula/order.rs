//! Keeping the order of a formula while steps are replaced: what needed a step waits for what took
//! its place.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::placeholders::Budget;
use super::schema::{Step, Wait, visit, walk};

/// An expansion may hand its target's id on to one of its own steps. This ends a reference that
/// means the new step.
const HEIR: char = '\0';

/// What stands for a step that is gone.
#[derive(Default)]
pub(super) struct StandIn {
    /// What its dependents now need.
    pub needs: Vec<String>,
    /// Whose children its dependents now wait for.
    pub waits: Vec<Wait>,
    /// The failures that its dependents now wait for.
    pub if_failed: Vec<String>,
    /// The steps that took its place, if any did.
    pub members: Vec<String>,
}

pub(super) type StandIns = HashMap<String, StandIn>;

/// The steps of a group that are on no failure path.
fn usual(group: &[Step]) -> Vec<&Step> {
    let mut dependents: HashMap<&String, Vec<&Step>> = HashMap::new();
    for step in group {
        for need in &step.needs {
            dependents.entry(need).or_default().push(step);
        }
    }
    let mut pending: Vec<&Step> = group
        .iter()
        .filter(|step| !step.if_failed.is_empty())
        .collect();
    let mut on_failure = HashSet::new();
    while let Some(step) = pending.pop() {
        on_failure.insert(&step.id);
        pending.extend(dependents.remove(&step.id).into_iter().flatten());
    }
    group
        .iter()
        .filter(|step| !on_failure.contains(&step.id))
        .collect()
}

/// The ids of those steps that none of the others needs.
fn last_of(steps: &[&Step]) -> Vec<String> {
    let needed: HashSet<&String> = steps.iter().flat_map(|step| &step.needs).collect();
    steps
        .iter()
        .filter(|step| !needed.contains(&step.id))
        .map(|step| step.id.clone())
        .collect()
}

/// The steps with which a group ends when nothing fails.
pub(super) fn usual_exits(group: &[Step]) -> Vec<String> {
    last_of(&usual(group))
}

/// The steps with which a group ends. A failure path counts only if the group is nothing else.
pub(super) fn exits(group: &[Step]) -> Vec<String> {
    Some(usual_exits(group))
        .filter(|ids| !ids.is_empty())
        .unwrap_or_else(|| last_of(&Vec::from_iter(group)))
}

/// Makes a group start no sooner than `before` would, and exist only if it does.
pub(super) fn inherit(group: &mut [Step], before: &Step, budget: &mut Budget) -> Result<()> {
    let inside: HashSet<String> = walk(group)
        .iter()
        .map(|(step, _)| step.id.clone())
        .collect();
    let gates: Vec<_> = before.all_gates().collect();
    let weight = serde_json::to_string(&(&before.needs, &before.if_failed, &before.waits))?.len();
    let common = serde_json::to_string(&(&before.condition, &before.conditions, &gates))?.len();
    for step in group {
        budget.spend_bytes(common)?;
        // A gate holds every step, since a condition may drop the first ones.
        step.gates.extend_from_slice(&gates);
        step.conditions.extend(before.all_conditions().cloned());
        if !step.needs.iter().any(|need| inside.contains(need)) {
            budget.spend_edges(before.needs.len())?;
            budget.spend_bytes(weight)?;
            step.needs.extend_from_slice(&before.needs);
            step.if_failed.extend_from_slice(&before.if_failed);
            step.waits.extend_from_slice(&before.waits);
        }
    }
    Ok(())
}

/// Puts `group` in the place of `step`, and returns it.
pub(super) fn replace(
    step: Step,
    mut group: Vec<Step>,
    gone: &mut StandIns,
    budget: &mut Budget,
) -> Result<Vec<Step>> {
    let members = usual(&group).iter().map(|step| step.id.clone()).collect();
    let mut stand_in = StandIn {
        needs: exits(&group),
        members,
        ..StandIn::default()
    };
    inherit(&mut group, &step, budget)?;
    let mut name = step.id.clone();
    while gone.contains_key(&name) {
        name.push(HEIR);
    }
    if walk(&group).iter().any(|(heir, _)| heir.id == step.id) {
        let mark = |id: &mut String| {
            if *id == step.id {
                *id = format!("{name}{HEIR}");
            }
        };
        stand_in
            .needs
            .iter_mut()
            .chain(&mut stand_in.members)
            .for_each(mark);
        visit(&mut group, &mut |member| {
            member.references().for_each(mark);
            Ok(())
        })?;
    }
    match group.last_mut() {
        None => {
            (stand_in.needs, stand_in.waits, stand_in.if_failed) =
                (step.needs, step.waits, step.if_failed)
        }
        Some(last) => last.children.extend(step.children),
    }
    gone.insert(name, stand_in);
    Ok(group)
}

/// Points each edge to a step that is gone at what stands for it, however many times that was
/// replaced in turn.
pub(super) fn rewire(steps: &mut [Step], gone: &StandIns, budget: &mut Budget) -> Result<()> {
    let present: HashSet<String> = walk(steps)
        .iter()
        .map(|(step, _)| step.id.clone())
        .collect();
    visit(steps, &mut |step| {
        let (mut needs, mut waits) = (
            std::mem::take(&mut step.needs),
            std::mem::take(&mut step.waits),
        );
        let mut seen = HashSet::new();
        needs.reverse();
        while !needs.is_empty() || !waits.is_empty() {
            let (id, wait) = match waits.pop() {
                Some(wait) => (wait.children_of.clone(), Some(wait)),
                None => (needs.pop().unwrap_or_default(), None),
            };
            if !seen.insert((id.clone(), wait.is_some())) {
                continue;
            }
            match (gone.get(&id), wait) {
                (None, None) => step.needs.push(id),
                (None, Some(wait)) => step.waits.insert(0, wait),
                (Some(stand_in), None) => {
                    budget.spend_edges(
                        stand_in.needs.len() + stand_in.waits.len() + stand_in.if_failed.len(),
                    )?;
                    step.if_failed.extend_from_slice(&stand_in.if_failed);
                    needs.extend(stand_in.needs.iter().rev().cloned());
                    waits.extend_from_slice(&stand_in.waits);
                }
                (Some(stand_in), Some(Wait { any, .. })) => {
                    budget.spend_edges(stand_in.members.len())?;
                    waits.extend(stand_in.members.iter().map(|id| Wait {
                        children_of: id.clone(),
                        any,
                    }));
                    needs.push(id);
                }
            }
        }
        for id in step.references() {
            id.truncate(id.trim_end_matches(HEIR).len());
        }
        step.if_failed.sort();
        step.if_failed.dedup();
        match step
            .if_failed
            .iter()
            .find(|id| gone.contains_key(*id) && !present.contains(*id))
        {
            Some(id) => Err(step.fault(
                format!("runs if {id:?} fails, but that is replaced by other steps"),
                "Name one of those steps instead.",
            )),
            None => Ok(()),
        }
    })
}

/// Puts `prefix` before the id of each step, and before each reference to one of them.
pub(super) fn qualify(steps: &mut [Step], prefix: &str) -> Result<()> {
    let inside: HashSet<String> = walk(steps)
        .iter()
        .map(|(step, _)| step.id.clone())
        .collect();
    // The body of an inner loop keeps its ids until that loop is unrolled.
    let rename = |id: &mut String| {
        if inside.contains(id) {
            id.insert_str(0, prefix);
        }
    };
    visit(steps, &mut |step| {
        rename(&mut step.id);
        step.references().for_each(rename);
        for gate in step.gates.iter_mut().filter(|gate| !gate.of.is_empty()) {
            gate.of.insert_str(0, prefix);
        }
        Ok(())
    })
}
