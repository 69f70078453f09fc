//! Making a bead.

use anyhow::Result;

use super::rules;
use super::{Changes, Linked, Tx};
use crate::model::Hint;
use crate::model::field;
use crate::model::vocabulary::{self, OPEN, PROPOSED};
use crate::model::{Bead, Code, Edge, Record, ids};

const DEFAULT_DEPTH: usize = 3;

#[derive(Clone, Default)]
pub struct NewBead {
    /// Its fields, of which only the title is needed.
    pub fields: Changes,
    pub id: Option<String>,
    /// Accept an id with another tracker's prefix.
    pub foreign_prefix: bool,
    pub parent: Option<String>,
    pub without_parent_labels: bool,
    pub links: Vec<NewLink>,
}

/// An edge between a new bead and another.
#[derive(Clone)]
pub struct NewLink {
    pub other: String,
    pub kind: String,
    /// The other bead depends on the new one.
    pub reversed: bool,
    pub any_children: bool,
}

impl NewLink {
    pub fn to(other: &str, kind: &str) -> NewLink {
        NewLink { other: other.trim().to_owned(), kind: kind.to_owned(), reversed: false, any_children: false }
    }

    /// Reads an item of `--deps`: `X` or `TYPE:X`. As in bd, `blocks:X` makes X wait for the new bead.
    pub fn parse(text: &str) -> Result<NewLink> {
        Ok(match text.trim().split_once(':') {
            None | Some(("external", _)) => NewLink::to(text, Edge::BLOCKS),
            Some((_, "")) => {
                return Code::InvalidInput.fail(format!("{text:?} names no bead"), "Put an id after the colon.");
            }
            Some(("depends-on" | "blocked-by", other)) => NewLink::to(other, Edge::BLOCKS),
            Some((Edge::BLOCKS, other)) => NewLink { reversed: true, ..NewLink::to(other, Edge::BLOCKS) },
            Some((kind, other)) if Edge::is_known(kind) => NewLink::to(other, kind),
            Some((kind, _)) => {
                return Code::InvalidInput.fail(
                    format!("unknown dependency type {kind:?} in {text:?}"),
                    "Use ID, blocked-by:ID, blocks:ID, discovered-from:ID, related:ID or another of bd's edge types.",
                );
            }
        })
    }
}

