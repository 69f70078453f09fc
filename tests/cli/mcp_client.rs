//! A minimal MCP client: one session with `git bd mcp` for each request.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{BINARY, Dir};

/// What a tool answered.
pub struct Answer {
    pub failed: bool,
    /// The result, or the error object.
    pub value: Value,
    pub notes: String,
}

impl Dir {
    pub fn mcp_request(&self, method: &str, params: Value) -> Value {
        let mut server = self
            .command(BINARY, &["mcp"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut input = server.stdin.take().unwrap();
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        for message in [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": method, "params": params}),
        ] {
            writeln!(input, "{message}").unwrap();
        }
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let mut reply = replies
            .find(|reply| reply["id"] == 2)
            .expect("the server answers");
        drop(input);
        server.wait().unwrap();
        reply["result"].take()
    }

    pub fn try_tool(&self, name: &str, arguments: Value) -> Answer {
        let result = self.mcp_request("tools/call", json!({"name": name, "arguments": arguments}));
        let texts: Vec<&str> = result["content"]
            .as_array()
            .unwrap()
            .iter()
            .map(|block| block["text"].as_str().unwrap())
            .collect();
        Answer {
            failed: result["isError"] == true,
            value: serde_json::from_str(texts[0]).unwrap_or_else(|_| texts[0].into()),
            notes: texts[1..].join("\n"),
        }
    }

    /// Calls a tool, which must succeed, and returns its result.
    #[track_caller]
    pub fn tool(&self, name: &str, arguments: Value) -> Value {
        let answer = self.try_tool(name, arguments);
        assert!(!answer.failed, "{name}: {}", answer.value);
        answer.value
    }
}
