//! Stand-ins for a forge: git's own HTTP server with a policy in front, and an origin that can be
//! made to hold a push.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use crate::clones::listen;
use crate::running::wait_until;
use crate::support::Dir;

pub struct Request {
    pub target: String,
    pub body: Vec<u8>,
}

impl Request {
    /// The refs that it pushes.
    pub fn pushed_refs(&self) -> Vec<String> {
        if !self.target.ends_with("/git-receive-pack") {
            return Vec::new();
        }
        let body = String::from_utf8_lossy(&self.body);
        let commands = body.split("0000PACK").next().unwrap();
        let names = commands
            .split([' ', '\0', '\n'])
            .filter(|word| word.starts_with("refs/"));
        names.map(str::to_owned).collect()
    }
}

/// Serves the origin of a sandbox through `git http-backend`, and returns its URL. `policy` may
/// answer in git's place, with a status and any headers.
pub fn http_origin(
    dir: &Dir,
    policy: impl Fn(&Request) -> Option<String> + Send + Sync + 'static,
) -> String {
    dir.origin().git(&["config", "http.receivepack", "true"]);
    let (root, policy) = (dir.root(), Arc::new(policy));
    let host = listen(move |stream| {
        let (root, policy) = (root.clone(), Arc::clone(&policy));
        std::thread::spawn(move || serve(&root, &*policy, stream));
    });
    format!("http://{host}/origin.git")
}

fn serve(
    root: &Dir,
    policy: &dyn Fn(&Request) -> Option<String>,
    mut stream: TcpStream,
) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let mut start = head.first()?.split(' ');
    let (method, target) = (start.next()?, start.next()?);
    let headers: HashMap<String, &str> = (head.iter().filter_map(|line| line.split_once(": ")))
        .map(|(name, value)| (name.to_lowercase(), value))
        .collect();
    let header = |name: &str| headers.get(name).copied().unwrap_or_default();
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let request = Request {
        target: target.into(),
        body,
    };
    if let Some(answer) = policy(&request) {
        return write!(
            stream,
            "HTTP/1.1 {answer}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
        )
        .ok();
    }
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n").ok()?;
    let mut backend = root.command("git", &["http-backend"]);
    backend.env("GIT_PROJECT_ROOT", &root.path).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REQUEST_METHOD", method),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
    ]);
    let mut child = (backend.stdin(std::process::Stdio::piped()))
        .stdout(std::os::fd::OwnedFd::from(stream))
        .spawn()
        .ok()?;
    let written = child.stdin.take()?.write_all(&request.body);
    child.wait().and(written).ok()
}

/// Records each push, and holds it for as long as the file `hold` is there.
const HOLDING: &str =
    "#!/bin/sh\ncat >/dev/null\necho push >> ~/pushes\nwhile [ -e ~/hold ]; do sleep 0.02; done\n";

impl Dir {
    /// Makes the origin count the pushes that reach it from now on.
    pub fn count_pushes(&self) {
        self.origin().script("hooks/pre-receive", HOLDING);
    }

    pub fn pushes(&self) -> usize {
        self.recorded("pushes").len()
    }

    /// Makes the origin keep each push waiting. A held push must not pass for a remote that hangs.
    pub fn hold_pushes(&self) {
        self.count_pushes();
        self.git(&["config", "--global", "beads.timeout", "250"]);
        self.root().write("home/hold", "");
    }

    pub fn let_pushes_go(&self) {
        std::fs::remove_file(self.root().path.join("home/hold")).unwrap();
    }

    /// The state of each command in this clone's queue, in order.
    pub fn queued(&self) -> Vec<String> {
        let files = std::fs::read_dir(self.path.join(".git/beads-local"))
            .unwrap()
            .flatten();
        let mut files =
            files.filter(|file| file.file_name().to_string_lossy().starts_with("queue-"));
        let text = files
            .next()
            .and_then(|file| std::fs::read_to_string(file.path()).ok());
        let line: serde_json::Value = serde_json::from_str(&text.unwrap_or("{}".into())).unwrap();
        let entries = line["entries"].as_array().into_iter().flatten();
        entries
            .map(|entry| entry["state"].to_string())
            .filter(|state| !state.contains("Settled"))
            .collect()
    }

    #[track_caller]
    pub fn await_queue(&self, length: usize) {
        wait_until(&format!("{length} commands queue"), || {
            self.queued().len() == length
        });
    }

    pub fn use_url(&self, url: &str) {
        self.git(&["remote", "set-url", "origin", url]);
    }

    /// Publishes this many more beads, `t-0` and on, which `ready` offers in that order.
    pub fn publish_backlog(&self, count: usize) {
        let bead = |n: usize| {
            let created = format!("2026-01-01T00:{:02}:{:02}Z", n / 60, n % 60);
            serde_json::json!({"id": format!("t-{n}"), "title": "work", "priority": 1, "created_at": created})
        };
        self.import(&(0..count).map(bead).collect::<Vec<_>>());
        self.bd(&["sync"]);
    }
}
