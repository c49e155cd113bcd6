//! How long a stencil's pass takes, in cycles of one of a large GPU's multiprocessors.
//!
//! Four things limit it: the memory, the second-level cache, the first-level cache, and the instructions that can be
//! issued. They overlap, but not perfectly, and less so when threads need so many registers that few run together. The
//! figures are those of an H100. Only their ratios matter, and those are similar on smaller GPUs.

use cgis_ir::{Base, BinaryOp, SlotId, UnaryOp};

use super::block::{Built, Shape};
use super::memory::stride;
use super::pipeline::Pipeline;
use crate::analysis::Uniformity;
use crate::schedule::{QUAD, WIDE_BYTES, WORD_BYTES, hardware};
use crate::ssa::{Block, Function, Instruction, Op, Operation, Value, WorkgroupOp};
use crate::{Plan, positions};

const MULTIPROCESSORS: f64 = hardware::MULTIPROCESSORS as f64;
const WARP: f64 = hardware::WARP as f64;
/// What a multiprocessor moves in a cycle: from memory, and from each cache.
const MEMORY_BYTES: f64 = 13.0;
const SECOND_CACHE_BYTES: f64 = 26.0;
const FIRST_CACHE_BYTES: f64 = 128.0;
/// The instructions of warps that it issues in a cycle, and the cycles between two of one warp.
const ISSUE_WIDTH: f64 = 4.0;
const INSTRUCTION_LATENCY: f64 = 3.0;
const LAUNCH_CYCLES: f64 = 5000.0;
/// The values that a thread can hold without slowing the others, and the most that it can hold at all.
const FREE_REGISTERS: f64 = 80.0;
const MAX_REGISTERS: f64 = 200.0;
/// What a loop is taken to run if that is not known.
const USUAL_ITERATIONS: u32 = 12;

/// What one warp does.
#[derive(Default)]
struct Work {
    instructions: f64,
    cache_cycles: f64,
}

struct Counter<'a> {
    plan: &'a Plan,
    function: &'a Function,
    uniformity: Uniformity,
    block_width: u32,
    work: Work,
}

/// The cycles of one launch.
pub(super) fn cycles(plan: &Plan, pipeline: &Pipeline, shape: Shape, built: &Built) -> f64 {
    let pass = &built.pass;
    let function = &built.pass.function;
    let uniformity = Uniformity::of(function);
    let mut counter = Counter { plan, function, uniformity, block_width: shape.extents[0], work: Work::default() };
    counter.block(&function.body, 1.0);
    let Work { instructions, cache_cycles } = counter.work;

    let (loaded, stored) = traffic(plan, pipeline);
    let threads = f64::from(pass.workgroups) * f64::from(pass.threads);
    let limits = [
        (loaded + stored) / MEMORY_BYTES,
        (loaded.max(threads * f64::from(built.column_bytes)) + stored) / SECOND_CACHE_BYTES,
        threads / WARP * cache_cycles,
        threads / WARP * instructions / ISSUE_WIDTH,
    ];
    let overlapped = limits.iter().map(|cycles| cycles.powi(3)).sum::<f64>().cbrt() / MULTIPROCESSORS;
    let registers = f64::from(registers(function));
    let crowding = 1.0 + ((registers - FREE_REGISTERS).max(0.0) / (MAX_REGISTERS - FREE_REGISTERS)).powi(2);
    LAUNCH_CYCLES + instructions * INSTRUCTION_LATENCY + overlapped * crowding
}

/// The cycles that no shape of blocks can beat.
pub(super) fn least_cycles(plan: &Plan, pipeline: &Pipeline) -> f64 {
    let (loaded, stored) = traffic(plan, pipeline);
    LAUNCH_CYCLES + (loaded + stored) / MEMORY_BYTES / MULTIPROCESSORS
}

/// The bytes that a launch loads from memory, and those that it stores.
fn traffic(plan: &Plan, pipeline: &Pipeline) -> (f64, f64) {
    let cells = positions::count(&pipeline.grid);
    let bytes = |slot: SlotId| positions::count(&plan.extents(slot)).min(cells) as f64 * f64::from(stride(plan, slot));
    let loaded = pipeline.loaded.iter().map(|&slot| bytes(slot)).sum();
    (loaded, pipeline.stored.iter().map(|version| bytes(version.slot)).sum())
}

