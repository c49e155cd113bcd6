//! A sort that is ready to launch, and the commands of one launch.

use std::sync::Arc;

use cgis_ir::KernelId;
use cgis_opt::schedule::Resource;
use cgis_opt::schedule::sort::{SortDispatch, SortSchedule};
use cgis_opt::{Plan, Sort};
use cgis_wgsl::gate::Halt;
use cgis_wgsl::{MAX_SORTED_WORDS, SortShader};
use rustc_hash::FxHashMap;

use super::commands::{Commands, Timing};
use super::limits::check_bindings;
use super::memory::Memory;
use super::shaders::{Module, Pipelines, bind, dispatch};
use super::slices::{Sliceable, Slicer};
use super::{Gpu, gates};
use crate::{Error, ErrorKind, Result};

/// The sets of buffers that a sort remembers for each stage. Passes, flips and swaps make it meet a few.
const BIND_GROUPS_A_STAGE: usize = 16;

/// A sort compiled for one run's sizes.
pub(super) struct CompiledSort {
    schedule: SortSchedule,
    halt: Halt,
    /// By stage.
    pipelines: Vec<Arc<Pipelines>>,
    /// By stage and the buffers that it binds.
    bind_groups: FxHashMap<(usize, Vec<wgpu::Buffer>), wgpu::BindGroup>,
    /// If the device has a watchdog.
    slicer: Option<Slicer>,
}

/// Fails unless shaders can number the words of a sort.
pub(super) fn check_lengths(plan: &Plan, kernel: KernelId, schedule: &SortSchedule) -> Result<()> {
    let words = schedule.stages.iter().flat_map(|stage| &stage.arrays).map(|words| words.len).max();
    let Some(words) = words.filter(|&words| words > MAX_SORTED_WORDS) else { return Ok(()) };
    let message = format!("`sort` would move {words} words in one buffer, but a GPU takes at most {MAX_SORTED_WORDS}");
    Err(Error::new(ErrorKind::Limit, message).help("use smaller sizes").at(plan.program.kernels[kernel].span))
}

/// Fails unless a device can run a sort. Returns the bytes of its workspace.
pub(super) fn check(gpu: &Gpu, plan: &Plan, kernel: KernelId, sort: &Sort) -> Result<u64> {
    let schedule = SortSchedule::propose(plan, sort, gpu.capacity);
    check_lengths(plan, kernel, &schedule)?;
    for stage in &schedule.stages {
        check_bindings(gpu, plan, kernel, stage.arrays.iter().map(|words| words.windows()).sum())?;
    }
    Ok(schedule.workspace().iter().flat_map(|(_, words)| words.window_bytes()).sum())
}

impl CompiledSort {
    /// Generates and compiles a sort's shaders, and sets aside the scratch memory that it needs.
    pub(super) fn new(
        gpu: &Gpu,
        plan: &Plan,
        kernel: KernelId,
        sort: &Sort,
        halt: Halt,
        memory: &mut Memory,
        commands: &mut Commands,
    ) -> Result<Self> {
        let schedule = SortSchedule::propose(plan, sort, gpu.capacity);
        for (part, words) in schedule.workspace() {
            memory.reserve(Resource::Sorting(part), words.window_bytes().collect(), commands)?;
        }
        for moved in sort.buffers(plan) {
            memory.reserve_old(moved.buffer, commands)?;
        }
        let mut pipelines = Vec::new();
        let mut any_is_new = false;
        for stage in &schedule.stages {
            let SortShader { text, entries, writable } = SortShader::new(plan, &schedule, stage, halt);
            let (compiled, is_new) =
                gates::compile(gpu, Module { text: &text, entries, writable, bounds_checks: false }, halt)?;
            pipelines.push(compiled);
            any_is_new |= is_new;
        }
        let mut compiled =
            Self { schedule, halt, pipelines, bind_groups: FxHashMap::default(), slicer: Slicer::new(gpu, kernel) };
        if any_is_new && gpu.may_compile_late() {
            compiled.warm_up(gpu, memory, commands)?;
        }
        Ok(compiled)
    }

