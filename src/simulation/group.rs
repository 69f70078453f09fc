//! Several agents of one clone in one push, of whom the one that pushes or one that waits may die.

use anyhow::{Result, ensure};

use super::commands;
use super::hub::Mishap;
use super::ledger::Origin;
use super::world::World;
use crate::model::Bead;
use crate::tracker::engine::rules::Stake;
use crate::tracker::engine::{Tracker, Tx};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::sync::member::{Change, Member};
use crate::tracker::sync::{remote_claims, stranded};

#[derive(Clone, Copy, PartialEq)]
enum Victim {
    Nobody,
    Leader,
    Waiter,
}

pub fn commit_together(world: &mut World, clone: usize) -> Result<bool> {
    if !remote_claims::confirms_claims(&world.open(clone)?)? {
        return Ok(false);
    }
    let mut agents = Vec::new();
    for _ in 0..world.rng.usize(2..=4) {
        let mut tracker = world.open(clone)?;
        tracker.session.name = Some(format!("agent {}", world.rng.u64(..)));
        agents.push((tracker, world.rng.fork()));
    }
    let victim = [Victim::Nobody, Victim::Leader, Victim::Waiter][world.rng.usize(..3)];
    if victim == Victim::Leader {
        world.mishap = world.rng.choice([Mishap::KilledEarly, Mishap::KilledLate]);
    }
    let dead = if victim == Victim::Leader {
        0
    } else {
        agents.len() - 1
    };
    let had_effect = world.run(clone, Origin::Claim, |tracker| {
        let mut runs: Vec<_> = (agents.iter())
            .map(|(_, rng)| move |tx: &mut Tx<'_>| commands::claim(tx, &mut rng.clone()))
            .collect();
        let members = (agents.iter().zip(&mut runs)).map(|((tracker, _), run)| {
            Member::new(Change {
                tracker,
                stake: Stake::Taking,
                run,
            })
        });
        let mut settled = remote_claims::await_verdicts(members.collect::<Result<_>>()?)?;
        if victim != Victim::Nobody {
            settled.remove(dead);
        }
        if victim == Victim::Leader {
            settled = remote_claims::await_verdicts(
                settled.into_iter().map(|(member, _)| member).collect(),
            )?;
        }
        for (member, verdict) in settled {
            World::allow_refusal(remote_claims::conclude(member, verdict))?;
        }
        // The next command would do this, even one whose writes the ledger does not look for.
        stranded::release(tracker).map(drop)
    })?;
    if victim != Victim::Nobody && !world.clones[clone].offline && world.rng.bool() {
        world.sync(clone)?;
        ensure!(
            held_by(&agents[dead].0)?.is_empty(),
            "a dead agent's claim is stranded"
        );
        world.count("death in a group commit");
    }
    Ok(had_effect)
}

fn held_by(agent: &Tracker) -> Result<Vec<Bead>> {
    let (holder, mut beads) = (
        agent.holder()?,
        agent.read(|view| lists::matching(view, &Filter::in_progress()))?,
    );
    // A private bead needs no remote, so its claim is as any other write of a killed command.
    beads.retain(|bead| {
        !bead.private && bead.claim().is_some_and(|claim| claim.is_held_by(&holder))
    });
    Ok(beads)
}
