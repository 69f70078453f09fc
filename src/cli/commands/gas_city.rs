use std::path::Path;

use super::init::from_bd;
use super::prelude::*;
use crate::cli::args::sources;
use crate::cli::environment;
use crate::external::git;
use crate::gas_city;
use crate::tracker::install::init::{self, InitRequest};

pub const EXAMPLE: &str = "gas-city ready";

/// Answer Gas City, as its `exec:` provider; `git bd setup gas-city` gives the path to name
///
/// The operations are init DIR PREFIX, create, get ID, update ID, close ID, reopen ID, delete ID, list, ready,
/// children ID, list-by-label LABEL LIMIT, set-metadata ID KEY, dep-add FROM TO TYPE, dep-remove FROM TO,
/// dep-list ID up|down, config-set KEY VALUE, health and probe. Any other exits 2. `list` takes --status=,
/// --assignee= and --type=, and leaves --limit= to Gas City. GC_STORE_ROOT names the repository.
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "OPERATION")]
    words: Vec<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let words: Vec<&str> = args.words.iter().map(String::as_str).collect();
    if let ["init", directory, prefix, ..] = words[..] {
        return start(Path::new(directory), prefix, context)
            .map(|()| Report::said(Value::Null, ""));
    }
    let open = || match ["GC_STORE_ROOT", "GC_RIG_ROOT", "GC_CITY_PATH"]
        .into_iter()
        .find_map(environment::variable)
    {
        Some(root) => context.tracker_in(Path::new(&root), false),
        None => context.tracker(),
    };
    Ok(
        match gas_city::operate(&words, open, || sources::read(sources::STDIN))? {
            Some(Value::Null) => Report::said(Value::Null, ""),
            Some(json) => Report::for_hook(json),
            None => Report::declined(),
        },
    )
}

/// A city need not be a git repository yet.
fn start(directory: &Path, prefix: &str, context: &Context<'_>) -> Result<()> {
    context.require_writable()?;
    if context
        .tracker_in(directory, false)
        .is_err_and(|error| Code::of(&error) == Code::NoRepository)
    {
        git::ask(&["init", "--quiet", "--", &directory.to_string_lossy()]);
    }
    let mut tracker = context.tracker_in(directory, false)?;
    let request = InitRequest {
        prefix: Some(prefix.to_owned()).filter(|prefix| !prefix.is_empty()),
        ..InitRequest::default()
    };
    let seed = from_bd::seed(&tracker, false)?;
    init::init(&mut tracker, &request, &seed).map(drop)
}
