//! The sections that bd's conventions ask of each type of bead.

use crate::model::{Bead, field};

const ACCEPTANCE: &str = "Acceptance Criteria";
const SUCCESS: &str = "Success Criteria";
const STEPS: &str = "Steps to Reproduce";

/// The headings that a bead's description lacks. The field for criteria stands for theirs.
pub fn missing_sections(bead: &Bead) -> Vec<&'static str> {
    let mut wanted = match bead.issue_type() {
        "bug" => vec![STEPS, ACCEPTANCE],
        "task" | "feature" | "story" => vec![ACCEPTANCE],
        "epic" => vec![SUCCESS],
        _ => Vec::new(),
    };
    let description = bead.get(field::DESCRIPTION).to_lowercase();
    let has_criteria = !bead.get(field::ACCEPTANCE_CRITERIA).trim().is_empty();
    wanted.retain(|heading| {
        !description.contains(&heading.to_lowercase()) && (*heading == STEPS || !has_criteria)
    });
    wanted
}
