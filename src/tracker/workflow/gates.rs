//! Gates: beads that make work wait on the outside world.

use anyhow::Result;

use super::landing;
use crate::model::shell_word;
use crate::model::vocabulary::MERGED;
use crate::model::{Bead, Code, Edge, dates, excerpt, field, limits};
use crate::tracker::edit::changes::{self, Changes};
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::edit::each_bead::Edited;
use crate::tracker::edit::edges::NewEdge;
use crate::tracker::engine::{Tracker, Tx, resolving};

/// bd keeps a gate's timeout in nanoseconds.
const NANOSECONDS: i64 = 1_000_000;

/// What a gate waits for.
#[derive(Clone, Default)]
pub struct Awaited {
    pub kind: String,
    pub id: String,
    pub timeout: String,
    pub branch: String,
}

impl Awaited {
    pub fn of(gate: &Bead) -> Awaited {
        let text = |field| gate.get::<field::Text>(field).to_owned();
        let timeout = timeout(gate).map(dates::describe).unwrap_or_default();
        Awaited {
            kind: text(field::AWAIT_TYPE),
            id: text(field::AWAIT_ID),
            timeout,
            branch: text(field::AWAIT_BRANCH),
        }
    }

    /// The fields of a gate that waits for this.
    pub fn fields(&self) -> Result<Changes> {
        let kind = Some(self.kind.trim())
            .filter(|kind| !kind.is_empty())
            .unwrap_or("human");
        let timeout = (!self.timeout.is_empty())
            .then(|| dates::duration(&self.timeout))
            .transpose()?;
        if kind == "timer" && timeout.is_none() {
            return Code::InvalidInput.fail(
                "a timer gate needs a timeout",
                "Give one, such as 30m or 24h.",
            );
        }
        let title = excerpt(&format!("Gate: {kind} {}", self.id), 200);
        let mut fields = Changes {
            title: Some(title),
            issue_type: Some("gate".into()),
            ..Changes::default()
        };
        fields.set(field::AWAIT_TYPE, kind);
        fields.set(field::AWAIT_ID, self.id.trim());
        fields.set(field::AWAIT_BRANCH, self.branch.trim());
        fields.set(
            field::TIMEOUT,
            timeout.map(|millis| millis.saturating_mul(NANOSECONDS)),
        );
        Ok(fields)
    }
}

pub fn timeout(gate: &Bead) -> Option<i64> {
    Some(gate.get(field::TIMEOUT)? / NANOSECONDS).filter(|millis| *millis > 0)
}

pub fn require_gate(bead: Bead) -> Result<Bead> {
    if bead.issue_type() != "gate" {
        return Code::InvalidInput.fail(
            format!("{} is not a gate", bead.id()),
            "`git bd gate list` shows the gates.",
        );
    }
    Ok(bead)
}

/// Makes a gate that holds a bead. One that waits for a merge and names no commit waits for `HEAD`.
pub fn create(
    tracker: &Tracker,
    mut awaited: Awaited,
    blocks: &str,
    reason: Option<String>,
) -> Result<Bead> {
    let mut more = Changes::default();
    more.set(field::DESCRIPTION, reason);
    if awaited.kind == MERGED {
        let landing = landing::landing_of(
            tracker,
            if awaited.id.is_empty() {
                "HEAD"
            } else {
                &awaited.id
            },
            &awaited.branch,
        )?;
        awaited.id.clone_from(&landing.commit);
        more.set(field::WHEN_MERGED, serde_json::to_value(landing)?);
    }
    tracker.write(|tx| insert(tx, &awaited, blocks, &more))
}

/// Makes a gate that holds a bead. `more` are its other fields.
fn insert(tx: &mut Tx<'_>, awaited: &Awaited, blocks: &str, more: &Changes) -> Result<Bead> {
    let (mut fields, held) = (awaited.fields()?, tx.resolve(blocks)?);
    fields.fall_back_on(more);
    fields.set(field::EPHEMERAL, held.private);
    if awaited.kind == "bead" && !awaited.id.contains(':') {
        let other = resolving::awaited_bead(tx, &awaited.id)?
            .map_or_else(|| tx.resolve(&awaited.id), Ok)?;
        if other.is_secret() && !held.private {
            return Code::Refused.fail(
                format!(
                    "{} is private to this clone, so no other could open the gate",
                    other.id()
                ),
                format!("`git bd promote {}` shares it.", shell_word(other.id())),
            );
        }
        fields.set(
            field::AWAIT_ID,
            other.peer().map_or(other.id().to_owned(), |peer| {
                format!("{peer}:{}", other.id())
            }),
        );
    }
    let new_edges = vec![NewEdge {
        reversed: true,
        ..NewEdge::to(held.id(), Edge::BLOCKS)
    }];
    Ok(create::create(
        tx,
        &NewBead {
            fields,
            new_edges,
            ..NewBead::default()
        },
    )?
    .0)
}

/// Opens a gate, whatever it waits for.
pub fn resolve(tx: &mut Tx<'_>, id: &str, reason: Option<&str>) -> Result<Edited> {
    let gate = require_gate(tx.resolve(id)?)?;
    let request = CloseRequest {
        force: true,
        ..CloseRequest::of_one(gate.key.as_str(), reason.unwrap_or("Resolved"))
    };
    Ok(closing::close(tx, &request)?.remove(0))
}

pub fn add_waiter(tx: &mut Tx<'_>, id: &str, name: &str) -> Result<Bead> {
    let mut gate = require_gate(tx.resolve(id)?)?;
    limits::check_name("waiter", name)?;
    let mut waiters = gate
        .get(field::WAITERS)
        .and_then(|all| all.as_array())
        .cloned()
        .unwrap_or_default();
    if !waiters.contains(&name.into()) {
        waiters.push(name.into());
    }
    let mut changes = Changes::default();
    changes.set(field::WAITERS, waiters);
    changes::change(tx, "update", &mut gate, &changes).map(|_| gate)
}
