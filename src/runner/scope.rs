//! Which beads a run is about, which of them it may take, and why the rest wait.

use std::collections::HashSet;

use anyhow::Result;

use super::{Request, brief};
use crate::cache::Facet;
use crate::external::Program;
use crate::model::shell_word;
use crate::model::vocabulary::{FAILED, HUMAN, IN_PROGRESS, PROPOSED};
use crate::model::{Bead, BeadFlags, Code, Condition, Hint, Key, Landing, Review, excerpt};
use crate::remote::branch_of;
use crate::tracker::edit::{epics, questions};
use crate::tracker::engine::rules::claims::check_claimable;
use crate::tracker::engine::rules::finishing::CHECK_SETTING;
use crate::tracker::engine::{View, holds, resolving};
use crate::tracker::query::criteria::refuse_empty_filter;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::{lists, waves};

pub struct Waiting {
    pub bead: Bead,
    /// None if it could start now.
    pub why: Option<String>,
    /// It waits for nothing but other beads, so it is not the cause of anything.
    pub is_behind: bool,
}

pub fn is_role_in_use(view: &View<'_>, role: &str) -> Result<bool> {
    let with_role = Filter {
        all_of: vec![Facet::role(role)],
        ..Filter::everything()
    };
    Ok(lists::count(view, &with_role)? > 0)
}

impl Request {
    pub fn program_for(&self, bead: &Bead) -> Option<&Program> {
        self.programs
            .get(&bead.role().trim().to_lowercase())
            .or(self.programs.get(""))
    }

    /// The unfinished beads that the run is about. Wisps count only if they are asked for.
    pub fn scope(&self, view: &View<'_>) -> Result<Filter> {
        let named = resolving::each_id(&self.ids, |id| Ok(view.resolve(id)?.key))?;
        let parent = self
            .parent
            .as_ref()
            .map(|id| anyhow::Ok(view.resolve(id)?.key.to_string()))
            .transpose()?;
        let wisps = if named.is_empty() && parent.is_none() {
            BeadFlags::WISP
        } else {
            BeadFlags::empty()
        };
        Ok(Filter {
            hidden: BeadFlags::TEMPLATE | BeadFlags::NOT_WORK | BeadFlags::PINNED | wisps,
            all_of: self.role.as_deref().map(Facet::role).into_iter().collect(),
            among: Some(named).filter(|named| !named.is_empty()),
            parent,
            descendants: true,
            ..Filter::default()
        })
    }

    /// Where to look for epics to close: the scope whatever its role, and the parent itself.
    pub(super) fn epics(&self, view: &View<'_>) -> Result<Filter> {
        let mut filter = Filter {
            all_of: Vec::new(),
            ..self.scope(view)?
        };
        if let Some(parent) = filter.parent.take() {
            let root = view.resolve(&parent)?.key;
            filter.among = Some([vec![root], view.descendant_keys(root)?].concat());
        }
        Ok(filter)
    }

    /// What a worker may be started on now.
    pub(super) fn claimable(&self, view: &View<'_>, except: &[Key]) -> Result<Filter> {
        let mut filter = self.scope(view)?;
        filter.all_of.push(Facet::Ready);
        filter.none_of.push(Facet::Label(HUMAN.into()));
        if self.ids.is_empty() {
            filter.none_of.push(Facet::Type("epic".into()));
        }
        filter.in_any(
            self.programs
                .keys()
                .filter(|_| !self.programs.contains_key(""))
                .map(|role| Facet::role(role)),
        );
        if !except.is_empty() {
            filter
                .conditions
                .push(Condition::Among(except.iter().copied().collect()).negated());
        }
        Ok(filter)
    }

    pub(super) fn can_claim(&self, view: &View<'_>, key: Key) -> Result<bool> {
        Ok(lists::count(
            view,
            &Filter {
                among: Some(vec![key]),
                ..self.claimable(view, &[])?
            },
        )? > 0)
    }

