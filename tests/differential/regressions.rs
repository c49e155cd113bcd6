//! Faults that random programs have found, each with its right result.

use crate::compare::compare;

/// Runs statements that set `r` from `n`, which is 3, in every way, and checks `r`.
#[track_caller]
fn check(statements: &str, expected: [i32; 4]) {
    let text = format!(
        "PROGRAM p; INTERFACE extern out int4 result<4>;
         CODE procedure k(in int n, out int4 r) {{ {statements} }}
         CONTROL forall (r in result) k(indexX(r), r);"
    );
    let agreement = compare(&text, 1).unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(agreement.memory.streams[0][12..], expected.map(|number| u64::from(number.cast_unsigned())));
}

#[test]
fn a_guarded_loop_is_refused_by_a_device_whose_bindings_cannot_hold_its_status() {
    let text = "PROGRAM p; INTERFACE extern inout int v<90>;
        CODE procedure k(inout int n) { while (n > 1) n /= 2; }
        CONTROL forall (n in v) k(n);";
    // This seed asks for guards and a cramped device.
    compare(text, 15).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn open_ended_loops_may_stand_in_a_loop_that_no_thread_enters() {
    let text = "PROGRAM p; INTERFACE extern out int result<18,16>;
        CODE procedure k(in int x, in int y, out int r) {
            for (int i = 3; i > 0; i--) {
                for (int j = 0; j < 3 and (x > 8 or y > 8); j += 2) for (float t = 0; t < ((x ^ y) & 7); t += 2) {}
                for (float t = 2; t > 0; t -= 1) #HINT(max_count=2) {}
            }
            r = 1;
        }
        CONTROL forall (r in result) k(indexX(r), indexY(r), r);";
    compare(text, 1).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn a_divisor_may_have_a_constant_zero_beside_a_variable() {
    check("r = 7 / [[2, 0], n, 0];", [3, 7, 2, 7]);
    check("r = 7 % [[0, n], 0x0, 4];", [0, 1, 0, 3]);
    check("r = 7 / [0, n].xyxy + 7 / int4([0, n].x) + 7 / int4([0x0, uint3(n)]);", [21, 11, 16, 11]);
}

#[test]
fn a_loop_that_never_starts_keeps_its_variables() {
    check("bool never; r = n; for (int i = 0; i < 3 and never; i++) { r.x += i; if (n > i) break; }", [3, 3, 3, 3]);
}

#[test]
fn components_of_an_integer_quotient_stay_apart() {
    check("r.xz = [n, n] % [14, 2];", [3, 0, 1, 0]);
    check("r.yw = [n, 7] / [1, 3];", [0, 3, 0, 2]);
}

#[test]
fn the_magnitude_of_the_least_int_is_positive() {
    check("float size = abs(n << 31); r = size / 1048576;", [2048; 4]);
}

#[test]
fn a_bool_vector_may_mask_itself() {
    check("bool4 b = [n > 0, n > 1, n > 5, n > 6], mask = b; b:mask = b.wxxy; int4 one = 1; r:b = one;", [0, 1, 0, 0]);
}

#[test]
fn lanes_that_have_left_a_long_loop_change_nothing() {
    let body = "r.x += 1; for (int j = 0; j < r.x and j < 2; j++) r.y += 1; if (r.x > 37 + n) { r.z += 1; break; }";
    check(&format!("while (r.w < 100) {{ {body} r.w += 1; }}"), [41, 81, 1, 40]);
}

#[test]
fn a_branch_may_depend_on_an_element_that_was_never_written() {
    let start = "int a[7], other[7] = n; a = a[4] >= 0 ? other : a;";
    check(
        &format!("{start} for (int i = 0; i < (a[1] & 7); i++) a[i + 3] <<= 1; r = [a[0], a[3], a[5], a[6]];"),
        [3, 6, 6, 3],
    );
}

#[test]
fn a_long_times_its_lowest_bit_is_zero_if_it_is_even() {
    check("for (int i = 0; i < 4; i++) { ulong v = n > i ? ulong(n + i) | 2 : 2; r[i] = v * (v % 2); }", [3, 0, 7, 0]);
}

#[test]
fn a_store_beside_a_stream_of_one_row_does_nothing() {
    let text = "PROGRAM p; INTERFACE extern out int row<4,1>; CODE CONTROL forall (x < 4, y < 1) row[x, 1] = 7;";
    let agreement = compare(text, 1).unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(agreement.memory.streams[0], [0; 4]);
}

#[test]
fn the_extremes_of_three_negated_ints_keep_their_signs() {
    let (a, b, c) = ("(n * n)", "(n ^ 8)", "(n << 1)");
    check(
        &format!(
            "r = [-{a} min -{b} min -{c}, -{a} max -{b} max -{c}, {a} min -{b} min {c}, (n % n - {a}) max -{b} max -{c}];"
        ),
        [-11, -6, -11, -6],
    );
}

#[test]
fn constants_are_set_before_a_branch_that_stands_outside_all_loops() {
    // One vector is the whole row, so the test of the first window is made once, and fails.
    for width in [4, 8, 16] {
        let text = format!(
            "PROGRAM p; INTERFACE extern in int line<99>; extern out int result<{width}>; CODE CONTROL
             forall (r in result) r = line[2 - indexX(r)] + line[40 - indexX(r)] * 7;"
        );
        compare(&text, 1).unwrap_or_else(|failure| panic!("{failure}"));
    }
}

#[test]
fn a_break_is_not_taken_if_its_condition_fails_in_all_vectors_of_a_group() {
    // The conversion is done lane by lane, and the stream is long enough for several vectors to run together.
    let text = "PROGRAM p; INTERFACE extern in int n; extern out int result<9000>;
        CODE procedure k(in int n, out int r) {
            r = 1;
            for (double t = 0; t < (n & 3) + 1; t += 1) if (long(t) == 9) #HINT(no_conversion) { r = 8; break; }
        }
        CONTROL forall (r in result) k(n, r);";
    let agreement = compare(text, 1).unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(agreement.memory.streams[0], [1; 9000]);
}
