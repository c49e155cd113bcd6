//! What the compiler makes of kernels. That the results are right is tested against the GPU, and end to end.

mod findings;
mod folds;
mod listing;
mod probes;
mod scatter;
mod sort;
mod threads;

use std::sync::Arc;

use cgis_hir::{Database, NoFiles, lower};
use cgis_ir::{Program, Size, SizeRule};
use expect_test::{Expect, expect};

use self::listing::cpu_listing;
use crate::{Backend, Device, Session};

fn program(text: &str) -> Arc<Program> {
    let db = Database::new(Arc::new(NoFiles));
    Arc::new(lower(&db, db.scratch("p.cgis", text), cgis_ir::Profile::Wgpu).unwrap())
}

/// A session on the CPU, for a program whose sizes are numbers.
fn session(text: &str) -> Session {
    let program = program(text);
    let value = |size: &Size| if let SizeRule::Fixed(value) = size.rule { value } else { panic!("a size has a name") };
    let sizes: Vec<u32> = program.sizes.values().iter().map(value).collect();
    Session::new(&Device::open(Backend::Cpu, None).unwrap(), program, &sizes).unwrap()
}

/// Checks the code of a kernel with this body, which starts on line 2.
fn listing(body: &str, expected: Expect) {
    let text = format!(
        "PROGRAM p; INTERFACE extern inout float2 S<8>; extern in int T<4>, n; CODE \
         procedure half(in float v, out float r) {{ r = v / 2; }} \
         procedure k(inout float2 e, in int T<_>, in int n) {{\n{body}}} CONTROL forall (e in S) k(e, T, n);"
    );
    expected.assert_eq(&cpu_listing(program(&text), &[8, 4]));
}

#[test]
fn calls_are_inlined_and_dead_components_dropped() {
    listing(
        "float2 both = [half(e.x), sin(e.y)];\ne = both.x;",
        expect![[r#"
            k:
              0* u0 = Constant(1073741824)                        line 1
              1  v0 = Load(S.0 at [0, 0, 0])
              2  v0 = Binary(Divide, Float) v0 u0                 line 1
        "#]],
    );
}

#[test]
fn what_is_alike_for_all_elements_runs_once() {
    listing(
        "int sum = 0;\nfor (int i = 1; i < 3; i++) sum += T[i] * n;\ne.y = e.y * sum;",
        expect![[r#"
            k:
              0* u0 = Scalar(0)
              1* u1 = Constant(1)                                 line 3
              2* u2 = Lookup(T.0) u1                              line 3
              3* u3 = Binary(Multiply, Int) u0 u2                 line 3
              4* u4 = Constant(2)                                 line 3
              5* u5 = Lookup(T.0) u4                              line 3
              6* u6 = Binary(Multiply, Int) u0 u5                 line 3
              7* u7 = Binary(Add, Int) u3 u6                      line 3
              8* u8 = Convert(Int, Float) u7                      line 4
              9  v0 = Load(S.0 at [0, 0, 0])
             10  v1 = Load(S.1 at [0, 0, 0])
             11  v1 = Binary(Multiply, Float) v1 u8               line 4
        "#]],
    );
}

#[test]
fn a_loop_keeps_only_what_is_used_after_it() {
    listing(
        "int i = 0;\nwhile (i < n and e.x < 9) {\ne.x += e.y * e.y;\ni++;\n}",
        expect![[r#"
            k:
              0* u0 = Scalar(0)
              1* u1 = Constant(0)                                 line 3
              2* u2 = Constant(1091567616)                        line 3
              3* u3 = Constant(1)                                 line 5
              4  v0 = Valid
              5  v1 = Load(S.0 at [0, 0, 0])
              6  v2 = Load(S.1 at [0, 0, 0])
              7  v3 = Binary(Multiply, Float) v2 v2               line 4
              8  v4 = Copy v0                                     line 3
              9  v0 = Copy v0                                     line 3
             10  v1 = Copy v1                                     line 3
             11  u4 = Copy u1                                     line 3
             12  Enter                                            line 3
             13  u5 = Binary(Less, Int) u4 u0                     line 3
             14  v5 = Binary(Less, Float) v1 u2                   line 3
             15  v4 = Select v0 v1 v4                             line 3
             16  v0 = Pair(AndAnd) u5 v5 v0                       line 3
             17  Filter(21) v0 v0                                 line 3
             18  v1 = Binary(Add, Float) v1 v3                    line 4
             19  u4 = Binary(Add, Int) u4 u3                      line 5
             20  Repeat(13)                                       line 3
             21  Leave                                            line 3
        "#]],
    );
}

#[test]
fn hints_choose_between_a_jump_and_a_select() {
    listing(
        "if (e.x > 0) #HINT(no_conversion) e.y += 1;\nelse #HINT(force_conversion) e.y = sin(e.y);",
        expect![[r#"
            k:
              0* u0 = Constant(0)                                 line 2
              1* u1 = Constant(1065353216)                        line 2
              2  v0 = Valid
              3  v1 = Load(S.0 at [0, 0, 0])
              4  v2 = Load(S.1 at [0, 0, 0])
              5  v3 = Binary(Greater, Float) v1 u0                line 2
              6  v4 = Unary(Sin, Float) v2                        line 3
              7  Enter                                            line 2
              8  Filter(10) v0 v3                                 line 2
              9  v2 = Binary(Add, Float) v2 u1                    line 2
             10  Leave                                            line 2
             11  v2 = Select v3 v2 v4                             line 2
        "#]],
    );
}

#[test]
fn stores_wait_for_their_turn_only_where_positions_can_meet() {
    let is_direct = |body: &str| {
        let text =
            format!("PROGRAM p; INTERFACE extern out int S<W,H>; CODE CONTROL forall (x < 4, y < 4) {{ {body} }}");
        let listing = cpu_listing(program(&text), &[8, 8]);
        assert!(listing.contains("Scatter") != listing.contains("Record"), "{listing}");
        listing.contains("Scatter")
    };
    assert!(is_direct("S[2 * y, 5 - x] = x;"));
    assert!(is_direct("S[x + 1, y] = 1; if (x > y) S[x + 1, y] = 2;"));
    assert!(!is_direct("S[x, y] = 1; S[x + 1, y] = 2;"));
    assert!(!is_direct("S[x + y, x + y] = x;"));
    assert!(!is_direct("S[x, 0] += y;"));
    assert!(!is_direct("S[x << 31, y] = x;"));
}
