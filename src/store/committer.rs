//! Who commits, and the signing of a commit, which git does with the user's own key.

use std::time::Duration;

use anyhow::Result;
use gix::ObjectId;

use super::Repo;
use crate::external::Timeouts;
use crate::model::Code;

/// How long a signing program may take, with a person perhaps typing a passphrase.
const SIGNING_TIME: Duration = Duration::from_secs(30);

/// Git's own identity, which is what a host checks. A commit's author is the actor.
pub struct Committer {
    pub name: String,
    pub email: String,
    pub signing: Option<Signing>,
}

pub struct Signing {
    /// The project's settings for signing, as `key=value`. A contributor's store lacks them.
    settings: Vec<String>,
    attended: bool,
    /// Is told why a commit stays unsigned. With none, that is an error.
    warn: Option<Warn>,
}

type Warn = Box<dyn Fn(String)>;

impl Signing {
    /// The signing that `beads.sign` demands, or that `commit.gpgSign` wishes for.
    pub fn of(project: &Repo, attended: bool, warn: impl Fn(String) + 'static) -> Option<Signing> {
        let demanded = project.config_switch("beads.sign");
        if !demanded.or_else(|| project.config_switch("commit.gpgSign"))? {
            return None;
        }
        let keys = [
            "user.signingKey",
            "gpg.format",
            "gpg.program",
            "gpg.openpgp.program",
            "gpg.x509.program",
            "gpg.ssh.program",
            "gpg.ssh.defaultKeyCommand",
        ];
        let setting = |key: &&str| Some(format!("{key}={}", project.config(key)?));
        Some(Signing {
            settings: keys.iter().filter_map(setting).collect(),
            attended,
            warn: demanded.is_none().then(|| Box::new(warn) as Warn),
        })
    }

    /// Writes a signed twin of a commit. None if that failed, and may.
    pub(super) fn sign(&self, repo: &Repo, commit: &gix::objs::Commit) -> Result<Option<ObjectId>> {
        let mut args: Vec<String> = Vec::new();
        for setting in &self.settings {
            args.extend(["-c".into(), setting.clone()]);
        }
        args.extend(["commit-tree".into(), "-S".into(), commit.tree.to_string()]);
        for parent in &commit.parents {
            args.extend(["-p".into(), parent.to_string()]);
        }
        let (author, committer) = (&commit.author, &commit.committer);
        let variables = [
            ("GIT_AUTHOR_NAME", author.name.to_string()),
            ("GIT_AUTHOR_EMAIL", author.email.to_string()),
            ("GIT_AUTHOR_DATE", format!("@{} +0000", author.time.seconds)),
            ("GIT_COMMITTER_NAME", committer.name.to_string()),
            ("GIT_COMMITTER_EMAIL", committer.email.to_string()),
            (
                "GIT_COMMITTER_DATE",
                format!("@{} +0000", committer.time.seconds),
            ),
        ];
        let timeouts = Timeouts {
            silence: SIGNING_TIME,
            deadline: None,
            attended: self.attended,
        };
        let args: Vec<&str> = args.iter().map(String::as_str).collect();
        let output =
            repo.git()
                .attempt_with(&args, &variables, &commit.message.to_string(), timeouts)?;
        if let Ok(signed) = output.stdout.trim().parse() {
            return Ok(Some(signed));
        }
        let cause = match output.timed_out {
            true => "the signing program did not answer".to_owned(),
            false => output
                .stderr
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
        };
        let Some(warn) = &self.warn else {
            return Code::Refused.fail(
                format!("cannot sign the change, as beads.sign asks: {cause}"),
                "Make `git commit -S` work, or run `git config beads.sign false`.",
            );
        };
        warn(format!(
            "this change is not signed ({cause}); `git bd amend` signs it later, and `git config beads.sign false` stops these attempts"
        ));
        Ok(None)
    }
}
