//! Recognising a setting that holds a credential, and so must not travel with the tracker.

/// How a word that names a credential ends, as in `clientSecret`.
const ENDINGS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "webhook",
];
/// Whole words, which also end harmless ones such as `bypass`.
const WORDS: &[&str] = &["pass", "pwd", "pat"];
/// What sets a secret key apart from one such as `project_key`.
const KEY_KINDS: &[&str] = &[
    "api", "access", "private", "secret", "ssh", "signing", "license", "auth", "app",
];

pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    // A count or a switch, as in `max_tokens` or `token.refresh`, is no credential.
    let is_plain = value.parse::<u32>().is_ok() || value.parse::<bool>().is_ok();
    let mut words = name.split(|letter: char| !letter.is_alphabetic());
    let is_named = match is_plain {
        true => words.next_back().is_some_and(names_a_credential),
        false => words.any(|word| {
            names_a_credential(word) || word.strip_suffix('s').is_some_and(names_a_credential)
        }),
    };
    is_named || (!is_plain && names_a_secret_key(&name)) || is_url_with_password(value)
}

fn names_a_credential(word: &str) -> bool {
    WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending))
}

fn names_a_secret_key(name: &str) -> bool {
    let letters = name.replace(['.', '_', '-'], "");
    name.ends_with(".key")
        || name.ends_with(".auth")
        || KEY_KINDS
            .iter()
            .any(|kind| letters.contains(&format!("{kind}key")))
}

fn is_url_with_password(value: &str) -> bool {
    let authority = value
        .split_once("://")
        .and_then(|(_, rest)| rest.split('/').next());
    authority
        .and_then(|authority| authority.rsplit_once('@'))
        .is_some_and(|(login, _)| login.contains(':'))
}
