//! Runs the target that `FUZZ_TARGET` names. `fuzz/run` builds and starts this.

#![no_main]

use std::sync::LazyLock;

use git_bd::fuzzing::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(name, _)| *name == wanted);
    found
        .expect("FUZZ_TARGET names a folder of fixtures/fuzz")
        .1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(bytes);
});
