//! A mock of one repository's issues in GitHub's REST API, which remembers what is written and
//! enforces the limits.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::clones::listen;
use crate::github::{REPOSITORY, pointed_at, read_request};
use crate::support::{Dir, words};

const WEB: &str = "http://github.localhost";
const API: &str = "http://api.github.localhost";
/// Who can be assigned.
const ACCOUNTS: [&str; 3] = ["octo", "mona", "hubot"];

/// What happens to a request instead of the usual answer.
#[derive(Clone, Copy)]
pub enum Mishap {
    /// It is turned down with this status, these header lines and this message.
    Refused(u16, &'static str, &'static str),
    /// It is carried out, and answered with 502.
    BadGateway,
    /// It is carried out, and never answered.
    Dropped,
}

#[derive(Default)]
pub struct Issues {
    pub all: BTreeMap<u64, Value>,
    pub comments: BTreeMap<u64, Vec<Value>>,
    /// The status that each issue that has left now gives: 301, 404 or 410.
    departed: BTreeMap<u64, u16>,
    /// How a request begins, how many such pass first, and what happens to the next.
    mishaps: Vec<(String, usize, Mishap)>,
    requests: Vec<String>,
    serial: u64,
    seconds: i64,
}

type Answer = (u16, String, Value);

fn complaint(status: u16, message: &str) -> Answer {
    (status, String::new(), json!({"message": message}))
}

fn breaks_limits(fields: &Value) -> bool {
    let exceeds = |text: &Value, most| {
        text.as_str()
            .is_some_and(|text| text.chars().count() > most)
    };
    let each = |name: &str| {
        fields[name]
            .as_array()
            .cloned()
            .unwrap_or_default()
            .into_iter()
    };
    exceeds(&fields["title"], 256)
        || exceeds(&fields["body"], 65_536)
        || each("labels").any(|label| exceeds(&label, 50))
        || each("labels").count() > 100
        || each("assignees").any(|name| !ACCOUNTS.contains(&name.as_str().unwrap()))
}

fn page(items: Vec<Value>, query: &str) -> Answer {
    let number = |name: &str| {
        query
            .split('&')
            .find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok())
    };
    let (size, page) = (
        number("per_page=").unwrap_or(30).min(100),
        number("page=").unwrap_or(1),
    );
    let rest: Vec<&str> = query
        .split('&')
        .filter(|pair| !pair.starts_with("page="))
        .collect();
    let link = |page, rel| {
        format!(
            "<{API}/repositories/7/issues?{}&page={page}>; rel=\"{rel}\"",
            rest.join("&")
        )
    };
    let next = (page * size < items.len()).then(|| format!(", {}", link(page + 1, "next")));
    let header = format!("Link: {}{}\r\n", link(1, "first"), next.unwrap_or_default());
    (
        200,
        header,
        items
            .into_iter()
            .skip((page - 1) * size)
            .take(size)
            .collect(),
    )
}

impl Issues {
    fn tick(&mut self) -> Value {
        self.seconds += 1;
        json!(
            chrono::DateTime::from_timestamp(self.seconds, 0)
                .unwrap()
                .to_rfc3339()
        )
    }

    /// Opens an issue with the fields of a request, and returns its number.
    pub fn open(&mut self, fields: Value) -> u64 {
        let number = (self.all.len() + self.departed.len()) as u64 + 1;
        let issue = json!({
            "number": number, "html_url": format!("{WEB}/acme/app/issues/{number}"), "state": "open", "body": null,
            "user": {"login": "mona"}, "labels": [], "assignees": [], "created_at": self.tick(),
        });
        self.all.insert(number, issue);
        self.edit(number, fields);
        number
    }

