use super::prelude::*;
use crate::model::vocabulary::TYPES;

pub const EXAMPLE: &str = "types";

/// List the types that a bead can have
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context<'_>) -> Result<Report> {
    Ok(Report::new(
        context
            .tracker()?
            .read(|view| Ok(view.settings.custom_types()))?,
        |custom| {
            json!({
                "core_types": TYPES.iter().map(|(name, meaning)| json!({"name": name, "description": meaning})).collect::<Value>(),
                "custom_types": custom,
            })
        },
        |custom, page| {
            let all = TYPES
                .iter()
                .copied()
                .chain(custom.iter().map(|name| (name.as_str(), "Custom")));
            page.table(
                "",
                1,
                all.map(|(name, meaning)| {
                    vec![(page::ID, name.into()), (page::PLAIN, meaning.into())]
                }),
            );
            page.line("\nAdd your own with: git bd config set types.custom NAME,NAME");
        },
    ))
}
