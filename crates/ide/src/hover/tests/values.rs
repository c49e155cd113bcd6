//! Hovers over arrays, matrices, 64-bit types and formats, and a program that the other features share.

use super::{check, with_cursor};

/// A sound program with each kind of value.
pub(crate) const VALUES: &str = "
PROGRAM p;
INTERFACE
const int TAPS = 3, LAST = TAPS - 1;
struct { float2 corners[TAPS]; long id; } Shape;
extern in float weights[TAPS], Shares[9]<4>;
extern inout float3 Photo<4> : unorm8;
extern inout Shape Shapes[2]<4>;
CODE
procedure work(in float w[TAPS], in float shares[9], inout Shape s[2], inout float3 colour) {
    const int twice = 2 * TAPS;
    float2x2 turn = {{0, -1}, {1, 0}};
    double sum = w[LAST] + shares[twice];
    s[0].corners[1] = turn \\ s[1].corners[0];
    colour.x max= sum + double(s[0].id);
}
CONTROL
forall (f in Shares, s in Shapes, c in Photo) work(weights, f, s, c);
";

/// [`VALUES`] with the cursor where `marked` has it.
pub(crate) fn at(marked: &str) -> String {
    with_cursor(VALUES, marked)
}

#[test]
fn declarations_show_their_lengths() {
    check(&at("s[0].$0corners"), &["float2 corners[TAPS]"]);
    check(&at("weights, $0f"), &["float f[9] in Shares"]);
    check(&at("w[$0LAST]"), &["const int LAST = TAPS - 1", "Its value is `2`."]);
    check(&at("[$0twice]"), &["const int twice = 2 * TAPS", "Its value is `6`."]);
    check(&at("s[1].corners$0[0]"), &["float2"]);
}

#[test]
fn words_that_are_not_reserved_have_their_meaning() {
    check(&at("$0double sum"), &["A 64-bit floating-point number."]);
    check(&at("$0double("), &["double", "A 64-bit floating-point number."]);
    check(&at("$0float2x2"), &["A matrix of 2 rows, each a `float2`…"]);
    check(&at("$0unorm8"), &["Stores each `float` in one byte…"]);
    check(&at("$0max="), &["Short for `a = a max (b)`…"]);
    check(&at("$0const int twice"), &["Names a value that cannot be written…"]);
}

#[test]
fn a_stream_shows_its_format_and_its_planes() {
    check(
        &at("c in $0Photo"),
        &[
            "extern inout float3 Photo<4> : unorm8",
            "An input and an output. 4 elements of 3 bytes, 12 bytes in all. Every store rounds to `unorm8`.",
            "Read by `work`. Written by `work`.",
            "On wgpu it has a buffer to itself.",
            "buffer Photo <4>, unorm8\n┌─ +0 ──── +1 ──── +2 ──┐…",
        ],
    );
    check(
        &at("f in $0Shares"),
        &[
            "extern in float Shares[9]<4>",
            "An input, which the host sets. 4 elements of 36 bytes, 144 bytes in all.",
            "Read by `work`. Written by no step.",
            "On wgpu it has a buffer to itself. A plane holds…",
            "buffer Shares <4>, 9 planes\n┌─ +0 ──────┐\n│ Shares[0] │\n└───────────┘",
        ],
    );
}
