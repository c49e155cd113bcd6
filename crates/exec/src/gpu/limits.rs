//! Whether a run fits its device. All of this is known before anything is allocated.

use cgis_ir::{BufferId, KernelId, Slot, shape};
use cgis_opt::schedule::{Capacity, Placement, pool_bytes};
use cgis_opt::{Plan, Work, positions};
use cgis_wgsl::MAX_POSITIONS;

use super::{Gpu, large_values, sort};
use crate::{Error, ErrorKind, Result, control, room};

/// The most instructions in a kernel for a software driver, whose time and memory to compile it grow steeply.
const MAX_SOFTWARE_INSTRUCTIONS: u64 = 50_000;

/// What a device with these limits lets one shader use.
pub(super) fn capacity(limits: &wgpu::Limits) -> Capacity {
    // Metal's limit is on all buffers together, and each shader has a uniform block.
    let besides_uniform = limits.max_buffers_and_acceleration_structures_per_shader_stage.saturating_sub(1);
    Capacity {
        bindings: limits.max_storage_buffers_per_shader_stage.min(besides_uniform) as usize,
        binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
        workgroup_bytes: limits.max_compute_workgroup_storage_size,
        threads: limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x),
    }
}

/// The limits to ask an adapter for: all that it has.
pub(super) fn of_adapter(adapter: &wgpu::Adapter) -> wgpu::Limits {
    let mut limits = adapter.limits();
    // A Vulkan driver that runs on top of Metal cannot say that the uniform block takes one of its storage buffers.
    if adapter.get_info().device_type != wgpu::DeviceType::Cpu {
        let together = &mut limits.max_buffers_and_acceleration_structures_per_shader_stage;
        *together = limits.max_storage_buffers_per_shader_stage.min(*together);
    }
    limits
}

/// An error about a buffer, at its first stream.
pub(super) fn at_buffer(plan: &Plan, buffer: BufferId, error: Error) -> Error {
    match plan.layout.slots_in(buffer).next() {
        Some(slot) => error.at(plan.program.streams[slot.stream].span),
        None => error,
    }
}

fn too_large(message: String) -> Error {
    Error::new(ErrorKind::Limit, message).help("use smaller sizes")
}

/// Fails if no shader can be written for a plan, whatever the device.
pub(super) fn check_plan(plan: &Plan) -> Result<()> {
    check_lengths(plan)?;
    for (id, kernel) in plan.program.kernels.ids().zip(&plan.kernels) {
        if kernel.bounds.is_none() {
            check_positions(plan, id, &kernel.domain(plan))?;
        }
        check_combining_stores(plan, id)?;
    }
    Ok(())
}

/// Fails if a launch with these extents has more positions than a shader can number.
pub(super) fn check_positions(plan: &Plan, kernel: KernelId, extents: &[u32]) -> Result<()> {
    let count = positions::count(extents);
    if count <= MAX_POSITIONS.into() {
        return Ok(());
    }
    let cgis_ir::Kernel { name, span, .. } = &plan.program.kernels[kernel];
    let message = format!("`{name}` has {count} positions, but a GPU takes at most {MAX_POSITIONS}");
    Err(Error::new(ErrorKind::Limit, message).help("use smaller bounds").at(*span))
}

/// Fails if a kernel combines with 64-bit components that lie among 32-bit ones, where no atomic operation reaches
/// them.
fn check_combining_stores(plan: &Plan, kernel: KernelId) -> Result<()> {
    for (id, used) in plan.kernel(kernel).effects.slots() {
        let slot = &plan.layout[id];
        let is_64_bit = |slot: &Slot| slot.ty.base.is_64_bit();
        if used.combined && is_64_bit(slot) && !plan.layout.slots_in(slot.buffer).all(is_64_bit) {
            let message = format!(
                "a GPU has no combining writebacks to `{}`, since 32-bit streams share its packing group",
                plan.slot_name(id)
            );
            let help = "take the stream out of that group, or use the `cpu` back end";
            return Err(Error::new(ErrorKind::Device, message).help(help).at(plan.program.kernels[kernel].span));
        }
    }
    Ok(())
}

/// Fails if a stream has more elements than a shader can number.
fn check_lengths(plan: &Plan) -> Result<()> {
    for stream in plan.program.streams.values() {
        let elements = shape::count(&stream.shape, &plan.sizes);
        if elements > MAX_POSITIONS.into() {
            let message = format!("`{}` has {elements} elements, but a GPU takes at most {MAX_POSITIONS}", stream.name);
            return Err(too_large(message).at(stream.span));
        }
    }
    for (id, buffer) in plan.layout.buffers.iter() {
        let entries = buffer.entries(&plan.sizes);
        if entries > MAX_POSITIONS.into() {
            let message = format!(
                "the arrays or matrices of `{}` have {entries} items together, but a GPU takes at most {MAX_POSITIONS}",
                buffer.name
            );
            return Err(at_buffer(plan, id, too_large(message)));
        }
    }
    Ok(())
}

