//! Turns kernels into WGSL text. Sizes are constants in it, and scalars come in a uniform block.

mod buffers;
mod expr;
mod fold;
mod function;
mod map;
mod names;
mod product;
mod quads;
mod scan;
mod storage;
mod tally;
#[cfg(test)]
mod tests;
mod tree;
mod writer;

use std::sync::Arc;

use cgis_ir::{BufferId, FunctionId, KernelId, Program, Slot, StmtId, Work};

pub(super) use self::tally::tallied;
use self::writer::Writer;
use super::capacity::Capacity;
use crate::Result;
use crate::plan::{self, Plan};

/// The threads of a workgroup, unless its shared memory allows only fewer.
const THREADS: u32 = 256;

/// The most positions of a stream. They are numbered with `i32`s, and so are the threads that find none left.
pub(super) const MAX_POSITIONS: u32 = 2_100_000_000;

/// The word of the status buffer that says, plus one, in which kernel the driver cut a loop short.
pub(super) const STATUS_CUT: usize = 0;
/// The word of the status buffer that says whether a thread has spent its budget.
pub(super) const STATUS_SPENT: usize = 1;
/// The word of the status buffer that says how often one of the tallies has overflowed.
pub(super) const STATUS_CARRIES: usize = 2;
/// From this word on, the status buffer has a tally of operations for each thread of a workgroup.
const STATUS_TALLIES: usize = 3;
/// From this word on, the status buffer has the rounds that each guarded loop had run by then.
pub(super) const STATUS_ROUNDS: usize = STATUS_TALLIES + THREADS as usize;

/// The shader of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSource {
    pub kernel: KernelId,
    /// A whole WGSL module.
    pub text: String,
}

/// The WGSL of each kernel of CONTROL that runs on the device, in text order, as a large GPU gets it for these sizes.
pub fn wgsl(program: &Program, sizes: &[u32]) -> Result<Vec<KernelSource>> {
    let plan = Plan::new(Arc::new(program.clone()));
    super::budget::check_lengths(&plan, sizes)?;
    let mut kernels: Vec<_> = plan::launches(&program.control).filter(|&id| !plan.task(id).stays_on_host).collect();
    kernels.sort_unstable();
    kernels.dedup();
    let source = |kernel| KernelSource { kernel, text: Shader::new(&plan, kernel, sizes, Options::default()).text };
    Ok(kernels.into_iter().map(source).collect())
}

/// What a shader depends on besides its kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Options {
    /// Whether loops without a proved bound draw on a budget.
    pub(super) guarded: bool,
    /// Whether the driver runs on the CPU. It then compiles slowly, and may cut loops short.
    pub(super) software: bool,
    /// Whether a rotation is best spelt as a shift of 64 bits, which NVIDIA's driver makes one instruction.
    pub(super) funnels: bool,
    pub(super) capacity: Capacity,
}

impl Default for Options {
    fn default() -> Self {
        Self { guarded: false, software: false, funnels: false, capacity: Capacity::AMPLE }
    }
}

/// A WGSL module with what it takes to launch it.
pub(super) struct Shader {
    pub(super) text: String,
    pub(super) entries: Vec<&'static str>,
    /// The words of the uniform block at binding 0.
    pub(super) args: Vec<Argument>,
    /// The storage buffers from binding 1 on.
    pub(super) bindings: Vec<Bound>,
    pub(super) pooled: Vec<Pooled>,
    /// The guarded loops, in the order of the status buffer.
    pub(super) loops: Vec<(FunctionId, StmtId)>,
    /// Whether every index is in range by construction, and checks would cost time.
    pub(super) in_bounds: bool,
    pub(super) schedule: Schedule,
}

/// What stands at one binding.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub(super) resource: Resource,
    pub(super) window: usize,
    pub(super) writable: bool,
}

/// A buffer that found no binding, and is copied into a pool for each launch.
#[derive(Clone, Copy)]
pub(super) struct Pooled {
    pub(super) resource: Resource,
    pub(super) pool: usize,
    /// In bytes.
    pub(super) start: u64,
    pub(super) written: bool,
}

/// A storage buffer that a shader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Resource {
    Buffer(BufferId),
    /// A buffer as it was before the launch.
    Old(BufferId),
    Scalars,
    Status,
    /// The intermediate results of a fold.
    Partials,
    /// Copies of some buffers that found no binding.
    Pool(usize),
}

/// One word of the uniform block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Argument {
    /// This word among those of all scalars.
    Scalar(usize),
    /// The value of this name in the [`Pass`].
    Pass(&'static str),
    /// The rounds that a thread may spend in guarded loops.
    Budget,
    /// The kernel's index plus one.
    Kernel,
    /// A constant that the shader compiler must not see.
    Opaque(u32),
}

/// One dispatch.
#[derive(Debug)]
pub(super) struct Pass {
    pub(super) entry: &'static str,
    pub(super) groups: u32,
    pub(super) values: Vec<(&'static str, u32)>,
}

/// The dispatches of one launch.
#[derive(Debug, Default)]
pub(super) struct Schedule {
    pub(super) passes: Vec<Pass>,
    /// The words that [`Resource::Partials`] needs.
    pub(super) partials: u64,
}

impl Schedule {
    /// One dispatch of `main`.
    fn single(groups: u32) -> Self {
        Self { passes: vec![Pass { entry: "main", groups, values: Vec::new() }], partials: 0 }
    }
}

impl Shader {
    /// Generates the shader of `kernel`. No stream has more than [`MAX_POSITIONS`].
    pub(super) fn new(plan: &Plan, kernel: KernelId, sizes: &[u32], options: Options) -> Self {
        let mut writer = Writer::new(plan, kernel, sizes, options);
        let schedule = match &plan.program.kernels[kernel].work {
            Work::Map(launch) => writer.map(launch),
            Work::Fold { elements, combine, target } => writer.fold(elements, *combine, target),
            &Work::Product { left, right, result } => writer.product(left, right, result),
        };
        writer.finish(schedule)
    }
}

/// A shader that exchanges elements of two leaves. `a` is at binding 1, and `b` there too or at binding 2. The uniform
/// block has the number of elements, and where they start in each.
pub(super) fn exchange(plan: &Plan, a: &Slot, b: &Slot) -> String {
    let binding = |index, name| format!("@group(0) @binding({index}) var<storage, read_write> {name}: array<u32>;\n");
    let (second, bindings) =
        if a.buffer == b.buffer { ("a", binding(1, "a")) } else { ("b", binding(1, "a") + &binding(2, "b")) };
    let stride = |slot: &Slot| plan.layout.buffers[slot.buffer].stride;
    let words = a.offsets.iter().zip(&b.offsets).map(|(first, other)| {
        let (x, y) = (
            format!("a[(args.y + i) * {}u + {first}u]", stride(a)),
            format!("{second}[(args.z + i) * {}u + {other}u]", stride(b)),
        );
        format!("{{ let word = {x}; {x} = {y}; {y} = word; }}\n")
    });
    format!(
        "@group(0) @binding(0) var<uniform> args: vec3<u32>;\n{bindings}\
         @compute @workgroup_size({THREADS})\n\
         fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {{\n\
         let i = id.y * grid.x * {THREADS}u + id.x;\n\
         if i < args.x {{\n{}}}\n}}\n",
        words.collect::<String>()
    )
}

/// The workgroups that [`exchange`] needs.
pub(super) fn exchange_groups(count: u32) -> u32 {
    count.div_ceil(THREADS)
}
