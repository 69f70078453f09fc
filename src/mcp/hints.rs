//! Each hint in the words of the tools. None of them can force a change.

use crate::model::Hint;

pub fn text(hint: &Hint) -> &str {
    match hint {
        Hint::Text(text) => text,
        Hint::TakeOver | Hint::PickOtherWork => "Call claim with no id for other work.",
        Hint::ReopenToClaim => {
            "Set its status to open with update first, or call claim with no id for other work."
        }
        Hint::WaitToClaim => "Finish what it waits for, or call claim with no id for other work.",
        Hint::ActForHolder => "Only its holder can do this. Tell them with report.",
        Hint::ClosePinned => {
            "A pinned bead is kept for reference. Set its status to open with update first."
        }
        Hint::FinishOthersFirst => "Finish those first.",
        Hint::GiveEvidence(_) => "Call close with evidence: what shows that the criteria are met.",
        Hint::Verify(_) => "Commit the work, then call close with verify.",
        Hint::GiveText => "Give its text.",
        Hint::BreakCycle => "Leave that id out of needs.",
        Hint::ListAllIds => "Call list with the status all to see the ids.",
        Hint::AllowWrites => {
            "This server was started read-only. Ask the user to start it with writes allowed."
        }
        Hint::AllowRemote => "This server may not use the remote. Ask the user to allow it.",
        Hint::MakeWritable => "Ask the user to make the git directory writable.",
        Hint::WaitLonger => "Try again later.",
        Hint::MendRefusal { .. } => {
            "Ask the user to run `git bd sync`, which says what can be done."
        }
        Hint::Repair => {
            "Ask the user to run `git bd doctor`, which says how to recover the tracker."
        }
        _ => "No tool can do that. Ask the user to use the `git bd` command.",
    }
}
