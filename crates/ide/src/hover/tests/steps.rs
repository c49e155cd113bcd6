//! Hovers in kernels that stand in a `forall`, and in procedures of steps.

use super::{check, with_cursor};

const STEPS: &str = "
PROGRAM p;
INTERFACE extern inout float A<W,H>, K<N>;
CODE
procedure add(in float e, reduce float s) { s += e; }
procedure own(inplace float s<_> wrap, in float t<_>, in int i) { s[i] *= t[i]; }
// Halves a stream.
steps halve(inout float fine<n>) {
    intern float coarse<(n / 2)>;
    forall (i < n / 2) own(coarse, fine, i);
}
CONTROL
scan y reverse (a in A, b in A) add(a, b);
forall (a in A) a = K[0];
halve(K);
sort(K);
print(\"first\", K[0]);
";

fn at(marked: &str) -> String {
    with_cursor(STEPS, marked)
}

#[test]
fn the_words_say_what_they_mean_in_their_places() {
    check(&at("$0inplace"), &["Reads see this position's own stores…"]);
    check(&at("$0wrap"), &["A read or a store that passes one edge…"]);
    check(&at("$0steps"), &["Declares a procedure of steps…"]);
    check(&at("$0intern"), &["Declares a local stream…"]);
    check(&at("i $0< n"), &["A counter…"]);
    check(&at("scan $0y"), &["Scans each column by itself."]);
    check(&at("$0reverse"), &["Starts the scan from the other end."]);
    check(&at("$0sort"), &["`sort(K, A, B)` puts…"]);
    check(&at("$0print"), &["Writes one line…"]);
    check(&at("$0*= t"), &["Short for…", "Stores in the stream…"]);
}

#[test]
fn streams_say_what_their_reads_see_and_who_uses_them() {
    check(&at("$0t[i]"), &["in float t<_>", "A read past an edge gives the element on the edge."]);
    check(&at("$0s[i]"), &["inplace float s<_> wrap", "Reads see this position's own stores…"]);
    check(&at("$0fine, i"), &["inout float fine<n>", "The caller's stream itself, not a copy."]);
    check(&at("$0coarse, fine"), &["intern float coarse<(n / 2)>", "A local stream. It starts as zero…"]);
    let users = "Read by `forall`, `halve`, `sort` and `print`. Written by `halve` and `sort`.";
    check(&at("sort($0K"), &["extern inout float K<N>", "An input and an output…", users, "On wgpu…", "buffer…"]);
}

#[test]
fn counters_and_steps_show_their_declarations() {
    check(&at("fine, $0i)"), &["int i < n / 2"]);
    check(&at("$0halve(K"), &["steps halve(inout float fine<n>)", "Halves a stream."]);
}
