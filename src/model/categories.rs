//! What a status means. A custom status means what its category does.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::vocabulary::{self, DEFERRED, Life, OPEN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// Like `open`: ready once nothing holds it.
    Active,
    /// Unfinished, and never ready.
    Wip,
    /// Like `closed`.
    Done,
    /// Like `deferred`.
    Frozen,
}

impl Category {
    pub fn name(self) -> &'static str {
        match self {
            Category::Active => "active",
            Category::Wip => "wip",
            Category::Done => "done",
            Category::Frozen => "frozen",
        }
    }

    pub fn parse(name: &str) -> Option<Category> {
        let all = [
            Category::Active,
            Category::Wip,
            Category::Done,
            Category::Frozen,
        ];
        all.into_iter().find(|category| category.name() == name)
    }

    /// The built-in status whose meaning the category has, if there is one.
    fn model_status(self) -> Option<&'static str> {
        match self {
            Category::Active => Some(OPEN),
            Category::Wip => None,
            Category::Done => Some(vocabulary::CLOSED),
            Category::Frozen => Some(DEFERRED),
        }
    }
}

/// The category of each of a tracker's custom statuses. Every bead carries a copy, so cloning it is
/// cheap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Categories(Option<Arc<BTreeMap<String, Category>>>);

impl Categories {
    /// Built-in statuses keep their meaning, whatever `custom` says of them.
    pub fn new(custom: impl IntoIterator<Item = (String, Category)>) -> Categories {
        let is_custom =
            |name: &str| !vocabulary::is_built_in_status(name) && Life::of(name) == Life::Live;
        let custom: BTreeMap<_, _> = custom
            .into_iter()
            .filter(|(name, _)| is_custom(name))
            .collect();
        Categories((!custom.is_empty()).then(|| Arc::new(custom)))
    }

    /// None for a status that is built in, or that the settings do not name.
    pub fn of(&self, status: &str) -> Option<Category> {
        self.0.as_ref()?.get(status).copied()
    }

    /// The status to judge a bead by: `open`, `closed` or `deferred` for a custom status that
    /// stands for one of those, and otherwise the status itself.
    pub fn meaning<'a>(&self, status: &'a str) -> &'a str {
        self.of(status)
            .and_then(Category::model_status)
            .unwrap_or(status)
    }
}
