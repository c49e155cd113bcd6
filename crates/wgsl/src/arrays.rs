//! The WGSL arrays that hold a kernel's buffers, and how one leaf of one element is read from or written to them.

use cgis_ir::{Base, BufferId, Combine, Slot, SlotId, Vector};
use cgis_opt::schedule::{Array, Resource};

use crate::Binding;
use crate::module::{Module, emit};
use crate::names::{self, component, compose, plus, reinterpret};

/// The size of the smallest entry that a WGSL array can have.
pub(crate) const WORD_BYTES: u32 = 4;

/// The array that holds a buffer, or one for each of its windows.
#[derive(Clone)]
pub(crate) struct Storage {
    names: Vec<String>,
    /// The positions in each window but the last.
    per_window: u64,
    /// The type of the entries: a whole position, one word, or four words if it is wide.
    pub(crate) cell: Vector,
    is_atomic: bool,
    /// Whether it is only ever touched four positions at a time.
    pub(crate) is_wide: bool,
    /// The words of a position.
    pub(crate) stride: u32,
    /// The word at which the buffer starts, which is not the first in a pool.
    start: u64,
}

/// One position in one array.
struct Place<'a> {
    storage: &'a Storage,
    name: &'a str,
    /// It needs no parentheses.
    index: &'a str,
}

/// For each component of a leaf, its word within a position.
pub(crate) fn word_offsets(slot: &Slot) -> impl Iterator<Item = u32> {
    slot.byte_offsets.iter().map(|offset| offset / WORD_BYTES)
}

impl Place<'_> {
    /// The entry with this word of the position.
    fn entry(&self, word: u32) -> String {
        let Storage { stride, cell, start, .. } = self.storage;
        let per_position = stride / u32::from(cell.width);
        let first = if per_position == 1 { self.index.to_owned() } else { format!("{} * {per_position}", self.index) };
        format!("{}[{}]", self.name, plus(&first, start.cast_signed() + i64::from(word)))
    }

    fn load(&self, slot: &Slot) -> String {
        let Storage { cell, is_atomic, .. } = *self.storage;
        if cell.width > 1 {
            return reinterpret(&self.entry(0), cell, slot.ty.base);
        }
        let components = word_offsets(slot).map(|word| {
            let entry = if is_atomic { format!("atomicLoad(&{})", self.entry(word)) } else { self.entry(word) };
            reinterpret(&entry, cell, slot.ty.base)
        });
        compose(slot.ty, &components.collect::<Vec<_>>())
    }
}

impl Storage {
    /// The entry of a wide array with this quarter of the words of the positions from `4 * quad` on.
    pub(crate) fn quad_entry(&self, quad: &str, quarter: u32) -> String {
        let first = if self.stride == 1 { quad.to_owned() } else { format!("{quad} * {}", self.stride) };
        format!("{}[{}]", self.names[0], plus(&first, quarter))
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
            self.bind(Resource::Pool(pool), true, &name, &storage.cell_type());
            self.storages.insert(array.resource, storage);
        }
    }

    /// An array with the most natural entries. Vectors of three would be padded, and a `bool` cannot be stored.
    fn storage(&self, array: &Array, names: Vec<String>) -> Storage {
        let (buffer, is_atomic) = (array.used.buffer, array.is_atomic());
        let tenants: Vec<Vector> = self.plan.layout.tenants(buffer).map(|slot| slot.ty).collect();
        let base = match tenants[0].base {
            base if tenants.iter().any(|ty| ty.base != base) => Base::Uint,
            Base::Float if is_atomic => Base::Uint,
            Base::Bool => Base::Uint,
            base @ (Base::Float | Base::Int | Base::Uint) => base,
        };
        let width = match tenants[..] {
            _ if array.is_wide => 4,
            [only] if !is_atomic && only.width != 3 => only.width,
            _ => 1,
        };
        let stride = self.plan.layout.buffers[buffer].stride_bytes / WORD_BYTES;
        let per_window = array.cut.per_window;
        Storage { names, per_window, cell: base.times(width), is_atomic, is_wide: array.is_wide, stride, start: 0 }
    }

    /// What holds a buffer as it was before the launch.
    pub(crate) fn source(&self, buffer: BufferId) -> Storage {
        self.storages.get(&Resource::Old(buffer)).cloned().unwrap_or_else(|| self.target(buffer))
    }

    /// What takes a buffer's new contents.
    pub(crate) fn target(&self, buffer: BufferId) -> Storage {
        self.storages[&Resource::Buffer(buffer)].clone()
    }

    /// Has `write` emit its code for the position `index`, in whichever window that lies.
    fn at(&mut self, storage: &Storage, index: &str, write: impl Fn(&mut Self, Place)) {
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

    /// One leaf of the element at `index`, as it was before the launch.
    pub(crate) fn load_leaf(&mut self, slot: SlotId, index: &str) -> String {
        let slot = &self.plan.layout[slot];
        let storage = &self.source(slot.buffer);
        if let [name] = &storage.names[..] {
            return Place { storage, name, index }.load(slot);
        }
        let leaf = self.temporary();
        emit!(self, "var {leaf}: {};", names::vector(slot.ty));
        self.at(storage, index, |m, place| emit!(m, "{leaf} = {};", place.load(slot)));
        leaf
    }

    /// Writes the named `value` to one leaf of the element at `index`, or combines it with that.
    pub(crate) fn store_leaf(&mut self, slot: SlotId, index: &str, value: &str, combine: Option<Combine>) {
        let slot = &self.plan.layout[slot];
        let storage = self.target(slot.buffer);
        self.at(&storage, index, |m, place| {
            if storage.cell.width > 1 {
                return emit!(m, "{} = {};", place.entry(0), reinterpret(value, slot.ty, storage.cell.base));
            }
            for (at, word) in word_offsets(slot).enumerate() {
                let (entry, value) = (place.entry(word), component(value, slot.ty, at));
                let bits = reinterpret(&value, slot.ty.base.times(1), storage.cell.base);
                match combine {
                    Some(combine) => m.combine(&entry, storage.cell, &value, slot.ty.base, combine),
                    None if storage.is_atomic => emit!(m, "atomicStore(&{entry}, {bits});"),
                    None => emit!(m, "{entry} = {bits};"),
                }
            }
        });
    }

    /// Joins `value` with an atomic `entry`, by compare-and-exchange where WGSL has no operation for it.
    fn combine(&mut self, entry: &str, cell: Vector, value: &str, base: Base, combine: Combine) {
        let (old, result) = (self.temporary(), self.temporary());
        let current = reinterpret(&old, cell, base);
        let (operation, joined) = match combine {
            Combine::Add => ("atomicAdd", format!("{current} + {value}")),
            Combine::Min => ("atomicMin", format!("min({current}, {value})")),
            Combine::Max => ("atomicMax", format!("max({current}, {value})")),
        };
        if base == cell.base {
            return emit!(self, "{operation}(&{entry}, {value});");
        }
        self.has_loops = true;
        emit!(self, "var {old} = atomicLoad(&{entry});\nloop {{");
        let new = self.hold(&reinterpret(&joined, base.times(1), cell.base));
        emit!(self, "if {new} == {old} {{\nbreak;\n}}");
        emit!(self, "let {result} = atomicCompareExchangeWeak(&{entry}, {old}, {new});");
        emit!(self, "if {result}.exchanged {{\nbreak;\n}}\n{old} = {result}.old_value;\n}}");
    }
}
