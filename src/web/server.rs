//! Serving the page on loopback, to whoever has its token and to no other site.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::sharing::Sharing;
use super::{actions, board, questions};
use crate::model::{Code, Failure, digest};
use crate::tracker::engine::Tracker;

/// An edit holds a field of the greatest size twice.
const LARGEST_REQUEST: usize = 10 << 20;

const HEADERS: [(header::HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
];

pub struct Server {
    listener: TcpListener,
    port: u16,
    site: Arc<Site>,
}

struct Site {
    open: Box<dyn Fn() -> Result<Tracker> + Send + Sync>,
    /// The place of the page's claims and changes, so that its undo takes back only its own.
    session: String,
    page: String,
    token: String,
    /// A token that leads to the other once. Any user of this machine can read a browser's arguments.
    ticket: String,
    is_ticket_used: AtomicBool,
    sharing: Sharing,
}

impl Server {
    /// Port 0 is any free one. Each request opens the tracker afresh, as a command would.
    pub fn bind(
        port: u16,
        open: impl Fn() -> Result<Tracker> + Send + Sync + 'static,
    ) -> Result<Server> {
        let tracker = open()?;
        tracker.read(|_| Ok(()))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Code::Io.error(
                format!("cannot listen on port {port}: {error}"),
                "Give another with --port, or leave that out.",
            )
        })?;
        let data = json!({
            "project": tracker.repo().project_name(),
            "actor": tracker.actor(),
            "readonly": tracker.session.readonly,
        });
        let site = Site {
            open: Box::new(open),
            session: format!("board-{}", tracker.holder()?.place),
            page: board::page(&data, "'self'")?,
            token: secret()?,
            ticket: secret()?,
            is_ticket_used: AtomicBool::new(false),
            sharing: Sharing::default(),
        };
        Ok(Server {
            port: listener.local_addr()?.port(),
            listener,
            site: Arc::new(site),
        })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.site.token)
    }

    pub fn single_use_address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.site.ticket)
    }

    /// Serves until the process is ended.
    pub fn serve(self) -> Result<()> {
        let site = Arc::clone(&self.site);
        std::thread::spawn(move || site.sharing.keep_up(&|| site.tracker()));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .context("cannot start the server")?;
        self.listener.set_nonblocking(true)?;
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            Ok(axum::serve(
                listener,
                Router::new().fallback(respond).with_state(self.site),
            )
            .await?)
        })
    }
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("cannot get random numbers: {error}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Comparing hashes takes a time that says nothing of the secret.
fn is_secret(given: &str, secret: &str) -> bool {
    digest(&[given]) == digest(&[secret]) && given == secret
}

/// Whether a request is for this machine by name, and from this page if it is from any. The port
/// may differ from ours, as it does behind `ssh -L`.
fn is_own(headers: &HeaderMap) -> bool {
    let host = headers
        .get(header::HOST)
        .and_then(|host| host.to_str().ok())
        .unwrap_or_default();
    let name = host
        .split_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost"].contains(&name)
        && headers
            .get_all(header::ORIGIN)
            .iter()
            .all(|origin| *origin == format!("http://{host}"))
}

async fn respond(State(site): State<Arc<Site>>, request: Request) -> Response {
    (HEADERS, route(site, request).await).into_response()
}

async fn route(site: Arc<Site>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let path = request.uri.path().trim_start_matches('/');
    let (token, rest) = path
        .split_once('/')
        .map_or((path, None), |(token, rest)| (token, Some(rest)));
    let home = || Redirect::to(&format!("/{}/", site.token)).into_response();
    if !is_own(&request.headers) {
        return (
            StatusCode::FORBIDDEN,
            "This board answers only its own page, on this machine.\n",
        )
            .into_response();
    }
    if is_secret(token, &site.ticket) && !site.is_ticket_used.swap(true, Ordering::Relaxed) {
        return home();
    }
    if !is_secret(token, &site.token) {
        return (
            StatusCode::FORBIDDEN,
            "Open the whole address that `git bd serve` printed.\n",
        )
            .into_response();
    }
    let handle = match (&request.method, rest) {
        (&Method::GET, None) => return home(),
        (&Method::GET, Some("")) => {
            return (
                [(header::CONTENT_TYPE, "text/html; charset=utf-8")],
                site.page.clone(),
            )
                .into_response();
        }
        (&Method::POST, Some("ask")) => Site::ask,
        (&Method::POST, Some("act")) => Site::act,
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let Ok(body) = to_bytes(body, LARGEST_REQUEST).await else {
        let error = Code::LimitExceeded.error(
            "the request is too large",
            "Keep long material in a file of the repository.",
        );
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, &error);
    };
    match tokio::task::spawn_blocking(move || handle(&site, &body)).await {
        Ok(Ok(answer)) => as_json(StatusCode::OK, &answer),
        Ok(Err(error)) => refusal(StatusCode::UNPROCESSABLE_ENTITY, &error),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn as_json(status: StatusCode, value: &Value) -> Response {
    (
        status,
        [(header::CONTENT_TYPE, "application/json")],
        value.to_string(),
    )
        .into_response()
}

fn refusal(status: StatusCode, error: &anyhow::Error) -> Response {
    let Failure {
        code,
        message,
        hint,
    } = Failure::of(error);
    as_json(
        status,
        &json!({"error": message, "code": code, "hint": actions::advice(&hint)}),
    )
}

fn parse<T: DeserializeOwned>(body: &Bytes) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| {
        Code::Usage.error(
            format!("the request is not understood: {error}"),
            "Reload the page.",
        )
    })
}

impl Site {
    fn tracker(&self) -> Result<Tracker> {
        let mut tracker = (self.open)()?;
        tracker.session.name = Some(self.session.clone());
        Ok(tracker)
    }

    fn ask(&self, body: &Bytes) -> Result<Value> {
        self.sharing.note_question();
        let question = parse(body)?;
        let mut answer = questions::answer(&self.tracker()?, &question)?;
        if let questions::Question::Pulse = question {
            answer["trouble"] = self.sharing.trouble().into();
        }
        Ok(answer)
    }

    fn act(&self, body: &Bytes) -> Result<Value> {
        let tracker = self.tracker()?;
        let mut done = json!(actions::perform(&tracker, &parse(body)?)?);
        self.sharing.note_change();
        done["notes"] = tracker.session.notes.take().into();
        Ok(done)
    }
}
