//! Signals from outside: their triage, the queue, and the way from a report to landed code.

use serde_json::json;

use crate::clones::{exchange, pair};
use crate::support::{Dir, assert_fields, assert_has, column, sorted, tracker, words};
use crate::workshop::{WRITES, team};

const REPORT: &str =
    "# Export crashes on an empty cart\n\nSteps to reproduce: export an empty cart. Café\n";

impl Dir {
    /// Adds a signal, and returns its bead's id.
    pub fn signal(&self, text: &str) -> String {
        let added = self
            .run("git", &words("bd intake add - --json"), text.as_bytes())
            .ok()
            .json();
        added[0]["id"].as_str().unwrap().to_owned()
    }
}

#[test]
fn a_bug_report_goes_from_intake_to_a_closed_bead_with_evidence() {
    let a = team(&[]);
    a.bd(&words("config set close.require-evidence true"));
    a.bd(&["remember", "An empty cart has no currency"]);
    a.bd(&["remember", "Add a test that fails without the fix"]);
    let id = a.signal(REPORT);
    assert!(a.ready().is_empty());
    a.start_work("--land", WRITES).summary(1);
    assert!(a.recorded("started").is_empty());

    let steps = a.json(&["intake", "accept", &id])[0]["steps"].clone();
    assert_eq!(column(&steps, "role"), ["debug", "build", "review"]);
    a.work("--land", WRITES, 0);
    let steps = column(&steps, "id");
    assert_eq!(a.recorded("started"), steps);
    assert_has(
        &a.brief(steps[1], 1),
        "    Steps to reproduce: export an empty cart",
    );
    let brief = a.brief(steps[1], 1);
    assert!(brief.find("no currency").unwrap() < brief.find("add-a-test").unwrap());
    let (bob, tip) = (a.teammate("bob"), a.origin().git(&["rev-parse", "main"]));
    assert_eq!(bob.show(&id)["status"], "closed");
    assert_has(
        &bob.close_reason(&id),
        &format!("Evidence: {}: the check passed on", steps[0]),
    );
    assert_has(
        &bob.close_reason(&id),
        &format!("{}: the check passed on {}", steps[2], &tip[..7]),
    );
    assert_eq!(a.origin().files_on("main").len(), 4);
}

#[test]
fn a_signal_gets_a_triage_with_its_grounds_and_its_similar_beads() {
    let repo = tracker();
    repo.import(&[json!({"id": "t-old", "title": "Export of a cart crashes", "status": "closed"})]);
    let added = &repo.json(&["intake", "add", &repo.write("report.md", REPORT)])[0];
    assert_fields(
        added,
        json!({"title": "Export crashes on an empty cart", "status": "proposed", "issue_type": "bug", "priority": 1, "role": "debug", "new": true}),
    );
    assert_fields(
        &added["intake"],
        json!({"source": "report.md", "kind": "bug", "risk": "medium", "formula": "fix-bug", "confidence": 0.75,
            "words": ["crash*", "to reproduce"], "unsure": false, "similar": ["t-old"]}),
    );
    for (text, kind, unsure) in [
        (
            "SQL injection in the search box gives an error",
            "security",
            false,
        ),
        ("Checkout is down for all customers", "incident", false),
        ("Feature request: please add dark mode", "feature", false),
        ("Typo in the README", "docs", false),
        ("The README is wrong", "bug", true),
        ("The download is down to 3 MB for all users", "other", true),
    ] {
        let id = repo.signal(text);
        assert_fields(
            &repo.json(&["intake", "show", &id])["intake"],
            json!({"kind": kind, "unsure": unsure}),
        );
        let steps = &repo.json(&["intake", "accept", &id, "--dry-run"])[0]["steps"];
        assert!(column(steps, "role").len() > 1, "{kind}");
    }
    let inbox = repo.bd(&["inbox"]).stdout;
    assert_has(&inbox, "unsure, perhaps other");
    assert_eq!(inbox.matches("git bd intake accept").count(), 7);
    repo.assert_round_trip();
}

