//! `mol progress`.

use super::current::chosen;
use crate::cli::commands::prelude::*;
use crate::cli::render::molecule::about;
use crate::tracker::query::details;

pub fn run(id: Option<String>, context: &Context<'_>) -> Result<Report> {
    let detail = context.tracker()?.read(|view| {
        match chosen(view, id.as_deref(), None)?.into_iter().next() {
            Some(molecule) => details::detail(view, molecule.root),
            None => Code::NotFound.fail(
                "you have no molecule in progress",
                "Name one: git bd mol progress ID",
            ),
        }
    })?;
    let (root, total, completed) = (
        &detail.row.bead,
        detail.children().count(),
        detail
            .children()
            .filter(|child| child.is_finished())
            .count(),
    );
    let active: Vec<&str> = detail
        .children()
        .filter(|child| child.status() == "in_progress")
        .map(Bead::id)
        .collect();
    let fields = json!({
        "total": total,
        "completed": completed,
        "in_progress": active.len(),
        "current_step_id": active.first().unwrap_or(&""),
        "percent": (total > 0).then(|| 100.0 * completed as f64 / total as f64),
    });
    let line = format!(
        "{}  {}  {completed}/{total} done, {} in progress  {}",
        root.id(),
        rows::bar(completed, total),
        active.len(),
        root.title()
    );
    Ok(Report::said(about(root, fields), page::one_line(&line)))
}
