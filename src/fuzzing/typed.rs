//! What people type: queries, dates, batch lines, Markdown plans and spreadsheets.

use chrono::{DateTime, FixedOffset};

use super::accepted;
use crate::input::batch::{self, Operation};
use crate::input::sheet::table;
use crate::input::{markdown, outline};
use crate::jsonl::text;
use crate::model::dates::{self, Toward};
use crate::model::{Time, query};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::plans::End;

fn now() -> DateTime<FixedOffset> {
    DateTime::parse_from_rfc3339("2027-01-31T12:00:00+05:30").expect("a valid time")
}

/// A query's reading, which users are shown, means the same as the query.
pub fn query(bytes: &[u8]) -> bool {
    let Some(first) = accepted(query::parse(&String::from_utf8_lossy(bytes), &now())) else {
        return false;
    };
    match query::parse(&first.reading, &now()) {
        Ok(second) => {
            assert_eq!(
                format!("{:?}", second.condition),
                format!("{:?}", first.condition)
            );
            assert_eq!(
                (second.reading, second.mentions_status),
                (first.reading, first.mentions_status)
            );
        }
        // The parentheses that a reading adds count as nesting.
        Err(error) => assert!(
            error.to_string().contains("nested too deeply"),
            "{}: {error}",
            first.reading
        ),
    }
    true
}

pub fn date(bytes: &[u8]) -> bool {
    let (text, now) = (String::from_utf8_lossy(bytes), now());
    let times =
        [Toward::Past, Toward::Future].map(|toward| accepted(dates::date(&text, &now, toward)));
    for &time in times.iter().flatten() {
        assert_eq!(
            dates::date(&time.to_string(), &now, Toward::Past).ok(),
            Some(time)
        );
        let (first, last) = dates::day_around(time, &now.timezone());
        assert!((first..=last).contains(&time) && last.since(first) < Time::DAY);
    }
    if let [Some(past), Some(future)] = times {
        assert!(past <= future);
    }
    let duration = accepted(dates::duration(&text));
    if let Some(millis) = duration {
        // A description drops the smaller units. It is refused only if a sum of parts passed the
        // longest single one.
        let described = dates::duration(&dates::describe(millis));
        assert!(described.map_or(millis > 365 * Time::DAY, |less| {
            (millis / 2..=millis).contains(&less)
        }));
    }
    times[0].is_some() || duration.is_some()
}

fn check_priority(changes: &Changes) {
    assert!(
        changes
            .priority
            .is_none_or(|priority| (0..=4).contains(&priority))
    );
}

/// Each line stands alone, and any text can be quoted.
pub fn batch(bytes: &[u8]) -> bool {
    let Some(text) = accepted(text::decode_lines(bytes.to_vec())) else {
        return false;
    };
    let mut alone = Some(Vec::new());
    for (line, number) in text.lines().zip(1..) {
        let quoted = format!(
            "close bd-1 \"{}\"",
            line.replace('\\', "\\\\").replace('"', "\\\"")
        );
        let read = batch::parse(&quoted, "input").expect("quoted text is readable");
        assert!(
            matches!(read.as_slice(), [(1, Operation::Close { reason, .. })] if reason == line)
        );
        match accepted(batch::parse(line, "input")) {
            Some(operations) => {
                if let Some(lines) = &mut alone {
                    lines.extend(operations.iter().map(|_| number));
                }
            }
            None => alone = None,
        }
    }
    let operations = accepted(batch::parse(&text, "input"));
    assert_eq!(
        operations
            .as_ref()
            .map(|all| all.iter().map(|(line, _)| *line).collect()),
        alone
    );
    for (_, operation) in operations.iter().flatten() {
        if let Operation::Create(changes) | Operation::Update { changes, .. } = operation {
            check_priority(changes);
        }
    }
    operations.is_some()
}

/// A plan invents no text, and its edges join its own nodes.
pub fn markdown(bytes: &[u8]) -> bool {
    let Some(text) = accepted(text::decode_lines(bytes.to_vec())) else {
        return false;
    };
    let Some(plan) = accepted(markdown::parse(&text, "input")) else {
        return false;
    };
    assert!((1..=text.matches("##").count()).contains(&plan.nodes.len()));
    for fields in plan.nodes.iter().map(|node| &node.fields) {
        check_priority(fields);
        let prose = fields.fields.iter().map(|assignment| assignment.text());
        let values = fields
            .title
            .iter()
            .chain(&fields.add_labels)
            .map(String::as_str)
            .chain(prose);
        for line in values.flat_map(|value| value.lines()) {
            assert!(text.contains(line), "{line:?}");
        }
    }
    for end in plan.edges.iter().flat_map(|edge| [&edge.from, &edge.to]) {
        match end {
            End::Node(index) => assert!(*index < plan.nodes.len()),
            End::Existing(id) => assert!(!id.is_empty()),
        }
    }
    true
}

/// A plan's edges join its own beads or name an id.
pub fn outline(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace('\r', "\n");
    let is_structured = outline::has_structure(&text);
    let Some((plan, _)) = accepted(outline::parse(&text, "input")) else {
        return false;
    };
    assert!((1..=text.lines().count()).contains(&plan.nodes.len()));
    assert!(is_structured || plan.nodes.iter().all(|node| node.fields.status.is_none()));
    for end in plan.edges.iter().flat_map(|edge| [&edge.from, &edge.to]) {
        assert!(!matches!(end, End::Node(index) if *index >= plan.nodes.len()));
    }
    true
}

/// A table's rows come in the order of their lines, and any text survives being written as a cell.
pub fn sheet(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace('\r', "\n");
    let cell = table::guarded(&text);
    assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']));
    assert_eq!(table::unguarded(&cell), text);
    let Some(table) = accepted(table::read(&text)) else {
        return false;
    };
    assert!(table.rows.is_sorted_by(|one, next| one.line < next.line));
    true
}
