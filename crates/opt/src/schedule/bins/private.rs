//! A workgroup's own bins for one target: clearing them, combining with them, and flushing them to the target.
//!
//! The copies of a bin lie side by side, and neighbouring threads take different ones. So threads that run in step
//! share neither a cell nor a bank of the memory, whichever bins they name.
//!
//! A cache is direct-mapped, and never evicts. The first store that comes to a free place claims it atomically for its
//! own element. A store that finds the place taken by another element goes straight to the target.

use cgis_ir::{Base, BinaryOp, Bits, Combine, Swizzle};

use super::targets::ScatterTarget;
use crate::Plan;
use crate::schedule::sink::identity;
use crate::ssa::{Address, Builder, Op, SharedId, StoreArgs, Value, WorkgroupOp};

/// What an array in workgroup memory is padded to.
const PADDING_BYTES: u64 = 16;
/// How far a cache turns each further stretch of the target, so that the rows of a wide one do not collide.
const CACHE_HASH_FACTOR: u32 = 0x9e37_79b1;

/// What the bins of one component hold.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    component: u8,
    pub(super) ty: Base,
    /// The constant that each store adds, if the cell only counts the stores. That is exact, and takes one instruction.
    unit: Option<Bits>,
}

/// The private bins of one target.
pub(super) struct Binning<'a> {
    pub(super) target: &'a ScatterTarget,
    pub(super) cells: Vec<Cell>,
    /// How many there are, if they are only a cache. That is a power of two.
    pub(super) cache: Option<u32>,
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
    pub(super) target: &'a ScatterTarget,
    arrangement: Arrangement,
    /// The bins of a slice, or of a cache.
    length: u32,
    arrays: Vec<(Cell, SharedId)>,
    /// For each bin of a cache, one more than the number of the target's bin that it stands for, or 0 while it is free.
    owners: Option<SharedId>,
}

impl Binning<'_> {
    /// The workgroup memory that it takes.
    pub(super) fn bytes(&self, slices: u32, copies: u32) -> u64 {
        let entries = self.cache.map_or(self.target.bins.div_ceil(slices.into()) * u64::from(copies), u64::from);
        let types = self.cells.iter().map(|cell| cell.ty).chain(self.cache.map(|_| Base::Uint));
        types.map(|ty| (entries * u64::from(ty.bytes())).next_multiple_of(PADDING_BYTES)).sum()
    }
}

impl Cell {
    /// Those of a target, in a launch of so many positions.
    pub(super) fn all(plan: &Plan, target: &ScatterTarget, positions: u32) -> Vec<Self> {
        let ty = target.ty(plan);
        let count_fits = target.is_bounded && target.stores.saturating_mul(positions.into()) <= u32::MAX.into();
        let may_count = target.combine == Combine::Add && count_fits && !matches!(ty, Base::Int | Base::Uint);
        let cell = |(&component, &constant): (&u8, &Option<Bits>)| match constant {
            Some(unit) if may_count => Self { component, ty: Base::Uint, unit: Some(unit) },
            Some(_) | None => Self { component, ty, unit: None },
        };
        target.components.iter().map(cell).collect()
    }
}

impl<'a> PrivateBins<'a> {
    /// Declares and clears them. A barrier must follow.
    pub(super) fn new(b: &mut Builder, binning: &Binning<'a>, mut arrangement: Arrangement) -> Self {
        let Binning { target, cache, .. } = *binning;
        if cache.is_some() {
            arrangement.copies = 1;
        }
        let Arrangement { threads, copies, slices, local, .. } = arrangement;
        let length = cache
            .unwrap_or_else(|| u32::try_from(target.bins.div_ceil(slices.into())).expect("a slice fits a workgroup"));
        let name = b.plan.slot_name(target.slot);
        let array = |&cell: &Cell| (cell, b.atomic_shared(&format!("{name} bins"), cell.ty, length * copies));
        let arrays: Vec<_> = binning.cells.iter().map(array).collect();
        let owners = cache.map(|_| b.atomic_shared(&format!("{name} owners"), Base::Uint, length));
        let end = b.int(length * copies);
        let always = b.bool(true);
        let free = b.constant(Base::Uint, 0);
        b.counted_loop([local, end], threads, &[], |b, index, _| {
            for &(cell, array) in &arrays {
                let empty = b.constant(cell.ty, identity(target.combine, cell.ty));
                b.write_shared(array, always, index, &[empty]);
            }
            if let Some(owners) = owners {
                b.write_shared(owners, always, index, &[free]);
            }
            Vec::new()
        });
        Self { target, arrangement, length, arrays, owners }
    }

