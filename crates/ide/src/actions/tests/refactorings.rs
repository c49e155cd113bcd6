//! Refactorings.

use cgis_syntax::{AstNode, SyntaxKind, ast};

use super::*;

#[test]
fn flows_follow_from_reads_writes_and_later_uses() {
    check_code(
        "Extract",
        "procedure f(in int a, out int r) {\n\tint b = 1, c = 2;\n\t«c += a;\n\tint d = c, e = 3;\n\tif (a > 0) {\n\t\tb += e;\n\t}\n\tr = b;»\n\tr += b + d;\n}",
        "procedure f(in int a, out int r) {\n\tint b = 1, c = 2;\n\tint d;\n\textracted(a, c, r, b, d);\n\tr += b + d;\n}\n\n\
         procedure extracted(in int a, in int c, out int r, inout int b, out int d) {\n\
         \tc += a;\n\td = c;\n\tint e = 3;\n\tif (a > 0) {\n\t\tb += e;\n\t}\n\tr = b;\n}",
    );
}

#[test]
fn what_a_later_round_reads_or_a_part_keeps_is_inout() {
    check_code(
        "Extract",
        "procedure f(out int2 r) { int n = 0; while (n < 9) { «n++; r.x = 1;» } }",
        "procedure f(out int2 r) { int n = 0; while (n < 9) { extracted(r, n); } }\n\n\
         procedure extracted(inout int2 r, inout int n) {\n    n++; r.x = 1;\n}",
    );
}

#[test]
fn a_struct_that_later_code_needs_keeps_its_braces() {
    let program = |code: &str| format!("PROGRAM p; INTERFACE struct {{ int n; }} S; CODE\n{code}\nCONTROL");
    check(
        "Extract",
        &program("procedure f(out int r) {\n  «S s = { 1 };»\n  r = s.n;\n}"),
        &program(
            "procedure f(out int r) {\n  S s;\n  extracted(s);\n  r = s.n;\n}\n\n\
             procedure extracted(out S s) {\n  S s_start = { 1 };\n  s = s_start;\n}",
        ),
    );
}

#[test]
fn an_expression_becomes_a_call_as_a_value() {
    check_code(
        "Extract",
        "procedure f(in int s<n>, out float r) { r = 1 + «s[n - 1] * 0.5»; }",
        "procedure f(in int s<n>, out float r) { r = 1 + extracted(s, n); }\n\n\
         procedure extracted(in int s<_>, in int n, out float result) {\n    result = s[n - 1] * 0.5;\n}",
    );
}

#[test]
fn a_part_of_a_template_is_a_template() {
    check_code(
        "Extract",
        "template<T, U> f(in T a, in U _u, out T r) { gather a: l<1>; «r = a + l;» }",
        "template<T, U> f(in T a, in U _u, out T r) { gather a: l<1>; extracted(a, l, r); }\n\n\
         template<T> extracted(in T a, in T l, out T r) {\n    r = a + l;\n}",
    );
    refuses("Extract", &fragment("template<T> f(out int r) { «T t = 1; r = t;» }"));
}

#[test]
fn jumps_gathers_parts_of_statements_and_errors_are_not_extracted() {
    for body in [
        "while (true) { «if (a > 0) break;» }",
        "«r = 1; return;»",
        "«gather a: l<1>; r = l;»",
        "«r = 1; r» = 2;",
        "for («r = 0»; r < 4; r++) {}",
        "«r = unknown;»",
    ] {
        refuses("Extract", &fragment(&format!("procedure f(in int a, out int r) {{ {body} }}")));
    }
}

#[test]
fn whatever_is_extracted_from_a_sample_checks() {
    let tree = cgis_syntax::parse(SAMPLE).syntax();
    let mut ranges = Vec::new();
    let bodies = tree.children().filter_map(|item| ast::Procedure::cast(item)?.body());
    let nodes = bodies.flat_map(|body| body.syntax().descendants().skip(1));
    for node in nodes.filter(|it| ast::Stmt::can_cast(it.kind()) || ast::Expr::can_cast(it.kind())) {
        let in_block = node.parent().is_some_and(|parent| parent.kind() == SyntaxKind::Block);
        let ends = std::iter::successors(Some(node.clone()), |it| it.next_sibling().filter(|_| in_block));
        ranges.extend(ends.map(|last| node.text_range().cover(last.text_range())));
    }
    let (mut random, mut refused) = (fastrand::Rng::with_seed(7), Vec::new());
    for range in ranges {
        let mut fixture = Fixture::new(SAMPLE);
        assert!(fixture.analysis().diagnostics().iter().all(|it| !it.is_error()));
        // Users select some of the blanks around what they mean.
        let before = &SAMPLE[..range.start().into()];
        let blanks = random.u32(..=(before.len() - before.trim_end().len()) as u32);
        let range = range.cover_offset(range.start() - crate::TextSize::new(blanks));
        match actions(&fixture, range).iter().find(|action| action.title.starts_with("Extract")) {
            Some(action) => _ = apply(&mut fixture, action),
            None => refused.push(SAMPLE[range].trim()),
        }
    }
    let reasons = ["gather", "lookup", "writeback", "break", "continue"];
    let has_twins = |text: &str| text.matches("float twin").count() == 2;
    let is_for_header = |text: &str| text.starts_with("int i");
    refused.retain(|text| {
        text.contains(';') && !is_for_header(text) && !has_twins(text) && !reasons.iter().any(|it| text.contains(it))
    });
    assert_eq!(refused, [""; 0]);
}

