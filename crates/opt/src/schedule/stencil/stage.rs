//! One kernel of a stencil: what it reads and writes on the grid, and how its branches and loops can be copied.

use std::borrow::Cow;

use cgis_ir::{BinaryOp, Branching, SlotId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::grid::GridMapping;
use super::neighbours::{Access, Neighbour};
use crate::analysis::{Cost, Uniformity};
use crate::ssa::{Address, Block, Function, Instruction, InstructionId, Op, Operation, Statement, Value};
use crate::{Kernel, Output, Plan, Work, passes};

/// The most instructions of a branch on data whose sides both run, and of one on the position alone.
const MAX_CONVERTED_ON_DATA: u64 = 64;
const MAX_CONVERTED_ON_POSITION: u64 = 1 << 16;
/// The most operations between a sum of position and offset, and the coordinate that is made of it.
const MAX_BORDER_DEPTH: u32 = 6;

/// A kernel on a grid.
pub(super) struct Stage<'a> {
    pub(super) function: Cow<'a, Function>,
    pub(super) mapping: GridMapping,
    pub(super) uniformity: Uniformity,
    /// The leaves that it writes: first those of its results, and then those that it stores to its own cell, if at all.
    pub(super) written: Vec<SlotId>,
    pub(super) result_count: usize,
    /// All its loads, in order.
    pub(super) loads: Vec<Load>,
    /// The branches whose sides both run, so that cells can share what they compute.
    pub(super) converted: FxHashSet<InstructionId>,
    /// Whether it is harmless to run at a position outside its domain.
    pub(super) runs_anywhere: bool,
    /// By its first result, the number of each load.
    numbers: FxHashMap<Value, usize>,
}

/// One load of a stream.
pub(super) struct Load {
    pub(super) slot: SlotId,
    pub(super) neighbour: Option<Neighbour>,
    /// Whether neighbouring positions may load the same elements, since it adds an offset to the position.
    pub(super) slides: bool,
    pub(super) statement: Option<Statement>,
}

/// Where an instruction stands.
#[derive(Clone, Default)]
struct Surroundings {
    path: Vec<(Value, bool)>,
    /// Whether that is in a loop, or in a branch that stays one.
    is_nested: bool,
}

impl<'a> Stage<'a> {
    /// The stage of a map that writes nothing but the cell of each position.
    pub(super) fn new(plan: &Plan, kernel: &'a Kernel, grid: &[u32]) -> Option<Self> {
        let Work::Map(map) = &kernel.work else { return None };
        let stage = Self::of_function(plan, Cow::Borrowed(&map.function), &map.outputs, grid)?;
        if !kernel.has_loop || !stage.loads.iter().any(|load| load.slides) {
            return Some(stage);
        }
        Self::of_function(plan, Cow::Owned(passes::unroll_windows(plan, &map.function)), &map.outputs, grid)
    }

    fn of_function(plan: &Plan, function: Cow<'a, Function>, outputs: &[Output], grid: &[u32]) -> Option<Self> {
        let mapping = GridMapping::on(plan, &function, grid)?;
        let mut written = Vec::new();
        for &output in outputs {
            let Output::Element(slot) = output else { return None };
            written.push(slot);
        }
        if !written.is_empty() && !mapping.keeps_storage_order() {
            return None;
        }
        let mut stage = Self {
            uniformity: Uniformity::of(&function),
            function: Cow::default(),
            mapping,
            result_count: written.len(),
            written,
            loads: Vec::new(),
            converted: FxHashSet::default(),
            runs_anywhere: true,
            numbers: FxHashMap::default(),
        };
        stage.scan_block(plan, &function, &function.body, &Surroundings::default())?;
        Some(Self { function, ..stage })
    }

    /// The number of the load that an instruction is.
    pub(super) fn load_number(&self, instruction: &Instruction) -> Option<usize> {
        self.numbers.get(instruction.results.first()?).copied()
    }

