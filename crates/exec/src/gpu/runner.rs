//! One run on a wgpu device.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_ir::{BufferId, KernelId, Slot, StmtKind, walk};
use rustc_hash::FxHashMap;

use super::Gpu;
use super::adapter::Module;
use super::commands::Commands;
use super::kernel::{self, Compiled, Inputs};
use super::memory::{Memory, Windows};
use super::wgsl::{self, STATUS_CARRIES, STATUS_ROUNDS, STATUS_SPENT};
use crate::engine::Engine;
use crate::plan::{Hazard, Plan};
use crate::timings::ms_since;
use crate::{Error, Result, Store, Timings, Watch};

/// The rounds that a guarded thread may run at first. With a round number, its first would hand in an empty tally.
const FIRST_BUDGET: u32 = (1 << 14) - 1;
/// The most that a budget grows from one attempt to the next.
const MAX_GROWTH: f64 = 16.0;
/// Another attempt is not worth its time unless the budget can grow by this much.
const MIN_GROWTH: f64 = 1.5;
/// The part of the remaining time that an attempt may be expected to take.
const TIME_SHARE: f64 = 0.75;

/// The wgpu side of a session.
pub(crate) struct Runner {
    gpu: Arc<Gpu>,
    plan: Arc<Plan>,
    sizes: Vec<u32>,
    commands: Commands,
    memory: Memory,
    /// By kernel and whether it is guarded.
    compiled: FxHashMap<(KernelId, bool), Compiled>,
    patience: Option<Duration>,
    /// By kernel, the budget that was last enough.
    budgets: Vec<u32>,
    kept: Option<Windows>,
    /// Whether the last thing that happened was a launch of CONTROL.
    executing: bool,
}

impl Runner {
    /// Checks the sizes against the device's limits, and allocates the streams.
    pub(crate) fn new(gpu: Arc<Gpu>, plan: Arc<Plan>, sizes: &[u32]) -> Result<Self> {
        let mut status_words = STATUS_ROUNDS;
        for function in plan.program.functions.values() {
            walk(&function.body, &mut |stmt| status_words += usize::from(matches!(stmt.kind, StmtKind::Loop(_))));
        }
        let mut runner = Self {
            memory: Memory::new(gpu.clone(), &plan, sizes)?,
            commands: Commands::new(gpu.clone(), plan.clone(), status_words)?,
            sizes: sizes.to_vec(),
            compiled: FxHashMap::default(),
            patience: None,
            budgets: vec![FIRST_BUDGET; plan.tasks.len()],
            kept: None,
            executing: false,
            gpu,
            plan,
        };
        runner.reset(&runner.plan.layout.buffers.ids().collect::<Vec<_>>())?;
        Ok(runner)
    }

    /// Which version of a kernel to run.
    fn key(&self, kernel: KernelId) -> (KernelId, bool) {
        (kernel, self.patience.is_some() && self.plan.task(kernel).traits.unbounded)
    }

    /// Adds one launch of a compiled kernel.
    fn attempt(&mut self, kernel: KernelId, scalars: &[u32], part_of_control: bool) -> Result<()> {
        let (inputs, key) = (Inputs { scalars, budget: self.budgets[kernel.index()] }, self.key(kernel));
        let follows = std::mem::replace(&mut self.executing, part_of_control);
        let shares = self.commands.begin_launch(kernel, follows)? && !key.1;
        if let Some(compiled) = self.compiled.get_mut(&key) {
            compiled.encode(
                &self.gpu,
                self.plan.task(kernel),
                (inputs, shares),
                &mut self.memory,
                &mut self.commands,
            )?;
        }
        self.commands.end_launch(kernel, part_of_control, follows)
    }

