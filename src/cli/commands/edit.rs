use std::io::{IsTerminal, Write};

use super::prelude::*;
use crate::cli::args::sources;
use crate::cli::environment;
use crate::external::programs;
use crate::model::field;
use crate::model::shell_word;
use crate::tracker::edit::changes;

pub const EXAMPLE: &str = "edit app-a1b2 --notes";

/// Change a bead's description, or another of its texts, in your editor
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("field")))]
pub struct Args {
    id: String,
    /// Edit the description, as is the default
    #[arg(long, group = "field")]
    description: bool,
    /// Edit the title
    #[arg(long, group = "field")]
    title: bool,
    /// Edit the design notes
    #[arg(long, group = "field")]
    design: bool,
    /// Edit the notes
    #[arg(long, group = "field")]
    notes: bool,
    /// Edit the acceptance criteria
    #[arg(long, group = "field")]
    acceptance: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let choices = [
        (args.title, field::TITLE),
        (args.design, field::DESIGN),
        (args.notes, field::NOTES),
        (args.acceptance, field::ACCEPTANCE_CRITERIA),
    ];
    let field = choices
        .into_iter()
        .find(|(chosen, _)| *chosen)
        .map_or(field::DESCRIPTION, |(_, field)| field);
    let tracker = context.tracker()?;
    tracker.require_writable()?;
    let opened = tracker.read(|view| view.resolve(&args.id))?;
    let chosen = ["GIT_EDITOR", "VISUAL", "EDITOR"]
        .into_iter()
        .find_map(environment::variable)
        .or_else(|| tracker.repo().config("core.editor"));
    let Some(editor) = chosen.or_else(|| std::io::stdin().is_terminal().then(|| "vi".into()))
    else {
        return Code::Usage.fail(
            "there is no terminal to edit in",
            format!(
                "Use `git bd update {} --description TEXT`, or set EDITOR.",
                shell_word(opened.id())
            ),
        );
    };
    let old = opened.get(field);
    let mut file = tempfile::Builder::new()
        .prefix("git-bd-")
        .suffix(".md")
        .tempfile()?;
    writeln!(file, "{old}")?;
    let path = file.into_temp_path();
    programs::edit(&editor, &path)?;

    let saved = sources::read_field(&path).and_then(|new| {
        tracker.write(|tx| {
            let mut bead = tx.resolve(opened.key.as_str())?;
            let changed = new != old.trim_end_matches('\n')
                && changes::replace_text(tx, &mut bead, field, old, &new)?;
            Ok((bead, changed))
        })
    });
    let (bead, changed) = match saved {
        Ok(saved) => saved,
        Err(error) => {
            return Err(error.context(format!("your text is kept in {}", path.keep()?.display())));
        }
    };
    Ok(Report::done(
        json!(bead),
        [format!(
            "{} the {} of {}",
            if changed { "Updated" } else { "No change to" },
            field.name,
            bead.id()
        )],
    ))
}
