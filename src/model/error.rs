//! Errors that a user can act on: a stable code, a cause and a next step.

use std::fmt;

use super::Hint;

/// The machine-readable kind of a failure. The names are part of the JSON interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Usage,
    InvalidInput,
    LimitExceeded,
    NoRepository,
    NoTracker,
    NotFound,
    Ambiguous,
    AlreadyExists,
    AlreadyClaimed,
    NotClaimable,
    Blocked,
    Cycle,
    Refused,
    ReadOnly,
    NewerFormat,
    Damaged,
    Locked,
    Contested,
    Unreachable,
    Busy,
    Authentication,
    Rejected,
    /// The remote takes pushes to the ref, but not what this one holds.
    #[serde(rename(serialize = "rejected"))]
    Objected,
    Unsupported,
    Io,
}

impl Code {
    /// A failure of this kind. `hint` is the next step.
    pub fn error(self, message: impl Into<String>, hint: impl Into<Hint>) -> anyhow::Error {
        anyhow::Error::new(Failure {
            code: self,
            message: message.into(),
            hint: hint.into(),
        })
    }

    /// [`Code::error`] as a result.
    pub fn fail<T>(self, message: impl Into<String>, hint: impl Into<Hint>) -> anyhow::Result<T> {
        Err(self.error(message, hint))
    }

    /// Whether the remote could not be used, which leaves local work unaffected.
    pub fn is_network(self) -> bool {
        matches!(self, Code::Busy | Code::Objected) || self.is_cut_off()
    }

    /// Whether the remote cannot be reached or will not have us, so that waiting would not help.
    pub fn is_cut_off(self) -> bool {
        matches!(
            self,
            Code::Unreachable | Code::Authentication | Code::Rejected
        )
    }

    /// The kind of any error. One that carries no code came from the operating system.
    pub fn of(error: &anyhow::Error) -> Code {
        error
            .downcast_ref::<Failure>()
            .map_or(Code::Io, |failure| failure.code)
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub code: Code,
    pub message: String,
    pub hint: Hint,
}

impl Failure {
    /// Flattens any error, with the context added on its way up.
    pub fn of(error: &anyhow::Error) -> Failure {
        let hint = match error.downcast_ref::<Failure>() {
            Some(failure) => failure.hint.clone(),
            None => {
                "Check the path, its permissions and the free disk space, then try again.".into()
            }
        };
        Failure {
            code: Code::of(error),
            message: format!("{error:#}"),
            hint,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
