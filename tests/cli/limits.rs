//! Past a limit there is a diagnostic, and large programs below the limits run.

mod page;

use serde_json::Value;

use crate::assert_says;
use crate::common::{BACKENDS, Folder};

/// The commands that check a program before they do anything else with it.
const COMMANDS: [&str; 11] = [
    "check",
    "test",
    "pack",
    "run --backend cpu",
    "run --backend wgpu",
    "run --fuse",
    "run --checked",
    "run --lines",
    "emit --target wgsl",
    "emit --target ssa",
    "emit --target c-header",
];

/// The parts of a program that maps `A`, which is 0 to 3, to `R`.
#[derive(Default)]
struct Parts<'a> {
    globals: &'a str,
    code: &'a str,
    /// Statements that may change `r`, which starts as `a`.
    body: &'a str,
    /// What stands before the step.
    control: &'a str,
    lines: &'a str,
}

impl Parts<'_> {
    fn folder(&self) -> Folder {
        let Self { globals, code, body, control, lines } = self;
        Folder::program(&format!(
            "PROGRAM p;\nINTERFACE\nextern in float A<N>;\nextern out float R<N>;\n{globals}\nCODE\n{code}\n\
             procedure k(in float a, out float r) {{\nr = a; {body}\n}}\n\
             CONTROL\n{control} forall (a in A, r in R) k(a, r);\n//@ N = 4\n//@ A = x\n{lines}"
        ))
    }

    /// Asserts that `check` gives one error, of this code and with these words.
    #[track_caller]
    fn is_refused(&self, code: &str, words: &str) {
        assert_says(&self.folder().cgis(&["check", "p.cgis", "--format", "json"]).error(code)["message"], words);
    }

    /// Asserts that both back ends give this `R`.
    #[track_caller]
    fn gives(&self, expected: [f64; 4]) {
        for backend in BACKENDS {
            let (_, outputs) = self.folder().results(&["--backend", backend]);
            assert_eq!(outputs["R"].as_array().unwrap().iter().flat_map(Value::as_f64).collect::<Vec<_>>(), expected);
        }
    }
}

fn body(body: &str) -> Parts<'_> {
    Parts { body, ..Parts::default() }
}

/// So many copies of `link`, in which `§` counts from 1 and `¶` from 0.
fn chain(link: &str, count: usize) -> String {
    (0..count).map(|n| link.replace('§', &(n + 1).to_string()).replace('¶', &n.to_string()) + "\n").collect()
}

/// The procedures `f0` to `f{count}`, each with this value, in which `f¶` is the one before.
fn calls(value: &str, count: usize) -> String {
    let link = format!("procedure f§(in float a, out float r) {{ r = {value}; }}");
    format!("procedure f0(in float a, out float r) {{ r = a + 1; }}\n{}", chain(&link, count))
}

/// The structs `s0` to `s{count}`, each with these fields of the one before.
fn structs(fields: &str, count: usize) -> String {
    format!("struct {{ float a; }} s0;\n{}", chain(&format!("struct {{ s¶ {fields}; }} s§;"), count))
}

#[test]
fn deep_nesting_is_refused() {
    let many = |text: &str| text.repeat(100_000);
    for text in [
        format!("r = {}a{};", many("("), many(")")),
        format!("{}{}", many("{"), many("}")),
        format!("r = {}a;", many("- ")),
        format!("r = [a, a]{}.x;", many(".yx")),
        format!("r = a{};", many("+a+a")),
    ] {
        body(&text).is_refused("limit", "2500 levels");
    }
    Parts { control: &"if (N > 0) ".repeat(3000), ..body("") }.is_refused("limit", "2500 levels");
    Parts { lines: &format!("//@ A = 1{}", many("+u")), ..body("") }.is_refused("bad-run", "2500 levels");
}

#[test]
fn every_command_refuses_a_program_past_a_limit() {
    let doubling = Parts { code: &calls("f¶(f¶(a))", 40), ..body("r = f40(a);") }.folder();
    let nested = body(&format!("r = {}a;", "- ".repeat(3000))).folder();
    for (folder, words) in [(&doubling, "1000000 operations"), (&nested, "2500 levels")] {
        for command in COMMANDS {
            let outcome = folder.cgis(&command.split(' ').chain(["p.cgis"]).collect::<Vec<_>>());
            assert_eq!(outcome.status, 1, "{command}");
            assert_says(&(outcome.stdout + &outcome.stderr), words);
        }
    }
    assert_says(&nested.cgis(&["fmt", "p.cgis"]).stderr, "2500 levels");
}

#[test]
fn doubling_calls_are_refused_wherever_they_stand() {
    let (code, words) = (&calls("f¶(f¶(a))", 40), "more than 1000000 operations");
    Parts { code, control: "if (f40(1) > 0)", ..body("") }.is_refused("limit", words);
    for lines in ["//@ A = f40(u)", "//@ let far = f40(u)", "//@ require f40(1) > 0"] {
        Parts { code, lines, ..body("") }.is_refused("bad-run", words);
    }
    let control = &format!("if (0{} > 0)", " + f15(1)".repeat(10));
    Parts { code, control, ..body("") }.is_refused("limit", "passes 1000000 operations");
    let templates = &code.replace("procedure", "template<T>").replace("float", "T");
    Parts { code: templates, ..body("r = f40(a);") }.is_refused("limit", words);
}

