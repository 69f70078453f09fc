//! What needs a person: the inbox, the digest, and where else they show.

use serde_json::{Value, json};

use crate::clones::exchange;
use crate::support::{Dir, assert_fields, assert_has, column, tracker, words};
use crate::workshop::{WRITES, team};

/// A clone with one item of each kind, in the order of [`KINDS`].
pub fn needy() -> Dir {
    let a = team(&[
        "t-asks",
        "t-waits --deps t-asks",
        "t-code",
        "t-fails",
        "t-both",
        "t-lapsed",
        "t-gated",
    ]);
    a.bd(&["report", "t-asks", "Question: Which **port**?"]);
    a.plan(&[
        "t-plan -t epic --proposed",
        "t-step --proposed --deps parent-child:t-plan",
    ]);
    a.work("--review t-code", WRITES, 1);
    a.advance_minutes(1);
    a.bd(&words("gate create --blocks t-gated"));
    a.plan(&["t-sign -l human"]);
    a.bd(&["fail", "t-fails", "No disk"]);
    a.bd(&["sync"]);
    let b = a.teammate("bob");
    b.bd(&words("update t-both -p 0"));
    a.bd(&words("update t-both -p 4"));
    exchange(&a, &b);
    a.bd(&words("claim t-lapsed --lease 1m --actor carol"));
    a.advance_minutes(5);
    a
}

pub const KINDS: [&str; 8] = [
    "question",
    "proposal",
    "review",
    "gate",
    "human",
    "failure",
    "conflict",
    "expired_lease",
];

#[test]
fn the_inbox_lists_each_need_oldest_first_and_its_commands_settle_it() {
    for choice in [0, 1] {
        let a = needy();
        let items = a.json(&["inbox"]);
        assert_eq!(column(&items, "kind"), KINDS);
        assert_fields(
            &items[0],
            json!({"id": "t-asks", "reason": "Which **port**?", "holds_up": ["t-waits"]}),
        );
        assert_eq!(
            [&items[1]["holds_up"], &items[3]["holds_up"]],
            [&json!(["t-step"]), &json!(["t-gated"])]
        );
        assert_eq!(items[5]["reason"], "No disk");
        assert_has(&a.bd(&["inbox"]).stdout, "$ git bd answer t-asks TEXT");
        for item in items.as_array().unwrap() {
            let command = item["commands"].get(choice).unwrap_or(&item["commands"][0]);
            a.bd(&words(command.as_str().unwrap())[2..]);
        }
        assert_eq!(a.bd(&["inbox"]).stdout, "Nothing needs you.\n");
        assert!(a.ready().contains(&"t-gated".into()));
        assert_eq!(a.status_of("t-step"), ["open", "closed"][choice]);
    }
}

/// B3.
#[test]
fn bare_bd_leads_with_the_inbox_and_status_counts_it() {
    let a = needy();
    let glance = a.bd(&[]).stdout;
    assert!(glance.starts_with("Needs you (8)"), "{glance}");
    assert_has(glance.lines().nth(1).unwrap(), "t-asks");
    assert_eq!(a.json(&["status"])["inbox"], 8);
    assert_eq!(a.json(&[])["inbox"]["total"], 8);
}

#[test]
fn nothing_is_in_the_inbox_before_a_person_can_settle_it() {
    let repo = tracker();
    repo.plan(&["t-first", "t-sign -l human --deps t-first", "t-timed"]);
    repo.bd(&words(
        "gate create --blocks t-timed --type timer --timeout 1h",
    ));
    repo.bd(&words("claim t-first --lease 1h"));
    assert_eq!(repo.json(&["inbox"]), json!([]));
    repo.bd(&["close", "t-first"]);
    assert_eq!(repo.ids(&["inbox"]), ["t-sign"]);
}

