//! Which loads of a loop go through workgroup memory, how they lie there, and what is left for each thread to do.
//!
//! The axes that a load depends on decide its [`Reach`]. If it depends on neither side of the tile, one value an
//! iteration serves the workgroup. If it depends on one side, a row or a column of values does. If it depends on both,
//! no two positions share it, and it stays an ordinary load. The same walk counts the instructions and the registers
//! that are left, for the cost model.

use cgis_ir::{Base, BinaryOp, UnaryOp, Vector};
use rustc_hash::FxHashSet;

use super::counting::{CountedLoop, is_load};
use super::shape::Shape;
use crate::analysis::{ALL_AXES, Axes, Dependence};
use crate::schedule::{QUAD, WORD_BYTES};
use crate::ssa::{Block, Function, Instruction, Op, Operation, Value};

/// A number for each set of axes.
pub(super) type ByAxes<T> = [T; ALL_AXES as usize + 1];

/// What the values in a tile depend on besides the iteration.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Nothing that differs within a workgroup.
    Common,
    /// The position along the side with this number.
    Side(usize),
    /// The position along x, but only as `x + slide * iteration`.
    Window { slide: i32 },
}

/// Values that are fetched together, for all positions of a workgroup and for some iterations.
pub(super) struct Tile {
    pub(super) reach: Reach,
    /// The values in each of its arrays. An entry has up to four common ones, or else one for a run of items.
    pub(super) arrays: Vec<Vec<Value>>,
    /// The types of their cells.
    pub(super) types: Vec<Base>,
    /// Whether neighbouring threads fetch consecutive iterations, rather than neighbouring runs.
    pub(super) is_transposed: bool,
}

/// A loop's tiles, and the rest of its body.
#[derive(Default)]
pub(super) struct Staging {
    pub(super) tiles: Vec<Tile>,
    /// For one position, by the axes that they depend on: the instructions of an iteration, the cycles that these take,
    /// and the words of registers that last through the loop.
    pub(super) instructions: ByAxes<u32>,
    pub(super) cycles: ByAxes<f64>,
    pub(super) registers: ByAxes<u32>,
    /// The words that an iteration loads, and that other positions of the workgroup do or do not load too.
    pub(super) shared_words: u32,
    pub(super) own_words: u32,
}

fn words(ty: Base) -> u32 {
    ty.bytes().div_ceil(WORD_BYTES)
}

impl Tile {
    /// The positions of an entry.
    pub(super) fn run(&self, shape: &Shape) -> u32 {
        match self.reach {
            Reach::Common => 1,
            Reach::Side(side) => shape.sides[side].run(),
            Reach::Window { .. } => shape.sides[0].run(),
        }
    }

    /// The entries from one iteration to the next along a side. An odd number keeps a transposed tile's stores in
    /// different banks.
    pub(super) fn pitch(&self, shape: &Shape, side: usize) -> u32 {
        shape.sides[side].runs() | u32::from(self.is_transposed)
    }

    /// The entries that are fetched for so many iterations.
    pub(super) fn entries(&self, shape: &Shape, depth: u32) -> u32 {
        match self.reach {
            Reach::Common => depth,
            Reach::Side(side) => depth * shape.sides[side].runs(),
            Reach::Window { .. } => shape.sides[0].runs() + depth / shape.sides[0].run(),
        }
    }

    /// The same with the padding between them.
    pub(super) fn length(&self, shape: &Shape, depth: u32) -> u32 {
        match self.reach {
            Reach::Side(side) => depth * self.pitch(shape, side),
            Reach::Common | Reach::Window { .. } => self.entries(shape, depth),
        }
    }

    /// The type of each array's entries.
    pub(super) fn entry_types(&self, shape: &Shape) -> impl Iterator<Item = Vector> {
        let run = self.run(shape) as usize;
        self.arrays
            .iter()
            .zip(&self.types)
            .map(move |(values, ty)| ty.times((values.len() * run).next_power_of_two() as u8))
    }

    /// The words of an entry, in all arrays together.
    pub(super) fn words(&self, shape: &Shape) -> u32 {
        self.entry_types(shape).map(|ty| ty.bytes() / WORD_BYTES).sum()
    }

    fn add(&mut self, function: &Function, value: Value) {
        let ty = if function.ty(value) == Base::Bool { Base::Uint } else { function.ty(value) };
        let most = if self.reach == Reach::Common { (QUAD / words(ty)) as usize } else { 1 };
        match (0..self.arrays.len()).find(|&array| self.types[array] == ty && self.arrays[array].len() < most) {
            Some(array) => self.arrays[array].push(value),
            None => {
                self.arrays.push(vec![value]);
                self.types.push(ty);
            }
        }
    }
}

