//! Swapping two streams of which one or both lie in a packing group, which takes a shader.

use cgis_ir::{Slot, SlotId, shape};
use cgis_opt::schedule::{Entry, PORTABLE_THREADS};
use cgis_wgsl::gate::Halt;

use super::Runner;
use crate::Result;
use crate::gpu::commands::Timing;
use crate::gpu::gates;
use crate::gpu::shaders::{Module, bind, dispatch};

impl Runner {
    /// Exchanges two leaves of one type and length, a pair of windows at a time.
    pub(super) fn exchange_leaves(&mut self, a: SlotId, b: SlotId) -> Result<()> {
        self.check_held_guess()?;
        let halt = if self.commands.is_guessing() { Halt::Read } else { Halt::Unbound };
        let (a, b) = (&self.plan.layout[a], &self.plan.layout[b]);
        let (text, entries) = (cgis_wgsl::exchange(&self.plan.layout, a, b, halt), &[Entry::Main]);
        let writable = vec![true; if a.buffer == b.buffer { 1 } else { 2 }];
        let (pipelines, _) =
            gates::compile(&self.gpu, Module { text: &text, entries, writable, bounds_checks: true }, halt)?;
        let cuts = [a, b].map(|slot| self.gpu.capacity.cut(&self.plan.layout.buffers[slot.buffer], &self.plan.sizes));
        let elements = shape::count(&self.plan.layout.buffers[a.buffer].shape, &self.plan.sizes);
        let mut done = 0;
        while done < elements {
            let entries = [a, b].map(|slot| u64::from(slot.plane) * elements + done);
            let starts = [0, 1].map(|side| entries[side] % cuts[side].per_window);
            // As far as both windows reach.
            let count = (elements - done).min(cuts[0].per_window - starts[0]).min(cuts[1].per_window - starts[1]);
            let window = |side: usize, slot: &Slot| {
                self.memory.stream(slot.buffer).all()[(entries[side] / cuts[side].per_window) as usize].clone()
            };
            let mut buffers = vec![window(0, a), window(1, b)];
            buffers.dedup();
            buffers.extend((halt == Halt::Read).then(|| self.commands.halt.clone()));
            let args = [count, starts[0], starts[1]].map(|arg| arg as u32);
            let group = bind(&self.gpu, &pipelines, &self.commands, args.len(), &buffers);
            self.commands.reserve(self.commands.block_bytes(args.len()))?;
            let offset = self.commands.push_args(args.into_iter());
            let pass = self.commands.pass(Timing::None);
            dispatch(&self.gpu, pass, pipelines.get(Entry::Main), &group, offset, args[0].div_ceil(PORTABLE_THREADS));
            done += count;
        }
        Ok(())
    }
}
