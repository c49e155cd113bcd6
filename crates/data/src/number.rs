//! The one rule for which numbers fit which types.

use std::fmt;

use cgis_ir::{Base, Bits, Encoding, Format};

/// The most digits of a whole number that are kept. No type holds one that has more.
const MAX_DIGITS: i64 = 38;

/// Every whole number below this is a `float`.
pub(super) const FLOAT_EXACT: f32 = (1 << f32::MANTISSA_DIGITS) as f32;

/// The same for a `double`. Above it every number is whole, so that no longer marks a count or a time stamp.
pub(super) const DOUBLE_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// A number as a file holds it. A `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Single(f32),
    Double(f64),
    Whole(i128),
    /// Its digits are beyond a `double`, and it is negative or not. That is no infinity.
    Huge {
        is_negative: bool,
    },
    /// It is too small for a `double`, but no zero.
    Tiny {
        is_negative: bool,
    },
}

/// What a number that fits its type can lose, beyond the last digits of a fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loss {
    /// A whole number comes back with other digits.
    Digits,
    /// It becomes zero.
    Underflow,
    /// It is cut to the range of a format.
    Range,
}

impl Number {
    /// The number that `text` spells, rounded only once on its way to `base`.
    pub(super) fn parse(text: &str, base: Base) -> Option<Self> {
        // A negative zero is no whole number.
        if let Some(whole) = text.parse().ok().filter(|&whole| whole != 0) {
            return Some(Self::Whole(whole));
        }
        if let Some(single) = text.parse().ok().filter(|single: &f32| single.is_finite() && *single != 0.0)
            && base == Base::Float
        {
            let whole = if single.abs() < FLOAT_EXACT { None } else { exactly_whole(text) };
            return Some(
                whole
                    .filter(|whole| whole.unsigned_abs() < DOUBLE_EXACT as u128)
                    .map_or(Self::Single(single), Self::Whole),
            );
        }
        if let Some(truth) = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)) {
            return Some(Self::Whole(truth as i128));
        }
        let double: f64 = text.parse().ok()?;
        if double.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit()) {
            return Some(Self::Huge { is_negative: double < 0.0 });
        }
        if double == 0.0 && exactly_whole(text) != Some(0) {
            return Some(Self::Tiny { is_negative: double.is_sign_negative() });
        }
        if base.is_integer() && base.is_64_bit() && double.fract() == 0.0 {
            // A `double` may have lost the last digits, or a fraction.
            return Some(exactly_whole(text).map_or(Self::Double(f64::NAN), Self::Whole));
        }
        Some(Self::Double(double))
    }

    /// Whether it has no fraction.
    pub(super) fn is_whole(self) -> bool {
        self.whole().is_some()
    }

    /// Its value as an integer, or the nearest that there is, if it has no fraction.
    fn whole(self) -> Option<i128> {
        match self {
            Self::Single(single) => Self::Double(single.into()).whole(),
            Self::Double(double) => (double.fract() == 0.0).then_some(double as i128),
            Self::Whole(whole) => Some(whole),
            Self::Huge { is_negative } => Some(if is_negative { i128::MIN } else { i128::MAX }),
            Self::Tiny { .. } => None,
        }
    }

    /// It as a component, if nothing but the last digits of a `float` or a `double` is lost. A format takes a number
    /// of any size, and cuts it when it is stored.
    pub(super) fn bits(self, Encoding { base, format }: Encoding) -> Option<Bits> {
        let (least, most): (i128, i128) = match base {
            Base::Float => return self.single(format).map(|single| single.to_bits().into()),
            Base::Double => return self.double().map(f64::to_bits),
            Base::Int | Base::Uint | Base::Long | Base::Ulong | Base::Bool => base.integer_bounds(),
        };
        let whole = self.whole()?;
        let fits = (least..=most).contains(&whole) || format.is_some() && base != Base::Bool;
        fits.then(|| base.truncate(whole.clamp(least, most) as Bits))
    }

    fn single(self, format: Option<Format>) -> Option<f32> {
        let (single, was_finite) = match self {
            Self::Single(single) => return Some(single),
            Self::Double(double) => (double as f32, double.is_finite()),
            Self::Whole(whole) => (whole as f32, true),
            Self::Huge { is_negative } => (if is_negative { f32::NEG_INFINITY } else { f32::INFINITY }, true),
            Self::Tiny { is_negative } => (if is_negative { -0.0 } else { 0.0 }, true),
        };
        (single.is_finite() == was_finite || format.is_some()).then_some(single)
    }

    fn double(self) -> Option<f64> {
        match self {
            Self::Single(single) => Some(single.into()),
            Self::Double(double) => Some(double),
            Self::Whole(whole) => Some(whole as f64),
            Self::Huge { .. } => None,
            Self::Tiny { is_negative } => Some(if is_negative { -0.0 } else { 0.0 }),
        }
    }

    /// What it loses as a component with these [`bits`](Self::bits), if anything.
    pub(super) fn loss(self, encoding: Encoding, bits: Bits) -> Option<Loss> {
        let Encoding { base, format } = encoding;
        let stored = base.real(format.map_or(bits, |format| format.round(base, bits)));
        let given = self.double().unwrap_or(f64::MAX);
        let is_cut = match format {
            None => false,
            Some(Format::Half) => stored.is_infinite() && given.is_finite(),
            // A NaN is cut too. Rounding errors of the program that made the data are not worth a warning.
            Some(Format::Unorm8 | Format::Unorm16) => !(-1e-5..=1.0 + 1e-5).contains(&given),
            Some(Format::Uint8 | Format::Uint16 | Format::Int8 | Format::Int16) => stored != given,
        };
        let is_zero = given == 0.0 && !matches!(self, Self::Tiny { .. });
        if is_cut {
            Some(Loss::Range)
        } else if stored == 0.0 && !is_zero && matches!(format, None | Some(Format::Half)) {
            Some(Loss::Underflow)
        } else {
            self.rounded_whole(encoding).map(|_| Loss::Digits)
        }
    }

    /// What a whole number becomes as a `float` or a `double` without a format, if that has other digits.
    fn rounded_whole(self, encoding: Encoding) -> Option<i128> {
        let whole = match (self, encoding.format) {
            (Self::Whole(whole), None) => whole,
            (Self::Double(double), None) if (FLOAT_EXACT.into()..DOUBLE_EXACT).contains(&double.abs()) => {
                self.whole()?
            }
            _ => return None,
        };
        let rounded = match encoding.base {
            Base::Float => whole as f32 as i128,
            Base::Double => whole as f64 as i128,
            Base::Uint | Base::Int | Base::Ulong | Base::Long | Base::Bool => whole,
        };
        // A round number such as 1e12 is not held exactly either, but it is written back as it came.
        let is_written_back = || exactly_whole(&encoding.base.spell(self.bits(encoding)?)).filter(|&it| it == whole);
        (rounded != whole && is_written_back().is_none()).then_some(rounded)
    }
}

