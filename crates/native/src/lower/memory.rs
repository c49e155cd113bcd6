//! Where streams, scalars, tables and locals lie, and how a kernel's addresses lead there.

use cgis_ir::{Base, BinaryOp, BufferId, Encoding, Format, Slot, SlotId, shape};
use cgis_opt::ScalarSlotId;
use cgis_opt::analysis::Range;
use cgis_opt::ssa::{Address, InstructionId, LocalId, Op, TableId, Value};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::frame::{Offset, Pointer, WORD_BYTES};
use crate::lanes::{Array, Field, Lanes, Linear, Outside, Written};
use crate::lir::{Place, ZERO};

/// By local and vector of the group, where its entries lie in the frame. An entry has a number for each lane.
#[derive(Default)]
pub(super) struct Locals(FxHashMap<(LocalId, usize), Offset>);

/// The size of a cell of the buffer that a leaf lies in.
fn cell_bytes(slot: &Slot) -> u32 {
    slot.format.map_or(WORD_BYTES as u32, Format::bytes)
}

/// The fields of a leaf's components.
pub(super) fn fields(slot: &Slot) -> Vec<Field> {
    slot.byte_offsets.iter().map(|start| Field { cell: start / cell_bytes(slot), ty: slot.ty.base }).collect()
}

impl Lowering<'_> {
    /// All planes of the buffer that a leaf lies in.
    pub(super) fn buffer(&mut self, slot: SlotId, pointer: fn(BufferId) -> Pointer) -> Array {
        let plan = self.job.plan;
        let (slot, buffer) = (&plan.layout[slot], &plan.layout.buffers[plan.layout[slot].buffer]);
        let pointer = pointer(slot.buffer);
        Array {
            pointer: self.b.pointer(pointer),
            first: Linear::constant(0),
            entries: buffer.entries(&plan.sizes) as u32,
            stride: buffer.stride_bytes / cell_bytes(slot),
            cell_bytes: cell_bytes(slot) as u8,
            changes: matches!(pointer, Pointer::New(_)),
        }
    }

    /// The elements of a leaf, and the entry of the first.
    fn plane(&self, slot: SlotId) -> (u32, u32) {
        let plan = self.job.plan;
        let slot = &self.job.plan.layout[slot];
        let elements = shape::count(&plan.layout.buffers[slot.buffer].shape, &plan.sizes) as u32;
        (elements, slot.plane * elements)
    }

    fn load_leaf(&mut self, slot: SlotId, array: Array, at: Lanes, outside: Outside) -> Vec<Lanes> {
        let fields = fields(&self.job.plan.layout[slot]);
        let encoding = self.job.plan.layout[slot].encoding();
        let outside = if self.is_at_border && outside == Outside::Seldom { Outside::Often } else { outside };
        self.b.load(array, at, outside, &fields).into_iter().map(|stored| self.b.decode(encoding, stored)).collect()
    }

    /// The row of the elements that a vector of the group has as its own.
    pub(super) fn own_row(&mut self, buffer: Array, slot: SlotId, part: usize) -> Array {
        let [_, y, z] = self.parts[part].at;
        let [width, height, _] = self.schedule.extents;
        let (elements, start) = self.plane(slot);
        assert_eq!(
            u64::from(elements),
            cgis_opt::positions::count(&self.schedule.extents),
            "a position has its element"
        );
        let first = self.index(&[Linear::constant(0), y, z].map(Lanes::Linear), &[width, height, 1]);
        Array { first: first.as_uniform().expect("lanes share their row").plus(start as i32), entries: width, ..buffer }
    }

    pub(super) fn element(&mut self, slot: SlotId, part: usize) -> Vec<Lanes> {
        let buffer = self.buffer(slot, Pointer::Old);
        let row = self.own_row(buffer, slot, part);
        self.load_leaf(slot, row, Lanes::Linear(self.parts[part].at[0]), Outside::Seldom)
    }

    pub(super) fn neighbour(&mut self, slot: SlotId, part: usize, offsets: [i32; 3], wrap: bool) -> Vec<Lanes> {
        let extents = self.job.plan.extents(slot);
        let mut coordinates = Vec::new();
        for ((&extent, at), offset) in extents.iter().zip(self.parts[part].position).zip(offsets) {
            let size = extent.cast_signed();
            let offset = if wrap { offset % size } else { offset.clamp(-size, size) };
            let mut moved = self.b.binary_with(BinaryOp::Add, Base::Int, at, offset.cast_unsigned().into());
            let inside = Range { low: 0, high: (size - 1).into() };
            if wrap && offset != 0 && !matches!(moved, Lanes::Linear(it) if inside.contains(self.b.linear_range(it))) {
                // Of the two, the one inside is the lesser `uint`.
                let other = if offset < 0 { size } else { -size };
                let wrapped = self.b.binary_with(BinaryOp::Add, Base::Int, moved, other.cast_unsigned().into());
                moved = self.b.binary(BinaryOp::Min, Base::Uint, moved, wrapped);
            }
            coordinates.push((moved, if wrap || offset == 0 { Outside::Never } else { Outside::Seldom }));
        }
        let buffer = self.buffer(slot, Pointer::Old);
        self.load_at(slot, buffer, &coordinates)
    }

    pub(super) fn load(&mut self, slot: SlotId, address: Address, values: &[Value], args: &[Lanes]) -> Vec<Lanes> {
        let buffer = self.buffer(slot, Pointer::Old);
        self.load_from(buffer, slot, address, values, args)
    }

    pub(super) fn read_in_place(
        &mut self,
        slot: SlotId,
        address: Address,
        values: &[Value],
        args: &[Lanes],
    ) -> Vec<Lanes> {
        let buffer = self.buffer(slot, Pointer::New);
        self.load_from(buffer, slot, address, values, args)
    }

    fn load_from(
        &mut self,
        buffer: Array,
        slot: SlotId,
        address: Address,
        values: &[Value],
        args: &[Lanes],
    ) -> Vec<Lanes> {
        let (elements, start) = self.plane(slot);
        match address {
            Address::Entry => self.load_leaf(slot, buffer, args[0], Outside::Never),
            Address::Index => self.load_leaf(
                slot,
                Array { first: Linear::constant(start), entries: elements, ..buffer },
                args[0],
                Outside::Never,
            ),
            Address::Coordinates => {
                let coordinate = |((&value, &at), extent): ((&Value, &Lanes), u32)| {
                    let inside = Range { low: 0, high: i128::from(extent) - 1 };
                    (
                        at,
                        if inside.contains(self.job.function.values[value].range) {
                            Outside::Never
                        } else {
                            Outside::Seldom
                        },
                    )
                };
                let coordinates: Vec<_> =
                    values.iter().zip(args).zip(self.job.plan.extents(slot)).map(coordinate).collect();
                self.load_at(slot, buffer, &coordinates)
            }
        }
    }

    /// Loads the element that is nearest to some coordinates.
    fn load_at(&mut self, slot: SlotId, buffer: Array, coordinates: &[(Lanes, Outside)]) -> Vec<Lanes> {
        let extents = self.job.plan.extents(slot);
        let (elements, start) = self.plane(slot);
        let clamp = |(&(at, outside), &extent): (&(Lanes, Outside), &u32)| {
            if outside == Outside::Never && at.as_uniform().is_none() { at } else { self.b.clamp(at, extent - 1) }
        };
        let mut clamped: Vec<Lanes> = coordinates.iter().zip(&extents).map(clamp).collect();
        if clamped[1..].iter().any(|at| at.as_uniform().is_none()) {
            let plane = Array { first: Linear::constant(start), entries: elements, ..buffer };
            let index = self.index(&clamped, &extents);
            return self.load_leaf(slot, plane, index, Outside::Never);
        }
        clamped[0] = Lanes::Linear(Linear::constant(0));
        let first = self.index(&clamped, &extents).as_uniform().expect("lanes share their row").plus(start as i32);
        let (x, outside) = coordinates[0];
        // At the border, the lanes past the end of the row are outside too.
        let outside = if matches!(x, Lanes::Linear(Linear { stride: 1, .. })) { Outside::Seldom } else { outside };
        self.load_leaf(slot, Array { first, entries: extents[0], ..buffer }, x, outside)
    }

    /// The number in storage order of the element at some coordinates.
    fn index(&mut self, coordinates: &[Lanes], extents: &[u32]) -> Lanes {
        coordinates.iter().zip(extents).rev().fold(Lanes::Linear(Linear::constant(0)), |index, (&at, &extent)| {
            let start = self.b.binary_with(BinaryOp::Multiply, Base::Int, index, extent.into());
            self.b.binary(BinaryOp::Add, Base::Int, start, at)
        })
    }

    /// A store for one vector of the group. Its first argument says which lanes store.
    pub(super) fn store(&mut self, id: InstructionId, part: usize, args: &[Lanes]) {
        let Op::Store { slot, address, components, combine } = self.job.function.instructions[id].op else {
            unreachable!("the instruction is a store")
        };
        let (coordinates, values) = args[1..].split_at(args.len() - 1 - usize::from(components.width()));
        let mut condition = args[0];
        let (_, start) = self.plane(slot);
        let entry = match address {
            Address::Entry => coordinates[0],
            Address::Index => self.b.binary_with(BinaryOp::Add, Base::Int, coordinates[0], start.into()),
            Address::Coordinates => {
                let extents = self.job.plan.extents(slot);
                for (&at, &extent) in coordinates.iter().zip(&extents) {
                    let is_inside = self.b.binary_with(BinaryOp::Less, Base::Uint, at, extent.into());
                    condition = self.b.and(condition, is_inside);
                }
                let index = self.index(coordinates, &extents);
                self.b.binary_with(BinaryOp::Add, Base::Int, index, start.into())
            }
        };
        if !self.job.destinations.direct.contains(&slot) {
            return self.record(id, part, condition, entry, values);
        }
        let fields = fields(&self.job.plan.layout[slot]);
        let encoding = self.job.plan.layout[slot].encoding();
        let written =
            |(&component, &value): (&u8, &Lanes)| (fields[usize::from(component)], self.b.encode(encoding, value));
        let written: Vec<Written> = components.components().iter().zip(values).map(written).collect();
        let buffer = self.buffer(slot, Pointer::New);
        self.b.store(buffer, entry, condition, combine, &written);
    }

    /// One number from an array that has no format.
    fn load_number(&mut self, array: Array, ty: Base, at: Lanes) -> Lanes {
        let stored = self.b.load(array, at, Outside::Never, &[Field { cell: 0, ty }])[0];
        self.b.decode(Encoding { base: ty, format: None }, stored)
    }

    pub(super) fn scalar(&mut self, slot: ScalarSlotId) -> Vec<Lanes> {
        let slot = &self.job.plan.scalars.slots[slot];
        let starts = slot.bytes.clone().step_by(slot.ty.base.bytes() as usize);
        starts
            .map(|byte| self.scalar_at(slot.ty.base, Lanes::Linear(Linear::constant((byte / WORD_BYTES) as u32))))
            .collect()
    }

    /// The component that starts at some word of the scalars.
    pub(super) fn scalar_at(&mut self, ty: Base, word: Lanes) -> Lanes {
        let words = (self.job.plan.scalars.bytes / WORD_BYTES) as u32;
        let all = Array { changes: false, ..Array::of_numbers(self.b.pointer(Pointer::Scalars), words, Base::Uint) };
        if !ty.is_64_bit() {
            return self.load_number(all, ty, word);
        }
        let high = self.b.binary_with(BinaryOp::Add, Base::Uint, word, 1);
        let words = [word, high].map(|at| self.load_number(all, Base::Uint, at));
        self.b.of_words(ty, &words)
    }

    pub(super) fn table(&mut self, table: TableId, at: Lanes) -> Lanes {
        let table = &self.job.function.tables[table];
        let count = table.ty.bytes() as usize / WORD_BYTES;
        let words =
            table.entries.iter().flat_map(|&bits| [bits as u32, (bits >> u32::BITS) as u32].into_iter().take(count));
        let start = self.b.frame.constant(&words.collect::<Vec<u32>>());
        let array = Array::of_numbers(self.b.address(Place::in_frame(start)), table.entries.len() as u32, table.ty);
        self.load_number(Array { changes: false, ..array }, table.ty, at)
    }

    /// The numbers of a local for one vector of the group, and the index of those of an entry.
    fn local(&mut self, id: LocalId, part: usize, entry: Lanes) -> (Array, Lanes) {
        let local = &self.job.function.locals[id];
        let lanes = self.b.lanes as u32;
        let bytes = (local.length * lanes * local.ty.bytes()) as usize;
        let start = *self.locals.0.entry((id, part)).or_insert_with(|| self.b.frame.reserve(bytes));
        let array = Array::of_numbers(self.b.address(Place::in_frame(start)), local.length * lanes, local.ty);
        let entry = if entry.as_uniform().is_some() { self.b.clamp(entry, local.length - 1) } else { entry };
        let first = self.b.binary_with(BinaryOp::Multiply, Base::Int, entry, lanes.into());
        let lane = Linear { base: ZERO, offset: 0, stride: (lanes > 1).into() };
        (array, self.b.binary(BinaryOp::Add, Base::Int, first, Lanes::Linear(lane)))
    }

    pub(super) fn read_local(&mut self, id: LocalId, part: usize, entry: Lanes) -> Lanes {
        let (array, at) = self.local(id, part, entry);
        self.load_number(array, self.job.function.locals[id].ty, at)
    }

    /// The arguments say which lanes write, to which entry, and what.
    pub(super) fn write_local(&mut self, id: LocalId, part: usize, args: &[Lanes]) {
        let ty = self.job.function.locals[id].ty;
        let (array, at) = self.local(id, part, args[1]);
        let mut condition = args[0];
        let mut value = args[2];
        // A load would have to wait long for a store with a mask.
        if args[1].as_uniform().is_some() && condition != Lanes::TRUE && self.b.lanes > 1 {
            let old = self.load_number(array, ty, at);
            (condition, value) = (Lanes::TRUE, self.b.select(ty, condition, value, old));
        }
        let stored = self.b.encode(Encoding { base: ty, format: None }, value);
        self.b.store(array, at, condition, None, &[(Field { cell: 0, ty }, stored)]);
    }

    /// Sets all locals of the group to zero.
    pub(super) fn clear_locals(&mut self) {
        for id in self.job.function.used_locals() {
            let local = &self.job.function.locals[id];
            for part in 0..self.parts.len() {
                let (array, first) = self.local(id, part, Lanes::Linear(Linear::constant(0)));
                let Lanes::Linear(first) = first else { unreachable!("an entry's numbers lie side by side") };
                let field = Field { cell: 0, ty: local.ty.unsigned() };
                self.b.count_to(local.length, |b, entry| {
                    let start = b.scaled(b.uniform(entry), b.lanes as u32);
                    let zero = b.constant_lanes(field.ty, 0);
                    b.store_run(array, Linear { stride: first.stride, ..start }, Lanes::TRUE, &[(field, zero)]);
                });
            }
        }
    }
}
