//! The standard library: its results, its reference, and how its names meet a program's.

use std::fs;
use std::sync::Arc;

use cgis_hir::{Database, Module, NoFiles};
use serde_json::json;

use crate::check;
use crate::common::{BACKENDS, Folder, repository};

/// What comes before the part of the reference that is made from the sources.
const MARK: &str =
    "<!-- The rest is made from the comments in std/: UPDATE_EXPECT=1 cargo test --test run library -->\n";

/// Something that a module declares for programs to use.
struct Export {
    name: String,
    /// Without a procedure's body.
    declaration: String,
    comment: String,
}

/// The words of the comment lines that `text` starts with, and the rest of it.
fn split_comment(text: &str) -> (String, String) {
    let comment: Vec<&str> = text.lines().map_while(|line| line.strip_prefix("// ")).collect();
    (comment.join("\n"), text.lines().skip(comment.len()).collect::<Vec<_>>().join("\n"))
}

/// Each module's file name, its opening comment and its exports.
fn modules() -> Vec<(String, String, Vec<Export>)> {
    let export = |paragraph: &str| {
        let (comment, code) = split_comment(paragraph);
        let (head, declaration) = match code.split([' ', '<']).next()? {
            "const" => (code.split(" =").next()?, code.as_str()),
            "struct" => (code.trim_end_matches(';'), code.as_str()),
            "procedure" | "steps" | "template" => (code.split('(').next()?, code.split(" {").next()?),
            _ => return None,
        };
        let name = head.rsplit(' ').next().filter(|name| !name.starts_with('_'))?;
        Some(Export { name: name.into(), declaration: declaration.into(), comment })
    };
    let names =
        fs::read_dir(repository().join("std")).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = names.filter(|name| name.ends_with(".cgish") && !name.starts_with('_')).collect();
    names.sort_by_key(|name| (name != "math.cgish", name.clone()));
    let module = |name: String| {
        let text = fs::read_to_string(repository().join("std").join(&name)).unwrap();
        (name, split_comment(&text).0, text.split("\n\n").filter_map(export).collect())
    };
    names.into_iter().map(module).collect()
}

/// The codes and the helps of the diagnostics of a program, given from its first global on.
fn diagnostics(program: &str, args: &[&str]) -> Vec<String> {
    let folder = Folder::program(&format!("PROGRAM p;\nINTERFACE\n{program}"));
    let report = folder.cgis(&[&["check", "p.cgis", "--format", "json"], args].concat()).json();
    let all = report["diagnostics"].as_array().unwrap().iter();
    all.inspect(|it| assert_eq!(it["file"], "p.cgis"))
        .map(|it| format!("{}: {}", it["code"].as_str().unwrap(), it["help"].as_str().unwrap_or_default()))
        .collect()
}

#[test]
fn its_tests_pass_on_both_back_ends() {
    let tests = repository().join("std/tests");
    let test_of = |file: &str| fs::read_to_string(tests.join(file.trim_end_matches('h'))).unwrap();
    let runs: usize = modules().iter().map(|(file, ..)| test_of(file).matches("//@ run ").count().max(1)).sum();
    for backend in BACKENDS {
        let outcome = Folder::with(&[]).cgis(&["test", tests.to_str().unwrap(), "--backend", backend]);
        assert!(outcome.status == 0 && outcome.stdout.contains(&format!("{runs} passed")), "{outcome:#?}");
    }
}

#[test]
fn every_name_has_a_comment_and_a_test() {
    for (file, _, exports) in modules() {
        let test = fs::read_to_string(repository().join("std/tests").join(file.trim_end_matches('h'))).unwrap();
        let code = test.lines().filter(|line| !line.starts_with("//"));
        let words: Vec<&str> = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
        assert!(!exports.is_empty(), "{file}");
        for Export { name, comment, .. } in exports {
            assert!(!comment.is_empty(), "`{name}` has no comment");
            assert!(words.contains(&name.as_str()), "`{name}` has no test");
        }
    }
}

