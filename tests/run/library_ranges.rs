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
    let functions: [Function; 21] = [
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
