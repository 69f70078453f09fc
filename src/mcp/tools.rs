//! The tools. Their descriptions are in every request that a model makes, so each word here costs.

use anyhow::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::requests::{Claim, Close, Create, List, Nothing, OneBead, Selection, Update, filled};
use super::schema::{read_arguments, schema_of};
use crate::agent::{briefing, priming};
use crate::model::{Bead, Object, counted, dates, field};
use crate::tracker::edit::claims::{self, ClaimRequest, ClaimTerms};
use crate::tracker::edit::comments::{self, CommentRequest};
use crate::tracker::edit::handoffs::{self, BlockRequest, HandoffRequest};
use crate::tracker::edit::remembering::{self, RememberRequest};
use crate::tracker::edit::{closing, create, session_end, update};
use crate::tracker::engine::Tracker;
use crate::tracker::query::criteria::Criteria;
use crate::tracker::query::details::Row;
use crate::tracker::query::filter::{Filter, Order};
use crate::tracker::query::lists::{self, Listing};
use crate::tracker::query::look_alikes;
use crate::tracker::query::search;
use crate::tracker::sync::{outbox, syncing};
use crate::tracker::workflow::{checking, git_hooks};

type Call = Box<dyn Fn(&Tracker, Object) -> Result<Value> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    pub read_only: bool,
    pub schema: Object,
    pub call: Call,
}

/// A tool whose schema and arguments come from the request type that `run` takes.
fn tool<T: JsonSchema + DeserializeOwned + 'static>(
    name: &'static str,
    run: fn(&Tracker, T) -> Result<Value>,
    about: &'static str,
) -> Tool {
    let call =
        Box::new(move |tracker: &Tracker, arguments| run(tracker, read_arguments(arguments)?));
    Tool {
        name,
        about,
        read_only: false,
        schema: schema_of::<T>(),
        call,
    }
}

fn read_only(tool: Tool) -> Tool {
    Tool {
        read_only: true,
        ..tool
    }
}

pub fn all() -> Vec<Tool> {
    vec![
        read_only(tool(
            "prime",
            prime,
            "Call first: your work, what is ready, and the project's memories",
        )),
        read_only(tool("ready", ready, "List the beads that nothing blocks")),
        read_only(tool(
            "list",
            list,
            "List or search beads; unfinished ones unless status is given",
        )),
        read_only(tool(
            "context",
            context,
            "A bead with its goals, comments and the outputs it waited for",
        )),
        tool("create", create, "File a bead"),
        tool(
            "update",
            update,
            "Change a bead; labels and needs are added",
        ),
        tool(
            "claim",
            claim,
            "Take a bead, or with no id the next ready one, so that no one else does",
        ),
        tool(
            "report",
            report,
            "Comment. Begin with Progress: 60%, Question:, Answer: or Output: to be understood",
        ),
        tool("close", close, "Finish a bead"),
        tool(
            "block",
            block,
            "File what is missing as a blocker, and release the claim",
        ),
        tool("handoff", handoff, "Pass unfinished work to another actor"),
        tool("remember", remember, "Keep a lesson for later sessions"),
        tool(
            "finish",
            finish,
            "Call last: syncs, and lists the claims that you must still close or hand off",
        ),
    ]
}

fn outline(bead: &Bead) -> Value {
    let mut json = bead.to_json();
    json.retain(|field, _| {
        [
            field::ID.name,
            field::TITLE.name,
            field::STATUS.name,
            field::PRIORITY.name,
            field::ISSUE_TYPE.name,
            field::ASSIGNEE.name,
            field::ROLE.name,
        ]
        .contains(&field.as_str())
    });
    json.into()
}

fn listed(listing: &Listing<Bead>) -> Value {
    json!({"beads": listing.items.iter().map(outline).collect::<Value>(), "total": listing.total})
}

fn prime(tracker: &Tracker, _: Nothing) -> Result<Value> {
    Ok(tracker
        .read(|view| priming::prime(view, Some(priming::TOOL_WORKFLOW), priming::USUAL_BUDGET))?
        .into())
}

fn ready(tracker: &Tracker, selection: Selection) -> Result<Value> {
    tracker.read(|view| {
        let filter = selection.criteria().narrow(view, Filter::ready())?;
        Ok(listed(&lists::select(
            view,
            &filter,
            Order::Priority,
            false,
            selection.limit(),
        )?))
    })
}

