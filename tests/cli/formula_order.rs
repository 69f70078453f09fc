//! Order survives each transformation of a formula. Each test pours one and works through it.

use serde_json::{Value, json};

use crate::poured::Poured;
use crate::support::{Dir, tracker};

/// Pours `f`, which may name the other formulas.
#[track_caller]
fn pour(formula: Value, others: &[(&str, Value)]) -> (Dir, Poured) {
    let repo = tracker();
    for (name, other) in others.iter() {
        repo.formula(name, other.clone());
    }
    repo.formula("f", formula);
    let poured = repo.mol("pour f");
    (repo, poured)
}

#[track_caller]
fn order(formula: Value, others: &[(&str, Value)]) -> String {
    let (repo, poured) = pour(formula, others);
    poured.play(&repo)
}

/// The steps `a`, then `x` with these keys, then `z`.
fn between(mut step: Value) -> Value {
    (step["id"], step["needs"]) = (json!("x"), json!(["a"]));
    json!({"steps": [{"id": "a"}, step, {"id": "z", "needs": ["x"]}]})
}

fn expansion(template: Value) -> Value {
    json!({"type": "expansion", "template": template})
}

#[test]
fn each_round_of_a_loop_waits_for_the_whole_round_before() {
    let formula = between(json!({"loop": {"count": 2, "body": [{"id": "p"}, {"id": "q"}]}}));
    assert_eq!(
        order(formula, &[]),
        "a | x.iter1.p x.iter1.q | x.iter2.p x.iter2.q | z"
    );
}

#[test]
fn nested_loops_run_in_turn_and_the_inner_sees_the_outer_variable() {
    let inner = json!({"id": "in", "loop": {"count": "{i}", "body": [{"id": "s"}]}});
    let formula = between(json!({"loop": {"range": "0..2", "var": "i", "body": [inner]}}));
    assert_eq!(
        order(formula, &[]),
        "a | x.iter2.in.iter1.s | x.iter3.in.iter1.s | x.iter3.in.iter2.s | z"
    );
}

