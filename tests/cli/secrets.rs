//! A setting that holds a credential stays in its clone.

use crate::clones::{exchange, pair};
use crate::support::{assert_has, words};

#[test]
fn a_credential_is_never_shared() {
    let (a, b, _) = pair();
    let settings = [
        ("jira.api_token", "hush-1"),
        ("linear.api_key", "hush-2"),
        ("custom.clientSecret", "hush-3"),
        ("ado.pat", "hush-4"),
        ("github.token.work", "hush-6"),
        ("db.pass", "hush-7"),
        ("slack.webhook_url", "hush-8"),
        ("custom.url", "https://me:hush-5@example.com/"),
    ];
    for (key, value) in settings {
        assert_has(
            &a.bd(&["config", "set", key, value]).stderr,
            "is not shared",
        );
        assert_eq!(a.json(&["config", "get", key])["value"], value);
    }
    let harmless = [
        ("custom.monkey", "banana"),
        ("jira.project_key", "APP"),
        ("custom.require_auth", "yes"),
        ("custom.max_tokens", "4000"),
    ];
    for (key, value) in harmless {
        a.bd(&["config", "set", key, value]);
    }
    exchange(&a, &b);
    let published = a.origin().git(&words("log -p refs/beads/data"));
    assert!(!published.contains("hush") && !a.export().contains("hush"));
    for (key, value) in harmless {
        assert_eq!(b.json(&["config", "get", key])["value"], value);
    }

    a.bd(&words("config unset jira.api_token"));
    assert!(!a.read(".git/config").contains("hush-1"));
}

#[test]
fn doctor_finds_a_credential_that_is_already_in_the_tracker() {
    let (a, _, _) = pair();
    a.edit_stored("config.json", |settings| {
        settings["setting:jira.api_token"] = "hush".into();
    });
    let found = a.diagnosis("secrets").to_string();
    assert!(
        found.contains("jira.api_token") && !found.contains("hush"),
        "{found}"
    );
    assert_has(
        &a.bd(&words("config set jira.api_token new")).stderr,
        "revoke",
    );
    assert_eq!(a.diagnosis("secrets")["status"], "ok");
}
