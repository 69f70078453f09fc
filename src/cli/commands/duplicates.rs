use super::prelude::*;
use crate::tracker::edit::closing;
use crate::tracker::query::twins::{self, Twins};

pub const EXAMPLE: &str = "duplicates --auto-merge";

/// List the unfinished beads that repeat another word for word
#[derive(clap::Args)]
pub struct Args {
    /// Close each as a duplicate of the first of its group
    #[arg(long)]
    auto_merge: bool,
    /// Close none, even with --auto-merge
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (tracker, merges) = (context.tracker()?, args.auto_merge && !args.dry_run);
    let groups = match merges {
        true => tracker.write(closing::close_twins)?,
        false => tracker.read(twins::twins)?,
    };
    let json = move |groups: &Vec<Twins>| {
        let mut json = json!({
            "duplicate_groups": groups.len(),
            "groups": groups.iter().map(group_json).collect::<Value>(),
        });
        if merges {
            let result =
                |group: &Twins| json!({"target": group.original.id(), "closed": copy_ids(group)});
            json["merge_results"] = groups.iter().map(result).collect();
        }
        json
    };
    Ok(Report::new(groups, json, move |groups, page| {
        let lines = |group: &Twins| {
            let remark = format!("is repeated by {}", copy_ids(group).join(", "));
            (rows::cells(&group.original), vec![remark])
        };
        page.annotated_table(rows::ALIGNED, groups.iter().map(lines).collect());
        match groups.iter().map(|group| group.copies.len()).sum() {
            0 => page.line("No duplicates."),
            count if merges => page.done(format!("Closed {}", counted(count, "duplicate"))),
            count => page.aside(&format!(
                "--auto-merge closes {}.",
                counted(count, "duplicate")
            )),
        }
    }))
}

fn copy_ids(group: &Twins) -> Vec<&str> {
    group.copies.iter().map(Bead::id).collect()
}

fn group_json(group: &Twins) -> Value {
    let entry = |bead: &Bead| {
        json!({
            "id": bead.id(), "title": bead.title(), "status": bead.status(), "priority": bead.priority(),
            "is_merge_target": bead.key == group.original.key,
        })
    };
    json!({
        "title": group.original.title(),
        "issues": std::iter::once(&group.original).chain(&group.copies).map(entry).collect::<Value>(),
        "suggested_target": group.original.id(),
        "suggested_sources": copy_ids(group),
    })
}
