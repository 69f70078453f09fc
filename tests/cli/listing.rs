//! The filters, orders and limits of `list` and `ready`, on `fixtures/shop.jsonl`.

use serde_json::json;

use crate::support::{assert_has, column, shop, tracker, words};

/// Checks each command's ids, in order and without their prefix.
fn assert_lists(command: &str, cases: &[(&str, &str)]) {
    let repo = shop();
    for (flags, expected) in cases {
        let listed = repo.json(&words(&format!("{command} {flags}")));
        assert_eq!(
            column(&listed, "id").join(" ").replace("shop-", ""),
            *expected,
            "{command} {flags}"
        );
    }
}

#[test]
fn list_hides_finished_pinned_and_gate_beads_unless_asked() {
    assert_lists(
        "list",
        &[
            ("", "tax cart.3 cart sale cart.2 logo"),
            ("--all", "tax cart.3 cart.1 cart sale cart.2 logo rules"),
            ("--include-gates -p 2", "audit sale cart.2"),
            ("-t gate", "audit"),
            ("-s closed,in_progress", "tax cart.1"),
            ("--pinned", "rules"),
            ("--id shop-cart.1,shop-logo", "cart.1 logo"),
            ("--ready", "cart cart.2 logo"),
        ],
    );
}

#[test]
fn list_filters_by_fields() {
    assert_lists(
        "list",
        &[
            ("-t feature", "cart.3 cart.2"),
            ("--exclude-type feature,epic", "tax sale logo"),
            ("--priority-min 1 --priority-max P2", "cart sale cart.2"),
            ("-a bob", "tax"),
            ("--no-assignee", "cart.3 cart sale cart.2"),
            ("-l api,web", "cart.2"),
            ("--label-any api,web", "tax cart.3 cart cart.2"),
            ("-l web --exclude-label api", "cart.3 cart"),
            ("--no-labels", "sale logo"),
            ("--label-pattern a*", "tax cart.2"),
            ("--label-regex ^w.b$", "cart.3 cart cart.2"),
            ("--parent shop-cart", "cart.3 cart.2"),
            ("--no-parent", "tax cart sale logo"),
            ("--title-contains CART", "cart cart.2"),
            ("--desc-contains guests", "cart"),
            ("--notes-contains euros", "tax"),
            ("--empty-description -l web", "cart.3 cart.2"),
            ("--spec spec/", "cart.2"),
            ("--metadata-field points=3", "tax"),
            ("--metadata-field team=web", ""),
            ("--has-metadata-key team", "tax"),
        ],
    );
}

#[test]
fn list_filters_by_dates() {
    assert_lists(
        "list",
        &[
            (
                "--created-after 2026-12-03 --created-before 2026-12-05",
                "cart.3 cart.2",
            ),
            ("--all --updated-after 2026-12-10", "cart.1"),
            ("--closed-after 2026-12-19", "cart.1"),
            ("--closed-before 2026-12-19", ""),
            ("--due-after tomorrow", "cart.3"),
            ("--overdue", "tax"),
            ("--deferred", "sale"),
            ("--defer-after +1y", "sale"),
        ],
    );
}

#[test]
fn list_sorts_before_it_cuts() {
    assert_lists(
        "list",
        &[
            ("-n 2", "tax cart.3"),
            ("-n 2 --reverse", "logo cart.2"),
            ("-n 3 --sort id", "cart cart.2 cart.3"),
            ("-n 3 --sort title", "cart.2 cart.3 logo"),
            ("-n 2 --sort created", "sale logo"),
            ("-n 2 --all --sort updated", "cart.1 rules"),
        ],
    );
}

#[test]
fn ready_has_filters_and_orders() {
    assert_lists(
        "ready",
        &[
            ("", "cart cart.2 logo"),
            ("-l api", "cart.2"),
            ("-u -p 1", "cart"),
            ("-a alice", "logo"),
            ("--parent shop-cart", "cart.2"),
            ("--include-deferred", "cart sale cart.2 logo"),
            ("--include-deferred --sort oldest", "cart cart.2 logo sale"),
        ],
    );
}

#[test]
fn a_list_that_was_cut_says_so_with_the_true_total() {
    let repo = tracker();
    let mut beads: Vec<_> = (0..130)
        .map(|n| json!({"id": format!("t-{n}"), "title": "x", "labels": ["a"]}))
        .collect();
    beads.push(json!({"id": "t-later", "title": "y", "defer_until": "2099-01-01T00:00:00Z"}));
    repo.import(&beads);
    for (line, shown, total) in [
        ("list", 50, 131),
        ("ready", 100, 130),
        ("ready -n 5 -l a", 5, 130),
        ("list -n 7 --title x", 7, 130),
    ] {
        let (text, json) = (
            repo.bd(&words(line)),
            repo.bd(&words(&format!("{line} --json"))),
        );
        assert_eq!(
            (
                text.stdout.lines().count(),
                column(&json.json(), "id").len()
            ),
            (shown, shown)
        );
        for run in [text, json] {
            assert_has(&run.stderr, &format!("showing {shown} of {total}"));
        }
    }
    let whole = repo.bd(&words("ready -n 0"));
    assert_eq!(
        (whole.stdout.lines().count(), whole.stderr.as_str()),
        (130, "")
    );
}
