//! The commands of one launch: the copies around it, its uniform blocks and its dispatches.

use cgis_ir::KernelId;
use cgis_opt::Plan;
use cgis_opt::analysis::Hazard;
use cgis_opt::schedule::{Dispatch, Resource, Schedule};
use cgis_wgsl::{Argument, Shader};

use super::{Compiled, Slicing, reserve_partials};
use crate::Result;
use crate::gpu::Gpu;
use crate::gpu::commands::{Commands, Timing};
use crate::gpu::memory::Memory;
use crate::gpu::shaders::dispatch;
use crate::gpu::slices::Sliceable;

/// The values of a launch's uniform block that the shader does not fix.
#[derive(Clone, Copy)]
pub(in crate::gpu) struct Inputs<'a> {
    pub(in crate::gpu) extents: Option<&'a [u32]>,
    pub(in crate::gpu) scalars: &'a [u8],
    pub(in crate::gpu) budget: u32,
    /// The one that the first dispatch checks.
    pub(in crate::gpu) guess: Option<&'a Guess>,
}

/// What the host expects of a condition.
pub(in crate::gpu) struct Guess {
    pub(in crate::gpu) number: u32,
    /// The kernel that computes the condition, with the scalars that its launch would get.
    pub(in crate::gpu) test: KernelId,
    pub(in crate::gpu) scalars: Vec<u8>,
    pub(in crate::gpu) expected: bool,
}

impl Compiled {
    /// Whether any one workgroup may be submitted with this budget.
    pub(in crate::gpu) fn fits_a_workgroup_in_a_slice(&self, budget: u32) -> bool {
        let Some(Slicing { slicer, workload }) = &self.slicing else { return true };
        let mut works = self.schedule.dispatches.iter().map(|it| workload.of_workgroup(&self.schedule, it, budget));
        works.all(|work| work <= slicer.allowance())
    }

    /// Adds the commands of one launch: in a span with this `timing`, or in one of its own if it copies or is cut.
    pub(in crate::gpu) fn encode(
        &mut self,
        gpu: &Gpu,
        plan: &Plan,
        inputs: Inputs,
        timing: Timing,
        memory: &mut Memory,
        commands: &mut Commands,
    ) -> Result<()> {
        let mut own_dispatches = None;
        if let Some(extents) = inputs.extents {
            let source = &plan.program.kernels[self.kernel];
            let (dispatches, bytes) = self.schedule.dispatches_over(plan.kernel(self.kernel), extents);
            reserve_partials(gpu, &source.name, bytes, memory, commands).map_err(|error| error.at(source.span))?;
            own_dispatches = Some(dispatches);
        }
        let dispatches = own_dispatches.as_ref().unwrap_or(&self.schedule.dispatches);
        let is_whole = match &mut self.slicing {
            Some(slicing) => slicing.admit(&self.schedule, dispatches, inputs.budget, commands)?,
            None => true,
        };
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
                (false, false) => timing,
            };
            let dispatches = own_dispatches.as_ref().unwrap_or(&self.schedule.dispatches);
            self.dispatch_whole(gpu, dispatches, inputs, &group, timing, commands);
        } else {
            if copies {
                commands.pass(Timing::End);
                commands.finish_slice(self.kernel)?;
            }
            let dispatches = own_dispatches.unwrap_or_else(|| self.schedule.dispatches.clone());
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
            dispatch(gpu, pass, self.pipelines.get(step.entry), group, offset, step.workgroups);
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
        let Slicing { slicer, workload } = slicing.as_mut().expect("only a kernel with a slicer is cut");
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

impl Slicing {
    /// Makes room in the batch for a launch, and returns true, unless it has to be cut into slices.
    fn admit(
        &mut self,
        schedule: &Schedule,
        dispatches: &[Dispatch],
        budget: u32,
        commands: &mut Commands,
    ) -> Result<bool> {
        let work = |it: &Dispatch| f64::from(it.workgroups) * self.workload.of_workgroup(schedule, it, budget);
        let workgroups = dispatches.iter().map(|it| it.workgroups).sum();
        self.slicer.admit(workgroups, dispatches.iter().map(work).sum(), commands)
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
