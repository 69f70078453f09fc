//! Each transition, made by every route that can make it, meets the same guards, has the same
//! consequences and makes the same use of the remote.
//!
//! Every case starts from two clones that share the open bead `t-x`. Alice makes the transition.

use serde_json::{Value, json};

use crate::clones::{exchange, project};
use crate::support::{BINARY, Dir, assert_fields, assert_has, words};

#[derive(Clone, Copy, Debug)]
enum Route {
    Command(&'static str),
    Batch(&'static str),
    /// A tool, and its arguments apart from the id.
    Mcp(&'static str, &'static str),
    /// Alice runs these commands, syncs, and takes the last of them back.
    Undo(&'static [&'static str]),
}
use Route::{Batch, Command, Mcp, Undo};

#[derive(Default)]
struct Case {
    /// Alice's commands, after which the clones sync.
    given: &'static [&'static str],
    /// Bob's commands, which alice has not fetched.
    meanwhile: &'static [&'static str],
    /// Alice fetches those after all.
    fetched: bool,
    routes: &'static [Route],
    refused: bool,
    /// A part of the error, or of the notes.
    says: &'static str,
    /// Fields of beads afterwards, by id. `holder` is the actor of the claim in force, and
    /// `comment` the last comment.
    then: Value,
    /// Whether the remote has the change when the command returns.
    pushes: bool,
}

/// Returns whether it was refused, and its error and notes.
fn take(alice: &Dir, route: Route) -> (bool, String) {
    let run = match route {
        Command(line) => alice.attempt(&words(line)),
        Batch(lines) => alice.run(BINARY, &["batch"], lines.as_bytes()),
        Undo(_) => alice.attempt(&["undo"]),
        Mcp(tool, arguments) => {
            let mut arguments: Value = serde_json::from_str(arguments).unwrap();
            arguments["id"] = "t-x".into();
            let answer = alice.try_tool(tool, arguments);
            return (
                answer.failed,
                if answer.failed {
                    answer.value.to_string()
                } else {
                    answer.notes
                },
            );
        }
    };
    (run.code != Some(0), run.stderr)
}

fn check(case: &Case) {
    for &route in case.routes {
        println!("{route:?}");
        let alice = project();
        let gate = json!({
            "id": "t-x", "title": "Work", "issue_type": "gate", "await_type": "timer", "timeout": 3_600_000_000_000_i64,
            "created_at": alice.now().to_rfc3339(), "updated_at": (alice.now() + chrono::TimeDelta::seconds(30)).to_rfc3339(),
        });
        alice.root().write("gate.jsonl", gate.to_string());
        let undone = if let Undo(lines) = route { lines } else { &[] };
        for line in ["init --prefix t", "create Work --id t-x", "sync"]
            .iter()
            .chain(case.given)
            .chain(undone)
        {
            alice.bd(&words(line));
        }
        alice.bd(&["sync"]);
        if !case.meanwhile.is_empty() {
            let bob = alice.teammate("bob");
            for line in case.meanwhile {
                bob.bd(&words(line));
            }
            if case.fetched {
                exchange(&bob, &alice);
            }
        }
        let before = alice.origin().tip();

        let (refused, said) = take(&alice, route);
        assert_eq!(refused, case.refused, "{said}");
        assert_has(&said, case.says);
        assert_eq!(alice.origin().tip() != before, case.pushes);
        if case.pushes {
            assert_eq!(alice.origin().tip(), alice.tip());
        }
        for (id, expected) in case.then.as_object().unwrap() {
            let mut bead = alice.show(id);
            bead["holder"] = bead["claim"]["actor"].clone();
            bead["confirmed"] = bead["claim"]["confirmed"].clone();
            bead["comment"] = bead["comments"]
                .as_array()
                .and_then(|all| all.last())
                .map(|last| &last["text"])
                .cloned()
                .into();
            bead["waits_for"] = bead["dependencies"][0]["id"].clone();
            assert_fields(&bead, expected.clone());
        }
    }
}

