//! Random programs give the same results on the CPU and on wgpu as in a plain reference. `docs/testing.md` says how to run many.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod batch;
mod compare;
mod corners;
mod devices;
mod dice;
mod generate;
mod kinds;
mod machine_code;
mod memory;
mod operations;
mod reference;
mod regressions;
mod shrink;

use crate::batch::Coverage;
use crate::dice::Dice;

/// The number of programs in the quick batch.
const QUICK: u64 = 24;

#[test]
fn random_programs_agree() {
    let program = |seed: u64| {
        let text = generate::program(seed);
        if seed.is_multiple_of(4) { text } else { Dice::new(seed).with_hints(&text) }
    };
    let coverage = [
        Coverage::new("had steps to fuse", |it| it.fused),
        Coverage::new("also ran cramped", |it| it.cramped),
        Coverage::new("had findings", |it| it.faulty),
    ];
    batch::check(QUICK, program, &coverage);
}
