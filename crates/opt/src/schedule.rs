//! How a kernel runs on a GPU.
//!
//! A kernel's SSA form says what is computed. Its [`Schedule`] says by which threads, in which dispatches and through
//! which bindings. It is plain data: [`Schedule::propose`] makes all choices, from the analyses and the device's
//! limits, and the shader's printer makes none.

mod loops;
mod map;
mod placement;
mod product;
mod tree;

use std::fmt;

use cgis_ir::{Base, BinaryOp, UnaryOp};

pub use self::loops::{LoopExit, LoopPolicy};
pub use self::map::{Order, Tiling};
pub use self::placement::{Array, Capacity, Cut, Placement, Resource, pool_bytes};
pub use self::product::{MatrixTile, ROW_THREADS, TILE_THREADS};
pub use self::tree::{Level, Tree};
use crate::ssa::{Op, Operation};
use crate::{Kernel, Plan, Work};

/// The threads of a workgroup, unless there is a reason for fewer.
pub const THREADS: u32 = 256;
/// The neighbouring positions that are loaded or stored together. They fill whole words, even in a format.
pub const QUAD: u32 = 4;
/// The least that a shader can load or store.
pub const WORD_BYTES: u32 = 4;

/// The most instructions and buffers of a kernel that is small enough to be repeated within a thread.
const MAX_SMALL_INSTRUCTIONS: u64 = 320;
const MAX_SMALL_BUFFERS: usize = 12;
/// The most components that it loads and stores at its own position.
const MAX_SMALL_COMPONENTS: u64 = 96;

/// What a schedule depends on besides its kernel.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Whether the driver runs on the CPU. It then compiles slowly, and may cut loops short.
    pub is_software: bool,
    /// Whether long loops draw on a budget, so that they can be stopped.
    pub is_guarded: bool,
    pub capacity: Capacity,
}

impl Target {
    /// A large GPU, without guards.
    pub const LARGE_GPU: Self = Self { is_software: false, is_guarded: false, capacity: Capacity::AMPLE };
}

/// All choices about how one kernel runs.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub strategy: Strategy,
    pub placement: Placement,
    pub loops: LoopPolicy,
    /// What one launch dispatches, in order.
    pub dispatches: Vec<Dispatch>,
    /// The size that [`Resource::Partials`] needs.
    pub partial_bytes: u64,
    /// Whether the driver should check indices. Where they are in range by construction, that can cost much time.
    pub checks_bounds: bool,
}

/// How the work is divided among threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Map(Tiling),
    Fold(Tree),
    /// [`ROW_THREADS`] threads share each row of the matrix.
    VectorProduct,
    MatrixProduct(MatrixTile),
}

/// One dispatch of workgroups.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    pub entry: Entry,
    pub workgroups: u32,
    /// For a fold, the level of its tree.
    pub level: Option<Level>,
}

/// The entry points that a shader can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Main,
    /// Folds the elements, a chunk at a time.
    Fold,
    /// Folds the results of chunks.
    Merge,
    /// Scans the results of chunks.
    Spread,
    /// Scans the elements.
    Scan,
}

impl Entry {
    /// Its name in a shader.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::Fold => "fold",
            Self::Merge => "merge",
            Self::Spread => "spread",
            Self::Scan => "scan",
        }
    }
}