    fn scan_block(&mut self, plan: &Plan, function: &Function, block: &Block, around: &Surroundings) -> Option<()> {
        for &id in &block.instructions {
            let instruction = &function.instructions[id];
            let access =
                |slot| Access { plan, mapping: &self.mapping, function, instruction, slot, path: &around.path };
            let has_varying_argument = instruction.args.iter().any(|&arg| self.uniformity.varies(arg));
            match instruction.op {
                Op::Pure(
                    operation @ (Operation::Element(slot)
                    | Operation::Gather { slot, .. }
                    | Operation::Load(slot, Address::Coordinates)),
                ) => {
                    let varies = self.uniformity.varies(instruction.results[0]);
                    let neighbour = if varies { access(slot).neighbour() } else { None };
                    let slides = match (&neighbour, operation) {
                        (Some(Neighbour { offsets, .. }), _) => *offsets != [0; 3],
                        (None, Operation::Gather { offsets, .. }) => offsets != [0; 3],
                        (None, _) => instruction.args.iter().any(|&at| self.slides(function, at, MAX_BORDER_DEPTH)),
                    };
                    self.numbers.insert(instruction.results[0], self.loads.len());
                    self.loads.push(Load { slot, neighbour, slides, statement: instruction.statement });
                }
                Op::Pure(Operation::Table(_) | Operation::ScalarAt { .. }) => {
                    self.runs_anywhere &= !has_varying_argument;
                }
                Op::Pure(Operation::Load(..)) => return None,
                Op::Pure(_) | Op::BreakUnless => {}
                Op::Store { slot, address: Address::Coordinates, combine: None, .. } => {
                    if around.is_nested || !access(slot).stores_own_cell() {
                        return None;
                    }
                    if self.written[..self.result_count].contains(&slot) {
                        return None;
                    }
                    if !self.written.contains(&slot) {
                        self.written.push(slot);
                    }
                }
                Op::If(ref branch) => {
                    let is_converted = !branch.hints.contains(&Branching::Jump) && self.converts(function, instruction);
                    if is_converted {
                        self.converted.insert(id);
                    } else if branch.sides.iter().any(|side| function.has_loop(side)) {
                        self.runs_anywhere = false;
                    }
                    for (side, holds) in branch.sides.iter().zip([true, false]) {
                        let path = [&around.path[..], &[(instruction.args[0], holds)]].concat();
                        let is_nested = around.is_nested || !is_converted;
                        self.scan_block(plan, function, side, &Surroundings { path, is_nested })?;
                    }
                }
                Op::Loop(ref repeated) => {
                    // A loop that is not jammed keeps its trip count and its ranges, which hold only in the domain.
                    self.runs_anywhere &= self.uniformity.uniform_exit(function, repeated).is_some();
                    self.scan_block(
                        plan,
                        function,
                        &repeated.body,
                        &Surroundings { is_nested: true, ..around.clone() },
                    )?;
                }
                Op::Store { .. } | Op::Read { .. } | Op::Log { .. } | Op::Probe { .. } | Op::Call(_) => return None,
                Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Workgroup(_) => return None,
            }
        }
        Some(())
    }

    /// Whether running both sides of a branch costs little. A test for the boundary goes the same way nearly
    /// everywhere.
    fn converts(&self, function: &Function, branch: &Instruction) -> bool {
        let first = self.mapping.covered().iter().map(|range| range.start().midpoint(*range.end())).collect::<Vec<_>>();
        let (middle, _) = self.mapping.region(function, &first.iter().map(|&at| at..=at).collect());
        let runs_in_middle = match middle.decide(branch.args[0]) {
            Some(holds) => &branch.op.blocks()[usize::from(!holds)],
            None => &Block::default(),
        };
        let fits = |side: &Block| {
            let is_usual = std::ptr::eq(side, runs_in_middle);
            let most = if is_usual { MAX_CONVERTED_ON_POSITION } else { MAX_CONVERTED_ON_DATA };
            Cost::of_block(function, side).is_within(most) && function.breaks(side).is_empty()
        };
        branch.op.blocks().iter().all(fits)
    }

    /// Whether a coordinate is made from the position plus a constant, or plus a counter in steps of single elements.
    fn slides(&self, function: &Function, value: Value, depth: u32) -> bool {
        let Some((operation, args)) = function.operation(value) else { return false };
        let is_position = |value: Value| function.values[value].affine.is_some_and(|it| it.factors.contains(&1));
        let is_offset = |value: Value| {
            let is_scaled = matches!(
                function.operation(value),
                Some((Operation::Binary(BinaryOp::Multiply | BinaryOp::ShiftLeft), _))
            );
            !self.uniformity.varies(value) && !is_scaled
        };
        match (operation, args) {
            (Operation::Load(..), _) => false,
            (Operation::Binary(BinaryOp::Add | BinaryOp::Subtract), &[a, b])
                if is_position(a) && is_offset(b) || is_position(b) && is_offset(a) =>
            {
                true
            }
            _ => depth > 0 && args.iter().any(|&arg| self.slides(function, arg, depth - 1)),
        }
    }
}
