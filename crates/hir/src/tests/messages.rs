//! The wording of messages, and the fixes that they offer.

use expect_test::{Expect, expect};

use super::load;
use crate::check;

/// Checks the errors of `statements`, in a procedure of a small program.
fn errors(statements: &str, step: &str, expected: Expect) {
    let text = format!(
        "PROGRAM p; INTERFACE extern in float Raw<N>; extern out float Done<N>; extern in float gain; CODE
        procedure work(in float level, out float result) {{ {statements} }} CONTROL {step}"
    );
    let (db, root) = load(&text);
    let mut out = String::new();
    for it in check(&db, root).iter().filter(|it| it.is_error()) {
        out += &format!("{}: {}\n", it.code.name(), it.message);
        for label in [&it.primary].into_iter().chain(&it.secondary) {
            out += format!("  `{}` {}", &text[label.place.range], label.text).trim_end();
            out += "\n";
        }
        out.extend(it.help.iter().map(|help| format!("  help: {help}\n")));
        out.extend(it.fixes.iter().map(|fix| format!("  fix: {}\n", fix.title)));
    }
    expected.assert_eq(&out);
}

#[test]
fn exchanged_arguments() {
    errors(
        "result = level;",
        "forall (r in Raw, d in Done) work(d, r);",
        expect![[r#"
        flow: `Raw` is an input, so `work` cannot write to it
          `r` goes to `out float result`
          `in` declared `in` here
          help: declare it `extern inout`, or exchange the arguments
          fix: Exchange the two arguments
          fix: Declare `Raw` as `inout`
    "#]],
    );
}

#[test]
fn unknown_names() {
    errors(
        "result = levle * gain;",
        "forall (r in raw, d in Done) wrok(r, d);",
        expect![[r#"
        unknown-name: there is no `levle` here
          `levle`
          help: did you mean `level`?
          fix: Change to `level`
        unknown-name: a procedure cannot see the global scalar `gain`
          `gain`
          `gain` declared here
          help: add a parameter for it, and pass it in CONTROL
        unknown-name: there is no `raw` here
          `raw`
          help: did you mean `Raw`?
          fix: Change to `Raw`
        unknown-name: there is no procedure `wrok`
          `wrok`
          help: did you mean `work`?
          fix: Change to `work`
    "#]],
    );
}

#[test]
fn other_languages_spellings() {
    errors(
        "vec3 v; f64 d; result = floor(level) + dot(v, v) + sqrtf(d); v = vec3(1, 2, 3); v = float3(1, 2, 3);",
        "",
        expect![[r#"
            unknown-name: there is no type `vec3`
              `vec3`
              help: in CGiS, write `float3`
              fix: Change to `float3`
            unknown-name: there is no type `f64`
              `f64`
              help: in CGiS, write `double`
              fix: Change to `double`
            unknown-name: there is no procedure `floor`
              `floor`
              help: in CGiS, write `flr(a)`
            unknown-name: there is no procedure `dot`
              `dot`
              help: in CGiS, write `a \ b`
            unknown-name: there is no procedure `sqrtf`
              `sqrtf`
              help: in CGiS, write `sqrt(a)`
            unknown-name: there is no procedure `vec3`
              `vec3`
              help: in CGiS, a vector is written `[1, 2, 3]` and has its entries' type; `float3(…)` converts it
            bad-call: `float3` takes one argument, but is given 3
              `float3(1, 2, 3)`
              help: in CGiS, a vector is written `[1, 2, 3]` and has its entries' type; `float3(…)` converts it
        "#]],
    );
}

#[test]
fn the_precedence_of_c() {
    errors(
        "int n = level; bool odd = n & 1 == 1; odd = 0 < n < 9;",
        "",
        expect![[r#"
        type-mismatch: `&` takes integers, but this is a `bool`
          `1 == 1`
          help: `bool`s are joined with `and`, `or` and `xor`; and bit operations bind more loosely than comparisons
        type-mismatch: `<` takes numbers, but this is a `bool`
          `0 < n`
          help: comparisons do not chain; join two with `and`
    "#]],
    );
}

#[test]
fn a_vector_as_a_position() {
    errors(
        "result = level; } procedure at(in float T<_,_>, in int3 p, out float r) { r = T[p];",
        "",
        expect![[r#"
        bad-lookup: `T` has 2 dimensions, but this position is an `int3`
          `p`
          `T` declared here
          help: give one component for each dimension, x first
    "#]],
    );
}

#[test]
fn the_argument_that_decided_a_type_variable() {
    errors(
        "two(0, [level, 1]); result = 0; } template<F> two(in F _a, in F _b) {",
        "",
        expect![[r#"
        type-mismatch: an `int` is needed here, but this is a `float2`
          `[level, 1]` goes to `in int _b`
          `in F _b` this parameter
          `0` this makes `F` an `int`
          help: the first argument for `F` decides its type; give the two one type
    "#]],
    );
}

#[test]
fn slips_with_arrays_matrices_and_64_bits() {
    errors(
        "float2x2 m = 0; float2 v = m * [1, 2]; result = m[0, 1] + v[level]; mat3 n; int3x3 k; half h;
         float a[2] = {1}; result = a.length; long l = int(level) * 5000000000;",
        "",
        expect![[r#"
            type-mismatch: `*` cannot join a `float2x2` and an `int2`
              `*`
              `m` `float2x2`
              `[1, 2]` `int2`
              help: the product is `\`, as in `m \ v`; `*` only scales a matrix by one number
              fix: Change to `\`
            bad-index: a `float2x2` takes one index, but is given 2 numbers
              `m[0, 1]`
              `m` declared here
              help: give each index its own brackets, as in `m[row][column]`
              fix: Give each index its own brackets
            bad-index: an index is one integer, but this is a `float`
              `level`
              help: convert it with `int(…)`
              fix: Convert to `int`
            unknown-name: there is no type `mat3`
              `mat3`
              help: in CGiS, write `float3x3`; it is built and indexed by rows, not by columns
              fix: Change to `float3x3`
            unknown-name: there is no type `int3x3`
              `int3x3`
              help: matrices are square, and of `float` or `double`; for others, use an array of vectors
            unknown-name: there is no type `half`
              `half`
              help: `half` is a stream's format, as in `float a<N> : half`
              fix: Change to `float`
            type-mismatch: `float[2]` has 2 elements, but this list has 1
              `{1}`
              help: give one entry for each element; a single number without braces fills all
            type-mismatch: a `float[2]` has no `.length`
              `length`
              help: its length is fixed: 2
            bad-literal: this number does not fit an `int`
              `5000000000` outside -2147483648 to 2147483647
              help: write `long(5000000000)` for a `long`, or `5000000000.0` for a `float`
              fix: Change to `long(5000000000)`
              fix: Change to `5000000000.0`
        "#]],
    );
}

#[test]
fn the_mends_of_integer_slips() {
    for (statement, mends) in [
        ("x = (-4) / 9;", &["x = (-4.0) / 9;"][..]),
        ("x = (2 + 2) / 9;", &["x = float((2 + 2)) / 9;"]),
        ("i = u % 10;", &["i = u % uint(10);", "i = int(u) % 10;"]),
        ("u /= i;", &["u /= uint(i);"]),
        ("x = -abs(i);", &["x = -int(abs(i));"]),
    ] {
        let program = |statement| {
            format!(
                "PROGRAM p; INTERFACE CODE procedure _p(inout float x, inout int i, inout uint u) {{ x = i + u; {statement} }} CONTROL"
            )
        };
        let (db, root) = load(&program(statement));
        let [warning] = check(&db, root) else { panic!("{statement}") };
        assert_eq!(warning.fixes.len(), mends.len(), "{statement}");
        for (fix, mend) in warning.fixes.iter().zip(mends) {
            let mut text = program(statement);
            for (place, new) in fix.edits.iter().rev() {
                text.replace_range(std::ops::Range::<usize>::from(place.range), new);
            }
            assert_eq!(text, program(mend));
            let (db, root) = load(&text);
            assert_eq!(check(&db, root), [], "{mend}");
        }
    }
}