#[test]
fn a_procedure_is_created_from_a_call_in_code() {
    check_code(
        "Create",
        "procedure f(in float2 a, in int s<_,_>, inout int n) { bool b; «step»(a.x, a, s, n, n, b); }",
        "procedure f(in float2 a, in int s<_,_>, inout int n) { bool b; step(a.x, a, s, n, n, b); }\n\n\
         procedure step(in float value, in float2 a, in int s<_,_>, inout int n, in int n2, out bool b) {\n}",
    );
    check_code(
        "Create",
        "template<T> f(in T a, out int r) { r = «rank»(a); }",
        "template<T> f(in T a, out int r) { r = rank(a); }\n\ntemplate<T> rank(in T a, out int result) {\n}",
    );
}

#[test]
fn a_procedure_is_created_from_a_call_in_a_forall() {
    let check = |step: &str, declared: &str| {
        let data =
            "struct { float m; } B; extern in B P<N>; extern in int k; intern float Q<N>; extern out float total;";
        let program = |code: &str, step: &str| format!("PROGRAM p; INTERFACE {data}\nCODE{code}\nCONTROL {step}");
        let created = format!("\nprocedure {declared} {{\n}}");
        check("Create", &program("", step), &program(&created, &step.replace(['«', '»'], "")));
    };
    check(
        "forall (p in P, q in Q) «fill»(p.m, k, indexX(p), P, q);",
        "fill(in float m, in int k, in int position, in B P<_>, out float q)",
    );
    check("forall (q in Q) «add»(q, total);", "add(in float q, reduce float total)");
    check("scan (m in P.m, q in Q) «add»(m, q);", "add(in float m, reduce float q)");
}

#[test]
fn a_run_block_sets_the_free_sizes_and_the_inputs() {
    let rest = "PROGRAM p; INTERFACE struct { float m; bool b; } B; extern in int k; extern in B P<W,H>; \
                extern inout int Q<N>, R<M>, F<8>; CODE procedure f() {} CONTROL forall (r in R, e in F) f();";
    check(
        "Write a",
        &format!("«»{rest}"),
        &format!(
            "//@ run example\n//@   W = 512\n//@   H = 512\n//@   N = 65536\n//@   k = 64\n//@   P.m = random\n\
             //@   P.b = random < 0.5\n//@   Q = 1 + 16 * random\n//@   R = 1 + 16 * random\n//@   F = 1 + 16 * random\n{rest}"
        ),
    );
    let rest = "PROGRAM p; INTERFACE extern in float S<N>; CODE CONTROL show(S);";
    check(
        "Write a",
        &format!("//@ N = 4\n//@ run «»example\n{rest}"),
        &format!("//@ N = 4\n//@ run example\n//@ run example2\n//@   S = random\n{rest}"),
    );
}

#[test]
fn arrays_cross_the_border_with_their_lengths() {
    check_code(
        "Extract",
        "procedure f(in int i, inout int k[2][3]) {\n  «int a[2] = {1, i};\n  k[0][i] = 1;»\n  k[1][i] = a[i];\n}",
        "procedure f(in int i, inout int k[2][3]) {\n  int a[2];\n  extracted(i, k, a);\n  k[1][i] = a[i];\n}\n\n\
         procedure extracted(in int i, inout int k[2][3], out int a[2]) {\n\
         \x20 int a_start[2] = {1, i};\n  a = a_start;\n  k[0][i] = 1;\n}",
    );
    check_code(
        "Extract",
        "template<T> f(in T a[2], out T r) { «r = a[1];» }",
        "template<T> f(in T a[2], out T r) { extracted(a, r); }\n\ntemplate<T> extracted(in T a[2], out T r) {\n    r = a[1];\n}",
    );
}

#[test]
fn what_has_to_stay_a_constant_or_a_place_is_not_extracted() {
    let body = |statements: &str| fragment(&format!("procedure f(in int i, inout int r[2]) {{ {statements} }}"));
    refuses("Extract", &body("const int n = 2; «int a[n] = i; r = a;»"));
    refuses("Extract", &body("«const int n = i;» r = n;"));
    refuses("Extract", &body("«r[i]» = 1;"));
}
