//! A plan in Markdown as people and agents write it: headings and checklists, nested to any depth.

mod front_matter;
mod lines;
mod tree;
mod words;

use anyhow::{Context, Result};
use lines::Kind;
use tree::{Entry, Field, Tree};
use words::{Key, plain};

use super::markdown::items;
use crate::model::vocabulary::{self, CLOSED};
use crate::model::{Code, Edge, field};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::plans::{End, Plan, PlanEdge, PlanNode};

const NOTHING: [&str; 4] = ["none", "n/a", "-", "—"];

pub fn has_checklist(text: &str) -> bool {
    lines::read(text)
        .lines
        .iter()
        .any(|line| line.kind != Kind::Verbatim && words::has_box(line.text))
}

/// Whether a text has tasks, parents or roles, which only this reader understands.
pub fn has_structure(text: &str) -> bool {
    let is_structured = |entry: &Entry| {
        entry.is_ticked.is_some()
            || entry
                .fields
                .iter()
                .any(|field| [Key::Parent, Key::Role].contains(&field.key))
    };
    front_matter::entries(text).is_ok_and(|entries| entries.is_some())
        || Tree::of(&lines::read(text).lines)
            .is_ok_and(|tree| tree.entries.iter().any(is_structured))
}

/// Returns the plan, and what a person should know of how it was read.
pub fn parse(text: &str, source: &str) -> Result<(Plan, Vec<String>)> {
    let document = lines::read(text);
    if let Some(line) = document.unclosed_fence {
        return Code::InvalidInput.fail(
            format!("{source}: line {line}: the code block is not closed"),
            "End it as it begins.",
        );
    }
    let (entries, prose, stray) =
        match front_matter::entries(text).with_context(|| source.to_owned())? {
            Some(entries) => (entries, Vec::new(), None),
            None => Tree::of(&document.lines)
                .map(|tree| (tree.entries, tree.prose, tree.stray))
                .with_context(|| source.to_owned())?,
        };
    if entries.is_empty() {
        return Code::InvalidInput.fail(
            format!("{source} has no heading or `- [ ]` item that names a bead"),
            "Start each bead with a line such as `## Fix login` or `- [ ] Fix login`.",
        );
    }
    let names: Vec<String> = entries.iter().map(|entry| plain(&entry.title)).collect();
    let (mut plan, mut warnings) = (Plan::default(), Vec::new());
    for (index, entry) in entries.iter().enumerate() {
        let mut reader = Reader {
            index,
            entries: &entries,
            names: &names,
            fields: Changes::default(),
            edges: Vec::new(),
        };
        reader.read(source)?;
        for hint in entry.hints.iter().filter(|hint| !reader.follow(&hint.text)) {
            warnings.push(format!("{source}, line {}: it speaks of a dependency but names no bead of the file, so nothing waits", hint.line));
        }
        let origin = format!("{source}, line {}", entry.line);
        plan.nodes.push(PlanNode {
            origin,
            fields: reader.fields,
            ..PlanNode::default()
        });
        plan.edges.extend(reader.edges);
    }
    warnings.extend(settle_parents(&mut plan, &entries));
    warnings.extend(stray.map(|line| {
        format!("{source}, line {line}: text that is under no bead's heading was left out")
    }));
    if !prose.is_empty() {
        warnings.push(format!(
            "these headings were read as text, and not as beads: {}",
            prose.join("; ")
        ));
    }
    Ok((plan, warnings))
}

/// Makes an epic of each bead with children, and closes those that are done. Returns warnings.
fn settle_parents(plan: &mut Plan, entries: &[Entry]) -> Vec<String> {
    let mut children = vec![Vec::new(); entries.len()];
    for edge in plan.edges.iter().filter(|edge| edge.kind == Edge::PARENT) {
        if let (End::Node(child), End::Node(parent)) = (&edge.from, &edge.to) {
            children[*parent].push(*child);
        }
    }
    let (mut is_done, mut warnings) = (vec![false; entries.len()], Vec::new());
    // A heading with text of its own may ask for more than its tasks.
    let has_text = |at: usize| {
        entries[at]
            .fields
            .iter()
            .any(|field| field.key.is_text() && !field.text.trim().is_empty())
    };
    let may_close = |at: usize| {
        entries[at]
            .is_ticked
            .unwrap_or(!children[at].is_empty() && !has_text(at))
    };
    // A parent that is named by its title may come after its child, so one pass is not enough.
    loop {
        let before = is_done.clone();
        for at in (0..entries.len()).rev() {
            is_done[at] = may_close(at) && children[at].iter().all(|child| is_done[*child]);
        }
        if is_done == before {
            break;
        }
    }
    for (at, node) in plan.nodes.iter_mut().enumerate() {
        if !children[at].is_empty() {
            node.fields.issue_type.get_or_insert("epic".into());
        }
        if is_done[at] {
            node.fields.status = Some(CLOSED.into());
        } else if entries[at].is_ticked == Some(true) {
            warnings.push(format!(
                "{}: it is ticked, but stays open for the work below it",
                node.origin
            ));
        }
    }
    warnings
}

struct Reader<'a> {
    index: usize,
    entries: &'a [Entry],
    /// Each entry's title, as [`plain`] gives it.
    names: &'a [String],
    fields: Changes,
    edges: Vec<PlanEdge>,
}

