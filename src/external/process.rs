//! Running a program, collecting what it prints, and giving up on it in time.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::platform;

const LAST_WORDS: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct Output {
    /// The exit code; none if the program was stopped.
    pub code: Option<i32>,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
    /// The `Retry-After` header of the last answer, if git spoke HTTP and there was one.
    pub retry_after: Option<String>,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }
}

/// How long to wait for a program that may hang.
#[derive(Clone, Copy)]
pub struct Timeouts {
    /// The longest that it may print nothing.
    pub silence: Duration,
    pub deadline: Option<Instant>,
    /// A person is at the terminal, so it may ask them for a password.
    pub attended: bool,
}

impl Timeouts {
    pub fn is_spent(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn run(command: &mut Command) -> io::Result<Output> {
    let output = command.stdin(Stdio::null()).output()?;
    Ok(Output {
        code: output.status.code(),
        timed_out: false,
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
        retry_after: None,
    })
}

pub fn run_within(command: &mut Command, input: &str, timeouts: Timeouts) -> io::Result<Output> {
    if !timeouts.attended {
        platform::detach(command);
    }
    let stdin = if input.is_empty() {
        Stdio::null()
    } else {
        Stdio::piped()
    };
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some((mut pipe, input)) = child.stdin.take().zip(Some(input.to_owned())) {
        std::thread::spawn(move || pipe.write_all(input.as_bytes()));
    }
    let (sender, chunks) = mpsc::channel();
    let pipes: [Option<Box<dyn Read + Send>>; 2] = [
        child.stdout.take().map(|pipe| Box::new(pipe) as _),
        child.stderr.take().map(|pipe| Box::new(pipe) as _),
    ];
    for (stream, mut pipe) in pipes.into_iter().flatten().enumerate() {
        let sender = sender.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = pipe.read(&mut buffer)
                && sender.send((stream, buffer[..length].to_vec())).is_ok()
            {}
        });
    }
    drop(sender);

    let (mut streams, mut heard) = ([Vec::new(), Vec::new()], Instant::now());
    let status = loop {
        let chunk = chunks.recv_timeout(Duration::from_millis(50));
        if let Ok((stream, bytes)) = &chunk {
            streams[*stream].extend(bytes);
            heard = Instant::now();
        } else if let Some(status) = child.try_wait()? {
            break Some(status);
        } else if chunk == Err(RecvTimeoutError::Disconnected) {
            std::thread::sleep(Duration::from_micros(100));
        }
        if heard.elapsed() > timeouts.silence || timeouts.is_spent() {
            stop(&mut child, Duration::from_millis(200));
            break None;
        }
    };
    // Its last words may still be in the pipes. Those need not close: a helper that it left
    // running, as ssh does, may hold them.
    let grace = Instant::now() + LAST_WORDS;
    while let Ok((stream, bytes)) =
        chunks.recv_timeout(grace.saturating_duration_since(Instant::now()))
    {
        streams[stream].extend(bytes);
    }
    Ok(Output {
        code: status.and_then(|status| status.code()),
        timed_out: status.is_none(),
        stdout: text(&streams[0]),
        stderr: text(&streams[1]),
        retry_after: None,
    })
}

/// Asks a child and all that it started to end, and after `grace` makes them.
pub fn stop(child: &mut Child, grace: Duration) {
    platform::signal_group(child, false);
    let asked = Instant::now();
    while asked.elapsed() < grace && matches!(child.try_wait(), Ok(None)) {
        std::thread::sleep(Duration::from_millis(5));
    }
    platform::signal_group(child, true);
    let _ = child.kill();
    let _ = child.wait();
}
