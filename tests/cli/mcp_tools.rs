//! The arguments, schemas and hints of the MCP tools. `tests/clients/` runs them under the official
//! client.

use serde_json::json;

use crate::support::{assert_fields, assert_has, tracker, words};

#[test]
fn arguments_are_taken_as_hosts_send_them() {
    let repo = tracker();
    for (priority, labels) in [
        (json!("1"), json!(r#"["api", "web"]"#)),
        (json!("P1"), json!("api, web")),
        (json!(1.0), json!(["api", "web"])),
    ] {
        let bead = repo.tool(
            "create",
            json!({"title": 2027, "priority": priority, "labels": labels, "parent": ""}),
        );
        let expected = json!({"title": "2027", "priority": 1, "labels": ["api", "web"]});
        assert_fields(&repo.show(bead["id"].as_str().unwrap()), expected);
    }
    assert_eq!(
        repo.tool("ready", json!({"limit": "2", "labels": ""}))["beads"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_wrong_argument_is_named() {
    let repo = tracker();
    for (arguments, name) in [
        (json!({}), "title"),
        (json!({"title": "A", "colour": "red"}), "colour"),
        (json!({"title": "A", "labels": {"a": 1}}), "labels"),
        (json!({"title": "A", "priority": "high"}), "priority"),
        (json!({"title": "A", "priority": 9}), "priority"),
    ] {
        let answer = repo.try_tool("create", arguments);
        assert!(answer.failed);
        assert_has(answer.value["error"].as_str().unwrap(), name);
    }
    assert_eq!(repo.ready(), [""; 0]);
}

#[test]
fn schemas_are_plain_objects() {
    let listed = tracker().mcp_request("tools/list", json!({}));
    let tools = listed["tools"].as_array().unwrap();
    let report = tools.iter().find(|tool| tool["name"] == "report").unwrap();
    let text = json!({"type": "string"});
    let expected = json!({"type": "object", "properties": {"id": text, "text": text}, "required": ["id", "text"]});
    assert_eq!(report["inputSchema"], expected);
    for property in tools.iter().flat_map(|tool| {
        tool["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .values()
    }) {
        assert!(
            ["string", "integer", "boolean", "array"].contains(&property["type"].as_str().unwrap()),
            "{property}"
        );
    }
}

#[test]
fn hints_name_no_flag() {
    let repo = tracker();
    for line in [
        "Blocker --id t-a",
        "Blocked --id t-b --deps t-a",
        "Pinned --id t-p -s pinned",
        "Proof --id t-c --acceptance works",
    ] {
        repo.new_bead(&words(line));
    }
    repo.bd(&words("config set close.require-evidence true"));
    repo.acting_as("bob").bd(&words("claim t-a"));
    for (tool, arguments) in [
        ("claim", json!({"id": "t-a"})),
        ("claim", json!({"id": "t-b"})),
        ("claim", json!({"id": "t-p"})),
        ("close", json!({"id": "t-b"})),
        ("close", json!({"id": "t-p"})),
        ("close", json!({"id": "t-c"})),
        ("context", json!({"id": "nothing-like-it"})),
        ("update", json!({"id": "t-a", "needs": ["t-b"]})),
        ("handoff", json!({"id": "t-a", "to": "cy", "text": "Yours"})),
        ("report", json!({"id": "t-a", "text": ""})),
        ("create", json!({"title": "long ".repeat(200)})),
    ] {
        let answer = repo.try_tool(tool, arguments);
        assert!(
            answer.failed && !answer.value.to_string().contains("--"),
            "{tool}: {}",
            answer.value
        );
    }
}
