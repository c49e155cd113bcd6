//! Whether two runs gave the same results, but for the rounding of floats.

use cgis_driver::target;
use cgis_ir::{Bits, Codec, Encoding, Format, Program, Target};

/// A float may differ by this share of its own size, plus the second share of the mean size of its component in the
/// stream. That is for sums whose terms cancel.
const ROUNDING: [f64; 2] = [1e-3, 1e-4];

/// What a run's [results](crate::Report::results) are of.
fn targets(program: &Program) -> impl Iterator<Item = Target> {
    target::outputs(program).into_iter().chain(program.show.iter().map(|show| Target::Stream(show.stream.clone())))
}

/// The name of the first result that is not as `expected`.
pub(super) fn first_difference(program: &Program, found: &[Vec<u8>], expected: &[Vec<u8>]) -> Option<String> {
    let mut all = targets(program).zip(found.iter().zip(expected));
    let (target, _) =
        all.find(|(target, (found, expected))| !agree(&target::codec(program, target), found, expected))?;
    Some(target::name(program, &target))
}

fn agree(codec: &Codec, found: &[u8], expected: &[u8]) -> bool {
    let component_agrees = |&(start, encoding): &(usize, Encoding)| {
        let values = |stored| component(codec, stored, start, encoding);
        if !encoding.base.is_floating() {
            return values(found).eq(values(expected));
        }
        let reals = |stored| values(stored).map(|bits| encoding.base.real(bits));
        let count = (expected.len() / codec.bytes()) as f64;
        let mean_size: f64 = reals(expected).filter(|it| it.is_finite()).map(|it| it.abs() / count).sum();
        let slack = mean_size * ROUNDING[1] + step(encoding.format);
        reals(found).zip(reals(expected)).all(|(found, expected)| is_near(found, expected, slack))
    };
    found == expected || found.len() == expected.len() && codec.components().iter().all(component_agrees)
}

/// One component of each stored element.
fn component(codec: &Codec, stored: &[u8], start: usize, encoding: Encoding) -> impl Iterator<Item = Bits> {
    stored.chunks_exact(codec.bytes()).map(move |element| encoding.read(&element[start..]))
}

/// How far apart two values can be stored whose difference was only rounding, beyond a share of their size.
fn step(format: Option<Format>) -> f64 {
    match format {
        Some(Format::Unorm8) => 1.0 / f64::from(u8::MAX),
        Some(Format::Unorm16) => 1.0 / f64::from(u16::MAX),
        Some(Format::Half | Format::Uint8 | Format::Uint16 | Format::Int8 | Format::Int16) | None => 0.0,
    }
}

fn is_near(found: f64, expected: f64, slack: f64) -> bool {
    if expected.is_finite() {
        (found - expected).abs() <= expected.abs() * ROUNDING[0] + slack
    } else {
        found == expected || found.is_nan() && expected.is_nan()
    }
}

#[cfg(test)]
mod tests {
    use cgis_ir::Vector;

    use super::*;

    fn floats_agree(found: [f32; 2], expected: [f32; 2]) -> bool {
        let [found, expected] = [found, expected].map(|values| values.map(f32::to_le_bytes).concat());
        agree(&Codec::new(&Vector::FLOAT.into(), None), &found, &expected)
    }

    #[test]
    fn floats_may_differ_by_rounding() {
        assert!(floats_agree([1000.01, 0.001], [1000.0, 0.0]));
        assert!(!floats_agree([1010.0, 0.0], [1000.0, 0.0]) && !floats_agree([1000.0, 1.0], [1000.0, 0.0]));
        assert!(!floats_agree([2e-20, 1e-20], [1e-20, 1e-20]));
    }

    #[test]
    fn what_is_not_finite_agrees_only_with_its_like() {
        assert!(floats_agree([-f32::NAN, f32::INFINITY], [f32::NAN, f32::INFINITY]));
        assert!(!floats_agree([f32::NAN, 1.0], [1.0, 1.0]) && !floats_agree([1.0, 1.0], [f32::INFINITY, 1.0]));
        assert!(!floats_agree([f32::INFINITY, 2.0], [f32::INFINITY, 1.0]));
    }

    #[test]
    fn integers_must_be_equal() {
        let codec = Codec::new(&Vector::INT.into(), None);
        assert!(!agree(&codec, &1_000_001_i32.to_le_bytes(), &1_000_000_i32.to_le_bytes()));
    }

    #[test]
    fn a_narrow_float_may_round_to_its_neighbour() {
        let codec = Codec::new(&Vector::FLOAT.into(), Some(Format::Unorm8));
        assert!(agree(&codec, &[1, 254], &[0, 255]) && !agree(&codec, &[2, 255], &[0, 255]));
    }
}
