//! An import that is too large to be held in memory gives the same tracker as small ones do.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Dir, assert_fields, assert_has, sandbox, tracker, words};

/// Twenty of these are more than an import holds at once.
fn heavy(number: usize, title: &str, day: u8) -> Value {
    json!({"id": format!("t-{number}"), "title": title, "notes": "x".repeat(900_000),
        "created_at": "2026-01-01T00:00:00Z", "updated_at": format!("2026-01-{day:02}T00:00:00Z"),
        "comments": [{"author": "bob", "text": title, "created_at": "2026-01-01T00:00:00Z"}],
        "dependencies": [{"depends_on_id": format!("t-{}", number + 1), "created_at": "2026-01-01T00:00:00Z"}]})
}

fn lines(records: &[Value], ending: &str) -> String {
    records
        .iter()
        .map(|record| format!("{record}{ending}"))
        .collect()
}

/// The files of a draft cache or of an unfinished pack.
fn leftovers(repo: &Dir) -> Vec<String> {
    let folders = ["beads", "objects/pack", "beads-private.git/objects/pack"];
    let folders = folders.map(|folder| repo.path.join(".git").join(folder));
    let files = folders
        .iter()
        .flat_map(|folder| folder.read_dir())
        .flatten();
    files
        .map(|file| file.unwrap().file_name().into_string().unwrap())
        .filter(|name| name.contains(".new") || name.starts_with("tmp_"))
        .collect()
}

fn cache_file(repo: &Dir) -> PathBuf {
    let files = repo.path.join(".git/beads").read_dir().unwrap();
    let mut names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let name = names.find(|name| name.starts_with("cache-") && name.ends_with(".sqlite"));
    repo.path.join(".git/beads").join(name.unwrap())
}

fn beads_tree(repo: &Dir) -> String {
    repo.git(&words("rev-parse refs/beads/data:beads"))
}

#[test]
fn later_lines_change_what_has_left_memory_and_what_was_there_before() {
    let mut records = Vec::from_iter((0..21).map(|number| heavy(number, "first", 2)));
    let mut private = heavy(3, "private", 4);
    private["no_history"] = true.into();
    records.extend([heavy(1, "second", 3), heavy(2, "stale", 1), private]);
    let [whole, in_parts] = [tracker(), tracker()].map(|repo| {
        repo.import(&[heavy(0, "before", 1), heavy(99, "untouched", 1)]);
        repo.with_env("BEADS_NOW", "2027-06-01T00:00:00Z")
    });
    let file = whole.write("in.jsonl", format!("\u{feff}{}", lines(&records, "\r\n")));
    assert_fields(&whole.json(&["import", &file]), json!({"created": 20}));
    for part in records.chunks(12) {
        in_parts.import(part);
    }
    assert_eq!(beads_tree(&whole), beads_tree(&in_parts));
    assert_eq!(whole.show("t-1")["title"], "second");
    whole.fsck();
    whole.bd(&["doctor"]);
    assert!(whole.export() == in_parts.export(), "the exports differ");
}

#[test]
fn new_beads_that_skip_the_cache_keep_their_edges_comments_and_privacy() {
    let mut records = Vec::from_iter((0..10).map(|number| heavy(number, "first", 2)));
    let twice = records[7]["comments"][0].clone();
    records[7]["comments"] = json!([twice, twice]);
    records[8]["ephemeral"] = true.into();
    records[9]["key"] = "0123456789abcdefghjk".into();
    let [whole, in_parts] = [tracker(), tracker()].map(|repo| {
        let mut waiting = heavy(8, "waits for a bead that comes later", 1);
        waiting["id"] = "t-early".into();
        repo.import(&[waiting]);
        repo.with_env("BEADS_NOW", "2027-06-01T00:00:00Z")
    });
    assert_has(&whole.import(&records).stderr, "were kept once");
    for part in records.rchunks(4) {
        in_parts.import(part);
    }
    assert_eq!(beads_tree(&whole), beads_tree(&in_parts));
    // A private bead holds no shared one.
    assert_eq!(whole.ready(), ["t-7", "t-9"]);
    whole.bd(&["doctor"]);
    let all = |repo: &Dir| repo.bd(&words("export --all")).stdout;
    assert!(all(&whole) == all(&in_parts), "the exports differ");
}

