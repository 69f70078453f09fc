//! The words and marks by which a line of a plan is a field, a task or an explanation.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Description,
    Design,
    Acceptance,
    Notes,
    Priority,
    Type,
    Assignee,
    Role,
    Parent,
    Labels,
    DependsOn,
}

const KEYS: &[(Key, &[&str])] = &[
    (Key::Description, &["description"]),
    (Key::Design, &["design"]),
    (
        Key::Acceptance,
        &[
            "acceptance criteria",
            "acceptance",
            "success criteria",
            "done when",
            "definition of done",
        ],
    ),
    (Key::Notes, &["notes"]),
    (Key::Priority, &["priority"]),
    (Key::Type, &["type"]),
    (Key::Assignee, &["assignee"]),
    (Key::Role, &["role"]),
    (Key::Parent, &["parent"]),
    (Key::Labels, &["labels", "label", "tags"]),
    (
        Key::DependsOn,
        &["depends on", "dependencies", "deps", "blocked by"],
    ),
];

/// Headings that explain the work around them. A checklist below one is that work.
pub const EXPLANATIONS: &[&str] = &[
    "approach",
    "background",
    "context",
    "current state",
    "goal",
    "goals",
    "motivation",
    "objective",
    "overview",
    "problem",
    "requirements",
    "scope",
    "summary",
];

/// Headings below which not even a checklist is work.
pub const REMARKS: &[&str] = &[
    "assumptions",
    "constraints",
    "critical files",
    "decisions",
    "design decisions",
    "edge cases",
    "files",
    "files to change",
    "files to create",
    "files to modify",
    "key design decisions",
    "key files",
    "non-goals",
    "open questions",
    "out of scope",
    "references",
    "risks",
    "steps to reproduce",
    "test plan",
    "verification",
];

/// Headings that only gather what is below them.
pub const GROUPS: &[&str] = &[
    "changes",
    "checklist",
    "implementation plan",
    "implementation steps",
    "phases",
    "plan",
    "steps",
    "subtasks",
    "tasks",
    "to do",
    "todo",
    "todos",
];

impl Key {
    pub fn is_text(self) -> bool {
        self <= Key::Notes
    }

    pub fn name(self) -> &'static str {
        KEYS.iter()
            .find(|(key, _)| *key == self)
            .map_or("", |(_, names)| names[0])
    }
}

/// A name in lower case, without the emphasis and the colon that people add.
pub fn plain(name: &str) -> String {
    let name = name.replace(['*', '`'], "").to_lowercase();
    let name = name.trim_matches(|letter: char| letter.is_whitespace() || "_:".contains(letter));
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn key_named(name: &str) -> Option<Key> {
    let name = plain(name).replace(['-', '_'], " ");
    KEYS.iter()
        .find(|(_, names)| names.contains(&name.as_str()))
        .map(|(key, _)| *key)
}

/// Reads `Key: value`, with or without emphasis on the key.
pub fn field_in(text: &str) -> Option<(Key, &str)> {
    let (name, value) = text.split_once(':')?;
    let emphasis = &name[..name.len() - name.trim_start_matches(['*', '_']).len()];
    let value = value
        .strip_prefix(emphasis)
        .filter(|_| !name.ends_with(['*', '_']))
        .unwrap_or(value);
    let (key, value) = (key_named(name)?, value.trim());
    // `Type: token bucket` describes the design, and not the bead.
    (key != Key::Type || !value.contains(' ')).then_some((key, value))
}

pub fn heading_field(text: &str) -> Option<(Key, &str)> {
    field_in(text).or_else(|| Some((key_named(text)?, "")))
}

pub fn without_bullet(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let numbered = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let rest = match numbered.len() < text.len() {
        true => numbered.strip_prefix(['.', ')']),
        false => text.strip_prefix(['-', '*', '+', '•', '–']),
    };
    rest.filter(|rest| rest.starts_with(|next: char| next.is_whitespace() || next == '['))
        .map(str::trim_start)
}

/// Whether a line begins with a box, of any kind.
pub fn has_box(text: &str) -> bool {
    let text = without_bullet(text).unwrap_or(text.trim_start());
    let inside = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    text.starts_with(['☐', '☑', '☒'])
        || inside.is_some_and(|(mark, rest)| {
            mark.trim().chars().count() < 2
                && !mark.contains(char::is_numeric)
                && !rest.starts_with(['(', ':', '['])
        })
}

/// What follows the words of a dependency that is written without a colon.
pub fn loose_dependency(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(['*', '_', ' ']);
    ["depends on ", "blocked by "].iter().find_map(|words| {
        let (start, rest) = text.split_at_checked(words.len())?;
        start.eq_ignore_ascii_case(words).then_some(rest)
    })
}

/// Whether a title begins as `2.`, `Phase 2` and `Step 2:` do.
pub fn is_numbered(title: &str) -> bool {
    let title = plain(title);
    let rest = ["phase", "step", "task", "stage", "part", "milestone"]
        .iter()
        .find_map(|word| title.strip_prefix(word));
    rest.unwrap_or(&title)
        .trim_start()
        .starts_with(|first: char| first.is_ascii_digit())
}

/// Whether a line is `Status: done`, in any of its spellings.
pub fn says_done(text: &str) -> bool {
    let text = plain(&text.replace('✅', ""));
    let state = text.strip_prefix("status:").unwrap_or_default().trim();
    ["done", "complete", "completed", "finished", "closed"].contains(&state)
}
