//! `graph`, and the file that `board` writes. `tests/clients/test_board.py` opens that in a
//! browser.

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::{Dir, assert_has, column, shop, sorted, tracker, words};

fn bead(id: &str, blockers: &[impl AsRef<str>]) -> Value {
    let edges: Value = blockers
        .iter()
        .map(|id| json!({"depends_on_id": id.as_ref(), "type": "blocks"}))
        .collect();
    json!({"id": id, "title": "x", "priority": 2, "dependencies": edges})
}

const NOTHING: &[&str] = &[];

/// The lines of the drawing, without its legend.
fn drawn(repo: &Dir, line: &str) -> Vec<String> {
    let text = repo.bd(&words(line)).stdout;
    text.rsplit_once("\n\n")
        .unwrap()
        .0
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
fn each_bead_is_drawn_below_what_it_waits_for() {
    let repo = tracker();
    repo.plan(&[
        "t-a",
        "t-b --deps t-a",
        "t-c --deps t-a",
        "t-d --deps t-b,t-c",
        "t-x",
        "t-y",
        "t-z",
    ]);
    repo.bd(&words("claim t-x"));
    repo.bd(&words("close t-z"));
    let diamond = [
        "○   * t-a  P2  t-a",
        "├─╮",
        "● │ * t-b  P2  t-b",
        "│ ●   t-c  P2  t-c",
        "├─╯",
        "●   * t-d  P2  t-d",
    ];
    let rest = [
        "",
        "On their own",
        "◐   t-x  P2  t-x  @alice",
        "○   t-y  P2  t-y",
    ];
    let unmarked = |lines: Vec<String>| {
        lines
            .iter()
            .map(|line| line.replace('*', " "))
            .collect::<Vec<_>>()
    };
    let expected = [&diamond[..], &rest]
        .concat()
        .into_iter()
        .map(str::to_owned)
        .collect();
    assert_eq!(unmarked(drawn(&repo, "graph")), unmarked(expected));
    assert_eq!(drawn(&repo, "graph").concat().matches('*').count(), 3);
    assert_eq!(drawn(&repo, "graph --all"), drawn(&repo, "graph"));
    assert_eq!(
        drawn(&repo, "graph t-b"),
        ["○ * t-a  P2  t-a", "● * t-b  P2  t-b", "● * t-d  P2  t-d"]
    );
    assert_eq!(tracker().bd(&["graph"]).stdout, "No unfinished beads.\n");
}

#[test]
fn a_lane_that_ends_does_not_run_into_the_next() {
    let repo = tracker();
    repo.plan(&["t-a", "t-b", "t-c --deps t-a", "t-d --deps t-a,t-b"]);
    let lines = drawn(&repo, "graph");
    let end = lines.iter().position(|line| line.contains("t-c")).unwrap();
    assert_eq!(lines[end + 1], "  │", "{lines:#?}");
    assert_has(&lines[end + 2], "t-b");
}

#[test]
fn an_epic_comes_after_its_children_in_bds_json() {
    let graph = shop().json(&words("graph shop-cart"));
    assert_eq!(
        (&graph["root"]["id"], &graph["layout"]["RootID"]),
        (&json!("shop-cart"), &json!("shop-cart"))
    );
    assert_eq!(
        graph["layout"]["Layers"],
        json!([
            ["shop-cart.1"],
            ["shop-cart.2"],
            ["shop-cart.3"],
            ["shop-cart"]
        ])
    );
    assert_eq!(
        graph["layout"]["Nodes"]["shop-cart.3"]["DependsOn"],
        json!(["shop-cart.2"])
    );
    assert_eq!(column(&graph["issues"], "id").len(), 4);
}

fn with_an_odd_title() -> Dir {
    let repo = tracker();
    repo.bd(&["create", "say \"hi\" \\ <b>", "--id", "t-a"]);
    repo.plan(&["t-b --deps t-a"]);
    repo
}

#[test]
fn the_notations_quote_titles() {
    let repo = with_an_odd_title();
    let dot = repo.bd(&words("graph --dot")).stdout;
    assert_has(&dot, r#"say \"hi\" \\ <b>"#);
    assert_has(&dot, r#""t-b" -> "t-a""#);
    let mermaid = repo.bd(&words("graph t-a --mermaid")).stdout;
    assert_has(&mermaid, "n0[\"t-a: say #34;hi#34; #92; #60;b#62;\"]");
    assert_has(&mermaid, "n1 --> n0");
    assert_eq!(repo.error(&words("graph --dot --mermaid"))["code"], "usage");
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_reads_the_dot() {
    let repo = with_an_odd_title();
    let svg = repo
        .run(
            "dot",
            &["-Tsvg"],
            repo.bd(&words("graph --dot")).stdout.as_bytes(),
        )
        .ok()
        .stdout;
    assert_has(&svg, "say &quot;hi&quot; \\ &lt;b&gt;");
}

#[test]
fn loops_are_drawn_once_with_a_note_and_fail_the_check() {
    let repo = tracker();
    assert_eq!(repo.json(&words("graph check"))["clean"], true);
    repo.import(&[
        bead("t-a", &["t-b"]),
        bead("t-b", &["t-a"]),
        bead("t-c", &["t-b"]),
        bead("t-self", &["t-self"]),
    ]);
    let run = repo.bd(&["graph"]);
    assert_has(&run.stderr, "2 loops");
    let ids = words(&run.stdout)
        .into_iter()
        .filter(|word| word.starts_with("t-"));
    assert_eq!(sorted(ids), ["t-a", "t-b", "t-c", "t-self"]);
    assert_eq!(repo.error(&words("graph check"))["code"], "cycle");
}

#[cfg(unix)]
#[test]
fn a_fan_out_of_a_hundred_fits_the_terminal() {
    let (repo, ids): (_, Vec<String>) = (
        tracker(),
        (0..100).map(|number| format!("t-f{number}")).collect(),
    );
    let fan = ids.iter().map(|id| bead(id, &["t-root"]));
    repo.import(
        &fan.chain([bead("t-root", NOTHING), bead("t-end", &ids)])
            .collect::<Vec<_>>(),
    );
    let text = repo.on_screen((80, 500), "NO_COLOR=1 git bd graph");
    assert!(text.lines().all(|line| line.width() <= 80), "{text}");
    assert_eq!(
        text.lines()
            .filter(|line| line.contains('●') && line.contains(" t-f"))
            .count(),
        100
    );
}

#[test]
fn a_chain_of_five_thousand_is_one_lane() {
    let repo = tracker();
    let chain =
        (1..5000).map(|number| bead(&format!("t-c{number}"), &[format!("t-c{}", number - 1)]));
    repo.import(&chain.chain([bead("t-c0", NOTHING)]).collect::<Vec<_>>());
    let lines = drawn(&repo, "graph t-c2500");
    assert_eq!(
        (lines.len(), &*lines[0], &*lines[4999]),
        (5000, "○ * t-c0     P2  x", "● * t-c4999  P2  x")
    );
}

#[test]
fn the_board_goes_where_it_is_told_and_leaves_out_wisps() {
    let repo = shop();
    repo.plan(&["t-private --ephemeral"]);
    repo.bd(&["board"]);
    let page = repo.read(".git/beads/board.html");
    assert!(page.contains("Store the cart") && !page.contains("t-private"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert!(
        repo.bd(&words("board -o -"))
            .stdout
            .starts_with("<!doctype html>")
    );
    let part = repo.bd(&words("graph shop-cart --html")).stdout;
    assert!(part.contains("Store the cart") && !part.contains("New logo"));
    assert_has(
        &repo.refused(&words("board -o nosuch/board.html")),
        "there is no directory",
    );
}

#[test]
fn open_hands_the_board_to_the_browser() {
    let repo = shop();
    repo.with_env("BROWSER", "echo >opened")
        .bd(&["board", "--open", "-o", "my board.html"]);
    let expected = format!("{}\n", repo.path.join("my board.html").display());
    crate::running::wait_until("the browser runs", || {
        repo.has_file("opened") && repo.read("opened") == expected
    });
}

#[test]
fn an_edge_that_finds_no_lane_is_given_in_words() {
    let repo = crate::support::tracker();
    let edge = serde_json::json!([{"depends_on_id": "t-root", "type": "blocks"}]);
    let mut beads = vec![serde_json::json!({"id": "t-root", "title": "Root"})];
    beads.extend((0..60).map(
        |n| serde_json::json!({"id": format!("t-{n}"), "title": "Held", "dependencies": edge}),
    ));
    repo.import(&beads);
    let drawn = repo.bd(&["graph", "t-root"]).stdout;
    assert_eq!(
        (
            drawn.matches("Held").count(),
            drawn.matches("(after t-root)").count()
        ),
        (60, 12),
        "{drawn}"
    );
}
