//! Arguments as bd accepts them, rearranged into what clap expects.
//!
//! Only the named command's parser is built: building them all would cost more than most commands
//! do.

use std::collections::HashMap;
use std::ffi::OsString;

use anyhow::Result;
use clap::{Arg, ArgAction, Args, Command};

use crate::cli::commands::{self, Spec};
use crate::cli::globals::Globals;
use crate::cli::{environment, help};
use crate::model::{Code, read_switch};

pub struct Invocation {
    args: Vec<OsString>,
    /// Known before parsing, so that a usage error too comes in the form asked for.
    pub wants_json: bool,
}

/// The command named, a parser that knows it, and the arguments for that parser.
pub struct Prepared {
    pub spec: Option<&'static Spec>,
    pub typed_name: String,
    pub parser: Command,
    pub args: Vec<String>,
    pub warnings: Vec<String>,
}

impl Invocation {
    pub fn new(args: impl Iterator<Item = OsString>) -> Invocation {
        let args: Vec<OsString> = args.collect();
        let own: Vec<_> = args.iter().take_while(|arg| *arg != "--").collect();
        let flagged = own.iter().any(|arg| {
            ["--json", "--json=true", "--format=json"]
                .iter()
                .any(|flag| arg == flag)
        });
        let wants_json = flagged
            || own
                .windows(2)
                .any(|pair| pair[0] == "--format" && pair[1] == "json")
            || environment::switch("BD_JSON");
        Invocation { args, wants_json }
    }

    pub fn prepare(self) -> Result<Prepared> {
        let text = |arg: OsString| {
            arg.into_string().map_err(|arg| {
                Code::Usage.error(
                    format!("the argument {arg:?} is not UTF-8"),
                    "Pass text as UTF-8.",
                )
            })
        };
        let args = self
            .args
            .into_iter()
            .map(text)
            .collect::<Result<Vec<_>>>()?;
        let root = root();
        let name = command_name(&root, &args);
        let spec = name
            .map(|name| commands::find(name).ok_or_else(|| help::unknown_command(name)))
            .transpose()?;
        let typed_name = name.cloned().unwrap_or_default();
        let parser = root.subcommands(spec.map(Spec::parser));
        let json_by_default =
            environment::switch("BD_JSON") && !args.iter().any(|arg| arg == "--json=false");
        let mut args = rearrange(&parser, args)?;
        let warnings = overridden_values(&parser, &args);
        if json_by_default {
            args.insert(0, "--json".into());
        }
        Ok(Prepared {
            spec,
            typed_name,
            parser,
            args,
            warnings,
        })
    }
}

/// The parser of the global flags alone.
pub fn root() -> Command {
    let command = Command::new("git-bd")
        .bin_name("git bd")
        .no_binary_name(true)
        .disable_help_subcommand(true);
    Globals::augment_args(command.args_override_self(true))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(None)
}

fn takes_value(arg: &Arg) -> bool {
    arg.get_action().takes_values() && !arg.is_require_equals_set()
}

/// The first word that is neither a flag nor the value of a global one.
fn command_name<'a>(root: &Command, args: &'a [String]) -> Option<&'a String> {
    let awaits_value = |arg: &str| {
        let mut valued = root.get_arguments().filter(|flag| takes_value(flag));
        match arg.strip_prefix("--") {
            Some(long) => long == "format" || valued.any(|flag| has_long_name(flag, long)),
            None => valued
                .any(|flag| arg.find(|letter| has_short_name(flag, letter)) == Some(arg.len() - 1)),
        }
    };
    let mut words = args.iter();
    loop {
        match words.next() {
            Some(flag) if flag.starts_with('-') && awaits_value(flag) => drop(words.next()),
            Some(flag) if flag.starts_with('-') => {}
            name => return name,
        }
    }
}

