//! A machine that fails: each fault ends in the right answer or a clear error.

use std::fs;
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::clones::{exchange, pair};
use crate::support::{BINARY, Dir, Run, assert_has, shop, sorted, tracker, words};

/// Runs git-bd where no file can grow past some blocks of 512 bytes. A write then fails as on a
/// full disk.
fn with_room(repo: &Dir, blocks: u32, line: &str) -> Run {
    repo.run(
        "sh",
        &[
            "-c",
            &format!("trap '' XFSZ; ulimit -f {blocks}; exec git-bd --json {line}"),
        ],
        b"",
    )
}

#[track_caller]
fn assert_clear(stderr: &str, codes: &[&str]) {
    let error: Value = serde_json::from_str(stderr).expect(stderr);
    assert!(codes.iter().any(|code| error["code"] == *code), "{error}");
    assert!(
        error["hint"].as_str().is_some_and(|hint| !hint.is_empty()),
        "{error}"
    );
}

fn many_beads(repo: &Dir, name: &str) {
    let line = |number| {
        format!(
            "{}\n",
            json!({"id": format!("t-{name}{number}"), "title": name})
        )
    };
    repo.write("many.jsonl", (0..40).map(line).collect::<String>());
}

#[test]
fn on_a_full_disk_a_write_is_whole_or_refused() {
    let repo = shop();
    let mut outcomes = Vec::new();
    for blocks in [0, 1, 8, 32, 64, 128, 512, 4096] {
        many_beads(&repo, &format!("b{blocks}x"));
        for (line, adds) in [("create one", 1), ("import many.jsonl", 40)] {
            let (ready, tip) = (repo.ready(), repo.tip());
            let run = with_room(&repo, blocks, line);
            if run.code == Some(0) {
                assert_eq!(repo.ready().len(), ready.len() + adds);
            } else {
                assert_clear(&run.stderr, &["io"]);
                assert_eq!((repo.ready(), repo.tip()), (ready, tip));
            }
            outcomes.push(run.code);
        }
    }
    assert!(
        outcomes.contains(&Some(0)) && outcomes.contains(&Some(1)),
        "{outcomes:?}"
    );
    repo.fsck();
}

#[test]
fn on_a_full_disk_a_read_is_answered() {
    let repo = shop();
    let ready = repo.json(&["ready"]);
    assert_eq!(with_room(&repo, 0, "ready").ok().json(), ready);
    fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
    assert_eq!(with_room(&repo, 0, "ready").ok().json(), ready);
    assert_eq!(repo.json(&["ready"]), ready);
}

#[test]
fn on_a_full_disk_a_sync_or_a_squash_loses_nothing() {
    let (a, b, _) = pair();
    b.new_bead(&["theirs"]);
    b.bd(&["sync"]);
    a.new_bead(&["ours"]);
    let tips = (a.tip(), a.origin().tip());
    for line in ["sync", "compact --days 0 --force"] {
        assert_clear(&with_room(&a, 0, line).failed().stderr, &["io"]);
    }
    assert_eq!((a.tip(), a.origin().tip()), tips);
    exchange(&a, &b);
    assert_eq!(b.all_titles(), ["ours", "shared", "theirs"]);
    a.fsck();
}

/// The disk is a small tmpfs in a mount namespace that ends with the script.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs unshare, and leave to mount"]
fn a_disk_that_really_fills_up_loses_nothing() {
    let root = shop().root();
    if root
        .run(
            "unshare",
            &["-rm", "mount", "-t", "tmpfs", "none", "home"],
            b"",
        )
        .code
        != Some(0)
    {
        return eprintln!("skipped: this machine allows no mount");
    }
    let script = r#"
        mkdir disk && mount -t tmpfs -o size=3m none disk && cp -r app disk && cd disk/app || exit
        for free in 0 4 8 16 24 32 40 48 64 96 128 512; do
            for cache in kept deleted; do
                [ $cache = kept ] || rm -rf .git/beads
                cat /dev/zero >../filler 2>/dev/null
                truncate -s -${free}K ../filler
                git-bd ready >/dev/null || exit
                git-bd --json --quiet create "with $free $cache" 2>&1 | tr -d '\n' && echo
                rm ../filler
            done
        done
        cp -r . ../../after"#;
    let answers = crate::support::records(
        &root
            .run("unshare", &["-rm", "sh", "-c", script], b"")
            .ok()
            .stdout,
    );
    let (made, refused): (Vec<_>, Vec<_>) =
        answers.iter().partition(|answer| answer["error"].is_null());
    assert!(!made.is_empty() && !refused.is_empty(), "{answers:?}");
    for error in refused.iter() {
        assert_clear(&error.to_string(), &["io", "read_only"]);
    }
    let after = root.dir("after");
    let titles: Vec<_> = after
        .all_titles()
        .into_iter()
        .filter(|title| title.starts_with("with "))
        .collect();
    assert_eq!(
        titles,
        sorted(made.iter().map(|bead| bead["title"].as_str().unwrap()))
    );
    after.fsck();
}

