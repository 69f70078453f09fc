use std::path::{Path, PathBuf};

use super::prelude::*;
use crate::agent::links::{self, Link};
use crate::agent::setup::{Options, Place, Rewrite, TARGETS, Target};
use crate::cli::help::shell_setup::{self, Task};
use crate::tracker::engine::watchers;
use crate::tracker::install::beads_folder;

pub const EXAMPLE: &str = "setup claude --stop-gate\nsetup shell\nsetup bd";

/// Connect an agent, your shell or one of bd's clients
#[derive(clap::Args)]
pub struct Args {
    /// An agent; `agents` for AGENTS.md alone; `bd` for what bd's clients need; `gas-city` for
    /// its provider; `shell` for man pages and completions
    #[arg(value_parser = names(), required_unless_present = "list")]
    target: Option<String>,
    /// Fail unless it is set up
    #[arg(long, group = "mode")]
    check: bool,
    /// Take it out again
    #[arg(long, group = "mode")]
    remove: bool,
    /// Print what would be added to each file, and write nothing
    #[arg(long, group = "mode")]
    print: bool,
    /// List the targets
    #[arg(long, group = "mode", conflicts_with = "target")]
    list: bool,
    /// Also run `git bd finish` when the agent stops
    #[arg(long)]
    stop_gate: bool,
    /// Take bd's hook entries and instruction blocks out of this agent's files
    #[arg(long, conflicts_with = "mode")]
    replace_bd: bool,
    /// Add only the hooks and allow rules, in your home directory, for every project
    #[arg(long)]
    global: bool,
    /// Set up this project, as is the default
    #[arg(long, conflicts_with = "global")]
    project: bool,
}

fn names() -> Vec<&'static str> {
    TARGETS
        .iter()
        .map(|target| target.name)
        .chain(["bd", "gas-city", "shell"])
        .collect()
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let Some(name) = args.target.as_deref() else {
        return Ok(Report::said(json!(names()), names().join("\n")));
    };
    let target = TARGETS.iter().find(|target| target.name == name);
    if args.stop_gate && !target.is_some_and(Target::has_stop_gate) {
        return Code::Usage.fail(
            format!("--stop-gate does not apply to {name}"),
            "Use it with claude, codex, gemini, cursor or copilot.",
        );
    }
    if args.replace_bd && target.is_none() {
        return Code::Usage.fail(
            format!("--replace-bd does not apply to {name}"),
            "Use it with an agent, or with `git bd init`.",
        );
    }
    match target {
        Some(target) => agent(target, &args, context),
        None if name == "shell" => {
            let tasks = [
                (args.check, Task::Check),
                (args.remove, Task::Remove),
                (args.print, Task::Print),
            ];
            shell_setup::run(
                tasks
                    .into_iter()
                    .find_map(|(given, task)| given.then_some(task))
                    .unwrap_or(Task::Install),
                context,
            )
        }
        None if args.print || args.global => Code::Usage.fail(
            format!("--print and --global do not apply to {name}"),
            "Leave them out.",
        ),
        None if name == "gas-city" => link_provider(&args, context),
        None => link_bd(&args, context),
    }
}

fn agent(target: &Target, args: &Args, context: &Context<'_>) -> Result<Report> {
    let name = target.name;
    let options = Options {
        remove: args.remove,
        stop_gate: args.stop_gate,
        replace_bd: args.replace_bd,
        ..Options::default()
    };
    let top = match (args.global, args.print) {
        (true, _) => std::env::home_dir(),
        (false, true) => Some(PathBuf::new()),
        (false, false) => context.tracker()?.repo().work_dir(),
    };
    let top = top.ok_or_else(|| {
        Code::NoRepository.error(
            "there is no directory to set up",
            "Run this in a working tree.",
        )
    })?;
    let place = if args.global {
        Place::Home
    } else {
        Place::Project(&top)
    };
    let mut rewrites = target.rewrites(
        place,
        Options {
            from_nothing: args.print,
            ..options
        },
    )?;
    if args.global && !target.has_stop_gate() {
        return Code::Usage.fail(
            format!("{name} has no hooks to add for every project"),
            "Leave out --global.",
        );
    }
    if args.print {
        return Ok(printed(name, &top, place, rewrites));
    }
    for warning in rewrites.iter().filter_map(|file| file.warning.clone()) {
        context.notes.add(warning);
    }
    rewrites.retain(Rewrite::changes);
    let mut listed = names_below(&top, &rewrites);
    if args.check && !listed.is_empty() {
        let flags = [(args.stop_gate, " --stop-gate"), (args.global, " --global")];
        let flags: String = flags
            .into_iter()
            .filter_map(|(given, flag)| given.then_some(flag))
            .collect();
        let essentials = target.rewrites(
            place,
            Options {
                essentials: true,
                ..options
            },
        )?;
        if essentials.iter().any(Rewrite::changes) {
            return Code::NotFound.fail(
                format!(
                    "{name} is not set up, or is out of date, in {}",
                    in_words(&listed, place)
                ),
                format!("Run `git bd setup {name}{flags}`."),
            );
        }
        context.notes.add(format!(
            "`git bd setup {name}{flags}` would add more to {}",
            in_words(&listed, place)
        ));
        listed.clear();
    }
    if !args.check {
        context.require_writable()?;
        for file in &rewrites {
            file.apply()?;
        }
    }
    if !args.check && !args.remove {
        if let Some(advice) = target.advice {
            context.notes.add(advice);
        }
        if name == "codex" && rewrites.iter().any(Rewrite::is_too_long_for_codex) {
            context
                .notes
                .add("Codex reads only 32 KiB of AGENTS.md; move the git-bd block nearer its top");
        }
        let leftovers = names_below(&top, &target.leftovers(place));
        if !leftovers.is_empty() {
            context.notes.add(format!(
                "bd's instructions or hooks are still in {}; --replace-bd takes them out",
                in_words(&leftovers, place)
            ));
        }
    }
    let files = in_words(&listed, place);
    let line = match (listed.is_empty(), args.remove) {
        (true, false) => format!("{name} is set up"),
        (true, true) => format!("{name} was not set up"),
        (false, false) => format!("Set up {name} in {files}"),
        (false, true) => format!("Removed the set-up of {name} from {files}"),
    };
    Ok(Report::done(
        json!({"target": name, "installed": !args.remove, "changed": listed}),
        [line],
    ))
}

