//! The targets under libFuzzer. `scripts/fuzz` builds and starts this.
//!
//! `CGIS_FUZZ_TARGET` names the target. With `CGIS_FUZZ_SEEDS`, it only writes its seeds into that folder.

#![no_main]

mod mutator;
mod targets;

use std::path::Path;
use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

use self::mutator::Mutator;
use self::targets::Target;

static TARGET: LazyLock<&Target> =
    LazyLock::new(|| Target::named(&std::env::var("CGIS_FUZZ_TARGET").unwrap_or_default()));

static MUTATOR: LazyLock<Mutator> = LazyLock::new(|| Mutator::new(&(TARGET.seeds)()));

fn write_seeds() {
    let Some(folder) = std::env::var_os("CGIS_FUZZ_SEEDS") else { return };
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        std::fs::write(Path::new(&folder).join(format!("seed-{index}")), seed).expect("cannot write a seed");
    }
    std::process::exit(0);
}

fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.run)(input);
});

fuzz_mutator!(|buffer: &mut [u8], length: usize, most: usize, seed: u32| {
    let dice = &mut fastrand::Rng::with_seed(seed.into());
    let bytewise_share = if matches!(TARGET.name, "data" | "archive") { 0.7 } else { 0.1 };
    if dice.f32() < bytewise_share {
        return fuzzer_mutate(buffer, length, most);
    }
    let mutant = MUTATOR.mutate(&buffer[..length], dice);
    let length = mutant.len().min(most);
    buffer[..length].copy_from_slice(&mutant[..length]);
    length
});
