//! The part of `init` that moves a project from bd.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::agent::remains_of_bd::Remains;
use crate::cli::args::sources::{self, LongLines};
use crate::cli::commands::prelude::*;
use crate::cli::commands::{import, setup};
use crate::jsonl::import::{self as jsonl, Imported, Options};
use crate::tracker::engine::{Tracker, Tx};
use crate::tracker::install::init::Seed;
use crate::tracker::install::settings;

pub struct Moved {
    pub source: String,
    pub imported: Imported,
    /// The keys of the settings that came along.
    pub settings: Vec<String>,
    bds_settings: BTreeMap<String, String>,
}

impl Moved {
    pub fn lines(&self) -> Vec<String> {
        let beads = format!(
            "{} from {}",
            import::summary(&self.imported, false),
            self.source
        );
        let settings = (!self.settings.is_empty())
            .then(|| format!("Took bd's settings {}", self.settings.join(", ")));
        [beads].into_iter().chain(settings).collect()
    }
}

/// bd's folder, if the project has one, suggests the prefix. With `from_jsonl` its export must be
/// there, and is imported.
pub fn seed(
    tracker: &Tracker,
    from_jsonl: bool,
) -> Result<Seed<impl Fn(&mut Tx<'_>) -> Result<Option<Moved>> + use<>>> {
    let (folder, top) = (
        import::bd_folder(tracker),
        tracker.repo().work_dir().unwrap_or_default(),
    );
    let source = folder.export();
    let scratch = tracker.repo().common_dir();
    let export = match sources::load(&top.join(&source), LongLines::Refuse, scratch) {
        Ok(export) => Some(export),
        Err(error) if from_jsonl && !folder.has_export() => {
            return Code::Io.fail(
                error.to_string(),
                format!("Have bd write it first: `bd export --all -o {source}`."),
            );
        }
        Err(error) if from_jsonl => return Err(error),
        Err(_) => None,
    };
    if let Some(export) = export.as_ref().filter(|_| from_jsonl) {
        tracker.input_bytes.set(export.bytes());
    }
    let prefix = folder
        .prefix()
        .or_else(|| jsonl::usual_prefix(export.as_ref()?.input()));
    let fill = move |tx: &mut Tx<'_>| {
        let Some(export) = export.as_ref().filter(|_| from_jsonl) else {
            return Ok(None);
        };
        let bds_settings = folder.settings().unwrap_or_else(|error| {
            tx.note(format!("{error:#}; so its settings were left out"));
            BTreeMap::new()
        });
        let settings = settings::adopt_shared(tx, &bds_settings)?;
        let imported = jsonl::import(tx, export.input(), &source, Options::default())?;
        if let Some(warning) = folder.staleness(&source, export.input()) {
            tx.note(warning);
        }
        Ok(Some(Moved {
            source: source.clone(),
            imported,
            settings,
            bds_settings,
        }))
    };
    Ok(Seed { prefix, fill })
}

/// Takes the settings that are kept outside the tracker, once the beads are in.
pub fn finish(tracker: &Tracker, moved: Option<&mut Moved>) -> Result<()> {
    let Some(moved) = moved else { return Ok(()) };
    moved
        .settings
        .extend(settings::adopt_local(tracker, &moved.bds_settings)?);
    let left = settings::never_adopted(&moved.bds_settings);
    if !left.is_empty() {
        let export = match left.contains(&"export.auto") {
            true => "; `git bd config set export.auto true` has each commit carry the export",
            false => "",
        };
        tracker.note(format!(
            "these settings of bd's were not taken: {}{export}",
            left.join(", ")
        ));
    }
    Ok(())
}

pub fn names(top: &Path, paths: &[PathBuf]) -> Vec<String> {
    paths
        .iter()
        .map(|path| setup::name_below(top, path))
        .collect()
}

/// A line for each kind of thing that remains, and what to do about it.
pub fn describe(top: &Path, remains: &Remains, was_replaced: bool) -> Vec<String> {
    let for_hooks = match was_replaced {
        true => "Edit those by hand, or keep them working with `git bd setup bd`.",
        false => "They work with `git bd setup bd`; `git bd init --replace-bd` takes them out.",
    };
    let kinds = [
        (
            "instructions or hooks for agents",
            &remains.agent_files,
            "`git bd init --replace-bd` takes them out.",
        ),
        ("git hooks", &remains.git_hooks, for_hooks),
        ("database", &remains.databases, "git-bd never reads it."),
    ];
    let found = kinds.into_iter().filter(|(_, paths, _)| !paths.is_empty());
    found
        .map(|(what, paths, advice)| {
            format!(
                "Left of bd, its {what}: {}. {advice}",
                names(top, paths).join(", ")
            )
        })
        .collect()
}

/// What bare `git bd` says in a project that has bd's folder and no tracker.
pub fn invitation(tracker: &Tracker) -> Option<Report> {
    let folder = import::bd_folder(tracker);
    let export = format!("bd export --all -o {}", folder.export());
    folder.is_in_use().then(|| {
        let text = format!(
            "This project uses bd, and has no git-bd tracker yet. To move it:\n\n  \
             {export}    # with bd itself, unless that file is current\n  \
             git bd init --from-jsonl\n\n\
             bd's own files stay as they are. `git bd help` lists the commands."
        );
        Report::said(json!({"next": [export, "git bd init --from-jsonl"]}), text)
    })
}
