//! Each diagnostic is marked on its line, by its code; any other fails the test.

use super::{FIXTURES, line, load};
use crate::{Code, Options, Profile, check, files_of};

/// `unused` counts only in a text that marks it somewhere.
#[track_caller]
fn marked(name: &str, text: &str, options: Options) {
    let (mut db, root) = load(text);
    db.set_options(options);
    let counted = check(&db, root).iter().filter(|it| it.code != Code::Unused || text.contains("//~ unused"));
    let mut found: Vec<_> = counted.map(|it| (it.primary.place.file, line(&db, it) + 1, it.code.name())).collect();
    let mut wanted = Vec::new();
    for &file in files_of(&db, root) {
        for (index, text) in file.text(&db).lines().enumerate() {
            let codes = text.split_once("//~").map_or("", |(_, codes)| codes);
            wanted.extend(codes.split_whitespace().map(|code| (file, index + 1, code)));
        }
    }
    found.sort();
    wanted.sort();
    let messages: Vec<_> = check(&db, root).iter().map(|it| (line(&db, it) + 1, &it.message)).collect();
    let differing: Vec<_> =
        found.iter().filter(|it| !wanted.contains(it)).chain(wanted.iter().filter(|it| !found.contains(it))).collect();
    assert!(found == wanted, "{name}: {differing:?} in {messages:#?}");
}

#[test]
fn fixtures() {
    for (name, text) in FIXTURES {
        marked(name, text, Options::default());
    }
}

#[test]
fn empty_braces_fit_no_type() {
    let text = "PROGRAM p; INTERFACE struct { float3 at; } Ship; CODE
procedure vector() { float3 t = {}; } //~ syntax
procedure field() { Ship s = {{}}; } //~ syntax
procedure whole() { Ship s = {}; } //~ syntax
CONTROL
bool b = {}; //~ syntax
float t = { //~ syntax";
    marked("empty braces", text, Options::default());
}

#[test]
fn imports() {
    let text = r#"PROGRAM p;
INTERFACE
import "lib/data.cgish";
import "lib/mixed.cgish";
CODE
import "lib/code.cgish";
import "./lib/../lib/code.cgish";
CONTROL
forall (c in Cells) halve(c);
//- lib/data.cgish
intern float Cells<N>;
//- lib/mixed.cgish
intern int spare;
procedure stray() {} //~ syntax
//- lib/code.cgish
import "deep/scale.cgish";
procedure halve(inout float c) { float k = 0.5; scale(k, c); c = c.x; } //~ bad-swizzle
//- lib/deep/scale.cgish
procedure scale(in float k, inout float c) { c *= k; }"#;
    marked("imports", text, Options::default());
}

#[test]
fn a_failed_import_hides_unknown_names_only() {
    let text = r#"PROGRAM p;
INTERFACE
CODE
import "gone.cgish"; //~ bad-import
import "loop.cgish";
procedure p(out bool b) { elsewhere(b); b = 1; } //~ type-mismatch
CONTROL
//- loop.cgish
import "loop.cgish"; //~ bad-import"#;
    marked("failed import", text, Options::default());
}

#[test]
fn a_program_needs_its_header() {
    marked("header", "procedure p() {} //~ syntax", Options::default());
}

#[test]
fn profiles() {
    let program = |marks: [&str; 4]| {
        format!(
            "PROGRAM p; INTERFACE CODE procedure p(in int n, out int T<_>) {{
                while (n > 7) n -= 7; //~ {}
                n = n ^ 1; //~ {}
                do #HINT(NV40:max_count=99999) n += 1; while (n < 3); //~ {}
                writeback T: n<n>; //~ {}
            }} CONTROL",
            marks[0], marks[1], marks[2], marks[3]
        )
    };
    let no = "profile-unsupported";
    for (profile, marks) in [
        (Profile::Nv30, [no; 4]),
        (Profile::Nv40, ["", no, no, no]),
        (Profile::G80, ["", "", "", no]),
        (Profile::Cpu, [""; 4]),
    ] {
        marked(profile.name(), &program(marks), Options { profile, strict: false });
    }
}

#[test]
fn strict() {
    let text = "PROGRAM p;
INTERFACE
const int K = 2; //~ extension
intern int Line<K>, Cube<2,2,2>; //~ extension
CODE
procedure step(in int T<n>, inout int e) { //~ extension
    e = e % n; //~ extension
    e += T[0] + K; //~ extension
    e++; //~ extension
}
CONTROL
forall (e in Line) step(Line, e);
for (;;) forall (e in Line) step(Line, e); //~ extension
//@ Line = x % 2";
    marked("strict", text, Options { strict: true, ..Options::default() });
    marked("lenient", &text.replace("//~ extension", ""), Options::default());
}

#[test]
fn a_kernel_in_a_forall_has_the_limits_of_its_profile() {
    let text = "PROGRAM p; INTERFACE intern int S<N>; CODE CONTROL
for (int k = 1; k < 8; k <<= 1) forall (e in S) e = S[k];
forall (e in S) e <<= 1; //~ profile-unsupported
forall (e in S) while (e > 1) #HINT(max_count=99999) e--; //~ profile-unsupported
forall (e in S) S[e] = 1; //~ profile-unsupported";
    marked("NV40", text, Options { profile: Profile::Nv40, strict: false });
}

