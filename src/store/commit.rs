//! Writing a commit: its blobs, its trees and itself. No ref moves here.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use gix::objs::{Kind, WriteTo};

use super::large_packs::LargePacks;
use super::pack::{Compressor, Pack, Sealed};
use super::tree_editor::TreeEditor;
use super::{Committer, Entry, Repo};

use crate::external::threads;
use crate::model::Time;

/// With more changed files than this, one pack is cheaper than a file for each object.
const PACK_FROM: usize = 25;

/// Who made a change, and when. No git identity is needed.
#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub email: String,
    pub time: Time,
}

impl Signature {
    /// An actor's name as commits spell it.
    pub fn spelling(actor: &str) -> String {
        Some(clean(actor).trim())
            .filter(|name| !name.is_empty())
            .unwrap_or("unknown")
            .to_owned()
    }

    /// The signature as a reflog spells it. Stored hashes are made from this too, so its form must
    /// not change.
    pub(super) fn line(&self) -> String {
        let gix::actor::Signature { name, email, time } = self.to_gix();
        format!("{name} <{email}> {} +0000", time.seconds)
    }

    pub(super) fn to_gix(&self) -> gix::actor::Signature {
        gix::actor::Signature {
            name: Signature::spelling(&self.name).into(),
            email: clean(&self.email).into(),
            time: gix::date::Time::new(self.time.utc().timestamp().max(1), 0),
        }
    }
}

fn clean(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || "<>".contains(letter),
        "",
    )
}

/// The bytes of a file, which the cache and the coming commit share.
pub type Body = std::sync::Arc<[u8]>;

#[derive(Clone)]
pub enum Content {
    /// An object that is already in the repository.
    Existing(Entry),
    Bytes(Body),
    Removed,
}

#[derive(Clone)]
pub struct Edit {
    pub path: Vec<u8>,
    pub content: Content,
}

pub struct NewCommit<'a> {
    /// The tree that the edits apply to.
    pub base: Option<ObjectId>,
    pub parents: Vec<ObjectId>,
    pub edits: Vec<Edit>,
    pub author: &'a Signature,
    pub committer: &'a Committer,
    pub message: &'a str,
}

impl Repo {
    pub fn write_commit(&self, commit: NewCommit<'_>) -> Result<ObjectId> {
        match commit.edits.len() > PACK_FROM {
            true => self.write_packed_commit(commit),
            false => self.write_commit_to(Sink::Loose(Loose::new(self)), commit),
        }
    }

    /// [`Repo::write_commit`] as a pack, which by default is flushed, as loose objects are not.
    pub fn write_packed_commit(&self, commit: NewCommit<'_>) -> Result<ObjectId> {
        let pack = Pack::new(&self.packs_dir(), self.permissions, self.gix.object_hash())?;
        self.write_commit_to(Sink::Pack(pack), commit)
    }

    fn write_commit_to(&self, mut sink: Sink<'_>, commit: NewCommit<'_>) -> Result<ObjectId> {
        let (objects, directory) = (self.objects(), self.packs_dir());
        let short_cut = match sink {
            Sink::Loose(_) => LargePacks::in_folder(&directory),
            Sink::Pack(_) => LargePacks::default(),
        };
        let mut editor = TreeEditor::new(&objects, short_cut);
        sink.add_files(objects.hash, commit.edits, |path, entry| {
            editor.place(path, entry)
        })?;
        let tree = editor.write(commit.base, &mut |bytes| sink.add(Kind::Tree, bytes))?;

        // Git walks history in order of committer time, so a slow clock must not put a commit
        // before its parents.
        let mut committer = Signature {
            name: commit.committer.name.clone(),
            email: commit.committer.email.clone(),
            time: commit.author.time,
        };
        for parent in &commit.parents {
            committer.time = committer.time.max(objects.commit(*parent)?.recorded);
        }
        let unsigned = gix::objs::Commit {
            tree,
            parents: commit.parents.into(),
            author: commit.author.to_gix(),
            committer: committer.to_gix(),
            encoding: None,
            message: format!("{}\n", commit.message).into(),
            extra_headers: Vec::new(),
        };
        let mut buffer = Vec::new();
        unsigned.write_to(&mut buffer)?;
        let id = sink.add(Kind::Commit, &buffer)?;
        match sink {
            Sink::Pack(pack) => self.add_pack(pack.seal(self.durability().packs)?)?,
            // Like git, judge the number of loose objects from one directory of the 256.
            Sink::Loose(loose) => {
                let sample = self.objects_dir().join("17");
                if loose.touched_sample && self.exceeds("gc.auto", 6700, 256, &sample, "") {
                    self.upkeep_is_due.set(true);
                }
            }
        }
        match &commit.committer.signing {
            Some(signing) => Ok(signing.sign(self, &unsigned)?.unwrap_or(id)),
            None => Ok(id),
        }
    }

