//! Each hint in the words of the command line.

use crate::cli::environment;
use crate::model::Hint;
use crate::model::shell_word;

pub fn text(hint: &Hint) -> String {
    let text: &str = match hint {
        Hint::Text(text) => text,
        Hint::MakeWritable if environment::is_codex() => {
            "Codex's sandbox keeps the git directory read-only. A person can run `git bd setup codex`, which lets the everyday commands through if each is run on its own. For any other, ask to run it outside the sandbox."
        }
        Hint::MakeWritable => {
            "Make the git directory writable and check the free disk space. Reading needs neither."
        }
        Hint::GiveDateOrder => "Add --date-order dmy or --date-order mdy.",
        Hint::TakeOver => {
            "Pick other work with `git bd ready --claim`, or take this over with --force."
        }
        Hint::ReopenToClaim => "Reopen it first, or add --force.",
        Hint::WaitToClaim => {
            "Finish what it waits for, pick other work with `git bd ready --claim`, or add --force."
        }
        Hint::PickOtherWork => "Pick other work with `git bd ready --claim`.",
        Hint::ClaimWithLease => "Claim it first with `git bd claim ID --lease 30m`.",
        Hint::ForceRelease => "Add --force to release someone else's claim.",
        Hint::ActForHolder => "Add --force to act for its holder.",
        Hint::ClosePinned => "Add --force to close it anyway.",
        Hint::FinishOthersFirst => "Finish those first, or add --force.",
        Hint::GiveEvidence(id) => &format!(
            "Run `git bd close {} --evidence \"what shows it\"`.",
            shell_word(id)
        ),
        Hint::Verify(id) => &format!(
            "Commit the work, then run `git bd close {} --verify`.",
            shell_word(id)
        ),
        Hint::AllowEmptyNotes => {
            "Add --allow-empty if you mean that, or use --append-notes to add to them."
        }
        Hint::GiveText => "Give its text, or use --file or --stdin.",
        Hint::UseOwnPrefix => "Use that prefix, or add --force.",
        Hint::BreakCycle => {
            "Remove one of those edges first, or link the two with `--type related`."
        }
        Hint::UseEdgeType(meant) => {
            &format!("Use `--type {meant}`. In `dep add A B`, A is the bead that waits.")
        }
        Hint::ListAllIds => "Run `git bd list --all` to see the ids.",
        Hint::MoveBetweenStores => {
            "`git bd update ID --ephemeral` or `--persistent` moves it back."
        }
        Hint::KeepConflict => "Resolve the conflict with --keep.",
        Hint::ReplaceTemplate => "Add --force to replace a template, or --prefix to keep both.",
        Hint::ListCompactable => "`git bd admin compact --analyze` lists the candidates.",
        Hint::RestoreFromBackup(id) => {
            let first = "`git bd backup restore FILE` takes in a backup and names its commit";
            &format!(
                "{first}; then run `git bd restore {} --from COMMIT`.",
                shell_word(id)
            )
        }
        Hint::Publish => "`git bd init --publish` shares its beads.",
        Hint::SeparateRepository => {
            "Give `git bd init --contributor` a separate repository, or share the beads with `git bd init --publish`."
        }
        Hint::AllowWrites => "Run it without --readonly or BD_READONLY.",
        Hint::AllowRemote => "Run it without --sandbox, or unset git config beads.noPush.",
        Hint::WaitLonger => {
            "Your beads are safe here. Try again later, or allow more time with --lock-timeout."
        }
        Hint::MendRefusal { is_branch } => {
            let other_ref = match is_branch {
                true => {
                    "If the branch is protected, ask the host's administrator to allow pushes to it."
                }
                false => {
                    "If it accepts only branches, run `git config beads.remoteRef refs/heads/beads` and sync again."
                }
            };
            let content = "If the host objects to a text, an address or a missing signature, `git bd amend` mends the commits.";
            let outbox = "If you may push only your working branch, run `git bd sync --outbox` and commit what it writes.";
            &format!("Your beads are safe here. {content} {other_ref} {outbox}")
        }
        Hint::Repair => {
            "Run `git bd doctor --fix`, which recovers the tracker and says what that drops."
        }
        Hint::CorrectOrSkipLine => "Correct that line, or add --skip-invalid to import the others.",
        Hint::ShortenOrSkipLine => "Shorten that record, or add --skip-invalid to leave it out.",
        Hint::ResolveOrSkipConflict => {
            "Resolve the conflict, or add --skip-invalid to import both sides and keep the newer of each bead."
        }
        Hint::GiveVariables(names) => {
            let flags: Vec<String> = names
                .iter()
                .map(|name| format!("--var {name}=VALUE"))
                .collect();
            &format!("Add {}.", flags.join(" "))
        }
        Hint::CorrectVariable(name) => &format!("Give it with --var {name}=VALUE."),
        Hint::CorrectArithmetic => {
            "Use numbers, + - * / ^ and parentheses. A variable needs a default or --var NAME=VALUE."
        }
        Hint::EnableIssues => "Turn them on, or name another with --repo.",
        Hint::CheckGitHub => {
            "Check `gh auth status` and the connection, and name the repository with --repo OWNER/NAME. Then run the sync again."
        }
        Hint::EditByHand(target) => {
            &format!("Correct the file, or add by hand what `git bd setup {target} --print` shows.")
        }
        Hint::GiveWorker => "Give one after --, or set git config beads.run.default.",
        Hint::RunPlan => "Run what it waits for first, or the whole plan with --parent.",
        Hint::RunChildren(id) => &format!("Run those with --parent {}.", shell_word(id)),
    };
    text.to_owned()
}