impl Reader<'_> {
    fn read(&mut self, source: &str) -> Result<()> {
        let entry = &self.entries[self.index];
        let title = entry.title.trim();
        let bold = title
            .split_once("**")
            .filter(|(before, _)| !before.contains(char::is_alphabetic));
        let bold = bold.and_then(|(before, rest)| Some((before, rest.split_once("**")?)));
        self.fields.title = Some(bold.map_or(title.to_owned(), |(before, (strong, rest))| {
            format!("{before}{strong}{rest}")
        }));
        let given: Vec<&Field> = entry
            .fields
            .iter()
            .filter(|field| !field.text.trim().is_empty())
            .collect();
        for (key, field) in [
            (Key::Description, field::DESCRIPTION),
            (Key::Design, field::DESIGN),
            (Key::Acceptance, field::ACCEPTANCE_CRITERIA),
            (Key::Notes, field::NOTES),
        ] {
            let parts = given.iter().filter(|part| part.key == key);
            let parts: Vec<&str> = parts
                .map(|part| part.text.trim_start_matches('\n').trim_end())
                .collect();
            self.fields
                .set_if_given(field, (!parts.is_empty()).then(|| parts.join("\n\n")));
        }
        for (at, field) in given
            .iter()
            .enumerate()
            .filter(|(_, field)| !field.key.is_text())
        {
            let is_repeated = given[..at].iter().any(|earlier| earlier.key == field.key);
            self.value(field, is_repeated)
                .with_context(|| format!("{source}, line {}", field.line))?;
        }
        if let Some(parent) = entry
            .parent
            .filter(|_| self.edges.iter().all(|edge| edge.kind != Edge::PARENT))
        {
            self.link(End::Node(parent), Edge::PARENT);
        }
        Ok(())
    }

    fn value(&mut self, field: &Field, is_repeated: bool) -> Result<()> {
        let text = field.text.trim();
        let name = field.key.name();
        if field.key < Key::Labels && (is_repeated || text.contains('\n')) {
            return Code::InvalidInput.fail(
                format!("a bead has one {name}, and more is given"),
                "Remove the rest, or put it under a heading `Description`.",
            );
        }
        let word = || text.trim_matches(['`', '*', '@']).to_owned();
        match field.key {
            _ if NOTHING.contains(&plain(text).trim_end_matches('.')) => {}
            Key::Priority => self.fields.priority = Some(vocabulary::priority_or_word(&word())?),
            Key::Type => self.fields.issue_type = Some(word()),
            Key::Assignee => self.fields.assignee = Some(word()),
            Key::Role => self.fields.set(field::ROLE, word()),
            Key::Labels => self
                .fields
                .add_labels
                .extend(items(text).map(str::to_owned)),
            Key::Parent => self.link(self.named(text)?, Edge::PARENT),
            _ => {
                for line in text.lines() {
                    // A title may have commas of its own.
                    let whole = line.trim().trim_start_matches(['-', '*', '+']);
                    let names: Vec<&str> = match self.titled(whole).is_empty() {
                        true => items(line).collect(),
                        false => vec![whole],
                    };
                    for name in names {
                        self.link(self.named(name)?, Edge::BLOCKS);
                    }
                }
            }
        }
        Ok(())
    }

    /// Waits for the beads that a sentence lists, if it lists only beads of the file.
    fn follow(&mut self, sentence: &str) -> bool {
        let listed = sentence
            .split(". ")
            .next()
            .unwrap_or_default()
            .replace(" and ", ",");
        let named = |name: &str| {
            self.named(name)
                .ok()
                .filter(|end| matches!(end, End::Node(_)))
        };
        let ends = named(sentence)
            .map(|only| vec![only])
            .or_else(|| items(&listed).map(named).collect());
        let is_understood = ends.is_some();
        for end in ends.into_iter().flatten() {
            self.link(end, Edge::BLOCKS);
        }
        is_understood
    }

    fn link(&mut self, to: End, kind: &str) {
        self.edges
            .push(PlanEdge::new(End::Node(self.index), to, kind));
    }

    /// The entries with a title, or else with that label before their titles, such as `2.1` or
    /// `Phase 1`.
    fn titled(&self, typed: &str) -> Vec<usize> {
        let typed = plain(typed);
        let typed = typed.trim_matches(['"', '“', '”', '.']);
        // `Step 2` may stand for the item `2.` of a list.
        let number = typed.strip_prefix("step ").or(typed.strip_prefix("task "));
        let is_labelled = |name: &str| {
            let rest = name
                .strip_prefix(typed)
                .or_else(|| name.strip_prefix(number?))
                .filter(|_| !typed.is_empty());
            rest.is_some_and(|rest| {
                [": ", ". ", ") ", " - ", " – ", " — "]
                    .iter()
                    .any(|gap| rest.starts_with(gap))
                    || (typed.ends_with(char::is_numeric) && rest.starts_with(' '))
            })
        };
        let all = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len())
                .filter(|at| test(&self.names[*at]))
                .collect()
        };
        let exact = all(&|name| name.trim_end_matches('.') == typed);
        if exact.is_empty() {
            all(&is_labelled)
        } else {
            exact
        }
    }

    /// A bead of the file, or else an id. Of several with one title, a sibling is meant.
    fn named(&self, typed: &str) -> Result<End> {
        let (typed, mut found) = (typed.trim().trim_matches('`'), self.titled(typed));
        let is_ambiguous = found.len() > 1;
        if is_ambiguous {
            found.retain(|at| self.entries[*at].parent == self.entries[self.index].parent);
        }
        match found[..] {
            [only] => Ok(End::Node(only)),
            _ if is_ambiguous => Code::Ambiguous.fail(
                format!("several beads in the file are titled {typed:?}"),
                "Give them different titles.",
            ),
            _ if typed.contains(char::is_whitespace) => Code::NotFound.fail(
                format!("no bead in the file is titled {typed:?}"),
                "Give its title, the label before its title, or the id of an existing bead.",
            ),
            _ => Ok(End::Existing(typed.to_owned())),
        }
    }
}
