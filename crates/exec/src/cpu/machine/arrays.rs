//! Access by index to locals, tables and scalars. An idle lane may hold any index, so each is clamped once more.

use std::cell::Cell;

use super::execute::{Chunk, Row, each};
use super::vectorised;
use crate::cpu::code::{Entries, Instr};
use crate::cpu::tile::{CHUNKS, WIDTH};

/// The memory of all locals. An entry has a chunk for each of a register's, so that lanes with one index move together.
#[derive(Default)]
pub(super) struct Locals {
    chunks: Vec<Chunk>,
    /// The chunks of a register that have been written since all were zero.
    written: u32,
}

impl Locals {
    pub(super) fn new(entries: usize) -> Self {
        Self { chunks: bytemuck::zeroed_vec(entries * CHUNKS), written: 0 }
    }

    /// Sets all to zero.
    pub(super) fn clear(&mut self) {
        let entries = self.chunks.len() / CHUNKS;
        each(std::mem::take(&mut self.written), |chunk| self.chunks[chunk * entries..][..entries].fill([0; WIDTH]));
    }

    /// The entries of one local for one chunk of lanes. They lie side by side, since a chunk's lanes pick among them.
    #[inline(always)]
    fn of(&mut self, local: Entries, chunk: usize) -> &mut [Chunk] {
        let entries = self.chunks.len() / CHUNKS;
        &mut self.chunks[chunk * entries + local.start as usize..][..local.length as usize]
    }
}

vectorised! {
    /// Reads a local at the indices in the first operand.
    #[inline(never)]
    pub(super) fn read(chunks: &[Cell<Chunk>], locals: &mut Locals, local: Entries, instr: &Instr, live: u32) {
        let (result, indices) = (Row::new(chunks, instr.result), Row::new(chunks, instr.args[0]));
        for chunk in (0..CHUNKS).filter(|chunk| live >> chunk & 1 != 0) {
            let entries = locals.of(local, chunk);
            let mut words = indices.at(chunk).get();
            let last = entries.len() - 1;
            if instr.args[0].is_uniform() {
                words = entries[last.min(words[0] as usize)];
            } else {
                for lane in 0..WIDTH {
                    words[lane] = entries[last.min(words[lane] as usize)][lane];
                }
            }
            result.at(chunk).set(words);
        }
    }
}

vectorised! {
    /// Writes to a local. The operands are a mask, the indices and the words.
    #[inline(never)]
    pub(super) fn write(chunks: &[Cell<Chunk>], locals: &mut Locals, local: Entries, instr: &Instr, live: u32) {
        locals.written |= live;
        for chunk in (0..CHUNKS).filter(|chunk| live >> chunk & 1 != 0) {
            let operand = |arg: usize| Row::new(chunks, instr.args[arg]).at(chunk).get();
            let (mask, indices, words) = (operand(0), operand(1), operand(2));
            let entries = locals.of(local, chunk);
            let last = entries.len() - 1;
            if instr.args[1].is_uniform() {
                let entry = &mut entries[last.min(indices[0] as usize)];
                for lane in 0..WIDTH {
                    entry[lane] = if mask[lane] != 0 { words[lane] } else { entry[lane] };
                }
                continue;
            }
            // Without a branch for each lane, which the processor could not predict.
            let mut active = (0..WIDTH).fold(0_u64, |active, lane| active | u64::from(mask[lane] != 0) << lane);
            while active != 0 {
                let lane = active.trailing_zeros() as usize % WIDTH;
                entries[last.min(indices[lane] as usize)][lane] = words[lane];
                active &= active - 1;
            }
        }
    }
}

vectorised! {
    /// Reads `table` at the indices in the first operand.
    #[inline(never)]
    pub(super) fn look_up(chunks: &[Cell<Chunk>], table: &[[u8; 4]], instr: &Instr, live: u32) {
        let (result, indices) = (Row::new(chunks, instr.result), Row::new(chunks, instr.args[0]));
        let word = |index: u32| u32::from_le_bytes(table[(table.len() - 1).min(index as usize)]);
        if instr.result.is_uniform() {
            return result.at(0).set([word(indices.at(0).get()[0]); WIDTH]);
        }
        for chunk in (0..CHUNKS).filter(|chunk| live >> chunk & 1 != 0) {
            let mut words = indices.at(chunk).get();
            for lane in &mut words {
                *lane = word(*lane);
            }
            result.at(chunk).set(words);
        }
    }
}
