//! What is done with an input. A panic is a finding.

#![allow(clippy::unwrap_used, reason = "a target fails by panicking")]

mod archive;
mod back_end;
mod data;
mod editor;
mod files;
mod lines;
mod pasted;
mod text;
#[cfg(test)]
mod token_mutants;

/// One kind of input.
pub(crate) struct Target {
    pub(crate) name: &'static str,
    /// Tries an input, and says whether it was sound enough to get to the end.
    pub(crate) run: fn(&[u8]) -> bool,
    /// The inputs to start from.
    pub(crate) seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    const ALL: &[Self] = &[
        Self { name: "text", run: text::run, seeds: text::seeds },
        Self { name: "lines", run: lines::run, seeds: lines::seeds },
        Self { name: "data", run: data::run, seeds: data::seeds },
        Self { name: "archive", run: archive::run, seeds: archive::seeds },
        Self { name: "pasted", run: pasted::run, seeds: pasted::seeds },
    ];

    /// The target of that name.
    pub(crate) fn named(name: &str) -> &'static Self {
        Self::ALL.iter().find(|target| target.name == name).expect("there is no target of that name")
    }
}

/// Random numbers that depend on the input alone, so that a finding can be repeated.
fn dice(input: &[u8]) -> fastrand::Rng {
    fastrand::Rng::with_seed(crc32fast::hash(input).into())
}
