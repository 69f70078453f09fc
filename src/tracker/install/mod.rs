//! Starting a tracker in a clone, configuring it, and taking it out again.

pub mod beads_folder;
pub mod init;
pub mod modes;
pub mod settings;
pub mod uninstall;
