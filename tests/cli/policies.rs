//! Hosts that check what is pushed, and mending what they refuse.

use serde_json::json;

use crate::clones::{exchange, pair, published};
use crate::support::{BINARY, Dir, assert_has, words};

const TOKEN: &str = "ghp_0123456789abcdefghij";
const LINK: &str = "https://host.example/unblock/123";

/// Has the origin refuse a push if `test`, a shell command on the `$range` of its commits, succeeds.
fn refuse_if(clone: &Dir, test: &str) {
    let hook = format!(
        "#!/bin/sh\nread old new ref\nrange=$old..$new\nif {test}; then\nseq -f 'rule %g' 12\necho\necho {LINK}\nexit 1\nfi\n"
    );
    clone.origin().script("hooks/pre-receive", &hook);
}

fn latest(clone: &Dir, format: &str) -> String {
    clone.git(&[
        "log",
        "-1",
        &format!("--format={format}"),
        "refs/beads/data",
    ])
}

/// H6.
#[test]
fn a_leaked_text_is_taken_out_of_the_unpushed_commits() {
    let (a, b, id) = pair();
    let published = a.tip();
    refuse_if(&a, "git log -p -m $range | grep -q ghp_0123456");
    let text = format!("use \"{TOKEN}\" here");
    a.bd(&["comment", &id, &text]);
    let long = a.new_bead(&[&format!("{} {TOKEN}", "x".repeat(55)), "-l", TOKEN]);
    a.bd(&["remember", &text, "--key", "login"]);
    a.bd(&["update", &id, "--notes", TOKEN]);
    a.bd(&["undo"]);
    b.bd(&["update", &id, "-p", "0"]);
    b.bd(&["sync"]);
    let said = a.refused(&["sync"]);
    for part in ["rule 12", LINK, "git bd amend"] {
        assert_has(&said, part);
    }

    let (before, commits) = (a.tip(), a.commits());
    assert_eq!(
        a.json(&["amend", "--remove", TOKEN, "--dry-run"])["redacted"],
        4
    );
    assert_eq!(a.tip(), before);
    assert_has(
        &a.run(BINARY, &words("amend --remove -"), TOKEN.as_bytes())
            .ok()
            .stderr,
        "revoke",
    );
    assert_eq!(a.commits(), commits);
    a.git(&["merge-base", "--is-ancestor", &published, &a.tip()]);
    exchange(&a, &b);
    assert!(
        !a.git(&words("log -p -m --reflog refs/beads/data"))
            .contains("ghp_")
    );
    assert!(!a.export().contains("ghp_"));
    assert_eq!(b.show(&id)["comments"][0]["text"], "use \"REDACTED\" here");
    assert_eq!(
        (&b.show(&id)["priority"], &b.show(&long)["labels"]),
        (&json!(0), &json!(["REDACTED"]))
    );
    assert_has(&a.bd(&["search", "REDACTED"]).stdout, &long);
    assert_has(&a.bd(&["undo"]).stdout, "login");
    a.bd(&["doctor"]);
    a.assert_round_trip();
    a.fsck();
}

/// H6.
#[test]
fn a_refused_address_is_corrected_and_what_is_pushed_stays() {
    let (a, id) = published();
    let published = a.tip();
    refuse_if(
        &a,
        "git log --format='%ae%n%ce' $range | grep -qv @corp.example",
    );
    a.acting_as("agent").bd(&["close", &id]);
    a.refused(&["sync"]);
    a.git(&["config", "user.email", "alice@corp.example"]);
    assert_eq!(a.json(&["amend"])["rewritten"], 1);
    assert_eq!(a.json(&["amend"])["rewritten"], 0);
    a.bd(&["sync"]);
    assert_eq!(
        latest(&a.origin(), "%an %cn %P"),
        format!("agent alice {published}")
    );
    assert_has(
        &a.bd(&["amend", "--remove", "one\ntwo\nthree"]).stderr,
        "no unpushed record",
    );
    assert_has(&a.refused(&["amend", "--remove", "open"]), "8 characters");
    assert_has(&a.offline(|| a.refused(&["amend"])), "cannot reach");
}