    /// Launches a guarded kernel. While a thread spends its budget, undoes the launch and tries a larger one.
    fn launch_guarded(
        &mut self,
        kernel: KernelId,
        scalars: &[u32],
        part_of_control: bool,
        mut patience: Duration,
    ) -> Result<()> {
        let plan = self.plan.clone();
        let task = plan.task(kernel);
        // Where there is a hazard, the launch itself leaves the old version.
        for used in task.buffers.iter().filter(|used| used.needs_backup() && used.hazard() == Hazard::None) {
            self.memory.back_up(used.buffer, &mut self.commands);
        }
        let mut old_scalars = None;
        if !task.stored.is_empty() {
            self.commands.encoder();
            old_scalars = Some(self.read_scalars()?);
        }
        loop {
            self.attempt(kernel, scalars, part_of_control)?;
            self.commands.drain()?;
            let status = self.commands.status.clone();
            if self.commands.last_status[STATUS_SPENT] == 0 {
                let operations = wgsl::tallied(&self.commands.last_status);
                *self.commands.stopwatch.timings.kernels[kernel.index()].operations.get_or_insert(0) += operations;
                self.commands.encoder().clear_buffer(&status, STATUS_CARRIES as u64 * 4, None);
                return Ok(());
            }
            self.commands.encoder().clear_buffer(&status, 0, None);
            let took = Duration::from_secs_f64(self.commands.last_ms / 1e3);
            patience = patience.saturating_sub(took).min(self.commands.watch.remaining().unwrap_or(Duration::MAX));
            let growth = (TIME_SHARE * patience.div_duration_f64(took)).min(MAX_GROWTH);
            let budget = self.budgets[kernel.index()];
            if growth < MIN_GROWTH || budget == u32::MAX {
                return Err(self.endless(kernel));
            }
            self.budgets[kernel.index()] = (f64::from(budget) * growth) as u32;
            self.executing = false;
            for used in task.buffers.iter().filter(|used| used.needs_backup()) {
                self.memory.restore(used.buffer, &mut self.commands);
            }
            if let Some(words) = &old_scalars {
                self.write_scalars(0, words)?;
            }
        }
    }

    /// The error for a kernel that spent its last budget. Of the loops that were running, it names the longest.
    fn endless(&mut self, kernel: KernelId) -> Error {
        self.budgets[kernel.index()] = FIRST_BUDGET;
        let program = &self.plan.program;
        let loops =
            self.compiled[&self.key(kernel)].shader.loops.iter().zip(&self.commands.last_status[STATUS_ROUNDS..]);
        let (span, rounds) = match loops.max_by_key(|(_, rounds)| **rounds) {
            Some((&(function, stmt), &rounds)) => (program.sources.statement(function, stmt), rounds),
            None => (program.kernels[kernel].span, 0),
        };
        Error::endless(&program.kernels[kernel].name, rounds.saturating_sub(1).into(), span)
    }

    /// Waits for the device, so that a transfer can follow. The time until the next launch is no part of the execution.
    fn rest(&mut self) -> Result<()> {
        self.executing = false;
        self.commands.drain()
    }
}

impl Engine for Runner {
    fn set_watch(&mut self, watch: Watch) {
        self.commands.watch = watch;
    }

    fn set_guard(&mut self, patience: Option<Duration>) {
        self.patience = patience;
    }

    fn compile(&mut self, kernel: KernelId) -> Result<()> {
        let key = self.key(kernel);
        if let Entry::Vacant(entry) = self.compiled.entry(key) {
            self.commands.drain()?;
            self.commands.watch.set_running(kernel);
            self.executing = false;
            let start = Instant::now();
            let compiled = Compiled::new(&self.gpu, &self.plan, key, &self.sizes, &mut self.memory, &mut self.commands);
            entry.insert(compiled.map_err(|error| error.at(self.plan.program.kernels[kernel].span))?);
            self.commands.stopwatch.timings.compile_ms += ms_since(start);
        }
        Ok(())
    }

    fn launch(&mut self, kernel: KernelId, scalars: &[u32], part_of_control: bool) -> Result<()> {
        self.compile(kernel)?;
        match self.patience.filter(|_| self.key(kernel).1) {
            Some(patience) => self.launch_guarded(kernel, scalars, part_of_control, patience),
            None => self.attempt(kernel, scalars, part_of_control),
        }
    }

    fn write_scalars(&mut self, start: usize, words: &[u32]) -> Result<()> {
        // A write takes effect before all commands that are not yet submitted.
        self.commands.submit()?;
        self.gpu.queue.write_buffer(&self.commands.scalars, start as u64 * 4, bytemuck::cast_slice(words));
        Ok(())
    }

