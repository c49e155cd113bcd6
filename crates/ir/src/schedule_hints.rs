//! The choices about a kernel's schedule that hints can make.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Span;

/// A number of a schedule that a hint can set, and that `cgis tune` searches over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Tunable {
    /// The threads of a workgroup.
    Threads,
    /// The positions that a thread takes at a time.
    PerThread,
    /// The side or the length of a tile in workgroup memory, or 0 for none.
    Tile,
    /// The copies of a combining store's target in workgroup memory, or 0 for none.
    PrivateBins,
    /// The threads that share one position's loop.
    ShareLoop,
    /// The executions of a repeated call in one launch.
    Sweeps,
}

/// A value for some tunables: those that hints ask for, or those that a schedule has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScheduleHints([Option<u32>; Tunable::ALL.len()]);

/// One schedule hint in the text, as it applies to a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrittenHint {
    pub tunable: Tunable,
    pub value: u32,
    pub span: Span,
    /// Whether it stands on a procedure that the kernel calls, and not on its `forall`.
    pub is_inherited: bool,
}

impl Tunable {
    /// Every tunable.
    pub const ALL: [Self; 6] =
        [Self::Threads, Self::PerThread, Self::Tile, Self::PrivateBins, Self::ShareLoop, Self::Sweeps];

    /// The hint that sets it to a number.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Threads => "threads",
            Self::PerThread => "per_thread",
            Self::Tile => "tile",
            Self::PrivateBins => "private_bins",
            Self::ShareLoop => "share_loop",
            Self::Sweeps => "sweeps",
        }
    }

    /// The hint that sets it to 0, if it can be that.
    pub const fn name_of_zero(self) -> Option<&'static str> {
        match self {
            Self::Tile => Some("no_tiles"),
            Self::PrivateBins => Some("no_private_bins"),
            Self::Threads | Self::PerThread | Self::ShareLoop | Self::Sweeps => None,
        }
    }

    /// The hint that sets it to `value`, as in `tile=32` and `no_tiles`.
    pub fn spell(self, value: u32) -> String {
        match self.name_of_zero() {
            Some(name) if value == 0 => name.into(),
            _ => format!("{}={value}", self.name()),
        }
    }

    /// The value that turns its transformation off. A schedule that does not mention the tunable has this one.
    pub const fn off(self) -> Option<u32> {
        match self {
            Self::Tile | Self::PrivateBins => Some(0),
            Self::ShareLoop | Self::Sweeps => Some(1),
            Self::Threads | Self::PerThread => None,
        }
    }
}

impl ScheduleHints {
    /// The value of one tunable, if it has one.
    pub fn get(self, tunable: Tunable) -> Option<u32> {
        self.0[tunable as usize]
    }

    /// These, with `value` for `tunable`.
    #[must_use]
    pub fn with(mut self, tunable: Tunable, value: u32) -> Self {
        self.0[tunable as usize] = Some(value);
        self
    }

    /// These, and those of `weaker` for the other tunables.
    #[must_use]
    pub fn or(self, weaker: Self) -> Self {
        Self(Tunable::ALL.map(|tunable| self.get(tunable).or(weaker.get(tunable))))
    }

    /// The tunables that have a value.
    pub fn iter(self) -> impl Iterator<Item = (Tunable, u32)> {
        Tunable::ALL.into_iter().filter_map(move |tunable| Some((tunable, self.get(tunable)?)))
    }

    /// Whether no tunable has one.
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }
}

/// The first value for each tunable counts.
impl FromIterator<(Tunable, u32)> for ScheduleHints {
    fn from_iter<I: IntoIterator<Item = (Tunable, u32)>>(values: I) -> Self {
        values
            .into_iter()
            .fold(Self::default(), |hints, (tunable, value)| hints.or(Self::default().with(tunable, value)))
    }
}

/// As they stand in a `#HINT(…)`.
impl fmt::Display for ScheduleHints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<String> = self.iter().map(|(tunable, value)| tunable.spell(value)).collect();
        f.write_str(&entries.join(", "))
    }
}
