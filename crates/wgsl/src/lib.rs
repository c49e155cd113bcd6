//! Prints a scheduled kernel as WGSL. Internal to cgis, with no stable API.
//!
//! The optimiser has made the code, and the schedule all choices about it. What is left here is spelling, which
//! includes the workarounds for faults of WGSL compilers and drivers. Sizes are constants in a shader, and scalars come
//! in a uniform block.
//!
//! A `Module` collects the text. `function` prints SSA code into it, and `map`, `fold`, `scan`, `columns`, `product`
//! and `cooperative` add the entry points of one kind of schedule each. These words come on top of those of
//! [`cgis_opt`]:
//!
//! | word | meaning |
//! |---|---|
//! | entry, cell | An *entry* is what a buffer holds for one element. It lies in *cells* of a WGSL array. |
//! | window | It is one of the bindings into which a buffer is cut if it is too large for one. |
//! | wide | A *wide* array has vectors as its cells, so that a quad moves in few accesses. |
//! | named | A *named* value is a name or a literal, so its text can be used twice. `hold` makes one with a `let`. |
//! | opaque | An *opaque* value passes through the uniform block, so that no driver can reason about it. |
//! | settled | A *settled* float is opaque, so a driver cannot regroup or fuse the operations around it. |
//!
//! This crate does no I/O, starts no thread and reads no clock.

mod angles;
mod arrays;
mod atomics;
mod columns;
mod cooperative;
mod doubles;
mod elementary;
mod exchange;
mod expression;
mod fold;
mod formats;
mod function;
pub mod gate;
mod locals;
pub mod log;
mod map;
mod memory;
mod module;
mod names;
mod operation;
mod product;
mod quads;
mod remainder;
mod scan;
mod sort;
pub mod status;
#[cfg(test)]
mod tests;
mod tuple;

use cgis_opt::schedule::{Entry, Level, Resource, Schedule, Strategy};
use cgis_opt::{Kernel, Plan, Work};

pub use self::exchange::exchange;
pub use self::locals::local_bytes;
use self::log::LogLayout;
use self::module::Module;
pub use self::names::without_names;
pub use self::sort::{MAX_SORTED_WORDS, SortShader};
use self::status::GuardedLoop;

/// The most entries of a buffer, and so the most positions. They are numbered with `i32`s, and so are the threads that
/// find none left.
pub const MAX_POSITIONS: u32 = 2_100_000_000;

/// The spellings that suit only some drivers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// Whether a rotation is spelt as a shift of 64 bits, which NVIDIA's driver makes one instruction.
    pub funnel_shifts: bool,
    /// Whether the driver's own `min` and `max` of `f32`s skip a NaN, as NVIDIA's do.
    pub extremes_skip_nan: bool,
    /// Whether the driver may drop a negation when it makes one instruction of two `min`s or `max`es of `i32`s, as
    /// NVIDIA's does.
    pub loses_negations: bool,
    /// Whether `fma` may round its product, which Vulkan and DirectX allow.
    pub splits_fma: bool,
    /// Whether a buffer may hold `atomic<f32>`s, which can be added to.
    pub adds_floats: bool,
    /// Whether a dispatch may be cut into slices, each of which is told its [first workgroup](Argument::FirstWorkgroup).
    pub is_sliced: bool,
}

/// A WGSL module, with what it expects from a launch.
pub struct Shader {
    pub text: String,
    pub entries: Vec<Entry>,
    /// The 32-bit members of the uniform block at binding 0.
    pub arguments: Vec<Argument>,
    /// The storage buffers from binding 1 on.
    pub bindings: Vec<Binding>,
    /// The contents of [`Resource::Tables`].
    pub tables: Vec<u32>,
    /// In the order of the status buffer.
    pub guarded_loops: Vec<GuardedLoop>,
    /// That of [`Resource::Log`].
    pub log: LogLayout,
}

/// What stands at one binding.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub resource: Resource,
    pub window: usize,
    pub is_writable: bool,
}

/// One member of the uniform block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// The word that starts at this byte of the scalars.
    Scalar(usize),
    /// The same, as it was at the test that the shader [checks](gate::Check::Before).
    Tested(usize),
    /// The number of the guess that this dispatch checks, or zero.
    Guess,
    /// Whether the guess is that the condition holds.
    Expected,
    Level(LevelField),
    /// The launch's extent along this axis, if only the launch knows it.
    Extent(usize),
    /// The iterations that a thread may spend in guarded loops.
    Budget,
    /// The number of the workgroup with which this slice of a dispatch starts.
    FirstWorkgroup,
    /// The kernel's index plus one.
    Kernel,
    /// A constant that the shader compiler must not see.
    Opaque(u32),
}

/// A field of the [`Level`] that a dispatch works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LevelField {
    Segments,
    Length,
    Lanes,
    Chunks,
    Source,
    Sink,
}

impl LevelField {
    /// Its value in `level`.
    pub fn of(self, level: Level) -> u32 {
        match self {
            Self::Segments => level.segments,
            Self::Length => level.length,
            Self::Lanes => level.lanes,
            Self::Chunks => level.chunks,
            Self::Source => level.source,
            Self::Sink => level.sink,
        }
    }
}

impl Shader {
    /// Prints the kernel with this id, or the sequence that starts with it. No buffer has more entries than [`MAX_POSITIONS`].
    pub fn new(plan: &Plan, id: cgis_ir::KernelId, schedule: &Schedule, dialect: Dialect) -> Self {
        Self::gated(plan, id, schedule, dialect, gate::Halt::Unbound)
    }

    /// The same, but it may have the halt buffer after its own bindings.
    pub fn gated(plan: &Plan, id: cgis_ir::KernelId, schedule: &Schedule, dialect: Dialect, halt: gate::Halt) -> Self {
        let kernel: &Kernel = plan.kernel(id);
        let mut module = Module::new(plan, id, schedule, dialect);
        module.declare_arrays();
        module.declare_log();
        match (&kernel.work, &schedule.strategy) {
            (_, Strategy::Cooperative(cooperative)) => module.cooperative(cooperative),
            (Work::Map(map), &Strategy::Map(tiling)) => module.map(map, tiling),
            (Work::Fold(fold), &Strategy::Fold(tree)) => module.fold(fold, tree),
            (Work::Fold(fold), &Strategy::Columns(columns)) => module.fold_columns(fold, columns),
            (Work::Product(product), &Strategy::Product(tiling)) => module.product(product, tiling),
            (Work::Map(_) | Work::Fold(_) | Work::Product(_) | Work::Sort(_), strategy) => {
                panic!("{strategy:?} is a schedule for another kind of kernel")
            }
        }
        module.finish(halt)
    }
}
