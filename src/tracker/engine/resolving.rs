//! From what a user typed to a bead.

use anyhow::Result;

use super::peer_copies::refuse_peer;
use super::{View, notices};
use crate::cache::Named;
use crate::model::shell_word;
use crate::model::{Bead, Code, Failure, Hint, Key, excerpt, ids};

/// How many candidates an error lists.
const LISTED: usize = 8;

/// The one bead, ours or a peer's, that an id names.
pub(in crate::tracker) fn awaited_bead(view: &View<'_>, id: &str) -> Result<Option<Bead>> {
    Ok(awaited_even_pruned(view, id)?.filter(|bead| !bead.is_deleted()))
}

/// [`awaited_bead`] for a gate, to which a pruned bead has still finished or failed.
pub(in crate::tracker) fn awaited_even_pruned(view: &View<'_>, id: &str) -> Result<Option<Bead>> {
    let [key] = whole_or_peer_matches(view, id)?[..] else {
        return Ok(None);
    };
    Ok(view
        .bead(key)?
        .filter(|bead| !bead.is_deleted() || (bead.is_pruned() && bead.is_finished())))
}

impl View<'_> {
    /// The bead to read: its whole id, or a unique beginning.
    pub fn find(&self, typed: &str) -> Result<Bead> {
        self.find_even_deleted(typed).and_then(refuse_deleted)
    }

    pub fn find_even_deleted(&self, typed: &str) -> Result<Bead> {
        let whole = whole_or_peer_matches(self, typed)?;
        only(
            self,
            typed,
            if whole.is_empty() {
                beginnings(self, typed)?
            } else {
                whole
            },
        )
    }

    /// The bead to change: its whole id, with or without the prefix.
    pub fn resolve(&self, typed: &str) -> Result<Bead> {
        self.resolve_even_deleted(typed).and_then(refuse_deleted)
    }

    pub fn resolve_even_deleted(&self, typed: &str) -> Result<Bead> {
        let bead = only(self, typed, whole_or_peer_matches(self, typed)?)?;
        refuse_peer(&bead)?;
        notices::refuse_contested(self, &bead).map(|()| bead)
    }

    /// The beads that have, or had, exactly this id.
    pub fn keys_named(&self, id: &str) -> Result<Vec<Key>> {
        let current = self.cache.named(Named::Id, id)?;
        if current.is_empty() {
            self.cache.named(Named::Formerly, id)
        } else {
            Ok(current)
        }
    }
}

/// Applies `step` to each id. If any fails, so does the whole, with the outcome of each.
pub fn each_id<T>(typed: &[String], mut step: impl FnMut(&str) -> Result<T>) -> Result<Vec<T>> {
    let outcomes: Vec<Result<T>> = typed.iter().map(|id| step(id)).collect();
    let mut errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    let first = errors.clone().next().map(Failure::of);
    let Some(first) =
        first.filter(|_| typed.len() > 1 && errors.all(|error| error.is::<Failure>()))
    else {
        // An error with no code is not about one id, and its caller may be able to cure it.
        let (unexplained, rest): (Vec<_>, Vec<_>) = outcomes
            .into_iter()
            .partition(|outcome| outcome.as_ref().is_err_and(|error| !error.is::<Failure>()));
        return unexplained.into_iter().chain(rest).collect();
    };
    let failed = outcomes.iter().filter(|outcome| outcome.is_err()).count();
    let lines = typed
        .iter()
        .zip(&outcomes)
        .map(|(id, outcome)| match outcome {
            Ok(_) => format!("\n  {id}: fine, but left as it was"),
            Err(error) => format!("\n  {id}: {error:#}"),
        });
    let message = format!(
        "{failed} of {} ids failed, so nothing was done:{}",
        typed.len(),
        lines.collect::<String>()
    );
    first.code.fail(message, first.hint)
}

pub(in crate::tracker) fn whole_matches(view: &View<'_>, typed: &str) -> Result<Vec<Key>> {
    let typed = typed.trim();
    let mut keys = view.keys_named(typed)?;
    if keys.is_empty() {
        keys = view.keys_named(&format!("{}-{typed}", view.prefix()))?;
    }
    if keys.is_empty() {
        keys = view.cache.named(Named::WithoutPrefix, typed)?;
    }
    if let Some(key) = Key::parse(typed).filter(|_| keys.is_empty()) {
        keys.extend(view.cache.id_of(key)?.map(|_| key));
    }
    Ok(keys)
}

