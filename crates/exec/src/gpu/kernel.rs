//! A kernel that is ready to launch.

mod launch;

use std::sync::Arc;

use cgis_ir::KernelId;
use cgis_opt::Plan;
use cgis_opt::analysis::Hazard;
use cgis_opt::schedule::{Resource, Schedule, Target, Workload, pool_bytes};
use cgis_wgsl::gate::{Halt, Transfer};
use cgis_wgsl::log::RECORDS;
use cgis_wgsl::{Binding, Shader};

pub(super) use self::launch::{Guess, Inputs};
use super::commands::{ARGS_BYTES, Commands, Timing};
use super::gates::{self, Gate};
use super::memory::Memory;
use super::shaders::{Module, Pipelines, bind, dispatch};
use super::slices::Slicer;
use super::{Gpu, limits};
use crate::{Error, ErrorKind, Result};

/// The bind groups that a kernel keeps. Swaps make it meet a few different sets of buffers.
const MAX_BIND_GROUPS: usize = 16;

/// A kernel compiled for one run's sizes.
pub(super) struct Compiled {
    kernel: KernelId,
    pub(super) schedule: Schedule,
    pub(super) shader: Shader,
    pub(super) halt: Halt,
    pipelines: Arc<Pipelines>,
    /// What stands at [`Resource::Tables`], if the shader has that.
    tables: Option<wgpu::Buffer>,
    bind_groups: Vec<(Vec<wgpu::Buffer>, wgpu::BindGroup)>,
    /// If the device has a watchdog.
    pub(super) slicing: Option<Slicing>,
    /// Whether its schedule is the [narrow](Schedule::narrow) one.
    pub(super) is_narrow: bool,
}

/// What it takes to cut a kernel's launches into slices.
pub(super) struct Slicing {
    pub(super) slicer: Slicer,
    workload: Workload,
}

/// A buffer with these words, unless there are none.
fn upload_tables(gpu: &Gpu, words: &[u32]) -> Result<Option<wgpu::Buffer>> {
    if words.is_empty() {
        return Ok(None);
    }
    let buffer = gpu.buffer(size_of_val(words) as u64, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST)?;
    gpu.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(words));
    Ok(Some(buffer))
}

/// Makes sure that there is room for so many bytes of partial results of the kernel `name`.
fn reserve_partials(gpu: &Gpu, name: &str, bytes: u64, memory: &mut Memory, commands: &mut Commands) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    limits::check_scratch(gpu, name, "its partial results", bytes)?;
    memory.reserve(Resource::Partials, vec![bytes], commands)
}

impl Gpu {
    /// What the schedule of a kernel without guards is made for. A gate takes one binding.
    pub(super) fn target(&self, gate: Option<Gate>) -> Target {
        let mut capacity = self.capacity;
        capacity.bindings -= usize::from(gate.is_some());
        Target { is_software: self.info.software, is_guarded: false, capacity }
    }

    /// The same for one with guards, which never has a gate.
    pub(super) fn guarded_target(&self) -> Target {
        Target { is_guarded: true, ..self.target(None) }
    }
}

