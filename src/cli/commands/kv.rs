use super::prelude::*;
use crate::tracker::edit::remembering;
use crate::tracker::query::memories;

pub const EXAMPLE: &str = "kv set deploy.target staging\nkv get deploy.target";

/// Keep small values that every clone shares
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Store a value
    Set { key: String, value: String },
    /// Print a value
    Get { key: String },
    /// Remove a value
    Clear { key: String },
    /// Print the values, memories among them
    List {
        /// Only those whose key or value contains this
        text: Option<String>,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    match args.action {
        Action::Set { key, value } => {
            context.write_to(&tracker, |tx| {
                remembering::set_value(tx, &key, Some(&value))
            })?;
            Ok(Report::done(
                json!({"key": key, "value": value}),
                [format!("Set {key}")],
            ))
        }
        Action::Clear { key } => {
            context.write_to(&tracker, |tx| remembering::set_value(tx, &key, None))?;
            Ok(Report::done(
                json!({"key": key, "deleted": "true"}),
                [format!("Cleared {key}")],
            ))
        }
        Action::Get { key } => {
            let value = tracker
                .read(memories::values)?
                .into_iter()
                .find(|(stored, _)| *stored == key);
            found(&key, value.map(|(_, value)| value), "kv list")
        }
        Action::List { text } => Ok(matching(
            tracker.read(memories::values)?,
            text.as_deref(),
            "No values.",
        )),
    }
}

/// One value. `listing` is the command that shows which there are.
pub fn found(key: &str, value: Option<String>, listing: &str) -> Result<Report> {
    match value {
        Some(value) => Ok(Report::said(
            json!({"key": key, "value": value, "found": true}),
            value + "\n",
        )),
        None => Code::NotFound.fail(
            format!("nothing is stored under {key:?}"),
            format!("`git bd {listing}` shows the keys."),
        ),
    }
}

pub fn matching(
    mut entries: Vec<(String, String)>,
    text: Option<&str>,
    empty: &'static str,
) -> Report {
    let text = text.unwrap_or_default().to_lowercase();
    entries.retain(|(key, value)| {
        [key, value]
            .iter()
            .any(|part| part.to_lowercase().contains(&text))
    });
    Report::map(entries, empty)
}
