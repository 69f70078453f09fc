//! The man pages. clap_mangen lists the flags; the rest follows git's own pages.

use anyhow::Result;
use clap::Command;

use super::manual::{description, examples, family, usages};
use crate::cli::args::argv;
use crate::cli::commands::{self, GROUPS, Spec};

/// The file name and text of each page.
pub fn all() -> Result<Vec<(String, String)>> {
    let top = argv::root().override_usage("git bd [COMMAND] [FLAGS]").long_about(concat!(
        env!("CARGO_PKG_DESCRIPTION"),
        "\n\nWith no command, it shows what is in progress, ready and blocked. \
             `git bd quickstart` is a short tutorial, and `git bd help COMMAND` explains one command."
    ));
    let commands = commands::all().flat_map(|spec| family("git bd", &spec.parser()));
    let file = |(words, command): (String, Command)| {
        Ok((
            format!("{}.1", words.replace(' ', "-")),
            page(&words, command)?,
        ))
    };
    [("git bd".to_owned(), top)]
        .into_iter()
        .chain(commands)
        .map(file)
        .collect()
}

/// A line that roff takes as text, whatever it holds.
fn line(text: &str) -> String {
    let text = text
        .replace('\\', "\\e")
        .replace('-', "\\-")
        .replace('\'', "\\(aq")
        .replace('`', "\\(ga");
    format!("\\&{text}\n")
}

fn entry(parent: &str, command: &Command) -> String {
    let about = command
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default();
    format!(
        ".TP\n.B {}{}",
        line(&format!("{parent}-{}(1)", command.get_name())),
        line(&about)
    )
}

fn page(words: &str, command: Command) -> Result<String> {
    let name = words.replace(' ', "-");
    let about = command
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default();
    let version = env!("CARGO_PKG_VERSION");
    // Hyphenation would break flags in two.
    let mut text = format!(
        ".TH {} 1 \"\" \"git-bd {version}\" \"Git Manual\"\n.nh\n.ad l\n",
        name.to_uppercase()
    );
    text += &format!(".SH NAME\n{name} \\- {}.SH SYNOPSIS\n", line(&about));
    text.extend(
        usages(words, &command)
            .iter()
            .map(|usage| line(usage) + ".br\n"),
    );
    let (first, more) = description(&command);
    text += &format!(".SH DESCRIPTION\n{}", line(&first));
    text.extend(
        more.iter()
            .map(|paragraph| format!(".PP\n{}", line(paragraph))),
    );

    let parent = words
        .rsplit_once(' ')
        .map(|(parent, _)| parent.replace(' ', "-"))
        .filter(|parent| parent != "git");
    let mut commands: String = command
        .get_subcommands()
        .map(|below| entry(&name, below))
        .collect();
    for (group, specs) in GROUPS.iter().filter(|_| parent.is_none()) {
        commands += &format!(".SS {group}\n");
        commands.extend(
            specs
                .iter()
                .map(Spec::parser)
                .map(|below| entry(&name, &below)),
        );
    }
    if !commands.is_empty() {
        text += &format!(".SH COMMANDS\n{commands}");
    }

    let examples: String = examples(&command)
        .iter()
        .map(|example| line(example))
        .collect();
    let explained = command.disable_help_flag(true).mut_args(|arg| {
        let is_bare = arg.get_help().is_none();
        arg.hide_short_help(false).hide(is_bare)
    });
    let mut options = Vec::new();
    clap_mangen::Man::new(explained).render_options_section(&mut options)?;
    text += &String::from_utf8(options)?;
    if !examples.is_empty() {
        text += &format!(".SH EXAMPLES\n.nf\n{examples}.fi\n");
    }
    text += ".SH SEE ALSO\n";
    text += &line(&match parent.as_deref() {
        None => "git(1)".to_owned(),
        Some("git-bd") => "git-bd(1), for the global flags".to_owned(),
        Some(parent) => format!("{parent}(1), and git-bd(1) for the global flags"),
    });
    Ok(text)
}