/// H7.
#[test]
fn the_committer_is_the_one_that_git_would_name() {
    let (a, id) = published();
    let same_as_git = |clone: &Dir| {
        clone.acting_as("agent").bd(&["comment", &id, "hello"]);
        clone.git(&["commit", "-q", "--allow-empty", "-m", "code"]);
        assert_eq!(
            latest(clone, "%cn %ce %ae"),
            clone.git(&["log", "-1", "--format=%cn %ce %ae"])
        );
        assert_eq!(latest(clone, "%an"), "agent");
    };
    same_as_git(&a);
    a.git(&["config", "--global", "--unset", "user.email"]);
    same_as_git(&a.with_env("EMAIL", "env@example.com"));
    for key in ["committer.email", "committer.name", "author.email"] {
        a.git(&["config", key, &format!("{key}@example.com")]);
    }
    same_as_git(&a.with_env("EMAIL", "env@example.com"));
    same_as_git(
        &a.with_env("GIT_COMMITTER_NAME", "ci")
            .with_env("GIT_COMMITTER_EMAIL", "ci@example.com"),
    );
}

/// H7.
#[test]
fn a_signature_that_cannot_be_made_is_a_warning_unless_it_is_demanded() {
    let (a, id) = published();
    a.git(&["config", "gpg.program", "false"]);
    a.git(&["config", "commit.gpgSign", "true"]);
    assert_has(&a.bd(&["comment", &id, "one"]).stderr, "not signed");
    a.git(&["config", "beads.sign", "true"]);
    let before = a.tip();
    assert_has(&a.refused(&["comment", &id, "two"]), "cannot sign");
    assert_eq!(a.tip(), before);
    a.git(&["config", "beads.sign", "false"]);
    assert_eq!(a.bd(&["comment", &id, "three"]).stderr, "");

    a.git(&["config", "push.gpgSign", "true"]);
    let said = a.refused(&["sync"]);
    assert!(
        said.contains("push.gpgSign") && !said.contains("cannot reach"),
        "{said}"
    );
}

/// H7.
#[test]
#[ignore = "needs ssh-keygen"]
fn commits_are_signed_with_the_users_key() {
    let (a, b, id) = pair();
    let key = a.root().path.join("home/key").display().to_string();
    a.run(
        "ssh-keygen",
        &["-q", "-t", "ed25519", "-N", "", "-f", &key],
        b"",
    )
    .ok();
    let signers = a.root().write(
        "home/signers",
        format!("* {}", a.root().read("home/key.pub")),
    );
    for (name, value) in [
        ("gpg.format", "ssh"),
        ("user.signingKey", &key),
        ("gpg.ssh.allowedSignersFile", &signers),
    ] {
        a.git(&["config", "--global", name, value]);
    }
    refuse_if(&a, "git log --format=%G? $range | grep -qv G");
    a.bd(&["comment", &id, "unsigned"]);
    a.refused(&["sync"]);
    a.git(&["config", "--global", "commit.gpgSign", "true"]);
    a.bd(&["amend"]);
    b.bd(&["comment", &id, "signed"]);
    assert_eq!(b.json(&["claim", &id])[0]["claim"]["confirmed"], true);
    exchange(&a, &b);
    a.origin().fsck();
}

#[test]
fn a_refused_text_makes_no_claim_provisional() {
    let (a, id) = published();
    refuse_if(&a, "git log -p -m $range | grep -qi 0123456789abc");
    a.bd(&["remember", &format!("key {TOKEN}")]);
    let error = a.error(&["claim", &id]);
    assert_eq!(
        (&error["code"], a.status_of(&id)),
        (&json!("rejected"), "open".into())
    );
    a.bd(&words("sync --outbox"));
    assert_has(
        &a.bd(&["amend", "--remove", TOKEN]).stderr,
        "holds that text too",
    );
    assert_eq!(a.json(&["claim", &id])[0]["claim"]["confirmed"], true);
}

#[test]
fn what_came_from_another_remote_is_not_amended() {
    let (a, id) = published();
    let fork = a.repo("fork");
    fork.git(&words("config user.email fork@example.com"));
    fork.bd(&["pull", "--remote", &a.origin_url()]);
    fork.bd(&["comment", &id, TOKEN]);
    assert_eq!(fork.json(&["amend", "--remove", TOKEN])["unpushed"], 1);
    assert_eq!(latest(&fork, "%P"), a.tip());
}
