//! The parts of [`Memory`] for streams with a format, whose cells have 8 or 16 bits. They are turned into lanes and
//! back a row at a time.

use cgis_ir::{Base, Format};
use half::f16;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use super::{Column, LANES, Memory, with_stride};
use crate::cpu::machine::vectorised;

/// A cell in memory.
trait Cell: Copy + Into<u16> {
    /// The cell with as many of the low bits of `stored` as it holds.
    fn of(stored: u16) -> Self;
}

impl Cell for u8 {
    #[inline(always)]
    fn of(stored: u16) -> Self {
        stored as Self
    }
}

impl Cell for u16 {
    #[inline(always)]
    fn of(stored: u16) -> Self {
        stored
    }
}

impl Memory<'_> {
    #[inline(always)]
    fn load_cells<C: Cell>(&self, column: Column, first: usize, cells: &mut [u16]) {
        let start: *mut C = self.old(column).at(column, first, cells.len());
        with_stride!(column, |stride| for (index, cell) in cells.iter_mut().enumerate() {
            // SAFETY: `at` has checked the bounds.
            *cell = unsafe { start.add(index * stride).read() }.into();
        });
    }

    #[inline(always)]
    fn store_cells<C: Cell>(&self, column: Column, first: usize, cells: &[u16]) {
        let start: *mut C = self.new_words(column).at(column, first, cells.len());
        with_stride!(column, |stride| for (index, &cell) in cells.iter().enumerate() {
            // SAFETY: `at` has checked the bounds.
            unsafe { start.add(index * stride).write(C::of(cell)) };
        });
    }

    #[inline(always)]
    fn interleave_cells<C: Cell, const N: usize>(&self, column: Column, first: usize, count: usize, rows: &[Row; 4]) {
        assert!((column.offset, usize::from(column.stride)) == (0, N) && count <= LANES);
        let start: *mut C = self.new_words(column).at(column, first, count);
        // SAFETY: `at` has checked the bounds, and all these cells are at this thread's positions.
        let elements = unsafe { std::slice::from_raw_parts_mut(start.cast::<[C; N]>(), count) };
        for (index, element) in elements.iter_mut().enumerate() {
            *element = std::array::from_fn(|component| C::of(rows[component][index]));
        }
    }
}

/// The cells of one tile.
type Row = [u16; LANES];

vectorised! {
    /// As [`Memory::load`].
    #[inline(never)]
    pub(super) fn load(memory: &Memory<'_>, column: Column, format: Format, first: usize, out: &mut [u32]) {
        let cells = &mut [0; LANES][..out.len()];
        match format.bytes() {
            1 => memory.load_cells::<u8>(column, first, cells),
            _ => memory.load_cells::<u16>(column, first, cells),
        }
        widen(format, cells, out);
    }
}

vectorised! {
    /// As [`Memory::store`].
    #[inline(never)]
    pub(super) fn store(memory: &Memory<'_>, column: Column, format: Format, base: Base, first: usize, words: &[u32]) {
        for (start, words) in (first..).step_by(LANES).zip(words.chunks(LANES)) {
            let cells = &mut [0; LANES][..words.len()];
            narrow(format, base, words, cells);
            match format.bytes() {
                1 => memory.store_cells::<u8>(column, start, cells),
                _ => memory.store_cells::<u16>(column, start, cells),
            }
        }
    }
}

vectorised! {
    /// As [`Memory::interleave`].
    #[inline(never)]
    pub(super) fn interleave(memory: &Memory<'_>, column: Column, format: Format, base: Base, first: usize, words: &[&[u32]]) {
        let mut rows = [[0; LANES]; 4];
        let count = words[0].len();
        for (row, words) in rows.iter_mut().zip(words) {
            narrow(format, base, words, &mut row[..count]);
        }
        match (format.bytes(), words.len()) {
            (1, 2) => memory.interleave_cells::<u8, 2>(column, first, count, &rows),
            (1, 3) => memory.interleave_cells::<u8, 3>(column, first, count, &rows),
            (1, _) => memory.interleave_cells::<u8, 4>(column, first, count, &rows),
            (_, 2) => memory.interleave_cells::<u16, 2>(column, first, count, &rows),
            (_, 3) => memory.interleave_cells::<u16, 3>(column, first, count, &rows),
            _ => memory.interleave_cells::<u16, 4>(column, first, count, &rows),
        }
    }
}

#[inline(always)]
fn pick_cells<C: Cell>(memory: &Memory, column: Column, entries: &[u32], cells: &mut [u16]) {
    let (start, last) = memory.old(column).span::<C>(column);
    for (cell, &entry) in cells.iter_mut().zip(entries) {
        // SAFETY: entry `last` exists.
        *cell = unsafe { start.add(entry.min(last) as usize * usize::from(column.stride)).read() }.into();
    }
}

vectorised! {
    /// Replaces each number of an element in `words` by that element's old word.
    #[inline(never)]
    pub(in crate::cpu) fn look_up(memory: &Memory<'_>, column: Column, format: Format, words: &mut [u32]) {
        let cells = &mut [0; LANES][..words.len()];
        match format.bytes() {
            1 => pick_cells::<u8>(memory, column, words, cells),
            _ => pick_cells::<u16>(memory, column, words, cells),
        }
        widen(format, cells, words);
    }
}

/// Calls `$body` with a format that the compiler knows, so that its loop becomes vector instructions.
macro_rules! with_format {
    ($format:expr, |$known:ident| $body:expr) => {
        with_format!($format, $known, $body, Unorm8 Unorm16 Half Uint8 Uint16 Int8 Int16)
    };
    ($format:expr, $known:ident, $body:expr, $($name:ident)*) => {
        match $format {
            $(Format::$name => {
                let $known = Format::$name;
                $body
            })*
        }
    };
}

vectorised! {
    /// Sets `words` to what kernels see for as many `cells`.
    #[inline(never)]
    fn widen(format: Format, cells: &[u16], words: &mut [u32]) {
        if format == Format::Half {
            return cells.reinterpret_cast::<f16>().convert_to_f32_slice(bytemuck::cast_slice_mut(words));
        }
        with_format!(format, |known| for (word, &cell) in words.iter_mut().zip(cells) {
            *word = known.widen(cell);
        });
    }
}

vectorised! {
    /// Sets `cells` to the stored form of as many `words` of type `base`.
    #[inline(never)]
    fn narrow(format: Format, base: Base, words: &[u32], cells: &mut [u16]) {
        if format == Format::Half {
            return cells.reinterpret_cast_mut::<f16>().convert_from_f32_slice(bytemuck::cast_slice(words));
        }
        with_format!(format, |known| for (cell, &word) in cells.iter_mut().zip(words) {
            *cell = known.narrow(base, word);
        });
    }
}
