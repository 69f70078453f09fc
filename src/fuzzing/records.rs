//! Records, as git stores them and as JSONL carries them.

use serde_json::Value;

use super::accepted;
use crate::jsonl::line::{Incoming, Line, Reader};
use crate::jsonl::text::{self, Item};
use crate::jsonl::writing;
use crate::merge::merge;
use crate::model::{Bead, Comment, Conflict, Edge, Key, Memory, Object, Record, Time};

pub fn stored(bytes: &[u8]) -> bool {
    let Ok(record) = Record::parse(bytes) else {
        return false;
    };
    let written = record.to_bytes();
    let again = Record::parse(&written).expect("a written record is readable");
    assert_eq!((&again, again.to_bytes()), (&record, written));

    let (empty, same) = (Record::default(), merge(None, &record, &record));
    assert!(same.losses.is_empty() && same.record.fields().eq(record.fields()));
    for base in [None, Some(&empty), Some(&record)] {
        assert_eq!(merge(base, &record, &empty), merge(base, &empty, &record));
    }

    if let Ok(bead) = Bead::parse(Key::of_id("bd-1"), false, bytes) {
        assert_eq!(bead.to_json()["id"], bead.id());
        std::hint::black_box((bead.flags(), bead.offered_from(), bead.closed()));
    }
    if let Ok(edge) = Edge::parse(bytes) {
        assert_eq!(edge.to_json("bd-1", "bd-2")["depends_on_id"], "bd-2");
    }
    if let Ok(comment) = Comment::parse(bytes) {
        assert_eq!(comment.to_export("bd-1")["text"], comment.text());
    }
    if let Ok(memory) = Memory::parse(bytes) {
        assert_eq!(writing::write_memory(&memory)["key"], memory.key());
    }
    if let Ok(conflict) = Conflict::parse(bytes) {
        let (mut swapped, lost) = (Record::default(), conflict.lost());
        swapped.place(conflict.cell(), &lost, None);
        assert!(
            swapped
                .fields()
                .all(|(field, value)| lost.get(field) == Some(value))
        );
    }
    true
}

/// Whatever is imported can be stored, and its export imports as the same line.
pub fn jsonl(bytes: &[u8]) -> bool {
    let Some(text) = accepted(text::decode(bytes.to_vec())) else {
        return false;
    };
    let mut understood = false;
    for item in accepted(text::items(&text)).unwrap_or_default() {
        assert!((1..=1 + text.matches('\n').count()).contains(&item.line));
        let Some(first) = accepted(reexport(item)).flatten() else {
            continue;
        };
        let json = &Value::from(first.clone()).to_string();
        let second = reexport(Item { line: 1, json }).expect("an exported line can be imported");
        assert_eq!(second, Some(first));
        understood = true;
    }
    understood
}

fn reexport(item: Item<'_>) -> anyhow::Result<Option<Object>> {
    let mut reader = Reader {
        now: Time(1_800_000_000_000),
        warnings: Vec::new(),
    };
    Ok(match reader.read(item.parse()?)? {
        Line::Header => None,
        Line::Memory(memory) => Some(writing::write_memory(
            &Memory::parse(&memory.record.to_bytes()).expect("the memory can be stored"),
        )),
        Line::Bead(incoming) => {
            let Incoming {
                record,
                edges,
                comments,
                ..
            } = *incoming;
            let key = Key::of_id(record.text("id"));
            let bead = Bead::parse(key, false, &record.to_bytes()).expect("the bead can be stored");
            let edge = |edge: &Edge| {
                (
                    edge.written_id().to_owned(),
                    Edge::parse(&edge.record.to_bytes()).expect("the edge can be stored"),
                )
            };
            let comment = |comment: &Comment| {
                Comment::parse(&comment.record.to_bytes()).expect("the comment can be stored")
            };
            let (edges, comments): (Vec<_>, Vec<_>) = (
                edges.iter().map(edge).collect(),
                comments.iter().map(comment).collect(),
            );
            Some(writing::write_bead(&bead, &edges, &comments))
        }
    })
}
