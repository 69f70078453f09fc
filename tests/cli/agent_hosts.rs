//! How the set-up behaves inside each agent's host, and beside the others.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::clones::{project, published};
use crate::support::{BINARY, Dir, assert_fields, assert_has, sandbox, tracker, words};

fn setup(repo: &Dir, args: &str) -> Value {
    repo.json(&words(&format!("setup {args}")))
}

/// What the command of a hook prints, for the entry at this JSON pointer.
fn fire(repo: &Dir, file: &str, pointer: &str, input: Value) -> Value {
    let settings: Value = serde_json::from_str(&repo.read(file)).unwrap();
    let command = settings.pointer(pointer).unwrap().as_str().unwrap();
    let printed = repo
        .run("sh", &["-c", command], input.to_string().as_bytes())
        .ok()
        .stdout;
    serde_json::from_str(&printed).unwrap_or_default()
}

#[test]
fn a_new_file_of_instructions_hides_none_from_another_host() {
    let repo = tracker();
    repo.write("AGENTS.md", "Never push.\n");
    setup(&repo, "claude");
    assert!(
        repo.read("CLAUDE.md")
            .lines()
            .any(|line| line == "@AGENTS.md")
    );
    repo.write("CLAUDE.md", repo.read("CLAUDE.md") + "Mine\n");
    assert_eq!(setup(&repo, "claude")["changed"], json!([]));

    let repo = tracker();
    repo.write("CLAUDE.md", "Never push.\n");
    setup(&repo, "claude");
    assert!(!repo.read("CLAUDE.md").contains("AGENTS.md"));
    setup(&repo, "codex");
    assert_has(&repo.read("AGENTS.md"), "CLAUDE.md, read it");
}

#[test]
fn a_shared_block_stays_until_its_last_target_goes() {
    let repo = tracker();
    repo.write("AGENTS.md", "Mine\n");
    std::os::unix::fs::symlink("AGENTS.md", repo.path.join("CLAUDE.md")).unwrap();
    let targets = ["codex", "claude", "opencode"];
    for target in targets {
        setup(&repo, target);
    }
    assert!(!repo.read("AGENTS.md").contains("@AGENTS.md"));
    setup(&repo, "agents --remove");
    for (at, target) in targets.iter().enumerate() {
        for other in &targets[at..] {
            assert_eq!(repo.bd(&["setup", other, "--check"]).stderr, "");
        }
        setup(&repo, &format!("{target} --remove"));
    }
    assert_eq!(repo.read("AGENTS.md"), "Mine\n");
}

#[test]
fn what_the_first_release_set_up_still_passes_the_check_and_keeps_its_block() {
    let repo = tracker();
    setup(&repo, "codex");
    repo.write(
        "AGENTS.md",
        repo.read("AGENTS.md").replace("<!-- For: codex -->\n", ""),
    );
    std::fs::remove_dir_all(repo.path.join(".codex/rules")).unwrap();
    assert_has(
        &repo.bd(&words("setup codex --check")).stderr,
        "would add more to AGENTS.md, .codex/rules",
    );
    setup(&repo, "opencode");
    setup(&repo, "opencode --remove");
    repo.bd(&words("setup codex --check"));
    setup(&repo, "codex --remove");
    assert!(!repo.has_file("AGENTS.md"));
}

#[test]
fn each_host_is_primed_and_turned_back_once_in_its_own_words() {
    let repo = tracker();
    repo.bd(&words("create Parser --id t-p -s in_progress"));
    let nested = "0/hooks/0/command";
    let again = json!({"stop_hook_active": true});
    for (target, file, [start, stop], command, [context, reason], second_stop) in [
        (
            "codex",
            ".codex/hooks.json",
            ["SessionStart", "Stop"],
            nested,
            ["/hookSpecificOutput/additionalContext", "reason"],
            again.clone(),
        ),
        (
            "gemini",
            ".gemini/settings.json",
            ["SessionStart", "AfterAgent"],
            nested,
            ["/hookSpecificOutput/additionalContext", "reason"],
            again,
        ),
        (
            "cursor",
            ".cursor/hooks.json",
            ["sessionStart", "stop"],
            "0/command",
            ["/additional_context", "followup_message"],
            json!({"loop_count": 1}),
        ),
        (
            "copilot",
            ".github/hooks/git-bd.json",
            ["sessionStart", "agentStop"],
            "0/bash",
            ["/additionalContext", "reason"],
            json!({}),
        ),
    ] {
        setup(&repo, &format!("{target} --stop-gate"));
        let raise =
            |event: &str, input| fire(&repo, file, &format!("/hooks/{event}/{command}"), input);
        assert_has(
            raise(start, json!({}))
                .pointer(context)
                .unwrap()
                .as_str()
                .unwrap(),
            "t-p",
        );
        for _ in 0..2 {
            assert_has(raise(stop, json!({}))[reason].as_str().unwrap(), "t-p");
            assert_eq!(raise(stop, second_stop.clone()), Value::Null, "{target}");
        }
    }
    assert_has(&repo.read(".cursor/hooks.json"), "\"version\": 1");
}

