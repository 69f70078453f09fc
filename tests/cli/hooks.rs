//! The hooks share their files with the user and with other tools.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::clones::project;
use crate::support::{Dir, assert_has};

/// The mode and bytes of each file in a directory.
fn contents(directory: &Dir) -> BTreeMap<String, (u32, Vec<u8>)> {
    let files = fs::read_dir(&directory.path)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path| {
        (
            fs::metadata(&path).unwrap().permissions().mode(),
            fs::read(&path).unwrap(),
        )
    };
    files
        .map(|path| (path.display().to_string(), read(path)))
        .collect()
}

/// A new bead goes out with a push that has no code, and another comes in with a pull that names a
/// branch.
#[track_caller]
fn assert_carries_beads(a: &Dir) {
    a.new_bead(&["out"]);
    a.git(&["push"]);
    assert_eq!(a.origin().tip(), a.tip());
    let name = format!("clone-{}", a.tip());
    let b = a.teammate(&name);
    b.new_bead(&["in"]);
    b.commit_code(&name);
    b.git(&["push", "--no-verify", "origin", "main", "refs/beads/data"]);
    a.git(&["pull", "origin", "main"]);
    assert_eq!(a.tip(), b.tip());
}

#[test]
fn the_users_hook_keeps_its_input_arguments_and_exit_status() {
    for shebang in [
        "#!/bin/sh -eu\n",
        "#!/usr/bin/env bash\nset -euo pipefail\n",
        "",
    ] {
        let a = project();
        a.script(
            ".git/hooks/pre-push",
            &format!("{shebang}{{ echo \"$1\"; cat; }} >../input\nexec test ! -e ../no\n"),
        );
        a.bd(&["init"]);
        a.git(&["push"]);
        assert_eq!(a.root().read("input"), "origin\n");
        assert_eq!(a.origin().tip(), a.tip());

        let old = a.git(&["rev-parse", "HEAD"]);
        a.commit_code("second");
        a.root().write("no", "");
        a.try_git(&["push", "origin", "main", "main:$HOME"])
            .failed();
        let (new, zero) = (a.git(&["rev-parse", "HEAD"]), "0".repeat(old.len()));
        let updates = format!(
            "refs/heads/main {new} refs/heads/main {old}\nrefs/heads/main {new} refs/heads/$HOME {zero}"
        );
        assert_eq!(a.root().read("input"), format!("origin\n{updates}\n"));
        assert_eq!(a.origin().git(&["rev-parse", "main"]), old);
    }
}

#[test]
fn uninstalling_restores_every_file_byte_for_byte() {
    let texts = [
        "#!/bin/bash\necho mine\n",
        "#!/bin/sh\nexit 0",
        "echo no shebang\r\n",
        "",
        "#!/bin/sh\n",
    ];
    for text in texts.map(Some).into_iter().chain([None]) {
        let a = project();
        for name in ["pre-push", "post-merge", "post-rewrite"] {
            if let Some(text) = &text {
                a.script(&format!(".git/hooks/{name}"), text);
            }
        }
        let hooks = a.dir(".git/hooks");
        let before = contents(&hooks);
        a.bd(&["init"]);
        let installed = contents(&hooks);
        let listed = a.json(&["hooks", "install"]);
        assert!(
            listed["hooks"]
                .as_array()
                .unwrap()
                .iter()
                .all(|hook| hook["Installed"] == true),
            "{listed}"
        );
        assert!(contents(&hooks) == installed, "{text:?}");
        a.bd(&["hooks", "uninstall"]);
        assert!(contents(&hooks) == before, "{text:?}");
    }
}

#[test]
fn uninstalling_keeps_what_the_user_added_to_our_file() {
    let a = project();
    a.bd(&["init"]);
    a.write(
        ".git/hooks/post-merge",
        a.read(".git/hooks/post-merge") + "echo mine\n",
    );
    a.bd(&["hooks", "uninstall"]);
    let rest = a.read(".git/hooks/post-merge");
    assert!(
        rest.ends_with("echo mine\n") && !rest.contains("git-bd hooks run"),
        "{rest}"
    );
}