/// Puts subcommands first, then flags joined to their values, then the other words. That lets flags
/// go anywhere, values start with `-`, and switches take `=false`.
fn rearrange(root: &Command, args: Vec<String>) -> Result<Vec<String>> {
    let (mut path, mut flags, mut words) = (Vec::new(), Vec::new(), Vec::new());
    let mut commands = vec![root];
    let mut args = args.into_iter();
    let mut separated = false;
    while let Some(arg) = args.next() {
        let known = || {
            commands
                .iter()
                .rev()
                .flat_map(|command| command.get_arguments())
        };
        let (name, attached) = arg
            .split_once('=')
            .map_or((arg.as_str(), None), |(name, value)| (name, Some(value)));
        if arg == "--" {
            separated = true;
            break;
        } else if let Some(long) = name.strip_prefix("--").filter(|long| is_flag_like(long)) {
            let flag = known().find(|flag| has_long_name(flag, long));
            let wants_value = long == "format" || flag.is_some_and(takes_value);
            let value = attached
                .map(str::to_owned)
                .or_else(|| wants_value.then(|| args.next()).flatten());
            match (long, value) {
                ("format", Some(format)) if format == "json" => flags.push("--json".into()),
                ("format", Some(format)) if format == "text" => {}
                (_, Some(value)) if flag.is_some_and(|flag| !flag.get_action().takes_values()) => {
                    flags.extend(switched(name, &value)?);
                }
                (_, Some(value)) => flags.push(format!("{name}={value}")),
                (_, None) => flags.push(arg),
            }
        } else if let Some(letters) = arg
            .strip_prefix('-')
            .filter(|letters| letters.starts_with(|first: char| first.is_ascii_alphabetic()))
        {
            let short = |letter| known().find(|flag| has_short_name(flag, letter));
            match letters
                .char_indices()
                .find(|(_, letter)| short(*letter).is_none_or(takes_value))
            {
                Some((at, letter)) if short(letter).is_some() && at + 1 == letters.len() => {
                    flags.push(
                        args.next()
                            .map_or(arg.clone(), |value| format!("{arg}={value}")),
                    );
                }
                Some((_, '=')) => flags.extend(switched(name, attached.unwrap_or_default())?),
                Some((_, letter))
                    if short(letter).is_none() && arg.contains(char::is_whitespace) =>
                {
                    words.push(arg)
                }
                _ => flags.push(arg),
            }
        } else if let Some(command) = commands
            .last()
            .and_then(|command| command.find_subcommand(&arg))
            .filter(|_| words.is_empty())
        {
            commands.push(command);
            path.push(arg);
        } else {
            words.push(arg);
        }
    }
    path.append(&mut flags);
    let dashed = words
        .iter()
        .any(|word| word.starts_with('-') && word != "-");
    path.extend(
        dashed
            .then(|| "--".into())
            .into_iter()
            .chain(words)
            .chain((separated && !dashed).then(|| "--".into()))
            .chain(args),
    );
    Ok(path)
}

/// A warning for each flag that takes one value and was given several, since only the last of those
/// counts. Global flags are left out: wrappers set those, and mean them to be overridden. `args`
/// have been through [`rearrange`].
fn overridden_values(root: &Command, args: &[String]) -> Vec<String> {
    let (mut command, mut given, mut warnings) = (root, HashMap::new(), Vec::new());
    for arg in args.iter().take_while(|arg| *arg != "--") {
        let Some((name, value)) = arg.split_once('=').filter(|_| arg.starts_with('-')) else {
            command = command.find_subcommand(arg).unwrap_or(command);
            continue;
        };
        let is_named = |flag: &&Arg| match name.strip_prefix("--") {
            Some(long) => has_long_name(flag, long),
            None => name.ends_with(|letter| has_short_name(flag, letter)),
        };
        let Some(flag) = command.get_arguments().find(is_named) else {
            continue;
        };
        if matches!(flag.get_action(), ArgAction::Set)
            && given
                .insert(flag.get_id(), value)
                .is_some_and(|earlier| earlier != value)
        {
            warnings.push(format!(
                "{name} takes one value, so only the last that was given counts"
            ));
        }
    }
    warnings
}

