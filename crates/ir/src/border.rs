//! What a read outside a stream gives.

use serde::{Deserialize, Serialize};

/// The rule for positions outside a stream, which holds for each axis by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Border {
    /// The nearest element.
    #[default]
    Clamp,
    /// The stream repeats. This is the only rule that holds for stores too.
    Wrap,
    /// The stream is reflected at its first and last elements, which do not repeat.
    Mirror,
    /// The value whose components are all zero.
    Zero,
}

impl Border {
    pub const ALL: [Self; 4] = [Self::Clamp, Self::Wrap, Self::Mirror, Self::Zero];

    /// The word in the source.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Clamp => "clamp",
            Self::Wrap => "wrap",
            Self::Mirror => "mirror",
            Self::Zero => "zero",
        }
    }

    /// The coordinate that a read at `at` takes along an axis of `size`, unless it gives zero.
    pub fn coordinate(self, at: i64, size: i64) -> Option<i64> {
        match self {
            Self::Clamp => Some(at.clamp(0, size - 1)),
            Self::Wrap => Some(at.rem_euclid(size)),
            Self::Mirror => {
                let period = (2 * (size - 1)).max(1);
                let phase = at.rem_euclid(period);
                Some(phase.min(period - phase))
            }
            Self::Zero => (0..size).contains(&at).then_some(at),
        }
    }
}
