//! A program's leaves, which of them may share a texture, and what a texture costs.

use std::collections::BTreeMap;
use std::ops::Range;

use cgis_ir::{Access, KernelId, Packing, Program, StreamView, Vector};
use rustc_hash::FxHashMap;

use super::calls::touched;
use super::{CHANNELS, OVERLAP_COST, REORDER_COST};
use crate::Profile;

/// In [`Leaf::uses`]: the kernel reads the leaf.
const READ: u8 = 1;

/// In [`Leaf::uses`]: the kernel writes the leaf.
const WRITTEN: u8 = 2;

/// The numbers of the leaves in one texture.
pub(super) type Block = Vec<usize>;

/// Violations, `B`, the sum of `b`, and textures: the less, in this order, the better.
pub(super) type Score = [u64; 4];

/// All that the search needs to know of a program.
pub(super) struct Problem<'a> {
    pub program: &'a Program,
    pub max_outputs: u32,
    pub kernels: Vec<KernelId>,
    /// In the order of their declarations.
    pub leaves: Vec<Leaf>,
    /// The textures that every best packing has.
    pub settled: Vec<Block>,
    /// The leaves that are in none of those.
    pub open: Vec<usize>,
}

/// A stream of vectors, or a vector inside a struct stream.
pub(super) struct Leaf {
    pub view: StreamView,
    pub ty: Vector,
    /// Its fixed channels, if any.
    pub letters: u8,
    pub group: Option<u32>,
    /// Only leaves of one class may share a texture.
    pub class: usize,
    /// By kernel, [`READ`] and [`WRITTEN`].
    pub uses: Vec<u8>,
    /// On the first leaf of an `extern` stream, the number of the stream's components; else zero.
    pub components: u32,
    /// The number of its stream's leaves.
    pub siblings: usize,
}

/// What some textures cost together.
#[derive(Clone)]
pub(super) struct Cost {
    /// For each kernel its outputs, and then for each its badness.
    pub loads: Vec<u32>,
    /// `ω`, the sum of `b`, and textures.
    pub totals: [u32; 3],
}

impl<'a> Problem<'a> {
    /// The problem, if `profile` has textures.
    pub(super) fn new(program: &'a Program, profile: Profile) -> Option<Self> {
        let max_outputs = profile.outputs()?;
        let calls = program.kernels.iter().filter_map(|(id, kernel)| Some((id, touched(program, kernel)?)));
        let (kernels, calls): (Vec<_>, Vec<_>) = calls.unzip();
        let sizes = size_classes(program);
        let mut leaves = Vec::new();
        let mut streams = Vec::new();
        for (global, stream) in program.streams.iter().filter(|(_, stream)| stream.access != Access::Hidden) {
            let (group, letters) = match stream.packing {
                Packing::Fixed { group, channels } => (group, channels.0),
                _ => (None, 0),
            };
            let first = leaves.len();
            let parts = stream.element.leaves();
            for part in &parts {
                let view = StreamView { global, fields: part.path.clone() };
                let has = |views: &[StreamView]| u8::from(views.iter().any(|other| other.overlaps(&view)));
                let uses = calls.iter().map(|call| has(&call.read) * READ + has(&call.written) * WRITTEN).collect();
                let apart = profile == Profile::G80 && part.ty.base.is_integer();
                let charged = leaves.len() == first && stream.access != Access::Intern;
                let components = if charged { stream.element.components() } else { 0 };
                let class = 2 * sizes[global.index()] + usize::from(apart);
                leaves.push(Leaf { view, ty: part.ty, letters, group, class, uses, components, siblings: parts.len() });
            }
            streams.push((stream.packing, first..leaves.len()));
        }
        let mut problem = Self { program, max_outputs, kernels, leaves, settled: Vec::new(), open: Vec::new() };
        problem.settle(streams);
        Some(problem)
    }

    /// Sorts the leaves into those whose texture is certain and the rest.
    fn settle(&mut self, streams: Vec<(Packing, Range<usize>)>) {
        let undecided: Vec<usize> = (0..self.kernels.len()).filter(|&kernel| self.is_undecided(kernel)).collect();
        let mut groups: BTreeMap<u32, Block> = BTreeMap::new();
        for (packing, range) in streams {
            let leaves = &self.leaves[range.clone()];
            let block = Block::from_iter(range);
            let matters = |leaf: &Leaf| undecided.iter().any(|&kernel| leaf.uses[kernel] & WRITTEN != 0);
            let is_extern = leaves.first().is_some_and(|leaf| leaf.components > 0);
            match packing {
                Packing::Fixed { group: Some(group), .. } => groups.entry(group).or_default().extend(block),
                Packing::Matrix | Packing::Vector => self.settled.extend(block.iter().map(|&leaf| vec![leaf])),
                // One more texture costs less than any reordering, so only a violation can be worth sharing.
                _ if is_extern && self.fits(&block) && !leaves.iter().any(matters) => self.settled.push(block),
                _ => {
                    let (full, rest): (Block, Block) =
                        block.iter().partition(|&&leaf| self.leaves[leaf].ty.width == CHANNELS);
                    self.settled.extend(full.iter().map(|&leaf| vec![leaf]));
                    self.open.extend(rest);
                }
            }
        }
        self.settled.extend(groups.into_values());
    }

