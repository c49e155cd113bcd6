//! What only large streams or real GPUs bring about: windows, pools, tilings and limits.

use cgis_ir::BinaryOp::{RotateLeft, RotateRight};

use super::*;
use crate::fixture::DEVICE;

/// A program for a device that gets the shaders of a real GPU.
fn on(slots: usize, binding_bytes: u64) -> Build {
    Build { device: Some(Device::imitating(slots, binding_bytes)), ..Build::default() }
}

fn refusal(b: &Build) -> String {
    let error =
        Session::new(b.device.as_ref().unwrap_or(&DEVICE), Arc::new(b.program.clone()), &b.sizes).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Limit);
    error.message
}

/// Adds two neighbours to each cell, and then folds and scans the cells.
fn check_stencil_sum_and_scan(mut b: Build, [width, height]: [u32; 2]) {
    let shape = b.shape(&[width, height]);
    let [cells, prefixes] = ["cells", "prefixes"].map(|name| b.stream(name, INT, &shape));
    let total = b.scalar("total", INT);
    b.map(&shape, vec![Element(cells.clone()), Stream(cells.clone())], |c| {
        let (cell, near) = (c.param(Flow::InOut, "cell", INT), c.stream(Flow::In, INT, 2));
        let both = c.binary(c.gather(near, &[0, -1], false), Add, c.gather(near, &[1, 2], true));
        vec![c.set(cell, c.binary(c.get(cell), Add, both))]
    });
    for target in
        [FoldTarget::Scalar(total.clone()), FoldTarget::Prefixes(prefixes.clone(), cgis_ir::Direction::default())]
    {
        b.fold(&cells, target, |c, sum, next| c.binary(c.get(sum), Add, c.get(next)));
    }
    let old = noise(width * height);
    let (at, mut sum) = (|x: u32, y: u32| old[(y * width + x) as usize], 0u32);
    let expected = (0..width * height).map(|i| {
        let (x, y) = (i % width, i / width);
        let near = at(x, y.saturating_sub(1)).wrapping_add(at((x + 1) % width, (y + 2) % height));
        sum = sum.wrapping_add(at(x, y)).wrapping_add(near);
        sum
    });
    let expected: Vec<u32> = expected.collect();
    let mut session = b.run(&[(&cells, &old)]);
    assert!(words_in(session.read_stream(&prefixes)) == expected, "{width} × {height}");
    assert_eq!(words_in(session.read_scalar(&total)), [sum]);
}

#[test]
fn columns_and_long_runs_cover_a_ragged_domain() {
    check_stencil_sum_and_scan(on(usize::MAX, u64::MAX), [2052, 2051]);
}

#[test]
fn gathers_folds_and_scans_reach_across_windows() {
    check_stencil_sum_and_scan(on(16, 5000), [61, 67]);
}

#[test]
fn leaves_are_exchanged_between_windows_of_different_lengths() {
    let mut b = on(16, 1024);
    let shape = b.shape(&[700]);
    let [alone, first, second] = ["alone", "first", "second"].map(|name| b.stream(name, INT, &shape));
    for (view, channels) in [(&first, 1), (&second, 2)] {
        let channels = cgis_ir::Channels(channels);
        b.program.streams[view.global].packing = cgis_ir::Packing::Fixed { group: Some(1), channels };
    }
    b.control(StepKind::Swap(alone.clone(), second.clone()));
    b.control(StepKind::Swap(first.clone(), second.clone()));
    let words = noise(2100);
    let mut session = b.run(&[(&alone, &words[..700]), (&first, &words[700..1400]), (&second, &words[1400..])]);
    let after = [first, second, alone].map(|view| words_in(session.read_stream(&view)));
    assert_eq!(after.concat(), words);
}

/// Adds each of `count` streams of 100 elements to the next.
fn chain(b: &mut Build, count: usize) -> Vec<StreamView> {
    let shape = b.shape(&[100]);
    let streams: Vec<_> = (0..count).map(|_| b.stream("link", INT, &shape)).collect();
    b.map(&shape, streams.iter().cloned().map(Element).collect(), |c| {
        let links: Vec<_> = streams.iter().map(|_| c.param(Flow::InOut, "link", INT)).collect();
        links.windows(2).map(|pair| c.set(pair[1], c.binary(c.get(pair[0]), Add, c.get(pair[1])))).collect()
    });
    streams
}

#[test]
fn streams_share_as_many_pools_as_they_need() {
    let mut b = on(8, 1700);
    let (streams, words) = (chain(&mut b, 20), noise(100));
    let mut session = b.run(&streams.iter().map(|view| (view, &words[..])).collect::<Vec<_>>());
    for (times, view) in (1..).zip(&streams) {
        assert!(words_in(session.read_stream(view)).into_iter().eq(words.iter().map(|word| word.wrapping_mul(times))));
    }
}

