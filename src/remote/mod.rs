//! The git remote that a tracker travels through, and what ties it to plain `git push` and `git
//! pull`.

pub mod address;
mod endpoint;
pub mod hooks;
mod outcome;
mod transfer;
mod transport;
pub mod wiring;

pub use endpoint::{REMOTE_REF_SETTING, REMOTE_SETTING, Remote};
pub use outcome::{Pushed, RetryAfter};
pub use transport::{GitTransport, Transport};
