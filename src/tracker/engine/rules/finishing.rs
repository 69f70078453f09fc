//! The guards and the consequences of finishing a bead.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{Guards, Intent, Transition, replacements};
use crate::graph::{Graph, readiness};
use crate::model::shell_word;
use crate::model::vocabulary::{
    CLOSED, ESCALATED, GITHUB_PR, GITHUB_RUN, HUMAN, MERGED, OUTSIDE_ISSUE,
};
use crate::model::{Bead, BeadFlags, BlockingKind, Code, Hint, Key, Life, Updates, field};
use crate::tracker::engine::{Tx, View};

/// The key in git config of the shell command that says whether the project's code is sound.
pub const CHECK_SETTING: &str = "beads.check";

pub fn is_checked_gate(bead: &Bead) -> bool {
    bead.issue_type() == "gate" && CHECKED.contains(&bead.get(field::AWAIT_TYPE))
}

pub fn is_escalated(gate: &Bead) -> bool {
    gate.labels().any(|label| label == ESCALATED)
}

/// Whether no check will open a gate.
pub fn is_for_person(gate: &Bead) -> bool {
    let opens_by_itself = is_checked_gate(gate) || gate.get(field::AWAIT_TYPE) == OUTSIDE_ISSUE;
    !opens_by_itself || is_escalated(gate)
}

/// The types of gate that a check can open. Any other waits for a person.
const CHECKED: &[&str] = &["timer", "bead", MERGED, GITHUB_RUN, GITHUB_PR];

/// What is known of the gates that a transaction finishes.
///
/// A gate's check may need the network, which is never used under the write lock. So a first
/// attempt only collects the gates, and the change runs again once they have been checked.
#[derive(Clone)]
pub enum GateChecks {
    Wanted(Vec<Bead>),
    /// For each gate, why it is still shut, or nothing if its wait is over.
    Done(HashMap<Key, Option<String>>),
}

/// A guard that is not met.
struct Unmet {
    code: Code,
    problem: String,
    hint: Hint,
}

impl Transition {
    /// The bead as it was, if this finishes it. A bead that is made finished is only a record of
    /// past work.
    fn finishes(&self) -> Option<&Bead> {
        let is_finished = self.after.is_finished() && !self.after.is_deleted();
        self.before
            .as_ref()
            .filter(|before| is_finished && !before.is_finished())
    }
}

pub(super) fn check(tx: &mut Tx<'_>, transition: &Transition) -> Result<()> {
    let Some(before) = transition.finishes() else {
        return Ok(());
    };
    let (bead, guards) = (&transition.after, transition.intent.guards);
    if guards != Guards::Replay {
        replacements::refuse_loop(tx, bead)?;
    }
    // A bead that another replaces has done no work to give evidence of.
    if replacements::replacement(tx, bead)?.is_none() {
        let has_evidence = require_evidence(tx, bead, bead.get(field::CLOSE_REASON));
        match require_check(tx, bead, transition.intent.checked).and(has_evidence) {
            Err(error) if guards == Guards::Replay => tx.note(error.to_string()),
            checked => checked?,
        }
    }
    if guards == Guards::Force {
        return Ok(());
    }
    let mut unmet = Vec::new();
    if before.life() == Life::Pinned {
        let (problem, hint) = ("it is pinned".into(), Hint::ClosePinned);
        unmet.push(Unmet {
            code: Code::Refused,
            problem,
            hint,
        });
    }
    if is_checked_gate(before) && !transition.intent.gate_passed {
        unmet.extend(shut_gate(tx, before));
    }
    if before.is_live() && !transition.was_skipped {
        unmet.extend(unmet_edges(tx, bead)?);
    }
    for guard in unmet {
        if guards == Guards::Refuse {
            return guard.refuse(bead);
        }
        tx.note(format!(
            "{} is {}, although {}",
            bead.id(),
            bead.status(),
            guard.problem
        ));
    }
    Ok(())
}

impl Unmet {
    fn refuse(self, bead: &Bead) -> Result<()> {
        self.code.fail(
            format!("cannot close {}: {}", bead.id(), self.problem),
            self.hint,
        )
    }
}

