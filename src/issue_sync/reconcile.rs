//! What a bead and its issue should say, given what they said at the last sync. Nothing here does
//! I/O.

use std::collections::BTreeSet;

use crate::merge;
use crate::model::record::label_cell;
use crate::model::{Agreed, Bead, Fields, Loss, Record, Time, field};

/// The bead's fields once the changes are merged in.
pub struct Pulled {
    pub fields: Fields,
    /// What is left to send is the difference between `fields` and `agreed.ours`.
    pub agreed: Agreed,
    pub losses: Vec<Loss>,
}

/// `fitted` is the bead as the service would hold it, and `updated` is when the issue last changed.
pub fn pull(
    bead: &Bead,
    fitted: &Fields,
    agreed: Option<&Agreed>,
    theirs: &Fields,
    updated: Time,
) -> Pulled {
    let (ours, nothing) = (Fields::of(bead), Agreed::default());
    let base = agreed.unwrap_or(&nothing);
    let translated = translate(base, theirs, &ours, fitted);
    let start = edited(&Record::default(), &base.ours, &|_| Time::ZERO);
    let sides = [
        edited(&start, &ours, &|cell| bead.record().stamp(cell)),
        edited(&start, &translated, &|_| updated),
    ];
    let merged = merge::merge(agreed.map(|_| &start), &sides[0], &sides[1]);
    let record = &merged.record;
    let fields = Fields {
        title: record.read(field::TITLE).to_owned(),
        body: record.read(field::DESCRIPTION).to_owned(),
        closed: !record.read(field::STATUS).is_empty(),
        labels: record.labels().map(str::to_owned).collect(),
        assignee: record.read(field::ASSIGNEE).to_owned(),
    };
    let mut losses = merged.losses;
    // An edit that reaches the cut replaces the whole text, though its author saw only a part.
    let was_cut = base.ours.body.replace("\r\n", "\n").trim() != base.theirs.body;
    if was_cut
        && ours.body == base.ours.body
        && fields.body != ours.body
        && fields.body == theirs.body
    {
        let cell = field::DESCRIPTION.name;
        losses.push(Loss {
            cell: cell.into(),
            fields: bead.record().cell(cell),
            stamp: bead.record().stamp(cell),
        });
    }
    Pulled {
        fields,
        agreed: Agreed {
            ours: translated,
            theirs: theirs.clone(),
        },
        losses,
    }
}

/// A record with the cells of a bead that `fields` stand for. Those that differ from `start` are
/// stamped.
fn edited(start: &Record, fields: &Fields, stamp: &dyn Fn(&str) -> Time) -> Record {
    let mut record = start.clone();
    let status = if fields.closed { "closed" } else { "" };
    let texts = [
        (field::TITLE, &*fields.title),
        (field::DESCRIPTION, &fields.body),
        (field::ASSIGNEE, &fields.assignee),
        (field::STATUS, status),
    ];
    for (field, text) in texts {
        record.write(field, text, stamp(field.name));
    }
    for label in start
        .labels()
        .chain(fields.labels.iter().map(String::as_str))
    {
        let cell = label_cell(label);
        record.set_flag(&cell, fields.labels.contains(label), stamp(&cell));
    }
    record
}

/// Our side of the base, with the changes made to the issue since.
fn translate(base: &Agreed, theirs: &Fields, ours: &Fields, fitted: &Fields) -> Fields {
    let text = |field: fn(&Fields) -> &String| match field(theirs) {
        now if now == field(&base.theirs) => field(&base.ours).clone(),
        // This is what we sent, in a run that was cut off before it could record that.
        now if now == field(fitted) => field(ours).clone(),
        // An edit to a text that had to be cut is an edit to the whole.
        now if field(&base.ours) != field(&base.theirs) && field(&base.theirs).contains('\n') => {
            merge::merge_text(field(&base.theirs), field(&base.ours), now).unwrap_or(now.clone())
        }
        now => now.clone(),
    };
    Fields {
        title: text(|fields| &fields.title),
        body: text(|fields| &fields.body),
        assignee: text(|fields| &fields.assignee),
        closed: if theirs.closed == base.theirs.closed {
            base.ours.closed
        } else {
            theirs.closed
        },
        labels: relabelled(
            &base.ours.labels,
            &base.theirs.labels,
            &theirs.labels,
            &ours.labels,
        ),
    }
}

/// `labels`, with what was added and removed between `old` and `new`. Case makes no difference to a
/// service, so a label that `spellings` has is spelt as it is there.
fn relabelled(
    labels: &BTreeSet<String>,
    old: &BTreeSet<String>,
    new: &BTreeSet<String>,
    spellings: &BTreeSet<String>,
) -> BTreeSet<String> {
    let find = |set: &BTreeSet<String>, label: &str| {
        set.iter()
            .find(|other| other.to_lowercase() == label.to_lowercase())
            .cloned()
    };
    let kept = labels
        .iter()
        .filter(|label| find(old, label).is_none() || find(new, label).is_some())
        .cloned();
    let added = new.iter().filter(|label| find(old, label).is_none());
    kept.chain(added.map(|label| find(spellings, label).unwrap_or(label.clone())))
        .collect()
}

