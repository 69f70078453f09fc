//! Claims that hold across clones: the commit joins the local history only once the remote has
//! accepted it.

use anyhow::{Context, Result};

use super::member::{Change, Member};
use super::queue::{Queue, State, Verdict};
use super::{group_commit, sync_session};
use crate::model::{Code, Failure, Hint};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::rules::Stake;

/// The values of git config `beads.claim`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ClaimMode {
    /// Through the remote once the tracker has been there, and provisional if it cannot be reached.
    Auto,
    /// Through the remote, or not at all.
    Strict,
    Local,
}

/// Whether `beads.claim` and the state of this clone send claims through the remote.
pub fn confirms_claims(tracker: &Tracker) -> Result<bool> {
    let mode = claim_mode(tracker)?;
    if mode == ClaimMode::Local
        || sync_session::remote(tracker, None)?.is_none()
        || tracker.session.dry_run
    {
        return Ok(false);
    }
    Ok(mode == ClaimMode::Strict || sync_session::was_synced(tracker)?)
}

fn claim_mode(tracker: &Tracker) -> Result<ClaimMode> {
    match tracker.repo().config("beads.claim").as_deref() {
        None | Some("auto") => Ok(ClaimMode::Auto),
        Some("strict") => Ok(ClaimMode::Strict),
        Some("local") => Ok(ClaimMode::Local),
        Some(mode) => Code::InvalidInput.fail(
            format!("beads.claim is {mode:?}"),
            "Set it to auto, strict or local with `git config`.",
        ),
    }
}

/// [`Tracker::write`] for several changes, which share one push if this clone confirms its claims.
pub fn write_together(changes: Vec<Change<'_>>) -> Result<Vec<Result<()>>> {
    let Some(tracker) = changes.first().map(|change| change.tracker) else {
        return Ok(Vec::new());
    };
    tracker.prepare()?;
    tracker.require_writable()?;
    if confirms_claims(tracker)? {
        return Ok(write_confirmed(changes));
    }
    Ok(changes
        .into_iter()
        .map(|change| change.tracker.write(change.run))
        .collect())
}

/// Makes changes through the remote, each as a commit of its own, in order and in one push. If the
/// remote cannot be used and the settings allow it, they are made here alone. Their trackers are
/// those of one clone.
pub fn write_confirmed(changes: Vec<Change<'_>>) -> Vec<Result<()>> {
    let count = changes.len();
    let members = changes
        .into_iter()
        .map(Member::new)
        .collect::<Result<Vec<_>>>();
    match members.and_then(await_verdicts) {
        Ok(settled) => settled
            .into_iter()
            .map(|(member, verdict)| conclude(member, verdict))
            .collect(),
        Err(error) => (0..count)
            .map(|_| Err(Failure::of(&error).into()))
            .collect(),
    }
}

/// The first half of [`write_confirmed`]. A member that is dropped is as good as killed.
pub fn await_verdicts(mut members: Vec<Member<'_>>) -> Result<Vec<(Member<'_>, Verdict)>> {
    let Some(tracker) = members.first().map(|member| member.change.tracker) else {
        return Ok(Vec::new());
    };
    let remote = sync_session::remote(tracker, None)?.context("there is no remote")?;
    let queue = Queue::of(tracker.local(), &remote);
    let outcome = match tracker.is_online() {
        true => group_commit::settle(tracker, &remote, &queue, &mut members),
        false => Code::Unreachable.fail(
            "sandbox mode or beads.noPush keeps this command from the remote",
            Hint::AllowRemote,
        ),
    };
    let (line, mut settled) = (queue.read()?, Vec::new());
    for member in members {
        let verdict = match (line.state_of(&member.ticket.name), &outcome) {
            (Some(State::Settled(verdict)), _) => verdict.clone(),
            (state, Err(error)) => {
                let is_offered =
                    line.offered.is_some() && matches!(state, Some(State::Decided { .. }));
                Verdict::failed(error, is_offered)
            }
            (_, Ok(())) => anyhow::bail!("the change was not settled"),
        };
        settled.push((member, verdict));
    }
    Ok(settled)
}

/// The second half.
pub fn conclude(member: Member<'_>, verdict: Verdict) -> Result<()> {
    let Verdict::Failed {
        code,
        message,
        hint,
        may_have_landed,
    } = verdict
    else {
        return member.accept();
    };
    if !may_have_landed {
        member.withdraw()?;
    }
    let Change { tracker, stake, .. } = member.change;
    let may_go_alone = match stake {
        Stake::Taking => code.is_cut_off(),
        Stake::Releasing => code.is_network() || code == Code::Locked,
    };
    let consequence = match stake {
        _ if !may_go_alone && may_have_landed => {
            let doubt = "The change may land yet, without its claim: run `git bd sync` and look before you repeat it.";
            return code.fail(message, doubt);
        }
        _ if !may_go_alone => return code.fail(message, hint),
        Stake::Taking if claim_mode(tracker)? == ClaimMode::Strict => {
            return Err(code
                .error(message, hint)
                .context("the claim cannot be confirmed, and beads.claim is strict"));
        }
        Stake::Taking => {
            "this claim is provisional until the next sync, and another clone's may win"
        }
        Stake::Releasing => "other clones will not see this until the next sync",
    };
    member.commit_alone(&format!("{consequence}: {message}"), may_have_landed)
}
