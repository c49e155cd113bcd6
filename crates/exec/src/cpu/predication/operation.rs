//! The instructions for each operation, and the places of the locals and tables that they use.

use cgis_ir::{Base, Combine, SlotId, Swizzle};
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
        let (layout, function) = (&self.plan.layout, self.function);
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

    /// The instructions of a store. `args` are a mask, the address, and the words of the `components`.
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
            let target = Target { column, combine, is_direct: self.direct.contains(&slot) };
            self.push(Op::Scatter(target), None, &[place, value].concat());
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
