//! Bringing back what a deletion, a summary or a pruning took.

use anyhow::Result;

use crate::model::shell_word;
use crate::model::{Bead, Code, Hint, Key, field, stub};
use crate::store::{ObjectId, Side, layout};
use crate::tracker::edit::deletion;
use crate::tracker::engine::{Tx, View};
use crate::tracker::history::differences::revised;
use crate::tracker::history::versions::{self, bead_at};

pub fn undelete(tx: &mut Tx<'_>, typed: &str) -> Result<Bead> {
    let shown = tx.resolve_even_deleted(typed)?;
    let mut bead = deleted_private_copy(tx, shown.key)?.unwrap_or(shown);
    if bead.is_pruned() {
        return restore(tx, typed, None);
    }
    if !bead.is_deleted() {
        return Code::Refused.fail(
            format!("{} is not deleted", bead.id()),
            format!("`git bd show {}` shows it.", shell_word(bead.id())),
        );
    }
    deletion::revive(tx, &mut bead).map(|()| bead)
}

/// Brings back what compaction or pruning took, from the commit before that or from the one given.
pub fn restore(tx: &mut Tx<'_>, typed: &str, from: Option<ObjectId>) -> Result<Bead> {
    let mut bead = tx.resolve_even_deleted(typed)?;
    if bead.is_pruned() && !bead.is_stub() {
        if from.is_some() {
            tx.note(format!(
                "{} was only hidden, so no earlier commit is needed",
                bead.id()
            ));
        }
        bead.clear(field::PRUNED_CLOSE, tx.now);
        return tx.save("restore", &mut bead).map(|()| bead);
    }
    let (id, side, pruned) = (bead.id().to_owned(), Side::of(bead.private), bead.is_stub());
    let mark = if pruned {
        field::PRUNED.name
    } else {
        field::COMPACTED_AT.name
    };
    if bead.record().get(mark).is_none() {
        return Code::Refused.fail(
            format!("{id} is neither compacted nor pruned"),
            format!(
                "`git bd history {}` shows its earlier texts.",
                shell_word(&id)
            ),
        );
    }
    let objects = tx.tracker.stores.make(side)?.repo.objects();
    let history = versions::history(tx, &bead)?;
    let marking = history.iter().find(|version| {
        version
            .changes
            .iter()
            .any(|change| change.field == mark && !change.new.is_null())
    });
    let source = from.or(marking.and_then(|version| version.parent));
    let Some(whole) = bead_at(&objects, source, bead.key, bead.private)?
        .filter(|whole| whole.record().get(mark).is_none())
    else {
        return Code::NotFound.fail(
            format!("the history no longer holds the text of {id}"),
            Hint::RestoreFromBackup(id),
        );
    };
    if pruned {
        for file in revised(&objects, [None, source], Some(bead.key))?
            .iter()
            .filter(|one| one.file.name != layout::BEAD)
        {
            if let Some(record) = &file.new {
                tx.put(side, &file.file, record)?;
            }
        }
        bead = stub::restore(&bead, whole, tx.now).with_categories(&tx.cache.categories()?);
    } else {
        for field in field::LONG_TEXT {
            // What was written since the compaction is kept, after the old text.
            let left = marking
                .and_then(|version| version.bead.as_ref())
                .filter(|_| field == field::DESCRIPTION)
                .map_or("", |compacted| compacted.get(field));
            let now = bead.get(field);
            let parts = [
                whole.get(field),
                now.strip_prefix(left).unwrap_or(now).trim_start(),
            ];
            bead.set(
                field,
                parts
                    .into_iter()
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n\n"),
                tx.now,
            );
        }
        bead.clear(field::COMPACTION_LEVEL, tx.now);
        bead.clear(field::COMPACTED_AT, tx.now);
        bead.clear(field::COMPACTED_AT_COMMIT, tx.now);
        bead.clear(field::ORIGINAL_SIZE, tx.now);
    }
    tx.save("restore", &mut bead).map(|()| bead)
}

/// A bead's deleted copy in the private store. A shared copy that another clone brought back would
/// hide it.
pub fn deleted_private_copy(view: &View<'_>, key: Key) -> Result<Option<Bead>> {
    let Some(bytes) = view.cache.file(Side::Private, &layout::FileId::bead(key))? else {
        return Ok(None);
    };
    let copy = view.cache.complete(Bead::parse(key, true, &bytes)?)?;
    Ok((copy.is_deleted() && copy.peer().is_none()).then_some(copy))
}
