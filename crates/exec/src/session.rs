//! One program with its data on one device.

mod calls;
mod code;
mod cursor;
mod interpreter;
mod launch;
mod probing;
mod rows;
mod scalars;
mod sharing;
mod speculation;
mod streams;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_ir::{Access, BufferId, KernelId, Program, ScalarView, StreamView};
use cgis_opt::{Plan, ScalarSlot};

use self::calls::Calls;
use self::code::Code;
pub use self::cursor::Cursor;
use self::scalars::Scalars;
pub use self::sharing::{Elements, Store};
use self::speculation::Speculation;
use self::streams::Picture;
use crate::engine::Engine;
use crate::engine::Launcher;
use crate::timings::ms_since;
use crate::{Clock, Device, KernelTime, Line, Printed, Result, Timings, Watch, control};

/// A program with its data, which starts as zeros and stays on the device between calls.
///
/// Calls return before the device is done unless they need a result, so an error can belong to an earlier call. After
/// an error the data is unspecified.
pub struct Session {
    plan: Arc<Plan>,
    engine: Box<dyn Engine>,
    watch: Watch,
    scalars: Scalars,
    picture: Picture,
    /// The buffers of local streams that count as zero. Each is cleared only if something needs that.
    uncleared: BTreeSet<BufferId>,
    printed: Printed,
    failed_assertion: Option<Line>,
    calls: Calls,
    speculation: Speculation,
    /// By kernel, the launches that the device did not get, and the positions of all those over counters.
    host_times: Vec<KernelTime>,
    /// The time that those took within CONTROL.
    host_exe_ms: f64,
    /// The time that optimising took, until it has been reported.
    optimise_ms: f64,
    code: Arc<Code>,
    /// Whether every execution reaches `show`, so that an earlier picture need not be kept.
    always_shows: bool,
}

impl Session {
    /// Starts a session. `sizes` has a value for each of the program's sizes, and satisfies its constraints. Both are
    /// [expanded](cgis_ir::expand).
    pub fn new(device: &Device, program: Arc<Program>, sizes: &[u32]) -> Result<Self> {
        let start = Instant::now();
        let plan = Arc::new(Plan::new(program, sizes));
        Ok(Self {
            optimise_ms: ms_since(start),
            always_shows: control::always_shows(&plan.program.control),
            engine: device.engine(plan.clone())?,
            watch: Watch::default(),
            scalars: Scalars::new(&plan.scalars),
            picture: Picture::None,
            uncleared: BTreeSet::new(),
            printed: Printed::default(),
            failed_assertion: None,
            calls: Calls::default(),
            speculation: Speculation::new(&plan),
            host_times: vec![KernelTime::default(); plan.kernels.len()],
            host_exe_ms: 0.0,
            code: Arc::new(Code::new(&plan.program)),
            plan,
        })
    }

    /// The program.
    pub fn program(&self) -> &Arc<Program> {
        &self.plan.program
    }

    /// The value of each size.
    pub fn sizes(&self) -> &[u32] {
        &self.plan.sizes
    }

    /// Its kernels, as they run.
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// Sets the deadline and the cancel flag.
    pub fn set_watch(&mut self, watch: Watch) {
        self.engine.set_watch(watch.clone());
        self.watch = watch;
    }

    /// Turns loop guards on or off. With guards, a launch whose loops cannot end within `patience`, or by the
    /// deadline, fails with a time-out at the loop, and leaves the device free. Results are the same, but kernels with
    /// such loops are slower. A GPU with a watchdog has guards in any case.
    pub fn set_guard(&mut self, patience: Option<Duration>) {
        self.engine.set_guard(patience);
    }

    /// Sets whether the CPU counts the operations of kernels whose code does not fix them. That slows those a little.
    pub fn set_counting(&mut self, counts: bool) {
        self.engine.set_counting(counts);
    }

    /// Whether the CPU interprets some map or fold that has been compiled.
    pub fn interprets(&mut self) -> bool {
        self.engine.as_cpu().is_some_and(|runner| runner.interprets())
    }

    /// Turns the guards off, for executions that repeat earlier ones from the same inputs. On a GPU with a watchdog, the
    /// kernels whose launches have been long keep theirs.
    pub fn expect_repeats(&mut self) {
        self.engine.expect_repeats();
    }

    /// Whether guards slow down any kernel now.
    pub fn is_guarded(&self) -> bool {
        self.plan.program.kernels.ids().any(|kernel| self.engine.is_guarded(kernel))
    }

    /// Compiles the kernels of CONTROL now, with or without guards as set, so that no launch has to.
    pub fn compile(&mut self) -> Result<()> {
        let plan = self.plan.clone();
        for kernel in control::device_launches(&plan) {
            self.watch.check(&plan.program)?;
            self.engine.compile(kernel)?;
        }
        Ok(())
    }