fn list(tracker: &Tracker, request: List) -> Result<Value> {
    tracker.read(|view| {
        let (filter, limit) = (
            request.criteria().narrow(view, Filter::listed())?,
            request.selection.limit(),
        );
        let Some(words) = filled(request.query.clone()) else {
            return Ok(listed(&lists::select(
                view,
                &filter,
                Order::Priority,
                false,
                limit,
            )?));
        };
        let request = search::Request {
            text: &words,
            order: None,
            limit,
            exact: false,
        };
        let found = search::search(view, &filter, &request)?;
        let entry = |found: &search::Match<Row>| {
            let mut json = outline(&found.item.bead);
            if found.is_partial {
                json["match"] = "partial".into();
            }
            json
        };
        let beads: Value = found.beads.items.iter().map(entry).collect();
        let mut json = json!({"beads": beads, "total": found.beads.total});
        json["memories"] = found
            .memories
            .iter()
            .map(|found| (found.item.key(), found.item.value()))
            .collect();
        if found.hidden > 0 {
            view.note(format!(
                "this leaves out {}; give status closed",
                counted(found.hidden, "finished bead")
            ));
        }
        Ok(json)
    })
}

fn context(tracker: &Tracker, request: OneBead) -> Result<Value> {
    tracker.read(|view| {
        Ok(briefing::with_recall(view, view.find(&request.id)?)?
            .to_string()
            .into())
    })
}

fn create(tracker: &Tracker, arguments: Create) -> Result<Value> {
    let request = arguments.into_request()?;
    tracker.write(|tx| {
        let (bead, _) = create::create(tx, &request)?;
        look_alikes::note_for_new(tx, &bead).map(|()| outline(&bead))
    })
}

fn update(tracker: &Tracker, arguments: Update) -> Result<Value> {
    let request = arguments.into_request()?;
    let updated = tracker.write(|tx| update::update(tx, &request))?;
    for edge in &updated.edges {
        tracker.note(edge.sentence());
    }
    Ok(outline(&updated.beads[0].bead))
}

fn claim(tracker: &Tracker, arguments: Claim) -> Result<Value> {
    let lease = filled(arguments.lease)
        .as_deref()
        .map(dates::duration)
        .transpose()?;
    if let Some(id) = filled(arguments.id) {
        let request = ClaimRequest {
            ids: vec![id],
            terms: ClaimTerms {
                lease,
                force: false,
            },
        };
        return Ok(outline(
            &tracker.write(|tx| claims::claim(tx, &request))?[0].bead,
        ));
    }
    let criteria = Criteria {
        roles: arguments.role.into_iter().collect(),
        ..Criteria::default()
    };
    let claimed = tracker.write(|tx| {
        claims::claim_next(
            tx,
            &criteria.narrow(tx, Filter::ready())?,
            Order::Priority,
            lease,
        )
    })?;
    Ok(claimed.as_ref().map_or(Value::Null, outline))
}

fn report(tracker: &Tracker, request: CommentRequest) -> Result<Value> {
    Ok(outline(&tracker.write(|tx| comments::add(tx, &request))?.0))
}

fn close(tracker: &Tracker, arguments: Close) -> Result<Value> {
    let (verifies, mut request) = (arguments.verify == Some(true), arguments.into_request());
    if verifies {
        checking::verify(tracker, &mut request)?;
    }
    Ok(outline(
        &tracker.write(|tx| closing::close(tx, &request))?[0].bead,
    ))
}

fn block(tracker: &Tracker, request: BlockRequest) -> Result<Value> {
    let (bead, blocker) = tracker.write(|tx| handoffs::block(tx, &request))?;
    Ok(json!({"bead": outline(&bead), "blocker": outline(&blocker)}))
}

fn handoff(tracker: &Tracker, request: HandoffRequest) -> Result<Value> {
    Ok(outline(
        &tracker.write(|tx| handoffs::hand_off(tx, &request))?,
    ))
}

fn remember(tracker: &Tracker, request: RememberRequest) -> Result<Value> {
    let request = RememberRequest {
        key: filled(request.key),
        ..request
    };
    Ok(json!(
        tracker.write(|tx| remembering::remember(tx, &request))?
    ))
}

fn finish(tracker: &Tracker, _: Nothing) -> Result<Value> {
    git_hooks::follow_code(tracker);
    let synced = syncing::try_sync(tracker)?.is_some();
    outbox::writing::require_sent(tracker)?;
    Ok(json!({
        "synced": synced,
        "still_held": session_end::unfinished(tracker)?.iter().map(outline).collect::<Value>(),
    }))
}
