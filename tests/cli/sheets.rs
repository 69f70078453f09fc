//! CSV, as spreadsheets and Jira save it and as `export` writes it.

use serde_json::{Value, json};

use crate::support::{Dir, assert_fields, assert_has, column, fixture, shop, tracker, words};

fn titled(repo: &Dir, title: &str) -> Value {
    repo.show(&repo.ids(&["list", "--all", "--title", title])[0])
}

fn import(repo: &Dir, text: impl AsRef<[u8]>) -> Value {
    repo.json(&["import", &repo.write("sheet.csv", text)])
}

#[test]
fn a_spreadsheet_gives_the_same_beads_however_it_was_saved_and_only_once() {
    let text = std::fs::read_to_string(fixture("sheet.csv")).unwrap();
    let separated = |separator: &str| {
        let parts = text.split('"').enumerate().map(|(at, part)| {
            if at % 2 == 0 {
                part.replace(',', separator)
            } else {
                part.into()
            }
        });
        parts.collect::<Vec<_>>().join("\"")
    };
    let wide = format!("\u{feff}{}", separated("\t"));
    for saved in [
        text.clone().into_bytes(),
        format!("sep=;\r\n{};;;\r\n", separated(";").replace('\n', "\r\n")).into(),
        format!(
            "\u{feff}Tasks for spring\n\n{}",
            text.replace("2027-01-15", "15.01.2027")
                .replace("2027-02-03", "3.2.27")
                .replace(",90,", ",90.0,")
        )
        .into(),
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let repo = tracker();
        assert_eq!(import(&repo, &saved)["created"], 4);
        let schema = json!({
            "status": "closed", "priority": 1, "assignee": "Zoë", "labels": ["db", "speed"], "due_at": "2027-01-15T00:00:00Z",
            "estimated_minutes": 90, "description": "Orders, lines\nand payments", "metadata": {"Sprint": "S1"},
            "parent": titled(&repo, "Checkout")["id"],
        });
        assert_fields(&titled(&repo, "schema"), schema);
        assert_fields(
            &titled(&repo, "API"),
            json!({"status": "in_progress", "issue_type": "story", "due_at": "2027-02-03T00:00:00Z"}),
        );
        assert_eq!(column(&repo.json(&["blocked"]), "title"), ["Cart page"]);
        let tip = repo.tip();
        assert_eq!(import(&repo, &saved)["skipped"], 4);
        assert_eq!(repo.tip(), tip);
    }
}

#[test]
fn jiras_export_keeps_its_keys_parents_links_and_comments() {
    let repo = tracker();
    repo.bd(&["import", &fixture("jira.csv")]);
    let schema = repo.show("SHOP-2");
    assert_fields(
        &schema,
        json!({
            "issue_type": "task", "priority": 0, "labels": ["db", "speed"], "parent": "SHOP-1", "estimated_minutes": 120,
            "closed_at": "2027-01-06T11:00:00Z", "created_by": "Ann",
        }),
    );
    assert_fields(
        &schema["comments"][0],
        json!({"author": "ann", "text": "Looks right; go on"}),
    );
    assert_fields(
        &repo.show("SHOP-3"),
        json!({"status": "in_progress", "updated_at": "2027-01-07T16:45:00Z"}),
    );
    assert_eq!(repo.json(&["blocked"])[0]["blocked_by"], json!(["SHOP-3"]));
    assert_eq!(repo.ready(), ["SHOP-1"]);
}

#[test]
fn an_export_has_no_formula_and_comes_back_unchanged() {
    let repo = shop();
    let texts = [
        "=1+1",
        "+1",
        "-1",
        "@SUM(A1)",
        "'=x",
        "a;=b\t=c",
        "\"quoted\"",
    ];
    for text in texts {
        repo.new_bead(&["--title", text, "-d", &format!(" {text}"), "-l", "=l"]);
    }
    repo.bd(&words("export --format csv -o out.csv"));
    let written = repo.read("out.csv");
    for row in csv::Reader::from_reader(written.as_bytes()).records() {
        assert!(
            row.unwrap()
                .iter()
                .all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@']))
        );
    }
    let (tip, copy) = (repo.tip(), tracker());
    repo.bd(&words("import out.csv"));
    assert_eq!(repo.tip(), tip);
    import(&copy, written);
    assert_eq!(
        (copy.all_titles(), copy.ready()),
        (repo.all_titles(), repo.ready())
    );
}

