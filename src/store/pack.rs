//! Writing many objects as one pack and its index.
//!
//! Nothing is stored as a delta: long chains make a cold read of a large tracker several times
//! slower.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::hashtable::hash_map::Entry;
use gix::objs::Kind;
use gix::odb::pack::data::{self, entry::Header};
use gix::zlib::{Compression, stream::deflate};
use tempfile::TempPath;

use super::Permissions;

/// The name that `git gc` clears away, should we die before the pack is whole.
const UNFINISHED: &str = "tmp_pack_";
pub(super) const INDEX_SIGNATURE: &[u8] = b"\xfftOc\0\0\0\x02";
const HEADER_BYTES: u64 = 12;

pub struct Pack {
    hash: gix::hash::Kind,
    directory: PathBuf,
    permissions: Permissions,
    file: BufWriter<File>,
    path: TempPath,
    length: u64,
    compressor: Compressor,
    /// Where each object starts, and the checksum of its entry.
    entries: gix::hashtable::HashMap<ObjectId, (u64, u32)>,
}

/// An object as a pack holds it. Any thread can make one.
pub struct Packed {
    pub id: ObjectId,
    entry: Vec<u8>,
}

impl Pack {
    pub fn new(directory: &Path, permissions: Permissions, hash: gix::hash::Kind) -> Result<Pack> {
        let (file, path) = permissions
            .temporary_in(directory, UNFINISHED)
            .with_context(|| failure(directory))?;
        let mut file = BufWriter::with_capacity(1 << 16, file);
        // The header counts the objects, so it is filled in last.
        file.write_all(&[0; HEADER_BYTES as usize])?;
        Ok(Pack {
            hash,
            directory: directory.to_owned(),
            permissions,
            file,
            path,
            length: HEADER_BYTES,
            compressor: Compressor::default(),
            entries: Default::default(),
        })
    }

    pub fn add(&mut self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        let packed = self.compressor.pack(self.hash, kind, data)?;
        self.append(&packed)
    }

    pub fn append(&mut self, Packed { id, entry }: &Packed) -> Result<ObjectId> {
        if let Entry::Vacant(place) = self.entries.entry(*id) {
            self.file
                .write_all(entry)
                .with_context(|| failure(&self.directory))?;
            place.insert((self.length, crc32fast::hash(entry)));
            self.length += entry.len() as u64;
        }
        Ok(*id)
    }

    /// Completes the pack and writes its index.
    pub fn seal(self, durable: bool) -> Result<Sealed> {
        let Pack {
            hash,
            directory,
            permissions,
            file,
            path,
            entries,
            ..
        } = self;
        let mut entries = Vec::from_iter(entries);
        entries.sort_unstable_by_key(|(id, _)| {
            let start = id.as_bytes().first_chunk().copied().unwrap_or_default();
            (u64::from_be_bytes(start), *id)
        });
        let finish = || -> Result<Sealed> {
            let mut pack = file.into_inner()?;
            pack.rewind()?;
            pack.write_all(&data::header::encode(
                data::Version::V2,
                entries.len().try_into()?,
            ))?;
            let checksum = end_with_checksum(pack, hash, durable)?;
            let (index, index_path) = permissions.temporary_in(&directory, UNFINISHED)?;
            // Linux caches one large write in huge pages, and a reader that touches a byte of one
            // maps all of it.
            let mut index = BufWriter::with_capacity(1 << 16, index);
            write_index(&entries, &mut index)?;
            index.write_all(checksum.as_bytes())?;
            end_with_checksum(index.into_inner()?, hash, durable)?;
            Ok(Sealed {
                directory: directory.clone(),
                checksum,
                pack: path,
                index: index_path,
            })
        };
        finish().with_context(|| failure(&directory))
    }
}

/// A whole pack and its index, under names that git passes over. Dropping it removes them.
pub struct Sealed {
    directory: PathBuf,
    checksum: ObjectId,
    pack: TempPath,
    index: TempPath,
}

impl Sealed {
    /// The index comes last, since it makes the pack visible.
    pub fn publish(self) -> Result<()> {
        for (file, kind) in [(self.pack, "pack"), (self.index, "idx")] {
            let name = format!("pack-{}.{kind}", self.checksum);
            file.persist(self.directory.join(name))
                .with_context(|| failure(&self.directory))?;
        }
        Ok(())
    }
}

