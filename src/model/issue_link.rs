//! The tie between a bead and an issue in an outside service, with what each said when they were
//! last synced.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Bead, Key, Record, Time};

/// What a bead and an issue have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fields {
    pub title: String,
    pub body: String,
    pub closed: bool,
    pub labels: BTreeSet<String>,
    pub assignee: String,
}

impl Fields {
    pub fn of(bead: &Bead) -> Fields {
        Fields {
            title: bead.title().to_owned(),
            body: bead.record.text("description").to_owned(),
            closed: bead.is_finished(),
            labels: bead.labels().map(str::to_owned).collect(),
            assignee: bead.assignee().to_owned(),
        }
    }
}

/// The base of the next merge. It has a version for each side, since a service cannot hold all that
/// a bead can: a text that had to be cut, or an assignee with no account, is then no change on
/// either.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agreed {
    pub ours: Fields,
    pub theirs: Fields,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IssueLink {
    pub key: Key,
    pub record: Record,
}

impl IssueLink {
    pub fn new(scope: &str, key: Key, now: Time) -> IssueLink {
        let mut record = Record::new(now);
        record.init("scope", scope);
        record.init("bead", key.as_str());
        IssueLink { key, record }
    }

    /// A stored link. One that an undo removed starts afresh, with stamps that outrank the removal.
    pub fn revived(key: Key, mut record: Record, now: Time) -> IssueLink {
        if record.is_removed() {
            for field in [super::record::TOMBSTONE, "number", "agreed"] {
                record.clear(field, now);
            }
        }
        IssueLink { key, record }
    }

    pub fn parse(bytes: &[u8]) -> Option<IssueLink> {
        let record = Record::parse(bytes)
            .ok()
            .filter(|record| !record.is_removed())?;
        Some(IssueLink {
            key: Key::parse(record.text("bead"))?,
            record,
        })
    }

    /// The project of the service that it belongs to.
    pub fn scope(&self) -> &str {
        self.record.text("scope")
    }

    /// The issue's number. None while the issue is about to be made.
    pub fn number(&self) -> Option<u64> {
        self.record.get("number")?.as_u64()
    }

    pub fn agreed(&self) -> Option<Agreed> {
        Agreed::deserialize(self.record.get("agreed")?).ok()
    }

    /// Both versions are one cell, so that a merge of two clones never mixes their bases.
    pub fn agree(&mut self, number: Option<u64>, agreed: &Agreed, now: Time) {
        self.record.put("number", number.map(Into::into), now);
        if self.agreed().as_ref() != Some(agreed) {
            self.record
                .put("agreed", serde_json::to_value(agreed).ok(), now);
        }
        self.record.clear("ended", now);
    }

    /// What became of an issue that is no longer there.
    pub fn ended(&self) -> Option<&str> {
        self.record.get("ended")?.as_str()
    }

    pub fn end(&mut self, how: &str, now: Time) {
        self.record.set("ended", how, now);
    }

    /// Whether the comment with this identity was ever sent. One that was deleted there is not sent
    /// again.
    pub fn has_sent(&self, identity: &str) -> bool {
        self.record.flag(&format!("sent:{identity}"))
    }

    pub fn mark_sent(&mut self, identity: &str, now: Time) {
        self.record.set_flag(&format!("sent:{identity}"), true, now);
    }
}
