//! The loads and stores of a kernel's code: by coordinates, at offsets from the position, and of scalars.

use cgis_ir::{Base, Combine, SlotId, Vector};
use cgis_opt::schedule::Resource;
use cgis_opt::{Output, ScalarSlotId};

use crate::arrays::WORD_BYTES;
use crate::module::{Helper, Module, emit};
use crate::names::{self, LETTERS, component, compose, linear, plus, reinterpret};
use crate::{Argument, MAX_POSITIONS};

impl Module<'_> {
    /// The names of the sizes of a leaf's stream.
    fn extents(&mut self, slot: SlotId) -> Vec<String> {
        self.sizes(&self.plan.program.streams[self.plan.layout[slot].stream].shape)
    }

    /// The function that gives a leaf of the element at some coordinates, each clamped.
    pub(crate) fn load_function(&mut self, slot: SlotId) -> String {
        self.helper(Helper::Load(slot), &format!("{} at", self.plan.slot_name(slot)), |m, name| {
            let extents = m.extents(slot);
            let clamped = LETTERS.iter().zip(&extents).map(|(axis, size)| format!("clamp({axis}, 0, {size} - 1)"));
            emit!(m, "fn {name}({}) -> {} {{", axes(extents.len()), names::vector(m.plan.layout[slot].ty));
            emit!(m, "let i = {};", linear(&clamped.collect::<Vec<_>>(), &extents));
            let value = m.load_leaf(slot, "i");
            emit!(m, "return {value};\n}}");
        })
    }

    /// The function that stores a value to a leaf of the element at some coordinates, if there is one.
    pub(crate) fn store_function(&mut self, slot: SlotId, combine: Option<Combine>) -> String {
        self.helper(Helper::Store(slot, combine), &format!("{} write", self.plan.slot_name(slot)), |m, name| {
            let extents = m.extents(slot);
            let inside = LETTERS.iter().zip(&extents).map(|(axis, size)| format!("(u32({axis}) < u32({size}))"));
            emit!(m, "fn {name}({}, value: {}) {{", axes(extents.len()), names::vector(m.plan.layout[slot].ty));
            m.under(&inside.collect::<Vec<_>>().join(" & "), |m| {
                emit!(m, "let i = {};", linear(&LETTERS.map(String::from), &extents));
                m.store_leaf(slot, "i", "value", combine);
            });
            emit!(m, "}}");
        })
    }

    /// A leaf of the element at `offsets` from the current position.
    ///
    /// Each coordinate is a function of the sum of position and offset, so that the driver sees which gathers of a
    /// thread's neighbouring elements agree.
    pub(crate) fn gather(&mut self, slot: SlotId, offsets: [i32; 3], wrap: bool) -> String {
        let mut coordinates = Vec::new();
        for ((axis, offset), size) in LETTERS.iter().zip(offsets).zip(self.plan.extents(slot)) {
            let at = format!("position.{axis}");
            let size = i64::from(size);
            let offset = if wrap { i64::from(offset) % size } else { i64::from(offset).clamp(-size, size) };
            let overflows = size + offset > MAX_POSITIONS.into();
            coordinates.push(match (wrap, overflows) {
                (true, true) => format!("{}({}, {size})", self.wrap(), plus(&at, offset - size)),
                (true, false) => format!("{}({}, {size})", self.wrap(), plus(&at, offset)),
                (false, true) => plus(&format!("min({at}, {})", size - 1 - offset), offset),
                (false, false) => plus(&at, offset),
            });
        }
        format!("{}({})", self.load_function(slot), coordinates.join(", "))
    }

    /// The function that brings a coordinate into a size, from at most that far outside.
    fn wrap(&mut self) -> String {
        self.helper(Helper::Wrap, "wrap", |m, name| {
            emit!(m, "fn {name}(at: i32, size: i32) -> i32 {{");
            emit!(m, "return at + select(0, size, (at < 0)) - select(0, size, at >= size);\n}}");
        })
    }

    /// The entries of the device's copy of the scalars that hold a leaf.
    fn scalar_entries(&mut self, slot: ScalarSlotId) -> Vec<String> {
        self.bind(Resource::Scalars, !self.kernel.effects.scalars_written.is_empty(), "scalars", "u32");
        let bytes = self.plan.scalars.slots[slot].bytes.clone();
        bytes.step_by(WORD_BYTES as usize).map(|byte| format!("scalars[{}]", byte / WORD_BYTES as usize)).collect()
    }

    /// One leaf of a scalar.
    pub(crate) fn load_scalar(&mut self, id: ScalarSlotId) -> String {
        let slot = &self.plan.scalars.slots[id];
        let mut components = Vec::new();
        if slot.is_resident {
            components
                .extend(self.scalar_entries(id).iter().map(|entry| reinterpret(entry, Vector::UINT, slot.ty.base)));
        } else {
            let stored = if slot.ty.base == Base::Bool { Base::Uint } else { slot.ty.base };
            for (index, byte) in slot.bytes.clone().step_by(WORD_BYTES as usize).enumerate() {
                let name = component(&slot.name, slot.ty, index);
                let member = self.argument(Argument::Scalar(byte), stored, |namer| namer.name(&name));
                components.push(reinterpret(&member, stored.times(1), slot.ty.base));
            }
        }
        compose(slot.ty, &components)
    }

    /// Writes the named `value` to an output: to the element at `index`, or to a scalar.
    pub(crate) fn store_output(&mut self, output: Output, index: &str, value: &str) {
        match output {
            Output::Element(slot) => self.store_leaf(slot, index, value, None),
            Output::Scalar(slot) => {
                let ty = output.ty(self.plan);
                for (entry, component) in self.scalar_entries(slot).iter().zip(names::components(value, ty)) {
                    emit!(self, "{entry} = {};", reinterpret(&component, ty.base.times(1), Base::Uint));
                }
            }
        }
    }
}

/// The parameters for a position of so many dimensions.
fn axes(dimensions: usize) -> String {
    LETTERS[..dimensions].iter().map(|axis| format!("{axis}: i32")).collect::<Vec<_>>().join(", ")
}
