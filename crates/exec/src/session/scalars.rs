//! Scalars, which live on whichever side wrote them last.

use cgis_ir::{Binding, Evaluator, KernelId, ScalarView, Work};
use cgis_opt::analysis::Effects;
use cgis_opt::{Plan, ScalarLayout, ScalarSlotId};

use crate::Result;
use crate::engine::Engine;

/// The statements that the host spends on a kernel before it leaves it to the device.
const HOST_FUEL: u64 = 100_000;

/// Which side has a leaf's current value.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Both,
    Host,
    Device,
}

/// The values of all scalars.
pub(super) struct Scalars {
    /// The host's copy.
    pub(super) bytes: Vec<u8>,
    /// By leaf.
    homes: Vec<Home>,
}

impl Scalars {
    /// All zero, on both sides.
    pub(super) fn new(layout: &ScalarLayout) -> Self {
        Self { bytes: vec![0; layout.bytes], homes: vec![Home::Both; layout.slots.len()] }
    }

    /// The words of the host's copy of a scalar.
    pub(super) fn get(&self, layout: &ScalarLayout, view: &ScalarView) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(&self.bytes[layout.bytes_of(view)])
    }

    /// Sets a scalar on the host.
    pub(super) fn set(&mut self, layout: &ScalarLayout, view: &ScalarView, words: &[u32]) {
        self.bytes[layout.bytes_of(view)].copy_from_slice(bytemuck::cast_slice(words));
        for slot in layout.slot_ids(view) {
            self.homes[slot.index()] = Home::Host;
        }
    }

    /// Brings the host's copy of some leaves up to date. If that takes a wait, all others come along.
    pub(super) fn fetch(
        &mut self,
        layout: &ScalarLayout,
        mut slots: impl Iterator<Item = ScalarSlotId>,
        engine: &mut dyn Engine,
    ) -> Result<()> {
        if !slots.any(|slot| self.homes[slot.index()] == Home::Device) {
            return Ok(());
        }
        let on_device = engine.read_scalars()?;
        for (slot, home) in layout.slots.values().iter().zip(&mut self.homes) {
            if *home == Home::Device {
                self.bytes[slot.bytes.clone()].copy_from_slice(&on_device[slot.bytes.clone()]);
                *home = Home::Both;
            }
        }
        Ok(())
    }

    /// Puts the scalars that a kernel reads where it expects them, and notes that the device has those that it writes.
    pub(super) fn before_launch(
        &mut self,
        layout: &ScalarLayout,
        effects: &Effects,
        engine: &mut dyn Engine,
    ) -> Result<()> {
        let read = || effects.scalars_read.iter().copied();
        self.fetch(layout, read().filter(|&slot| !layout.slots[slot].is_resident), engine)?;
        for id in read() {
            let slot = &layout.slots[id];
            if slot.is_resident && self.homes[id.index()] == Home::Host {
                engine.write_scalars(slot.bytes.start, &self.bytes[slot.bytes.clone()])?;
                self.homes[id.index()] = Home::Both;
            }
        }
        for slot in &effects.scalars_written {
            self.homes[slot.index()] = Home::Device;
        }
        Ok(())
    }

    /// Runs a kernel on the host if it runs once, is short, and has all its inputs there. Returns whether it did.
    pub(super) fn evaluate(&mut self, plan: &Plan, kernel: KernelId) -> bool {
        let (layout, effects) = (&plan.scalars, &plan.kernel(kernel).effects);
        let Work::Map(launch) = &plan.program.kernels[kernel].work else { return false };
        if !launch.domain.is_empty() || effects.scalars_read.iter().any(|slot| self.homes[slot.index()] == Home::Device)
        {
            return false;
        }
        let args = launch.bindings.iter().map(|binding| match binding {
            Binding::Scalar(view) => Some(self.get(layout, view)),
            Binding::Size(size) => Some(vec![plan.sizes[size.index()]]),
            Binding::Element(_) | Binding::Stream(_) => None,
        });
        let Some(args) = args.collect::<Option<Vec<_>>>() else { return false };
        let Ok(results) = Evaluator::new(&plan.program.functions, HOST_FUEL).call(launch.function, &args) else {
            return false;
        };
        let function = &plan.program.functions[launch.function];
        for ((binding, &param), result) in launch.bindings.iter().zip(&function.params).zip(results) {
            if let Binding::Scalar(view) = binding
                && function.flow(param).writes()
            {
                self.set_written(layout, view, bytemuck::cast_slice(&result), effects);
            }
        }
        true
    }

    /// Sets those leaves of a scalar that a kernel changes. The others may have been evaluated from stale values.
    fn set_written(&mut self, layout: &ScalarLayout, view: &ScalarView, mut value: &[u8], effects: &Effects) {
        for slot in layout.slot_ids(view) {
            let bytes = layout.slots[slot].bytes.clone();
            let (leaf, rest) = value.split_at(bytes.len());
            if effects.scalars_written.contains(&slot) {
                self.bytes[bytes].copy_from_slice(leaf);
                self.homes[slot.index()] = Home::Host;
            }
            value = rest;
        }
    }
}
