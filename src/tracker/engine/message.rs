//! A commit's message: a subject and lines for people, then trailers for `undo`.

use crate::model::{Bead, excerpt};
use crate::store::{ObjectId, Side};

const KIND_TRAILER: &str = "Beads-Change: ";

const UNDO_TRAILER: &str = "Beads-Undoes: ";
const PLACE_TRAILER: &str = "Beads-Place: ";

/// How many hex digits name a commit in a message.
const DIGITS: usize = 12;

const MOST_LINES: usize = 100;

/// How many beads a subject names.
const MOST_NAMED: usize = 4;

/// What made a commit.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ChangeKind {
    /// A command that someone typed.
    #[default]
    Edit,
    Undo,
    Merge,
    /// A merge that brings changes over from before a squash.
    CarryOver,
    Squash,
    Recovery,
    /// The copy of a peer's beads.
    Peer,
    /// The turn to send to an issue service.
    Turn,
    /// The end of a claim that its command never reported.
    Release,
}

/// Each kind's name in the trailer, and how its subject begins. Version 1.0.0 writes no trailers
/// and reads only subjects, so those beginnings must stay, and they stand in for the trailer in a
/// commit that has none.
const KINDS: [(ChangeKind, &str, &str); 9] = [
    (ChangeKind::Undo, "undo", "undo "),
    (ChangeKind::Merge, "merge", "merge "),
    (ChangeKind::CarryOver, "carry-over", "carry over "),
    (ChangeKind::Squash, "squash", "squash history: "),
    (ChangeKind::Recovery, "recovery", "recover "),
    (ChangeKind::Peer, "peer", "peer "),
    (ChangeKind::Turn, "turn", "turn to send "),
    (ChangeKind::Release, "release", "release the unreported "),
    (ChangeKind::Edit, "edit", ""),
];

fn trailer<'a>(message: &'a str, key: &str) -> Option<&'a str> {
    let (_, last_paragraph) = message.trim_end().rsplit_once("\n\n")?;
    last_paragraph
        .lines()
        .find_map(|line| line.strip_prefix(key))
}

impl ChangeKind {
    pub fn of(message: &str) -> ChangeKind {
        let named = trailer(message, KIND_TRAILER);
        let fits = |name: &str, start: &str| {
            named.map_or(message.starts_with(start), |named| named == name)
        };
        KINDS
            .iter()
            .find(|(_, name, start)| fits(name, start))
            .map_or(ChangeKind::Edit, |(kind, ..)| *kind)
    }

    fn name_and_start(self) -> (&'static str, &'static str) {
        KINDS
            .iter()
            .find(|(kind, ..)| *kind == self)
            .map_or(("edit", ""), |(_, name, start)| (name, start))
    }
}

/// A commit as messages name it.
pub fn short_id(commit: ObjectId) -> String {
    commit.to_hex_with_len(DIGITS).to_string()
}

/// The [`short_id`] of the commit that an undo took back.
pub fn undone_commit(message: &str) -> Option<&str> {
    let in_subject = || {
        message
            .strip_prefix(ChangeKind::Undo.name_and_start().1)?
            .get(..DIGITS)
    };
    trailer(message, UNDO_TRAILER)
        .or_else(in_subject)
        .filter(|_| ChangeKind::of(message) == ChangeKind::Undo)
}

/// The worktree or session in which a commit was made, as a claim names it.
pub fn place_of(message: &str) -> Option<&str> {
    trailer(message, PLACE_TRAILER)
}

/// The reason that a commit gives for its change to the bead that had this id.
pub fn reason_for<'a>(message: &'a str, id: &str) -> Option<&'a str> {
    message
        .lines()
        .skip(1)
        .find_map(|line| line.strip_prefix(&reason_start(id)))
}

fn reason_start(id: &str) -> String {
    format!("reason for {id}: ")
}

struct Line {
    side: Side,
    /// Empty for a line that is not about an action.
    verb: String,
    id: String,
    text: String,
}

