//! Which loads read a *neighbour*: the cell at constant offsets from the position's own, under some border.
//!
//! A kernel may clamp or wrap its coordinates by hand, so the form of the address proves nothing. Instead, the offsets
//! are first guessed by evaluating the address at one cell. The grid is then cut into boxes, up to three along each
//! axis, at the places where a border begins to matter. Within a box, the address and the formula of each border are
//! both linear, and can be compared exactly. A border is kept if the two agree in every box in which the load may run.

use cgis_ir::{Border, SlotId};

use super::grid::{Cells, GridMapping};
use super::region::{Linear, Region};
use crate::analysis::Range;
use crate::ssa::{Address, Function, Instruction, Op, Operation, Value};
use crate::{Plan, positions};

/// The borders that lead to a cell. `zero` is a select around a clamped load.
pub(super) const BORDERS: [Border; 3] = [Border::Clamp, Border::Wrap, Border::Mirror];
/// The farthest that a neighbour lies along an axis.
const MAX_OFFSET: u32 = 256;

/// Offsets along the axes of a grid.
pub(super) type Offsets = [i32; 3];

/// What a load of a neighbour reads.
#[derive(Clone, Debug)]
pub(super) struct Neighbour {
    pub(super) offsets: Offsets,
    /// Those under which it gives the right value wherever it runs.
    pub(super) borders: Vec<Border>,
}

/// One load or store of a kernel on a grid.
pub(super) struct Access<'a> {
    pub(super) plan: &'a Plan,
    pub(super) mapping: &'a GridMapping,
    pub(super) function: &'a Function,
    pub(super) instruction: &'a Instruction,
    pub(super) slot: SlotId,
    /// The conditions of the branches around it, each with what it is where the access runs.
    pub(super) path: &'a [(Value, bool)],
}

impl Access<'_> {
    /// The neighbour that this load reads, if it does.
    pub(super) fn neighbour(&self) -> Option<Neighbour> {
        let (offsets, borders) = match self.instruction.op {
            _ if !self.is_on_grid() => return None,
            Op::Pure(Operation::Gather { offsets, wrap, .. }) if offsets != [0; 3] && self.mapping.is_identity() => {
                (offsets, vec![if wrap { Border::Wrap } else { Border::Clamp }])
            }
            _ => {
                let offsets = self.offsets_at_one_cell()?;
                (offsets, self.borders(offsets)?)
            }
        };
        let is_near = offsets.iter().all(|offset| offset.unsigned_abs() <= MAX_OFFSET);
        (is_near && !borders.is_empty()).then_some(Neighbour { offsets, borders })
    }

    /// Whether this store goes to the position's own cell.
    pub(super) fn stores_own_cell(&self) -> bool {
        let (region, cell) = self.mapping.region(self.function, &self.mapping.covered());
        let extents = self.plan.extents(self.slot);
        let inside = |(&at, &extent): (&Value, &u32)| {
            region.linear(at).filter(|at| Range { low: 0, high: i128::from(extent) - 1 }.contains(at.range()))
        };
        let at: Option<Vec<Linear>> = self.instruction.args[1..].iter().zip(&extents).map(inside).collect();
        self.is_on_grid()
            && at.is_some_and(|at| Linear::index(&at, &extents) == Linear::index(&cell, &self.mapping.grid))
    }

    fn is_on_grid(&self) -> bool {
        positions::count(&self.plan.extents(self.slot)) == positions::count(&self.mapping.grid)
    }

    fn may_run(&self, region: &Region) -> bool {
        self.path.iter().all(|&(condition, holds)| region.decide(condition) != Some(!holds))
    }

    /// The number in storage order of the element that is loaded.
    fn index(&self, region: &Region) -> Option<Linear> {
        let extents = self.plan.extents(self.slot);
        let along = |(axis, &extent): (usize, &u32)| match self.instruction.op {
            Op::Pure(Operation::Element(_)) => Some(region.position[axis]),
            Op::Pure(Operation::Gather { offsets, wrap, .. }) => {
                let border = if wrap { Border::Wrap } else { Border::Clamp };
                region.position[axis].shifted(offsets[axis].into()).under(border, extent)
            }
            Op::Pure(Operation::Load(_, Address::Coordinates)) => {
                region.linear(self.instruction.args[axis])?.under(Border::Clamp, extent)
            }
            _ => None,
        };
        let at: Vec<Linear> = extents.iter().enumerate().map(along).collect::<Option<_>>()?;
        Some(Linear::index(&at, &extents))
    }

    /// How far the load reaches from the middle of the grid, or else from an edge at which it runs.
    fn offsets_at_one_cell(&self) -> Option<Offsets> {
        let samples = self.mapping.covered().into_iter().map(|range| {
            let (low, high) = range.into_inner();
            [low.midpoint(high), low, high].map(|at| at..=at).to_vec()
        });
        let regions = combinations(samples).into_iter().map(|cells| self.mapping.region(self.function, &cells));
        let (region, cell) = regions.into_iter().find(|(region, _)| self.may_run(region))?;
        let mut index = self.index(&region)?.single_value()?;
        let mut offsets = [0; 3];
        for ((offset, at), &extent) in offsets.iter_mut().zip(cell).zip(&self.mapping.grid) {
            *offset = (index % i128::from(extent) - at.single_value()?) as i32;
            index /= i128::from(extent);
        }
        Some(offsets)
    }

    /// The borders under which the load is that of the cell at `offsets`. Each axis is cut where a border begins to
    /// matter, so that every border is linear in each part.
    fn borders(&self, offsets: Offsets) -> Option<Vec<Border>> {
        let grid = &self.mapping.grid;
        let parts = self.mapping.covered().into_iter().enumerate().map(|(axis, range)| {
            let start = *range.start();
            let end = range.end() + 1;
            let margin = offsets[axis].unsigned_abs().max(1);
            let mut cuts = [start, margin, grid[axis].saturating_sub(margin), end].map(|cut| cut.clamp(start, end));
            cuts.sort_unstable();
            cuts.windows(2).filter(|pair| pair[0] < pair[1]).map(|pair| pair[0]..=pair[1] - 1).collect()
        });
        let mut borders = BORDERS.to_vec();
        for cells in combinations(parts) {
            let (region, cell) = self.mapping.region(self.function, &cells);
            if self.may_run(&region) {
                let index = self.index(&region)?;
                borders.retain(|&border| {
                    let along = |axis: usize| cell[axis].shifted(offsets[axis].into()).under(border, grid[axis]);
                    let at: Option<Vec<Linear>> = (0..grid.len()).map(along).collect();
                    at.is_some_and(|at| Linear::index(&at, grid) == index)
                });
            }
        }
        Some(borders)
    }
}

/// Each way to take one of the ranges along every axis.
fn combinations(axes: impl Iterator<Item = Cells>) -> Vec<Cells> {
    let mut boxes = vec![Cells::new()];
    for ranges in axes {
        let extend = |cells: &Cells| ranges.iter().map(|range| [cells, &[range.clone()][..]].concat()).collect();
        boxes = boxes.iter().flat_map::<Vec<Cells>, _>(extend).collect();
    }
    boxes
}