#[test]
fn large_structs_weigh_more_even_in_templates() {
    let code = &calls("f¶(f¶(a))", 12).replace("procedure", "template<T>").replace("float", "T").replace(" + 1", "");
    let parts = Parts { globals: &structs("a, b", 12), code, ..body("s12 big; big = f12(big);") };
    parts.is_refused("limit", "1000000 operations");
}

#[test]
fn nesting_adds_up_through_calls() {
    let deep = format!("{}f¶(a)", "- ".repeat(2000));
    Parts { code: &calls(&deep, 6), ..body("r = f6(a);") }.is_refused("limit", "10000 levels");
    Parts { code: &calls(&deep, 4), ..body("r = f4(a);") }.folder().run(&["--backend", "cpu"]).report();
    Parts { code: &calls("f¶(a)", 200), ..body("r = f200(a);") }.is_refused("limit", "10000 levels");
    Parts { code: &calls("f¶(a)", 150), ..body("r = f150(a);") }.gives([1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn doubling_constants_and_lets_are_computed_once() {
    let globals = &format!("const int c0 = 1;\n{}intern int _Z<(c40 * N)>;", chain("const int c§ = c¶ * c¶;", 40));
    let lines = &format!("//@ let l0 = x\n{}//@ A = l40", chain("//@ let l§ = l¶ max l¶", 40));
    Parts { globals, lines, ..body("r += c40;") }.gives([1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn run_lines_are_limited() {
    let lets = |link: &str, count| format!("//@ let l0 = x\n{}//@ A = l{count}", chain(link, count));
    let deep = format!("//@ let l§ = {}l¶", "-".repeat(2000));
    Parts { lines: &lets("//@ let l§ = x", 300), ..body("") }.is_refused("bad-run", "256 `let` lines");
    Parts { lines: &lets(&deep, 20), ..body("") }.is_refused("bad-run", "16 KiB");
    Parts { lines: &lets(&deep, 8), ..body("") }.folder().run(&["--backend", "cpu"]).report();
    Parts { lines: &"//@ steps 1\n".repeat(5000), ..body("") }.is_refused("bad-run", "4096 `//@` lines");
    Parts { lines: "//@ steps 99999999999999999999", ..body("") }.is_refused("bad-run", "does not fit");
}

#[test]
fn structs_and_instances_are_limited() {
    Parts { globals: &structs("a, b", 40), ..body("") }.is_refused("limit", "the limit is 4096");
    Parts { globals: &structs("a", 100), ..body("") }.is_refused("limit", "the limit is 64");
    let globals = &chain("struct { int a; } s§;", 101);
    let code = &format!("template<T> t0(in T _a) {{}}\n{}", chain("template<T> t§(in T a) { t¶(a); }", 100));
    Parts { globals, code, ..body(&chain("s§ v§; t100(v§);", 101)) }.is_refused("limit", "10000 instances");
}

#[test]
fn imports_are_limited_and_a_diamond_is_read_once() {
    let folder = Parts { code: "import \"a0.cgish\";", ..body("") }.folder();
    let imports = |n: usize| format!("import \"a{n}.cgish\"; import \"b{n}.cgish\";");
    let write = |n: usize, text: &str| ["a", "b"].map(|side| folder.write(&format!("{side}{n}.cgish"), text));
    let check = || folder.cgis(&["check", "p.cgis", "--format", "json"]);
    (0..2100).for_each(|n| _ = write(n, &imports(n + 1)));
    write(2100, "");
    assert_says(&check().error("limit"), "4096 files");
    write(40, "");
    check().report();
    write(40, &" ".repeat(5 << 20));
    assert_says(&check().error("limit"), "with its imports, this program is larger than 8 MiB");
    write(40, "import \"p.cgis\";");
    assert_says(&check().stdout, "closes a circle");
}

#[test]
fn a_huge_file_is_not_read() {
    let folder = Folder::program(&" ".repeat((8 << 20) + 1));
    assert_says(&folder.cgis(&["check", "p.cgis", "--format", "json"]).error("io"), "larger than 8 MiB");
    assert_says(&folder.cgis(&["fmt", "p.cgis"]).stderr, "larger than 8 MiB");
}

#[cfg(unix)]
#[test]
fn pipes_and_devices_are_not_read() {
    let folder = Parts { code: "import \"odd.cgish\";", ..body("") }.folder();
    let plain = body("").folder();
    for maker in [&["mkfifo"][..], &["ln", "-s", "/dev/zero"]] {
        let paths = [folder.path("odd.cgish"), plain.path("odd.cgis"), plain.path("odd.csv")];
        for path in &paths {
            assert!(std::process::Command::new(maker[0]).args(&maker[1..]).arg(path).status().unwrap().success());
        }
        let words = "not a regular file";
        assert_says(&folder.run(&[]).error("bad-import"), words);
        assert_says(&plain.cgis(&["check", "odd.cgis", "--format", "json"]).error("io"), words);
        assert_says(&plain.run(&["--load", "A=odd.csv"]).error("bad-data"), words);
        paths.iter().for_each(|path| std::fs::remove_file(path).unwrap());
    }
    let endless = std::fs::File::open("/dev/zero").unwrap();
    let outcome = crate::common::Outcome::of(plain.command(&["fmt", "-"]).stdin(endless));
    assert_eq!((outcome.status, outcome.stdout.len()), (1, 0));
}

#[test]
fn binary_junk_is_a_syntax_error() {
    let (folder, mut random) = (Folder::with(&[]), fastrand::Rng::with_seed(1));
    folder.write("p.cgis", (0..100_000).map(|_| random.u8(..)).collect::<Vec<_>>());
    for command in ["check", "fmt", "run"] {
        let outcome = folder.cgis(&[command, "p.cgis"]);
        assert_eq!(outcome.status, 1);
        assert_says(&outcome.stderr, "error[syntax]");
    }
}

#[test]
fn thousands_of_diagnostics_are_cut_short_and_errors_come_first() {
    let check = |parts: Parts| parts.folder().cgis(&["check", "p.cgis", "--format", "json"]);
    let flood = check(body(&"/*é*/ r = nope;".repeat(3000))).json();
    assert_eq!(flood["diagnostics"].as_array().unwrap().len(), 1001);
    assert_says(&flood["diagnostics"][1000], "one of 2000 more");
    let code = &format!("procedure idle() {{ {} }}", chain("int v§;", 1500));
    assert_eq!(check(Parts { code, ..body("") }).report()["diagnostics"][1000]["severity"], "warning");
    check(Parts { code, ..body("r = nope;") }).error("unknown-name");
}

#[test]
fn streams_beyond_the_device_are_refused() {
    let square = Parts { globals: "intern float _Z<2000000000,2000000000>;", ..body("") }.folder();
    // Each of these alone could be granted.
    let many = Parts { globals: &chain("intern float _Z§<500000000>;", 4000), ..body("") }.folder();
    for backend in BACKENDS {
        assert_says(&square.run(&["--backend", backend]).error("limit"), "4000000000000000000 elements");
        assert_says(&many.run(&["--backend", backend]).error("limit"), "`_Z");
    }
}

#[test]
fn a_huge_array_is_refused_however_its_header_spells_the_shape() {
    let folder = body("").folder();
    for shape in [
        "'shape': (4294967296, 4294967296)",
        "'shape': (2, 0xFFFFFFFFFFFFFFFF)",
        "'shape': [4_294_967_296, 4_294_967_296]",
        r"'sh\x61pe': (4294967296, 4294967296), 'note': 'shape'",
    ] {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, {shape}}}\n");
        folder.write("a.npy", [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat());
        assert_says(&folder.run(&["--backend=cpu", "--load=A=a.npy"]).error("limit")["message"], "2 GiB");
    }
}

#[test]
fn a_picture_wider_than_its_format_allows_is_refused_with_the_limit() {
    let folder = Parts { control: "show(A);", ..body("") }.folder();
    for (flag, file, code, most) in [
        ("--save=R=", "r.webp", "io", 16_384),
        ("--save=R=", "r.jpg", "io", 65_535),
        ("--show=", "a.gif", "limit", 65_535),
    ] {
        let save = |width: u32| folder.run(&["--backend=cpu", &format!("--set=N={width}"), &format!("{flag}{file}")]);
        assert_says(&save(most + 1).error(code)["message"], &format!("at most {most} pixels"));
        assert!(!folder.path(file).exists());
        save(most).report();
        assert!(folder.path(file).exists());
    }
}

#[test]
fn what_a_software_driver_cannot_compile_runs_on_the_cpu() {
    let folder = Parts { code: &calls("f¶(f¶(a))", 16), ..body("r = f16(a);") }.folder();
    assert_eq!(folder.results(&["--backend", "cpu"]).1["R"][0], 65536.0);
    let software = ["--backend", "wgpu", "--device", "llvmpipe"];
    assert_says(&folder.run(&software).error("limit"), "at most 50000");
    let loops = body(&format!("{} r += 1;", chain("for (int i§ = 0; i§ < a; i§++)", 150))).folder();
    assert_says(&loops.run(&software).error("limit"), "nest too deeply");
}

#[test]
fn large_ordinary_programs_run() {
    body(&format!("{} r = 0;", chain("if (a * 99 < §) r = §; else", 300))).gives([1.0, 100.0, 199.0, 298.0]);
    body(&format!("r = a{};", " + a".repeat(999))).gives([0.0, 1000.0, 2000.0, 3000.0]);
    Parts { control: &"if (N > 0) ".repeat(300), ..body("") }.gives([0.0, 1.0, 2.0, 3.0]);
}
