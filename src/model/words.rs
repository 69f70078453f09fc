//! The words by which one text is like another.

use std::collections::{BTreeMap, BTreeSet};

/// English words that say nothing of a subject, in order.
const COMMON: &[&str] = &[
    "a", "about", "an", "and", "are", "as", "at", "be", "but", "by", "can", "did", "do", "does",
    "for", "from", "has", "have", "how", "i", "if", "in", "into", "is", "it", "its", "not", "of",
    "on", "or", "should", "so", "than", "that", "the", "their", "then", "there", "these", "this",
    "to", "was", "we", "were", "what", "when", "where", "which", "why", "will", "with", "would",
    "you",
];
/// The most words of a long text that a query has.
const MOST_TERMS: usize = 200;

/// Scripts that put no spaces between words.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// A text's telling words, in lower case. In a script without spaces, each pair of characters
/// counts as one.
pub fn terms(text: &str) -> Vec<String> {
    let (letters, mut terms) = (text.to_lowercase().chars().collect::<Vec<_>>(), Vec::new());
    for word in letters.split(|letter| !letter.is_alphanumeric()) {
        for run in word.chunk_by(|one, next| is_unspaced(*one) == is_unspaced(*next)) {
            let length = if is_unspaced(run[0]) {
                run.len().min(2)
            } else {
                run.len()
            };
            terms.extend(run.windows(length).map(String::from_iter));
        }
    }
    terms.retain(|term| COMMON.binary_search(&term.as_str()).is_err());
    terms
}

/// A word without its English ending, so that "retries" is "retry" and "saved" is "save".
pub fn stem(word: &str) -> &str {
    let cut = |ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2);
    let endings = ["ying", "ing", "ies", "ied", "es", "ed", "s", "e", "y"];
    endings
        .into_iter()
        .find_map(cut)
        .filter(|_| !word.ends_with("ss"))
        .unwrap_or(word)
}

pub fn stems(text: &str) -> BTreeSet<String> {
    terms(text)
        .iter()
        .map(|term| stem(term).to_owned())
        .collect()
}

/// The words to look for, each with its weight: more in the title, and more if it is repeated.
pub fn weighted(title: &str, body: &str) -> Vec<(String, f64)> {
    let mut weights = BTreeMap::<String, f64>::new();
    for term in terms(body) {
        *weights.entry(term).or_default() += 1.0;
    }
    for weight in weights.values_mut() {
        *weight = weight.sqrt();
    }
    for term in BTreeSet::from_iter(terms(title)) {
        *weights.entry(term).or_default() += 1.0;
    }
    let mut weights = Vec::from_iter(weights);
    weights.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    weights.truncate(MOST_TERMS);
    weights
}

/// Whether two titles differ by no more than a word in four. A different number or sign makes a
/// different thing, and so does a "not": "Upgrade to 2.1" is not "Upgrade to 2.2".
pub fn are_near_identical(one: &str, other: &str) -> bool {
    let sense = |title: &str| {
        let title = title.to_lowercase();
        let negates =
            |word: &&str| ["no", "not", "never", "without"].contains(word) || word.ends_with("n't");
        (
            title.split_whitespace().filter(negates).count(),
            title.matches(['+', '#']).collect::<String>(),
        )
    };
    if sense(one) != sense(other) {
        return false;
    }
    let (one, other) = (stems(one), stems(other));
    let odd: Vec<&String> = one.symmetric_difference(&other).collect();
    let shared = one.intersection(&other).count();
    shared >= (3 * odd.len()).max(1) && !odd.iter().any(|word| word.contains(char::is_numeric))
}

/// How much of a mark stands for a pair of words. The rest stands for the whole title.
pub const PAIR_MARK: usize = 6;

/// Up to three names under which to index a title. Its words are ordered by hash, and each name
/// begins with a pair of the first three. So two titles that each have at most one word of their
/// own share the beginning of a name.
pub fn title_marks(title: &str) -> Vec<String> {
    let mut hashes: Vec<u32> = stems(title)
        .iter()
        .map(|stem| crc32fast::hash(stem.as_bytes()))
        .collect();
    hashes.sort_unstable();
    let whole = hashes.iter().fold(0, |all, hash| all ^ hash) & 0xffff;
    let pairs = match hashes[..] {
        [] => Vec::new(),
        [only] => vec![only],
        [first, second] => vec![first ^ second],
        [first, second, third, ..] => vec![first ^ second, first ^ third, second ^ third],
    };
    let mut marks: Vec<String> = pairs
        .iter()
        .map(|pair| format!("{:06x}{whole:04x}", pair & 0xff_ffff))
        .collect();
    marks.sort();
    marks.dedup();
    marks
}
