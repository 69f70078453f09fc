//! Free text: the rest of the command line, a file or standard input.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::args::sources;

#[derive(clap::Args)]
pub struct TextSource {
    /// The text; several words are joined
    #[arg(value_name = "TEXT")]
    words: Vec<String>,
    /// Read the text from a file
    #[arg(short, long, conflicts_with = "words")]
    file: Option<PathBuf>,
    /// Read the text from standard input
    #[arg(long, conflicts_with_all = ["words", "file"])]
    stdin: bool,
}

impl TextSource {
    pub fn read(&self) -> Result<String> {
        match &self.file {
            Some(file) => sources::read_field(file),
            None if self.stdin => sources::read_field(sources::STDIN),
            None => Ok(self.words.join(" ")),
        }
    }
}
