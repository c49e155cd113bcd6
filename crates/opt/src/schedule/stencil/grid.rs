//! Where the positions of a kernel lie on the *grid*, whose cells are the elements of the streams that it writes.
//!
//! Mostly the two are the same. But counters may cover only the inside of a stream, or come in another order, and a
//! picture may lie in a stream of one dimension, row after row.

use std::ops::RangeInclusive;

use cgis_ir::{Base, BinaryOp, SlotId};

use super::region::{Linear, Region};
use crate::ssa::{Address, Builder, Function, Instruction, Op, Operation, StoreArgs, Value};
use crate::{Plan, positions};

/// The fewest cells in a row of a grid that lies in one dimension.
const MIN_FLAT_WIDTH: u32 = 8;

/// How the cells of a grid and the positions of one kernel correspond.
pub(super) struct GridMapping {
    pub(super) grid: Vec<u32>,
    domain: Vec<u32>,
    /// For each axis of the kernel, that of the grid and the cell of position 0. Without them, the one axis of the
    /// kernel counts the cells in storage order.
    axes: Option<Vec<(usize, u32)>>,
}

/// The cells from one corner to the other.
pub(super) type Cells = Vec<RangeInclusive<u32>>;

impl GridMapping {
    /// The grid that a kernel suggests, which is also one that it can be placed on.
    pub(super) fn natural_grid(plan: &Plan, function: &Function) -> Option<Vec<u32>> {
        let domain = &function.domain;
        let Some((slot, at)) = first_store(function) else { return Some(rows_of(function, domain)) };
        let extents = plan.extents(slot);
        if extents.len() == domain.len() {
            return Some(rows_of(function, &extents));
        }
        let (&[count], &[index]) = (&extents[..], at) else { return None };
        let mut strides = function.values[index].affine?.factors[..domain.len()].to_vec();
        strides.sort_unstable();
        strides.push(count.try_into().ok()?);
        let extent = |pair: &[i32]| (pair[0] > 0 && pair[1] % pair[0] == 0).then(|| (pair[1] / pair[0]).unsigned_abs());
        if strides[0] == 1 { strides.windows(2).map(extent).collect() } else { None }
    }

    /// The place of a kernel on `grid`, if it covers at least half of that and reaches nowhere beyond.
    pub(super) fn on(plan: &Plan, function: &Function, grid: &[u32]) -> Option<Self> {
        let mut mapping = Self { grid: grid.to_vec(), domain: function.domain.clone(), axes: None };
        let cells = positions::count(grid);
        let positions = positions::count(&mapping.domain);
        if mapping.domain.len() != grid.len() {
            return (mapping.domain.len() == 1 && positions == cells).then_some(mapping);
        }
        let axes = match first_store(function) {
            Some((slot, at)) => axes_of_store(function, &plan.extents(slot), at, grid)?,
            None => (0..grid.len()).map(|axis| (axis, 0)).collect(),
        };
        let fits = axes.iter().zip(&mapping.domain).all(|(&(axis, first), &extent)| first + extent <= grid[axis]);
        let is_complete = (0..grid.len()).all(|axis| axes.iter().any(|&(own, _)| own == axis));
        mapping.axes = Some(axes);
        (fits && is_complete && 2 * positions >= cells).then_some(mapping)
    }

    /// Whether each position is the cell with the same coordinates.
    pub(super) fn is_identity(&self) -> bool {
        self.domain == self.grid && self.axes.iter().flatten().enumerate().all(|(own, &(axis, _))| own == axis)
    }

    /// Whether the positions are all the cells, in their order.
    pub(super) fn keeps_storage_order(&self) -> bool {
        self.axes.is_none() || self.is_identity()
    }

    /// The cells that have a position.
    pub(super) fn covered(&self) -> Cells {
        let mut cells: Cells = self.grid.iter().map(|extent| 0..=extent - 1).collect();
        for (&(axis, first), extent) in self.axes.iter().flatten().zip(&self.domain) {
            cells[axis] = first..=first + extent - 1;
        }
        cells
    }