#[test]
fn what_needed_a_dropped_step_needs_what_that_needed() {
    assert_eq!(
        order(between(json!({"condition": "{{unset}}"})), &[]),
        "a | z"
    );
    assert_eq!(
        order(
            between(json!({"loop": {"count": 0, "body": [{"id": "s"}]}})),
            &[]
        ),
        "a | z"
    );
    let mut formula =
        between(json!({"condition": "{{unset}}", "children": [{"id": "c", "needs": ["b"]}]}));
    formula["steps"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": "b", "needs": ["a"]}));
    assert_eq!(order(formula, &[]), "a | b | z");
}

#[test]
fn a_loops_gate_holds_even_when_its_first_step_is_dropped() {
    let body = json!([{"id": "p", "condition": "{{unset}}"}, {"id": "q", "needs": ["p"]}]);
    let (repo, poured) = pour(
        between(json!({"gate": {"type": "human"}, "loop": {"count": 1, "body": body}})),
        &[],
    );
    assert_eq!(poured.play(&repo), "a");
    repo.bd(&["gate", "resolve", poured.id("gate-x")]);
    assert_eq!(poured.play(&repo), "x.iter1.q | z");
}

#[test]
fn a_failure_path_stays_one_when_it_is_looped_advised_or_cut() {
    let looped =
        json!({"id": "x", "if_failed": ["a"], "loop": {"count": 1, "body": [{"id": "s"}]}});
    let plain = json!({"id": "x", "if_failed": ["a"]});
    let dropped = json!({"id": "x", "if_failed": ["a"], "condition": "{{unset}}"});
    let before = json!([{"target": "x", "before": {"id": "pre"}}]);
    for (step, advice, expected) in [
        (looped, json!([]), "x.iter1.s | z"),
        (plain, before, "pre | x | z"),
        (dropped, json!([]), "z"),
    ] {
        let formula =
            json!({"steps": [{"id": "a"}, step, {"id": "z", "needs": ["x"]}], "advice": advice});
        let (repo, poured) = pour(formula, &[]);
        assert_eq!(poured.play(&repo), "a");
        repo.bd(&["update", poured.id("a"), "--status", "failed"]);
        assert_eq!(poured.play(&repo), expected);
    }
}

#[test]
fn a_dropped_step_takes_its_whole_failure_path() {
    let steps = json!([
        {"id": "a", "condition": "{{unset}}"}, {"id": "undo", "if_failed": ["a"]}, {"id": "tell", "needs": ["undo"]},
        {"id": "z", "needs": ["a"]},
    ]);
    assert_eq!(order(json!({"steps": steps}), &[]), "z");
}

#[test]
fn a_failure_path_in_a_loop_does_not_hold_the_next_round() {
    let body = json!([{"id": "try"}, {"id": "undo", "if_failed": ["try"]}, {"id": "tell", "needs": ["undo"]}]);
    assert_eq!(
        order(between(json!({"loop": {"count": 2, "body": body}})), &[]),
        "a | x.iter1.try | x.iter2.try | z"
    );
}

#[test]
fn dependents_wait_for_every_end_of_nested_expansions() {
    let others = [
        (
            "outer",
            expansion(json!([{"id": "{target}.p", "expand": "inner"}, {"id": "{target}.q"}])),
        ),
        (
            "inner",
            expansion(json!([{"id": "{target}1"}, {"id": "{target}2", "needs": ["{target}1"]}])),
        ),
    ];
    let expected = "a | x.p1 x.q | x.p2 | z";
    assert_eq!(
        order(between(json!({"expand": "outer"})), &others),
        expected
    );
    for compose in [
        json!({"expand": [{"target": "x", "with": "outer"}]}),
        json!({"map": [{"select": "x*", "with": "outer"}]}),
    ] {
        let mut formula = between(json!({}));
        formula["compose"] = compose;
        assert_eq!(order(formula, &others), expected);
    }
}

#[test]
fn an_expansion_that_keeps_its_targets_id_is_still_awaited_to_its_end() {
    let others = [
        (
            "checked",
            expansion(json!([{"id": "{target}"}, {"id": "check", "needs": ["{target}"]}])),
        ),
        (
            "twice",
            expansion(
                json!([{"id": "{target}", "expand": "checked"}, {"id": "again", "needs": ["{target}"]}]),
            ),
        ),
    ];
    assert_eq!(
        order(between(json!({"expand": "checked"})), &others),
        "a | x | check | z"
    );
    assert_eq!(
        order(between(json!({"expand": "twice"})), &others),
        "a | x | check | again | z"
    );
}

#[test]
fn an_expansions_own_variables_decide_its_conditions() {
    let template =
        json!([{"id": "on", "condition": "{{v}}"}, {"id": "off", "condition": "!{{v}}"}]);
    for (value, expected) in [
        ("", "a | off | z"),
        ("No", "a | off | z"),
        ("lint", "a | on | z"),
    ] {
        let formula = between(json!({"expand": "e", "expand_vars": {"v": value}}));
        assert_eq!(
            order(formula, &[("e", expansion(template.clone()))]),
            expected
        );
    }
}

#[test]
fn advice_is_awaited_on_both_sides_is_inherited_and_goes_with_its_target() {
    let advice = json!([{"target": "x*", "before": {"id": "pre-{step.id}"}, "after": {"id": "post-{step.id}"}}]);
    let others = [
        ("aspect", json!({"type": "aspect", "advice": advice})),
        ("parent", json!({"advice": advice})),
    ];
    for (step, expected) in [
        (json!({}), "a | pre-x | x | post-x | z"),
        (json!({"condition": "{{unset}}"}), "a | z"),
        (
            json!({"loop": {"count": 1, "body": [{"id": "s"}]}}),
            "a | pre-x.iter1.s | x.iter1.s | post-x.iter1.s | z",
        ),
    ] {
        for (key, value) in [
            ("compose", json!({"aspects": ["aspect"]})),
            ("extends", json!(["parent"])),
        ] {
            let mut formula = between(step.clone());
            formula[key] = value;
            assert_eq!(order(formula, &others), expected);
        }
    }
}

#[test]
fn a_branch_orders_loops_even_of_no_rounds() {
    for (count, expected) in [(1, "a | x.iter1.s | z"), (0, "a | z")] {
        let steps = json!([{"id": "a"}, {"id": "x", "loop": {"count": count, "body": [{"id": "s"}]}}, {"id": "z"}]);
        let compose = json!({"branch": [{"from": "a", "steps": ["x"], "join": "z"}]});
        assert_eq!(
            order(json!({"steps": steps, "compose": compose}), &[]),
            expected
        );
    }
}

#[test]
fn a_parent_holds_its_children_and_is_held_by_them() {
    let formula = between(json!({"children": [{"id": "c"}, {"id": "d", "needs": ["c"]}]}));
    assert_eq!(order(formula, &[]), "a | c | d | x | z");
}

#[test]
fn waits_for_covers_the_children_that_a_step_makes_later() {
    let waiter =
        |id: &str| json!({"id": id, "needs": ["spawn"], "waits_for": format!("{id}-children")});
    let (repo, poured) = pour(
        json!({"steps": [{"id": "spawn"}, waiter("all"), waiter("any")]}),
        &[],
    );
    assert_eq!(poured.ready(&repo), "spawn");
    let [one, two] =
        ["one", "two"].map(|title| repo.new_bead(&[title, "--parent", poured.id("spawn")]));
    for (closed, any, all) in [
        (poured.id("spawn"), false, false),
        (&one, true, false),
        (&two, true, true),
    ] {
        repo.bd(&["close", closed]);
        let ready = repo.ready();
        assert_eq!(
            ["any", "all"].map(|name| ready.iter().any(|id| id == poured.id(name))),
            [any, all]
        );
    }
}
