//! The flags that choose and order beads.

use anyhow::Result;

use super::key_value;
use crate::model::{Condition, field};
use crate::tracker::query::criteria::{Criteria, Period};
use crate::tracker::query::filter::Order;

/// The filters that `ready` and `list` both have.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct SharedFilters {
    /// Only these types
    #[arg(
        short = 't',
        long = "type",
        value_delimiter = ',',
        value_name = "TYPES"
    )]
    kind: Vec<String>,
    /// Not these types
    #[arg(long, value_delimiter = ',', value_name = "TYPES")]
    exclude_type: Vec<String>,
    /// Only these priorities
    #[arg(short, long, value_delimiter = ',', value_name = "PRIORITIES")]
    priority: Vec<String>,
    /// No lower a priority number than this
    #[arg(long, value_name = "PRIORITY")]
    priority_min: Option<String>,
    /// No higher a priority number than this
    #[arg(long, value_name = "PRIORITY")]
    priority_max: Option<String>,
    /// Only what is assigned to this name; repeat it for several
    #[arg(short, long, value_name = "NAME")]
    assignee: Vec<String>,
    /// Only what is unassigned
    #[arg(
        short,
        long,
        visible_alias = "no-assignee",
        conflicts_with = "assignee"
    )]
    unassigned: bool,
    /// With all of these labels
    #[arg(
        short,
        long,
        alias = "labels",
        value_delimiter = ',',
        value_name = "LABELS"
    )]
    label: Vec<String>,
    /// With any of these labels
    #[arg(long, value_delimiter = ',', value_name = "LABELS")]
    label_any: Vec<String>,
    /// With none of these labels
    #[arg(long, value_delimiter = ',', value_name = "LABELS")]
    exclude_label: Vec<String>,
    /// Only what needs this kind of agent; repeat it for several
    #[arg(long)]
    role: Vec<String>,
    /// Only ids with this prefix
    #[arg(long)]
    prefix: Option<String>,
    /// Only what is below this bead
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// With this value in its metadata
    #[arg(long, value_name = "KEY=VALUE")]
    metadata_field: Vec<String>,
    /// With this key in its metadata
    #[arg(long, value_name = "KEY")]
    has_metadata_key: Vec<String>,
    /// Only this kind of molecule
    #[arg(long, value_name = "TYPE")]
    mol_type: Option<String>,
}

/// A flag's value, unless it is empty: clients pass that for "any".
fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}

impl SharedFilters {
    pub fn criteria(&self) -> Result<Criteria> {
        let mut conditions = Vec::new();
        for pair in &self.metadata_field {
            let (key, value) = key_value(pair)?;
            conditions.push(Condition::Metadata(key, Some(value)));
        }
        conditions.extend(
            self.has_metadata_key
                .iter()
                .map(|key| Condition::Metadata(key.clone(), None)),
        );
        conditions
            .extend(given(&self.mol_type).map(|kind| Condition::Is(field::MOL_TYPE, kind.into())));
        Ok(Criteria {
            types: self.kind.clone(),
            excluded_types: self.exclude_type.clone(),
            priorities: self.priority.clone(),
            priority_min: self.priority_min.clone(),
            priority_max: self.priority_max.clone(),
            assignees: self.assignee.clone(),
            unassigned: self.unassigned,
            roles: self.role.clone(),
            labels: self.label.clone(),
            any_labels: self.label_any.clone(),
            excluded_labels: self.exclude_label.clone(),
            prefix: self.prefix.clone(),
            parent: self.parent.clone(),
            conditions,
            ..Criteria::default()
        })
    }
}

