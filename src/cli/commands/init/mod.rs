pub mod from_bd;

use super::import;
use super::prelude::*;
use crate::agent::remains_of_bd;
use crate::store::Mode;
use crate::tracker::install::init::{self, InitRequest, Initialized};
use crate::tracker::sync::sync_session;

pub const EXAMPLE: &str = "init --prefix app\ninit --from-jsonl --replace-bd\ninit --contributor git@example.com:me/app-beads.git";

pub const WIRED: &str = "Hooks are in place, so git push and git pull carry the beads";

/// Start a tracker here, or join the one that the remote has
#[derive(clap::Args)]
pub struct Args {
    /// What new ids start with [default: the directory's name]
    #[arg(short, long)]
    prefix: Option<String>,
    /// Also import bd's export and settings from the .beads folder
    #[arg(long)]
    from_jsonl: bool,
    /// Take bd's hook entries and instruction blocks out of this project's files
    #[arg(long)]
    replace_bd: bool,
    /// The git remote or URL to sync the beads with [default: origin]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Keep the beads in this clone alone: no hooks, no refspec, no push
    #[arg(long, group = "mode", conflicts_with = "remote")]
    stealth: bool,
    /// Sync the beads with a separate repository of your own, never with the project's remotes
    #[arg(long, group = "mode", conflicts_with = "remote", value_name = "URL")]
    contributor: Option<String>,
    /// Leave stealth or contributor mode, and share the beads through the project's remote
    #[arg(long, group = "mode")]
    publish: bool,
    /// Install no git hooks
    #[arg(long)]
    skip_hooks: bool,
    /// Change the prefix of an existing tracker; no bead is touched
    #[arg(long)]
    force: bool,
    /// Accepted for bd's scripts, and ignored: init never asks, writes no agent files, and shares
    /// by default
    #[arg(long, visible_aliases = ["skip-agents", "team"])]
    non_interactive: bool,
    /// Refused: it is for Dolt
    #[arg(long, hide = true, aliases = ["shared-server", "reinit-local", "discard-remote"])]
    server: bool,
    /// Refused: it is for Dolt
    #[arg(long, hide = true, aliases = ["server-port", "server-user", "database", "backend", "destroy-token"])]
    server_host: Vec<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    if args.server || !args.server_host.is_empty() {
        return Code::Unsupported.fail(
            "git-bd has no Dolt server or database to choose or reset",
            "Run `git bd init` without those flags. For Gas City, see `git bd help gas-city`.",
        );
    }
    let mut tracker = context.tracker()?;
    let modes = [
        (args.contributor.is_some(), Mode::Contributor),
        (args.stealth, Mode::Stealth),
        (args.publish, Mode::Shared),
    ];
    let request = InitRequest {
        prefix: args.prefix,
        remote: args.remote,
        mode: modes
            .into_iter()
            .find_map(|(asked, mode)| asked.then_some(mode)),
        own_remote: args.contributor,
        skip_hooks: args.skip_hooks,
        force: args.force,
    };
    let seed = from_bd::seed(&tracker, args.from_jsonl)?;
    let Initialized {
        prefix,
        created,
        joined,
        filled: mut moved,
        wired,
    } = init::init(&mut tracker, &request, &seed)?;
    from_bd::finish(&tracker, moved.as_mut())?;
    let state = match &joined {
        Some(remote) => format!("Joined the tracker on {remote}"),
        None if created => "Started a tracker".to_owned(),
        None => "This repository already has a tracker".to_owned(),
    };
    let mut lines = vec![format!("{state}; ids look like {}-a1b2", prefix)];
    lines.extend(moved.iter().flat_map(from_bd::Moved::lines));
    lines.extend(match tracker.mode() {
        Mode::Stealth => Some("Stealth mode: the beads stay in this clone".to_owned()),
        Mode::Contributor => Some(match sync_session::remote(&tracker, None)? {
            Some(own) => format!(
                "Contributor mode: the beads sync with {} alone",
                own.label()
            ),
            None => "Contributor mode, with no remote: `git bd init --contributor URL` names one"
                .to_owned(),
        }),
        Mode::Shared => args
            .publish
            .then(|| "The beads are shared from the next push on".to_owned()),
    });
    if wired {
        lines.push(WIRED.to_owned());
    }
    let (top, folder) = (
        tracker.repo().work_dir().unwrap_or_default(),
        import::bd_folder(&tracker),
    );
    let mut json = json!({
        "prefix": prefix,
        "created": created,
        "joined": joined,
        "imported": moved.as_ref().map(|moved| &moved.imported),
        "mode": tracker.mode().name(),
    });
    let mut asides = Vec::new();
    if let Some(moved) = &moved {
        json["source"] = moved.source.as_str().into();
        json["settings"] = json!(moved.settings);
    }
    if args.replace_bd {
        let add_own = !args.skip_hooks && tracker.mode() != Mode::Stealth;
        let changed = from_bd::names(&top, &remains_of_bd::remove(&tracker, add_own)?);
        if !changed.is_empty() {
            lines.push(format!("Took bd out of {}", changed.join(", ")));
            asides.push("`git bd setup AGENT` tells your agent about git-bd; `git bd setup --list` names them.".to_owned());
        }
        json["replaced"] = changed.into();
    }
    if args.replace_bd || args.from_jsonl || folder.is_in_use() {
        let remains = remains_of_bd::find(&tracker)?;
        asides.extend(from_bd::describe(&top, &remains, args.replace_bd));
        json["bd_remains"] = from_bd::names(
            &top,
            &[remains.agent_files, remains.git_hooks, remains.databases].concat(),
        )
        .into();
    }
    let next = match (moved.is_some(), created, folder.has_export()) {
        (true, ..) => {
            "Next: git bd ready, and git bd orphans for the open beads that commits say are done"
                .to_owned()
        }
        (false, true, true) => format!(
            "Found {}. To bring it in: git bd import, or with bd's settings git bd init --from-jsonl",
            folder.export()
        ),
        (false, true, false) => "Next: git bd create \"My first task\"".to_owned(),
        (false, false, _) => "Next: git bd ready".to_owned(),
    };
    json["next"] = next.as_str().into();
    asides.push(next);
    Ok(Report::new(json, Value::clone, move |_, page| {
        for line in &lines {
            page.done(line);
        }
        for line in &asides {
            page.aside(line);
        }
    }))
}