/// Runs git-bd while it may not write in the git directory. Root may write anywhere, so it runs as
/// `nobody`.
fn without_write_access(repo: &Dir, line: &str) -> std::process::Output {
    const NOBODY: u32 = 65534;
    let (root, copy) = (repo.root(), repo.root().path.join("git-bd"));
    if !copy.exists() {
        root.run("cp", &[BINARY, "git-bd"], b"").ok();
        root.git(&["config", "--global", "safe.directory", "*"]);
        root.run("chmod", &["-R", "a+rX", "."], b"").ok();
    }
    let mut command = repo.command(copy.to_str().unwrap(), &words(line));
    // SAFETY: `geteuid` takes nothing and cannot fail.
    if unsafe { libc::geteuid() } == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    repo.run("chmod", &["-R", "a+rX,a-w", ".git"], b"").ok();
    let output = command.output().unwrap();
    repo.run("chmod", &["-R", "u+w", ".git"], b"").ok();
    output
}

#[test]
fn a_read_only_git_directory_answers_reads_and_refuses_writes() {
    let repo = shop();
    let assert_reads = |ready: &str| {
        let output = without_write_access(&repo, "ready --json");
        assert_eq!(String::from_utf8_lossy(&output.stdout), ready, "{output:?}");
    };
    let (early, before) = (repo.tip(), repo.bd(&["ready", "--json"]).stdout);
    repo.bd(&["close", "shop-cart.2"]);
    assert_reads(&repo.bd(&["ready", "--json"]).stdout);
    repo.git(&["update-ref", "refs/beads/data", &early]);
    assert_reads(&before);
    fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
    assert_reads(&before);
    for line in ["--json create x", "--json close shop-logo", "--json undo"] {
        assert_clear(
            &String::from_utf8_lossy(&without_write_access(&repo, line).stderr),
            &["read_only"],
        );
    }
    assert_eq!(repo.tip(), early);
}

/// A power cut can leave a file that was renamed but never flushed.
#[test]
fn an_empty_object_file_is_an_error_that_doctor_mends() {
    for object in ["", "^{tree}", ":beads", "blob"] {
        let repo = tracker();
        repo.new_bead(&["older"]);
        repo.new_bead(&["latest"]);
        let id = match object {
            "blob" => words(&repo.git(&["diff-tree", "-r", "refs/beads/data~", "refs/beads/data"]))
                [3]
            .to_owned(),
            _ => repo.git(&["rev-parse", &format!("refs/beads/data{object}")]),
        };
        let file = format!(".git/objects/{}/{}", &id[..2], &id[2..]);
        fs::remove_file(repo.path.join(&file)).unwrap();
        repo.write(&file, "");
        assert_eq!(repo.all_titles(), ["latest", "older"]);
        fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
        for line in ["list", "create x"] {
            let error = repo.error(&words(line));
            assert_eq!(error["code"], "damaged", "{object}: {error}");
            assert_has(&error.to_string(), "doctor --fix");
        }
        assert_has(&repo.attempt(&["doctor", "--fix"]).stdout, "latest");
        repo.new_bead(&["next"]);
        assert_eq!(repo.all_titles(), ["next", "older"]);
    }
}

#[test]
fn git_gc_beside_writers_and_readers_loses_nothing() {
    let (repo, done) = (tracker(), AtomicBool::new(false));
    let work = |name: &str| {
        for round in 0..8 {
            let id = repo.new_bead(&[name]);
            let beads = (0..30)
                .map(|number| json!({"id": format!("t-{name}{round}x{number}"), "title": name}));
            repo.import(&beads.collect::<Vec<_>>());
            assert_eq!(repo.show(&id)["title"], name);
            repo.bd(&["log"]);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                // It may give up when it meets a lock or a file that has just gone.
                repo.try_git(&["gc", "--quiet"]);
            }
        });
        let writers = ["a", "b", "c"]
            .map(|name| scope.spawn(move || work(name)))
            .map(|writer| writer.join());
        done.store(true, Ordering::Relaxed);
        assert!(writers.iter().all(Result::is_ok));
    });
    assert_ne!(
        repo.git(&["count-objects", "-v"])
            .lines()
            .find(|line| line.starts_with("packs")),
        Some("packs: 24")
    );
    fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
    assert_eq!(repo.ready().len(), 3 * 8 * 31);
    repo.fsck();
}
