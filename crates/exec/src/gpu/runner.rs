//! One run on a wgpu device.

use std::collections::hash_map;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_ir::{BufferId, KernelId, Slot, SlotId, StmtKind, shape, walk};
use cgis_opt::Plan;
use cgis_opt::analysis::Hazard;
use cgis_opt::schedule::{Entry, THREADS};
use cgis_wgsl::status;
use rustc_hash::FxHashMap;

use super::Gpu;
use super::adapter::Module;
use super::commands::Commands;
use super::kernel::{self, Compiled, Inputs};
use super::memory::{Memory, Windows};
use crate::engine::Engine;
use crate::timings::ms_since;
use crate::{Error, ErrorKind, Result, Store, Timings, Watch};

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
    pub(crate) fn new(gpu: Arc<Gpu>, plan: Arc<Plan>) -> Result<Self> {
        let mut status_words = status::ITERATIONS;
        for function in plan.program.functions.values() {
            walk(&function.body, &mut |stmt| status_words += usize::from(matches!(stmt.kind, StmtKind::Loop(_))));
        }
        let mut runner = Self {
            memory: Memory::new(gpu.clone(), &plan)?,
            commands: Commands::new(gpu.clone(), plan.clone(), status_words)?,
            compiled: FxHashMap::default(),
            patience: None,
            budgets: vec![FIRST_BUDGET; plan.kernels.len()],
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
        (kernel, self.patience.is_some() && self.plan.kernel(kernel).cost.may_run_long())
    }

    /// Adds one launch of a compiled kernel.
    fn attempt(&mut self, kernel: KernelId, scalars: &[u8], part_of_control: bool) -> Result<()> {
        let (inputs, key) = (Inputs { scalars, budget: self.budgets[kernel.index()] }, self.key(kernel));
        let follows = std::mem::replace(&mut self.executing, part_of_control);
        let shares = self.commands.begin_launch(kernel, follows)? && !key.1;
        let compiled = self.compiled.get_mut(&key).expect("a kernel is compiled before it is launched");
        let effects = &self.plan.kernel(kernel).effects;
        compiled.encode(&self.gpu, effects, (inputs, shares), &mut self.memory, &mut self.commands)?;
        self.commands.end_launch(kernel, part_of_control, follows)
    }

    /// Launches a guarded kernel. While a thread spends its budget, undoes the launch and tries a larger one.
    fn launch_guarded(
        &mut self,
        kernel: KernelId,
        scalars: &[u8],
        part_of_control: bool,
        mut patience: Duration,
    ) -> Result<()> {
        let plan = self.plan.clone();
        let effects = &plan.kernel(kernel).effects;
        // Where there is a hazard, the launch itself leaves the old version.
        for used in effects.buffers.iter().filter(|used| used.needs_backup() && used.hazard() == Hazard::None) {
            self.memory.back_up(used.buffer, &mut self.commands);
        }
        let mut old_scalars = None;
        if !effects.scalars_written.is_empty() {
            self.commands.encoder();
            old_scalars = Some(self.read_scalars()?);
        }
        let status = self.commands.status.clone();
        // What an earlier attempt has shown to be the loop at fault.
        let mut suspect: Option<Error> = None;
        loop {
            if let Err(error) = self.attempt(kernel, scalars, part_of_control).and_then(|()| self.commands.drain()) {
                // The attempt may still be running. What it reports must not count against the next launch.
                self.commands.encoder().clear_buffer(&status, 0, None);
                self.budgets[kernel.index()] = FIRST_BUDGET;
                return Err(suspect.filter(|_| error.kind == ErrorKind::Timeout).unwrap_or(error));
            }
            if self.commands.last_status[status::SPENT] == 0 {
                let operations = status::operations(&self.commands.last_status);
                *self.commands.stopwatch.timings.kernels[kernel.index()].operations.get_or_insert(0) += operations;
                self.commands.encoder().clear_buffer(&status, status::CARRIES as u64 * 4, None);
                return Ok(());
            }
            self.commands.encoder().clear_buffer(&status, 0, None);
            let took = Duration::from_secs_f64(self.commands.last_ms / 1e3);
            patience = patience.saturating_sub(took).min(self.commands.watch.remaining().unwrap_or(Duration::MAX));
            let growth = (TIME_SHARE * patience.div_duration_f64(took)).min(MAX_GROWTH);
            let budget = self.budgets[kernel.index()];
            if growth < MIN_GROWTH || budget == u32::MAX {
                self.budgets[kernel.index()] = FIRST_BUDGET;
                return Err(self.endless(kernel));
            }
            suspect = Some(self.endless(kernel));
            self.budgets[kernel.index()] = (f64::from(budget) * growth) as u32;
            self.executing = false;
            for used in effects.buffers.iter().filter(|used| used.needs_backup()) {
                self.memory.restore(used.buffer, &mut self.commands);
            }
            if let Some(bytes) = &old_scalars {
                self.write_scalars(0, bytes)?;
            }
        }
    }

    /// The error for a kernel that has spent its budget. Of the loops that were running, it names the longest, and an
    /// open-ended one before any of a fixed length.
    fn endless(&self, kernel: KernelId) -> Error {
        let program = &self.plan.program;
        let guarded = &self.compiled[&self.key(kernel)].shader.guarded_loops;
        let loops = guarded.iter().zip(&self.commands.last_status[status::ITERATIONS..]);
        // A loop that was entered after the budget was spent has counted only the iteration that it did not run.
        let longest = loops.max_by_key(|&(guarded, &rounds)| (guarded.is_open_ended && rounds > 1, rounds));
        let (guarded, rounds) = longest.expect("a kernel that spends a budget has a guarded loop");
        let span = program.sources.statement(guarded.statement.0, guarded.statement.1);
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
        if let hash_map::Entry::Vacant(entry) = self.compiled.entry(key) {
            self.commands.drain()?;
            self.commands.watch.set_running(kernel);
            self.executing = false;
            let start = Instant::now();
            let compiled = Compiled::new(&self.gpu, &self.plan, key, &mut self.memory, &mut self.commands);
            entry.insert(compiled.map_err(|error| error.at(self.plan.program.kernels[kernel].span))?);
            self.commands.stopwatch.timings.compile_ms += ms_since(start);
        }
        Ok(())
    }

    fn launch(&mut self, kernel: KernelId, scalars: &[u8], part_of_control: bool) -> Result<()> {
        self.compile(kernel)?;
        match self.patience.filter(|_| self.key(kernel).1) {
            Some(patience) => self.launch_guarded(kernel, scalars, part_of_control, patience),
            None => self.attempt(kernel, scalars, part_of_control),
        }
    }

    fn write_scalars(&mut self, start: usize, bytes: &[u8]) -> Result<()> {
        // A write takes effect before all commands that are not yet submitted.
        self.commands.submit()?;
        self.gpu.queue.write_buffer(&self.commands.scalars, start as u64, bytes);
        Ok(())
    }

    fn read_scalars(&mut self) -> Result<Vec<u8>> {
        self.commands.drain()?;
        Ok(self.commands.last_scalars.clone())
    }

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.rest()?;
        self.gpu.upload(self.memory.stream(buffer), bytes, &mut self.commands)
    }

    fn read(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        self.rest()?;
        self.gpu.download(self.memory.stream(buffer), bytes, &self.commands)
    }

    fn swap_buffers(&mut self, a: BufferId, b: BufferId) {
        self.memory.swap(a, b);
    }

    fn swap_leaves(&mut self, a: SlotId, b: SlotId) -> Result<()> {
        let (a, b) = (&self.plan.layout[a], &self.plan.layout[b]);
        let (text, entries) = (cgis_wgsl::exchange(&self.plan.layout, a, b), &[Entry::Main]);
        let writable = vec![true; if a.buffer == b.buffer { 1 } else { 2 }];
        let (pipelines, _) = self.gpu.compile(&Module { text: &text, entries, writable, bounds_checks: true })?;
        let cuts = [a, b].map(|slot| self.gpu.capacity.cut(&self.plan.layout.buffers[slot.buffer], &self.plan.sizes));
        let elements = shape::count(&self.plan.layout.buffers[a.buffer].shape, &self.plan.sizes);
        let mut done = 0;
        while done < elements {
            let entries = [a, b].map(|slot| u64::from(slot.plane) * elements + done);
            let starts = [0, 1].map(|side| entries[side] % cuts[side].per_window);
            // As far as both windows reach.
            let count = (elements - done).min(cuts[0].per_window - starts[0]).min(cuts[1].per_window - starts[1]);
            let window = |side: usize, slot: &Slot| {
                self.memory.stream(slot.buffer).all()[(entries[side] / cuts[side].per_window) as usize].clone()
            };
            let mut buffers = vec![window(0, a), window(1, b)];
            buffers.dedup();
            let args = [count, starts[0], starts[1]].map(|arg| arg as u32);
            let group = kernel::bind(&self.gpu, &pipelines, &self.commands, args.len(), &buffers);
            self.commands.reserve(self.commands.block_bytes(args.len()))?;
            let offset = self.commands.push_args(args.into_iter());
            let mut pass = self.commands.pass(false, false);
            pass.set_pipeline(pipelines.get(Entry::Main));
            pass.set_bind_group(0, &group, &[offset]);
            kernel::dispatch(&self.gpu, &mut pass, args[0].div_ceil(THREADS));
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

    fn read_kept(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.rest()?;
        self.gpu.download(self.kept.as_ref().expect("a copy has been kept"), bytes, &self.commands)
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
