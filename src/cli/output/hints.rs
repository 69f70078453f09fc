//! Each hint in the words of the command line.

use crate::model::Hint;
use crate::model::shell_word;

pub fn text(hint: &Hint) -> String {
    match hint {
        Hint::Text(text) => text.clone(),
        Hint::TakeOver => "Pick other work with `git bd ready --claim`, or take this \
             over with --force."
            .into(),
        Hint::ReopenToClaim => "Reopen it first, or add --force.".into(),
        Hint::WaitToClaim => "Finish what it waits for, pick other work with `git bd ready \
             --claim`, or add --force."
            .into(),
        Hint::PickOtherWork => "Pick other work with `git bd ready --claim`.".into(),
        Hint::ClaimWithLease => "Claim it first with `git bd claim ID --lease 30m`.".into(),
        Hint::ForceRelease => "Add --force to release someone else's claim.".into(),
        Hint::ActForHolder => "Add --force to act for its holder.".into(),
        Hint::ClosePinned => "Add --force to close it anyway.".into(),
        Hint::FinishOthersFirst => "Finish those first, or add --force.".into(),
        Hint::GiveEvidence(id) => format!(
            "Run `git bd close {} --evidence \"what shows it\"`.",
            shell_word(id)
        ),
        Hint::AllowEmptyNotes => {
            "Add --allow-empty if you mean that, or use --append-notes to add to them.".into()
        }
        Hint::GiveText => "Give its text, or use --file or --stdin.".into(),
        Hint::UseOwnPrefix => "Use that prefix, or add --force.".into(),
        Hint::BreakCycle => {
            "Remove one of those edges first, or link the two with `--type related`.".into()
        }
        Hint::UseEdgeType(meant) => {
            format!("Use `--type {meant}`. In `dep add A B`, A is the bead that waits.")
        }
        Hint::ListAllIds => "Run `git bd list --all` to see the ids.".into(),
        Hint::MoveBetweenStores => {
            "`git bd update ID --ephemeral` or `--persistent` moves it back.".into()
        }
        Hint::KeepConflict => "Resolve the conflict with --keep.".into(),
        Hint::ReplaceTemplate => {
            "Add --force to replace a template, or --prefix to keep both.".into()
        }
        Hint::ListCompactable => "`git bd admin compact --analyze` lists the candidates.".into(),
        Hint::RestoreFromBackup(id) => {
            let first = "`git bd backup restore FILE` takes in a backup and names its commit";
            format!(
                "{first}; then run `git bd restore {} --from COMMIT`.",
                shell_word(id)
            )
        }
        Hint::Publish => "`git bd init --publish` shares its beads.".into(),
        Hint::SeparateRepository => "Give `git bd init --contributor` a separate repository, or \
             share the beads with `git bd init --publish`."
            .into(),
        Hint::AllowWrites => "Run it without --readonly.".into(),
        Hint::AllowRemote => "Run it without --sandbox, or unset git config beads.noPush.".into(),
        Hint::Repair => "Run `git bd doctor --fix`, which recovers the tracker and \
             says what that drops."
            .into(),
        Hint::CorrectOrSkipLine => {
            "Correct that line, or add --skip-invalid to import the others.".into()
        }
        Hint::ShortenOrSkipLine => {
            "Shorten that record, or add --skip-invalid to leave it out.".into()
        }
        Hint::ResolveOrSkipConflict => {
            "Resolve the conflict, or add --skip-invalid to import both \
             sides and keep the newer of each bead."
                .into()
        }
        Hint::GiveVariables(names) => {
            let flags: Vec<String> = names
                .iter()
                .map(|name| format!("--var {name}=VALUE"))
                .collect();
            format!("Add {}.", flags.join(" "))
        }
        Hint::CorrectVariable(name) => format!("Give it with --var {name}=VALUE."),
        Hint::CorrectArithmetic => "Use numbers, + - * / ^ and parentheses. A variable needs a \
             default or --var NAME=VALUE."
            .into(),
        Hint::EnableIssues => "Turn them on, or name another with --repo.".into(),
        Hint::CheckGitHub => "Check `gh auth status` and the connection, and name the \
             repository with --repo OWNER/NAME. Then run the sync again."
            .into(),
        Hint::EditByHand(target) => {
            format!("Correct the file, or add by hand what `git bd setup {target} --print` shows.")
        }
        Hint::GiveWorker => "Give one after --, or set git config beads.run.default.".into(),
        Hint::RunPlan => "Run what it waits for first, or the whole plan with --parent.".into(),
        Hint::RunChildren(id) => format!("Run those with --parent {}.", shell_word(id)),
    }
}