#[test]
fn templates_of_floats_take_every_width_and_precision() {
    let mut program = String::from("CODE\n");
    for (file, _, exports) in modules() {
        program += &format!("import \"std/{file}\";\n");
        let is_general = |it: &&Export| it.declaration.starts_with("template<F>") && it.name != "indexed";
        for Export { name, .. } in exports.iter().filter(is_general) {
            // Integers too, since an `instance` line has always been able to give them.
            let types = ["float", "float2", "float3", "float4", "double", "double3", "int", "uint2"];
            program.extend(types.map(|ty| format!("instance {name}<{ty}> _{name}_{ty};\n")));
        }
    }
    assert!(program.contains("_step_float3"));
    assert_eq!(diagnostics(&(program + "CONTROL"), &[]), [""; 0]);
}

#[test]
fn the_reference_is_in_step_with_the_sources() {
    let path = repository().join("docs/std.md");
    let found = fs::read_to_string(&path).unwrap();
    let mut wanted = format!("{}{MARK}", found.split_once(MARK).unwrap().0);
    for (file, comment, exports) in modules() {
        wanted += &format!("\n## `std/{file}`\n\n{comment}\n\n| declaration | meaning |\n|---|---|\n");
        for Export { name, declaration, comment } in exports {
            let [declaration, comment] =
                [declaration, comment].map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
            let start = declaration.find(&format!("{name}(")).unwrap_or_default();
            wanted += &format!("| `{}` | {comment} |\n", &declaration[start..]);
        }
    }
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        return fs::write(path, wanted).unwrap();
    }
    assert!(found == wanted, "docs/std.md is out of date; run this test with UPDATE_EXPECT=1");
}

#[test]
fn no_module_has_a_warning_by_itself_or_in_its_test() {
    let db = Database::new(Arc::new(NoFiles));
    for module in Module::with_private() {
        let found = cgis_hir::check(&db, module.file(&db));
        assert!(found.is_empty(), "{}: {found:#?}", module.path);
    }
    let tests = repository().join("std/tests");
    for (file, ..) in modules() {
        let test = tests.join(file.trim_end_matches('h'));
        let report = Folder::with(&[]).cgis(&["check", test.to_str().unwrap(), "--format", "json"]).report();
        assert_eq!(report["diagnostics"], json!([]), "{file}");
    }
}

#[test]
fn a_transform_refuses_a_size_that_is_no_power_of_two_at_its_call() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern out float2 line<N>, grid<W,H>; CODE import \"std/fft.cgish\"; CONTROL
         ifft(line);
         fft2(grid);",
    );
    for (sizes, line) in [(["N=12", "W=8", "H=4"], 2), (["N=1", "W=3", "H=4"], 3), (["N=64", "W=8", "H=96"], 3)] {
        let error = folder.run(sizes.map(|size| ["--set", size]).as_flattened()).error("size-mismatch");
        assert!(error["line"] == line && error["message"].as_str().unwrap().contains("of two"), "{error}");
    }
}

#[test]
fn its_names_yield_and_its_own_uses_keep_their_meaning() {
    let program = r#"
        struct { int other; } Indexed;
        extern out float4 mine<PI>;
        extern out float4 theirs;
        const float angle = 5;
        CODE
        procedure atan2(in int y, out float r) { r = y; }
        import "std/math.cgish";
        import "std/reduce.cgish";
        template<T> saturate(in T x, out T r) { r = -x; }
        procedure fill(in int n, out float4 r) {
            float TAU = 3;
            Indexed own = {4};
            r = [atan2(n), saturate(angle), TAU, own.other];
        }
        CONTROL
        forall (TAU in mine) fill(PI, TAU);
        theirs = [round(degrees(asin(1))), smoothstep(0, 2, 1), flr(TAU), indexed(1, 7).index];
        //@ PI = 1
    "#;
    check(program, json!({}), json!({"mine": [[1.0, -5.0, 3.0, 4.0]], "theirs": [90.0, 0.5, 6.0, 7.0]}));
}

