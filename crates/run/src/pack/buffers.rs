//! The report for the back ends that run programs.

use cgis_driver::diagnostic::Fallible;
use cgis_hir::packing::Drawing;
use cgis_hir::{Profile, Runnable};
use cgis_ir::{Buffer, BufferId, Format, KernelId, Slot, StreamView, shape};
use cgis_opt::Plan;
use cgis_opt::analysis::Traffic;
use cgis_protocol::Extent;

use super::report::{Cost, PackFigures, PackKernel, PackReport, PackStore, Placement, Sites};
use crate::inputs;

/// The buffers of the program's run, with the sizes that the run would have.
pub(super) fn report(runnable: &Runnable, profile: Profile) -> Fallible<PackReport> {
    let solution = inputs::solve(runnable, None)?;
    let (program, sizes) = &cgis_driver::expand(&runnable.program, &solution.sizes)?;
    let plan = Plan::new(program.with_hints(profile), sizes);
    let layout = &plan.layout;
    let sites = Sites::new(program);
    let store = |(id, buffer): (BufferId, &Buffer)| {
        let leaf = |slot: &Slot| {
            let offsets = slot.byte_offsets.clone();
            sites.leaf(StreamView { global: slot.stream, fields: slot.path.clone() }, Placement::Offsets(offsets))
        };
        let elements = shape::count(&buffer.shape, sizes);
        let name = buffer.name.clone();
        let stride = buffer.stride_bytes;
        let format = layout.slots_in(id).find_map(|slot| slot.format).map(Format::name);
        let extent = Extent { name, elements, planes: buffer.planes, format, stride, bytes: buffer.bytes(sizes) };
        // The first plane stands for all.
        let leaves = layout.slots_in(id).filter(|slot| slot.plane == 0).map(leaf).collect();
        let drawing = Drawing::buffer(program, layout, id);
        PackStore { size: drawing.size.clone(), group: buffer.group, buffer: Some(extent), leaves, drawing }
    };
    let kernel = |id: KernelId| {
        let traffic = Traffic::of(&plan, &plan.kernel(id).effects);
        let indices = |buffers: &[BufferId]| buffers.iter().map(|buffer| buffer.index()).collect();
        let cost = Cost::Buffers {
            copied: indices(&traffic.copied),
            needed_bytes: traffic.needed,
            moved_bytes: traffic.moved,
        };
        PackKernel::new(&sites, id, indices(&traffic.read), indices(&traffic.written), cost)
    };
    let sizes = solution.named_sizes(program);
    let generated = sizes.iter().map(|(name, _)| name.clone()).filter(|it| solution.generated.contains(it)).collect();
    Ok(PackReport {
        program: program.name.to_string(),
        profile: profile.name(),
        figures: PackFigures::Buffers { sizes, generated },
        stores: layout.buffers.iter().map(store).collect(),
        kernels: cgis_driver::entries(program).into_iter().flatten().map(kernel).collect(),
    })
}
