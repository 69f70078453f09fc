//! "Mine" means an actor in a place: for `undo`, for a contested id and for a claim.

use std::fs;

use crate::clones::{exchange, pair, published};
use crate::support::{Dir, assert_has, sorted, tracker};

fn sessions(repo: &Dir) -> [Dir; 2] {
    ["one", "two"].map(|name| repo.with_env("BEADS_SESSION", name))
}

#[test]
fn undo_takes_back_the_change_of_its_own_session() {
    let repo = tracker();
    let [one, two] = sessions(&repo);
    one.new_bead(&["of one"]);
    let id = two.new_bead(&["of two"]);
    two.bd(&["claim", &id]);
    one.bd(&["undo"]);
    assert_eq!(repo.all_titles(), ["of two"]);
    assert_eq!(repo.status_of(&id), "in_progress");
    assert_has(&one.refused(&["undo"]), "no change to undo");
}

#[test]
fn undo_passes_over_the_same_actor_in_another_clone() {
    let (a, b, _) = pair();
    let b = b.acting_as("alice");
    a.new_bead(&["here"]);
    b.new_bead(&["there"]);
    exchange(&a, &b);
    a.bd(&["undo"]);
    assert_eq!(a.all_titles(), ["shared", "there"]);
}

#[test]
fn each_session_is_refused_once_at_an_id_that_changed_hands() {
    let (a, b, parent) = pair();
    let id = a.new_bead(&["left", "--parent", &parent]);
    assert_eq!(b.new_bead(&["right", "--parent", &parent]), id);
    exchange(&a, &b);
    let both = sessions(&b);
    for session in &both {
        assert_eq!(
            session.error(&["update", &id, "-p", "0"])["code"],
            "contested"
        );
    }
    assert_eq!(b.show(&id)["priority"], 2);
    for session in &both {
        session.bd(&["update", &id, "-p", "0"]);
    }
}

#[test]
fn a_copy_of_a_clone_is_another_place() {
    let (a, id) = published();
    let held = a.new_bead(&["held"]);
    a.bd(&["claim", &held]);
    a.root().run("cp", &["-a", "a", "copy"], b"").ok();
    let copy = a.root().dir("copy");
    let codes = [&a, &copy].map(|clone| clone.attempt(&["claim", &id]).code.unwrap());
    assert_eq!(sorted(codes), ["0", "1"]);
    assert_eq!(copy.error(&["claim", &held])["code"], "already_claimed");
    a.bd(&["claim", &held]);
}

#[test]
fn a_clone_that_was_moved_keeps_its_claims_and_its_changes() {
    let (a, id) = published();
    a.bd(&["claim", &id]);
    a.new_bead(&["mistake"]);
    let root = a.root();
    fs::rename(&a.path, root.path.join("moved")).unwrap();
    let moved = root.dir("moved");
    moved.bd(&["undo"]);
    assert_eq!(moved.all_titles(), ["shared"]);
    moved.bd(&["claim", &id]);
}

#[test]
fn a_name_that_cannot_be_read_is_an_error_and_not_a_new_name() {
    let repo = tracker();
    let id = repo.new_bead(&["work"]);
    repo.bd(&["claim", &id]);
    let name = repo.path.join(".git/beads-local/clone");
    fs::remove_file(&name).unwrap();
    fs::create_dir(&name).unwrap();
    assert_has(&repo.refused(&["claim", &id]), "beads-local/clone");
}
