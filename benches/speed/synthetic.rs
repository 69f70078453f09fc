//! A made-up tracker shaped like real ones: four beads in five closed, about 1 KB and one edge
//! each.

use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::json;

/// Ids for the benchmark to work on. Only a few are kept, since a child process starts with our
/// memory counted.
#[derive(Default)]
pub struct Sample {
    /// Open beads that nothing holds and no one has.
    pub free: Vec<String>,
    pub any: Vec<String>,
}

const KEPT: usize = 1000;
const START: i64 = 1_735_689_600;

fn id(number: usize) -> String {
    format!("syn-{:x}", number.wrapping_mul(0x9e37_79b1) & 0xffff_ffff)
}

pub fn write(path: &Path, count: usize) -> std::io::Result<Sample> {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<String> = (0..5000)
        .map(|_| {
            (0..random.usize(2..11))
                .map(|_| random.lowercase())
                .collect()
        })
        .collect();
    // A log-uniform choice makes a few words common and most rare, as in prose.
    let prose = |random: &mut fastrand::Rng, length: usize| {
        (0..length)
            .map(|_| words[5000f64.powf(random.f64()) as usize - 1].as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut file = BufWriter::new(std::fs::File::create(path)?);
    let mut sample = Sample::default();
    for number in 0..count {
        let time =
            chrono::DateTime::from_timestamp(START + 30 * number as i64, 0).unwrap_or_default();
        let time = time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
        let actor = format!("agent-{}", random.u8(..20));
        let (is_epic, fate) = (number % 20 == 0, random.u8(..100));
        let length = 5 + (-80.0 * (1.0 - random.f64()).ln()) as usize;
        let mut bead = json!({
            "id": id(number), "title": prose(&mut random, 7), "description": prose(&mut random, length),
            "status": "open", "priority": ([0, 1, 1, 2, 2, 2, 2, 3, 3, 4][random.usize(..10)]),
            "issue_type": if is_epic { "epic" } else { ["task", "task", "task", "bug", "feature", "chore"][random.usize(..6)] },
            "created_at": time, "created_by": actor, "updated_at": time,
        });
        match fate {
            ..80 => [
                ("status", "closed"),
                ("closed_at", &time),
                ("close_reason", "Done"),
            ]
            .into_iter()
            .for_each(|(field, value)| bead[field] = value.into()),
            80..82 => [("status", "in_progress"), ("assignee", &actor)]
                .into_iter()
                .for_each(|(field, value)| bead[field] = value.into()),
            _ => {}
        }
        if random.f64() < 0.4 {
            bead["labels"] = json!([
                format!("area-{}", random.u8(..15)),
                format!("area-{}", random.u8(15..30))
            ]);
        }
        if random.f64() < 0.1 {
            bead["comments"] = json!([{"id": number, "issue_id": id(number), "author": actor, "text": prose(&mut random, 25), "created_at": time}]);
        }
        let mut edges = std::collections::BTreeMap::new();
        for (kind, chance) in [
            ("parent-child", 0.4),
            ("blocks", 0.4),
            ("blocks", 0.15),
            ("discovered-from", 0.1),
        ] {
            let earlier = number.saturating_sub(random.usize(1..50));
            let target = if kind == "parent-child" {
                earlier / 20 * 20
            } else {
                earlier
            };
            if !is_epic && random.f64() < chance && (target % 20 == 0) == (kind == "parent-child") {
                edges.insert(id(target), kind);
            }
        }
        let edge = |(target, kind)| json!({"issue_id": id(number), "depends_on_id": target, "type": kind, "created_at": time, "created_by": actor});
        bead["dependencies"] = edges.iter().map(edge).collect();
        if fate >= 82 && !is_epic && edges.is_empty() && random.usize(..count) < 20 * KEPT {
            sample.free.push(id(number));
        }
        if random.usize(..count) < KEPT {
            sample.any.push(id(number));
        }
        writeln!(file, "{bead}")?;
    }
    random.shuffle(&mut sample.any);
    file.flush().map(|()| sample)
}
