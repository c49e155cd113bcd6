//! From a partition of the leaves to channels, inputs and outputs.

use cgis_ir::Channels;

use super::problem::{Block, Cost, Problem};
use super::{Compensation, Packed, PackedKernel, Placed, Texture};

/// The packing that puts the leaves into `blocks`.
pub(super) fn outcome(problem: &Problem, blocks: &[Block], optimal: bool) -> Packed {
    let mut blocks = blocks.to_vec();
    blocks.iter_mut().for_each(|block| block.sort_unstable());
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
            (!unwritten.is_empty() || free.0 != 0).then_some(Compensation { texture, unwritten, free })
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
