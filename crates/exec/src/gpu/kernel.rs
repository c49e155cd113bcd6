//! A kernel that is ready to launch, and the commands of one launch.

use std::sync::Arc;

use cgis_ir::KernelId;
use cgis_opt::Plan;
use cgis_opt::analysis::Hazard;
use cgis_opt::schedule::{Dispatch, Resource, Schedule, Target, Workload, pool_bytes};
use cgis_wgsl::gate::{Halt, Transfer};
use cgis_wgsl::log::RECORDS;
use cgis_wgsl::{Argument, Binding, Shader};

use super::adapter::{Module, Pipelines};
use super::commands::{ARGS_BYTES, Commands, Timing};
use super::gates::{self, Gate};
use super::memory::Memory;
use super::slices::{Sliceable, Slicer};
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
    /// The most work of the last launch.
    last_work: f64,
}

/// The values of a launch's uniform block that the shader does not fix.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub(super) extents: Option<&'a [u32]>,
    pub(super) scalars: &'a [u8],
    pub(super) budget: u32,
    /// The one that the first dispatch checks.
    pub(super) guess: Option<&'a Guess>,
}

/// What the host expects of a condition.
pub(super) struct Guess {
    pub(super) number: u32,
    /// The kernel that computes the condition, with the scalars that its launch would get.
    pub(super) test: KernelId,
    pub(super) scalars: Vec<u8>,
    pub(super) expected: bool,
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

/// Dispatches at least so many workgroups, in rows if one dimension does not hold them.
pub(super) fn dispatch(gpu: &Gpu, pass: &mut wgpu::ComputePass, groups: u32) {
    let rows = groups.div_ceil(gpu.limits.max_compute_workgroups_per_dimension).max(1);
    pass.dispatch_workgroups(groups.div_ceil(rows), rows, 1);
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
    /// What schedules are made for.
    pub(super) fn target(&self, is_guarded: bool) -> Target {
        Target { is_software: self.info.software, is_guarded, capacity: self.capacity }
    }

    /// The same, with a binding less if there is a gate.
    pub(super) fn target_behind(&self, gate: Option<Gate>, is_guarded: bool) -> Target {
        let mut target = self.target(is_guarded);
        target.capacity.bindings -= usize::from(gate.is_some());
        target
    }
}

impl Compiled {
    /// Generates and compiles a kernel, and sets aside the scratch memory that it needs.
    pub(super) fn new(
        gpu: &Gpu,
        plan: &Plan,
        (kernel, guarded): (KernelId, bool),
        gate: Option<Gate>,
        memory: &mut Memory,
        commands: &mut Commands,
    ) -> Result<Self> {
        let schedule = Schedule::propose(plan, plan.kernel(kernel), gpu.target_behind(gate, guarded));
        Self::with_schedule(gpu, plan, kernel, schedule, gate, memory, commands)
    }

