//! Nearness in meaning, by the command that git config names.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail};

use super::search;
use crate::cache::vectors::{self, Vector, Vectors};
use crate::cache::{SearchIndex, gist_of};
use crate::external::programs;
use crate::model::{Code, counted};
use crate::tracker::engine::View;

pub const SETTING: &str = "beads.embedder";
/// A search builds this many missing vectors itself. More would keep it waiting for too long.
const MOST_AT_SEARCH: usize = 200;
/// How many lines one run of the embedder gets. What is built stays if a later run is stopped.
const BATCH: usize = 256;

#[derive(serde::Serialize)]
pub struct Embedded {
    pub built: usize,
    pub total: usize,
}

pub fn command(view: &View<'_>) -> Option<String> {
    view.tracker
        .repo()
        .config(SETTING)
        .filter(|command| !command.trim().is_empty())
}

/// The gists that have no vector, as the number of a document that has each.
fn missing(stored: &Vectors, gists: &[(i64, String)]) -> Result<Vec<i64>> {
    let have = stored.digests()?;
    let wanted = gists.iter().filter(|(_, digest)| !have.contains(digest));
    let distinct: BTreeMap<_, _> = wanted.map(|(number, digest)| (digest, *number)).collect();
    Ok(distinct.into_values().collect())
}

fn lines_of(view: &View<'_>, index: &SearchIndex, numbers: &[i64]) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for number in numbers {
        if let Some(name) = index.name(*number)? {
            lines.push(gist_of(view.cache, &name)?);
        }
    }
    Ok(lines)
}

fn build(stored: &Vectors, command: &str, lines: &[String]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let built = programs::embed(command, lines)?;
    stored.store(
        lines
            .iter()
            .zip(built)
            .map(|(line, numbers)| (vectors::digest_of(line), Vector::of(&numbers))),
    )
}

/// The cosine between a gist and each document, by number.
pub fn cosines(
    view: &View<'_>,
    index: &SearchIndex,
    command: &str,
    gist: &str,
) -> Result<HashMap<i64, f64>> {
    let (stored, gists) = (
        Vectors::open(&view.tracker.stores, command)?,
        index.gists()?,
    );
    let (missing, digest) = (missing(&stored, &gists)?, vectors::digest_of(gist));
    if missing.len() > MOST_AT_SEARCH {
        bail!(
            "there is no vector yet for {}; run `git bd embed`",
            counted(missing.len(), "text")
        );
    }
    let mut lines = lines_of(view, index, &missing)?;
    if stored.get(&digest)?.is_none() {
        lines.push(gist.to_owned());
    }
    build(&stored, command, &lines)?;
    let query = stored
        .get(&digest)?
        .context("`git bd embed` is dropping its vectors")?;
    let cosines = stored.cosines(&query)?;
    Ok(gists
        .iter()
        .filter_map(|(number, digest)| Some((*number, *cosines.get(digest)?)))
        .collect())
}

/// Gives every bead and memory a vector, and drops those that nothing needs.
pub fn embed_all(view: &View<'_>, rebuild: bool) -> Result<Embedded> {
    let Some(command) = command(view) else {
        return Code::Usage.fail(
            format!("git config has no {SETTING}"),
            "Set it to a command that reads lines of text, and prints a line of numbers for each.",
        );
    };
    let (index, stored) = (
        search::index(view)?,
        Vectors::open(&view.tracker.stores, &command)?,
    );
    let gists = index.gists()?;
    let needed: Vec<&str> = gists.iter().map(|(_, digest)| digest.as_str()).collect();
    if rebuild {
        stored.keep_only(&[])?;
    }
    let missing = missing(&stored, &gists)?;
    for (batch, numbers) in missing.chunks(BATCH).enumerate() {
        (view.tracker.session.progress)("Embedding", batch * BATCH, missing.len());
        build(&stored, &command, &lines_of(view, &index, numbers)?).map_err(|error| {
            Code::Refused.error(
                format!("{SETTING} gave no vectors: {error:#}"),
                "Correct the command in git config, and run this again: it goes on where it stopped.",
            )
        })?;
    }
    (view.tracker.session.progress)("Embedding", missing.len(), missing.len());
    stored.keep_only(&needed)?;
    Ok(Embedded {
        built: missing.len(),
        total: gists.len(),
    })
}
