//! Loops that rearrange words, so that a join finds its operands in lists. They spell out the common small sizes, for
//! which the compiler then uses vector shuffles.

use std::array::from_fn;

use crate::cpu::machine::vectorised;

/// The most rows or columns for which `transpose` has a loop of its own.
pub(super) const THIN: usize = 8;

/// The rows of a large matrix that are transposed at once.
const BAND: usize = 4;

vectorised! {
    /// Copies rows of `width` words. Each slice ends with its last row.
    pub(super) fn copy_rows(from: &[u32], from_stride: usize, to: &mut [u32], to_stride: usize, width: usize) {
        let (from, from_last) = from.split_at(from.len() - width);
        let (to, to_last) = to.split_at_mut(to.len() - width);
        to_last.copy_from_slice(from_last);
        if (from_stride, to_stride) == (2, 1) {
            return to.iter_mut().zip(from.as_chunks::<2>().0).for_each(|(word, pair)| *word = pair[0]);
        }
        let rows = from.chunks_exact(from_stride).zip(to.chunks_exact_mut(to_stride));
        match width {
            1 => rows.for_each(|(from, to)| to[0] = from[0]),
            2..4 => rows.for_each(|(from, to)| copy_ends::<2>(&from[..width], &mut to[..width])),
            4..8 => rows.for_each(|(from, to)| copy_ends::<4>(&from[..width], &mut to[..width])),
            8..16 => rows.for_each(|(from, to)| copy_ends::<8>(&from[..width], &mut to[..width])),
            16..=32 => rows.for_each(|(from, to)| copy_ends::<16>(&from[..width], &mut to[..width])),
            _ => rows.for_each(|(from, to)| to[..width].copy_from_slice(&from[..width])),
        }
    }
}

/// Copies from `N` to twice as many words, in two moves that may overlap.
#[inline(always)]
fn copy_ends<const N: usize>(from: &[u32], to: &mut [u32]) {
    let last = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[last..][..N].copy_from_slice(&from[last..][..N]);
}

vectorised! {
    /// Fills `to` from the two others in turn.
    pub(super) fn interleave(even: &[u32], odd: &[u32], to: &mut [u32]) {
        let (pairs, last) = to.as_chunks_mut::<2>();
        for (pair, (&even, &odd)) in pairs.iter_mut().zip(even.iter().zip(odd)) {
            *pair = [even, odd];
        }
        if let ([last], [.., even]) = (last, even) {
            *last = *even;
        }
    }
}

vectorised! {
    /// Turns the order of rows of `width` words round.
    pub(super) fn reverse(rows: &mut [u32], width: usize) {
        if width == 1 {
            return rows.reverse();
        }
        let (front, back) = rows.split_at_mut(rows.len() / 2);
        for (first, last) in front.chunks_exact_mut(width).zip(back.rchunks_exact_mut(width)) {
            first.swap_with_slice(last);
        }
    }
}

vectorised! {
    /// Copies a matrix, with its columns as rows.
    pub(super) fn transpose(from: &[u32], to: &mut [u32], rows: usize, columns: usize) {
        match (rows, columns) {
            (1, _) | (_, 1) => to.copy_from_slice(from),
            (_, 2) => split_columns::<2>(from, to),
            (_, 3) => split_columns::<3>(from, to),
            (_, 4) => split_columns::<4>(from, to),
            (_, 5) => split_columns::<5>(from, to),
            (_, 6) => split_columns::<6>(from, to),
            (_, 7) => split_columns::<7>(from, to),
            (_, 8) => split_columns::<8>(from, to),
            (2, _) => merge_rows::<2>(from, to),
            (3, _) => merge_rows::<3>(from, to),
            (4, _) => merge_rows::<4>(from, to),
            (5, _) => merge_rows::<5>(from, to),
            (6, _) => merge_rows::<6>(from, to),
            (7, _) => merge_rows::<7>(from, to),
            (8, _) => merge_rows::<8>(from, to),
            _ => transpose_bands(from, to, rows, columns),
        }
    }
}

/// Transposes a matrix of `N` columns.
#[inline(always)]
fn split_columns<const N: usize>(from: &[u32], to: &mut [u32]) {
    let rows = from.as_chunks::<N>().0;
    let mut rest = to;
    let mut columns: [&mut [u32]; N] = from_fn(|_| rest.split_off_mut(..rows.len()).expect("the sizes agree"));
    for (index, row) in rows.iter().enumerate() {
        columns.iter_mut().zip(row).for_each(|(column, &word)| column[index] = word);
    }
}

/// Transposes a matrix of `N` rows.
#[inline(always)]
fn merge_rows<const N: usize>(from: &[u32], to: &mut [u32]) {
    let columns = to.as_chunks_mut::<N>().0;
    let rows: [&[u32]; N] = from_fn(|row| &from[row * columns.len()..][..columns.len()]);
    for (index, column) in columns.iter_mut().enumerate() {
        *column = from_fn(|row| rows[row][index]);
    }
}

/// Transposes a matrix of at least `BAND` rows. The last band overlaps the one before it.
#[inline(always)]
fn transpose_bands(from: &[u32], to: &mut [u32], rows: usize, columns: usize) {
    for first in (0..rows).step_by(BAND).map(|first| first.min(rows - BAND)) {
        let band: [&[u32]; BAND] = from_fn(|row| &from[(first + row) * columns..][..columns]);
        for (index, column) in (0..columns).zip(to.chunks_exact_mut(rows)) {
            column[first..][..BAND].copy_from_slice(&band.map(|row| row[index]));
        }
    }
}
