//! Operations that shaders spell out themselves, at their edges.

use std::f64::consts::FRAC_PI_2;

use cgis_ir::{Base, Format};

use super::*;

/// Each value with each other, as two streams.
fn pairs(values: &[Bits]) -> [Vec<Bits>; 2] {
    let left = values.iter().flat_map(|&value| std::iter::repeat_n(value, values.len()));
    [left.collect(), values.repeat(values.len())]
}

/// A program that computes each of `expressions`, of type `result`, from `a` and `b`, of type `operand`.
fn computing([result, operand]: [&str; 2], expressions: &[&str], length: usize) -> String {
    let assignments = expressions.iter().enumerate().map(|(index, expression)| format!("r[{index}] = {expression};"));
    let imports = if operand.ends_with("long") { "import \"std/bits.cgish\";" } else { "" };
    format!(
        "extern in {operand} A<{length}>, B<{length}>; extern out {result} R[{0}]<{length}>;
         CODE {imports}
         procedure k(in {operand} a, in {operand} b, out {result} r[{0}]) {{ {operand} zero = 0; r = 0; {1} }}
         CONTROL forall (a in A, b in B, r in R) k(a, b, r);",
        expressions.len(),
        assignments.collect::<String>()
    )
}

/// Asserts that floating results lie within `tolerance` of the CPU's, relative or absolute, and are NaN where those
/// are.
#[track_caller]
fn assert_close(device: &Device, ty: Base, expressions: &[&str], inputs: &[Vec<Bits>; 2], tolerance: f64) {
    let program = program(&computing([ty.name(); 2], expressions, inputs[0].len()));
    let [actual, expected] = [device, &*CPU].map(|device| run(device, &program, inputs).remove(2));
    for (at, (actual, expected)) in actual.into_iter().zip(expected).enumerate() {
        let [actual, expected] = [actual, expected].map(|bits| ty.real(bits));
        let is_close = expected.is_finite() && (actual - expected).abs() <= tolerance * expected.abs().max(1.0);
        let [a, b] = inputs.each_ref().map(|input| ty.real(input[at / expressions.len()]));
        assert!(
            actual == expected || is_close || actual.is_nan() && expected.is_nan(),
            "{} is {actual:e} and not {expected:e} for {a:e} and {b:e}",
            expressions[at % expressions.len()]
        );
    }
}

/// Numbers of all sizes, with both signs.
fn reals(ty: Base, sizes: &[f64]) -> Vec<Bits> {
    let bits = |value: f64| if ty == Base::Double { value.to_bits() } else { (value as f32).to_bits().into() };
    sizes.iter().flat_map(|&size| [bits(size), bits(-size)]).collect()
}

#[test]
fn integers_of_64_bits_are_exact_at_their_edges() {
    let sizes = [0, 1, 2, 7, 31, 32, 63, 64, 65, 1 << 31, (1 << 32) - 1, 1 << 32, 0x1234_5678_9abc_def0, 1 << 63];
    let inputs = pairs(&sizes.into_iter().flat_map(|size: u64| [size, size.wrapping_neg(), !size]).collect::<Vec<_>>());
    let expressions = [
        "a + b",
        "a - b - 5",
        "a * b",
        "a / b",
        "a % b",
        "a / zero",
        "a % zero",
        "a / -1",
        "-a",
        "~a",
        "abs(a)",
        "a << b",
        "a >> b",
        "a <<< b",
        "a >>> b",
        "a << 70",
        "a <<< 3",
        "a min b",
        "a max b",
        "int(a)",
        "uint(a)",
        "long(a < b)",
        "a ^ -9223372036854775808",
        "popcount(a)",
        "clz(a)",
        "ctz(a)",
        "reverse_bits(a)",
        "double(a)",
        "float(a)",
    ];
    for ty in ["long", "ulong"] {
        assert_agrees(&[&DEVICE], &computing([ty; 2], &expressions, inputs[0].len()), &inputs);
    }
}

#[test]
fn conversions_with_64_bits_round_down_and_never_fail() {
    let sizes = [0.0, 0.5, 1.5, 2147483647.5, 4294967296.0, 9.2e18, 9.3e18, 1.9e19, 1e30, f64::INFINITY, f64::NAN];
    let inputs = |ty| [(); 2].map(|()| reals(ty, &sizes));
    let all = ["long(a)", "ulong(a)", "int(a)", "uint(a)"];
    assert_agrees(&[&DEVICE], &computing(["long", "double"], &all, 2 * sizes.len()), &inputs(Base::Double));
    assert_agrees(&[&DEVICE], &computing(["long", "float"], &all[..2], 2 * sizes.len()), &inputs(Base::Float));
}