/// The integer that a decimal number such as `-1.25e3` spells, or the nearest that there is, if it has no fraction.
fn exactly_whole(text: &str) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (before, after) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [before.trim_start_matches(['-', '+']), after].concat();
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let trailing_zeros = digits.len() - digits.trim_end_matches('0').len();
    let power = i64::from(exponent.parse::<i32>().ok()?) + trailing_zeros as i64 - after.len() as i64;
    let scale = u32::try_from(power).ok()?;
    let size = if significant.len() as i64 + power > MAX_DIGITS {
        i128::MAX
    } else {
        significant.parse::<i128>().ok()? * 10_i128.pow(scale)
    };
    Some(if text.starts_with('-') { -size } else { size })
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Single(single) => write!(f, "{single:?}"),
            Self::Double(double) => write!(f, "{double:?}"),
            Self::Whole(whole) => whole.fmt(f),
            Self::Huge { .. } => f.write_str("a huge number"),
            Self::Tiny { .. } => f.write_str("a tiny number"),
        }
    }
}

/// The end of a sentence about a number that is no component of type `base`.
pub(super) fn does_not_fit(base: Base) -> String {
    let range = match base {
        Base::Float => "at most 3.4e38 in size",
        Base::Double => "at most 1.8e308 in size",
        Base::Int => "a whole number from -2147483648 to 2147483647",
        Base::Uint => "a whole number from 0 to 4294967295",
        Base::Long => "a whole number from -9223372036854775808 to 9223372036854775807",
        Base::Ulong => "a whole number from 0 to 18446744073709551615",
        Base::Bool => "0 or 1",
    };
    format!("which does not fit `{}` ({range})", base.name())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, base: Base, format: Option<Format>) -> Option<String> {
        let encoding = Encoding { base, format };
        let bits = Number::parse(text, base)?.bits(encoding)?;
        Some(base.spell(format.map_or(bits, |format| format.round(base, bits))))
    }

    #[test]
    fn integers_of_64_bits_are_exact_however_they_are_written() {
        for text in ["9007199254740993", "9007199254740993.00", "9.007199254740993e15", "90071992547409930E-1"] {
            assert_eq!(read(text, Base::Long, None).unwrap(), "9007199254740993");
        }
        assert_eq!(read("-9223372036854775808", Base::Long, None).unwrap(), "-9223372036854775808");
        assert_eq!(read("-0.0e5", Base::Ulong, None).unwrap(), "0");
        for text in ["9007199254740993.5", "9223372036854775808", "1e300", "1e999", "1e-999", "nan", "inf"] {
            assert_eq!(read(text, Base::Long, None), None, "{text}");
        }
    }

    #[test]
    fn only_a_format_takes_a_number_beyond_its_type() {
        assert_eq!([read("1e999", Base::Double, None), read("1e39", Base::Float, None)], [None, None]);
        assert_eq!(read("-1e999", Base::Float, Some(Format::Half)).unwrap(), "-inf");
        assert_eq!(read("1e39", Base::Float, Some(Format::Unorm8)).unwrap(), "1.0");
        assert_eq!(read("4294967297", Base::Int, Some(Format::Int8)).unwrap(), "127");
        assert_eq!(read("-5", Base::Uint, Some(Format::Uint16)).unwrap(), "0");
        assert_eq!(
            [read("1.5", Base::Int, Some(Format::Int8)), read("2", Base::Bool, Some(Format::Uint8))],
            [None, None]
        );
        assert_eq!(read("-0", Base::Double, None).unwrap(), "-0.0");
    }

    #[test]
    fn a_whole_number_that_comes_back_with_other_digits_is_noticed() {
        let rounded = |whole, base| Number::Whole(whole).rounded_whole(Encoding { base, format: None });
        assert_eq!(rounded(16_777_217, Base::Float), Some(16_777_216));
        assert_eq!(rounded((1 << 53) + 1, Base::Double), Some(1 << 53));
        assert_eq!([1 << 40, 1_000_000_000_000].map(|whole| rounded(whole, Base::Float)), [None; 2]);
    }
}
