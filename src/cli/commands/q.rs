use super::prelude::*;
use crate::model::vocabulary;
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::query::look_alikes;

pub const EXAMPLE: &str = "q Fix the login page -p 1";

/// Make a bead quickly, and print only its id
#[derive(clap::Args)]
pub struct Args {
    /// The title
    #[arg(required = true)]
    words: Vec<String>,
    /// 0-4 or P0-P4, where 0 is the most urgent
    #[arg(short, long, default_value = "2")]
    priority: String,
    /// The type
    #[arg(short = 't', long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Labels
    #[arg(short, long, alias = "label", value_delimiter = ',')]
    labels: Vec<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (title, priority) = (
        Some(args.words.join(" ")),
        Some(vocabulary::priority(&args.priority)?),
    );
    let fields = Changes {
        title,
        priority,
        issue_type: args.kind,
        add_labels: flags::items(&args.labels),
        ..Changes::default()
    };
    let new = NewBead {
        fields,
        ..NewBead::default()
    };
    let bead = context.write(|tx| {
        let (bead, _) = create::create(tx, &new)?;
        look_alikes::note_for_new(tx, &bead).map(|()| bead)
    })?;
    Ok(Report::said(bead.id().into(), bead.id()))
}
