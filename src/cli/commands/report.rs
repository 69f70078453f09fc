use super::prelude::*;
use crate::tracker::edit::comments::{self, CommentRequest};

pub const EXAMPLE: &str = "report app-a1b2 \"Progress: 60%, the parser is done\"\nreport app-a1b2 \"Question: which port?\"";

/// Comment on your work; Progress:, Blocked:, Question:, Answer: and Output: are understood
#[derive(clap::Args)]
pub struct Args {
    id: String,
    #[command(flatten)]
    text: flags::TextSource,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let request = CommentRequest {
        id: args.id,
        text: args.text.read()?,
        author: None,
    };
    let (bead, comment) = context.write(|tx| comments::add(tx, &request))?;
    Ok(Report::done(
        comment.to_json(bead.id()),
        [format!("Reported on {}", bead.id())],
    ))
}
