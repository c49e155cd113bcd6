//! What the compiler makes of kernels. That the results are right is tested against the GPU, and end to end.

mod listing;
mod probes;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgis_hir::{Database, Loader, lower};
use cgis_ir::Program;
use expect_test::{Expect, expect};

use self::listing::cpu_listing;

struct NoFiles;

impl Loader for NoFiles {
    fn identify(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn read(&self, _: &Path) -> Result<String, String> {
        Err("no files here".into())
    }
}

fn program(text: &str) -> Arc<Program> {
    let db = Database::new(Arc::new(NoFiles));
    Arc::new(lower(&db, db.scratch("p.cgis", text), cgis_ir::Profile::Wgpu).unwrap())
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
              1  v0 = Load(S.0 at [0, 0, 0])  (e[0])
              2  v0 = Binary(Divide, Float) v0 u0                 line 1 (r[0])
        "#]],
    );
}

#[test]
fn what_is_alike_for_all_elements_runs_once() {
    listing(
        "int sum = 0;\nfor (int i = 1; i < 3; i++) sum += T[i] * n;\ne.y = e.y * sum;",
        expect![[r#"
            k:
              0* u0 = Scalar(0)  (n[0])
              1* u1 = Constant(1)                                 line 3 (i[0])
              2* u2 = Lookup(T.0) u1                              line 3
              3* u3 = Binary(Multiply, Int) u2 u0                 line 3 (sum[0])
              4* u4 = Constant(2)                                 line 3 (i[0])
              5* u5 = Lookup(T.0) u4                              line 3
              6* u6 = Binary(Multiply, Int) u5 u0                 line 3
              7* u7 = Binary(Add, Int) u3 u6                      line 3 (sum[0])
              8* u8 = Convert(Int, Float) u7                      line 4
              9  v0 = Load(S.0 at [0, 0, 0])  (e[0])
             10  v1 = Load(S.1 at [0, 0, 0])  (e[1])
             11  v1 = Binary(Multiply, Float) v1 u8               line 4 (e[1])
        "#]],
    );
}

#[test]
fn a_loop_keeps_only_what_is_used_after_it() {
    listing(
        "int i = 0;\nwhile (i < n and e.x < 9) {\ne.x += e.y * e.y;\ni++;\n}",
        expect![[r#"
            k:
              0* u0 = Scalar(0)  (n[0])
              1* u1 = Constant(0)  (i[0])
              2* u2 = Constant(1)                                 line 3
              3* u3 = Constant(1091567616)                        line 3
              4  v0 = Valid
              5  v1 = Load(S.0 at [0, 0, 0])  (e[0])
              6  v2 = Load(S.1 at [0, 0, 0])  (e[1])
              7  v1 = Copy v1                                     line 3 (e[0])
              8  v2 = Copy v2                                     line 3
              9  u4 = Copy u1                                     line 3 (i[0])
             10  v3 = Copy u2                                     line 3
             11  Enter                                            line 3
             12  u5 = Binary(Less, Int) u4 u0                     line 3
             13  v4 = Binary(Less, Float) v1 u3                   line 3
             14  v3 = Pair(And, And, Uint) u5 v4 v3               line 3
             15  Narrow(20) v0 v3                                 line 3
             16  v4 = Pair(Multiply, Add, Float) v2 v2 v1         line 4 (e[0])
             17  u4 = Binary(Add, Int) u4 u2                      line 5 (i[0])
             18  v1 = Select v3 v4 v1                             line 3 (e[0])
             19  Repeat(12)                                       line 3
             20  Leave
        "#]],
    );
}

#[test]
fn hints_choose_between_a_jump_and_a_select() {
    listing(
        "if (e.x > 0) #HINT(no_conversion) e.y += 1;\nelse #HINT(force_conversion) e.y = sin(e.y);",
        expect![[r#"
            k:
              0* u0 = Constant(0)
              1* u1 = Constant(1065353216)                        line 2
              2  v0 = Valid
              3  v1 = Load(S.0 at [0, 0, 0])  (e[0])
              4  v2 = Load(S.1 at [0, 0, 0])  (e[1])
              5  v3 = Binary(Greater, Float) v1 u0                line 2
              6  Enter
              7  Narrow(9) v0 v3
              8  v0 = Binary(Add, Float) v2 u1                    line 2 (e[1])
              9  Leave
             10  v2 = Unary(Sin, Float) v2                        line 3 (e[1])
             11  v2 = Select v3 v0 v2                             line 2 (e[1])
        "#]],
    );
}