impl Counter<'_> {
    fn block(&mut self, block: &Block, times: f64) {
        for instruction in self.function.instructions_of(block) {
            let Work { instructions, cache_cycles } = match instruction.op {
                Op::Pure(Operation::Load(slot, _)) | Op::Store { slot, .. } => self.access(instruction, slot, 1),
                Op::Workgroup(WorkgroupOp::ReadQuad(slot) | WorkgroupOp::WriteQuad(slot)) => {
                    self.access(instruction, slot, QUAD)
                }
                Op::Pure(Operation::Table(_) | Operation::ScalarAt { .. }) => {
                    Work { instructions: 2.0, cache_cycles: 1.0 }
                }
                Op::Pure(operation) => {
                    Work { instructions: self.arithmetic(operation, instruction), cache_cycles: 0.0 }
                }
                _ => Work { instructions: 1.0, cache_cycles: 0.0 },
            };
            self.work.instructions += times * instructions;
            self.work.cache_cycles += times * cache_cycles;
            let repeats = match &instruction.op {
                Op::Loop(repeated) => repeated.trip_count.estimate(USUAL_ITERATIONS),
                _ => 1,
            };
            instruction.op.blocks().iter().for_each(|inner| self.block(inner, times * f64::from(repeats)));
        }
    }

    /// A load or a store of neighbouring elements. Each of its instructions visits all the lines of the cache that the
    /// rows of a warp's blocks lie in.
    fn access(&self, instruction: &Instruction, slot: SlotId, elements: u32) -> Work {
        let leaf = &self.plan.layout[slot];
        let stride = stride(self.plan, slot);
        let bytes = elements * leaf.bytes();
        let parts = f64::from(bytes / (1 << bytes.trailing_zeros()).min(WIDE_BYTES));
        let varies = instruction.args.iter().any(|&arg| self.uniformity.varies(arg));
        let lines = if varies { WARP * f64::from(self.block_width * stride) / FIRST_CACHE_BYTES } else { 1.0 };
        let conversions = if leaf.format.is_some() { 3 * elements * u32::from(leaf.ty.width) } else { 0 };
        // A store of part of a word is atomic, and one of part of a warp's row reaches memory in pieces.
        let repeats = match instruction.results.is_empty() {
            true if !bytes.is_multiple_of(WORD_BYTES) => 16.0,
            true if elements < self.block_width || parts > 1.0 => 2.0,
            true | false => 1.0,
        };
        let cache_cycles = parts * lines.clamp(1.0, WARP) * repeats;
        Work { instructions: 1.0 + parts + f64::from(conversions), cache_cycles }
    }

    fn arithmetic(&self, operation: Operation, instruction: &Instruction) -> f64 {
        use UnaryOp::{Abs, Negate, Not};
        let function = self.function;
        let args = &instruction.args;
        let ty = function.ty(instruction.results[0]);
        let is_product =
            |&arg: &Value| matches!(function.operation(arg), Some((Operation::Binary(BinaryOp::Multiply), _)));
        let single = match operation {
            Operation::Scalar(_) | Operation::Reinterpret(_) | Operation::Unary(Abs | Negate | Not) => 0.0,
            Operation::Convert(_) if ty.is_integer() && function.ty(args[0]).is_integer() => 0.0,
            // A product is counted with the sum that it is fused into.
            Operation::Binary(BinaryOp::Multiply) => 0.0,
            Operation::Binary(BinaryOp::Add | BinaryOp::Subtract) => 1.0 + f64::from(args.iter().all(is_product)),
            Operation::Binary(BinaryOp::Divide) if function.constant(args[1]).is_some() => 1.0,
            Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder) | Operation::Unary(_) | Operation::Round(_) => {
                6.0
            }
            Operation::Convert(_) => 3.0,
            _ => 1.5,
        };
        if ty == Base::Double { 2.0 * single } else { single }
    }
}

/// The most words that are alive at once, in the order of the instructions.
fn registers(function: &Function) -> u32 {
    let mut is_alive = vec![false; function.values.len()];
    let mut alive = 0;
    let mut most = 0;
    let words = |value: Value| match function.ty(value) {
        _ if function.constant(value).is_some() => 0,
        Base::Bool => 0,
        ty => ty.bytes() / WORD_BYTES,
    };
    let mut order = Vec::new();
    function.walk(&function.body, &mut |instruction| order.push(instruction));
    for instruction in order.into_iter().rev() {
        let parameters = instruction.op.blocks().iter().flat_map(|block| &block.parameters);
        for &defined in instruction.results.iter().chain(parameters) {
            alive -= words(defined) * u32::from(std::mem::take(&mut is_alive[defined.index()]));
        }
        for &arg in &instruction.args {
            alive += words(arg) * u32::from(!std::mem::replace(&mut is_alive[arg.index()], true));
        }
        most = most.max(alive);
    }
    most
}