#[test]
fn extremes_skip_a_nan_whether_it_is_loaded_or_constant() {
    let expressions =
        ["a min b", "a max b", "a min (0.0 / 0.0)", "(0.0 / 0.0) max b", "a min (1.0 / 0.0)", "a max (-1.0 / 0.0)"];
    for ty in [Base::Float, Base::Double] {
        assert_close(&DEVICE, ty, &expressions, &pairs(&reals(ty, &[0.0, 1.5, 1e30, f64::INFINITY, f64::NAN])), 0.0);
    }
}

#[test]
fn remainders_are_exact_for_any_quotient() {
    let sizes =
        [0.0, 5e-324, 3e-310, 3e-45, 1e-39, 0.3, 1.0, 7.0, 7.5, 91.0, 1e9, 1e30, 1.7e308, f64::INFINITY, f64::NAN];
    for ty in [Base::Float, Base::Double] {
        // A GPU may flush subnormal floats to zero.
        let tolerance = if ty == Base::Float && !DEVICE.info().software { f32::MIN_POSITIVE.into() } else { 0.0 };
        assert_close(&DEVICE, ty, &["a % b", "a % 7", "a % 0"], &pairs(&reals(ty, &sizes)), tolerance);
    }
}

#[test]
fn the_short_way_to_a_remainder_meets_the_long_one() {
    // Whole numbers, whose products are exact even on a driver that does not fuse them.
    let sizes = [0.0, 1.0, 3.0, 7.0, 91.0, 2097151.0, 2097152.0, 6291457.0, 1e30, f64::INFINITY, f64::NAN];
    let mut gpu = crate::gpu::Gpu::open(&crate::gpu::adapters()[0]).unwrap();
    gpu.dialect.splits_fma = false;
    let [dividends, _] = pairs(&reals(Base::Float, &sizes));
    let divisors = reals(Base::Float, &[0.0, 1.0, 2.0, 3.0, 7.0, 13.0, 91.0, 1024.0, 1e-40, f64::INFINITY, f64::NAN]);
    assert_close(&Device::of_gpu(gpu), Base::Float, &["a % b"], &[dividends, divisors.repeat(2 * sizes.len())], 0.0);
}

#[test]
fn remainders_are_exact_beside_the_multiples_of_any_divisor() {
    let mut random = Rng::with_seed(4);
    let (mut dividends, mut divisors) = (Vec::new(), Vec::new());
    for _ in 0..4000 {
        let divisor = f32::from_bits(random.u32(0x0c00_0000..0x7480_0000));
        let multiple = divisor * (random.u32(..1 << 23) >> random.u32(..23)).max(1) as f32;
        for dividend in [multiple.next_down(), multiple, -multiple.next_up(), multiple * random.f32()] {
            dividends.push(dividend.to_bits().into());
            divisors.push(divisor.to_bits().into());
        }
    }
    assert_close(&DEVICE, Base::Float, &["a % b"], &[dividends, divisors], f32::MIN_POSITIVE.into());
}

#[test]
fn circular_functions_of_floats_hold_for_every_exponent() {
    let mut random = Rng::with_seed(5);
    let mut sizes = vec![0.0, f32::MAX.into(), f64::INFINITY, f64::NAN];
    sizes.extend(
        [64.0, 262_144.0].into_iter().flat_map(|end: f32| [end.next_down(), end, end.next_up()]).map(f64::from),
    );
    sizes.extend((-10..128).flat_map(|exponent| [exponent; 50]).map(|it| (1.0 + random.f64()) * 2_f64.powi(it)));
    let angles = reals(Base::Float, &sizes);
    // The last is half the sine of twice the angle, so it tests the tangent beside its poles too.
    let expressions = ["sin(a)", "cos(a)", "1 / (tan(a) + 1 / tan(a))"];
    assert_close(&DEVICE, Base::Float, &expressions, &[angles.clone(), angles], 1e-5);
}

