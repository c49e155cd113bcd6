//! The parts of [`Memory`] for stores by index, and for reads in place.
//!
//! A program may race on a stream that it takes in place, and an idle lane reads anywhere. So each cell is read and
//! written as a relaxed atomic, which costs the same as a plain access.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

use cgis_ir::Bits;

use super::{Column, Memory};
use crate::cpu::machine::from_words;

impl Memory<'_> {
    /// By entry, the new cells of a column. Its buffer is looked up once, since no load moves past an atomic store.
    #[inline(always)]
    fn cells<'a, Atomic: Sync + 'a>(&'a self, column: Column) -> impl Fn(u32) -> &'a Atomic {
        let words = self.new_words(column);
        // SAFETY: `at` has checked the bounds, a cell is aligned to its size, and an atomic is laid out as its number.
        // All accesses of the launch to a cell that may be stored to are atomic.
        move |entry| unsafe { &*words.at::<Atomic>(column, entry as usize, 1) }
    }

    /// Replaces each number of an entry by the word that it has now. A number past the end reads the last.
    #[inline(always)]
    pub(in crate::cpu) fn read(&self, column: Column, entries: &mut [u32]) {
        assert!(column.narrow.is_none(), "no stream with a format is taken in place");
        let (_, last) = self.new_words(column).span::<u32>(column);
        let cell = self.cells::<AtomicU32>(column);
        for entry in entries {
            *entry = cell(last.min(*entry)).load(Relaxed);
        }
    }

    /// For each entry and word of `writes`, sets the entry's cell.
    pub(in crate::cpu) fn scatter(&self, column: Column, writes: &[[u32; 2]]) {
        match column.narrow {
            None => {
                let cell = self.cells::<AtomicU32>(column);
                writes.iter().for_each(|&[entry, word]| cell(entry).store(word, Relaxed));
            }
            Some((format, base)) if format.bytes() == 1 => {
                let cell = self.cells::<AtomicU8>(column);
                writes.iter().for_each(|&[entry, word]| cell(entry).store(format.narrow(base, word) as u8, Relaxed));
            }
            Some((format, base)) => {
                let cell = self.cells::<AtomicU16>(column);
                writes.iter().for_each(|&[entry, word]| cell(entry).store(format.narrow(base, word), Relaxed));
            }
        }
    }

    /// The same, with what `combine` makes of the entry, the old word and the new value, in a stream without a format.
    #[inline(always)]
    pub(in crate::cpu) fn update<Value>(
        &self,
        column: Column,
        writes: impl Iterator<Item = (u32, Value)>,
        mut combine: impl FnMut(u32, u32, Value) -> u32,
    ) {
        let cell = self.cells::<AtomicU32>(column);
        for (entry, new) in writes {
            let word = cell(entry);
            word.store(combine(entry, word.load(Relaxed), new), Relaxed);
        }
    }

    /// The same for 64-bit values. `column` has their low words.
    pub(in crate::cpu) fn update_wide(
        &self,
        column: Column,
        writes: impl Iterator<Item = (u32, Bits)>,
        combine: impl Fn(Bits, Bits) -> Bits,
    ) {
        let cells = [column, Column { offset: column.offset + 1, ..column }].map(|it| self.cells::<AtomicU32>(it));
        for (entry, new) in writes {
            let [low, high] = cells.each_ref().map(|cell| cell(entry));
            let bits = combine(from_words(low.load(Relaxed), high.load(Relaxed)), new);
            low.store(bits as u32, Relaxed);
            high.store((bits >> u32::BITS) as u32, Relaxed);
        }
    }
}