impl Schedule {
    /// The schedule that is expected to be the fastest. No stream has more positions than an `int` can number.
    pub fn propose(plan: &Plan, kernel: &Kernel, target: Target) -> Self {
        let mut placement = Placement::new(plan, kernel, target.capacity);
        let single = |workgroups| vec![Dispatch { entry: Entry::Main, workgroups, level: None }];
        let mut partial_bytes = 0;
        let (strategy, dispatches) = match &kernel.work {
            Work::Map(map) => {
                let tiling = Tiling::propose(plan, kernel, &map.function.domain, target);
                if tiling.order == Order::Quads {
                    placement.widen(|array| map::moves_in_quads(&map.function.domain, array));
                    placement.store_in_quads();
                }
                (Strategy::Map(tiling), single(tiling.workgroups(&map.function.domain)))
            }
            Work::Fold(fold) => {
                let tree = Tree::propose(plan, kernel, fold, target);
                if tree.loads_quads {
                    placement.widen(|array| tree::moves_in_quads(fold, &array.used));
                }
                if tree.loads_quads && fold.is_scan {
                    placement.store_in_quads();
                }
                let (dispatches, partials) = tree.dispatches(fold);
                partial_bytes = partials * u64::from(tree.value_bytes);
                (Strategy::Fold(tree), dispatches)
            }
            Work::Product(product) if product.is_vector => {
                (Strategy::VectorProduct, single(product.rows.div_ceil(THREADS / ROW_THREADS)))
            }
            Work::Product(product) => {
                let tile = MatrixTile::propose(product, target);
                placement.widen(|array| product::moves_in_quads(product, &array.used));
                (Strategy::MatrixProduct(tile), single(tile.count(product)))
            }
        };
        let checks_bounds = !matches!(kernel.work, Work::Product(_));
        Self {
            strategy,
            placement,
            loops: LoopPolicy::propose(kernel, target),
            dispatches,
            partial_bytes,
            checks_bounds,
        }
    }

    /// Whether some dispatch runs `entry`.
    pub fn runs(&self, entry: Entry) -> bool {
        self.dispatches.iter().any(|dispatch| dispatch.entry == entry)
    }
}

/// Whether a kernel is short enough to be repeated within a thread, and harmless to run where there is no element.
fn is_small(plan: &Plan, kernel: &Kernel) -> bool {
    kernel.cost.is_within(MAX_SMALL_INSTRUCTIONS)
        && kernel.effects.buffers.len() <= MAX_SMALL_BUFFERS
        && own_components(plan, kernel) <= MAX_SMALL_COMPONENTS
        && !kernel.any(|op| matches!(op, Op::Store { .. } | Op::Call(_) | Op::ReadLocal(_) | Op::WriteLocal(_)))
        && !has_long_operation(kernel)
}

/// The components of streams that a kernel loads and stores at its own position, which its cost leaves out.
fn own_components(plan: &Plan, kernel: &Kernel) -> u64 {
    let mut components = 0;
    for (slot, used) in kernel.effects.slots() {
        components += u64::from(plan.layout[slot].ty.width) * (u64::from(used.read_own) + u64::from(used.written_all));
    }
    components
}

/// Whether a kernel has an operation on `double`s that takes a shader dozens of instructions.
fn has_long_operation(kernel: &Kernel) -> bool {
    use UnaryOp::{Cos, Exp, Exp2, Ln, Log2, Sin, Tan};
    kernel.work.functions().iter().any(|function| {
        function.any(&function.body, &|instruction| {
            let is_long = matches!(
                instruction.op,
                Op::Pure(
                    Operation::Unary(Sin | Cos | Tan | Exp | Exp2 | Ln | Log2) | Operation::Binary(BinaryOp::Remainder)
                )
            );
            is_long && function.ty(instruction.args[0]) == Base::Double
        })
    })
}

/// The schedule in plain words, a line for its strategy and one for each dispatch.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.strategy {
            Strategy::Map(tiling) => writeln!(f, "schedule: {tiling}")?,
            Strategy::Fold(tree) => writeln!(f, "schedule: {tree}")?,
            Strategy::VectorProduct => writeln!(f, "schedule: {ROW_THREADS} threads a row")?,
            Strategy::MatrixProduct(tile) => {
                writeln!(f, "schedule: tiles of {0} by {0} in workgroup memory", tile.side())?;
            }
        }
        for Dispatch { entry, workgroups, .. } in &self.dispatches {
            writeln!(f, "dispatch {}: {}", entry.name(), counted(*workgroups, "workgroup"))?;
        }
        Ok(())
    }
}

/// A number with a noun, as in "4 elements".
fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
