//! Launches that are large enough for several jobs, on one thread and on several.

use cgis_ir::Id;

use super::session;
use crate::fixture::words_in;
use crate::{MAX_PRINTED_LINES, Session};

/// What `look` sees after an execution, which must be the same on one thread as on three.
fn on_any_threads<T: PartialEq + Send>(text: &str, look: impl Fn(&mut Session) -> T + Sync) -> T {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(cgis_hir::STACK_SIZE);
        pool.build().unwrap().install(|| {
            let mut session = session(text);
            session.execute().unwrap();
            look(&mut session)
        })
    });
    assert!(one == three, "the threads matter in {text}");
    one
}

fn first_stream(session: &mut Session) -> Vec<u32> {
    words_in(session.read_stream(&Id::new(0).into()))
}

/// Scans the maps `t * 3 + n`, whose order matters, where `n` numbers the positions.
fn check_scan(extents: [usize; 3], axis: Option<usize>, is_reversed: bool) {
    let [x, y, z] = extents;
    let way = format!("{} {}", axis.map_or("", |axis| ["x", "y", "z"][axis]), if is_reversed { "reverse" } else { "" });
    let text = format!(
        "PROGRAM p; INTERFACE extern out int2 P<{x},{y},{z}>; intern int S<{x},{y},{z}>; \
         CODE procedure then(in int2 a, reduce int2 b) {{ b = [b.x * a.x, b.y * a.x + a.y]; }} \
         CONTROL scan {way} (e in S, p in P) then([3, indexX(e) + {x} * (indexY(e) + {y} * indexZ(e))], p);"
    );
    let (len, step) = axis.map_or((x * y * z, 1), |axis| (extents[axis], extents[..axis].iter().product()));
    let mut expected = vec![[1_u32, 0]; x * y * z];
    for number in (0..x * y * z).map(|number| if is_reversed { x * y * z - 1 - number } else { number }) {
        let [factor, offset] = match (is_reversed, number / step % len) {
            (false, 1..) => expected[number - step],
            (true, at) if at + 1 < len => expected[number + step],
            _ => [1, 0],
        };
        expected[number] = [factor.wrapping_mul(3), offset.wrapping_mul(3).wrapping_add(number as u32)];
    }
    assert!(on_any_threads(&text, first_stream) == expected.concat(), "{text}");
}

#[test]
fn scans_keep_their_order_however_they_are_cut() {
    let cases = [
        ([9, 5, 400], None),
        // Short lines, few long ones, and many long ones.
        ([5, 1900, 1], Some(0)),
        ([17_000, 2, 1], Some(0)),
        ([8300, 4, 2], Some(0)),
        // Narrow strips, uneven ones, and many.
        ([3, 6001, 1], Some(1)),
        ([3, 7, 500], Some(1)),
        ([301, 130, 1], Some(1)),
        ([61, 31, 39], Some(2)),
        ([4, 1, 3], Some(1)),
    ];
    for (extents, axis) in cases {
        check_scan(extents, axis, false);
        check_scan(extents, axis, true);
    }
}

#[test]
fn float_scans_round_alike() {
    let text = "PROGRAM p; INTERFACE extern out float P<3,12000>; intern float S<3,12000>; \
        CODE procedure add(in float a, reduce float b) { b += a; } CONTROL scan y (e in S, p in P) add(0.1, p);";
    let last = f32::from_bits(on_any_threads(text, first_stream)[35_999]);
    assert!((last - 1200.0).abs() < 0.01, "{last}");
}

#[test]
fn the_first_lines_are_kept() {
    let text = "PROGRAM p; INTERFACE CODE CONTROL forall (i < 5000) for (int j = 0; j < i % 16; j++) print(j);";
    let printed = on_any_threads(text, Session::take_printed);
    let all: Vec<(u32, u64)> = (0..5000).flat_map(|i| (0..i % 16).map(move |j| (i, j.into()))).collect();
    let kept = printed.lines.iter().map(|line| match &line.parts[..] {
        [crate::LinePart::Value(j)] => (line.element.as_ref().unwrap()[0], j.components()[0]),
        parts => panic!("{parts:?}"),
    });
    assert_eq!(kept.collect::<Vec<_>>(), all[..MAX_PRINTED_LINES]);
    assert_eq!(printed.count, all.len() as u64);
}
