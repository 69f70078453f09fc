//! Projects for runners to land code in, and scripted workers for them.

use serde_json::Value;

use crate::clones::project;
use crate::running::{Runner, run};
use crate::support::{Dir, tracker};

/// Begins a worker's script: it records the start and the brief, and counts in `$attempt`.
const RECORDING: &str = r#"echo $BEAD_ID >> ~/started; attempt=$(grep -cx $BEAD_ID ~/started)
cat > ~/$BEAD_ID.brief.$attempt; echo $PPID > ~/$BEAD_ID.runner
meet() { touch ~/$BEAD_ID.met; until [ -e ~/$1.met ]; do sleep 0.05; done; }
"#;

/// Writes a file named after the bead, and commits nothing.
pub const WRITES: &str = "echo $BEAD_ID > $BEAD_ID.txt";

/// Records each run, and fails while there is a file named `broken`.
const CHECK: &str =
    "git rev-parse HEAD >> ~/checked; if [ -e broken ]; then echo sesame; exit 3; fi";

/// A clone with a check, whose code and plan are on the origin.
pub fn team(plan: &[&str]) -> Dir {
    let a = project();
    a.bd(&["init", "--prefix", "t"]);
    a.git(&["config", "--global", "beads.check", CHECK]);
    a.plan(plan);
    a.bd(&["sync"]);
    a
}

/// The same with no remote.
pub fn solo(plan: &[&str]) -> Dir {
    let repo = tracker();
    repo.commit_code("first");
    repo.git(&["config", "--global", "beads.check", CHECK]);
    repo.plan(plan);
    repo
}

impl Dir {
    pub fn start_work(&self, flags: &str, script: &str) -> Runner {
        self.runner(flags, &format!("{RECORDING}{script}"))
    }

    /// Runs to the end, which must be this exit code, and returns the summary.
    #[track_caller]
    pub fn work(&self, flags: &str, script: &str, code: i32) -> Value {
        self.start_work(flags, script).summary(code)
    }

    /// What such a run prints for a person.
    pub fn work_in_words(&self, flags: &str, script: &str) -> String {
        let ran = self.attempt(&run(flags, &format!("{RECORDING}{script}")));
        ran.stdout + &ran.stderr
    }

    pub fn brief(&self, id: &str, attempt: usize) -> String {
        self.recorded(&format!("{id}.brief.{attempt}")).join("\n")
    }

    pub fn files_on(&self, branch: &str) -> Vec<String> {
        let listing = self.git(&["ls-tree", "-r", "--name-only", branch]);
        listing.lines().map(str::to_owned).collect()
    }

    pub fn branches(&self) -> Vec<String> {
        let listing = self.git(&["for-each-ref", "--format=%(refname:short)", "refs/heads"]);
        listing.lines().map(str::to_owned).collect()
    }

    /// How many commits of main carry a bead's trailer.
    pub fn landings_of(&self, id: &str) -> usize {
        let trailers = self.git(&["log", "--format=%(trailers:key=Bead,valueonly)", "main"]);
        trailers.lines().filter(|line| *line == id).count()
    }

    pub fn close_reason(&self, id: &str) -> String {
        self.show(id)["close_reason"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    /// Has the origin kill the runner of a bead as soon as main has that bead's code.
    pub fn kill_on_landing_of(&self, id: &str) {
        let hook = format!(
            r#"#!/bin/sh
while read old new ref; do
  [ $ref = refs/heads/main ] || continue
  echo $new >> ~/tips
  if git log $old..$new | grep -qx ' *Bead: {id}'; then kill -9 $(cat ~/{id}.runner); echo 1 > ~/killed; fi
done
"#
        );
        self.origin().script("hooks/post-receive", &hook);
    }
}
