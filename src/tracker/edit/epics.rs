//! Closing the epics whose children are done.

use anyhow::Result;

use crate::tracker::engine::rules::{self, Intent, finishing};
use crate::tracker::engine::{Tx, View};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::statistics::{self, EpicProgress};

/// The epics whose children are done and that nothing else keeps open.
pub fn closable(view: &View<'_>, filter: &Filter) -> Result<Vec<EpicProgress>> {
    let mut epics = statistics::epics(view, filter)?;
    epics.retain(
        |EpicProgress {
             epic,
             eligible_for_close,
             ..
         }| {
            let guards = || {
                finishing::check_edges(view, epic)
                    .and_then(|()| finishing::require_evidence(view, epic, ""))
            };
            *eligible_for_close
                && guards()
                    .inspect_err(|error| view.note(error.to_string()))
                    .is_ok()
        },
    );
    Ok(epics)
}

/// Closes each epic whose children are done and that no edge holds, and then any that this
/// completes.
pub fn close_eligible(tx: &mut Tx<'_>, filter: &Filter) -> Result<Vec<EpicProgress>> {
    let mut closed = Vec::new();
    loop {
        let closable = closable(tx, filter)?;
        if closable.is_empty() {
            return Ok(closed);
        }
        for progress in &closable {
            finishing::finish(
                tx,
                &mut progress.epic.clone(),
                "All children completed",
                Intent::default(),
            )?;
        }
        rules::apply(tx)?;
        closed.extend(closable);
    }
}
