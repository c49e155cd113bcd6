//! The corners of borders, stores, assertions and procedures of steps.

use serde_json::json;

use crate::check;
use crate::common::{BACKENDS, Folder};

#[test]
fn borders_hold_for_the_farthest_positions() {
    let far: [i64; 9] = [-(1 << 31), -2_000_000_001, -8, -1, 0, 5, 13, 2_000_000_001, (1 << 31) - 1];
    for size in [1, 2, 4, 7] {
        let period = (2 * (size - 1)).max(1);
        let wrap = |at: i64| at.rem_euclid(size) + 1;
        let mirror = |at: i64| at.rem_euclid(period).min(period - at.rem_euclid(period)) + 1;
        let zero = |at: i64| if (0..size).contains(&at) { at + 1 } else { 0 };
        let gathered = |x: i64| [mirror(x + 2147483647), mirror(x - 2147483647), zero(x + 2147483647), zero(x - 1)];
        check(
            "extern in int S<N>, at<M>; extern out int3 read<M>; extern out int4 near<N>; CODE
             procedure wrapped(in int s<_> wrap, in int i, out int r) { r = s[i]; }
             procedure mirrored(in int s<_> mirror, in int i, out int r) { r = s[i]; }
             procedure padded(in int s<_> zero, in int i, out int r) { r = s[i]; }
             CONTROL
             forall (i in at, r in read) r = [wrapped(S, i), mirrored(S, i), padded(S, i)];
             forall (s in S, n in near) {
                 gather s mirror: a<2147483647>, b<-2147483647>;
                 gather s zero: c<2147483647>, d<-1>;
                 n = [a, b, c, d];
             }",
            json!({"S": (1..=size).collect::<Vec<_>>(), "at": far}),
            json!({"read": far.map(|at| [wrap(at), mirror(at), zero(at)]), "near": (0..size).map(gathered).collect::<Vec<_>>()}),
        );
    }
}

#[test]
fn indices_from_data_choose_the_part_of_a_stored_element() {
    check(
        "struct { int3 v[2]; int n; } Inner; struct { Inner parts[3]; } Cell;
         extern inout Cell cells<2>; extern in int4 orders<N>; extern out int seen<N>; CODE
         procedure follow(inplace Cell c<_>, in int4 o, out int r) {
             c[o.x].parts[o.y].v[o.z][o.w] = 7;
             r = c[o.x].parts[o.y].v[o.z][o.w];
         }
         CONTROL
         forall (o in orders, s in seen) follow(cells, o, s);
         forall (o in orders) cells[o.x].parts[o.y].n += 1;",
        json!({
            "cells": vec![json!({"parts": vec![json!({"v": [[0, 0, 0], [0, 0, 0]], "n": 0}); 3]}); 2],
            "orders": [[0, 2, 1, 0], [1, 0, 0, 2], [1, 0, 1, 1], [2, 1, 0, 0], [0, 3, 0, 0], [0, 1, 0, -1]],
        }),
        json!({"seen": [7, 7, 7, 0, 0, 0], "cells": [
            {"parts": [{"v": [[0, 0, 0], [0, 0, 0]], "n": 0}, {"v": [[0, 0, 0], [0, 0, 0]], "n": 1}, {"v": [[0, 0, 0], [7, 0, 0]], "n": 1}]},
            {"parts": [{"v": [[0, 0, 7], [0, 7, 0]], "n": 2}, {"v": [[0, 0, 0], [0, 0, 0]], "n": 0}, {"v": [[0, 0, 0], [0, 0, 0]], "n": 0}]},
        ]}),
    );
}