#[test]
fn init_takes_its_prefix_and_its_beads_from_a_huge_export() {
    let repo = sandbox().repo("project");
    let records = Vec::from_iter((0..21).map(|number| heavy(number, "first", 2)));
    repo.write(".beads/issues.jsonl", lines(&records, "\n"));
    let later = json!({"issue_id": "t-99", "created_at": "2026-03-01T00:00:00Z"});
    repo.write(".beads/interactions.jsonl", lines(&[later], "\n"));
    let run = repo.bd(&words("init --from-jsonl"));
    assert_has(&run.stdout, "Imported 21 new beads");
    assert_has(&run.stderr, "it lacks at least 1 bead");
    assert!(repo.new_bead(&["new"]).starts_with("t-"));
    repo.bd(&["doctor"]);
}

#[test]
fn a_fault_at_the_end_names_its_line_and_nothing_is_written() {
    let repo = tracker();
    let records = Vec::from_iter((0..21).map(|number| heavy(number, "first", 2)));
    let tip = repo.tip();
    for (ending, last, message) in [
        ("\n", &b"\n{broken\n"[..], "in.jsonl, line 23"),
        ("\r", b"{broken", "in.jsonl, line 22"),
        ("\r\n", b"{\"title\": \"caf\xe9\"}", "line 22 is not UTF-8"),
    ] {
        let file = repo.write(
            "in.jsonl",
            [lines(&records, ending).as_bytes(), last].concat(),
        );
        assert_has(&repo.refused(&["import", &file]), message);
    }
    assert_eq!((repo.tip(), repo.export()), (tip, String::new()));
    assert_eq!(leftovers(&repo), [""; 0]);
}

#[test]
fn a_dry_run_or_a_late_fault_leaves_no_object_and_the_same_cache() {
    let repo = tracker();
    let before = repo.new_bead(&["before"]);
    let mut records = Vec::from_iter((0..8).map(|number| heavy(number, "first", 2)));
    // Coming back to a bead has those so far packed.
    records.push(heavy(7, "second", 3));
    let objects = || repo.git(&words("count-objects -v"));
    let (good, had) = (lines(&records, "\n"), objects());
    let file = repo.write("in.jsonl", &good);
    let dry = repo.json(&["import", &file, "--dry-run"]);
    assert_fields(&dry, json!({"created": 8, "updated": 1}));
    repo.write("in.jsonl", good + "{broken\n");
    assert_has(&repo.refused(&["import", &file]), "line 10");
    assert_eq!((objects(), leftovers(&repo)), (had, vec![]));
    assert_eq!(repo.ready(), [before]);
}

#[test]
fn the_cache_that_an_import_puts_in_place_is_current_and_keeps_what_was_there() {
    for mode in ["init --prefix t", "init --prefix t --stealth"] {
        let repo = sandbox().repo("project");
        repo.bd(&words(mode));
        let wisp = repo.new_bead(&["private", "--ephemeral"]);
        let records = Vec::from_iter((0..8).map(|number| heavy(number, "first", 2)));
        let cache = cache_file(&repo);
        let old_cache = repo.root().path.join("old-cache");
        std::fs::hard_link(&cache, &old_cache).unwrap();
        assert!(!repo.import(&records).stderr.contains("cache"));
        assert_eq!(leftovers(&repo), [""; 0]);
        let size = |path: &Path| path.metadata().unwrap().len();
        assert!(size(&cache) > 8 * 900_000, "the cache lacks the beads");
        assert!(size(&old_cache) < 900_000, "no draft was used");
        assert_eq!(repo.show(&wisp)["title"], "private");
        // Catching up would have written to the log.
        assert_eq!(size(&cache.with_extension("sqlite-wal")), 0);
        repo.bd(&words("close t-7"));
        assert_eq!(repo.ready(), ["t-6"]);
        repo.bd(&["doctor"]);
    }
}