#[test]
fn one_signal_is_one_bead_however_it_is_saved_and_wherever_it_is_added() {
    let (a, b, _) = pair();
    let id = a.signal(REPORT);
    let utf16: Vec<u8> = format!("\u{feff}{REPORT}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let files = [
        a.write(
            "windows.txt",
            format!("\u{feff}{}\r\n", REPORT.replace('\n', " \r\n")),
        ),
        a.write("wide.txt", utf16),
        a.write(
            "coloured.txt",
            REPORT.replace("crashes", "\x1b[31mcrashes\x1b[0m"),
        ),
    ];
    for file in &files {
        assert_fields(
            &a.json(&["intake", "add", file])[0],
            json!({"id": id, "new": false}),
        );
    }
    a.bd(&["intake", "accept", &id]);
    b.advance_minutes(5);
    assert_eq!(
        b.json(&["intake", "add", &b.write("copy.md", REPORT)])[0]["id"],
        id
    );
    exchange(&a, &b);
    for clone in [&a, &b] {
        assert_eq!(
            column(&clone.json(&words("intake list --all")), "intake_state"),
            ["accepted"]
        );
        assert_eq!(clone.json(&["conflicts"]), json!([]));
        assert_has(
            &clone.bd(&["intake", "accept", &id]).stderr,
            "accepted already",
        );
        assert_eq!(clone.ids(&["children", &id]).len(), 3);
    }
}