#[test]
fn the_hooks_do_nothing_where_git_bd_is_absent() {
    let a = project();
    a.script(
        ".git/hooks/pre-push",
        "#!/bin/sh\nread -r line\necho \"$line\"\n",
    );
    a.bd(&["init"]);
    let bare = a.with_env("PATH", a.root().dir("empty").path.to_str().unwrap());
    for (hook, output) in [
        ("pre-push", "input\n"),
        ("post-merge", ""),
        ("post-rewrite", ""),
    ] {
        let run = bare
            .run(
                "/bin/sh",
                &[&format!(".git/hooks/{hook}"), "rebase"],
                b"input\n",
            )
            .ok();
        assert_eq!((run.stdout.as_str(), run.stderr.as_str()), (output, ""));
    }
}

#[test]
fn setting_up_twice_disables_no_hook_and_keeps_the_hooks_path() {
    for directory in [".git/hooks", "own-hooks"] {
        let a = project();
        a.script(&format!("{directory}/pre-commit"), "#!/bin/sh\nexit 1\n");
        if directory == "own-hooks" {
            a.git(&["config", "core.hooksPath", directory]);
        }
        a.bd(&["init"]);
        let again = a.bd(&["init"]);
        a.try_git(&["commit", "--allow-empty", "-m", "refused"])
            .failed();
        if directory == "own-hooks" {
            assert_eq!(
                (
                    contents(&a.dir(directory)).len(),
                    a.git(&["config", "core.hooksPath"])
                ),
                (1, directory.into())
            );
            assert_has(&again.stderr, "git bd hooks install");
            a.bd(&["hooks", "install"]);
        }
        assert_carries_beads(&a);
    }
}

#[test]
fn hooks_that_others_may_share_are_edited_only_by_force() {
    let share: [fn(&Dir, &Dir); 3] = [
        |a, shared| {
            drop(a.git(&[
                "config",
                "--global",
                "core.hooksPath",
                shared.path.to_str().unwrap(),
            ]))
        },
        |a, shared| {
            symlink(
                shared.path.join("pre-push"),
                a.path.join(".git/hooks/pre-push"),
            )
            .unwrap()
        },
        |a, shared| {
            fs::remove_dir_all(a.path.join(".git/hooks")).unwrap();
            symlink(&shared.path, a.path.join(".git/hooks")).unwrap();
        },
    ];
    for share in share {
        let a = project();
        let shared = a.dir("team-hooks");
        shared.script("pre-push", "#!/bin/sh\n");
        share(&a, &shared);
        let before = contents(&shared);
        assert_has(&a.bd(&["init"]).stderr, "hooks install --force");
        a.bd(&["hooks", "install"]);
        assert!(contents(&shared) == before);
        a.bd(&["hooks", "install", "--force"]);
        a.git(&["push"]);
        assert_eq!(a.origin().tip(), a.tip());
        a.bd(&["hooks", "uninstall"]);
        assert!(contents(&shared) == before);
    }
}

#[test]
fn a_hook_in_another_language_or_switched_off_is_left_alone() {
    let a = project();
    let (python, off) = ("#!/usr/bin/env python3\n", "#!/bin/sh\nexit 1\n");
    a.script(".git/hooks/pre-push", python);
    a.write(".git/hooks/post-merge", off);
    let advice = a.bd(&["init"]).stderr;
    assert_has(&advice, "git-bd hooks run pre-push");
    assert_has(&advice, "switched off");
    assert_eq!(
        [
            a.read(".git/hooks/pre-push"),
            a.read(".git/hooks/post-merge")
        ],
        [python, off]
    );
    assert_has(&a.bd(&["sync", "--status"]).stderr, "a hook is missing");
}

#[test]
fn a_linked_worktree_shares_the_hooks() {
    let a = project();
    a.git(&["worktree", "add", "-qb", "side", "../side"]);
    let side = a.root().dir("side");
    side.bd(&["init"]);
    side.git(&["push", "origin", "side"]);
    assert_eq!(a.origin().tip(), a.tip());
    assert_carries_beads(&a);
}

