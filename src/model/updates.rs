//! What comments and close reasons say about the work: progress, questions, handoffs and outputs.

use serde::Serialize;

use super::{Bead, Claim, Comment, Time};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Remark {
    pub author: String,
    pub text: String,
    pub created_at: Time,
}

/// What has been reported on a bead. It is derived, so it does not matter how a comment was added.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Updates {
    /// In per cent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress_note: Option<String>,
    /// What the last `Blocked:` comment said, until progress is reported or the bead is claimed
    /// again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_on: Option<String>,
    /// The questions since the last `Answer:` comment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub open_questions: Vec<Remark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handoff: Option<Remark>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
    /// What the close reason's `Status:` line says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    /// What a bead that was closed as partly done leaves undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
}

/// A text's first word in lower case, if a colon follows it, and the rest. Markdown around the word
/// is allowed.
fn tagged(text: &str) -> Option<(String, &str)> {
    let (tag, rest) = text
        .split_once(':')
        .filter(|(tag, _)| tag.len() < 600 && !tag.trim().contains('\n'))?;
    let rest = if tag.trim_start().starts_with("**") {
        rest.trim_start_matches('*')
    } else {
        rest
    };
    Some((
        tag.trim_matches(|letter: char| letter.is_whitespace() || "*#-".contains(letter))
            .to_lowercase(),
        rest.trim(),
    ))
}

fn without_dash(text: &str) -> &str {
    text.trim_start_matches(|letter: char| letter.is_whitespace() || "-–—:,;.".contains(letter))
}

/// The rest of a text that begins with a percentage.
fn percentage(text: &str) -> Option<(u8, &str)> {
    let (number, rest) = text.split_once('%')?;
    let number: f64 = number
        .trim()
        .trim_start_matches('~')
        .parse()
        .ok()
        .filter(|number| (0.0..=100.0).contains(number))?;
    Some((number as u8, without_dash(rest)))
}

impl Updates {
    /// `comments` are oldest first.
    pub fn of(bead: &Bead, comments: &[Comment]) -> Updates {
        let mut updates = Updates::default();
        let claimed = Claim::of(&bead.record)
            .and_then(|claim| Time::parse(&claim.claimed_at))
            .unwrap_or_default();
        for comment in comments {
            let Some((tag, text)) = tagged(comment.text()) else {
                continue;
            };
            let remark = || Remark {
                author: comment.author().into(),
                text: text.into(),
                created_at: comment.created(),
            };
            match tag.as_str() {
                "progress" => {
                    let (percent, note) = percentage(text)
                        .map_or((updates.progress, text), |(percent, note)| {
                            (Some(percent), note)
                        });
                    (updates.progress, updates.blocked_on) = (percent, None);
                    updates.progress_note = Some(note.to_owned()).filter(|note| !note.is_empty());
                }
                "blocked" if comment.created() >= claimed => updates.blocked_on = Some(text.into()),
                "question" => updates.open_questions.push(remark()),
                "answer" => updates.open_questions.clear(),
                "output" => updates.add_output(text),
                _ if tag == "handoff" || tag.starts_with("handoff to ") => {
                    updates.handoff = Some(remark())
                }
                _ => {}
            }
        }
        if bead.is_finished() {
            updates = Updates {
                outputs: updates.outputs,
                ..Updates::default()
            };
            updates.read_reason(bead.record.text("close_reason"));
        }
        updates
    }

    fn add_output(&mut self, text: &str) {
        if !text.is_empty() && !self.outputs.iter().any(|known| known == text) {
            self.outputs.push(text.to_owned());
        }
    }

    pub fn read_reason(&mut self, reason: &str) {
        for (tag, text) in reason
            .lines()
            .filter_map(tagged)
            .filter(|(_, text)| !text.is_empty())
        {
            match tag.as_str() {
                "output" => self.add_output(text),
                "evidence" => self.evidence = Some(text.into()),
                "status" => {
                    let rest = text
                        .split_at_checked("partial".len())
                        .filter(|(word, _)| word.eq_ignore_ascii_case("partial"));
                    // "partially complete" is kept whole, since "complete" is not what is left.
                    let is_phrase = |rest: &str| rest.trim_start().starts_with(char::is_alphabetic);
                    self.partial = rest.map(|(_, rest)| {
                        if is_phrase(rest) {
                            text
                        } else {
                            without_dash(rest)
                        }
                        .to_owned()
                    });
                    self.outcome = Some(if rest.is_some() { "partial" } else { text }.into());
                }
                _ => {}
            }
        }
    }

    /// A close reason that [`Updates::read_reason`] reads back as these outputs, `partial` and
    /// evidence.
    pub fn added_to(&self, reason: &str) -> String {
        let outputs = self
            .outputs
            .iter()
            .map(|output| format!("Output: {output}"));
        let lines = outputs
            .chain(
                self.partial
                    .iter()
                    .map(|rest| format!("Status: partial - {rest}")),
            )
            .chain(
                self.evidence
                    .iter()
                    .map(|evidence| format!("Evidence: {evidence}")),
            );
        let first = if reason.trim().is_empty() {
            "Closed"
        } else {
            reason
        };
        lines.fold(first.to_owned(), |all, line| {
            format!("{all}\n{}", line.replace('\n', " "))
        })
    }

    /// Each fact as a name and a text, for a person or an agent to read.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let progress: Vec<String> = self
            .progress
            .map(|percent| format!("{percent}%"))
            .into_iter()
            .chain(self.progress_note.clone())
            .collect();
        let signed = |remark: &Remark| format!("{} (from {})", remark.text, remark.author);
        ((!progress.is_empty())
            .then(|| ("Progress", progress.join(", ")))
            .into_iter())
        .chain(self.blocked_on.clone().map(|text| ("Blocked", text)))
        .chain(
            self.open_questions
                .iter()
                .map(|question| ("Question", signed(question))),
        )
        .chain(
            self.handoff
                .iter()
                .map(|handoff| ("Handoff", signed(handoff))),
        )
        .chain(self.outputs.iter().map(|output| ("Output", output.clone())))
        .chain(
            self.outcome
                .clone()
                .filter(|_| self.partial.is_none())
                .map(|text| ("Outcome", text)),
        )
        .chain(self.partial.clone().map(|text| ("Partly done", text)))
        .chain(self.evidence.clone().map(|text| ("Evidence", text)))
        .collect()
    }
}