    /// Refuses a request that cannot be carried out as it was given.
    pub fn check(&self, view: &View<'_>) -> Result<()> {
        if self.programs.is_empty() {
            return Code::Usage.fail("there is no command to run", Hint::GiveWorker);
        }
        if let Some(program) = self.programs.values().find(|program| !program.exists()) {
            return Code::NotFound.fail(
                format!("cannot run `{program}`: there is no such program"),
                "Correct its name or path. No shell reads it; for one, use sh -c '...'.",
            );
        }
        if self.worktree && view.tracker.repo().find_commit("HEAD")?.is_none() {
            return Code::Refused.fail(
                "a worktree needs a commit to start from",
                "Make the first commit.",
            );
        }
        brief::own_instructions(view.tracker)?;
        self.check_landing(view)?;
        for (flag, value) in [("parent", &self.parent), ("role", &self.role)] {
            refuse_empty_filter(flag, value.as_slice())?;
        }
        self.scope(view)?;
        if let Some(id) = &self.parent
            && view.descendant_keys(view.resolve(id)?.key)?.is_empty()
        {
            view.tracker.note(format!(
                "{id} has no children; to run the bead itself, leave out --parent"
            ));
        }
        let startable = |id: &str| {
            let bead = view.resolve(id)?;
            // A run that lands code takes a bead up again wherever it stands.
            let is_under_way = Landing::review_of(&bead).is_some() || questions::is_parked(&bead);
            if is_under_way && (self.target.is_some() || self.wait) {
                return Ok(());
            }
            check_claimable(view, &bead, &view.tracker.holder()?).map_err(|error| {
                // The hints for a claim offer force, which a run does not have.
                let hint = match Code::of(&error) {
                    Code::Blocked => Hint::RunPlan,
                    Code::NotClaimable if bead.status() == PROPOSED => {
                        format!("Run `git bd approve {}` first.", shell_word(id)).into()
                    }
                    Code::NotClaimable => {
                        format!("Run `git bd reopen {}` first.", shell_word(id)).into()
                    }
                    _ => "`git bd ready` shows what can be run.".into(),
                };
                Code::of(&error).error(format!("{error:#}"), hint)
            })?;
            if waves::has_work_below(view, bead.key)? {
                return Code::Blocked.fail(
                    format!("{id} has unfinished children"),
                    Hint::RunChildren(id.into()),
                );
            }
            if !self.can_claim(view, bead.key)? {
                let why = self
                    .obstacle(view, &bead)?
                    .unwrap_or("it is not work for an agent".into());
                return Code::NotClaimable.fail(
                    format!("{id} cannot be run: {why}"),
                    "`git bd ready` shows what can.",
                );
            }
            Ok(())
        };
        resolving::each_id(&self.ids, startable).map(drop)
    }

    fn check_landing(&self, view: &View<'_>) -> Result<()> {
        let Some(target) = &self.target else {
            return Ok(());
        };
        if view.tracker.session.sandbox && target.remote(view.tracker.repo()).is_some() {
            return Code::Refused.fail(
                "code lands through the remote, and sandbox mode keeps this command from it",
                Hint::AllowRemote,
            );
        }
        // Only a dry run has not fetched.
        if view.tracker.session.dry_run {
            target.tip(view.tracker.repo())?;
        }
        if self.check.is_some() {
            return Ok(());
        }
        let advice = format!("Name it, as in `git config {CHECK_SETTING} 'cargo test'`.");
        if view.settings.is_on("close.require-check") {
            return Code::Usage.fail(
                "this tracker requires a check, and this clone has none",
                advice,
            );
        }
        view.note(format!(
            "this clone has no check, so code lands unchecked. {advice}"
        ));
        Ok(())
    }

    /// Whether the run ends once it has nothing to do. One that waits ends only with its plan.
    pub(super) fn may_end(&self, view: &View<'_>) -> Result<bool> {
        let has_goal = self.until_done || self.parent.is_some() || !self.ids.is_empty();
        Ok(!self.wait || (has_goal && waves::work(view, &self.scope(view)?)?.is_empty()))
    }

