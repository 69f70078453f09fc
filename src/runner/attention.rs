//! What in a run's scope needs a person, and telling them through `beads.notify`.

use std::sync::mpsc::{self, Sender};
use std::thread::{Scope, ScopedJoinHandle};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Request;
use crate::cache::Facet;
use crate::external::programs;

use crate::model::vocabulary::HUMAN;
use crate::model::{Bead, Landing, Review, shell_word};
use crate::remote::branch_of;
use crate::tracker::edit::questions;
use crate::tracker::engine::View;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::workflow::gate_checks;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Question,
    Review,
    Gate,
    /// A bead for a person is ready.
    Human,
    /// Checked code could not be put on the target.
    Held,
    Failed,
    /// The run is over.
    Ended,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub event: Kind,
    pub id: Option<String>,
    pub title: Option<String>,
    pub text: String,
    /// The command that deals with it.
    pub next: Option<String>,
}

impl Event {
    /// `verb` and `rest` surround the bead's id in the next command.
    pub fn on(event: Kind, bead: &Bead, text: String, (verb, rest): (&str, &str)) -> Event {
        Event {
            event,
            id: Some(bead.id().to_owned()),
            title: Some(bead.title().to_owned()),
            text,
            next: Some(format!("git bd {verb} {}{rest}", shell_word(bead.id()))),
        }
    }
}

/// The questions, reviews, gates and beads for people that the run's work waits for now.
pub fn needs(view: &View<'_>, request: &Request) -> Result<Vec<Event>> {
    let scope = request.scope(view)?;
    let with = |facets: Vec<Facet>| {
        let all_of = [scope.all_of.clone(), facets].concat();
        lists::matching(
            view,
            &Filter {
                all_of,
                ..scope.clone()
            },
        )
    };
    let mut events = Vec::new();
    for bead in with(vec![Facet::Asking])?
        .iter()
        .filter(|bead| questions::is_parked(bead))
    {
        for question in questions::open_questions(view, bead)? {
            events.push(Event::on(
                Kind::Question,
                bead,
                question.text,
                ("answer", " TEXT"),
            ));
        }
    }
    for bead in with(vec![Facet::Merging])? {
        if let Some(landing) =
            Landing::of(&bead).filter(|landing| landing.review == Some(Review::Pending))
        {
            let text = format!(
                "{} on {} awaits review",
                landing.short_commit(),
                branch_of(&bead)
            );
            events.push(Event::on(Kind::Review, &bead, text, ("approve", "")));
        }
    }
    for bead in with(vec![Facet::Ready, Facet::Label(HUMAN.into())])? {
        events.push(Event::on(
            Kind::Human,
            &bead,
            "it is ready, and is for a person".into(),
            ("close", ""),
        ));
    }
    for gate in lists::matching(view, &Filter::gates(false))? {
        let held = gate_checks::kept_waiting(view, gate.key)?.into_iter();
        let named = |key: &_| scope.among.as_ref().is_none_or(|among| among.contains(key));
        let held = Filter {
            among: Some(held.filter(named).collect()),
            ..scope.clone()
        };
        if lists::count(view, &held)? > 0 {
            events.push(Event::on(
                Kind::Gate,
                &gate,
                "work waits for this gate alone".into(),
                ("gate resolve", ""),
            ));
        }
    }
    Ok(events)
}

/// Runs the user's command on each event in turn, beside the run.
pub struct Notifier<'scope> {
    events: Sender<Event>,
    thread: ScopedJoinHandle<'scope, ()>,
}

impl<'scope> Notifier<'scope> {
    /// Each failure of the command is sent to `failures`.
    pub fn start(
        scope: &'scope Scope<'scope, '_>,
        script: String,
        failures: Sender<String>,
    ) -> Notifier<'scope> {
        let (events, queue) = mpsc::channel();
        let thread = scope.spawn(move || {
            for event in queue {
                let _ = notify(&script, &event).map_err(|failure| failures.send(failure));
            }
        });
        Notifier { events, thread }
    }

    pub fn send(&self, event: Event) {
        let _ = self.events.send(event);
    }

    pub fn finish(self) {
        drop(self.events);
        let _ = self.thread.join();
    }
}

/// Fails with a note for the user.
pub fn notify(script: &str, event: &Event) -> Result<(), String> {
    let line = format!("{}\n", serde_json::json!(event));
    programs::notify(script, &line)
        .map_err(|error| format!("beads.notify did not take an event: {error:#}"))
}
