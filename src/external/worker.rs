//! A command that runs beside us, and does not outlive us.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{platform, process};
use crate::model::shell_word;

/// How long a worker has to end by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub enum Program {
    /// A program and its arguments, which no shell sees.
    Words(Vec<String>),
    /// A shell command from the user's git config.
    Script(String),
}

pub struct Worker {
    child: Child,
    watchdog: Option<Child>,
}

impl Program {
    fn command(&self) -> Command {
        match self {
            Program::Script(script) => platform::shell(script),
            Program::Words(words) => {
                // A relative path means the same when the worker runs in another directory.
                let name = Path::new(words.first().map_or("", String::as_str));
                let found = (name.components().count() > 1)
                    .then(|| std::path::absolute(name).ok())
                    .flatten();
                let mut command = Command::new(found.as_deref().unwrap_or(name));
                command.args(words.iter().skip(1));
                command
            }
        }
    }

    /// Whether there is such a program. A script is taken on trust.
    pub fn exists(&self) -> bool {
        let Program::Words(_) = self else { return true };
        let (command, path) = (self.command(), std::env::var_os("PATH").unwrap_or_default());
        let mut places = std::env::split_paths(&path)
            .chain([Default::default()])
            .map(|directory| directory.join(command.get_program()));
        cfg!(windows)
            || places
                .any(|path| path.is_absolute() && path.is_file() && platform::is_executable(&path))
    }
}

impl std::fmt::Display for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Program::Words(words) => f.write_str(
                &words
                    .iter()
                    .map(|word| shell_word(word))
                    .collect::<Vec<_>>()
                    .join(" "),
            ),
            Program::Script(script) => f.write_str(script),
        }
    }
}

impl Worker {
    /// Starts a program with `input` on its standard input. All that it prints is added to `log`.
    pub fn start(
        program: &Program,
        directory: Option<&Path>,
        variables: &[(&str, &str)],
        input: &str,
        log: &Path,
    ) -> Result<Worker> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let output = open_log(log)?;
        let mut command = program.command();
        command
            .current_dir(directory.unwrap_or(Path::new(".")))
            .envs(variables.iter().copied());
        platform::detach(
            command
                .stdin(stdin)
                .stdout(output.try_clone()?)
                .stderr(output),
        );
        let mut watchdog = platform::watch_over(&mut command, GRACE);
        let child = command.spawn().inspect_err(|_| dismiss(&mut watchdog));
        Ok(Worker {
            child: child.with_context(|| format!("cannot run {program}"))?,
            watchdog,
        })
    }

    /// Waits until the workers of a process that has died must have ended too.
    pub fn outlast_orphans() {
        std::thread::sleep(GRACE * 3 / 2);
    }

    pub fn exit(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }
}

impl Drop for Worker {
    /// Ends the worker and whatever it started.
    fn drop(&mut self) {
        process::stop(&mut self.child, GRACE);
        dismiss(&mut self.watchdog);
    }
}

/// Opens a log, which only its owner can read, to add to it.
pub fn open_log(log: &Path) -> Result<File> {
    std::fs::create_dir_all(log.parent().unwrap_or(log))?;
    let opened = platform::for_owner_only(File::options().append(true).create(true)).open(log);
    opened.with_context(|| format!("cannot write {}", log.display()))
}

fn dismiss(watchdog: &mut Option<Child>) {
    if let Some(watchdog) = watchdog {
        let _ = (watchdog.kill(), watchdog.wait());
    }
}
