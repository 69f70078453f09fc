//! The clones of one schedule, the hub between them, and the checks on their merges.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use tempfile::TempDir;

use super::Tally;
use super::ledger::{Change, Ledger, Origin, Seen, changed_records};
use super::replica::Replica;
use crate::jsonl::export::{self, Scope};
use crate::model::{Code, Time};
use crate::store::ObjectId;
use crate::store::layout::BEAD;
use crate::tracker::engine::{Tracker, Tx};
use crate::tracker::maintenance::squashing;
use crate::tracker::sync::merging;

/// The ways in which a tracker may turn down a random command. Any other error is a defect.
const REFUSALS: &[Code] = &[
    Code::NotFound,
    Code::AlreadyExists,
    Code::AlreadyClaimed,
    Code::NotClaimable,
    Code::Blocked,
    Code::Cycle,
    Code::Refused,
    Code::Contested,
    Code::LimitExceeded,
];

pub struct World {
    pub rng: Rng,
    pub clones: Vec<Replica>,
    /// Exports that some clone once made, to be imported long after.
    pub files: Vec<String>,
    pub tally: Tally,
    pub trace: Vec<String>,
    /// The trace also shows what each merge changed, which takes time.
    pub detailed: bool,
    /// Like a git remote, it only holds a commit and never merges.
    hub: Option<(ObjectId, Seen)>,
    /// Repeats each merge with the sides swapped.
    mirror: Replica,
    ledger: Ledger,
    /// The commits that squashes took out. None once a clone has squashed alone: two such histories
    /// are both kept.
    dropped: Option<BTreeSet<ObjectId>>,
    now: Time,
    _root: TempDir,
}

impl World {
    pub fn new(seed: u64) -> Result<World> {
        let memory = Path::new("/dev/shm");
        let root = tempfile::tempdir_in(memory).or_else(|_| tempfile::tempdir())?;
        let mut rng = Rng::with_seed(seed);
        let clones =
            (0..rng.usize(3..=5)).map(|number| Replica::new(root.path(), format!("clone{number}")));
        Ok(World {
            clones: clones.collect::<Result<_>>()?,
            rng,
            files: Vec::new(),
            tally: Tally::new(),
            trace: Vec::new(),
            detailed: false,
            hub: None,
            mirror: Replica::new(root.path(), "mirror".into())?,
            ledger: Ledger::default(),
            dropped: Some(BTreeSet::new()),
            now: Time(1_800_000_000_000),
            _root: root,
        })
    }

    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    pub fn any_clone(&mut self) -> usize {
        self.rng.usize(..self.clones.len())
    }

    /// Often none, so that stamps tie.
    pub fn pass_time(&mut self) {
        self.now = self
            .now
            .plus([0, 1, Time::SECOND, 10 * Time::MINUTE][self.rng.usize(..4)]);
    }

    pub fn open(&mut self, clone: usize) -> Result<Tracker> {
        self.clones[clone].open(self.now, self.rng.u64(..))
    }

    /// Runs a command and, if it is acknowledged, enters what it wrote in the ledger. Returns
    /// whether it wrote.
    pub fn run(
        &mut self,
        clone: usize,
        origin: Origin,
        command: impl FnOnce(&Tracker) -> Result<()>,
    ) -> Result<bool> {
        let (tracker, before) = (self.open(clone)?, self.clones[clone].tip());
        let outcome = command(&tracker);
        let replica = &mut self.clones[clone];
        let after = replica.tip();
        if let Err(error) = outcome {
            ensure!(
                after == before,
                "a command that failed has written: {error:#}"
            );
            return if REFUSALS.contains(&Code::of(&error)) {
                Ok(false)
            } else {
                Err(error)
            };
        }
        let changes = changed_records(&tracker.repo().objects(), [before, after])?;
        let pruned = changes.iter().filter_map(Change::pruned_folder);
        self.trace
            .extend(pruned.map(|folder| format!("clone {clone} prunes {folder}bead.json")));
        let entered = self.ledger.enter(&changes, origin, &mut replica.seen);
        self.trace.extend(
            entered
                .iter()
                .map(|write| format!("clone {clone}: {write}")),
        );
        Ok(after != before)
    }

