//! Compiling shaders, keeping them for later runs, and dispatching them.
//!
//! Every shader has a uniform block at binding 0, and its storage buffers after that.

use std::sync::Arc;

use cgis_opt::schedule::Entry;

use super::Gpu;
use super::commands::Commands;
use crate::{Error, ErrorKind, Result};

/// The pipeline cache starts afresh when it has so many shaders.
const MAX_CACHED_SHADERS: usize = 1024;

/// A compiled shader.
pub(super) struct Pipelines {
    pub(super) layout: wgpu::BindGroupLayout,
    entries: Vec<(Entry, wgpu::ComputePipeline)>,
}

impl Pipelines {
    /// The pipeline of one entry point.
    pub(super) fn get(&self, entry: Entry) -> &wgpu::ComputePipeline {
        let found = self.entries.iter().find(|(known, _)| *known == entry);
        &found.expect("a shader has each entry point that its schedule dispatches").1
    }
}

/// What to compile. The text decides all the rest.
pub(super) struct Module<'a> {
    pub(super) text: &'a str,
    pub(super) entries: &'a [Entry],
    /// For each storage buffer, whether it is writable.
    pub(super) writable: Vec<bool>,
    pub(super) bounds_checks: bool,
}

impl Gpu {
    /// Drops the compiled shaders that no session has.
    pub(crate) fn forget_unused_shaders(&self) {
        self.pipelines.lock().retain(|_, pipelines| Arc::strong_count(pipelines) > 1);
    }

    /// How many shaders it has compiled and kept.
    #[cfg(test)]
    pub(crate) fn shaders(&self) -> usize {
        self.pipelines.lock().len()
    }

    /// Compiles a module, unless that was done before. Also returns whether it is new.
    pub(super) fn compile(&self, module: &Module) -> Result<(Arc<Pipelines>, bool)> {
        let key = cgis_wgsl::without_names(module.text);
        if let Some(known) = self.pipelines.lock().get(&key) {
            return Ok((known.clone(), false));
        }
        let shader = self.parse(module)?;
        let buffers = module.writable.iter().map(|writable| wgpu::BufferBindingType::Storage { read_only: !writable });
        let entries = (0..).zip([wgpu::BufferBindingType::Uniform].into_iter().chain(buffers)).map(|(binding, ty)| {
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: binding == 0, min_binding_size: None };
            wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
        });
        let entries: Vec<_> = entries.collect();
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layouts =
            wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let layouts = self.device.create_pipeline_layout(&layouts);
        let entries = module.entries.iter().map(|&entry| {
            let descriptor = wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&layouts),
                module: &shader,
                entry_point: Some(entry.name()),
                // The shaders write shared memory before they read it.
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            };
            (entry, self.device.create_compute_pipeline(&descriptor))
        });
        let pipelines = Arc::new(Pipelines { entries: entries.collect(), layout });
        self.check()?;
        let mut cache = self.pipelines.lock();
        if cache.len() >= MAX_CACHED_SHADERS {
            cache.clear();
        }
        cache.insert(key, pipelines.clone());
        Ok((pipelines, true))
    }

    fn parse(&self, module: &Module) -> Result<wgpu::ShaderModule> {
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(module.text.into()) };
        let checks = wgpu::ShaderRuntimeChecks {
            bounds_checks: module.bounds_checks,
            force_loop_bounding: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: wgpu's own loop counters make kernels up to 19 times slower. They keep a driver from assuming that a
        // loop ends, and every loop here is either proved to end or has an exit that the driver cannot see through.
        // Bounds checks are off only for products, which clamp their own indices.
        #[allow(unsafe_code)]
        let shader = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        self.check().map_err(|error| {
            if self.failure().is_some() {
                return error;
            }
            let messages = pollster::block_on(shader.get_compilation_info()).messages;
            let detail = messages.first().map_or(error.message.as_str(), |message| message.message.trim());
            if detail.contains("nesting limit") {
                return Error::new(ErrorKind::Limit, "the loops of this kernel nest too deeply for a shader")
                    .help("move the inner ones into a procedure with `#HINT(never_inline)`");
            }
            Error::new(ErrorKind::Internal, format!("the shader compiler refused this kernel: {detail}"))
                .help("this is a fault of cgis; please report it")
        })?;
        Ok(shader)
    }
}

/// Binds a uniform block of so many words, and then `buffers`.
pub(super) fn bind(
    gpu: &Gpu,
    pipelines: &Pipelines,
    commands: &Commands,
    words: usize,
    buffers: &[wgpu::Buffer],
) -> wgpu::BindGroup {
    let size = wgpu::BufferSize::new((words as u64 * 4).next_multiple_of(16));
    let args = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &commands.args, offset: 0, size });
    let resources = [args].into_iter().chain(buffers.iter().map(wgpu::Buffer::as_entire_binding));
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipelines.layout,
        entries: &entries,
    })
}

/// Dispatches at least so many workgroups, in rows if one dimension does not hold them. Their uniform block is at
/// `args_offset`.
pub(super) fn dispatch(
    gpu: &Gpu,
    pass: &mut wgpu::ComputePass,
    pipeline: &wgpu::ComputePipeline,
    bind_group: &wgpu::BindGroup,
    args_offset: u32,
    groups: u32,
) {
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, bind_group, &[args_offset]);
    let rows = groups.div_ceil(gpu.limits.max_compute_workgroups_per_dimension).max(1);
    pass.dispatch_workgroups(groups.div_ceil(rows), rows, 1);
}
