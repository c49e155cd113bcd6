//! `sort` on the CPU.
//!
//! A stream of 32-bit keys with nothing to move along is sorted where it lies. Otherwise the ranks of the keys are
//! sorted with the numbers of their elements, and each buffer is gathered in that order into its spare.

mod cached;
mod radix;
#[cfg(test)]
mod tests;

use std::hint::select_unpredictable;

use cgis_ir::{Base, Encoding, Slot};
use cgis_opt::{KeyKind, Moved, Plan, Sort, SortKey};

use super::buffer::Buffer;
use super::memory::allocate;
use super::parallel;
use crate::{Error, ErrorKind, Result, Watch, room};

/// The elements that one job gathers.
const JOB_ELEMENTS: usize = 1 << 14;
const WORD_BYTES: usize = size_of::<u32>();

/// Runs a sort. `buffers` and `spares` are by buffer, and each buffer that it moves has a spare of its length.
pub(super) fn run(
    plan: &Plan,
    sort: &Sort,
    buffers: &mut [Buffer],
    spares: &mut [Buffer],
    watch: &Watch,
) -> Result<()> {
    let moved = sort.buffers(plan);
    let slot = &plan.layout[sort.keys];
    match (&moved[..], slot.bytes() as usize) {
        (&[only], WORD_BYTES) if only.entry_bytes == slot.bytes() => {
            let (keys, spare) = (&mut buffers[only.buffer.index()], &mut spares[only.buffer.index()]);
            sort_words(keys, spare, SortKey::of(slot.encoding()), watch);
        }
        (_, ..=WORD_BYTES) => permute(&order::<2>(plan, slot, buffers, watch)?, plan, &moved, buffers, spares, watch),
        _ => permute(&order::<3>(plan, slot, buffers, watch)?, plan, &moved, buffers, spares, watch),
    }
    watch.check(&plan.program)
}

/// Sorts 32-bit keys, with code of its own for each kind.
fn sort_words(keys: &mut [u32], spare: &mut [u32], key: SortKey, watch: &Watch) {
    let rank = |base, word: u32| SortKey::of(Encoding { base, format: None }).rank(word.into());
    match key.kind {
        KeyKind::Unsigned => radix::sort(keys, spare, &|word| rank(Base::Uint, word), watch),
        KeyKind::Signed => radix::sort(keys, spare, &|word| rank(Base::Int, word), watch),
        KeyKind::Floating { .. } => radix::sort(keys, spare, &float_rank, watch),
    }
}

/// [`SortKey::rank`] for a float, without a branch on its sign, which the processor could not predict.
#[inline(always)]
fn float_rank(word: u32) -> u64 {
    const SIGN: u32 = 1 << 31;
    let magnitude = word & !SIGN;
    let rank = select_unpredictable(word >= SIGN, SIGN - magnitude, SIGN + magnitude);
    select_unpredictable(magnitude > f32::INFINITY.to_bits(), u32::MAX, rank).into()
}

/// The threads for one pass over so many elements.
fn threads_to_visit(elements: usize) -> usize {
    parallel::threads_for(None).min(elements.div_ceil(JOB_ELEMENTS))
}

/// The elements in their new order. Each has its number, and then the words of its key's rank, the low one first.
fn order<const N: usize>(plan: &Plan, slot: &Slot, buffers: &[Buffer], watch: &Watch) -> Result<Vec<[u32; N]>> {
    let buffer = &plan.layout.buffers[slot.buffer];
    let length = buffer.entries(&plan.sizes) as usize;
    let stream = &plan.program.streams[slot.stream];
    let what = || format!("sorting `{}`", stream.name);
    room::check((2 * length * N * WORD_BYTES) as u64, || (what(), stream.span))?;
    let no_room = || Error::new(ErrorKind::Limit, format!("there is no memory for {}", what())).at(stream.span);
    let mut items: Vec<[u32; N]> = allocate(length).ok_or_else(no_room)?;
    let mut spare: Vec<[u32; N]> = allocate(length).ok_or_else(no_room)?;

    let key = SortKey::of(slot.encoding());
    let bytes: &[u8] = bytemuck::cast_slice(&buffers[slot.buffer.index()]);
    let jobs = items.chunks_mut(JOB_ELEMENTS).zip((0..).step_by(JOB_ELEMENTS));
    parallel::for_each(threads_to_visit(length), jobs, |(items, first)| {
        for (item, number) in items.iter_mut().zip(first..) {
            let start = number * buffer.stride_bytes as usize + slot.byte_offsets[0] as usize;
            let rank = key.rank(stored_form(&bytes[start..][..key.bytes as usize]));
            item.copy_from_slice(&[number as u32, rank as u32, (rank >> u32::BITS) as u32][..N]);
        }
    });
    let rank = |item: [u32; N]| item[1..].iter().rfold(0, |rank, &word| (rank << u32::BITS) | u64::from(word));
    radix::sort(&mut items, &mut spare, &rank, watch);
    Ok(items)
}

