//! A progress bar for long jobs, on a terminal only.

use std::cell::{Cell, OnceCell};
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::page::one_line;
use crate::tracker::engine::ProgressSink;

/// A job that ends sooner than this shows nothing.
const DELAY: Duration = Duration::from_millis(300);

pub fn sink(quiet: bool) -> ProgressSink {
    let (started, bar, wanted) = (
        Instant::now(),
        Cell::new(None::<ProgressBar>),
        OnceCell::new(),
    );
    Box::new(move |job, done, total| {
        if !*wanted.get_or_init(|| !quiet && std::io::stderr().is_terminal())
            || started.elapsed() < DELAY
        {
            return;
        }
        let shown = bar.take().unwrap_or_else(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(total as u64)
                .with_style(style)
                .with_message(job.to_owned())
                .with_finish(ProgressFinish::AndClear)
        });
        shown.set_position(done as u64);
        bar.set((done < total).then_some(shown));
    })
}

/// Says why a command waits, each reason once.
pub fn waiting_sink(quiet: bool) -> Box<dyn Fn(&str)> {
    let last = Cell::new(String::new());
    Box::new(move |reason| {
        if last.replace(reason.to_owned()) != reason && !quiet && std::io::stderr().is_terminal() {
            let _ = writeln!(std::io::stderr(), "{}", one_line(reason));
        }
    })
}

/// A line at the foot of the terminal that says what is going on now.
pub struct StatusLine(ProgressBar);

impl StatusLine {
    pub fn new(quiet: bool) -> StatusLine {
        let line = if quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new_spinner()
        };
        let style = ProgressStyle::with_template("{spinner} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        StatusLine(line.with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn set(&self, text: String) {
        self.0.set_message(one_line(&text));
        self.0.tick();
    }

    /// Takes the line away while `print` prints.
    pub fn above(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }
}
