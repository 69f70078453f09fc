//! An import that is too large to be held in memory gives the same tracker as small ones do.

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
}
