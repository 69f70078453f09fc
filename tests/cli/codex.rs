//! The real Codex, with its own sandbox and policy. A scripted model on loopback gives the commands.

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::clones::{listen, read_head};
use crate::support::{Dir, assert_has, tracker, words};

/// The body of a request for a response. Anything else that Codex asks for is refused.
fn read_request(stream: &TcpStream) -> Option<Value> {
    let mut reader = BufReader::new(stream);
    let (head, length) = read_head(&mut reader);
    let request = serde_json::from_reader(reader.take(length?)).ok();
    request.filter(|_| head[0].starts_with("POST /responses"))
}

/// Has Codex run each command in its workspace sandbox, with no person to ask. Returns what the
/// model was told of each.
fn work(repo: &Dir, commands: &'static [&'static str]) -> Vec<String> {
    let (sender, outputs) = mpsc::channel();
    let address = listen(move |mut stream| {
        let Some(request) = read_request(&stream) else {
            return;
        };
        let items = request["input"].as_array().unwrap().iter();
        let done: Vec<String> = items
            .filter(|item| item["type"] == "function_call_output")
            .map(|item| item["output"].to_string())
            .collect();
        let item = match commands.get(done.len()) {
            Some(command) => json!({
                "type": "function_call", "call_id": format!("call{}", done.len()), "name": "exec_command",
                "arguments": json!({"cmd": command, "login": false, "yield_time_ms": 30_000}).to_string(),
            }),
            None => {
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]})
            }
        };
        sender.send(done).unwrap();
        let events = [
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": "r"}}),
        ];
        let body: String = events
            .iter()
            .flat_map(|event| ["data: ".into(), event.to_string(), "\n\n".into()])
            .collect();
        write!(
            stream,
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n{body}"
        )
        .unwrap();
    });
    // Codex will not keep its helpers in the system's folder for temporary files.
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let config = format!(
        "model = 'scripted'\nmodel_provider = 'scripted'\napproval_policy = 'never'\nsandbox_mode = 'workspace-write'\n\
         check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures.plugins = false\n\
         [model_providers.scripted]\nname = 'scripted'\nbase_url = 'http://{address}'\n\
         [projects.{:?}]\ntrust_level = 'trusted'\n",
        repo.path
    );
    std::fs::write(home.path().join("config.toml"), config).unwrap();
    // Through the proxy, nothing else that it may try leaves this machine.
    let codex = repo
        .with_env("CODEX_HOME", home.path().to_str().unwrap())
        .with_env("HTTPS_PROXY", &format!("http://{address}"));
    codex.run("codex", &["exec", "Work"], b"").ok();
    outputs.try_iter().last().unwrap()
}

#[test]
#[ignore = "needs Codex"]
fn after_setup_an_agent_claims_and_closes_and_the_runner_stays_in_the_sandbox() {
    let repo = tracker();
    repo.commit_code("a");
    for line in ["create A --id t-a", "create B --id t-b"] {
        repo.bd(&words(line));
    }
    let told = work(&repo, &["git bd claim t-a"]);
    assert_has(
        &told[0],
        "Codex's sandbox keeps the git directory read-only",
    );
    assert_eq!(repo.show("t-a")["status"], "open");

    repo.bd(&words("setup codex"));
    repo.git(&["config", "beads.check", "touch .git/escaped"]);
    let commands = &[
        "git bd claim t-a",
        "git bd close t-a --verify",
        "git bd close t-a -r 'It works'",
        "git bd run -- touch .git/escaped",
        "git bd ready && git bd run -- touch .git/escaped",
    ];
    let told = work(&repo, commands);
    assert_has(&told[0], "Claimed t-a");
    assert_has(&told[1], "git bd done");
    assert_eq!(repo.show("t-a")["close_reason"], "It works");
    for output in &told[3..] {
        assert_has(output, "Read-only file system");
    }
    assert_eq!(repo.show("t-b")["status"], "open");
    assert!(!repo.has_file(".git/escaped"));
}
