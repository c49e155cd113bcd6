//! The loops over the positions of an area, and what goes into and out of each group.
//!
//! ```text
//! for each row, or each few rows:
//!     x = the start of the area
//!     loop:
//!         while a whole group from x on lies in the interior: run that, and move on
//!         unless x lies in the area: break
//!         run the code for the border on one vector, and move on
//! ```

use cgis_ir::{Base, BinaryOp};
use cgis_opt::Output;
use cgis_opt::analysis::Range;

use super::memory::fields;
use super::{Group, Joins, Lowering, Role, VectorPosition};
use crate::frame::{AREA, OPERATIONS, Pointer};
use crate::lanes::{Array, Field, Lanes, Linear, Outside, Written};
use crate::lir::{Class, Likelihood, Place, Reg, ZERO};
use crate::schedule::MAX_EXTENT;

/// The rows that a group lies in.
struct Rows {
    /// One for each vector of a group that lies below another.
    ys: Vec<Linear>,
    z: Linear,
    /// Where the area ends along x.
    end: Reg,
    /// What x needs added to count the area's positions.
    before: Reg,
}

impl Lowering<'_> {
    fn assume_within(&mut self, reg: Reg, low: u32, high: u32) {
        self.b.assume(reg, Range { low: low.into(), high: high.into() });
    }

    pub(super) fn loop_over_area(&mut self) {
        use BinaryOp::*;
        let [width, height, depth] = self.schedule.extents;
        let [left, right, top, bottom, z] = AREA.map(|offset| self.b.load_integer(Place::in_frame(offset), 4));
        for (reg, low, high) in [(left, 0, width - 1), (right, 1, width), (bottom, 1, height), (z, 0, depth - 1)] {
            self.assume_within(reg, low, high);
        }
        let area_width = self.b.integer(Subtract, Base::Int, right, left);
        let first = self.b.integer(Subtract, Base::Int, ZERO, left);
        let parameters = self.b.open_loop(&[top, first], &[]);
        let (y, before) = (parameters[0], parameters[1]);
        self.assume_within(y, 0, height - 1);
        // Rows past the end repeat the last, which gives the same once more.
        let last = self.b.integer_with(Subtract, Base::Int, bottom, 1);
        let mut ys = vec![self.b.uniform(if height > 1 { y } else { ZERO })];
        for below in 1..self.schedule.down {
            let next = self.b.integer_with(Add, Base::Int, y, below);
            let inside = self.b.integer(Min, Base::Int, next, last);
            ys.push(self.b.uniform(inside));
        }
        self.row(left, &Rows { ys, z: self.b.uniform(if depth > 1 { z } else { ZERO }), end: right, before });
        let next = [
            self.b.integer_with(Add, Base::Int, y, self.schedule.down),
            self.b.integer(Add, Base::Int, before, area_width),
        ];
        let goes_on = self.b.integer(Less, Base::Int, next[0], bottom);
        self.b.break_unless(goes_on, |_| Vec::new());
        self.b.close_loop(&next);

        self.hand_over_all();
        if self.job.counts {
            let tally = self.b.copy(self.tally);
            self.b.store_integer(Place::in_frame(OPERATIONS), size_of::<u64>() as u8, tally);
        }
    }

    fn row(&mut self, start: Reg, rows: &Rows) {
        let lanes = self.b.lanes as u32;
        if lanes == 1 || matches!(self.job.role, Role::Subtrees(_)) {
            self.interior(start, rows);
            return;
        }
        let mut x = self.b.open_loop(&[start], &[])[0];
        if self.schedule.interior.len() >= (self.schedule.across * lanes) as usize {
            let has_begun = self.b.integer_with(BinaryOp::GreaterEqual, Base::Int, x, self.schedule.interior.start);
            let mut branch = self.b.open_if(has_begun, Likelihood::Often);
            let reached = self.interior(x, rows);
            self.b.open_else(&mut branch, &[reached]);
            x = self.b.close_if(branch, &[x])[0];
        }
        let is_inside = self.b.integer(BinaryOp::Less, Base::Int, x, rows.end);
        self.b.break_unless(is_inside, |_| Vec::new());
        self.assume_within(x, 0, self.schedule.extents[0] - 1);
        self.is_at_border = true;
        self.run_group(x, 1, rows);
        self.is_at_border = false;
        let next = self.b.integer_with(BinaryOp::Add, Base::Int, x, lanes);
        self.b.close_loop(&[next]);
    }

    /// If the vectors of a group are not neighbours along x, the positions from one to the next.
    fn spacing(&self) -> Option<u32> {
        if let Role::Subtrees(Joins { step: step @ 2.., .. }) = self.job.role { Some(step) } else { None }
    }

    /// Runs whole groups from `start` on while they lie in the interior, and returns where that ends.
    fn interior(&mut self, start: Reg, rows: &Rows) -> Reg {
        let interior = self.schedule.interior.clone();
        let across = self.schedule.across;
        let lanes = self.b.lanes as u32;
        let spacing = self.spacing();
        // What a group covers of the area, and how far its last position is from its first.
        let (width, reach) =
            spacing.map_or((across * lanes, across * lanes), |step| (lanes, (across - 1) * step + lanes));
        let last = self.b.integer_with(BinaryOp::Subtract, Base::Int, rows.end, width);
        let last = self.b.integer_with(BinaryOp::Min, Base::Int, last, interior.end - reach);
        let x = self.b.open_loop(&[start], &[Class::Integer])[0];
        let fits = self.b.integer(BinaryOp::LessEqual, Base::Int, x, last);
        self.b.break_unless(fits, |_| vec![x]);
        self.assume_within(x, interior.start, interior.end - reach);
        self.run_group(x, across, rows);
        let next = self.b.integer_with(BinaryOp::Add, Base::Int, x, width);
        self.b.close_loop(&[next])[0]
    }

    /// Runs the function for so many vectors from `x` on, in each of the rows.
    fn run_group(&mut self, x: Reg, across: u32, rows: &Rows) {
        let function = self.job.function;
        let lanes = self.b.lanes as u32;
        self.parts.clear();
        for (&y, vector) in rows.ys.iter().flat_map(|y| (0..across).map(move |vector| (y, vector))) {
            let at = [
                Linear {
                    base: x,
                    offset: (vector * self.spacing().unwrap_or(lanes)) as i32,
                    stride: (lanes > 1).into(),
                },
                y,
                rows.z,
            ];
            let position = if self.schedule.is_flattened { self.coordinates(at[0]) } else { at.map(Lanes::Linear) };
            self.parts.push(VectorPosition { at, position });
        }
        let mut exists = Lanes::TRUE;
        let mut count = self.b.immediate(across * lanes);
        if self.is_at_border {
            let end = Lanes::Linear(self.b.uniform(rows.end));
            exists = self.b.binary(BinaryOp::Less, Base::Int, Lanes::Linear(self.parts[0].at[0]), end);
            let rest = self.b.integer(BinaryOp::Subtract, Base::Int, rows.end, x);
            count = self.b.integer(BinaryOp::Min, Base::Int, rest, count);
        }
        self.active = self.for_all(exists);

        self.clear_locals();
        self.start_rows();
        let parameters = self.for_each_part(&[], |this, part, _| this.parameters(part));
        self.bind(&function.body.parameters, parameters);
        let mut results: Vec<Group> = self.block(&function.body);
        let mut number = self.b.integer(BinaryOp::Add, Base::Int, x, rows.before);
        if let Role::Subtrees(joins) = self.job.role {
            results = self.join_group(joins, results);
            let levels = if joins.step == 1 { across.ilog2() } else { 0 };
            number = self.b.integer_with(BinaryOp::ShiftRight, Base::Uint, number, levels);
        }
        self.for_each_part(&results, |this, part, results| {
            this.store_results(part, Linear { base: number, ..this.parts[part].at[0] }, exists, results);
            Vec::new()
        });
        self.end_rows(count);
    }

    /// The coordinates in the domain of the positions with these numbers.
    fn coordinates(&mut self, number: Linear) -> [Lanes; 3] {
        let domain = &self.job.function.domain;
        let mut rest = Lanes::Linear(number);
        std::array::from_fn(|axis| {
            let own = rest;
            if axis + 1 >= domain.len() {
                return own;
            }
            let extent = domain[axis];
            rest = self.b.binary_with(BinaryOp::Divide, Base::Uint, own, extent.into());
            let multiple = self.b.binary_with(BinaryOp::Multiply, Base::Uint, rest, extent.into());
            self.b.binary(BinaryOp::Subtract, Base::Uint, own, multiple)
        })
    }

    /// A row of words that Rust has made long enough.
    fn row_of_words(&mut self, pointer: Pointer) -> Array {
        Array::of_numbers(self.b.pointer(pointer), MAX_EXTENT, Base::Uint)
    }

    /// The parameters of a join: the later value, and then the earlier.
    fn parameters(&mut self, part: usize) -> Vec<Lanes> {
        let parameters = &self.job.function.body.parameters;
        let at = Lanes::Linear(self.parts[part].at[0]);
        let mut values = Vec::new();
        for is_later in [true, false] {
            let mut rows = 0..;
            for &parameter in &parameters[..parameters.len() / 2] {
                let ty = self.ty(parameter);
                let load = |word: usize| {
                    let (row, cell) = match (self.job.role, is_later) {
                        (Role::JoinNeighbours, _) => {
                            (Array { stride: 2, ..self.row_of_words(Pointer::Earlier(word)) }, is_later.into())
                        }
                        (_, true) => (self.row_of_words(Pointer::Later(word)), 0),
                        (_, false) => (self.row_of_words(Pointer::Earlier(word)), 0),
                    };
                    // All of a group is loaded before any of it is stored.
                    self.b.load(Array { changes: false, ..row }, at, Outside::Never, &[Field { cell, ty: Base::Uint }])
                        [0]
                };
                let words: Vec<Lanes> = rows.by_ref().take(ty.bytes() as usize / size_of::<u32>()).map(load).collect();
                values.push(self.b.of_words(ty, &words));
            }
        }
        values
    }

    /// Stores the results of one vector of the group. `number` counts its positions within the area.
    fn store_results(&mut self, part: usize, number: Linear, exists: Lanes, results: &[Lanes]) {
        let plan = self.job.plan;
        let mut results = self.job.function.body.results.iter().zip(results);
        let mut for_rows: Vec<(&cgis_opt::ssa::Value, &Lanes)> = Vec::new();
        // Leaves that share their entries are stored together, as whole vectors.
        let mut planes: Vec<(cgis_ir::SlotId, Vec<Written>)> = Vec::new();
        for &output in if let Role::Map(outputs) = self.job.role { outputs } else { &[] } {
            let own = results.by_ref().take(output.ty(plan).width.into());
            let Output::Element(slot) = output else {
                for_rows.extend(own);
                continue;
            };
            let encode = |(field, (_, &value))| (field, self.b.encode(plan.layout[slot].encoding(), value));
            let written: Vec<Written> = fields(&plan.layout[slot]).into_iter().zip(own).map(encode).collect();
            let plane = |slot: cgis_ir::SlotId| (plan.layout[slot].buffer, plan.layout[slot].plane);
            match planes.iter_mut().find(|(other, _)| plane(*other) == plane(slot)) {
                Some((_, all)) => all.extend(written),
                None => planes.push((slot, written)),
            }
        }
        for (slot, written) in planes {
            let buffer = self.buffer(slot, Pointer::New);
            let row = self.own_row(buffer, slot, part);
            self.b.store_run(row, self.parts[part].at[0], exists, &written);
        }
        for_rows.extend(results);
        let words: Vec<Lanes> =
            for_rows.into_iter().flat_map(|(&value, &lanes)| self.b.words(self.ty(value), lanes)).collect();
        self.assume_within(number.base, 0, MAX_EXTENT);
        for (row, word) in words.into_iter().enumerate() {
            let row = self.row_of_words(Pointer::Result(row));
            self.b.store_run(row, number, exists, &[(Field { cell: 0, ty: Base::Uint }, word)]);
        }
    }
}
