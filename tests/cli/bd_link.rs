//! `setup bd`: the link named `bd`, and the `.beads` folder that bd's clients watch.

use std::fs;
use std::path::PathBuf;

use crate::support::{BINARY, Dir, Run, assert_has, shop, words};

/// The program in a folder of its own, so that a link beside it disturbs no other test.
pub struct Installation(tempfile::TempDir);

impl Installation {
    pub fn new() -> Installation {
        let installation = Installation(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        fs::hard_link(BINARY, installation.file("git-bd")).unwrap();
        installation
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The same directory, with a link named `bd` first on PATH.
    pub fn as_bd(&self, dir: &Dir) -> Dir {
        std::os::unix::fs::symlink("git-bd", self.file("bd")).unwrap();
        dir.with_env(
            "PATH",
            &format!(
                "{}:{}",
                self.0.path().display(),
                std::env::var("PATH").unwrap()
            ),
        )
    }

    pub fn run(&self, dir: &Dir, args: &[&str]) -> Run {
        dir.run(self.file("git-bd").to_str().unwrap(), args, b"")
    }
}

#[test]
fn the_link_runs_git_bd_and_git_status_sees_nothing() {
    let (repo, program) = (shop(), Installation::new());
    for line in ["setup bd", "setup bd", "setup bd --check"] {
        assert_eq!(
            program
                .run(&repo.dir("src"), &words(&format!("{line} --json")))
                .ok()
                .json()["linked"],
            true
        );
    }
    let closed = repo
        .run(
            program.file("bd").to_str().unwrap(),
            &words("close shop-logo --json"),
            b"",
        )
        .ok();
    assert_eq!(closed.json()[0]["status"], "closed");
    assert!(repo.has_file(".beads/metadata.json"));
    assert_eq!(
        repo.json(&["where"])["path"],
        repo.path.join(".beads").to_str().unwrap()
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "");

    program.run(&repo, &words("setup bd --remove")).ok();
    assert!(!repo.has_file(".beads") && !program.file("bd").is_symlink());
}

#[test]
fn another_bd_and_its_files_are_left_alone() {
    let (repo, program) = (shop(), Installation::new());
    fs::write(program.file("bd"), "theirs").unwrap();
    repo.write(".beads/metadata.json", "theirs");
    assert_has(
        &program.run(&repo, &words("setup bd")).ok().stderr,
        "is another program, and was left alone",
    );
    program.run(&repo, &words("setup bd --check")).failed();
    program.run(&repo, &words("setup bd --remove")).ok();
    assert_eq!(
        [
            fs::read_to_string(program.file("bd")).unwrap(),
            repo.read(".beads/metadata.json")
        ],
        ["theirs"; 2]
    );
}

#[test]
fn writes_and_merges_touch_a_file_in_the_folder_and_reads_do_not() {
    let (a, b, id) = crate::clones::pair();
    a.bd(&["tag", &id, "one"]);
    assert!(!a.has_file(".beads"));
    a.dir(".beads");
    b.bd(&["tag", &id, "two"]);
    b.bd(&["sync"]);
    let signal = a.path.join(".beads/last-touched");
    for (line, touches) in [
        ("list", false),
        ("search x", false),
        ("create x --dry-run", false),
        ("q x", true),
        ("pull", true),
    ] {
        a.bd(&words(line));
        assert_eq!(fs::remove_file(&signal).is_ok(), touches, "{line}");
    }
}