    /// Does one of the target's stores: to these bins, or to the target if they are a cache that has no room for it.
    pub(super) fn combine(&self, b: &mut Builder, op: &Op, args: &[Value]) {
        let store = StoreArgs::of(op, args);
        let mut condition = store.condition;
        let mut bin = store.address[0];
        if self.target.address == Address::Coordinates {
            let extents = b.plan.extents(self.target.slot);
            let is_inside = b.is_inside(store.address, &extents);
            condition = b.and(condition, is_inside);
            bin = b.index(store.address, &extents);
        }
        if let Some(owners) = self.owners {
            return b.when(condition, |b| {
                let (is_cached, line) = self.claim(b, owners, bin);
                self.combine_at(b, is_cached, line, &store.values);
                let is_missing = b.not(is_cached);
                b.add(op, &[&[is_missing], &args[1..]].concat());
            });
        }
        if self.arrangement.slices > 1 {
            let first = self.first_bin(b);
            bin = b.binary(BinaryOp::Subtract, bin, first);
            let is_held = b.is_below(bin, self.length);
            condition = b.and(condition, is_held);
        }
        self.combine_at(b, condition, bin, &store.values);
    }

    /// Whether a cache stands for a bin of the target, as it does from here on if its place was free; and that place.
    fn claim(&self, b: &mut Builder, owners: SharedId, bin: Value) -> (Value, Value) {
        let stretch = b.binary_with(BinaryOp::ShiftRight, bin, self.length.ilog2().into());
        let turned = b.times_plus(stretch, CACHE_HASH_FACTOR, bin);
        let line = b.binary_with(BinaryOp::And, turned, (self.length - 1).into());
        let name = b.plus(bin, 1);
        let owner = b.add(&Op::Workgroup(WorkgroupOp::ClaimShared(owners)), &[line, name])[0];
        (b.binary(BinaryOp::Equal, owner, name), line)
    }

    /// Combines some components with the thread's copy of a private bin.
    fn combine_at(&self, b: &mut Builder, condition: Value, bin: Value, values: &[(u8, Value)]) {
        let Arrangement { copies, local, .. } = self.arrangement;
        let bin = b.convert(Base::Int, bin);
        let (_, copy) = b.divide(local, copies);
        let index = b.times_plus(bin, copies, copy);
        for &(component, value) in values {
            let found = self.arrays.iter().find(|(cell, _)| cell.component == component);
            let &(cell, array) = found.expect("each component that is stored to has bins");
            let value = if cell.unit.is_some() { b.constant(Base::Uint, 1) } else { value };
            b.combine_shared(array, self.target.combine, [condition, index, value]);
        }
    }

    /// Combines each bin that has changed with the target. A barrier must come before.
    pub(super) fn flush(&self, b: &mut Builder) {
        let ScatterTarget { slot, combine, .. } = *self.target;
        let address = if self.target.address == Address::Entry { Address::Entry } else { Address::Index };
        let end = b.int(self.length);
        b.counted_loop([self.arrangement.local, end], self.arrangement.threads, &[], |b, bin, _| {
            let at = self.bin_of_target(b, bin);
            for (&(cell, _), total) in self.arrays.iter().zip(self.join_copies(b, bin)) {
                let bits = b.reinterpret(cell.ty.unsigned(), total);
                let has_changed = b.binary_with(BinaryOp::NotEqual, bits, identity(combine, cell.ty));
                let mut value = b.convert(self.target.ty(b.plan), total);
                if let Some(unit) = cell.unit {
                    value = b.binary_with(BinaryOp::Multiply, value, unit);
                }
                let components = Swizzle::new([cell.component]);
                b.add(&Op::Store { slot, address, components, combine: Some(combine) }, &[has_changed, at, value]);
            }
            Vec::new()
        });
    }

    /// The `uint` number of the target's bin that a private one stands for.
    fn bin_of_target(&self, b: &mut Builder, bin: Value) -> Value {
        if let Some(owners) = self.owners {
            let owner = b.read_shared(owners, bin)[0];
            return b.plus(owner, -1);
        }
        let first = self.first_bin(b);
        let within = b.convert(Base::Uint, bin);
        b.sum(first, within)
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
        let zero = b.int(0);
        let rest = [b.int(1), b.int(copies)];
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
