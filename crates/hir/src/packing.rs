//! Packs a program's streams into the RGBA textures of the GPUs of 2007.
//!
//! This is bin packing with side conditions. The items are *leaves*, the vectors that the streams' elements consist of,
//! and a bin is a texture of four channels. A kernel writes whole textures, so the cost of a packing depends on which
//! leaves are written together. `calls` and `problem` read the rules off a program, `search` and `exact` find the best
//! partition of the leaves, and `outcome` says what follows from it. [`Drawing`] shows one texture or buffer as text.

mod calls;
mod drawing;
mod exact;
mod problem;
mod search;
#[cfg(test)]
mod tests;

use cgis_ir::{Channels, KernelId, Program, Shape, StreamId, StreamView, Vector};

pub use self::drawing::{Cell, Drawing};
use self::problem::Problem;
use crate::Profile;
use crate::packing::problem::{Block, Cost};

/// The components in a texture.
const CHANNELS: u8 = 4;

/// What a texture that a kernel both reads and writes adds to its badness, beyond the read and the write.
const OVERLAP_COST: u32 = 50;

/// What each component that the host must reorder adds to a packing's badness.
const REORDER_COST: u64 = 1000;

/// The textures of a program, and how its kernels use them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packed {
    /// Whether it is proved that no packing is better.
    pub optimal: bool,
    /// How many textures one kernel can write.
    pub max_outputs: u32,
    /// In the order of their first leaves' declarations.
    pub textures: Vec<Texture>,
    /// One for each call in CONTROL, in text order.
    pub kernels: Vec<PackedKernel>,
    /// The `extern` streams that do not have exactly one texture to themselves.
    pub reordered: Vec<StreamId>,
    /// The number of components in those.
    pub omega: u32,
}

/// Up to four components for each position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texture {
    /// That of its first leaf; the others surely have the same.
    pub shape: Shape,
    pub group: Option<u32>,
    /// In the order of their declarations.
    pub leaves: Vec<Placed>,
}

/// A leaf in a texture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    /// A stream of vectors, or a vector inside a struct stream.
    pub leaf: StreamView,
    pub ty: Vector,
    pub channels: Channels,
}

/// How a call uses the textures, which are named by their rising indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedKernel {
    pub kernel: KernelId,
    /// The compensated ones included.
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub compensated: Vec<Compensation>,
    /// Whether it has more outputs than the profile allows, and so needs copy kernels.
    pub violates: bool,
    pub badness: u32,
}

/// Why a kernel must read a texture just to write part of it back. At least one of the two reasons holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compensation {
    pub texture: usize,
    /// The texture's leaves that the kernel does not write.
    pub unwritten: Vec<StreamView>,
    /// The free channels of a group, which another program may use.
    pub free: Channels,
}

/// The best packing that a fixed amount of work finds; the same program always gets the same.
///
/// `cancelled` is asked every millisecond or so, and may also unwind. The result is `None` once it says yes, and for
/// a profile that has no textures.
pub fn pack(program: &Program, profile: Profile, cancelled: &dyn Fn() -> bool) -> Option<Packed> {
    let problem = Problem::new(program, profile)?;
    let found = search::search(&problem, cancelled)?;
    Some(outcome(&problem, &found.textures, found.optimal))
}

/// What a call reads and what it writes, which is all that [`pack`] learns from its code.
pub fn traffic(program: &Program, kernel: &cgis_ir::Kernel) -> Option<[Vec<StreamView>; 2]> {
    calls::touched(program, kernel).map(|touched| [touched.read, touched.written])
}

impl Packed {
    /// How many kernels need copy kernels.
    pub fn violations(&self) -> usize {
        self.kernels.iter().filter(|kernel| kernel.violates).count()
    }

    /// The cost of reordering, plus the worst kernel's badness.
    pub fn badness(&self) -> u64 {
        let worst = self.kernels.iter().map(|kernel| kernel.badness).max().unwrap_or(0);
        REORDER_COST * u64::from(self.omega) + u64::from(worst)
    }
}

impl Texture {
    /// The channels that no leaf has.
    pub fn free(&self) -> Channels {
        Channels(self.leaves.iter().fold(0b1111, |free, placed| free & !placed.channels.0))
    }
}

/// The packing that puts the leaves into `blocks`.
fn outcome(problem: &Problem, blocks: &[Block], optimal: bool) -> Packed {
    let mut blocks = blocks.to_vec();
    for block in &mut blocks {
        block.sort_unstable();
    }
    blocks.sort_unstable();
    let textures: Vec<Texture> = blocks.iter().map(|block| texture(problem, block)).collect();
    let costs: Vec<Cost> = blocks.iter().map(|block| problem.cost(block)).collect();
    let kernels = problem.kernels.iter().enumerate().map(|(number, &kernel)| {
        let (written, badness) = (|at: usize| costs[at].split().0[number], |at: usize| costs[at].split().1[number]);
        let outputs: Vec<usize> = (0..blocks.len()).filter(|&at| written(at) > 0).collect();
        let compensated = outputs.iter().filter_map(|&texture| {
            let leaves = blocks[texture].iter().map(|&leaf| &problem.leaves[leaf]);
            let unwritten: Vec<_> = leaves.filter(|it| !it.is_written_by(number)).map(|it| it.view.clone()).collect();
            let free = if problem.lends_channels(&blocks[texture]) { textures[texture].free() } else { Channels(0) };
            if !unwritten.is_empty() || free.0 != 0 { Some(Compensation { texture, unwritten, free }) } else { None }
        });
        PackedKernel {
            kernel,
            // A texture that is only written costs just that.
            inputs: (0..blocks.len()).filter(|&at| badness(at) > written(at)).collect(),
            compensated: compensated.collect(),
            violates: outputs.len() > problem.max_outputs as usize,
            badness: (0..blocks.len()).map(badness).sum(),
            outputs,
        }
    });
    let kernels = kernels.collect();
    let mut reordered: Vec<_> = blocks.iter().flat_map(|it| problem.reordered(it)).map(|it| it.view.global).collect();
    reordered.sort_unstable();
    let omega = costs.iter().map(|cost| cost.totals[0]).sum();
    Packed { optimal, max_outputs: problem.max_outputs, textures, kernels, reordered, omega }
}

/// Gives the leaves without letters the first channels that are free.
fn texture(problem: &Problem, block: &[usize]) -> Texture {
    let leaves = block.iter().map(|&leaf| &problem.leaves[leaf]);
    let mut free = Channels(!leaves.clone().fold(0, |taken, leaf| taken | leaf.letters)).iter();
    let placed = leaves.map(|leaf| {
        let channels = match leaf.letters {
            0 => free.by_ref().take(leaf.ty.width.into()).map(|channel| 1 << channel).sum(),
            letters => letters,
        };
        Placed { leaf: leaf.view.clone(), ty: leaf.ty, channels: Channels(channels) }
    });
    let first = &problem.leaves[block[0]];
    let shape = problem.program.streams[first.view.global].shape.clone();
    Texture { shape, group: first.group, leaves: placed.collect() }
}
