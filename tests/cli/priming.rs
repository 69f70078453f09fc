//! Memories, and what `prime` tells an agent.

use serde_json::json;

use crate::clones::{exchange, pair};
use crate::support::{assert_fields, assert_has, sandbox, tracker, words};

#[test]
fn memories_are_kept_replaced_searched_and_forgotten() {
    let repo = tracker();
    assert_fields(
        &repo.json(&["remember", "Use UTC, always!"]),
        json!({"key": "use-utc-always", "action": "remembered"}),
    );
    repo.bd(&words("remember Postgres 14 --key db"));
    assert_eq!(
        repo.json(&words("remember Postgres 15 --key db"))["action"],
        "updated"
    );
    assert_eq!(repo.bd(&["recall", "db"]).stdout, "Postgres 15\n");
    assert_eq!(
        repo.json(&["memories", "postgres"]),
        json!({"db": "Postgres 15"})
    );
    repo.bd(&["forget", "db"]);
    assert_eq!(repo.error(&["recall", "db"])["code"], "not_found");
    assert_eq!(
        repo.json(&["memories"]),
        json!({"use-utc-always": "Use UTC, always!"})
    );
}

#[test]
fn memories_sync_and_merge() {
    let (a, b, _) = pair();
    a.bd(&words("remember stale --key old"));
    exchange(&a, &b);
    a.bd(&words("remember one --key a"));
    b.bd(&words("remember two --key b"));
    b.bd(&words("forget old"));
    exchange(&a, &b);
    assert_eq!(a.json(&["memories"]), json!({"a": "one", "b": "two"}));
}

#[test]
fn two_hundred_long_memories_fit_the_budget_and_the_rest_are_accounted_for() {
    let repo = tracker();
    let memory = |n| json!({"_type": "memory", "key": format!("lesson-{n}"), "value": "長い lesson\u{1b} ".repeat(100)});
    repo.import(&(0..200).map(memory).collect::<Vec<_>>());
    let id = repo.new_bead(&["Parser"]);
    repo.bd(&["handoff", &id, "--to", "alice", "The tests remain"]);
    repo.bd(&["claim", &id]);
    let text = repo.bd(&["prime"]).stdout;
    assert!(text.len() <= 6000, "{}", text.len());
    assert!(text.find("Handoff: The tests remain").unwrap() < text.find("## Memories").unwrap());
    let shown = text.matches("- lesson-").count();
    assert!(shown > 5, "{text}");
    assert_has(
        &text,
        &format!(
            "Left out: {} memories (`git bd memories`), the ends of long",
            200 - shown
        ),
    );
    for budget in [60, 100, 250, 500, 4000] {
        let text = repo.bd(&["prime", "--budget", &budget.to_string()]).stdout;
        assert!(
            text.len() <= budget * 4 && text.contains("Left out: "),
            "{budget}: {text}"
        );
    }
    let whole = repo.bd(&["prime", "--full"]).stdout;
    assert_eq!(
        (
            whole.matches("- lesson-").count(),
            whole.contains("Left out")
        ),
        (200, false)
    );
}

#[test]
fn a_memory_longer_than_the_budget_is_cut_and_not_dropped() {
    let repo = tracker();
    repo.bd(&["remember", &"é".repeat(9000), "--key", "long"]);
    let text = repo.bd(&["prime"]).stdout;
    assert!(text.len() <= 6000 && text.contains("- long: éé"), "{text}");
    assert_has(&text, "`git bd recall KEY`");
}

#[test]
fn it_lists_the_top_ready_work_and_tells_own_claims_from_a_namesakes() {
    let repo = tracker();
    let ids: Vec<String> = (0..9)
        .map(|n| repo.new_bead(&[&format!("Job {n}"), "-p", if n == 8 { "0" } else { "2" }]))
        .collect();
    repo.with_env("BEADS_SESSION", "other")
        .bd(&["claim", &ids[0]]);
    repo.bd(&["claim", &ids[1]]);
    let text = repo.bd(&["prime"]).stdout;
    assert_has(
        &text,
        &format!("## Your work\n\n- [in_progress] {}", ids[1]),
    );
    assert_has(
        &text,
        &format!(
            "- [claimed in another worktree, clone or session] {}",
            ids[0]
        ),
    );
    assert_has(&text, &format!("## Ready\n\n- {}", ids[8]));
    assert_has(&text, "Left out: 2 ready beads");
    let output =
        json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}});
    assert_eq!(repo.bd(&["prime", "--hook-json"]).json(), output);
}

#[test]
fn a_project_may_have_its_own_workflow() {
    let repo = tracker();
    repo.write(".beads/PRIME.md", "Ask first.\r\n");
    repo.bd(&words("remember UTC --key time"));
    assert_eq!(
        repo.bd(&["prime"]).stdout,
        "Ask first.\n\n## Memories\n\n- time: UTC\n"
    );
    assert_eq!(
        repo.bd(&["prime", "--memories-only"]).stdout,
        "## Memories\n\n- time: UTC\n"
    );
    assert_has(&repo.bd(&["prime", "--export"]).stdout, "git bd finish");
}

#[test]
fn it_is_silent_outside_a_tracker() {
    let dir = sandbox();
    for place in [dir.repo("plain"), dir] {
        for line in ["prime", "prime --hook-json"] {
            let run = place.bd(&words(line));
            assert_eq!(run.stdout + &run.stderr, "");
        }
    }
}
