//! A bead's identity, and the hashes that name files.

use std::fmt;

use sha2::{Digest, Sha256};

const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Twenty base-32 characters that never change, whatever happens to the bead's id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key([u8; 20]);

impl Key {
    /// The key of an imported bead that brought none, so that two clones agree on it.
    pub fn of_id(id: &str) -> Key {
        Key::from_hash(&Sha256::digest(id).into())
    }

    /// Spells the first 100 bits of `hash`.
    pub(super) fn from_hash(hash: &[u8; 32]) -> Key {
        let bits = hash[..16]
            .iter()
            .fold(0u128, |bits, byte| bits << 8 | u128::from(*byte));
        Key(std::array::from_fn(|place| {
            ALPHABET[(bits >> (123 - 5 * place)) as usize & 31]
        }))
    }

    pub fn parse(text: &str) -> Option<Key> {
        let letters: [u8; 20] = text.as_bytes().try_into().ok()?;
        let valid =
            |letter: &u8| matches!(letter, b'0'..=b'9' | b'a'..=b'z') && !b"ilou".contains(letter);
        letters.iter().all(valid).then_some(Key(letters))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// SHA-256 of `parts`, each after its length so that no two lists collide.
pub(super) fn hash_parts<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// A hash of `parts`, spelt like a key. No user text becomes a path except through this.
pub fn digest(parts: &[&str]) -> String {
    Key::from_hash(&hash_parts(parts.iter().map(|part| part.as_bytes()))).to_string()
}
