//! Stores, borders, streams that are taken in place, and counters.

use expect_test::expect;

use super::plan;
use crate::analysis::Hazard;
use crate::positions::Bound;
use crate::ssa::Op;
use crate::{Kernel, Plan};

const DATA: &str = "extern inout int S<N>, rows[6]<N>, count; extern inout int3 V<N>; extern in int T<N>;";

/// The kernel of the last step.
fn last(plan: &Plan) -> &Kernel {
    plan.kernels.last().unwrap()
}

fn ssa(code: &str, control: &str) -> String {
    let plan = plan(DATA, code, control);
    last(&plan).print(&plan)
}

#[test]
fn a_store_to_the_own_position_replaces_the_stream() {
    let is_replaced = |body: &str| last(&plan(DATA, "", &format!("forall {body}"))).effects.buffers[0].is_replaced;
    assert!(is_replaced("(i < N) S[i] = T[i];"));
    assert!(is_replaced("(i < N) S[i] += 1;"));
    for other in ["(i < N - 1) S[i] = 1;", "(i < N) S[i + 1] = 1;", "(i < N) S[i + 1] += 1;", "(i < N) V[i].x = 1;"] {
        assert!(!is_replaced(other), "{other}");
    }
    assert!(!is_replaced("(i < N) if (T[i] > 0) S[i] = 1;"));
    assert!(!is_replaced("(i < N) { S[i] = 1; S[T[i]] = 2; }"));
}

#[test]
fn an_index_into_a_stored_array_chooses_the_plane() {
    expect![[r#"
        map over [8]
        function element() {
            %t: int = element T
            %1: int = max %t, 0
            %2: int = min %1, 5
            %3: uint = convert %2
            %4: uint = multiply %3, 8u
            %5: uint = add %4, 3u
            %6: uint = convert %t
            %7: bool = less %6, 6u
            atomic add rows at entry %5, 1 if %7
        }
    "#]]
    .assert_eq(&ssa("", "forall (t in T) rows[3][t] += 1;"));
}

#[test]
fn a_stream_in_place_is_read_in_order_and_not_copied() {
    let code = "procedure k(inplace int3 v<_>, in int i) { v[i].y = 2; v[i].x = v[i].y; }";
    let plan = plan(DATA, code, "forall (i < N) k(V, i);");
    assert_eq!(last(&plan).effects.buffers[0].hazard(), Hazard::None);
    expect![[r#"
        map over [8]
        function element() {
            %i: int = position x
            store V[%i].y, 2
            %1: int, %2: int, %3: int = read V[%i]
            store V[%i].x, %2
        }
    "#]]
    .assert_eq(&last(&plan).print(&plan));
}

#[test]
fn a_wrapped_read_beside_the_position_is_a_gather() {
    let code = "procedure k(in int t<_> wrap, in int i, out int s) { s = t[i - 1]; }";
    expect![[r#"
        map over [8] into S
        function element() {
            %s: int = gather T[-1] wrap
            return %s
        }
    "#]]
    .assert_eq(&ssa(code, "forall (s in S) k(T, indexX(s), s);"));
}

#[test]
fn only_bounds_that_sizes_do_not_fix_are_left_to_the_launch() {
    let bounds = |header: &str| last(&plan(DATA, "", &format!("forall ({header}) S[x] += 1;"))).bounds.clone();
    assert_eq!(bounds("x < N / 2, y < 3"), None);
    assert_eq!(bounds("x < N - 9"), Some(vec![Bound::Known(-1)]));
    assert!(matches!(bounds("x < N, y < count").unwrap()[..], [Bound::Known(8), Bound::Scalar(_)]));
}

#[test]
fn an_assertion_that_always_holds_costs_nothing() {
    let logs = |body: &str| {
        last(&plan(DATA, "", &format!("forall (s in S) {{ {body} s += 1; }}"))).any(|op| matches!(op, Op::Log { .. }))
    };
    assert!(!logs("assert(indexX(s) < N);"));
    assert!(logs("assert(s < N);"));
}
