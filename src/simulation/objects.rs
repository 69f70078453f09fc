//! What git does with objects, done in this process: sending a history, and collecting garbage.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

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

/// Gives one repository all that a commit in another reaches.
pub fn send(from: &Path, to: &Path, commit: ObjectId) -> Result<()> {
    let open = |path| gix::open_opts(path, gix::open::Options::isolated());
    let (from, to) = (open(from)?, open(to)?);
    let mut pending = vec![commit];
    while let Some(id) = pending.pop() {
        if to.has_object(id) && !id.is_empty_tree() {
            continue;
        }
        let object = from.find_object(id)?;
        match object.kind {
            Kind::Commit => {
                let commit = CommitRef::from_bytes(&object.data, id.kind())?;
                pending.extend(commit.parents().chain([commit.tree()]));
            }
            Kind::Tree => {
                let tree = TreeRef::from_bytes(&object.data, id.kind())?;
                pending.extend(tree.entries.iter().map(|entry| entry.oid.to_owned()));
            }
            Kind::Blob | Kind::Tag => {}
        }
        to.objects
            .write_buf(object.kind, &object.data)
            .map_err(|error| anyhow::anyhow!("{error}"))?;
    }
    Ok(())
}

/// Removes every object that the tracker's ref does not reach.
pub fn collect(repository: &Path) -> Result<()> {
    let Some(tip) = read_tip(repository) else {
        return Ok(());
    };
    let fresh = repository.with_extension("collected");
    make_repository(&fresh, "")?;
    send(repository, &fresh, tip)?;
    fs::remove_dir_all(repository.join("objects"))?;
    fs::rename(fresh.join("objects"), repository.join("objects"))?;
    Ok(fs::remove_dir_all(fresh)?)
}

/// Every commit of a history.
pub fn commits(repository: &Path, tip: Option<ObjectId>) -> Result<BTreeSet<ObjectId>> {
    let repository = gix::open_opts(repository, gix::open::Options::isolated())?;
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(tip));
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(
                repository
                    .find_commit(id)?
                    .parent_ids()
                    .map(gix::Id::detach),
            );
        }
    }
    Ok(found)
}