    pub fn write(
        &mut self,
        clone: usize,
        change: impl FnMut(&mut Tx<'_>) -> Result<()>,
    ) -> Result<bool> {
        self.run(clone, Origin::Command, |tracker| tracker.write(change))
    }

    /// Squashes all of a clone's history but the last `kept` milliseconds. Returns whether there
    /// was enough to.
    pub fn squash(&mut self, clone: usize, kept: Option<i64>) -> Result<bool> {
        let (tracker, before) = (self.open(clone)?, self.clones[clone].tip());
        squashing::squash_history(
            &tracker,
            kept.map_or(Time::NEVER, |kept| tracker.now().plus(-kept)),
            || Ok(()),
        )?;
        let after = self.clones[clone].tip();
        if after == before {
            return Ok(false);
        }
        self.trace
            .push(format!("clone {clone} squashes {before:?} to {after:?}"));
        let changes = changed_records(&tracker.repo().objects(), [before, after])?;
        ensure!(
            changes
                .iter()
                .map(|change| &change.path)
                .eq(["format.json"]),
            "a squash changed a record"
        );
        let gone = &commits(&tracker, before)? - &commits(&tracker, after)?;

        self.dropped = self
            .dropped
            .take()
            .filter(|_| !self.clones[clone].offline)
            .map(|dropped| &dropped | &gone);
        Ok(true)
    }

    pub fn export(&mut self, clone: usize, all: bool) -> Result<String> {
        Ok(self
            .open(clone)?
            .read(|view| {
                export::export(
                    view,
                    Scope {
                        all,
                        ..Scope::default()
                    },
                )
            })?
            .text)
    }

    /// Returns whether the clone moved.
    pub fn pull_from_peer(&mut self, clone: usize, peer: usize) -> Result<bool> {
        self.trace
            .push(format!("clone {clone} pulls from clone {peer}"));
        self.merge_commit(clone, self.clones[peer].history())
    }

    /// Two clones pull from each other at the same moment.
    pub fn cross(&mut self, one: usize, other: usize) -> Result<bool> {
        self.trace.push(format!("clones {one} and {other} cross"));
        let [first, second] = [one, other].map(|clone| self.clones[clone].history());
        Ok(self.merge_commit(one, second)? | self.merge_commit(other, first)?)
    }

    pub fn pull(&mut self, clone: usize) -> Result<bool> {
        self.trace.push(format!("clone {clone} pulls from the hub"));
        self.merge_commit(clone, self.hub.clone())
    }

    pub fn sync(&mut self, clone: usize) -> Result<bool> {
        let pulled = self.pull(clone)?;
        self.trace.push(format!("clone {clone} pushes to the hub"));
        Ok(std::mem::replace(&mut self.hub, self.clones[clone].history()) != self.hub || pulled)
    }

    fn merge_commit(&mut self, clone: usize, theirs: Option<(ObjectId, Seen)>) -> Result<bool> {
        let ours = self.clones[clone].tip();
        let Some((theirs, seen)) = theirs.filter(|(theirs, _)| Some(*theirs) != ours) else {
            return Ok(false);
        };
        let tracker = self.open(clone)?;
        let stats = merging::merge_commit(&tracker, theirs)?;
        self.clones[clone].seen.extend(seen);
        if self.detailed {
            let bases = ours
                .map(|ours| tracker.repo().merge_bases(ours, theirs))
                .transpose()?
                .unwrap_or_default();
            let merged = self.clones[clone].tip();
            self.trace.push(format!(
                "  {ours:?} and {theirs} over {bases:?} give {merged:?}"
            ));
            for change in changed_records(&tracker.repo().objects(), [ours, merged])? {
                let show = |cell: &str| {
                    let (value, stamp) = (
                        serde_json::Value::from(change.new.cell(cell)),
                        change.new.stamp(cell).0,
                    );
                    format!("  {} {cell} becomes {value} at {stamp}", change.path)
                };
                self.trace.extend(change.cells().into_iter().map(show));
            }
        }
        if let Some((ours, merged)) = ours.zip(self.clones[clone].tip())
            && ![ours, theirs].contains(&merged)
        {
            let parents = tracker.repo().objects().commit(merged)?.parents.len();
            self.count(match tracker.repo().merge_bases(ours, theirs)?.len() {
                0 if parents == 1 => "merge across a squash",
                0 => "merge with no base",
                1 => "merge with one base",
                _ => "merge with several bases",
            });
            for _ in 0..stats.conflicts {
                self.count("conflict");
            }
            self.check_swapped([ours, theirs], merged)?;
        }
        Ok(stats.moved)
    }

    fn check_swapped(&mut self, [ours, theirs]: [ObjectId; 2], merged: ObjectId) -> Result<()> {
        self.mirror.set_tip(theirs)?;
        let mirror = self.mirror.open(self.now, 0)?;
        merging::merge_commit(&mirror, ours)?;
        let differences =
            changed_records(&mirror.repo().objects(), [Some(merged), self.mirror.tip()])?;
        for change in &differences {
            // Of two beads with one id, each side renames its own.
            let cells = change.cells();
            let of_renaming =
                |cell: &&str| ["id", "updated_at"].contains(cell) || cell.starts_with("former:");
            ensure!(
                change.old.made == change.new.made
                    && cells.contains(&"id")
                    && cells.iter().all(of_renaming),
                "swapping the sides of a merge changes {cells:?} of {}: {:?} or {:?}",
                change.path,
                change.old,
                change.new
            );
        }
        if !differences.is_empty() {
            self.count("merge with a rename");
        }
        Ok(())
    }

    /// Two rounds of syncs must leave every clone with one commit, which accounts for every write.
    pub fn converge(&mut self) -> Result<()> {
        let mut order: Vec<usize> = (0..self.clones.len()).collect();
        for _ in 0..2 {
            self.rng.shuffle(&mut order);
            for clone in &order {
                self.sync(*clone)?;
            }
        }
        let tip = self.clones[0].tip().context("there is no tracker")?;
        ensure!(
            self.clones.iter().all(|clone| clone.tip() == Some(tip)),
            "the clones have not converged"
        );
        // An export is read from the cache, which each clone has built by another route.
        let exports = order
            .iter()
            .map(|clone| self.export(*clone, true))
            .collect::<Result<BTreeSet<_>>>()?;
        ensure!(
            exports.len() == 1,
            "the clones' caches disagree: {exports:#?}"
        );

        let tracker = self.open(0)?;
        let held = commits(&tracker, Some(tip))?;
        ensure!(
            self.dropped
                .iter()
                .all(|dropped| dropped.is_disjoint(&held)),
            "squashed history is back"
        );

        let records = changed_records(&tracker.repo().objects(), [None, Some(tip)])?;
        let mut ids = BTreeSet::new();
        for bead in records.iter().filter(|record| record.path.ends_with(BEAD)) {
            ensure!(
                ids.insert(bead.new.text("id")),
                "two beads have the id {}",
                bead.new.text("id")
            );
        }
        for fate in self.ledger.audit(&records)? {
            self.count(fate);
        }
        Ok(())
    }
}

fn commits(tracker: &Tracker, tip: Option<ObjectId>) -> Result<BTreeSet<ObjectId>> {
    tracker
        .repo()
        .walk(tip, &|_| false)
        .map(|step| Ok(step?.0))
        .collect()
}
