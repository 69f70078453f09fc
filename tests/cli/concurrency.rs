//! Many processes on one tracker at once.

use std::sync::Barrier;

use serde_json::{Value, json};

use crate::support::{CACHE, Dir, Run, assert_has, column, sorted, tracker, words};

const WORKERS: usize = 32;

/// Starts every worker's command at the same moment. Worker N acts as `wN`.
fn race(repo: &Dir, command: impl Fn(usize) -> String) -> Vec<Run> {
    let start = &Barrier::new(WORKERS);
    std::thread::scope(|scope| {
        let spawn = |worker| {
            let command = format!("{} --actor w{worker}", command(worker));
            scope.spawn(move || {
                start.wait();
                repo.attempt(&words(&command))
            })
        };
        let workers: Vec<_> = (0..WORKERS).map(spawn).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap())
            .collect()
    })
}

fn numbered(stem: &str) -> Vec<String> {
    sorted((0..WORKERS).map(|number| format!("{stem}{number}")))
}

fn with_a_bead_each() -> Dir {
    let repo = tracker();
    repo.import(
        &numbered("t-")
            .iter()
            .map(|id| json!({"id": id, "title": "work"}))
            .collect::<Vec<_>>(),
    );
    repo
}

#[test]
fn racing_claimers_each_get_a_different_bead() {
    let repo = with_a_bead_each();
    let won: Vec<Value> = race(&repo, |_| "ready --claim --json".into())
        .into_iter()
        .map(|run| run.ok().json())
        .collect();
    assert_eq!(
        sorted(won.iter().flat_map(|claimed| column(claimed, "id"))),
        numbered("t-")
    );
    let stored = repo.json(&["list", "-s", "in_progress"]);
    for (worker, claimed) in won.iter().enumerate() {
        let bead = stored
            .as_array()
            .unwrap()
            .iter()
            .find(|bead| bead["id"] == claimed[0]["id"])
            .unwrap();
        assert_eq!(bead["assignee"], format!("w{worker}"));
    }
    assert_eq!(repo.json(&["ready", "--claim"]), json!([]));
}

#[test]
fn one_racer_wins_a_bead_and_the_rest_are_told_who() {
    let repo = tracker();
    let id = repo.new_bead(&["prize"]);
    let (won, lost): (Vec<_>, Vec<_>) = race(&repo, |_| format!("update {id} --claim"))
        .into_iter()
        .partition(|run| run.code == Some(0));
    assert_eq!(won.len(), 1);
    let holder = format!(
        "already claimed by {}\n",
        repo.show(&id)["assignee"].as_str().unwrap()
    );
    for run in lost {
        assert_has(&run.failed().stderr, &holder);
    }
}

#[test]
fn racing_writers_to_one_bead_all_succeed_and_lose_nothing() {
    let repo = tracker();
    let id = repo.new_bead(&["busy"]);
    let write = |n| {
        format!(
            "update {id} --add-label l{n} --append-notes n{n} --comment c{n} --set-metadata m{n}=1"
        )
    };
    for run in race(&repo, write) {
        run.ok();
    }
    let bead = repo.show(&id);
    assert_eq!(bead["labels"], json!(numbered("l")));
    assert_eq!(
        sorted(bead["notes"].as_str().unwrap().lines()),
        numbered("n")
    );
    assert_eq!(sorted(column(&bead["comments"], "text")), numbered("c"));
    assert_eq!(
        sorted(bead["metadata"].as_object().unwrap().keys()),
        numbered("m")
    );
    assert_eq!(repo.commits(), 2 + WORKERS);
    repo.fsck();
}

#[test]
fn readers_and_writers_race_to_rebuild_a_deleted_cache() {
    let repo = with_a_bead_each();
    std::fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
    let runs = race(&repo, |n| {
        if n % 2 == 0 {
            "list --json -p 0"
        } else {
            "create child --json --parent t-0"
        }
        .into()
    });
    for run in runs.into_iter().map(Run::ok).step_by(2) {
        assert_eq!(sorted(column(&run.json(), "id")), numbered("t-"));
    }
    assert_eq!(
        repo.ids(&["list", "--parent", "t-0"]),
        sorted((1..=WORKERS / 2).map(|n| format!("t-0.{n}")))
    );
}

#[test]
fn a_reader_waits_for_whoever_is_building_the_cache() {
    let repo = with_a_bead_each();
    std::fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
    let locks = ["write", "building"].map(|name| {
        let file = std::fs::File::create(repo.path.join(".git/beads-local").join(name)).unwrap();
        file.lock().unwrap();
        file
    });
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| repo.ids(&["list"]));
        // Longer than a reader waits for a writer that is not building.
        std::thread::sleep(std::time::Duration::from_secs(2));
        for lock in &locks {
            lock.unlock().unwrap();
        }
        assert_eq!(reader.join().unwrap(), numbered("t-"));
    });
    assert!(repo.has_file(CACHE), "it built a cache of its own");
}