fn shut_gate(tx: &mut Tx<'_>, gate: &Bead) -> Option<Unmet> {
    let why = match &mut tx.gate_checks {
        GateChecks::Wanted(gates) => {
            gates.push(gate.clone());
            return None;
        }
        GateChecks::Done(checked) => checked
            .get(&gate.key)
            .cloned()
            .unwrap_or(Some("it has just changed".into()))?,
    };
    Some(Unmet {
        code: Code::Blocked,
        problem: format!("the gate is still shut ({why})"),
        hint: format!(
            "`git bd gate check` checks it again; `git bd gate resolve {}` opens it regardless.",
            shell_word(gate.id())
        )
        .into(),
    })
}

fn unmet_edges(view: &View<'_>, bead: &Bead) -> Result<Vec<Unmet>> {
    let mut blockers = Vec::new();
    for target in view.cache.targets(bead.key)? {
        if (target.blocking != BlockingKind::Conditional || target.node.is_live())
            && readiness::holds(view.cache, &target)?
        {
            blockers.push(target.key);
        }
    }
    let children = if bead.issue_type() == "epic" {
        view.pending_children(bead.key)?
    } else {
        Vec::new()
    };
    let mut unmet = Vec::new();
    for (keys, problem) in [
        (blockers, "it is blocked by open issues"),
        (children, "the epic has open children"),
    ] {
        if !keys.is_empty() {
            let problem = format!("{problem}: {}", view.id_list(&keys)?);
            unmet.push(Unmet {
                code: Code::Blocked,
                problem,
                hint: Hint::FinishOthersFirst,
            });
        }
    }
    Ok(unmet)
}

/// Refuses a bead that a blocker or an open child keeps from closing.
pub fn check_edges(view: &View<'_>, bead: &Bead) -> Result<()> {
    unmet_edges(view, bead)?
        .into_iter()
        .next()
        .map_or(Ok(()), |guard| guard.refuse(bead))
}

/// Refuses a close reason without the evidence that the tracker's settings require.
pub fn require_evidence(view: &View<'_>, bead: &Bead, reason: &str) -> Result<()> {
    let mut said = Updates::default();
    said.read_reason(reason);
    if said.evidence.is_none()
        && view.settings.is_on("close.require-evidence")
        && !bead.get(field::ACCEPTANCE_CRITERIA).trim().is_empty()
    {
        return Code::Refused.fail(
            format!(
                "{} has acceptance criteria, and this tracker requires evidence that they are met",
                bead.id()
            ),
            Hint::GiveEvidence(bead.id().into()),
        );
    }
    Ok(())
}

/// Refuses to finish a piece of work without the check that the tracker's settings require.
pub fn require_check(view: &View<'_>, bead: &Bead, is_checked: bool) -> Result<()> {
    let has_no_code = || {
        bead.has_failed()
            || bead.flags().contains(BeadFlags::NOT_WORK)
            || ["epic", "molecule"].contains(&bead.issue_type())
            || bead.labels().any(|label| label == HUMAN)
    };
    if is_checked || !view.settings.is_on("close.require-check") || has_no_code() {
        return Ok(());
    }
    Code::Refused.fail(
        format!(
            "this tracker requires the project's check to pass before {} closes",
            bead.id()
        ),
        Hint::Verify(bead.id().into()),
    )
}

/// Closes a bead. The guards are checked with the other rules, as `intent` says.
pub fn finish(tx: &mut Tx<'_>, bead: &mut Bead, reason: &str, intent: Intent) -> Result<()> {
    tx.declare(bead, intent)?;
    bead.set_status(CLOSED, tx.now);
    bead.set(
        field::CLOSE_REASON,
        if reason.trim().is_empty() {
            "Closed"
        } else {
            reason
        },
        tx.now,
    );
    tx.save("close", bead)
}

pub(super) fn follow(tx: &mut Tx<'_>, transition: &Transition) -> Result<()> {
    let bead = &transition.after;
    // The edge that names a replacement may come after the close.
    if bead.is_finished() && !bead.is_deleted() && transition.before.is_some() {
        replacements::pass_on_dependents(tx, bead)?;
    }
    if transition.finishes().is_none() {
        return Ok(());
    }
    if bead.has_failed() {
        note_released(tx, bead)?;
    }
    if bead.issue_type() == "epic" {
        let elsewhere = replacements::work_passed_on(tx, bead.key)?;
        if !elsewhere.is_empty() {
            tx.note(format!(
                "the work of a child of {} goes on in {}",
                bead.id(),
                tx.id_list(&elsewhere)?
            ));
        }
    }
    Ok(())
}

