//! A snapshot for each transformation.

use expect_test::expect;

use super::ssa;

#[test]
fn calls_are_inlined_constants_folded_and_dead_code_dropped() {
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %r: int = add %e, %e
            %1: int = multiply %r, 3
            %e.2: int = add %1, 16
            return %e.2
        }
    "#]]
    .assert_eq(&ssa("int2 both = [twice(e), T[e]]; e = both.x * (n - 5) + twice(n);"));
}

#[test]
fn equal_expressions_are_computed_once() {
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %limit: int = scalar limit
            %1: int = multiply %e, %limit
            %2: int = load L[%1]
            %3: int = xor %2, 5
            %e.2: int = multiply %3, %3
            return %e.2
        }
    "#]]
    .assert_eq(&ssa("e = (L[e * limit] ^ 5) * (5 ^ L[limit * e]);"));
}

#[test]
fn what_a_loop_does_not_change_is_hoisted() {
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %limit: int = scalar limit
            %x: int = position x
            %1: int = multiply %x, 3
            %2: int = load L[%1]
            %e.2: int = loop (%e.3: int = %e, %i: int = 0) at most 2147483647 times {
                %3: bool = less %i, %limit
                break unless %3 with %e.3
                %4: int = multiply %2, %i
                %e.4: int = add %e.3, %4
                %i.2: int = add %i, 1
                next %e.4, %i.2
            }
            return %e.2
        }
    "#]]
    .assert_eq(&ssa("int unused = 0; for (int i = 0; i < limit; i++) { e += L[x * 3] * i; unused += e; }"));
}

#[test]
fn a_loop_over_a_size_compiles_like_one_over_a_number() {
    let sum = |bound| ssa(&format!("for (int i = 0; i < {bound}; i++) e += T[i];"));
    assert_eq!(sum("n"), sum("8"));
    assert!(!sum("n").contains("loop"));
    assert_eq!(sum("big"), sum("4096"));
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %e.2: int = loop (%e.3: int = %e, %i: int = 0) exactly 4096 times {
                %1: bool = less %i, 4096
                break unless %1 with %e.3
                %2: int = load T[%i]
                %e.4: int = add %e.3, %2
                %i.2: int = add %i, 1
                next %e.4, %i.2
            }
            return %e.2
        }
    "#]]
    .assert_eq(&sum("big"));
}

#[test]
fn a_loop_is_unrolled_however_it_is_spelt() {
    let plain = ssa("e += T[1]; e += T[2]; e += T[3];");
    for spelling in [
        "for (int i = 1; i <= 3; i++) e += T[i];",
        "for (uint i = 1; i != 4; i++) e += T[i];",
        "for (int i = 3; i > 0; i--) e += T[4 - i];",
        "int i = 0; do { i++; e += T[i]; } while (i < 3);",
        "int i = 1; while (true) { if (i >= 4) break; e += T[i]; i++; }",
        "for (int i = 0; i < 4; i++) { if (i == 0) continue; e += T[i]; }",
        "for (int i = 0; i < 3; i++) for (int j = 1; j <= i; j++) e += T[i + j - 1];",
    ] {
        assert_eq!(ssa(spelling), plain, "{spelling}");
    }
}

#[test]
fn a_load_at_an_offset_from_the_position_is_a_gather() {
    expect![[r#"
        map over [8] into S
        function element() {
            %x: int = position x
            %1: int = element T
            %2: int = gather T[1]
            %3: int = add %1, %2
            %4: int = multiply %x, 2
            %5: int = gather T[-3]
            %6: int = add %3, %5
            %7: int = load T[%4]
            %8: int = add %6, %7
            %9: int = load L[%x]
            %e: int = add %8, %9
            return %e
        }
    "#]]
    .assert_eq(&ssa("e = T[x] + T[1 + x] + T[2 * x - x - 3] + T[2 * x] + L[x];"));
}

#[test]
fn cheap_branches_become_selects_and_others_stay() {
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %limit: int = scalar limit
            %x: int = position x
            %1: bool = greater %x, 2
            %e.2: int = add %e, 1
            %e.3: int = select %1, %e.2, %e
            %e.4: int = max %limit, %e.3
            %2: bool = less %e.4, 0
            %e.5: int = if %2 {
                %e.6: int = load L[%e.4]
                yield %e.6
            } else {
                yield %e.4
            }
            return %e.5
        }
    "#]]
    .assert_eq(&ssa("if (x > 2) e += 1; if (limit > e) e = limit; if (e < 0) e = L[e];"));
}

#[test]
fn hints_overrule_the_cost_of_a_branch() {
    let body = "if (x > 2) #HINT(no_conversion) e += 1; if (e < 0) #HINT(force_conversion) e = L[e];";
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %x: int = position x
            %1: bool = greater %x, 2
            %e.2: int = if %1 {
                %e.3: int = add %e, 1
                yield %e.3
            } else {
                yield %e
            }
            %2: bool = less %e.2, 0
            %e.4: int = load L[%e.2]
            %e.5: int = select %2, %e.4, %e.2
            return %e.5
        }
    "#]]
    .assert_eq(&ssa(body));
}

#[test]
fn a_return_leaves_each_loop_and_skips_the_rest() {
    let body = "for (int i = 0; i < limit; i++) { if (L[i] == e) { e = i; return; } } e = L[e];";
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %limit: int = scalar limit
            %e.2: int, %1: bool = loop (%i: int = 0) at most 2147483647 times {
                %2: bool = less %i, %limit
                break unless %2 with %e, false
                %3: int = load L[%i]
                %4: bool = not_equal %e, %3
                break unless %4 with %i, true
                %i.2: int = add %i, 1
                next %i.2
            }
            %5: bool = not %1
            %e.3: int = if %5 {
                %e.4: int = load L[%e.2]
                yield %e.4
            } else {
                yield %e.2
            }
            return %e.3
        }
    "#]]
    .assert_eq(&ssa(body));
}

#[test]
fn a_loop_that_may_not_end_stays_though_nothing_uses_it() {
    expect![[r#"
        map over [8]
        function element() {
            %e: int = element S
            loop (%i: int = %e) maybe for ever {
                %1: bool = not_equal %i, 0
                break unless %1
                %i.2: int = add %i, -2
                next %i.2
            }
        }
    "#]]
    .assert_eq(&ssa("int i = e; while (i != 0) i -= 2; for (int j = 0; j < limit; j++) i += j;"));
}

#[test]
fn a_hint_keeps_a_call() {
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %1: int = call kept(%v: int = %e) {
                %r: int = multiply %v, %v
                return %r
            }
            %2: int = call kept(%v.2: int = 3) {
                %r.2: int = multiply %v.2, %v.2
                return %r.2
            }
            %e.2: int = add %1, %2
            return %e.2
        }
    "#]]
    .assert_eq(&ssa("e = kept(e) + kept(3);"));
}
