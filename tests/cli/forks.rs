//! Clones whose view of the tracker is not what their user would think.

use crate::clones::published;
use crate::support::{assert_has, words};

/// H10.
#[test]
fn a_fork_is_told_that_upstream_has_the_tracker() {
    let (a, _) = published();
    a.root().git(&words("clone -q --bare origin.git fork.git"));
    for command in ["init", "bootstrap"] {
        a.root().git(&["clone", "-q", "fork.git", command]);
        let fork = a.root().dir(command);
        fork.git(&["remote", "add", "upstream", &a.origin_url()]);
        assert_has(&fork.bd(&[command]).stderr, "git bd pull --remote upstream");
        fork.bd(&words("pull --remote upstream"));
        assert_eq!(
            (fork.all_titles(), a.origin().tip()),
            (vec!["shared".to_owned()], a.tip())
        );
    }
}

/// H11.
#[test]
fn a_clone_that_git_pull_leaves_behind_says_how_old_its_view_is() {
    let (a, _) = published();
    let b = a.fresh_clone("bob", &[]);
    b.bd(&["ready"]);
    assert_eq!(b.bd(&["ready"]).stderr, "");
    a.new_bead(&["later"]);
    a.commit_code("second");
    a.git(&["push"]);
    a.advance_minutes(20);
    b.git(&["pull"]);
    let said = b.bd(&["ready"]).stderr;
    assert_has(&said, "as origin had them 20m");
    assert_has(&said, "git bd bootstrap");
    assert!(!b.bd(&["status"]).stdout.contains("Up to date"));

    b.bd(&["sync"]);
    assert_eq!(b.bd(&["ready"]).stderr, "");
    a.advance_minutes(90);
    assert_has(&b.bd(&["ready"]).stderr, "1h30m");
    b.bd(&["bootstrap"]);
    a.advance_minutes(90);
    assert_eq!(b.bd(&["ready"]).stderr, "");
}

/// H12.
#[test]
fn a_remote_with_the_other_hash_is_named_as_that() {
    let (a, _) = published();
    let other = a.root().dir("other");
    other.git(&words("init -q --object-format=sha256"));
    other.bd(&words("init --prefix o"));
    let url = a.origin_url();
    for line in [
        ["peer", "add", "lib", &url],
        ["sync", "--json", "--remote", &url],
    ] {
        let said = other.refused(&line);
        assert!(
            said.contains("SHA-256") && !said.contains("connection"),
            "{said}"
        );
    }
}