/// The other tool's own pre-push check, which makes `../ran`, still runs on a push of code.
#[track_caller]
fn assert_check_runs(a: &Dir) {
    let _ = fs::remove_file(a.root().path.join("ran"));
    a.commit_code(&format!("after-{}", a.git(&["rev-parse", "HEAD"])));
    a.git(&["push"]);
    assert!(a.root().has_file("ran"));
}

#[test]
#[ignore = "needs husky"]
fn hooks_work_beside_husky() {
    let a = project();
    a.run("husky", &[], b"").ok();
    a.write(
        ".husky/pre-push",
        "grep -q refs/heads/main && touch ../ran || :\n",
    );
    let before = a.read(".husky/pre-push");
    assert_has(&a.bd(&["init"]).stderr, "git bd hooks install");
    assert_eq!(a.read(".husky/pre-push"), before);
    a.bd(&["hooks", "install"]);
    a.run("husky", &[], b"").ok();
    assert_carries_beads(&a);
    assert_check_runs(&a);
    a.bd(&["hooks", "uninstall"]);
    assert_eq!(a.read(".husky/pre-push"), before);
    assert!(!a.has_file(".husky/post-merge"));
}

#[test]
#[ignore = "needs lefthook"]
fn hooks_work_beside_lefthook() {
    let a = project();
    let config = "pre-push:\n  commands:\n    check:\n      run: touch ../ran\n";
    a.write("lefthook.yml", config);
    a.run("lefthook", &["install"], b"").ok();
    assert_has(&a.bd(&["init"]).stderr, "git bd hooks install");
    a.bd(&["hooks", "install"]);
    assert_carries_beads(&a);
    a.write("lefthook.yml", format!("{config}# edited\n"));
    a.run("lefthook", &["install"], b"").ok();
    assert_carries_beads(&a);
    assert_check_runs(&a);
    assert_eq!(a.git(&["status", "--short"]), "?? lefthook.yml");
    a.bd(&["hooks", "uninstall"]);
    assert!(!a.has_file("lefthook-local.yml") && !a.has_file(".lefthook-local"));
    assert_check_runs(&a);
}

#[test]
#[ignore = "needs pre-commit"]
fn hooks_work_beside_pre_commit_whichever_comes_first() {
    for ours_first in [true, false] {
        let a = project();
        let check = "{id: c, name: c, entry: touch ../ran, language: system, pass_filenames: false, stages: [pre-push]}";
        a.write(
            ".pre-commit-config.yaml",
            format!("repos: [{{repo: local, hooks: [{check}]}}]\n"),
        );
        let install = || {
            a.run(
                "pre-commit",
                &["install", "-t", "pre-push", "-t", "post-merge"],
                b"",
            )
            .ok()
        };
        if !ours_first {
            install();
        }
        a.bd(&["init"]);
        install();
        assert_carries_beads(&a);
        assert_check_runs(&a);
        a.bd(&["hooks", "uninstall"]);
        assert!(!a.has_file(".git/hooks/pre-push.legacy"));
        assert_check_runs(&a);
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn large_files_are_uploaded_whichever_hook_comes_first() {
    for (ours_first, is_stored_elsewhere) in [(true, false), (false, false), (true, true)] {
        let a = project();
        if is_stored_elsewhere {
            a.git(&[
                "config",
                "lfs.storage",
                a.root().dir("large").path.to_str().unwrap(),
            ]);
        }
        if ours_first {
            a.bd(&["init"]);
        }
        // It sets up its filters even when it cannot write its hooks.
        a.try_git(&["lfs", "install", "--local"]);
        a.bd(&["init"]);
        a.git(&["lfs", "track", "*.bin"]);
        a.git(&["add", ".gitattributes"]);
        a.commit_code("large.bin");
        a.git(&["push"]);
        let oid = &a.git(&["lfs", "ls-files", "--long"])[..64];
        assert_eq!(
            a.origin()
                .read(&format!("lfs/objects/{}/{}/{oid}", &oid[..2], &oid[2..4])),
            "large.bin"
        );
        assert_eq!(a.origin().tip(), a.tip());
    }
}
