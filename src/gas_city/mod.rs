//! The tracker as an `exec:` provider for Gas City: a thin front end, like `mcp`.

mod wire;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cache::Facet;
use crate::model::vocabulary::INFRASTRUCTURE;
use crate::model::{Bead, BeadFlags, Code, Edge, field, limits};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::edit::deletion;
use crate::tracker::edit::edges::{self, NewEdge};
use crate::tracker::edit::update::{self, UpdateRequest};
use crate::tracker::engine::{Tracker, Tx, View};
use crate::tracker::install::settings;
use crate::tracker::query::filter::{Filter, Order};
use crate::tracker::query::{details, known, lists};

/// Does an operation. None if there is no such operation, and null if it has no result. `input`
/// reads standard input.
pub fn operate(
    words: &[&str],
    open: impl FnOnce() -> Result<Tracker>,
    input: impl FnOnce() -> Result<String>,
) -> Result<Option<Value>> {
    let request =
        |text: String| limits::parse_json::<wire::Request>(text.as_bytes(), limits::NESTING);
    Ok(Some(match *words {
        ["create"] => {
            let request = request(input()?)?;
            open()?.write(|tx| create(tx, &request))?
        }
        ["update", id] => {
            let request = request(input()?)?;
            change(open()?, |tx| {
                let parent = request.parent_id.clone();
                let changes = changes_of(tx, &request)?;
                update::update(
                    tx,
                    &UpdateRequest {
                        parent,
                        ..UpdateRequest::of_one(id, changes)
                    },
                )
            })?
        }
        ["set-metadata", id, key] => {
            let changes = Changes {
                metadata: vec![(key.into(), Some(input()?.into()))],
                ..Changes::default()
            };
            change(open()?, |tx| {
                update::update(tx, &UpdateRequest::of_one(id, changes.clone()))
            })?
        }
        // Gas City decides when work is done, whatever is still open below it.
        ["close", id] => change(open()?, |tx| {
            closing::close(
                tx,
                &CloseRequest {
                    force: true,
                    ..CloseRequest::of_one(id, "")
                },
            )
        })?,
        ["reopen", id] => change(open()?, |tx| closing::reopen(tx, &[id.into()], None))?,
        ["delete", "--force", id] | ["delete", id] => change(open()?, |tx| {
            deletion::delete(tx, &[tx.resolve(id)?], false, None)
        })?,
        ["dep-add", from, to, kind] => {
            let kind = if kind.is_empty() { Edge::BLOCKS } else { kind };
            change(open()?, |tx| edges::add(tx, from, &NewEdge::to(to, kind)))?
        }
        ["dep-remove", from, to] => change(open()?, |tx| {
            let has_edge = tx
                .named_edges(&tx.resolve(from)?, true)?
                .iter()
                .any(|(id, _)| id == to);
            has_edge.then(|| edges::remove(tx, from, to)).transpose()
        })?,
        ["config-set", key, value] => {
            settings::configure(&open()?, &[(key.into(), value.into())]).map(|_| Value::Null)?
        }
        ["health" | "probe"] => open()?.read(|_| Ok(Value::Null))?,
        ["get", id] => open()?.read(|view| wire::bead(view, &view.resolve(id)?))?,
        ["dep-list", id, direction] => {
            open()?.read(|view| edges_of(view, id, direction == "up"))?
        }
        ["ready", ..] => {
            let ready = Filter::ready();
            let filter = Filter {
                hidden: ready.hidden & !BeadFlags::WISP,
                ..ready
            };
            open()?.read(|view| listed(view, lists::matching(view, &filter)?))?
        }
        ["list", ref flags @ ..] => open()?.read(|view| list(view, flags))?,
        ["children", id] => open()?.read(|view| {
            let filter = Filter {
                parent: Some(id.into()),
                ..Filter::everything()
            };
            let is_known = view
                .beads(view.keys_named(id)?)?
                .iter()
                .any(|bead| !bead.is_deleted());
            let children = is_known
                .then(|| lists::select(view, &filter, Order::Oldest, false, None))
                .transpose()?;
            listed(
                view,
                children.map(|children| children.items).unwrap_or_default(),
            )
        })?,
        ["list-by-label", label, limit] => {
            let filter = Filter {
                all_of: vec![Facet::Label(label.into())],
                ..Filter::everything()
            };
            let limit = limit.parse().ok().filter(|limit| *limit > 0);
            open()?.read(|view| {
                listed(
                    view,
                    lists::select(view, &filter, Order::Created, false, limit)?.items,
                )
            })?
        }
        [
            name @ ("create" | "update" | "set-metadata" | "close" | "reopen" | "delete"
            | "dep-add" | "dep-remove" | "get" | "dep-list" | "children" | "list-by-label"
            | "config-set" | "init"),
            ..,
        ] => {
            // Gas City takes an unknown operation for a success.
            return Code::Usage.fail(
                format!("{name} was given the wrong arguments"),
                "See `git bd help gas-city`.",
            );
        }
        _ => return Ok(None),
    }))
}

