//! Finding what the project already knows: partial matches, `similar`, duplicates, and what a
//! worker is reminded of.

use serde_json::{Value, json};

use crate::support::{Dir, assert_fields, assert_has, column, records, sorted, tracker, words};
use crate::workshop::{WRITES, solo};

fn with_history(repo: Dir) -> Dir {
    repo.import(&[
        json!({"id": "t-old", "title": "Retry failed uploads with backoff", "status": "closed",
            "close_reason": "Three retries, then give up", "description": "Uploads time out on slow links."}),
        json!({"id": "t-new", "title": "Uploads time out behind a proxy", "description": "A retry would help."}),
        json!({"id": "t-other", "title": "Draw the logo", "status": "closed"}),
        json!({"id": "t-cjk", "title": "上传失败时重试三次"}),
    ]);
    repo.bd(&[
        "remember",
        "Uploads go through the proxy on port 3128",
        "--key",
        "proxy",
    ]);
    repo.advance_minutes(1);
    repo.bd(&["remember", "Marketing owns the colours", "--key", "colours"]);
    repo
}

fn names(list: &Value) -> Vec<&str> {
    let name = |entry| {
        Value::get(entry, "id")
            .or(entry.get("key"))
            .and_then(Value::as_str)
    };
    list.as_array().unwrap().iter().filter_map(name).collect()
}

#[test]
fn a_sentence_finds_partial_matches_after_the_whole_ones_and_says_what_is_hidden() {
    let repo = with_history(tracker());
    let asked = repo.bd(&words("search what did we decide about retries? --json"));
    assert_eq!(names(&asked.json()), ["t-new"]);
    assert_fields(
        &asked.json()[0],
        json!({"match": "partial", "ranked_by": "bm25"}),
    );
    assert_has(&asked.stderr, "leaves out 1 finished bead; add --all");
    let all = repo.bd(&words(
        "search what did we decide about retries? --all --json",
    ));
    assert_eq!(
        (names(&all.json()), all.stderr.as_str()),
        (vec!["t-old", "t-new"], "")
    );

    let mixed = repo.json(&words("search proxy retry --all"));
    assert_eq!(names(&mixed), ["t-new", "t-old", "proxy"]);
    assert_eq!(
        [&mixed[0]["match"], &mixed[1]["match"]],
        [&Value::Null, &json!("partial")]
    );
    assert_has(
        &repo.bd(&words("search proxy retry --all")).stdout,
        "Partial matches, ranked by words alone",
    );
    assert_eq!(
        names(&repo.json(&words("search proxy retry --all --exact"))),
        ["t-new"]
    );
    assert_eq!(repo.json(&words("search proxy retry -t bug")), json!([]));
    assert_has(
        &repo.bd(&words("search backoff --json")).stderr,
        "1 finished bead",
    );
    assert_eq!(names(&repo.json(&["search", "为什么要重试"])), ["t-cjk"]);
    for odd in ["retry AND NOT \"", "retry* NEAR(a b)", "the of", "* *"] {
        assert!(repo.json(&["search", odd]).is_array());
    }
}

#[test]
fn similar_ranks_finished_beads_and_memories_by_an_id_or_a_text() {
    let repo = with_history(tracker());
    assert_eq!(
        names(&repo.json(&words("similar t-new"))),
        ["t-old", "proxy"]
    );
    assert_eq!(
        names(&repo.json(&words("similar backoff for uploads --no-memories"))),
        ["t-old", "t-new"]
    );
    assert_eq!(
        names(&repo.json(&words("similar uploads --status open --no-memories"))),
        ["t-new"]
    );
    assert_eq!(repo.error(&words("similar t-nosuch"))["code"], "not_found");
    assert_eq!(
        repo.json(&words("similar new")),
        repo.json(&words("similar t-new"))
    );
    assert_eq!(repo.json(&words("similar ne")), json!([]));
    assert_has(&repo.refused(&words("similar of the")), "no words");
    repo.bd(&words("delete t-old --force"));
    assert_eq!(names(&repo.json(&words("similar t-new"))), ["proxy"]);
}

#[test]
fn create_notes_an_unfinished_bead_with_nearly_its_title_and_builds_no_search_index() {
    let repo = tracker();
    let old = repo.new_bead(&["Retry failed uploads on slow links"]);
    let noted = |title: &str| {
        let made = repo.bd(&["create", title, "--dry-run"]);
        made.stderr
            .contains(&format!("{old} (open) has nearly this title"))
    };
    for title in [
        "retry failed upload on a slow link",
        "Retry uploads on slow links",
        "Always retry failed uploads on slow links",
    ] {
        assert!(noted(title), "{title}");
    }
    for title in [
        "Retry failed uploads on slow links 2",
        "Retry uploads",
        "Do not retry failed uploads on slow links",
        "Log failed downloads on slow links",
    ] {
        assert!(!noted(title), "{title}");
    }
    repo.bd(&["update", &old, "--title", "Paint the shed"]);
    assert!(noted("Paint shed") && !noted("Retry failed uploads on slow links"));
    repo.bd(&["close", &old]);
    assert!(!noted("Paint the shed"));
    let files = std::fs::read_dir(repo.path.join(".git/beads")).unwrap();
    assert!(
        !files
            .flatten()
            .any(|file| file.file_name().to_string_lossy().starts_with("search"))
    );
}

