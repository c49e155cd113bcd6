//! The WGSL arrays that hold a kernel's buffers, and how one leaf of one element is read from or written to them.

use cgis_ir::{Base, BufferId, Combine, Slot, SlotId, Swizzle, Vector};
use cgis_opt::analysis::SlotUse;
use cgis_opt::schedule::{Array, Resource, WIDE_BYTES, WORD_BYTES};
use cgis_opt::ssa::Op;

use crate::Binding;
use crate::module::{Access, Module, emit};
use crate::names::{self, assemble, compose, plus, reinterpret, take_apart};

/// The array that holds a buffer, or one for each of its windows.
#[derive(Clone)]
pub(crate) struct Storage {
    pub(crate) names: Vec<String>,
    /// The entries in each window but the last.
    per_window: u64,
    /// The type of the array's elements: a whole entry, one component or word of it, or a part of a quad if it is wide.
    pub(crate) cell: Vector,
    pub(crate) is_atomic: bool,
    /// Whether its cells are as wide as they can be. Then it is stored to only four positions at a time.
    pub(crate) is_wide: bool,
    pub(crate) entry_bytes: u32,
    /// The cell at which the buffer starts, which is not the first in a pool.
    start: u64,
}

/// One entry in one array.
pub(crate) struct Place<'a> {
    pub(crate) storage: &'a Storage,
    name: &'a str,
    /// It needs no parentheses.
    pub(crate) index: &'a str,
}

impl Place<'_> {
    /// The cell with this number, counted from the start of the window. In a wide array, each component counts as one.
    pub(crate) fn cell(&self, number: &str, offset: u32) -> String {
        let number = plus(number, self.storage.start.cast_signed() + i64::from(offset));
        match self.storage.cell.width {
            width @ 2.. if self.storage.is_wide => {
                format!("{}[({number}) >> {}u][({number}) & {}]", self.name, width.ilog2(), width - 1)
            }
            _ => format!("{}[{number}]", self.name),
        }
    }

    /// The cell at this byte of the entry, which is whole cells.
    pub(crate) fn cell_at(&self, byte: u32) -> String {
        let cell_bytes = self.storage.cell_bytes();
        let cells = self.storage.entry_bytes / cell_bytes;
        let first = if cells == 1 { self.index.to_owned() } else { format!("{} * {cells}", self.index) };
        self.cell(&first, byte / cell_bytes)
    }

    /// The cells of the component of type `base` that starts at this byte of the entry.
    fn cells_of(&self, byte: u32, base: Base) -> impl Iterator<Item = String> {
        (byte..byte + base.bytes()).step_by(self.storage.cell_bytes() as usize).map(|byte| self.cell_at(byte))
    }
}

impl Storage {
    /// The size of what a single access takes as a cell.
    fn cell_bytes(&self) -> u32 {
        if self.is_wide { self.cell.base.bytes() } else { self.cell.bytes() }
    }

    /// The value of a cell.
    pub(crate) fn read(&self, cell: &str) -> String {
        if self.is_atomic { format!("atomicLoad(&{cell})") } else { cell.to_owned() }
    }

    /// The statement that sets a cell.
    pub(crate) fn write(&self, cell: &str, value: &str) -> String {
        if self.is_atomic { format!("atomicStore(&{cell}, {value});") } else { format!("{cell} = {value};") }
    }

    fn cell_type(&self) -> String {
        if self.is_atomic { format!("atomic<{}>", names::vector(self.cell)) } else { names::vector(self.cell) }
    }
}

