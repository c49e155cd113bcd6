//! The report for a GPU of 2007.

use cgis_hir::Profile;
use cgis_hir::packing::{Drawing, Packed, PackedKernel, Placed, Texture};
use cgis_ir::Program;

use super::report::{Cost, PackFigures, PackKernel, PackReport, PackStore, Seat, Sites};

/// Names what `packed` numbers.
pub(super) fn report(program: &Program, profile: Profile, packed: &Packed) -> PackReport {
    let sites = Sites::new(program);
    let store = |texture: &Texture| {
        let leaf = |placed: &Placed| sites.leaf(placed.leaf.clone(), Seat::Channels(placed.channels.to_string()));
        let (leaves, drawing) = (texture.leaves.iter().map(leaf).collect(), Drawing::texture(program, texture));
        PackStore { size: drawing.size.clone(), group: texture.group, buffer: None, leaves, drawing }
    };
    let kernel = |kernel: &PackedKernel| {
        let compensated = kernel.compensated.iter().map(|copy| copy.texture).collect();
        let cost = Cost::Textures { compensated, badness: kernel.badness, violates: kernel.violates };
        PackKernel::new(&sites, kernel.kernel, kernel.inputs.clone(), kernel.outputs.clone(), cost)
    };
    PackReport {
        program: program.name.to_string(),
        profile: profile.name(),
        figures: PackFigures::Textures {
            optimal: packed.optimal,
            violations: packed.violations(),
            omega: packed.omega,
            badness: packed.badness(),
            max_outputs: packed.max_outputs,
            reordered: packed.reordered.iter().map(|&stream| program.streams[stream].name.to_string()).collect(),
        },
        stores: packed.textures.iter().map(store).collect(),
        kernels: packed.kernels.iter().map(kernel).collect(),
    }
}
