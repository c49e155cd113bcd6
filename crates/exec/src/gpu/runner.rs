//! One run on a wgpu device.
//!
//! The session asks for launches one at a time. On their way to the [commands](super::commands), they may be held back to be
//! [merged](merging), carry a [guess](speculation) of a loop's test, or be tried under loop [guards](guards).

mod exchange;
mod guards;
mod merging;
mod speculation;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_ir::{BufferId, KernelId, SlotId, StmtKind, walk};
use cgis_opt::schedule::Schedule;
use cgis_opt::{Action, Merges, Plan, ScalarSlotId, Work};
use cgis_wgsl::gate::{Halt, Transfer};
use cgis_wgsl::log::LogLayout;
use cgis_wgsl::status;
use rustc_hash::FxHashMap;

use self::guards::Budget;
use self::merging::Merging;
use super::commands::{Commands, Timing};
use super::gates::{self, Gate};
use super::kernel::{Compiled, Guess, Inputs};
use super::memory::{Memory, Windows};
use super::schedules::{UsedSchedule, UsedSchedules};
use super::slices::SLICE_MS;
use super::sort::CompiledSort;
use super::stopwatch::Origin;
use super::undo::{LoggedLaunch, UndoLog};
use super::{Gpu, limits, log};
use crate::engine::{Engine, Launcher, Speculative};
use crate::log::Log;
use crate::timings::ms_since;
use crate::{Error, Result, Store, Timings, Watch};

/// One launch that a session asks for.
#[derive(Clone, Copy)]
struct Launch<'a> {
    kernel: KernelId,
    extents: Option<&'a [u32]>,
    scalars: &'a [u8],
    launcher: Launcher,
}

/// A kernel is compiled once with loop guards and once without, as each is needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Version {
    Plain(KernelId),
    Guarded(KernelId),
}

