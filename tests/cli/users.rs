//! Several users in one repository, and what git's settings say about them.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Output;

use crate::support::{BINARY, CACHE, Dir, assert_has, sandbox, words};

const GROUP: u32 = 61_000;
const OWNER: u32 = 61_001;
const COLLEAGUE: u32 = 61_002;

fn paths_below(directory: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            paths.extend(paths_below(&path));
        }
        paths.push(path);
    }
    paths
}

#[test]
fn what_we_make_in_a_shared_repository_is_open_to_its_group() {
    let repo = sandbox().dir("app");
    repo.git(&words("init -q --shared=group"));
    let script = "umask 022; git bd init --prefix t && for n in 1 2 3 4 5; do git bd q bead$n; done \
                  && git bd create private --ephemeral && git bd search bead1";
    repo.run("sh", &["-c", script], b"").ok();
    let git = repo.path.join(".git");
    for folder in ["objects", "refs", "logs", "beads", "beads-local"] {
        for path in paths_below(&git.join(folder)) {
            let is_object = path.is_file() && path.iter().any(|part| part == "objects");
            let is_constant = path.ends_with("HEAD") || path.ends_with("config");
            let wanted = if is_object || is_constant {
                0o040
            } else {
                0o060
            };
            let mode = path.metadata().unwrap().mode();
            assert_eq!(mode & wanted, wanted, "{}", path.display());
        }
    }
}

/// A sandbox that other users may enter, with a copy of the binary that they may run. None unless
/// we are root, who alone can act as them.
fn open_sandbox() -> Option<Dir> {
    // SAFETY: geteuid takes nothing and cannot fail.
    if unsafe { libc::geteuid() } != 0 {
        eprintln!("skipped: this test must run as root");
        return None;
    }
    let root = sandbox();
    fs::set_permissions(&root.path, fs::Permissions::from_mode(0o755)).unwrap();
    root.dir("bin");
    root.run("cp", &[BINARY, "bin/git-bd"], b"").ok();
    Some(root)
}

fn run_as(repo: &Dir, user: u32, script: &str) -> Output {
    let bin = repo.root().path.join("bin");
    let script = format!("umask 022; PATH='{}':$PATH; {script}", bin.display());
    let mut command = repo.command("/bin/sh", &["-c", &script]);
    command.uid(user).gid(GROUP).output().unwrap()
}

#[track_caller]
fn succeed_as(repo: &Dir, user: u32, script: &str) {
    let output = run_as(repo, user, script);
    assert!(output.status.success(), "{script}: {output:?}");
}

fn owned(root: &Dir, init: &str) -> Dir {
    let repo = root.dir("app");
    std::os::unix::fs::chown(&repo.path, Some(OWNER), Some(GROUP)).unwrap();
    fs::set_permissions(&repo.path, fs::Permissions::from_mode(0o2775)).unwrap();
    succeed_as(&repo, OWNER, &format!("{init} && git bd init --prefix t"));
    repo
}

#[test]
#[ignore = "needs root"]
fn two_users_of_a_shared_repository_can_both_write() {
    let Some(root) = open_sandbox() else { return };
    let repo = owned(&root, "git init -q --shared=group");
    succeed_as(&repo, OWNER, "for n in $(seq 20); do git bd q bead$n; done");
    let distrusting = run_as(&repo, COLLEAGUE, "git bd create refused");
    assert_has(
        &String::from_utf8_lossy(&distrusting.stderr),
        "safe.directory",
    );
    let script = "for n in $(seq 50); do echo $n > file$n; done; \
                  git -c 'safe.directory=*' add . && git -c 'safe.directory=*' bd create mine";
    succeed_as(&repo, COLLEAGUE, script);
    succeed_as(
        &repo,
        OWNER,
        "git bd create last && git bd list | grep mine",
    );
}

#[test]
#[ignore = "needs root"]
fn the_owner_can_write_after_root_has_read() {
    let Some(root) = open_sandbox() else { return };
    let repo = owned(&root, "git init -q");
    fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
    repo.git(&words("-c safe.directory=* bd list"));
    succeed_as(&repo, OWNER, "git bd create mine");

    std::os::unix::fs::chown(repo.path.join(CACHE), Some(0), Some(0)).unwrap();
    let report = run_as(&repo, OWNER, "git bd doctor");
    assert_has(&String::from_utf8_lossy(&report.stdout), CACHE);
    succeed_as(&repo, OWNER, "git bd create again");
}

#[test]
fn settings_on_gits_command_line_are_obeyed() {
    let repo = sandbox().repo("app");
    for name in ["origin", "other"] {
        let remote = repo.root().dir(name);
        remote.git(&words("init -q --bare"));
        repo.git(&["remote", "add", name, remote.path.to_str().unwrap()]);
    }
    let has_beads = |name| !repo.root().dir(name).beads_refs().is_empty();
    repo.bd(&words("init --prefix t"));
    repo.commit_code("code");
    repo.git(&words("-c beads.noPush=true push origin main"));
    assert!(!has_beads("origin"));
    repo.git(&words("-c beads.remote=other bd push"));
    assert_eq!((has_beads("origin"), has_beads("other")), (false, true));
    repo.commit_code("more");
    repo.git(&words("push origin main"));
    assert!(has_beads("origin"));
}
