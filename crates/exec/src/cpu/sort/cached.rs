//! A stable radix sort on one thread, for items that fit its cache.
//!
//! Among `n` items, the highest `log n` bits in which the ranks differ, and a few more, tell nearly all apart. So it
//! sorts by just two digits of those, the lower one first, however long the ranks are. Then it looks for neighbours
//! that are still out of order, and sorts the group that shares their digits in the same way.
//!
//! A few thousand words that are spread evenly need only one digit. That leaves groups of a few words, which vector
//! instructions sort all at once, by swapping neighbours in as many passes as the largest group has words.

use std::hint::select_unpredictable;

use crate::cpu::machine::vectorised;

/// So few items are sorted by comparing them.
const MAX_COMPARED: usize = 64;
/// The widest digit. Its counts still fit the fastest cache.
const MAX_DIGIT_BITS: u32 = 11;
/// The bits beyond `log n` to sort by. Each halves the neighbours that are left out of order.
const SPARE_BITS: u32 = 4;
/// The most words that may be sorted by one digit, and the most of them that may share a value of it.
const MAX_ONE_DIGIT: usize = 3 << MAX_DIGIT_BITS;
const MAX_SWAPPED: u32 = 16;
/// The items of one iteration of a loop that counts or moves them.
const BATCH: usize = 4;
/// The neighbours that are compared at once.
const WINDOW: usize = 32;

/// A number for each value of a digit.
type Table = [u32; 1 << MAX_DIGIT_BITS];

/// Some neighbouring bits of a rank.
#[derive(Clone, Copy)]
pub(super) struct Digit {
    shift: u32,
    width: u32,
}

impl Digit {
    /// The digit of at most this width that starts at the highest of the `bits`, of which there must be one.
    pub(super) fn highest(bits: u64, width: u32) -> Self {
        let end = bits.ilog2() + 1;
        let shift = end.saturating_sub(width.min(MAX_DIGIT_BITS)).max(bits.trailing_zeros());
        Self { shift, width: end - shift }
    }

    /// How many values it has.
    pub(super) fn values(self) -> usize {
        1 << self.width
    }

    /// Its value in a rank. The remainder changes nothing, but shows the compiler that the value lies in a [`Table`].
    #[inline(always)]
    fn of(self, rank: u64) -> usize {
        (rank >> self.shift) as usize & ((self.values() - 1) % (1 << MAX_DIGIT_BITS))
    }

    /// Those of the `bits` that lie below it.
    fn below(self, bits: u64) -> u64 {
        bits & ((1 << self.shift) - 1)
    }
}

vectorised! {
    /// The bits in which any item's rank differs from `first`.
    pub(super) fn differing_bits<T: Copy, R: Fn(T) -> u64>(items: &[T], first: u64, rank: &R) -> u64 {
        let mut bits = 0;
        for &item in items {
            bits |= rank(item) ^ first;
        }
        bits
    }
}

vectorised! {
    /// Copies the items in the order of a digit. Returns where each value starts, and where the last one ends.
    pub(super) fn order_by<T: Copy, R: Fn(T) -> u64>(digit: Digit, from: &[T], to: &mut [T], rank: &R) -> Vec<u32> {
        let mut table = [0; _];
        each(from, |item| table[digit.of(rank(item))] += 1);
        scatter(digit, &mut table, from, to, rank);
        [&[0], &table[..digit.values()]].concat()
    }
}

vectorised! {
    /// Sorts by one digit and by swaps, and says so, unless too many items share a value of the digit.
    fn sort_if_even<T: Copy, R: Fn(T) -> u64>(digit: Digit, items: &mut [T], spare: &mut [T], rank: &R) -> bool {
        let mut table = [0; _];
        each(items, |item| table[digit.of(rank(item))] += 1);
        let largest = table[..digit.values()].iter().fold(0, |largest, &count| count.max(largest));
        if largest > MAX_SWAPPED {
            return false;
        }
        scatter(digit, &mut table, items, spare, rank);
        for _ in 0..largest.div_ceil(2) {
            swap_neighbours(spare, rank);
        }
        items.copy_from_slice(spare);
        true
    }
}

vectorised! {
    /// Sorts by two digits, which it counts in one pass.
    fn order_by_two<T: Copy, R: Fn(T) -> u64>(high: Digit, low: Digit, items: &mut [T], spare: &mut [T], rank: &R) {
        let mut highs: Table = [0; _];
        let mut lows: Table = [0; _];
        each(items, |item| {
            let rank = rank(item);
            highs[high.of(rank)] += 1;
            lows[low.of(rank)] += 1;
        });
        scatter(low, &mut lows, items, spare, rank);
        scatter(high, &mut highs, spare, items, rank);
    }
}

