//! Recognising a setting that holds a credential, and so must not travel with the tracker.

/// How the name of a credential ends, whatever comes before.
const ENDINGS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "credentials",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
];
/// The same, for words that also end harmless ones, such as `monkey`.
const LAST_WORDS: &[&str] = &["key", "pat", "auth"];

pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let last_word = name
        .rsplit(|letter: char| !letter.is_alphanumeric())
        .next()
        .unwrap_or_default();
    LAST_WORDS.contains(&last_word)
        || ENDINGS.iter().any(|ending| last_word.ends_with(ending))
        || is_url_with_password(value)
}

fn is_url_with_password(value: &str) -> bool {
    let authority = value
        .split_once("://")
        .and_then(|(_, rest)| rest.split('/').next());
    authority
        .and_then(|authority| authority.rsplit_once('@'))
        .is_some_and(|(login, _)| login.contains(':'))
}
