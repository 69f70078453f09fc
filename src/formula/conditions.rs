//! Dropping the steps whose conditions are false.

use std::collections::HashSet;

use anyhow::Result;

use super::order::{self, StandIn, StandIns};
use super::placeholders::{Budget, fill};
use super::schema::{Step, visit, walk};
use super::variables::Values;
use crate::model::read_switch;

pub(super) fn apply(steps: &mut Vec<Step>, values: &Values, budget: &mut Budget) -> Result<()> {
    let mut dropped = HashSet::new();
    for (step, _) in walk(steps) {
        for condition in step.all_conditions() {
            let hint = "Use {{v}}, !{{v}}, {{v}} == x or {{v}} != x.";
            let unreadable =
                || step.fault(format!("has the unreadable condition {condition:?}"), hint);
            if !holds(condition, values).ok_or_else(unreadable)? {
                dropped.insert(step.id.clone());
            }
        }
    }
    // A dropped step takes its children with it, and its failure path, which can never start.
    let (all, mut unreachable) = (walk(steps), HashSet::new());
    while {
        let before = dropped.len() + unreachable.len();
        budget.spend_bytes(all.len())?;
        for (step, parent) in &all {
            let (parent, waits) = (
                parent.map(|parent| &parent.id),
                step.waits.iter().map(|wait| &wait.children_of),
            );
            if step.if_failed.iter().any(|id| dropped.contains(id))
                || step
                    .needs
                    .iter()
                    .chain(waits)
                    .chain(parent)
                    .any(|id| unreachable.contains(id))
            {
                unreachable.insert(&step.id);
            }
            if unreachable.contains(&step.id) || parent.is_some_and(|id| dropped.contains(id)) {
                dropped.insert(step.id.clone());
            }
        }
        dropped.len() + unreachable.len() > before
    } {}
    let mut gone = StandIns::new();
    remove(steps, &dropped, &StandIn::default(), &mut gone, budget)?;
    order::rewire(steps, &gone, budget)?;
    visit(steps, &mut |step| {
        (step.condition, step.conditions) = Default::default();
        Ok(())
    })
}

/// `above` is what the steps' ancestors wait for, which whatever needed a dropped step was waiting
/// for too.
fn remove(
    steps: &mut Vec<Step>,
    dropped: &HashSet<String>,
    above: &StandIn,
    gone: &mut StandIns,
    budget: &mut Budget,
) -> Result<()> {
    for step in steps
        .iter_mut()
        .filter(|step| dropped.contains(&step.id) || !step.children.is_empty())
    {
        budget.spend_edges(above.needs.len() + above.waits.len() + above.if_failed.len())?;
        let (needs, waits) = (
            [&step.needs[..], &above.needs].concat(),
            [&step.waits[..], &above.waits].concat(),
        );
        let if_failed = [&step.if_failed[..], &above.if_failed].concat();
        let mut own = StandIn {
            needs,
            waits,
            if_failed,
            members: Vec::new(),
        };
        let children = order::usual_exits(&step.children);
        remove(&mut step.children, dropped, &own, gone, budget)?;
        if dropped.contains(&step.id) {
            own.needs.extend(children);
            gone.insert(step.id.clone(), own);
        }
    }
    steps.retain(|step| !dropped.contains(&step.id));
    Ok(())
}

/// None if the condition has none of the known forms.
fn holds(condition: &str, values: &Values) -> Option<bool> {
    let side = |text: &str| {
        let text = text.trim().trim_matches(['"', '\'']);
        let is_variable = text
            .strip_prefix("{{")
            .and_then(|rest| rest.strip_suffix("}}"))
            .is_some_and(|name| !name.contains([' ', '{']));
        if !is_variable
            && (text.contains(['{', '}', '=', '<', '>'])
                || text.contains("&&")
                || text.contains("||"))
        {
            return None;
        }
        fill(text, &mut |name, _| {
            Some(values.get(name).map_or("", String::as_str))
        })
        .ok()
    };
    for (operator, equal) in [("==", true), ("!=", false)] {
        if let Some((left, right)) = condition.split_once(operator) {
            return Some((side(left)? == side(right)?) == equal);
        }
    }
    let (text, wanted) = condition
        .trim()
        .strip_prefix('!')
        .map_or((condition, true), |rest| (rest, false));
    // A bare word is more likely a variable without its braces than a constant.
    let value =
        side(text).filter(|value| text.contains(['{', '"']) || read_switch(value).is_some())?;
    Some((!value.is_empty() && read_switch(&value) != Some(false)) == wanted)
}
