use super::prelude::*;
use crate::cli::environment::variable;
use crate::issue_sync::github::{GitHub, Repository};
use crate::issue_sync::{self, Action, Options, Outcome, Service};
use crate::model::query;
use crate::store::Mode;
use crate::tracker::sync::sync_session::Flow;

pub const EXAMPLE: &str =
    "github sync --send label=public\ngithub sync --pull-only --repo octo/app";

/// Sync beads with GitHub Issues, both ways, through your own gh
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Merge titles, bodies, states, labels, assignees and comments; the first run only previews
    Sync(SyncArgs),
}

#[derive(clap::Args)]
struct SyncArgs {
    /// The repository [default: git config beads.githubRepo, else the one that gh finds]
    #[arg(long, value_name = "[HOST/]OWNER/NAME")]
    repo: Option<String>,
    /// Make issues for the unfinished beads that match this `git bd query` [default: git config
    /// beads.githubSend]
    #[arg(long, value_name = "QUERY", conflicts_with = "pull_only")]
    send: Option<String>,
    /// Change nothing on GitHub
    #[arg(long)]
    pull_only: bool,
    /// Take nothing from GitHub
    #[arg(long, conflicts_with = "pull_only")]
    push_only: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go ahead with the first run
    #[arg(short, long)]
    yes: bool,
}

pub fn run(
    Args {
        command: Command::Sync(args),
    }: Args,
    context: &Context<'_>,
) -> Result<Report> {
    let mut tracker = context.tracker_for(args.dry_run)?;
    tracker.require_writable()?;
    tracker.read(|_| Ok(()))?;
    let repository = args
        .repo
        .or_else(|| tracker.repo().config("beads.githubRepo"));
    if tracker.mode() != Mode::Shared && repository.is_none() && !args.pull_only {
        return Code::Refused.fail(
            format!(
                "in {} mode no bead is sent to the project's issues unasked",
                tracker.mode().name()
            ),
            "Add --pull-only, or name the repository to send to with --repo OWNER/NAME.",
        );
    }
    let send = args
        .send
        .or_else(|| tracker.repo().config("beads.githubSend"));
    // A query that cannot be read is refused before GitHub is asked anything.
    send.as_deref()
        .map(|text| query::parse(text, &context.local_now()))
        .transpose()?;
    let flow = match (args.pull_only, args.push_only) {
        (true, _) => Flow::Pull,
        (_, true) => Flow::Push,
        _ => Flow::Both,
    };

    let repository = match repository.or_else(|| variable("GH_REPO")) {
        Some(name) => Repository::named(&name)?,
        None => Repository::of_remotes(tracker.repo())?,
    };
    if repository.is_unasked_upstream && !args.pull_only {
        return Code::Refused.fail(
            format!("gh finds {}, which is this fork's upstream, and nothing is sent there unasked", repository.name),
            "Add --pull-only, or name the repository to send to with --repo or git config beads.githubRepo.",
        );
    }
    let github = GitHub::open(&tracker, &repository, context.teller())?;
    let mut outcome = issue_sync::sync(
        &mut tracker,
        &github,
        &Options {
            flow,
            send,
            confirmed: args.yes,
        },
    )?;
    if let Some(error) = outcome
        .failure
        .take_if(|_| outcome.pulled.is_empty() && outcome.pushed.is_empty())
    {
        return Err(error);
    }
    let failure = outcome.failure.take();
    let (name, is_first) = (github.label().to_owned(), outcome.preview && !args.dry_run);
    let json = json!({
        "repository": name, "dry_run": outcome.preview, "pulled": outcome.pulled, "pushed": outcome.pushed,
        "conflicts": outcome.conflicts,
    });
    let mut report = Report::new(
        outcome,
        move |_| json.clone(),
        move |outcome, page| write(page, &name, outcome, is_first),
    );
    report.failure = failure;
    Ok(report)
}

fn write(page: &mut page::Page, name: &str, outcome: &Outcome, is_first: bool) {
    let cells = |way: &str, action: &Action| {
        vec![
            (page::FAINT, way.to_owned()),
            (page::ID, action.id.clone()),
            (
                page::PLAIN,
                action
                    .number
                    .map(|number| format!("#{number}"))
                    .unwrap_or_default(),
            ),
            (page::BUSY, action.changes.join(", ")),
            (page::PLAIN, action.title.clone()),
        ]
    };
    let pulled = outcome.pulled.iter().map(|action| cells("pull", action));
    page.table(
        "",
        4,
        pulled.chain(outcome.pushed.iter().map(|action| cells("push", action))),
    );
    let (pull, push) = if outcome.preview {
        ("would pull", "would push")
    } else {
        ("pulled", "pushed")
    };
    let (pulled, pushed) = (
        counted(outcome.pulled.len(), "issue"),
        counted(outcome.pushed.len(), "bead"),
    );
    let conflicts = (outcome.conflicts > 0).then(|| {
        format!(
            ", {} (see `git bd conflicts`)",
            counted(outcome.conflicts, "conflict")
        )
    });
    page.line(format!(
        "{name}: {pull} {pulled}, {push} {pushed}{}",
        conflicts.unwrap_or_default()
    ));
    if is_first {
        page.line("This is the first sync, so nothing was changed. Add --yes to go ahead.");
    }
}
