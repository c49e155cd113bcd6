use std::f32::consts::FRAC_PI_2;

use super::{of_double, of_float};
use crate::UnaryOp::{self, Cos, Exp, Exp2, Ln, Log2, Sin, Tan};

/// Each function with its greatest error, in units in the last place.
const BOUNDS: [(UnaryOp, f64); 7] =
    [(Sin, 2.0), (Cos, 2.0), (Tan, 3.5), (Exp, 1.0), (Exp2, 1.0), (Ln, 1.2), (Log2, 1.0)];

/// Compares with the function of doubles. Zeros, infinities and NaN must be matched exactly.
fn check(op: UnaryOp, x: f32, bound: f64) {
    let (found, exact) = (of_float(op, x), of_double(op, x.into()));
    let rounded = exact as f32;
    if exact.is_nan() {
        assert!(found.is_nan(), "{op:?}({x:e}) is {found:e}");
    } else if exact == 0.0 || rounded.is_infinite() {
        assert_eq!(found.to_bits(), rounded.to_bits(), "{op:?}({x:e}) is {found:e}");
    } else {
        let binade = exact.abs().max(f32::MIN_POSITIVE.into()).log2().floor().exp2();
        let error = (f64::from(found) - exact).abs() / (binade * f64::from(f32::EPSILON));
        assert!(error <= bound, "{op:?}({x:e}) is {found:e}, which is {error} units from {exact:e}");
    }
}

#[test]
fn errors_are_small_at_every_magnitude() {
    for (op, bound) in BOUNDS {
        for bits in (0..=u32::MAX).step_by(200_003) {
            check(op, f32::from_bits(bits), bound);
        }
        for step in -5000..5000 {
            check(op, step as f32 * 0.0317, bound);
        }
    }
}

#[test]
fn angles_near_zeros_and_poles_keep_their_precision() {
    for (op, bound) in [BOUNDS[0], BOUNDS[1], BOUNDS[2]] {
        for quarters in (1..1000).chain((1000..700_000).step_by(101)) {
            check(op, (f64::from(quarters) * std::f64::consts::FRAC_PI_2) as f32, bound);
        }
    }
}

#[test]
fn the_ends_of_the_range_are_right() {
    let ends = [0.0, f32::from_bits(1), f32::MIN_POSITIVE, 1.0, f32::MAX, f32::INFINITY, f32::NAN];
    let overflows = [88.72284, 103.97208, 128.0, 150.0, 176.0, 254.0];
    for (op, bound) in BOUNDS {
        for end in ends.into_iter().chain(overflows) {
            for x in [end.next_down(), end, end.next_up()] {
                check(op, x, bound);
                check(op, -x, bound);
            }
        }
    }
}

#[test]
fn exact_cases_are_exact() {
    for n in -149..128 {
        let power = 2_f64.powi(n) as f32;
        assert_eq!(of_float(Exp2, n as f32), power);
        assert_eq!(of_float(Log2, power), n as f32);
        if n < -12 {
            assert_eq!(of_float(Sin, power), power);
            assert_eq!(of_float(Tan, -power), -power);
        }
    }
    assert_eq!(of_float(Exp, 0.0), 1.0);
    assert_eq!(of_float(Cos, 0.0), 1.0);
    assert_eq!(of_float(Cos, 2.0 * FRAC_PI_2), -1.0);
    assert_eq!(of_float(Sin, FRAC_PI_2), 1.0);
}

#[test]
fn the_sine_never_exceeds_one() {
    // The cosine uses the same polynomial.
    for bits in FRAC_PI_2.to_bits() - 10_000..FRAC_PI_2.to_bits() + 10_000 {
        assert!(of_float(Sin, f32::from_bits(bits)) <= 1.0);
    }
}