/// What the issue should say, and the bead's side of the base once it does.
/// A field that both sides changed is left for a pull to merge.
pub fn push(ours: &Fields, fitted: &Fields, base: &Agreed, theirs: &Fields) -> Agreed {
    let mut sent = Agreed {
        ours: base.ours.clone(),
        theirs: theirs.clone(),
    };
    let mut send = |field: fn(&mut Fields) -> &mut String, versions: [&String; 3]| {
        let [ours, fitted, base] = versions;
        if field(&mut sent.ours) != ours && field(&mut sent.theirs) == base {
            field(&mut sent.ours).clone_from(ours);
            field(&mut sent.theirs).clone_from(fitted);
        }
    };
    send(
        |fields| &mut fields.title,
        [&ours.title, &fitted.title, &base.theirs.title],
    );
    send(
        |fields| &mut fields.body,
        [&ours.body, &fitted.body, &base.theirs.body],
    );
    send(
        |fields| &mut fields.assignee,
        [&ours.assignee, &fitted.assignee, &base.theirs.assignee],
    );
    if ours.closed != base.ours.closed {
        (sent.ours.closed, sent.theirs.closed) = (ours.closed, ours.closed);
    }
    sent.ours.labels.clone_from(&ours.labels);
    sent.theirs.labels = relabelled(
        &theirs.labels,
        &base.ours.labels,
        &ours.labels,
        &theirs.labels,
    );
    sent.theirs
        .labels
        .retain(|label| fitted.labels.contains(label) || theirs.labels.contains(label));
    sent
}

/// The side of the base after a write: only the differences between `before` and `after`
/// are ours. Any others that the issue has stay changes, for the next pull.
pub fn written(base: &Fields, before: &Fields, wanted: &Fields, after: &Fields) -> Fields {
    let text = |field: fn(&Fields) -> &String| {
        field(if field(wanted) == field(before) {
            base
        } else {
            after
        })
        .clone()
    };
    let is_sent = wanted.labels != before.labels;
    Fields {
        title: text(|fields| &fields.title),
        body: text(|fields| &fields.body),
        assignee: text(|fields| &fields.assignee),
        closed: if wanted.closed == before.closed {
            base.closed
        } else {
            after.closed
        },
        labels: relabelled(
            &base.labels,
            &before.labels,
            if is_sent {
                &after.labels
            } else {
                &before.labels
            },
            &after.labels,
        ),
    }
}

/// The names of the fields that differ.
pub fn differences(one: &Fields, other: &Fields) -> Vec<&'static str> {
    let fields = [
        ("title", one.title != other.title),
        ("body", one.body != other.body),
        ("state", one.closed != other.closed),
        ("labels", one.labels != other.labels),
        ("assignee", one.assignee != other.assignee),
    ];
    fields
        .into_iter()
        .filter_map(|(name, differs)| differs.then_some(name))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Key;

    fn fields(title: &str, body: &str, labels: &[&str]) -> Fields {
        let labels = labels.iter().map(ToString::to_string).collect();
        Fields {
            title: title.into(),
            body: body.into(),
            labels,
            ..Fields::default()
        }
    }

    fn same(fields: Fields) -> Agreed {
        Agreed {
            ours: fields.clone(),
            theirs: fields,
        }
    }

    /// The bead was edited at 10, and the issue at `updated`.
    fn pulled(base: &Agreed, ours: &Fields, theirs: &Fields, updated: i64) -> Pulled {
        let record = edited(&Record::default(), ours, &|_| Time(10));
        pull(
            &Bead::from_record(Key::of_id("t-a"), false, record),
            ours,
            Some(base),
            theirs,
            Time(updated),
        )
    }

    #[test]
    fn separate_edits_merge_and_the_rest_is_sent() {
        let base = same(fields("old", "a\nb\nc", &["kept", "gone"]));
        let ours = fields("old", "A\nb\nc", &["kept", "gone", "ours"]);
        let theirs = fields("new", "a\nb\nC", &["Kept", "theirs"]);
        let Pulled {
            fields: merged,
            agreed,
            losses,
        } = pulled(&base, &ours, &theirs, 20);
        assert_eq!(
            (&merged, losses),
            (
                &fields("new", "A\nb\nC", &["kept", "ours", "theirs"]),
                vec![]
            )
        );
        assert_eq!(
            push(&merged, &merged, &agreed, &theirs).theirs,
            fields("new", "A\nb\nC", &["Kept", "ours", "theirs"])
        );
    }

    #[test]
    fn the_later_edit_wins_and_a_push_alone_overwrites_nothing() {
        let [old, ours, theirs] = ["old", "ours", "theirs"].map(|title| fields(title, "", &[]));
        let base = same(old);
        for (updated, winner, loser) in [(20, "theirs", "ours"), (5, "ours", "theirs")] {
            let pulled = pulled(&base, &ours, &theirs, updated);
            assert_eq!(
                (
                    pulled.fields.title.as_str(),
                    &pulled.losses[0].fields["title"]
                ),
                (winner, &loser.into())
            );
        }
        assert_eq!(
            push(&ours, &ours, &base, &theirs),
            Agreed {
                ours: base.ours.clone(),
                theirs
            }
        );
    }

    #[test]
    fn an_edit_to_a_cut_text_never_silently_drops_the_rest() {
        let [whole, cut] = ["a\nb\nc\nd", "a\nb\n(cut)"].map(|body| fields("t", body, &[]));
        let base = Agreed {
            ours: whole.clone(),
            theirs: cut,
        };
        for (theirs, body, losses) in [
            ("a\nb\n(cut)", "a\nb\nc\nd", 0),
            ("A\nb\n(cut)", "A\nb\nc\nd", 0),
            ("a\nb\nend", "a\nb\nend", 1),
        ] {
            let pulled = pulled(&base, &whole, &fields("t", theirs, &[]), 20);
            assert_eq!(
                (pulled.fields.body.as_str(), pulled.losses.len()),
                (body, losses)
            );
        }
    }

    #[test]
    fn a_write_does_not_hide_what_others_changed_before_it() {
        let (base, before) = (
            fields("old", "old", &[]),
            fields("old", "theirs", &["theirs"]),
        );
        let after = fields("ours", "theirs", &["ours", "theirs"]);
        assert_eq!(
            written(&base, &before, &after, &after),
            fields("ours", "old", &["ours"])
        );
    }
}