impl Module<'_> {
    /// Declares the kernel's buffers as its schedule places them.
    pub(crate) fn declare_arrays(&mut self) {
        let placement = &self.schedule.placement;
        for array in &placement.bound {
            let name = &self.plan.layout.buffers[array.used.buffer].name;
            let stem = if matches!(array.resource, Resource::Old(_)) { format!("old {name}") } else { name.clone() };
            let names = (0..array.cut.windows()).map(|_| self.namer.name(&stem)).collect();
            let storage = self.storage(array, names);
            for (window, name) in storage.names.iter().enumerate() {
                let binding = Binding { resource: array.resource, window, is_writable: array.is_writable };
                self.bind_window(binding, name, &storage.cell_type());
            }
            self.storages.insert(array.resource, storage);
        }
        for (array, pool, start) in placement.pooled() {
            let name = format!("pool{pool}");
            let storage = Storage {
                cell: Vector::UINT,
                is_atomic: placement.pools[pool].iter().any(Array::is_atomic),
                start: start / u64::from(WORD_BYTES),
                ..self.storage(array, vec![name.clone()])
            };
            self.bind(Resource::Pool(pool), Access::ReadWrite, &name, &storage.cell_type());
            self.storages.insert(array.resource, storage);
        }
    }

    fn storage(&self, array: &Array, names: Vec<String>) -> Storage {
        Storage {
            names,
            per_window: array.cut.per_window,
            cell: self.natural_cell(array),
            is_atomic: array.is_atomic(),
            is_wide: array.is_wide,
            entry_bytes: self.plan.layout.buffers[array.used.buffer].stride_bytes,
            start: 0,
        }
    }

    /// The most natural type for an array's cells. Vectors of three would be padded, a `bool` cannot be stored, and a
    /// store to one component of a vector may write them all.
    fn natural_cell(&self, array: &Array) -> Vector {
        let layout = &self.plan.layout;
        let is_atomic = array.is_atomic();
        let slots: Vec<&Slot> = layout.slots_in(array.used.buffer).filter(|slot| slot.plane == 0).collect();
        let Slot { ty, format, .. } = *slots[0];
        if format.is_some() {
            // A quad has as many words as an entry has bytes.
            let words = 1 << slots[0].bytes().trailing_zeros();
            return Base::Uint.times(if array.is_wide { words.min(WIDE_BYTES / WORD_BYTES) as u8 } else { 1 });
        }
        let is_mixed = slots.iter().any(|slot| slot.ty.base != ty.base);
        let adds_natively = ty.base == Base::Float && self.dialect.adds_floats && self.only_adds(array.used.buffer);
        let needs_bits = is_mixed || ty.base == Base::Bool || is_atomic && ty.base.is_floating() && !adds_natively;
        let base = if slots.iter().any(|slot| slot.ty.base.bytes() != ty.base.bytes()) {
            Base::Uint
        } else if needs_bits {
            ty.base.unsigned()
        } else {
            ty.base
        };
        if array.is_wide {
            base.times((WIDE_BYTES / base.bytes()) as u8)
        } else if slots.len() == 1 && !is_atomic && !array.shares_vectors && ty.width != 3 {
            base.times(ty.width)
        } else {
            base.times(1)
        }
    }

    /// Whether all stores that combine with a buffer are sums.
    fn only_adds(&self, buffer: BufferId) -> bool {
        !self.kernel.any(|op| {
            let Op::Store { slot, combine: Some(Combine::Min | Combine::Max), .. } = *op else { return false };
            self.plan.layout[slot].buffer == buffer
        })
    }

    /// What holds a buffer as it was before the launch.
    pub(crate) fn source(&self, buffer: BufferId) -> Storage {
        self.storages.get(&Resource::Old(buffer)).cloned().unwrap_or_else(|| self.target(buffer))
    }

    /// What takes a buffer's new contents.
    pub(crate) fn target(&self, buffer: BufferId) -> Storage {
        self.storages[&Resource::Buffer(buffer)].clone()
    }

    /// Has `write` emit its code for the entry `index`, in whichever window that lies.
    pub(crate) fn in_window(&mut self, storage: &Storage, index: &str, write: impl Fn(&mut Self, Place)) {
        let Storage { names, per_window, .. } = storage;
        if let [name] = &names[..] {
            return write(self, Place { storage, name, index });
        }
        let within = &self.hold(&format!("({index}) & {}", per_window - 1));
        emit!(self, "switch ({index}) >> {}u {{", per_window.ilog2());
        for (window, name) in names.iter().enumerate() {
            emit!(self, "{} {{", if window + 1 < names.len() { format!("case {window}") } else { "default".into() });
            write(self, Place { storage, name, index: within });
            emit!(self, "}}");
        }
        emit!(self, "}}");
    }

    /// The entry at which the plane of a leaf starts.
    pub(crate) fn plane_start(&self, slot: SlotId) -> u32 {
        self.plan.layout[slot].plane * self.plan.extents(slot).iter().product::<u32>()
    }

    /// The entry with a leaf of the element at `index`. Neither needs parentheses.
    pub(crate) fn entry_of(&self, slot: SlotId, index: &str) -> String {
        match self.plane_start(slot) {
            0 => index.to_owned(),
            start => format!("({index} + {start})"),
        }
    }

    /// What the kernel does with a leaf that it touches.
    pub(crate) fn use_of(&self, slot: SlotId) -> SlotUse {
        let found = self.schedule.effects.buffers.iter().find_map(|used| used.slots.get(&slot));
        *found.expect("a kernel's effects have each leaf that it touches")
    }

    /// One leaf of the element at `index`: as it is now if the launch takes it in place, and else as it was before.
    pub(crate) fn load_leaf(&mut self, slot: SlotId, index: &str) -> String {
        self.load_entry(slot, &self.entry_of(slot, index))
    }

    /// The same for the leaf in any plane that has the entry `index`.
    pub(crate) fn load_entry(&mut self, id: SlotId, index: &str) -> String {
        let slot = &self.plan.layout[id];
        let storage = &if self.use_of(id).read_in_place { self.target(slot.buffer) } else { self.source(slot.buffer) };
        if let [name] = &storage.names[..] {
            return self.load(&Place { storage, name, index }, slot);
        }
        let leaf = self.temporary();
        emit!(self, "var {leaf}: {};", names::vector(slot.ty));
        self.in_window(storage, index, |m, place| emit!(m, "{leaf} = {};", m.load(&place, slot)));
        leaf
    }

    fn load(&mut self, place: &Place, slot: &Slot) -> String {
        if let Some(format) = slot.format {
            return self.load_narrow(place, slot.ty, format);
        }
        let storage = place.storage;
        if storage.cell.width > 1 && !storage.is_wide {
            return reinterpret(&place.cell_at(0), storage.cell, slot.ty.base);
        }
        let mut components = Vec::new();
        for &byte in &slot.byte_offsets {
            let parts: Vec<String> = place.cells_of(byte, slot.ty.base).map(|cell| storage.read(&cell)).collect();
            components.push(assemble(&parts, storage.cell.base, slot.ty.base));
        }
        compose(slot.ty, &components)
    }

    /// Writes the named `value` to one leaf of the element at `index`.
    pub(crate) fn store_leaf(&mut self, slot: SlotId, index: &str, value: &str) {
        let all = Swizzle::new(0..self.plan.layout[slot].ty.width);
        self.store_entry(slot, &self.entry_of(slot, index), all, value, None);
    }

    /// Writes the named `value` to some components of the leaf in the entry `index`, or combines it with those.
    pub(crate) fn store_entry(
        &mut self,
        id: SlotId,
        index: &str,
        components: Swizzle,
        value: &str,
        combine: Option<Combine>,
    ) {
        let slot = &self.plan.layout[id];
        let storage = self.target(slot.buffer);
        let base = slot.ty.base;
        let used = self.use_of(id);
        let bytes = components.components().iter().map(|&number| slot.byte_offsets[usize::from(number)]);
        let parts: Vec<(u32, String)> = bytes.zip(names::components(value, base.times(components.width()))).collect();
        self.in_window(&storage, index, |m, place| {
            if let Some(format) = slot.format {
                return m.store_narrow(&place, id, format, &parts);
            }
            if storage.cell.width > 1 {
                return emit!(m, "{} = {};", place.cell_at(0), reinterpret(value, slot.ty, storage.cell.base));
            }
            for &(byte, ref component) in &parts {
                if let Some(combine) = combine {
                    let join =
                        if used.contested && !used.read_in_place { Self::combine } else { Self::combine_plainly };
                    join(m, &place.cell_at(byte), storage.cell.base, component, base, combine);
                    continue;
                }
                for (cell, part) in place.cells_of(byte, base).zip(take_apart(component, base, storage.cell.base)) {
                    emit!(m, "{}", storage.write(&cell, &part));
                }
            }
        });
    }

    /// Combines `value` with the component that has this number among those of all elements of a leaf.
    pub(crate) fn combine_component(&mut self, id: SlotId, number: &str, value: &str, combine: Combine) {
        let slot = &self.plan.layout[id];
        let storage = self.target(slot.buffer);
        let Vector { base, width } = slot.ty;
        let (number, value) = (self.hold(&format!("u32({number})")), self.hold(value));
        let element = self.hold(&format!("i32({number} / {width}u)"));
        let cell_bytes = storage.cell_bytes();
        let entry = self.entry_of(id, &element);
        self.in_window(&storage, &entry, |m, place| {
            let cell =
                m.hold(&format!("{} * {} + i32({number} % {width}u)", place.index, storage.entry_bytes / cell_bytes));
            m.combine(&place.cell(&cell, slot.byte_offsets[0] / cell_bytes), storage.cell.base, &value, base, combine);
        });
    }
}
