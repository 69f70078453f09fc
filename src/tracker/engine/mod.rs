//! Opening a tracker, reading it and writing it. Only this folder gives [`Tracker`], [`View`] and
//! [`Tx`] methods.
//!
//! A query runs on a [`View`] from [`Tracker::read`]. A change runs on a [`Tx`] from
//! [`Tracker::write`], which checks it against the [`rules`] and turns it into one commit or into
//! nothing.

pub mod attachments;
pub(super) mod commit;
pub mod holds;
pub mod leases;
mod mending;
pub mod message;
mod moving;
pub mod notices;
pub mod peer_copies;
pub(super) mod proposing;
mod reading;
pub mod resolving;
pub mod rules;
mod session;
mod tracker;
pub(super) mod transaction;
mod unfinished;
mod unloading;
pub mod view;
pub mod watchers;
mod writing;

pub use session::{AfterReport, Clock, IdentityVariables, Notes, ProgressSink, Session};
pub use tracker::{Outside, Tracker};
pub use transaction::Tx;
pub use view::View;
