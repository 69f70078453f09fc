//! Moving a project from bd: its export, its settings, and what it left in the project's files.

use serde_json::{Value, json};

use crate::bd_hooks;
use crate::clones::project;
use crate::support::{Dir, assert_fields, assert_has, sandbox, tracker, words};

const BLOCK: &str =
    "<!-- BEGIN BEADS INTEGRATION v:1 profile:full -->\nUse bd.\n<!-- END BEADS INTEGRATION -->\n";

fn line(id: &str, day: u32) -> String {
    format!(
        "{}\n",
        json!({"id": id, "title": id, "priority": 2, "updated_at": format!("2026-03-{day:02}T10:00:00Z")})
    )
}

fn hook(command: &str) -> Value {
    json!({"type": "command", "command": command})
}

/// A project with all that bd commits.
fn bd_project() -> Dir {
    let repo = sandbox().repo("app");
    repo.write(".beads/issues.jsonl", line("old-a", 1));
    repo.write(".beads/last-touched", "old-a\n");
    repo.write("AGENTS.md", format!("# Ours\n{BLOCK}Mine too\n"));
    repo.write("CLAUDE.md", format!("Claude's\n{BLOCK}"));
    let hooks = json!({"hooks": {
        "SessionStart": [{"matcher": "", "hooks": [hook("bd prime --hook-json")]}, {"hooks": [hook("bd prime && make")]}],
        "PreCompact": [{"hooks": [hook("date"), hook("bd prime")]}],
    }});
    repo.write(".claude/settings.json", format!("{hooks:#}\n"));
    repo.write(
        ".codex/hooks.json",
        json!({"hooks": {"PreCompact": [{"hooks": [hook("bd codex-hook PreCompact")]}]}})
            .to_string(),
    );
    bd_hooks::install(&repo, ".beads/hooks", "1.0.5");
    repo.git(&words("add --all"));
    repo.git(&words("commit -qm bd"));
    repo.git(&words("config core.hooksPath .beads/hooks"));
    repo
}

