//! Closing beads by what reaches the project's branches: awaited commits, and `Closes:` trailers.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cache::{Citation, Facet, Named};
use crate::model::vocabulary::IN_PROGRESS;
use crate::model::{Bead, Claim, Code, Landing, Time, digest, field, ids};
use crate::store::ObjectId;
use crate::tracker::edit::changes::refuse_template;
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::each_bead::{self, Edited};
use crate::tracker::engine::rules::{Guards, Intent, finishing};
use crate::tracker::engine::watchers::FOLDER;
use crate::tracker::engine::{Clock, Tracker, Tx, resolving};
use crate::tracker::query::criteria::Criteria;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::{citations, lists};

/// The tips of its branch at which each awaited change was last found missing.
const LOOKED: &str = "landings.json";

const TRAILERS: &str = "trailers.json";

/// How many trailers are kept while their beads have not arrived.
const MOST_WAITING: usize = 200;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Trailers {
    /// The tips of the default branch that have been read.
    seen: Vec<String>,
    waiting: Vec<Trailer>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Trailer {
    id: String,
    commit: String,
    identity: String,
}

fn object_ids(hexes: &[String]) -> Vec<ObjectId> {
    hexes
        .iter()
        .filter_map(|hex| ObjectId::from_hex(hex.as_bytes()).ok())
        .collect()
}

fn hexes(ids: &[ObjectId]) -> Vec<String> {
    ids.iter().map(ObjectId::to_string).collect()
}

/// The ids on `Closes:` lines. A squash merge leaves those anywhere in its message, perhaps
/// indented.
fn closed_ids(message: &str) -> impl Iterator<Item = &str> {
    let lines = message
        .lines()
        .filter_map(|line| line.trim_start().split_once(':'));
    let is_trailer = |rest: &str| {
        rest.split([' ', ','])
            .all(|word| word.is_empty() || word.contains(['-', '#']))
    };
    lines
        .filter(move |(key, rest)| key.eq_ignore_ascii_case("closes") && is_trailer(rest.trim()))
        .flat_map(|(_, rest)| ids::mentioned(rest))
}

fn target(tracker: &Tracker, branch: &str) -> Result<(String, Vec<ObjectId>)> {
    tracker.repo().branch_tips(
        &tracker.repo().code_remote(),
        Some(branch).filter(|name| !name.is_empty()),
    )
}

/// Describes the change that a revision stands for now, so that any clone can watch for it.
pub fn landing_of(tracker: &Tracker, revision: &str, branch: &str) -> Result<Landing> {
    let repo = tracker.repo();
    let on_remote = || repo.find_commit(&format!("{}/{revision}", tracker.repo().code_remote()));
    let Some(commit) = repo
        .find_commit(revision)?
        .map_or_else(on_remote, |commit| Ok(Some(commit)))?
    else {
        return Code::NotFound.fail(
            format!("{revision:?} names no commit here"),
            "Commit the work first, or fetch it.",
        );
    };
    let mut base = None;
    for tip in target(tracker, branch)?.1 {
        for found in repo.merge_bases(commit, tip)? {
            if base.map_or(Ok(true), |base| repo.is_ancestor(base, found))? {
                base = Some(found);
            }
        }
    }
    let mut patches = repo.changes_after(&[commit], &repo.objects().commit(commit)?.parents)?;
    patches.extend(
        base.map(|base| repo.change_between(base, commit))
            .transpose()?
            .into_iter()
            .flatten(),
    );
    patches.dedup();
    let base = base.map(|base| base.to_string()).unwrap_or_default();
    Ok(Landing {
        commit: commit.to_string(),
        branch: branch.into(),
        base,
        patches,
        ..Landing::default()
    })
}

/// The target's name, and whether it has the commit or the same change. Only commits not yet seen
/// are read.
pub fn has_landed(tracker: &Tracker, landing: &Landing) -> Result<(String, bool)> {
    let (repo, (branch, mut tips)) = (tracker.repo(), target(tracker, &landing.branch)?);
    if landing.review.is_some() {
        // Workers begin from the remote's branch, so a merge that is only tried here does not count.
        tips = Vec::from_iter(tips.pop());
    }
    let mut looked: BTreeMap<String, Vec<String>> = tracker.stores.local.load_or_default(LOOKED);
    let name = digest(&[&landing.commit, &branch]);
    let mut seen = looked.get(&name).cloned().unwrap_or_default();
    if hexes(&tips) == seen {
        return Ok((branch, false));
    }
    let commit = ObjectId::from_hex(landing.commit.as_bytes())
        .ok()
        .filter(|id| repo.objects().commit(*id).is_ok());
    seen.push(landing.base.clone());
    let mut is_on_branch = false;
    if let Some(commit) = commit {
        for &tip in &tips {
            is_on_branch |= repo.is_ancestor(commit, tip)?;
        }
    }
    let landed = is_on_branch
        || repo
            .changes_after(&tips, &object_ids(&seen))?
            .iter()
            .any(|patch| landing.patches.contains(patch));
    if landed {
        looked.remove(&name);
    } else {
        looked.insert(name, hexes(&tips));
    }
    // Without this record the next look only reads more.
    let _ = tracker.save_state(LOOKED, &looked);
    Ok((branch, landed))
}

/// The unfinished beads that commits cite, each with those commits. With `close`, they are closed
/// too.
pub fn orphans(
    tracker: &Tracker,
    criteria: &Criteria,
    close: bool,
) -> Result<Vec<(Bead, Vec<Citation>)>> {
    if close {
        criteria.refuse_empty()?;
    }
    if tracker.repo().is_shallow()? {
        tracker.note("this clone is shallow, so its older commits were not searched; `git fetch --unshallow` brings them");
    }
    let orphans: Vec<(Bead, Vec<Citation>)> = tracker.read(|view| {
        let beads = lists::matching(view, &criteria.narrow(view, Filter::listed())?)?;
        let commits = citations::citing(view, &beads)?;
        Ok(beads
            .into_iter()
            .zip(commits)
            .filter(|(_, commits)| !commits.is_empty())
            .collect())
    })?;
    if close && !orphans.is_empty() {
        let mut request = CloseRequest::default();
        for (bead, commits) in &orphans {
            request.ids.push(bead.id().to_owned());
            request
                .reasons
                .push(format!("Done in commit {}", commits[0].commit));
        }
        tracker.write(|tx| closing::close(tx, &request))?;
    }
    Ok(orphans)
}

/// Closes beads once the current commit is on `branch`, which is now if it is there already.
pub fn close_when_merged(
    tracker: &Tracker,
    request: &CloseRequest,
    branch: &str,
) -> Result<(Vec<Bead>, Landing)> {
    let landing = Landing {
        checked: request.checked,
        ..landing_of(tracker, "HEAD", branch)?
    };
    if landing.base == landing.commit {
        refuse_if_nothing_is_committed(tracker, request, &landing)?;
    }
    let awaiting = tracker.write(|tx| await_merge(tx, request, &landing))?;
    let mut beads: Vec<Bead> = awaiting.into_iter().map(|edited| edited.bead).collect();
    for closed in close_landed(tracker)? {
        match beads.iter_mut().find(|bead| bead.key == closed.key) {
            Some(bead) => *bead = closed,
            None => tracker.note(format!(
                "closed {} too: {}",
                closed.id(),
                closed.get(field::CLOSE_REASON)
            )),
        }
    }
    Ok((beads, landing))
}

/// A commit that the target has already may be the bead's merged work, or only where that began.
fn refuse_if_nothing_is_committed(
    tracker: &Tracker,
    request: &CloseRequest,
    landing: &Landing,
) -> Result<()> {
    let repo = tracker.repo();
    let Some(checkout) = repo.checkout() else {
        return Ok(());
    };
    let beads = tracker.read(|view| resolving::each_id(&request.ids, |id| view.resolve(id)))?;
    if beads
        .iter()
        .all(|bead| bead.claim().is_some_and(|claim| claim.lands))
    {
        return Ok(());
    }
    // Git's times cannot be compared with those of a clock that has been set.
    let committed = repo
        .objects()
        .commit(landing.commit.parse()?)?
        .recorded
        .plus(Time::SECOND);
    let is_older = matches!(tracker.session.clock, Clock::System)
        && beads.iter().any(|bead| committed < bead.created());
    if is_older || checkout.is_on_fresh_branch()? || checkout.has_changes_outside(FOLDER)? {
        return Code::Refused.fail(
            format!(
                "nothing is committed that the target lacks: it has {} already",
                landing.short_commit()
            ),
            "Commit the work first. If it is merged already, use a plain `git bd close`.",
        );
    }
    Ok(())
}

/// Closes what the default branch's new trailers name, and the beads whose awaited changes have
/// landed.
pub fn close_landed(tracker: &Tracker) -> Result<Vec<Bead>> {
    let (branch, tips) = target(tracker, "")?;
    let before: Trailers = tracker.stores.local.load_or_default(TRAILERS);
    let mut trailers = before.waiting.clone();
    for commit in tracker
        .repo()
        .commits_after(&tips, &object_ids(&before.seen))?
        .iter()
        .rev()
    {
        let trailer = |id: &str| Trailer {
            id: id.into(),
            commit: commit.id.to_string(),
            identity: commit.identity.clone(),
        };
        trailers.extend(closed_ids(&commit.message).map(trailer));
    }
    let (awaiting, (known, mut waiting)) = tracker.read(|view| {
        let sorted = trailers.iter().cloned().partition::<Vec<_>, _>(|trailer| {
            view.keys_named(&trailer.id)
                .is_ok_and(|keys| !keys.is_empty())
        });
        Ok((
            lists::matching(
                view,
                &Filter {
                    all_of: vec![Facet::Merging],
                    ..Filter::everything()
                },
            )?,
            sorted,
        ))
    })?;
    // Its runner closes it, with the commit that has landed and the check of that.
    let is_being_landed = |bead: &Bead| {
        bead.claim()
            .is_some_and(|claim| claim.lands && !claim.has_expired(tracker.now()))
    };
    let mut landed = Vec::new();
    for (bead, landing) in awaiting
        .iter()
        .filter(|bead| bead.status() == IN_PROGRESS && !is_being_landed(bead))
        .filter_map(|bead| Some((bead, Landing::of(bead)?)))
    {
        if let (branch, true) = has_landed(tracker, &landing)? {
            landed.push((bead.key, landing, branch));
        }
    }
    let mut closed = Vec::new();
    if !known.is_empty() || !landed.is_empty() {
        closed = tracker.write(|tx| {
            let mut closed = Vec::new();
            for trailer in &known {
                closed.extend(obey(tx, trailer, &branch)?);
            }
            for (key, landing, branch) in &landed {
                let mut bead = tx.cache.known(*key)?;
                if Landing::of(&bead).as_ref() == Some(landing) && !bead.is_deleted() {
                    let reason = &reason_for(landing, branch);
                    finishing::finish(
                        tx,
                        &mut bead,
                        reason,
                        Intent {
                            checked: landing.checked,
                            ..Intent::DECIDED
                        },
                    )?;
                    closed.push(bead);
                }
            }
            Ok(closed)
        })?;
    }
    waiting.drain(..waiting.len().saturating_sub(MOST_WAITING));
    let after = Trailers {
        seen: hexes(&tips),
        waiting,
    };
    if after != before {
        tracker.save_state(TRAILERS, &after)?;
    }
    Ok(closed)
}

fn reason_for(landing: &Landing, branch: &str) -> String {
    let commit = landing.short_commit();
    let merged = format!("Merged into {branch} as {commit}");
    let reason = match (landing.reason.as_str(), landing.review) {
        ("", _) => merged,
        (given, None) => given.to_owned(),
        (given, Some(_)) => match given.split_once("\nEvidence:") {
            Some((rest, evidence)) => format!("{rest}\n{merged}\nEvidence:{evidence}"),
            None => format!("{given}\n{merged}"),
        },
    };
    if !(landing.checked && landing.review.is_some()) {
        return reason;
    }
    let has_evidence = reason
        .lines()
        .last()
        .is_some_and(|line| line.starts_with("Evidence:"));
    let joint = if has_evidence { "; " } else { "\nEvidence: " };
    format!("{reason}{joint}the check passed on {commit}, before its review")
}

/// Leaves beads in progress, to be closed once a change is on its branch.
fn await_merge(tx: &mut Tx<'_>, request: &CloseRequest, landing: &Landing) -> Result<Vec<Edited>> {
    let mut reasons = request.reason_for_each()?.into_iter();
    each_bead::edit_each(tx, &request.ids, |tx, bead| {
        refuse_template(bead)?;
        if !bead.is_live() {
            return Code::Refused.fail(
                format!("{} is already {}", bead.id(), bead.status()),
                "Reopen it first.",
            );
        }
        // The close itself comes later, when nobody is there to be refused, so its guards are
        // checked now.
        if !request.force {
            finishing::check_edges(tx, bead)?;
        }
        tx.declare(
            bead,
            Intent {
                guards: Guards::Force,
                ..Intent::default()
            },
        )?;
        bead.set_status(IN_PROGRESS, tx.now);
        // The work is done, so a lease that ran out must not offer it again.
        if let Some(claim) = bead.claim() {
            bead.set_claim(
                &Claim {
                    lease_ms: None,
                    lease_until: None,
                    ..claim
                },
                tx.now,
            );
        }
        let landing = Landing {
            reason: reasons.next().unwrap_or_default(),
            ..landing.clone()
        };
        if bead.claim().is_none_or(|claim| !claim.lands) {
            finishing::require_check(tx, bead, landing.checked)?;
            finishing::require_evidence(tx, bead, &landing.reason)?;
        }
        bead.set(field::WHEN_MERGED, serde_json::to_value(landing)?, tx.now);
        tx.save("await merge of", bead)
    })
}

fn obey(tx: &mut Tx<'_>, trailer: &Trailer, branch: &str) -> Result<Option<Bead>> {
    let (id, commit) = (&trailer.id, trailer.commit.get(..12).unwrap_or_default());
    let mut owners = [
        tx.cache.named(Named::Id, id)?,
        tx.cache.named(Named::Formerly, id)?,
    ]
    .concat();
    owners.dedup();
    let [key] = owners[..] else {
        let owners = tx.id_list(&owners)?;
        tx.note(format!(
            "commit {commit} closes {id}, which has named several beads ({owners}); close the right one by hand"
        ));
        return Ok(None);
    };
    // The mark travels with the bead, so that no clone obeys this commit again after a reopening.
    let mut bead = tx.cache.known(key)?;
    if bead.is_deleted()
        || refuse_template(&bead).is_err()
        || !bead.mark_trailer(&trailer.identity, tx.now)
    {
        return Ok(None);
    }
    let lacks_evidence = || {
        finishing::require_check(tx, &bead, false)
            .and(finishing::require_evidence(tx, &bead, ""))
            .inspect_err(|error| tx.note(format!("commit {commit} closes nothing: {error}")))
            .is_err()
    };
    if !bead.is_live() || lacks_evidence() {
        tx.message.log("cite", &bead);
        return tx.store(&mut bead).map(|()| None);
    }
    finishing::finish(
        tx,
        &mut bead,
        &format!("Closed by commit {commit} on {branch}"),
        Intent::DECIDED,
    )
    .map(|()| Some(bead))
}
