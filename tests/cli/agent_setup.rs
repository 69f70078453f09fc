//! `setup` for each agent: what it writes, and that taking it out leaves no trace.

use serde_json::{Value, json};

use crate::support::{Dir, assert_has, sandbox, tracker, words};

const SETTINGS: &str = ".claude/settings.json";
const AIDER: &str = ".aider.conf.yml";
/// Each target, and the files that it edits.
const TARGETS: &[(&str, &[&str])] = &[
    ("claude --stop-gate", &["CLAUDE.md", SETTINGS]),
    (
        "codex",
        &[
            "AGENTS.md",
            ".codex/hooks.json",
            ".codex/rules/git-bd.rules",
        ],
    ),
    ("gemini", &["GEMINI.md", ".gemini/settings.json"]),
    (
        "cursor",
        &[".cursor/rules/git-bd.mdc", ".cursor/hooks.json"],
    ),
    (
        "copilot",
        &[
            ".github/copilot-instructions.md",
            ".github/hooks/git-bd.json",
        ],
    ),
    ("aider", &["CONVENTIONS.md", AIDER]),
    ("agents", &["AGENTS.md"]),
    ("opencode", &["AGENTS.md"]),
    ("windsurf", &[".windsurf/rules/git-bd.md"]),
];

fn setup(repo: &Dir, args: &str) -> Value {
    repo.json(&words(&format!("setup {args}")))
}

fn hooks(repo: &Dir, file: &str) -> Value {
    serde_json::from_str::<Value>(repo.read(file).trim_start_matches('\u{feff}')).unwrap()["hooks"]
        .take()
}

/// What the first hook for an event prints, run by a shell as its host would.
fn fire(repo: &Dir, file: &str, event: &str, input: Value) -> String {
    let command = hooks(repo, file)[event][0]["hooks"][0]["command"].take();
    repo.run(
        "sh",
        &["-c", command.as_str().unwrap()],
        input.to_string().as_bytes(),
    )
    .ok()
    .stdout
}

#[track_caller]
fn assert_restored(repo: &Dir, target: &str, file: &str, text: &str) {
    repo.write(file, text);
    setup(repo, target);
    let with_ours = repo.read(file);
    assert_ne!(with_ours, text);
    assert_eq!(setup(repo, target)["changed"], json!([]), "{with_ours}");
    if file.ends_with(".json") {
        assert_eq!(
            hooks(repo, file)["SessionStart"][0]["hooks"][0]["command"],
            "git bd prime --hook-json"
        );
    }
    if text.contains("\r\n") {
        assert_eq!(
            with_ours.matches('\n').count(),
            with_ours.matches("\r\n").count(),
            "{with_ours:?}"
        );
    }
    setup(repo, &format!("{target} --remove"));
    assert!(repo.has_file(file), "{text:?} is gone");
    assert_eq!(repo.read(file), text);
}

#[test]
fn each_target_is_printed_added_checked_and_removed() {
    let repo = tracker();
    for (target, files) in TARGETS {
        let printed = setup(&repo, &format!("{target} --print"));
        assert_has(
            &repo.refused(&words(&format!("setup {target} --check"))),
            &format!("`git bd setup {target}`"),
        );
        assert_eq!(setup(&repo.dir("below"), target)["changed"], json!(files));
        files
            .iter()
            .for_each(|file| assert_eq!(repo.read(file), printed["files"][file]));
        setup(&repo, &format!("{target} --check"));
        assert_eq!(setup(&repo, target)["changed"], json!([]));
        setup(&repo, &format!("{target} --remove"));
        assert_eq!(
            std::fs::read_dir(&repo.path).unwrap().count(),
            2,
            "{target} left more than .git and below"
        );
    }
}

#[test]
fn removal_gives_back_the_users_text_byte_for_byte() {
    let repo = tracker();
    let about_marks = "Keep out of `<!-- BEGIN GIT-BD -->` to `<!-- END GIT-BD -->`.\n";
    let lone_marks = [
        "<!-- END GIT-BD -->\nMine\n",
        "<!-- BEGIN GIT-BD -->\nMine\n",
    ];
    let endings = ["\u{feff}a\r\nb\r\n", "a\r\nb", "a\rb\r", "a\rb"];
    for text in ["", "\n", "# Mine\n", "Mine", about_marks]
        .iter()
        .chain(&lone_marks)
        .chain(&endings)
    {
        assert_restored(&repo, "agents", "AGENTS.md", text);
    }
    for (target, files) in TARGETS {
        assert_restored(&repo, target, files[0], "# Rules\n\nNever push.\n");
    }
    for text in ["model: x", "# read: CONVENTIONS.md\r\nmodel: x\r\n"] {
        assert_restored(&repo, "aider", AIDER, text);
    }
}

#[test]
fn removal_gives_back_the_users_json_byte_for_byte() {
    let repo = tracker();
    for text in [
        "",
        "\u{feff}\r\n",
        "{}",
        "{\n}",
        "{\n}\n",
        "{\n  \"hooks\": {\n  }\n}\n",
        "{\n  \"hooks\": {\n    \"SessionStart\": [\n    ]\n  }\n}\n",
        r#"{"z":1.50,"hooks":{"Stop":[],"SessionStart":[{"hooks":[{"type":"command","command":"date"}]}]}}"#,
        "\u{feff}{\r\n\t\"model\": \"caf\\u00e9\"\r\n}\r\n",
    ] {
        assert_restored(&repo, "claude --stop-gate", SETTINGS, text);
        assert_restored(&repo, "gemini", ".gemini/settings.json", text);
    }
}

