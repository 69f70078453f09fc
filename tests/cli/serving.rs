//! `serve`, over HTTP. `tests/clients` has the page in a browser.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::inbox::{KINDS, needy};
use crate::running::{Runner, wait_until};
use crate::support::{BINARY, Dir, assert_fields, assert_has, column, shop, tracker, words};

struct Served {
    host: String,
    token: String,
    _server: Runner,
}

impl Served {
    fn new(repo: &Dir, flags: &str) -> Served {
        let server = repo.spawn(BINARY, &words(&format!("serve {flags}")));
        wait_until("it listens", || server.printed("stdout").ends_with('\n'));
        let address = server.printed("stdout");
        let (host, token) = address
            .strip_prefix("http://")
            .unwrap()
            .split_once('/')
            .unwrap();
        assert!(host.starts_with("127.0.0.1:"), "{host}");
        Served {
            host: host.into(),
            token: token.trim_end().trim_end_matches('/').into(),
            _server: server,
        }
    }

    /// The status and the body of the answer to a request with these first lines.
    fn send(&self, head: &str, body: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), Vec::new());
        let request = format!(
            "{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        // The server may hang up on a request that it will not read.
        let _ = (
            stream.write_all(request.as_bytes()),
            stream.read_to_end(&mut answer),
        );
        let answer = String::from_utf8(answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), body.into())
    }

    fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        let head = format!(
            "POST /{}/{path} HTTP/1.1\r\nHost: {}",
            self.token, self.host
        );
        let (status, body) = self.send(&head, &body.to_string());
        (status, serde_json::from_str(&body).unwrap())
    }

    #[track_caller]
    fn ask(&self, question: Value) -> Value {
        let (status, answer) = self.post("ask", &question);
        assert_eq!(status, 200, "{answer}");
        answer
    }

    #[track_caller]
    fn act(&self, action: Value) -> Value {
        let (status, answer) = self.post("act", &action);
        assert_eq!(status, 200, "{answer}");
        answer
    }

    #[track_caller]
    fn refused(&self, action: Value) -> String {
        let (status, answer) = self.post("act", &action);
        assert_eq!(status, 422, "{answer}");
        answer["error"].as_str().unwrap().into()
    }
}

#[test]
fn a_request_without_the_token_or_from_elsewhere_reads_and_changes_nothing() {
    let repo = shop();
    let (board, tip) = (Served::new(&repo, ""), repo.tip());
    let (host, token) = (&board.host, &board.token);
    let wrong = "0".repeat(token.len());
    for (start, headers) in [
        ("/".to_owned(), format!("Host: {host}")),
        ("//".to_owned(), format!("Host: {host}")),
        (format!("/{wrong}/"), format!("Host: {host}")),
        (format!("/{token}/"), "Host: example.invalid".into()),
        (
            format!("/{token}/"),
            "Host: localhost.example.invalid:80".into(),
        ),
        (format!("/{token}/"), "Accept: */*".into()),
        (
            format!("/{token}/"),
            format!("Host: {host}\r\nOrigin: http://example.invalid"),
        ),
        (
            format!("/{token}/"),
            format!("Host: {host}\r\nOrigin: http://127.0.0.1:1"),
        ),
        (
            format!("/{token}/"),
            format!("Host: {host}\r\nOrigin: null"),
        ),
    ] {
        for (method, path, body) in [
            ("GET", "", json!({})),
            ("POST", "ask", json!({"ask": "bead", "id": "shop-logo"})),
            ("POST", "act", json!({"action": "close", "id": "shop-logo"})),
        ] {
            let (status, text) = board.send(
                &format!("{method} {start}{path} HTTP/1.1\r\n{headers}"),
                &body.to_string(),
            );
            assert_eq!(status, 403, "{start}{path} with {headers}");
            assert!(!text.contains("shop") && !text.contains(token), "{text}");
        }
    }
    assert_eq!(repo.tip(), tip);
    let own = format!("GET /{token}/ HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}");
    assert_eq!(board.send(&own, "").0, 200);
    assert_ne!(Served::new(&repo, "").token, *token);
}

