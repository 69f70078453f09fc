//! The flags that every command takes.

use std::path::PathBuf;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Global flags")]
pub struct Globals {
    /// Print one JSON value (also --format json)
    #[arg(long, global = true)]
    pub json: bool,
    /// Give only the main fields of each bead
    #[arg(long, global = true)]
    pub brief: bool,
    /// Give only these fields of each entry
    #[arg(
        long,
        global = true,
        value_delimiter = ',',
        value_name = "NAMES",
        conflicts_with = "brief"
    )]
    pub fields: Vec<String>,
    /// Who is acting [default: $BD_ACTOR, beads.actor, $BEADS_ACTOR, user.name]
    #[arg(long, global = true, value_name = "NAME")]
    pub actor: Option<String>,
    /// Run as if started in this directory
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Use the tracker of the repository that holds this path
    #[arg(long, global = true, value_name = "PATH", hide_short_help = true)]
    pub db: Option<PathBuf>,
    /// Fail rather than write
    #[arg(long, global = true, hide_short_help = true)]
    pub readonly: bool,
    /// Contact no remote unless the command is for that
    #[arg(long, global = true, hide_short_help = true)]
    pub sandbox: bool,
    /// Leave out confirmations and notes
    #[arg(short, long, global = true, hide_short_help = true)]
    pub quiet: bool,
    /// Never use git's pager
    #[arg(long, global = true, hide_short_help = true)]
    pub no_pager: bool,
    /// Print the version
    #[arg(short = 'V', long)]
    pub version: bool,
    /// Accepted for bd's scripts, and ignored
    #[arg(short, long, global = true, hide_short_help = true)]
    #[arg(visible_aliases = ["no-daemon", "no-auto-flush", "no-auto-import", "allow-stale", "no-db"])]
    pub verbose: bool,
    /// Wait at most this long for another command or a busy remote
    #[arg(long, global = true, value_name = "DURATION", hide_short_help = true)]
    pub lock_timeout: Option<String>,
    /// Accepted for bd's scripts, and ignored
    #[arg(long, global = true, value_name = "VALUE", hide_short_help = true)]
    pub dolt_auto_commit: Option<String>,
}