    /// The kernel's function within some of those, and their coordinates.
    pub(super) fn region<'a>(&self, function: &'a Function, cells: &Cells) -> (Region<'a>, Vec<Linear>) {
        let mut steps = [0; 3];
        let mut coordinates = Vec::new();
        for (axis, range) in cells.iter().enumerate() {
            steps[axis] = (range.end() - range.start()).into();
            coordinates.push(Linear::coordinate(axis, (*range.start()).into(), (*range.end()).into()));
        }
        let position = match &self.axes {
            Some(axes) => axes.iter().map(|&(axis, first)| coordinates[axis].shifted(-i128::from(first))).collect(),
            None => vec![Linear::index(&coordinates, &self.grid)],
        };
        (Region { function, position, steps }, coordinates)
    }

    /// The position of a cell, which may lie outside the kernel's domain.
    pub(super) fn position(&self, builder: &mut Builder, cell: &[Value]) -> Vec<Value> {
        let Some(axes) = &self.axes else {
            let index = builder.index(cell, &self.grid);
            return vec![builder.convert(Base::Int, index)];
        };
        axes.iter().map(|&(axis, first)| builder.binary_with(BinaryOp::Subtract, cell[axis], first.into())).collect()
    }

    /// The axis of the grid whose coordinate an instruction takes out of a position that counts the cells.
    pub(super) fn axis_computed_by(&self, function: &Function, instruction: &Instruction) -> Option<usize> {
        let (axis, width) = split_position(function, instruction)?;
        (self.axes.is_none() && self.grid.len() == 2 && self.grid[0] == width).then_some(axis)
    }
}

/// The leaf and the coordinates of a function's first store.
fn first_store(function: &Function) -> Option<(SlotId, &[Value])> {
    let mut first = None;
    function.walk(&function.body, &mut |Instruction { op, args, .. }| {
        if let &Op::Store { slot, address: Address::Coordinates, .. } = op {
            first.get_or_insert((slot, StoreArgs::of(op, args).address));
        }
    });
    first
}

/// The axes of a [`GridMapping`] under which a store at these coordinates may go to the position's own cell.
fn axes_of_store(function: &Function, extents: &[u32], at: &[Value], grid: &[u32]) -> Option<Vec<(usize, u32)>> {
    let mut factors = [0; 3];
    let mut first = 0;
    for (&coordinate, &extent) in at.iter().zip(extents).rev() {
        let affine = function.values[coordinate].affine?;
        factors = [0, 1, 2].map(|axis| factors[axis] * i128::from(extent) + i128::from(affine.factors[axis]));
        first = first * i128::from(extent) + i128::from(affine.constant);
    }
    let first = u32::try_from(first).ok()?;
    let stride = |axis: usize| grid[..axis].iter().product::<u32>();
    let place = |&factor: &i128| {
        let axis = (0..grid.len()).find(|&axis| i128::from(stride(axis)) == factor)?;
        Some((axis, first / stride(axis) % grid[axis]))
    };
    factors[..grid.len()].iter().map(place).collect()
}

/// `extents`, or their rows if they are one number and the function splits its position into a column and a row.
fn rows_of(function: &Function, extents: &[u32]) -> Vec<u32> {
    let mut grid = extents.to_vec();
    function.walk(&function.body, &mut |instruction| {
        if let &[count] = &grid[..]
            && function.domain == grid
            && let Some((_, width)) = split_position(function, instruction)
            && (MIN_FLAT_WIDTH..count).contains(&width)
            && count.is_multiple_of(width)
        {
            grid = vec![width, count / width];
        }
    });
    grid
}

/// 0 for the remainder of the position by a constant, and 1 for the quotient, with that constant.
fn split_position(function: &Function, instruction: &Instruction) -> Option<(usize, u32)> {
    let axis = match instruction.op {
        Op::Pure(Operation::Binary(BinaryOp::Remainder)) => 0,
        Op::Pure(Operation::Binary(BinaryOp::Divide)) => 1,
        _ => return None,
    };
    let (Operation::Position(0), _) = function.operation(instruction.args[0])? else { return None };
    Some((axis, function.constant(instruction.args[1])? as u32))
}