#[test]
fn bds_human_commands_work_on_the_inbox() {
    let repo = tracker();
    repo.plan(&[
        "t-asks",
        "t-sign -l human",
        "t-skip -l human",
        "t-idea --proposed",
    ]);
    repo.bd(&["report", "t-asks", "Question: Why?"]);
    assert_eq!(
        repo.ids(&["human", "list"]),
        ["t-asks", "t-idea", "t-sign", "t-skip"]
    );
    for line in [
        "respond t-asks -r Because",
        "respond t-sign -r Signed",
        "dismiss t-skip",
        "dismiss t-idea --reason No",
    ] {
        repo.bd(&words(&format!("human {line}")));
    }
    assert_eq!(
        ["t-asks", "t-sign", "t-skip", "t-idea"].map(|id| repo.close_reason(id)),
        ["", "Responded", "Dismissed", "Rejected: No"]
    );
    assert_eq!(repo.json(&["inbox"]), json!([]));
}

/// B11.
#[test]
fn an_epic_with_open_children_is_ready_only_in_ready_itself() {
    let repo = tracker();
    repo.plan(&["t-epic -t epic", "t-x --deps parent-child:t-epic"]);
    assert_eq!(repo.ready(), ["t-epic", "t-x"]);
    let glance = repo.json(&[]);
    assert_eq!(
        [&glance["ready"], &glance["containers"]].map(|part| column(&part["issues"], "id")),
        [["t-x"], ["t-epic"]]
    );
    assert!(!repo.bd(&["waves"]).stdout.contains("t-epic"));
    let primed = repo.bd(&["prime"]).stdout;
    let (before, epics) = primed
        .split_once("Epics, whose work is in their children")
        .unwrap();
    assert!(
        !before.contains("t-epic") && epics.contains("t-epic"),
        "{primed}"
    );
}

/// B12.
#[test]
fn a_bead_with_the_status_blocked_counts_as_blocked() {
    let repo = tracker();
    repo.plan(&["t-x"]);
    repo.bd(&words("update t-x -s blocked"));
    assert_eq!(repo.ids(&["blocked"]), ["t-x"]);
    assert_eq!(repo.json(&["status"])["summary"]["blocked_issues"], 1);
    assert_eq!(repo.json(&[])["blocked"]["total"], 1);
}

#[test]
fn the_digest_tells_what_closed_landed_is_new_is_stuck_and_is_next() {
    let a = team(&["t-code", "t-chore", "t-idle", "t-old"]);
    a.bd(&["claim", "t-idle"]);
    a.bd(&["close", "t-old"]);
    a.advance_minutes(2 * 24 * 60);
    a.work("--land t-code", WRITES, 0);
    a.acting_as("bob").bd(&words("close t-chore -r Swept"));
    a.bd(&["create", "--id", "t-new", "[x](y) <b> @all"]);
    let digest = a.json(&["digest"]);
    let ids = |digest: &Value, part: &str| column(&digest[part]["issues"], "id").join(" ");
    assert_eq!(
        ["closed", "landed", "new", "stuck", "next"].map(|part| ids(&digest, part)),
        ["t-chore t-code", "t-code", "t-new", "t-idle", "t-new"]
    );
    assert_fields(
        &digest["closed"]["issues"][0],
        json!({"by": "bob", "detail": "Swept"}),
    );
    assert_eq!(
        digest["landed"]["issues"][0]["detail"],
        a.origin().git(&["rev-parse", "main"])[..12]
    );
    assert_eq!(
        a.json(&words("digest --since 1w -n 1"))["closed"]["total"],
        3
    );
    assert_has(&a.bd(&["digest"]).stdout, "@bob");
    assert_has(
        &a.bd(&["digest", "--markdown"]).stdout,
        "- **t-new** \\[x\\](y) \\<b\\> @\u{2060}all",
    );
}

#[test]
fn a_response_or_a_dismissal_decides_nothing_that_it_may_not_mean() {
    let a = needy();
    let (items, tip) = (a.json(&["inbox"]), a.tip());
    let gate = items[3]["id"].as_str().unwrap();
    for id in [gate, "t-code", "t-plan", "t-fails"] {
        assert_has(&a.refused(&["human", "respond", id, "-r", "No"]), id);
    }
    for id in [gate, "t-code"] {
        assert_has(&a.refused(&["human", "dismiss", id]), "Approve it");
    }
    assert_eq!(a.tip(), tip);
}