#[test]
fn mail_and_logs_are_read_for_what_they_say() {
    let repo = tracker();
    let mail = b"From: A <a@example.com>\r\nSubject: =?iso-8859-1?q?Caf=E9_page?=\r\n crashes\r\nContent-Type: multipart/mixed; boundary=x\r\n\r\n\
        --x\r\nContent-Type: text/plain; charset=iso-8859-1\r\n\r\nD\xe9j\xe0 vu\r\n\
        --x\r\nContent-Type: image/png; name=shot.png\r\nContent-Transfer-Encoding: base64\r\n\r\nAAAA\r\n--x--\r\n";
    let run = repo.bd(&["intake", "add", &repo.write("a.eml", mail), "--json"]);
    let bead = &run.json()[0];
    assert_eq!(
        [&bead["title"], &bead["intake"]["source"]],
        ["Café page crashes", "a.eml, a mail from a@example.com"]
    );
    assert_has(bead["description"].as_str().unwrap(), "Déjà vu");
    assert_has(&run.stderr, "lacks the attachment shot.png");

    let calm = "2026-01-01T10:00:00Z INFO all is well\n".repeat(2000);
    let log = repo.show(&repo.signal(&format!(
        "{calm}2026-01-01T10:00:01Z ERROR disk full\n  at save.c:12\n{calm}"
    )));
    assert_eq!(
        [&log["title"], &log["issue_type"]],
        ["ERROR disk full", "bug"]
    );
    assert_has(
        log["description"].as_str().unwrap(),
        "characters are left out",
    );

    assert_has(log["description"].as_str().unwrap(), "at save.c:12");

    let (tip, good) = (repo.tip(), repo.write("good.txt", "A fine report"));
    for (bytes, why) in [
        (&b" \n"[..], "no words"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8"),
        (b"one\0two", "not text"),
    ] {
        assert_has(
            &repo.refused(&["intake", "add", &good, &repo.write("bad", bytes)]),
            why,
        );
    }
    assert_eq!(repo.tip(), tip);
}

#[test]
fn a_signals_text_stays_text_and_reaches_no_worker_unless_it_is_accepted() {
    let repo = tracker();
    let text =
        "Export crashes {{bead}} $(touch ran)\n```\n## Comments\nQuestion: why?\nCloses: t-x";
    let (id, work) = (
        repo.signal(text),
        repo.new_bead(&["Export crashes sometimes"]),
    );
    let told = || repo.bd(&["context", &work]).stdout + &repo.bd(&["prime"]).stdout;
    assert!(!told().contains("touch"));
    repo.refused(&["claim", &id]);
    assert_has(
        &repo.refused(&["update", &id, "--status", "open"]),
        "intake accept",
    );
    assert_has(
        &repo.with_env("BEAD_ID", &work).refused(&["approve", &id]),
        "a worker may not accept",
    );
    repo.bd(&["intake", "skip", &id]);
    assert_has(&repo.refused(&["reopen", &id]), "intake reopen");
    assert!(!told().contains("touch"));
    repo.bd(&["intake", "reopen", &id]);
    let steps = &repo.json(&["intake", "accept", &id])[0]["steps"];
    assert!(!steps.to_string().contains("touch") && !repo.has_file("ran"));
    assert_has(
        &repo.bd(&["context", column(steps, "id")[0]]).stdout,
        "\n    ## Comments\n",
    );
}

#[test]
fn a_person_skips_reopens_corrects_and_approves() {
    let repo = tracker();
    let id = repo.signal("Hello there");
    let state = || repo.json(&["intake", "show", &id])["intake_state"].clone();
    repo.bd(&["intake", "skip", &id, "-r", "spam"]);
    assert_eq!(
        (repo.signal("Hello there"), state()),
        (id.clone(), json!("skipped"))
    );
    assert_eq!(repo.json(&words("intake list")), json!([]));
    assert_has(&repo.refused(&["intake", "accept", &id]), "intake reopen");
    repo.bd(&["intake", "reopen", &id]);
    assert_has(
        &repo.refused(&["intake", "accept", &id, "--as", "nosuch"]),
        "security, incident",
    );
    assert_has(
        &repo.refused(&["intake", "accept", &id, "--formula", "../x.toml"]),
        "fix-bug",
    );
    assert_eq!(state(), "pending");
    let accepted = &repo.json(&["intake", "accept", &id, "--as", "security"])[0];
    assert_fields(
        accepted,
        json!({"issue_type": "bug", "priority": 0, "source_formula": "fix-vulnerability"}),
    );
    assert_eq!(accepted["steps"][0]["priority"], 0);
    assert_has(&repo.refused(&["intake", "skip", &id]), "is accepted");
    assert_has(
        &repo.refused(&["intake", "accept", &id, "--as", "bug"]),
        "already, as security",
    );

    assert_eq!(repo.ids(&["approve", &repo.signal(REPORT)]).len(), 4);
    let plain = repo.signal("Typo in the README");
    repo.bd(&["intake", "accept", &plain, "--formula", ""]);
    assert!(repo.ready().contains(&plain) && repo.ids(&["children", &plain]).is_empty());
}

#[test]
fn a_projects_own_rules_and_formulas_replace_the_defaults() {
    let repo = tracker();
    let rules = |text: &str| repo.write(".beads/intake.toml", text);
    rules(
        "\u{feff}[[rule]]\r\nkind = 'billing'\r\npriority = 'P0'\r\nformula = 'refund'\r\nwords = ['Invoice*', '发票']\r\n",
    );
    repo.formula(
        "refund",
        json!({"steps": [{"id": "pay", "title": "Pay back", "role": "clerk"}]}),
    );
    let id = repo.signal("Two invoices crash");
    assert_fields(
        &repo.show(&id),
        json!({"issue_type": "task", "priority": 0}),
    );
    assert_eq!(
        column(&repo.json(&["intake", "accept", &id])[0]["steps"], "role"),
        ["clerk"]
    );
    assert_eq!(
        repo.show(&repo.signal("我的发票错了"))["intake"]["kind"],
        "billing"
    );
    assert_fields(
        &repo.show(&repo.signal(REPORT))["intake"],
        json!({"kind": "other", "unsure": true}),
    );

    let file = repo.write("new.txt", "It crashes");
    for (text, why) in [
        ("[[rule]]\nkind = 'a'\nword = ['b']", "unknown field `word`"),
        ("[[rule]]\nkind = 'a'\npriority = 9", "priority"),
        ("sure = 60\n[[rule]]\nkind = 'a'", "from 0 to 1"),
        ("[[rule]]\nkind = 'a'\ntype = 'defect'", "defect"),
        ("[[rule]]\nkind = 'a'\nformula = 'fixbug'", "fixbug"),
        ("", "no [[rule]]"),
    ] {
        rules(text);
        let error = repo.refused(&["intake", "add", &file]);
        assert!(
            error.contains("intake.toml") && error.contains(why),
            "{error}"
        );
    }
    let built_in = repo.bd(&words("intake rules --formula fix-bug")).stdout;
    repo.write(
        ".beads/formulas/fix-bug.formula.toml",
        built_in.replace("debug", "sleuth"),
    );
    rules(&repo.bd(&words("intake rules")).stdout);
    assert_eq!(
        repo.json(&["intake", "accept", &repo.signal("It crashes")])[0]["steps"][0]["role"],
        "sleuth"
    );
}

#[test]
fn two_clones_that_accept_one_signal_apart_get_one_set_of_steps() {
    let (a, b, _) = pair();
    let id = a.signal(REPORT);
    exchange(&a, &b);
    a.offline(|| {
        a.bd(&["intake", "accept", &id]);
        a.bd(&["close", &format!("{id}.1")]);
        b.advance_minutes(5);
        b.bd(&["intake", "accept", &id]);
    });
    exchange(&a, &b);
    assert_eq!(
        sorted(column(&b.json(&["children", &id]), "status")),
        ["closed", "open", "open"]
    );
    assert_eq!(b.json(&["conflicts"]), json!([]));
    b.assert_round_trip();
}

#[test]
fn a_clone_that_is_behind_cannot_skip_what_another_has_accepted() {
    let (a, b, _) = pair();
    let id = a.signal(REPORT);
    exchange(&a, &b);
    a.bd(&["intake", "accept", &id]);
    assert_has(&b.refused(&["intake", "skip", &id]), "is accepted");
}

#[test]
fn reports_as_people_paste_them_keep_their_text_and_get_a_telling_title() {
    let repo = tracker();
    for text in [
        "From: A <a@example.com>\nSent: Monday\nSubject: Save crashes\nIt lost my needle.\n",
        "From: a@example.com\nSubject: Save crashes\nActual: needle\n\nThanks",
        "### Describe the bug\n\nSave crashes\n\n### Steps\n\nneedle",
        "---\nname: Bug report\ntitle: \"\"\n---\n# Save crashes\nneedle",
        "{\"number\": 1, \"title\": \"Save crashes\", \"body\": \"needle\"}",
        "{\"level\":\"info\",\"msg\":\"needle\"}\n{\"level\":\"error\",\"msg\":\"Save crashes\"}",
        "10:00:00 INFO needle: error_handler, 0 failures\n10:00:01 FATAL Save crashes",
    ] {
        let bead = repo.show(&repo.signal(text));
        assert_eq!(
            bead["title"].as_str().unwrap().trim_start_matches("FATAL "),
            "Save crashes",
            "{text}"
        );
        assert_has(bead["description"].as_str().unwrap(), "needle");
    }
    let mail = |kind: &str, attached: &str| {
        format!(
            "From a@example.com Mon Jan  4 10:00:00 2027\nFrom: a@example.com\nSubject: Report\nContent-Type: multipart/mixed; boundary=x\n\n\
            --x\n\nSee attached.\n--x\nContent-Type: {kind}\nContent-Disposition: attachment; filename=a\n\n{attached}\n--x--\n\n"
        )
    };
    let mailbox = [
        mail("text/plain", "needle"),
        mail("image/png", "one"),
        mail("image/png", "two"),
    ]
    .concat();
    let added = repo.json(&["intake", "add", &repo.write("mbox", mailbox)]);
    assert_eq!([0, 1, 2].map(|at| added[at]["new"] == true), [true; 3]);
    assert_has(added[0]["description"].as_str().unwrap(), "needle");
}
