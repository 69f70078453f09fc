//! An edge, from the dependent bead to its target.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::record::TOMBSTONE;
use super::{Key, Object, Record, Time, digest};

/// The edge types that affect readiness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockingKind {
    Blocks,
    Conditional,
    Parent,
    AllChildren,
    AnyChildren,
}

impl BlockingKind {
    pub fn edge_type(self) -> &'static str {
        match self {
            BlockingKind::Blocks => Edge::BLOCKS,
            BlockingKind::Conditional => Edge::CONDITIONAL,
            BlockingKind::Parent => Edge::PARENT,
            BlockingKind::AllChildren | BlockingKind::AnyChildren => Edge::WAITS_FOR,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub target: Key,
    pub record: Record,
}

impl Edge {
    pub const BLOCKS: &str = "blocks";
    pub const CONDITIONAL: &str = "conditional-blocks";
    pub const PARENT: &str = "parent-child";
    pub const WAITS_FOR: &str = "waits-for";
    pub const RELATES_TO: &str = "relates-to";
    pub const DUPLICATES: &str = "duplicates";
    /// As in bd, it points from the old bead to the one that replaces it.
    pub const SUPERSEDES: &str = "supersedes";
    pub const SCHEDULING: &[&str] = &[
        Edge::BLOCKS,
        Edge::CONDITIONAL,
        Edge::PARENT,
        Edge::WAITS_FOR,
    ];
    /// Types that bd knows and that hold nothing.
    pub const INFORMATIVE: &[&str] = &[
        "related",
        "relates-to",
        "discovered-from",
        "replies-to",
        Edge::DUPLICATES,
        Edge::SUPERSEDES,
        "tracks",
        "until",
        "caused-by",
        "validates",
        "authored-by",
        "assigned-to",
        "approved-by",
        "attests",
        "delegated-from",
    ];

    pub fn new(target: Key, target_id: &str, kind: &str, made: Time) -> Edge {
        let mut record = Record::new(made);
        record.init("target", target.as_str());
        record.init("depends_on_id", target_id);
        record.init("type", kind);
        Edge { target, record }
    }

    /// Completes an edge that a command makes. `any_children` matters only to a `waits-for` edge.
    pub fn drawn_by(actor: &str, mut edge: Edge, any_children: bool) -> Edge {
        let now = edge.record.made;
        // Stamped as an edit, so that another clone's removal of the same edge meets it as a
        // conflict.
        edge.record.place(TOMBSTONE, &Object::new(), Some(now));
        edge.record.init("created_at", now);
        edge.record.init("created_by", actor);
        if edge.kind() == Edge::WAITS_FOR {
            edge.record.init(
                "metadata",
                format!(
                    r#"{{"gate":"{}-children"}}"#,
                    if any_children { "any" } else { "all" }
                ),
            );
        }
        edge
    }

    /// Brings a removed edge back, as the same edge drawn anew.
    pub fn restore_as(&mut self, new: &Edge, now: Time) {
        self.record.clear(TOMBSTONE, now);
        self.record
            .put("metadata", new.record.get("metadata").cloned(), now);
    }

    pub fn parse(bytes: &[u8]) -> Result<Edge> {
        let record = Record::parse(bytes)?;
        let target = Key::parse(record.text("target")).context("its target is not a key")?;
        ensure!(!record.text("type").is_empty(), "it has no type");
        Ok(Edge { target, record })
    }

    /// Changes the target of an edge that is not stored yet.
    pub fn point_at(&mut self, target: Key) {
        self.target = target;
        self.record.init("target", target.as_str());
    }

    /// The hash that names the edge's file. One bead has at most one edge of a type to a target.
    pub fn identity(&self) -> String {
        digest(&[self.target.as_str(), self.kind()])
    }

    pub fn kind(&self) -> &str {
        self.record.text("type")
    }

    /// The target's id when the edge was made: all that is known of a target outside the tracker.
    pub fn written_id(&self) -> &str {
        self.record.text("depends_on_id")
    }

    pub fn blocking_kind(&self) -> Option<BlockingKind> {
        let any = || {
            self.record
                .get("metadata")
                .is_some_and(|gate| gate.to_string().contains("any-children"))
        };
        match self.kind() {
            Edge::BLOCKS => Some(BlockingKind::Blocks),
            Edge::CONDITIONAL => Some(BlockingKind::Conditional),
            Edge::PARENT => Some(BlockingKind::Parent),
            Edge::WAITS_FOR => Some(if any() {
                BlockingKind::AnyChildren
            } else {
                BlockingKind::AllChildren
            }),
            _ => None,
        }
    }

    pub fn is_known(kind: &str) -> bool {
        Edge::SCHEDULING.contains(&kind) || Edge::INFORMATIVE.contains(&kind)
    }

    /// The known type that `typed` spells, in any case and with spaces. Others stay as typed.
    pub fn spelt(typed: &str) -> String {
        let plain = typed.trim().to_lowercase().replace(' ', "-");
        if Edge::is_known(&plain) {
            plain
        } else {
            typed.trim().to_owned()
        }
    }

    /// The scheduling type that an unknown `kind` looks meant to be.
    pub fn resembles(kind: &str) -> Option<&'static str> {
        if Edge::is_known(kind) {
            return None;
        }
        let clues = [
            ("condition", Edge::CONDITIONAL),
            ("wait", Edge::WAITS_FOR),
            ("parent", Edge::PARENT),
            ("child", Edge::PARENT),
            ("block", Edge::BLOCKS),
            ("depend", Edge::BLOCKS),
            ("need", Edge::BLOCKS),
            ("require", Edge::BLOCKS),
        ];
        let kind = kind.to_lowercase();
        let misspelt = || {
            Edge::SCHEDULING
                .iter()
                .copied()
                .find(|known| strsim::damerau_levenshtein(known, &kind) <= 2)
        };
        clues
            .iter()
            .find(|(clue, _)| kind.contains(clue))
            .map(|(_, meant)| *meant)
            .or_else(misspelt)
    }

    /// What the edge means, in words that show which way it points.
    pub fn sentence(&self, from: &str, to: &str) -> String {
        match self.blocking_kind() {
            Some(BlockingKind::Blocks) => format!("{from} waits for {to}"),
            Some(BlockingKind::Conditional) => {
                format!("{from} waits for {to}, and runs only if that fails")
            }
            Some(BlockingKind::Parent) => {
                format!("{from} is a child of {to}, and waits whenever its parent does")
            }
            Some(BlockingKind::AllChildren) => format!("{from} waits for all the children of {to}"),
            Some(BlockingKind::AnyChildren) => format!("{from} waits for any one child of {to}"),
            None => format!(
                "{from} is linked to {to} as {}; neither waits for the other",
                self.kind()
            ),
        }
    }

    /// bd's `Edge` shape.
    pub fn to_json(&self, from_id: &str, target_id: &str) -> Value {
        let mut json = Object::new();
        json.insert("issue_id".into(), from_id.into());
        json.insert("depends_on_id".into(), target_id.into());
        self.record.publish(
            &["type", "created_at", "created_by", "metadata"],
            &["target"],
            &mut json,
        );
        json.into()
    }
}
