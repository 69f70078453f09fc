//! The command reference, and what the man pages share with it, from the same definitions as
//! `--help`.

use std::collections::BTreeMap;

use clap::{Arg, Command};

use crate::cli::args::argv;
use crate::cli::commands::{self, GROUPS, Spec};

/// The parser of every command at once, which is too slow to build for anything but help.
pub fn whole() -> Command {
    argv::root().subcommands(commands::all().map(Spec::parser))
}

/// A command and all below it, each with the words that name it.
pub fn family(words: &str, command: &Command) -> Vec<(String, Command)> {
    let name = format!("{words} {}", command.get_name());
    let below: Vec<_> = command
        .get_subcommands()
        .filter(|sub| !sub.is_hide_set())
        .flat_map(|sub| family(&name, sub))
        .collect();
    [(name, command.clone())].into_iter().chain(below).collect()
}

/// The ways to call a command.
pub fn usages(words: &str, command: &Command) -> Vec<String> {
    let usage = command.clone().bin_name(words).render_usage().to_string();
    usage
        .trim_start_matches("Usage:")
        .lines()
        .map(|line| line.trim().to_owned())
        .collect()
}

pub fn examples(command: &Command) -> Vec<String> {
    let text = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    text.lines()
        .skip(1)
        .map(|line| line.trim().to_owned())
        .collect()
}

/// What a command does: a sentence, then any further paragraphs.
pub fn description(command: &Command) -> (String, Vec<String>) {
    let text = command
        .get_long_about()
        .or(command.get_about())
        .map(ToString::to_string)
        .unwrap_or_default();
    let mut paragraphs = text.split("\n\n").map(str::to_owned);
    let aliases: String = command
        .get_visible_aliases()
        .map(|alias| format!(" Also `{alias}`."))
        .collect();
    (
        format!("{}.{aliases}", paragraphs.next().unwrap_or_default()),
        paragraphs.collect(),
    )
}

/// Text as Markdown shows it, outside its code spans too.
fn escaped(text: &str) -> String {
    let parts = text.split('`').enumerate().map(|(at, part)| match at % 2 {
        0 => part.replace('<', "\\<").replace('*', "\\*"),
        _ => part.to_owned(),
    });
    parts.collect::<Vec<_>>().join("`")
}

fn flag_line(arg: &Arg) -> String {
    let takes_value = arg.get_action().takes_values();
    let value = arg
        .get_value_names()
        .and_then(|names| names.first())
        .filter(|_| takes_value);
    let longs = arg
        .get_long_and_visible_aliases()
        .unwrap_or_default()
        .into_iter()
        .map(|long| format!("--{long}"));
    let names: Vec<String> = arg
        .get_short()
        .map(|short| format!("-{short}"))
        .into_iter()
        .chain(longs)
        .collect();
    let value = value.map(|value| {
        if arg.is_require_equals_set() {
            format!("[={value}]")
        } else {
            format!(" {value}")
        }
    });
    let name = names.join(", ") + &value.unwrap_or_default();
    let mut help = escaped(&arg.get_help().map(ToString::to_string).unwrap_or_default());
    let choices: Vec<String> = arg
        .get_possible_values()
        .iter()
        .map(|value| value.get_name().to_owned())
        .collect();
    if takes_value && !choices.is_empty() {
        help += &format!(" ({})", choices.join(", "));
    }
    if let Some(default) = arg
        .get_default_values()
        .first()
        .filter(|default| takes_value && !default.is_empty())
    {
        help += &format!(" [default: {}]", default.to_string_lossy());
    }
    format!("- `{}`: {}\n", name.trim(), help.trim())
}

/// The command reference, `docs/reference/commands.md`. Flags that have a heading in `--help` are
/// explained once, under that.
pub fn markdown() -> String {
    let mut text =
        String::from("# Commands\n\nThis page is the output of `git bd help --markdown`.\n\n");
    let mut shared: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (group, specs) in GROUPS {
        let links: Vec<String> = specs
            .iter()
            .map(|spec| format!("[{0}](#git-bd-{0})", spec.name))
            .collect();
        text += &format!("- **{group}:** {}\n", links.join(", "));
    }
    text += "\n## Global flags\n\n";
    text.extend(argv::root().get_arguments().map(flag_line));
    for (group, specs) in GROUPS {
        text += &format!("\n## {group}\n");
        for (words, command) in specs
            .iter()
            .flat_map(|spec| family("git bd", &spec.parser()))
        {
            text += &section(&words, &command, &mut shared);
        }
    }
    text.extend(
        shared
            .iter()
            .map(|(heading, lines)| format!("\n## {heading}\n\n{}", lines.concat())),
    );
    text
}

fn section(words: &str, command: &Command, shared: &mut BTreeMap<String, Vec<String>>) -> String {
    let is_subcommand = words.split(' ').count() > 3;
    let level = if is_subcommand { "####" } else { "###" };
    let (about, more) = description(command);
    let mut text = format!(
        "\n{level} {words}\n\n`{}`: {}\n",
        usages(words, command).join("` or `"),
        escaped(&about)
    );
    text.extend(
        more.iter()
            .map(|paragraph| format!("\n{}\n", escaped(paragraph))),
    );

    let (mut own, mut grouped) = (String::new(), BTreeMap::<&str, Vec<String>>::new());
    for arg in command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set() && arg.get_help().is_some())
    {
        let (line, Some((heading, long))) =
            (flag_line(arg), arg.get_help_heading().zip(arg.get_long()))
        else {
            own += &flag_line(arg);
            continue;
        };
        grouped
            .entry(heading)
            .or_default()
            .push(format!("--{long}"));
        let lines = shared.entry(heading.to_owned()).or_default();
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    own.extend(grouped.iter().map(|(heading, flags)| {
        format!(
            "- [{heading}](#{}): `{}`\n",
            heading.to_lowercase().replace(' ', "-"),
            flags.join(" ")
        )
    }));
    if !own.is_empty() {
        text += &format!("\n{own}");
    }
    if !is_subcommand {
        text += &format!("\n```sh\n{}\n```\n", examples(command).join("\n"));
    }
    text
}