    /// Whether there is something to take or close now, or a live worker elsewhere whose end may
    /// bring something.
    pub(super) fn has_prospects(&self, view: &View<'_>, declined: &[Key]) -> Result<bool> {
        if self.has_work(view, declined)? || !questions::answered(view)?.is_empty() {
            return Ok(true);
        }
        let is_worked_on = |bead: &Bead| {
            bead.claim()
                .and_then(|claim| claim.expires())
                .is_some_and(|end| end > view.now)
        };
        if !epics::closable(view, &self.epics(view)?)?.is_empty() {
            return Ok(true);
        }
        let scope = self.scope(view)?;
        let plan = Filter {
            all_of: Vec::new(),
            statuses: Filter::in_progress().statuses,
            ..scope.clone()
        };
        Ok(lists::matching(view, &plan)?.iter().any(is_worked_on)
            || waves::upstream(view, &scope)?.iter().any(is_worked_on))
    }

    /// What keeps a worker from being started on a bead now.
    fn obstacle(&self, view: &View<'_>, bead: &Bead) -> Result<Option<String>> {
        let (id, holds) = (bead.id(), holds::blockers(view, bead.clone())?.reasons);
        let is_offered = bead.offered_from() <= view.now;
        Ok(Some(match bead.status() {
            PROPOSED => format!("it awaits `git bd approve {}`", shell_word(id)),
            FAILED => format!(
                "it has failed; `git bd reopen {}` retries it",
                shell_word(id)
            ),
            _ if questions::is_parked(bead) => {
                let asked = questions::open_questions(view, bead)?;
                let asked: Vec<String> = asked
                    .iter()
                    .map(|question| excerpt(&question.text, 300))
                    .collect();
                format!(
                    "it asks {:?}; reply with `git bd answer {} TEXT`",
                    asked.join(" "),
                    shell_word(id)
                )
            }
            _ if Landing::review_of(bead) == Some(Review::Pending) => format!(
                "{} awaits review; merge it, or run `git bd approve {1}` or `git bd reject {1} TEXT`",
                branch_of(bead),
                shell_word(id)
            ),
            _ if Landing::review_of(bead).is_some() => {
                "its code is ready; the next `git bd run --land` lands it".into()
            }
            _ if Landing::of(bead).is_some() => "it closes when its code is merged".into(),
            IN_PROGRESS if !is_offered => format!(
                "{} is working on it",
                Some(bead.assignee())
                    .filter(|name| !name.is_empty())
                    .unwrap_or("someone")
            ),
            status if !is_offered => format!("it is {status}"),
            _ if bead.claim().is_none() && !["", self.assignee()].contains(&bead.assignee()) => {
                format!("it is assigned to {}", bead.assignee())
            }
            _ if bead.labels().any(|label| label == HUMAN) => {
                format!("it has the label {HUMAN}, so it is for a person")
            }
            _ if bead.issue_type() == "epic" && self.ids.is_empty() => {
                "it is an epic, which no worker is given".into()
            }
            _ if self
                .role
                .as_ref()
                .is_some_and(|role| Facet::role(role) != Facet::role(bead.role())) =>
            {
                "it lacks the role that --role asks for".into()
            }
            _ if self.program_for(bead).is_none() => match bead.role() {
                "" => "it has no role, and there is no default command".into(),
                role => format!("git config has no command for the role {role:?}"),
            },
            _ if !holds.is_empty() => format!("it {}", holds.join("; it ")),
            _ => return Ok(None),
        }))
    }

    /// The work that is left, apart from failure paths that were not taken.
    pub fn waiting(&self, view: &View<'_>) -> Result<Vec<Waiting>> {
        let keys = waves::work(view, &self.scope(view)?)?;
        let left: HashSet<Key> = keys.iter().copied().collect();
        view.beads(keys)?
            .into_iter()
            .map(|bead| {
                let by = holds::blockers(view, bead.clone())?.by;
                let is_behind = bead.offered_from() <= view.now
                    && by.iter().any(|blocker| left.contains(&blocker.key));
                Ok(Waiting {
                    why: self.obstacle(view, &bead)?,
                    is_behind,
                    bead,
                })
            })
            .collect()
    }
}