impl Compiled {
    /// Generates and compiles a kernel, or the sequence that starts with it, and sets aside the scratch memory that it
    /// needs.
    pub(super) fn new(
        gpu: &Gpu,
        plan: &Plan,
        kernel: KernelId,
        schedule: Schedule,
        gate: Option<Gate>,
        memory: &mut Memory,
        commands: &mut Commands,
    ) -> Result<Self> {
        limits::check_bindings(gpu, plan, kernel, schedule.placement.bindings() + usize::from(gate.is_some()))?;
        let halt = gate.map_or(Halt::Unbound, |gate| gate.halt(plan, plan.kernel(kernel), &schedule));
        let shader = Shader::gated(plan, kernel, &schedule, gpu.dialect, halt);
        let name = &plan.program.kernels[kernel].name;
        for bound in &shader.bindings {
            let (purpose, bytes) = match bound.resource {
                Resource::Log => ("what it prints", shader.log.bytes(RECORDS)),
                Resource::Scalars => ("the program's scalars", commands.scalars.size()),
                Resource::Tables => ("its constant arrays", size_of_val(&shader.tables[..]) as u64),
                Resource::Status => ("watching its loops", commands.status.size()),
                Resource::Buffer(_)
                | Resource::Old(_)
                | Resource::Partials
                | Resource::Pool(_)
                | Resource::Sorting(_) => continue,
            };
            limits::check_scratch(gpu, name, purpose, bytes)?;
        }
        let block = commands.block_bytes(shader.arguments.len());
        let most = (ARGS_BYTES / schedule.dispatches.len()).min(gpu.limits.max_uniform_buffer_binding_size as usize);
        if block > most {
            let message = format!("`{name}` reads {block} bytes of scalars, but {} allows {most}", gpu.info.name);
            return Err(Error::new(ErrorKind::Limit, message).help("put the data into a stream"));
        }
        // If only a launch knows the positions, it reserves more for itself.
        let partial_bytes = match &plan.kernel(kernel).bounds {
            Some(_) => schedule.dispatches_over(plan.kernel(kernel), &[1]).1,
            None => schedule.partial_bytes,
        };
        reserve_partials(gpu, name, partial_bytes, memory, commands)?;
        if plan.kernel(kernel).effects.logs {
            memory.reserve(Resource::Log, vec![shader.log.bytes(RECORDS)], commands)?;
        }
        for (index, pool) in schedule.placement.pools.iter().enumerate() {
            memory.reserve(Resource::Pool(index), vec![pool_bytes(pool)], commands)?;
        }
        for used in &schedule.effects.buffers {
            if used.hazard() != Hazard::None || (schedule.loops.is_guarded && used.needs_backup()) {
                memory.reserve_old(used.buffer, commands)?;
            }
            if used.hazard() == Hazard::Copy && gate.is_some() {
                commands.compile_transfer(Transfer::Copy)?;
            }
        }
        let writable = shader.bindings.iter().map(|binding| binding.is_writable).collect();
        let module =
            Module { text: &shader.text, entries: &shader.entries, writable, bounds_checks: schedule.checks_bounds };
        let (pipelines, is_new) = gates::compile(gpu, module, halt)?;
        let tables = upload_tables(gpu, &shader.tables)?;
        let slicing = Slicer::new(gpu, kernel)
            .map(|slicer| Slicing { slicer, workload: Workload::new(plan, plan.kernel(kernel), &schedule) });
        let bind_groups = Vec::new();
        let mut compiled =
            Self { kernel, schedule, shader, halt, pipelines, tables, bind_groups, slicing, is_narrow: false };
        if is_new && gpu.may_compile_late() {
            compiled.warm_up(gpu, memory, commands)?;
        }
        Ok(compiled)
    }

    /// Dispatches no workgroups at all: some drivers compile only then.
    fn warm_up(&mut self, gpu: &Gpu, memory: &Memory, commands: &mut Commands) -> Result<()> {
        let group = self.bind_group(gpu, memory, commands);
        let pass = commands.pass(Timing::None);
        for step in &self.schedule.dispatches {
            dispatch(gpu, pass, self.pipelines.get(step.entry), &group, 0, 0);
        }
        commands.drain()
    }

    fn bind_group(&mut self, gpu: &Gpu, memory: &Memory, commands: &Commands) -> wgpu::BindGroup {
        let buffer = |bound: &Binding| match (bound.resource, &self.tables) {
            (Resource::Tables, Some(tables)) => tables,
            (resource, _) => memory.get(resource, bound.window, commands),
        };
        let halt = (self.halt != Halt::Unbound).then_some(&commands.halt);
        let buffers = || self.shader.bindings.iter().map(buffer).chain(halt);
        if let Some((_, group)) = self.bind_groups.iter().find(|(known, _)| known.iter().eq(buffers())) {
            return group.clone();
        }
        let buffers: Vec<_> = buffers().cloned().collect();
        let group = bind(gpu, &self.pipelines, commands, self.shader.arguments.len(), &buffers);
        self.bind_groups.truncate(MAX_BIND_GROUPS - 1);
        self.bind_groups.insert(0, (buffers, group.clone()));
        group
    }
}
