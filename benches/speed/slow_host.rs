//! Claims and runners through a remote that answers as slowly as a forge.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::table::{self, against};
use crate::workbench::{BINARY, Repo, Workbench};

/// Stands in for ssh and opens no socket: it takes 0.4 s to connect, and logs each connection.
const SSH: &str = "#!/bin/sh\nprogram=${2%% *}\necho $program >>\"${0%/*}/log\"\nsleep 0.4\neval \"exec git ${program#git-} ${2#* }\"\n";
/// Accepting a push takes as long again.
const PRE_RECEIVE: &str = "#!/bin/sh\ncat >/dev/null\nsleep 0.4\n";

struct Host {
    origin: Repo,
    clones: Vec<Repo>,
}

impl Host {
    fn new(bench: &Workbench, name: &str, beads: usize, clones: usize) -> Host {
        let first = bench.repo(name);
        let origin = bench.origin_for(&first, &format!("{name}.git"));
        first.bd(&["init", "--prefix", "t"]);
        let lines: String = (0..beads)
            .map(|n| format!("{{\"id\":\"t-{n}\",\"title\":\"Work {n}\"}}\n"))
            .collect();
        fs::write(first.path.join("backlog.jsonl"), lines).expect("a backlog");
        first.bd(&["import", "backlog.jsonl"]);
        first.bd(&["sync"]);
        for (file, script) in [("ssh", SSH), ("hooks/pre-receive", PRE_RECEIVE)] {
            fs::write(origin.path.join(file), script).expect("a script");
            origin.output("chmod", &["+x", file]);
        }
        let join = |number| {
            let clone = bench.clone_of(&origin, &format!("{name}-{number}"));
            clone.bd(&["bootstrap"]);
            clone.bd(&["ready"]);
            clone.git(&[
                "remote",
                "set-url",
                "origin",
                &format!("host:{}", origin.name()),
            ]);
            clone.git(&[
                "config",
                "core.sshCommand",
                &format!("'{}/ssh'", origin.name()),
            ]);
            clone.git(&["config", "ssh.variant", "simple"]);
            clone
        };
        let clones = (0..clones).map(join).collect();
        Host { origin, clones }
    }

    /// The pushes and the reads since this was last asked, whether or not they succeeded.
    fn traffic(&self) -> (f64, f64) {
        let path = self.origin.path.join("log");
        let log = fs::read_to_string(&path).unwrap_or_default();
        fs::write(path, "").expect("an empty log");
        (
            log.matches("receive-pack").count() as f64,
            log.matches("upload-pack").count() as f64,
        )
    }

    /// Has agents, spread over the clones, claim at once. Returns the seconds that the slowest took.
    fn claim(&self, agents: usize) -> f64 {
        let started = Instant::now();
        let start = |number: usize| {
            let mut command = self.clones[number % self.clones.len()]
                .command(BINARY, &["ready", "--claim", "--json"]);
            command
                .env("BEADS_SESSION", number.to_string())
                .stdout(Stdio::piped());
            command.spawn().expect("the program starts")
        };
        let children: Vec<_> = (0..agents).map(start).collect();
        let mut ids = std::collections::HashSet::new();
        for child in children {
            let output = child.wait_with_output().expect("the program ends");
            let beads: Value = serde_json::from_slice(&output.stdout).expect("a claim");
            assert_eq!(beads[0]["claim"]["confirmed"], true, "{beads}");
            assert!(ids.insert(beads[0]["id"].to_string()), "a bead was doubled");
        }
        started.elapsed().as_secs_f64()
    }

    /// The traffic of a runner in the `window` that follows `lead_in`.
    fn traffic_of_runner(&self, jobs: &str, lead_in: u64, window: u64) -> (f64, f64) {
        let mut command =
            self.clones[0].command(BINARY, &["run", "-j", jobs, "--", "sleep", "3600"]);
        let mut runner = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("the runner starts");
        std::thread::sleep(Duration::from_secs(lead_in));
        self.traffic();
        std::thread::sleep(Duration::from_secs(window));
        let (pushes, reads) = self.traffic();
        self.clones[0].bd(&["run", "--cancel"]);
        runner.wait().expect("the runner ends");
        let minutes = window as f64 / 60.0;
        (pushes / minutes, reads / minutes)
    }
}

fn row(work: &str, result: String, target: &str) {
    table::row(&[work.into(), result, target.into()]);
}