/// The wgpu side of a session.
pub(crate) struct Runner {
    gpu: Arc<Gpu>,
    plan: Arc<Plan>,
    commands: Commands,
    memory: Memory,
    compiled: FxHashMap<Version, Compiled>,
    sorts: FxHashMap<KernelId, CompiledSort>,
    merging: Merging,
    gates: BTreeMap<KernelId, Gate>,
    /// The last guess, until a command checks it.
    held_guess: Option<Guess>,
    used: UsedSchedules,
    patience: Option<Duration>,
    /// By kernel, the budget that was last enough.
    budgets: Vec<Budget>,
    /// The kernels whose launches are repeats of ones that have been short, so that a watchdog is no reason to guard them.
    known_short: BTreeSet<KernelId>,
    undo_log: UndoLog,
    /// The layout of what the last launch has logged, until that is taken.
    log: Option<LogLayout>,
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
        let merges = Merges::of(&plan, gpu.target(None));
        let mut used = UsedSchedules::default();
        for (kernel, obstacle) in &merges.obstacles {
            used.note_refusal(&plan, *kernel, std::slice::from_ref(obstacle));
        }
        let mut runner = Self {
            memory: Memory::new(gpu.clone(), &plan)?,
            commands: Commands::new(gpu.clone(), plan.clone(), status_words)?,
            compiled: FxHashMap::default(),
            sorts: FxHashMap::default(),
            merging: Merging::new(merges),
            gates: gates::gates(&gpu, &plan),
            held_guess: None,
            used,
            patience: None,
            budgets: vec![Budget::default(); plan.kernels.len()],
            known_short: BTreeSet::new(),
            undo_log: UndoLog::default(),
            log: None,
            kept: None,
            executing: false,
            gpu,
            plan,
        };
        runner.reset(&runner.plan.layout.buffers.ids().collect::<Vec<_>>())?;
        Ok(runner)
    }

    /// Which version of a kernel to run.
    fn version(&self, kernel: KernelId) -> Version {
        if self.is_guarded(kernel) { Version::Guarded(kernel) } else { Version::Plain(kernel) }
    }

    /// Notes that a launch is about to be added, and says how it counts.
    fn next_origin(&mut self, launcher: Launcher) -> Origin {
        let follows_control = std::mem::replace(&mut self.executing, launcher == Launcher::Control);
        Origin { launcher, follows_control }
    }

    /// Gets the device ready for compiling a kernel, and returns when the time for that began.
    fn begin_compiling(&mut self, kernel: KernelId) -> Result<Instant> {
        self.commands.drain()?;
        self.commands.watch.set_running(kernel);
        self.executing = false;
        let start = Instant::now();
        self.commands.examine_device().map_err(|error| error.at(self.plan.program.kernels[kernel].span))?;
        Ok(start)
    }

    /// Runs one kernel by itself.
    fn launch_alone(&mut self, launch: Launch) -> Result<()> {
        let Launch { kernel, extents, scalars, .. } = launch;
        if let Some(extents) = extents {
            limits::check_positions(&self.plan, kernel, extents)?;
        }
        self.compile(kernel)?;
        let outcome = if self.is_guarded(kernel) { self.launch_guarded(launch) } else { self.attempt(launch) };
        outcome.inspect_err(|_| self.undo_log.discard())?;
        let noted = || LoggedLaunch { kernel, extents: extents.map(<[u32]>::to_vec), scalars: scalars.to_vec() };
        self.undo_log.note(&self.plan.kernel(kernel).effects, self.commands.stopwatch.expected_ms(kernel), noted);
        Ok(())
    }

    /// Gets ready for work other than a launch, which comes after all launches so far, and cannot be undone with them.
    fn interrupt(&mut self) -> Result<()> {
        self.release()?;
        self.undo_log.discard();
        Ok(())
    }

    /// Adds one launch of a compiled kernel.
    fn attempt(&mut self, launch: Launch) -> Result<()> {
        let check = self.compiled.get(&self.version(launch.kernel)).and_then(|compiled| compiled.halt.check());
        let guess = self.pass_guess_to(check)?;
        self.encode_launch(launch, guess.as_ref())
    }

    /// The same, where the launch checks `guess` and no other is held.
    fn encode_launch(&mut self, launch: Launch, guess: Option<&Guess>) -> Result<()> {
        let Launch { kernel, extents, scalars, launcher } = launch;
        let inputs = Inputs { extents, scalars, budget: self.budgets[kernel.index()].iterations, guess };
        let version = self.version(kernel);
        let origin = self.next_origin(launcher);
        let mut timing = self.commands.begin_launch(kernel, origin)?;
        if self.is_guarded(kernel) {
            timing = Timing::Whole;
        }
        if let Some(sort) = self.sorts.get_mut(&kernel) {
            self.used.note_sort(kernel);
            sort.encode(&self.gpu, timing, &mut self.memory, &mut self.commands)?;
            return self.commands.end_launch(&[kernel], origin);
        }
        let compiled = self.compiled.get_mut(&version).expect("a kernel is compiled before it is launched");
        self.used.note(&self.plan, kernel, &compiled.schedule);
        if self.plan.kernel(kernel).effects.logs {
            log::clear(*self.log.insert(compiled.shader.log), &self.memory, &mut self.commands);
        }
        compiled.encode(&self.gpu, &self.plan, inputs, timing, &mut self.memory, &mut self.commands)?;
        self.commands.end_launch(&[kernel], origin)
    }

    /// Waits for the device, so that a transfer can follow. The time until the next launch is no part of the execution.
    fn rest(&mut self) -> Result<()> {
        self.release()?;
        self.executing = false;
        self.commands.drain()
    }
}

impl Engine for Runner {
    fn set_watch(&mut self, watch: Watch) {
        self.commands.watch = watch;
    }

    fn set_guard(&mut self, patience: Option<Duration>) {
        self.undo_log.discard();
        self.used.forget_launches();
        self.patience = patience;
        self.known_short.clear();
    }

    fn expect_repeats(&mut self) {
        self.set_guard(None);
        let is_short = |&kernel: &KernelId| self.commands.stopwatch.longest_ms(kernel) < SLICE_MS;
        self.known_short = self.plan.program.kernels.ids().filter(is_short).collect();
    }

    fn is_guarded(&self, kernel: KernelId) -> bool {
        let fears_watchdog = self.gpu.has_watchdog && !self.known_short.contains(&kernel);
        (self.patience.is_some() || fears_watchdog) && self.plan.kernel(kernel).cost.may_run_long()
    }

    fn schedules(&self) -> Vec<UsedSchedule> {
        self.used.all()
    }

    fn as_speculative(&mut self) -> Option<&mut dyn Speculative> {
        Some(self)
    }

