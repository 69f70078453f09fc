//! Agents working together: reports, blockers, handoffs, outputs, evidence and the check before
//! stopping.

use serde_json::json;

use crate::clones::{pair, published};
use crate::support::{assert_fields, assert_has, column, tracker, words};

#[test]
fn an_orchestrator_and_two_workers_pass_work_between_their_clones() {
    let (lead, _) = published();
    let (ann, bob) = (lead.teammate("ann"), lead.teammate("bob"));
    let epic = lead.new_bead(&[
        "Invoices",
        "-t",
        "epic",
        "-d",
        "Customers can download invoices",
    ]);
    let schema = lead.new_bead(&["Schema", "--parent", &epic, "-a", "ann"]);
    let api = lead.new_bead(&[
        "API",
        "--parent",
        &epic,
        "-a",
        "ann",
        "--deps",
        &schema,
        "--acceptance",
        "Gives a PDF",
    ]);
    lead.bd(&["sync"]);

    ann.bd(&["sync"]);
    assert_eq!(ann.ids(&["ready", "--claim"]), [schema.as_str()]);
    assert_eq!(bob.error(&["claim", &schema])["code"], "already_claimed");
    ann.bd(&["report", &schema, "Progress: 60%, tables drafted"]);
    ann.bd(&["report", &schema, "Question: which currency?"]);
    ann.bd(&["sync"]);
    lead.bd(&["sync"]);
    let status = lead.json(&["status"]);
    assert_fields(
        &status["in_progress"][0],
        json!({"id": schema, "assignee": "ann", "progress": 60}),
    );
    assert_fields(
        &status["open_questions"][0],
        json!({"issue_id": schema, "text": "which currency?"}),
    );
    assert_fields(
        &lead.show(&epic)["rollup"],
        json!({"progress": 30, "finished": 0, "total": 2}),
    );

    let blocker = ann.json(&["block", &schema, "Tax rates", "-a", "alice"])["blocker"]["id"].take();
    lead.bd(&["sync"]);
    lead.bd(&["report", &schema, "Answer: euros"]);
    lead.bd(&["close", blocker.as_str().unwrap(), "--output", "rates.csv"]);
    assert_eq!(lead.json(&["status"])["open_questions"], json!([]));
    lead.bd(&["finish"]);

    ann.bd(&["claim", &schema]);
    assert_has(&ann.bd(&["context", &schema]).stdout, "Output: rates.csv");
    ann.bd(&[
        "close",
        &schema,
        "--output",
        "db/invoices.sql",
        "--partial",
        "no indexes",
    ]);
    ann.bd(&["claim", &api]);
    assert_has(&ann.refused(&["finish"]), &api);
    ann.bd(&["handoff", &api, "--to", "bob", "The routes exist"]);
    ann.bd(&["finish"]);

    bob.bd(&["sync"]);
    assert_has(
        &bob.bd(&["prime"]).stdout,
        "Handoff: The routes exist (from ann)",
    );
    assert_eq!(bob.ids(&["ready", "--claim"]), [api.as_str()]);
    let context = bob.bd(&["context", &api]).stdout;
    for part in [
        "Output: db/invoices.sql",
        "Partly done: no indexes",
        "Gives a PDF",
        "Customers can download",
    ] {
        assert_has(&context, part);
    }
    assert_eq!(
        bob.json(&["context", &api])["waited_for"][0]["outputs"],
        json!(["db/invoices.sql"])
    );
    bob.bd(&["close", &api, "--output", "src/api.rs"]);
    bob.bd(&["finish"]);

    lead.bd(&["sync"]);
    let shown = lead.bd(&["show", &epic]).stdout;
    for part in ["100%, 3 of 3 finished", "db/invoices.sql", "src/api.rs"] {
        assert_has(&shown, part);
    }
    lead.fsck();
}

#[test]
fn a_claim_that_is_given_up_through_the_remote_is_not_reported_as_lost() {
    let (repo, id) = published();
    for line in [
        "unclaim ID",
        "handoff ID --to alice yours",
        "fail ID broken",
        "block ID keys",
    ] {
        repo.bd(&["claim", &id, "--force"]);
        let told = repo.bd(&words(&line.replace("ID", &id))).stderr + &repo.bd(&["list"]).stderr;
        assert_eq!(told, "", "{line}");
    }
}

#[test]
fn comments_are_understood_however_they_were_added() {
    let repo = tracker();
    let comment = json!({"author": "bob", "text": "**Progress:** 40% - parser", "created_at": "2026-01-01T00:00:00Z"});
    repo.import(&[json!({"id": "t-a", "title": "A", "comments": [comment]})]);
    assert_fields(
        &repo.show("t-a"),
        json!({"progress": 40, "progress_note": "parser"}),
    );
    for text in [
        "progress: 140% sure",
        "Blocked: no key",
        "Output: a.txt",
        "Question: why?",
        "A Question: no",
    ] {
        repo.bd(&["comments", "add", "t-a", text]);
    }
    let bead = repo.show("t-a");
    assert_fields(
        &bead,
        json!({"progress": 40, "blocked_on": "no key", "outputs": ["a.txt"]}),
    );
    assert_eq!(column(&bead["open_questions"], "text"), ["why?"]);
    for line in ["show t-a", "status"] {
        assert_has(&repo.bd(&words(line)).stdout, "why? (from alice)");
    }
    repo.assert_round_trip();
}