    /// Dispatches no workgroups at all: some drivers compile only then.
    fn warm_up(&mut self, gpu: &Gpu, memory: &Memory, commands: &mut Commands) -> Result<()> {
        let groups = self.bind_groups(gpu, memory, commands);
        let pass = commands.pass(Timing::None);
        for (step, group) in self.schedule.dispatches.iter().zip(&groups) {
            dispatch(gpu, pass, self.pipelines[step.stage].get(step.entry), group, 0, 0);
        }
        commands.drain()
    }

    /// One for each dispatch.
    fn bind_groups(&mut self, gpu: &Gpu, memory: &Memory, commands: &Commands) -> Vec<wgpu::BindGroup> {
        if self.bind_groups.len() > BIND_GROUPS_A_STAGE * self.pipelines.len() {
            self.bind_groups.clear();
        }
        let mut groups = Vec::new();
        for step in &self.schedule.dispatches {
            let mut buffers = Vec::new();
            for (&resource, words) in step.resources.iter().zip(&self.schedule.stages[step.stage].arrays) {
                buffers.extend((0..words.windows()).map(|window| memory.get(resource, window, commands).clone()));
            }
            if self.halt != Halt::Unbound {
                buffers.push(commands.halt.clone());
            }
            let group = self.bind_groups.entry((step.stage, buffers)).or_insert_with_key(|(_, buffers)| {
                bind(gpu, &self.pipelines[step.stage], commands, SortShader::arguments(step, 0).len(), buffers)
            });
            groups.push(group.clone());
        }
        groups
    }

    /// Adds the commands of one launch: in a span with this `timing`, or in one of its own if it is cut.
    pub(super) fn encode(
        &mut self,
        gpu: &Gpu,
        timing: Timing,
        memory: &mut Memory,
        commands: &mut Commands,
    ) -> Result<()> {
        for &buffer in &self.schedule.flipped {
            memory.flip(buffer);
        }
        let groups = self.bind_groups(gpu, memory, commands);
        let dispatches = &self.schedule.dispatches;
        if let Some(slicer) = &mut self.slicer {
            let work = |it: &SortDispatch| f64::from(it.workgroups) * self.schedule.work_per_workgroup(it);
            let workgroups = dispatches.iter().map(|it| it.workgroups).fold(0, u32::saturating_add);
            if !slicer.admit(workgroups, dispatches.iter().map(work).sum(), commands)? {
                let wholes = dispatches.iter().zip(&groups).map(|(step, bind_group)| Sliceable {
                    pipeline: self.pipelines[step.stage].get(step.entry),
                    bind_group,
                    workgroups: step.workgroups,
                    work_per_workgroup: self.schedule.work_per_workgroup(step),
                    arguments: Box::new(|first| SortShader::arguments(step, first).to_vec()),
                });
                slicer.run(gpu, &wholes.collect::<Vec<_>>(), commands)?;
                // A launch ends with a span of the batch that is being put together.
                commands.pass(Timing::Whole);
                return Ok(());
            }
        }
        // Neighbours share a block, so that a struct of any number of fields needs only a few.
        let runs = || dispatches.chunk_by(|a, b| SortShader::arguments(a, 0) == SortShader::arguments(b, 0));
        commands.reserve(runs().count() * commands.block_bytes(SortShader::arguments(&dispatches[0], 0).len()))?;
        let mut offsets = Vec::new();
        for run in runs() {
            let offset = commands.push_args(SortShader::arguments(&run[0], 0).into_iter());
            offsets.resize(offsets.len() + run.len(), offset);
        }
        let pass = commands.pass(timing);
        for ((step, group), offset) in dispatches.iter().zip(&groups).zip(offsets) {
            dispatch(gpu, pass, self.pipelines[step.stage].get(step.entry), group, offset, step.workgroups);
        }
        Ok(())
    }
}
