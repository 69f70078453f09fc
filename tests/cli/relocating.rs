//! Moving the tracker to another ref of its remote.

use crate::clones::pair;
use crate::support::{Dir, assert_has, words};

const ONLY_BRANCHES: &str = "#!/bin/sh\n! grep -qv ' refs/heads/'\n";

fn move_to_branch(clone: &Dir) {
    clone.git(&["config", "beads.remoteRef", "refs/heads/beads"]);
}

#[track_caller]
fn assert_follows(b: &Dir, id: &str) {
    let said = b.refused(&["claim", id]);
    assert_has(&said, "already claimed by alice");
    assert_eq!(b.git(&["config", "beads.remoteRef"]), "refs/heads/beads");
}

/// H4.
#[test]
fn the_others_follow_the_word_at_the_old_ref() {
    let (a, b, id) = pair();
    let (c, d) = (a.teammate("carol"), a.teammate("dave"));
    b.new_bead(&["from bob"]);
    b.bd(&["sync"]);
    move_to_branch(&a);
    assert_has(&a.bd(&["claim", &id]).stderr, "left word");
    assert_eq!(a.all_titles(), ["from bob", "shared"]);
    assert_follows(&b, &id);

    c.git(&["pull"]);
    assert_has(&c.bd(&["list"]).stderr, "has moved to refs/heads/beads");
    assert_eq!(c.show(&id)["assignee"], "alice");
    d.new_bead(&["from dave"]);
    d.git(&["push"]);
    c.git(&["pull"]);
    for clone in [&c, &a.fresh_clone("new", &["--depth=1"])] {
        assert_eq!(clone.all_titles(), ["from bob", "from dave", "shared"]);
    }
    for line in [
        "log",
        "list --as-of HEAD~1",
        "doctor",
        "compact --days 0 --force",
        "sync",
    ] {
        c.bd(&words(line));
    }
    assert_eq!(a.teammate("after").all_titles().len(), 3);
    a.origin().fsck();
}

/// H4.
#[test]
fn the_others_find_the_branch_when_the_old_ref_is_closed_or_gone() {
    for is_removed in [false, true] {
        let (a, b, id) = pair();
        if is_removed {
            a.origin().git(&words("update-ref -d refs/beads/data"));
        } else {
            a.origin().script("hooks/pre-receive", ONLY_BRANCHES);
        }
        move_to_branch(&a);
        a.bd(&["claim", &id]);
        assert_follows(&b, &id);
        assert_eq!(a.origin().beads_refs().is_empty(), is_removed);
    }
}

#[test]
fn a_clone_that_can_leave_no_word_stops_while_others_use_the_old_ref() {
    let (a, b, id) = pair();
    let other = b.new_bead(&["other"]);
    a.origin().script(
        "hooks/pre-receive",
        "#!/bin/sh\n[ \"$BEADS_ACTOR\" = bob ] || ! grep -qv ' refs/heads/'\n",
    );
    move_to_branch(&a);
    a.bd(&["sync"]);
    b.bd(&["claim", &other]);
    for _ in 0..2 {
        assert_has(
            &a.refused(&["claim", &id]),
            "other clones still push to refs/beads/data",
        );
    }
    std::fs::remove_file(a.origin().path.join("hooks/pre-receive")).unwrap();
    a.bd(&["claim", &id]);
    assert_follows(&b, &id);
}

#[test]
fn the_tracker_can_move_back() {
    let (a, b, id) = pair();
    move_to_branch(&a);
    a.bd(&["sync"]);
    b.bd(&["sync"]);
    a.git(&["config", "--unset", "beads.remoteRef"]);
    a.bd(&["claim", &id]);
    assert_eq!(a.origin().tip(), a.tip());
    assert_has(&b.refused(&["claim", &id]), "already claimed by alice");
    assert_eq!(b.git(&["config", "beads.remoteRef"]), "refs/beads/data");
}

#[test]
fn word_that_names_no_tracker_is_not_followed() {
    let (a, b, _) = pair();
    move_to_branch(&a);
    a.bd(&["sync"]);
    a.origin().git(&words("update-ref refs/heads/beads main"));
    let code = a.origin().git(&words("rev-parse beads"));
    assert_has(&b.refused(&["sync"]), "but there is none");
    assert_eq!(b.try_git(&["config", "beads.remoteRef"]).stdout, "");
    assert_eq!(a.origin().git(&words("rev-parse beads")), code);
}

#[test]
fn another_tracker_on_the_same_remote_is_left_alone() {
    let (a, _, _) = pair();
    let apart = a.tracker("apart");
    apart.git(&["remote", "add", "origin", &a.origin_url()]);
    move_to_branch(&apart);
    apart.bd(&["sync"]);
    assert_eq!((a.origin().tip(), apart.all_titles().len()), (a.tip(), 0));
}

#[test]
fn a_clone_that_pulls_the_branch_leaves_the_word_that_its_mover_could_not() {
    let (a, b, id) = pair();
    a.origin().script(
        "hooks/pre-receive",
        "#!/bin/sh\n[ \"$BEADS_ACTOR\" = bob ] || ! grep -qv ' refs/heads/'\n",
    );
    move_to_branch(&a);
    assert_has(&a.bd(&["claim", &id]).stderr, "no word could be left");
    b.git(&["pull"]);
    assert_follows(&b, &id);
    assert_has(
        &a.origin().git(&words("ls-tree refs/beads/data")),
        "moved-to",
    );
}
