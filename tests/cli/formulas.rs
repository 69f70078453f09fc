//! Reading and cooking formulas: files, variables, errors and limits.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::corpus::shared;
use crate::support::{assert_fields, assert_has, column, tracker, words};

#[test]
fn the_examples_pour_in_one_commit_each_and_run_in_order() {
    let repo = tracker();
    repo.add_examples();
    assert_eq!(
        column(&repo.json(&["formula", "list"]), "name"),
        ["bugfix", "release", "review"]
    );
    let commits = repo.commits();
    let (fix, release) = (
        repo.mol("pour bugfix --var bug=rounding"),
        repo.mol("pour release --var version=1.4.0"),
    );
    assert_eq!(repo.commits(), commits + 2);
    assert_eq!(
        fix.play(&repo),
        "reproduce | fix.draft | fix.review.iter1.read | search"
    );
    assert_eq!(release.play(&repo), "bump | notes test");
    repo.bd(&["gate", "resolve", release.id("gate-publish")]);
    assert_eq!(release.play(&repo), "publish | announce");
    assert_fields(
        &repo.show(&release.root),
        json!({"status": "closed", "description": "Release 1.4.0"}),
    );
    assert_has(
        &repo.refused(&words("mol pour review")),
        "it is an expansion",
    );
    repo.assert_round_trip();
}

#[test]
fn a_variable_reaches_every_field_and_a_missing_one_makes_nothing() {
    let repo = tracker();
    let step = json!({
        "id": "s", "title": "T{{v}} {{other}}", "description": "{{v}}", "notes": "{{v}}", "assignee": "{{v}}",
        "labels": ["{{v}}"], "metadata": {"k": "{{v}}", "deep": ["{{v}}"]},
        "gate": {"type": "gh:pr", "id": "{{v}}", "timeout": "{{v}}s"},
    });
    repo.formula(
        "f",
        json!({"vars": {"v": {"required": true}}, "steps": [step]}),
    );
    let tip = repo.tip();
    assert_has(&repo.refused(&words("mol pour f")), "--var v=VALUE");
    assert_eq!(repo.tip(), tip);
    let poured = repo.mol("pour f --var v=7");
    let fields = json!({
        "title": "T7 {{other}}", "description": "7", "notes": "7", "assignee": "7", "labels": ["7"],
        "metadata": {"k": "7", "deep": ["7"]},
    });
    assert_fields(&repo.show(poured.id("s")), fields);
    assert_fields(
        &repo.show(poured.id("gate-s")),
        json!({"await_id": "7", "timeout": 7_000_000_000u64}),
    );
}

#[test]
fn enums_and_patterns_are_enforced_and_ranges_see_variables() {
    let repo = tracker();
    let vars = json!({"to": {"enum": ["dev", "prod"], "default": "dev"}, "n": {"pattern": "^[1-3]$", "default": "1"}});
    let body = json!([{"id": "s", "title": "{i} {{to}}"}]);
    repo.formula(
        "f",
        json!({"vars": vars, "steps": [{"id": "l", "loop": {"range": "2..{{n}}+1", "var": "i", "body": body}}]}),
    );
    assert_has(
        &repo.refused(&words("mol pour f --var to=moon")),
        "one of dev, prod",
    );
    assert_has(&repo.refused(&words("mol pour f --var n=4")), "^[1-3]$");
    assert_eq!(
        column(
            &repo.json(&words("cook f --var n=2 --var to=prod"))["steps"],
            "title"
        ),
        ["2 prod", "3 prod"]
    );
}

#[test]
fn a_child_formula_replaces_steps_in_place_and_its_variables_win() {
    let repo = tracker();
    repo.formula(
        "base",
        json!({"phase": "vapor", "vars": {"v": "old"}, "steps": [{"id": "a"}, {"id": "b"}]}),
    );
    let steps = json!([{"id": "c"}, {"id": "a", "title": "{{v}}"}]);
    repo.formula(
        "f",
        json!({"extends": ["base"], "vars": {"v": "new"}, "steps": steps}),
    );
    assert_eq!(
        column(
            &repo.json(&words("cook f --mode runtime"))["steps"],
            "title"
        ),
        ["new", "b", "c"]
    );
    assert_has(&repo.bd(&words("mol pour f")).stderr, "mol wisp f");
}

#[test]
fn faults_and_unknown_keys_name_the_file_and_line() {
    let repo = tracker();
    let write = |rest: &str| {
        repo.write(
            ".beads/formulas/f.formula.toml",
            format!("formula = 'f'\n[[steps]]\nid = 'a'\ntitle = 'A'\n{rest}\n"),
        )
    };
    write("neds = ['b']");
    assert_has(
        &repo.bd(&words("cook f")).stderr,
        "f.formula.toml:5: the key \"neds\" is unknown",
    );
    for (rest, expected) in [
        ("needs = [", "f.formula.toml:5"),
        ("needs = 'b'", "f.formula.toml:5"),
        (
            "needs = ['b']",
            "f.formula.toml:3: step \"a\" refers to \"b\"",
        ),
        (
            "needs = ['a']",
            "f.formula.toml:3: step \"a\" would wait on itself",
        ),
        (
            "condition = 'v > 1'",
            "f.formula.toml:3: step \"a\" has the unreadable condition",
        ),
        (
            "gate = { type = 'timer', timeout = 'soon' }",
            "f.formula.toml:3",
        ),
        (
            "[[steps]]\nid = 'a'\ntitle = 'B'",
            "f.formula.toml:6: step \"a\" has the id of another",
        ),
    ] {
        write(rest);
        assert_has(&repo.refused(&words("mol pour f")), expected);
    }
    assert!(repo.all_titles().is_empty());
}

