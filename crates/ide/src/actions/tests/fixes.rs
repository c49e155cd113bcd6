//! Quick fixes.

use super::*;

#[test]
fn the_checkers_own_mends_are_offered() {
    check_body("Change to", "r = «valeu».x;", "r = value.x;");
    check_body("Write it", "r = «floor»(value.x);", "r = flr(value.x);");
    check_body("Insert", "r = value.«x »r += 1;", "r = value.x; r += 1;");
    check_code(
        "Declare",
        "procedure f(in int s<_>, in int i) { writeback «s»: i<i>; }",
        "procedure f(inout int s<_>, in int i) { writeback s: i<i>; }",
    );
}

#[test]
fn a_guess_is_not_preferred_even_without_a_rival() {
    let preferred = |text: &str| offered(&fragment(text)).1.iter().map(|it| it.preferred).collect::<Vec<_>>();
    assert_eq!(preferred("procedure f(in int value, out int r) { r = «»valeu; }"), [false]);
    assert_eq!(preferred("procedure f(in int value, out int r) { r = value«» }"), [true]);
    assert_eq!(preferred("procedure f(in int a, out int r) { r = «»~a + 1; }"), [false, false]);
}

#[test]
fn a_function_and_its_switch_keep_their_lines_and_comments() {
    check_code(
        "Translate this file's GLSL",
        "«»float f(vec2 p, int k) {\n  switch (k) {\n    case 0: // none\n      return 0.;\n    case 1:\n      p *= 2.; // twice\n      break;\n  }\n  return max(p.x, /* or */ p.y);\n}",
        "procedure f(in float2 p, in int k, out float result) {\n  if (k == 0) {\n    // none\n    result = 0.;\n    return;\n  } else if (k == 1) {\n    p *= 2.; // twice\n  }\n  result = p.x max /* or */ p.y;\n}",
    );
}

#[test]
fn a_first_value_stands_after_the_gathers() {
    check_body("Start with", "gather value: l<1>; «r» += l.x;", "gather value: l<1>; r = 0; r += l.x;");
    check_body("Start with", "bool b; r = «b» ? 1 : 2;", "bool b = false; r = b ? 1 : 2;");
    refuses("Start with", &fragment("struct { int a; } S; procedure f(out S s) { «s».a += 1; }"));
}

#[test]
fn foreign_functions_become_operators() {
    check_body("Write it", "r = «dot»(value, value);", "r = value \\ value;");
    check_body("Write it", "r = 2 * «dot»(value + 1, -value);", "r = 2 * ((value + 1) \\ (-value));");
    check_body("Write it", "r = «cross»(value, value.zyx).x;", "r = (value # value.zyx).x;");
    check_body("Write it", "r = «fmaxf»(value.x, 0);", "r = value.x max 0;");
    refuses("Write it", &fragment("procedure f(out float r) { r = «dot»(1); }"));
    refuses("Write it", &fragment("procedure f(out float r) { r = «select»(1, 2, true); }"));
}

#[test]
fn names_of_the_library_bring_their_import() {
    let code = |value: &str| format!("procedure f(out float r) {{ r = {value}; }}");
    let import = "import \"std/math.cgish\";";
    check_code("Import", &code("«clamp»(2, 0, 1)"), &format!("{import}\n{}", code("clamp(2, 0, 1)")));
    check_code("Change to `pow`, and", &code("«powf»(2, 3)"), &format!("{import}\n{}", code("pow(2, 3)")));
    let after_import = |value| format!("{import}\n{}", code(value));
    check_code("Change to `normalize`", &after_import("«normalise»(2)"), &after_import("normalize(2)"));
    check_code("Change to", "import «\"std/colour.cgish\"»;", "import \"std/color.cgish\";");
    check(
        "Import",
        "//- a.cgis\nPROGRAM a;\nINTERFACE\nextern out «Indexed» best;\nCODE\nCONTROL",
        "PROGRAM a;\nINTERFACE\nextern out Indexed best;\nCODE\nimport \"std/reduce.cgish\";\nCONTROL",
    );
}

