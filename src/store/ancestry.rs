//! How commits are related.

use anyhow::Result;
use gix::ObjectId;

use super::Repo;
use super::objects::unreadable;

impl Repo {
    /// The latest commits that both histories hold. There can be several, or none.
    pub fn merge_bases(&self, one: ObjectId, other: ObjectId) -> Result<Vec<ObjectId>> {
        let candidates = self.common_commits(one, other)?;
        let mut bases = Vec::new();
        for &base in &candidates {
            let mut is_latest = true;
            for &rival in candidates.iter().filter(|rival| **rival != base) {
                is_latest = is_latest && !self.is_ancestor(base, rival)?;
            }
            if is_latest {
                bases.push(base);
            }
        }
        Ok(bases)
    }

    /// The merge bases and, where commit times tie, some of their ancestors. Which ones depends on
    /// the order of the two.
    fn common_commits(&self, one: ObjectId, other: ObjectId) -> Result<Vec<ObjectId>> {
        if one == other {
            return Ok(vec![one]);
        }
        let bases = self
            .gix
            .merge_bases_many(one, &[other])
            .map_err(|error| unreadable(other, error))?;
        Ok(bases.into_iter().map(gix::Id::detach).collect())
    }

    /// Whether `later` is `earlier` or descends from it.
    pub fn is_ancestor(&self, earlier: ObjectId, later: ObjectId) -> Result<bool> {
        Ok(self.common_commits(earlier, later)?.contains(&earlier))
    }

    /// [`Repo::is_ancestor`] for a history that may not exist.
    pub fn contains(&self, tip: Option<ObjectId>, commit: ObjectId) -> Result<bool> {
        tip.map_or(Ok(false), |tip| self.is_ancestor(commit, tip))
    }

    /// How many commits `tip` has that `other` lacks.
    pub fn commits_beyond(&self, tip: Option<ObjectId>, other: Option<ObjectId>) -> Result<usize> {
        let Some(tip) = tip.filter(|tip| Some(*tip) != other) else {
            return Ok(0);
        };
        let range = other.map_or(tip.to_string(), |other| format!("{other}..{tip}"));
        Ok(self.git().run(&["rev-list", "--count", &range])?.parse()?)
    }

    /// The commits of `tip` that all `others` lack, each after its parents.
    pub fn commits_in_order(&self, tip: ObjectId, others: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let hidden: String = others.iter().map(|other| format!("^{other}\n")).collect();
        let listing = self.git().feed(
            &["rev-list", "--topo-order", "--reverse", "--stdin"],
            &format!("{tip}\n{hidden}"),
        )?;
        Ok(listing.lines().map(str::parse).collect::<Result<_, _>>()?)
    }

    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.gix.is_shallow()?)
    }
}