impl Staging {
    /// The tiles of a loop, where the columns and the rows of a tile have these axes.
    pub(super) fn new(function: &Function, dependence: &Dependence, counted: &CountedLoop, sides: [Axes; 2]) -> Self {
        let body = &counted.repeated.body;
        let mut scan = BackwardScan {
            function,
            dependence,
            counted,
            sides,
            needed: FxHashSet::default(),
            staged: Vec::new(),
            staging: Self::default(),
        };
        let [mut lasting, _, next] = counted.carried();
        scan.needed.extend(next);
        scan.block(body);
        let BackwardScan { needed, staged, mut staging, .. } = scan;
        lasting.extend(needed.iter().filter(|&&it| !counted.inner.contains(&it) && function.constant(it).is_none()));
        for value in lasting {
            staging.registers[usize::from(dependence.axes(value))] += words(function.ty(value));
        }
        for (load, reach) in staged.into_iter().rev() {
            let common = staging.tiles.iter().position(|tile| tile.reach == Reach::Common && reach == Reach::Common);
            let number = common.unwrap_or_else(|| {
                let is_transposed = counted.runs_along_iterations(dependence, load);
                staging.tiles.push(Tile { reach, arrays: Vec::new(), types: Vec::new(), is_transposed });
                staging.tiles.len() - 1
            });
            for &value in load.results.iter().filter(|value| needed.contains(value)) {
                staging.tiles[number].add(function, value);
            }
        }
        staging
    }

    pub(super) fn has_window(&self) -> bool {
        self.tiles.iter().any(|tile| matches!(tile.reach, Reach::Window { .. }))
    }
}

/// Goes backwards through the body of a loop, and finds what is needed if the loads are staged.
struct BackwardScan<'a> {
    function: &'a Function,
    dependence: &'a Dependence,
    counted: &'a CountedLoop<'a>,
    sides: [Axes; 2],
    needed: FxHashSet<Value>,
    staged: Vec<(&'a Instruction, Reach)>,
    staging: Staging,
}

impl<'a> BackwardScan<'a> {
    fn block(&mut self, block: &'a Block) {
        for instruction in self.function.instructions_of(block).rev() {
            let used = instruction.results.iter().filter(|result| self.needed.contains(result));
            let used_words: u32 = used.map(|&result| words(self.function.ty(result))).sum();
            let is_exit = matches!(instruction.op, Op::BreakUnless) && std::ptr::eq(block, &self.counted.repeated.body);
            if is_exit || matches!(instruction.op, Op::Pure(_)) && used_words == 0 {
                continue;
            }
            let reach = self.reach(instruction);
            // Without rows, a tile of the columns only makes the loads coalesced.
            if reach.is_some() && (reach != Some(Reach::Side(0)) || self.sides[1] != 0) {
                self.staging.shared_words += used_words;
            } else if is_load(instruction) {
                self.staging.own_words += used_words;
            }
            if let Some(reach) = reach {
                self.staged.push((instruction, reach));
                continue;
            }
            let has_results = !instruction.results.is_empty();
            let axes = usize::from(if has_results { self.dependence.of_all(&instruction.results) } else { ALL_AXES });
            self.staging.instructions[axes] += 1;
            self.staging.cycles[axes] += cycles(self.function, instruction);
            self.needed.extend(&instruction.args);
            for inner in instruction.op.blocks() {
                self.needed.extend(&inner.results);
                self.block(inner);
            }
        }
    }

    fn reach(&self, instruction: &Instruction) -> Option<Reach> {
        if !self.counted.can_stage(instruction) {
            return None;
        }
        match self.sides.map(|side| side & self.dependence.of_all(&instruction.results) != 0) {
            [false, false] => Some(Reach::Common),
            [true, false] => match self.counted.slide(instruction) {
                Some(slide) if self.sides[0] == 1 => Some(Reach::Window { slide }),
                Some(_) | None => Some(Reach::Side(0)),
            },
            [false, true] => Some(Reach::Side(1)),
            [true, true] => None,
        }
    }
}

/// Roughly the cycles of an instruction, where a fused multiplication and addition takes one.
fn cycles(function: &Function, instruction: &Instruction) -> f64 {
    use UnaryOp::{Cos, Exp, Exp2, InverseSqrt, Ln, Log2, Sin, Sqrt, Tan};
    match instruction.op {
        _ if is_load(instruction) => 8.0,
        Op::Pure(Operation::Binary(BinaryOp::Add | BinaryOp::Multiply)) => {
            0.5 * f64::from(words(function.ty(instruction.results[0])))
        }
        Op::Pure(
            Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder)
            | Operation::Unary(Sin | Cos | Tan | Exp | Exp2 | Ln | Log2 | Sqrt | InverseSqrt),
        ) => 2.0,
        _ => 1.0,
    }
}