#[test]
fn a_close_reason_is_read_like_the_flags() {
    let repo = tracker();
    for (status, outcome, partial, line) in [
        ("done", "done", None, "Outcome: done"),
        (
            "Partial - no docs",
            "partial",
            Some("no docs"),
            "Partly done: no docs",
        ),
        (
            "partially complete",
            "partial",
            Some("partially complete"),
            "Partly done: partially complete",
        ),
    ] {
        let id = repo.new_bead(&["First"]);
        let next = repo.new_bead(&["Second", "--deps", &id]);
        repo.bd(&[
            "close",
            &id,
            "-r",
            &format!("Output: https://example.com/1\r\nStatus: {status}"),
        ]);
        let expected =
            json!({"outputs": ["https://example.com/1"], "outcome": outcome, "partial": partial});
        assert_fields(&repo.show(&id), expected);
        assert_has(&repo.bd(&["context", &next]).stdout, line);
    }
}

#[test]
fn block_is_one_commit_and_its_note_ends_with_the_next_claim() {
    let repo = tracker();
    let id = repo.new_bead(&["Deploy", "-p", "1"]);
    repo.bd(&["claim", &id]);
    let before = repo.commits();
    let blocker = repo.json(&["block", &id, "A key"])["blocker"].take();
    assert_eq!(repo.commits(), before + 1);
    assert_fields(&blocker, json!({"title": "A key", "priority": 1}));
    let blocker = blocker["id"].as_str().unwrap();
    assert_eq!(repo.ready(), [blocker]);
    assert_fields(
        &repo.show(&id),
        json!({"status": "open", "assignee": null, "blocked_on": format!("A key ({blocker})")}),
    );
    repo.bd(&["close", blocker]);
    repo.bd(&["claim", &id]);
    repo.bd(&["handoff", &id, "--to", "bob", "Half done"]);
    assert_fields(
        &repo.show(&id),
        json!({"status": "open", "assignee": "bob", "blocked_on": null}),
    );
}

#[test]
fn only_force_passes_on_what_someone_else_is_working_on() {
    let repo = tracker();
    repo.import(&[json!({"id": "t-a", "title": "A", "status": "in_progress", "assignee": "bob"})]);
    repo.bd(&words("create B --id t-b"));
    repo.acting_as("bob").bd(&words("claim t-b"));
    for line in ["handoff t-a --to eve yours", "block t-b keys"] {
        assert_eq!(repo.error(&words(line))["code"], "already_claimed");
        repo.bd(&words(&format!("{line} --force")));
    }
    repo.bd(&words("close t-a"));
    assert_has(
        &repo.refused(&words("handoff t-a --to eve yours")),
        "reopen",
    );
}

#[test]
fn evidence_can_be_required_where_there_are_acceptance_criteria() {
    let repo = tracker();
    repo.bd(&words("config set close.require-evidence true"));
    repo.bd(&words("create A --id t-a --acceptance passes"));
    repo.bd(&["close", &repo.new_bead(&["No criteria"])]);
    for line in [
        "close t-a",
        "close t-a --force",
        "close t-a --evidence=",
        "update t-a -s closed",
        "todo done t-a",
    ] {
        assert_has(&repo.refused(&words(line)), "--evidence");
    }
    repo.bd(&["close", "t-a", "--evidence", "12 tests\npass"]);
    assert_eq!(repo.show("t-a")["evidence"], "12 tests pass");
}

#[test]
fn neither_a_trailer_nor_a_last_step_closes_what_needs_evidence() {
    let (repo, plain) = published();
    repo.bd(&words("config set close.require-evidence true"));
    repo.bd(&words(
        "create Root --id t-a -t molecule --acceptance passes",
    ));
    let step = repo.new_bead(&words("Step --parent t-a"));
    assert_has(&repo.bd(&["close", &step]).stderr, "requires evidence");
    repo.git(&[
        "commit",
        "--allow-empty",
        "-qm",
        &format!("Fix\n\nCloses: t-a\nCloses: {plain}"),
    ]);
    repo.git(&["push", "-q"]);
    repo.bd(&["sync"]);
    assert_eq!(repo.ids(&["list"]), ["t-a"]);
}

#[test]
fn finish_syncs_and_fails_until_each_claim_is_dealt_with() {
    let (a, b, id) = pair();
    a.bd(&["claim", &id]);
    a.bd(&["report", &id, "Progress: 10%"]);
    let refusal = a.refused(&["finish"]);
    for part in [&id, "close", "defer", "handoff", "--acknowledge"] {
        assert_has(&refusal, part);
    }
    b.acting_as("alice").bd(&["finish"]);
    assert_eq!(b.show(&id)["progress"], 10);
    assert_eq!(
        a.json(&["finish", "--acknowledge"])["acknowledged"],
        json!([id])
    );
    assert_has(&a.offline(|| a.bd(&["finish"])).stderr, "not synced");
    // An acknowledgement lasts as long as its claim.
    a.bd(&["unclaim", &id]);
    a.bd(&["claim", &id]);
    a.refused(&["finish"]);
    a.bd(&["finish", "--acknowledge", &id]);
    a.bd(&["defer", &id]);
    assert_eq!(a.json(&["finish"])["synced"], true);
}