#[test]
fn circular_functions_of_doubles_keep_their_precision_for_every_exponent() {
    let mut random = Rng::with_seed(1);
    let mut sizes = vec![0.0, 5e-324, 1e-200, 1_048_576.0, 1_048_576.1, f64::MAX, f64::INFINITY, f64::NAN];
    sizes.extend((-10..1024).flat_map(|exponent| [exponent; 8]).map(|it| (1.0 + random.f64()) * 2_f64.powi(it)));
    // Beside the zeros and the poles. No `double` is nearer to one than the last.
    sizes.extend((1..6_360_000).step_by(71).map(|turns| f64::from(turns) * FRAC_PI_2));
    sizes.push(6_381_956_970_095_103.0 * 2_f64.powi(797));
    let angles = reals(Base::Double, &sizes);
    assert_close(&DEVICE, Base::Double, &["sin(a)", "cos(a)", "tan(a)"], &[angles.clone(), angles], 2e-15);
}

#[test]
fn exponentials_and_logarithms_of_doubles_hold_over_the_whole_range() {
    let mut random = Rng::with_seed(2);
    let edges =
        [0.0, 5e-324, 1e-310, 1.0, 709.78, 709.79, 745.2, 1023.9, 1024.0, 1075.1, f64::MAX, f64::INFINITY, f64::NAN];
    let mut sizes = edges.to_vec();
    sizes.extend((0..2000).map(|_| random.f64() * 1100.0));
    sizes.extend((0..2000).map(|_| 10_f64.powf(random.f64() * 600.0 - 300.0)));
    let values = reals(Base::Double, &sizes);
    let expressions = ["exp(a)", "exp2(a)", "ln(a)", "ld(a)", "sqrt(abs(a))"];
    assert_close(&DEVICE, Base::Double, &expressions, &[values.clone(), values], 2e-15);
}

#[test]
fn powers_of_two_and_their_logarithms_are_exact_down_to_the_least_subnormal() {
    let exponents: Vec<Bits> = (-1080..1030).map(|exponent| f64::from(exponent).to_bits()).collect();
    assert_close(&DEVICE, Base::Double, &["exp2(a)", "ld(exp2(a))"], &[exponents.clone(), exponents], 0.0);
}

#[test]
fn every_stored_form_is_widened_as_on_the_cpu_and_stored_again() {
    for format in Format::ALL {
        let (ty, name, count) = (format.bases()[0].name(), format.name(), 1 << (8 * format.bytes()));
        let mut values: Vec<Bits> = (0..count).map(|stored: u32| format.widen(stored as u16).into()).collect();
        values.retain(|&bits| !format.bases()[0].real(bits).is_nan());
        let text = format!(
            "extern in {ty} A<{0}> : {name}; intern {ty} Wide<{0}>; extern out {ty} Again<{0}> : {name};
             CODE procedure copy(in {ty} a, out {ty} b) {{ b = a; }}
             CONTROL forall (a in A, w in Wide) copy(a, w); forall (w in Wide, a in Again) copy(w, a);",
            values.len()
        );
        assert_agrees(&[&DEVICE], &text, &[values]);
    }
}

#[test]
fn any_bits_are_rounded_into_a_format_as_on_the_cpu() {
    let mut random = Rng::with_seed(3);
    let mut values =
        reals(Base::Float, &[0.0, 1e-40, 2.9e-8, 3e-8, 6.1e-5, 1.0, 65519.0, 65520.0, f64::INFINITY, f64::NAN]);
    values.extend((0..3000).map(|_| Bits::from(random.u32(..) >> random.u32(..32))));
    values.extend((0..3000).map(|_| Bits::from(random.u32(0x3200_0000..0x4800_0000) & 0xffff_8000 | 0x2000)));
    values.extend((0..600).map(|small: u32| Bits::from(small.wrapping_neg())));
    for format in Format::ALL {
        for ty in format.bases().iter().filter(|base| base.is_number()).map(|base| base.name()) {
            let text = format!(
                "extern in {ty} A<{0}>; extern out {ty} R<{0}> : {1};
                 CODE procedure copy(in {ty} a, out {ty} r) {{ r = a; }} CONTROL forall (a in A, r in R) copy(a, r);",
                values.len(),
                format.name()
            );
            let [actual, expected] =
                [&*DEVICE, &*CPU].map(|device| run(device, &program(&text), std::slice::from_ref(&values)).remove(1));
            for ((value, actual), expected) in values.iter().zip(actual).zip(expected) {
                let is_nan = |bits| ty == "float" && Base::Float.real(bits).is_nan();
                assert!(actual == expected || is_nan(actual) && is_nan(expected), "{value:#x} of {ty} as {format:?}");
            }
        }
    }
}
