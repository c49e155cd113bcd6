//! Values that a shader has to spell out: formats, 64-bit types and large arrays.

use serde_json::json;

use crate::check;
use crate::common::Folder;

#[test]
fn a_stencil_on_pixels_of_three_bytes_crosses_words_and_rows() {
    check(
        "extern inout int3 photo<W,H> : uint8;
         CODE procedure sharpen(inout int3 p) { gather p: left<-1,0>; p = 2 * p - left; }
         CONTROL forall (p in photo) sharpen(p);",
        json!({"photo": [[[1, 2, 3], [200, 1, 5], [9, 9, 9]], [[7, 0, 255], [8, 100, 0], [10, 20, 30]]]}),
        json!({"photo": [[[1, 2, 3], [255, 0, 7], [0, 17, 13]], [[7, 0, 255], [9, 200, 0], [12, 0, 60]]]}),
    );
}

#[test]
fn white_is_exactly_one_even_inside_a_difference() {
    check(
        "extern in float light<N> : unorm8; extern in float deep<N> : unorm16; extern out float2 dark<N>;
         CODE procedure invert(in float a, in float b, out float2 d) { d = [1 - a, 1 - b]; }
         CONTROL forall (a in light, b in deep, d in dark) invert(a, b, d);",
        json!({"light": [1, 0], "deep": [1, 0]}),
        json!({"dark": [[0.0, 0.0], [1.0, 1.0]]}),
    );
}

#[test]
fn a_double_that_passes_through_a_float_is_rounded() {
    check(
        "extern inout double values<N>;
         CODE procedure shorten(inout double v) { float single = v; v = single; }
         CONTROL forall (v in values) shorten(v);",
        json!({"values": [16_777_217.0]}),
        json!({"values": [16_777_216.0]}),
    );
}

#[test]
fn doubles_between_words_of_the_scalars_are_read_and_written() {
    check(
        "extern in int count; extern in double rate; extern in double values<N>; extern inout double total;
         extern out double twice;
         CODE procedure add(in double v, reduce double sum) { sum += v; }
         CONTROL forall (v in values) add(v * rate + count, total); twice = 2 * total;",
        json!({"total": 0, "count": 1, "rate": 4_294_967_297.0, "values": [1, 2]}),
        json!({"total": 12_884_901_893.0, "twice": 25_769_803_786.0}),
    );
}

#[test]
fn combining_writebacks_skip_a_nan() {
    check(
        "extern in float samples<N>; extern inout float low<1>; extern inout double high<1>;
         CODE
         procedure note(in float s, inout float l<_>, inout double h<_>) {
             float single = s == 0 ? 0.0 / 0.0 : s;
             double wide = single;
             int at = 0;
             writeback l min single<at>;
             writeback h max wide<at>;
         }
         CONTROL forall (s in samples) note(s, low, high);",
        json!({"samples": [3, 0, 9, 2, 0], "low": [5], "high": [5]}),
        json!({"low": [2.0], "high": [9.0]}),
    );
}

/// The message with which wgpu refuses a program for a limit.
fn refusal(program: &str) -> String {
    let error = Folder::program(&format!("PROGRAM p; INTERFACE {program}")).run(&["--backend", "wgpu"]).error("limit");
    error["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_reduction_of_thousands_of_components_is_refused_before_it_is_compiled() {
    let message = refusal(
        "intern int votes[2000]<8>; extern out int total[2000];
         CODE procedure last(in int next[2000], reduce int kept[2000]) { kept = next; }
         CONTROL forall (v in votes) last(v, total);",
    );
    assert!(message.contains("the shader of `last` would load and store"), "{message}");
}

#[test]
fn local_arrays_beyond_a_threads_memory_are_refused() {
    let message = refusal(
        "extern out int keys<8>;
         CODE
         procedure mix(in int k, out int r) {
             long a[4096] = 0, b[4096] = 0, c[4096] = 0;
             a[k] = 1, b[k + 1] = 2, c[k + 2] = 3;
             r = a[2 * k] + b[3 * k] + c[4 * k];
         }
         CONTROL forall (k in keys) mix(indexX(k), k);",
    );
    assert!(message.contains("the arrays of `mix` take 98304 bytes in each thread"), "{message}");
}

#[test]
fn a_long_among_ints_in_a_packing_group_takes_no_combining_writebacks() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern inout int counts<4> : packing(1) R; extern inout long sums<4> : packing(1) G;
         intern int at<9>;
         CODE procedure drop(in int a, inout long s<_>) { long one = 1; writeback s += one<a>; }
         CONTROL forall (a in at) drop(a, sums);",
    );
    let error = folder.run(&["--backend", "wgpu"]).error("device");
    assert!(error["message"].as_str().unwrap().contains("no combining writebacks to `sums`"), "{error}");
}