#[test]
fn large_tiles_cover_a_ragged_product() {
    for [terms, rows, columns] in [[19, 1000, 1028], [32, 1024, 1024]] {
        let mut b = on(usize::MAX, u64::MAX);
        let shapes = [[terms, rows], [columns, terms], [columns, rows]].map(|sizes| b.shape(&sizes));
        let [left, right, result] = shapes.map(|shape| b.stream("m", Vector::FLOAT, &shape));
        b.step(Work::Product { left: left.global, right: right.global, result: result.global });
        let [x, y] = [rows, columns].map(|n| noise(terms * n).iter().map(|word| (word % 7) as f32).collect::<Vec<_>>());
        let mut session = b.run(&[(&left, bytemuck::cast_slice(&x)), (&right, bytemuck::cast_slice(&y))]);
        for (i, word) in (0..).zip(words_in(session.read_stream(&result))).step_by(7) {
            let term = |k| x[(i / columns * terms + k) as usize] * y[(k * columns + i % columns) as usize];
            assert_eq!(f32::from_bits(word), (0..terms).map(term).sum::<f32>(), "{i}");
        }
    }
}

#[test]
fn rotations_by_data_take_any_count() {
    let (words, counts) = (noise(200), (0..200u32).map(|count| count.wrapping_sub(100)).collect::<Vec<_>>());
    for op in [RotateLeft, RotateRight] {
        let turn = if op == RotateLeft { u32::rotate_left } else { u32::rotate_right };
        let mut b = on(usize::MAX, u64::MAX);
        let shape = b.shape(&[200]);
        let [values, by] = ["values", "by"].map(|name| b.stream(name, INT, &shape));
        b.map(&shape, vec![Element(values.clone()), Element(by.clone())], |c| {
            let (value, count) = (c.param(Flow::InOut, "value", INT), c.param(Flow::In, "count", INT));
            vec![c.set(value, c.binary(c.get(value), op, c.get(count)))]
        });
        let turned = words_in(b.run(&[(&values, &words), (&by, &counts)]).read_stream(&values));
        assert!(turned.into_iter().eq(words.iter().zip(&counts).map(|(&word, &count)| turn(word, count))));
    }
}

#[test]
fn short_launches_are_all_counted_and_stay_in_order() {
    let mut b = Build::default();
    let shape = b.shape(&[1]);
    let value = b.stream("value", INT, &shape);
    for op in [Add, Multiply] {
        b.map(&shape, vec![Element(value.clone())], |c| {
            let n = c.param(Flow::InOut, "n", INT);
            vec![c.set(n, c.binary(c.get(n), op, c.int(3)))]
        });
    }
    let mut session = b.start(&[]);
    (0..700).for_each(|_| session.execute().unwrap());
    let timings = session.finish().unwrap();
    assert!(timings.kernels.iter().all(|time| time.launches == 700 && time.ms > 0.0), "{timings:?}");
    assert_eq!(words_in(session.read_stream(&value)), [(0..700).fold(0u32, |n, _| n.wrapping_add(3).wrapping_mul(3))]);
}

#[test]
fn after_an_edit_only_the_changed_kernel_compiles() {
    let device = Device::imitating(usize::MAX, u64::MAX);
    let compiled = [[1, 2, 3], [1, 2, 3], [1, 7, 3]].map(|addends| {
        let mut b = Build { device: Some(device.clone()), ..Build::default() };
        let shape = b.shape(&[8]);
        let values = b.stream("values", INT, &shape);
        for addend in addends {
            b.map(&shape, vec![Element(values.clone())], |c| {
                let n = c.param(Flow::InOut, "n", INT);
                vec![c.set(n, c.binary(c.get(n), Add, c.int(addend)))]
            });
        }
        b.run(&[]);
        device.shaders()
    });
    assert_eq!(compiled, [3, 3, 4]);
}

#[test]
fn transfers_of_many_pieces_keep_every_word() {
    let mut b = on(usize::MAX, 40 << 20);
    let shape = b.shape(&[13_000_003]);
    let (values, words) = (b.stream("values", INT, &shape), (0..13_000_003).collect::<Vec<u32>>());
    let mut session = b.start(&[(&values, &words)]);
    assert!(words_in(session.read_stream(&values)) == words);
    assert_eq!(words_in(session.read_stream_start(&values, 3)), [0, 1, 2]);
}

#[test]
fn what_cannot_fit_is_refused_with_the_figures() {
    let mut b = Build::default();
    let shape = b.shape(&[1 << 20, 1 << 20]);
    b.stream("huge", INT, &shape);
    assert!(refusal(&b).contains("`huge` has 1099511627776 elements"));

    let mut b = on(8, 1700);
    chain(&mut b, 21);
    assert!(refusal(&b).contains("take 9 bindings of up to 1700 bytes"));
}

#[test]
#[cfg(target_os = "linux")]
fn more_than_the_device_has_is_refused_before_it_is_allocated() {
    let mut b = Build::default();
    let shape = b.shape(&[2_000_000_000]);
    (0..100).for_each(|_| drop(b.stream("big", WIDE, &shape)));
    assert!(refusal(&b).contains("the streams need 3200000000000 bytes"));
}
