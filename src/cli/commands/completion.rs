use super::prelude::*;
use crate::cli::help::completion::{self, Shell};

pub const EXAMPLE: &str = "completion bash";

/// Print a shell's completion script; `git bd setup shell` installs them all
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    #[arg(required_unless_present = "words")]
    shell: Option<Shell>,
    /// Print what could complete the last of the words after --, as the scripts do
    #[arg(long, conflicts_with = "shell")]
    words: bool,
    #[arg(last = true, requires = "words", value_name = "WORDS")]
    typed: Vec<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    if let Some(script) = args.shell.map(Shell::script) {
        return Ok(Report::said(json!({"script": script}), script));
    }
    let found = completion::candidates(&args.typed, context)?;
    let lines: Vec<String> = found
        .iter()
        .map(|(word, help)| format!("{word}\t{help}"))
        .collect();
    Ok(Report::said(
        found
            .iter()
            .map(|(word, help)| json!({"word": word, "help": help}))
            .collect(),
        lines.join("\n"),
    ))
}
