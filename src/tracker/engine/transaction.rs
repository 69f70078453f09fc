//! A change in the making. Everything is written through it.

use std::collections::BTreeMap;
use std::ops::Deref;

use anyhow::Result;

use super::commit::Incoming;
use super::message::Message;
use super::moving;
use super::peer_copies::refuse_peer;
use super::rules::finishing::GateChecks;
use super::rules::{Intent, Pending, Stake};

use super::view::OWN_PREFIX;
use super::{Tracker, View};
use crate::model::{Bead, Code, Comment, Edge, Key, Memory, Record, Settings, field, limits};
use crate::store::layout::{self, FileId};
use crate::store::{Body, Content, PackedTree, Side, Signature, Spill};

/// A record that grows by no more bytes than this is not checked against the size of a bead.
const SMALL_GROWTH: usize = 4096;

impl<'a> Tx<'a> {
    pub(super) fn new(view: View<'a>) -> Tx<'a> {
        let signature = view.tracker.signature(view.now);
        Tx {
            view,
            signature,
            shared: BTreeMap::new(),
            private: BTreeMap::new(),
            packed: None,
            spill: None,
            aside: None,
            message: Message::default(),
            pending: Pending::default(),
            is_exempt: false,
            stake: None,
            gate_checks: GateChecks::Done(Default::default()),
            after_commit: Vec::new(),
            in_bulk: false,
            incoming: None,
            confirming: false,
            provisional: false,
            is_ahead_of_refs: false,
        }
    }

    pub fn actor(&self) -> &str {
        &self.signature.name
    }

    /// Whether nothing has been changed so far.
    pub fn is_empty(&self) -> bool {
        !self.changes_shared() && self.private.is_empty()
    }

    /// Tells the rules what is meant by the change to a bead.
    pub fn declare(&mut self, bead: &Bead, intent: Intent) -> Result<()> {
        *self.pending.touch(&self.view, bead.key)? = intent;
        Ok(())
    }

    /// Runs `work` out of sight of the rules. It is for imports and merges, which record what
    /// happened elsewhere.
    pub fn exempt<T>(&mut self, work: impl FnOnce(&mut Tx<'a>) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.is_exempt, true);
        let value = work(self);
        self.is_exempt = outer;
        value
    }

    /// Sends the transaction through the remote whatever its diff. An operation does this if a
    /// refusal, or finding nothing to do, might only mean that this clone is behind.
    pub(in crate::tracker) fn ask_remote(&mut self, stake: Stake) {
        self.stake = self.stake.max(Some(stake));
    }

    /// Keeps a change to this clone's own files for after the commit. A dry run and an abandoned
    /// attempt drop it.
    pub(in crate::tracker) fn after_commit(
        &mut self,
        effect: impl FnOnce(&Tracker) -> Result<()> + 'static,
    ) {
        self.after_commit.push(Box::new(effect));
    }

    /// Runs `work` without keeping lists, names and readiness current between its saves.
    pub fn in_bulk<T>(&mut self, work: impl FnOnce(&mut Tx<'a>) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.in_bulk, true);
        let value = work(self)?;
        self.in_bulk = outer;
        self.reindex()?;
        Ok(value)
    }

    fn reindex(&self) -> Result<()> {
        if self.in_bulk {
            Ok(())
        } else {
            self.cache.reindex()
        }
    }

    fn edits(&mut self, side: Side) -> &mut Edits {
        if side == Side::Shared {
            &mut self.shared
        } else {
            &mut self.private
        }
    }

    /// Stores a file that the cache does not hold.
    pub(in crate::tracker) fn put_unindexed(&mut self, side: Side, path: &[u8], content: Content) {
        self.edits(side).insert(path.to_owned(), content);
    }

    pub(in crate::tracker) fn put_bytes(
        &mut self,
        side: Side,
        file: &FileId,
        bytes: Option<Vec<u8>>,
    ) -> Result<()> {
        if let Some(key) = file
            .key()
            .filter(|_| file.name == layout::BEAD && !self.is_exempt)
        {
            self.pending.touch(&self.view, key)?;
        }
        if let Some((spill, key)) = self.spill.as_mut().zip(self.aside)
            && side == Side::Shared
            && file.folder == key.as_str()
            && bytes.is_some()
        {
            return spill.add(file.path().as_bytes(), bytes.as_deref());
        }
        let bytes = bytes.map(Body::from);
        self.cache.put(side, file, bytes.clone());
        self.put_unindexed(
            side,
            file.path().as_bytes(),
            bytes.map_or(Content::Removed, Content::Bytes),
        );
        Ok(())
    }

    pub(in crate::tracker) fn put(
        &mut self,
        side: Side,
        file: &FileId,
        record: &Record,
    ) -> Result<()> {
        let bytes = record.to_bytes();
        if bytes.len() > limits::FIELD_BYTES {
            for (name, value) in record.fields() {
                limits::check_field(name, value)?;
            }
        }

        // A bead with its edges and comments is one line of an export, which an import must be able
        // to read back. Only growth is refused, so a bead that a merge took past the limit can be
        // closed.
        let measured = !self.in_bulk
            && file.key().is_some()
            && bytes.len() > SMALL_GROWTH
            && bytes.len() > SMALL_GROWTH + self.cache.file(side, file)?.map_or(0, |old| old.len());
        self.put_bytes(side, file, Some(bytes))?;
        self.reindex()?;
        if measured && self.cache.folder_size(side, &file.folder)? > limits::BEAD_BYTES {
            return Code::LimitExceeded.fail(
                "the bead and its comments would be larger than the limit of 16 MiB a bead",
                "Keep long material in a file of the repository and refer to it.",
            );
        }
        Ok(())
    }

    /// Saves a bead as it is, moving it to the other store if its flags now ask for that.
    pub fn store(&mut self, bead: &mut Bead) -> Result<()> {
        refuse_peer(bead)?;
        if bead.private != bead.wants_privacy() {
            moving::change_store(self, bead)?;
        }
        self.put(
            Side::of(bead.private),
            &FileId::bead(bead.key),
            bead.record(),
        )
    }

    /// Saves an edited bead. Its `updated_at` always rises, since viewers redraw only when it does.
    pub fn save(&mut self, verb: &str, bead: &mut Bead) -> Result<()> {
        bead.set(field::UPDATED_AT, self.now.after(bead.updated()), self.now);
        self.store(bead)?;
        self.message.log(verb, bead);
        Ok(())
    }

    pub fn store_edge(&mut self, from: &Bead, edge: &Edge) -> Result<()> {
        refuse_peer(from)?;
        self.put(
            Side::of(from.private),
            &FileId::edge(from.key, edge),
            &edge.record,
        )
    }

    /// Saves a comment, unless the bead already has it. Returns whether it was new.
    pub fn store_comment(&mut self, on: &Bead, comment: &Comment) -> Result<bool> {
        refuse_peer(on)?;
        let (side, file) = (Side::of(on.private), FileId::comment(on.key, comment));
        let new = self.cache.file(side, &file)?.is_none();
        if new {
            self.put(side, &file, &comment.record)?;
        }
        Ok(new)
    }

    pub fn store_memory(&mut self, memory: &Memory) -> Result<()> {
        self.put(Side::Shared, &FileId::memory(memory.key()), &memory.record)
    }

    pub fn store_settings(&mut self, settings: Settings) -> Result<()> {
        if settings.prefix() != self.settings.prefix()
            && self
                .tracker
                .repo()
                .config(OWN_PREFIX)
                .is_some_and(|own| own != settings.prefix())
        {
            self.note(format!(
                "new ids here still start with {}, as git config {OWN_PREFIX} says",
                self.prefix()
            ));
        }
        if settings != self.settings {
            self.put(Side::Shared, &FileId::settings(), &settings.record)?;
            self.view.settings = settings;
        }
        Ok(())
    }

    pub(in crate::tracker) fn changes_shared(&self) -> bool {
        !self.shared.is_empty() || self.spill.is_some() || self.packed.is_some()
    }
}

/// A change in the making. Queries through it see what it has saved so far.
#[must_use = "a transaction does nothing until it is committed"]
pub struct Tx<'a> {
    pub(super) view: View<'a>,
    pub(in crate::tracker) signature: Signature,
    pub(super) shared: Edits,
    pub(super) private: Edits,
    /// Earlier edits to shared beads, which have left memory.
    pub(super) spill: Option<Spill>,
    /// Edits before those, which are git objects already.
    pub(super) packed: Option<PackedTree>,
    /// The bead whose files go to the spill alone.
    pub(super) aside: Option<Key>,
    pub message: Message,
    pub(super) pending: Pending,
    /// The rules do not see what is being saved now.
    is_exempt: bool,
    pub(super) stake: Option<Stake>,
    pub(super) gate_checks: GateChecks,
    pub(super) after_commit: Vec<Effect>,
    /// The index is brought up to date at the end, not after each save.
    in_bulk: bool,
    pub(in crate::tracker) incoming: Option<Incoming>,
    /// The commit will count only if the remote accepts it.
    pub(in crate::tracker) confirming: bool,
    /// The remote should have accepted the commit, but cannot be used.
    pub provisional: bool,
    /// It builds on a commit that no ref holds yet.
    pub(super) is_ahead_of_refs: bool,
}

/// A change to this clone's own files, which waits for the commit.
pub(super) type Effect = Box<dyn FnOnce(&Tracker) -> Result<()>>;

pub(in crate::tracker) type Edits = BTreeMap<Vec<u8>, Content>;

impl<'a> Deref for Tx<'a> {
    type Target = View<'a>;

    fn deref(&self) -> &View<'a> {
        &self.view
    }
}
