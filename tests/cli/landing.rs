//! Beads that are tied to code: merged gates, `close --when-merged`, trailers and citations.

use crate::clones::{exchange, pair, published};
use crate::support::{Dir, assert_has, column, words};

fn git_lines(repo: &Dir, lines: &[&str]) {
    for line in lines.iter() {
        repo.git(&words(line));
    }
}

/// Makes the branch `fix`, with two commits.
fn work_on_a_branch(repo: &Dir) {
    repo.git(&words("switch -qc fix"));
    repo.commit_code("one");
    repo.commit_code("two");
}

fn commit_saying(repo: &Dir, message: &str) {
    repo.git(&["commit", "-q", "--allow-empty", "-m", message]);
}

#[track_caller]
fn status_after_check(repo: &Dir, id: &str) -> String {
    repo.bd(&words("gate check"));
    repo.show(id)["status"].as_str().unwrap().into()
}

#[test]
fn a_merge_a_squash_and_a_cherry_pick_all_count_as_merged() {
    let ways: [&[&str]; 3] = [
        &["merge -q --no-edit fix"],
        &["merge -q --squash fix", "commit -qm squashed"],
        &["cherry-pick main..fix"],
    ];
    for way in ways {
        let (a, id) = published();
        work_on_a_branch(&a);
        let (held, _) = a.gated("-t merged");
        a.bd(&["close", &id, "--when-merged", "--reason", "Fixed"]);
        a.git(&words("switch -q main"));
        a.commit_code("other");
        assert_eq!(
            (status_after_check(&a, &id), a.ready()),
            ("in_progress".into(), vec![])
        );
        git_lines(&a, way);
        assert_eq!(
            (status_after_check(&a, &id), a.ready()),
            ("closed".into(), vec![held])
        );
        assert_eq!(a.show(&id)["close_reason"], "Fixed");
        a.bd(&["reopen", &id]);
        a.bd(&["claim", &id]);
        assert_eq!(status_after_check(&a, &id), "in_progress");
    }
}

#[test]
fn a_pull_closes_the_bead_in_a_clone_that_never_had_the_branch() {
    let (a, b, id) = pair();
    work_on_a_branch(&a);
    a.bd(&["close", &id, "--when-merged"]);
    exchange(&a, &b);
    assert_eq!(status_after_check(&b, &id), "in_progress");
    git_lines(
        &a,
        &[
            "switch -q main",
            "merge -q --squash fix",
            "commit -qm squashed",
            "push -q --no-verify",
        ],
    );
    assert_has(
        &b.try_git(&words("pull -q")).ok().stderr,
        &format!("closed {id}"),
    );
    assert_eq!(b.show(&id)["status"], "closed");
}

#[test]
fn another_branch_can_be_the_target_or_the_default() {
    let (a, id) = published();
    a.git(&words("branch stable"));
    work_on_a_branch(&a);
    a.gated("-t merged --branch stable");
    a.bd(&["close", &id, "--when-merged"]);
    a.git(&words("branch -f stable fix"));
    assert_eq!(
        (a.check_gates(), status_after_check(&a, &id)),
        ("resolved".into(), "in_progress".into())
    );
    a.git(&words("config beads.defaultBranch stable"));
    assert_eq!(status_after_check(&a, &id), "closed");
}

#[test]
fn a_trailer_closes_once_in_all_clones_and_only_on_the_default_branch() {
    let (a, b, id) = pair();
    work_on_a_branch(&a);
    commit_saying(&a, &format!("Fix it\n\nCloses: {id}"));
    assert_eq!(status_after_check(&a, &id), "open");
    git_lines(
        &a,
        &[
            "switch -q main",
            "merge -q --squash fix",
            "commit -q --no-edit",
            "push -q",
        ],
    );
    b.bd(&["sync"]);
    assert_has(
        b.show(&id)["close_reason"].as_str().unwrap(),
        "Closed by commit",
    );
    b.bd(&["reopen", &id]);
    b.git(&words("pull -q"));
    exchange(&a, &b);
    assert_eq!(
        [&a, &b].map(|clone| status_after_check(clone, &id)),
        ["open"; 2]
    );
    commit_saying(&b, &format!("Fix it properly\n\nCloses: {id}"));
    assert_eq!(status_after_check(&b, &id), "closed");
    b.assert_round_trip();
}

#[test]
fn importing_an_export_keeps_what_no_export_holds() {
    let (a, _, id) = pair();
    commit_saying(&a, &format!("Fix it\n\nCloses: {id}"));
    assert_eq!(status_after_check(&a, &id), "closed");
    a.bd(&["reopen", &id]);
    let plan = a.write("plan.md", "# Epic\n\n- [ ] One\n- [ ] Two\n");
    a.bd(&["create", "--plan", &plan]);
    let tip = a.tip();
    for field in ["trailer:", "plan:position"] {
        a.git(&["grep", "-q", field, &tip]);
    }
    a.bd(&["import", &a.write("again.jsonl", a.export())]);
    assert_eq!(a.tip(), tip);
}

#[test]
fn a_trailer_waits_for_a_bead_that_has_not_arrived() {
    let (a, b, _) = pair();
    let id = a.new_bead(&["late"]);
    commit_saying(&b, &format!("Fix it\n\nCloses: {id}"));
    b.bd(&words("gate check"));
    exchange(&a, &b);
    assert_eq!(status_after_check(&b, &id), "closed");
}

#[test]
fn a_trailer_with_a_contested_id_is_reported_and_closes_nothing() {
    let (a, b, parent) = pair();
    let [id, same] = [&a, &b].map(|clone| clone.new_bead(&["child", "--parent", &parent]));
    assert_eq!(id, same);
    exchange(&a, &b);
    for clone in [a, b] {
        commit_saying(&clone, &format!("Fix it\n\nCloses: {id}"));
        assert_has(&clone.bd(&words("gate check")).stderr, "several beads");
        assert!(clone.ids(&words("list --status closed")).is_empty());
    }
}

#[test]
fn show_and_orphans_give_the_commits_that_cite_a_bead() {
    let (a, id) = published();
    let done = a.new_bead(&["done"]);
    a.git(&words("switch -qc fix"));
    a.bd(&["close", &done]);
    commit_saying(&a, &format!("fix {done}"));
    commit_saying(&a, &format!("Start ({id})"));
    commit_saying(&a, &format!("Not {id}x"));
    a.git(&words("switch -q main"));
    assert_has(&a.bd(&["show", &done]).stdout, &format!("fix {done}"));
    assert_eq!(
        column(&a.show(&id)["commits"], "subject"),
        [format!("Start ({id})")]
    );
    assert_eq!(column(&a.json(&["orphans"]), "issue_id"), [&id]);
    a.git(&words("branch -qD fix"));
    assert!(a.json(&["orphans"]).as_array().unwrap().is_empty());
}