fn commands(repo: &Dir, event: &str) -> Vec<String> {
    let settings: Value = serde_json::from_str(&repo.read(".claude/settings.json")).unwrap();
    let hooks = settings["hooks"][event]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|entry| entry["hooks"].as_array().unwrap());
    hooks
        .map(|hook| hook["command"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_export_is_found_under_the_name_that_bd_gave_it() {
    for (setting, text) in [
        ("metadata.json", r#"{"jsonl_export": "mine.jsonl"}"#),
        ("config.yaml", "export:\n  path: mine.jsonl\n"),
    ] {
        let repo = sandbox().repo("app");
        repo.write(&format!(".beads/{setting}"), text);
        repo.write(".beads/mine.jsonl", line("web-a", 9));
        repo.write(".beads/issues.jsonl", line("old-a", 1));
        let said = repo.bd(&words("init --from-jsonl")).stdout;
        for part in [
            "from .beads/mine.jsonl",
            "ids look like web-",
            "git bd orphans",
        ] {
            assert_has(&said, part);
        }
        assert_eq!(repo.ready(), ["web-a"]);
    }
    let repo = sandbox().repo("app");
    repo.write(
        ".beads/metadata.json",
        r#"{"jsonl_export": "../../outside.jsonl"}"#,
    );
    repo.root().write("outside.jsonl", line("no-a", 9));
    assert_has(
        &repo.refused(&words("init --from-jsonl")),
        "bd export --all -o .beads/issues.jsonl",
    );
    repo.write(".beads/beads.jsonl", line("web-a", 1));
    assert_eq!(
        repo.json(&words("init --from-jsonl"))["source"],
        ".beads/beads.jsonl"
    );
}

#[test]
fn an_export_that_is_behind_bds_log_draws_a_warning_with_the_count_and_the_cure() {
    let logged = |id: &str, day: u32| {
        format!(
            "{}\n",
            json!({"id": "int-1", "issue_id": id, "created_at": format!("2026-03-{day:02}T10:00:01Z")})
        )
    };
    let repo = sandbox().repo("app");
    repo.write(".beads/issues.jsonl", line("web-a", 2));
    let mut log = logged("web-gone", 1) + &logged("web-a", 2) + &logged("web-wisp-x", 30);
    repo.write(".beads/interactions.jsonl", &log);
    assert_eq!(repo.bd(&words("init --from-jsonl")).stderr, "");
    log +=
        &(logged("web-b", 20) + &logged("web-c", 21) + &logged("web-c", 22) + &logged("web-a", 22));
    repo.write(".beads/interactions.jsonl", log);
    let warning = repo.bd(&words("init --from-jsonl")).stderr;
    for part in [
        "20d older",
        "at least 2 beads",
        "changes to 1 more",
        "bd export --all -o .beads/issues.jsonl",
    ] {
        assert_has(&warning, part);
    }
}

#[test]
fn bds_settings_come_along_but_for_those_that_name_a_remote_or_write_a_file() {
    let repo = sandbox().repo("app");
    repo.write(
        ".beads/issues.jsonl",
        json!({"id": "old-a", "title": "A", "priority": 1, "status": "review"}).to_string(),
    );
    let yaml = "\u{feff}# bd\r\nissue-prefix: \"new\"\r\nno-push: true\r\nstatus:\r\n  custom: [review, qa]\r\n\
        create.require-description: true\r\nmin_hash_length: lots\r\nsync.remote: \"x\"\r\nexport:\r\n  auto: true\r\n";
    repo.write(".beads/config.yaml", yaml);
    let run = repo.bd(&words("init --from-jsonl"));
    assert_has(
        &run.stdout,
        "Took bd's settings create.require-description, status.custom, no-push",
    );
    assert_has(&run.stderr, "not taken: export.auto, sync.remote");
    assert_has(&run.stderr, "min_hash_length");
    assert!(!run.stderr.contains("is kept"), "{}", run.stderr);
    assert_eq!(
        repo.json(&words("config list")),
        json!({"issue_prefix": "new", "status.custom": "review,qa", "create.require-description": "true", "no-push": "true"})
    );
    repo.write(".beads/config.yaml", "a: [");
    assert_has(&repo.bd(&words("init --from-jsonl")).stderr, "is not YAML");
}

#[test]
fn the_move_names_what_remains_and_changes_no_tracked_file() {
    let repo = bd_project();
    repo.dir(".beads/embeddeddolt");
    assert_has(&repo.bd(&[]).stdout, "git bd init --from-jsonl");
    let remains = repo.json(&words("init --from-jsonl"))["bd_remains"].to_string();
    for name in [
        "AGENTS.md",
        "CLAUDE.md",
        ".claude/settings.json",
        ".codex/hooks.json",
        ".beads/hooks/pre-push",
        ".beads/embeddeddolt",
    ] {
        assert_has(&remains, name);
    }
    for line in [
        "create New",
        "close old-a",
        "sync --flush-only",
        "hook pre-commit",
        "finish",
        "bootstrap",
    ] {
        repo.bd(&words(line));
    }
    repo.attempt(&words("doctor --fix"));
    assert_eq!(repo.git(&words("status --porcelain")), "");
}

#[test]
fn replacing_bd_takes_out_its_blocks_and_hook_entries_and_nothing_else() {
    let repo = bd_project();
    assert_eq!(
        repo.json(&words("init --from-jsonl --replace-bd"))["bd_remains"],
        json!([])
    );
    assert_eq!(
        [repo.read("AGENTS.md"), repo.read("CLAUDE.md")],
        ["# Ours\nMine too\n", "Claude's\n"]
    );
    assert_eq!(
        [
            commands(&repo, "SessionStart"),
            commands(&repo, "PreCompact")
        ],
        [["bd prime && make"], ["date"]]
    );
    assert_eq!(
        repo.git(&words(
            "status --porcelain -- .beads/issues.jsonl .beads/last-touched"
        )),
        ""
    );
    repo.bd(&["doctor"]);
}

#[test]
fn setting_up_an_agent_names_bds_parts_and_one_flag_replaces_them() {
    let repo = bd_project();
    assert_has(
        &repo.bd(&words("setup claude")).stderr,
        "still in CLAUDE.md, .claude/settings.json; --replace-bd",
    );
    assert_eq!(repo.bd(&words("setup claude --replace-bd")).stderr, "");
    assert_eq!(
        commands(&repo, "SessionStart"),
        ["git bd prime --hook-json", "bd prime && make"]
    );
    assert!(!repo.read("CLAUDE.md").contains("BEADS") && repo.read("AGENTS.md").contains(BLOCK));
}

#[test]
fn bds_hooks_for_codex_go_on_working() {
    let repo = tracker();
    assert_has(
        &repo.bd(&words("codex-hook SessionStart")).stdout,
        "additionalContext",
    );
    assert_eq!(repo.bd(&words("codex-hook PreCompact")).stdout, "");
}

#[test]
fn a_line_with_no_priority_draws_a_note() {
    assert_has(
        &tracker()
            .import(&[json!({"id": "t-a", "title": "A"})])
            .stderr,
        "line 1: no priority is given",
    );
}

#[test]
fn orphans_can_be_previewed_and_a_shallow_clone_says_what_it_cannot_see() {
    let repo = project().fresh_clone("full", &[]);
    repo.bd(&words("init -p t"));
    repo.bd(&words("create A --id t-a1b2"));
    for message in ["Fix it (t-a1b2)", "Later"] {
        repo.git(&["commit", "--allow-empty", "-qm", message]);
    }
    repo.git(&words("push -q origin main"));
    assert_has(
        &repo.bd(&words("orphans --fix --dry-run")).stdout,
        "Would close 1 bead",
    );
    assert_fields(&repo.show("t-a1b2"), json!({"status": "open"}));
    let shallow = repo.fresh_clone("shallow", &["--depth", "1", "--no-local"]);
    assert_has(&shallow.bd(&["orphans"]).stderr, "git fetch --unshallow");
}
