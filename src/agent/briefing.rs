//! Everything that a worker needs to start on one bead.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;

use super::recalled::{self, Precedent, Recalled};
use crate::model::shell_word;
use crate::model::{Bead, Comment, Edge, Updates, field};
use crate::tracker::engine::{Tracker, View};
use crate::tracker::query::details;
use crate::tracker::query::reports::{self, Reported, Rollup};
use crate::tracker::workflow::molecules;

const LATEST_COMMENTS: usize = 10;

#[derive(serde::Serialize)]
pub struct Briefing {
    pub bead: Bead,
    #[serde(flatten)]
    updates: Updates,
    /// Nearest first.
    ancestors: Vec<Bead>,
    /// What it and its ancestors waited for, and the reports from below those.
    waited_for: Vec<Reported>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rollup: Option<Rollup>,
    #[serde(skip_serializing_if = "Recalled::is_empty")]
    pub recalled: Recalled,
    #[serde(skip)]
    comments: Vec<Comment>,
    #[serde(skip)]
    reasons: Vec<(String, String)>,
}

pub fn brief(view: &View<'_>, bead: Bead) -> Result<Briefing> {
    let ancestors = molecules::ancestors(view, bead.key)?;
    let (mut waited_for, mut reasons): (Vec<Reported>, _) = (Vec::new(), Vec::new());
    for waiter in [&bead].into_iter().chain(&ancestors) {
        for target in details::targets(view, waiter)?
            .into_iter()
            .filter(|to| to.kind != Edge::PARENT && Edge::SCHEDULING.contains(&to.kind.as_str()))
        {
            let below = reports::rollup(view, target.bead.key)?
                .map(|rollup| rollup.reports)
                .unwrap_or_default();
            for one in [reports::reported(view, target.bead)?]
                .into_iter()
                .chain(below)
            {
                if waited_for
                    .iter()
                    .all(|known| known.bead.key != one.bead.key)
                {
                    let failure = view.comments(&one.bead)?.into_iter().rfind(|comment| {
                        one.bead.has_failed() && comment.text().starts_with("Failed:")
                    });
                    let closed = one
                        .bead
                        .get(field::CLOSE_REASON)
                        .lines()
                        .next()
                        .filter(|line| {
                            !line.starts_with("Output:")
                                && !line.starts_with("Status:")
                                && *line != "Closed"
                        });
                    reasons.extend(
                        failure
                            .as_ref()
                            .map(Comment::text)
                            .or(closed)
                            .map(|text| (one.bead.id().to_owned(), text.to_owned())),
                    );
                    waited_for.push(one);
                }
            }
        }
    }
    let comments = view.comments(&bead)?;
    Ok(Briefing {
        updates: Updates::of(&bead, &comments),
        rollup: reports::rollup(view, bead.key)?,
        bead,
        ancestors,
        waited_for,
        recalled: Recalled::default(),
        comments,
        reasons,
    })
}

/// [`brief`], with what the project already knows. That needs the search index, so it is not for a
/// transaction.
pub fn with_recall(view: &View<'_>, bead: Bead) -> Result<Briefing> {
    let briefing = brief(view, bead)?;
    Ok(Briefing {
        recalled: briefing.recall(view)?,
        ..briefing
    })
}

impl Briefing {
    fn recall(&self, view: &View<'_>) -> Result<Recalled> {
        Ok(Recalled {
            beads: self.precedents(view)?,
            memories: recalled::lessons(view, self.subject())?,
        })
    }

    /// The closed beads that bear on it, but for those that it shows already.
    pub fn precedents(&self, view: &View<'_>) -> Result<Vec<Precedent>> {
        let reports = self
            .waited_for
            .iter()
            .chain(self.rollup.iter().flat_map(|rollup| &rollup.reports));
        let shown = reports
            .map(|report| &report.bead)
            .chain(&self.ancestors)
            .chain([&self.bead]);
        recalled::precedents(
            view,
            self.subject(),
            &shown.map(|bead| bead.key).collect::<Vec<_>>(),
        )
    }

    /// A formula's step says the same each time. What it is about is in the bead above it.
    pub fn subject(&self) -> &Bead {
        let parent = self.ancestors.first();
        parent
            .filter(|parent| parent.has(field::SOURCE_FORMULA))
            .unwrap_or(&self.bead)
    }

    /// Completes the briefing of a bead that has just been claimed. The claim stands if this fails.
    pub fn recall_after_write(&mut self, tracker: &Tracker) {
        match tracker.read(|view| self.recall(view)) {
            Ok(recalled) => self.recalled = recalled,
            Err(error) => tracker.note(format!("earlier work is not recalled: {error:#}")),
        }
    }

    pub fn waited_for(&self) -> &[Reported] {
        &self.waited_for
    }

    fn reports(&self, f: &mut Formatter<'_>, reports: &[Reported]) -> fmt::Result {
        for Reported { bead, updates } in reports {
            writeln!(f, "- {} ({}): {}", bead.id(), bead.status(), bead.title())?;
            for (_, reason) in self.reasons.iter().filter(|(id, _)| id == bead.id()) {
                writeln!(f, "  - {reason}")?;
            }
            for (name, text) in &updates.lines() {
                writeln!(f, "  - {name}: {text}")?;
            }
        }
        Ok(())
    }
}

impl Display for Briefing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bead = &self.bead;
        writeln!(
            f,
            "# {}: {}\n\nStatus: {}\nType: {}\nPriority: P{}",
            bead.id(),
            bead.title(),
            bead.status(),
            bead.issue_type(),
            bead.priority()
        )?;
        let role = Some(("Role", bead.role().to_owned())).filter(|(_, role)| !role.is_empty());
        for (name, text) in role.into_iter().chain(self.updates.lines()) {
            writeln!(f, "{name}: {text}")?;
        }
        for (heading, text) in bead.texts() {
            writeln!(f, "\n## {heading}\n\n{text}")?;
        }
        for ancestor in &self.ancestors {
            writeln!(f, "\n## Part of {}: {}", ancestor.id(), ancestor.title())?;
            for (heading, text) in ancestor.texts().filter(|(heading, _)| *heading != "Notes") {
                writeln!(f, "\n{heading}: {text}")?;
            }
        }
        if !self.waited_for.is_empty() {
            writeln!(f, "\n## Waited for\n")?;
            self.reports(f, &self.waited_for)?;
        }
        if let Some(Rollup {
            progress,
            finished,
            total,
            reports,
        }) = &self.rollup
        {
            writeln!(
                f,
                "\n## Children: {finished} of {total} finished, {progress}%\n"
            )?;
            self.reports(f, reports)?;
        }
        write!(f, "{}", self.recalled)?;
        let skipped = self.comments.len().saturating_sub(LATEST_COMMENTS);
        if !self.comments.is_empty() {
            let more = if skipped > 0 {
                format!(
                    " (`git bd comments {}` has {skipped} earlier ones)",
                    shell_word(bead.id())
                )
            } else {
                String::new()
            };
            writeln!(f, "\n## Comments{more}\n")?;
        }
        self.comments[skipped..].iter().try_for_each(|comment| {
            writeln!(
                f,
                "- {}: {}",
                comment.author(),
                comment.text().replace('\n', "\n  ")
            )
        })
    }
}
