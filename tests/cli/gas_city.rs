//! The `exec:` provider, called as Gas City calls it.

use serde_json::{Value, json};

use crate::bd_link::Installation;
use crate::support::{Dir, Run, assert_fields, assert_has, column, sandbox, words};

struct City {
    program: Installation,
    dir: Dir,
}

impl City {
    /// A city that was no git repository. The provider runs somewhere else.
    fn new() -> City {
        let (program, root) = (Installation::new(), sandbox());
        assert_has(
            &program.run(&root, &words("setup gas-city")).ok().stdout,
            "provider = \"exec:",
        );
        let path = root.dir("city").path.display().to_string();
        let city = City {
            program,
            dir: root.with_env("GC_STORE_ROOT", &path),
        };
        for _ in 0..2 {
            city.call(&format!("init {path} gc"), "").ok();
        }
        city
    }

    fn call(&self, line: &str, input: &str) -> Run {
        self.dir.run(
            self.program.file("gc-beads-git-bd").to_str().unwrap(),
            &words(line),
            input.as_bytes(),
        )
    }

    fn ask(&self, line: &str) -> Value {
        self.call(line, "").ok().json()
    }

    fn titles(&self, line: &str) -> String {
        column(&self.ask(line), "title").join(" ")
    }

    fn create(&self, bead: Value) -> String {
        self.call("create", &bead.to_string()).ok().json()["id"]
            .as_str()
            .unwrap()
            .into()
    }
}

#[test]
fn a_bead_comes_back_as_it_was_sent_and_takes_updates() {
    let city = City::new();
    let parent = city.create(json!({"title": "Convoy", "type": "convoy", "labels": ["owned"]}));
    let sent = json!({
        "title": "Step", "type": "task", "priority": 1, "labels": ["pool:dog"], "parent_id": parent, "ref": "build",
        "needs": ["design"], "description": "--json $(x)", "assignee": "rig/ann", "from": "mayor", "metadata": {"n": "007"},
        "ephemeral": true, "defer_until": "2031-01-01T00:00:00Z",
    });
    let id = city.create(sent.clone());
    assert!(id.starts_with("gc-"));
    assert_fields(&city.ask(&format!("get {id}")), sent);

    let update = json!({"status": "in_progress", "labels": ["more"], "remove_labels": ["pool:dog"], "title": null, "parent_id": ""});
    assert_eq!(
        city.call(&format!("update {id}"), &update.to_string())
            .ok()
            .stdout,
        ""
    );
    city.call(&format!("set-metadata {id} note"), "two\nlines\n")
        .ok();
    assert_fields(
        &city.ask(&format!("get {id}")),
        json!({"title": "Step", "status": "in_progress", "labels": ["more"], "parent_id": "", "metadata": {"n": "007", "note": "two\nlines\n"}}),
    );
}

#[test]
fn lists_edges_and_closes_follow_the_protocol() {
    let city = City::new();
    assert_eq!(
        [
            city.ask("list"),
            city.ask("ready"),
            city.ask("children gc-nosuch")
        ],
        [json!([]), json!([]), json!([])]
    );
    let root = city.create(json!({"title": "Root", "type": "molecule"}));
    let first = city.create(json!({"title": "First", "parent_id": root, "labels": ["x"]}));
    let second = city
        .create(json!({"title": "Second", "parent_id": root, "labels": ["x"], "needs": [first]}));
    let mail = city.create(json!({"title": "Mail", "type": "message", "assignee": "ann"}));
    assert_eq!(city.ask(&format!("get {mail}"))["ephemeral"], false);
    assert_eq!(city.titles("ready"), "First");
    assert_eq!(city.titles(&format!("children {root}")), "First Second");
    assert_eq!(city.titles("list-by-label x 1"), "Second");
    assert_eq!(
        city.titles("list --status=open --assignee=ann --type=message --limit=5"),
        "Mail"
    );
    let edge = json!([{"issue_id": second, "depends_on_id": first, "type": "blocks"}]);
    assert_eq!(city.ask(&format!("dep-list {first} up")), edge);
    for _ in 0..2 {
        city.call(&format!("dep-remove {second} {first}"), "").ok();
        city.call(&format!("close {root}"), "").ok();
    }
    city.call(&format!("dep-add {first} {second} blocks"), "")
        .ok();
    assert_eq!(
        [city.titles("ready"), city.titles("list --status=closed")],
        ["Second", "Root"]
    );
    city.call(&format!("reopen {root}"), "").ok();
    city.call(&format!("delete --force {mail}"), "").ok();
    assert_eq!(city.titles("list --status=open"), "Root First Second");
}

#[test]
fn an_unknown_bead_exits_one_and_an_unknown_operation_two() {
    let city = City::new();
    for line in [
        "get gc-nosuch",
        "close gc-nosuch",
        "update gc-nosuch",
        "set-metadata gc-nosuch k",
    ] {
        assert_has(&city.call(line, "{}").failed().stderr, "no issue found");
    }
    city.call("get", "").failed();
    city.call("create", "{").failed();
    city.call("health", "").ok();
    for line in ["start", "ensure-ready", "mol-cook", "--help"] {
        let run = city.call(line, "");
        assert_eq!((run.code, run.stdout.as_str()), (Some(2), ""), "{line}");
    }
}
