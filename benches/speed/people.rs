//! The inbox and the live board, on the large tracker.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use crate::everyday::Tracker;
use crate::table::{self, against, time};
use crate::workbench::{BINARY, Floors, Samples, Workbench};

/// The size of the answer to one request. With no body, it asks for the page.
fn request(address: &str, body: &str) -> usize {
    let (host, path) = address
        .trim()
        .trim_start_matches("http://")
        .split_once('/')
        .expect("an address");
    let start = if body.is_empty() {
        format!("GET /{path}")
    } else {
        format!("POST /{path}ask")
    };
    let (mut stream, mut answer) = (
        TcpStream::connect(host).expect("a connection"),
        String::new(),
    );
    let text = format!(
        "{start} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(text.as_bytes()).expect("a request");
    stream.read_to_string(&mut answer).expect("an answer");
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    answer.len()
}

pub fn measure(bench: &Workbench, tracker: &Tracker, rounds: usize) {
    let (repo, free) = (&tracker.repo, &tracker.sample.free);
    for pair in free.rchunks(2).take(2) {
        repo.bd(&["report", &pair[0], "Question: Which port?"]);
        repo.bd(&["fail", &pair[1], "No disk"]);
        repo.bd(&["create", "A plan", "--proposed"]);
        repo.bd(&["create", "Sign this", "-l", "human"]);
    }
    let (mut floors, mut inbox) = (Floors::default(), Samples::default());
    for _ in 0..rounds {
        bench.time_floors(&mut floors);
        inbox.run(repo.command(BINARY, &["inbox", "--json"]));
    }
    let r = floors.read.median();
    table::start(
        &format!(
            "For a person, on {} beads, with R at {}:",
            tracker.size,
            time(r)
        ),
        &table::columns(&["Work", "Result", "Target"]),
    );
    table::row(&[
        "`inbox` of 8 items".into(),
        against(inbox.median() / r, 3.0, " R"),
        "3 R".into(),
    ]);

    let mut command = repo.command(BINARY, &["serve"]);
    let mut server = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .expect("the server starts");
    let mut address = String::new();
    BufReader::new(server.stdout.take().expect("a pipe"))
        .read_line(&mut address)
        .expect("an address");
    for (view, question) in [
        ("The inbox", json!({"ask": "inbox", "limit": 40})),
        ("The board", json!({"ask": "columns", "limits": {}})),
        (
            "A search",
            json!({"ask": "results", "search": "area-7", "limit": 40}),
        ),
        (
            "The graph",
            json!({"ask": "graph", "search": "", "epic": "", "finished": false}),
        ),
        (
            "Progress",
            json!({"ask": "progress", "search": "", "limit": 40}),
        ),
    ] {
        let bodies = [
            String::new(),
            json!({"ask": "summary"}).to_string(),
            json!({"ask": "pulse"}).to_string(),
            question.to_string(),
        ];
        let load = |_| {
            let started = Instant::now();
            let bytes: usize = bodies.iter().map(|body| request(&address, body)).sum();
            (started.elapsed(), bytes)
        };
        let mut loads: Vec<_> = (0..5).map(load).collect();
        loads.sort();
        let (taken, bytes) = loads[2];
        let result = format!(
            "{}; {}",
            against(taken.as_secs_f64(), 1.0, " s"),
            against(bytes as f64 / 1e6, 1.0, " MB")
        );
        table::row(&[
            format!("{view}, served with the page"),
            result,
            "1 s; 1 MB".into(),
        ]);
    }
    server.kill().expect("the server stops");
    server.wait().expect("the server ends");
}
