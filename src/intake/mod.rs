//! Intake: a signal from outside becomes a proposed bead, with a triage, and waits for a person.

pub mod queue;
pub mod rules;
pub mod signal;
pub mod workflows;
