//! The arrays that hold a kernel's buffers, and how to spell one entry of them.

use cgis_ir::{Base, BufferId, Slot, Vector};

use super::names::{self, compose, plus, reinterpret};
use super::writer::{Writer, emit};
use super::{Pooled, Resource};
use crate::gpu::capacity::Wanted;
use crate::plan::BufferUse;

/// The array that holds a buffer, or one for each of its windows.
#[derive(Clone)]
pub(super) struct Storage {
    names: Vec<String>,
    /// The positions in each window but the last.
    per_window: u64,
    /// The type of the entries: a whole position, one word, or four words if it is `wide`.
    pub(super) cell: Vector,
    pub(super) atomic: bool,
    /// Whether it is only ever touched four positions at a time.
    pub(super) wide: bool,
    pub(super) stride: u32,
    /// The word at which the buffer starts, which is not the first in a pool.
    start: u64,
    /// If it is `wide`, the words of the current position, which are loaded already.
    pub(super) held: Vec<String>,
}

/// One position in one array.
pub(super) struct Spot<'a> {
    storage: &'a Storage,
    name: &'a str,
    /// It needs no parentheses.
    index: &'a str,
}

impl Spot<'_> {
    /// The entry with this word of the position.
    pub(super) fn entry(&self, offset: u32) -> String {
        let Storage { stride, cell, start, .. } = self.storage;
        let per_position = stride / u32::from(cell.width);
        let first = if per_position == 1 { self.index.to_owned() } else { format!("{} * {per_position}", self.index) };
        format!("{}[{}]", self.name, plus(&first, start.cast_signed() + i64::from(offset)))
    }

    fn load(&self, slot: &Slot) -> String {
        let Storage { cell, atomic, wide, held, .. } = self.storage;
        if cell.width > 1 && !wide {
            return reinterpret(&self.entry(0), *cell, slot.ty.base);
        }
        let words = slot.offsets.iter().map(|&offset| {
            let word = if *wide { held[offset as usize].clone() } else { self.entry(offset) };
            reinterpret(&if *atomic { format!("atomicLoad(&{word})") } else { word }, cell.base.times(1), slot.ty.base)
        });
        compose(slot.ty, &words.collect::<Vec<_>>())
    }
}

impl Storage {
    /// The entry of a `wide` array with this quarter of the words of the positions from `4 * quad` on.
    pub(super) fn quad_entry(&self, quad: &str, part: u32) -> String {
        let first = if self.stride == 1 { quad.to_owned() } else { format!("{quad} * {}", self.stride) };
        format!("{}[{}]", self.names[0], plus(&first, part))
    }
}

fn cell_type(cell: Vector, atomic: bool) -> String {
    if atomic { format!("atomic<{}>", names::vector(cell)) } else { names::vector(cell) }
}

impl Writer<'_> {
    /// Declares the task's buffers. Those that pass `wide` are made so, if they have one binding to themselves.
    pub(super) fn bind_streams(&mut self, wide: impl Fn(&BufferUse) -> bool) {
        let placement = self.options.capacity.place(self.plan, self.kernel, self.sizes);
        for &Wanted { resource, used, writable, cut } in &placement.bound {
            let (buffer, atomic) = (&self.plan.layout.buffers[used.buffer], writable && used.combined);
            let stem =
                if matches!(resource, Resource::Old(_)) { format!("old {}", buffer.name) } else { buffer.name.clone() };
            let (wide, cell) = (cut.windows() == 1 && wide(used), self.cell(used.buffer, atomic));
            let cell = if wide { cell.base.times(4) } else { cell };
            let names: Vec<String> = (0..cut.windows()).map(|_| self.namer.name(&stem)).collect();
            for (window, name) in names.iter().enumerate() {
                self.bind_window(resource, window, writable, name, &cell_type(cell, atomic));
            }
            let (per_window, stride) = (cut.per_window, buffer.stride);
            let storage = Storage { names, per_window, cell, atomic, wide, stride, start: 0, held: Vec::new() };
            self.storages.insert(resource, storage);
        }
        for (pool, tenants) in placement.pools.iter().enumerate() {
            let atomic = tenants.iter().any(|wanted| wanted.writable && wanted.used.combined);
            let (name, cell, mut start) = (format!("pool{pool}"), Vector::UINT, 0);
            self.bind(Resource::Pool(pool), true, &name, &cell_type(cell, atomic));
            for &Wanted { resource, used, writable, cut } in tenants {
                let (names, per_window) = (vec![name.clone()], cut.per_window);
                let stride = self.plan.layout.buffers[used.buffer].stride;
                let storage = Storage { names, per_window, cell, atomic, wide: false, stride, start, held: Vec::new() };
                self.storages.insert(resource, storage);
                self.pooled.push(Pooled { resource, pool, start: start * 4, written: writable });
                start += cut.bytes() / 4;
            }
        }
    }

    /// The most natural entries for a buffer. Vectors of three would be padded, and a `bool` cannot be stored.
    fn cell(&self, buffer: BufferId, atomic: bool) -> Vector {
        let tenants: Vec<Vector> = self.plan.layout.tenants(buffer).map(|slot| slot.ty).collect();
        let base = match tenants[0].base {
            base if tenants.iter().any(|ty| ty.base != base) => Base::Uint,
            Base::Float if atomic => Base::Uint,
            Base::Bool => Base::Uint,
            base => base,
        };
        base.times(if !atomic && tenants.len() == 1 && tenants[0].width != 3 { tenants[0].width } else { 1 })
    }

    /// What holds a buffer as it was before the launch, if the kernel uses it.
    pub(super) fn source(&self, buffer: BufferId) -> Option<&Storage> {
        self.storages.get(&Resource::Old(buffer)).or(self.storages.get(&Resource::Buffer(buffer)))
    }

    /// Has `write` emit its code for the position `index`, in whichever window that lies.
    pub(super) fn at(&mut self, storage: &Storage, index: &str, write: impl Fn(&mut Self, Spot)) {
        let Storage { names, per_window, .. } = storage;
        if let [name] = &names[..] {
            return write(self, Spot { storage, name, index });
        }
        let within = &self.hold(&format!("({index}) & {}", per_window - 1));
        emit!(self, "switch ({index}) >> {}u {{", per_window.ilog2());
        for (window, name) in names.iter().enumerate() {
            emit!(self, "{} {{", if window + 1 < names.len() { format!("case {window}") } else { "default".into() });
            write(self, Spot { storage, name, index: within });
            emit!(self, "}}");
        }
        emit!(self, "}}");
    }

    /// One leaf of the element at `index`.
    pub(super) fn load_leaf(&mut self, storage: &Storage, slot: &Slot, index: &str) -> String {
        if let [name] = &storage.names[..] {
            return Spot { storage, name, index }.load(slot);
        }
        let leaf = self.temporary();
        emit!(self, "var {leaf}: {};", names::vector(slot.ty));
        self.at(storage, index, |w, spot| emit!(w, "{leaf} = {};", spot.load(slot)));
        leaf
    }
}
