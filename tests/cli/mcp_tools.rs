//! The arguments, schemas and hints of the MCP tools. `tests/clients/` runs them under the official client.

use serde_json::json;

use crate::support::{assert_fields, assert_has, tracker};

#[test]
fn arguments_are_taken_as_hosts_send_them() {
    let repo = tracker();
    for (priority, labels) in [
        (json!("1"), json!(r#"["api", "web"]"#)),
        (json!("P1"), json!("api, web")),
        (json!(1.0), json!(["api", "web"])),
    ] {
        let bead = repo.tool("create", json!({"title": 2027, "priority": priority, "labels": labels, "parent": ""}));
        let expected = json!({"title": "2027", "priority": 1, "labels": ["api", "web"]});
        assert_fields(&repo.show(bead["id"].as_str().unwrap()), expected);
    }
    assert_eq!(repo.tool("ready", json!({"limit": "2", "labels": ""}))["beads"].as_array().unwrap().len(), 2);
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
    for property in tools.iter().flat_map(|tool| tool["inputSchema"]["properties"].as_object().unwrap().values()) {
        assert!(["string", "integer", "array"].contains(&property["type"].as_str().unwrap()), "{property}");
    }
}
