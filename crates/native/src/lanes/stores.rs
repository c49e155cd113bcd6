//! Stores to arrays: whole vectors where the lanes lie side by side, and else one lane after the other.
//!
//! If the fields of an entry are interleaved in memory, shuffles interleave their vectors first, and a mask leaves out
//! the lanes that do not store and the fields that are not written. A store at any other index is a scatter. Only
//! AVX-512 has an instruction for that, and it cannot combine.

use cgis_ir::{Base, BinaryOp, Combine};

use super::{Array, Field, Lanes, Linear};
use crate::isa::Isa;
use crate::lir::{Builder, Class, Likelihood, Op, Place, Reg, Source, ZERO};

/// A field, with its new value in the stored form.
pub(crate) type Written = (Field, Lanes);

impl Builder {
    /// Stores to the entries from `first` on, one for each lane in which `condition` holds. Those must exist.
    pub(crate) fn store_run(&mut self, array: Array, first: Linear, condition: Lanes, written: &[Written]) {
        let place = self.place(array, first);
        if self.lanes == 1 {
            let holds = self.any(&[condition]);
            let branch = self.open_if(holds, Likelihood::Often);
            self.store_one(array, place, written);
            return self.close_without_else(branch);
        }
        let lanes = self.lanes;
        let stride = array.stride as usize;
        let vectors: Vec<_> = written.iter().map(|&(_, value)| self.vectors_of(Base::Uint, value)).collect();
        let source = |cell: usize| -> Option<Source> {
            let (lane, cell) = (cell / stride, cell % stride);
            written.iter().zip(&vectors).find_map(|((field, _), vectors)| {
                let word = cell.checked_sub(field.cell as usize).filter(|&word| word < vectors.len())?;
                let from = lane * vectors.len() + word;
                Some((vectors[from / lanes], from % lanes))
            })
        };
        let mask = self.vector_of(Base::Bool, condition);
        for first in (0..stride * lanes).step_by(lanes) {
            if (first..first + lanes).all(|cell| source(cell).is_none()) {
                continue;
            }
            let vector = self.shuffle(|lane| source(first + lane));
            let is_written = self.constant_mask(|lane| source(first + lane).is_some());
            let holds = self.shuffle_mask(mask, |lane| (first + lane) / stride);
            let mask = self.mask_logic(BinaryOp::And, holds, is_written);
            self.store_masked(place.after(first * usize::from(array.cell_bytes)), array.cell_bytes, vector, mask);
        }
    }

    fn shuffle_mask(&mut self, mask: Reg, from: impl Fn(usize) -> usize) -> Reg {
        if self.mask_value(mask).is_some() || (0..self.lanes).all(|lane| from(lane) == lane) {
            return mask;
        }
        if !self.isa.has_mask_registers() {
            return self.shuffle(|lane| Some((mask, from(lane))));
        }
        let [one, zero] = [1, 0].map(|it| self.splat(Base::Int, it));
        let words = self.select_lanes(Base::Int, mask, one, zero);
        let moved = self.shuffle(|lane| Some((words, from(lane))));
        self.compare(BinaryOp::Greater, Base::Int, moved, zero)
    }

    fn store_masked(&mut self, place: Place, cell_bytes: u8, vector: Reg, mask: Reg) {
        if self.mask_value(mask) == Some(true) {
            return self.store_vector(place, cell_bytes, vector);
        }
        if self.isa.has_masked_stores(cell_bytes) {
            return self.effect(Op::StoreMasked(place.memory, cell_bytes), &[place.pointer, place.index, vector, mask]);
        }
        let cells = Array { cell_bytes, ..Array::of_numbers(self.address(place), self.lanes as u32, Base::Uint) };
        let lanes = Lanes::Linear(Linear { base: ZERO, offset: 0, stride: 1 });
        let field = Field { cell: 0, ty: Base::Uint };
        self.store_each(cells, lanes, Lanes::Vector(mask), None, &[(field, Lanes::Vector(vector))]);
    }

    /// Stores values that are alike in all lanes to one entry.
    fn store_one(&mut self, array: Array, entry: Place, written: &[Written]) {
        for &(field, value) in written {
            let (integer, bytes) = match value {
                Lanes::Linear(uniform) => (self.first(uniform), array.cell_bytes),
                Lanes::Vector(vector) => (self.common_word(vector), array.cell_bytes),
                Lanes::Wide([vector, _]) => (self.pure(Op::FirstLane(8), Class::Integer, &[vector]), 8),
            };
            self.store_integer(entry.after(field.cell as usize * usize::from(array.cell_bytes)), bytes, integer);
        }
    }

