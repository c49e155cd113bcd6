//! A workgroup's own bins for one target: clearing them, combining with them, and handing them in.
//!
//! The copies of a bin lie side by side, and neighbouring threads take different ones. So threads that run in step
//! share neither a cell nor a bank of the memory, whichever bins they name.

use cgis_ir::{Base, BinaryOp, Bits, Combine, Swizzle, scalar};

use super::targets::{StoreArgs, Target};
use crate::Plan;
use crate::analysis::Range;
use crate::ssa::{Address, Builder, Op, SharedId, Value};

/// What the bins of one component hold.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    component: u8,
    pub(super) ty: Base,
    /// The constant that each store adds, if the cell only counts the stores. That is exact, and takes one instruction.
    unit: Option<Bits>,
}

/// How the bins of a workgroup are arranged, and where a thread stands among them.
#[derive(Clone, Copy)]
pub(super) struct Arrangement {
    pub(super) threads: u32,
    pub(super) copies: u32,
    /// The equal parts of each target, of which a workgroup holds one.
    pub(super) slices: u32,
    pub(super) slice: Value,
    pub(super) local: Value,
}

/// The arrays in workgroup memory for one target.
pub(super) struct PrivateBins<'a> {
    pub(super) target: &'a Target,
    arrangement: Arrangement,
    /// The bins of a slice.
    length: u32,
    arrays: Vec<(Cell, SharedId)>,
}

impl Cell {
    /// Those of a target, in a launch of so many positions.
    pub(super) fn all(plan: &Plan, target: &Target, positions: u32) -> Vec<Self> {
        let ty = target.ty(plan);
        let count_fits = target.is_bounded && target.stores.saturating_mul(positions.into()) <= u32::MAX.into();
        let may_count = target.combine == Combine::Add && count_fits && !matches!(ty, Base::Int | Base::Uint);
        let cell = |(&component, &constant): (&u8, &Option<Bits>)| match constant {
            Some(unit) if may_count => Self { component, ty: Base::Uint, unit: Some(unit) },
            Some(_) | None => Self { component, ty, unit: None },
        };
        target.components.iter().map(cell).collect()
    }

    /// The value that changes no other.
    fn identity(self, combine: Combine) -> Bits {
        let float = |number: f64| scalar::convert(Base::Double, self.ty, number.to_bits());
        match (combine, self.ty.is_floating()) {
            (Combine::Add, true) => float(-0.0),
            (Combine::Min | Combine::Max, true) => float(f64::NAN),
            (Combine::Add, false) => 0,
            (Combine::Min, false) => Range::of_type(self.ty).high as Bits,
            (Combine::Max, false) => Range::of_type(self.ty).low as Bits,
        }
    }
}

impl<'a> PrivateBins<'a> {
    /// Declares and clears them. A barrier must follow.
    pub(super) fn new(b: &mut Builder, target: &'a Target, cells: &[Cell], arrangement: Arrangement) -> Self {
        let Arrangement { threads, copies, slices, local, .. } = arrangement;
        let length = u32::try_from(target.bins.div_ceil(slices.into())).expect("a slice fits a workgroup");
        let name = format!("{} bins", b.plan.slot_name(target.slot));
        let arrays: Vec<_> =
            cells.iter().map(|&cell| (cell, b.atomic_shared(&name, cell.ty, length * copies))).collect();
        let (end, always) = (b.int(length * copies), b.bool(true));
        b.counted_loop([local, end], threads, &[], |b, index, _| {
            for &(cell, array) in &arrays {
                let identity = b.constant(cell.ty, cell.identity(target.combine));
                b.write_shared(array, always, index, &[identity]);
            }
            Vec::new()
        });
        Self { target, arrangement, length, arrays }
    }

    /// Does one of the target's stores to these bins.
    pub(super) fn combine(&self, b: &mut Builder, store: &StoreArgs) {
        let Arrangement { copies, slices, local, .. } = self.arrangement;
        let (mut condition, mut bin) = (store.condition, store.address[0]);
        if self.target.address == Address::Coordinates {
            let extents = b.plan.extents(self.target.slot);
            let is_inside = b.is_inside(store.address, &extents);
            condition = b.and(condition, is_inside);
            bin = b.index(store.address, &extents);
        }
        if slices > 1 {
            let first = self.first_bin(b);
            bin = b.binary(BinaryOp::Subtract, bin, first);
            let is_held = b.is_below(bin, self.length);
            condition = b.and(condition, is_held);
        }
        let (bin, (_, copy)) = (b.convert(Base::Int, bin), b.divide(local, copies));
        let index = b.times_plus(bin, copies, copy);
        for &(component, value) in &store.values {
            let found = self.arrays.iter().find(|(cell, _)| cell.component == component);
            let &(cell, array) = found.expect("each component that is stored to has bins");
            let value = if cell.unit.is_some() { b.constant(Base::Uint, 1) } else { value };
            b.combine_shared(array, self.target.combine, [condition, index, value]);
        }
    }

    /// Combines each bin that has changed with the target. A barrier must come before.
    pub(super) fn hand_in(&self, b: &mut Builder) {
        let Target { slot, combine, .. } = *self.target;
        let address = if self.target.address == Address::Entry { Address::Entry } else { Address::Index };
        let end = b.int(self.length);
        b.counted_loop([self.arrangement.local, end], self.arrangement.threads, &[], |b, bin, _| {
            let (first, within) = (self.first_bin(b), b.convert(Base::Uint, bin));
            let at = b.sum(first, within);
            for (&(cell, _), total) in self.arrays.iter().zip(self.join_copies(b, bin)) {
                let bits = b.reinterpret(cell.ty.unsigned(), total);
                let has_changed = b.binary_with(BinaryOp::NotEqual, bits, cell.identity(combine));
                let mut value = b.convert(self.target.ty(b.plan), total);
                if let Some(unit) = cell.unit {
                    value = b.binary_with(BinaryOp::Multiply, value, unit);
                }
                let store =
                    Op::Store { slot, address, components: Swizzle::new([cell.component]), combine: Some(combine) };
                b.add(&store, &[has_changed, at, value]);
            }
            Vec::new()
        });
    }

    /// What all copies of a bin hold together, for each component.
    fn join_copies(&self, b: &mut Builder, bin: Value) -> Vec<Value> {
        let copies = self.arrangement.copies;
        // Each thread starts at another copy, so that they read different banks.
        let read = |b: &mut Builder, step: Value| -> Vec<Value> {
            let turned = b.sum(bin, step);
            let (_, copy) = b.divide(turned, copies);
            let index = b.times_plus(bin, copies, copy);
            self.arrays.iter().map(|&(_, array)| b.read_shared(array, index)[0]).collect()
        };
        let (zero, rest) = (b.int(0), [b.int(1), b.int(copies)]);
        let first = read(b, zero);
        b.counted_loop(rest, 1, &first, |b, step, totals| {
            let pairs = totals.iter().zip(read(b, step));
            pairs.map(|(&total, value)| b.binary(self.target.combine.op(), total, value)).collect()
        })
    }

    /// The `uint` number of the bin at which the workgroup's slice starts.
    fn first_bin(&self, b: &mut Builder) -> Value {
        let first = b.times(self.arrangement.slice, self.length);
        b.convert(Base::Uint, first)
    }
}
