//! What intake has made of a signal. It is kept in the bead's `intake` field.

use serde::{Deserialize, Serialize};

use super::{Bead, field};

/// How a kind of signal is dealt with.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Route {
    /// The name of the rule.
    pub kind: String,
    #[serde(rename = "type")]
    pub issue_type: String,
    pub priority: i64,
    pub role: String,
    pub risk: String,
    /// Empty if the bead is itself the work.
    pub formula: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Triage {
    /// The file's name, and a mail's sender.
    pub source: String,
    #[serde(flatten)]
    pub route: Route,
    /// From 0 to 1.
    pub confidence: f64,
    /// The rule's words that the signal has.
    pub words: Vec<String>,
    /// A person should check the kind.
    pub unsure: bool,
    /// The ids of the beads that were like it when it came in.
    pub similar: Vec<String>,
}

impl Triage {
    /// None for a bead that is no signal.
    pub fn of(bead: &Bead) -> Option<Triage> {
        Triage::deserialize(bead.get(field::INTAKE)?).ok()
    }

    /// The verdict and its grounds, on one line.
    pub fn summary(&self) -> String {
        let Route { kind, risk, .. } = &self.route;
        let verdict = if self.unsure { "unsure, perhaps " } else { "" };
        let grounds = match self.words.is_empty() {
            true if self.unsure => "no rule's words".to_owned(),
            true => "a person's choice".to_owned(),
            false => self.words.join(", "),
        };
        format!(
            "{verdict}{kind}, {risk} risk ({:.0}%: {grounds})",
            self.confidence * 100.0
        )
    }
}
