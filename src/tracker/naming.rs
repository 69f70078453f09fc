//! From what a user typed to a bead, and from a new bead to an unused id.

use std::collections::HashSet;

use anyhow::Result;

use super::View;
use super::peers::refuse_peer;
use super::setup::OWN_PREFIX;
use crate::cache::Named;
use crate::model::Hint;
use crate::model::field;
use crate::model::{Bead, Code, Failure, Key, excerpt, ids};

/// How many candidates an error lists.
const LISTED: usize = 8;

impl View<'_> {
    /// The bead to read: its whole id, or a unique beginning.
    pub fn find(&self, typed: &str) -> Result<Bead> {
        self.find_even_deleted(typed).and_then(refuse_deleted)
    }

    pub fn find_even_deleted(&self, typed: &str) -> Result<Bead> {
        let whole = self.whole_or_peer_matches(typed)?;
        self.only(typed, if whole.is_empty() { self.beginnings(typed)? } else { whole })
    }

    /// The bead to change: its whole id, with or without the prefix.
    pub fn resolve(&self, typed: &str) -> Result<Bead> {
        self.resolve_even_deleted(typed).and_then(refuse_deleted)
    }

    pub fn resolve_even_deleted(&self, typed: &str) -> Result<Bead> {
        let bead = self.only(typed, self.whole_or_peer_matches(typed)?)?;
        refuse_peer(&bead)?;
        self.refuse_contested(&bead).map(|()| bead)
    }

    /// Applies `step` to each id. If any fails, so does the whole, with the outcome of each.
    pub fn each_id<T>(typed: &[String], mut step: impl FnMut(&str) -> Result<T>) -> Result<Vec<T>> {
        let outcomes: Vec<Result<T>> = typed.iter().map(|id| step(id)).collect();
        let mut errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
        let first = errors.clone().next().map(Failure::of);
        let Some(first) = first.filter(|_| typed.len() > 1 && errors.all(|error| error.is::<Failure>())) else {
            // An error with no code is not about one id, and its caller may be able to cure it.
            let (unexplained, rest): (Vec<_>, Vec<_>) =
                outcomes.into_iter().partition(|outcome| outcome.as_ref().is_err_and(|error| !error.is::<Failure>()));
            return unexplained.into_iter().chain(rest).collect();
        };
        let failed = outcomes.iter().filter(|outcome| outcome.is_err()).count();
        let lines = typed.iter().zip(&outcomes).map(|(id, outcome)| match outcome {
            Ok(_) => format!("\n  {id}: fine, but left as it was"),
            Err(error) => format!("\n  {id}: {error:#}"),
        });
        let message =
            format!("{failed} of {} ids failed, so nothing was done:{}", typed.len(), lines.collect::<String>());
        first.code.fail(message, first.hint)
    }

    /// The beads that have, or had, exactly this id.
    pub fn keys_named(&self, id: &str) -> Result<Vec<Key>> {
        let current = self.cache.named(Named::Id, id)?;
        if current.is_empty() { self.cache.named(Named::Formerly, id) } else { Ok(current) }
    }

    pub(super) fn whole_matches(&self, typed: &str) -> Result<Vec<Key>> {
        let typed = typed.trim();
        let mut keys = self.keys_named(typed)?;
        if keys.is_empty() {
            keys = self.keys_named(&format!("{}-{typed}", self.prefix()))?;
        }
        if keys.is_empty() {
            keys = self.cache.named(Named::WithoutPrefix, typed)?;
        }
        if let Some(key) = Key::parse(typed).filter(|_| keys.is_empty()) {
            keys.extend(self.cache.id_of(key)?.map(|_| key));
        }
        Ok(keys)
    }

    /// [`View::whole_matches`] or, with none, the peer's bead that is named as `ID`, `PEER:ID` or `external:PEER:ID`.
    pub(super) fn whole_or_peer_matches(&self, typed: &str) -> Result<Vec<Key>> {
        let (mut keys, typed) = (self.whole_matches(typed)?, typed.trim());
        if keys.is_empty() {
            keys = self.cache.named(Named::Peer, typed)?;
        }
        if let Some((peer, id)) = typed.trim_start_matches("external:").split_once(':').filter(|_| keys.is_empty()) {
            let beads = self.beads(self.cache.named(Named::Peer, id)?)?;
            keys.extend(beads.iter().filter(|bead| bead.peer() == Some(peer)).map(|bead| bead.key));
        }
        Ok(keys)
    }

    fn beginnings(&self, typed: &str) -> Result<Vec<Key>> {
        let typed = typed.trim();
        let mut found = Vec::new();
        for how in [Named::Id, Named::WithoutPrefix].into_iter().filter(|_| !typed.is_empty()) {
            found.extend(self.cache.names_from(how, typed, 500)?);
        }
        // The beginning of an epic's id also begins those of its children, and means the epic.
        let is_child = |name: &str| name.get(typed.len()..).is_some_and(|rest| rest.contains('.'));
        if !found.iter().all(|(name, _)| is_child(name)) {
            found.retain(|(name, _)| !is_child(name));
        }
        let mut keys: Vec<Key> = found.into_iter().map(|(_, key)| key).collect();
        keys.sort();
        keys.dedup();
        Ok(keys)
    }

    /// The one bead among `keys`, deleted ones counting only if there is no other.
    fn only(&self, typed: &str, keys: Vec<Key>) -> Result<Bead> {
        let mut beads = keys.into_iter().map(|key| self.cache.known(key)).collect::<Result<Vec<_>>>()?;
        if !beads.iter().all(Bead::is_deleted) {
            beads.retain(|bead| !bead.is_deleted());
        }
        if beads.len() > 1 {
            beads.sort_by(|one, other| one.id().cmp(other.id()));
            let same_id = beads[0].id() == beads[1].id();
            let name = |bead: &Bead| if same_id { bead.key.to_string() } else { bead.id().to_owned() };
            let listed: Vec<_> = beads
                .iter()
                .take(LISTED)
                .map(|bead| format!("{} ({})", name(bead), excerpt(bead.title(), 40)))
                .collect();
            let more = if beads.len() > LISTED { " and more" } else { "" };
            return Code::Ambiguous.fail(
                format!("ambiguous ID {typed:?}: it matches {}{more}", listed.join(", ")),
                "Give one of those in full.",
            );
        }
        match beads.pop() {
            Some(bead) => Ok(bead),
            None => Code::NotFound
                .fail(format!("no issue found matching {:?}", excerpt(typed, 80)), self.suggestion(typed)?),
        }
    }

    fn suggestion(&self, typed: &str) -> Result<Hint> {
        if let [key] = self.beginnings(typed)?.as_slice() {
            return Ok(format!("A change needs the whole id. Did you mean {}?", self.cache.known(*key)?.id()).into());
        }
        let mut near = Vec::new();
        if typed.len() < 80 {
            for (id, _) in self.cache.names_from(Named::Id, "", 200_000)? {
                if [id.as_str(), ids::split(&id).1]
                    .iter()
                    .any(|name| name.len().abs_diff(typed.len()) < 2 && strsim::osa_distance(name, typed) < 2)
                {
                    near.push(id);
                }
            }
        }
        Ok(match near.len() {
            1..=3 => format!("Did you mean {}?", near.join(" or ")).into(),
            _ => Hint::ListAllIds,
        })
    }

    /// What new ids start with.
    pub fn prefix(&self) -> String {
        let own = self.tracker.repo().config(OWN_PREFIX);
        match own.as_deref().map(ids::check_prefix) {
            Some(Ok(prefix)) => return prefix.to_owned(),
            Some(Err(error)) => self.note(format!("git config {OWN_PREFIX} is not used: {error:#}")),
            None => {}
        }
        self.settings.prefix().to_owned()
    }

    /// An id that no bead has ever had, and that is not among those `taken` by beads yet to be stored.
    pub(super) fn mint_id(&self, prefix: &str, title: &str, key: Key, taken: &HashSet<String>) -> Result<String> {
        if self.settings.get("issue_id_mode") == "counter" {
            return Ok(format!("{prefix}-{}", self.next_number(&format!("{prefix}-"))? + taken.len() as u128));
        }
        let longest = self.settings.number("max_hash_length").unwrap_or(32);
        let length = ids::hash_length(self.cache.bead_count()? + taken.len())
            .min(longest)
            .max(self.settings.number("min_hash_length").unwrap_or(0));
        let (mut salt, mut tries) = (key, 0);
        loop {
            let id = ids::mint(prefix, title, self.now, salt, length + tries / 10);
            if !taken.contains(&id) && self.keys_named(&id)?.is_empty() {
                return Ok(id);
            }
            (salt, tries) = (self.tracker.session.random.key(), tries + 1);
        }
    }

    /// One more than the highest number that has ever followed `stem` in an id.
    pub(super) fn next_number(&self, stem: &str) -> Result<u128> {
        let mut highest = 0u128;
        for how in [Named::Id, Named::Formerly] {
            let names = self.cache.names_from(how, stem, usize::MAX)?;
            let numbers =
                names.iter().filter_map(|(name, _)| name.strip_prefix(stem)?.split('.').next()?.parse::<u64>().ok());
            highest = numbers.map(u128::from).fold(highest, u128::max);
        }
        Ok(highest + 1)
    }

    /// The first replacement for a contested id that is free.
    pub fn alternative_id(&self, id: &str, key: Key) -> Result<String> {
        for candidate in ids::alternatives(id, key) {
            if self.keys_named(&candidate)?.iter().all(|owner| *owner == key) {
                return Ok(candidate);
            }
        }
        Ok(format!("{id}.{key}"))
    }
}

fn refuse_deleted(bead: Bead) -> Result<Bead> {
    if bead.is_deleted() {
        let id = bead.id();
        let (fate, cure) = if bead.get(field::PRUNED) { ("pruned", "restore") } else { ("deleted", "undelete") };
        return Code::NotFound.fail(
            format!("no issue found matching {id:?}: it was {fate}"),
            format!("`git bd {cure} {id}` brings it back."),
        );
    }
    Ok(bead)
}
