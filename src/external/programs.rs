//! Programs that the user has chosen, in their environment or their git config.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};

use super::platform;
use crate::model::{Code, counted, excerpt};

/// Opens a file in an editor and waits for it. `editor` is a shell command, as git takes it.
pub fn edit(editor: &str, file: &Path) -> Result<()> {
    let mut command = platform::shell(&format!("{editor} \"$@\""));
    // Standard output is for the command's own result.
    let status = command
        .arg(file)
        .stdout(std::io::stderr())
        .status()
        .with_context(|| format!("cannot run {editor}"))?;
    if !status.success() {
        return Code::Refused.fail(
            format!("the editor {editor:?} failed ({status}), so nothing was changed"),
            "Set EDITOR to a working editor, or use `git bd update`.",
        );
    }
    Ok(())
}

/// Passes text through a shell command, and returns what that prints.
pub fn filter(script: &str, input: &str) -> Result<String> {
    let timeouts = super::Timeouts {
        silence: std::time::Duration::from_secs(600),
        deadline: None,
        attended: true,
    };
    let output = super::process::run_within(&mut platform::shell(script), input, timeouts)
        .with_context(|| format!("cannot run {script}"))?;
    if !output.succeeded() {
        return Code::Refused.fail(
            format!(
                "`{script}` failed, so nothing was changed: {}",
                output.stderr.trim()
            ),
            "Correct the command in git config.",
        );
    }
    Ok(output.stdout.trim().to_owned())
}

/// Gives a shell command lines of text, and returns the numbers that it prints for each.
pub fn embed(script: &str, lines: &[String]) -> Result<Vec<Vec<f32>>> {
    let timeouts = super::Timeouts {
        // A first run may have to download its model.
        silence: std::time::Duration::from_secs(120),
        deadline: None,
        attended: true,
    };
    let input = lines.join("\n") + "\n";
    let output = super::process::run_within(&mut platform::shell(script), &input, timeouts)?;
    anyhow::ensure!(!output.timed_out, "it printed nothing for two minutes");
    let last_words = output.stderr.trim().lines().last().unwrap_or("no message");
    anyhow::ensure!(output.succeeded(), "it failed: {last_words}");
    let numbers = |line: &str| {
        let parts = line
            .split([' ', '\t', ',', '[', ']'])
            .filter(|part| !part.is_empty());
        let numbers: Option<Vec<f32>> = parts
            .map(|part| part.parse().ok().filter(|number: &f32| number.is_finite()))
            .collect();
        numbers
            .filter(|numbers| !numbers.is_empty())
            .with_context(|| {
                format!(
                    "it printed {:?}, which is no line of numbers",
                    excerpt(line, 60)
                )
            })
    };
    let vectors: Vec<Vec<f32>> = output.stdout.lines().map(numbers).collect::<Result<_>>()?;
    anyhow::ensure!(
        vectors.len() == lines.len(),
        "it printed {} for {} of text",
        counted(vectors.len(), "vector"),
        counted(lines.len(), "line")
    );
    anyhow::ensure!(
        vectors
            .iter()
            .all(|vector| vector.len() == vectors[0].len()),
        "its vectors differ in length"
    );
    Ok(vectors)
}

/// Gives a shell command some text, and a short time to deal with it.
pub fn notify(script: &str, input: &str) -> Result<()> {
    let limit = std::time::Duration::from_secs(30);
    let timeouts = super::Timeouts {
        silence: limit,
        deadline: Some(std::time::Instant::now() + limit),
        attended: false,
    };
    let output = super::process::run_within(&mut platform::shell(script), input, timeouts)?;
    anyhow::ensure!(!output.timed_out, "it took more than 30 seconds");
    anyhow::ensure!(output.succeeded(), "it failed: {}", output.stderr.trim());
    Ok(())
}

/// Runs a git hook as git would, and fails if it does. One that calls us back is not run again.
pub fn run_hook(hook: &Path, arguments: &[String], input: &str) -> Result<()> {
    const RUNNING: &str = "GIT_BD_CHAINED_HOOK";
    if std::env::var_os(RUNNING).is_some_and(|running| running == hook) {
        return Ok(());
    }
    // Like git, the shell runs a script that has no shebang.
    let mut command = platform::shell("\"$@\"");
    command.arg(hook).args(arguments).env(RUNNING, hook);
    command.stdin(Stdio::piped()).stdout(std::io::stderr());
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {}", hook.display()))?;
    // A hook need not read its input.
    let _ = child
        .stdin
        .take()
        .map(|mut pipe| pipe.write_all(input.as_bytes()));
    let status = child.wait()?;
    if !status.success() {
        return Code::Refused.fail(
            format!("your hook {} failed ({status})", hook.display()),
            "Mend what it reports, then try again.",
        );
    }
    Ok(())
}

/// Starts this very program again, cut loose from the terminal, with its output added to `log`.
pub fn start_detached(
    args: &[std::ffi::OsString],
    directory: &Path,
    log: &Path,
) -> Result<std::process::Child> {
    let output = super::worker::open_log(log)?;
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command
        .args(args)
        .current_dir(directory)
        .stdin(Stdio::null());
    platform::detach(command.stdout(output.try_clone()?).stderr(output));
    command.spawn().context("cannot start the runner")
}

/// Shows text in a pager and waits for it. Returns false if the pager cannot be run.
pub fn page(pager: &str, text: &str) -> bool {
    let mut command = platform::shell(pager);
    // As git sets them: keep colours, and leave the text on the screen.
    for (name, value) in [("LESS", "FRX"), ("LV", "-c")] {
        command.env(name, std::env::var_os(name).unwrap_or(value.into()));
    }
    let Ok(mut child) = command.stdin(Stdio::piped()).spawn() else {
        return false;
    };
    // Ctrl-C is the pager's. If it ended us, the shell and the pager would fight over the terminal.
    let _ = platform::on_interrupt(|| {});
    // A reader who quits early closes the pipe.
    let _ = child
        .stdin
        .take()
        .map(|mut input| input.write_all(text.as_bytes()));
    child
        .wait()
        .is_ok_and(|status| !matches!(status.code(), Some(126 | 127)))
}

/// Opens a file in `browser`, a shell command, or else as the system would. A browser may run long,
/// and is not waited for.
pub fn browse(browser: Option<&str>, file: &Path) -> Result<()> {
    let browser = browser.unwrap_or(platform::OPENER);
    let mut command = platform::shell(&format!("{browser} \"$@\""));
    platform::detach(
        command
            .arg(file)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    );
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {browser}"))?;
    for _ in 0..50 {
        match child.try_wait()? {
            Some(status) if status.success() => break,
            Some(status) => {
                return Code::Io.fail(
                    format!("{browser} could not open {} ({status})", file.display()),
                    "Open that file in a browser, or set BROWSER to one.",
                );
            }
            None => std::thread::sleep(std::time::Duration::from_millis(20)),
        }
    }
    Ok(())
}