#[test]
fn the_allow_rules_name_no_command_that_runs_a_program_or_takes_a_remote() {
    let repo = tracker();
    for target in ["claude", "gemini", "codex"] {
        let printed = repo
            .bd(&["setup", target, "--print"])
            .stdout
            .replace(['"', ':', ')'], " ");
        let rules = printed.split_once(".json").unwrap().1;
        let has = |command: &str| rules.contains(&format!(" {command} "));
        assert!(has("claim") && has("close"), "{rules}");
        for command in [
            "run", "sync", "edit", "config", "export", "done", "gate", "admin", "serve",
        ] {
            assert!(!has(command), "{target} allows {command}");
        }
    }
}

#[test]
fn under_the_codex_rule_the_check_runs_only_from_a_command_that_the_rule_leaves_out() {
    let repo = tracker();
    repo.commit_code("a");
    repo.bd(&words("create A --id t-a"));
    repo.git(&["config", "beads.check", "touch ../checked"]);
    setup(&repo, "codex");
    repo.git(&words("add --all"));
    repo.git(&words("commit -qm setup"));
    let codex = repo.with_env("CODEX_THREAD_ID", "1");
    assert_has(&codex.refused(&words("close t-a --verify")), "git bd done");
    assert!(!repo.root().has_file("checked"));
    codex.bd(&words("done t-a --verify"));
}

#[test]
fn global_set_up_goes_where_each_hosts_variable_says() {
    for (target, variable, moved, usual) in [
        (
            "claude",
            "CLAUDE_CONFIG_DIR",
            "settings.json",
            ".claude/settings.json",
        ),
        (
            "codex",
            "CODEX_HOME",
            "rules/git-bd.rules",
            ".codex/rules/git-bd.rules",
        ),
        (
            "gemini",
            "GEMINI_CLI_HOME",
            ".gemini/settings.json",
            ".gemini/settings.json",
        ),
        (
            "copilot",
            "COPILOT_HOME",
            "hooks/git-bd.json",
            ".copilot/hooks/git-bd.json",
        ),
    ] {
        let dir = sandbox();
        let elsewhere = dir.dir("elsewhere");
        let with_variable = dir.with_env(variable, elsewhere.path.to_str().unwrap());
        setup(&with_variable, &format!("{target} --global"));
        assert!(
            elsewhere.has_file(moved) && !dir.dir("home").has_file(usual),
            "{target}"
        );
        setup(&with_variable, &format!("{target} --global --remove"));
        assert_eq!(std::fs::read_dir(&elsewhere.path).unwrap().count(), 0);
        setup(&dir, &format!("{target} --global"));
        assert!(dir.dir("home").has_file(usual), "{target}");
    }
}

#[test]
fn a_hook_asks_the_remote_for_a_tracker_only_at_the_start_and_in_a_project_that_is_set_up() {
    let hooks = [
        "prime --hook-json",
        "prime --hook-json --event BeforeAgent",
        "finish --hook-json",
    ];
    let repo = project().fresh_clone("plain", &[]);
    let traced = repo.with_env("GIT_TRACE", &repo.root().write("trace", ""));
    for line in hooks {
        assert_eq!(traced.bd(&words(line)).stdout, "");
    }
    assert_eq!(repo.root().read("trace"), "");

    let (team, id) = published();
    let fresh = team.fresh_clone("fresh", &[]);
    setup(&fresh, "claude");
    assert_has(&fresh.bd(&words(hooks[0])).stdout, &id);
}

