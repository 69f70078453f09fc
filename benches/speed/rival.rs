//! beads-rs 0.1.26, the other tracker of this kind that stores in git, on the same beads in the
//! same run.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::everyday::Tracker;
use crate::table::{self, time};
use crate::workbench::{BINARY, Repo, Samples, Workbench};

/// Its daemon, which we start ourselves so that we can stop exactly that process.
struct Daemon(std::process::Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn command(repo: &Repo, binary: &Path, runtime: &Path, args: &[&str]) -> Command {
    let mut command = repo.command(binary, args);
    command
        .env("BD_NO_AUTO_UPGRADE", "1")
        .env("XDG_RUNTIME_DIR", runtime);
    command
}

pub fn measure(bench: &Workbench, binary: &Path, tracker: &mut Tracker, rounds: usize) {
    let repo = bench.repo("rival");
    bench.origin_for(&repo, "rival.git");
    // A socket's path must be short.
    let runtime = tempfile::tempdir().expect("a directory for its socket");
    let rival = |args: &[&str]| command(&repo, binary, runtime.path(), args);
    let _daemon = Daemon(
        rival(&["daemon", "run"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("its daemon starts"),
    );
    // A command that finds no daemon starts one of its own, which would outlive the benchmark.
    let is_listening = |_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        runtime.path().join("beads/daemon.sock").exists()
    };
    assert!(
        (0..100).any(is_listening),
        "its daemon did not open a socket"
    );

    let file = tracker.file.to_str().expect("a UTF-8 path").to_owned();
    let ours = bench.repo("ours");
    ours.bd(&["init", "--prefix", "syn"]);
    let mut import: [Samples; 2] = Default::default();
    import[0].run(ours.command(BINARY, &["import", &file]));
    import[1].run(rival(&[
        "migrate",
        "from-go",
        "--no-push",
        "--input",
        &file,
    ]));
    let mut samples: [[Samples; 2]; 3] = Default::default();
    // Its writes come last, since the daemon goes on working after each.
    for (kind, [own, other]) in samples.iter_mut().enumerate() {
        for _ in 0..rounds.min(15) {
            let id = tracker.any();
            let commands = [
                &["ready", "-n", "10", "--json"][..],
                &["show", &id, "--json"],
                &["create", "New", "--json"],
            ];
            let args = commands[kind];
            own.run(ours.command(BINARY, args));
            other.run(rival(args));
        }
    }
    table::start(
        &format!(
            "Beside beads-rs with its daemon running, on {} beads:",
            tracker.size
        ),
        &table::columns(&["Command", "git-bd", "beads-rs"]),
    );
    for (name, [own, other]) in ["`ready -n 10`", "`show`", "`create`", "Import"]
        .iter()
        .zip(samples.iter().chain([&import]))
    {
        table::row(&[name.to_string(), time(own.median()), time(other.median())]);
    }
}