#[test]
fn a_struct_with_one_of_its_names_is_another_type() {
    let program = r#"
        struct { int index; float value; } Indexed;
        extern in float a<2>;
        extern out Indexed b<2>, least;
        CODE
        import "std/reduce.cgish";
        template<T> via_array(in T x, out T y) { T both[2] = {x, x}; y = both[x.index & 1]; }
        procedure mark(in float e, out Indexed o) {
            Indexed own = {indexed(e, 7).index, via_array(indexed(e, 1)).value};
            o = via_array(own);
        }
        CONTROL
        forall (e in a, f in b) mark(e, f);
        forall (f in b) argmin(f, least);
    "#;
    let marked = |value: f64| json!({"index": 7, "value": value});
    check(program, json!({"a": [2.5, 0.5]}), json!({"b": [marked(2.5), marked(0.5)], "least": marked(0.5)}));

    for (own, mixed) in [("via_array(own)", "indexed(e, 1)"), ("f in b) argmin(f", "e in a) argmin(indexed(e, 1)")] {
        let folder = Folder::program(&format!("PROGRAM p; INTERFACE {}", program.replace(own, mixed)));
        let said = folder.cgis(&["check", "p.cgis"]).stderr;
        assert!(said.contains("the program's `Indexed` is not the library's"), "{said}");
    }
}

#[test]
fn argmin_and_argmax_take_a_struct_of_the_program() {
    let program = r#"
        struct { int label; float value; int index; } Sample;
        extern in float a<4>;
        intern Sample samples<4>;
        extern out Sample least, greatest;
        CODE
        import "std/reduce.cgish";
        CONTROL
        forall (e in a, s in samples) { s.index = indexX(e); s.value = e; s.label = 10 * indexX(e); }
        forall (s in samples) argmin(s, least);
        forall (s in samples) argmax(s, greatest);
    "#;
    let sample = |index: i32, value: f64| json!({"label": 10 * index, "value": value, "index": index});
    check(program, json!({"a": [2.5, 0.5, 9.5, 1.5]}), json!({"least": sample(1, 0.5), "greatest": sample(2, 9.5)}));
}

#[test]
fn a_constant_yields_before_its_rival_is_declared() {
    let program = "import \"std/math.cgish\"; const float _A = PI; const float PI = 3; CODE CONTROL";
    assert_eq!(diagnostics(program, &[])[0], "unknown-name: a constant can use only the constants before it");
}

#[test]
fn only_what_is_used_counts_for_a_profile_and_only_the_import_is_an_extension() {
    let idle = "CODE import \"std/noise.cgish\"; CONTROL";
    assert_eq!(diagnostics(idle, &["--profile", "NV30"]), [""; 0]);
    let used = "extern in float2 P<N>; extern out float R<N>; CODE import \"std/noise.cgish\";
                CONTROL forall (p in P, r in R) noise2d(p, r);";
    let unsupported = "profile-unsupported: the first profile that has them is `G80`";
    assert_eq!(diagnostics(used, &["--profile", "NV40"]), [unsupported]);
    let strict = diagnostics(used, &["--strict"]);
    assert!(strict.len() == 1 && strict[0].starts_with("extension:"), "{strict:?}");
}

#[test]
fn unknown_names_and_paths_lead_to_it() {
    let help = |value: &str| diagnostics(&format!("extern out float r; CODE CONTROL r = {value};"), &[]).remove(0);
    assert_eq!(help("pow(2, 3)"), "unknown-name: it is in the library: add `import \"std/math.cgish\";`");
    assert_eq!(help("PI"), help("pow(2, 3)"));
    assert_eq!(help("normalise(1)"), "unknown-name: the library has `normalize`: add `import \"std/math.cgish\";`");
    assert_eq!(help("floor(1.5)"), "unknown-name: in CGiS, write `flr(a)`");
    let unknown = diagnostics("CODE import \"std/colour.cgish\"; CONTROL", &[]).remove(0);
    assert!(unknown.starts_with("bad-import: did you mean `std/color.cgish`?"), "{unknown}");
    assert!(modules().iter().all(|(file, ..)| unknown.contains(file)), "{unknown}");
}

#[test]
fn a_file_beside_the_program_comes_first_for_that_program_alone() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern out float2 r; CODE import \"std/math.cgish\"; import \"std/complex.cgish\";
         CONTROL r = [length([3, 4]), cabs([3, 4])];",
    );
    folder.write("std/math.cgish", "procedure length(in float2 v, out float r) { r = v.x + v.y; }");
    assert_eq!(folder.results(&["--backend", "cpu"]).1["r"], json!([7.0, 5.0]));
}

