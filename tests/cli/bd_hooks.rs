//! Git under the hooks that each release of bd installs, with `bd` a link to git-bd.

use crate::bd_link::Installation;
use crate::clones::project;
use crate::support::{Dir, assert_has, tracker, words};

const NAMES: [&str; 5] = [
    "pre-commit",
    "prepare-commit-msg",
    "post-checkout",
    "post-merge",
    "pre-push",
];
const REFUSING: &str = "echo \"checked $* $(cat)\" >>../ran; test ! -e ../refuse";

/// A script that calls what that release's hook calls, and fails if a call does.
pub fn hook_of(release: &str, name: &str) -> String {
    let run = format!("bd hooks run {name} \"$@\"");
    let shim = |call: &str| {
        format!(
            "# bd-shim v1\n# bd-hooks-version: {release}\nif ! command -v bd >/dev/null; then\n  exit 0\nfi\nexec {call}\n"
        )
    };
    let body = match (release, name) {
        ("0.30", "pre-commit" | "pre-push") => {
            "# bd-hooks-version: 0.30\nbd sync --flush-only >/dev/null\n".into()
        }
        ("0.30", "post-merge" | "post-checkout") => {
            "# bd-hooks-version: 0.30\nbd sync --import-only --no-git-history >/dev/null 2>&1 || echo Warning >&2\n".into()
        }
        ("0.30", _) => String::new(),
        ("0.55", "pre-commit" | "post-merge" | "post-checkout") => {
            shim(&format!("bd hook {name} \"$@\""))
        }
        ("0.47" | "0.55", _) => shim(&run),
        _ => format!(
            "# --- BEGIN BEADS INTEGRATION v1.0.5 ---\n{run} || exit\n# --- END BEADS INTEGRATION v1.0.5 ---\n"
        ),
    };
    format!("#!/bin/sh\n{body}")
}

pub fn install(repo: &Dir, folder: &str, release: &str) {
    for name in NAMES {
        executable(repo, &format!("{folder}/{name}"), &hook_of(release, name));
    }
}

fn executable(repo: &Dir, name: &str, text: &str) {
    let path = repo.write(name, text);
    repo.run("chmod", &["+x", &path], b"").ok();
}

fn commit(repo: &Dir) -> crate::support::Run {
    repo.try_git(&words("commit -q --allow-empty -m more"))
}

#[test]
fn commit_checkout_merge_and_push_work_under_the_hooks_of_each_release() {
    for (release, has_tracker) in ["0.30", "0.47", "0.55", "1.0.5"]
        .into_iter()
        .flat_map(|release| [(release, false), (release, true)])
    {
        let program = Installation::new();
        let repo = program.as_bd(&project().fresh_clone("mover", &[]));
        install(&repo, ".git/hooks", release);
        if has_tracker {
            repo.bd(&["init"]);
            repo.new_bead(&["Carried"]);
        }
        for line in [
            "checkout -q -b side",
            "commit -q --allow-empty -m one",
            "checkout -q main",
            "merge -q --no-ff side -m two",
            "push -q origin main",
        ] {
            let run = repo.try_git(&words(line)).ok();
            assert!(
                !(run.stderr.contains("Error") || has_tracker && run.stderr.contains("Warning")),
                "{release} {line}: {}",
                run.stderr
            );
        }
        assert_eq!(
            repo.origin().beads_refs().is_empty(),
            !has_tracker,
            "{release}"
        );
    }
}

#[test]
fn a_chained_hook_runs_once_and_its_failure_refuses_the_commit_or_the_push() {
    for release in ["0.47", "0.55", "1.0.5"] {
        let program = Installation::new();
        let repo = program.as_bd(&project().fresh_clone("mover", &[]));
        install(&repo, ".git/hooks", release);
        repo.bd(&["init"]);
        executable(&repo, ".git/hooks/pre-commit.old", REFUSING);
        executable(&repo, ".git/hooks/pre-push.old", REFUSING);
        commit(&repo).ok();
        repo.git(&words("push -q origin main"));
        let ran = repo.root().read("ran");
        assert_eq!(ran.lines().count(), 2, "{release}: {ran}");
        assert!(
            ran.contains("checked origin ") && ran.contains(" refs/heads/main "),
            "{ran}"
        );

        commit(&repo).ok();
        repo.root().write("refuse", "");
        assert_has(&commit(&repo).failed().stderr, "pre-commit.old failed");
        repo.try_git(&words("push -q origin main")).failed();
    }
}

#[test]
fn only_the_folder_that_git_runs_has_its_chained_hooks_run() {
    let (repo, refuses) = (tracker(), "#!/bin/sh\nexit 1\n");
    executable(&repo, ".beads/hooks/pre-commit.old", refuses);
    repo.write(".git/hooks/pre-commit.old", refuses);
    repo.bd(&words("hooks run pre-commit"));
    repo.git(&words("config core.hooksPath .beads/hooks"));
    repo.dir("below").refused(&words("hooks run pre-commit"));
}

#[test]
fn our_own_hook_runs_no_old_one_and_one_that_calls_back_is_no_loop() {
    let repo = tracker();
    executable(&repo, ".git/hooks/post-merge.old", "#!/bin/sh\nexit 1\n");
    repo.bd(&words("hooks run post-merge"));
    executable(
        &repo,
        ".git/hooks/pre-commit.old",
        "#!/bin/sh\necho x >>../ran\ngit bd hooks run pre-commit\n",
    );
    repo.bd(&words("hooks run pre-commit"));
    assert_eq!(repo.root().read("ran"), "x\n");
}

#[test]
fn replacing_bd_puts_the_chained_hook_back_and_keeps_the_users_lines() {
    for release in ["0.55", "1.0.5"] {
        let repo = project().fresh_clone("mover", &[]);
        install(&repo, ".git/hooks", release);
        executable(&repo, ".git/hooks/pre-commit.old", REFUSING);
        let edited =
            hook_of(release, "post-checkout").replace("#!/bin/sh\n", "#!/bin/sh\nmake tags\n");
        executable(&repo, ".git/hooks/post-checkout", &edited);
        assert_has(
            &repo.bd(&["init", "--replace-bd"]).stdout,
            "Took bd out of .git/hooks/pre-commit",
        );
        assert_eq!(repo.read(".git/hooks/pre-commit"), REFUSING);
        assert!(!repo.has_file(".git/hooks/prepare-commit-msg"));
        let expected = if release == "0.55" {
            &edited
        } else {
            "#!/bin/sh\nmake tags\n"
        };
        assert_eq!(repo.read(".git/hooks/post-checkout"), expected);
        assert!(!repo.read(".git/hooks/pre-push").contains("\nbd hooks"));
        repo.bd(&["doctor"]);
    }
}

#[test]
fn replacing_bd_keeps_a_shim_that_does_more_and_switches_no_hook_on() {
    let repo = tracker();
    let edited = hook_of("0.55", "post-checkout")
        .replace("exec ", "echo \"$PWD\" | ./scan || exit 1\nexec ");
    executable(&repo, ".git/hooks/post-checkout", &edited);
    repo.write(".git/hooks/pre-commit", hook_of("0.55", "pre-commit"));
    executable(&repo, ".git/hooks/pre-commit.old", "exit 1");
    repo.bd(&["init", "--replace-bd"]);
    assert_eq!(repo.read(".git/hooks/post-checkout"), edited);
    commit(&repo).ok();
}
