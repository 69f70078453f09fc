//! Each limit admits what is at its edge, and refuses by name what is just past it, with nothing
//! written.

use serde_json::json;

use crate::clones::{exchange, pair};
use crate::support::{BINARY, Dir, Run, assert_has, tracker, words};

const MIB: usize = 1 << 20;

/// `attempt` runs a command on an input of the given size.
#[track_caller]
fn assert_edge(repo: &Dir, edge: usize, name: &str, attempt: impl Fn(usize) -> Run) {
    let tip = repo.tip();
    assert_has(&attempt(edge + 1).failed().stderr, name);
    assert_eq!(repo.tip(), tip);
    attempt(edge).ok();
}

/// Pipes `input` into a command.
fn feed(repo: &Dir, line: &str, input: impl ToString) -> Run {
    repo.run(BINARY, &words(line), input.to_string().as_bytes())
}

fn one_bead() -> Dir {
    let repo = tracker();
    repo.new_bead(&words("x --id t-1"));
    repo
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

#[test]
fn a_new_title_has_500_characters_however_it_is_given() {
    let repo = one_bead();
    let title = |length| "界".repeat(length);
    for line in ["create", "q", "todo add", "update t-1 --title"] {
        assert_edge(&repo, 500, "500 characters", |n| {
            repo.attempt(&words(&format!("{line} {}", title(n))))
        });
    }
    for (line, form) in [
        ("batch", "create task 1 @"),
        ("create --file -", "## @"),
        ("create --graph -", r#"{"nodes":[{"key":"a","title":"@"}]}"#),
    ] {
        assert_edge(&repo, 500, "500 characters", |n| {
            feed(&repo, line, form.replace('@', &title(n)))
        });
    }
    repo.import(&[json!({"id": "t-2", "title": title(501)})]);
}

#[test]
fn a_field_has_4_mib() {
    let repo = one_bead();
    for (line, form) in [
        ("create x --stdin", "@"),
        ("note t-1 --stdin", "@"),
        ("comment t-1 --stdin", "@"),
        ("import -", r#"{"id":"t-2","title":"x","design":"@"}"#),
    ] {
        assert_edge(&repo, 4 * MIB, "4 MiB", |n| {
            feed(&repo, line, form.replace('@', &"a".repeat(n)))
        });
    }
    assert_has(&repo.refused(&words("note t-1 more")), "4 MiB");
}

#[test]
fn a_line_of_an_import_has_64_mib() {
    let repo = tracker();
    let record = r#"{"id":"t-1","title":"x""#;
    assert_edge(&repo, 64 * MIB, "64 MiB", |n| {
        feed(
            &repo,
            "import -",
            format!("{record}{}}}", " ".repeat(n - record.len() - 1)),
        )
    });
}

#[test]
fn json_and_queries_nest_128_levels() {
    let repo = one_bead();
    assert_edge(&repo, 128, "128 levels", |n| {
        feed(
            &repo,
            "import -",
            format!(r#"{{"id":"t-2","title":"x","x":{}}}"#, nested(n - 1)),
        )
    });
    assert_edge(&repo, 128, "128 levels", |n| {
        repo.attempt(&["update", "t-1", "--metadata", &nested(n - 1)])
    });
    assert_edge(&repo, 128, "128 levels", |n| {
        feed(
            &repo,
            "create --graph -",
            format!(
                r#"{{"nodes":[{{"key":"a","title":"x","metadata":{}}}]}}"#,
                nested(n - 3)
            ),
        )
    });
    assert_edge(&repo, 128, "128 levels", |n| {
        repo.attempt(&[
            "query",
            &format!("{}priority=1{}", "(".repeat(n), ")".repeat(n)),
        ])
    });
    repo.assert_round_trip();
}

#[test]
fn names_have_500_bytes_and_edge_types_50() {
    let repo = one_bead();
    for (line, edge) in [
        ("tag t-1 ", 500),
        ("assign t-1 ", 500),
        ("kv clear ", 500),
        ("create x --id t-", 498),
    ] {
        assert_edge(&repo, edge, "500 bytes", |n| {
            repo.attempt(&words(&format!("{line}{}", "a".repeat(n))))
        });
    }
    let other = repo.new_bead(&["y"]);
    assert_edge(&repo, 50, "50 bytes", |n| {
        repo.attempt(&["link", "t-1", &other, "-t", &"a".repeat(n)])
    });
}

#[test]
fn an_endless_line_is_refused_at_the_limit() {
    let repo = one_bead();
    for command in [
        "import -",
        "batch",
        "comment t-1 --stdin",
        "create --graph -",
        "mcp",
    ] {
        let script = format!("yes | tr -d '\\n' | git bd {command}");
        assert_has(
            &repo.run("sh", &["-c", &script], b"").failed().stderr,
            " MiB",
        );
    }
}

#[test]
fn a_bead_that_a_merge_has_taken_past_its_limit_can_be_exported_and_imported() {
    let (a, b, id) = pair();
    for (clone, names) in [(&a, ["a", "b", "c"]), (&b, ["d", "e", "f"])] {
        for name in names {
            let metadata = serde_json::json!({name: "x".repeat(3 * MIB)});
            let file = clone.write("metadata.json", metadata.to_string());
            clone.bd(&["update", &id, "--metadata", &format!("@{file}")]);
        }
    }
    exchange(&a, &b);
    assert!(a.export().len() > 18 * MIB);
    a.assert_round_trip();
    a.bd(&["close", &id]);
}
