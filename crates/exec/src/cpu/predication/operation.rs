//! The instructions for each operation, and the places of the locals and tables that they use.

use cgis_ir::{Base, Combine, SlotId, Swizzle, shape};
use cgis_opt::ssa::{Address, Function, LocalId, Operation, TableId, Value};
use rustc_hash::FxHashMap;

use super::Translator;
use crate::cpu::code::{Column, Entries, Op, Target, Wide, words};
use crate::cpu::registers::Virtual;

/// The locals and the tables that have been given a place. One of 64-bit values is split into low and high words.
#[derive(Default)]
pub(super) struct Arrays {
    pub(super) local_entries: u32,
    pub(super) tables: Vec<[u8; 4]>,
    local_places: FxHashMap<LocalId, Vec<Entries>>,
    table_places: FxHashMap<TableId, Vec<Entries>>,
}

impl Arrays {
    /// For each word of a local's values, where its entries lie.
    pub(super) fn local(&mut self, function: &Function, id: LocalId) -> Vec<Entries> {
        let local = &function.locals[id];
        let place = |_| {
            self.local_entries += local.length;
            Entries { start: self.local_entries - local.length, length: local.length }
        };
        self.local_places.entry(id).or_insert_with(|| (0..words(local.ty)).map(place).collect()).clone()
    }

    /// The same for a table.
    fn table(&mut self, function: &Function, id: TableId) -> Vec<Entries> {
        let table = &function.tables[id];
        let place = |word| {
            let start = self.tables.len() as u32;
            self.tables.extend(table.entries.iter().map(|bits| ((bits >> (word * u32::BITS)) as u32).to_le_bytes()));
            Entries { start, length: table.entries.len() as u32 }
        };
        self.table_places.entry(id).or_insert_with(|| (0..words(table.ty)).map(place).collect()).clone()
    }
}

impl Translator<'_> {
    /// The words of an operation's results. `args` are the words of its arguments, the `values`.
    pub(super) fn operation(&mut self, operation: Operation, values: &[Value], args: &[Virtual]) -> Vec<Virtual> {
        let layout = &self.plan.layout;
        let function = self.function;
        let ty = || function.ty(values[0]);
        match operation {
            Operation::Position(axis) => vec![self.varying(Op::Position(axis), &[])],
            Operation::Scalar(slot) => {
                let bytes = self.plan.scalars.slots[slot].bytes.clone().step_by(size_of::<u32>());
                bytes.map(|byte| self.compute(Op::Scalar(byte as u32), &[])).collect()
            }
            Operation::ScalarAt { ty, .. } => {
                (0..words(ty)).map(|word| self.compute(Op::ScalarAt(word as u8), args)).collect()
            }
            Operation::Table(table) => {
                let places = self.arrays.table(function, table);
                places.into_iter().map(|entries| self.compute(Op::Table(entries), args)).collect()
            }
            Operation::Element(slot) => {
                self.operation(Operation::Gather { slot, offsets: [0; 3], wrap: false }, &[], &[])
            }
            Operation::Gather { slot, offsets, wrap } => {
                Column::of(layout, slot).map(|column| self.varying(Op::Load { column, offsets, wrap }, &[])).collect()
            }
            Operation::Load(slot, address) => {
                let columns = Column::addressed(layout, slot, address);
                columns.into_iter().map(|column| self.compute(Op::Lookup(column), args)).collect()
            }
            Operation::Pick => unreachable!("picks have been resolved"),
            // Registers have no types.
            Operation::Reinterpret(_) => args.to_vec(),
            Operation::Round(format) => vec![self.compute(Op::Round(format, ty()), args)],
            Operation::Convert(to) => self.convert(ty(), to, args),
            Operation::Unary(op) if ty().is_64_bit() => self.wide(Wide::Unary(op, ty()), args, ty()),
            Operation::Unary(op) => vec![self.compute(Op::Unary(op, ty()), args)],
            Operation::Binary(op) if ty().is_64_bit() => {
                self.wide(Wide::Binary(op, ty()), args, if op.is_comparison() { Base::Bool } else { ty() })
            }
            Operation::Binary(op) => vec![self.compute(Op::Binary(op, ty()), args)],
            Operation::Select => {
                let (accept, reject) = args[1..].split_at(args.len() / 2);
                accept.iter().zip(reject).map(|(&a, &b)| self.compute(Op::Select, &[args[0], a, b])).collect()
            }
        }
    }

    /// The instructions of a direct store. `args` are a mask, the address, and the words of the `components`.
    pub(super) fn store(
        &mut self,
        slot: SlotId,
        address: Address,
        components: Swizzle,
        combine: Option<Combine>,
        args: &[Virtual],
    ) {
        let (place, values) = args.split_at(2);
        let base = self.plan.layout[slot].ty.base;
        let columns = Column::addressed(&self.plan.layout, slot, address);
        let by_component: Vec<&[Column]> = columns.chunks(words(base) as usize).collect();
        let written = components.components().iter().flat_map(|&component| by_component[usize::from(component)]);
        // The two words of a value are stored each by itself, but can only combine together.
        let together = if combine.is_some() { words(base) as usize } else { 1 };
        let combine = combine.map(|combine| (combine, base));
        for (&column, value) in written.step_by(together).zip(values.chunks(together)) {
            self.push(Op::Scatter(Target { column, combine }), None, &[place, value].concat());
        }
    }

    /// The same for a store that is not direct.
    pub(super) fn record(
        &mut self,
        slot: SlotId,
        address: Address,
        components: Swizzle,
        combine: Option<Combine>,
        args: &[Virtual],
    ) {
        let plan = self.plan;
        let destinations = self.destinations;
        let (place, values) = args.split_at(2);
        let leaf = &plan.layout[slot];
        let plane = Column::addressed(&plan.layout, slot, address)[0].plane;
        let first_entry =
            (u64::from(plane) * shape::count(&plan.layout.buffers[leaf.buffer].shape, &plan.sizes)) as u32;
        for number in destinations.of_store(plan, slot, components, combine) {
            let destination = destinations.recorded[number];
            self.push(Op::Record { destination: number as u32, first_entry }, None, place);
            for (component, value) in components.components().iter().zip(values.chunks(words(leaf.ty.base) as usize)) {
                if destination.components.components().contains(component) {
                    for &word in value {
                        self.push(Op::RecordWord, None, &[word]);
                    }
                }
            }
            // Where destinations overlap, only handing in each store at once keeps the order of the program.
            if destination.is_commutative(plan) || destinations.overlap() {
                self.push(Op::HandIn(number as u32), None, &[]);
            } else {
                self.keeps_records_of_loop |= !self.loops.is_empty();
            }
        }
    }

    fn convert(&mut self, from: Base, to: Base, args: &[Virtual]) -> Vec<Virtual> {
        if !from.is_floating() && !to.is_floating() && to.bytes() <= from.bytes() {
            args[..words(to) as usize].to_vec()
        } else if from.is_64_bit() || to.is_64_bit() {
            self.wide(Wide::Convert(from, to), args, to)
        } else {
            vec![self.compute(Op::Convert(from, to), args)]
        }
    }

    /// The words of the result, which has type `ty`.
    fn wide(&mut self, op: Wide, args: &[Virtual], ty: Base) -> Vec<Virtual> {
        let low = self.compute(Op::Wide(op), args);
        if ty.is_64_bit() { vec![low, self.compute(Op::High, &[low])] } else { vec![low] }
    }
}
