//! Scalars, which live on whichever side wrote them last.

use std::ops::Range;

use cgis_ir::{Encoding, KernelId, ScalarView};
use cgis_opt::analysis::Effects;
use cgis_opt::{Kernel, Output, Plan, ScalarLayout, ScalarSlotId, Work};

use super::interpreter::{Interpreter, SURELY_SHORT};
use crate::Result;
use crate::engine::Engine;
use crate::log::Log;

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
    interpreter: Interpreter,
}

impl Scalars {
    /// All zero, on both sides.
    pub(super) fn new(layout: &ScalarLayout) -> Self {
        Self {
            bytes: vec![0; layout.bytes],
            homes: vec![Home::Both; layout.slots.len()],
            interpreter: Interpreter::default(),
        }
    }

    /// A copy of the values.
    pub(super) fn snapshot(&self) -> Self {
        Self { bytes: self.bytes.clone(), homes: self.homes.clone(), interpreter: Interpreter::default() }
    }

    /// Whether only the device has one of these leaves.
    pub(super) fn any_on_device(&self, mut slots: impl Iterator<Item = ScalarSlotId>) -> bool {
        slots.any(|slot| self.homes[slot.index()] == Home::Device)
    }

    /// The host's copy of a scalar.
    pub(super) fn get(&self, layout: &ScalarLayout, view: &ScalarView) -> Vec<u8> {
        self.bytes[layout.bytes_of(view)].to_vec()
    }

    /// Sets a scalar on the host.
    pub(super) fn set(&mut self, layout: &ScalarLayout, view: &ScalarView, bytes: &[u8]) {
        self.bytes[layout.bytes_of(view)].copy_from_slice(bytes);
        for slot in layout.slot_ids(view) {
            self.homes[slot.index()] = Home::Host;
        }
    }

    /// Sets one leaf to zero on the host.
    pub(super) fn clear(&mut self, layout: &ScalarLayout, slot: ScalarSlotId) {
        self.bytes[layout.slots[slot].bytes.clone()].fill(0);
        self.homes[slot.index()] = Home::Host;
    }

    /// Sets a leaf that is one `bool` on the host.
    pub(super) fn set_condition(&mut self, layout: &ScalarLayout, slot: ScalarSlotId, holds: bool) {
        self.bytes[layout.slots[slot].bytes.clone()].copy_from_slice(&u32::from(holds).to_le_bytes());
        self.homes[slot.index()] = Home::Host;
    }

    /// The value of a leaf that is one `int`, wherever it is.
    pub(super) fn read_int(
        &mut self,
        layout: &ScalarLayout,
        slot: ScalarSlotId,
        engine: &mut dyn Engine,
    ) -> Result<i32> {
        self.fetch(layout, std::iter::once(slot), engine)?;
        Ok(bytemuck::pod_read_unaligned(&self.bytes[layout.slots[slot].bytes.clone()]))
    }

    /// Brings the host's copy of some leaves up to date. If that takes a wait, all others come along.
    pub(super) fn fetch(
        &mut self,
        layout: &ScalarLayout,
        slots: impl Iterator<Item = ScalarSlotId>,
        engine: &mut dyn Engine,
    ) -> Result<()> {
        if !self.any_on_device(slots) {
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

    /// Makes the device the only side to have a leaf, as if a kernel had written it.
    pub(super) fn move_to_device(
        &mut self,
        layout: &ScalarLayout,
        slot: ScalarSlotId,
        engine: &mut dyn Engine,
    ) -> Result<()> {
        if std::mem::replace(&mut self.homes[slot.index()], Home::Device) == Home::Device {
            return Ok(());
        }
        let bytes = layout.slots[slot].bytes.clone();
        engine.write_scalars(bytes.start, &self.bytes[bytes])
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
        // The leaves of an array are neighbours, and go in one write.
        let mut stale: Vec<Range<usize>> = Vec::new();
        for id in read() {
            let slot = &layout.slots[id];
            let is_read_on_device = slot.is_resident || effects.scalars_indexed.contains(&id);
            if is_read_on_device && self.homes[id.index()] == Home::Host {
                match stale.last_mut() {
                    Some(last) if last.end == slot.bytes.start => last.end = slot.bytes.end,
                    Some(_) | None => stale.push(slot.bytes.clone()),
                }
                self.homes[id.index()] = Home::Both;
            }
        }
        for range in stale {
            engine.write_scalars(range.start, &self.bytes[range])?;
        }
        for slot in &effects.scalars_written {
            self.homes[slot.index()] = Home::Device;
        }
        Ok(())
    }

    /// Whether a kernel runs once, and has all its inputs on the host.
    pub(super) fn can_evaluate(&self, kernel: &Kernel) -> bool {
        kernel.scalar_map().is_some() && !self.any_on_device(kernel.effects.scalars_read.iter().copied())
    }

    /// Whether it is also proved to be short enough for the host.
    pub(super) fn surely_evaluates(&self, kernel: &Kernel) -> bool {
        self.can_evaluate(kernel) && kernel.cost.is_within(SURELY_SHORT)
    }

    /// The condition that a kernel sets, if the scalars on the host decide it, as `i` may in `i < n and error > 0`.
    pub(super) fn decide(&mut self, plan: &Plan, kernel: KernelId) -> Option<bool> {
        let Work::Map(map) = &plan.kernel(kernel).work else { return None };
        let is_known = |slot: ScalarSlotId| self.homes[slot.index()] != Home::Device;
        self.interpreter.decide(&map.function, &plan.scalars, &self.bytes, &is_known)
    }

    /// Runs a kernel on the host if it runs once, is short, and has all its inputs there. If it did, returns what that
    /// logged.
    pub(super) fn evaluate(&mut self, plan: &Plan, kernel: KernelId) -> Option<Log> {
        let kernel = plan.kernel(kernel);
        if !self.can_evaluate(kernel) {
            return None;
        }
        let map = kernel.scalar_map()?;
        let (results, log) = self.interpreter.run(&map.function, &plan.scalars, &self.bytes)?;
        let mut results = results.iter();
        for &output in &map.outputs {
            let Output::Scalar(slot) = output else { unreachable!("a kernel without buffers writes only scalars") };
            let leaf = &plan.scalars.slots[slot];
            let encoding = Encoding { base: leaf.ty.base, format: None };
            for (stored, &bits) in self.bytes[leaf.bytes.clone()].chunks_exact_mut(encoding.bytes()).zip(&mut results) {
                encoding.write(bits, stored);
            }
            self.homes[slot.index()] = Home::Host;
        }
        Some(log)
    }
}
