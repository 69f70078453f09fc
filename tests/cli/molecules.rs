//! Poured workflows: following, bonding, storing and distilling them.

use serde_json::{Value, json};

use crate::clones::{exchange, pair};
use crate::github::GitHub;
use crate::support::{Dir, assert_fields, assert_has, column, tracker, words};

/// A tracker with the examples and `two`, whose step `b` needs `a`.
fn kitchen() -> Dir {
    let repo = tracker();
    repo.add_examples();
    repo.formula(
        "two",
        json!({"steps": [{"id": "a"}, {"id": "b", "needs": ["a"]}]}),
    );
    repo
}

/// Takes a release through every kind of gate, with the two clones acting in turn.
fn release_in_two_clones(github: Option<&GitHub>) {
    let (a, b, audit) = pair();
    let [a, b] = [a, b].map(|dir| github.map_or(dir.clone(), |github| github.serving(&dir)));
    let gated =
        |id: &str, need: &str, gate: Value| json!({"id": id, "needs": [need], "gate": gate});
    let mut steps = json!([
        {"id": "bump"},
        {"id": "test", "needs": ["bump"]},
        {"id": "notes", "needs": ["bump"]},
        {"id": "repair", "if_failed": ["test"]},
        {"id": "sign", "needs": ["test", "notes"], "gate": {"type": "human"}},
        gated("pack", "sign", json!({"type": "bead", "id": audit})),
        gated("tag", "pack", json!({"type": "merged", "id": "release"})),
        gated("build", "tag", json!({"type": "gh:pr", "id": 7})),
        gated("upload", "build", json!({"type": "gh:run", "id": "ci.yml"})),
        gated("announce", "upload", json!({"type": "timer", "timeout": "24h"})),
    ]);
    (7..9).for_each(|step| steps[step]["condition"] = github.is_some().to_string().into());
    a.formula("release", json!({"steps": steps}));
    let poured = a.mol("pour release");
    let ready_is = |expected: &str| {
        exchange(&a, &b);
        b.bd(&["gate", "check"]);
        exchange(&a, &b);
        assert_eq!([poured.ready(&a), poured.ready(&b)], [expected; 2]);
    };
    let close = |clone: &Dir, step: &str, expected: &str| {
        clone.bd(&["close", poured.id(step)]);
        ready_is(expected);
    };
    if let Some(github) = &github {
        github.pull_request(7, "OPEN");
    }
    if let Some(github) = &github {
        github.run(40, Some("success"), "an older commit");
    }
    ready_is("bump");
    close(&a, "bump", "notes test");
    close(&b, "notes", "test");
    a.bd(&["update", poured.id("test"), "--status", "failed"]);
    ready_is("repair");
    close(&b, "repair", "");
    a.bd(&["reopen", poured.id("test")]);
    ready_is("test");
    close(&a, "test", "");
    b.bd(&["gate", "resolve", poured.id("gate-sign")]);
    ready_is("sign");
    close(&a, "sign", "");
    a.bd(&["close", &audit]);
    ready_is("pack");

    a.git(&words("switch -qc release"));
    a.commit_code("version");
    a.git(&words("push -q origin release"));
    b.git(&words("fetch -q"));
    close(&b, "pack", "");
    a.git(&words("push -q origin release:main"));
    b.git(&words("fetch -q"));
    ready_is("tag");
    close(&a, "tag", "");
    if let Some(github) = github {
        github.pull_request(7, "MERGED");
        ready_is("build");
        github.run(41, None, "the release");
        close(&b, "build", "");
        github.run(41, Some("success"), "the release");
        ready_is("upload");
        close(&a, "upload", "");
    }
    a.advance_minutes(24 * 60);
    ready_is("announce");
    close(&b, "announce", "");
    assert_eq!(a.show(&poured.root)["status"], "closed");
}

#[test]
fn a_release_runs_in_order_in_two_clones() {
    release_in_two_clones(None);
}

#[test]
#[ignore = "needs gh"]
fn a_release_that_waits_on_github_runs_in_order_in_two_clones() {
    release_in_two_clones(Some(&GitHub::start()));
}

