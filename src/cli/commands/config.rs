use super::prelude::*;
use crate::tracker::install::settings;

pub const EXAMPLE: &str = "config set status.custom review,qa\nconfig list";

/// Read and change settings
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a setting; an unset one is empty
    Get { key: String },
    /// Change a setting
    Set { key: String, value: String },
    /// Change several settings at once
    SetMany {
        #[arg(required = true, value_name = "KEY=VALUE")]
        pairs: Vec<String>,
    },
    /// Remove a setting
    Unset { key: String },
    /// Print every setting
    List,
    /// Print every setting, and where it is kept
    Show,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let entry = |key: &str, value: &str| {
        json!({
            "key": key,
            "value": value,
            "location": settings::setting_location(key, value),
        })
    };
    let pairs = match &args.action {
        Action::Get { key } => {
            let value = tracker.read(|view| Ok(settings::setting(view, key)))?;
            return Ok(Report::said(entry(key, &value), value + "\n"));
        }
        Action::List => {
            return Ok(Report::map(
                tracker.read(|view| Ok(settings::all_settings(view)))?,
                "No settings.",
            ));
        }
        Action::Show => {
            return Ok(with_sources(
                tracker.read(|view| Ok(settings::all_settings(view)))?,
            ));
        }
        Action::Set { key, value } => vec![(key.clone(), value.clone())],
        Action::Unset { key } => vec![(key.clone(), String::new())],
        Action::SetMany { pairs } => pairs
            .iter()
            .map(|pair| flags::key_value(pair))
            .collect::<Result<_>>()?,
    };
    context
        .unchanged
        .set(!settings::configure(&tracker, &pairs)?);
    let mut entries = pairs.iter().map(|(key, value)| entry(key, value));
    let json = if matches!(args.action, Action::SetMany { .. }) {
        entries.collect()
    } else {
        entries.next().unwrap_or_default()
    };
    let line = |(key, value): &(String, String)| {
        if value.is_empty() {
            format!("Unset {key}")
        } else {
            format!("Set {key} = {value}")
        }
    };
    Ok(Report::done(json, pairs.iter().map(line)))
}

fn with_sources(all: Vec<(String, String)>) -> Report {
    let entry = |(key, value): &(String, String)| json!({"key": key, "value": value, "source": settings::setting_location(key, value)});
    let cells = |(key, value): &(String, String)| {
        vec![
            (page::ID, key.clone()),
            (page::FAINT, settings::setting_location(key, value).into()),
            (page::PLAIN, value.clone()),
        ]
    };
    Report::new(
        all,
        move |all| all.iter().map(entry).collect(),
        move |all, page| page.table("", 2, all.iter().map(cells)),
    )
}
