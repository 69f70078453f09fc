//! The stored form of everything: a flat set of fields, grouped into stamped cells.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::{Result, bail};
use compact_str::CompactString;
use serde_json::Value;

use super::field::{self, Field, FieldType, Fits};
use super::{Object, Time, limits};

const MADE: &str = "~made";
const STAMPS: &str = "~stamps";

pub const TOMBSTONE: &str = field::TOMBSTONE.name;
pub const PRUNED: &str = field::PRUNED.name;
/// The cell of the status and what goes with it.
pub const STATUS_CELL: &str = "status";
/// The cell of whoever has the bead.
pub const HOLDER_CELL: &str = "assignee";

/// Fields that change together. Each group is one cell, named after its first field.
const GROUPS: &[&[&str]] = &[
    &[
        STATUS_CELL,
        "closed_at",
        "close_reason",
        "closed_by_session",
    ],
    &[HOLDER_CELL, "claim", "started_at"],
    &[TOMBSTONE, "deleted_at", "deleted_by", "delete_reason"],
];

/// The cell that a field belongs to.
pub fn cell_of(field: &str) -> &str {
    GROUPS
        .iter()
        .find(|group| group.contains(&field))
        .map_or(field, |group| group[0])
}

/// Each label is a field, and a cell, of its own.
pub fn label_cell(label: &str) -> String {
    format!("label:{label}")
}

/// The fields of a cell.
pub fn fields_of(cell: &str) -> Vec<&str> {
    GROUPS
        .iter()
        .find(|group| group[0] == cell)
        .map_or_else(|| vec![cell], |group| group.to_vec())
}

/// The name under which a field from outside is stored, clear of the names that have a meaning
/// here.
pub fn escape(name: &str) -> String {
    if is_reserved(name) {
        format!("field:{name}")
    } else {
        name.to_owned()
    }
}

fn is_reserved(name: &str) -> bool {
    name.bytes().any(|byte| byte == b':')
        || name.starts_with('~')
        || [TOMBSTONE, PRUNED].contains(&name)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The stamp of every cell that has not been edited since.
    pub made: Time,
    values: BTreeMap<CompactString, Value>,
    /// The stamps of edited cells. A stamp without a value marks a removal.
    stamps: BTreeMap<String, Time>,
}

impl Record {
    pub fn new(made: Time) -> Record {
        Record {
            made,
            ..Record::default()
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Record> {
        let mut values: BTreeMap<CompactString, Value> =
            limits::parse_json(bytes, limits::NESTING)?;
        let stamp = |value: &Value| match value.as_i64() {
            Some(stamp) => Ok(Time(stamp)),
            None => bail!("a stamp is not a whole number"),
        };
        let made = values.remove(MADE).as_ref().map_or(Ok(Time::ZERO), stamp)?;
        let stamps = match values.remove(STAMPS) {
            None => BTreeMap::new(),
            Some(Value::Object(stamps)) => stamps
                .into_iter()
                .map(|(cell, value)| Ok((cell, stamp(&value)?)))
                .collect::<Result<_>>()?,
            Some(_) => bail!("{STAMPS} is not an object"),
        };
        Ok(Record {
            made,
            values,
            stamps,
        })
    }

    /// Canonical JSON: sorted, one field a line, stamps last.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(1024);
        // Writing JSON values to memory cannot fail.
        let _ = self.write_json(&mut out);
        out
    }

    fn write_json(&self, out: &mut Vec<u8>) -> std::io::Result<()> {
        out.extend(b"{\n");
        for (field, value) in &self.values {
            out.extend(b"  ");
            serde_json::to_writer(&mut *out, field)?;
            out.extend(b": ");
            serde_json::to_writer(&mut *out, value)?;
            out.extend(b",\n");
        }
        if !self.stamps.is_empty() {
            let stamps: BTreeMap<_, _> = self
                .stamps
                .iter()
                .map(|(cell, stamp)| (cell, stamp.0))
                .collect();
            writeln!(out, "  \"{STAMPS}\": {},", serde_json::to_string(&stamps)?)?;
        }
        writeln!(out, "  \"{MADE}\": {}\n}}", self.made.0)
    }

    pub fn get(&self, field: &str) -> Option<&Value> {
        self.values.get(field)
    }

    pub fn read<T: FieldType>(&self, field: Field<T>) -> T::Read<'_> {
        T::read(self.get(field.name))
    }

    /// Changes or removes a field, and stamps its cell. Returns whether that changed anything.
    pub fn write<T>(&mut self, field: Field<T>, value: impl Fits<T>, now: Time) -> bool {
        self.put(field.name, field.to(value).value, now)
    }

    /// Marks the record as removed.
    pub fn remove(&mut self, now: Time) {
        self.write(field::TOMBSTONE, true, now);
    }

    /// Stamps the record as present, even if it was. Another clone's removal then meets this as a
    /// conflict.
    pub fn revive(&mut self, now: Time) {
        self.place(
            TOMBSTONE,
            &Object::new(),
            Some(now.after(self.stamp(TOMBSTONE))),
        );
    }

