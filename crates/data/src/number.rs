//! The one rule for which numbers fit which types.

use std::fmt;

use cgis_ir::Base;

/// A number as a file holds it. A `bool` is 0 or 1.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Single(f32),
    Double(f64),
    Whole(i128),
}

impl Number {
    /// The number that `text` spells, rounded only once on its way to `base`.
    pub(super) fn parse(text: &str, base: Base) -> Option<Self> {
        if let Some(single) = text.parse().ok().filter(|single: &f32| base == Base::Float && single.is_finite()) {
            return Some(Self::Single(single));
        }
        if let Some(truth) = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)) {
            return Some(Self::Whole(truth as i128));
        }
        let double: f64 = text.parse().ok()?;
        // Digits that overflow are no infinity.
        let overflows = double.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit());
        Some(Self::Double(if overflows { f64::MAX } else { double }))
    }

    /// Its word as a `base`, if nothing but a float's last digits is lost.
    pub(super) fn word(self, base: Base) -> Option<u32> {
        match (self, base) {
            (Self::Single(single), Base::Float) => Some(single.to_bits()),
            (Self::Single(single), _) => Self::Double(single.into()).word(base),
            (Self::Double(double), Base::Float) => {
                let single = double as f32;
                (single.is_finite() == double.is_finite()).then_some(single.to_bits())
            }
            (Self::Double(double), _) => Self::Whole((double.fract() == 0.0).then_some(double as i128)?).word(base),
            (Self::Whole(whole), Base::Float) => Some((whole as f32).to_bits()),
            (Self::Whole(whole), Base::Int) => i32::try_from(whole).ok().map(i32::cast_unsigned),
            (Self::Whole(whole), Base::Uint) => u32::try_from(whole).ok(),
            (Self::Whole(whole), Base::Bool) => u32::try_from(whole).ok().filter(|word| *word <= 1),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Single(single) => write!(f, "{single:?}"),
            Self::Double(double) => write!(f, "{double:?}"),
            Self::Whole(whole) => whole.fmt(f),
        }
    }
}

/// The end of a sentence about a number that has no word as a `base`.
pub(super) fn misfit(base: Base) -> String {
    let range = match base {
        Base::Float => "at most 3.4e38 in size",
        Base::Int => "a whole number from -2147483648 to 2147483647",
        Base::Uint => "a whole number from 0 to 4294967295",
        Base::Bool => "0 or 1",
    };
    format!("which does not fit `{}` ({range})", base.name())
}