fn has_long_name(flag: &Arg, long: &str) -> bool {
    flag.get_long() == Some(long)
        || flag
            .get_all_aliases()
            .is_some_and(|aliases| aliases.contains(&long))
}

fn has_short_name(flag: &Arg, letter: char) -> bool {
    flag.get_short() == Some(letter)
        || flag
            .get_all_short_aliases()
            .is_some_and(|aliases| aliases.contains(&letter))
}

/// Text such as `-- and so on` or `--- notes` is a word, not a flag.
fn is_flag_like(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && !name.contains(char::is_whitespace)
}

fn switched(flag: &str, value: &str) -> Result<Option<String>> {
    match read_switch(value) {
        Some(on) => Ok(on.then(|| flag.to_owned())),
        None => Code::Usage.fail(
            format!("{flag} is a switch, and {value:?} is neither true nor false"),
            format!("Write {flag} or {flag}=false."),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::help::manual;

    /// Each argument's values, as clap reads a command line. Required ones may be missing.
    fn reading(line: Vec<String>) -> Vec<(String, Vec<OsString>)> {
        let Prepared { parser, args, .. } = Invocation::new(line.into_iter().map(Into::into))
            .prepare()
            .unwrap();
        let matches = parser
            .ignore_errors(true)
            .try_get_matches_from(args)
            .unwrap();
        let levels = std::iter::successors(Some(&matches), |level| Some(level.subcommand()?.1));
        let mut values = Vec::new();
        for level in levels {
            for id in level.ids() {
                let raw = level.get_raw(id.as_str()).into_iter().flatten();
                values.push((id.to_string(), raw.map(Into::into).collect()));
            }
        }
        values.sort();
        values
    }

    fn spellings(flag: &Arg) -> Vec<String> {
        let longs = flag
            .get_long()
            .into_iter()
            .chain(flag.get_all_aliases().unwrap_or_default());
        let shorts = flag
            .get_short()
            .into_iter()
            .chain(flag.get_all_short_aliases().unwrap_or_default());
        longs
            .map(|long| format!("--{long}"))
            .chain(shorts.map(|short| format!("-{short}")))
            .collect()
    }

    fn sample(arg: &Arg, usual: &str) -> String {
        let allowed = arg.get_possible_values();
        allowed
            .first()
            .map_or(usual, |value| value.get_name())
            .to_owned()
    }

    #[test]
    fn each_spelling_of_a_flag_reads_the_same_before_and_after_the_positional_arguments() {
        let (root, mut tried) = (root(), 0);
        for (name, command) in commands::all().flat_map(|spec| manual::family("", &spec.parser())) {
            let path: Vec<String> = name.split_whitespace().map(Into::into).collect();
            let words: Vec<String> = command
                .get_positionals()
                .map(|arg| sample(arg, "1"))
                .collect();
            let globals = root.get_arguments().filter(|flag| flag.is_global_set());
            for flag in command.get_arguments().chain(globals) {
                let spellings = spellings(flag);
                if spellings.len() < 2 {
                    continue;
                }
                let value = takes_value(flag).then(|| sample(flag, "3"));
                let joined = value.iter().fold(spellings[0].clone(), |flag, value| {
                    format!("{flag}={value}")
                });
                let expected = reading([&path[..], &[joined], &words].concat());
                for spelling in spellings {
                    let given: Vec<String> = [spelling].into_iter().chain(value.clone()).collect();
                    let mut orders = vec![[&path, &given, &words], [&path, &words, &given]];
                    if flag.is_global_set() {
                        orders.push([&given, &path, &words]);
                    }
                    for order in orders {
                        let line: Vec<String> = order.into_iter().flatten().cloned().collect();
                        assert_eq!(reading(line.clone()), expected, "{line:?}");
                        tried += 1;
                    }
                }
            }
        }
        assert!(tried > 1000);
    }
}