/// The number in a key's bytes.
#[inline(always)]
fn stored_form(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rfold(0, |stored, &byte| (stored << u8::BITS) | u64::from(byte)),
    }
}

/// Brings all that is moved into the given order, unless the `watch` is over.
fn permute<const N: usize>(
    order: &[[u32; N]],
    plan: &Plan,
    moved: &[Moved],
    buffers: &mut [Buffer],
    spares: &mut [Buffer],
    watch: &Watch,
) {
    for &moved in moved.iter().take_while(|_| !watch.is_over()) {
        let (buffer, spare) = (&mut buffers[moved.buffer.index()], &mut spares[moved.buffer.index()]);
        let bytes = plan.layout.buffers[moved.buffer].bytes(&plan.sizes) as usize;
        let entry_bytes = moved.entry_bytes as usize;
        let old_planes = bytemuck::cast_slice::<_, u8>(buffer)[..bytes].chunks(order.len() * entry_bytes);
        let new_planes = bytemuck::cast_slice_mut::<_, u8>(spare)[..bytes].chunks_mut(order.len() * entry_bytes);
        let jobs = old_planes.zip(new_planes).flat_map(|(old, new)| {
            let pieces = old.chunks(JOB_ELEMENTS * entry_bytes).zip(new.chunks_mut(JOB_ELEMENTS * entry_bytes));
            pieces.zip(order.chunks(JOB_ELEMENTS)).map(move |((here, new), order)| (old, here, new, order))
        });
        parallel::for_each(threads_to_visit(bytes / entry_bytes), jobs, |(old, here, new, order)| {
            gather(old, order, new, entry_bytes);
            if !moved.is_whole() {
                keep_other_tenants(here, new, moved);
            }
        });
        std::mem::swap(buffer, spare);
    }
}

/// Fills `new` with entries of a plane. Where the compiler knows their size, it needs no call to copy one.
fn gather<const N: usize>(plane: &[u8], order: &[[u32; N]], new: &mut [u8], entry_bytes: usize) {
    #[inline(always)]
    fn copy<const N: usize>(plane: &[u8], order: &[[u32; N]], new: &mut [u8], bytes: usize) {
        for (entry, item) in new.chunks_exact_mut(bytes).zip(order) {
            entry.copy_from_slice(&plane[item[0] as usize * bytes..][..bytes]);
        }
    }
    match entry_bytes {
        1 => copy(plane, order, new, 1),
        2 => copy(plane, order, new, 2),
        4 => copy(plane, order, new, 4),
        8 => copy(plane, order, new, 8),
        12 => copy(plane, order, new, 12),
        16 => copy(plane, order, new, 16),
        bytes => copy(plane, order, new, bytes),
    }
}

/// Puts back the words of a packing group that belong to streams which are not sorted.
fn keep_other_tenants(old: &[u8], new: &mut [u8], moved: Moved) {
    let entry_bytes = moved.entry_bytes as usize;
    for start in (0..entry_bytes).step_by(WORD_BYTES).filter(|start| moved.mask & (1 << start) == 0) {
        for (old, new) in old.chunks_exact(entry_bytes).zip(new.chunks_exact_mut(entry_bytes)) {
            new[start..][..WORD_BYTES].copy_from_slice(&old[start..][..WORD_BYTES]);
        }
    }
}
