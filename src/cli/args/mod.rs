//! Reading a command line, and the files that it names.

pub mod argv;
pub mod flags;
pub mod sources;
