//! `create --file`, `create --graph`, `batch` and `import`, on files as people write and save them.

use serde_json::{Value, json};

use crate::support::{
    BINARY, Dir, Run, assert_fields, assert_has, column, fixture, shop, tracker, words,
};

/// A fixture as it is, and as editors save it.
fn savings(name: &str) -> Vec<Vec<u8>> {
    let text = std::fs::read_to_string(fixture(name)).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let texts = [
        text.clone(),
        windows.clone(),
        text.replace('\n', "\r"),
        format!("\n\n{}", text.trim_end()),
    ];
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain([wide(u16::to_le_bytes), wide(u16::to_be_bytes)])
        .collect()
}

fn feed(repo: &Dir, line: &str, input: impl AsRef<[u8]>) -> Run {
    repo.run(BINARY, &words(&format!("{line} --json")), input.as_ref())
}

/// Checks that each input is refused with its cause, and that nothing is written.
fn assert_refused(line: &str, cases: &[(&str, &str)]) {
    let repo = shop();
    let tip = repo.tip();
    for (input, cause) in cases {
        let error: Value = serde_json::from_str(&feed(&repo, line, input).failed().stderr).unwrap();
        assert_has(error["error"].as_str().unwrap(), cause);
    }
    assert_eq!(repo.tip(), tip);
}

#[test]
fn markdown_makes_a_bead_of_each_heading() {
    let repo = tracker();
    for bytes in savings("plan.md") {
        let beads = feed(&repo, "create --file - -p 3", bytes).ok().json();
        assert_eq!(
            column(&beads, "title"),
            ["Design the schema", "Write the café login"]
        );
        let description = "One table for users.\n\n```sql\n## not a bead\n```";
        assert_fields(
            &beads[0],
            json!({"description": description, "priority": 1, "labels": ["api", "db"]}),
        );
        let login = repo.show(beads[1]["id"].as_str().unwrap());
        assert_fields(
            &login,
            json!({"issue_type": "feature", "priority": 3, "assignee": "bob",
            "acceptance_criteria": "A wrong password is refused."}),
        );
        assert_fields(
            &login["dependencies"][0],
            json!({"id": beads[0]["id"], "dependency_type": "blocks"}),
        );
    }
}

#[test]
fn markdown_layout_never_becomes_a_value_or_hides_a_bead() {
    let repo = shop();
    for (first, expected) in [
        (
            "### Assignee\nbob\n\n---",
            json!({"assignee": "bob", "description": null}),
        ),
        (
            "### Labels\n- a\n\n- b\n\n# Phase 2",
            json!({"labels": ["a", "b"], "description": null}),
        ),
        (
            "### Priority: P1\n***\nMore.",
            json!({"priority": 1, "description": "***\nMore."}),
        ),
        ("Text.\n\n---", json!({"description": "Text."})),
        ("```ls``` fails", json!({"description": "```ls``` fails"})),
        (
            "````\n```\n## no\n````",
            json!({"description": "````\n```\n## no\n````"}),
        ),
        ("### Risks\nFew.", json!({"description": "### Risks\nFew."})),
        (
            "### ACCEPTANCE\u{a0}criteria\nWorks.",
            json!({"acceptance_criteria": "Works."}),
        ),
        ("###Type\nBug", json!({"issue_type": "bug"})),
        (
            "### Depends on\nblocks: shop-tax",
            json!({"dependency_count": 1}),
        ),
    ] {
        let beads = feed(
            &repo,
            "create --file -",
            format!("## One\n{first}\n\n##Two\n"),
        )
        .ok()
        .json();
        assert_eq!(column(&beads, "title"), ["One", "Two"], "{first}");
        assert_fields(&repo.show(beads[0]["id"].as_str().unwrap()), expected);
    }
}

#[test]
fn unclear_markdown_is_refused_with_its_line() {
    assert_refused(
        "create --file -",
        &[
            ("# Only a title", "no `## Title` heading"),
            ("## a\n```\n## b", "line 2: the code block is not closed"),
            ("## a\n## b\n### Priority\nhigh", "line 3: invalid priority"),
            (
                "## a\n### Priority\n1\n### Priority\n2",
                "line 4: the priority is given twice",
            ),
            (
                "## a\n### Assignee\nbob\nAsk him first.",
                "line 2: more text follows the assignee",
            ),
            (
                "## a\n### Labels\napi\n\nSee the wiki.",
                "line 2: more text follows the labels",
            ),
            (
                "## a\n## b\n### Dependencies\nt-nosuch",
                "line 2: no issue found",
            ),
            (
                "## a\n### Deps\nb\n## b\n### Deps\na",
                "would create a cycle",
            ),
        ],
    );
}

#[test]
fn a_graph_makes_its_nodes_and_edges_in_one_commit() {
    let repo = tracker();
    for bytes in savings("plan.json") {
        let commits = repo.commits();
        let ids = feed(&repo, "create --graph -", bytes).ok().json()["ids"].take();
        let login = repo.show(ids["login"].as_str().unwrap());
        assert_fields(
            &login,
            json!({"title": "Write the café login", "parent": ids["all"], "metadata": {"after": ids["schema"]}}),
        );
        assert_eq!(
            repo.json(&["blocked"])[0]["blocked_by"],
            json!([ids["schema"]])
        );
        assert_eq!(repo.commits(), commits + 1);
    }
    assert_has(
        &repo.git(&words("log -1 --format=%s refs/beads/data")),
        "Plan the accounts",
    );
}

