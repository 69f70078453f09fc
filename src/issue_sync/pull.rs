//! From the issues to the beads.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::reconcile::{self, differences};
use super::{Action, Issue, Lookup, Pair, Remark, Run, is_synced};
use crate::model::field::{self, Field, Text};
use crate::model::vocabulary::{CLOSED, OPEN};
use crate::model::{
    Agreed, Bead, Comment, Condition, Fields, Key, Record, Time, digest, excerpt, limits,
};
use crate::tracker::engine::{Tx, View};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::sync::issue_links;
use crate::tracker::sync::sync_session::Flow;

/// How many issues go into one commit, and so how much work a failure can cost.
const BATCH: usize = 100;
/// The field of a comment that names the remark it is a copy of.
pub(super) const ORIGIN: Field<Text> = Field::new("origin");

/// For each issue, the time of its last change and its number of remarks when those were last read.
/// It only saves requests, so it is a local file.
type Read = BTreeMap<u64, (i64, u64)>;

struct Incoming<'a> {
    key: Key,
    issue: &'a Issue,
    remarks: Option<Vec<Remark>>,
}

struct Taken {
    pair: Pair,
    changes: Vec<&'static str>,
    conflicts: usize,
}

impl Run<'_> {
    /// With only a push asked for, this just records the issues that an earlier run made and could
    /// not record.
    pub(super) fn pull(&mut self) -> Result<()> {
        self.note_departures()?;
        let keys = self.tracker.read(|view| self.owners(view))?;
        let file = format!("remarks-{}", digest(&[self.service.scope()]));
        let mut read: Read = self.tracker.local().load_or_default(&file);
        let issues: Vec<Issue> = self.issues.values().cloned().collect();
        for (done, batch) in issues.chunks(BATCH).enumerate() {
            let mut incoming = Vec::new();
            for (more, issue) in batch.iter().enumerate() {
                self.progress("Reading issues", done * BATCH + more + 1, issues.len());
                let Some(&key) = keys.get(&issue.number) else {
                    continue;
                };
                self.unsent.remove(&key);
                let is_paired = self
                    .pairs
                    .get(&key)
                    .is_some_and(|pair| pair.link.number().is_some());
                let state = (issue.updated.0, issue.remarks);
                let remarks = match issue.remarks {
                    _ if self.options.flow == Flow::Push => None,
                    0 => Some(Vec::new()),
                    _ if read.insert(issue.number, state) == Some(state) && is_paired => None,
                    _ => Some(self.service.remarks(issue.number)?),
                };
                incoming.push(Incoming {
                    key,
                    issue,
                    remarks,
                });
            }
            let taken: Vec<Option<Taken>> = self.tracker.write(|tx| {
                tx.message
                    .describe(format!("pull issues from {}", self.service.label()));
                tx.exempt(|tx| incoming.iter().map(|one| self.take(tx, one)).collect())
            })?;
            for Taken {
                pair,
                changes,
                conflicts,
            } in taken.into_iter().flatten()
            {
                self.outcome
                    .pulled
                    .extend(Action::of(&pair.bead, pair.link.number(), changes));
                self.outcome.conflicts += conflicts;
                self.pairs.insert(pair.bead.key, pair);
            }
            if !self.outcome.preview {
                self.tracker.local().save(&file, &read)?;
            }
            self.renew_turn()?;
        }
        Ok(())
    }

    /// The bead of each issue: the one paired with it, or that it was made from, or that refers to
    /// it, or a new one.
    fn owners(&self, view: &View<'_>) -> Result<HashMap<u64, Key>> {
        let mut owners: HashMap<u64, Key> = self
            .pairs
            .values()
            .filter_map(|pair| Some((pair.link.number()?, pair.bead.key)))
            .collect();
        let mut taken: HashSet<Key> = owners.values().copied().collect();
        let conditions = vec![Condition::Is(field::EXTERNAL_REF, String::new()).negated()];
        let referring = lists::matching(
            view,
            &Filter {
                conditions,
                ..Filter::everything()
            },
        )?;
        let referring: HashMap<&str, Key> = referring
            .iter()
            .filter(|bead| is_synced(bead))
            .map(|bead| (bead.get(field::EXTERNAL_REF).trim(), bead.key))
            .collect();
        for issue in self.issues.values() {
            // Anyone can write a tag, so it counts only for a bead that was about to be sent.
            let made_from = issue
                .tag
                .filter(|key| self.pairs.contains_key(key) || self.unsent.contains(key));
            let names = [
                issue.url.clone(),
                format!("{}-{}", self.service.tag(), issue.number),
            ];
            let named = names
                .iter()
                .filter_map(|name| referring.get(name.as_str()).copied());
            let fresh = Key::of_id(&format!("{}#{}", self.service.scope(), issue.number));
            let others = named.chain((self.options.flow != Flow::Push).then_some(fresh));
            if !owners.contains_key(&issue.number) {
                owners.extend(
                    made_from
                        .into_iter()
                        .chain(others)
                        .find(|key| taken.insert(*key))
                        .map(|key| (issue.number, key)),
                );
            }
        }
        Ok(owners)
    }

    fn take(&self, tx: &mut Tx<'_>, incoming: &Incoming<'_>) -> Result<Option<Taken>> {
        let Incoming {
            key,
            issue,
            remarks,
        } = incoming;
        let (mut link, now) = (
            issue_links::of_bead(tx, self.service.scope(), *key)?,
            tx.now,
        );
        let (mut bead, mut changes) = match tx.stored_bead(*key)? {
            Some(bead) if is_synced(&bead) => (bead, Vec::new()),
            Some(_) => return Ok(None),
            None => (self.new_bead(tx, *key, issue)?, vec!["created"]),
        };
        let (before, ours, mut agreed) = (bead.record().clone(), Fields::of(&bead), link.agreed());
        if self.options.flow == Flow::Push && agreed.is_none() {
            self.tracker.note(format!(
                "{} has the issue #{}; a sync that pulls links them",
                bead.id(),
                issue.number
            ));
            return Ok(None);
        }
        if link.number().is_none() {
            if bead.get(field::EXTERNAL_REF).is_empty() {
                bead.set(field::EXTERNAL_REF, issue.url.as_str(), now);
            }
            // If the run that made an issue was cut off, the issue may lack the fields that need a
            // second request.
            if let Some(Agreed { ours: sent, theirs }) = &mut agreed {
                (sent.closed, theirs.closed) = (false, false);
                theirs
                    .labels
                    .retain(|label| issue.fields.labels.contains(label));
                theirs.assignee.clone_from(&issue.fields.assignee);
            }
        }

        let mut conflicts = 0;
        if self.options.flow != Flow::Push {
            let pulled = reconcile::pull(
                &bead,
                &self.service.fit(&ours),
                agreed.as_ref(),
                &issue.fields,
                issue.updated,
            );
            changes.extend(differences(&ours, &pulled.fields));
            self.apply(&mut bead, &pulled.fields, issue, now);
            conflicts = issue_links::keep_losses(tx, &bead, &pulled.losses)?;
            agreed = Some(pulled.agreed);
        }
        let commented = remarks
            .as_ref()
            .map_or(Ok(false), |remarks| self.take_remarks(tx, &bead, remarks))?;
        let is_new = changes.contains(&"created");
        if commented && !is_new {
            changes.push("comments");
        }
        if *bead.record() != before || (commented && !is_new) {
            tx.save("pull", &mut bead)?;
        }
        link.agree(Some(issue.number), &agreed.unwrap_or_default(), now);
        issue_links::store(tx, &link)?;
        Ok(Some(Taken {
            pair: Pair { bead, link },
            changes,
            conflicts,
        }))
    }

    /// Its key and fields come from the issue alone, so two clones that both pull it make the same
    /// bead.
    fn new_bead(&self, tx: &mut Tx<'_>, key: Key, issue: &Issue) -> Result<Bead> {
        let mut bead = Bead::from_record(key, false, Record::new(issue.updated));
        for (field, text) in [
            (field::STATUS, OPEN),
            (field::ISSUE_TYPE, "task"),
            (field::CREATED_BY, &issue.author),
            (field::EXTERNAL_REF, &issue.url),
        ] {
            bead.init(field, text);
        }
        bead.init(field::PRIORITY, 2);
        bead.init(field::CREATED_AT, issue.created);
        bead.init(field::UPDATED_AT, issue.updated);
        self.apply(&mut bead, &issue.fields, issue, issue.updated);
        let id = format!("{}-{}{}", tx.prefix(), self.service.tag(), issue.number);
        issue_links::insert_foreign(tx, &mut bead, &id).map(|()| bead)
    }

    fn apply(&self, bead: &mut Bead, fields: &Fields, issue: &Issue, now: Time) {
        let old = Fields::of(bead);
        if fields.title != old.title {
            bead.set(
                field::TITLE,
                excerpt(&fields.title, limits::TITLE_CHARS),
                now,
            );
        }
        if fields.body != old.body {
            bead.set(field::DESCRIPTION, fields.body.as_str(), now);
        }
        if fields.assignee != old.assignee {
            bead.set_assignee(&fields.assignee, now);
        }
        for label in fields.labels.symmetric_difference(&old.labels) {
            bead.set_label(label, fields.labels.contains(label), now);
        }
        if fields.closed != old.closed {
            bead.set_status(if fields.closed { CLOSED } else { OPEN }, now);
        }
        if fields.closed && !old.closed {
            let how = if issue.dropped { "Canceled" } else { "Closed" };
            bead.set(
                field::CLOSE_REASON,
                format!("{how} in {}", self.service.label()),
                now,
            );
        }
    }

    /// Makes the bead's copies of the remarks agree with them. Returns whether that changed any.
    fn take_remarks(&self, tx: &mut Tx<'_>, bead: &Bead, remarks: &[Remark]) -> Result<bool> {
        let (comments, stem) = (tx.comments(bead)?, format!("{}#", self.service.scope()));
        let (own, mut changed): (HashSet<String>, _) =
            (comments.iter().map(Comment::identity).collect(), false);
        let mut current = HashSet::new();
        for remark in remarks
            .iter()
            .filter(|remark| !remark.tag.as_ref().is_some_and(|tag| own.contains(tag)))
        {
            let id = format!("{}-{}", self.service.tag(), remark.id);
            let mut comment = Comment::new(&id, &remark.author, &remark.text, remark.created);
            comment
                .record
                .init(ORIGIN.name, format!("{stem}{}", remark.id));
            changed |= issue_links::restore_comment(tx, bead, &comment)?;
            current.insert(comment.identity());
        }
        let is_gone = |comment: &&Comment| {
            comment.record.read(ORIGIN).starts_with(&stem) && !current.contains(&comment.identity())
        };
        for comment in comments.iter().filter(is_gone) {
            issue_links::remove_comment(tx, bead, comment)?;
            changed = true;
        }
        Ok(changed)
    }

    /// Finds out what became of each paired issue that the list lacks. Its bead stays, and is not
    /// sent again.
    fn note_departures(&mut self) -> Result<()> {
        let is_missing = |pair: &&Pair| is_synced(&pair.bead) && pair.link.ended().is_none();
        let missing = self
            .pairs
            .values()
            .filter(is_missing)
            .filter_map(|pair| Some((pair.bead.key, pair.link.number()?)));
        for (key, number) in missing
            .filter(|(_, number)| !self.issues.contains_key(number))
            .collect::<Vec<_>>()
        {
            let (how, url) = match self.service.look_up(number)? {
                Lookup::Found(issue) => {
                    self.issues.insert(number, *issue);
                    continue;
                }
                Lookup::Moved(url) => (format!("transferred to {url}"), Some(url)),
                Lookup::Gone => ("deleted, or moved out of sight".to_owned(), None),
            };
            let pair = self.amend(key, "unlink", |bead, link, now| {
                link.end(&how, now);
                if let Some(url) = &url {
                    bead.set(field::EXTERNAL_REF, url.as_str(), now);
                }
            })?;
            self.tracker.note(format!(
                "the issue #{number} was {how}; {} stays, and is no longer synced",
                pair.bead.id()
            ));
            self.outcome
                .pulled
                .extend(Action::of(&pair.bead, Some(number), vec!["unlinked"]));
            self.pairs.insert(key, pair);
        }
        Ok(())
    }
}
