//! Work that follows a plan or waits on the world: formulas, molecules, wisps, gates and merged
//! code.

pub mod advancing;
pub mod checking;
pub mod distilling;
pub mod gate_checks;
pub mod gates;
pub mod git_hooks;
pub mod github_gates;
pub mod landing;
pub mod molecules;
pub mod pouring;
pub mod signals;
pub mod wisps;
