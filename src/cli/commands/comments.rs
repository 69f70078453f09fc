use super::comment;
use super::prelude::*;
use crate::cli::output::page::Page;
use crate::model::Comment;

pub const EXAMPLE: &str = "comments app-a1b2\ncomments add app-a1b2 \"Looks right to me\"";

/// List a bead's comments, oldest first
#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
pub struct Args {
    #[arg(required = true)]
    id: Option<String>,
    /// Accepted for bd's scripts, and ignored: text always has local times
    #[arg(long, hide_short_help = true)]
    local_time: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a comment
    Add(comment::Args),
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    if let Some(Action::Add(args)) = args.action {
        return comment::run(args, context);
    }
    let found = context.tracker()?.read(|view| {
        let bead = view.find(args.id.as_deref().unwrap_or_default())?;
        Ok((bead.id().to_owned(), view.comments(&bead)?))
    })?;
    Ok(Report::new(
        found,
        |(id, comments)| comments.iter().map(|comment| comment.to_json(id)).collect(),
        |(id, comments), page| match comments.is_empty() {
            true => page.line(format!("No comments on {id}.")),
            false => write(page, "", comments),
        },
    ))
}

pub fn write(page: &mut Page, indent: &str, comments: &[Comment]) {
    for comment in comments {
        page.table(
            indent,
            0,
            [vec![
                (page::STRONG, comment.author().into()),
                (page::FAINT, rows::when(comment.created())),
            ]],
        );
        page.block(&format!("{indent}  "), comment.text());
    }
}
