//! The standard library over the whole range of each type, against Rust's and libm's arithmetic.

use serde_json::{Value, json};

use crate::common::{BACKENDS, Folder};

/// The two floating types, each with its stated accuracy and its greatest power of ten.
const FLOATS: [(&str, f64, i32); 2] = [("float", 1e-5, 38), ("double", 1e-12, 308)];

/// The outputs of a program, given from its first global on, for each back end.
fn outputs(program: &str, inputs: &Value) -> Vec<(&'static str, Value)> {
    let folder = Folder::program(&format!("PROGRAM p;\nINTERFACE\n{program}"));
    folder.write("in.json", inputs.to_string());
    Vec::from(BACKENDS.map(|backend| (backend, folder.results(&["--inputs", "in.json", "--backend", backend]).1)))
}

/// All the numbers in a JSON value, in order.
fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::String(text) => vec![text.parse().unwrap()],
        _ => vec![value.as_f64().unwrap()],
    }
}

/// `value` as the type called `ty` holds it.
fn held(ty: &str, value: f64) -> f64 {
    if ty == "float" { f64::from(value as f32) } else { value }
}

/// Both signs of: every magnitude, steps of 1/64 around zero, numbers near 1, and those near where `exp` overflows.
fn arguments(ty: &str, decades: i32) -> Vec<f64> {
    let magnitudes = (1 - decades..=decades).map(|decade| 1.7 * 10f64.powi(decade));
    let near_one = (1..=15).flat_map(|digits| [1.0 + 0.1f64.powi(digits), 1.0 - 0.1f64.powi(digits)]);
    let large = [8.7, 19.0, 26.0, 63.9, 64.1, 88.5, 89.4, 709.5, 710.4, 0.9e8, 1.1e8];
    let sizes = magnitudes.chain((0..400).map(|step| f64::from(step) / 64.0)).chain(near_one).chain(large);
    sizes.flat_map(|size| [held(ty, size), held(ty, -size)]).collect()
}