    /// A text field; empty when it is absent or something else.
    pub fn text(&self, field: &str) -> &str {
        self.get(field).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn flag(&self, field: &str) -> bool {
        self.get(field).and_then(Value::as_bool).unwrap_or_default()
    }

    pub fn time(&self, field: &str) -> Option<Time> {
        Time::parse(self.get(field)?.as_str()?)
    }

    pub fn is_removed(&self) -> bool {
        self.flag(TOMBSTONE)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.values
            .iter()
            .map(|(field, value)| (field.as_str(), value))
    }

    /// The fields that a history shows, under the names that people know. Bookkeeping is left out.
    pub fn shown_fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        let is_bookkeeping = |name: &str| {
            [
                field::UPDATED_AT.name,
                field::CLAIM.name,
                field::PLAN_POSITION.name,
            ]
            .contains(&name)
                || name.starts_with("former:")
                || name.starts_with("trailer:")
        };
        self.fields()
            .filter(move |(name, _)| !is_bookkeeping(name))
            .map(|(name, value)| match name {
                TOMBSTONE => ("deleted", value),
                _ => (name.strip_prefix("field:").unwrap_or(name), value),
            })
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.family("label:").map(|(label, _)| label)
    }

    /// The fields whose names start with `prefix`, without it.
    pub fn family<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let from = (
            std::ops::Bound::Included(prefix),
            std::ops::Bound::Unbounded,
        );
        self.values
            .range::<str, _>(from)
            .map_while(move |(field, value)| Some((field.strip_prefix(prefix)?, value)))
    }

    /// Copies fields into `json` as they are shown outside: those of `order` first, then the
    /// unknown ones.
    pub fn publish(&self, order: &[&str], hidden: &[&str], json: &mut Object) {
        json.extend(
            order
                .iter()
                .filter_map(|field| Some((field.to_string(), self.get(field)?.clone()))),
        );
        for (field, value) in self.fields() {
            let name = match field.strip_prefix("field:") {
                Some(name) => name,
                None if is_reserved(field) || hidden.contains(&field) => continue,
                None => field,
            };
            if !json.contains_key(name) {
                json.insert(name.to_owned(), value.clone());
            }
        }
    }

    /// Every cell that has a value or a tombstone.
    pub fn cells(&self) -> BTreeSet<&str> {
        self.values
            .keys()
            .map(|field| cell_of(field))
            .chain(self.stamps.keys().map(String::as_str))
            .collect()
    }

    /// The fields that a cell has now.
    pub fn cell(&self, cell: &str) -> Object {
        fields_of(cell)
            .into_iter()
            .filter_map(|field| Some((field.to_owned(), self.get(field)?.clone())))
            .collect()
    }

    /// The cell's own stamp, if it has been edited since the record was made.
    pub fn edited(&self, cell: &str) -> Option<Time> {
        self.stamps.get(cell).copied()
    }

    pub fn stamp(&self, cell: &str) -> Time {
        self.edited(cell).unwrap_or(self.made)
    }

    /// Gives a field of a new record its first value.
    pub fn init(&mut self, field: &str, value: impl Into<Value>) {
        let mut value = value.into();
        value.sort_all_objects();
        self.values.insert(field.into(), value);
    }

    /// Makes the present values the ones that the record was made with.
    pub fn forget_edits(&mut self) {
        self.stamps.clear();
    }

    /// Changes or removes a field, and stamps its cell. Returns whether that changed anything.
    pub fn put(&mut self, field: &str, value: Option<Value>, now: Time) -> bool {
        if self.get(field) == value.as_ref() {
            return false;
        }
        match value {
            Some(value) => self.init(field, value),
            None => drop(self.values.remove(field)),
        }
        let cell = cell_of(field);
        self.stamps
            .insert(cell.to_owned(), now.after(self.stamp(cell)));
        true
    }

    pub fn set(&mut self, field: &str, value: impl Into<Value>, now: Time) -> bool {
        self.put(field, Some(value.into()), now)
    }

    pub fn clear(&mut self, field: &str, now: Time) -> bool {
        self.put(field, None, now)
    }

    /// Sets a text field; empty text removes it.
    pub fn set_text(&mut self, field: &str, text: &str, now: Time) -> bool {
        self.put(field, (!text.is_empty()).then(|| text.into()), now)
    }

    /// Sets a flag; false removes it.
    pub fn set_flag(&mut self, field: &str, on: bool, now: Time) -> bool {
        self.put(field, on.then_some(true.into()), now)
    }

    /// Replaces a whole cell, with exactly this stamp.
    pub fn place(&mut self, cell: &str, fields: &Object, stamp: Option<Time>) {
        for field in fields_of(cell) {
            match fields.get(field) {
                Some(value) => self.init(field, value.clone()),
                None => drop(self.values.remove(field)),
            }
        }
        match stamp {
            Some(stamp) => self.stamps.insert(cell.to_owned(), stamp),
            None => self.stamps.remove(cell),
        };
    }
}
