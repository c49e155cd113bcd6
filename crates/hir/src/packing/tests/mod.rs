//! Tests of the rules, one at a time.

mod exhaustive;

use std::cell::Cell;

use cgis_ir::{Layout, Program};

use super::{Drawing, Packed, pack};
use crate::tests::load;
use crate::{Profile, lower};

fn program(interface: &str, code: &str, control: &str) -> Program {
    let text = format!("PROGRAM p; INTERFACE {interface} CODE {code} CONTROL {control}");
    let (db, root) = load(&text);
    lower(&db, root, Profile::default()).unwrap_or_else(|faults| panic!("{}\n{text}", faults[0].message))
}

fn packed(program: &Program) -> Packed {
    pack(program, Profile::Nv40, &|| false).unwrap()
}

/// Each texture as its leaves' names.
fn names(program: &Program, packed: &Packed) -> Vec<String> {
    let textures = packed.textures.iter().map(|it| it.leaves.iter().map(|placed| program.stream_name(&placed.leaf)));
    textures.map(|names| names.collect::<Vec<_>>().join("+")).collect()
}

/// The inputs and outputs of each kernel, where no leaves can share.
fn uses(code: &str, control: &str) -> Vec<String> {
    let interface = "struct { float4 a, b; } two; intern two s<N>, t<N>; intern float4 u<N>, few<M>, total;";
    let program = program(interface, code, control);
    let packed = packed(&program);
    let names = names(&program, &packed);
    let list = |textures: &[usize]| textures.iter().map(|&at| names[at].as_str()).collect::<Vec<_>>().join(" ");
    packed.kernels.iter().map(|it| format!("{} > {}", list(&it.inputs), list(&it.outputs))).collect()
}

#[test]
fn a_parameter_counts_wherever_it_is_mentioned() {
    for (body, read) in [
        ("", ""),
        ("r = e.b;", "s.b"),
        ("e.a.x = 1;", "s.a"),
        ("if (false) r = e.a;", "s.a"),
        ("r = true ? r : e.b;", "s.b"),
        ("two copy = e;", "s.a s.b"),
        ("gather e: left<-1>; r = left.a;", "s.a s.b"),
        ("r = all[0].a;", "t.a t.b"),
        ("r = float(L);", ""),
    ] {
        let code = format!("procedure k(in two e, in two all<L>, out float4 r) {{ {body} }}");
        assert_eq!(uses(&code, "forall (e in s, r in u) k(e, t, r);"), [format!("{read} > u")], "{body}");
    }
}

#[test]
fn expressions_and_writebacks_count() {
    let code = "procedure k(in float4 v, in float4 _idle, inout float4 all<_>) { int i = 0; writeback all: v<i>; }";
    assert_eq!(uses(code, "forall (e in s, f in t) k(e.a + f.b, e.b * 2, u);"), ["s.a t.b u > u"]);
}

#[test]
fn a_kernel_in_a_forall_passes_what_it_names() {
    assert_eq!(uses("", "forall (e in s, f in t, v in u) e.a = f.b;"), ["s.a t.b > s.a s.b"]);
    assert_eq!(uses("", "forall (e in s.b) { gather e: left<-1>; e = left + u[0]; }"), ["s.b u > s.b"]);
}

#[test]
fn reductions_are_kernels_and_assignments_are_none() {
    let code = "procedure add(in float4 e, reduce float4 sum) { sum += e; }
                procedure count(reduce float4 sum, in float4 _e) { sum += 1; }";
    let control = "forall (e in s) { add(e.a, total); count(total, e.b); } total = 0;
                   forall (e in u) add(e, few); scan (e in t, r in u) add(e.b, r);";
    assert_eq!(uses(code, control), ["s.a > ", " > ", "u > few", "t.b > u"]);
}

#[test]
fn only_iterating_ties_sizes_and_only_whole_ones() {
    let interface = "intern float a<N>, b<M>, c<N,K>, d<M,K>;";
    let textures = |control| {
        let program = program(interface, "procedure k() { }", control);
        names(&program, &packed(&program))
    };
    assert_eq!(textures("swap(a, b);"), ["a", "b", "c", "d"]);
    assert_eq!(textures("swap(a, b); forall (x in a, y in b) k();"), ["a+b", "c", "d"]);
    assert_eq!(textures("forall (x in c, y in d) k();"), ["a", "b", "c+d"]);
}

#[test]
fn a_compensation_copy_has_its_reasons() {
    let interface = "intern float a<N> : packing(1) R, b<N> : packing(1) B;";
    let program = program(interface, "procedure k(out float v) { v = 1; }", "forall (v in a) k(v);");
    let [copy] = &packed(&program).kernels[0].compensated[..] else { panic!("not one copy") };
    assert_eq!((program.stream_name(&copy.unwritten[0]), copy.free.to_string()), ("b".into(), "GA".into()));
}

#[test]
fn drawings_show_split_leaves_and_waste() {
    let loose = program("intern float mass<N> : G; intern float2 speed<N>;", "", "");
    let expected = "\
┌─ R ─────┬─ G ─────┬─ B ─────┬─ A ─────┐
│ speed.x │  mass   │ speed.y │░░░░░░░░░│
└─────────┴─────────┴─────────┴─────────┘";
    assert_eq!(Drawing::texture(&loose, &packed(&loose).textures[0]).to_string(), expected);
    let group = program("intern float a<N> : packing(1) A; intern float2 b<N> : packing(1) RG;", "", "");
    let expected = "\
┌─ +0 ──── +4 ──┬─ +8 ──┐
│       b       │   a   │
└───────────────┴───────┘";
    assert_eq!(Drawing::buffer(&group, &Layout::new(&group.streams), cgis_ir::Id::new(0)).to_string(), expected);
}

#[test]
fn a_search_can_be_cancelled_midway() {
    let streams: String = (0..40).map(|at| format!("intern float s{at}<N>;")).collect();
    let asked = Cell::new(0);
    let cancelled = || asked.replace(asked.get() + 1) >= 1;
    assert_eq!(pack(&program(&streams, "", ""), Profile::G80, &cancelled), None);
    assert!(asked.get() < 5);
}