#[test]
fn gathers_lookups_and_writebacks_move_to_their_places() {
    check_body("Move the `gather`", "r = 1; «gather» value: l<1>; r += l.x;", "gather value: l<1>; r = 1; r += l.x;");
    check_body(
        "Move the `gather`",
        "r = 1; if (r > 0) «gather» value: l<1>;",
        "gather value: l<1>; r = 1; if (r > 0) {}",
    );
    check_code(
        "Put the statements",
        "procedure f(in int i, inout int s<_>) {\n\tgather i: a<1>; // a\n\twriteback s: a<i>;\n\t«int» c = a;\n\tlookup s: v<i>;\n\tgather i: b<2>; // b\n}",
        "procedure f(in int i, inout int s<_>) {\n\tgather i: a<1>; // a\n\tgather i: b<2>; // b\n\tlookup s: v<i>;\n\tint c = a;\n\twriteback s: a<i>;\n}",
    );
    refuses("Move", &fragment("procedure f(in int i) { { int l = 1; } «gather» i: l<1>; }"));
}

#[test]
fn unused_variables_go_with_their_assignments() {
    check_body("Remove", "float «a» = 1, b = 2; r = b;", "float b = 2; r = b;");
    check_body("Remove", "float b = 2, «a»; r = b, a = 1; if (r > 0) a = 2;", "float b = 2; r = b; if (r > 0) {}");
    check_body("Remove", "gather value: «l»<1>; r = 1;", "r = 1;");
    check_body("Remove", "r = 1; for (int «i» = 0; r < 9; i = 1) r *= 2;", "r = 1; for (; r < 9; ) r *= 2;");
    check_body("Rename", "float «a»; a = 1; r = 1;", "float _a; _a = 1; r = 1;");
    check_code("Remove", "procedure f() {\n  int «a»;\n}", "procedure f() {\n}");
    refuses("Remove", &fragment("procedure g(out int r) { r = 1; } procedure f() { int «a»; g(a); }"));
    refuses("Rename", &fragment("procedure f() { int «a», _a; }"));
}

#[test]
fn an_unused_parameter_goes_from_every_call_in_every_program() {
    let program = |name, args| {
        format!(
            "PROGRAM {name}; INTERFACE extern out int S<4>; CODE import \"a.cgish\"; CONTROL forall (s in S) g({args});"
        )
    };
    let library = |param, arg| {
        format!(
            "template<T> f({param}in T a, out T r) {{ r = a; }} instance f<int> g; procedure h(out int r) {{ r = f({arg}2); }}"
        )
    };
    check(
        "Remove the parameter",
        &format!(
            "//- a.cgish\n{}\n//- p.cgis\n{}\n//- q.cgis\n{}",
            library("in int «idle», ", "1, "),
            program("p", "1, 2, s"),
            program("q", "3, 4, s")
        ),
        &[program("p", "2, s"), program("q", "4, s"), library("", "")].join("\n"),
    );
    refuses("Remove", &fragment("procedure f(in int «a», reduce int sum) { sum += 1; }"));
    refuses("Remove", &fragment("template<T> f(in T «a») {} procedure g() { f(1); }"));
}

#[test]
fn unused_globals_and_procedures_go_with_their_settings_and_comments() {
    check(
        "Remove the stream",
        "//@ M = 4\n//@ N = 4\n//@ idle = 1\nPROGRAM p;\nINTERFACE\nextern in int «idle»<M,N>, used<N>;\nCODE CONTROL show(used);",
        "//@ N = 4\nPROGRAM p;\nINTERFACE\nextern in int used<N>;\nCODE CONTROL show(used);",
    );
    check(
        "Remove the procedure",
        "PROGRAM p; INTERFACE CODE // kernels\n\n// Does nothing.\nprocedure «idle»() {\n}\n\nCONTROL",
        "PROGRAM p; INTERFACE CODE // kernels\n\nCONTROL",
    );
    refuses("Remove", "PROGRAM p; INTERFACE extern in int «idle»<N>, used<(N + 1)>; CODE CONTROL show(used);");
}