#[test]
fn only_the_session_that_claimed_is_held_to_a_bead_and_a_later_one_can_resume_it() {
    let repo = tracker();
    let [one, two] = ["one", "two"].map(|id| repo.with_env("CLAUDE_CODE_SESSION_ID", id));
    let hook = |command: &str, session: &str| {
        let event = json!({"session_id": session}).to_string();
        repo.run(BINARY, &[command, "--hook-json"], event.as_bytes())
            .ok()
            .stdout
    };
    repo.bd(&words("create A --id t-a"));
    one.bd(&words("claim t-a"));
    assert_has(&hook("finish", "one"), "t-a");
    assert_eq!(hook("finish", "two"), "");
    assert_has(&hook("prime", "two"), "claimed by another session here");
    assert_has(&two.refused(&["context"]), "you hold no bead");
    assert_eq!(two.json(&words("ready --claim")), json!([]));
    // A person in that worktree is told of all that is held there.
    repo.refused(&["finish"]);

    assert_has(&two.bd(&words("claim t-a")).stderr, "it is yours now");
    two.refused(&["finish"]);
    one.bd(&["finish"]);
}

#[test]
fn a_second_jujutsu_workspace_has_the_same_tracker_and_is_another_place() {
    let repo = tracker();
    repo.write(".jj/repo/store/git_target", "../../../.git");
    repo.bd(&words("create A --id t-a -s in_progress"));
    let absolute = repo.path.join(".jj/repo");
    for (name, pointer) in [
        ("second", "../../app/.jj/repo"),
        ("third", absolute.to_str().unwrap()),
    ] {
        let workspace = repo.root().dir(name);
        workspace.write(".jj/repo", pointer);
        let id = workspace.dir("src").new_bead(&[name]);
        assert_fields(&repo.show(&id), json!({"title": name}));
        assert_has(
            &workspace.refused(&words("claim t-a")),
            "in another worktree",
        );
        setup(&workspace, "agents");
        assert!(workspace.has_file("AGENTS.md"));
    }
}

#[test]
fn mcp_tools_are_marked_harmless_and_a_slow_call_holds_up_no_ping() {
    let repo = tracker();
    for tool in repo.mcp_request("tools/list", json!({}))["tools"]
        .as_array()
        .unwrap()
    {
        assert_fields(
            &tool["annotations"],
            json!({"destructiveHint": false, "openWorldHint": false}),
        );
    }
    let lock = std::fs::File::open(repo.path.join(".git/beads-local/write")).unwrap();
    lock.lock().unwrap();
    let mut server = repo
        .command(BINARY, &["mcp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let mut input = server.stdin.take().unwrap();
    for message in [
        json!({"id": 0, "method": "initialize", "params": client}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 1, "method": "tools/call", "params": {"name": "create", "arguments": {"title": "Slow"}}}),
        json!({"id": 2, "method": "tools/call", "params": {"name": "list", "arguments": {}}}),
        json!({"id": 3, "method": "ping"}),
    ] {
        writeln!(input, "{{\"jsonrpc\":\"2.0\",{}", &message.to_string()[1..]).unwrap();
    }
    drop(input);
    let mut replies = BufReader::new(server.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert_has(&replies.nth(1).unwrap(), "\"id\":3");
    drop(lock);
    assert_eq!(replies.filter(|reply| reply.contains("Slow")).count(), 2);
    assert!(server.wait().unwrap().success());
}

#[test]
fn the_users_own_allow_rules_stay_and_a_file_that_is_not_needed_stops_nothing() {
    let (repo, own) = (
        tracker(),
        r#"{"permissions":{"allow":["Bash(git bd ready:*)","Bash(ls)"]}}"#,
    );
    repo.write(".claude/settings.json", own);
    for line in ["claude --remove", "claude", "claude --remove"] {
        setup(&repo, line);
    }
    assert_eq!(repo.read(".claude/settings.json"), own);

    repo.write(".cursor/hooks.json", "// mine\n{}");
    assert_has(&repo.bd(&words("setup cursor")).stderr, "add by hand");
    setup(&repo, "cursor --check");
    setup(&repo, "cursor --remove");
    repo.refused(&words("setup cursor --stop-gate"));
}