/// [`whole_matches`] or, with none, the peer's bead that is named as `ID`, `PEER:ID` or
/// `external:PEER:ID`.
pub(in crate::tracker) fn whole_or_peer_matches(view: &View<'_>, typed: &str) -> Result<Vec<Key>> {
    let (mut keys, typed) = (whole_matches(view, typed)?, typed.trim());
    if keys.is_empty() {
        keys = view.cache.named(Named::Peer, typed)?;
    }
    if let Some((peer, id)) = typed
        .trim_start_matches("external:")
        .split_once(':')
        .filter(|_| keys.is_empty())
    {
        let beads = view.beads(view.cache.named(Named::Peer, id)?)?;
        keys.extend(
            beads
                .iter()
                .filter(|bead| bead.peer() == Some(peer))
                .map(|bead| bead.key),
        );
    }
    Ok(keys)
}

fn beginnings(view: &View<'_>, typed: &str) -> Result<Vec<Key>> {
    let typed = typed.trim();
    let mut found = Vec::new();
    for how in [Named::Id, Named::WithoutPrefix]
        .into_iter()
        .filter(|_| !typed.is_empty())
    {
        found.extend(view.cache.names_from(how, typed, 500)?);
    }
    // The beginning of an epic's id also begins those of its children, and means the epic.
    let is_child = |name: &str| {
        name.get(typed.len()..)
            .is_some_and(|rest| rest.contains('.'))
    };
    if !found.iter().all(|(name, _)| is_child(name)) {
        found.retain(|(name, _)| !is_child(name));
    }
    let mut keys: Vec<Key> = found.into_iter().map(|(_, key)| key).collect();
    keys.sort();
    keys.dedup();
    Ok(keys)
}

/// The one bead among `keys`, deleted ones counting only if there is no other.
fn only(view: &View<'_>, typed: &str, keys: Vec<Key>) -> Result<Bead> {
    let mut beads = keys
        .into_iter()
        .map(|key| view.cache.known(key))
        .collect::<Result<Vec<_>>>()?;
    if !beads.iter().all(Bead::is_deleted) {
        beads.retain(|bead| !bead.is_deleted());
    }
    if beads.len() > 1 {
        beads.sort_by(|one, other| one.id().cmp(other.id()));
        let same_id = beads[0].id() == beads[1].id();
        let name = |bead: &Bead| {
            if same_id {
                bead.key.to_string()
            } else {
                bead.id().to_owned()
            }
        };
        let listed: Vec<_> = beads
            .iter()
            .take(LISTED)
            .map(|bead| format!("{} ({})", name(bead), excerpt(bead.title(), 40)))
            .collect();
        let more = if beads.len() > LISTED {
            " and more"
        } else {
            ""
        };
        return Code::Ambiguous.fail(
            format!(
                "ambiguous ID {typed:?}: it matches {}{more}",
                listed.join(", ")
            ),
            "Give one of those in full.",
        );
    }
    match beads.pop() {
        Some(bead) => Ok(bead),
        None => Code::NotFound.fail(
            format!("no issue found matching {:?}", excerpt(typed, 80)),
            suggestion(view, typed)?,
        ),
    }
}

fn suggestion(view: &View<'_>, typed: &str) -> Result<Hint> {
    if let [key] = beginnings(view, typed)?.as_slice() {
        return Ok(format!(
            "A change needs the whole id. Did you mean {}?",
            view.cache.known(*key)?.id()
        )
        .into());
    }
    let mut near = Vec::new();
    if typed.len() < 80 {
        for (id, _) in view.cache.names_from(Named::Id, "", 200_000)? {
            if [id.as_str(), ids::split(&id).1].iter().any(|name| {
                name.len().abs_diff(typed.len()) < 2 && strsim::osa_distance(name, typed) < 2
            }) {
                near.push(id);
            }
        }
    }
    Ok(match near.len() {
        1..=3 => format!("Did you mean {}?", near.join(" or ")).into(),
        _ => Hint::ListAllIds,
    })
}

fn refuse_deleted(bead: Bead) -> Result<Bead> {
    if bead.is_deleted() {
        let id = bead.id();
        let (fate, cure) = if bead.is_pruned() {
            ("pruned", "restore")
        } else {
            ("deleted", "undelete")
        };
        return Code::NotFound.fail(
            format!("no issue found matching {id:?}: it was {fate}"),
            format!("`git bd {cure} {}` brings it back.", shell_word(id)),
        );
    }
    Ok(bead)
}
