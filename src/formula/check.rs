//! What must hold of a formula's steps before beads are made from them.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::schema::{Step, visit, walk};
use crate::graph::{Facts, Loaded, cycles};
use crate::model::{BlockingKind, Code, Key, Life, Time};

pub(super) fn unique_ids(steps: &[Step]) -> Result<()> {
    let mut seen = HashSet::new();
    match walk(steps)
        .into_iter()
        .find(|(step, _)| !seen.insert(&step.id))
    {
        Some((step, _)) => Err(step.fault(
            "has the id of another step",
            "Give each step an id of its own.",
        )),
        None => Ok(()),
    }
}

/// Checks the steps as a whole, and tidies their edges.
pub(super) fn whole(steps: &mut [Step]) -> Result<()> {
    unique_ids(steps)?;
    let is_leaf: HashMap<String, bool> = walk(steps)
        .iter()
        .map(|(step, _)| (step.id.clone(), step.children.is_empty()))
        .collect();
    super::placeholders::check_steps(is_leaf.len())?;
    visit(steps, &mut |step| {
        if step.title.trim().is_empty() || step.repeat.is_some() || !step.expand.is_empty() {
            return Err(step.fault(
                "has no title, or is advice that loops or expands",
                "Give it a title, and make it a plain step.",
            ));
        }
        let unknown = step
            .references()
            .find(|id| !is_leaf.contains_key(*id))
            .cloned();
        if let Some(id) = unknown {
            return Err(step.fault(
                format!("refers to {id:?}, which is no step"),
                "Correct the id.",
            ));
        }
        // A step with no children yet holds no one who waits for them, so the waiter needs the step
        // that makes them.
        step.needs.extend(
            step.waits
                .iter()
                .map(|wait| wait.children_of.clone())
                .filter(|id| is_leaf[id]),
        );
        let mut seen: HashSet<String> = step.if_failed.iter().cloned().collect();
        step.needs.retain(|id| seen.insert(id.clone()));
        Ok(())
    })?;
    acyclic(steps)
}

fn acyclic(steps: &[Step]) -> Result<()> {
    let (mut graph, mut named) = (Loaded::default(), HashMap::new());
    for (step, parent) in walk(steps) {
        let key = Key::of_id(&step.id);
        named.insert(key, step);
        graph.add_node(
            key,
            Facts {
                life: Life::Live,
                failed: false,
                private: false,
                deferred_until: Time::ZERO,
            },
        );
        let links = (step
            .needs
            .iter()
            .chain(&step.if_failed)
            .map(|id| (id, BlockingKind::Blocks)))
        .chain(
            step.waits
                .iter()
                .map(|wait| (&wait.children_of, BlockingKind::AllChildren)),
        )
        .chain(parent.map(|parent| (&parent.id, BlockingKind::Parent)));
        for (id, link) in links {
            graph.add_edge(key, Key::of_id(id), link);
        }
    }
    let roots: Vec<Key> = walk(steps)
        .iter()
        .map(|(step, _)| Key::of_id(&step.id))
        .collect();
    let found = cycles::find(&graph, &roots)?;
    let members: Vec<&Step> = found
        .iter()
        .take(1)
        .flatten()
        .map(|(key, _)| named[key])
        .collect();
    let Some(first) = members.first() else {
        return Ok(());
    };
    let path: Vec<&str> = members
        .iter()
        .chain([first])
        .map(|step| step.id.as_str())
        .collect();
    Code::Cycle.fail(
        format!(
            "{} would wait on itself: {}",
            first.place(),
            path.join(" -> ")
        ),
        "Remove one of those needs.",
    )
}