const UPDATE_TO_IN_PROGRESS: [Route; 3] = [
    Command("update t-x -s in_progress"),
    Batch("update t-x status=in_progress"),
    Mcp("update", r#"{"status": "in_progress"}"#),
];
const CLAIM: [Route; 4] = [
    Command("claim t-x"),
    Command("start t-x"),
    Command("update t-x --claim"),
    Mcp("claim", "{}"),
];
const DISPATCH: [Route; 3] = [
    Command("update t-x -s in_progress -a cy"),
    Batch("update t-x status=in_progress assignee=cy"),
    Mcp("update", r#"{"status": "in_progress", "assignee": "cy"}"#),
];
const CLOSE: [Route; 5] = [
    Command("close t-x"),
    Command("done t-x"),
    Command("todo done t-x"),
    Batch("close t-x"),
    Mcp("close", "{}"),
];
const UPDATE_TO_CLOSED: [Route; 3] = [
    Command("update t-x -s closed"),
    Batch("update t-x status=closed"),
    Mcp("update", r#"{"status": "closed"}"#),
];

#[test]
fn starting_a_bead_is_a_confirmed_claim() {
    let others = &[
        Command("ready --claim"),
        Command("update t-x -s in_progress -a alice"),
        Undo(&["claim t-x", "unclaim t-x"]),
        Undo(&["claim t-x", "close t-x"]),
    ];
    for routes in [&CLAIM[..], &UPDATE_TO_IN_PROGRESS, others] {
        let then = json!({"t-x": {"status": "in_progress", "assignee": "alice", "holder": "alice", "confirmed": true}});
        check(&Case {
            routes,
            then,
            pushes: true,
            ..Case::default()
        });
    }
}

#[test]
fn anothers_live_claim_refuses_a_claim_and_a_dispatch() {
    for routes in [&CLAIM[..], &UPDATE_TO_IN_PROGRESS, &DISPATCH] {
        let (meanwhile, then) = (
            &["claim t-x"],
            json!({"t-x": {"assignee": "bob", "holder": "bob"}}),
        );
        check(&Case {
            meanwhile,
            routes,
            refused: true,
            says: "already claimed by bob",
            then,
            ..Case::default()
        });
    }
    let (routes, then) = (
        &[Undo(&["claim t-x", "unclaim t-x"])],
        json!({"t-x": {"holder": "bob"}}),
    );
    check(&Case {
        meanwhile: &["claim t-x"],
        routes,
        refused: true,
        then,
        ..Case::default()
    });
}

#[test]
fn force_takes_anothers_claim() {
    check(&Case {
        meanwhile: &["claim t-x"],
        routes: &[
            Command("claim t-x -f"),
            Command("update t-x --claim --force"),
            Command("update t-x -s in_progress --force"),
        ],
        says: "Took over from bob by force.",
        then: json!({"t-x": {"holder": "alice", "comment": "Took over from bob by force."}}),
        pushes: true,
        ..Case::default()
    });
}

#[test]
fn a_blocked_bead_refuses_a_claim_and_warns_an_update() {
    let (given, says) = (
        &["create Blocker --id t-b --deps blocks:t-x"],
        "waits for t-b",
    );
    check(&Case {
        given,
        routes: &CLAIM,
        refused: true,
        says,
        then: json!({"t-x": {"status": "open"}}),
        ..Case::default()
    });
    let then = json!({"t-x": {"holder": "alice"}});
    check(&Case {
        given,
        routes: &UPDATE_TO_IN_PROGRESS,
        says,
        then,
        pushes: true,
        ..Case::default()
    });
}

#[test]
fn starting_a_bead_for_someone_else_is_a_dispatch() {
    for routes in [
        &DISPATCH[..],
        &[Undo(&[
            "update t-x -s in_progress -a cy",
            "update t-x -s open",
        ])],
    ] {
        let then = json!({"t-x": {"status": "in_progress", "assignee": "cy", "holder": null}});
        check(&Case {
            routes,
            then,
            pushes: true,
            ..Case::default()
        });
    }
    check(&Case {
        meanwhile: &["update t-x -s in_progress -a alice"],
        routes: &CLAIM,
        then: json!({"t-x": {"holder": "alice", "comment": null}}),
        pushes: true,
        ..Case::default()
    });
}

#[test]
fn ending_anothers_claim_says_so_and_leaves_a_comment() {
    let others = &[
        Command("assign t-x cy"),
        Command("defer t-x"),
        Command("update t-x -s open"),
        Command("unclaim t-x --force"),
        Command("fail t-x --force broke"),
        Command("handoff t-x --to cy --force yours"),
        Command("duplicate t-x --of t-y"),
        Batch("update t-x assignee=cy"),
        Mcp("update", r#"{"status": "deferred"}"#),
    ];
    for routes in [&CLOSE[..], &UPDATE_TO_CLOSED, others] {
        check(&Case {
            given: &["create Other --id t-y"],
            meanwhile: &["claim t-x"],
            fetched: true,
            routes,
            says: "Ended the claim of bob.",
            then: json!({"t-x": {"holder": null, "comment": "Ended the claim of bob."}}),
            pushes: true,
            ..Case::default()
        });
    }
}

#[test]
fn the_end_of_a_lease_reaches_the_remote() {
    let others = &[
        Command("assign t-x cy"),
        Command("defer t-x"),
        Command("unclaim t-x"),
        Command("supersede t-x --with t-y"),
        Undo(&[]),
    ];
    let given = &["create Other --id t-y", "claim t-x --lease 30m"];
    for routes in [&CLOSE[..], &UPDATE_TO_CLOSED, others] {
        let then = json!({"t-x": {"holder": null, "comment": null}});
        check(&Case {
            given,
            routes,
            then,
            pushes: true,
            ..Case::default()
        });
    }
    let leaving = &[
        Command("delete t-x --force"),
        Command("update t-x --ephemeral"),
    ];
    check(&Case {
        given,
        routes: leaving,
        then: json!({}),
        pushes: true,
        ..Case::default()
    });
}

#[test]
fn finishing_ones_own_claim_with_no_lease_needs_no_remote() {
    for routes in [&CLOSE[..], &UPDATE_TO_CLOSED] {
        check(&Case {
            given: &["claim t-x"],
            routes,
            then: json!({"t-x": {"status": "closed"}}),
            ..Case::default()
        });
    }
}

#[test]
fn each_guard_refuses_a_close_and_warns_an_update() {
    let guards: [(&[&str], &str); 4] = [
        (
            &["create Blocker --id t-b --deps blocks:t-x"],
            "it is blocked by open issues: t-b",
        ),
        (
            &["update t-x -t epic", "create Child --parent t-x"],
            "the epic has open children: t-x.1",
        ),
        (&["update t-x -s pinned"], "it is pinned"),
        (&["import ../gate.jsonl"], "the gate is still shut"),
    ];
    for (given, says) in guards {
        check(&Case {
            given,
            routes: &CLOSE,
            refused: true,
            says,
            then: json!({"t-x": {"closed_at": null}}),
            ..Case::default()
        });
        for routes in [
            &UPDATE_TO_CLOSED[..],
            &[Undo(&["close t-x --force", "update t-x -s open"])],
        ] {
            // An undo closes a bead that is open by then, and no longer pinned.
            if matches!(routes[0], Undo(_)) && says.contains("pinned") {
                continue;
            }
            check(&Case {
                given,
                routes,
                says,
                then: json!({"t-x": {"status": "closed"}}),
                ..Case::default()
            });
        }
    }
}

#[test]
fn missing_evidence_refuses_every_close() {
    for routes in [
        &CLOSE[..],
        &UPDATE_TO_CLOSED,
        &[Command("close t-x --force")],
    ] {
        check(&Case {
            given: &[
                "config set close.require-evidence true",
                "update t-x --acceptance works",
            ],
            routes,
            refused: true,
            says: "requires evidence",
            then: json!({"t-x": {"status": "open"}}),
            ..Case::default()
        });
    }
}

#[test]
fn finishing_the_last_step_closes_its_molecule() {
    let undo = &[Undo(&["close t-x", "reopen t-m", "reopen t-x"])];
    for routes in [&CLOSE[..], &UPDATE_TO_CLOSED, undo] {
        check(&Case {
            given: &[
                "create Flow --id t-m -t molecule",
                "update t-x --parent t-m",
            ],
            routes,
            says: "closed t-m too",
            then: json!({"t-x": {"status": "closed"}, "t-m": {"status": "closed"}}),
            ..Case::default()
        });
    }
}

#[test]
fn finishing_as_a_duplicate_passes_the_dependents_on() {
    check(&Case {
        given: &[
            "create Other --id t-y",
            "create Waiter --id t-w --deps t-x",
            "dep add t-x t-y -t duplicates",
        ],
        routes: &[
            Command("duplicate t-x --of t-y"),
            Command("close t-x -r Duplicate"),
            Batch("close t-x duplicate of the other"),
            Mcp("close", r#"{"reason": "Duplicate of t-y"}"#),
            Undo(&[
                "duplicate t-x --of t-y",
                "dep remove t-w t-y",
                "dep add t-w t-x",
                "reopen t-x",
            ]),
        ],
        says: "t-w now depends on t-y",
        then: json!({"t-x": {"status": "closed"}, "t-w": {"waits_for": "t-y", "dependency_count": 1}}),
        ..Case::default()
    });
}

#[test]
fn a_change_to_what_is_already_so_says_that_and_commits_nothing() {
    for routes in [&CLOSE[..], &UPDATE_TO_CLOSED] {
        let then = json!({"t-x": {"close_reason": "First"}});
        check(&Case {
            given: &["close t-x -r First"],
            routes,
            says: "t-x was already",
            then,
            ..Case::default()
        });
    }
    for routes in [&CLAIM[..], &UPDATE_TO_IN_PROGRESS] {
        let then = json!({"t-x": {"holder": "alice"}});
        check(&Case {
            given: &["claim t-x"],
            routes,
            says: "t-x was already",
            then,
            ..Case::default()
        });
    }
}