#[test]
fn a_read_only_board_a_huge_request_and_a_taken_port_are_refused() {
    let repo = shop();
    let (board, tip) = (Served::new(&repo, "--readonly"), repo.tip());
    for action in ["close", "undo", "cancel"] {
        assert_has(
            &board.refused(json!({"action": action, "id": "shop-logo"})),
            "read-only",
        );
    }
    assert_has(
        &board.refused(json!({"action": "run", "command": "touch ran"})),
        "not understood",
    );
    let huge = json!({"action": "comment", "id": "shop-logo", "text": "x".repeat(10 << 20)});
    assert_eq!(board.post("act", &huge).0, 413);
    assert_eq!(repo.tip(), tip);
    let port = board.host.split_once(':').unwrap().1;
    assert_has(&repo.refused(&["serve", "--port", port]), "cannot listen");
}

#[test]
fn each_item_of_the_inbox_can_be_settled() {
    let a = needy();
    let board = Served::new(&a, "");
    let inbox = || board.ask(json!({"ask": "inbox", "limit": 20}))["items"].take();
    let items = inbox();
    assert_eq!(column(&items, "kind"), KINDS);
    let diff = board.ask(json!({"ask": "diff", "id": "t-code"}));
    assert_has(diff["text"].as_str().unwrap(), "+++ b/t-code.txt");
    let actions = [
        "answer", "reject", "approve", "approve", "close", "reopen", "swap", "release",
    ];
    for (id, action) in column(&items, "id").into_iter().zip(actions) {
        board.act(json!({"action": action, "id": id, "text": "So be it"}));
    }
    assert_eq!(inbox(), json!([]));
    wait_until("it is pushed", || a.origin().tip() == a.tip());
}

#[test]
fn an_edit_that_raced_another_is_merged_or_refused() {
    let repo = tracker();
    repo.bd(&[
        "create",
        "Old",
        "--id",
        "t-x",
        "-l",
        "a",
        "-d",
        "one\n\ntwo\n\nthree",
    ]);
    let board = Served::new(&repo, "");
    repo.bd(&[
        "update",
        "t-x",
        "--title",
        "Theirs",
        "--add-label",
        "b",
        "-d",
        "ONE\n\ntwo\n\nthree",
    ]);
    let edit = |revisions: &[[&str; 3]]| {
        let revisions = revisions
            .iter()
            .map(|[field, old, new]| json!({"field": field, "old": old, "new": new}));
        json!({"action": "edit", "id": "t-x", "revisions": revisions.collect::<Value>()})
    };
    assert_has(
        &board.refused(edit(&[["priority", "2", "0"], ["title", "Old", "Mine"]])),
        "\"Theirs\"",
    );
    board.refused(edit(&[[
        "description",
        "one\n\ntwo\n\nthree",
        "uno\n\ntwo\n\nthree",
    ]]));
    board.act(edit(&[
        ["labels", "a", "c"],
        ["description", "one\n\ntwo\n\nthree", "one\n\ntwo\n\nTHREE"],
    ]));
    assert_fields(
        &repo.show("t-x"),
        json!({"title": "Theirs", "priority": 2, "labels": ["b", "c"], "description": "ONE\n\ntwo\n\nTHREE"}),
    );
}

