//! Loading and storing four neighbouring elements at once: in wide cells, and in whole words of a stream with a format.

use std::collections::BTreeMap;

use cgis_ir::{BufferId, Slot, SlotId};
use cgis_opt::Output;
use cgis_opt::schedule::{QUAD, WORD_BYTES};
use rustc_hash::FxHashMap;

use crate::arrays::Storage;
use crate::formats::{extract, pack};
use crate::map::ElementFunction;
use crate::module::{Module, emit};
use crate::names::{assemble, components, compose, plus, take_apart};

/// Four elements, from an index on that four divides.
pub(crate) struct Quad {
    /// The name of a quarter of that index.
    pub(crate) number: String,
    /// The index of each, which needs no parentheses. Past the end of the domain, it is that of the last element.
    pub(crate) indices: Vec<String>,
    /// For each, whether it is inside the domain, unless it always is.
    pub(crate) exists: Vec<Option<String>>,
}

impl Quad {
    /// The quad with the named `number`, whose elements all exist and start at the named index `first`.
    pub(crate) fn whole(number: String, first: &str) -> Self {
        let indices = (0..QUAD).map(|k| format!("({})", plus(first, k))).collect();
        Self { number, indices, exists: vec![None; QUAD as usize] }
    }
}

impl Storage {
    /// The cells of a wide array that hold a quad.
    pub(crate) fn quad_cells(&self, quad: &str) -> Vec<String> {
        let cells = QUAD * self.entry_bytes / self.cell.bytes();
        let first = if cells == 1 { quad.to_owned() } else { format!("{quad} * {cells}") };
        (0..cells).map(|cell| format!("{}[{}]", self.names[0], plus(&first, cell))).collect()
    }
}

