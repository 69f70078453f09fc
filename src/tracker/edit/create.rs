//! Making a bead.

use anyhow::Result;

use super::changes::{self, Changes};
use super::edges::{self, NewEdge};
use super::new_ids;
use crate::model::vocabulary::{self, OPEN, PROPOSED};
use crate::model::{Bead, Code, Edge, Key, Record, Time, field, limits};
use crate::tracker::engine::attachments::NamedEdge;
use crate::tracker::engine::{Tx, rules};

#[derive(Clone, Default)]
pub struct NewBead {
    /// Its fields, of which only the title is needed.
    pub fields: Changes,
    pub id: Option<String>,
    /// Accept an id with another tracker's prefix.
    pub foreign_prefix: bool,
    pub parent: Option<String>,
    pub without_parent_labels: bool,
    pub new_edges: Vec<NewEdge>,
}

/// Makes a bead and its edges.
pub fn create(tx: &mut Tx<'_>, new: &NewBead) -> Result<(Bead, Vec<NamedEdge>)> {
    let parent = new
        .parent
        .as_deref()
        .map(|typed| tx.resolve(typed))
        .transpose()?;
    let mut bead = draft(tx, &new.fields)?;
    require_description(tx, &bead)?;
    let id = match (&new.id, &parent) {
        (Some(id), _) => new_ids::chosen_id(tx, id, new.foreign_prefix)?,
        (None, Some(parent)) => new_ids::child_id(tx, parent)?,
        (None, None) => new_ids::mint_id(
            tx,
            &tx.prefix(),
            bead.title(),
            bead.key,
            &Default::default(),
        )?,
    };
    if let Some(parent) = &parent {
        for label in parent.labels().filter(|_| !new.without_parent_labels) {
            bead.set_label(label, true, tx.now);
        }
        if parent.status() == PROPOSED && new.fields.status.is_none() {
            bead.init(field::STATUS, PROPOSED);
        }
        // A child's id names its parent, so the child of a private bead is private too.
        if parent.private && !bead.wants_privacy() {
            bead.init(
                if parent.get(field::EPHEMERAL) {
                    field::EPHEMERAL
                } else {
                    field::NO_HISTORY
                },
                true,
            );
        }
    }
    insert(tx, &mut bead, &id)?;

    let mut edges = Vec::new();
    for link in parent
        .iter()
        .map(|parent| NewEdge::to(parent.id(), Edge::PARENT))
        .chain(new.new_edges.iter().cloned())
    {
        edges.push(if link.reversed {
            edges::link(
                tx,
                &mut tx.resolve(&link.other)?,
                &NewEdge {
                    other: id.clone(),
                    ..link
                },
            )?
        } else {
            edges::attach(tx, &bead, &link)?
        });
    }
    // A bead that is made in progress is claimed by now.
    rules::apply(tx)?;
    Ok((tx.cache.known(bead.key)?, edges))
}

pub fn require_description(tx: &Tx<'_>, bead: &Bead) -> Result<()> {
    if bead.get(field::DESCRIPTION).trim().is_empty()
        && tx.settings.is_on("create.require-description")
    {
        return Code::Refused.fail(
            format!(
                "{:?} has no description, and this tracker requires one",
                bead.title()
            ),
            "Add one.",
        );
    }
    Ok(())
}

/// A bead with these fields that has no id yet and is not stored.
pub fn draft(tx: &Tx<'_>, fields: &Changes) -> Result<Bead> {
    let mut key = tx.tracker.session.random.key();
    while tx.cache.id_of(key)?.is_some() {
        key = tx.tracker.session.random.key();
    }
    let mut bead =
        Bead::from_record(key, false, Record::new(tx.now)).with_categories(&tx.cache.categories()?);
    bead.init(field::STATUS, OPEN);
    bead.init(field::PRIORITY, 2);
    bead.init(field::ISSUE_TYPE, "task");
    bead.init(field::CREATED_AT, tx.now);
    bead.init(field::UPDATED_AT, tx.now);
    bead.init(field::CREATED_BY, tx.actor());
    bead.set(field::OWNER, tx.signature.email.as_str(), tx.now);
    changes::apply(tx, &mut bead, fields)?;
    limits::check_title(bead.title())?;
    if vocabulary::INFRASTRUCTURE.contains(&bead.issue_type()) && !bead.wants_privacy() {
        bead.init(field::EPHEMERAL, true);
    }
    Ok(bead)
}

/// Makes a draft into a bead that several clones may each make. Its record is older than any edit,
/// so that a later copy contests nothing that was done to an earlier one.
pub fn make_common(bead: &mut Bead, key: Key) {
    bead.key = key;
    bead.clear(field::OWNER, bead.created());
    bead.record_mut().made = Time::ZERO;
}

/// Stores a draft under an id that is known to be free.
pub fn insert(tx: &mut Tx<'_>, bead: &mut Bead, id: &str) -> Result<()> {
    bead.init(field::ID, id);
    bead.forget_edits();
    bead.private = bead.wants_privacy();
    tx.store(bead)?;
    tx.message.log("create", bead);
    edges::adopt_edges(tx, bead)
}
