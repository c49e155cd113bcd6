//! Reductions and scans of many shapes on several numbers of threads, against plain loops.

use cgis_ir::Id;
use fastrand::Rng;

use super::session;
use crate::fixture::words_in;
use crate::{FaultKind, Probes};

/// The most positions of a random shape.
const MAX_POSITIONS: usize = 60_000;

/// Composes the maps `t * v.x + v.y`, whose order matters.
const COMPOSE: &str = "procedure join(in uint2 a, reduce uint2 b) { b = [b.x * a.x, b.y * a.x + a.y]; }";
const ADD: &str = "procedure join(in float a, reduce float b) { b += a; }";
const SUBTRACT: &str = "procedure join(in float a, reduce float b) { b -= a; }";

type Extents = [usize; 3];

fn compose(earlier: [u32; 2], later: [u32; 2]) -> [u32; 2] {
    [earlier[0].wrapping_mul(later[0]), earlier[1].wrapping_mul(later[0]).wrapping_add(later[1])]
}

/// Maps with odd factors, so that none hides those before it.
fn maps(rng: &mut Rng, extents: Extents) -> Vec<[u32; 2]> {
    (0..extents.iter().product()).map(|_| [rng.u32(..) | 1, rng.u32(..)]).collect()
}

fn floats(rng: &mut Rng, extents: Extents) -> Vec<f32> {
    (0..extents.iter().product()).map(|_| rng.f32()).collect()
}

/// A program that reduces the blocks of `S` into `T`.
fn reduction(ty: &str, join: &str, [x, y, z]: Extents, block: Extents) -> String {
    let [across, down, deep] = [x / block[0], y / block[1], z / block[2]];
    format!(
        "PROGRAM p; INTERFACE extern in {ty} S<{x},{y},{z}>; extern out {ty} T<{across},{down},{deep}>; \
         CODE {join} CONTROL forall (e in S) join(e, T);"
    )
}

/// A program that scans `S` into `T`.
fn scan(ty: &str, join: &str, [x, y, z]: Extents, axis: Option<usize>, is_reversed: bool) -> String {
    let way = format!("{} {}", axis.map_or("", |axis| ["x", "y", "z"][axis]), if is_reversed { "reverse" } else { "" });
    format!(
        "PROGRAM p; INTERFACE extern in {ty} S<{x},{y},{z}>; extern out {ty} T<{x},{y},{z}>; \
         CODE {join} CONTROL scan {way} (e in S, t in T) join(e, t);"
    )
}

/// What a program makes of an input, and the faults that it finds, with their positions.
fn execute(text: &str, input: &[u8], threads: usize, is_checked: bool) -> (Vec<u32>, Vec<(FaultKind, String)>) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(cgis_hir::STACK_SIZE);
    pool.build().unwrap().install(|| {
        let mut session = session(text);
        session.set_probes(Probes { faults: is_checked, counts: false }).unwrap();
        session.write_stream(&Id::new(0).into(), input).unwrap();
        session.execute().unwrap();
        let describe = |it: crate::Fault| (it.kind, format!("{} at {:?}, {} times", it.message, it.position, it.times));
        let faults = session.findings().faults.into_iter().map(describe).collect();
        (words_in(session.read_stream(&Id::new(1).into())), faults)
    })
}

/// The result of a program, which must be the same on one thread, on some more, and in a checked run.
fn result<T: bytemuck::Pod>(rng: &mut Rng, text: &str, input: &[T]) -> Vec<T> {
    let input = bytemuck::cast_slice(input);
    let (alone, _) = execute(text, input, 1, false);
    let threads = rng.usize(2..=16);
    assert!(execute(text, input, threads, false).0 == alone, "{threads} threads matter in {text}");
    let (checked, faults) = execute(text, input, 2, true);
    assert!(checked == alone, "checks matter in {text}");
    assert!(faults.iter().all(|(kind, _)| *kind != FaultKind::NotAssociative), "{faults:?} in {text}");
    bytemuck::pod_collect_to_vec(&alone)
}

/// The values of each block, in storage order.
fn blocks<T: Copy>(values: &[T], [x, y, _]: Extents, block: Extents) -> Vec<Vec<T>> {
    let mut blocks = vec![Vec::new(); values.len() / block.iter().product::<usize>()];
    for (number, &value) in values.iter().enumerate() {
        let [across, down, deep] = [number % x / block[0], number / x % y / block[1], number / x / y / block[2]];
        blocks[across + x / block[0] * (down + y / block[1] * deep)].push(value);
    }
    blocks
}

/// The fold up to each value of each line.
fn prefixes<T: Copy>(
    values: &[T],
    extents: Extents,
    axis: Option<usize>,
    is_reversed: bool,
    join: fn(T, T) -> T,
) -> Vec<T> {
    let (len, step) = axis.map_or((values.len(), 1), |axis| (extents[axis], extents[..axis].iter().product()));
    let mut results = values.to_vec();
    for number in (0..values.len()).map(|number| if is_reversed { values.len() - 1 - number } else { number }) {
        match (is_reversed, number / step % len) {
            (false, 1..) => results[number] = join(results[number - step], values[number]),
            (true, at) if at + 1 < len => results[number] = join(results[number + step], values[number]),
            _ => {}
        }
    }
    results
}

