//! `--fuse`: which calls become one, and that the results stay the same.

use serde_json::Value;

use crate::common::{BACKENDS, Folder};

const HEAD: &str = "\
//@ N = 1000
//@ SHORT = 100
//@ LONG = 2000
//@ steps 2
PROGRAM p;
INTERFACE
struct { int left, right; } Pair;
extern in int a<N>;
extern inout int b<N>, c<N>, other<M>;
extern out int total, rows<10>;
intern int t<N>, u<N>;
intern Pair pairs<N>;
intern int _short<SHORT>, _long<LONG>;
CODE
procedure next(in int v, out int r) { r = v * 3 + 1; }
procedure mix(in int v, inout int r) { r = r * 5 + v; }
procedure near(in int v, out int r) { gather v: w<-1>; r = v - w; }
procedure put(in int v, in int at, out int to<_>) { int i = 999 - at; writeback to: v<i>; }
procedure both(in Pair p, out int r) { r = p.left - 2 * p.right; }
procedure halve(in int v, out int r) { while (v > 1) { v /= 2; r++; } }
procedure square(in int v, in int n, out int r) { for (int i = 0; i < n; i++) r += v; }
procedure add(in int v, reduce int sum) { sum += v; }
CONTROL
";

fn names(report: &Value) -> Vec<&str> {
    report["kernels"].as_array().unwrap().iter().map(|kernel| kernel["name"].as_str().unwrap()).collect()
}

/// Runs these steps with and without `--fuse`, and returns the bytes that each fused kernel moves, in elements.
#[track_caller]
fn check(control: &str, kernels: &[&str]) -> Vec<u64> {
    let folder = Folder::program(&format!("{HEAD}{control}"));
    let moved = BACKENDS.map(|backend| {
        let (_, expected) = folder.results(&["--backend", backend]);
        let (report, outputs) = folder.results(&["--backend", backend, "--fuse"]);
        assert_eq!(names(&report), kernels, "on {backend}");
        assert!(outputs == expected, "on {backend}");
        report["kernels"].as_array().unwrap().iter().map(|it| it["bytes"].as_u64().unwrap() / 4000).collect::<Vec<_>>()
    });
    moved[0].clone()
}

#[test]
fn a_chain_into_a_reduction_stores_nothing() {
    let chain = "forall (v in a, x in t) next(v, x); forall (x in t, y in u) next(x, y);";
    assert_eq!(check(&format!("{chain} forall (y in u) add(y, total);"), &["next+next+add"]), [1]);
    assert_eq!(check(&format!("{chain} scan (y in u, s in c) add(y, s);"), &["next+next+add"]), [2]);
    check(&format!("{chain} forall (y in u) add(y, rows);"), &["next+next+add"]);
}

#[test]
fn a_loop_up_to_a_size_joins_a_reduction_if_it_is_short() {
    let steps = |bound| format!("forall (v in a, x in t) square(v, {bound}, x); forall (x in t) add(x, total);");
    check(&steps("SHORT"), &["square+add"]);
    check(&steps("LONG"), &["square", "add"]);
}

#[test]
fn what_can_be_seen_later_is_still_stored() {
    let chain = "forall (v in a, x in t, r in c) { next(v, x); next(x, r); }";
    assert_eq!(check(chain, &["next+next"]), [2]);
    assert_eq!(check(&format!("{chain} show(t);"), &["next+next"]), [3]);
    assert_eq!(check(&format!("{chain} forall (x in t, r in b) near(x, r);"), &["next+next", "near"]), [3, 2]);
    check(&format!("{chain} forall (r in c) add(r, total);"), &["next+next+add"]);
    // The second execution reads what the first left in `t`.
    assert_eq!(check("forall (v in a, x in t, r in c) { next(x, r); next(v, x); }", &["next+next"]), [4]);
}

#[test]
fn a_stream_that_is_saved_is_stored() {
    let folder = Folder::program(&format!("{HEAD}forall (v in a, x in t) {{ next(v, x); add(x, total); }}"));
    assert_eq!(names(&folder.run(&["--fuse", "--set", "a=2", "--save", "t=t.json"]).report()), ["next+add"]);
    assert_eq!(folder.read_json("t.json")[999], 7);
}

#[test]
fn a_call_that_reaches_what_another_writes_stays_apart() {
    check("forall (v in a, x in t, r in c) { next(v, x); near(x, r); }", &["next", "near"]);
    check("forall (v in a, r in b) { put(v, indexX(v), b); mix(v, r); }", &["put", "mix"]);
    check("forall (v in b, r in c) { next(v, r); put(r, indexX(v), b); }", &["next", "put"]);
    check("forall (v in a, r in c) next(v, r); forall (o in other) mix(7, o);", &["next", "mix"]);
    check("forall (v in a, x in t) { halve(v, x); add(x, total); }", &["halve", "add"]);
}

#[test]
fn a_gathered_stream_may_be_overwritten_by_the_next_call() {
    assert_eq!(check("forall (v in b, x in t) { near(v, x); mix(x, v); }", &["near+mix"]), [2]);
}

#[test]
fn fields_and_their_struct_are_one_element() {
    let fields = "forall (v in a, p in pairs, r in c) { next(v, p.left); mix(v, p.right); both(p, r); }";
    check(&format!("for (int i = 0; i < 3; i++) {{ {fields} }}"), &["next+mix+both"]);
}