#[test]
fn misplaced_hints_move_or_go() {
    check_body(
        "Move",
        "r = 1; #HINT(«max_count»=4) while (r < 9) r *= 2;",
        "r = 1; while (r < 9) #HINT(max_count=4) r *= 2;",
    );
    check_body(
        "Move",
        "if (value.x > 0) r = 1; else { #HINT(«no_conversion») r = 2; }",
        "if (value.x > 0) r = 1; else #HINT(no_conversion) { r = 2; }",
    );
    check_code("Move", "#HINT(«no_FBO»)\nprocedure f() {}", "procedure f() #HINT(no_FBO) {}");
    check(
        "Move",
        "PROGRAM p;\nINTERFACE\nCODE\n#HINT(«no_texture_reuse»)\nCONTROL",
        "PROGRAM p;\nINTERFACE\n#HINT(no_texture_reuse)\nCODE\nCONTROL",
    );
    let program = |step| format!("PROGRAM p; INTERFACE extern out int A<4>; CODE CONTROL\n{step}");
    let moved = program("forall (a in A) #HINT(tile=8) a = 1;");
    check("Move", &program("#HINT(«tile»=8)\nforall (a in A) a = 1;"), &moved);
    check_body("Remove", "#HINT(«max_count»=4) r = 1;", "r = 1;");
    refuses("Move", &fragment("#HINT(«force_inline») procedure f() #HINT(never_inline) {}"));
}

#[test]
fn clashing_idle_and_malformed_hints_go() {
    let clash = "procedure f() #HINT(force_inline, «never_inline») {}";
    check_code("Remove `never", clash, "procedure f() #HINT(force_inline) {}");
    check_code("Remove `force", clash, "procedure f() #HINT(never_inline) {}");
    check_code("Remove", "procedure f() #HINT(«cpu»:no_FBO) {}", "procedure f() {}");
    check_code("Remove the number", "procedure f() #HINT(«no_FBO»=2) {}", "procedure f() #HINT(no_FBO) {}");
}

#[test]
fn a_proved_count_is_added_once() {
    let counted = "for (r = 0; r < 8; r += 2) #HINT(max_count=4) {}";
    check_body("Add", "«»for (r = 0; r < 8; r += 2) {}", counted);
    check_body("Change to", "for (r = 0; r < 8; r += 2) #HINT(«max_count»=3) {}", counted);
    refuses("Add", &fragment(&format!("procedure f(out int r) {{ «»{counted} }}")));
    refuses("Add", &fragment("procedure f(in int n) { «»for (int i = 0; i < n; i++) {} }"));
}

#[test]
fn a_global_is_handed_down_from_control() {
    let program = |code: &str, call: &str| {
        format!(
            "PROGRAM p; INTERFACE extern in float gain, T<4>; extern out float S<4>; CODE {code} CONTROL forall (s in S) {call};"
        )
    };
    check(
        "Pass `gain`",
        &program(
            "procedure f(in float a, out float r) { r = a * «gain»; } procedure g(out float r) { r = f(1); }",
            "g(s)",
        ),
        &program(
            "procedure f(in float a, in float gain, out float r) { r = a * gain; } procedure g(in float gain, out float r) { r = f(1, gain); }",
            "g(gain, s)",
        ),
    );
    check(
        "Pass `T`",
        &program("procedure g(out float r) { r = «T»[0]; }", "g(s)"),
        &program("procedure g(in float T<_>, out float r) { r = T[0]; }", "g(T, s)"),
    );
    refuses("Pass", &program("procedure g(out float r) { r = «T»; }", "g(s)"));
    refuses("Pass", &program("procedure g(out float r) { «gain» = 1; }", "g(s)"));
}

#[test]
fn habits_with_matrices_and_indices_are_mended() {
    let with = |statement: &str| format!("float3x3 m = 0; {statement}");
    check_body("Change to `\\`", &with("r = (m «»* value).x;"), &with("r = (m \\ value).x;"));
    check_body("Give each index", &with("r = «»m[0, 1];"), &with("r = m[0][1];"));
    check_body("Convert to `int`", "r = value[«»value.x];", "r = value[int(value.x)];");
}

#[test]
fn an_unused_array_or_constant_goes_with_what_sets_it() {
    check_body("Remove", "int «»a[2]; a[1] = 1; r = value.x;", "r = value.x;");
    check(
        "Remove",
        "PROGRAM p; INTERFACE const int «»A = 1, B = 2; intern int a[B]; CODE CONTROL",
        "PROGRAM p; INTERFACE const int B = 2; intern int a[B]; CODE CONTROL",
    );
}

#[test]
fn a_global_array_is_passed_down() {
    let program = |params: &str, name: &str, args: &str| {
        format!(
            "PROGRAM p; INTERFACE extern in int taps[2]; intern int S<N>; CODE\n\
             procedure f({params}out int r) {{ r = {name}[1]; }} CONTROL forall (s in S) f({args}s);"
        )
    };
    check("Pass `taps`", &program("", "«»taps", ""), &program("in int taps[2], ", "taps", "taps, "));
}
