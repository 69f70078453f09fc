//! Fetching and pushing the project's own branches, for a runner that lands code.

use anyhow::Result;

use super::{Pushed, Remote};
use crate::external::Timeouts;
use crate::model::{Bead, Code};
use crate::store::{ObjectId, Repo};

/// The branch of each bead begins with this.
pub const BEAD_BRANCHES: &str = "bead/";

pub fn branch_of(bead: &Bead) -> String {
    format!("{BEAD_BRANCHES}{}", bead.file_name())
}

impl<'a> Remote<'a> {
    /// The project's remote, if it has one, with a branch in the tracker's place.
    pub fn for_code(project: &'a Repo, branch: &str) -> Option<Remote<'a>> {
        let name = project.code_remote();
        project.remote_names().contains(&name).then(|| Remote {
            repo: project,
            name,
            reference: format!("refs/heads/{branch}"),
            is_named: true,
        })
    }

    fn code_tracking_ref(&self, reference: &str) -> String {
        reference.replacen("refs/heads", &format!("refs/remotes/{}", self.name), 1)
    }

    /// The branch as it was last fetched or pushed.
    pub fn known_tip(&self) -> Result<Option<ObjectId>> {
        self.repo.read_ref(&self.code_tracking_ref(&self.reference))
    }

    /// Fetches the branch, if the remote has it, and those of the beads.
    pub fn fetch_code(&self, timeouts: Timeouts) -> Result<()> {
        let refspec =
            |reference: &str| format!("+{reference}:{}", self.code_tracking_ref(reference));
        let (beads, own) = (
            refspec(&format!("refs/heads/{BEAD_BRANCHES}*")),
            refspec(&self.reference),
        );
        let fetch = |refspecs: &[&str]| {
            let options = [
                "fetch",
                "--progress",
                "--refmap=",
                "--prune",
                "--no-prune-tags",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
            ];
            self.repo.git().over_network(
                &[&options[..], &["--", &self.name], refspecs].concat(),
                "",
                timeouts,
            )
        };
        let mut output = fetch(&[&beads, &own])?;
        if output.stderr.contains("couldn't find remote ref") {
            output = fetch(&[&beads])?;
        } else if output.stderr.contains("cannot lock ref") {
            // The user's own fetch was at the same ref.
            output = fetch(&[&beads, &own])?;
        }
        if output.succeeded() {
            Ok(())
        } else {
            Err(self.failure(&output))
        }
    }

    /// Pushes a commit to the branch, or with none deletes that. Unless it is `forced` over what was
    /// last fetched, it must be a fast-forward. The project's hooks run, but ours push no beads.
    pub fn push_code(
        &self,
        commit: Option<ObjectId>,
        forced: bool,
        timeouts: Timeouts,
    ) -> Result<Pushed> {
        let hex = |commit: Option<ObjectId>| commit.map(|id| id.to_string()).unwrap_or_default();
        let lease = format!(
            "--force-with-lease={}:{}",
            self.reference,
            hex(self.known_tip()?)
        );
        let (refspec, no_mirror) = (
            format!("{}:{}", hex(commit), self.reference),
            format!("remote.{}.mirror=false", self.name),
        );
        let mut args = vec![
            "-c",
            "beads.noPush=true",
            "-c",
            &no_mirror,
            "push",
            "--progress",
            "--porcelain",
            "--no-follow-tags",
        ];
        args.extend(forced.then_some(lease.as_str()));
        args.extend(["--", &self.name, &refspec]);
        let output = self.repo.git().over_network(&args, "", timeouts)?;
        let verdict = self.verdict(&output).map_err(|error| {
            // Git has reached the remote, and then sent nothing.
            match output.stderr.split_once("error: failed to push some refs") {
                Some((said, _)) if Code::of(&error) == Code::Unreachable => Code::Rejected.error(
                    format!(
                        "the pre-push hook refused the push: {}{}",
                        output.stdout,
                        said.trim()
                    ),
                    "Mend what it reports. It runs in your own checkout.",
                ),
                _ => error,
            }
        })?;
        if let Pushed::Accepted = verdict {
            // Git does this only for a branch that the clone's refspec covers. So would a fetch.
            let tracking = self.code_tracking_ref(&self.reference);
            let update = commit.map_or(["-d".into(), tracking.clone()], |id| {
                [tracking.clone(), id.to_string()]
            });
            self.repo
                .git()
                .attempt(&["update-ref", &update[0], &update[1]])?;
        }
        Ok(verdict)
    }
}
