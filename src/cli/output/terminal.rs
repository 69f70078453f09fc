//! What the user's terminal and git settings ask for: colour, width and a pager. Git is asked only
//! on a terminal, so a pipe costs no process and gets the same text whatever the settings are.

use std::io::IsTerminal;
use std::sync::OnceLock;

use super::page::Page;
use crate::cli::environment::{is_agent, switch, variable};
use crate::cli::globals::Globals;
use crate::external::{ask_git, platform, programs};

/// A page for standard output. Git may have put its pager there already, as `git -p bd` does.
pub fn stdout_page(globals: &Globals) -> Page {
    page_for(
        std::io::stdout().is_terminal() || switch("GIT_PAGER_IN_USE"),
        globals,
    )
}

pub fn stderr_page(globals: &Globals) -> Page {
    page_for(std::io::stderr().is_terminal(), globals)
}

fn page_for(is_terminal: bool, globals: &Globals) -> Page {
    let width = is_terminal.then(platform::terminal_width).flatten();
    Page {
        colour: !globals.json && wants_colour(is_terminal),
        width,
        quiet: globals.quiet,
        text: String::new(),
    }
}

/// `color.bd`, or else `color.ui`. Only `git -c color.ui=always` colours a pipe.
fn wants_colour(is_terminal: bool) -> bool {
    static ANSWERS: [OnceLock<bool>; 2] = [OnceLock::new(), OnceLock::new()];
    let is_forced =
        || variable("GIT_CONFIG_PARAMETERS").is_some_and(|given| given.contains("color."));
    let ask = || {
        ask_git(&[
            "config",
            "--get-colorbool",
            "color.bd",
            &is_terminal.to_string(),
        ])
        .is_some_and(|answer| answer == "true")
    };
    variable("NO_COLOR").is_none()
        && (is_terminal || is_forced())
        && *ANSWERS[usize::from(is_terminal)].get_or_init(ask)
}

/// Shows text in git's pager, if it is taller than the screen and a person is there to scroll.
/// Returns whether it did.
pub fn paged(text: &str, globals: &Globals) -> bool {
    let is_attended =
        std::io::stdout().is_terminal() && std::io::stdin().is_terminal() && !is_agent();
    if !is_attended || globals.json || globals.no_pager || switch("BD_NO_PAGER") {
        return false;
    }
    if platform::terminal_height().is_none_or(|height| text.lines().count() < height)
        || ask_git(&["config", "--type=bool", "pager.bd"]).is_some_and(|wanted| wanted == "false")
    {
        return false;
    }
    let pager = variable("BD_PAGER").or_else(|| ask_git(&["var", "GIT_PAGER"]));
    pager
        .is_some_and(|pager| !["", "cat"].contains(&pager.as_str()) && programs::page(&pager, text))
}
