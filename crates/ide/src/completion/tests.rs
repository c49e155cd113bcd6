//! Completions.

use crate::Completion;
use crate::fixture::Fixture;
use crate::hover::tests::values::VALUES;
use crate::hover::tests::{PROGRAM, at};

fn complete(text: &str, snippets: bool) -> Vec<Completion> {
    let fixture = Fixture::new(text);
    fixture.analysis().completions(fixture.main, fixture.cursor, snippets).map_or(Vec::new(), |it| it.items)
}

/// The labels are `expected`; if that ends in `…`, they start so.
#[track_caller]
fn check(text: &str, expected: &str) {
    let labels: Vec<String> = complete(text, false).into_iter().map(|it| it.label).collect();
    let shown = if expected.ends_with('…') { expected.split(' ').count() - 1 } else { labels.len() };
    let found: Vec<&str> = labels.iter().take(shown).map(String::as_str).collect();
    assert_eq!(found.join(" "), expected.trim_end_matches(" …"), "of {labels:?}");
}

/// The program with `line` near the end of `move`.
fn body(line: &str) -> String {
    PROGRAM.replace("    for (", &format!("    {line}\n    for ("))
}

fn control(line: &str) -> String {
    format!("{PROGRAM}{line}")
}

/// The snippet of the completion `label`, with its gaps left as they are offered.
fn expanded(text: &str, label: &str) -> String {
    let snippet = complete(text, true).into_iter().find(|it| it.label == label).unwrap().snippet.unwrap();
    let mut parts = snippet.split("${");
    let first = parts.next().unwrap().to_owned();
    first + &parts.map(|part| part.split_once(':').unwrap().1.replacen('}', "", 1)).collect::<String>()
}

#[test]
fn names_of_the_expected_type_come_first() {
    check(&body("float f = $0"), "by …");
    check(&body("int n = $0"), "STEP by …");
    check(&body("shift = $0"), "spare shift by …");
    check(&body("keep(1, $0"), "by …");
    check(&body("if ($0"), "true false …");
    check(&control("forall (q in bodies) move($0"), "q …");
    check(&control("forall (q in bodies) move(q, $0"), "gain …");
}

#[test]
fn only_names_in_scope_are_offered() {
    check(&body("{ int zebra; } by = zeb$0"), "");
    check(&body("{ int zebra; by = zeb$0 }"), "zebra");
    check(&body("by = gain$0"), "");
    check(&body("float $0"), "");
    check(&at("to = hel$0d"), "held");
    check(&at("the o$0ne"), "");
    check(&control("int rounds = 1;\nroun$0"), "rounds");
    check(&control("forall (q in $0"), "bodies heat");
    check(&control("forall (q in heat) $0"), "q Body add bodies copy heat keep move #HINT if …");
    check(&control("scan (q in heat) $0"), "add copy keep move #HINT");
    check(&control("forall (q in heat) add(indexX$0"), "indexX indexXY");
    check(&control("forall (q in heat) add(indexX($0"), "q");
    check(&control("for (int k = 0; k < 2; k++) { forall (q in heat) { add(q, total); mov$0 } }"), "move");
    check("//- a.cgish\nprocedure f(in int count) { int n = cou$0", "count");
    check("//- a.cgish\ntemplate<Item> f(in Ite$0", "Item");
}

#[test]
fn members_fit_the_type() {
    check(&body("b.$0"), "at age id");
    check(&body("by = shift.$0"), "x y xy r g rg");
    check(&body("by = b.at.z$0"), "z zx zy zz xyz");
    check(&body("b.at.y$0"), "y yz xyz");
    check(&body("by = (shift + 1).$0;"), "x y xy r g rg");
    check(&body("by = by.$0"), "");
    check(&control("forall (q in bodies.$0"), "at age id");
}

#[test]
fn keywords_fit_the_place() {
    check(&body("els$0"), "else");
    check(&body("els$0e by = 1;"), "else");
    check(&body("brea$0"), "");
    check(&body("gathe$0"), "");
    check(&at("gathe$0r b"), "gather");
    check(&body("while (true) { brea$0 }"), "break");
    check(&body("while (true) #H$0"), "#HINT");
    check(&body("by = by $0"), "and or xor max min");
    check(&at("extern $0in float"), "in out inout");
    check(&at("add($0in float"), "in out inout inplace reduce");
    check(&at("instance $0copy"), "copy");
    check(&at("$0instance"), "procedure steps template instance const import");
    check(&PROGRAM.replace("uint age", "Bod$0 age"), "Body");
}

#[test]
fn hints_fit_the_construct_and_the_prefix() {
    check(&body("if (true) #HINT($0"), "force_conversion no_conversion wgpu: cpu: …");
    check(&body("if (true) #HINT(NV30:$0) ;"), "force_conversion");
    check(&body("#HINT($0)"), "");
    check(&PROGRAM.replace("sum) {", "sum) #HINT(cpu:$0) {"), "force_inline never_inline");
    assert_eq!(expanded(&at("#HINT($0max"), "max_count"), "max_count=8");
    let tunables = "threads per_thread tile no_tiles private_bins no_private_bins share_loop sweeps";
    check(&control("forall (h in heat) #HINT(wgpu:$0) h = 1;"), tunables);
    check(&control("forall (h in heat) #HINT(cpu:$0) h = 1;"), "");
    check(&control("forall (h in heat) #H$0"), "#HINT");
    assert_eq!(expanded(&control("forall (h in heat) #HINT($0) h = 1;"), "tile"), "tile=32");
}