fn failure(directory: &Path) -> String {
    format!("cannot write a pack in {}", directory.display())
}

fn end_with_checksum(mut file: File, hash: gix::hash::Kind, durable: bool) -> Result<ObjectId> {
    let (mut hasher, mut buffer) = (gix::hash::hasher(hash), vec![0; 1 << 16]);
    file.rewind()?;
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    let checksum = hasher.try_finalize()?;
    file.write_all(checksum.as_bytes())?;
    if durable {
        file.sync_all()?;
    }
    Ok(checksum)
}

/// Version 2 of git's pack index, up to its checksums.
fn write_index(entries: &[(ObjectId, (u64, u32))], index: &mut impl Write) -> Result<()> {
    index.write_all(INDEX_SIGNATURE)?;
    let mut by_first_byte = [0u32; 256];
    for (id, _) in entries {
        by_first_byte[usize::from(id.first_byte())] += 1;
    }
    let mut so_far = 0;
    for count in by_first_byte {
        so_far += count;
        index.write_all(&so_far.to_be_bytes())?;
    }
    for (id, _) in entries {
        index.write_all(id.as_bytes())?;
    }
    for (_, (_, checksum)) in entries {
        index.write_all(&checksum.to_be_bytes())?;
    }
    let mut large = Vec::new();
    for &(_, (offset, _)) in entries {
        if offset < 1 << 31 {
            index.write_all(&(offset as u32).to_be_bytes())?;
        } else {
            index.write_all(&(1 << 31 | (large.len() / 8) as u32).to_be_bytes())?;
            large.extend(offset.to_be_bytes());
        }
    }
    Ok(index.write_all(&large)?)
}

/// Makes zlib streams. Setting up a compressor costs more than most records do, so it is made once
/// and only if needed.
#[derive(Default)]
pub(super) struct Compressor {
    stream: Option<deflate::Compress>,
    /// Each object gets a file of its own, which takes a whole block however short it is.
    is_for_files: bool,
}

impl Compressor {
    pub fn for_files() -> Compressor {
        Compressor {
            stream: None,
            is_for_files: true,
        }
    }

    pub fn pack(&mut self, hash: gix::hash::Kind, kind: Kind, data: &[u8]) -> Result<Packed> {
        let header = match kind {
            Kind::Commit => Header::Commit,
            Kind::Tree => Header::Tree,
            Kind::Blob => Header::Blob,
            Kind::Tag => Header::Tag,
        };
        let mut entry = Vec::with_capacity(data.len() + data.len() / 7 + 80);
        header.write_to(data.len() as u64, &mut entry)?;
        self.append(kind, data, &mut entry)?;
        Ok(Packed {
            id: gix::objs::compute_hash(hash, kind, data)?,
            entry,
        })
    }

    pub fn append(&mut self, kind: Kind, data: &[u8], out: &mut Vec<u8>) -> Result<()> {
        // Short texts and trees, which are mostly hashes, barely shrink. Stored as they are, they
        // also read faster.
        let short = if self.is_for_files { 4000 } else { 400 };
        if let Ok(length) = u16::try_from(data.len())
            && (length < short || kind == Kind::Tree)
        {
            out.extend(
                [0x78, 0x01, 0x01]
                    .into_iter()
                    .chain(length.to_le_bytes())
                    .chain((!length).to_le_bytes()),
            );
            out.extend(data);
            out.extend(zlib_rs::adler32::adler32(1, data).to_be_bytes());
            return Ok(());
        }
        let compressor = self
            .stream
            .get_or_insert_with(|| deflate::Compress::new(Compression::BEST_SPEED));
        let start = out.len();
        out.resize(start + data.len() + data.len() / 7 + 64, 0);
        let status =
            compressor.compress(data, &mut out[start..], deflate::FlushCompress::Finish)?;
        anyhow::ensure!(
            status == gix::zlib::Status::StreamEnd,
            "an object could not be compressed"
        );
        out.truncate(start + compressor.total_out() as usize);
        compressor.reset();
        Ok(())
    }
}