    pub fn edit(&mut self, number: u64, fields: Value) {
        let (now, comments) = (self.tick(), self.comments.entry(number).or_default().len());
        let issue = self.all.get_mut(&number).unwrap();
        for (field, value) in fields.as_object().unwrap() {
            let each = |name: &str| {
                value
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|item| json!({name: item}))
                    .collect()
            };
            issue[field] = match field.as_str() {
                "labels" => each("name"),
                "assignees" => each("login"),
                _ => value.clone(),
            };
        }
        (issue["updated_at"], issue["comments"]) = (now, comments.into());
    }

    pub fn comment(&mut self, number: u64, body: &str) {
        self.serial += 1;
        let comment = json!({"id": self.serial, "user": {"login": "mona"}, "body": body, "created_at": self.tick()});
        self.change_comments(number, |comments| comments.push(comment));
    }

    pub fn change_comments(&mut self, number: u64, change: impl FnOnce(&mut Vec<Value>)) {
        change(self.comments.entry(number).or_default());
        self.edit(number, json!({}));
    }

    pub fn take_away(&mut self, number: u64, status: u16) {
        self.all.remove(&number);
        self.departed.insert(number, status);
    }

    /// Lets `passing` requests with this method and path through, such as `POST /issues\n`, and not
    /// the next.
    pub fn spoil(&mut self, request: &str, passing: usize, mishap: Mishap) {
        self.mishaps.push((request.into(), passing, mishap));
    }

    /// The requests since the last call that were not reads.
    pub fn writes(&mut self) -> Vec<String> {
        self.requests
            .drain(..)
            .filter(|request| !request.starts_with("GET"))
            .collect()
    }

    pub fn labels(&self, number: u64) -> Vec<String> {
        crate::clones::field_of_each(&self.all[&number]["labels"], "name")
    }

    pub fn body(&self, number: u64) -> String {
        self.all[&number]["body"].as_str().unwrap().to_owned()
    }

    fn answer(&mut self, request: &str) -> Answer {
        let (line, body) = request.split_once('\n').unwrap();
        let (method, target) = line.split_once(' ').unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (parts, fields): (Vec<&str>, Value) = (
            path.split('/').skip(1).collect(),
            serde_json::from_str(body).unwrap_or_default(),
        );
        let number = parts.get(1).and_then(|part| part.parse().ok()).unwrap_or(0);
        let done = |status, body: &Value| (status, String::new(), body.clone());
        match (method, parts.as_slice()) {
            _ if breaks_limits(&fields) => complaint(422, "Validation Failed"),
            ("GET", []) => done(
                200,
                &json!({"id": 7, "full_name": "acme/app", "html_url": format!("{WEB}/acme/app")}),
            ),
            ("GET", ["assignees", name]) if ACCOUNTS.contains(name) => done(204, &Value::Null),
            ("GET", ["repos", "acme", "other", ..]) => done(
                200,
                &json!({"number": 9, "title": "Moved", "html_url": format!("{WEB}/acme/other/issues/9")}),
            ),
            ("GET", ["issues"]) => {
                let listed = self
                    .all
                    .values()
                    .filter(|issue| query.contains("state=all") || issue["state"] == "open");
                page(listed.cloned().collect(), query)
            }
            ("POST", ["issues"]) => {
                let number = self.open(fields);
                done(201, &self.all[&number])
            }
            _ if !self.all.contains_key(&number) => match self.departed.get(&number) {
                Some(301) => (
                    301,
                    format!("Location: {API}/repos/acme/other/issues/9\r\n"),
                    json!({}),
                ),
                status => complaint(status.copied().unwrap_or(404), "Not here"),
            },
            ("GET", ["issues", _]) => done(200, &self.all[&number]),
            ("PATCH", ["issues", _]) => {
                self.edit(number, fields);
                done(200, &self.all[&number])
            }
            ("GET", ["issues", _, "comments"]) => page(self.comments[&number].clone(), query),
            ("POST", ["issues", _, "comments"]) => {
                self.comment(number, fields["body"].as_str().unwrap());
                done(201, self.comments[&number].last().unwrap())
            }
            _ => complaint(404, "Not Found"),
        }
    }

    fn serve(&mut self, request: String) -> Option<Answer> {
        let mut mishap = None;
        if let Some(at) = self
            .mishaps
            .iter()
            .position(|(start, ..)| request.starts_with(start))
        {
            match self.mishaps[at].1 {
                0 => mishap = Some(self.mishaps.remove(at).2),
                _ => self.mishaps[at].1 -= 1,
            }
        }
        self.requests.push(request.clone());
        if let Some(Mishap::Refused(status, headers, message)) = mishap {
            return Some((status, headers.into(), json!({"message": message})));
        }
        let answer = self.answer(&request);
        match mishap {
            Some(Mishap::Dropped) => None,
            Some(_) => Some(complaint(502, "Bad Gateway")),
            None => Some(answer),
        }
    }
}

/// A repository whose gh, and that of its clones, reaches nothing but the mock.
pub struct Site {
    pub repo: Dir,
    issues: Arc<Mutex<Issues>>,
}

impl Site {
    pub fn of(repo: &Dir) -> Site {
        let issues = Arc::new(Mutex::new(Issues::default()));
        let shared = Arc::clone(&issues);
        let address = listen(move |mut stream| {
            let request = read_request(&stream).replacen(REPOSITORY, "", 1);
            let Some((status, headers, body)) = shared.lock().unwrap().serve(request) else {
                return;
            };
            let body = if body.is_null() {
                String::new()
            } else {
                body.to_string()
            };
            let usual = "Content-Type: application/json\r\nConnection: close";
            write!(
                stream,
                "HTTP/1.1 {status} Mock\r\n{headers}{usual}\r\n\r\n{body}"
            )
            .unwrap();
        });
        repo.git(&words("config --global beads.githubPause 0"));
        Site {
            repo: pointed_at(&address, repo),
            issues,
        }
    }

    /// The issues, whose clock has caught up with the sandbox's.
    pub fn issues(&self) -> MutexGuard<'_, Issues> {
        let mut issues = self.issues.lock().unwrap();
        issues.seconds = issues.seconds.max(self.repo.now().timestamp());
        issues
    }

    #[track_caller]
    pub fn sync(&self, flags: &str) -> Value {
        self.repo
            .json(&words(&format!("github sync --yes {flags}")))
    }

    /// Checks that another run in `clone` writes nothing on either side.
    #[track_caller]
    pub fn assert_settled(&self, clone: &Dir, flags: &str) {
        clone.bd(&["sync"]);
        self.issues().writes();
        let (tip, again) = (
            clone.tip(),
            clone.json(&words(&format!("github sync {flags}"))),
        );
        assert_eq!(
            (&again["pulled"], &again["pushed"], &again["dry_run"]),
            (&json!([]), &json!([]), &json!(false))
        );
        assert_eq!((self.issues().writes(), clone.tip()), (vec![], tip));
    }
}
