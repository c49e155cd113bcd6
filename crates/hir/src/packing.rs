//! Packs a program's streams into the RGBA textures of the GPUs of 2007.
//!
//! `calls` and `problem` read the rules off a program, `search` and `exact` find the best partition of the leaves, and
//! `outcome` says what follows from it. [`Drawing`] shows one texture or buffer as text.

mod calls;
mod drawing;
mod exact;
mod outcome;
mod problem;
mod search;
#[cfg(test)]
mod tests;

use cgis_ir::{Channels, KernelId, Program, Shape, StreamId, StreamView, Vector};

pub use self::drawing::{Cell, Drawing};
use self::problem::Problem;
use crate::Profile;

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
    Some(outcome::outcome(&problem, &found.textures, found.optimal))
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