#[test]
fn its_private_means_are_out_of_reach_and_leave_their_names_free() {
    let codes =
        |program: &str| diagnostics(program, &[]).into_iter().map(|it| it.split(':').next().unwrap().to_owned());
    assert!(codes("CODE import \"std/_floats.cgish\"; CONTROL").eq(["bad-import"]));
    let uses = "extern out float r; CODE import \"std/math.cgish\";
                template<F> _own(in F x, out F_bool y) { y = x > 0; }
                CONTROL r = _inverse_sqrt(4.0); r = _magnitude(4.0);";
    assert!(codes(uses).eq(["unknown-name"; 3]));
    let program = r#"
        extern out float2 r;
        CODE
        import "std/math.cgish";
        template<F> _inverse_sqrt(in F x, out F y) { y = x + 1; }
        procedure _pow_of_integers(in float x, in int n, out float y) { y = x + n; }
        CONTROL
        r = [_inverse_sqrt(4) / 2, pow(2, 3) + _pow_of_integers(1, 1)];
    "#;
    check(program, json!({}), json!({"r": [2.0, 10.0]}));
}

#[test]
fn what_refines_its_results_asks_nothing_of_a_profile_or_a_device() {
    let program = "extern in float X<N>; extern out float R<N>; extern out Indexed best;
        CODE import \"std/math.cgish\"; import \"std/reduce.cgish\"; import \"std/sample.cgish\";
        procedure p(in float x, out float r) { r = pow(x, x) + atan2(x, 2) + erf(x) + clamp(wrap(int(x), 0x5), 0.5, 9); }
        CONTROL forall (x in X, r in R) { p(x, r); argmax(indexed(x, indexX(x)), best); }
        //@ N = 4";
    assert_eq!(diagnostics(program, &["--profile", "NV30"]), [""; 0]);
    let folder = Folder::program(&format!("PROGRAM p; INTERFACE {program}"));
    let shader = folder.cgis(&["emit", "p.cgis", "--target", "wgsl"]).stdout;
    assert!(shader.contains("exp2(") && ["f64", "i64", "u64"].iter().all(|ty| !shader.contains(ty)), "{shader}");
    let counting = "extern out int r; CODE import \"std/bits.cgish\"; CONTROL r = clz(5);";
    assert!(diagnostics(counting, &["--profile", "NV40"])[0].starts_with("profile-unsupported"));
}

#[test]
fn a_constant_exponent_leaves_only_what_it_needs() {
    let operations = |exponent: &str| {
        let folder = Folder::program(&format!(
            "PROGRAM p; INTERFACE extern inout float X<64>; CODE import \"std/math.cgish\";
             procedure p(inout float x) {{ x = pow(x, {exponent}); }} CONTROL forall (x in X) p(x);"
        ));
        folder.cgis(&["emit", "p.cgis", "--target", "ssa"]).stdout.matches(" = ").count()
    };
    // One of them loads the element.
    assert_eq!(["2", "5", "-1", "2.2"].map(operations), [2, 4, 2, 7]);
}

#[test]
fn a_checked_run_reports_only_what_is_wrong_with_the_call() {
    let warnings = |value: &str| {
        let folder = Folder::program(&format!(
            "PROGRAM p; INTERFACE extern in float4 X<1>; extern out float4 R<1>; CODE import \"std/math.cgish\";
             procedure p(in float4 x, out float4 r) {{ r = {value}; }} CONTROL forall (x in X, r in R) p(x, r);
             //@ X = [0, -3, 0.25, 1e30]"
        ));
        folder.run(&["--checked"]).report()["diagnostics"].as_array().unwrap().len()
    };
    let sound = "pow(x, [2.2, 2, 1.5, 0.1]) + tanh(x) + asinh(x) + erf(x) + erfc(x) + cbrt(x) + hypot(x, x) + atan(x)
                 + log1p(abs(x)) + expm1(-x) + acosh(1 + abs(x)) + clamp(7, x.y, x.w)";
    assert_eq!([sound, "pow(x, 0.3)", "log1p(x)"].map(warnings), [0, 1, 1]);
}
