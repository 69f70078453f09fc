//! From the beads to the issues, so that nothing is ever made twice.
//!
//! The intent to make an issue is recorded first, and the issue carries a tag, so the next run
//! finds one that a crash left unrecorded. Clones take turns, through the tracker's remote as
//! claims do.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::pull::ORIGIN;
use super::reconcile::{self, differences};
use super::{Action, Issue, Lookup, Pair, Run, is_synced};
use crate::model::{Agreed, Bead, Code, Comment, Fields, IssueLink, Key, Time, field};
use crate::tracker::engine::View;
use crate::tracker::engine::rules::replacements;
use crate::tracker::query::criteria::Criteria;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::sync::issue_links;

/// How long a turn lasts unless it is renewed. It must outlast the longest wait for a rate limit.
const TURN: i64 = 20 * Time::MINUTE;

impl Pair {
    /// What the issue is to say. The summary of a compacted bead never replaces its body.
    fn outgoing(&self) -> Fields {
        let ours = Fields::of(&self.bead);
        match self
            .link
            .agreed()
            .filter(|_| self.bead.has(field::COMPACTED_AT))
        {
            Some(agreed) => Fields {
                body: agreed.ours.body,
                ..ours
            },
            None => ours,
        }
    }
}

impl Run<'_> {
    /// The beads that match the filter and have no issue.
    pub(super) fn chosen(&self, view: &View<'_>) -> Result<BTreeSet<Key>> {
        if self.options.send.is_none() {
            return Ok(BTreeSet::new());
        }
        let criteria = Criteria {
            query: self.options.send.clone(),
            ..Criteria::default()
        };
        let beads = lists::matching(view, &criteria.narrow(view, Filter::listed())?)?;
        let has_issue = |bead: &Bead| {
            self.pairs
                .get(&bead.key)
                .is_some_and(|pair| pair.link.number().is_some())
        };
        Ok(beads
            .iter()
            .filter(|bead| is_synced(bead) && !has_issue(bead))
            .map(|bead| bead.key)
            .collect())
    }

    fn unsent_comments(&self, pair: &Pair) -> Result<Vec<Comment>> {
        let mut comments = self.tracker.read(|view| view.comments(&pair.bead))?;
        let stem = format!("{}#", self.service.scope());
        comments.retain(|comment| {
            !comment.record.read(ORIGIN).starts_with(&stem)
                && !pair.link.has_sent(&comment.identity())
        });
        Ok(comments)
    }

    fn live_pairs(&self) -> impl Iterator<Item = (u64, &Pair)> {
        let live = self
            .pairs
            .values()
            .filter(|pair| is_synced(&pair.bead) && pair.link.ended().is_none());
        live.filter_map(|pair| Some((pair.link.number()?, pair)))
    }

    /// Whether this run has an issue or a comment to make.
    pub(super) fn has_additions(&self) -> Result<bool> {
        self.live_pairs()
            .try_fold(!self.unsent.is_empty(), |any, (_, pair)| {
                Ok(any || !self.unsent_comments(pair)?.is_empty())
            })
    }

    pub(super) fn take_turn(&mut self) -> Result<()> {
        if !self.outcome.preview {
            self.hold_turn(self.tracker.now().plus(TURN))?;
        }
        Ok(())
    }

    pub(super) fn renew_turn(&mut self) -> Result<()> {
        if self
            .turn
            .is_some_and(|until| until.since(self.tracker.now()) < TURN * 3 / 4)
        {
            self.take_turn()
        } else {
            Ok(())
        }
    }

    pub(super) fn end_turn(&mut self) -> Result<()> {
        if self.turn.is_some() {
            self.hold_turn(Time::ZERO)
        } else {
            Ok(())
        }
    }

    fn hold_turn(&mut self, until: Time) -> Result<()> {
        self.tracker.write(|tx| {
            issue_links::hold_turn(tx, self.service.scope(), self.service.label(), until)
        })?;
        self.turn = Some(until);
        Ok(())
    }

    pub(super) fn push(&mut self) -> Result<()> {
        self.announce()?;
        let is_due = |pair: &Pair| {
            pair.link
                .agreed()
                .is_some_and(|agreed| agreed.ours != pair.outgoing())
        };
        let mut keys: Vec<(Time, Key)> = self
            .unsent
            .iter()
            .filter_map(|key| Some((self.pairs.get(key)?.bead.created(), *key)))
            .collect();
        for (_, pair) in self.live_pairs() {
            if is_due(pair) || !self.unsent_comments(pair)?.is_empty() {
                keys.push((pair.bead.created(), pair.bead.key));
            }
        }
        keys.sort();
        for (done, (_, key)) in keys.iter().enumerate() {
            self.progress("Sending beads", done + 1, keys.len());
            let Some(mut pair) = self.pairs.remove(key) else {
                continue;
            };
            let mut changes = Vec::new();
            let sent = self
                .send(&mut pair, &mut changes)
                .with_context(|| format!("cannot send {}", pair.bead.id()));
            self.outcome
                .pushed
                .extend(Action::of(&pair.bead, pair.link.number(), changes));
            match sent {
                Err(error)
                    if Code::of(&error) == Code::Refused && self.outcome.failure.is_some() =>
                {
                    self.tracker.note(format!("{error:#}"));
                }
                Err(error) if Code::of(&error) == Code::Refused => {
                    self.outcome.failure = Some(error)
                }
                sent => sent?,
            }
        }
        Ok(())
    }

    /// Records which beads are about to get an issue, where every clone can see it.
    fn announce(&mut self) -> Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        let pairs = self.tracker.write(|tx| {
            issue_links::reserve(tx);
            tx.message
                .describe(format!("prepare issues for {}", self.service.label()));
            let mut pairs = Vec::new();
            for bead in tx
                .beads(self.unsent.iter().copied())?
                .into_iter()
                .filter(is_synced)
            {
                let (mut link, ours) = (
                    issue_links::of_bead(tx, self.service.scope(), bead.key)?,
                    Fields::of(&bead),
                );
                link.agree(
                    link.number(),
                    &Agreed {
                        theirs: self.service.fit(&ours),
                        ours,
                    },
                    tx.now,
                );
                issue_links::store(tx, &link)?;
                pairs.push((bead.key, Pair { bead, link }));
            }
            Ok(pairs)
        })?;
        self.pairs.extend(pairs);
        Ok(())
    }

    fn send(&mut self, pair: &mut Pair, changes: &mut Vec<&'static str>) -> Result<()> {
        self.renew_turn()?;
        let ours = pair.outgoing();
        let fitted = self.service.fit(&ours);
        if fitted.labels != ours.labels
            || fitted.title != ours.title.trim()
            || fitted.body.len() + 100 < ours.body.trim().len()
        {
            self.tracker.note(format!(
                "{} is too long for its issue, which gets only part of it",
                pair.bead.id()
            ));
        }
        let issue = match pair.link.number() {
            None if self.outcome.preview => {
                changes.push("created");
                return Ok(());
            }
            None => self
                .create(pair, &ours, &fitted)
                .inspect(|_| changes.push("created"))?,
            Some(number) if self.outcome.preview => self
                .issues
                .get(&number)
                .cloned()
                .context("its issue was not listed")?,
            // The list may be minutes old by now.
            Some(number) => match self.service.look_up(number)? {
                Lookup::Found(issue) => *issue,
                Lookup::Moved(_) | Lookup::Gone => return Ok(()),
            },
        };
        let is_new = !changes.is_empty();

        let base = pair.link.agreed().unwrap_or_default();
        let mut sent = reconcile::push(&ours, &fitted, &base, &issue.fields);
        if sent.ours != ours {
            let fields = differences(&sent.ours, &ours).join(" and ");
            self.tracker.note(format!(
                "the {fields} of {} changed on both sides; a sync that pulls merges them",
                pair.bead.id()
            ));
        }
        let after = match sent.theirs == issue.fields || self.outcome.preview {
            true => sent.theirs.clone(),
            false => {
                self.service
                    .update(
                        &issue,
                        &sent.theirs,
                        pair.bead.has_failed() || replacements::says_replaced(&pair.bead),
                    )?
                    .fields
            }
        };
        changes.extend(
            differences(&issue.fields, &after)
                .into_iter()
                .filter(|_| !is_new),
        );
        sent.theirs = reconcile::written(&base.theirs, &issue.fields, &sent.theirs, &after);
        self.record(pair, |_, link, now| {
            link.agree(Some(issue.number), &sent, now)
        })?;

        let commented = self.send_comments(pair, &issue)?;
        if commented && !is_new {
            changes.push("comments");
        }
        Ok(())
    }

    fn create(&self, pair: &mut Pair, ours: &Fields, fitted: &Fields) -> Result<Issue> {
        let issue = self.service.create(fitted, pair.bead.key)?;
        let agreed = Agreed {
            ours: Fields {
                closed: issue.fields.closed,
                ..ours.clone()
            },
            theirs: issue.fields.clone(),
        };
        self.record(pair, |bead, link, now| {
            link.agree(Some(issue.number), &agreed, now);
            if bead.get(field::EXTERNAL_REF).is_empty() {
                bead.set(field::EXTERNAL_REF, issue.url.as_str(), now);
            }
        })?;
        Ok(issue)
    }

    fn send_comments(&mut self, pair: &mut Pair, issue: &Issue) -> Result<bool> {
        let comments = self.unsent_comments(pair)?;
        if self.outcome.preview || comments.is_empty() {
            return Ok(!comments.is_empty());
        }
        // A bead that this run has only just paired can bring comments that were not foreseen.
        let is_late = self.turn.is_none();
        if is_late {
            self.take_turn()?;
        }
        let there = if issue.remarks == 0 && !is_late {
            Vec::new()
        } else {
            self.service.remarks(issue.number)?
        };
        let mut added = false;
        for comment in comments {
            let identity = comment.identity();
            if !there
                .iter()
                .any(|remark| remark.tag.as_ref() == Some(&identity))
            {
                self.renew_turn()?;
                self.service.add_remark(issue.number, &comment)?;
                added = true;
            }
            self.record(pair, |_, link, now| link.mark_sent(&identity, now))?;
        }
        Ok(added)
    }

    /// The bead in `pair` stays as it was when the run read it, since that is what is being sent.
    fn record(
        &self,
        pair: &mut Pair,
        change: impl Fn(&mut Bead, &mut IssueLink, Time),
    ) -> Result<()> {
        if !self.outcome.preview {
            pair.link = self.amend(pair.bead.key, "send", change)?.link;
        }
        Ok(())
    }

    /// Changes a bead and its link as they are now, in one commit.
    pub(super) fn amend(
        &self,
        key: Key,
        verb: &str,
        change: impl Fn(&mut Bead, &mut IssueLink, Time),
    ) -> Result<Pair> {
        self.tracker.write(|tx| {
            let mut bead = tx.bead(key)?.context("the bead is gone")?;
            let (mut link, before) = (
                issue_links::of_bead(tx, self.service.scope(), key)?,
                bead.record().clone(),
            );
            change(&mut bead, &mut link, tx.now);
            tx.message.log(verb, &bead);
            if *bead.record() != before {
                tx.save(verb, &mut bead)?;
            }
            issue_links::store(tx, &link).map(|()| Pair { bead, link })
        })
    }
}
