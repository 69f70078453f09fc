//! A short cut to a few trees in a large pack.
//!
//! gix checks every offset in a pack's index when it opens it, which for a million beads takes as
//! long as the rest of a write. This reads only the entries that a search passes. Whatever it cannot
//! find, or finds with the wrong hash, is left to gix.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use gix::objs::Kind;
use gix::odb::pack::{cache, data};

use super::pack::INDEX_SIGNATURE;
use crate::model::limits::RECORD_BYTES;

/// An index of fewer bytes is quick to check.
const LARGE: u64 = 100_000;
/// Where the counts by first byte end, and the sorted ids begin.
const IDS: u64 = 8 + 256 * 4;

#[derive(Default)]
pub(super) struct LargePacks {
    indexes: Vec<PathBuf>,
    /// The folder of all objects.
    objects: PathBuf,
}

impl LargePacks {
    pub fn in_folder(folder: &Path) -> LargePacks {
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        let is_large_index = |file: &fs::DirEntry| {
            file.file_name().as_encoded_bytes().ends_with(b".idx")
                && file.metadata().is_ok_and(|index| index.len() > LARGE)
        };
        LargePacks {
            indexes: files
                .filter(is_large_index)
                .map(|file| file.path())
                .collect(),
            objects: folder.with_file_name(""),
        }
    }

    pub fn tree(&self, id: &gix::oid) -> Option<Vec<u8>> {
        // The trees near the top are mostly loose, and that is quicker to find out.
        let hex = id.to_string();
        if self.indexes.is_empty() || self.objects.join(&hex[..2]).join(&hex[2..]).exists() {
            return None;
        }
        self.indexes.iter().find_map(|index| {
            let offset = offset_of(&File::open(index).ok()?, id)?;
            let pack = data::File::at(index.with_extension("pack"), id.kind()).ok()?;
            let pack = pack.with_alloc_limit_bytes(Some(RECORD_BYTES));
            let (entry, mut tree) = (pack.entry(offset).ok()?, Vec::new());
            let no_base = |_: &gix::oid, _: &mut Vec<u8>| Ok(None);
            pack.decode_entry(
                entry,
                &mut tree,
                &mut Default::default(),
                &no_base,
                &mut cache::Never,
            )
            .ok()?;
            (gix::objs::compute_hash(id.kind(), Kind::Tree, &tree).ok()? == id).then_some(tree)
        })
    }
}

/// Where an object starts in its pack, by version 2 of git's pack index.
fn offset_of(mut index: &File, id: &gix::oid) -> Option<u64> {
    let mut read = |start: u64, length: usize| {
        let mut bytes = vec![0; length];
        index.seek(SeekFrom::Start(start)).ok()?;
        index.read_exact(&mut bytes).ok().map(|()| bytes)
    };
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(0, |sum, byte| sum << 8 | u64::from(*byte))
    };
    let head = read(0, IDS as usize)?;
    let counts = head.strip_prefix(INDEX_SIGNATURE)?;
    let up_to = |byte: u8| number(&counts[4 * usize::from(byte)..][..4]);
    let (first, width) = (id.first_byte(), id.as_bytes().len());
    let (mut low, mut high) = (first.checked_sub(1).map_or(0, up_to), up_to(first));
    while low < high {
        let middle = low.midpoint(high);
        match read(IDS + middle * width as u64, width)?
            .as_slice()
            .cmp(id.as_bytes())
        {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Greater => high = middle,
            std::cmp::Ordering::Equal => {
                // The ids are followed by their checksums, the offsets, and those past 2 GiB.
                let count = up_to(u8::MAX);
                let offsets = IDS + count * (width as u64 + 4);
                let offset = number(&read(offsets + middle * 4, 4)?);
                return match offset.checked_sub(1 << 31) {
                    Some(large) => Some(number(&read(offsets + count * 4 + large * 8, 8)?)),
                    None => Some(offset),
                };
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Permissions;
    use crate::store::pack::Pack;

    #[test]
    fn each_tree_is_found_and_nothing_else() {
        for hash in [gix::hash::Kind::Sha1, gix::hash::Kind::Sha256] {
            let folder = tempfile::tempdir().unwrap();
            let mut pack = Pack::new(folder.path(), Permissions::default(), hash).unwrap();
            let bytes = |number: u32| number.to_string().into_bytes();
            let trees = (0..4000).map(|number| pack.add(Kind::Tree, &bytes(number)).unwrap());
            let trees: Vec<_> = trees.collect();
            let blob = pack.add(Kind::Blob, b"text").unwrap();
            pack.seal(false).unwrap().publish().unwrap();
            let packs = LargePacks::in_folder(folder.path());
            for (number, id) in (0..).zip(trees) {
                assert_eq!(packs.tree(&id), Some(bytes(number)));
            }
            assert_eq!(
                (packs.tree(&blob), packs.tree(&hash.empty_tree())),
                (None, None)
            );
        }
    }
}