    fn read_scalars(&mut self) -> Result<Vec<u32>> {
        self.commands.drain()?;
        Ok(self.commands.last_scalars.clone())
    }

    fn write(&mut self, buffer: BufferId, words: &[u32]) -> Result<()> {
        self.rest()?;
        self.gpu.upload(self.memory.stream(buffer), words, &mut self.commands)
    }

    fn read(&mut self, buffer: BufferId, count: usize) -> Result<Vec<u32>> {
        self.rest()?;
        self.gpu.download(self.memory.stream(buffer), count, &self.commands)
    }

    fn swap_buffers(&mut self, a: BufferId, b: BufferId) {
        self.memory.swap(a, b);
    }

    fn swap_leaves(&mut self, a: &Slot, b: &Slot) -> Result<()> {
        let (text, entries) = (wgsl::exchange(&self.plan, a, b), &["main"]);
        let writable = vec![true; if a.buffer == b.buffer { 1 } else { 2 }];
        let (pipelines, _) = self.gpu.compile(&Module { text: &text, entries, writable, bounds_checks: true })?;
        let cuts = [a, b].map(|slot| self.gpu.capacity.cut(&self.plan.layout.buffers[slot.buffer], &self.sizes));
        let mut done = 0;
        while done < cuts[0].positions {
            // As far as both windows reach.
            let ends = cuts.iter().map(|cut| cut.per_window - done % cut.per_window);
            let count = ends.fold(cuts[0].positions - done, u64::min);
            let window = |side: usize, slot: &Slot| {
                self.memory.stream(slot.buffer).all()[(done / cuts[side].per_window) as usize].clone()
            };
            let mut buffers = vec![window(0, a), window(1, b)];
            buffers.dedup();
            let args = [count, done % cuts[0].per_window, done % cuts[1].per_window].map(|arg| arg as u32);
            let group = kernel::bind(&self.gpu, &pipelines, &self.commands, args.len(), &buffers);
            self.commands.reserve(self.commands.block_bytes(args.len()))?;
            let offset = self.commands.push_args(args.into_iter());
            let mut pass = self.commands.pass(false, false);
            pass.set_pipeline(&pipelines.entries[0].1);
            pass.set_bind_group(0, &group, &[offset]);
            kernel::dispatch(&self.gpu, &mut pass, wgsl::exchange_groups(args[0]));
            done += count;
        }
        Ok(())
    }

    fn keep(&mut self, buffer: BufferId) -> Result<()> {
        let source = self.memory.stream(buffer);
        let kept = match self.kept.take().filter(|kept| kept.sizes().eq(source.sizes())) {
            Some(kept) => kept,
            None => Windows::new(&self.gpu, source.sizes())?,
        };
        source.copy_to(&kept, &mut self.commands);
        self.kept = Some(kept);
        Ok(())
    }

    fn read_kept(&mut self, count: usize) -> Result<Vec<u32>> {
        self.rest()?;
        match &self.kept {
            Some(kept) => self.gpu.download(kept, count, &self.commands),
            None => Ok(vec![0; count]),
        }
    }

    fn take(&mut self, buffer: BufferId) -> Store {
        self.executing = false;
        Store::Gpu(self.memory.stream(buffer).clone())
    }

    fn put(&mut self, buffer: BufferId, store: Store) {
        let Store::Gpu(memory) = store else { panic!("a GPU was given the CPU's memory") };
        self.memory.put(buffer, memory);
    }

    fn move_home(&mut self, buffer: BufferId, home: &Windows) -> Result<()> {
        self.memory.move_home(buffer, home, &mut self.commands)
    }

    fn flush(&mut self) -> Result<()> {
        self.commands.submit()
    }

    fn reset(&mut self, buffers: &[BufferId]) -> Result<()> {
        self.executing = false;
        self.memory.clear(buffers, &mut self.commands);
        self.commands.submit()
    }

    fn finish(&mut self) -> Result<Timings> {
        self.rest()?;
        Ok(self.commands.stopwatch.take())
    }
}
