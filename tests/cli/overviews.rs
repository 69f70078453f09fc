//! The commands that count, sum up and query, and the short forms of every list.

use serde_json::json;

use crate::support::{assert_fields, assert_has, column, shop, words};

#[test]
fn count_includes_finished_beads_and_groups_them() {
    let repo = shop();
    repo.new_bead(&words("wisp --ephemeral"));
    assert_eq!(repo.bd(&["count"]).stdout, "9\n");
    assert_eq!(repo.json(&words("count -l api"))["count"], 3);
    for (by, group, count) in [
        ("status", "open", 5),
        ("priority", "P0", 2),
        ("type", "feature", 2),
        ("assignee", "(unassigned)", 7),
        ("label", "(no labels)", 4),
    ] {
        let result = repo.json(&["count", &format!("--by-{by}")]);
        assert_eq!(result["total"], 9);
        assert!(
            result["groups"]
                .as_array()
                .unwrap()
                .contains(&json!({"group": group, "count": count})),
            "{result}"
        );
    }
}

#[test]
fn status_agrees_with_the_lists() {
    let repo = shop();
    let summary = json!({"total_issues": 9, "open_issues": 5, "in_progress_issues": 1, "closed_issues": 1,
        "blocked_issues": repo.ids(&["blocked"]).len(), "ready_issues": repo.ready().len(), "deferred_issues": 1,
        "pinned_issues": 1, "epics_eligible_for_closure": 0, "average_lead_time_hours": 432.0});
    assert_fields(&repo.json(&["stats"])["summary"], summary);
    assert_eq!(
        repo.json(&words("status --assigned"))["summary"]["total_issues"],
        1
    );
    assert_fields(
        &repo.json(&words("epic status"))[0],
        json!({"total_children": 3, "closed_children": 1}),
    );
    assert_eq!(
        repo.ids(&words("children shop-cart")),
        ["shop-cart.1", "shop-cart.2", "shop-cart.3"]
    );
    assert_eq!(
        (
            repo.json(&["info"])["issue_count"].take(),
            repo.json(&["where"])["prefix"].take()
        ),
        (json!(9), json!("t"))
    );
}

#[test]
fn stale_lists_the_longest_untouched_first() {
    let repo = shop();
    repo.bd(&words("note shop-cart.2 touched"));
    assert_eq!(
        column(&repo.json(&words("stale -d 34")), "id"),
        ["shop-cart", "shop-cart.3", "shop-tax"]
    );
    assert_eq!(repo.ids(&words("stale -s in_progress")), ["shop-tax"]);
}

#[test]
fn queries_follow_bds_grammar() {
    let repo = shop();
    for (query, expected) in [
        ("type=bug or type=feature AND priority>0", "cart.2 tax"),
        ("(type=bug OR type=feature) and NOT label=web", "tax"),
        ("status=closed", "cart.1"),
        ("label=api", "cart.2 tax"),
        ("label=none AND assignee!=none", "logo"),
        ("parent=shop-cart AND priority<=P1", "cart.3"),
        (
            "title=\"CART page\" OR desc=guests OR notes=euros",
            "cart cart.2 tax",
        ),
        ("id=\"shop-cart.*\"", "cart.2 cart.3"),
        ("metadata.points=3 AND has_metadata_key=team", "tax"),
        ("created=2026-12-06", "logo"),
        ("updated_at<36d", "cart cart.2"),
        ("closed>\"2026-12-20 08:00\"", "cart.1"),
        ("ephemeral=true", ""),
    ] {
        assert_eq!(
            repo.ids(&["query", query]).join(" ").replace("shop-", ""),
            expected,
            "{query}"
        );
    }
    for (query, cause) in [
        ("colour=red", "unknown field"),
        ("type=bug priority=1", "expected AND or OR"),
        ("(type=bug", "expected \")\""),
        ("title>a", "only = and !="),
        ("created>soon", "as a date"),
    ] {
        assert_has(&repo.refused(&["query", query]), cause);
    }
}

#[test]
fn every_list_has_a_brief_form_and_one_with_chosen_fields() {
    let repo = shop();
    for line in [
        "list",
        "ready",
        "blocked",
        "children shop-cart",
        "search cart",
        "query priority<3",
        "stale",
        "todo",
        "dep list shop-cart.3",
        "dep tree shop-cart.3",
        "show shop-cart",
    ] {
        let run = |flags: &str| repo.bd(&words(&format!("{line} {flags}")));
        let (whole, brief) = (run("--json").json(), run("--json --brief").json());
        let ids = column(&whole, "id");
        assert_eq!(column(&brief, "id"), ids, "{line}");
        assert_fields(
            &brief[0],
            json!({"title": whole[0]["title"], "depth": whole[0]["depth"], "created_at": null}),
        );
        assert_eq!(
            run("--json --fields id,type").json()[0],
            json!({"id": ids[0], "type": whole[0]["issue_type"]})
        );
        assert_eq!(
            run("--fields id").stdout.lines().collect::<Vec<_>>(),
            ids,
            "{line}"
        );
        assert_eq!(run("--brief").stdout.lines().count(), ids.len(), "{line}");
    }
}