#[test]
fn an_export_comes_back_with_its_edges_to_beads_that_are_not_here() {
    let repo = tracker();
    let edges = ["external:pay:refunds", "17"].map(|id| json!({"depends_on_id": id}));
    repo.import(&[json!({"id": "t-a", "title": "One", "dependencies": edges})]);
    repo.bd(&words("export --format csv -o out.csv"));
    assert_has(&repo.read("out.csv"), "external:pay:refunds");
    let tip = repo.tip();
    repo.bd(&words("import out.csv"));
    assert_eq!(repo.tip(), tip);
}

#[test]
fn an_edited_export_changes_only_its_columns_and_no_bead_that_has_changed_since() {
    let repo = tracker();
    repo.bd(&words(
        "create One --id t-a --metadata {\"k\":1} --spec-id s -s in_progress",
    ));
    repo.bd(&words("create Two --id t-b"));
    let edited = repo
        .bd(&words("export --format csv"))
        .stdout
        .replace("One", "First")
        .replace("Two", "Second");
    repo.bd(&words("update t-b -p 0"));
    assert_fields(
        &import(&repo, edited),
        json!({"updated": 1, "stale_skipped_ids": ["t-b"]}),
    );
    assert_fields(
        &repo.show("t-a"),
        json!({"title": "First", "metadata": {"k": 1}, "spec_id": "s"}),
    );
    repo.refused(&["finish"]);
    assert_fields(&repo.show("t-b"), json!({"title": "Two", "priority": 0}));
}

#[test]
fn what_could_be_misread_is_refused_by_its_line() {
    let repo = tracker();
    for (text, fault) in [
        ("Title,Due\nA,01/02/2027\n", "--date-order dmy"),
        (
            "Title,Due\nA,13/02/2027\n\nB,02/14/2027\n",
            "line 4: under Due",
        ),
        ("Title,Due\nA,46400\n", "not a date"),
        ("Title,Minutes\nA,\"1,000\"\n", "not a whole number"),
        ("Title,Priority\nA,7\n", "invalid priority"),
        (
            "Title,Notes\nA,\"open\nB,x\n",
            "line 2: a quoted cell is not closed",
        ),
        (
            "Title,Notes\nA, with a comma,x\n",
            "line 2: the cell \"x\" has no column",
        ),
        ("Title,Notes\n,x\n", "line 2: the row has no title"),
        ("Title,Parent\nA,\nA,\nB,A\n", "several rows"),
        ("ID,Title,Depends on\n1,A,9\n", "no row has the id"),
        (
            "Work,Kind\nA,Bug\nB,Task\nC,Bug\n",
            "no column is headed Title",
        ),
        ("What,Who\nA,B\n", "no column is headed Title"),
    ] {
        assert_has(
            &repo.refused(&["import", &repo.write("sheet.csv", text)]),
            fault,
        );
    }
    assert_eq!(repo.export(), "");
    repo.write("sheet.csv", "Title,Due\nA,01/02/2027\nB,soon\n");
    assert_eq!(
        repo.json(&words("import sheet.csv --date-order mdy --skip-invalid"))["invalid_lines"],
        json!([3])
    );
    assert_fields(
        &titled(&repo, "A"),
        json!({"due_at": "2027-01-02T00:00:00Z", "priority": 2}),
    );
}

#[test]
fn rows_of_two_files_with_one_title_are_two_beads_and_a_total_is_none() {
    let repo = tracker();
    for parent in ["Login", "Search"] {
        let text = format!(
            "```csv\nID,Title,Parent,Priority,Completed At\n1,{parent},,No priority,\n2,Tests,1,,2026-02-01\nTotal,2\n```\n"
        );
        assert_eq!(import(&repo, text)["created"], 2);
    }
    assert_eq!(
        column(&repo.json(&words("list -s closed")), "title"),
        ["Tests", "Tests"]
    );
}

#[test]
fn another_parent_in_an_edited_export_moves_the_bead() {
    let repo = tracker();
    for line in [
        "create A --id t-old",
        "create B --id t-new",
        "create C --parent t-old",
    ] {
        repo.bd(&words(line));
    }
    let exported = repo.bd(&words("export --format csv")).stdout;
    import(&repo, exported.replace(",\"t-old\",", ",\"t-new\","));
    assert_eq!(
        (
            repo.ids(&words("children t-old")).len(),
            repo.ids(&words("children t-new")).len()
        ),
        (0, 1)
    );
}