/// The filters of `list`, `search` and `count`.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct ListFilters {
    /// Only these statuses, or `all`
    #[arg(
        short,
        long,
        alias = "state",
        value_delimiter = ',',
        value_name = "STATUSES"
    )]
    status: Vec<String>,
    #[command(flatten)]
    shared: SharedFilters,
    /// Only these ids
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    id: Vec<String>,
    /// With this in its title, in any case
    #[arg(long, visible_alias = "title", value_name = "TEXT")]
    title_contains: Option<String>,
    /// With this in its description
    #[arg(long, value_name = "TEXT")]
    desc_contains: Option<String>,
    /// With this in its notes
    #[arg(long, value_name = "TEXT")]
    notes_contains: Option<String>,
    /// With this in its external reference
    #[arg(long, value_name = "TEXT")]
    external_contains: Option<String>,
    /// Without a description
    #[arg(long)]
    empty_description: bool,
    /// Without labels
    #[arg(long)]
    no_labels: bool,
    /// With a label that matches this glob
    #[arg(long, value_name = "GLOB")]
    label_pattern: Option<String>,
    /// With a label that matches this regular expression
    #[arg(long, value_name = "REGEX")]
    label_regex: Option<String>,
    /// Without a parent
    #[arg(long, conflicts_with = "parent")]
    no_parent: bool,
    /// Whose spec id starts with this
    #[arg(long, value_name = "PREFIX")]
    spec: Option<String>,
    /// Only pinned beads
    #[arg(long)]
    pinned: bool,
    /// No pinned beads
    #[arg(long, conflicts_with = "pinned")]
    no_pinned: bool,
    /// Only this kind of wisp
    #[arg(long, value_name = "TYPE")]
    wisp_type: Option<String>,
    /// Only deferred beads
    #[arg(long)]
    deferred: bool,
    /// Only unfinished beads that are past their due date
    #[arg(long)]
    overdue: bool,
    /// Created after this date
    #[arg(long, value_name = "DATE")]
    created_after: Option<String>,
    /// Created before this date
    #[arg(long, value_name = "DATE")]
    created_before: Option<String>,
    /// Updated after this date
    #[arg(long, value_name = "DATE")]
    updated_after: Option<String>,
    /// Updated before this date
    #[arg(long, value_name = "DATE")]
    updated_before: Option<String>,
    /// Closed after this date
    #[arg(long, value_name = "DATE")]
    closed_after: Option<String>,
    /// Closed before this date
    #[arg(long, value_name = "DATE")]
    closed_before: Option<String>,
    /// Due after this date
    #[arg(long, value_name = "DATE")]
    due_after: Option<String>,
    /// Due before this date
    #[arg(long, value_name = "DATE")]
    due_before: Option<String>,
    /// Deferred until after this date
    #[arg(long, value_name = "DATE")]
    defer_after: Option<String>,
    /// Deferred until before this date
    #[arg(long, value_name = "DATE")]
    defer_before: Option<String>,
}

impl ListFilters {
    pub fn criteria(&self) -> Result<Criteria> {
        let period = |field, after: &Option<String>, before: &Option<String>| Period {
            field,
            after: after.clone(),
            before: before.clone(),
        };
        let mut criteria = Criteria {
            statuses: self.status.clone(),
            ids: self.id.clone(),
            pinned: (self.pinned || self.no_pinned).then_some(self.pinned),
            deferred: self.deferred,
            overdue: self.overdue,
            periods: vec![
                period(field::CREATED_AT, &self.created_after, &self.created_before),
                period(field::UPDATED_AT, &self.updated_after, &self.updated_before),
                period(field::CLOSED_AT, &self.closed_after, &self.closed_before),
                period(field::DUE_AT, &self.due_after, &self.due_before),
                period(field::DEFER_UNTIL, &self.defer_after, &self.defer_before),
            ],
            ..self.shared.criteria()?
        };
        let conditions = [
            given(&self.title_contains).map(|text| Condition::contains(field::TITLE, text)),
            given(&self.desc_contains).map(|text| Condition::contains(field::DESCRIPTION, text)),
            given(&self.notes_contains).map(|text| Condition::contains(field::NOTES, text)),
            given(&self.external_contains)
                .map(|text| Condition::contains(field::EXTERNAL_REF, text)),
            self.empty_description
                .then(|| Condition::Is(field::DESCRIPTION, String::new())),
            self.no_labels.then_some(Condition::Unlabelled),
            given(&self.label_pattern)
                .map(Condition::glob)
                .transpose()?
                .map(Condition::LabelLike),
            given(&self.label_regex)
                .map(Condition::regex)
                .transpose()?
                .map(Condition::LabelLike),
            self.no_parent.then(|| Condition::Parent(None).negated()),
            given(&self.spec).map(|start| Condition::StartsWith(field::SPEC_ID, start.into())),
            given(&self.wisp_type).map(|kind| Condition::Is(field::WISP_TYPE, kind.into())),
        ];
        criteria.conditions.extend(conditions.into_iter().flatten());
        Ok(criteria)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SortKey {
    Priority,
    Status,
    Id,
    Title,
    Type,
    Assignee,
    Created,
    Updated,
    Closed,
}

#[derive(clap::Args)]
pub struct Sorting {
    /// Order by this field; times go newest first
    #[arg(long, value_name = "FIELD", ignore_case = true)]
    sort: Option<SortKey>,
    /// Reverse the order
    #[arg(short, long)]
    pub reverse: bool,
}

impl Sorting {
    pub fn is_given(&self) -> bool {
        self.sort.is_some() || self.reverse
    }

    pub fn order(&self) -> Order {
        match self.sort.unwrap_or(SortKey::Priority) {
            SortKey::Priority => Order::Priority,
            SortKey::Id => Order::Id,
            SortKey::Created => Order::Created,
            SortKey::Status => Order::Text(field::STATUS),
            SortKey::Title => Order::Text(field::TITLE),
            SortKey::Type => Order::Text(field::ISSUE_TYPE),
            SortKey::Assignee => Order::Text(field::ASSIGNEE),
            SortKey::Updated => Order::Latest(field::UPDATED_AT),
            SortKey::Closed => Order::Latest(field::CLOSED_AT),
        }
    }
}