#[test]
fn continuing_claims_the_next_step_and_the_views_follow() {
    let repo = kitchen();
    for verb in ["pour", "wisp"] {
        let poured = repo.mol(&format!("{verb} two"));
        let result = repo.json(&["close", poured.id("a"), "--continue"]);
        assert_fields(
            &result["continue"],
            json!({"auto_advanced": true, "molecule_complete": false}),
        );
        let current = &repo.json(&words("mol current"))[0];
        assert_fields(
            current,
            json!({"molecule_id": poured.root, "completed": 1, "total": 2}),
        );
        assert_eq!(column(&current["steps"], "status"), ["done", "current"]);
        assert_fields(
            &repo.json(&words("mol progress")),
            json!({"percent": 50.0, "current_step_id": poured.id("b")}),
        );
        assert_eq!(
            repo.json(&["mol", "show", &poured.root])["dependencies"]
                .as_array()
                .unwrap()
                .len(),
            3
        );
        assert_eq!(
            repo.json(&["close", poured.id("b"), "--continue"])["continue"]["molecule_complete"],
            true
        );
    }
}

#[test]
fn ready_gated_lists_a_step_once_its_gate_has_opened() {
    let repo = kitchen();
    let poured = repo.mol("pour release --var version=1.0.0");
    poured.play(&repo);
    assert_eq!(repo.json(&words("ready --gated"))["count"], 0);
    repo.bd(&["close", poured.id("gate-publish")]);
    assert_eq!(
        repo.json(&words("ready --gated"))["molecules"][0]["ready_step"]["id"],
        poured.id("publish")
    );
}

#[test]
fn a_bond_runs_the_second_after_beside_or_on_the_failure_of_the_first() {
    for (kind, at_first, on_success) in [
        ("sequential", false, true),
        ("parallel", true, true),
        ("conditional", false, false),
    ] {
        let repo = kitchen();
        let first = repo.mol("pour two");
        repo.bd(&[
            "mol",
            "bond",
            &first.root,
            "two",
            "--type",
            kind,
            "--ref",
            "next",
        ]);
        let is_ready = || repo.ready().contains(&format!("{}.next.a", first.root));
        assert_eq!(is_ready(), at_first, "{kind}");
        repo.bd(&["close", first.id("a"), first.id("b")]);
        assert_eq!(is_ready(), on_success, "{kind}");
    }
}

#[test]
fn two_formulas_bond_into_a_template_that_pours_in_order() {
    let repo = kitchen();
    let template = repo.json(&words("mol bond two bugfix --as both"))["result_id"].take();
    assert!(repo.ready().is_empty());
    let poured = repo.mol(&format!("pour {} --var bug=x", template.as_str().unwrap()));
    assert_has(&poured.play(&repo), "two.a | two.b | bugfix.reproduce | ");
}

#[test]
fn a_stored_template_pours_in_a_clone_without_the_file() {
    let (a, b, id) = pair();
    a.add_examples();
    a.bd(&words("cook release --persist"));
    assert_eq!(
        a.error(&words("cook release --persist"))["code"],
        "already_exists"
    );
    a.bd(&words("cook release --persist --force"));
    exchange(&a, &b);
    assert_eq!(b.ready(), [id]);
    assert_has(
        &b.refused(&words("mol pour release --var version=next")),
        "must be a match",
    );
    let poured = b.mol("pour release --var version=2.0.0 --var announce=no");
    b.bd(&["gate", "resolve", poured.id("gate-publish")]);
    assert_eq!(poured.play(&b), "bump | notes test | publish");
}

#[test]
fn a_distilled_molecule_pours_to_the_same_shape() {
    let repo = kitchen();
    let first = repo.mol("pour release --var version=1.4.0");
    repo.bd(&["mol", "distill", &first.root, "again", "--var", "v=1.4.0"]);
    let poured = repo.mol("pour again --var v=2.0.0");
    assert_eq!(
        poured.play(&repo),
        "set-the-version-to | run-the-whole-test-suite write-the-release-notes"
    );
    assert_eq!(repo.show(poured.id("publish"))["title"], "Publish 2.0.0");
    repo.bd(&[
        "update",
        poured.id("run-the-whole-test-suite"),
        "--status",
        "failed",
    ]);
    assert_eq!(poured.ready(&repo), "take-back-the-version-change");
}
