//! One tracker for several projects, each with its own prefix.

use serde_json::json;

use crate::support::{sandbox, words};

#[test]
fn projects_share_a_backlog_and_keep_their_own_prefixes() {
    let root = sandbox();
    root.git(&words("init -q --bare backlog.git"));
    let (api, web, url) = (
        root.repo("api"),
        root.repo("web"),
        format!("{}/backlog.git", root.path.display()),
    );
    api.bd(&["init", "--remote", &url, "--prefix", "api"]);
    let endpoint = api.new_bead(&["endpoint"]);
    api.bd(&["sync"]);
    for _ in 0..2 {
        assert_eq!(
            web.json(&["init", "--remote", &url, "--prefix", "web"])["prefix"],
            "web"
        );
    }
    let (page, style) = (
        web.new_bead(&["page", "--deps", &endpoint]),
        web.new_bead(&words("style --id web-s")),
    );
    assert!(
        endpoint.starts_with("api-") && page.starts_with("web-"),
        "{endpoint} {page}"
    );
    web.bd(&["sync"]);
    api.bd(&["sync"]);
    assert_eq!(api.ids(&words("ready --prefix web")), [style.as_str()]);
    assert_eq!(web.ids(&words("list --prefix api-")), [endpoint.as_str()]);
    assert_eq!(web.ids(&words("ready --prefix we")), [""; 0]);
    assert_eq!(
        api.ids(&words("ready --claim --prefix api")),
        [endpoint.as_str()]
    );
    assert_eq!(web.error(&["claim", &endpoint])["code"], "already_claimed");
    api.bd(&["close", &endpoint]);
    api.bd(&["sync"]);
    web.bd(&["sync"]);
    assert_eq!(
        (
            web.ids(&words("ready --prefix web")).len(),
            web.json(&["conflicts"])
        ),
        (2, json!([]))
    );
}