#[test]
fn the_commit_is_in_a_flushed_pack_and_gc_starts_only_when_the_ref_holds_it() {
    let repo = tracker();
    repo.git(&words("repack -qd"));
    repo.git(&words("config gc.auto 6700"));
    repo.git(&words("config gc.autoPackLimit 1"));
    let mut records = Vec::from_iter((0..12).map(|number| heavy(number, "first", 2)));
    records.insert(8, heavy(7, "second", 3));
    // The hook reports and declines, so the objects stay as the import left them.
    repo.script(
        ".git/hooks/pre-auto-gc",
        "#!/bin/sh\ngit rev-parse refs/beads/data >> seen-by-gc\nexit 1\n",
    );
    repo.import(&records);
    let (tip, started) = (repo.tip(), Instant::now());
    while !repo.has_file("seen-by-gc") || repo.read("seen-by-gc").is_empty() {
        assert!(started.elapsed().as_secs() < 60, "gc never started");
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(repo.read("seen-by-gc").trim(), tip);
    assert_has(&repo.git(&words("count-objects")), "0 objects");
    repo.fsck();
}

#[test]
fn an_import_that_is_killed_as_its_ref_moves_counts_and_its_draft_is_removed() {
    let Some(repo) = sandbox().reftable_repo("app") else {
        return eprintln!("skipped: reftable needs git 2.45");
    };
    repo.bd(&words("init --prefix t"));
    let records = Vec::from_iter((0..8).map(|number| heavy(number, "first", 2)));
    repo.write("in.jsonl", lines(&records, "\n"));
    let hook = ".git/hooks/reference-transaction";
    repo.script(
        hook,
        "#!/bin/sh\nif [ $1 = committed ]; then kill -9 $(cat import.pid); fi\n",
    );
    let import = "echo $$ > import.pid; exec git-bd import in.jsonl";
    assert_eq!(repo.run("sh", &["-c", import], b"").code, None);
    std::fs::remove_file(repo.path.join(hook)).unwrap();
    assert_has(&leftovers(&repo).concat(), ".new");
    assert_eq!(repo.ready(), ["t-7"]);
    assert_eq!(leftovers(&repo), [""; 0]);
    repo.bd(&["doctor"]);
}

/// Kills an import at even steps of the time that one takes.
fn kill_imports(kills: u32) {
    let records = Vec::from_iter((0..8).map(|number| heavy(number, "first", 2)));
    let start = || {
        let repo = tracker();
        repo.new_bead(&["before"]);
        let file = repo.write("in.jsonl", lines(&records, "\n"));
        let mut command = repo.command(crate::support::BINARY, &["import", "--quiet", &file]);
        let child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
        (repo, child, Instant::now())
    };
    let (_repo, mut child, started) = start();
    assert!(child.wait().unwrap().success());
    let length = started.elapsed();
    for step in 1..=kills {
        let (repo, mut child, _) = start();
        std::thread::sleep(length * step / (kills + 1));
        child.kill().unwrap();
        let is_acknowledged = child.wait().unwrap().success();
        let count = || repo.ids(&words("list --all")).len();
        let seen = count();
        assert!(seen == 9 || (seen == 1 && !is_acknowledged), "{seen} beads");
        repo.new_bead(&["after"]);
        assert_eq!(count(), seen + 1);
        assert!(
            !leftovers(&repo).concat().contains(".new"),
            "a draft is left"
        );
        repo.fsck();
        repo.bd(&["doctor"]);
    }
}

#[test]
fn a_killed_import_is_whole_or_absent_and_the_next_write_removes_its_draft() {
    kill_imports(3);
}

#[test]
#[ignore = "takes too long for every run"]
fn many_killed_imports_are_whole_or_absent() {
    kill_imports(30);
}