    pub(super) fn packs_dir(&self) -> PathBuf {
        self.objects_dir().join("pack")
    }

    pub(super) fn add_pack(&self, pack: Sealed) -> Result<()> {
        pack.publish()?;
        if self.exceeds("gc.autoPackLimit", 50, 1, &self.packs_dir(), ".idx") {
            self.upkeep_is_due.set(true);
        }
        Ok(())
    }

    /// Starts `git gc --auto` if a write has made that due. Until a ref holds the write, gc would
    /// take its objects for garbage.
    pub(super) fn start_upkeep_if_due(&self) {
        if self.upkeep_is_due.take() && self.config_switch("maintenance.auto") != Some(false) {
            self.git().start_upkeep();
        }
    }

    fn exceeds(
        &self,
        setting: &str,
        default: i64,
        sample: usize,
        directory: &Path,
        suffix: &str,
    ) -> bool {
        let limit = usize::try_from(
            self.gix
                .config_snapshot()
                .integer(setting)
                .unwrap_or(default),
        )
        .unwrap_or_default();
        let files = fs::read_dir(directory).into_iter().flatten().flatten();
        limit > 0
            && files
                .filter(|file| file.file_name().to_string_lossy().ends_with(suffix))
                .count()
                > limit.div_ceil(sample)
    }
}

enum Sink<'a> {
    Loose(Loose<'a>),
    Pack(Pack),
}

impl Sink<'_> {
    /// Writes the blobs of `edits`, and tells `place` what each path now holds.
    fn add_files(
        &mut self,
        hash: gix::hash::Kind,
        edits: Vec<Edit>,
        mut place: impl FnMut(&[u8], Option<Entry>) -> Result<()>,
    ) -> Result<()> {
        let packing = matches!(self, Sink::Pack(_));
        let packer = || {
            let mut compressor = Compressor::default();
            move |edit: Edit| match &edit.content {
                Content::Bytes(bytes) if packing => {
                    (Some(compressor.pack(hash, Kind::Blob, bytes)), edit)
                }
                _ => (None, edit),
            }
        };
        threads::map_in_order(edits, 256, packer, |(packed, Edit { path, content })| {
            let blob = |id| {
                Some(Entry {
                    kind: EntryKind::Blob,
                    id,
                })
            };
            let entry = match (&mut *self, packed, content) {
                (Sink::Pack(pack), Some(packed), _) => blob(pack.append(&packed?)?),
                (sink, _, Content::Bytes(bytes)) => blob(sink.add(Kind::Blob, &bytes)?),
                (_, _, Content::Existing(entry)) => Some(entry),
                (_, _, Content::Removed) => None,
            };
            place(&path, entry)
        })
    }

    fn add(&mut self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        match self {
            Sink::Loose(loose) => loose.add(kind, data),
            Sink::Pack(pack) => pack.add(kind, data),
        }
    }
}

/// Writes loose objects. gix's own writer cannot flush a file before naming it, as `core.fsync`
/// asks.
struct Loose<'a> {
    repo: &'a Repo,
    compressor: Compressor,
    durable: bool,
    touched_sample: bool,
}

impl Loose<'_> {
    fn new(repo: &Repo) -> Loose<'_> {
        Loose {
            repo,
            compressor: Compressor::for_files(),
            durable: repo.durability().loose_objects,
            touched_sample: false,
        }
    }

    fn add(&mut self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        let id = gix::objs::compute_hash(self.repo.gix.object_hash(), kind, data)?;
        let mut bytes = Vec::new();
        let header = gix::objs::encode::loose_header(kind, data.len() as u64);
        self.compressor
            .append(kind, &[header.as_slice(), data].concat(), &mut bytes)?;
        let hex = id.to_string();
        let directory = self.repo.objects_dir().join(&hex[..2]);
        self.touched_sample |= id.first_byte() == 0x17;
        let write = || -> std::io::Result<()> {
            let (mut file, path) = self.repo.permissions.temporary_in(&directory, "tmp_obj_")?;
            file.write_all(&bytes)?;
            if self.durable {
                file.sync_all()?;
            }
            drop(file);
            Ok(path.persist(directory.join(&hex[2..]))?)
        };
        // A `git gc` beside us can remove the directory between two of those steps.
        write()
            .or_else(|_| write())
            .with_context(|| format!("cannot write an object in {}", directory.display()))?;
        Ok(id)
    }
}
