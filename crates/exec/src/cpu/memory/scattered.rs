//! The parts of [`Memory`] for stores by index, and for reads in place.
//!
//! A program may race on a stream that it takes in place, and an idle lane reads anywhere. So each cell is read and
//! written as a relaxed atomic, which costs the same as a plain access.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

use cgis_ir::Bits;

use super::{Column, Memory};
use crate::cpu::machine::join;

impl Memory<'_> {
    /// The new cell of an entry.
    #[inline(always)]
    fn cell<Atomic: Sync>(&self, column: Column, entry: u32) -> &Atomic {
        // SAFETY: `at` has checked the bounds, a cell is aligned to its size, and an atomic is laid out as its number.
        // All accesses of the launch to a cell that may be stored to are atomic.
        unsafe { &*self.new_words(column).at::<Atomic>(column, entry as usize, 1) }
    }

    /// Replaces each number of an entry by the word that it has now. A number past the end reads the last.
    #[inline(always)]
    pub(in crate::cpu) fn read(&self, column: Column, entries: &mut [u32]) {
        assert!(column.narrow.is_none(), "no stream with a format is taken in place");
        let (_, last) = self.new_words(column).span::<u32>(column);
        for entry in entries {
            *entry = self.cell::<AtomicU32>(column, last.min(*entry)).load(Relaxed);
        }
    }

    /// For each entry and word of `writes`, sets the entry's cell.
    pub(in crate::cpu) fn scatter(&self, column: Column, writes: &[[u32; 2]]) {
        for &[entry, word] in writes {
            match column.narrow {
                None => self.cell::<AtomicU32>(column, entry).store(word, Relaxed),
                Some((format, base)) if format.bytes() == 1 => {
                    self.cell::<AtomicU8>(column, entry).store(format.narrow(base, word) as u8, Relaxed);
                }
                Some((format, base)) => self.cell::<AtomicU16>(column, entry).store(format.narrow(base, word), Relaxed),
            }
        }
    }

    /// The same, with what `combine` makes of the old word and the new one, in a stream without a format.
    #[inline(always)]
    pub(in crate::cpu) fn update(&self, column: Column, writes: &[[u32; 2]], combine: impl Fn(u32, u32) -> u32) {
        for &[entry, new] in writes {
            let word = self.cell::<AtomicU32>(column, entry);
            word.store(combine(word.load(Relaxed), new), Relaxed);
        }
    }

    /// The same for 64-bit values. `writes` has the low and then the high word of each, and `column` is the low one.
    pub(in crate::cpu) fn update_wide(
        &self,
        column: Column,
        writes: &[[u32; 2]],
        combine: impl Fn(Bits, Bits) -> Bits,
    ) {
        let columns = [column, Column { offset: column.offset + 1, ..column }];
        for &[[entry, new_low], [_, new_high]] in writes.as_chunks().0 {
            let [low, high] = columns.map(|column| self.cell::<AtomicU32>(column, entry));
            let bits = combine(join(low.load(Relaxed), high.load(Relaxed)), join(new_low, new_high));
            low.store(bits as u32, Relaxed);
            high.store((bits >> u32::BITS) as u32, Relaxed);
        }
    }
}
