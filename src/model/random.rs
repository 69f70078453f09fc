//! The random source. Its seed is passed in, so that a test can repeat a run.

use std::cell::Cell;

use super::Key;
use super::key::hash_parts;

pub struct Random {
    seed: Vec<u8>,
    drawn: Cell<u64>,
}

impl Random {
    pub fn from_seed(seed: &[u8]) -> Random {
        Random {
            seed: seed.to_vec(),
            drawn: Cell::new(0),
        }
    }

    /// How far the sequence has come.
    pub fn position(&self) -> u64 {
        self.drawn.get()
    }

    /// Draws again what was drawn from a [`Random::position`] on.
    pub fn rewind(&self, position: u64) {
        self.drawn.set(position);
    }

    fn draw(&self) -> [u8; 32] {
        let turn = self.drawn.replace(self.drawn.get() + 1);
        hash_parts([self.seed.as_slice(), &turn.to_be_bytes()])
    }

    pub fn key(&self) -> Key {
        Key::from_hash(&self.draw())
    }

    /// A number from 0 to 1.
    pub fn fraction(&self) -> f64 {
        let [high, low, ..] = self.draw();
        f64::from(u16::from_be_bytes([high, low])) / f64::from(u16::MAX)
    }

    /// A version 4 UUID, which is what bd's clients expect of a comment id.
    pub fn uuid(&self) -> String {
        let mut bytes = self.draw();
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        let hex: String = bytes[..16]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        format!(
            "{}-{}-{}-{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[12..16],
            &hex[16..20],
            &hex[20..]
        )
    }
}
