//! Scans along each axis and in both directions, with a join whose order matters.

use super::*;

const THEN: &str = "procedure then(in uint2 e, reduce uint2 s) { s = [s.x * (e.x | 0x1), s.y * (e.x | 0x1) + e.y]; }";

/// Noise for a stream of `uint2`s whose first components are odd, so that their products never come to zero.
fn factors(extents: &[u32]) -> Vec<Bits> {
    noise(2 * extents.iter().product::<u32>(), 1 << 32).iter().map(|bits| bits | 1).collect()
}

fn spelt(extents: &[u32]) -> String {
    extents.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}

/// A program that scans its first stream in each of these ways.
fn scans(extents: &[u32], ways: &[&str]) -> String {
    let shape = spelt(extents);
    let outputs: String = (0..ways.len()).map(|n| format!("extern out uint2 P{n}<{shape}>;")).collect();
    let steps = ways.iter().enumerate().map(|(n, way)| format!("scan {way} (s in S, p in P{n}) then(s, p);"));
    format!("extern in uint2 S<{shape}>; {outputs} CODE {THEN} CONTROL {}", steps.collect::<String>())
}

#[test]
fn every_axis_is_scanned_in_both_directions() {
    for extents in [[12, 7, 5], [5, 70, 3]] {
        let text = scans(&extents, &["x", "x reverse", "y", "y reverse", "z", "z reverse", "reverse"]);
        assert_agrees_everywhere(&text, &[factors(&extents)]);
    }
}

#[test]
fn long_lines_take_several_levels() {
    let gpu = Device::imitating(usize::MAX, u64::MAX);
    for (extents, axis) in [([5003, 3], "x"), ([9000, 2], "x"), ([3, 5003], "y"), ([40, 1100], "y"), ([1, 3000], "y")] {
        let text = scans(&extents, &[axis, &format!("{axis} reverse")]);
        assert_agrees(&[&DEVICE, &gpu], &text, &[factors(&extents)]);
    }
}

#[test]
fn a_stream_with_a_format_is_scanned_into_itself() {
    for (extents, way) in [([36, 9], "x reverse"), ([37, 9], "x"), ([7, 99], "y reverse")] {
        let text = format!(
            "extern inout int3 S<{}> : uint8;
             CODE procedure mix(in int3 e, reduce int3 s) {{ s ^= e; }}
             CONTROL scan {way} (s in S) mix(s, s);",
            spelt(&extents)
        );
        assert_agrees_everywhere(&text, &[noise(3 * extents[0] * extents[1], 256)]);
    }
}

#[test]
fn a_large_kernel_is_scanned_along_either_axis() {
    let text = "extern in int S<70,75>; extern out int Rows<70,75>, Columns<70,75>;
         CODE
         procedure halvings(in int n, out int count) { count = 0; for (int m = n; m > 1; m /= 2) count++; }
         procedure add(in int e, reduce int s) { s += e; }
         CONTROL
         scan x reverse (s in S, r in Rows) add(halvings(s), r);
         scan y (s in S, c in Columns) add(halvings(s), c);";
    assert_agrees(&[&DEVICE], text, &[noise(70 * 75, 1000)]);
}
