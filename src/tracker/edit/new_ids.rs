//! Choosing an id that no bead has ever had.

use std::collections::HashSet;

use anyhow::Result;

use crate::cache::Named;
use crate::model::{Bead, Code, Hint, Key, ids};
use crate::tracker::engine::{Tx, View};

const DEFAULT_DEPTH: usize = 3;

pub fn chosen_id(tx: &Tx<'_>, id: &str, foreign_prefix: bool) -> Result<String> {
    require_unused(tx, id)?;
    let own = tx.prefix();
    let mut allowed = tx
        .settings
        .allowed_prefixes()
        .into_iter()
        .chain([own.clone(), tx.settings.prefix().to_owned()]);
    if !foreign_prefix
        && !allowed.any(|prefix| id.starts_with(&format!("{}-", prefix.trim_end_matches('-'))))
    {
        return Code::InvalidInput.fail(
            format!("the id {id} does not start with this tracker's prefix, {own}-"),
            Hint::UseOwnPrefix,
        );
    }
    Ok(id.to_owned())
}

pub fn require_unused(tx: &Tx<'_>, id: &str) -> Result<()> {
    ids::check(id)?;
    if !tx.keys_named(id)?.is_empty() {
        return Code::AlreadyExists.fail(
            format!("the id {id} already exists, or once did"),
            "Choose another id: none is ever used twice. `git bd update` changes an existing bead.",
        );
    }
    if !tx.cache.named(Named::Peer, id)?.is_empty() {
        return Code::AlreadyExists.fail(
            format!("the id {id} is that of a peer's bead"),
            "Choose another id.",
        );
    }
    Ok(())
}

/// How many dotted levels an id may have.
pub fn deepest_id(tx: &Tx<'_>) -> usize {
    tx.settings
        .number("hierarchy.max-depth")
        .unwrap_or(DEFAULT_DEPTH)
}

pub fn child_id(tx: &Tx<'_>, parent: &Bead) -> Result<String> {
    let deepest = deepest_id(tx);
    if ids::depth(parent.id()) >= deepest {
        return Code::LimitExceeded.fail(
            format!("a child of {} would be more than {deepest} levels deep", parent.id()),
            "Choose a higher parent, or raise the limit with `git bd config set hierarchy.max-depth N`.",
        );
    }
    let stem = format!("{}.", parent.id());
    Ok(format!("{stem}{}", next_number(tx, &stem)?))
}

/// An id that no bead has ever had, and that is not among those `taken` by beads yet to be stored.
pub fn mint_id(
    view: &View<'_>,
    prefix: &str,
    title: &str,
    key: Key,
    taken: &HashSet<String>,
) -> Result<String> {
    if view.settings.get("issue_id_mode") == "counter" {
        return Ok(format!(
            "{prefix}-{}",
            next_number(view, &format!("{prefix}-"))? + taken.len() as u128
        ));
    }
    let longest = view.settings.number("max_hash_length").unwrap_or(32);
    let length = ids::hash_length(view.cache.bead_count()? + taken.len())
        .min(longest)
        .max(view.settings.number("min_hash_length").unwrap_or(0));
    let (mut salt, mut tries) = (key, 0);
    loop {
        let id = ids::mint(prefix, title, view.now, salt, length + tries / 10);
        if !taken.contains(&id) && view.keys_named(&id)?.is_empty() {
            return Ok(id);
        }
        (salt, tries) = (view.tracker.session.random.key(), tries + 1);
    }
}

/// An id that every clone would give the bead with this key, unless ids are counted or it is taken.
pub fn id_from_key(view: &View<'_>, key: Key) -> Result<String> {
    let longest = view.settings.number("max_hash_length").unwrap_or(32);
    let length = longest
        .min(6)
        .max(view.settings.number("min_hash_length").unwrap_or(0));
    let id = ids::mint(&view.prefix(), "", Default::default(), key, length);
    if view.settings.get("issue_id_mode") != "counter" && view.keys_named(&id)?.is_empty() {
        return Ok(id);
    }
    mint_id(view, &view.prefix(), "", key, &HashSet::new())
}

/// One more than the highest number that has ever followed `stem` in an id.
pub fn next_number(view: &View<'_>, stem: &str) -> Result<u128> {
    let mut highest = 0u128;
    for how in [Named::Id, Named::Formerly] {
        let names = view.cache.names_from(how, stem, usize::MAX)?;
        let numbers = names.iter().filter_map(|(name, _)| {
            name.strip_prefix(stem)?
                .split('.')
                .next()?
                .parse::<u64>()
                .ok()
        });
        highest = numbers.map(u128::from).fold(highest, u128::max);
    }
    Ok(highest + 1)
}

/// The first replacement for a contested id that is free.
pub fn alternative_id(view: &View<'_>, id: &str, key: Key) -> Result<String> {
    for candidate in ids::alternatives(id, key) {
        if view
            .keys_named(&candidate)?
            .iter()
            .all(|owner| *owner == key)
        {
            return Ok(candidate);
        }
    }
    Ok(format!("{id}.{key}"))
}
