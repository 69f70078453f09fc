//! Real trackers from projects that use bd.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Dir, assert_has, records, sandbox, sorted, words};

pub fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(path)
}

/// A new tracker on the real clock, which is the one that `expected-ready` reads.
fn empty() -> Dir {
    let repo = sandbox().with_env("BEADS_NOW", "").repo("app");
    repo.bd(&["init"]);
    repo
}

/// Checks that `kept` has each field of `given`, but for those in `changed`. Null means the same as
/// absent.
fn assert_kept(given: &Value, kept: &Value, changed: &[&str]) {
    for (field, value) in given
        .as_object()
        .unwrap()
        .iter()
        .filter(|(field, _)| !changed.contains(&field.as_str()))
    {
        let says_nothing =
            field == "metadata" && value.as_object().is_some_and(|entries| entries.is_empty());
        assert!(
            &kept[field] == value || says_nothing,
            "{field} was {value} and is {} in {}",
            kept[field],
            kept["id"]
        );
    }
}

fn items<'a>(record: &'a Value, field: &str) -> &'a [Value] {
    record[field].as_array().map_or(&[], Vec::as_slice)
}

fn assert_bead_kept(given: &Value, kept: &Value) {
    let derived = [
        "dependency_count",
        "dependent_count",
        "comment_count",
        "parent",
    ];
    assert_kept(
        given,
        kept,
        &[
            &derived[..],
            &["wisp", "labels", "dependencies", "comments"],
        ]
        .concat(),
    );
    assert!(
        given["wisp"] != true || kept["ephemeral"] == true,
        "{}",
        given["id"]
    );
    assert_eq!(
        sorted(items(given, "labels")),
        sorted(items(kept, "labels")),
        "{}",
        given["id"]
    );
    for (list, identity) in [
        ("dependencies", &["depends_on_id", "type"][..]),
        ("comments", &["author", "created_at", "text"]),
    ] {
        for item in items(given, list) {
            let same = |other: &&Value| identity.iter().all(|field| other[field] == item[field]);
            let found = items(kept, list)
                .iter()
                .find(same)
                .unwrap_or_else(|| panic!("{} lost {item}", given["id"]));
            // Comments that differ only in their ids are kept once, as the first of them.
            assert_kept(items(given, list).iter().find(same).unwrap(), found, &[]);
        }
    }
}

#[test]
#[ignore = "needs the corpus in ../shared, and python3"]
fn real_trackers_give_the_expected_ready_set_and_lose_nothing() {
    let files = fs::read_dir(shared("corpus/trackers"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = sorted(
        files
            .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
            .map(|path| path.display().to_string()),
    );
    assert!(!files.is_empty());
    for file in files {
        println!("{file}");
        let repo = empty();
        repo.bd(&["import", &file]);
        let expected = repo
            .run(
                "python3",
                &[shared("tools/expected-ready").to_str().unwrap(), &file],
                b"",
            )
            .ok();
        assert_eq!(repo.ready(), sorted(expected.stdout.lines()));

        let name = |record: &Value| record.get("id").unwrap_or(&record["key"]).to_string();
        let kept: HashMap<_, _> = records(&repo.export())
            .into_iter()
            .map(|record| (name(&record), record))
            .collect();
        let given = records(&fs::read_to_string(&file).unwrap());
        assert_eq!(given.len(), kept.len());
        for record in given.iter() {
            assert_bead_kept(record, &kept[&name(record)]);
        }
        repo.assert_round_trip();

        let tip = repo.tip();
        repo.bd(&["import", &file]);
        assert_eq!(repo.tip(), tip, "a second import changed something");
        repo.new_bead(&["unfamiliar values stop no later write"]);
        repo.fsck();
    }
}

#[test]
#[ignore = "needs the corpus in ../shared"]
fn a_real_conflicted_file_is_named_as_such_and_can_be_salvaged() {
    let (repo, file) = (empty(), shared("corpus/trackers/beads-2025-11.conflicted"));
    let file = file.to_str().unwrap();
    assert_has(&repo.refused(&["import", file]), "conflict marker");
    assert_eq!(repo.commits(), 1);

    repo.bd(&["import", file, "--skip-invalid"]);
    let text = fs::read_to_string(file).unwrap();
    let mut ids = sorted(
        text.lines()
            .filter_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["id"].take())),
    );
    ids.dedup();
    assert_eq!(
        sorted(records(&repo.export()).iter().map(|bead| &bead["id"])),
        ids
    );
}

#[test]
#[ignore = "needs the corpus in ../shared"]
fn choosing_the_next_bead_of_a_wordy_tracker_takes_under_2_kb() {
    let (repo, file) = (empty(), shared("corpus/trackers/re-frame2.jsonl"));
    repo.bd(&["import", file.to_str().unwrap()]);
    let size = |line: &str| repo.bd(&words(line)).stdout.len();
    let whole = repo.json(&words("ready -n 10"));
    assert!(whole[0]["description"].is_string() && whole[9].is_object());
    let all = repo.json(&words("list --all"));
    let links = |bead: &&Value| {
        bead["dependent_count"].as_u64().unwrap() as usize + items(bead, "dependencies").len()
    };
    let linked = all.as_array().unwrap().iter().max_by_key(links).unwrap()["id"]
        .as_str()
        .unwrap();
    for line in [
        "ready -n 10".to_owned(),
        "ready -n 10 --json".into(),
        format!("show {linked} --json"),
    ] {
        let (usual, brief) = (size(&line), size(&format!("{line} --brief")));
        println!("{line}: {usual} bytes, and {brief} with --brief");
        assert!(brief < 2000);
    }
}