#[test]
fn run_lines_have_their_own_words() {
    check(&control("//@ $0"), "H W bodies gain heat run let each require steps swap until show expect");
    check(&control("//@ heat = rand$0"), "random …");
    check("PROGRAM p; INTERFACE intern int cube<2,2,2>; CODE CONTROL\n//@ let depth = z$0", "z");
    check(&control("//@ let a = 1\n//@ gain = a$0"), "a …");
    check(&control("//@ swap $0"), "bodies heat");
    check(&control("//@ expect total = 1 wi$0"), "within");
}

#[test]
fn imports_offer_relative_paths() {
    let files = "//- a.cgish\n//- src/lib/b.cgish\n//- src/c.cgis\n//- src/d.cgish\nimport \"$0";
    check(files, "lib/b.cgish ../a.cgish std/math.cgish …");
    check(&files.replace("$0", "lib/$0\";"), "lib/b.cgish");
}

#[test]
fn the_library_is_offered_with_the_import_that_it_needs() {
    let imports = |text: &str, label: &str| -> Vec<_> {
        let named = complete(text, false).into_iter().filter(|it| it.label == label);
        named.map(|it| it.import.map(|import| import.path)).collect()
    };
    assert_eq!(imports(&body("by = TA$0"), "TAU"), [Some("std/math.cgish")]);
    assert_eq!(imports(&body("Ind$0"), "Indexed"), [Some("std/reduce.cgish")]);
    assert_eq!(imports(&control("forall (q in heat) su$0"), "sum"), [Some("std/reduce.cgish")]);
    for before in ["import \"std/math.cgish\";", "procedure mix(out float r) { r = 1; }"] {
        assert_eq!(imports(&format!("//- a.cgish\n{before} procedure f(out float r) {{ r = mi$0"), "mix"), [None]);
    }
    check("//- a.cgish\nimport \"std/math.cgish\"; procedure f(out float r) { r = _pi$0", "");
}

#[test]
fn snippets_make_sound_code() {
    let step = |label| expanded(&control("$0"), label);
    assert_eq!(step("forall move"), "forall (b in bodies, by in heat) move(b, by);");
    assert_eq!(step("forall add"), "forall (next in heat) add(next, total);");
    for text in [expanded("$0", "program"), control(&step("forall add"))] {
        let fixture = Fixture::new(&text);
        let analysis = fixture.analysis();
        assert!(!cgis_hir::check(analysis.db(), fixture.main).iter().any(|it| it.is_error()), "{text}");
    }
    assert!(complete(&control("$0"), false).iter().all(|it| it.snippet.is_none() && !it.label.contains(' ')));
}

#[test]
fn lengths_formats_and_the_unreserved_types_are_offered_in_their_places() {
    let body = |line: &str| VALUES.replace("    colour.x", &format!("    {line}\n    colour.x"));
    let global = |line: &str| VALUES.replace("CODE", &format!("{line}\nCODE"));
    check(&body("float a[$0"), "twice LAST TAPS");
    check(&global("intern float a[$0"), "LAST TAPS");
    check(&global("const int A = 1, B = $0"), "A LAST TAPS …");
    check(&global("const int A = 1, $0"), "");
    check(&global("intern int2 a<4> : $0"), "matrix vector packing uint8 uint16 int8 int16");
    check(&body("const double2$0"), "double2 double2x2");
    check(&body("sum = ulong4$0"), "ulong4");
    check(&body("sum = s[0].$0"), "corners id");
    check(&body("s[0].corners[1].y$0"), "y");
}

#[test]
fn a_forall_takes_counters_and_a_kernel() {
    check(&control("forall (i < $0"), "H STEP W …");
    check(&control("forall (i < W, $0"), "");
    check(&control("forall (h in heat) { float own; o$0"), "own …");
    check(&control("forall (h in heat) if (h > 0) hea$0"), "heat");
    check(&control("forall (h in heat) tot$0"), "");
    check(&control("forall (h in heat) { h = 1; ad$0"), "");
    check(&control("while (true) forall (h in heat) { brea$0"), "");
    check(&control("forall (h in heat) { gather $0"), "h");
    check(&control("forall (h in heat) { gather h $0"), "clamp wrap mirror zero");
    check(&control("scan $0"), "x y z reverse");
    check(&control("scan y $0"), "reverse");
    check(&control("scan y reverse (h in $0"), "bodies heat");
}

#[test]
fn a_procedure_of_steps_sees_its_own_streams_and_other_steps() {
    let steps =
        |line: &str| PROGRAM.replace("CONTROL", &format!("steps cycle(inout float own<n>) {{ {line} }}\nCONTROL"));
    check(&steps("intern float local<n>; forall (e in $0"), "local own");
    check(&steps("intern float local<$0"), "n STEP");
    check(&steps("cyc$0"), "cycle");
    check(&steps("forall (e in own) cyc$0"), "");
    check(&steps("show$0"), "");
    check(&steps("sort($0"), "own");
    assert_eq!(expanded(&steps("$0"), "intern"), "intern float name<$3>;");
}

#[test]
fn only_a_kernel_works_in_place_and_has_borders() {
    let code = |line: &str| PROGRAM.replace("CONTROL", &format!("{line}\nCONTROL"));
    check(&code("procedure f($0"), "in out inout inplace reduce");
    check(&code("procedure f(inplace Bo$0"), "Body …");
    check(&code("procedure f(in float s<_> $0"), "clamp wrap mirror zero");
    check(&code("template<T> $0"), "steps");
    check(&code("steps f(in int i, $0"), "in out inout");
    check(&code("steps f(in float s<_> $0"), "");
}