#[test]
fn functions_are_accurate_for_all_arguments() {
    // Each with the size below which its error is absolute.
    type Function = (&'static str, fn(f64) -> f64, f64);
    let functions: [Function; 23] = [
        ("sin(x)", libm::sin, 1.0),
        ("cos(x)", libm::cos, 1.0),
        ("sinh(x)", libm::sinh, 0.0),
        ("cosh(x)", libm::cosh, 0.0),
        ("tanh(x)", libm::tanh, 0.0),
        ("asinh(x)", libm::asinh, 0.0),
        ("acosh(x)", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, 1.0),
        ("atanh(x)", libm::atanh, 0.0),
        ("log10(x)", libm::log10, 1.0),
        ("log1p(x)", libm::log1p, 0.0),
        ("expm1(x)", libm::expm1, 0.0),
        ("erf(x)", libm::erf, 0.0),
        ("erfc(x)", libm::erfc, 1e-20),
        ("cbrt(x)", libm::cbrt, 0.0),
        ("rsqrt(x)", |x| 1.0 / x.sqrt(), 0.0),
        ("hypot(x, x / 4)", |x| x.hypot(x / 4.0), 0.0),
        ("pow(abs(x), 0.15)", |x| x.abs().powf(0.15), 0.0),
        ("radians(x)", f64::to_radians, 1.0),
        ("atan(x)", libm::atan, 1.0),
        ("atan2(-2, x)", |x| libm::atan2(-2.0, x), 1.0),
        ("asin(x)", |x| x.clamp(-1.0, 1.0).asin(), 1.0),
        ("acos(x)", |x| x.clamp(-1.0, 1.0).acos(), 1.0),
        ("mod(x, 7)", |x| x.rem_euclid(7.0), 1.0),
    ];
    for (ty, tolerance, decades) in FLOATS {
        let (xs, count) = (arguments(ty, decades), functions.len());
        let calls: Vec<&str> = functions.iter().map(|(call, ..)| *call).collect();
        let program = format!(
            "extern in {ty} X<N>; extern out {ty} R[{count}]<N>; CODE import \"std/math.cgish\";
             procedure all(in {ty} x, out {ty} r[{count}]) {{ {ty} each[{count}] = {{{}}}; r = each; }}
             CONTROL forall (x in X, r in R) all(x, r);",
            calls.join(", ")
        );
        for (backend, got) in outputs(&program, &json!({"X": xs})) {
            let got = numbers(&got["R"]);
            assert_eq!(got.len(), xs.len() * count);
            for (&x, row) in xs.iter().zip(got.chunks(count)) {
                for ((call, function, floor), &got) in functions.iter().zip(row) {
                    let wanted = held(ty, function(x));
                    // Only the CPU has to make infinities and NaN.
                    let is_as_promised = backend != "cpu" || got == wanted || got.is_nan() && wanted.is_nan();
                    let is_near = wanted.is_finite() && (got - wanted).abs() <= tolerance * wanted.abs().max(*floor);
                    assert!(
                        is_near || !wanted.is_finite() && is_as_promised,
                        "{call} of the {ty} {x:e} on {backend}: {got}, not {wanted}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_loop_may_meet_a_large_angle_in_any_iteration() {
    const COUNT: i32 = 37;
    // The `while` ends at the large angle, whose sine is negative, or else at π.
    let program = "extern in int Large<N>, count; extern out float3 R<N>;
        CODE
        procedure angle(in int i, in int large, out float a) { a = i == large ? 6e7 : (i + 1) / 16.0; }
        procedure loops(in int large, in int count, out float3 r) {
            float a, sum = 0, before = 0, last = 0;
            for (int i = 0; i < count; i++) { angle(i, large, a); before = last; last = sin(a); sum += last; }
            int positive = 0;
            angle(0, large, a);
            while (sin(a) > 0) { positive++; angle(positive, large, a); }
            r = [sum, before, positive];
        }
        CONTROL forall (l in Large, r in R) loops(l, count, r);";
    let larges: Vec<i32> = (0..60).collect();
    for (backend, got) in outputs(program, &json!({"Large": larges, "count": COUNT})) {
        let got = numbers(&got["R"]);
        assert_eq!(got.len(), 3 * larges.len());
        for (&large, row) in larges.iter().zip(got.chunks(3)) {
            let sine = |i: i32| libm::sin(if i == large { 6e7 } else { f64::from(i + 1) / 16.0 });
            let positive = (0..).take_while(|&i| sine(i) > 0.0).count();
            let wanted = [(0..COUNT).map(sine).sum(), sine(COUNT - 2), positive as f64];
            let is_near = row.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 1e-4);
            assert!(is_near, "in iteration {large} on {backend}: {row:?}, not {wanted:?}");
        }
    }
}

/// Vectors of all directions, many of them near an axis, with lengths from 10 to the `low` up to 10 to the `high`.
fn vectors<const WIDTH: usize>(ty: &str, [low, high]: [f64; 2], seed: u64) -> Vec<[f64; WIDTH]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut make = |_| {
        let direction = [(); WIDTH].map(|()| (random.f64() * 2.0 - 1.0) * 0.1f64.powi(random.i32(-4..6).max(0)));
        // A tenth lie at each end of the range.
        let length = 10f64.powf(low + (high - low) * (random.f64() * 1.25 - 0.125).clamp(0.0, 1.0));
        direction.map(|part| held(ty, part / magnitude(&direction) * length))
    };
    (0..1000).map(&mut make).collect()
}

fn magnitude(vector: &[f64]) -> f64 {
    vector.iter().copied().fold(0.0, f64::hypot)
}

#[test]
fn lengths_and_directions_hold_in_their_stated_ranges() {
    for ((ty, tolerance, _), decades) in FLOATS.into_iter().zip([[-15.0, 18.0], [-145.0, 150.0]]) {
        let all = vectors::<4>(ty, decades, 1);
        let program = format!(
            "extern in {ty}4 V<N>; extern out {ty}4 Unit<N>; extern out {ty} Length<N>; CODE import \"std/math.cgish\";
             CONTROL forall (v in V, u in Unit, l in Length) u = normalize(v), l = length(v);"
        );
        for (backend, got) in outputs(&program, &json!({"V": all})) {
            let (units, lengths) = (numbers(&got["Unit"]), numbers(&got["Length"]));
            assert_eq!(lengths.len(), all.len());
            for ((vector, unit), length) in all.iter().zip(units.chunks(4)).zip(lengths) {
                let wanted = magnitude(vector);
                let errors = vector.iter().zip(unit).map(|(part, got)| got - part / wanted);
                let is_near = errors.chain([length / wanted - 1.0]).all(|error| error.abs() <= tolerance);
                assert!(is_near, "the {ty}s {vector:?} on {backend} give {unit:?} and {length:e}");
            }
        }
    }
}

type Complex = [f64; 2];

fn product([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

fn polar(magnitude: f64, angle: f64) -> Complex {
    [magnitude * angle.cos(), magnitude * angle.sin()]
}

fn logarithm(z: Complex) -> Complex {
    // The library gives a zero no sign.
    [magnitude(&z).ln(), (z[1] + 0.0).atan2(z[0])]
}

fn power(z: Complex, w: Complex) -> Complex {
    let [real, imaginary] = product(w, logarithm(z));
    polar(real.exp(), imaginary)
}

/// Asserts that `call` of each pair `a`, `b` is no further from `function` than `allowed` gives for the magnitude of that.
#[track_caller]
fn check_complex(
    call: &str,
    pairs: impl IntoIterator<Item = (Complex, Complex)>,
    function: fn(Complex, Complex) -> Complex,
    allowed: fn(f64) -> f64,
) {
    let (left, right): (Vec<Complex>, Vec<Complex>) = pairs.into_iter().unzip();
    let program = format!(
        "extern in float2 A<N>, B<N>; extern out float2 R<N>; CODE import \"std/complex.cgish\";
         CONTROL forall (a in A, b in B, r in R) r = {call};"
    );
    for (backend, got) in outputs(&program, &json!({"A": left, "B": right})) {
        let got = numbers(&got["R"]);
        assert!(left.len() > 100 && got.len() == 2 * left.len());
        for ((&a, &b), got) in left.iter().zip(&right).zip(got.chunks(2)) {
            let wanted = function(a, b);
            let error = (got[0] - wanted[0]).hypot(got[1] - wanted[1]);
            assert!(
                error <= allowed(magnitude(&wanted)),
                "{call} of {a:?}, {b:?} on {backend}: {got:?}, not {wanted:?}"
            );
        }
    }
}

#[test]
fn complex_functions_hold_in_their_stated_ranges() {
    let pairs = |a, b| vectors::<2>("float", a, 1).into_iter().zip(vectors::<2>("float", b, 2));
    let (usual, wide) = ([-15.0, 18.0], [-30.0, 37.0]);
    let relative = |magnitude| 3e-5 * magnitude;

    let fitting = pairs(wide, wide).filter(|&(a, b)| (1e-30..1e37).contains(&magnitude(&product(a, b))));
    check_complex("cmul(a, b)", fitting, product, relative);
    check_complex("cdiv(a, b)", pairs(usual, usual), |a, b| product(a, power(b, [-1.0, 0.0])), relative);
    check_complex("[cabs(a), 0]", pairs(usual, usual), |a, _| [magnitude(&a), 0.0], relative);
    check_complex("[carg(a), 0]", pairs(wide, wide), |a, _| [logarithm(a)[1], 0.0], |_| 1e-6);
    check_complex("clog(a)", pairs(usual, usual), |a, _| logarithm(a), |_| 3e-5);
    check_complex("csqrt(a)", pairs(usual, usual), |a, _| power(a, [0.5, 0.0]), relative);

    let angles = || pairs([-30.0, 38.5], [-2.0, 38.5]).filter(|(a, _)| a[0].abs() > 1e-30);
    check_complex("polar(a.x, b.x)", angles(), |a, b| polar(a[0], b[0]), relative);
    let exponents = (-69..=88).cycle().zip(angles()).map(|(real, (_, b))| ([f64::from(real), b[0]], b));
    check_complex("cexp(a)", exponents, |a, _| polar(a[0].exp(), a[1]), relative);

    let powers = pairs(usual, [-3.0, 1.3]).chain(pairs([-1.0, 1.0], [0.0, 1.3]));
    let moderate = powers.filter(|&(z, w)| magnitude(&product(w, logarithm(z))) < 20.0);
    check_complex("cpow(a, b)", moderate, power, |magnitude| 1e-4 * magnitude);
}

#[test]
fn a_large_angle_is_right_whether_it_is_constant_a_scalar_or_made_of_positions() {
    // A shader spares an angle the reduction if it is evidently small, which only the first is.
    type Angle = (&'static str, fn(f32) -> f32);
    let angles: [Angle; 7] = [
        ("i / 8.0", |i| i / 8.0),
        ("6e7", |_| 6e7),
        ("large", |_| 3e9),
        ("i * -16777216.0", |i| i * -16_777_216.0),
        ("frc(i / 8.0) / 0.000000059604645", |i| (i / 8.0).fract() * 16_777_216.0),
        ("i > 9 ? 1e20 : 0.5", |i| if i > 9.0 { 1e20 } else { 0.5 }),
        ("(i * 268435456.0) % 1073741824.0 - 1024", |i| (i * 268_435_456.0) % 1_073_741_824.0 - 1024.0),
    ];
    let calls: Vec<String> = angles.iter().map(|(angle, _)| format!("sin({angle})")).collect();
    let program = format!(
        "extern in float large; extern out float R[7]<64>; CODE
         procedure all(in int i, in float large, out float r[7]) {{ float each[7] = {{{}}}; r = each; }}
         CONTROL forall (r in R) all(indexX(r), large, r);",
        calls.join(", ")
    );
    for (backend, got) in outputs(&program, &json!({"large": 3e9})) {
        for i in 0..64_u8 {
            for ((text, angle), got) in angles.iter().zip(numbers(&got["R"][usize::from(i)])) {
                let wanted = f64::from(angle(i.into())).sin();
                assert!((got - wanted).abs() <= 1e-5, "sin({text}) at {i} on {backend}: {got}, not {wanted}");
            }
        }
    }
}

#[test]
fn whole_powers_are_exact() {
    for (ty, digits, largest) in [("float", 24, 127), ("double", 53, 1023)] {
        // The base is a root to the power of `degree`, and the result that root to the power of `count`.
        let mut cases: Vec<[f64; 3]> = Vec::new();
        for root in (3u128..50).chain([255, 4095, 100_003, 94_906_265]) {
            let power = |count| root.checked_pow(count).filter(|it| it >> it.trailing_zeros() < 1 << digits);
            for (degree, count) in [1, 2, 4, 8, 16, 32].into_iter().flat_map(|it| (0..40).map(move |count| (it, count)))
            {
                if let (Some(base), Some(result)) = (power(degree), power(count)) {
                    cases.push([base as f64, f64::from(count) / f64::from(degree), result as f64]);
                }
            }
        }
        for count in 0..=largest {
            let (exponent, result) = (f64::from(count), 2f64.powi(count));
            cases.push([-2.0, exponent, if count % 2 == 0 { result } else { -result }]);
            cases.push([2f64.powi(64), exponent / 64.0, result]);
            cases.extend((count < largest).then_some([0.25, -exponent / 2.0, result]));
        }
        let program = format!(
            "extern in {ty}3 C<N>; extern out bool R<N>; CODE import \"std/math.cgish\";
             procedure exact(in {ty}3 c, out bool r) {{ r = pow(c.x, c.y) == c.z and pow([c.x, 2], [c.y, 0.3]).x == c.z; }}
             CONTROL forall (c in C, r in R) exact(c, r);"
        );
        for (backend, got) in outputs(&program, &json!({"C": cases})) {
            let wrong: Vec<_> = cases.iter().enumerate().filter(|&(at, _)| got["R"][at] != true).collect();
            assert!(wrong.is_empty(), "{ty}s on {backend}: {wrong:?}");
        }
    }
}

#[test]
fn integers_count_by_their_values() {
    let types: [(&str, i128, i128); 4] = [
        ("int", i32::MIN.into(), i32::MAX.into()),
        ("uint", 0, u32::MAX.into()),
        ("long", i64::MIN.into(), i64::MAX.into()),
        ("ulong", 0, u64::MAX.into()),
    ];
    let edges = |least: i128, most: i128| {
        let all = [least, least + 1, -7, -1, 0, 1, 10, 1 << 31, 5_000_000_000, most / 2 + 1, most - 1, most];
        all.into_iter().filter(move |it| (least..=most).contains(it))
    };
    for ((ty, least, most), (other, low, high)) in types.into_iter().flat_map(|a| types.map(|b| (a, b))) {
        let (xs, ys): (Vec<i128>, Vec<i128>) =
            edges(least, most).flat_map(|x| edges(low, high).map(move |y| (x, y))).unzip();
        let program = format!(
            "extern in {ty} X<N>; extern in {other} Y<N>; extern out {ty}4 R<N>;
             CODE import \"std/math.cgish\"; import \"std/sample.cgish\";
             procedure all(in {ty} x, in {other} y, out {ty}4 r) {{
                 r = [sign(x), clamp(x, y, INFINITY), clamp(x, -1e30, y), wrap(x, y)];
             }}
             CONTROL forall (x in X, y in Y, r in R) all(x, y, r);"
        );
        for (backend, got) in outputs(&program, &json!({"X": xs, "Y": ys})) {
            for (at, (&x, &y)) in xs.iter().zip(&ys).enumerate() {
                let wrapped = x.checked_rem(y).map_or(0, |rest| (rest + y) % y);
                let wanted = [x.signum(), x.max(y).min(most), x.min(y).max(least), wrapped];
                for (part, wanted) in wanted.into_iter().enumerate().filter(|(_, it)| (least..=most).contains(it)) {
                    assert_eq!(got["R"][at][part], json!(wanted), "[{part}] of {ty} {x} and {other} {y} on {backend}");
                }
            }
        }
    }
}

/// Random matrices of many kinds, row by row: plain, of low rank, with equal singular values, graded, huge and tiny.
fn matrices(size: usize, decades: i32) -> Vec<Vec<Vec<f64>>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut make = |number: i32| {
        let ten_to = |random: &mut fastrand::Rng, most: i32| 10f64.powi(random.i32(-most..=most));
        let mut vector = || (0..size).map(|_| random.f64() * 2.0 - 1.0).collect::<Vec<_>>();
        let (a, b, plain) = (vector(), vector(), (0..size).map(|_| vector()).collect::<Vec<_>>());
        let square: f64 = a.iter().map(|it| it * it).sum();
        let grades: Vec<f64> = (0..size).map(|_| ten_to(&mut random, 6)).collect();
        let (scale, noise) = (ten_to(&mut random, decades - 4), 0.1f64.powi(random.i32(1..16)));
        let entry = |row: usize, column: usize| {
            let (own, unit) = (plain[row][column], f64::from(row == column));
            match number % 9 {
                0 => own,
                1 => own.round(),
                2 => a[row] * b[column],
                3 => a[row] * b[column] + b[row] * a[column] * noise,
                4 => unit + own * noise,
                5 => unit - 2.0 * a[row] * a[column] / square,
                6 => own * grades[row],
                7 => own * grades[column],
                _ => own * scale,
            }
        };
        (0..size).map(|row| (0..size).map(|column| entry(row, column)).collect()).collect()
    };
    (0..1800).map(&mut make).chain([vec![vec![0.0; size]; size]]).collect()
}

#[test]
fn svd_gives_rotations_and_ordered_values_for_every_kind_of_matrix() {
    for ((ty, tolerance, decades), size) in FLOATS.into_iter().flat_map(|it| [(it, 2), (it, 3)]) {
        let (all, matrix) = (matrices(size, decades), format!("{ty}{size}x{size}"));
        let program = format!(
            "extern in {matrix} M<N>; extern out {matrix} U<N>, V<N>; extern out {ty}{size} S<N>;
             CODE import \"std/linalg.cgish\"; CONTROL forall (m in M, u in U, s in S, v in V) svd(m, u, s, v);"
        );
        for (backend, got) in outputs(&program, &json!({"M": all})) {
            for (at, m) in all.iter().enumerate() {
                let [u, s, v] = ["U", "S", "V"].map(|name| numbers(&got[name][at]));
                let context = format!("{matrix} {m:?} on {backend}: {u:?} {s:?} {v:?}");
                assert!(s.windows(2).all(|pair| pair[0] >= pair[1].abs()), "order of {context}");
                assert!(determinant(&u) > 0.9 && determinant(&v) > 0.9, "mirroring in {context}");
                for (row, column) in (0..size).flat_map(|row| (0..size).map(move |column| (row, column))) {
                    let product = |a: &[f64], weights: &[f64], b: &[f64]| -> f64 {
                        (0..size).map(|k| a[row * size + k] * weights[k] * b[column * size + k]).sum()
                    };
                    assert!((product(&u, &s, &v) - m[row][column]).abs() <= tolerance * s[0], "product of {context}");
                    for turn in [&u, &v] {
                        let error = product(turn, &[1.0; 3], turn) - f64::from(row == column);
                        assert!(error.abs() <= tolerance, "lengths in {context}");
                    }
                }
            }
        }
    }
}

/// That of a 2 × 2 or a 3 × 3 matrix, given row by row.
fn determinant(m: &[f64]) -> f64 {
    let minor = |a: usize, b: usize| m[3 + a] * m[6 + b] - m[3 + b] * m[6 + a];
    if m.len() == 4 { m[0] * m[3] - m[1] * m[2] } else { m[0] * minor(1, 2) - m[1] * minor(0, 2) + m[2] * minor(0, 1) }
}
