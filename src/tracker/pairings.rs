//! The records that tie beads to an outside service's issues, and the changes that come from there.

use anyhow::Result;

use super::message::ChangeKind;
use super::rules::Stake;
use super::{Tx, View};
use crate::model::field;
use crate::model::field::{Field, Json};
use crate::model::{Bead, Code, Comment, Conflict, Key, Loss, Pairing, Record, Time};
use crate::store::Side;
use crate::store::layout::{self, FileId};

/// The subject of the record that says which clone may make issues and comments just now.
const TURN: Field<Json> = Field::new("turn");

impl View<'_> {
    pub fn pairings(&self, scope: &str) -> Result<Vec<Pairing>> {
        let files = self.cache.files(Side::Shared, layout::LINKS, "")?;
        Ok(files.iter().filter_map(|(_, bytes)| Pairing::parse(bytes)).filter(|one| one.scope() == scope).collect())
    }

    fn link_record(&self, scope: &str, subject: &str) -> Result<Option<Record>> {
        let bytes = self.cache.file(Side::Shared, &FileId::link(scope, subject))?;
        Ok(bytes.and_then(|bytes| Record::parse(&bytes).ok()))
    }

    /// A bead's pairing, new if it has none.
    pub fn pairing(&self, scope: &str, key: Key) -> Result<Pairing> {
        Ok(match self.link_record(scope, key.as_str())? {
            Some(record) => Pairing::revived(key, record, self.now),
            None => Pairing::new(scope, key, self.now),
        })
    }
}

impl Tx<'_> {
    pub fn store_pairing(&mut self, pairing: &Pairing) -> Result<()> {
        if self.link_record(pairing.scope(), pairing.key.as_str())?.as_ref() == Some(&pairing.record) {
            return Ok(());
        }
        self.put(Side::Shared, &FileId::link(pairing.scope(), pairing.key.as_str()), &pairing.record)
    }

    /// Makes other clones agree to this transaction's pairings before any issue is made for them.
    pub fn reserve_pairings(&mut self) {
        self.ask_remote(Stake::Taking);
    }

    /// Holds this clone's turn to add to a service until some time, which ends it if that has come.
    pub fn hold_turn(&mut self, scope: &str, label: &str, until: Time) -> Result<()> {
        self.ask_remote(if until > self.now { Stake::Taking } else { Stake::Releasing });
        let holder = self.holder()?;
        let mut record = self.link_record(scope, TURN.name)?.unwrap_or_else(|| Record::new(self.now));
        let turn = record.read(TURN).cloned().unwrap_or_default();
        let ends = turn["until"].as_str().and_then(Time::parse).filter(|ends| *ends > self.now);
        if let Some(ends) = ends.filter(|_| turn["clone"] != holder.clone) {
            return Code::Locked.fail(
                format!("{} is running this sync in another clone", turn["actor"].as_str().unwrap_or("someone")),
                format!("Try again when that has finished, or after {ends} if it was cut off."),
            );
        }
        self.message
            .describe_as(ChangeKind::Turn, &format!("to {label}: {}", if until > self.now { "taken" } else { "over" }));
        record.write(TURN, serde_json::json!({"actor": holder.actor, "clone": holder.clone, "until": until}), self.now);
        self.put(Side::Shared, &FileId::link(scope, TURN.name), &record)
    }

    /// Stores a bead that came from outside, under `id` or the nearest that is free.
    pub fn insert_foreign(&mut self, bead: &mut Bead, id: &str) -> Result<()> {
        let id = if self.keys_named(id)?.is_empty() { id.to_owned() } else { self.alternative_id(id, bead.key)? };
        self.insert(bead, &id)
    }

    /// Stores a comment, over its own removal marker if it has one. Returns whether that changed anything.
    pub fn restore_comment(&mut self, on: &Bead, comment: &Comment) -> Result<bool> {
        let (side, file) = (Side::of(on.private), FileId::comment(on.key, comment));
        match self.cache.file(side, &file)?.and_then(|bytes| Record::parse(&bytes).ok()) {
            Some(mut record) if record.is_removed() => {
                record.write(field::TOMBSTONE, false, self.now);
                self.put(side, &file, &record).map(|()| true)
            }
            _ => self.store_comment(on, comment),
        }
    }

    pub fn remove_comment(&mut self, on: &Bead, comment: &Comment) -> Result<()> {
        let mut record = comment.record.clone();
        record.remove(self.now);
        self.put(Side::of(on.private), &FileId::comment(on.key, comment), &record)
    }

    /// Keeps the values of a bead that lost a merge, and returns how many were new.
    pub fn keep_losses(&mut self, bead: &Bead, losses: &[Loss]) -> Result<usize> {
        let path = FileId::bead(bead.key).path();
        self.record_conflicts(&losses.iter().map(|loss| Conflict::new(&path, loss)).collect::<Vec<_>>())
    }
}