    fn compile(&mut self, kernel: KernelId) -> Result<()> {
        let version = self.version(kernel);
        if self.compiled.contains_key(&version) || self.sorts.contains_key(&kernel) {
            return Ok(());
        }
        let start = self.begin_compiling(kernel)?;
        let at_kernel = |error: Error| error.at(self.plan.program.kernels[kernel].span);
        let gate = if self.is_guarded(kernel) { None } else { self.gates.get(&kernel).copied() };
        if let Work::Sort(sort) = &self.plan.kernel(kernel).work {
            let compiled = CompiledSort::new(
                &self.gpu,
                &self.plan,
                kernel,
                sort,
                if gate.is_some() { Halt::Read } else { Halt::Unbound },
                &mut self.memory,
                &mut self.commands,
            );
            self.sorts.insert(kernel, compiled.map_err(at_kernel)?);
        } else {
            let target = if self.is_guarded(kernel) { self.gpu.guarded_target() } else { self.gpu.target(gate) };
            let schedule = Schedule::propose(&self.plan, self.plan.kernel(kernel), target);
            let compiled =
                Compiled::new(&self.gpu, &self.plan, kernel, schedule, gate, &mut self.memory, &mut self.commands);
            self.compiled.insert(version, compiled.map_err(at_kernel)?);
        }
        self.commands.stopwatch.timings.compile_ms += ms_since(start);
        Ok(())
    }

    fn launch(&mut self, kernel: KernelId, extents: Option<&[u32]>, scalars: &[u8], launcher: Launcher) -> Result<()> {
        let action = Action::Launch(kernel);
        if launcher == Launcher::Control && self.merging.takes(action) {
            self.merging.hold(action, scalars);
            return self.send_finished_patterns();
        }
        self.release()?;
        self.launch_alone(Launch { kernel, extents, scalars, launcher })
    }

    fn take_log(&mut self) -> Result<Log> {
        let layout = self.log.take().expect("a kernel that logs has been launched");
        log::take(&self.gpu, &self.plan, layout, &self.memory, &mut self.commands)
    }

    fn clear(&mut self, buffer: BufferId) -> Result<()> {
        self.release_if(|effects| effects.buffers.iter().any(|used| used.buffer == buffer))?;
        self.undo_log.discard();
        self.before_transfer(Transfer::Clear)?;
        self.memory.stream(buffer).clear(&mut self.commands);
        Ok(())
    }

    fn write_scalars(&mut self, start: usize, bytes: &[u8]) -> Result<()> {
        let plan = self.plan.clone();
        let is_set =
            |&slot: &ScalarSlotId| (start..start + bytes.len()).contains(&plan.scalars.slots[slot].bytes.start);
        self.release_if(|effects| effects.scalars_read.iter().chain(&effects.scalars_written).any(is_set))?;
        self.undo_log.discard();
        self.before_transfer(Transfer::Set)?;
        self.commands.write_scalars(start, bytes)
    }

    fn read_scalars(&mut self) -> Result<Vec<u8>> {
        self.release()?;
        self.commands.drain()?;
        Ok(self.commands.last_scalars.clone())
    }

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.interrupt()?;
        self.rest()?;
        self.gpu.upload(self.memory.stream(buffer), bytes, &mut self.commands)
    }

    fn read(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        self.rest()?;
        self.gpu.download(self.memory.stream(buffer), bytes, &mut self.commands)
    }

    fn swap_buffers(&mut self, a: BufferId, b: BufferId) {
        if self.merging.takes(Action::Swap(a, b)) {
            return self.merging.hold(Action::Swap(a, b), &[]);
        }
        self.undo_log.discard();
        self.memory.swap(a, b);
    }

    fn swap_leaves(&mut self, a: SlotId, b: SlotId) -> Result<()> {
        self.interrupt()?;
        self.exchange_leaves(a, b)
    }

    fn keep(&mut self, buffer: BufferId) -> Result<()> {
        self.release()?;
        self.before_transfer(Transfer::Copy)?;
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
        self.gpu.download(self.kept.as_ref().expect("a copy has been kept"), bytes, &mut self.commands)
    }

    fn take(&mut self, buffer: BufferId) -> Store {
        self.release_or_postpone();
        self.undo_log.discard();
        self.executing = false;
        Store::Gpu(self.memory.stream(buffer).clone())
    }

    fn put(&mut self, buffer: BufferId, store: Store) {
        self.release_or_postpone();
        self.undo_log.discard();
        let Store::Gpu(memory) = store else { panic!("a GPU was given the CPU's memory") };
        self.memory.put(buffer, memory);
    }

    fn move_home(&mut self, buffer: BufferId, home: &Windows) -> Result<()> {
        self.interrupt()?;
        self.memory.move_home(buffer, home, &mut self.commands)
    }

    fn flush(&mut self) -> Result<()> {
        self.interrupt()?;
        self.commands.submit()
    }

    fn reset(&mut self, buffers: &[BufferId]) -> Result<()> {
        self.interrupt()?;
        self.executing = false;
        self.memory.clear(buffers, &mut self.commands);
        self.commands.submit()
    }

    fn finish(&mut self) -> Result<Timings> {
        self.interrupt()?;
        self.rest()?;
        Ok(self.commands.stopwatch.take())
    }
}