pub fn name_below(top: &Path, path: &Path) -> String {
    path.strip_prefix(top).unwrap_or(path).display().to_string()
}

fn names_below(top: &Path, files: &[Rewrite]) -> Vec<String> {
    files
        .iter()
        .map(|file| name_below(top, &file.path))
        .collect()
}

/// Names from [`names_below`], so that a file at home is not taken for the project's.
fn in_words(names: &[String], place: Place<'_>) -> String {
    let top = Path::new(match place {
        Place::Home => "~",
        Place::Project(_) => "",
    });
    let paths = names
        .iter()
        .map(|name| top.join(name).display().to_string());
    paths.collect::<Vec<_>>().join(", ")
}

fn printed(name: &str, top: &Path, place: Place<'_>, files: Vec<Rewrite>) -> Report {
    let files = files
        .into_iter()
        .map(|file| (name_below(top, &file.path), file.new.unwrap_or_default()));
    let files: Vec<_> = files.collect();
    let text: Vec<String> = files
        .iter()
        .map(|(path, text)| {
            format!(
                "==> {}\n{text}",
                in_words(std::slice::from_ref(path), place)
            )
        })
        .collect();
    Report::said(
        json!({"target": name, "files": files.into_iter().collect::<Value>()}),
        text.join("\n"),
    )
}

fn link_provider(args: &Args, context: &Context<'_>) -> Result<Report> {
    let (link, path) = (Link::GAS_CITY, Link::GAS_CITY.path()?);
    if !args.check {
        context.require_writable()?;
    }
    if args.remove {
        link.remove()?;
    } else if !args.check && !link.add()? {
        return Code::AlreadyExists.fail(
            format!("{} is another program", path.display()),
            "Remove it first.",
        );
    } else if !link.is_ours() {
        return Code::NotFound.fail(
            format!("{} is missing", path.display()),
            "Run `git bd setup gas-city`.",
        );
    }
    let line = match args.remove {
        true => format!("Removed {}", path.display()),
        false => format!(
            "In city.toml, under [beads], set provider = {:?}",
            format!("exec:{}", path.display())
        ),
    };
    Ok(Report::done(
        json!({"target": args.target, "link": path, "linked": link.is_ours()}),
        [line],
    ))
}

fn link_bd(args: &Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let (link, folder) = (Link::BD.path()?, watchers::beads_folder(&tracker));
    let line = if args.remove {
        beads_folder::remove(&tracker)?;
        Link::BD.remove()?;
        "Removed the bd link and the .beads folder".to_owned()
    } else if args.check {
        if !Link::BD.is_ours() || !beads_folder::exists(&tracker) {
            return Code::NotFound.fail(
                "the bd link or the .beads folder is missing",
                "Run `git bd setup bd`.",
            );
        }
        "The bd link and the .beads folder are in place".to_owned()
    } else {
        beads_folder::add(&tracker)?;
        if let Some(remark) = links::add_bd()? {
            context.notes.add(remark);
        }
        let linked = if Link::BD.is_ours() {
            format!(", and {} runs git-bd", link.display())
        } else {
            String::new()
        };
        format!("bd's clients can find {}{linked}", folder.display())
    };
    Ok(Report::done(
        json!({"target": args.target, "link": link, "linked": Link::BD.is_ours(), "marker": folder}),
        [line],
    ))
}
