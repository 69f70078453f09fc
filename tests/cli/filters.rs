//! One filter and one reading of dates, behind every command that has them.

use serde_json::json;

use crate::support::{Dir, assert_has, column, sorted, tracker, words};

fn three_kinds() -> Dir {
    let repo = tracker();
    for line in [
        "Thing --id t-a -t bug -p 0 -a ann --role code",
        "Thing --id t-b -t chore -p 3 -a bob --role test",
        "Thing --id t-c -t task -p 2 -a cy --deps t-a",
    ] {
        repo.new_bead(&words(line));
    }
    repo
}

#[test]
fn a_repeated_filter_keeps_every_value() {
    let repo = three_kinds();
    for flags in [
        "-t bug -t chore",
        "-t bug,chore",
        "-a ann -a bob",
        "-p 0 -p P3",
        "--role code --role test",
    ] {
        for command in ["list", "ready", "search thing", "stale --days 0"] {
            assert_eq!(
                repo.ids(&words(&format!("{command} {flags}"))),
                ["t-a", "t-b"],
                "{command} {flags}"
            );
        }
        assert_eq!(
            repo.json(&words(&format!("count {flags}")))["count"],
            2,
            "{flags}"
        );
    }
    assert_eq!(
        repo.ids(&words("list -t bug -t task -a bob -a cy")),
        ["t-c"]
    );
    assert_has(
        &repo.bd(&words("list --title a --title b")).stderr,
        "only the last",
    );
}

#[test]
fn a_misspelt_status_or_type_gets_a_note_everywhere() {
    let repo = three_kinds();
    for line in [
        "list -s opne",
        "stale -s opne",
        "query status=opne",
        "query type=opne",
        "ready -t opne",
        "ready --claim -t opne",
        "blocked -t opne",
        "search thing -s opne",
        "count --exclude-type opne",
        "dep tree t-c --status opne",
    ] {
        assert_has(&repo.bd(&words(line)).stderr, "\"opne\". Use one of");
    }
    assert_has(
        &repo.try_tool("list", json!({"status": "opne"})).notes,
        "\"opne\". Use one of",
    );
}

#[test]
fn an_empty_filter_never_widens_a_change() {
    let repo = three_kinds();
    repo.new_bead(&["Free"]);
    let before = repo.tip();
    for flag in [
        "--parent",
        "--mol",
        "--label",
        "--assignee",
        "--type",
        "--role",
        "--exclude-label",
        "--exclude-type",
    ] {
        assert_has(&repo.refused(&["ready", "--claim", flag, ""]), "is empty");
    }
    repo.refused(&["run", "--parent", "", "--", "true"]);
    repo.refused(&["orphans", "--fix", "--parent", ""]);
    assert_eq!(repo.tip(), before);
    assert_eq!(repo.ids(&["ready", "--parent", ""]), repo.ready());
}

#[test]
fn query_knows_what_is_ready_and_what_is_blocked() {
    let repo = three_kinds();
    assert_eq!(repo.ids(&words("query ready=true")), repo.ready());
    assert_eq!(
        repo.ids(&words("query blocked=true")),
        repo.ids(&["blocked"])
    );
    assert_eq!(repo.ids(&words("query ready AND priority>1")), ["t-b"]);
    assert_eq!(
        repo.ids(&words("query NOT ready OR type=bug")),
        ["t-a", "t-c"]
    );
}

#[test]
fn a_filter_means_the_same_as_a_flag_in_a_query_and_over_mcp() {
    let repo = three_kinds();
    for line in [
        "Epic --id t-e -t epic",
        "Child --parent t-e -l web",
        "Kept --id t-p -s pinned",
    ] {
        repo.new_bead(&words(line));
    }
    repo.bd(&words("gate create --blocks t-b"));
    repo.bd(&words("rename t-e t-epic"));
    for (flags, query, arguments, expected) in [
        (
            "--parent e",
            "parent=t-e",
            json!({"parent": "epic"}),
            vec!["t-e.1"],
        ),
        (
            "-s Open -a cy",
            "status=Open AND assignee=cy",
            json!({"status": "Open", "assignee": "cy"}),
            vec!["t-c"],
        ),
        (
            "--role CODE",
            "role=CODE",
            json!({"role": "CODE"}),
            vec!["t-a"],
        ),
        (
            "-l web",
            "label=web",
            json!({"labels": [" web"]}),
            vec!["t-e.1"],
        ),
        (
            "-s pinned",
            "pinned=true",
            json!({"status": "pinned,closed"}),
            vec!["t-p"],
        ),
    ] {
        assert_eq!(
            repo.ids(&words(&format!("list {flags}"))),
            expected,
            "{flags}"
        );
        assert_eq!(repo.ids(&["query", query]), expected, "{query}");
        assert_eq!(
            sorted(column(&repo.tool("list", arguments)["beads"], "id")),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn a_day_begins_at_midnight_and_a_filter_on_the_past_looks_back() {
    let repo = three_kinds();
    repo.bd(&words("close t-a"));
    repo.advance_minutes(24 * 60);
    repo.bd(&words("close t-b"));
    repo.advance_minutes(60);
    for (line, expected) in [
        ("list --closed-after today", vec!["t-b"]),
        ("list --closed-before today", vec!["t-a"]),
        ("list --closed-after yesterday", vec!["t-a", "t-b"]),
        ("list --closed-after 7d", vec!["t-a", "t-b"]),
        ("search thing --closed-after friday", vec!["t-a", "t-b"]),
        ("query closed>today", vec!["t-b"]),
        ("query closed<=yesterday", vec!["t-a"]),
        ("query closed>=yesterday", vec!["t-a", "t-b"]),
    ] {
        assert_eq!(repo.ids(&words(line)), expected, "{line}");
    }
    assert_eq!(repo.json(&words("count --closed-after 2h"))["count"], 1);
    assert_eq!(
        column(&repo.json(&words("log --since today")), "summary"),
        ["close t-b: Thing"]
    );
    assert_eq!(column(&repo.json(&words("diff today")), "IssueID"), ["t-b"]);
    // The tracker is younger than that, so everything is new.
    assert_eq!(
        column(&repo.json(&words("diff yesterday")), "DiffType"),
        ["added"; 3]
    );
}

#[test]
fn a_lone_m_in_a_date_is_months_and_the_command_says_so() {
    let repo = three_kinds();
    let run = repo.bd(&words("update t-a --defer +30m"));
    assert_has(&run.stdout, "2029-07-08");
    for line in [
        "update t-b --defer +30m",
        "defer t-c --until 30m",
        "create X --due 30m",
        "log --since 30m",
    ] {
        assert_has(&repo.bd(&words(line)).stderr, "30min");
    }
    assert_has(&repo.bd(&words("query updated>30m")).stderr, "30min");
    assert_eq!(repo.bd(&words("update t-a --defer +30min")).stderr, "");
}