#[test]
fn strict_refuses_what_kernels_of_2007_lack() {
    let text = "PROGRAM p; INTERFACE extern out int S<N>, total; CODE
procedure edge(in int T<_> zero) {} //~ extension
procedure own(inplace int T<_>) {} //~ extension
procedure store(inout int T<_>, in int i) {
    T[i] min= 1; //~ extension
    print(i + 1); //~ extension
    assert(i > 0); //~ extension
}
procedure set(in int from, out int to) { to = from; }
CONTROL
forall (e in S) e = 1; //~ extension
forall (e in S) set(total, e); //~ extension";
    marked("strict", text, Options { strict: true, ..Options::default() });
}

#[test]
fn strict_counts_one_for_each_construct_whatever_its_types() {
    let text = "PROGRAM p;
INTERFACE
intern int Grid<W,H>, Fence<(W + 1),(H + 1)>; //~ extension
intern int Cube<(W + 1),2,2>; //~ extension
CODE
procedure take(in int _n) {}
template <T> open(in T a, out int2 v) {
    take(a + a); //~ extension
    v = [a, a]; //~ extension
    v = (a * v).yx; //~ extension
    v = int2(a); //~ extension
    take(a);
}
instance open<int> closed;
CONTROL
forall (g in Grid) take(g + 1); //~ extension
swap(Grid, Fence); //~ extension";
    marked("strict", text, Options { strict: true, ..Options::default() });
}

#[test]
fn strict_tells_a_swizzle_from_a_field_by_a_templates_instances() {
    let text = "PROGRAM p;
INTERFACE
struct { float2 xy; } Spot;
CODE
template<T> swizzled(in T a, out float b) { b = a.xy.x; } //~ extension
template<T> picked(in T a, out float b) { b = a.xy.x; }
template<T> counted(inout T a) { a++; } //~ extension
instance swizzled<float3> of_three;
instance swizzled<float4> of_four;
instance picked<Spot> of_spot;
instance counted<int> of_int;
CONTROL";
    marked("strict", text, Options { strict: true, ..Options::default() });
}

#[test]
fn strict_says_how_2007_wrote_it() {
    let (mut db, root) = load("PROGRAM p; INTERFACE CODE procedure _p(inout int i) { i++; } CONTROL");
    db.set_options(Options { strict: true, ..Options::default() });
    assert_eq!(check(&db, root)[0].help.as_deref(), Some("for a strict check, write `i += 1` or `i -= 1`"));
}

#[test]
fn limits() {
    let levels = 1..40;
    let structs: String = levels.clone().map(|n| format!("struct {{ s{} a, b; }} s{n}; ", n - 1)).collect();
    let calls: String =
        levels.map(|n| format!("procedure p{n}(inout int e) {{ p{0}(e); p{0}(e); }} ", n - 1)).collect();
    let text = format!(
        "PROGRAM p; INTERFACE intern int S<4>; struct {{ int a; }} s0; {structs} //~ limit
        CODE procedure p0(inout int e) {{ e += 1; }} {calls}
        CONTROL forall (e in S) p39(e); //~ limit"
    );
    marked("limits", &text, Options::default());
}

#[test]
fn every_code_of_the_checker_has_a_test() {
    let elsewhere = [
        Code::Assert,
        Code::BadData,
        Code::MadeUp,
        Code::Expect,
        Code::Timeout,
        Code::Device,
        Code::Io,
        Code::Internal,
        Code::PackingCopy,
    ];
    let of_checked_runs = [
        Code::LookupClamped,
        Code::IndexClamped,
        Code::IndexDropped,
        Code::WritebackDropped,
        Code::WritebackCollision,
        Code::Race,
        Code::SumOverflow,
        Code::NotFinite,
        Code::DivisionByZero,
        Code::ConversionOverflow,
        Code::NotAssociative,
    ];
    let texts = FIXTURES.map(|(_, text)| text).concat() + include_str!("marks.rs");
    for code in Code::ALL.iter().filter(|code| !elsewhere.contains(code) && !of_checked_runs.contains(code)) {
        assert!(
            [format!("//~ {}", code.name()), format!("\"{}\"", code.name())].iter().any(|it| texts.contains(it)),
            "{code:?}"
        );
        assert_eq!(Code::from_name(code.name()), Some(*code));
    }
}

#[test]
fn an_element_of_a_large_array_counts_as_one_operation() {
    let statements: String = (0..1200).map(|index| format!("a[{index}] = a[{index}] * TABLE[{index}];")).collect();
    let text = format!(
        "PROGRAM p; INTERFACE const float TABLE[4096] = 2; extern inout float A[4096]<N>;
         CODE procedure scale(inout float a[4096]) {{ {statements} }} CONTROL forall (a in A) scale(a);"
    );
    marked("large array", &text, Options::default());
}
