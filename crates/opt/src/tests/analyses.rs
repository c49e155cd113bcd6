//! What the analyses find.

use cgis_ir::KernelId;

use super::{LIVENESS_UPDATES, first, map, plan, program};
use crate::analysis::{Hazard, Traffic, TripCount};
use crate::probe::Probes;
use crate::ssa::Op;
use crate::{Fusion, Plan, Work};

/// The name and the hazard of each buffer that the first kernel uses.
fn hazards(plan: &Plan) -> Vec<(&str, Hazard)> {
    let buffers = first(plan).effects.buffers.iter();
    buffers.map(|used| (plan.layout.buffers[used.buffer].name.as_str(), used.hazard())).collect()
}

/// The plan of a kernel that writes `to` from the right neighbour in `from`.
fn shift(interface: &str, from: &str, to: &str) -> Plan {
    let code = "procedure k(in int from, out int to) { gather from: right<1>; to = right; }";
    plan(interface, code, &format!("forall (f in {from}, t in {to}) k(f, t);"))
}

#[test]
fn a_gather_from_what_is_replaced_flips_buffers() {
    let code = "procedure k(inout int e) { gather e: right<1>; e = right; }";
    assert_eq!(hazards(&plan("extern inout int a<N>;", code, "forall (e in a) k(e);")), [("a", Hazard::Flip)]);
}

#[test]
fn a_group_is_copied_only_if_the_same_channel_is_read_and_written() {
    let group = "extern inout int a<N> : packing(1) R, b<N> : packing(1) B;";
    assert_eq!(hazards(&shift(group, "a", "b")), [("group1", Hazard::None)]);
    let code = "procedure k(inout int e) { gather e: right<1>; e = right; }";
    assert_eq!(hazards(&plan(group, code, "forall (e in a) k(e);")), [("group1", Hazard::Copy)]);
}

#[test]
fn fields_that_nothing_needs_are_not_touched() {
    let interface = "struct { int a, b; } Pair; extern inout Pair points<N>; extern out int picked<N>;";
    let code = "procedure k(inout Pair p, out int o) { Pair copy = p; o = copy.b; p = copy; }";
    let plan = plan(interface, code, "forall (p in points, o in picked) k(p, o);");
    assert_eq!(hazards(&plan), [("points.b", Hazard::None), ("picked", Hazard::None)]);
    assert_eq!(Traffic::of(&plan, &first(&plan).effects).needed, 64);
}

#[test]
fn a_read_that_only_a_probe_needs_makes_a_hazard() {
    let code = "procedure k(inout int e) { gather e: left<-1>; int _unused = 10 / left; e = 0; }";
    let (program, sizes) = program("extern inout int v<N>;", code, "forall (e in v) k(e);");
    assert_eq!(hazards(&Plan::new(program.clone(), &sizes)), [("v", Hazard::None)]);
    let checked = Plan::with_probes(program, &sizes, |_: KernelId| Probes { faults: true, counts: false });
    assert_eq!(hazards(&checked), [("v", Hazard::Flip)]);
}

/// The trip count of each loop in a map with this body, outer ones first.
fn trip_counts(body: &str) -> Vec<TripCount> {
    let plan = map(body);
    let (function, mut counts) = (first(&plan).work.functions()[0], Vec::new());
    function.walk(&function.body, &mut |instruction| {
        if let Op::Loop(repeated) = &instruction.op {
            counts.push(repeated.trip_count);
        }
    });
    counts
}

#[test]
fn a_loop_ends_only_if_its_counter_cannot_wrap() {
    use TripCount::*;
    let greatest = i32::MAX.cast_unsigned();
    for (head, expected) in [
        ("int i = 0; i < big; i += 3", Exactly(1366)),
        ("int i = big; i >= 0; i--", Exactly(4097)),
        ("int i = x; i < big; i++", AtMost(4096)),
        ("int i = 0; i < big and e < 9; i++", AtMost(4096)),
        ("int i = 0; i < limit; i++", AtMost(greatest)),
        ("int i = 0; i < (limit & 255); i++", AtMost(255)),
        ("int i = 0; i <= limit; i++", Unknown),
        ("int i = 0; i < limit; i += 2", Unknown),
        ("int i = 0; i < big or e < 9; i++", Unknown),
        ("int i = 0; i < e; i++", Unknown),
        ("int i = 1; i != big; i += 2", Unknown),
        ("int i = 0; i < big; i += limit", Unknown),
    ] {
        assert_eq!(trip_counts(&format!("for ({head}) e += L[i];")), [expected], "{head}");
    }
    let triangle = "for (int i = 0; i < big; i++) for (int j = 0; j < i; j++) e += L[j];";
    assert_eq!(trip_counts(triangle), [Exactly(4096), AtMost(4096)]);
}

#[test]
fn nested_loops_multiply_their_cost() {
    let inner = "for (int j = 0; j < big; j++) e = e * e + j;";
    let single = first(&map(inner)).cost;
    assert_eq!((single.may_run_long(), single.operations), (false, Some(4.0 * 4096.0)));
    assert!(first(&map(&format!("for (int i = 0; i < big; i++) {inner}"))).cost.may_run_long());
}

#[test]
fn only_a_loop_whose_length_depends_on_the_position_diverges() {
    let diverges = |bound| first(&map(&format!("for (int i = 0; i < ({bound} & 255); i++) e += L[i];"))).diverges;
    assert!(!diverges("limit") && !diverges("L[limit]"));
    assert!(diverges("x") && diverges("T[x]"));
}

#[test]
fn a_fold_commutes_by_what_it_computes() {
    for (body, expected) in [
        ("s.a += e.a; s.b = e.b * s.b;", true),
        ("if (e.a > s.a) s.a = e.a; s.b = s.b < e.b ? s.b : e.b;", true),
        ("float sum = e.a + s.a; s.a = sum; s.b = s.b max e.b;", true),
        ("s.a += e.a;", false),
        ("s.b = s.b * e.a + e.b; s.a *= e.a;", false),
        ("if (e.a > s.a) s = e;", false),
    ] {
        let interface = "struct { float a, b; } Pair; extern in Pair all<N>; extern out Pair total;";
        let code = format!("procedure join(in Pair e, reduce Pair s) {{ {body} }}");
        let plan = plan(interface, &code, "forall (e in all) join(e, total);");
        let Work::Fold(fold) = &first(&plan).work else { panic!("no fold") };
        assert_eq!(fold.is_commutative, expected, "{body}");
    }
}

#[test]
fn fusing_passes_over_each_launch_a_fixed_number_of_times() {
    let steps_back = |calls: usize| {
        let control = "forall (e in S) { gather e: left<-1>; e += left; }".repeat(calls);
        let (program, sizes) = program("extern inout float S<N>;", "", &control);
        LIVENESS_UPDATES.set(0);
        Fusion::new(&program, &sizes, &[]).apply(&program);
        LIVENESS_UPDATES.get()
    };
    let (few, many) = (steps_back(20), steps_back(80));
    assert!(0 < few && many <= 4 * few, "{few} for 20 calls, and {many} for 80");
}
