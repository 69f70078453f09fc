//! GitHub Issues as a [`Service`]: `api` is the transport, and `mapping` the shapes and limits.

mod api;
mod mapping;
mod repository;

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use self::api::Api;
pub use self::repository::Repository;
use super::{Issue, Lookup, Remark, Service};
use crate::model::{Code, Comment, Fields, Hint, Key};
use crate::tracker::engine::Tracker;

pub struct GitHub {
    api: Api,
    /// `OWNER/NAME`.
    name: String,
    scope: String,
    /// The start of the URL of each of its issues.
    home: String,
    assignable: RefCell<HashMap<String, bool>>,
}

/// Whether text can stand as one part of a path without meaning anything there.
fn is_plain(name: &str) -> bool {
    name.contains(char::is_alphanumeric)
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
}

impl GitHub {
    /// `tell` announces a long wait.
    pub fn open(
        tracker: &Tracker,
        repository: &Repository,
        tell: Box<dyn Fn(&str)>,
    ) -> Result<GitHub> {
        let is_repository = |name: &str| {
            name.split_once('/')
                .is_some_and(|(owner, name)| is_plain(owner) && is_plain(name))
        };
        let api = Api::new(tracker, repository.host.clone(), tell)?;
        let found = api.send("GET", &format!("repos/{}", repository.name), None)?;
        let (name, url) = (
            found["full_name"].as_str().unwrap_or_default(),
            found["html_url"].as_str().unwrap_or_default(),
        );
        let Some(id) = found["id"].as_u64().filter(|_| is_repository(name)) else {
            return Err(mapping::unreadable("repository"));
        };
        if found["has_issues"] == false {
            return Code::Refused.fail(format!("{name} has issues turned off"), Hint::EnableIssues);
        }
        // The number survives a rename or a transfer of the repository.
        let scope = format!("github:{}/{id}", url.split('/').nth(2).unwrap_or_default());
        Ok(GitHub {
            api,
            name: name.to_owned(),
            scope,
            home: format!("{url}/issues/"),
            assignable: RefCell::default(),
        })
    }

    fn path(&self, rest: impl std::fmt::Display) -> String {
        format!("repos/{}/{rest}", self.name)
    }

    /// GitHub refuses a whole request that assigns someone who cannot be, and a bead's assignee is
    /// any text.
    fn can_assign(&self, name: &str) -> Result<bool> {
        if let Some(known) = self.assignable.borrow().get(name) {
            return Ok(*known);
        }
        let can = is_plain(name)
            && self
                .api
                .find(&self.path(format!("assignees/{name}")))?
                .is_some();
        self.assignable.borrow_mut().insert(name.to_owned(), can);
        Ok(can)
    }
}

impl Service for GitHub {
    fn scope(&self) -> &str {
        &self.scope
    }

    fn label(&self) -> &str {
        &self.name
    }

    fn tag(&self) -> &str {
        "gh"
    }

    fn issues(&self) -> Result<Vec<Issue>> {
        // Oldest first, so that an issue made meanwhile shifts no page.
        let listed = self.api.list(
            &self.path("issues"),
            "state=all&sort=created&direction=asc&per_page=100",
        )?;
        listed
            .iter()
            .filter(|json| json["pull_request"].is_null())
            .map(mapping::issue)
            .collect()
    }

    fn look_up(&self, number: u64) -> Result<Lookup> {
        // gh follows the redirect to an issue that was transferred.
        Ok(
            match self
                .api
                .find(&self.path(format!("issues/{number}")))?
                .as_ref()
                .map(mapping::issue)
                .transpose()?
            {
                Some(issue) if issue.url.starts_with(&self.home) => Lookup::Found(Box::new(issue)),
                Some(issue) => Lookup::Moved(issue.url),
                None => Lookup::Gone,
            },
        )
    }

    fn remarks(&self, number: u64) -> Result<Vec<Remark>> {
        self.api
            .list(
                &self.path(format!("issues/{number}/comments")),
                "per_page=100",
            )?
            .iter()
            .map(mapping::remark)
            .collect()
    }

    fn fit(&self, fields: &Fields) -> Fields {
        mapping::fit(fields)
    }

    fn create(&self, fields: &Fields, bead: Key) -> Result<Issue> {
        let assignees = self
            .can_assign(&fields.assignee)?
            .then_some(&fields.assignee);
        let body = mapping::tagged(&fields.body, Some(bead.as_str()));
        let request = json!({
            "title": fields.title,
            "body": body,
            "labels": fields.labels,
            "assignees": assignees.as_slice(),
        });
        mapping::issue(
            &self
                .api
                .send("POST", &self.path("issues"), Some(&request))?,
        )
    }

    fn update(&self, issue: &Issue, fields: &Fields, dropped: bool) -> Result<Issue> {
        let mut fields = fields.clone();
        if fields.assignee != issue.fields.assignee
            && !fields.assignee.is_empty()
            && !self.can_assign(&fields.assignee)?
        {
            fields.assignee.clone_from(&issue.fields.assignee);
        }
        let request = mapping::changes(issue, &fields, dropped);
        if request.is_empty() {
            return Ok(issue.clone());
        }
        mapping::issue(&self.api.send(
            "PATCH",
            &self.path(format!("issues/{}", issue.number)),
            Some(&Value::from(request)),
        )?)
    }

    fn add_remark(&self, number: u64, comment: &Comment) -> Result<()> {
        let request = json!({"body": mapping::comment_body(comment)});
        self.api
            .send(
                "POST",
                &self.path(format!("issues/{number}/comments")),
                Some(&request),
            )
            .map(drop)
    }
}
