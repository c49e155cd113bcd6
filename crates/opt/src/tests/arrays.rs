//! Where arrays end up: in values, in locals, or in the memory that they came from.

use expect_test::expect;

use super::{first, map, plan, ssa};
use crate::ssa::Op;

/// Whether the map with this body keeps anything in a local.
fn has_local(body: &str) -> bool {
    first(&map(body)).any(|op| matches!(op, Op::ReadLocal(_) | Op::WriteLocal(_)))
}

#[test]
fn an_array_whose_indices_become_constants_lives_in_values() {
    expect![[r#"
        map over [8] into S
        function element() {
            %1: int = element T
            %2: int = gather T[2]
            %e: int = subtract %2, %1
            return %e
        }
    "#]]
    .assert_eq(&ssa("int a[3]; for (int i = 0; i < 3; i++) a[2 - i] = T[x + i]; e = a[0] - a[2];"));
}

#[test]
fn a_whole_sorting_network_is_unrolled_for_its_array() {
    let sort = |length: u32| {
        format!(
            "int w[{length}], count = 0;
             for (int i = 0; i < 1; i++) for (int j = 0; j < {length}; j++) w[count] = L[x + j], count++;
             for (int i = 1; i < {length}; i++) for (int j = 0; j < {length} - i; j++) {{
                 if (w[j] > w[j + 1]) {{ int greater = w[j]; w[j] = w[j + 1], w[j + 1] = greater; }}
             }}
             e = w[{length} / 2];"
        )
    };
    assert!(!has_local(&sort(9)) && !has_local(&sort(25)) && !has_local(&sort(49)));
    assert!(has_local(&sort(225)));
}

#[test]
fn an_index_from_data_needs_a_local() {
    expect![[r#"
        map over [8] into S
        function element() {
            local $1: int[5], from a[0].x on
            %e: int = element S
            %limit: int = scalar limit
            %x: int = position x
            %1: int = max %e, 0
            %2: int = min %1, 4
            %3: uint = convert %2
            %4: uint = convert %e
            %5: bool = less %4, 5u
            write $1[%3], %x if %5
            %6: int = max %limit, 0
            %7: int = min %6, 4
            %8: uint = convert %7
            %e.2: int = read $1[%8]
            return %e.2
        }
    "#]]
    .assert_eq(&ssa("int2 a[5]; a[e] = [x, 7]; e = a[limit].x;"));
}

#[test]
fn a_procedure_works_on_the_locals_of_its_caller() {
    let plan = plan(
        "extern inout int S<N>;",
        "procedure push(inout int stack[32], inout int top, in int value) { stack[top] = value; top++; }
         procedure k(inout int e) { int stack[32], top = e; push(stack, top, 5); push(stack, top, 6); e = stack[e / 2]; }",
        "forall (e in S) k(e);",
    );
    let text = first(&plan).print(&plan);
    assert_eq!([text.matches("local $").count(), text.matches("write $").count()], [1, 2], "{text}");
}

#[test]
fn an_index_into_given_data_goes_into_its_address() {
    let plan = plan(
        "const int SQUARES[5] = {0, 1, 4, 9, 16}; extern in int palette[300], rows[6]<N>; extern inout int S<N>;",
        "procedure k(in int palette[300], in int row[6], inout int e) { e = SQUARES[e] + palette[e] + row[e]; }",
        "forall (e in S, row in rows) k(palette, row, e);",
    );
    expect![[r#"
        map over [8] into S
        function element() {
            %e: int = element S
            %1: int = max %e, 0
            %2: int = min %1, 4
            %3: uint = convert %2
            %4: int = table {0, 1, 4, 9, 16}[%3]
            %5: int = min %1, 299
            %6: uint = convert %5
            %7: int = scalar palette at word %6
            %8: int = add %4, %7
            %9: int = min %1, 5
            %10: uint = convert %9
            %11: int = position x
            %12: uint = convert %11
            %13: uint = multiply %10, 8u
            %14: uint = add %12, %13
            %15: int = load rows at entry %14
            %e.2: int = add %8, %15
            return %e.2
        }
    "#]]
    .assert_eq(&first(&plan).print(&plan));
}

#[test]
fn a_very_short_array_needs_no_local_for_any_index() {
    assert!(!has_local("int a[4]; for (int i = 0; i < limit; i++) a[L[i]] += i; e = a[e];"));
    assert!(has_local("int a[5]; for (int i = 0; i < limit; i++) a[L[i]] += i; e = a[e];"));
}

#[test]
fn a_procedure_with_an_array_below_it_is_inlined_in_spite_of_its_hint() {
    let stays_a_call = |inner: &str| {
        let code = format!(
            "procedure inner(in int at, out int r) {{ {inner} }}
             procedure kept(inout int e) #HINT(never_inline) {{ e = inner(e); }}
             procedure k(inout int e) {{ kept(e); }}"
        );
        first(&plan("extern inout int S<N>;", &code, "forall (e in S) k(e);")).any(|op| matches!(op, Op::Call(_)))
    };
    assert!(stays_a_call("int4 a = 0; a[at] = 1; r = a[1];"));
    assert!(!stays_a_call("int a[9] = 0; a[at] = 1; r = a[1];"));
}
