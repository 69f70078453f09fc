//! The beads and memories that are most like a bead or a text.

use anyhow::Result;

use super::filter::{Filter, Statuses};
use super::ranking::{self, Method, Score};
use super::search;
use crate::cache::{Facet, Named};
use crate::model::vocabulary::CLOSED;
use crate::model::{Bead, BeadFlags, Code, Key, Memory, field, words};
use crate::tracker::engine::View;

/// How much of a bead's words another must have to be brought up unasked.
const LEAST_SHARE: f64 = 0.12;

pub struct Similar {
    pub beads: Vec<(Bead, Score)>,
    pub memories: Vec<(Memory, Score)>,
    pub method: Method,
}

/// Every bead that holds work or a record of it.
pub fn searched() -> Filter {
    Filter {
        hidden: BeadFlags::TEMPLATE | BeadFlags::INFRASTRUCTURE,
        ..Filter::everything()
    }
}

fn with_beads(view: &View<'_>, best: Vec<(Key, Score)>) -> Result<Vec<(Bead, Score)>> {
    best.into_iter()
        .map(|(key, score)| Ok((view.cache.known(key)?, score)))
        .collect()
}

/// The bead that a text names. One word that begins as the ids here do must name one.
fn bead_named(view: &View<'_>, typed: &str) -> Result<Option<Bead>> {
    if typed.contains(char::is_whitespace) {
        return Ok(None);
    }
    let has_prefix = match typed.rsplit_once('-') {
        Some((prefix, _)) => {
            prefix == view.prefix()
                || !view
                    .cache
                    .names_from(Named::Id, &format!("{prefix}-"), 1)?
                    .is_empty()
        }
        None => false,
    };
    // A plain word may be the start of some id by chance, so it must be all of one.
    let is_id = has_prefix
        || !view.keys_named(typed)?.is_empty()
        || !view.cache.named(Named::WithoutPrefix, typed)?.is_empty();
    is_id.then(|| view.find(typed)).transpose()
}

/// `typed` is a bead's id, or else any text.
pub fn similar(view: &View<'_>, typed: &str, filter: &Filter, most: usize) -> Result<Similar> {
    let typed = typed.trim();
    let bead = bead_named(view, typed)?;
    let text = bead.as_ref().map_or([typed, ""], |bead| {
        [bead.title(), bead.get(field::DESCRIPTION)]
    });
    if bead.is_none() && words::terms(typed).is_empty() {
        return Code::Usage.fail(
            "there are no words to compare",
            "Give a bead's id, or some telling words.",
        );
    }
    let index = search::index(view)?;
    let ranking = ranking::rank(view, &index, text, Method::Hybrid)?;
    let own = Vec::from_iter(bead.as_ref().map(|bead| bead.key));
    Ok(Similar {
        beads: with_beads(view, ranking.beads(view, filter, &own, most)?)?,
        memories: match filter.asks_about_fields() {
            true => Vec::new(),
            false => ranking.memories(view, most.saturating_add(own.len()))?,
        },
        method: ranking.method,
    })
}

/// The few beads that have enough of a text to be shown beside it. No embedder runs for this.
pub fn close_to(
    view: &View<'_>,
    text: [&str; 2],
    filter: &Filter,
    except: &[Key],
    most: usize,
) -> Result<Vec<Bead>> {
    let index = search::index(view)?;
    let mut ranking = ranking::rank(view, &index, text, Method::Bm25)?;
    ranking.keep_strong(LEAST_SHARE);
    view.beads(
        ranking
            .beads(view, filter, except, most)?
            .into_iter()
            .map(|(key, _)| key),
    )
}

/// The closed beads that bear on this one.
pub fn precedents(view: &View<'_>, bead: &Bead, except: &[Key], most: usize) -> Result<Vec<Bead>> {
    let closed = Filter {
        statuses: Statuses::Like(&[CLOSED]),
        hidden: searched().hidden | BeadFlags::NOT_WORK | BeadFlags::WISP,
        none_of: vec![Facet::Unaccepted],
        ..Filter::default()
    };
    close_to(
        view,
        [bead.title(), bead.get(field::DESCRIPTION)],
        &closed,
        except,
        most,
    )
}
