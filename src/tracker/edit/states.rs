//! bd's states: a label `DIMENSION:VALUE` for each, and a closed event below the bead for each
//! change.

use anyhow::Result;

use super::changes::{self, Changes};
use super::create::{self, NewBead};
use crate::model::vocabulary::CLOSED;
use crate::model::{Bead, Code, field};
use crate::tracker::engine::Tx;

pub struct StateRequest {
    pub id: String,
    pub dimension: String,
    pub value: String,
    pub reason: Option<String>,
}

pub struct StateChange {
    pub id: String,
    pub old_value: Option<String>,
    /// None if the bead had that state already.
    pub event_id: Option<String>,
}

/// Each dimension of a bead, with its value.
pub fn states(bead: &Bead) -> impl Iterator<Item = (&str, &str)> {
    let pairs = bead.labels().filter_map(|label| label.split_once(':'));
    pairs.filter(|(dimension, _)| !dimension.is_empty())
}

/// A dimension's values. It has several only if labels were added by hand, or in two clones.
pub fn values<'a>(bead: &'a Bead, dimension: &'a str) -> impl Iterator<Item = &'a str> {
    bead.labels()
        .filter_map(move |label| label.strip_prefix(dimension)?.strip_prefix(':'))
}

pub fn set_state(tx: &mut Tx<'_>, request: &StateRequest) -> Result<StateChange> {
    let (dimension, value) = (&request.dimension, request.value.trim());
    if value.is_empty() {
        return Code::InvalidInput.fail(
            format!("{dimension} has no value"),
            "Write DIMENSION=VALUE.",
        );
    }
    let mut bead = tx.resolve(&request.id)?;
    let old_value = values(&bead, dimension).next().map(str::to_owned);
    let others = values(&bead, dimension).filter(|old| *old != value);
    let relabelling = Changes {
        add_labels: vec![format!("{dimension}:{value}")],
        remove_labels: others.map(|old| format!("{dimension}:{old}")).collect(),
        ..Changes::default()
    };
    let mut change = StateChange {
        id: bead.id().to_owned(),
        old_value,
        event_id: None,
    };
    if !changes::change(tx, "label", &mut bead, &relabelling)? {
        return Ok(change);
    }
    let mut description = match &change.old_value {
        Some(old) => format!("Changed {dimension} from {old} to {value}"),
        None => format!("Set {dimension} to {value}"),
    };
    description.extend(
        request
            .reason
            .iter()
            .map(|reason| format!("\n\nReason: {reason}")),
    );
    let event = NewBead {
        fields: Changes {
            title: Some(format!("State change: {dimension} → {value}")),
            status: Some(CLOSED.into()),
            priority: Some(4),
            issue_type: Some("event".into()),
            fields: vec![field::DESCRIPTION.to(description)],
            ..Changes::default()
        },
        parent: Some(bead.id().to_owned()),
        without_parent_labels: true,
        ..NewBead::default()
    };
    change.event_id = Some(create::create(tx, &event)?.0.id().to_owned());
    Ok(change)
}
