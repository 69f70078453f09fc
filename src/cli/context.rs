//! What a command gets from its surroundings: the global flags, the environment and the tracker.

use std::cell::Cell;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::environment::{switch, variable};
use super::globals::Globals;
use super::opener::Opener;
use super::output;
use super::output::report::Report;
use crate::model::dates::{self, Toward};
use crate::model::{Code, Time};
use crate::tracker::engine::{AfterReport, Clock, Notes, Session, Tracker, Tx};

pub struct Context<'a> {
    pub globals: &'a Globals,
    pub notes: &'a Notes,
    after_report: &'a AfterReport,

    pub clock: Clock,
    /// The command as it was typed, which may be an alias.
    pub typed_name: &'a str,
    /// The directory that `-C` has led away from.
    pub started_in: PathBuf,
    /// The command's write found everything as it was asked to be.
    pub unchanged: Cell<bool>,
}

impl<'a> Context<'a> {
    pub fn new(
        globals: &'a Globals,
        notes: &'a Notes,
        after_report: &'a AfterReport,
        typed_name: &'a str,
    ) -> Result<Context<'a>> {
        let mut started_in = PathBuf::from(".");
        if let Some(directory) = &globals.directory {
            started_in = std::env::current_dir().unwrap_or_else(|_| directory.clone());
            std::env::set_current_dir(directory)
                .with_context(|| format!("cannot change to {}", directory.display()))?;
        }
        let clock = match variable("BEADS_NOW").map(|text| Time::parse(&text).ok_or(text)) {
            None => Clock::System,
            Some(Ok(time)) => Clock::Fixed(time),
            Some(Err(text)) => {
                return Code::InvalidInput.fail(
                    format!("BEADS_NOW is {text:?}, not an RFC 3339 time"),
                    "Correct it or unset it.",
                );
            }
        };
        Ok(Context {
            globals,
            notes,
            after_report,
            clock,
            typed_name,
            started_in,
            unchanged: Cell::default(),
        })
    }

    pub fn tracker(&self) -> Result<Tracker> {
        self.tracker_for(false)
    }

    /// The tracker, for a command that has `--dry-run`.
    pub fn tracker_for(&self, dry_run: bool) -> Result<Tracker> {
        self.open(&self.opener()?, dry_run)
    }

    /// The tracker of another repository.
    pub fn tracker_in(&self, directory: &Path, dry_run: bool) -> Result<Tracker> {
        let directory = std::path::absolute(directory)?;
        self.open(
            &Opener {
                directory,
                ..self.opener()?
            },
            dry_run,
        )
    }

    fn open(&self, opener: &Opener, dry_run: bool) -> Result<Tracker> {
        let mut tracker = opener.open(dry_run, self.notes)?;
        tracker.session.after_report = Some(self.after_report.clone());
        Ok(tracker)
    }

    pub fn opener(&self) -> Result<Opener> {
        Ok(Opener {
            globals: self.globals.clone(),
            clock: self.clock,
            directory: self.start()?,
            readonly: self.is_readonly(),
        })
    }

    /// The write of a command that does nothing else. If it changes nothing, the command confirms
    /// nothing.
    pub fn write<T>(&self, change: impl FnMut(&mut Tx<'_>) -> Result<T>) -> Result<T> {
        self.write_to(&self.tracker()?, change)
    }

    /// [`Context::write`] on a tracker that is open already.
    pub fn write_to<T>(
        &self,
        tracker: &Tracker,
        mut change: impl FnMut(&mut Tx<'_>) -> Result<T>,
    ) -> Result<T> {
        tracker.write(|tx| {
            let value = change(tx)?;
            self.unchanged.set(tx.is_empty());
            Ok(value)
        })
    }

    /// Runs `work` on the tracker. None where there is no tracker, and none can be fetched.
    pub fn if_tracked<T>(&self, work: impl FnOnce(Tracker) -> Result<T>) -> Result<Option<T>> {
        self.if_tracked_or_fetched(|_| true, work)
    }

    /// [`Context::if_tracked`], which asks the remote for a missing tracker only if `may_fetch`.
    pub fn if_tracked_or_fetched<T>(
        &self,
        may_fetch: impl FnOnce(&Tracker) -> bool,
        work: impl FnOnce(Tracker) -> Result<T>,
    ) -> Result<Option<T>> {
        let opened = self.tracker().and_then(|mut tracker| {
            tracker.session.sandbox |= !tracker.exists()? && !may_fetch(&tracker);
            tracker.read(|_| Ok(())).map(|()| tracker)
        });
        match opened {
            Err(error)
                if matches!(Code::of(&error), Code::NoRepository | Code::NoTracker)
                    || Code::of(&error).is_network() =>
            {
                Ok(None)
            }
            opened => work(opened?).map(Some),
        }
    }

    /// Prints a report now and whenever the tracker changes, until its reader has gone. It holds no
    /// lock meanwhile. With `redraw`, each replaces the last on a terminal, and comes at least that
    /// often, since time changes answers too.
    pub fn watch(
        &self,
        redraw: Option<Duration>,
        mut report: impl FnMut(&Tracker) -> Result<Report>,
    ) -> Result<Report> {
        let (mut seen, mut shown, mut last) = (None, std::time::Instant::now(), String::new());
        loop {
            // Opening it afresh takes in what git has fetched.
            let tracker = self.tracker()?;
            let tips = Some(tracker.read(|view| Ok(view.tips))?);
            if tips != seen || redraw.is_some_and(|longest| shown.elapsed() > longest) {
                (seen, shown) = (tips, std::time::Instant::now());
                if !output::interim(
                    &report(&tracker)?,
                    self.globals,
                    self.notes,
                    redraw.map(|_| &mut last),
                )? {
                    return Ok(Report::said(serde_json::Value::Null, ""));
                }
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// [`Context::watch`] for a report that stays on the screen.
    pub fn redraw(&self, report: impl FnMut(&Tracker) -> Result<Report>) -> Result<Report> {
        if self.globals.json {
            return Code::Usage.fail(
                "--watch draws text, not JSON",
                "Use `git bd log --follow --json` to follow changes.",
            );
        }
        self.watch(Some(Duration::from_secs(5)), report)
    }

    /// Says at once, on stderr, what a long command is doing.
    pub fn tell(&self, line: &str) {
        self.teller()(line);
    }

    /// [`Context::tell`], to be handed on.
    pub fn teller(&self) -> Box<dyn Fn(&str)> {
        let globals = self.globals.clone();
        Box::new(move |line| output::remark(line, &globals))
    }

    /// For a command that writes something other than the tracker.
    pub fn require_writable(&self) -> Result<()> {
        if self.is_readonly() {
            Err(Session::refusal_to_write())
        } else {
            Ok(())
        }
    }

    fn is_readonly(&self) -> bool {
        self.globals.readonly || switch("BD_READONLY")
    }

    /// Where to look for the repository. bd's ways of naming a database name a place inside it.
    fn start(&self) -> Result<PathBuf> {
        let from_environment = || {
            ["BEADS_DB", "BD_DB", "BEADS_DIR"]
                .into_iter()
                .find_map(variable)
                .map(PathBuf::from)
        };
        let named = self.globals.db.clone().or_else(|| {
            self.globals
                .directory
                .is_none()
                .then(from_environment)
                .flatten()
        });
        let path = std::path::absolute(named.as_deref().unwrap_or(Path::new(".")))
            .context("cannot find the current directory")?;
        match path
            .ancestors()
            .take(3)
            .find(|directory| directory.is_dir())
        {
            Some(directory) => Ok(directory.to_owned()),
            None => Code::NoRepository.fail(
                format!("{} does not exist", path.display()),
                "Correct --db or BEADS_DIR, or unset it.",
            ),
        }
    }

    /// Reads a date in the local zone.
    pub fn date(&self, text: &str) -> Result<Time> {
        let time = dates::date(text, &self.local_now(), Toward::Future)?;
        if let Some(warning) = dates::months_warning(text, time) {
            self.notes.add(warning);
        }
        Ok(time)
    }

    pub fn local_now(&self) -> chrono::DateTime<chrono::Local> {
        self.clock.now().local()
    }

    /// [`Context::date`] for a flag that an empty value clears.
    pub fn date_or_empty(&self, text: &str) -> Result<Option<Time>> {
        Some(text)
            .filter(|text| !text.trim().is_empty())
            .map(|text| self.date(text))
            .transpose()
    }
}
