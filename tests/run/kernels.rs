//! What one call does.

use serde_json::json;

use crate::check;
use crate::common::Folder;

#[test]
fn gathers_see_the_stream_as_it_was_and_stop_at_its_border() {
    check(
        "extern inout int row<N>;
         CODE procedure rise(inout int here) { gather here: next<1>; here = next - here; }
         CONTROL forall (r in row) rise(r);",
        json!({"row": [1, 4, 9, 16, 25]}),
        json!({"row": [3, 5, 7, 9, 0]}),
    );
}

#[test]
fn a_writeback_does_not_disturb_lookups_and_is_dropped_outside() {
    check(
        "extern in int from<M>; extern inout int table<N>;
         CODE procedure shift(in int at, inout int t<_>) { lookup t: v<at>; int to = at + 1; writeback t: v<to>; }
         CONTROL forall (f in from) shift(f, table);",
        json!({"from": [0, 1, 2, 3], "table": [10, 20, 30, 40]}),
        json!({"table": [10, 10, 20, 30]}),
    );
}

#[test]
fn fields_that_a_call_leaves_alone_keep_their_values() {
    check(
        "struct { float3 place; bool2 flags; int hits; } probe; extern inout probe probes<N>;
         CODE procedure hit(inout probe p) { if (p.flags.y) p.hits += 1; }
         CONTROL forall (p in probes) hit(p);",
        json!({"probes": [{"place": [1, 2, 3], "flags": [false, true], "hits": 4}]}),
        json!({"probes": [{"place": [1.0, 2.0, 3.0], "flags": [false, true], "hits": 5}]}),
    );
}

#[test]
fn streams_of_one_group_do_not_disturb_each_other() {
    check(
        "extern in int2 pairs<N> : packing(3) RA; extern out float halves<N> : packing(3) G;
         CODE procedure half(in int2 p, out float h) { gather p: before<-1>; h = (p.x + before.y) * 0.5; }
         CONTROL forall (p in pairs, h in halves) half(p, h);",
        json!({"pairs": [[1, 2], [3, 4], [5, 6]]}),
        json!({"halves": [1.5, 2.5, 4.5]}),
    );
}

#[test]
fn a_converted_branch_neither_calls_nor_loops_on_the_side_not_taken() {
    check(
        "extern inout int n<N>;
         CODE
         procedure halvings(in int v, out int count) { count = 0; while (v != 1) { v = v / 2; count += 1; } }
         procedure k(inout int v) { if (v > 0) #HINT(force_conversion) halvings(v, v); else #HINT(force_conversion) v = -1; }
         CONTROL forall (v in n) k(v);",
        json!({"n": [8, 0, 1]}),
        json!({"n": [3, -1, 0]}),
    );
}

#[test]
fn constants_that_wgsl_refuses_still_run() {
    check(
        "extern in int n<N>; extern out int shifted<N>; extern out bool below<N>;
         CODE procedure k(in int v, out int s, out bool b) { s = (v << 33) + (1 << 31); b = v < 1.0 / 0.0; }
         CONTROL forall (v in n, s in shifted, b in below) k(v, s, b);",
        json!({"n": [3]}),
        json!({"shifted": [-2_147_483_642], "below": [true]}),
    );
}

#[test]
fn an_endless_loop_is_given_up_on_at_its_line() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern inout int n<N,N>;
         CODE procedure spin(inout int v) {
             while (v != 0) v = v * 3;
         }
         CONTROL forall (v in n) spin(v);",
    );
    // Making up the input counts towards the time-out, so the short one gets few elements.
    assert_eq!(folder.run(&["--set", "N=16", "--backend", "cpu", "--timeout", "0.5"]).error("timeout")["line"], 3);
    let outcome = folder.run(&["--set", "N=512", "--backend", "wgpu", "--timeout", "3"]);
    // Mesa 22 ends the loop by itself, which must be noticed.
    if outcome.stdout.contains("(Mesa 22.") {
        outcome.error("device");
    } else {
        assert_eq!(outcome.error("timeout")["line"], 3);
    }
}
