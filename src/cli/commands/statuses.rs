use super::prelude::*;
use crate::model::Category;
use crate::model::vocabulary::STATUSES;

pub const EXAMPLE: &str = "statuses";

/// List the statuses that a bead can have
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context<'_>) -> Result<Report> {
    let built_in = || {
        STATUSES.iter().map(|(name, category, meaning)| {
            json!({
                "name": name,
                "category": category,
                "description": meaning,
            })
        })
    };
    Ok(Report::new(
        context
            .tracker()?
            .read(|view| Ok(view.settings.custom_statuses()))?,
        move |custom| {
            let custom = custom
                .iter()
                .map(|(name, category)| json!({"name": name, "category": category}));
            json!({
                "built_in_statuses": built_in().collect::<Value>(),
                "custom_statuses": custom.collect::<Value>(),
            })
        },
        |custom, page| {
            let all = STATUSES
                .iter()
                .copied()
                .chain(custom.iter().map(|(name, category)| {
                    (name.as_str(), category.as_str(), custom_meaning(category))
                }));
            page.table(
                "",
                2,
                all.map(|(name, category, meaning)| {
                    vec![
                        (page::ID, name.into()),
                        (page::FAINT, category.into()),
                        (page::PLAIN, meaning.into()),
                    ]
                }),
            );
            page.line("\nAdd your own with: git bd config set status.custom NAME,NAME:done");
        },
    ))
}

fn custom_meaning(category: &str) -> &'static str {
    match Category::parse(category) {
        Some(Category::Active) => "Custom; like open",
        Some(Category::Done) => "Custom; like closed",
        Some(Category::Frozen) => "Custom; like deferred",
        Some(Category::Wip) | None => "Custom; unfinished, and never ready",
    }
}
