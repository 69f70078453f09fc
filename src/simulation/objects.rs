//! What git does with objects, done in this process: sending a history, and collecting garbage.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use gix::objs::{CommitRef, Kind, TreeRef, Write};

use crate::store::{DATA_REF, ObjectId};

/// Lays out a bare repository by hand, so that no git process is needed.
pub fn make_repository(path: &Path, more_config: &str) -> Result<()> {
    fs::create_dir_all(path.join("objects/pack"))?;
    fs::create_dir_all(path.join("refs/beads"))?;
    fs::write(path.join("HEAD"), "ref: refs/heads/main\n")?;
    let config = "[core]\nbare = true\nfsync = none\n[maintenance]\nauto = false\n";
    Ok(fs::write(
        path.join("config"),
        format!("{config}{more_config}"),
    )?)
}

pub fn read_tip(repository: &Path) -> Option<ObjectId> {
    fs::read_to_string(repository.join(DATA_REF))
        .ok()?
        .trim()
        .parse()
        .ok()
}

thread_local! {
    /// What each object refers to, which never changes. A commit's tree comes last.
    static LINKS: RefCell<HashMap<ObjectId, Rc<[ObjectId]>>> = RefCell::default();
}

/// Frees the memory that an earlier schedule took.
pub fn forget_links() {
    LINKS.take();
}

/// A repository that is opened only if its loose files will not do.
struct Store<'a> {
    path: &'a Path,
    opened: Option<gix::Repository>,
}

impl<'a> Store<'a> {
    fn at(path: &'a Path) -> Store<'a> {
        Store { path, opened: None }
    }

    fn open(&mut self) -> Result<&gix::Repository> {
        let repository = match self.opened.take() {
            Some(opened) => opened,
            None => gix::open_opts(self.path, gix::open::Options::isolated())?,
        };
        Ok(self.opened.insert(repository))
    }

    fn loose(&self, id: ObjectId) -> PathBuf {
        let hex = id.to_string();
        self.path
            .join(format!("objects/{}/{}", &hex[..2], &hex[2..]))
    }

    fn links(&mut self, id: ObjectId) -> Result<Rc<[ObjectId]>> {
        if let Some(known) = LINKS.with_borrow(|links| links.get(&id).cloned()) {
            return Ok(known);
        }
        let object = self.open()?.find_object(id)?;
        let found: Rc<[ObjectId]> = match object.kind {
            Kind::Commit => {
                let commit = CommitRef::from_bytes(&object.data, id.kind())?;
                commit.parents().chain([commit.tree()]).collect()
            }
            Kind::Tree => {
                let tree = TreeRef::from_bytes(&object.data, id.kind())?;
                tree.entries
                    .iter()
                    .map(|entry| entry.oid.to_owned())
                    .collect()
            }
            Kind::Blob | Kind::Tag => Rc::default(),
        };
        LINKS.with_borrow_mut(|links| links.insert(id, Rc::clone(&found)));
        Ok(found)
    }

    /// Gives `to` one object, as a loose file.
    fn copy(&mut self, id: ObjectId, to: &mut Store<'_>) -> Result<()> {
        let (source, target) = (self.loose(id), to.loose(id));
        let link = || fs::hard_link(&source, &target);
        let linked =
            link().or_else(|_| fs::create_dir(target.with_file_name("")).and_then(|()| link()));
        if linked.is_err() {
            let object = self.open()?.find_object(id)?;
            let loose = gix::odb::loose::Store::at(to.path.join("objects"), id.kind());
            loose
                .write_buf(object.kind, &object.data)
                .map_err(|error| anyhow::anyhow!("{error}"))?;
        }
        Ok(())
    }
}

/// Gives one repository all that a commit in another reaches.
pub fn send(from: &Path, to: &Path, commit: ObjectId) -> Result<()> {
    let (mut from, mut to) = (Store::at(from), Store::at(to));
    let mut pending = vec![commit];
    while let Some(id) = pending.pop() {
        if !to.loose(id).exists() {
            pending.extend(from.links(id)?.iter());
            from.copy(id, &mut to)?;
        }
    }
    Ok(())
}

/// Removes every object that the tracker's ref does not reach.
pub fn collect(repository: &Path) -> Result<()> {
    let mut store = Store::at(repository);
    let (mut reached, mut pending) = (HashSet::new(), Vec::from_iter(read_tip(repository)));
    if pending.is_empty() {
        return Ok(());
    }
    let has_packs = fs::read_dir(repository.join("objects/pack"))?
        .next()
        .is_some();
    while let Some(id) = pending.pop() {
        if reached.insert(store.loose(id)) {
            pending.extend(store.links(id)?.iter());
            if has_packs && !store.loose(id).exists() {
                store.copy(id, &mut Store::at(repository))?;
            }
        }
    }
    for folder in fs::read_dir(repository.join("objects"))? {
        for file in fs::read_dir(folder?.path())? {
            let path = file?.path();
            if !reached.contains(&path) {
                fs::remove_file(path)?;
            }
        }
    }
    Ok(())
}

/// Some commits, each after those of them that it follows.
pub fn oldest_first(repository: &Path, ids: &BTreeSet<ObjectId>) -> Result<Vec<ObjectId>> {
    let mut by_depth = Vec::new();
    for &id in ids {
        by_depth.push((commits(repository, Some(id))?.len(), id));
    }
    by_depth.sort();
    Ok(by_depth.into_iter().map(|(_, id)| id).collect())
}

/// Every commit of a history.
pub fn commits(repository: &Path, tip: Option<ObjectId>) -> Result<BTreeSet<ObjectId>> {
    let mut store = Store::at(repository);
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(tip));
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(store.links(id)?.iter().rev().skip(1));
        }
    }
    Ok(found)
}