#[test]
fn a_faulty_graph_makes_nothing() {
    let graph = |rest: &str| format!(r#"{{"nodes": [{{"key": "a", "title": "x"}}{rest}]}}"#);
    let edge = |fields: &str| graph(&format!(r#"], "edges": [{{"from_key": "a", {fields}}}"#));
    assert_refused(
        "create --graph -",
        &[
            (
                &graph(r#", {"key": "a", "title": "y"}"#),
                "node 2 needs a key of its own",
            ),
            (
                &graph(",\n{\"key\": \"b\", \"title\": \"y\", \"parent\": \"a\"}"),
                "unknown field `parent`",
            ),
            (
                &graph(r#", {"key": "b", "title": "y", "priority": "high"}"#),
                "node \"b\": invalid priority",
            ),
            (&graph("\n,"), "line 2"),
            ("\n", "stdin is empty"),
            (
                &edge(r#""to_key": "b""#),
                "edge 1: no node has the key \"b\"",
            ),
            (&edge(r#""to_key": "a""#), "cycle"),
            (&edge(r#""to_id": "t-nosuch""#), "no issue found"),
            (
                &edge(r#""to_id": "shop-tax", "type": "block""#),
                "would hold nothing",
            ),
        ],
    );
}

#[test]
fn a_batch_is_one_commit() {
    for bytes in savings("batch.txt") {
        let repo = shop();
        let commits = repo.commits();
        let result = feed(&repo, "batch", bytes).ok().json();
        assert_fields(&result, json!({"operations": 5, "status": "ok"}));
        assert_eq!(
            column(&result["results"], "op"),
            ["create", "update", "dep.add", "dep.remove", "close"]
        );
        let created = repo.show(result["results"][0]["target"].as_str().unwrap());
        assert_fields(
            &created,
            json!({"title": "Café menu is empty", "issue_type": "bug", "priority": 1}),
        );
        assert_fields(
            &repo.show("shop-logo"),
            json!({"title": "A \"new\" logo", "priority": 0, "assignee": "bob"}),
        );
        assert_eq!(repo.show("shop-tax")["close_reason"], "Fixed in #12");
        assert_eq!(repo.ids(&["blocked"]), ["shop-logo"]);
        assert_eq!(repo.commits(), commits + 1);
    }
}

#[test]
fn quotation_marks_in_a_batch_group_words_or_stay_as_text() {
    let repo = tracker();
    for (typed, title) in [
        ("“Fix # login”", "Fix # login"),
        ("'Bob's login'", "Bob's login"),
        ("\"Say “hi” twice\"", "Say “hi” twice"),
        ("Fit 27\" and 32\" screens", "Fit 27\" and 32\" screens"),
        ("Don't open C:\\new", "Don't open C:\\new"),
    ] {
        let result = feed(&repo, "batch", format!("CREATE Task P1 {typed}"))
            .ok()
            .json();
        assert_eq!(
            repo.show(result["results"][0]["target"].as_str().unwrap())["title"],
            title
        );
    }
}

#[test]
fn a_batch_with_one_bad_line_does_nothing() {
    assert_refused(
        "batch",
        &[
            (
                "close shop-logo\n\nclose t-nosuch",
                "line 3: no issue found",
            ),
            ("close shop-logo\nreopen shop-logo", "line 2: cannot read"),
            (
                "close shop-logo shop-tax",
                "line 1: \"shop-tax\" could be the reason or more to close",
            ),
            ("create task 1 \"open", "line 1: a quotation is not closed"),
            (
                "update shop-logo title=Two words",
                "quote a value that has spaces",
            ),
            (
                "dep add shop-logo shop-tax\ndep add shop-tax shop-logo",
                "would create a cycle",
            ),
        ],
    );
}

#[test]
fn an_import_takes_values_as_people_spell_them() {
    let repo = tracker();
    let run = repo.import(&[
        json!({"id": "t-1", "title": "x", "priority": "P1", "status": "In Progress", "issue_type": " BUG "}),
        json!({"id": "t-2", "title": "x", "priority": "3", "due_at": "2027-01-15 10:30", "labels": "a, b"}),
        json!({"id": "t-3", "title": "x", "type": "bug", "Status": "closed"}),
        json!({"id": "t-4", "title": "", "priority": null}),
    ]);
    assert_fields(
        &repo.show("t-1"),
        json!({"priority": 1, "status": "in_progress", "issue_type": "bug"}),
    );
    assert_fields(
        &repo.show("t-2"),
        json!({"priority": 3, "due_at": "2027-01-15T10:30:00Z", "labels": ["a", "b"]}),
    );
    assert_has(
        &run.stderr,
        "line 3: the field \"type\" is kept but means nothing; issue_type may have been meant",
    );
    assert_has(&run.stderr, "line 3: the field \"Status\"");
    assert_has(&run.stderr, "line 4: a null priority was read as 0");
    assert_has(&run.stderr, "line 4: the title is empty");
}