/// What a bead costs beyond its check, when its worker takes no time.
fn landing(bench: &Workbench, jobs: usize, beads: usize, lone: f64) -> String {
    let host = Host::new(bench, &format!("slow-land-{jobs}"), beads, 1);
    let clone = &host.clones[0];
    clone.git(&["checkout", "-qB", "target"]);
    clone.git(&["commit", "-q", "--allow-empty", "-m", "Begin"]);
    clone.git(&["push", "-q", "origin", "target"]);
    let log = host.origin.path.join("checks");
    clone.git(&[
        "config",
        "beads.check",
        &format!("echo >> '{}'; sleep 1", log.display()),
    ]);
    host.traffic();
    let started = Instant::now();
    clone.bd(&[
        "run",
        "--land",
        "--onto",
        "target",
        "-j",
        &jobs.to_string(),
        "--",
        "sh",
        "-c",
        "echo $BEAD_ID > $BEAD_ID",
    ]);
    let seconds = started.elapsed().as_secs_f64();
    let checks = fs::read_to_string(log).expect("the check has run").len();
    let cost = (seconds - checks as f64) / beads as f64 / lone;
    format!(
        "{}; {checks} checks; {} pushes",
        against(cost, 3.0, " L a bead"),
        host.traffic().0
    )
}

pub fn measure(bench: &Workbench) {
    let one = Host::new(bench, "slow-one", 100, 1);
    let mut lone: Vec<f64> = (0..9).map(|_| one.claim(1)).collect();
    lone.sort_by(f64::total_cmp);
    let lone = lone[lone.len() / 2];
    let title = format!("On a slow host, where a lone claim, L, takes {lone:.2} s:");
    table::start(&title, &table::columns(&["Work", "Result", "Target"]));

    one.traffic();
    let slowest = against(one.claim(16) / lone, 4.0, " L");
    let pushes = one.traffic().0;
    let missed = if pushes > 4.0 { " (missed)" } else { "" };
    row(
        "16 agents in one clone claim at once",
        format!("{slowest}; {pushes} pushes{missed}"),
        "4 L; 4 pushes",
    );

    for (agents, clones, limit, target) in [(96, 8, 30.0, "30 L"), (512, 32, f64::INFINITY, "")] {
        let host = Host::new(bench, &format!("slow-{agents}"), 1000, clones);
        let slowest = against(host.claim(agents) / lone, limit, " L");
        let work = format!("{agents} agents in {clones} clones claim at once");
        row(
            &work,
            format!(
                "{slowest}; {} pushes; all confirmed and distinct",
                host.traffic().0
            ),
            target,
        );
    }

    let host = Host::new(bench, "slow-run", 24, 1);
    let started = Instant::now();
    host.clones[0].bd(&["run", "-j", "8", "--", "sleep", "3"]);
    let overhead = against((started.elapsed().as_secs_f64() - 9.0) / lone, 8.0, " L");
    let pushes = host.traffic().0;
    let missed = if pushes > 10.0 { " (missed)" } else { "" };
    row(
        "`run -j 8` on 24 beads of 3 s",
        format!("9 s + {overhead}; {pushes} pushes{missed}"),
        "9 s + 8 L; 10 pushes",
    );

    for (jobs, beads) in [(1, 12), (8, 24)] {
        row(
            &format!("`run --land -j {jobs}` on {beads} beads, beyond a check of 1 s"),
            landing(bench, jobs, beads, lone),
            "3 L a bead",
        );
    }

    // Both only count requests, so they can share the machine.
    let [busy, idle] =
        [("slow-busy", 20), ("slow-idle", 1)].map(|(name, beads)| Host::new(bench, name, beads, 1));
    idle.clones[0].bd(&["claim", "t-0", "--lease", "1h", "--actor", "another"]);
    let (pushes, reads) = std::thread::scope(|scope| {
        let reads = scope.spawn(|| idle.traffic_of_runner("1", 60, 180).1);
        (
            busy.traffic_of_runner("20", 20, 220).0,
            reads.join().expect("the runner waits"),
        )
    });
    row(
        "A runner with 20 long jobs",
        against(pushes, 1.0, " pushes a minute"),
        "1",
    );
    row(
        "A runner that has waited a minute",
        against(reads, 4.0, " reads a minute"),
        "4",
    );
}