/// Copies the items in the order of a digit. The `table` has the count of each value before, and its end afterwards.
#[inline(always)]
fn scatter<T: Copy>(digit: Digit, table: &mut Table, from: &[T], to: &mut [T], rank: &impl Fn(T) -> u64) {
    let mut start = 0;
    for place in &mut table[..digit.values()] {
        start += std::mem::replace(place, start);
    }
    let mut take_place = |item| {
        let next = &mut table[digit.of(rank(item))];
        std::mem::replace(next, *next + 1) as usize
    };
    // Finding several places first spares the processor from guessing whether a stored item has changed the table.
    let (batches, rest) = from.as_chunks::<BATCH>();
    for &batch in batches {
        let mut places = [0; BATCH];
        for (place, item) in places.iter_mut().zip(batch) {
            *place = take_place(item);
        }
        for (place, item) in places.into_iter().zip(batch) {
            to[place] = item;
        }
    }
    for &item in rest {
        to[take_place(item)] = item;
    }
}

/// Visits all items, in a loop that is unrolled.
#[inline(always)]
fn each<T: Copy>(items: &[T], mut visit: impl FnMut(T)) {
    let (batches, rest) = items.as_chunks::<BATCH>();
    for batch in batches {
        for &item in batch {
            visit(item);
        }
    }
    for &item in rest {
        visit(item);
    }
}

vectorised! {
    /// Swaps the neighbours that are out of order, first at even places and then at odd ones. It needs no branches.
    fn swap_neighbours<T: Copy, R: Fn(T) -> u64>(items: &mut [T], rank: &R) {
        for start in [0, 1] {
            for pair in items[start..].as_chunks_mut().0 {
                let [a, b] = *pair;
                let is_reversed = rank(a) > rank(b);
                *pair = [select_unpredictable(is_reversed, b, a), select_unpredictable(is_reversed, a, b)];
            }
        }
    }
}

vectorised! {
    /// The first item whose rank is higher than that of the next.
    fn first_descent<T: Copy, R: Fn(T) -> u64>(items: &[T], rank: &R) -> Option<usize> {
        let mut start = 0;
        while let Some(window) = items[start..].first_chunk::<{ WINDOW + 1 }>() {
            let mut descents = 0_u32;
            for at in 0..WINDOW {
                descents |= u32::from(rank(window[at]) > rank(window[at + 1])) << at;
            }
            if descents != 0 {
                return Some(start + descents.trailing_zeros() as usize);
            }
            start += WINDOW;
        }
        items[start..].array_windows().position(|&[a, b]| rank(a) > rank(b)).map(|at| start + at)
    }
}

/// Sorts by `rank`, with as many `spare` items.
pub(super) fn sort<T: Copy>(items: &mut [T], spare: &mut [T], rank: &impl Fn(T) -> u64) {
    if items.len() <= MAX_COMPARED {
        return items.sort_by_key(|&item| rank(item));
    }
    let bits = differing_bits(items, rank(items[0]), rank);
    if bits == 0 {
        return;
    }
    let length_bits = items.len().ilog2();
    let only = Digit::highest(bits, length_bits + 1);
    if only.below(bits) == 0 {
        order_by(only, items, spare, rank);
        return items.copy_from_slice(spare);
    }
    if size_of::<T>() == size_of::<u32>() && items.len() <= MAX_ONE_DIGIT && sort_if_even(only, items, spare, rank) {
        return;
    }
    // This is no wider than the one digit, so some bits are left for the low one.
    let width = (length_bits + SPARE_BITS).div_ceil(2);
    let high = Digit::highest(bits, width);
    let low = Digit::highest(high.below(bits), width);
    order_by_two(high, low, items, spare, rank);
    if low.below(bits) != 0 {
        // Larger items do not fit the lanes of a vector.
        if size_of::<T>() <= size_of::<u64>() {
            swap_neighbours(items, rank);
        }
        sort_groups(low.shift, items, spare, rank);
    }
}

/// Finishes items that are in the order of their ranks' bits from `shift` up.
fn sort_groups<T: Copy>(shift: u32, mut items: &mut [T], spare: &mut [T], rank: &impl Fn(T) -> u64) {
    while let Some(at) = first_descent(items, rank) {
        let group = rank(items[at]) >> shift;
        let is_in_group = |item: &&T| rank(**item) >> shift == group;
        let start = at - items[..at].iter().rev().take_while(is_in_group).count();
        let end = at + 2 + items[at + 2..].iter().take_while(is_in_group).count();
        sort(&mut items[start..end], &mut spare[start..end], rank);
        items = &mut items[end..];
    }
}