/// What a transaction has done so far. A private bead is named only in the private store's commit.
#[derive(Default)]
pub struct Message {
    kind: ChangeKind,
    subject: Option<String>,
    undoes: Option<ObjectId>,
    pub(super) place: Option<String>,
    lines: Vec<Line>,
}

impl Message {
    /// The message of a whole change. `subject` follows the words that every subject of that kind
    /// begins with.
    pub fn of_kind(kind: ChangeKind, subject: &str) -> Message {
        Message {
            kind,
            subject: Some(format!("{}{subject}", kind.name_and_start().1)),
            ..Message::default()
        }
    }

    /// Names the whole change, for when no one bead stands for it.
    pub fn describe(&mut self, subject: impl Into<String>) {
        self.subject = Some(subject.into());
    }

    /// [`Message::describe`] for a change that is not an ordinary edit; see [`Message::of_kind`].
    pub fn describe_as(&mut self, kind: ChangeKind, subject: &str) {
        *self = Message {
            lines: std::mem::take(&mut self.lines),
            ..Message::of_kind(kind, subject)
        };
    }

    pub fn describe_undo(&mut self, commit: ObjectId, its_subject: &str) {
        self.describe_as(
            ChangeKind::Undo,
            &format!("{}: {its_subject}", short_id(commit)),
        );
        self.undoes = Some(commit);
    }

    /// Records what was done to a bead. The first action gives the subject, unless the change is
    /// described.
    pub fn log(&mut self, verb: &str, bead: &Bead) {
        self.add(
            verb,
            bead,
            format!("{verb} {}: {}", bead.id(), excerpt(bead.title(), 72)),
        );
    }

    /// [`Message::log`] with a whole line of its own.
    pub fn log_line(&mut self, bead: &Bead, line: String) {
        self.add("", bead, line);
    }

    pub fn log_reason(&mut self, bead: &Bead, reason: &str) {
        self.add(
            "",
            bead,
            reason_start(bead.id()) + &reason.replace('\n', " "),
        );
    }

    fn add(&mut self, verb: &str, bead: &Bead, text: String) {
        self.lines.push(Line {
            side: Side::of(bead.private),
            verb: verb.into(),
            id: bead.id().into(),
            text,
        });
    }

    pub fn text(&self, side: Side) -> String {
        let mut lines: Vec<&Line> = self.lines.iter().filter(|line| line.side == side).collect();
        lines.dedup_by_key(|line| &line.text);
        let subject = self.subject.clone().unwrap_or_else(|| subject_for(&lines));
        let body: Vec<&str> = lines
            .iter()
            .map(|line| line.text.as_str())
            .filter(|text| *text != subject)
            .take(MOST_LINES)
            .collect();
        let mut trailers = format!("{KIND_TRAILER}{}", self.kind.name_and_start().0);
        if let Some(commit) = self.undoes {
            trailers += &format!("\n{UNDO_TRAILER}{}", short_id(commit));
        }
        if let Some(place) = &self.place {
            trailers += &format!("\n{PLACE_TRAILER}{place}");
        }
        let mut paragraphs = vec![subject.trim_end().to_owned(), body.join("\n"), trailers];
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs
            .join("\n\n")
            .replace(|letter: char| letter.is_control() && letter != '\n', " ")
    }
}

/// The first line or, if its action was done to several beads, the action and their ids.
fn subject_for(lines: &[&Line]) -> String {
    let Some(first) = lines.first() else {
        return "update".into();
    };
    let mut seen = std::collections::HashSet::new();
    let alike = lines
        .iter()
        .filter(|line| !line.verb.is_empty() && line.verb == first.verb);
    let ids: Vec<&str> = alike
        .map(|line| line.id.as_str())
        .filter(|id| seen.insert(*id))
        .collect();
    match ids.len() {
        0 | 1 => first.text.clone(),
        2..=MOST_NAMED => format!("{} {}", first.verb, ids.join(", ")),
        count => format!(
            "{} {} and {} more",
            first.verb,
            ids[..MOST_NAMED].join(", "),
            count - MOST_NAMED
        ),
    }
}
