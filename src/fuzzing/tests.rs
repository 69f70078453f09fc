//! Every target, on its kept inputs and on seeded mutations of them.

use std::path::Path;
use std::{fs, panic};

use fastrand::Rng;

use super::TARGETS;

const CASES: u64 = 2000;
const PIECES: &[&str] = &[
    "\"",
    "'",
    "\\",
    "\n",
    "\r",
    "\t",
    " ",
    "\0",
    "é",
    "İ",
    "“",
    "\u{feff}",
    "{{",
    "}}",
    "[",
    "(",
    ")",
    "-",
    "#",
    ":",
    ",",
    "0",
    "null",
    "1e999",
    "9223372036854775807",
];

fn inputs(target: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/fuzz")
        .join(target);
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn mutated(inputs: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = rng.choice(inputs).unwrap().clone();
    for _ in 0..rng.u8(1..4) {
        let donor = rng.choice(inputs).unwrap();
        let [old, borrowed] = [bytes.len(), donor.len()].map(|length| {
            let start = rng.usize(..=length);
            start..length.min(start + [0, 1, 4, 40][rng.usize(..4)])
        });
        let new = match rng.u8(..8) {
            0 => vec![rng.u8(..)],
            1 => donor[borrowed].repeat(200),
            2..5 => rng.choice(PIECES).unwrap().as_bytes().to_vec(),
            _ => donor[borrowed].to_vec(),
        };
        bytes.splice(old, new);
    }
    bytes
}

#[test]
fn every_parser_keeps_its_properties() {
    for (name, target) in TARGETS {
        let inputs = inputs(name);
        let accepts = |bytes: &Vec<u8>| {
            let outcome = panic::catch_unwind(|| target(bytes));
            outcome.unwrap_or_else(|_| panic!("{name} fails on \"{}\"", bytes.escape_ascii()))
        };
        assert_ne!(
            inputs.iter().filter(|bytes| accepts(bytes)).count(),
            0,
            "{name} accepts no kept input"
        );
        let accepted = (0..CASES)
            .map(|seed| mutated(&inputs, &mut Rng::with_seed(seed)))
            .filter(accepts)
            .count();
        assert!(
            (20..CASES as usize).contains(&accepted),
            "{name} accepts {accepted} of {CASES} mutations"
        );
    }
}