impl Module<'_> {
    /// The cells of a wide array that hold a leaf's plane of a quad.
    fn plane_cells(&self, storage: &Storage, slot: SlotId, quad: &Quad) -> Vec<String> {
        match self.plane_start(slot) / QUAD {
            0 => storage.quad_cells(&quad.number),
            start => storage.quad_cells(&format!("({} + {start})", quad.number)),
        }
    }

    /// Loads those cells, and returns their components.
    fn load_cells(&mut self, storage: &Storage, slot: SlotId, quad: &Quad) -> Vec<String> {
        let mut parts = Vec::new();
        for cell in self.plane_cells(storage, slot, quad) {
            parts.extend(components(&self.hold(&cell), storage.cell));
        }
        parts
    }

    /// Emits the loads for a quad, and returns the function's argument for each of its elements.
    pub(crate) fn load_quad(&mut self, function: &ElementFunction, quad: &Quad) -> Vec<String> {
        let layout = &self.plan.layout;
        let mut loaded: FxHashMap<(BufferId, u32), Vec<String>> = FxHashMap::default();
        for &id in &function.slots {
            let Slot { buffer, plane, .. } = layout[id];
            let storage = self.source(buffer);
            if storage.is_wide && !loaded.contains_key(&(buffer, plane)) {
                loaded.insert((buffer, plane), self.load_cells(&storage, id, quad));
            }
        }
        let mut arguments = Vec::new();
        for (k, index) in (0..).zip(&quad.indices) {
            let mut leaves = Vec::new();
            for &id in &function.slots {
                let slot = &layout[id];
                leaves.push(match loaded.get(&(slot.buffer, slot.plane)) {
                    Some(parts) => self.leaf_in_quad(slot, parts, k),
                    None => self.load_leaf(id, index),
                });
            }
            arguments.push(self.hold_inputs(function, &leaves));
        }
        arguments
    }

    /// Emits the loads of one leaf of a whole quad, and returns its name for each element.
    pub(crate) fn load_leaves(&mut self, id: SlotId, quad: &Quad) -> Vec<String> {
        let slot = &self.plan.layout[id];
        let storage = self.source(slot.buffer);
        let parts = if storage.is_wide { self.load_cells(&storage, id, quad) } else { Vec::new() };
        let mut leaves = Vec::new();
        for (k, index) in (0..).zip(&quad.indices) {
            let leaf = if storage.is_wide { self.leaf_in_quad(slot, &parts, k) } else { self.load_leaf(id, index) };
            leaves.push(self.hold(&leaf));
        }
        leaves
    }

    /// Writes the named values of one leaf to a whole quad. If its buffer is wide, the leaf fills that.
    pub(crate) fn store_leaves(&mut self, id: SlotId, quad: &Quad, leaves: &[String]) {
        let slot = &self.plan.layout[id];
        if self.target(slot.buffer).is_wide {
            let parts = self.parts_of_quad(slot, leaves);
            return self.store_cells(id, quad, parts.into_iter().collect());
        }
        for (index, leaf) in quad.indices.iter().zip(leaves) {
            self.store_leaf(id, index, leaf);
        }
    }

    /// Writes the wide cells of a leaf's plane of a quad, from their components by their bytes.
    fn store_cells(&mut self, slot: SlotId, quad: &Quad, parts: BTreeMap<u32, String>) {
        let storage = self.target(self.plan.layout[slot].buffer);
        let parts: Vec<String> = parts.into_values().collect();
        for (cell, parts) in self.plane_cells(&storage, slot, quad).iter().zip(parts.chunks(storage.cell.width.into()))
        {
            emit!(self, "{cell} = {};", compose(storage.cell, parts));
        }
    }

    /// A leaf of element `k` of a quad whose cells have these components.
    fn leaf_in_quad(&mut self, slot: &Slot, parts: &[String], k: u32) -> String {
        let Storage { cell, entry_bytes, .. } = self.source(slot.buffer);
        let mut components = Vec::new();
        for offset in &slot.byte_offsets {
            let byte = k * entry_bytes + offset;
            let own = &parts[(byte / cell.base.bytes()) as usize..];
            components.push(match slot.format {
                Some(format) => self.widen(format, slot.ty.base, &extract(&own[0], byte % WORD_BYTES, format)),
                None => assemble(&own[..(slot.ty.base.bytes() / cell.base.bytes()) as usize], cell.base, slot.ty.base),
            });
        }
        compose(slot.ty, &components)
    }

    /// Writes the function's named `results` to the elements of a quad. Those past the end may go into a buffer's
    /// padding.
    pub(crate) fn store_quad(&mut self, function: &ElementFunction, quad: &Quad, results: &[String]) {
        // By buffer and plane: one of its leaves, and the components of its cells by their bytes.
        let mut wide: BTreeMap<(BufferId, u32), (SlotId, BTreeMap<u32, String>)> = BTreeMap::new();
        for (member, &output) in function.outputs.iter().enumerate() {
            let Output::Element(id) = output else { unreachable!("only streams are written in quads") };
            let slot = &self.plan.layout[id];
            let storage = self.target(slot.buffer);
            let leaves: Vec<String> = results.iter().map(|value| function.results.member(value, member)).collect();
            if storage.is_wide {
                let parts = self.parts_of_quad(slot, &leaves);
                wide.entry((slot.buffer, slot.plane)).or_insert((id, BTreeMap::new())).1.extend(parts);
            } else if storage.entry_bytes.is_multiple_of(WORD_BYTES) {
                for ((index, exists), leaf) in quad.indices.iter().zip(&quad.exists).zip(&leaves) {
                    self.emit_if_any(exists.as_deref(), |m| m.store_leaf(id, index, leaf));
                }
            } else {
                self.store_words(slot, quad, &leaves);
            }
        }
        for (slot, parts) in wide.into_values() {
            self.store_cells(slot, quad, parts);
        }
    }

    /// The components of cells that hold four values of a leaf, each with the byte of the quad at which it starts.
    fn parts_of_quad(&mut self, slot: &Slot, leaves: &[String]) -> Vec<(u32, String)> {
        let Storage { cell, entry_bytes, .. } = self.target(slot.buffer);
        let values = leaves.iter().flat_map(|leaf| components(leaf, slot.ty));
        let Some(format) = slot.format else {
            let bytes = (0..QUAD).flat_map(|k| slot.byte_offsets.iter().map(move |offset| k * entry_bytes + offset));
            let mut parts = Vec::new();
            for (byte, value) in bytes.zip(values) {
                let starts = (byte..).step_by(cell.base.bytes() as usize);
                parts.extend(starts.zip(take_apart(&value, slot.ty.base, cell.base)));
            }
            return parts;
        };
        let stored: Vec<String> = values.map(|value| self.narrow(format, slot.ty.base, &value)).collect();
        let words =
            stored.chunks((WORD_BYTES / format.bytes()) as usize).map(|stored| self.hold(&pack(stored, format)));
        (0..).step_by(WORD_BYTES as usize).zip(words).collect()
    }

    /// Writes four values of a leaf with a format, one word at a time.
    fn store_words(&mut self, slot: &Slot, quad: &Quad, leaves: &[String]) {
        let storage = self.target(slot.buffer);
        let words = self.parts_of_quad(slot, leaves);
        self.in_window(&storage, &quad.indices[0], |m, place| {
            let first = format!("({} >> 2u) * {}", place.index, words.len());
            for (byte, word) in &words {
                emit!(m, "{}", storage.write(&place.cell(&first, byte / WORD_BYTES), word));
            }
        });
    }
}
