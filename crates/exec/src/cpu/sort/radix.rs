//! A stable radix sort on all cores.
//!
//! A long slice is split by the highest bits in which its ranks differ. First each block of it is put in the order of
//! that digit, into the same place in a spare slice. Then the part for each digit collects its runs from all blocks,
//! and is sorted at once, while it is in the core's cache. So items are scattered only within a cache, and no two cores
//! write to the same lines. Parts that are still too long are all split together in the next pass.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::cached::{self, Digit};
use crate::Watch;
use crate::cpu::parallel;

/// The most that one thread sorts by itself.
const CACHED_BYTES: usize = 256 << 10;
/// What one job puts in the order of a digit.
const BLOCK_BYTES: usize = 128 << 10;
/// The widest digit of a split. A wider one would make the runs in a block too short to copy quickly.
const MAX_SPLIT_BITS: u32 = 8;
/// A split aims at no shorter parts than this.
const MIN_PART: usize = 1 << 11;

/// Items that are still to be sorted, and as many spare ones.
struct Span<'a, T> {
    items: &'a mut [T],
    spare: &'a mut [T],
}

/// A span that is being split.
struct Split<'a, T> {
    span: Span<'a, T>,
    digit: Digit,
    /// For each block, where the run of each digit starts in it, and where the last one ends.
    bounds: Vec<Vec<u32>>,
}

/// Sorts by `rank`. Once the `watch` is over, it leaves the items in any order.
pub(super) fn sort<T: Copy + Send + Sync>(
    items: &mut [T],
    spare: &mut [T],
    rank: &(impl Fn(T) -> u64 + Sync),
    watch: &Watch,
) {
    if fits_cache::<T>(items.len()) {
        return cached::sort(items, spare, rank);
    }
    let mut spans = vec![Span { items, spare }];
    while !spans.is_empty() {
        let mut splits = choose_digits(spans, rank);
        order_blocks(&mut splits, rank, watch);
        if watch.is_over() {
            return;
        }
        collect_parts(&mut splits, rank, watch);
        spans = splits.into_iter().flat_map(Split::into_long_parts).collect();
    }
}

fn fits_cache<T>(len: usize) -> bool {
    len * size_of::<T>() <= CACHED_BYTES
}

fn block_len<T>() -> usize {
    BLOCK_BYTES / size_of::<T>()
}

/// Finds the digit to split each span by. A span whose ranks are all equal needs none, and is dropped.
fn choose_digits<'a, T: Copy + Sync>(spans: Vec<Span<'a, T>>, rank: &(impl Fn(T) -> u64 + Sync)) -> Vec<Split<'a, T>> {
    let differing: Vec<_> = spans.iter().map(|_| AtomicU64::new(0)).collect();
    let blocks = spans.iter().zip(&differing).flat_map(|(span, bits)| {
        let first = rank(span.items[0]);
        span.items.chunks(block_len::<T>()).map(move |block| (block, first, bits))
    });
    parallel::for_each(parallel::threads_for(None), blocks, |(block, first, bits)| {
        bits.fetch_or(cached::differing_bits(block, first, rank), Ordering::Relaxed);
    });
    let unsorted = spans.into_iter().zip(differing.into_iter().map(AtomicU64::into_inner)).filter(|it| it.1 != 0);
    let split = |(span, bits): (Span<'a, T>, u64)| {
        let width = (span.items.len() / MIN_PART).ilog2().min(MAX_SPLIT_BITS);
        let bounds = vec![Vec::new(); span.items.len().div_ceil(block_len::<T>())];
        Split { span, digit: Digit::highest(bits, width), bounds }
    };
    unsorted.map(split).collect()
}

/// Copies each block to the spare items, in the order of its digits.
fn order_blocks<T: Copy + Send + Sync>(splits: &mut [Split<T>], rank: &(impl Fn(T) -> u64 + Sync), watch: &Watch) {
    let blocks = splits.iter_mut().flat_map(|Split { span, digit, bounds }| {
        let blocks = span.items.chunks(block_len::<T>()).zip(span.spare.chunks_mut(block_len::<T>()));
        blocks.zip(bounds).zip(std::iter::repeat(*digit))
    });
    parallel::for_each(parallel::threads_for(None), blocks, |(((from, to), bounds), digit)| {
        if !watch.is_over() {
            // A copy brings both blocks into the cache much faster than scattered stores do.
            to.copy_from_slice(from);
            *bounds = cached::order_by(digit, from, to, rank);
        }
    });
}

/// Brings the runs back, part after part, and sorts the parts that fit a cache.
fn collect_parts<T: Copy + Send + Sync>(splits: &mut [Split<T>], rank: &(impl Fn(T) -> u64 + Sync), watch: &Watch) {
    let mut jobs = Vec::new();
    for split in splits {
        let lengths = split.part_lengths();
        let mut rest = &mut *split.span.items;
        let spare = &*split.span.spare;
        let bounds = &split.bounds[..];
        for (value, len) in lengths.into_iter().enumerate().filter(|&(_, len)| len > 0) {
            let is_whole = fits_cache::<T>(len);
            // The runs of a long part are copied by several jobs.
            let blocks = if is_whole { bounds.len() } else { bounds.len().div_ceil(len / block_len::<T>()) };
            for (spare, bounds) in spare.chunks(blocks * block_len::<T>()).zip(bounds.chunks(blocks)) {
                let len = if is_whole { len } else { bounds.iter().map(|bounds| run(bounds, value).len()).sum() };
                let to = rest.split_off_mut(..len).expect("the runs add up to the length");
                let blocks = spare.chunks(block_len::<T>()).zip(bounds);
                jobs.push((to, blocks.map(move |(block, bounds)| &block[run(bounds, value)]), is_whole));
            }
        }
    }
    parallel::for_each_with(parallel::threads_for(None), jobs, Vec::new, |scratch, (to, runs, is_whole)| {
        let mut end = 0;
        for run in runs {
            to[end..][..run.len()].copy_from_slice(run);
            end += run.len();
        }
        if is_whole && !watch.is_over() {
            scratch.resize(scratch.len().max(to.len()), to[0]);
            cached::sort(to, &mut scratch[..to.len()], rank);
        }
    });
}

/// Where the items with one value of the digit lie in a block.
fn run(bounds: &[u32], value: usize) -> Range<usize> {
    bounds[value] as usize..bounds[value + 1] as usize
}

impl<'a, T> Split<'a, T> {
    /// How many items have each value of the digit.
    fn part_lengths(&self) -> Vec<usize> {
        let mut lengths = vec![0; self.digit.values()];
        for bounds in &self.bounds {
            for ((len, start), end) in lengths.iter_mut().zip(bounds).zip(&bounds[1..]) {
                *len += (end - start) as usize;
            }
        }
        lengths
    }

    /// The parts that have not been sorted.
    fn into_long_parts(self) -> impl Iterator<Item = Span<'a, T>> {
        let lengths = self.part_lengths();
        let Span { mut items, mut spare } = self.span;
        let parts = lengths.into_iter().map_while(move |len| {
            Some(Span { items: items.split_off_mut(..len)?, spare: spare.split_off_mut(..len)? })
        });
        parts.filter(|part| !fits_cache::<T>(part.items.len()))
    }
}