#[test]
fn a_position_that_fails_does_nothing_more_wherever_the_assertion_stands() {
    let code = "procedure half(in int v, out int r) #HINT(never_inline) { assert(v % 2 == 0, \"odd\", v); r = v / 2; }
                procedure noisy(in int v, out int r) #HINT(never_inline) { print(\"after\"); r = v; }";
    for body in [
        "s = half(s) + noisy(s);",
        "print(\"after\", half(s));",
        "assert(half(s) < 0, \"after\");",
        "if (half(s) > 0) print(\"after\"); else print(\"after\");",
        "while (half(s) >= 0) print(\"after\");",
        "for (int i = 0; i < 9; i++) { for (int j = 0; j < s; j++) { if (j < 2) continue; s = half(s); } print(\"after\"); }",
        "for (int i = 0; i < s; i += half(s)) if (i > 0) print(\"after\");",
        "s = s > 0 ? half(s) : 0;",
    ] {
        let folder = Folder::program(&format!(
            "//@ S = 3\nPROGRAM p; INTERFACE extern inout int S<5>; CODE {code} CONTROL
             forall (s in S) {{ {body} print(\"after\"); }} print(\"after\");"
        ));
        for backend in BACKENDS {
            let outcome = folder.run(&["--backend", backend, "--timeout", "60"]);
            let message = outcome.error("assert")["message"].clone();
            assert!(message.as_str().unwrap().contains("odd 3"), "{body} on {backend}: {message}");
            assert_eq!(outcome.json()["printed_count"], 0, "{body} on {backend}");
        }
    }
}

#[test]
fn a_cycle_that_calls_itself_twice_is_expanded_once_for_each_level() {
    let program = |rounds: &str| {
        format!(
            "extern inout int S<N>, visits; CODE
             steps cycle(inout int s<n>, inout int visits) {{
                 visits++;
                 if (n == 1) return;
                 intern int fewer<(n - 1)>;
                 if ({rounds}) {{ cycle(fewer, visits); cycle(fewer, visits); }}
             }}
             CONTROL cycle(S, visits);"
        )
    };
    check(&program("true"), json!({"S": vec![0; 6], "visits": 0}), json!({"visits": 63}));
    // Written out, these would be 2^60 calls.
    check(&program("visits < 0"), json!({"S": vec![0; 60], "visits": 0}), json!({"visits": 1}));
}

#[test]
fn local_streams_of_open_calls_stay_apart_and_start_as_zero() {
    check(
        "extern inout int S<3>; CODE
         steps inner(inout int s<n>) { intern int t<n>; forall (e in s, x in t) { x += 100; e += x; } }
         steps outer(inout int s<n>) {
             intern int t<n>, u<n>;
             forall (i < 2) t[i] = i + 1;
             inner(u);
             inner(s);
             forall (e in s, x in t, y in u) e += x + 10 * y;
         }
         CONTROL outer(S); inner(S); outer(S);",
        json!({"S": [0, 0, 0]}),
        json!({"S": [2302, 2304, 2300]}),
    );
}

#[test]
fn a_kernel_in_a_forall_that_replaces_its_element_fuses_without_a_store() {
    let is_stored = |body: &str| {
        let folder = Folder::program(&format!(
            "//@ A = x\n//@ steps 2\nPROGRAM p; INTERFACE extern in int A<4>; extern out int total; intern int T<4>; CODE
             import \"std/reduce.cgish\"; procedure set(in int v, out int r) {{ r = v; }} CONTROL
             forall (a in A, t in T) {{ {body} }} forall (t in T) sum(t, total);"
        ));
        let (_, outputs) = folder.results(&["--backend", "cpu", "--fuse"]);
        assert_eq!(outputs, folder.results(&["--backend", "cpu"]).1, "{body}");
        folder.cgis(&["emit", "p.cgis", "--target", "wgsl", "--fuse"]).stdout.contains("var<storage, read_write> T_")
    };
    for body in ["t = a;", "if (a > 1) t = a; else t = 1;", "int k = a; set(k, t); t += 1;"] {
        assert!(!is_stored(body), "{body}");
    }
    for body in
        ["t += a;", "if (a > 1) t = a;", "if (a == 0) return; t = a;", "for (int i = 0; i < a; i++) t += 1; t = t + 1;"]
    {
        assert!(is_stored(body), "{body}");
    }
}

#[test]
fn an_index_may_hold_a_call_wherever_its_place_is_checked_twice() {
    check(
        "extern in int S<3>; extern out int2 reduced, passed; extern out int2 bumped<3>; CODE
         procedure add(in int e, reduce int s) { s += e; }
         procedure same(in int a, out int b) { b = a; }
         steps count(inout int n) { n++; }
         CONTROL
         forall (e in S) add(e, reduced[same(1)]);
         forall (e in S, b in bumped) b[same(e % 2)] += e;
         for (int i = 0; i < 3; i++) count(passed[same(i % 2)]);",
        json!({"S": [1, 2, 4]}),
        json!({"reduced": [0, 7], "bumped": [[0, 1], [2, 0], [4, 0]], "passed": [2, 1]}),
    );
}