#[test]
fn a_formula_that_includes_itself_or_grows_past_a_limit_is_refused() {
    let repo = tracker();
    let expanding = |name: &str| json!({"type": "expansion", "template": [{"id": "{target}.s", "expand": name}]});
    repo.formula("again", expanding("again"));
    repo.formula("back", json!({"extends": ["f"]}));
    (0..6).for_each(|level| {
        repo.formula(&format!("e{level}"), expanding(&format!("e{}", level + 1)))
    });
    let looped =
        |count: u64, body: Value| json!([{"id": "l", "loop": {"count": count, "body": body}}]);
    let wide: Value = (0..1000).map(|n| json!({"id": format!("s{n}")})).collect();
    for (formula, code, expected) in [
        (json!({"extends": ["back"]}), "cycle", "f -> back -> f"),
        (
            json!({"steps": [{"id": "a", "expand": "again"}]}),
            "cycle",
            "includes itself",
        ),
        (
            json!({"steps": [{"id": "a", "expand": "e0"}]}),
            "limit_exceeded",
            "5 levels",
        ),
        (
            json!({"steps": looped(1 << 60, json!([{"id": "s"}]))}),
            "limit_exceeded",
            "10,000 steps",
        ),
        (
            json!({"steps": looped(9999, looped(9999, json!([{"id": "s"}])))}),
            "limit_exceeded",
            "10,000 steps",
        ),
        (
            json!({"steps": looped(9999, json!([{"id": "p", "children": wide}]))}),
            "limit_exceeded",
            "10,000 steps",
        ),
        (
            json!({"steps": looped(9999, looped(9999, looped(0, json!([{"id": "s"}]))))}),
            "limit_exceeded",
            "10,000 steps",
        ),
        (
            json!({"steps": looped(2, wide)}),
            "limit_exceeded",
            "200000 edges",
        ),
    ] {
        repo.formula("f", formula);
        let error = repo.error(&words("mol pour f"));
        assert_has(error["error"].as_str().unwrap(), expected);
        assert_eq!(error["code"], code);
    }
}

#[test]
fn the_project_comes_before_the_home_and_a_converted_formula_is_the_same() {
    let repo = tracker();
    repo.root()
        .dir("home")
        .formula("f", json!({"steps": [{"id": "home"}]}));
    assert_eq!(
        column(&repo.json(&words("cook f"))["steps"], "id"),
        ["home"]
    );
    repo.write(
        "F.JSON",
        repo.root().read("home/.beads/formulas/f.formula.json"),
    );
    assert_eq!(
        column(&repo.json(&words("cook F.JSON"))["steps"], "id"),
        ["home"]
    );
    let steps = json!([{"id": "a", "children": [{"id": "c"}]}, {"id": "b", "needs": ["a"], "gate": {"type": "human"}}]);
    repo.formula("f", json!({"vars": {"v": {"enum": ["x"]}}, "steps": steps}));
    let mut before = repo.json(&words("formula show f"));
    repo.bd(&words("formula convert f"));
    before["source"] = before["source"]
        .as_str()
        .unwrap()
        .replace(".json", ".toml")
        .into();
    assert_eq!(repo.json(&words("formula show f")), before);
}

#[test]
#[ignore = "needs the corpus in ../shared"]
fn real_formulas_keep_the_steps_and_order_that_bd_gives_them() {
    let (repo, folder) = (tracker(), shared("corpus/formulas"));
    let by_bd: BTreeMap<String, BTreeMap<String, Vec<String>>> =
        serde_json::from_slice(&std::fs::read(folder.join("cooked-by-bd.json")).unwrap()).unwrap();
    let search = format!("--search-path {}", folder.display());
    let listed = repo.json(&words(&format!("formula list {search}")));
    let names = column(&listed, "name");
    assert_eq!(names.len(), std::fs::read_dir(&folder).unwrap().count() - 1);
    assert!(by_bd.keys().all(|name| names.contains(&name.as_str())));
    for name in names {
        let vars = "--var version=1.2.3 --var issue_number=7 --var feature=f --var feature_name=f --var assignee=bob";
        let line = format!("pour {name} {search} {vars}");
        let Some(expected) = by_bd.get(name) else {
            assert_has(
                &repo.refused(&words(&format!("mol {line}"))),
                "cannot be poured alone: it is a",
            );
            continue;
        };
        let mut pending = vec![repo.json(&words(&format!("cook {name} {search}")))["steps"].take()];
        let mut cooked = BTreeSet::new();
        while let Some(steps) = pending.pop() {
            for step in steps.as_array().into_iter().flatten() {
                cooked.insert(step["id"].as_str().unwrap().to_owned());
                pending.push(step["children"].clone());
            }
        }
        assert_eq!(cooked, expected.keys().cloned().collect(), "{name}");
        let poured = repo.mol(&line);
        for (step, needs) in expected {
            let edges = repo.ids(&["dep", "list", poured.id(step)]);
            assert!(
                needs
                    .iter()
                    .all(|need| edges.iter().any(|id| id == poured.id(need))),
                "{name}: {step}"
            );
        }
    }
}
