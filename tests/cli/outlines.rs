//! Plans of nested headings and checklists.

use serde_json::{Value, json};

use crate::support::{Dir, assert_fields, assert_has, fixture, sorted, tracker};

/// A line for each bead that the plan made: its place, title and status, and what it waits for.
fn shape(repo: &Dir, flag: &str, text: impl AsRef<[u8]>) -> (Vec<String>, Value) {
    let made = repo.json(&["create", flag, &repo.write("plan.md", text)]);
    let line = |bead: &Value| {
        let id = bead["id"].as_str().unwrap();
        let shown = repo.show(id);
        let waits = shown["dependencies"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|other| other["dependency_type"] == "blocks");
        let waits =
            sorted(waits.map(|other| format!(" < {}", other["title"].as_str().unwrap()))).concat();
        let mark = if bead["status"] == "closed" { "x " } else { "" };
        format!(
            "{}{mark}{}{waits}",
            ".".repeat(id.matches('.').count()),
            bead["title"].as_str().unwrap()
        )
    };
    (made.as_array().unwrap().iter().map(line).collect(), made)
}

#[test]
fn one_file_holds_an_epic_with_nested_children_roles_and_dependencies() {
    let text = std::fs::read_to_string(fixture("outline.md")).unwrap();
    let saved = [
        text.clone(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        format!(
            "---\ntitle: x\n---\n{}",
            text.replace("\n- [", "\n* [")
                .replace("[x]", "[X]")
                .replace("\n* [ ] not", "\n- [ ] not")
                .replace("\n* [ ] GET", "\n- [ ] GET")
        ),
        text.replace("\n  ", "\n\t")
            .replace("\n\t  ", "\n\t\t")
            .replace("\n## P", "\n---\n## P"),
    ];
    for text in saved {
        let (shape, made) = shape(&tracker(), "--plan", &text);
        let expected = [
            "Checkout",
            ".Phase 1: Data",
            "..x Draft the tables",
            "..Design the schema",
            "...Add indexes",
            ".Phase 2: Serving < Phase 1: Data",
            "..Orders API",
            "..Cart page < Orders API",
        ];
        assert_eq!(shape, expected, "{text}");
        assert_fields(
            &made[0],
            json!({"issue_type": "epic", "description": "## Context\n\nCustomers cannot pay yet."}),
        );
        assert_fields(
            &made[3],
            json!({"role": "architect", "priority": 1, "description": "Orders, lines and payments."}),
        );
        assert_fields(
            &made[4],
            json!({"labels": ["db", "speed"], "description": null}),
        );
        assert_fields(
            &made[6],
            json!({"role": "code", "acceptance_criteria": "- [ ] GET /orders/1 gives JSON"}),
        );
        assert_fields(
            &made[7],
            json!({"issue_type": "feature", "description": "```sh\n# not a heading\n- [ ] not a task\n```"}),
        );
    }
}

#[test]
fn a_bare_checklist_needs_no_other_flag() {
    let text = "1. [x] **Schema**\n   - [x] Tables\n2. [x] API\n   - [ ] A long line that\n     goes on here\n3. [ ] Page\n   Depends on: API, Schema\n";
    let (shape, _) = shape(&tracker(), "--file", text);
    assert_eq!(
        shape,
        [
            "x Schema",
            ".x Tables",
            "API",
            ".A long line that goes on here",
            "Page < API < Schema"
        ]
    );
}

#[test]
fn a_file_that_the_flat_reader_took_keeps_its_meaning_and_the_other_flag_is_named() {
    let (repo, text) = (
        tracker(),
        "## Child\n### Parent\nEpic\n### Role\ntest\n## Epic\n- [ ] Step\n",
    );
    let (flat, made) = shape(&repo, "--file", text);
    assert_eq!(flat, ["Child", "Epic"]);
    assert_fields(
        &made[0],
        json!({"description": "### Parent\nEpic\n\n### Role\ntest"}),
    );
    assert_has(
        &repo
            .bd(&["create", "--file", "plan.md", "--dry-run"])
            .stderr,
        "--plan plan.md",
    );
    let (nested, made) = shape(&repo, "--plan", text);
    assert_eq!(
        (nested, &made[0]["role"]),
        (
            vec![".Child".into(), "Epic".into(), ".Step".into()],
            &json!("test")
        )
    );
}

#[test]
fn a_list_below_a_field_ends_with_its_item_or_at_the_next_task() {
    let text = "# Epic\nDepends on:\n\n## Tasks\n- [ ] A\n  Acceptance:\n  - [ ] it works\n- [ ] B\n  Depends on:\n  - A\n- [ ] C\n\nLast words\n";
    let (shape, made) = shape(&tracker(), "--plan", text);
    assert_eq!(shape, ["Epic", ".A", ".B < A", ".C"]);
    assert_eq!(
        [&made[1]["acceptance_criteria"], &made[0]["description"]],
        ["- [ ] it works", "Last words"]
    );
}

#[test]
fn what_would_be_misread_is_refused_by_its_line_with_nothing_made() {
    let repo = tracker();
    for (text, fault) in [
        ("- [ ] A\n-[ ] B\n", "line 2: Markdown does not read"),
        ("- [ ] A\n- [] B\n", "line 2: Markdown does not read"),
        ("- [ ] A\n- [~] B\n", "line 2: Markdown does not read"),
        ("# E\n\n    - [ ] B\n", "line 3: Markdown does not read"),
        ("# E\n##Two\n", "line 2: Markdown does not read"),
        ("# E\n```\n## Two\n", "line 2: the code block is not closed"),
        (
            "# E\nDepends on: the other one\n",
            "line 2: no bead in the file is titled",
        ),
        (
            "# E\nPriority: 1\nPriority: 2\n",
            "line 3: a bead has one priority",
        ),
        ("## A\nDepends on: B\n## B\nDepends on: A\n", "cycle"),
        ("Words only\n", "no heading"),
    ] {
        assert_has(
            &repo.refused(&["create", "--plan", &repo.write("plan.md", text)]),
            fault,
        );
    }
    assert_eq!(repo.export(), "");
}

#[test]
fn the_plans_that_agents_write_give_their_steps_and_keep_the_rest_as_text() {
    let cursor = "---\nname: Dark\ntodos:\n  - {id: a, content: 'Theme, first', status: completed}\n  - {id: b, content: Toggle, dependencies: [a]}\n---\n# Dark\n## One\nx\n";
    let numbered = "# Fix\n## Steps\n1. **Add table** now\n2. Serve (depends on Step 1)\n   - Type: token bucket\n## Gotchas\nNone\n## Out of scope\n- [ ] Mobile\n";
    let kit = "# Tasks: Albums\n## Format\nx\n## Phase 1: Set up ✅\n## Phase 2: Build (Priority: P1) MVP\nDepends on Phase 1.\n\n- [X] T01 Model\n- [ ] T02 [P] Page\n\
        - [ ] T03 Service (depends on T01 and T02)\n## Phase 3\nRefactor it all, then:\n- [x] Read\n";
    for (text, expected) in [
        (cursor, "Dark|.x Theme, first|.Toggle < Theme, first"),
        (
            numbered,
            "Fix|.1. Add table now|.2. Serve (depends on Step 1) < 1. Add table now",
        ),
        (
            kit,
            "Tasks: Albums|.x Phase 1: Set up ✅|.Phase 2: Build MVP < Phase 1: Set up ✅|..x T01 Model|..T02 [P] Page|\
            ..T03 Service (depends on T01 and T02) < T01 Model < T02 [P] Page|.Phase 3|..x Read",
        ),
    ] {
        assert_eq!(shape(&tracker(), "--plan", text).0.join("|"), expected);
    }
    let repo = tracker();
    let unclear = repo.write("plan.md", "# A\nDepends on the weather.\n");
    assert_has(
        &repo.bd(&["create", "--plan", &unclear]).stderr,
        "line 2: it speaks of a dependency",
    );
}