#[test]
fn find_duplicates_lists_likely_pairs_and_closes_nothing() {
    let repo = tracker();
    repo.import(&[
        json!({"id": "t-a", "title": "Login fails on Safari", "description": "The cookie is dropped."}),
        json!({"id": "t-b", "title": "Safari login failing", "description": "Its cookie gets dropped."}),
        json!({"id": "t-c", "title": "Login fails on Safari", "status": "closed"}),
        json!({"id": "t-d", "title": "Safari icon is blurred"}),
    ]);
    for epic in ["t-e", "t-f"] {
        repo.bd(&["create", epic, "--id", epic]);
        assert_eq!(
            repo.bd(&["create", "Write tests", "--parent", epic]).stderr,
            ""
        );
    }
    let (tip, found) = (repo.tip(), repo.json(&["find-duplicates"]));
    assert_fields(
        &found,
        json!({"count": 1, "method": "mechanical", "threshold": 0.5}),
    );
    assert_fields(
        &found["pairs"][0],
        json!({"issue_a_id": "t-a", "issue_b_id": "t-b"}),
    );
    assert_eq!(
        repo.json(&words("find-duplicates --threshold 1"))["count"],
        0
    );
    assert_eq!(repo.tip(), tip);
    repo.bd(&words("dep relate t-a t-b"));
    assert_eq!(repo.json(&["find-duplicates"])["count"], 0);
}

#[test]
fn context_recalls_a_few_closed_beads_and_memories_within_a_budget() {
    let repo = with_history(tracker());
    let recalled = &repo.json(&words("context t-new"))["recalled"];
    assert_eq!(
        [names(&recalled["beads"]), names(&recalled["memories"])],
        [["t-old"], ["proxy"]]
    );
    assert!(repo.json(&words("context t-cjk")).get("recalled").is_none());
    repo.bd(&words("close t-cjk"));
    assert_has(
        &repo.bd(&words("ready --claim --context")).stdout,
        "  - Three retries, then give up",
    );

    let long = "uploads proxy ".repeat(2000);
    let wordy = |number| json!({"id": format!("t-{number}"), "title": "Uploads time out", "status": "closed", "close_reason": long});
    repo.import(&(0..20).map(wordy).collect::<Vec<_>>());
    for number in 0..5 {
        repo.bd(&["remember", &long, "--key", &format!("long-{number}")]);
    }
    assert!(repo.bd(&words("context t-new")).stdout.len() < 2600);
}

#[test]
fn a_workers_brief_recalls_them_too_and_each_only_once() {
    let repo = with_history(solo(&[]));
    repo.work("t-new --land", WRITES, 0);
    let brief = repo.brief("t-new", 1);
    assert_has(&brief, "t-old (closed): Retry failed uploads");
    assert_eq!(
        (brief.matches("port 3128").count(), brief.contains("logo")),
        (1, false)
    );
}

#[test]
fn prime_puts_first_the_memories_about_the_work_in_hand() {
    let repo = with_history(tracker());
    let is_proxy_first = || {
        let text = repo.bd(&["prime"]).stdout;
        text.find("- proxy:").unwrap() < text.find("- colours:").unwrap()
    };
    assert!(is_proxy_first());
    repo.bd(&["claim", &repo.new_bead(&["Choose colours"])]);
    assert!(!is_proxy_first());
}

#[test]
fn an_expired_memory_is_told_nowhere_and_is_not_lost() {
    let repo = with_history(tracker());
    let remember = |more: &[&str]| {
        repo.attempt(
            &[
                &[
                    "remember",
                    "The proxy drops uploads today",
                    "--key",
                    "outage",
                ],
                more,
            ]
            .concat(),
        )
    };
    assert_has(
        &remember(&["--until", "2001-01-01"]).failed().stderr,
        "expired already",
    );
    remember(&["--until", "+1h"]).ok();
    let told = |repo: &Dir| {
        [
            "prime",
            "memories",
            "search proxy",
            "search proxy trouble",
            "similar t-new",
            "context t-new",
        ]
        .map(|line| repo.bd(&words(line)).stdout.contains("outage"))
    };
    assert_eq!(told(&repo), [true; 6]);
    repo.advance_minutes(61);
    assert_eq!(told(&repo), [false; 6]);
    assert!(repo.json(&words("memories --all"))["outage"].is_string());
    let copy = repo.root().tracker("copy");
    copy.import(&records(&repo.bd(&words("export --all")).stdout));
    assert_eq!(told(&copy), [false; 6]);
    remember(&[]).ok();
    assert_eq!(told(&repo), [true; 6]);
}

#[test]
fn ready_by_impact_puts_first_what_most_waits_for() {
    let repo = solo(&[
        "t-a -p 0",
        "t-b -p 3",
        "t-c -p 2",
        "t-d --deps t-b",
        "t-e --deps t-d,t-b",
        "t-f --deps t-c",
        "t-g --deps t-c",
    ]);
    repo.bd(&words("create part --parent t-e"));
    repo.bd(&words("close t-g --force"));
    let ready = repo.json(&words("ready --sort impact"));
    assert_eq!(column(&ready, "id"), ["t-b", "t-c", "t-a"]);
    assert_eq!(
        [0, 1, 2].map(|at| ready[at]["unblocks"].as_u64().unwrap()),
        [3, 1, 0]
    );
    assert_has(
        &repo.bd(&words("ready --sort impact")).stdout,
        "unblocks 3 beads",
    );
    assert_eq!(
        sorted(repo.ids(&words("ready --sort impact --claim"))),
        ["t-b"]
    );
    repo.bd(&words("create part --parent t-c -p 4"));
    assert_eq!(repo.ids(&words("ready --sort impact --claim")), ["t-c.1"]);
}
