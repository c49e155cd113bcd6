//! Stores to parts of elements, and streams that are taken in place.

use std::time::Duration;

use super::*;

#[test]
fn positions_that_store_to_different_components_leave_each_other_alone() {
    let types =
        [("int2", ""), ("int4", ""), ("long2", ""), ("int4", ": uint8"), ("int3", ": uint8"), ("int4", ": int16")];
    for (ty, format) in types {
        let text = format!(
            "extern inout {ty} S<501> {format};
             CODE CONTROL forall (part < 2, i < 501) if (part == 0) S[i].x = i % 100; else if (i % 3 != 0) S[i].y = 7;"
        );
        let width: u32 = ty[ty.len() - 1..].parse().unwrap();
        assert_agrees_everywhere(&text, &[noise(501 * width, 100)]);
    }
}

#[test]
fn sums_of_floats_share_a_buffer_with_other_stores() {
    for hint in ["", "#HINT(private_bins=2)", "#HINT(tile=3)"] {
        for (other, store) in [("float", "+="), ("float", "max="), ("int", "+=")] {
            let text = format!(
                "extern in int Keys<700>; extern inout float A<9>, B<9>;
                 extern inout {other} Others<400> : packing(1) R; extern inout float3 Sums<400> : packing(1) GBA;
                 CODE CONTROL forall (k in Keys) {hint} {{
                     Sums[k % 410] += [k, 1, -0.25];
                     Others[k % 7] {store} k;
                     A[k % 9] += 1, B[k % 8] min= -k;
                 }}"
            );
            assert_agrees_everywhere(&text, &[noise(700, 1000)]);
        }
    }
}

#[test]
fn an_index_chooses_the_plane_that_is_stored_to() {
    let text = "extern in int Keys<700>; extern inout int2 Bins[9]<40>;
         CODE CONTROL forall (k in Keys) { Bins[k % 40][k % 11].y += k; }";
    assert_agrees_everywhere(text, &[noise(700, 1000), noise(40 * 18, 100)]);
}

#[test]
fn a_position_reads_its_own_stores_in_place() {
    for (ty, width) in [("int2", 2), ("int3", 3), ("long2", 2)] {
        let text = format!(
            "extern inout {ty} S<33,20>;
             CODE procedure sweep(inplace {ty} s<_,h>, in int x) {{
                 for (int y = 1; y < h; y++) {{
                     const int before = int(s[x, y].x);
                     s[x, y].x = (s[x, y - 1].x + before) % 100;
                     s[x, y].y = (s[x, y].x + 3 * before) % 100;
                 }}
             }}
             CONTROL forall (x < 33) sweep(S, x);"
        );
        assert_agrees_everywhere(&text, &[noise(33 * 20 * width, 100)]);
    }
}

/// The launches before the long one are undone with it, and must run again exactly once.
#[test]
fn a_guarded_wavefront_survives_a_launch_that_spends_its_budget() {
    for between in ["", "forall (i < 1) T[0] += 1;", "forall (r in R) r = 5 * r + 1;", "swap(R, T);"] {
        let program = program(&format!(
            "extern out int T<8>, R<8>;
             CODE procedure wave(inplace int t<_>, in int r<_>, in int i, in int rounds) {{
                 for (int left = rounds; left != 0; left--) t[i] = 3 * t[i] + r[i] + left;
             }}
             CONTROL for (int w = 0; w < 8; w++) {{
                 forall (i < w + 1) wave(T, R, i, w == 5 ? 20000 : w);
                 {between}
             }}"
        ));
        let [expected, actual] = [&*CPU, &*DEVICE].map(|device| {
            let mut session = start(device, &program).unwrap();
            session.set_guard(Some(Duration::from_secs(60)));
            session.execute().unwrap();
            let table = session.read_stream(&cgis_ir::StreamId::new(0).into()).unwrap();
            (table, session.finish().unwrap().kernels.iter().map(|time| time.launches).collect::<Vec<_>>())
        });
        assert_eq!(actual, expected, "{between}");
    }
}