    /// Sets a scalar, or a field of one.
    ///
    /// # Panics
    /// If `bytes` is not as long as the type.
    pub fn write_scalar(&mut self, view: &ScalarView, bytes: &[u8]) -> Result<()> {
        self.scalars.set(&self.plan.scalars, view, bytes);
        Ok(())
    }

    /// The bytes of a scalar, or of a field of one.
    pub fn read_scalar(&mut self, view: &ScalarView) -> Result<Vec<u8>> {
        let layout = &self.plan.scalars;
        self.scalars.fetch(layout, layout.slot_ids(view), &mut *self.engine)?;
        Ok(self.scalars.get(layout, view))
    }

    /// The names of the leaves of declared scalars whose values only the device has.
    pub fn scalars_on_device(&self) -> Vec<String> {
        let is_declared = |slot: &ScalarSlot| self.plan.program.scalars[slot.scalar].access != Access::Hidden;
        let slots = self.plan.scalars.slots.iter();
        let slots = slots.filter(|&(id, slot)| is_declared(slot) && self.scalars.any_on_device(std::iter::once(id)));
        slots.map(|(_, slot)| slot.name.clone()).collect()
    }

    /// Makes that so for the leaves with these names.
    pub fn leave_on_device(&mut self, names: &[String]) -> Result<()> {
        let layout = &self.plan.scalars;
        let names: BTreeSet<&String> = names.iter().collect();
        let mut slots = layout.slots.iter().filter(|(_, slot)| names.contains(&slot.name));
        slots.try_for_each(|(id, _)| self.scalars.move_to_device(layout, id, &mut *self.engine))
    }

    /// Runs one kernel outside CONTROL, such as one that fills an input. It does not count towards `exe_ms`.
    pub fn launch(&mut self, kernel: KernelId) -> Result<()> {
        self.run(kernel, Launcher::Caller)
    }

    /// Executes CONTROL once.
    pub fn execute(&mut self) -> Result<()> {
        let mut cursor = self.begin()?;
        while cursor.step().is_some() {
            self.advance(&mut cursor)?;
        }
        Ok(())
    }

    /// Sets the data to zero, as at the start, to do a run again.
    ///
    /// If CONTROL changes none of the `inputs`, and the caller has `swapped` none, they stay as they are, and the
    /// result is true. That saves setting them again, which would also leave a GPU's cache full of writes for the first
    /// kernel to pay for.
    pub fn rewind(&mut self, inputs: &[&StreamView], swapped: &[&StreamView]) -> Result<bool> {
        let changed = control::changed_buffers(&self.plan, swapped);
        let layout = &self.plan.layout;
        let keeps = !inputs.iter().flat_map(|view| layout.slots(view)).any(|slot| changed.contains(&slot.buffer));
        let cleared: Vec<_> = layout.buffers.ids().filter(|buffer| !keeps || changed.contains(buffer)).collect();
        self.start_again(&cleared).map(|()| keeps)
    }

    /// Sets all data to zero.
    pub fn reset(&mut self) -> Result<()> {
        self.start_again(&self.plan.layout.buffers.ids().collect::<Vec<_>>())
    }

    fn start_again(&mut self, cleared: &[BufferId]) -> Result<()> {
        self.scalars = Scalars::new(&self.plan.scalars);
        self.picture = Picture::None;
        self.printed = Printed::default();
        self.engine.reset(cleared)
    }

    /// Waits for the device, and returns the times since the start or the last call of this.
    pub fn finish(&mut self) -> Result<Timings> {
        let mut timings = self.engine.finish()?;
        // The host's launches overlap the device's span, if there is one.
        timings.exe_ms = timings.exe_ms.max(std::mem::take(&mut self.host_exe_ms));
        timings.compile_ms += std::mem::take(&mut self.optimise_ms);
        for ((time, host), kernel) in
            timings.kernels.iter_mut().zip(&mut self.host_times).zip(self.plan.program.kernels.ids())
        {
            let host = std::mem::take(host);
            time.launches += host.launches;
            time.ms += host.ms;
            time.clock = if host.clock == Clock::Wall { Clock::Wall } else { time.clock };
            time.positions = host.positions;
            time.bytes = self.plan.traffic(kernel).needed;
        }
        timings.join_neighbours(&self.plan.program);
        timings.calls = self.calls.finish(&timings.kernels);
        Ok(timings)
    }

    /// How a GPU has run each kernel that it was given since guards were last set.
    pub fn schedules(&self) -> Vec<crate::UsedSchedule> {
        self.engine.schedules()
    }

    /// The lines that have been printed since the start, a rewind or the last call of this.
    pub fn take_printed(&mut self) -> Printed {
        std::mem::take(&mut self.printed)
    }

    /// What the last error of the kind [`crate::ErrorKind::Assert`] was about.
    pub fn failed_assertion(&self) -> Option<&Line> {
        self.failed_assertion.as_ref()
    }
}
