//! Which element of a stream a position names, and what is stored there.

use serde_json::json;

use crate::check;

#[test]
fn a_position_beyond_an_int_wraps_and_mirrors_by_its_value() {
    check(
        "extern in int ring<5>, tile<3,2>; extern in uint big; extern in long far; extern in double real;
         extern out int4 seen<1>;
         CODE procedure read(in int r<_> wrap, in int t<_,_> mirror, in uint u, in long l, in double d, out int4 s) {
             s = [r[u], r[l], r[d], t[[l, l + 2]]];
         }
         CONTROL forall (s in seen) read(ring, tile, big, far, real, s);",
        json!({
            "ring": [0, 1, 2, 3, 4], "tile": [[0, 1, 2], [10, 11, 12]],
            "big": 4_294_967_293_u32, "far": -5_000_000_003_i64, "real": -5_000_000_003.5,
        }),
        json!({"seen": [[3, 2, 1, 11]]}),
    );
}

#[test]
fn a_store_beyond_an_int_lands_only_under_wrap() {
    check(
        "extern in uint big; extern out int ring<5>, tile<5>;
         CODE procedure put(inout int r<_> wrap, out int t<_> mirror, in uint u) { r[u] -= 3; t[u] = 1; }
         CONTROL forall (i < 2) put(ring, tile, big);",
        json!({"big": 4_294_967_288_u32}),
        json!({"ring": [0, 0, 0, -6, 0], "tile": [0, 0, 0, 0, 0]}),
    );
}

#[test]
fn a_combining_writeback_in_place_mixes_with_other_stores() {
    check(
        "extern inout int own<3>;
         CODE procedure work(inplace int s<_>, in int i) { s[i] *= 10; writeback s += i<i>; writeback s max i<i>; }
         CONTROL forall (i < 3) work(own, i);",
        json!({"own": [1, 2, -3]}),
        json!({"own": [10, 21, 2]}),
    );
}

#[test]
fn a_dynamic_mask_in_place_leaves_the_other_components_to_other_positions() {
    check(
        "extern inout int3 shared<2>; extern inout int single<2>;
         CODE procedure work(inplace int3 s<_>, inplace int t<_>, in int i) {
             bool3 mine = [0, 1, 2] == i % 2;
             s[i / 2]:mine = i + 1;
             bool first = i == 0;
             t[i]:first = 5;
         }
         CONTROL forall (i < 4) work(shared, single, i);",
        json!({"shared": [[9, 9, 9], [9, 9, 9]], "single": [9, 9]}),
        json!({"shared": [[1, 2, 9], [3, 4, 9]], "single": [5, 9]}),
    );
}

#[test]
fn a_kernel_keeps_the_order_of_stores_to_an_element_and_to_its_field() {
    check(
        "struct { int a, b; } pair; extern out pair pairs<2>;
         CODE CONTROL forall (i < 2) { pair whole = {1, 2}; pairs[i].a = 7; pairs[i] = whole; pairs.b[i] = i; }",
        json!({}),
        json!({"pairs": [{"a": 1, "b": 0}, {"a": 1, "b": 1}]}),
    );
}
