use std::path::Path;

use super::prelude::*;
use crate::agent::bd_link;
use crate::agent::setup::{Options, Rewrite, TARGETS, Target};
use crate::cli::help::shell_setup::{self, Task};
use crate::tracker::engine::watchers;
use crate::tracker::install::beads_folder;

pub const EXAMPLE: &str = "setup claude --stop-gate\nsetup shell\nsetup bd";

/// Connect an agent, your shell or one of bd's clients
#[derive(clap::Args)]
pub struct Args {
    /// An agent; `agents` for AGENTS.md alone; `bd` for what bd's clients need; `shell` for man
    /// pages and completions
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
    /// For claude: also run `git bd finish` when the agent stops
    #[arg(long)]
    stop_gate: bool,
    /// Add only the hooks, in your home directory, for every project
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
        .chain(["bd", "shell"])
        .collect()
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let Some(name) = args.target.as_deref() else {
        return Ok(Report::said(json!(names()), names().join("\n")));
    };
    if args.stop_gate && name != "claude" {
        return Code::Usage.fail(
            format!("--stop-gate does not apply to {name}"),
            "Use it with `setup claude`.",
        );
    }
    match TARGETS.iter().find(|target| target.name == name) {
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
        None => link_bd(&args, context),
    }
}

fn agent(target: &Target, args: &Args, context: &Context<'_>) -> Result<Report> {
    let (name, options) = (
        target.name,
        Options {
            remove: args.remove,
            stop_gate: args.stop_gate,
            hooks_only: args.global,
        },
    );
    let fresh = target.rewrites(
        None,
        Options {
            remove: false,
            ..options
        },
    )?;
    if fresh.is_empty() {
        return Code::Usage.fail(
            format!("{name} has no hooks to add for every project"),
            "Leave out --global.",
        );
    }
    if args.print {
        let files: Vec<_> = fresh
            .into_iter()
            .map(|file| {
                (
                    file.path.display().to_string(),
                    file.new.unwrap_or_default(),
                )
            })
            .collect();
        let text: Vec<String> = files
            .iter()
            .map(|(path, text)| format!("==> {path}\n{text}"))
            .collect();
        return Ok(Report::said(
            json!({"target": name, "files": files.into_iter().collect::<Value>()}),
            text.join("\n"),
        ));
    }
    let top = if args.global {
        std::env::home_dir()
    } else {
        context.tracker()?.repo().work_dir()
    };
    let top = top.ok_or_else(|| {
        Code::NoRepository.error(
            "there is no directory to set up",
            "Run this in a working tree.",
        )
    })?;
    let mut rewrites = target.rewrites(Some(&top), options)?;
    rewrites.retain(|file| file.old != file.new);
    let paths: Vec<&Path> = rewrites
        .iter()
        .map(|Rewrite { path, .. }| path.strip_prefix(&top).unwrap_or(path))
        .collect();
    let listed = paths
        .iter()
        .map(|path| path.display().to_string())
        .collect::<Vec<_>>()
        .join(", ");
    let line = match (paths.is_empty(), args.remove) {
        (false, _) if args.check => {
            let flags = [(args.stop_gate, " --stop-gate"), (args.global, " --global")];
            let flags: String = flags
                .into_iter()
                .filter_map(|(given, flag)| given.then_some(flag))
                .collect();
            return Code::NotFound.fail(
                format!("{name} is not set up, or is out of date, in {listed}"),
                format!("Run `git bd setup {name}{flags}`."),
            );
        }
        (true, false) => format!("{name} is set up"),
        (true, true) => format!("{name} was not set up"),
        (false, false) => format!("Set up {name} in {listed}"),
        (false, true) => format!("Removed git-bd from {listed}"),
    };
    if !args.check {
        context.require_writable()?;
        for file in &rewrites {
            file.apply(&top)?;
        }
        if let Some(advice) = target.advice.filter(|_| !args.remove) {
            context.notes.add(advice);
        }
    }
    Ok(Report::done(
        json!({"target": name, "installed": !args.remove, "changed": paths}),
        [line],
    ))
}

fn link_bd(args: &Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let (link, folder) = (bd_link::path()?, watchers::beads_folder(&tracker));
    let line = if args.remove {
        beads_folder::remove(&tracker)?;
        bd_link::remove()?;
        "Removed the bd link and the .beads folder".to_owned()
    } else if args.check {
        if !bd_link::is_ours() || !beads_folder::exists(&tracker) {
            return Code::NotFound.fail(
                "the bd link or the .beads folder is missing",
                "Run `git bd setup bd`.",
            );
        }
        "The bd link and the .beads folder are in place".to_owned()
    } else {
        beads_folder::add(&tracker)?;
        if let Some(remark) = bd_link::add()? {
            context.notes.add(remark);
        }
        let linked = if bd_link::is_ours() {
            format!(", and {} runs git-bd", link.display())
        } else {
            String::new()
        };
        format!("bd's clients can find {}{linked}", folder.display())
    };
    Ok(Report::done(
        json!({"target": args.target, "link": link, "linked": bd_link::is_ours(), "marker": folder}),
        [line],
    ))
}
