//! The names that people use for beads: `bd-a1b2`, `bd-a1b2.3`.

use anyhow::Result;

use super::key::hash_parts;
use super::{Code, Key, Time, limits};

/// How many hash characters a new id needs in a tracker of `count` beads. Each step keeps the
/// chance of a clash between clones about the same: 36 times the names for 6 times the beads.
pub fn hash_length(count: usize) -> usize {
    let steps = std::iter::successors(Some(1500usize), |step| step.checked_mul(6));
    4 + usize::from(count > 500) + steps.take_while(|step| count > *step).count()
}

/// A new id. The bead's random key is the salt.
pub fn mint(prefix: &str, title: &str, now: Time, salt: Key, length: usize) -> String {
    let hash = hash_parts([
        title.as_bytes(),
        &now.0.to_be_bytes(),
        salt.as_str().as_bytes(),
    ]);
    let letters = hash
        .iter()
        .take(length)
        .filter_map(|byte| char::from_digit(u32::from(*byte) % 36, 36));
    format!("{prefix}-{}", letters.collect::<String>())
}

/// Splits an id into its prefix and the rest. A prefix may itself hold hyphens.
pub fn split(id: &str) -> (&str, &str) {
    let root = id.split('.').next().unwrap_or(id);
    match root.rfind('-').or_else(|| id.rfind('-')) {
        Some(at) => (&id[..at], &id[at + 1..]),
        None => ("", id),
    }
}

/// How many dotted levels an id has below its root.
pub fn depth(id: &str) -> usize {
    split(id).1.matches('.').count()
}

/// Replacements for an id that another bead also has, shortest first. They come from the key, so
/// no other clone can choose the same one for a different bead.
pub fn alternatives(id: &str, key: Key) -> impl Iterator<Item = String> {
    let stem = match id.rsplit_once('.') {
        Some((parent, _)) if depth(id) > 0 => format!("{parent}."),
        _ => id.to_owned(),
    };
    (4..=20).map(move |length| {
        // A leading letter keeps the suffix from reading as the next child's number.
        let suffix = &key.as_str()[..length];
        let letter = if suffix.bytes().all(|byte| byte.is_ascii_digit()) {
            "k"
        } else {
            ""
        };
        format!("{stem}{letter}{suffix}")
    })
}

/// The prefix that a directory's name suggests.
pub fn prefix_from_name(name: &str) -> String {
    let name = name.strip_suffix(".git").unwrap_or(name);
    let safe = |letter: char| match letter {
        '.' => '_',
        _ if letter.is_alphanumeric() || letter == '_' => letter,
        _ => '-',
    };
    let cleaned: String = name.chars().take(40).map(safe).collect();
    match cleaned.trim_matches(['-', '_']) {
        "" => "bd".to_owned(),
        prefix if prefix.starts_with(|letter: char| letter.is_numeric()) => format!("bd_{prefix}"),
        prefix => prefix.to_owned(),
    }
}

/// Checks a prefix that a user chose, and drops the hyphen that people add to it.
pub fn check_prefix(prefix: &str) -> Result<&str> {
    let prefix = prefix.trim_end_matches('-');
    let allowed = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    if prefix.starts_with(char::is_alphanumeric)
        && prefix.chars().all(allowed)
        && prefix.len() <= 160
    {
        return Ok(prefix);
    }
    Code::InvalidInput.fail(
        format!("{:?} cannot be an id prefix", super::excerpt(prefix, 60)),
        "Use a short word of letters, digits, '-' and '_' that starts with a letter or digit.",
    )
}

/// Checks an id that a user chose or imported.
pub fn check(id: &str) -> Result<()> {
    limits::check_name("id", id)?;
    if id.starts_with('-')
        || id
            .chars()
            .any(|letter| letter.is_whitespace() || letter.is_control())
    {
        return Code::InvalidInput.fail(
            format!("{id:?} cannot be an id"),
            "An id has no spaces and does not start with '-', as in bd-a1b2.",
        );
    }
    Ok(())
}

/// Replaces each mention of the whole id `old` in `text`. `bd-1` is not mentioned by `bd-12` or
/// `bd-1.2`.
pub fn replace_mentions(text: &str, old: &str, new: &str) -> String {
    map_mentions(text, old, |id| (id == old).then(|| new.to_owned()))
}

/// Offers `replace` each whole id in `text` that begins with `start`.
pub fn map_mentions(
    text: &str,
    start: &str,
    mut replace: impl FnMut(&str) -> Option<String>,
) -> String {
    let part_of_id = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (at, _) in text
        .match_indices(start)
        .filter(|(at, _)| !text[..*at].ends_with(part_of_id))
    {
        let rest = &text[at + start.len()..];
        let tail = rest[..rest
            .find(|letter| !part_of_id(letter) && letter != '.')
            .unwrap_or(rest.len())]
            .trim_end_matches('.');
        let end = at + start.len() + tail.len();
        if let Some(new) = (at >= copied).then(|| replace(&text[at..end])).flatten() {
            result.extend([&text[copied..at], &new]);
            copied = end;
        }
    }
    result + &text[copied..]
}

/// The words of a text that could be ids.
pub fn mentioned(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter));
    words
        .map(|word| word.trim_matches(['.', '-']))
        .filter(|word| word.contains('-') && word.len() <= limits::NAME_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_grow_with_the_tracker() {
        let lengths = [0, 500, 501, 1500, 1501, 9001, 100_000].map(hash_length);
        assert_eq!(lengths, [4, 4, 5, 5, 6, 7, 8]);
    }

    #[test]
    fn mentions_are_whole_ids() {
        assert_eq!(
            replace_mentions("bd-1, bd-12, bd-1.2, xbd-1 (bd-1).", "bd-1", "N"),
            "N, bd-12, bd-1.2, xbd-1 (N)."
        );
    }
}