impl Tx<'_> {
    /// Makes a bead and its edges.
    pub fn create(&mut self, new: &NewBead) -> Result<(Bead, Vec<Linked>)> {
        let parent = new.parent.as_deref().map(|typed| self.resolve(typed)).transpose()?;
        let mut bead = self.draft(&new.fields)?;
        self.require_description(&bead)?;
        let id = match (&new.id, &parent) {
            (Some(id), _) => self.chosen_id(id, new.foreign_prefix)?,
            (None, Some(parent)) => self.child_id(parent)?,
            (None, None) => self.mint_id(&self.prefix(), bead.title(), bead.key, &Default::default())?,
        };
        if let Some(parent) = &parent {
            for label in parent.labels().filter(|_| !new.without_parent_labels) {
                bead.set_label(label, true, self.now);
            }
            if parent.status() == PROPOSED && new.fields.status.is_none() {
                bead.init(field::STATUS, PROPOSED);
            }
            // A child's id names its parent, so the child of a private bead is private too.
            if parent.private && !bead.wants_privacy() {
                bead.init(if parent.get(field::EPHEMERAL) { field::EPHEMERAL } else { field::NO_HISTORY }, true);
            }
        }
        self.insert(&mut bead, &id)?;

        let mut edges = Vec::new();
        for link in parent.iter().map(|parent| NewLink::to(parent.id(), Edge::PARENT)).chain(new.links.iter().cloned())
        {
            edges.push(if link.reversed {
                self.link(&mut self.resolve(&link.other)?, &NewLink { other: id.clone(), ..link })?
            } else {
                self.attach(&bead, &link)?
            });
        }
        // A bead that is made in progress is claimed by now.
        rules::apply(self)?;
        Ok((self.cache.known(bead.key)?, edges))
    }

    pub fn require_description(&self, bead: &Bead) -> Result<()> {
        if bead.get(field::DESCRIPTION).trim().is_empty() && self.settings.is_on("create.require-description") {
            return Code::Refused
                .fail(format!("{:?} has no description, and this tracker requires one", bead.title()), "Add one.");
        }
        Ok(())
    }

    /// A bead with these fields that has no id yet and is not stored.
    pub(super) fn draft(&self, fields: &Changes) -> Result<Bead> {
        let mut key = self.tracker.session.random.key();
        while self.cache.id_of(key)?.is_some() {
            key = self.tracker.session.random.key();
        }
        let mut bead = Bead::from_record(key, false, Record::new(self.now)).with_categories(&self.cache.categories()?);
        bead.init(field::STATUS, OPEN);
        bead.init(field::PRIORITY, 2);
        bead.init(field::ISSUE_TYPE, "task");
        bead.init(field::CREATED_AT, self.now);
        bead.init(field::UPDATED_AT, self.now);
        bead.init(field::CREATED_BY, self.actor());
        bead.set(field::OWNER, self.signature.email.as_str(), self.now);
        self.apply(&mut bead, fields)?;
        crate::model::limits::check_title(bead.title())?;
        if vocabulary::INFRASTRUCTURE.contains(&bead.issue_type()) && !bead.wants_privacy() {
            bead.init(field::EPHEMERAL, true);
        }
        Ok(bead)
    }

    /// Stores a draft under an id that is known to be free.
    pub(super) fn insert(&mut self, bead: &mut Bead, id: &str) -> Result<()> {
        bead.init(field::ID, id);
        bead.forget_edits();
        bead.private = bead.wants_privacy();
        self.store(bead)?;
        self.message.log("create", bead);
        self.adopt_edges(bead)
    }

    fn chosen_id(&self, id: &str, foreign_prefix: bool) -> Result<String> {
        self.require_unused(id)?;
        let own = self.prefix();
        let mut allowed =
            self.settings.allowed_prefixes().into_iter().chain([own.clone(), self.settings.prefix().to_owned()]);
        if !foreign_prefix && !allowed.any(|prefix| id.starts_with(&format!("{}-", prefix.trim_end_matches('-')))) {
            return Code::InvalidInput
                .fail(format!("the id {id} does not start with this tracker's prefix, {own}-"), Hint::UseOwnPrefix);
        }
        Ok(id.to_owned())
    }

    pub(super) fn require_unused(&self, id: &str) -> Result<()> {
        ids::check(id)?;
        if !self.keys_named(id)?.is_empty() {
            return Code::AlreadyExists.fail(
                format!("the id {id} already exists, or once did"),
                "Choose another id: none is ever used twice. `git bd update` changes an existing bead.",
            );
        }
        if !self.cache.named(crate::cache::Named::Peer, id)?.is_empty() {
            return Code::AlreadyExists.fail(format!("the id {id} is that of a peer's bead"), "Choose another id.");
        }
        Ok(())
    }

    /// How many dotted levels an id may have.
    pub(super) fn deepest_id(&self) -> usize {
        self.settings.number("hierarchy.max-depth").unwrap_or(DEFAULT_DEPTH)
    }

    fn child_id(&self, parent: &Bead) -> Result<String> {
        let deepest = self.deepest_id();
        if ids::depth(parent.id()) >= deepest {
            return Code::LimitExceeded.fail(
                format!("a child of {} would be more than {deepest} levels deep", parent.id()),
                "Choose a higher parent, or raise the limit with `git bd config set hierarchy.max-depth N`.",
            );
        }
        let stem = format!("{}.", parent.id());
        Ok(format!("{stem}{}", self.next_number(&stem)?))
    }
}