/// Fails unless every kernel can bind its buffers, and the device has memory for them all.
pub(super) fn check(gpu: &Gpu, plan: &Plan) -> Result<()> {
    check_plan(plan)?;
    let bytes = |buffer: BufferId| plan.layout.buffers[buffer].bytes(&plan.sizes);
    let doubled = control::doubled_buffers(plan);
    let mut placements: Vec<(KernelId, Placement)> = Vec::new();
    let mut workspace = 0;
    for kernel in control::launches(&plan.program) {
        if let Work::Sort(work) = &plan.kernel(kernel).work {
            workspace = sort::check(gpu, plan, kernel, work)?.max(workspace);
        } else {
            placements.push((kernel, Placement::new(plan, plan.kernel(kernel), gpu.capacity)));
        }
    }
    let pools = placements.iter().map(|(_, placement)| placement.pools.iter().map(|pool| pool_bytes(pool)).sum());
    let pools = pools.max().unwrap_or(0);
    let each = plan.layout.buffers.ids().map(|id| bytes(id) * (1 + u64::from(doubled.contains(&id))));
    let total = each.fold(pools + workspace, u64::saturating_add);
    if let Some(memory) = gpu.memory_bytes.filter(|memory| total > *memory)
        && let Some(largest) = plan.layout.buffers.ids().max_by_key(|id| (bytes(*id), !id.index()))
    {
        let (name, device) = (&plan.layout.buffers[largest].name, &gpu.info.name);
        let message = format!(
            "the streams need {total} bytes, of which `{name}` takes {}, but {device} has {memory}",
            bytes(largest)
        );
        return Err(at_buffer(plan, largest, too_large(message)));
    }
    plan.program.kernels.ids().try_for_each(|kernel| large_values::check(gpu, plan, kernel))?;
    if gpu.info.software {
        room::check_streams(plan)?;
        check_code(gpu, plan)?;
    }
    placements.iter().try_for_each(|(kernel, placement)| check_bindings(gpu, plan, *kernel, placement.bindings()))
}

/// Fails if a kernel is too large for a software driver.
fn check_code(gpu: &Gpu, plan: &Plan) -> Result<()> {
    for (kernel, optimised) in plan.program.kernels.values().iter().zip(&plan.kernels) {
        let size = optimised.cost.size;
        if size > MAX_SOFTWARE_INSTRUCTIONS {
            let message = format!(
                "with its calls inlined, `{}` has {size} instructions, but {} is given at most {MAX_SOFTWARE_INSTRUCTIONS}",
                kernel.name, gpu.info.name
            );
            let help = "use the `cpu` back end, or loops for what repeats";
            return Err(Error::new(ErrorKind::Limit, message).help(help).at(kernel.span));
        }
    }
    Ok(())
}

/// Fails unless the device has the bindings that are `needed` by a shader of a kernel.
pub(super) fn check_bindings(gpu: &Gpu, plan: &Plan, kernel: KernelId, needed: usize) -> Result<()> {
    let capacity = gpu.capacity;
    if needed <= capacity.bindings {
        return Ok(());
    }
    let cgis_ir::Kernel { name, span, .. } = &plan.program.kernels[kernel];
    let message = format!(
        "the streams of `{name}` take {needed} bindings of up to {} bytes, but {} has {}",
        capacity.binding_bytes, gpu.info.name, capacity.bindings
    );
    Err(too_large(message).at(*span))
}

/// Fails unless one binding holds so many bytes, which the kernel `name` needs for some `purpose`.
pub(super) fn check_scratch(gpu: &Gpu, name: &str, purpose: &str, bytes: u64) -> Result<()> {
    let (most, device) = (gpu.capacity.binding_bytes, &gpu.info.name);
    if bytes <= most {
        return Ok(());
    }
    Err(too_large(format!("`{name}` needs {bytes} bytes for {purpose}, but {device} allows {most}")))
}

/// The memory of an adapter, where its API tells.
#[cfg(any(windows, target_os = "linux"))]
pub(super) fn memory_bytes(adapter: &wgpu::Adapter) -> Option<u64> {
    /// `VK_MEMORY_HEAP_DEVICE_LOCAL_BIT`.
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: the handles are only asked for their properties, while the adapter lives.
    #[allow(unsafe_code, reason = "wgpu does not pass this on")]
    let properties = unsafe {
        let vulkan = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        vulkan.shared_instance().raw_instance().get_physical_device_memory_properties(vulkan.raw_physical_device())
    };
    let shares_memory = adapter.get_info().device_type != wgpu::DeviceType::DiscreteGpu;
    let heaps = properties.memory_heaps_as_slice().iter();
    Some(heaps.filter(|heap| shares_memory || heap.flags.as_raw() & DEVICE_LOCAL != 0).map(|heap| heap.size).sum())
}

/// The memory of an adapter, where its API tells.
#[cfg(not(any(windows, target_os = "linux")))]
pub(super) fn memory_bytes(_: &wgpu::Adapter) -> Option<u64> {
    None
}
