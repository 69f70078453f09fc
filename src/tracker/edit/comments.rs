//! Commenting on a bead.

use anyhow::Result;

use super::each_bead;
use crate::model::{Bead, Comment};
use crate::tracker::engine::{Tx, attachments};

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct CommentRequest {
    pub id: String,
    pub text: String,
    /// Who wrote it, if not the actor.
    #[serde(skip)]
    pub author: Option<String>,
}

pub fn add(tx: &mut Tx<'_>, request: &CommentRequest) -> Result<(Bead, Comment)> {
    let author = request.author.as_deref().filter(|name| !name.is_empty());
    each_bead::edit_one(tx, &request.id, |tx, bead| {
        attachments::add_comment(tx, bead, &request.text, author)
    })
}
