//! Actions in kernels that stand in a `forall`, in procedures of steps, and around stores.

use super::{check, check_body, check_code, fragment, refuses};

const TURN: &str = "Turn the kernel";

/// A program with this code and these steps.
fn program(code: &str, steps: &str) -> String {
    format!(
        "PROGRAM p;\nINTERFACE\nextern in float gain, table<16>;\nextern inout float A<W,H>, B<W>, C<W,H>;\nCODE{code}\nCONTROL\n{steps}"
    )
}

#[test]
fn a_kernel_takes_what_it_names_and_its_positions() {
    check(
        TURN,
        &program(
            "",
            "«»forall (a in A, unread in C) {\n    // scaled\n    int x = indexX(a);\n    if (x < W)\n        a = gain * A[indexXY(a)] + indexX(a);\n}",
        ),
        &program(
            "\nprocedure extracted(in int W, in float gain, in float A<_,_>, in int x2, in int2 xy, inout float a) {\n    // scaled\n    int x = x2;\n    if (x < W)\n        a = gain * A[xy] + x2;\n}",
            "forall (a in A, unread in C) extracted(W, gain, A, indexX(a), indexXY(a), a);",
        ),
    );
}

#[test]
fn a_stream_gets_the_flow_that_its_uses_need() {
    let own = "\nprocedure own(inplace float s<_>, in int i) { s[i] *= 2; }";
    check(
        TURN,
        &program(own, "forall (i < W) «{ A[i, 0] = 1; own(B, i); }»"),
        &program(
            &format!(
                "{own}\n\nprocedure extracted(in int i, out float A<_,_>, inplace float B<_>) {{\n    A[i, 0] = 1; own(B, i);\n}}"
            ),
            "forall (i < W) extracted(i, A, B);",
        ),
    );
}

#[test]
fn a_kernel_in_a_template_of_steps_becomes_a_template() {
    check_code(
        TURN,
        "template<T> steps fill(out T s<n>, in T v) { intern T t<n>; forall («»e in s) e = v + t[0]; }",
        "template<T> steps fill(out T s<n>, in T v) { intern T t<n>; forall (e in s) extracted(v, t, e); }\n\n\
         template<T> extracted(in T v, in T t<_>, inout T e) {\n    e = v + t[0];\n}",
    );
}

#[test]
fn a_kernel_stays_where_a_procedure_could_not_do_its_work() {
    refuses(TURN, &program("", "const int n = 2; «»forall (b in B) { float k[n]; b = k[0]; }"));
    refuses(TURN, &program("", "«»forall (b in B) b = unknown;"));
    refuses(TURN, &program("", "«»forall (b in B) print(b);"));
    refuses(TURN, &program("", "forall (b in B) b = «»1;"));
}

#[test]
fn an_extracted_part_keeps_borders_and_works_in_place() {
    check_code(
        "Extract",
        "procedure f(in float a<_> wrap, inplace float b<_>) { «b[0] *= a[-1];» }",
        "procedure f(in float a<_> wrap, inplace float b<_>) { extracted(a, b); }\n\n\
         procedure extracted(in float a<_> wrap, inplace float b<_>) {\n    b[0] *= a[-1];\n}",
    );
    refuses("Extract", &fragment("steps f(inout float s<_>) { «forall (e in s) e = 1;» }"));
}

#[test]
fn a_part_of_a_kernel_is_extracted_as_long_as_one_kernel_is_left() {
    check(
        "Extract",
        &program("", "forall (b in B) if (b > 0) «b += gain * table[W];»"),
        &program(
            "\nprocedure extracted(in float gain, in float table<_>, in int W, inout float b) {\n    b += gain * table[W];\n}",
            "forall (b in B) if (b > 0) extracted(gain, table, W, b);",
        ),
    );
    refuses("Extract", &program("", "forall (b in B) { «b = 1;» print(B[0]); }"));
    refuses("Extract", &program("", "forall (b in B) if (b > 0) «b = indexX(b);»"));
}

#[test]
fn a_call_that_is_a_step_creates_a_procedure_of_steps() {
    check(
        "Create",
        &program("", "«»relax(B, gain);"),
        &program("\nsteps relax(inout float B<_>, in float gain) {\n}", "relax(B, gain);"),
    );
}

#[test]
fn a_global_is_passed_to_what_stores_to_it_or_iterates_over_it() {
    check(
        "Pass",
        &program("\nprocedure f(in int i) { «B»[i] = 1; }", "forall (i < W) f(i);"),
        &program("\nprocedure f(in int i, out float B<_>) { B[i] = 1; }", "forall (i < W) f(i, B);"),
    );
    check(
        "Pass",
        &program("\nsteps f() { forall (b in «B») b = 1; }", "f();"),
        &program("\nsteps f(inout float B<_>) { forall (b in B) b = 1; }", "f(B);"),
    );
}

#[test]
fn older_fixes_work_in_these_places() {
    check(
        "Move the `gather`",
        &program("", "forall (b in B) { b += 1; «gather» b: l<-1>; b = l; }"),
        &program("", "forall (b in B) { gather b: l<-1>; b += 1; b = l; }"),
    );
    check(
        "Remove the stream",
        &program("\nsteps f() { intern float «t»<4>; return; }", "f();"),
        &program("\nsteps f() { return; }", "f();"),
    );
}

#[test]
fn a_stale_read_moves_before_the_store_or_comes_to_see_it() {
    let code =
        |flow: &str, body: &str| format!("procedure f({flow} float s<_>, in int i, out float r) {{\n    {body}\n}}");
    let stale = code("inout", "s[i] = 1;\n    r = «s»[i + 1];");
    check_code("Read the old", &stale, &code("inout", "float old = s[i + 1];\n    s[i] = 1;\n    r = old;"));
    check_code("Read the stored", &stale, &code("inplace", "s[i] = 1;\n    r = s[i + 1];"));
    for body in ["s[i] = 1; i++; r = «s»[i];", "for (int k = 0; k < 3; k++) { r += «s»[k]; s[k] = 1; }"] {
        refuses("Read the old", &fragment(&code("inout", body)));
    }
}

#[test]
fn an_endless_loop_learns_to_count_or_to_leave() {
    check_body("Count", "«for» (int i = 0; i < 3;) r += i;", "for (int i = 0; i < 3; i += 1) r += i;");
    check_body("Count", "«for» (int i = 3; i > 0; r++) ;", "for (int i = 3; i > 0; r++, i -= 1) ;");
    check_body("Count", "int i; «while» (i < 3) r++;", "int i; while (i < 3) { r++; i += 1; }");
    check_body("Leave", "«do» { r++; } while (value.x > 0);", "do { r++; break; } while (value.x > 0);");
}

#[test]
fn the_variable_that_makes_one_kernel_of_two_calls_is_not_removed() {
    let with =
        |body: &str| program("\nprocedure f(inout float v) { v += 1; }", &format!("forall (b in B) {{ {body} }}"));
    refuses("Remove the variable", &with("int «t»; f(b); t = 1; f(b);"));
    check("Remove the variable", &with("int «t»; f(b);"), &with("f(b);"));
}
