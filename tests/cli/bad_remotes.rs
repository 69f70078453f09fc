//! Bad data on the remote never panics, hides no good record, and is pushed back no worse than it
//! came.

use std::collections::BTreeSet;

use serde_json::json;

use crate::clones::published;
use crate::support::{Dir, assert_has, sorted, words};

const FILE: &str = "100644";
const TREE: &str = "40000";
/// The folders of a bead that no clone has, and of the bead `t-1`.
const STRANGER: &str = "beads/0/0/00000000000000000000";
const FIRST: &str = "beads/8/v/8vmvrd3ps4qa4kxhfbdc";

/// A tree entry's mode, name and object.
type Entry = (String, Vec<u8>, String);

fn object(repo: &Dir, kind: &str, bytes: &[u8]) -> String {
    repo.run(
        "git",
        &["hash-object", "-w", "--literally", "--stdin", "-t", kind],
        bytes,
    )
    .ok()
    .stdout
    .trim()
    .to_owned()
}

/// Writes a tree exactly as given, which git itself might refuse to.
fn tree(repo: &Dir, entries: &[Entry]) -> String {
    let mut bytes = Vec::new();
    for (mode, name, id) in entries {
        bytes.extend([mode.as_bytes(), b" ", name, b"\0"].concat());
        bytes.extend(
            (0..id.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(&id[at..at + 2], 16).unwrap()),
        );
    }
    object(repo, "tree", &bytes)
}

/// The tree with the entries of one of its folders edited.
fn edited(
    repo: &Dir,
    old: Option<&str>,
    folder: &[&str],
    edit: &dyn Fn(&mut Vec<Entry>),
) -> String {
    let listing = old
        .map(|old| repo.git(&["ls-tree", old]))
        .unwrap_or_default();
    let entry = |parts: Vec<&str>| {
        (
            parts[0].trim_start_matches('0').into(),
            parts[3].into(),
            parts[2].into(),
        )
    };
    let mut entries: Vec<Entry> = listing.lines().map(words).map(entry).collect();
    match folder {
        [] => edit(&mut entries),
        [name, below @ ..] => {
            let old = entries
                .iter()
                .find(|entry| entry.1 == name.as_bytes())
                .map(|entry| entry.2.clone());
            put(
                &mut entries,
                (
                    TREE.into(),
                    name.as_bytes().into(),
                    edited(repo, old.as_deref(), below, edit),
                ),
            );
        }
    }
    tree(repo, &entries)
}

fn put(entries: &mut Vec<Entry>, new: Entry) {
    entries.retain(|entry| entry.1 != new.1);
    entries.push(new);
    entries.sort_by_key(|(mode, name, _)| {
        [name.as_slice(), if mode == TREE { b"/" } else { b"" }].concat()
    });
}

fn commit(repo: &Dir, folder: &str, edit: &dyn Fn(&mut Vec<Entry>)) {
    let tree = edited(
        repo,
        Some("refs/beads/data"),
        &folder.split_terminator('/').collect::<Vec<_>>(),
        edit,
    );
    let commit = repo.git(&["commit-tree", "-p", "refs/beads/data", "-m", "bad", &tree]);
    repo.git(&["update-ref", "refs/beads/data", &commit]);
}

fn plant(repo: &Dir, path: &str, mode: &str, id: &str) {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    commit(repo, folder, &|entries| {
        put(entries, (mode.into(), name.into(), id.into()))
    });
}

fn plant_file(repo: &Dir, path: &str, contents: impl AsRef<[u8]>) {
    plant(repo, path, FILE, &object(repo, "blob", contents.as_ref()));
}

fn files(repo: &Dir) -> BTreeSet<String> {
    repo.git(&["ls-tree", "-r", "refs/beads/data"])
        .lines()
        .map(str::to_owned)
        .collect()
}

/// Spoils the origin, and has one clone merge it, one follow and one join. Returns the first, and
/// the files of the spoilt tree that its push did not keep.
fn survive(spoil: impl Fn(&Dir, &str)) -> (Dir, Vec<String>) {
    let (a, id) = published();
    let (behind, key) = (
        a.teammate("behind"),
        a.show(&id)["key"].as_str().unwrap().to_owned(),
    );
    spoil(
        &a.origin(),
        &format!("beads/{}/{}/{key}", &key[..1], &key[1..2]),
    );
    let spoilt = files(&a.origin());
    behind.bd(&["pull"]);
    behind.new_bead(&["after"]);
    a.import(&[json!({"id": "t-1", "title": "local"})]);
    a.bd(&["update", &id, "-p", "0"]);
    for clone in [&a, &behind, &a] {
        clone.bd(&["sync"]);
    }
    let joined = a.teammate("joined");
    for clone in [&a, &joined] {
        let titles = clone.all_titles();
        assert!(
            ["after", "local", "shared"]
                .iter()
                .all(|title| titles.contains(&title.to_string())),
            "{titles:?}"
        );
        assert_eq!(clone.show(&id)["priority"], 0);
    }
    for line in [
        "ready",
        "list",
        "blocked",
        "status",
        "search a",
        "conflicts",
        "memories",
        "log",
        "compact",
        "gc",
    ] {
        joined.bd(&words(line));
    }
    assert!(matches!(joined.attempt(&["doctor"]).code, Some(0 | 1)));
    assert_eq!(joined.export(), a.export());
    let kept = files(&a.origin());
    let dropped = spoilt
        .difference(&kept)
        .map(|line| line.split_once('\t').unwrap().1);
    (
        a,
        sorted(dropped.filter(|path| !path.ends_with(&format!("{key}/bead.json")))),
    )
}