#[test]
fn a_checkout_with_windows_line_endings_is_still_set_up() {
    let repo = tracker();
    for (target, files) in TARGETS {
        setup(&repo, target);
        files
            .iter()
            .for_each(|file| drop(repo.write(file, repo.read(file).replace('\n', "\r\n"))));
        setup(&repo, &format!("{target} --check"));
        setup(&repo, &format!("{target} --remove"));
        assert_eq!(repo.git(&["status", "--short"]), "", "{target}");
    }
}

#[test]
fn a_hook_that_the_user_has_tuned_is_still_ours() {
    let repo = tracker();
    setup(&repo, "claude");
    repo.write(
        SETTINGS,
        repo.read(SETTINGS)
            .replace("\"type\"", "\"timeout\": 5, \"type\""),
    );
    assert_eq!(setup(&repo, "claude")["changed"], json!([]));
    setup(&repo, "claude --remove");
    assert!(!repo.has_file(SETTINGS));
}

#[test]
fn a_file_that_cannot_be_edited_safely_stops_everything() {
    for (target, file, text) in [
        ("claude", SETTINGS, "{\"a\": 1,}"),
        ("claude", SETTINGS, "{\"hooks\": []}"),
        ("claude", SETTINGS, "{\"hooks\": {\"SessionStart\": 1}}"),
        ("aider", AIDER, "read: [docs/CONVENTIONS.md]\n"),
        ("aider", AIDER, "\u{feff}\"read\" : a.md\n"),
        ("aider", AIDER, "{model: x}\n"),
    ] {
        let repo = tracker();
        repo.write(file, text);
        assert_has(
            &repo.refused(&["setup", target]),
            &format!("{file}, so nothing was changed"),
        );
        assert_eq!(
            (
                repo.read(file),
                repo.git(&["status", "--short"]).lines().count()
            ),
            (text.into(), 1)
        );
    }
}

#[test]
fn a_file_in_another_encoding_is_refused_with_the_remedy() {
    let repo = tracker();
    repo.write("AGENTS.md", b"caf\xe9\n");
    assert_has(&repo.refused(&["setup", "codex"]), "Save it as UTF-8");
    assert!(!repo.has_file(".codex/hooks.json"));
}

#[test]
fn aiders_own_list_is_left_alone_once_it_names_the_conventions() {
    let repo = tracker();
    repo.write(AIDER, "read:\n  - a.md\n  - CONVENTIONS.md\n");
    assert_eq!(setup(&repo, "aider")["changed"], json!(["CONVENTIONS.md"]));
}

#[test]
fn global_adds_only_hooks_and_they_are_silent_outside_a_tracker() {
    let dir = sandbox();
    assert_eq!(
        setup(&dir, "claude --global --stop-gate")["changed"],
        json!([SETTINGS])
    );
    for event in ["SessionStart", "Stop"] {
        assert_eq!(fire(&dir.dir("home"), SETTINGS, event, json!({})), "");
    }
    assert_has(&dir.refused(&words("setup aider --global")), "no hooks");
}

#[test]
fn global_names_its_files_as_being_at_home() {
    let (dir, at_home) = (sandbox(), format!(" ~/{SETTINGS}"));
    assert_has(
        &dir.refused(&words("setup claude --global --check")),
        &at_home,
    );
    for flag in ["--print", "", "--remove"] {
        let line = format!("setup claude --global {flag}");
        assert_has(&dir.bd(&words(&line)).stdout, &at_home);
    }
    let in_project = tracker().bd(&words("setup claude")).stdout;
    assert!(!in_project.contains('~'), "{in_project}");
}

#[test]
fn the_stop_gate_asks_once_and_cannot_loop() {
    let repo = tracker();
    setup(&repo, "claude --stop-gate");
    let stop = |again: bool| fire(&repo, SETTINGS, "Stop", json!({"stop_hook_active": again}));
    assert_eq!(stop(false), "");
    let id = repo.new_bead(&["Parser"]);
    repo.bd(&["claim", &id]);
    // A sync that fails, for whatever cause, must not open the gate.
    repo.git(&["config", "beads.remote", "nosuch"]);
    let answer: Value = serde_json::from_str(&stop(false)).unwrap();
    assert_eq!(answer["decision"], "block");
    assert_has(answer["reason"].as_str().unwrap(), &id);
    assert_eq!(stop(true), "");
}

#[test]
fn gemini_is_primed_once_after_a_compression_that_was_asked_for() {
    let (repo, file) = (tracker(), ".gemini/settings.json");
    setup(&repo, "gemini");
    assert_eq!(hooks(&repo, file)["PreCompress"][0]["matcher"], "manual");
    let raise = |event| fire(&repo, file, event, json!({}));
    assert_eq!([raise("BeforeAgent"), raise("PreCompress")], ["", ""]);
    assert_has(&raise("BeforeAgent"), r#""hookEventName":"BeforeAgent""#);
    assert_eq!(raise("BeforeAgent"), "");
}

#[test]
fn no_file_or_commit_appears_unasked_and_no_guidance_orders_a_push() {
    let repo = sandbox().repo("app");
    repo.commit_code("AGENTS.md");
    repo.bd(&["init"]);
    let guidance = [repo.bd(&["prime"]).stdout, repo.bd(&["onboard"]).stdout].concat();
    repo.bd(&["finish"]);
    assert_eq!(repo.git(&["status", "--short"]), "");
    setup(&repo, "agents");
    assert_eq!(repo.git(&["status", "--short"]), "M AGENTS.md");
    assert_eq!(repo.git(&["rev-list", "--count", "HEAD"]), "1");
    let guidance = (guidance + &repo.read("AGENTS.md"))
        .replace("commits and pushes no code", "")
        .to_lowercase();
    assert!(
        !guidance.contains("push") && !guidance.contains("commit"),
        "{guidance}"
    );
}