/// The sum in the tree that joins neighbours.
fn tree_sum(values: &[f32]) -> f32 {
    let [_, _, ..] = values else { return values[0] };
    let (earlier, later) = values.split_at(values.len().next_power_of_two() / 2);
    tree_sum(earlier) + tree_sum(later)
}

/// `N` sizes of very different magnitudes, many of them 1, whose product is at most `MAX_POSITIONS`.
fn sizes<const N: usize>(rng: &mut Rng) -> [usize; N] {
    let mut left = MAX_POSITIONS;
    let mut sizes = [(); N].map(|()| {
        let size = if rng.u8(..4) == 0 { 1 } else { (left as f64).powf(rng.f64()).round() as usize };
        left /= size;
        size
    });
    rng.shuffle(&mut sizes);
    sizes
}

#[test]
fn blocks_are_folded_in_storage_order() {
    let mut rng = Rng::with_seed(1);
    // Blocks, and how many there are of them.
    let mut cases = vec![
        [1, 1, 1, 1, 1, 1],
        [70_001, 1, 1, 1, 1, 1],
        [33_001, 2, 1, 2, 1, 1],
        [1, 37, 1, 2500, 1, 1],
        [1, 20_001, 1, 3, 1, 1],
        [2, 2, 1, 150, 70, 1],
        [3, 5, 7, 9, 4, 3],
        [1, 3, 7, 1100, 2, 2],
    ];
    cases.extend((0..60).map(|_| sizes::<6>(&mut rng)));
    for [x, y, z, across, down, deep] in cases {
        let (block, extents) = ([x, y, z], [x * across, y * down, z * deep]);
        let (text, input) = (reduction("uint2", COMPOSE, extents, block), maps(&mut rng, extents));
        let expected = blocks(&input, extents, block).into_iter().flat_map(|it| it.into_iter().reduce(compose));
        assert!(result(&mut rng, &text, &input).into_iter().eq(expected), "{text}");
    }
}

#[test]
fn sums_have_the_bits_of_one_tree() {
    let mut rng = Rng::with_seed(2);
    let runs = [3, 7, 48, 100, 1001, 2049, 4097, 23_456, 140_001].map(|len| ([len, 1, 1], [1, 30_000 / len + 1, 1]));
    let others =
        [([1, 999, 1], [70, 1, 1]), ([1, 1, 21], [50, 50, 1]), ([8, 8, 1], [33, 9, 1]), ([4, 3, 5], [5, 6, 7])];
    for (block, counts) in runs.into_iter().chain(others) {
        let extents = [0, 1, 2].map(|axis| block[axis] * counts[axis]);
        let (text, input) = (reduction("float", ADD, extents, block), floats(&mut rng, extents));
        let expected = blocks(&input, extents, block).into_iter().map(|values| tree_sum(&values));
        assert!(result(&mut rng, &text, &input).into_iter().eq(expected), "{text}");
    }
}

#[test]
fn scans_follow_their_lines() {
    let mut rng = Rng::with_seed(3);
    let mut cases = vec![([2100, 35, 1], Some(1)), ([127, 40, 9], Some(1)), ([100, 2100, 1], Some(1))];
    cases.extend((0..60).map(|_| (sizes(&mut rng), rng.usize(..4).checked_sub(1))));
    for (extents, axis) in cases {
        let is_reversed = rng.bool();
        let (text, input) = (scan("uint2", COMPOSE, extents, axis, is_reversed), maps(&mut rng, extents));
        assert!(result(&mut rng, &text, &input) == prefixes(&input, extents, axis, is_reversed, compose), "{text}");
    }
}

#[test]
fn float_scans_lose_few_digits() {
    let mut rng = Rng::with_seed(4);
    for (extents, axis) in [([150_001, 1, 1], 0), ([9001, 8, 1], 0), ([300, 300, 1], 1), ([2100, 70, 1], 1)] {
        let (text, input) = (scan("float", ADD, extents, Some(axis), false), floats(&mut rng, extents));
        let wide: Vec<f64> = input.iter().map(|&value| value.into()).collect();
        let exact = prefixes(&wide, extents, Some(axis), false, |earlier, later| earlier + later);
        for (sum, exact) in result(&mut rng, &text, &input).into_iter().zip(exact) {
            assert!((f64::from(sum) - exact).abs() <= 4e-7 * exact, "{sum} is not {exact} in {text}");
        }
    }
}

#[test]
fn an_operation_that_depends_on_its_grouping_is_found_alike_on_any_threads() {
    let mut rng = Rng::with_seed(5);
    let extents = [2400, 6, 4];
    let blocks = [extents, [3, 1, 1], [1, 3, 1], [1, 1, 4], [2, 2, 1], [4, 2, 2]];
    let reductions = blocks.map(|block| reduction("float", SUBTRACT, extents, block));
    let scans = [None, Some(0), Some(1)].map(|axis| scan("float", SUBTRACT, extents, axis, false));
    let input = floats(&mut rng, extents);
    for text in reductions.iter().chain(&scans) {
        let [one, five] = [1, 5].map(|threads| execute(text, bytemuck::cast_slice(&input), threads, true).1);
        assert!(
            matches!(&one[..], [(FaultKind::NotAssociative, it)] if it.contains("at [0, 0, 0]")),
            "{one:?} in {text}"
        );
        assert_eq!(one, five, "{text}");
    }
}