/// A close as a failure starts the failure path and lets dependents start too, which is seldom what
/// was meant.
fn note_released(view: &View<'_>, bead: &Bead) -> Result<()> {
    let dependents = view.cache.dependents(bead.key)?;
    let live = |blocking| {
        let live = dependents
            .iter()
            .filter(|one| one.blocking == blocking && one.node.is_live());
        view.id_list(&live.map(|one| one.key).collect::<Vec<_>>())
    };
    let (id, released) = (bead.id(), live(BlockingKind::Blocks)?);
    let failure_path = live(BlockingKind::Conditional)?;
    // A sentence such as "Error messages are clearer" may begin with such a word by chance.
    if !failure_path.is_empty() && bead.get(field::CLOSE_REASON).contains(' ') {
        view.note(format!("the reason begins with a failure word, so {id} counts as failed and no longer holds {failure_path}; if it did not fail, `git bd reopen {}` and close it with another reason", shell_word(id)));
    }
    if !released.is_empty() {
        view.note(format!("closed, {id} no longer holds {released}; to keep that work held, `git bd reopen {}` and use `git bd fail`", shell_word(id)));
    }
    Ok(())
}

/// All the evidence that a bead's children were closed with.
fn evidence_of_steps(view: &View<'_>, root: Key) -> Result<Option<String>> {
    let mut steps = view.beads(view.child_keys(root)?)?;
    steps.sort_by_key(Bead::position);
    let evidence = |step: &Bead| {
        Some(format!(
            "{}: {}",
            step.id(),
            Updates::of(step, &[]).evidence?
        ))
    };
    let all: Vec<String> = steps.iter().filter_map(evidence).collect();
    Ok((!all.is_empty()).then(|| all.join("; ")))
}

/// A workflow's root has no work of its own, so it closes with its last step.
pub(super) fn close_finished_roots(tx: &mut Tx<'_>, transitions: &[Transition]) -> Result<()> {
    let (mut parents, mut seen) = (Vec::new(), HashSet::new());
    for Transition { after, .. } in transitions.iter().filter(|one| one.finishes().is_some()) {
        // Finishing a replacement finishes the work of the steps that it replaced.
        for step in [vec![after.key], replacements::replaced_by(tx, after.key)?].concat() {
            parents.extend(tx.cache.targets(step)?);
        }
    }
    for parent in parents {
        if parent.blocking != BlockingKind::Parent
            || !parent.node.is_live()
            || !seen.insert(parent.key)
        {
            continue;
        }
        let mut root = tx.cache.known(parent.key)?;
        let is_signal = root.has(field::ACCEPTED_BY) && root.has(field::SOURCE_FORMULA);
        let is_workflow = is_signal
            || root.issue_type() == "molecule"
            || root.get(field::EPHEMERAL)
            || (root.issue_type() == "epic" && root.labels().any(|label| label == "template"));
        if !is_workflow
            || root.get(field::IS_TEMPLATE)
            || root.peer().is_some()
            || !has_no_work_left(tx, root.key)?
        {
            continue;
        }
        let said = Updates {
            evidence: if is_signal {
                evidence_of_steps(tx, root.key)?
            } else {
                None
            },
            ..Updates::default()
        };
        let reason = said.added_to("All steps complete");
        match require_evidence(tx, &root, &reason) {
            Ok(()) => {
                finish(
                    tx,
                    &mut root,
                    &reason,
                    Intent {
                        guards: Guards::Force,
                        // Its steps have been.
                        checked: true,
                        ..Intent::default()
                    },
                )?;
                tx.note(format!(
                    "closed {} too, since that was its last step",
                    root.id()
                ));
            }
            Err(error) => tx.note(error.to_string()),
        }
    }
    Ok(())
}

/// Whether every child is finished or skipped, or is a gate that holds only such beads. A child
/// that was closed as a duplicate has work left until its replacement is finished.
pub fn has_no_work_left(view: &View<'_>, key: Key) -> Result<bool> {
    for child in view.pending_children(key)? {
        let held = view.cache.dependents(child)?;
        if held.is_empty()
            || held.iter().any(|held| held.node.is_pending())
            || view.cache.known(child)?.issue_type() != "gate"
        {
            return Ok(false);
        }
    }
    Ok(replacements::work_passed_on(view, key)?.is_empty())
}
