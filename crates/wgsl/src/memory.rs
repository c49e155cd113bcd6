//! The loads and stores of a kernel's code: by coordinates, at offsets from the position, of scalars, and from tables.

use cgis_ir::{Base, Combine, SlotId, Swizzle};
use cgis_opt::schedule::{Resource, WORD_BYTES};
use cgis_opt::ssa::{Address, Table};
use cgis_opt::{Output, ScalarSlotId};

use crate::module::{Access, Helper, Module, emit};
use crate::names::{self, LETTERS, component, compose, from_words, linear, plus, reinterpret, take_apart};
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

    /// The function that gives the entry with some number in a leaf's buffer.
    pub(crate) fn entry_function(&mut self, slot: SlotId) -> String {
        let buffer = self.plan.layout[slot].buffer;
        self.helper(Helper::Entry(slot), &format!("{} entry", self.plan.layout.buffers[buffer].name), |m, name| {
            emit!(m, "fn {name}(entry: u32) -> {} {{\nlet i = i32(entry);", names::vector(m.plan.layout[slot].ty));
            let value = m.load_entry(slot, "i");
            emit!(m, "return {value};\n}}");
        })
    }

    /// The function that stores to some components of a leaf: in an entry, in the element with some number, or in
    /// that at some coordinates if there is one.
    pub(crate) fn store_function(
        &mut self,
        slot: SlotId,
        address: Address,
        components: Swizzle,
        combine: Option<Combine>,
    ) -> String {
        let key = Helper::Store(slot, address, components, combine);
        let ty = names::vector(self.plan.layout[slot].ty.base.times(components.width()));
        self.helper(key, &format!("{} write", self.plan.slot_name(slot)), |m, name| {
            match address {
                Address::Coordinates => {
                    let extents = m.extents(slot);
                    let inside =
                        LETTERS.iter().zip(&extents).map(|(axis, size)| format!("(u32({axis}) < u32({size}))"));
                    emit!(m, "fn {name}({}, value: {ty}) {{", axes(extents.len()));
                    m.emit_if(&inside.collect::<Vec<_>>().join(" & "), |m| {
                        emit!(m, "let i = {};", linear(&LETTERS.map(String::from), &extents));
                        m.store_entry(slot, &m.entry_of(slot, "i"), components, "value", combine);
                    });
                }
                Address::Entry => {
                    emit!(m, "fn {name}(entry: u32, value: {ty}) {{\nlet i = i32(entry);");
                    m.store_entry(slot, "i", components, "value", combine);
                }
                Address::Index => {
                    emit!(m, "fn {name}(index: u32, value: {ty}) {{\nlet i = i32(index);");
                    m.store_entry(slot, &m.entry_of(slot, "i"), components, "value", combine);
                }
            }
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
        self.routine("wrap", "(at: i32, size: i32) -> i32", |m| {
            emit!(m, "return at + select(0, size, (at < 0)) - select(0, size, at >= size);");
        })
    }

    fn bind_scalars(&mut self) {
        let access = if self.schedule.effects.scalars_written.is_empty() { Access::Read } else { Access::ReadWrite };
        self.bind(Resource::Scalars, access, "scalars", "u32");
    }

    /// The words of the device's copy of the scalars that hold a leaf.
    fn scalar_words(&mut self, slot: ScalarSlotId) -> Vec<String> {
        self.bind_scalars();
        let bytes = self.plan.scalars.slots[slot].bytes.clone();
        bytes.step_by(WORD_BYTES as usize).map(|byte| format!("scalars[{}]", byte / WORD_BYTES as usize)).collect()
    }

    /// One leaf of a scalar.
    pub(crate) fn load_scalar(&mut self, id: ScalarSlotId) -> String {
        let slot = &self.plan.scalars.slots[id];
        if slot.is_resident {
            let words = self.scalar_words(id);
            return compose(slot.ty, &from_words(names::bases(slot.ty), |word| words[word as usize].clone()));
        }
        let mut components = Vec::new();
        for (index, byte) in slot.bytes.clone().step_by(slot.ty.base.bytes() as usize).enumerate() {
            components.push(self.scalar_argument(&component(&slot.name, slot.ty, index), slot.ty.base, byte));
        }
        compose(slot.ty, &components)
    }

    /// The component that starts at this byte of the scalars, from the uniform block.
    fn scalar_argument(&mut self, name: &str, base: Base, byte: usize) -> String {
        if base.is_64_bit() {
            let half = |word: u32| {
                let argument = Argument::Scalar(byte + (word * WORD_BYTES) as usize);
                let name = format!("{name} {}", if word == 0 { "low" } else { "high" });
                self.argument(argument, Base::Uint, |namer| namer.name(&name))
            };
            return from_words([base], half).concat();
        }
        let stored = if base == Base::Bool { Base::Uint } else { base };
        let member = self.argument(Argument::Scalar(byte), stored, |namer| namer.name(name));
        reinterpret(&member, stored.times(1), base)
    }

    /// The component that starts at some word of the device's copy of the scalars. `first` needs no parentheses.
    pub(crate) fn load_scalar_at(&mut self, base: Base, first: &str) -> String {
        self.bind_scalars();
        from_words([base], |word| format!("scalars[{}]", plus(first, word))).concat()
    }

    /// The entry of a table at `index`, which needs no parentheses. Tables lie in a buffer, since a thread would copy a
    /// `const` array before it indexes it.
    pub(crate) fn load_from_table(&mut self, table: &Table, index: &str) -> String {
        self.bind(Resource::Tables, Access::Read, "tables", "u32");
        if !self.tables.contains(table) {
            self.tables.push(table.clone());
        }
        let earlier = self.tables.iter().take_while(|&known| known != table);
        let start: u32 = earlier.map(|known| known.entries.len() as u32 * known.ty.bytes() / WORD_BYTES).sum();
        let first = if table.ty.is_64_bit() { format!("{index} * 2") } else { index.to_owned() };
        from_words([table.ty], |word| format!("tables[{}]", plus(&first, start + word))).concat()
    }

    /// The contents of that buffer.
    pub(crate) fn table_words(&self) -> Vec<u32> {
        let mut words = Vec::new();
        for table in &self.tables {
            for &bits in &table.entries {
                words.push(bits as u32);
                if table.ty.is_64_bit() {
                    words.push((bits >> u32::BITS) as u32);
                }
            }
        }
        words
    }

    /// Writes the named `value` to an output: to the element at `index`, or to a scalar.
    pub(crate) fn store_output(&mut self, output: Output, index: &str, value: &str) {
        match output {
            Output::Element(slot) => self.store_leaf(slot, index, value),
            Output::Scalar(slot) => {
                let ty = output.ty(self.plan);
                let words = names::components(value, ty).flat_map(|it| take_apart(&it, ty.base, Base::Uint));
                for (target, word) in self.scalar_words(slot).iter().zip(words) {
                    emit!(self, "{target} = {word};");
                }
            }
        }
    }
}

/// The parameters for a position of so many dimensions.
fn axes(dimensions: usize) -> String {
    LETTERS[..dimensions].iter().map(|axis| format!("{axis}: i32")).collect::<Vec<_>>().join(", ")
}
