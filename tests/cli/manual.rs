//! The docs that can be checked against the binary.

use regex_lite::Regex;

use crate::clones::project;
use crate::support::sandbox;

const README: &str = include_str!("../../README.md");

#[test]
fn the_command_reference_is_current() {
    let is_current = sandbox().bd(&["help", "--markdown"]).stdout
        == include_str!("../../docs/reference/commands.md");
    assert!(
        is_current,
        "Run: cargo run -q -- help --markdown > docs/reference/commands.md"
    );
}

/// The README's `console` blocks are one session in one shell.
#[test]
fn the_readme_shows_what_its_commands_print() {
    let blocks = README
        .split("```console\n")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0);
    let transcript: String = blocks.collect();
    let commands: Vec<&str> = transcript
        .lines()
        .filter(|line| line.starts_with("$ "))
        .collect();
    assert!(commands.len() > 5);
    // The shell gets each line as an argument, shows it and runs it. A real clock keeps the beads
    // in their order.
    let script = r#"exec 2>&1; unset BEADS_NOW; for line; do printf '%s\n' "$line"; eval "${line#??}" || exit; done"#;
    let clone = project().fresh_clone("shop", &[]);
    let shown = clone
        .run("sh", &[&["-c", script, "sh"], &commands[..]].concat(), b"")
        .ok()
        .stdout;
    let ids = Regex::new(r"shop-[0-9a-z]{4}\b").unwrap();
    let [shown, transcript] = [&shown, &transcript].map(|text| ids.replace_all(text, "shop-k3x9"));
    assert!(shown == transcript, "The README should have:\n{shown}");
}
