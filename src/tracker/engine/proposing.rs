//! A transaction whose commit waits for the remote to accept it, and which no ref holds meanwhile.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::transaction::{Edits, Effect};
use super::{Tx, moving, rules};
use crate::merge;
use crate::model::{Bead, Settings, Time};
use crate::store::layout::{self, FileId};
use crate::store::{Content, ObjectId, Side};

pub(in crate::tracker) enum Proposal {
    Nothing,
    /// It touched only private beads, and is committed.
    Private,
    Shared {
        commit: ObjectId,
        claims: Vec<NewClaim>,
        rest: LocalPart,
    },
}

/// What a proposal does in this clone alone, once the remote has accepted it.
pub(in crate::tracker) struct LocalPart {
    private: Edits,
    /// The private store that those edits were made on.
    base: Option<ObjectId>,
    effects: Vec<Effect>,
}

impl LocalPart {
    pub fn is_empty(&self) -> bool {
        self.private.is_empty() && self.effects.is_empty()
    }
}

/// A claim that a transaction makes on a shared bead.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::tracker) struct NewClaim {
    pub key: String,
    pub nonce: String,
    /// The bead's status and assignee until then, unless it was new or under another claim.
    pub before: Option<(String, String)>,
}

impl Tx<'_> {
    /// Makes a transaction that has not begun see and follow `commit`, in place of the shared ref.
    pub(in crate::tracker) fn build_on(&mut self, commit: ObjectId) -> Result<()> {
        if self.tips.shared == Some(commit) {
            return Ok(());
        }
        let objects = self.tracker.home_repo().objects();
        let trees = [
            objects.tree_of(self.tips.shared)?,
            objects.tree_of(Some(commit))?,
        ];
        for difference in objects.diff(b"", trees, &layout::holds_records)? {
            if let Some(file) = FileId::at(&difference.path) {
                let body = objects.contents(difference.new)?.map(Into::into);
                self.cache.put(Side::Shared, &file, body);
            }
        }
        self.cache.reindex()?;
        let settings = self.cache.file(Side::Shared, &FileId::settings())?;
        self.view.settings = Settings::parse(settings.as_deref());
        self.view.tips.set(Side::Shared, commit);
        self.is_ahead_of_refs = true;
        Ok(())
    }

    /// Dates a transaction that has not begun.
    pub(in crate::tracker) fn date(&mut self, time: Time) {
        (self.view.now, self.signature.time) = (time, time);
    }

    pub(in crate::tracker) fn new_claims(&self) -> Result<Vec<NewClaim>> {
        let objects = self.tracker.home_repo().objects();
        let (tree, mut claims) = (objects.tree_of(self.tips.shared)?, Vec::new());
        let files = self.shared.keys().filter_map(|path| FileId::at(path));
        for file in files.filter(|file| file.name == layout::BEAD) {
            let Some(key) = file.key() else { continue };
            let shared = self.stored_bead(key)?.filter(|bead| !bead.private);
            let Some(claim) = shared.and_then(|bead| bead.claim()) else {
                continue;
            };
            let old = objects.file(tree, &file)?;
            let old = old.and_then(|bytes| Bead::parse(key, false, &bytes).ok());
            let old_claim = old.as_ref().and_then(Bead::claim);
            if old_claim
                .as_ref()
                .is_none_or(|old| old.nonce != claim.nonce)
            {
                let unclaimed = old.filter(|_| old_claim.is_none());
                claims.push(NewClaim {
                    key: key.to_string(),
                    nonce: claim.nonce,
                    before: unclaimed.map(|old| (old.status().into(), old.assignee().into())),
                });
            }
        }
        Ok(claims)
    }

    /// Writes the shared commit without moving a ref. None if the ref has moved since the
    /// transaction began.
    pub(in crate::tracker) fn propose(mut self) -> Result<Option<Proposal>> {
        rules::apply(&mut self)?;
        if self.changes_shared() {
            let claims = self.new_claims()?;
            let rest = LocalPart {
                private: std::mem::take(&mut self.private),
                base: self.tips.private,
                effects: std::mem::take(&mut self.after_commit),
            };
            let shared = std::mem::take(&mut self.shared);
            let commit = self.write_objects(Side::Shared, shared)?;
            return Ok(Some(Proposal::Shared {
                commit,
                claims,
                rest,
            }));
        }
        let proposal = if self.private.is_empty() {
            Proposal::Nothing
        } else {
            Proposal::Private
        };
        Ok(self.commit()?.then_some(proposal))
    }

    /// Stores a private file, or removes it, and keeps what was written to it during the push.
    fn merge_private(
        &mut self,
        file: &FileId,
        bytes: Option<Vec<u8>>,
        base: Option<ObjectId>,
    ) -> Result<()> {
        let objects = self.tracker.stores.make(Side::Private)?.repo.objects();
        let (old, current) = (
            objects.file(objects.tree_of(base)?, file)?,
            self.cache.file(Side::Private, file)?,
        );
        let parse = |bytes: &Option<Vec<u8>>| file.parse(bytes.as_ref()?).ok();
        let Some(edited) = parse(&current).filter(|_| current != old) else {
            return self.put_bytes(Side::Private, file, bytes);
        };
        // A bead that was leaving stays as a private copy, which merges when it is shared again.
        let Some(proposed) = parse(&bytes) else {
            return Ok(());
        };
        let merged = merge::merge(parse(&old).as_ref(), &edited, &proposed);
        self.put_bytes(Side::Private, file, Some(merged.record.to_bytes()))?;
        let losses: Vec<_> = merged
            .losses
            .into_iter()
            .map(|loss| (file.clone(), loss))
            .collect();
        match file
            .key()
            .map(|key| self.stored_bead(key))
            .transpose()?
            .flatten()
        {
            Some(bead) => moving::keep_losses(self, &bead, &losses),
            None => Ok(()),
        }
    }

    /// Commits the rest of a proposal that the remote has accepted. Returns as [`Tx::commit`] does.
    pub(in crate::tracker) fn complete(mut self, rest: &mut LocalPart) -> Result<bool> {
        for (path, content) in &rest.private {
            let Some(file) = FileId::at(path) else {
                continue;
            };
            let bytes = match content {
                Content::Bytes(bytes) => Some(bytes.to_vec()),
                _ => None,
            };
            self.exempt(|tx| tx.merge_private(&file, bytes, rest.base))?;
        }
        let tracker = self.tracker;
        if !self.commit()? {
            return Ok(false);
        }
        super::commit::run_effects(tracker, std::mem::take(&mut rest.effects));
        Ok(true)
    }
}