    /// Stores to any entries, where `condition` holds and the entry exists. Only an array without a format can combine.
    pub(crate) fn store(
        &mut self,
        array: Array,
        at: Lanes,
        condition: Lanes,
        combine: Option<Combine>,
        written: &[Written],
    ) {
        let (Lanes::Linear(first @ Linear { stride: 1, .. }), Some(last_start)) =
            (at, array.entries.checked_sub(self.lanes as u32))
        else {
            return self.store_each(array, at, condition, combine, written);
        };
        let store_run = |this: &mut Self| {
            let combined = this.combined(combine, written, |this, fields| this.load_window(array, first, fields));
            this.store_run(array, first, condition, &combined);
        };
        if self.is_first_within(first, last_start) {
            return store_run(self);
        }
        let start = self.first(first);
        let overhangs = self.integer_with(BinaryOp::Greater, Base::Uint, start, last_start);
        let mut branch = self.open_if(overhangs, Likelihood::Rarely);
        self.store_each(array, at, condition, combine, written);
        self.open_else(&mut branch, &[]);
        store_run(self);
        self.close_if(branch, &[]);
    }

    /// The values that a store leaves, where `load` gives those that are there.
    fn combined(
        &mut self,
        combine: Option<Combine>,
        written: &[Written],
        load: impl FnOnce(&mut Self, &[Field]) -> Vec<Lanes>,
    ) -> Vec<Written> {
        let Some(combine) = combine else { return written.to_vec() };
        let fields: Vec<Field> = written.iter().map(|&(field, _)| field).collect();
        let old = load(self, &fields);
        written
            .iter()
            .zip(old)
            .map(|(&(field, new), old)| (field, self.binary(combine.op(), field.ty, old, new)))
            .collect()
    }

    /// As `store`, one lane after the other. The lanes pass through the frame for that.
    fn store_each(&mut self, array: Array, at: Lanes, condition: Lanes, combine: Option<Combine>, written: &[Written]) {
        if self.isa == Isa::Avx512 && array.cell_bytes == 4 && combine.is_none() {
            return self.scatter(array, at, condition, written);
        }
        let nowhere = Lanes::Linear(Linear::constant(u32::MAX));
        let at = self.select(Base::Uint, condition, at, nowhere);
        if self.lanes == 1 {
            let at = self.make_uniform(Base::Uint, at).as_uniform().expect("one lane is uniform");
            return self.store_if_inside(array, at, combine, written);
        }
        let mut columns = vec![(Field { cell: 0, ty: Base::Uint }, at)];
        columns.extend(written.iter().map(|&(field, value)| {
            // Numbers that are only moved need no vector registers.
            let ty = if combine.is_some() { field.ty } else { field.ty.unsigned() };
            (Field { cell: 0, ty }, value)
        }));
        let column_bytes = 2 * self.isa.vector_bytes();
        let scratch = Place::in_frame(self.frame.scratch(columns.len() * column_bytes));
        for (number, &(_, value)) in columns.iter().enumerate() {
            for (half, vector) in self.vectors_of(Base::Uint, value).into_iter().enumerate() {
                self.store_vector(scratch.after(number * column_bytes + half * column_bytes / 2), 4, vector);
            }
        }
        self.count_to(self.lanes as u32, |this, lane| {
            let load = |(number, &(field, _)): (usize, &Written)| {
                let column = Array::of_numbers(scratch.pointer, this.lanes as u32, field.ty);
                let entry = this.place(column, this.uniform(lane));
                this.load_one(column, entry.after(scratch.memory.displacement as usize + number * column_bytes), field)
            };
            let values: Vec<Lanes> = columns.iter().enumerate().map(load).collect();
            let at = values[0].as_uniform().expect("one word is uniform");
            let written: Vec<Written> =
                written.iter().zip(&values[1..]).map(|(&(field, _), &it)| (field, it)).collect();
            this.store_if_inside(array, at, combine, &written);
        });
    }

    fn scatter(&mut self, array: Array, at: Lanes, condition: Lanes, written: &[Written]) {
        let exists = self.binary_with(BinaryOp::Less, Base::Uint, at, array.entries.into());
        let stores = self.and(condition, exists);
        let mask = self.vector_of(Base::Bool, stores);
        let starts = self.first_cells(array, at);
        for &(field, value) in written {
            for (cell, word) in (field.cell..).zip(self.words(Base::Uint, value)) {
                let cells = self.vector_with(BinaryOp::Add, Base::Uint, starts, cell.into());
                let word = self.vector_of(Base::Uint, word);
                self.effect(Op::Scatter, &[array.pointer, cells, word, mask]);
            }
        }
    }

    fn store_if_inside(&mut self, array: Array, at: Linear, combine: Option<Combine>, written: &[Written]) {
        let entry = self.first(at);
        let exists = self.integer_with(BinaryOp::Less, Base::Uint, entry, array.entries);
        let branch = self.open_if(exists, Likelihood::Often);
        let place = self.place(array, at);
        let combined = self.combined(combine, written, |this, fields| {
            fields.iter().map(|&field| this.load_one(array, place, field)).collect()
        });
        self.store_one(array, place, &combined);
        self.close_without_else(branch);
    }
}
