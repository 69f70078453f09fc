//! SIGKILL at seeded random moments of a group commit. `CRASH_ROUNDS` sets how many crowds start,
//! and `CRASH_SEED` the seed.

use std::collections::BTreeMap;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::clones::{exchange, pair};

use crate::support::{BINARY, words};

const AGENTS: usize = 5;

/// The bead that an agent reported, if it lived to do so.
fn report(agent: Child) -> Option<String> {
    let output = agent.wait_with_output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code().is_none_or(|code| code == 0),
        "{complaint}"
    );
    let beads: Value = serde_json::from_slice(&output.stdout).ok()?;
    assert_eq!(beads[0]["claim"]["confirmed"], true, "{complaint}");
    Some(beads[0]["id"].as_str().unwrap().to_owned())
}

fn crash(rounds: u64) {
    let setting =
        |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (rounds, mut rng) = (
        setting("CRASH_ROUNDS", rounds),
        Rng::with_seed(setting("CRASH_SEED", 0)),
    );
    let (a, b, _) = pair();
    a.git(&["config", "--global", "beads.timeout", "250"]);
    a.publish_backlog(2 * AGENTS);
    a.origin().script(
        "hooks/pre-receive",
        "#!/bin/sh\ncat >/dev/null\nsleep 0.05\n",
    );

    let (mut length, mut killed) = (Duration::from_millis(300), 0);
    for _ in 0..rounds {
        let started = Instant::now();
        let start = |n: usize| {
            let agent = if n == 0 { &b } else { &a }.acting_as(&format!("agent{n}"));
            let mut command = agent.command(BINARY, &words("ready --claim --json"));
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        };
        let mut agents: Vec<Child> = (0..AGENTS).map(start).collect();
        for _ in 0..2 {
            std::thread::sleep(length.mul_f64(rng.f64() / 2.0));
            agents[rng.usize(1..AGENTS)].kill().unwrap();
        }
        let reports: Vec<Option<String>> = agents.into_iter().map(report).collect();
        length = started.elapsed();
        killed += reports.iter().filter(|report| report.is_none()).count();

        // A push of its own decides the fate of any that the dead have left on the way.
        a.new_bead(&["marker", "-s", "closed"]);
        exchange(&a, &b);

        let held = a.origin().json(&words("list -s in_progress -n 0"));
        let mut holders: BTreeMap<String, &Value> = (held.as_array().unwrap().iter())
            .map(|bead| (bead["assignee"].as_str().unwrap().to_owned(), bead))
            .collect();
        assert_eq!(
            holders.len(),
            held.as_array().unwrap().len(),
            "an agent holds two: {held}"
        );
        for (n, report) in reports.iter().enumerate() {
            match (report, holders.remove(&format!("agent{n}"))) {
                (Some(id), bead) => assert_eq!(bead.map(|bead| &bead["id"]), Some(&json!(id))),
                (None, Some(bead)) => panic!("a dead agent holds {bead}"),
                (None, None) => {}
            }
        }
        assert_eq!(a.json(&["conflicts"]), json!([]));
        let ids: Vec<&str> = reports.iter().flatten().map(String::as_str).collect();
        a.bd(&[&["unclaim", "--force"], &ids[..]].concat());
    }
    a.fsck();
    println!("{killed} of {} kills landed in mid-command", 2 * rounds);
    assert!(killed > 0, "no kill landed");
}

#[test]
fn a_few_kills_in_a_crowd_double_and_strand_nothing() {
    crash(4);
}

#[test]
#[ignore = "takes too long for every run"]
fn many_kills_in_a_crowd_double_and_strand_nothing() {
    crash(40);
}
