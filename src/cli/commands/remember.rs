use super::prelude::*;
use crate::tracker::edit::remembering::{self, RememberRequest, Remembered};

pub const EXAMPLE: &str = "remember \"The tests need Postgres 15\" --key postgres";

/// Keep a lesson that every agent is told when it starts
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    text: flags::TextSource,
    /// Its name; a memory with the same one is replaced [default: a new one, from its first words]
    #[arg(long)]
    key: Option<String>,
    /// Stop telling it at this date, such as 2027-03-01 or +2w
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let request = RememberRequest {
        text: args.text.read()?,
        key: args.key,
        until: args.until.map(|date| context.date(&date)).transpose()?,
    };
    let Remembered { key, replaced } = context.write(|tx| remembering::remember(tx, &request))?;
    let (action, verb) = if replaced {
        ("updated", "Updated")
    } else {
        ("remembered", "Remembered")
    };
    let mut json = json!({"key": key, "value": request.text, "action": action});
    let mut line = format!("{verb} {key}");
    if let Some(until) = request.until {
        json["expires_at"] = json!(until);
        line += &format!(" until {}", rows::when(until));
    }
    Ok(Report::done(json, [line]))
}
