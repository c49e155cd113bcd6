//! Between whole elements, as hosts and files have them, and the entries of one buffer.
//!
//! An element is a *row* of bytes, with all its leaves. A buffer holds only some of those leaves, perhaps beside other
//! streams', and each element of an array in a plane of its own. Both directions work on blocks of rows that fit the
//! cache, in parallel, so memory is passed over once however many planes there are.

use cgis_ir::{BufferId, Layout, Slot, StreamView};

use crate::cpu::move_pieces;

/// About how many bytes of rows make one block.
const BLOCK_BYTES: usize = 128 << 10;

/// The fewest rows in a block, so that each plane gets whole cache lines.
const LEAST_BLOCK_ROWS: usize = 64;

/// What one buffer holds of a stream's rows.
pub(super) struct Portion {
    pub(super) buffer: BufferId,
    row_bytes: usize,
    entry_bytes: usize,
    planes: usize,
    pieces: Vec<Piece>,
}

/// Bytes that are neighbours both in a row and in an entry.
struct Piece {
    plane: usize,
    in_row: usize,
    in_entry: usize,
    bytes: usize,
}

/// The portion of each buffer that holds a leaf of `view`.
pub(super) fn portions(layout: &Layout, view: &StreamView) -> Vec<Portion> {
    let slots = layout.slots(view);
    let row_bytes = slots.iter().map(|slot| slot.bytes() as usize).sum();
    let mut portions: Vec<Portion> = Vec::new();
    let mut in_row = 0;
    for slot in slots {
        let index = portions.iter().position(|portion| portion.buffer == slot.buffer).unwrap_or_else(|| {
            let buffer = &layout.buffers[slot.buffer];
            let (entry_bytes, planes) = (buffer.stride_bytes as usize, buffer.planes as usize);
            portions.push(Portion { buffer: slot.buffer, row_bytes, entry_bytes, planes, pieces: Vec::new() });
            portions.len() - 1
        });
        portions[index].add(slot, in_row);
        in_row += slot.bytes() as usize;
    }
    portions
}

impl Portion {
    /// Adds the leaf that starts at byte `in_row` of a row.
    fn add(&mut self, slot: &Slot, in_row: usize) {
        let plane = slot.plane as usize;
        let bytes = slot.encoding().bytes();
        for (component, &in_entry) in slot.byte_offsets.iter().enumerate() {
            let in_entry = in_entry as usize;
            match self.pieces.last_mut() {
                Some(last) if component > 0 && last.in_entry + last.bytes == in_entry => last.bytes += bytes,
                Some(_) | None => {
                    self.pieces.push(Piece { plane, in_row: in_row + component * bytes, in_entry, bytes })
                }
            }
        }
    }

    /// Whether the buffer holds nothing else.
    pub(super) fn fills_buffer(&self) -> bool {
        self.pieces.iter().map(|piece| piece.bytes).sum::<usize>() == self.planes * self.entry_bytes
    }

    /// Whether the buffer is just the rows.
    pub(super) fn is_verbatim(&self) -> bool {
        self.planes == 1 && self.entry_bytes == self.row_bytes && self.fills_buffer()
    }

    /// The bytes from the buffer's start that hold the first `rows` of a stream of `len`.
    pub(super) fn buffer_bytes(&self, rows: usize, len: usize) -> usize {
        ((self.planes - 1) * len + rows) * self.entry_bytes
    }

    /// Copies its part of all of a stream's `rows` into the whole `buffer`.
    pub(super) fn copy_to_buffer(&self, rows: &[u8], buffer: &mut [u8]) {
        let blocks = rows.chunks(self.block_rows() * self.row_bytes);
        let mut blocks: Vec<(&[u8], Vec<&mut [u8]>)> = blocks.map(|rows| (rows, Vec::new())).collect();
        for plane in buffer.chunks_exact_mut(buffer.len() / self.planes) {
            for ((_, planes), entries) in blocks.iter_mut().zip(plane.chunks_mut(self.block_rows() * self.entry_bytes))
            {
                planes.push(entries);
            }
        }
        move_pieces(rows.len(), blocks, |(rows, mut planes)| {
            for piece in &self.pieces {
                let entries = &mut planes[piece.plane][piece.in_entry..];
                copy_strided(&rows[piece.in_row..], self.row_bytes, entries, self.entry_bytes, piece.bytes);
            }
        });
    }

    /// Copies its part of the first `rows` of a stream of `len` out of `buffer`.
    pub(super) fn copy_from_buffer(&self, buffer: &[u8], len: usize, rows: &mut [u8]) {
        move_pieces(rows.len(), rows.chunks_mut(self.block_rows() * self.row_bytes).enumerate(), |(block, rows)| {
            for piece in &self.pieces {
                let first = piece.plane * len + block * self.block_rows();
                let entries = &buffer[first * self.entry_bytes + piece.in_entry..];
                copy_strided(entries, self.entry_bytes, &mut rows[piece.in_row..], self.row_bytes, piece.bytes);
            }
        });
    }

    fn block_rows(&self) -> usize {
        (BLOCK_BYTES / self.row_bytes).max(LEAST_BLOCK_ROWS)
    }
}

/// Copies the first `bytes` of each stride of `source` to the start of each stride of `target`, while both last.
fn copy_strided(source: &[u8], source_stride: usize, target: &mut [u8], target_stride: usize, bytes: usize) {
    let pairs = source.chunks(source_stride).zip(target.chunks_mut(target_stride));
    // A copy of a constant length is one move, and any other is a call.
    match bytes {
        4 => pairs.for_each(|(source, target)| target[..4].copy_from_slice(&source[..4])),
        8 => pairs.for_each(|(source, target)| target[..8].copy_from_slice(&source[..8])),
        12 => pairs.for_each(|(source, target)| target[..12].copy_from_slice(&source[..12])),
        16 => pairs.for_each(|(source, target)| target[..16].copy_from_slice(&source[..16])),
        _ => pairs.for_each(|(source, target)| target[..bytes].copy_from_slice(&source[..bytes])),
    }
}