fn change<T>(tracker: Tracker, work: impl FnMut(&mut Tx<'_>) -> Result<T>) -> Result<Value> {
    tracker.write(work).map(|_| Value::Null)
}

/// Gas City has types of its own, such as `convoy`, and each is added to the tracker's on first use.
fn changes_of(tx: &mut Tx<'_>, request: &wire::Request) -> Result<Changes> {
    let changes = request.changes()?;
    if let Some(kind) = changes
        .issue_type
        .as_ref()
        .filter(|kind| known::issue_type(tx, kind).is_err())
    {
        let mut settings = tx.settings.clone();
        let kinds = [settings.custom_types(), vec![kind.clone()]].concat();
        settings.set("types.custom", &kinds.join(","), tx.now)?;
        tx.store_settings(settings)?;
    }
    Ok(changes)
}

fn create(tx: &mut Tx<'_>, request: &wire::Request) -> Result<Value> {
    let mut fields = Changes {
        status: None,
        ..changes_of(tx, request)?
    };
    // Such a bead is private in any case. As a wisp it would be in the wrong one of Gas City's lists.
    if request
        .kind
        .as_deref()
        .is_some_and(|kind| INFRASTRUCTURE.contains(&kind))
        && request.ephemeral != Some(true)
    {
        fields.set(field::NO_HISTORY, true);
    }
    let mut new_edges = Vec::new();
    for need in request.needs.iter().flatten() {
        let (kind, id) = need.split_once(':').unwrap_or((Edge::BLOCKS, need));
        // Any other names a step, and `dep-add` follows.
        if !tx.keys_named(id)?.is_empty() {
            new_edges.push(NewEdge::to(id, kind));
        }
    }
    let parent = request.parent_id.as_deref().filter(|id| !id.is_empty());
    new_edges.extend(parent.map(|id| NewEdge::to(id, Edge::PARENT)));
    let (bead, _) = create::create(
        tx,
        &NewBead {
            fields,
            new_edges,
            ..NewBead::default()
        },
    )?;
    wire::bead(tx, &bead)
}

/// Gas City filters and sorts a list further before it cuts it, so `--limit` must not be applied.
fn list(view: &View<'_>, flags: &[&str]) -> Result<Value> {
    let value = |name: &str| flags.iter().find_map(|flag| flag.strip_prefix(name));
    let mut filter = Filter::everything();
    filter
        .all_of
        .extend(value("--assignee=").map(|name| Facet::Assignee(name.into())));
    filter
        .all_of
        .extend(value("--type=").map(|kind| Facet::Type(kind.into())));
    let mut beads = lists::select(view, &filter, Order::Oldest, false, None)?.items;
    beads.retain(|bead| value("--status=").is_none_or(|status| status == wire::status(bead)));
    listed(view, beads)
}

fn listed(view: &View<'_>, beads: Vec<Bead>) -> Result<Value> {
    beads.iter().map(|bead| wire::bead(view, bead)).collect()
}

fn edges_of(view: &View<'_>, id: &str, is_upward: bool) -> Result<Value> {
    let bead = view.resolve(id)?;
    let neighbours = if is_upward {
        details::dependents(view, &bead)?
    } else {
        details::targets(view, &bead)?
    };
    let entry = |other: &details::Neighbour| {
        let (from, to) = if is_upward {
            (&other.bead, &bead)
        } else {
            (&bead, &other.bead)
        };
        json!({"issue_id": from.id(), "depends_on_id": to.id(), "type": other.kind})
    };
    Ok(neighbours.iter().map(entry).collect())
}