    /// The same for the schedule of a kernel, or of the sequence that starts with it.
    pub(super) fn with_schedule(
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
        let slicing = Slicer::new(gpu, kernel).map(|slicer| Slicing {
            slicer,
            workload: Workload::new(plan, plan.kernel(kernel), &schedule),
            last_work: 0.0,
        });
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
        pass.set_bind_group(0, &group, &[0]);
        for step in &self.schedule.dispatches {
            pass.set_pipeline(self.pipelines.get(step.entry));
            dispatch(gpu, pass, 0);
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

    /// Whether any one workgroup may be submitted with this budget.
    pub(super) fn fits_a_workgroup_in_a_slice(&self, budget: u32) -> bool {
        let Some(Slicing { slicer, workload, .. }) = &self.slicing else { return true };
        let mut works = self.schedule.dispatches.iter().map(|it| workload.of_workgroup(&self.schedule, it, budget));
        works.all(|work| work <= slicer.allowance())
    }

    /// The most that the last launch could have taken, if it was cut into slices.
    pub(super) fn sliced_estimate_ms(&self) -> Option<f64> {
        let slicing = self.slicing.as_ref().filter(|slicing| slicing.slicer.has_sliced())?;
        Some(slicing.slicer.estimate_ms(slicing.last_work))
    }

    /// Adds the commands of one launch: between timestamps of its own, unless it `shares` them and copies nothing.
    pub(super) fn encode(
        &mut self,
        gpu: &Gpu,
        plan: &Plan,
        (inputs, shares): (Inputs, bool),
        memory: &mut Memory,
        commands: &mut Commands,
    ) -> Result<()> {
        let dispatches = match inputs.extents {
            Some(extents) => {
                let source = &plan.program.kernels[self.kernel];
                let (dispatches, bytes) = self.schedule.dispatches_over(plan.kernel(self.kernel), extents);
                reserve_partials(gpu, &source.name, bytes, memory, commands).map_err(|error| error.at(source.span))?;
                dispatches
            }
            None => self.schedule.dispatches.clone(),
        };
        let is_whole = self.admit(&dispatches, inputs.budget, commands)?;
        commands.reserve(dispatches.len() * commands.block_bytes(self.shader.arguments.len()))?;
        let pools = !self.schedule.placement.pools.is_empty();
        let copies = pools || self.schedule.effects.buffers.iter().any(|used| used.hazard() == Hazard::Copy);
        if copies {
            commands.pass(Timing::Start);
        }
        for used in &self.schedule.effects.buffers {
            match used.hazard() {
                Hazard::None => {}
                Hazard::Flip => memory.flip(used.buffer),
                Hazard::Copy => memory.back_up(used.buffer, commands),
            }
        }
        self.copy_into_pools(memory, commands);
        let group = self.bind_group(gpu, memory, commands);
        if is_whole {
            let timing = match (pools, copies) {
                (true, _) => Timing::None,
                (false, true) => Timing::End,
                (false, false) if shares => Timing::Shared,
                (false, false) => Timing::Whole,
            };
            self.dispatch_whole(gpu, &dispatches, inputs, &group, timing, commands);
        } else {
            if copies {
                commands.pass(Timing::End);
                commands.finish_slice(self.kernel)?;
            }
            self.dispatch_in_slices(gpu, &dispatches, inputs, &group, commands)?;
            // A launch ends with a span of the batch that is being put together.
            commands.pass(if pools { Timing::Start } else { Timing::Whole });
        }
        if pools {
            self.copy_out_of_pools(memory, commands);
            commands.pass(Timing::End);
        }
        Ok(())
    }

    /// Makes room in the batch for a launch, and returns true, unless it has to be cut into slices.
    fn admit(&mut self, dispatches: &[Dispatch], budget: u32, commands: &mut Commands) -> Result<bool> {
        let Some(Slicing { slicer, workload, last_work }) = &mut self.slicing else { return Ok(true) };
        let work = |it: &Dispatch| f64::from(it.workgroups) * workload.of_workgroup(&self.schedule, it, budget);
        *last_work = dispatches.iter().map(work).sum();
        slicer.admit(dispatches.iter().map(|it| it.workgroups).sum(), *last_work, commands)
    }

    fn dispatch_whole(
        &self,
        gpu: &Gpu,
        dispatches: &[Dispatch],
        inputs: Inputs,
        group: &wgpu::BindGroup,
        timing: Timing,
        commands: &mut Commands,
    ) {
        let offsets = dispatches.iter().enumerate().map(|(index, step)| {
            commands.push_args(uniform_block(self.kernel, &self.shader, step, inputs.of_dispatch(index), 0))
        });
        let offsets: Vec<u32> = offsets.collect();
        let pass = commands.pass(timing);
        for (step, offset) in dispatches.iter().zip(offsets) {
            pass.set_pipeline(self.pipelines.get(step.entry));
            pass.set_bind_group(0, group, &[offset]);
            dispatch(gpu, pass, step.workgroups);
        }
    }

    fn dispatch_in_slices(
        &mut self,
        gpu: &Gpu,
        dispatches: &[Dispatch],
        inputs: Inputs,
        bind_group: &wgpu::BindGroup,
        commands: &mut Commands,
    ) -> Result<()> {
        let Self { kernel, schedule, shader, pipelines, slicing, .. } = self;
        let Slicing { slicer, workload, .. } = slicing.as_mut().expect("only a kernel with a slicer is cut");
        let (kernel, shader) = (*kernel, &*shader);
        let wholes = dispatches.iter().enumerate().map(|(index, step)| Sliceable {
            pipeline: pipelines.get(step.entry),
            bind_group,
            workgroups: step.workgroups,
            work_per_workgroup: workload.of_workgroup(schedule, step, inputs.budget),
            arguments: Box::new(move |first| {
                uniform_block(kernel, shader, step, inputs.of_dispatch(index), first).collect()
            }),
        });
        slicer.run(gpu, &wholes.collect::<Vec<_>>(), commands)
    }

    fn copy_into_pools(&self, memory: &Memory, commands: &mut Commands) {
        for (array, pool, start) in self.schedule.placement.pooled() {
            let [own, pool] = [array.resource, Resource::Pool(pool)].map(|it| memory.get(it, 0, commands).clone());
            commands.encoder().copy_buffer_to_buffer(&own, 0, &pool, start, own.size());
        }
    }

    /// Copies the pooled buffers that were written back out.
    fn copy_out_of_pools(&self, memory: &Memory, commands: &mut Commands) {
        for (array, pool, start) in self.schedule.placement.pooled().filter(|(array, ..)| array.is_writable) {
            let [own, pool] = [array.resource, Resource::Pool(pool)].map(|it| memory.get(it, 0, commands).clone());
            commands.encoder().copy_buffer_to_buffer(&pool, start, &own, 0, own.size());
        }
    }
}

impl Inputs<'_> {
    /// Those of the dispatch with this index. Only the first checks a guess.
    fn of_dispatch(self, index: usize) -> Self {
        if index == 0 { self } else { Self { guess: None, ..self } }
    }
}

/// The words of the uniform block for a dispatch, or for the slice of it that starts at some workgroup.
fn uniform_block(
    kernel: KernelId,
    shader: &Shader,
    step: &Dispatch,
    inputs: Inputs,
    first_workgroup: u32,
) -> impl Iterator<Item = u32> {
    let word = |scalars: &[u8], byte: usize| bytemuck::pod_read_unaligned(&scalars[byte..][..size_of::<u32>()]);
    shader.arguments.iter().map(move |&argument| match argument {
        Argument::Scalar(byte) => word(inputs.scalars, byte),
        Argument::Tested(byte) => inputs.guess.map_or(0, |guess| word(&guess.scalars, byte)),
        Argument::Guess => inputs.guess.map_or(0, |guess| guess.number),
        Argument::Expected => inputs.guess.map_or(0, |guess| guess.expected.into()),
        Argument::Level(field) => field.of(step.level.expect("each dispatch of a fold has a level")),
        Argument::Extent(axis) => inputs.extents.expect("a kernel with bounds is given its extents")[axis],
        Argument::Budget => inputs.budget,
        Argument::FirstWorkgroup => first_workgroup,
        Argument::Kernel => kernel.index() as u32 + 1,
        Argument::Opaque(word) => word,
    })
}
