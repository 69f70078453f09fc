use super::import;
use super::prelude::*;
use crate::cli::args::sources;
use crate::jsonl::import::{Imported, Options, usual_prefix};
use crate::store::Mode;
use crate::tracker::engine::{Tracker, Tx};
use crate::tracker::install::init::{self, InitRequest, Initialized, Seed};
use crate::tracker::sync::sync_session;

pub const EXAMPLE: &str =
    "init --prefix app\ninit --from-jsonl\ninit --contributor git@example.com:me/app-beads.git";

pub const WIRED: &str = "Added hooks, so that git push and git pull carry the beads";

/// Start a tracker in this repository, or join the one that its remote has
#[derive(clap::Args)]
pub struct Args {
    /// What new ids start with [default: the directory's name]
    #[arg(short, long)]
    prefix: Option<String>,
    /// Also import .beads/issues.jsonl, bd's export
    #[arg(long)]
    from_jsonl: bool,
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
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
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
    let seed = seed(&tracker, args.from_jsonl)?;
    let Initialized {
        prefix,
        created,
        joined,
        filled: imported,
        wired,
    } = init::init(&mut tracker, &request, &seed)?;
    let state = match &joined {
        Some(remote) => format!("Joined the tracker on {remote}"),
        None if created => "Started a tracker".to_owned(),
        None => "This repository already has a tracker".to_owned(),
    };
    let mut lines = vec![format!("{state}; ids look like {}-a1b2", prefix)];
    lines.extend(
        imported
            .as_ref()
            .map(|imported| import::summary(imported, false)),
    );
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
    let next = match (
        created && imported.is_none(),
        import::usual_file(&tracker).exists(),
    ) {
        (true, true) => format!(
            "Found {}. To bring it in: git bd import",
            import::USUAL_FILE
        ),
        (true, false) => "Next: git bd create \"My first task\"".to_owned(),
        (false, _) => "Next: git bd ready".to_owned(),
    };
    let json = json!({
        "prefix": prefix,
        "created": created,
        "joined": joined,
        "imported": imported,
        "mode": tracker.mode().name(),
        "next": next,
    });
    Ok(Report::new(json, Value::clone, move |_, page| {
        for line in &lines {
            page.done(line);
        }
        page.aside(&next);
    }))
}

/// bd's export, if the project has one, suggests the prefix. With `from_jsonl` it must be there,
/// and is imported.
pub fn seed(
    tracker: &Tracker,
    from_jsonl: bool,
) -> Result<Seed<impl Fn(&mut Tx<'_>) -> Result<Option<Imported>> + use<>>> {
    let export = sources::read(import::usual_file(tracker));
    let text = if from_jsonl {
        Some(export?)
    } else {
        export.ok()
    };
    let prefix = text.as_deref().and_then(usual_prefix);
    let fill = move |tx: &mut Tx<'_>| {
        let text = text.as_deref().filter(|_| from_jsonl);
        text.map(|text| {
            crate::jsonl::import::import(tx, text, import::USUAL_FILE, Options::default())
        })
        .transpose()
    };
    Ok(Seed { prefix, fill })
}
