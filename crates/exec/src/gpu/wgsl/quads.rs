//! Four neighbouring positions at a time, so that a thread moves 16 bytes with each load and store.

use cgis_ir::{Launch, StreamView};

use super::Resource;
use super::map::Loaded;
use super::names::{LETTERS, component, compose, plus, reinterpret};
use super::writer::{Writer, emit};

/// The positions of a quad.
pub(super) const QUAD: u32 = 4;

impl Writer<'_> {
    /// Emits the loads for four positions, from the named `index` on, which four divides.
    pub(super) fn load_quad(&mut self, launch: &Launch, index: &str) -> Vec<Loaded> {
        let quad = self.hold(&format!("{index} >> 2u"));
        let mut words = Vec::new();
        for used in self.task.buffers.iter().filter(|used| used.read != 0) {
            let resource = Resource::Buffer(used.buffer);
            let storage = self.storages[&resource].clone();
            if storage.wide {
                let parts: Vec<_> =
                    (0..storage.stride).map(|part| self.hold(&storage.quad_entry(&quad, part))).collect();
                let all = parts.iter().flat_map(|part| LETTERS.map(|letter| format!("{part}.{letter}")));
                words.push((resource, all.collect::<Vec<_>>()));
            }
        }
        let positions = (0..QUAD).map(|k| {
            for (resource, all) in &words {
                if let Some(storage) = self.storages.get_mut(resource) {
                    storage.held = all[(k * storage.stride) as usize..][..storage.stride as usize].to_vec();
                }
            }
            self.load_arguments(launch, &if k == 0 { index.to_owned() } else { format!("({})", plus(index, k)) })
        });
        positions.collect()
    }

    /// Writes four named values to the elements of a stream from `4 * quad` on.
    pub(super) fn store_quad(&mut self, view: &StreamView, quad: &str, values: &[String]) {
        let ty = self.plan.program.element_type(view);
        let mut narrow = Vec::new();
        for (slot, leaf) in self.plan.layout.slots(view).iter().zip(ty.leaves()) {
            let storage = self.storages[&Resource::Buffer(slot.buffer)].clone();
            narrow.extend(slot.offsets.iter().map(|_| !storage.wide));
            if storage.wide {
                let leaves: Vec<String> = values.iter().map(|value| self.field(value, ty, &leaf.path)).collect();
                let words = leaves.iter().flat_map(|leaf| (0..slot.offsets.len()).map(|c| component(leaf, slot.ty, c)));
                let words: Vec<_> =
                    words.map(|word| reinterpret(&word, slot.ty.base.times(1), storage.cell.base)).collect();
                for (part, words) in (0..).zip(words.chunks(QUAD as usize)) {
                    emit!(self, "{} = {};", storage.quad_entry(quad, part), compose(storage.cell, words));
                }
            }
        }
        for (k, value) in (0..QUAD).zip(values).filter(|_| narrow.contains(&true)) {
            let index = self.hold(&plus(&format!("{quad} * {QUAD}"), k));
            self.store(view, &index, value, Some(&narrow));
        }
    }
}