#[test]
fn invalid_json_is_reported_and_carried_along() {
    let (a, dropped) = survive(|origin, shared| {
        plant_file(origin, &format!("{STRANGER}/bead.json"), "{ torn");
        plant_file(origin, &format!("{shared}/edge-x.json"), b"\xff\xfe\0");
        plant_file(
            origin,
            &format!("{shared}/comment-x.json"),
            "[".repeat(100_000),
        );
        plant_file(origin, "memories/x.json", "");
        plant_file(origin, "conflicts/x.json", "null");
    });
    assert_eq!(dropped, [""; 0]);
    assert_has(&a.bd(&["list"]).stderr, "and 4 others");
}

#[test]
fn a_sound_edit_beats_a_damaged_record() {
    let (a, dropped) =
        survive(|origin, shared| plant_file(origin, &format!("{shared}/bead.json"), "<<<<<<<"));
    assert_eq!((a.bd(&["list"]).stderr, dropped), (String::new(), vec![]));
}

#[test]
fn wrong_types_and_wild_numbers_harm_only_their_own_records() {
    let (a, dropped) = survive(|origin, shared| {
        let wild = json!({"id": "t-wild", "title": "wild", "status": "in_progress", "priority": i64::MIN,
            "claim": {"generation": -1, "lease_until": []}, "created_at": 7, "defer_until": {}, "label:x": "y",
            "metadata": [], "when_merged": 1, "~made": i64::MIN, "~stamps": {"title": i64::MAX}});
        plant_file(origin, &format!("{STRANGER}/bead.json"), wild.to_string());
        plant_file(
            origin,
            "beads/0/0/00000000000000000001/bead.json",
            r#"{"id": "t-2", "title": 5}"#,
        );
        plant_file(
            origin,
            "beads/0/0/00000000000000000002/bead.json",
            r#"{"id": "t-3", "~stamps": []}"#,
        );
        plant_file(
            origin,
            &format!("{shared}/edge-x.json"),
            r#"{"target": 1, "type": "blocks"}"#,
        );
        plant_file(
            origin,
            &format!("{shared}/comment-x.json"),
            r#"{"text": "x", "author": [], "id": {}}"#,
        );
        plant_file(
            origin,
            "conflicts/x.json",
            r#"{"lost": {}, "path": 1, "cell": null}"#,
        );
        plant_file(
            origin,
            "config.json",
            r#"{"setting:issue_prefix": "t", "setting:min_hash_length": [-1]}"#,
        );
    });
    assert_eq!(dropped, [""; 0]);
    a.bd(&["update", "t-wild", "--title", "tamed"]);
    assert_eq!(a.show("t-wild")["title"], "tamed");
}

#[test]
fn a_huge_blob_is_skipped_and_carried_along() {
    let (a, dropped) = survive(|origin, _| {
        let huge = object(origin, "blob", &vec![b' '; 17 << 20]);
        for path in [&format!("{STRANGER}/bead.json"), "squashed/x", "film.bin"] {
            plant(origin, path, FILE, &huge);
        }
    });
    assert_eq!(dropped, [""; 0]);
    assert_has(&a.bd(&["list"]).stderr, STRANGER);
}

#[test]
fn odd_tree_entries_are_carried_along() {
    let (_, dropped) = survive(|origin, shared| {
        let blob = object(origin, "blob", b"{}");
        plant(origin, &format!("{STRANGER}/bead.json"), "120000", &blob);
        plant(
            origin,
            &format!("{shared}/edge-x.json"),
            "160000",
            &"1".repeat(40),
        );
        plant(
            origin,
            &format!("{shared}/comment-x.json/deeper.json"),
            "100755",
            &blob,
        );
        plant(origin, "beads/0/not-a-key/bead.json", FILE, &blob);
        plant(origin, "memories", FILE, &blob);
        plant(origin, "../../.git/config", FILE, &blob);
        plant(origin, "empty", TREE, &tree(origin, &[]));
        commit(origin, "", &|entries| {
            put(entries, (FILE.into(), b"\xff\n.json".into(), blob.clone()))
        });
    });
    assert_eq!(dropped, [""; 0]);
}

#[test]
fn a_file_does_not_take_the_place_of_a_folder_of_beads() {
    let (_, dropped) = survive(|origin, _| plant_file(origin, FIRST, "in the way"));
    assert_eq!(dropped, [FIRST]);
}

#[test]
fn a_tree_that_is_out_of_order_or_repeats_a_name_is_mended() {
    let (a, dropped) = survive(|origin, _| {
        commit(origin, "beads", &|entries| entries.push(entries[0].clone()));
        commit(origin, "", &|entries| entries.reverse());
    });
    assert_eq!(dropped, [""; 0]);
    let mut names: Vec<String> = a
        .git(&["ls-tree", "-rt", "--name-only", &a.tip()])
        .lines()
        .map(Into::into)
        .collect();
    let count = names.len();
    assert_eq!(names[0], ".gitattributes");
    names.sort();
    names.dedup();
    assert_eq!(names.len(), count);
}

#[test]
fn a_remote_without_a_sound_format_is_refused_and_left_alone() {
    for (format, code) in [
        ("{ torn", "damaged"),
        (r#"{"version": "1"}"#, "damaged"),
        (r#"{"version": 2}"#, "newer_format"),
    ] {
        let (a, _) = published();
        plant_file(&a.origin(), "format.json", format);
        let remote = a.origin().tip();
        a.git(&["fetch", "-q"]);
        a.new_bead(&["local"]);
        for line in ["sync", "push", "compact --days 0 --force"] {
            assert_eq!(a.error(&words(line))["code"], code, "{line}");
        }
        assert_eq!(
            (a.all_titles(), a.origin().tip()),
            (sorted(["local", "shared"]), remote)
        );
    }
}
