//! Deleting beads and bringing them back.

use serde_json::json;

use crate::support::{assert_fields, assert_has, shop, words};

#[test]
fn delete_only_previews_without_force() {
    let repo = shop();
    let before = repo.export();
    assert_has(&repo.bd(&["delete", "shop-cart.2"]).stdout, "Add --force");
    assert_eq!(repo.export(), before);
}

#[test]
fn a_deleted_bead_holds_nothing_and_undelete_restores_everything() {
    let repo = shop();
    repo.bd(&["comment", "shop-cart.2", "kept"]);
    repo.bd(&["update", "shop-cart.3", "-d", "After shop-cart.2."]);
    let before = repo.show("shop-cart.2");
    repo.bd(&words("delete shop-cart.2 --force"));
    assert_eq!(repo.ready(), ["shop-cart", "shop-cart.3", "shop-logo"]);
    assert_has(
        &repo.refused(&["show", "shop-cart.2"]),
        "git bd undelete shop-cart.2",
    );
    assert_eq!(
        repo.show("shop-cart.3")["description"],
        "After [deleted:shop-cart.2]."
    );

    repo.bd(&["undelete", "shop-cart.2"]);
    assert_eq!(repo.ids(&["blocked"]), ["shop-cart.3"]);
    let same = ["key", "title", "labels", "comments", "dependencies"]
        .into_iter()
        .map(|field| (field, before[field].clone()));
    assert_fields(&repo.show("shop-cart.2"), same.collect());
    assert_eq!(
        repo.show("shop-cart.3")["description"],
        "After shop-cart.2."
    );
}

#[test]
fn cascade_deletes_what_depends_on_the_bead() {
    let repo = shop();
    let deleted = repo.json(&words("delete shop-cart.1 --cascade --force"));
    assert_eq!(
        deleted["deleted"],
        json!(["shop-cart.1", "shop-cart.2", "shop-cart.3"])
    );
    assert!(repo.ids(&words("list --all --parent shop-cart")).is_empty());
}

#[test]
fn a_deleted_id_is_never_issued_again() {
    let repo = shop();
    repo.bd(&words("delete shop-cart.3 --force"));
    assert_eq!(repo.new_bead(&words("x --parent shop-cart")), "shop-cart.4");
    assert_eq!(
        repo.error(&words("create x --id shop-cart.3 --force"))["code"],
        "already_exists"
    );
}
