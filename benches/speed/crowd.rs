//! Many agents at once.

use std::time::Instant;

use crate::everyday::Tracker;
use crate::table::time;
use crate::workbench::{BINARY, Repo, Samples, Workbench};

const AGENTS: usize = 16;

/// Has each agent run a command `each` times in its repository, and reports the whole.
fn race(what: &str, repos: &[Repo], each: usize, args: &[&str]) {
    let started = Instant::now();
    let slowest = std::thread::scope(|scope| {
        let work = |repo| {
            scope.spawn(move || {
                let mut samples = Samples::default();
                (0..each).for_each(|_| samples.run(Repo::command(repo, BINARY, args)));
                samples.slowest()
            })
        };
        let agents: Vec<_> = repos.iter().map(work).collect();
        agents
            .into_iter()
            .map(|agent| agent.join().expect("every command succeeds"))
            .fold(0.0, f64::max)
    });
    let rate = (repos.len() * each) as f64 / started.elapsed().as_secs_f64();
    println!(
        "\n{AGENTS} {what}, {each} each: {rate:.0} a second, the slowest in {}.",
        time(slowest)
    );
}

pub fn writers(tracker: &Tracker) {
    race(
        &format!("local writers on {} beads", tracker.size),
        &vec![tracker.repo.clone(); AGENTS],
        25,
        &["create", "One of many"],
    );
    tracker.repo.wait_for_upkeep();
}

pub fn claimers(bench: &Workbench, tracker: &Tracker) {
    let origin = bench.origin_for(&tracker.repo, "crowd.git");
    tracker.repo.bd(&["sync"]);
    let clones: Vec<Repo> = (0..AGENTS)
        .map(|number| bench.clone_of(&origin, &format!("crowd-{number}")))
        .collect();
    for clone in &clones {
        clone.bd(&["bootstrap"]);
        clone.git(&["config", "beads.claim", "strict"]);
    }
    race(
        "clones claiming through one path remote",
        &clones,
        5,
        &["ready", "--claim"],
    );
    tracker.repo.git(&["remote", "remove", "origin"]);
}
