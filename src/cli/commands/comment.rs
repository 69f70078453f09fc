use super::prelude::*;
use crate::tracker::edit::comments::{self, CommentRequest};

pub const EXAMPLE: &str = "comment app-a1b2 \"The cookie expires too early\"";

/// Add a comment to a bead
#[derive(clap::Args)]
pub struct Args {
    id: String,
    #[command(flatten)]
    text: flags::TextSource,
    /// Who wrote it [default: the actor]
    #[arg(short, long, value_name = "NAME")]
    author: Option<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let request = CommentRequest {
        id: args.id,
        text: args.text.read()?,
        author: args.author,
    };
    let (bead, comment) = context.write(|tx| comments::add(tx, &request))?;
    Ok(Report::done(
        comment.to_json(bead.id()),
        [format!("Comment added to {}", bead.id())],
    ))
}
