//! Edits to beads that wait in a temporary file, so that a huge commit need not fit in memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::{Content, layout};

const FAILURE: &str = "cannot keep a large change in a temporary file of the git directory";

/// The length that stands for a removal.
const REMOVED: u32 = u32::MAX;

/// How much room each shard keeps for its next edits.
const KEPT_BYTES: usize = 16 << 10;

pub struct Spill {
    /// Several threads can read it.
    file: Mutex<File>,
    shards: BTreeMap<Vec<u8>, Waiting>,
}

/// The edits of one shard, oldest first. Each is its path and its bytes, after the two lengths.
#[derive(Default)]
struct Waiting {
    /// The start and the length of each run of them in the file.
    runs: Vec<(u64, usize)>,
    unwritten: Vec<u8>,
}

/// A folder of beads, and the edits below it.
pub struct Shard {
    pub path: Vec<u8>,
    encoded: Vec<u8>,
}

/// A path below a shard, and its bytes unless it is removed.
pub type ShardEdit<'a> = (&'a [u8], Option<&'a [u8]>);

impl Spill {
    pub fn new(folder: &Path) -> Result<Spill> {
        Ok(Spill {
            file: Mutex::new(tempfile::tempfile_in(folder).context(FAILURE)?),
            shards: BTreeMap::new(),
        })
    }

    /// Adds an edit to a bead. It leaves memory at the next [`Spill::take`].
    pub fn add(&mut self, path: &[u8], bytes: Option<&[u8]>) -> Result<()> {
        let (shard, below) = layout::split_at_shard(path).context("only a bead can wait")?;
        let waiting = match self.shards.get_mut(shard) {
            Some(waiting) => waiting,
            None => self.shards.entry(shard.to_owned()).or_default(),
        };
        let length = bytes.map_or(Ok(REMOVED), |bytes| u32::try_from(bytes.len()))?;
        for part in [
            &u32::try_from(below.len())?.to_le_bytes(),
            &length.to_le_bytes(),
            below,
            bytes.unwrap_or_default(),
        ] {
            waiting.unwritten.extend_from_slice(part);
        }
        Ok(())
    }

    /// Takes the edits to beads out of `edits`, and out of memory.
    pub fn take(&mut self, edits: &mut BTreeMap<Vec<u8>, Content>) -> Result<()> {
        for (path, content) in std::mem::take(edits) {
            match content {
                _ if layout::split_at_shard(&path).is_none() => drop(edits.insert(path, content)),
                Content::Bytes(bytes) => self.add(&path, Some(&bytes))?,
                Content::Removed => self.add(&path, None)?,
                Content::Existing(_) => anyhow::bail!("only new files can wait outside memory"),
            }
        }
        let file = self.file.get_mut().ok().context(FAILURE)?;
        let mut end = file.seek(SeekFrom::End(0))?;
        let mut file = BufWriter::with_capacity(1 << 18, file);
        for waiting in self.shards.values_mut() {
            let run = &mut waiting.unwritten;
            if !run.is_empty() {
                file.write_all(run).context(FAILURE)?;
                waiting.runs.push((end, run.len()));
                end += run.len() as u64;
                run.clear();
                run.shrink_to(KEPT_BYTES);
            }
        }
        file.flush().context(FAILURE)
    }

    /// The shards that have edits, in order.
    pub fn shards(&self) -> impl Iterator<Item = Result<Shard>> {
        self.shards.iter().map(|(path, waiting)| {
            let mut file = self.file.lock().ok().context(FAILURE)?;
            let mut encoded = vec![0; waiting.runs.iter().map(|(_, length)| length).sum()];
            let mut rest = encoded.as_mut_slice();
            for &(start, length) in &waiting.runs {
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(rest.split_off_mut(..length).unwrap_or_default())
                    .context(FAILURE)?;
            }
            encoded.extend(&waiting.unwritten);
            let path = path.clone();
            Ok(Shard { path, encoded })
        })
    }
}

impl Shard {
    /// The last edit of each path, in order of path.
    pub fn edits(&self) -> Result<Vec<ShardEdit<'_>>> {
        let (mut rest, mut edits) = (self.encoded.as_slice(), Vec::new());
        while !rest.is_empty() {
            edits.push(next_edit(&mut rest).context(FAILURE)?);
        }
        edits.reverse();
        edits.sort_by_key(|(path, _)| *path);
        edits.dedup_by_key(|(path, _)| *path);
        Ok(edits)
    }
}

fn next_edit<'a>(run: &mut &'a [u8]) -> Option<ShardEdit<'a>> {
    let mut number = || Some(u32::from_le_bytes(run.split_off(..4)?.try_into().ok()?));
    let (path_length, length) = (number()?, number()?);
    let path = run.split_off(..path_length as usize)?;
    Some(match length {
        REMOVED => (path, None),
        _ => (path, Some(run.split_off(..length as usize)?)),
    })
}