    /// Whether it may depend on the packing if a kernel has too many outputs.
    fn is_undecided(&self, kernel: usize) -> bool {
        let written = self.leaves.iter().filter(|leaf| leaf.uses[kernel] & WRITTEN != 0);
        let (count, width) = written.fold((0, 0), |(count, width), leaf| (count + 1, width + u32::from(leaf.ty.width)));
        count > self.max_outputs && width <= u32::from(CHANNELS) * self.max_outputs
    }

    /// Whether leaves that belong to no group can make up one texture.
    pub(super) fn fits(&self, block: &[usize]) -> bool {
        let mut width = 0;
        let mut letters = 0;
        block.iter().map(|&leaf| &self.leaves[leaf]).all(|leaf| {
            let collides = letters & leaf.letters != 0;
            (width, letters) = (width + leaf.ty.width, letters | leaf.letters);
            !collides && width <= CHANNELS && leaf.class == self.leaves[block[0]].class
        })
    }

    /// Whether a texture has channels that belong to other programs.
    pub(super) fn lends_channels(&self, block: &[usize]) -> bool {
        let width: u8 = block.iter().map(|&leaf| self.leaves[leaf].ty.width).sum();
        self.leaves[block[0]].group.is_some() && width < CHANNELS && !self.program.no_texture_reuse
    }

    /// The leaves of a texture whose streams the host must reorder, one for each stream.
    pub(super) fn reordered(&self, block: &[usize]) -> impl Iterator<Item = &Leaf> {
        let leaves = block.iter().map(|&leaf| &self.leaves[leaf]);
        leaves.clone().filter(move |leaf| {
            let alone = leaves.clone().all(|other| other.view.global == leaf.view.global);
            leaf.components > 0 && !(alone && block.len() == leaf.siblings)
        })
    }

    /// What one texture costs.
    pub(super) fn cost(&self, block: &[usize]) -> Cost {
        let mut cost = self.nothing();
        let lends = self.lends_channels(block);
        let (outputs, badness) = cost.loads.split_at_mut(self.kernels.len());
        for (kernel, (output, badness)) in outputs.iter_mut().zip(badness.iter_mut()).enumerate() {
            let uses = block.iter().map(|&leaf| self.leaves[leaf].uses[kernel]);
            let (any, all) = uses.fold((0, WRITTEN), |(any, all), uses| (any | uses, all & uses));
            let written = any & WRITTEN != 0;
            let read = any & READ != 0 || written && (all == 0 || lends);
            *output = written.into();
            *badness = u32::from(read) + u32::from(written) + OVERLAP_COST * u32::from(read && written);
        }
        cost.totals = [self.reordered(block).map(|leaf| leaf.components).sum(), badness.iter().sum(), 1];
        cost
    }

    /// The cost of no textures.
    pub(super) fn nothing(&self) -> Cost {
        Cost { loads: vec![0; 2 * self.kernels.len()], totals: [0; 3] }
    }

    /// What several textures cost.
    pub(super) fn total<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>) -> Cost {
        let mut total = self.nothing();
        for block in blocks {
            total.add(&self.cost(block));
        }
        total
    }

    /// How good a packing of that cost is.
    pub(super) fn score(&self, cost: &Cost) -> Score {
        let (outputs, badness) = cost.split();
        let [omega, sum, textures] = cost.totals.map(u64::from);
        let violations = outputs.iter().filter(|&&outputs| outputs > self.max_outputs).count();
        let worst = badness.iter().copied().fold(0, u32::max);
        [violations as u64, REORDER_COST * omega + u64::from(worst), sum, textures]
    }
}

impl Leaf {
    /// Whether the kernel with that number writes it.
    pub(super) fn is_written_by(&self, kernel: usize) -> bool {
        self.uses[kernel] & WRITTEN != 0
    }

    /// Whether exchanging the two changes the cost of no packing.
    pub(super) fn is_twin_of(&self, other: &Self, program: &Program) -> bool {
        let reordering = |leaf: &Self| {
            let is_extern = program.streams[leaf.view.global].access != Access::Intern;
            (leaf.components, (is_extern && leaf.siblings > 1).then_some(leaf.view.global))
        };
        (self.ty.width, self.letters, &self.uses) == (other.ty.width, other.letters, &other.uses)
            && reordering(self) == reordering(other)
    }
}

impl Cost {
    /// By kernel, the outputs and the badness.
    pub(super) fn split(&self) -> (&[u32], &[u32]) {
        self.loads.split_at(self.loads.len() / 2)
    }

    /// Counts more textures in.
    pub(super) fn add(&mut self, other: &Self) {
        self.merge(other, u32::wrapping_add);
    }

    /// Counts textures out again.
    pub(super) fn remove(&mut self, other: &Self) {
        self.merge(other, u32::wrapping_sub);
    }

    fn merge(&mut self, other: &Self, join: impl Fn(u32, u32) -> u32) {
        for (own, &other) in self.loads.iter_mut().zip(&other.loads) {
            *own = join(*own, other);
        }
        self.totals = std::array::from_fn(|at| join(self.totals[at], other.totals[at]));
    }
}

/// By stream, a number that it shares with those that surely have its size.
fn size_classes(program: &Program) -> Vec<usize> {
    let mut firsts = FxHashMap::default();
    let streams = program.streams.iter();
    let mut classes: Vec<usize> = streams.map(|(id, it)| *firsts.entry(&it.shape).or_insert(id.index())).collect();
    for pair in &program.iterated {
        let [kept, dropped] = pair.map(|stream| classes[stream.index()]);
        for class in classes.iter_mut().filter(|class| **class == dropped) {
            *class = kept;
        }
    }
    classes
}
