//! `setup shell`: man pages and completion.

use std::fs;

use crate::clones::published;
use crate::support::{BINARY, Dir, assert_has, column, shop, words};

/// The shop, with the binary where `cargo install` puts it, and `setup shell` run from there.
fn installed() -> Dir {
    let repo = shop();
    let bin = repo.root().dir("home/.cargo/bin");
    // Copied by another process: a file that we had open for writing could be busy in another
    // test's child.
    bin.run("cp", &[BINARY, "git-bd"], b"").ok();
    let repo = repo.with_env(
        "PATH",
        &format!("{}:{}", bin.path.display(), std::env::var("PATH").unwrap()),
    );
    assert_eq!(repo.try_git(&words("bd setup shell")).ok().stderr, "");
    repo
}

/// What is offered for the last word of a line, which is empty after a space.
fn offered(repo: &Dir, line: &str) -> Vec<String> {
    let found = repo.json(&[words("completion --words --"), line.split(' ').collect()].concat());
    column(&found, "word")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_files_are_installed_checked_and_removed() {
    let repo = installed();
    let home = repo.root().dir("home");
    let listed = repo.git(&words("bd setup shell --print"));
    assert!(
        listed
            .lines()
            .all(|path| fs::metadata(path).unwrap().len() > 0)
    );
    assert_has(
        &home.read(".cargo/share/man/man1/git-bd.1"),
        "Fail rather than write",
    );
    assert_eq!(
        home.read(".local/share/bash-completion/completions/git-bd"),
        repo.bd(&words("completion bash")).stdout
    );
    repo.git(&words("bd setup shell --check"));

    home.write(".cargo/share/man/man1/git-bd-dep-add.1", "old");
    assert_has(
        &repo
            .try_git(&words("bd setup shell --check"))
            .failed()
            .stderr,
        "git-bd-dep-add.1",
    );
    repo.git(&words("bd setup shell --remove"));
    assert!(listed.lines().all(|path| !fs::exists(path).unwrap()));
}

#[test]
fn commands_flags_and_values_are_offered() {
    let repo = shop();
    repo.bd(&["tag", "shop-logo", "a$(b)"]);
    for (line, expected) in [
        ("clos", "close"),
        ("dep ad", "add"),
        ("help quick", "quickstart"),
        ("list --assig", "--assignee"),
        ("close shop-cart.", "shop-cart.3 shop-cart.2"),
        ("reopen shop-", "shop-cart.1"),
        ("list --parent=shop-l", "--parent=shop-logo"),
        ("create x --deps shop-tax,shop-l", "shop-tax,shop-logo"),
        ("list -l a", "api"),
        ("list -s in_", "in_progress"),
        ("create x -t ep", "epic"),
        ("create x --waits-for-gate any", "any-children"),
        ("dep add -t ep", ""),
        ("diff shop-", ""),
    ] {
        assert_eq!(offered(&repo, line), words(expected), "{line}");
    }
    assert_eq!(offered(&repo.root(), "clos"), ["close"]);
}

#[test]
fn completion_fetches_nothing() {
    let clone = published().0.fresh_clone("bob", &[]);
    assert_eq!(offered(&clone, "show t-"), [""; 0]);
    assert_eq!(clone.beads_refs(), "");
}

#[test]
#[ignore = "needs man"]
fn git_and_man_find_the_pages() {
    let repo = installed()
        .with_env("MANWIDTH", "80")
        .with_env("MANOPT", "--warnings");
    let top = repo.try_git(&words("bd --help")).ok();
    let page = repo.run("man", &["git-bd-dep-add"], b"").ok();
    assert_eq!((&*top.stderr, &*page.stderr), ("", ""));
    for part in [
        "Git Manual",
        "Every day",
        "git-bd-ready(1)",
        "Fail rather than write",
    ] {
        assert_has(&top.stdout, part);
    }
    for part in [
        "git bd dep add [OPTIONS] [FROM] [TO]",
        "--blocked-by",
        "git bd dep add app-c3d4",
        "git-bd-dep(1)",
    ] {
        assert_has(&page.stdout, part);
    }
}

/// Types commands that work only if Tab finishes their names, flags and ids.
fn tab_completes(shell: &str, startup_file: &str, startup: &str) {
    let repo = installed();
    repo.root().dir("home").write(startup_file, startup);
    for (keys, shown) in [
        (
            "git bd clos\t--reason=x --sugg\tshop-lo\t\r",
            "Closed shop-logo",
        ),
        ("git-bd reop\t--reas\tx shop-lo\t\r", "Reopened shop-logo"),
        (
            "git bd gate cre\t--blocks=shop-lo\t--type gh:p\t--await-id 1 --json\r",
            "\"gh:pr\"",
        ),
    ] {
        let mut terminal = repo.terminal((200, 50), &format!("exec {shell}"));
        terminal.await_text("ready>");
        terminal.press(keys);
        let has = |part: &str| terminal.text().contains(part);
        crate::running::wait_until("the command has run", || has(shown) || has("Hint: "));
        assert_has(&terminal.text(), shown);
    }
}

#[test]
#[ignore = "needs bash-completion"]
fn tab_completes_in_bash() {
    tab_completes(
        "bash",
        ".bashrc",
        ". /usr/share/bash-completion/bash_completion\nPS1='ready>'\n",
    );
}

#[test]
#[ignore = "needs zsh"]
fn tab_completes_in_zsh() {
    let startup = "fpath+=(~/.local/share/zsh/site-functions)\nautoload -U compinit\ncompinit -u\nPS1='ready>'\n";
    tab_completes("zsh", ".zshrc", startup);
}

#[test]
#[ignore = "needs fish"]
fn tab_completes_in_fish() {
    // Without this folder, fish starts reading every man page of the system in the background.
    let startup = "mkdir -p ~/.local/share/fish/generated_completions\nfunction fish_prompt; echo 'ready>'; end\n";
    tab_completes("fish", ".config/fish/config.fish", startup);
}
