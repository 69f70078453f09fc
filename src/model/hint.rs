//! The next step after a failure.

/// A step that needs an option is named here, and each front end words it: a flag means nothing to
/// an MCP client.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Hint {
    /// A sentence that holds for every front end, and so names no flag.
    Text(String),
    /// Someone else has the bead: pick other work, or force the claim.
    TakeOver,
    /// Its status allows no claim: reopen it, or force the claim.
    ReopenToClaim,
    /// Something holds the bead: finish that, pick other work, or force the claim.
    WaitToClaim,
    /// The bead can never be claimed.
    PickOtherWork,
    /// Only a claim of one's own can be renewed.
    ClaimWithLease,
    /// The claim to release is someone else's.
    ForceRelease,
    /// Someone else is working on the bead.
    ActForHolder,
    /// Only force closes a pinned bead.
    ClosePinned,
    /// Blockers or children keep the bead from closing.
    FinishOthersFirst,
    /// Close the bead with this id again, with evidence.
    GiveEvidence(String),
    /// Close the bead with this id again, and have the check run.
    Verify(String),
    /// Confirm that the notes may be erased, or append to them.
    AllowEmptyNotes,
    /// A comment needs text.
    GiveText,
    /// Use the tracker's prefix, or force the id.
    UseOwnPrefix,
    /// Remove an edge of the loop, or use a type of edge that holds nothing.
    BreakCycle,
    /// This type of edge was probably meant.
    UseEdgeType(String),
    /// Look the id up among all beads, finished ones too.
    ListAllIds,
    /// An update moves the bead back.
    MoveBetweenStores,
    /// Resolve the conflict with the value that is there.
    KeepConflict,
    /// Replace the template, or give the new one another id.
    ReplaceTemplate,
    /// See which beads can be summarised.
    ListCompactable,
    /// The text of the bead with this id may be in a backup.
    RestoreFromBackup(String),
    /// Leave stealth mode.
    Publish,
    /// A contributor's beads need a repository apart from the project's.
    SeparateRepository,
    /// Leave read-only mode.
    AllowWrites,
    /// Leave the sandbox, or unset `beads.noPush`.
    AllowRemote,
    /// Try again, or allow a longer wait.
    WaitLonger,
    GiveDateOrder,
    /// The git directory cannot be written.
    MakeWritable,
    /// The host refuses the tracker's ref, which is a branch or is not.
    MendRefusal {
        is_branch: bool,
    },
    /// Have the doctor recover the tracker.
    Repair,
    /// A line of an import is wrong.
    CorrectOrSkipLine,
    /// A line of an import is too long.
    ShortenOrSkipLine,
    /// An import has a merge conflict in it.
    ResolveOrSkipConflict,
    /// A formula needs values for these variables.
    GiveVariables(Vec<String>),
    /// This variable needs another value.
    CorrectVariable(String),
    /// A loop's bounds cannot be worked out.
    CorrectArithmetic,
    /// Turn the issues on, or name another repository.
    EnableIssues,
    /// Check the login, the connection and the name of the repository.
    CheckGitHub,
    /// Add by hand what setting up this agent would add.
    EditByHand(String),
    /// A run needs a command.
    GiveWorker,
    /// Run what the bead waits for, or its whole plan.
    RunPlan,
    /// Run the children of the bead with this id.
    RunChildren(String),
}

impl From<String> for Hint {
    fn from(text: String) -> Hint {
        Hint::Text(text)
    }
}

impl From<&str> for Hint {
    fn from(text: &str) -> Hint {
        Hint::Text(text.to_owned())
    }
}
