//! A stable radix sort on all cores.
//!
//! A long slice is split by the highest byte in which its ranks differ, until the parts fit a core's cache. Each part is
//! then sorted by one thread, from its lowest byte up. Items move between the slice and a spare one of its length.

use rayon::prelude::*;

use crate::Watch;

const DIGITS: usize = 1 << u8::BITS;
/// So few items are sorted by comparing them.
const MAX_COMPARED: usize = 96;
/// The most that one thread sorts by itself. It is also what one job of a split moves, at the least.
const CACHED_BYTES: usize = 384 << 10;
/// The jobs of a split, for each thread.
const JOBS_A_THREAD: usize = 4;

/// Which of the two slices has the sorted items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Items,
    Spare,
}

/// Sorts by `rank`. Once the `watch` is over, it leaves the items in any order.
pub(super) fn sort<T: Copy + Send + Sync>(
    items: &mut [T],
    spare: &mut [T],
    rank: &(impl Fn(T) -> u64 + Sync),
    watch: &Watch,
) -> Side {
    if items.len() <= MAX_COMPARED {
        items.sort_by_key(|&item| rank(item));
        return Side::Items;
    }
    let first = rank(items[0]);
    let differing = |items: &[T]| items.iter().fold(0, |bits, &item| bits | (rank(item) ^ first));
    let cached = CACHED_BYTES / size_of::<T>();
    if items.len() <= cached {
        return sort_from_lowest(differing(items), items, spare, rank);
    }
    let bits = items.par_chunks(cached).map(differing).reduce(|| 0, |a, b| a | b);
    if bits == 0 || watch.is_over() {
        return Side::Items;
    }
    let shift = (bits.ilog2() + 1).saturating_sub(u8::BITS);
    let totals = split(items, spare, |item| (rank(item) >> shift) as u8);
    parts(spare, totals).into_par_iter().zip(parts(items, totals)).for_each(|(part, home)| {
        if sort(part, home, rank, watch) == Side::Items {
            home.copy_from_slice(part);
        }
    });
    Side::Items
}

/// Sorts by each byte that has any of the `differing` bits.
fn sort_from_lowest<'a, T: Copy>(
    mut differing: u64,
    mut from: &'a mut [T],
    mut to: &'a mut [T],
    rank: impl Fn(T) -> u64,
) -> Side {
    let mut side = Side::Items;
    while differing != 0 {
        let shift = differing.trailing_zeros();
        let digit = |item| (rank(item) >> shift) as u8;
        let mut next = count(from, digit);
        let mut start = 0;
        for place in &mut next {
            start += std::mem::replace(place, start);
        }
        for &item in &*from {
            let place = &mut next[usize::from(digit(item))];
            to[*place] = item;
            *place += 1;
        }
        differing &= !(u64::from(u8::MAX) << shift);
        std::mem::swap(&mut from, &mut to);
        side = if side == Side::Items { Side::Spare } else { Side::Items };
    }
    side
}

/// Copies the items in the order of their digits, and returns how many have each.
fn split<T: Copy + Send + Sync>(from: &[T], mut to: &mut [T], digit: impl Fn(T) -> u8 + Sync) -> [usize; DIGITS] {
    let chunk = from.len().div_ceil(JOBS_A_THREAD * rayon::current_num_threads()).max(CACHED_BYTES / size_of::<T>());
    let counts: Vec<[usize; DIGITS]> = from.par_chunks(chunk).map(|items| count(items, &digit)).collect();
    // By chunk and digit, where those items go.
    let mut runs: Vec<[std::slice::IterMut<T>; DIGITS]> =
        counts.iter().map(|_| std::array::from_fn(|_| Default::default())).collect();
    let mut totals = [0; DIGITS];
    for (value, total) in totals.iter_mut().enumerate() {
        for (runs, counts) in runs.iter_mut().zip(&counts) {
            runs[value] = to.split_off_mut(..counts[value]).expect("the counts add up to the length").iter_mut();
            *total += counts[value];
        }
    }
    from.par_chunks(chunk).zip(runs).for_each(|(items, mut runs)| {
        for &item in items {
            *runs[usize::from(digit(item))].next().expect("each item has been counted") = item;
        }
    });
    totals
}

fn count<T: Copy>(items: &[T], digit: impl Fn(T) -> u8) -> [usize; DIGITS] {
    let mut counts = [0; DIGITS];
    for &item in items {
        counts[usize::from(digit(item))] += 1;
    }
    counts
}

/// Cuts a slice into parts of these lengths.
fn parts<T>(mut items: &mut [T], lengths: [usize; DIGITS]) -> Vec<&mut [T]> {
    lengths.iter().map(|&length| items.split_off_mut(..length).expect("the parts add up to the length")).collect()
}
