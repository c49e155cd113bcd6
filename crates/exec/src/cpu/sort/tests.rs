//! The radix sort beside the standard library's stable sort.

use fastrand::Rng;

use super::*;

/// Ways to draw 64-bit keys: evenly, from few values, near zero on both sides, skewed, in clusters, and all equal.
const SHAPES: [fn(&mut Rng) -> u64; 7] = [
    |random| random.u64(..),
    |random| random.u64(..1000),
    |random| random.u64(..3).wrapping_mul(0x9e37_79b9_7f4a_7c15),
    |random| random.i64(-5000..5000).cast_unsigned(),
    |random| random.u64(..) >> random.u32(..64),
    |random| random.u64(..) & 0x8000_0101_80f0_001f,
    |_| 7,
];

fn check<T: Copy + PartialEq + Send + Sync>(mut items: Vec<T>, rank: impl Fn(T) -> u64 + Sync) {
    let (mut expected, mut spare) = (items.clone(), items.clone());
    expected.sort_by_key(|&item| rank(item));
    radix::sort(&mut items, &mut spare, &rank, &Watch::default());
    assert!(items == expected, "{} items of {} bytes", items.len(), size_of::<T>());
}

/// Each item has bits outside its rank, which show whether the sort is stable.
fn check_all_shapes(len: usize, random: &mut Rng) {
    for shape in SHAPES {
        let keys: Vec<u64> = (0..len).map(|_| shape(random)).collect();
        check(keys.iter().map(|&key| (key as u32) << 8 | random.u32(..256)).collect(), |word| (word >> 8).into());
        check(keys.into_iter().zip(0_u32..).collect(), |(key, _)| key);
    }
}

#[test]
fn short_slices_are_sorted_stably() {
    let mut random = Rng::with_seed(1);
    for len in (0..140).chain([500, 2047, 4096, 6001, 9000]) {
        check_all_shapes(len, &mut random);
    }
}

#[test]
fn long_slices_are_sorted_stably() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| check_all_shapes(70_001, &mut Rng::with_seed(2)));
}

#[test]
fn a_cancelled_sort_ends_early_and_loses_nothing() {
    const LEN: u32 = 100_000;
    let watch = Watch::default();
    watch.cancel();
    let mut items: Vec<u32> = (0..LEN).rev().collect();
    radix::sort(&mut items, &mut vec![0; LEN as usize], &u64::from, &watch);
    assert!(!items.is_sorted());
    items.sort_unstable();
    assert!(items.into_iter().eq(0..LEN));
}

#[test]
fn floats_have_the_ranks_of_the_language() {
    let key = SortKey::of(Encoding { base: Base::Float, format: None });
    let mut random = Rng::with_seed(3);
    let infinity = f32::INFINITY.to_bits();
    let edges = [0, 1, infinity - 1, infinity, infinity + 1, u32::MAX >> 1];
    for word in edges.into_iter().chain((0..1000).map(|_| random.u32(..))).flat_map(|word| [word, word ^ (1 << 31)]) {
        assert_eq!(float_rank(word), key.rank(word.into()), "{word:#x}");
    }
}
