use std::path::Path;

use super::prelude::*;
use crate::remote::address;
use crate::tracker::engine::Tracker;
use crate::tracker::peers::following::{self, Fetched, Peer};
use crate::tracker::workflow::gate_checks;

pub const EXAMPLE: &str = "peer add lib https://example.com/team/lib.git\npeer fetch";

/// Follow other projects' trackers, read-only, so that beads here can wait for theirs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Follow the tracker of a repository, and fetch it
    Add {
        name: String,
        #[arg(value_name = "URL|PATH")]
        url: String,
    },
    /// List the peers, and when each was last fetched
    List,
    /// Stop following a peer; edges to its beads then hold nothing
    Remove { name: String },
    /// Fetch these peers, or all, and open the gates that waited for their beads
    Fetch { names: Vec<String> },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    match args.action {
        Action::Add { name, url } => {
            let fetched =
                following::add_peer(&tracker, &name, &address::absolute(&url, Path::new(".")))?;
            let line = format!(
                "Following {name}, which has {}",
                counted(fetched.peer.beads, "bead")
            );
            Ok(Report::done(
                json!(fetched),
                [line].into_iter().chain(open_gates(&tracker)?),
            ))
        }
        Action::List => Ok(Report::new(
            following::peers(&tracker)?,
            |peers| json!(peers),
            |peers, page| list(peers, page),
        )),
        Action::Remove { name } => {
            following::remove_peer(&tracker, &name)?;
            Ok(Report::done(
                json!({"name": name, "removed": true}),
                [format!("No longer following {name}")],
            ))
        }
        Action::Fetch { names } if names.is_empty() => fetch(
            following::peers(&tracker)?
                .into_iter()
                .map(|peer| peer.name)
                .collect(),
            &tracker,
        ),
        Action::Fetch { names } => fetch(names, &tracker),
    }
}

const NO_PEERS: &str = "No peers. `git bd peer add NAME URL` follows one.";

fn list(peers: &[Peer], page: &mut page::Page) {
    if peers.is_empty() {
        page.line(NO_PEERS);
    }
    let cells = |peer: &Peer| {
        vec![
            (page::ID, peer.name.clone()),
            (page::PLAIN, counted(peer.beads, "bead")),
            (
                page::FAINT,
                peer.fetched_at.map_or("never fetched".into(), |time| {
                    format!("fetched {}", rows::when(time))
                }),
            ),
            (page::PLAIN, peer.url.clone()),
        ]
    };
    page.table("", 3, peers.iter().map(cells));
}

/// A peer that is out of reach does not keep the others from being fetched.
fn fetch(names: Vec<String>, tracker: &Tracker) -> Result<Report> {
    if names.is_empty() {
        return Ok(Report::said(json!([]), NO_PEERS));
    }
    let (mut fetched, mut failure): (Vec<Fetched>, _) = (Vec::new(), None);
    for name in &names {
        match following::fetch_peer(tracker, name) {
            Ok(one) => fetched.push(one),
            Err(error) if failure.is_none() => failure = Some(error),
            Err(error) => tracker.note(format!("{error:#}")),
        }
    }
    if let Some(error) = failure.take_if(|_| fetched.is_empty()) {
        return Err(error);
    }
    let lines = fetched.iter().map(|one| {
        format!(
            "{}: {} changed",
            one.peer.name,
            counted(one.changed, "bead")
        )
    });
    let mut report = Report::done(json!(fetched), lines.chain(open_gates(tracker)?));
    report.failure = failure;
    Ok(report)
}

fn open_gates(tracker: &Tracker) -> Result<Vec<String>> {
    Ok(gate_checks::open_bead_gates(tracker)?
        .iter()
        .map(|gate| format!("Opened {}: {}", gate.id(), gate.title()))
        .collect())
}
