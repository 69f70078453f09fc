//! The git remote that a tracker travels through, and what ties it to plain `git push` and `git
//! pull`.

pub mod address;
pub mod bd_hooks;
mod code;
mod endpoint;
pub mod hooks;
mod outcome;
mod transfer;
mod transport;
pub mod wiring;

pub use code::{BEAD_BRANCHES, branch_of};
pub use endpoint::{REMOTE_REF_SETTING, REMOTE_SETTING, Remote};
pub use outcome::{Pushed, RetryAfter, may_have_passed_on};
pub use transport::{GitTransport, Transport};