#[test]
fn a_move_obeys_the_rules_and_undo_takes_back_only_the_pages_own_change() {
    let repo = tracker();
    repo.plan(&["t-x", "t-y --deps t-x", "t-held"]);
    repo.acting_as("bob").bd(&["claim", "t-held"]);
    let board = Served::new(&repo, "");
    let moving = |id: &str, to: &str| json!({"action": "move", "id": id, "to": to});
    assert_has(&board.refused(moving("t-y", "ready")), "t-x");
    assert_has(&board.refused(moving("t-y", "done")), "t-x");
    assert_has(&board.refused(moving("t-held", "ready")), "bob");
    assert_has(
        &board.refused(
            json!({"action": "link", "id": "t-x", "other": "t-y", "relation": "waits_for"}),
        ),
        "cycle",
    );
    for (stage, status) in [
        ("parked", "deferred"),
        ("ready", "open"),
        ("blocked", "blocked"),
        ("ready", "open"),
        ("active", "in_progress"),
        ("done", "closed"),
    ] {
        board.act(moving("t-x", stage));
        assert_eq!(repo.status_of("t-x"), status);
    }
    repo.bd(&words("update t-y -p 0"));
    board.act(json!({"action": "undo"}));
    assert_eq!(
        (repo.status_of("t-x"), repo.show("t-y")["priority"].take()),
        ("in_progress".into(), json!(0))
    );
}

#[test]
fn markdown_has_no_markup_no_unsafe_link_and_no_image() {
    let repo = tracker();
    let text = "<script>x</script>\n\n[a](javascript:x) [b](HTTPS://example.invalid) <data:text/html,x> ![c](https://example.invalid/c.png) t-x";
    repo.bd(&["create", "Title", "--id", "t-x", "-d", text]);
    let bead = Served::new(&repo, "").ask(json!({"ask": "bead", "id": "t-x"}));
    assert_eq!(
        bead["details"]["texts"][0][1],
        json!([
            {"tag": "p", "children": ["<script>x</script>\n"]},
            {"tag": "p", "children": [
                {"tag": "span", "children": ["a"]}, " ",
                {"tag": "a", "href": "HTTPS://example.invalid", "children": ["b"]}, " ",
                {"tag": "span", "children": ["data:text/html,x"]}, " ",
                {"tag": "a", "href": "https://example.invalid/c.png", "children": ["Image: ", "c"]}, " ",
                {"bead": "t-x"},
            ]},
        ])
    );
}

#[test]
fn nothing_is_settled_unseen_or_by_a_mere_move() {
    let a = needy();
    let board = Served::new(&a, "");
    let items = || board.ask(json!({"ask": "inbox", "limit": 20}))["items"].take();
    let before = items();
    a.git(&words("checkout -q bead/t-code"));
    a.commit_code("added");
    a.git(&words("push -q"));
    let approval = |item: &Value| json!({"action": "approve", "id": "t-code", "text": "Fine", "seen": ["t-code", item["reason"]]});
    assert_has(&board.refused(approval(&before[2])), "has changed");
    assert_has(
        &board
            .ask(json!({"ask": "diff", "id": "t-code"}))
            .to_string(),
        "b/added",
    );

    a.acting_as("bob").bd(&words("claim t-both"));
    for id in [
        "t-code",
        "t-plan",
        before[3]["id"].as_str().unwrap(),
        "t-both",
    ] {
        for stage in ["blocked", "parked", "active"] {
            assert_has(
                &board.refused(json!({"action": "move", "id": id, "to": stage})),
                id,
            );
        }
    }
    board.refused(json!({"action": "move", "id": "t-code", "to": "done"}));
    board.act(approval(&items()[2]));
    assert_has(&a.bd(&words("comments t-code")).stdout, "Fine");
}

#[test]
fn each_action_names_the_commit_that_undoes_it() {
    let repo = tracker();
    repo.plan(&["t-x", "t-y"]);
    let board = Served::new(&repo, "");
    let link = json!({"action": "link", "id": "t-x", "other": "t-y", "relation": "waits_for"});
    let commit = board.act(link.clone())["commit"].take();
    board.act(json!({"action": "comment", "id": "t-y", "text": "Stays"}));
    assert_eq!(board.act(link)["commit"], json!(null));
    board.act(json!({"action": "undo", "commit": commit}));
    assert_eq!(repo.ready(), ["t-x", "t-y"]);
    assert_has(&repo.bd(&words("comments t-y")).stdout, "Stays");
}
