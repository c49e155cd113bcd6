//! Launches whose loops draw on a budget, and that are undone and tried again when a thread spends it.
//!
//! The budget grows from one attempt to the next, as far as the run's time allows. On a GPU with a watchdog it also has to
//! leave each [slice](crate::gpu::slices) short. If even one workgroup would take too long there, the kernel gets the
//! smallest workgroups, and if those take too long as well, it cannot run on this device.

use std::time::Duration;

use cgis_ir::{KernelId, Span};
use cgis_opt::schedule::Schedule;
use cgis_wgsl::status;

use super::{Launch, Runner, Version};
use crate::engine::Engine;
use crate::gpu::commands::Timing;
use crate::gpu::kernel::{Compiled, Inputs};
use crate::gpu::slices::Remedy;
use crate::{Error, ErrorKind, Result};

/// The iterations that a guarded thread may run at first. With a round number, its first would hand in an empty tally.
const FIRST_BUDGET: u32 = (1 << 14) - 1;
/// The least that a watchdog lowers a budget to.
const MIN_BUDGET: u32 = 15;
/// The most that a budget grows from one attempt to the next.
const MAX_GROWTH: f64 = 16.0;
/// Another attempt is not worth its time unless the budget can grow by this much.
const MIN_GROWTH: f64 = 1.5;
/// The part of the remaining time that an attempt may be expected to take.
const TIME_SHARE: f64 = 0.75;
/// Slices are sized for a budget that every thread spends. So it is lowered, by the second factor, after a sliced launch
/// that has taken so many times less than that would.
const WASTEFUL: f64 = 16.0;
const LOWERING: u32 = 4;
/// After a budget has been spent, it is not lowered for so many launches.
const SETTLING_LAUNCHES: u32 = 64;

/// The iterations that each thread of a kernel may run. The copies of an unrolled loop's body count as one.
#[derive(Clone, Copy, Default)]
pub(super) struct Budget {
    /// Zero before the first launch.
    pub(super) iterations: u32,
    /// The launches that have to succeed before it may be lowered.
    settling: u32,
}

/// The loop that was running when a budget was spent.
struct LongLoop {
    span: Span,
    iterations: u64,
}

impl Runner {
    /// Launches a guarded kernel. While a thread spends its budget, undoes the launch and tries a larger one.
    pub(super) fn launch_guarded(&mut self, launch: Launch) -> Result<()> {
        let kernel = launch.kernel;
        if self.budgets[kernel.index()].iterations == 0 {
            self.budgets[kernel.index()].iterations = self.first_budget(kernel);
        }
        self.attempt_until_enough(launch).inspect_err(|_| {
            // The attempt may still be running. What it reports must not count against the next launch.
            self.commands.clear_status_from(0);
            self.budgets[kernel.index()] = Budget::default();
            if self.guarded(kernel).is_narrow {
                self.compiled.remove(&Version::Guarded(kernel));
            }
        })
    }

    fn attempt_until_enough(&mut self, launch: Launch) -> Result<()> {
        let plan = self.plan.clone();
        let kernel = launch.kernel;
        let name = &plan.program.kernels[kernel].name;
        let effects = &plan.kernel(kernel).effects;
        for buffer in self.undo_log.cover(effects) {
            self.memory.back_up(buffer, &mut self.commands);
        }
        let mut old_scalars = None;
        if !effects.scalars_written.is_empty() {
            self.commands.encoder();
            old_scalars = Some(self.read_scalars()?);
        }
        let mut patience = self.patience.unwrap_or(Duration::MAX);
        // What an earlier attempt has shown to be the loop at fault.
        let mut suspect: Option<Error> = None;
        loop {
            if let Err(error) = self.attempt(launch).and_then(|()| self.commands.drain()) {
                return Err(suspect.filter(|_| error.kind == ErrorKind::Timeout).unwrap_or(error));
            }
            if self.commands.last_status[status::SPENT] == 0 {
                let operations = status::operations(&self.commands.last_status);
                *self.commands.stopwatch.timings.kernels[kernel.index()].operations.get_or_insert(0) += operations;
                self.commands.clear_status_from(status::CARRIES);
                self.lower_wasteful_budget(kernel);
                return Ok(());
            }
            self.commands.clear_status_from(0);
            let long_loop = self.long_loop(kernel);
            let endless = Error::endless(name, long_loop.iterations, long_loop.span);
            let launch_ms = self.commands.last_ms;
            let took = Duration::from_secs_f64(launch_ms / 1e3);
            patience = patience.saturating_sub(took).min(self.commands.watch.remaining().unwrap_or(Duration::MAX));
            let mut growth = (TIME_SHARE * patience.div_duration_f64(took)).min(MAX_GROWTH);
            let budget = self.budgets[kernel.index()].iterations;
            if growth < MIN_GROWTH || budget == u32::MAX {
                return Err(endless);
            }
            suspect = Some(endless);

            let compiled = self.guarded(kernel);
            let is_narrow = compiled.is_narrow;
            let mut needs_narrowing = false;
            match compiled.slicing.as_mut().map(|slicing| slicing.slicer.remedy(launch_ms, is_narrow)) {
                None => {}
                Some(Remedy::Grow(most)) => growth = growth.min(most),
                Some(Remedy::TryAgain) => growth = 1.0,
                Some(Remedy::None) if is_narrow => return Err(self.too_long_for_watchdog(kernel, &long_loop)),
                Some(Remedy::None) => {
                    growth = 1.0;
                    needs_narrowing = true;
                }
            }
            let iterations = (f64::from(budget) * growth).ceil() as u32;
            self.budgets[kernel.index()] = Budget { iterations, settling: SETTLING_LAUNCHES };
            self.executing = false;
            if let Some(bytes) = &old_scalars {
                self.commands.write_scalars(0, bytes)?;
            }
            self.undo(kernel)?;
            if needs_narrowing {
                self.narrow(kernel)?;
            }
        }
    }

    fn guarded(&mut self, kernel: KernelId) -> &mut Compiled {
        self.compiled.get_mut(&Version::Guarded(kernel)).expect("a kernel is compiled before it is launched")
    }

    /// The usual first budget, or a smaller one with which a workgroup fits a slice.
    fn first_budget(&mut self, kernel: KernelId) -> u32 {
        let compiled = self.guarded(kernel);
        let mut budget = FIRST_BUDGET;
        while budget > MIN_BUDGET && !compiled.fits_a_workgroup_in_a_slice(budget) {
            budget /= 2;
        }
        budget
    }

    /// Lowers a budget that has been enough, if it makes for far more slices than the launch has needed.
    fn lower_wasteful_budget(&mut self, kernel: KernelId) {
        let launch_ms = self.commands.last_ms;
        let estimate_ms = self.guarded(kernel).slicing.as_ref().and_then(|it| it.slicer.sliced_estimate_ms());
        let is_wasteful = estimate_ms.is_some_and(|most| most > WASTEFUL * launch_ms);
        let budget = &mut self.budgets[kernel.index()];
        if budget.settling > 0 {
            budget.settling -= 1;
        } else if is_wasteful {
            budget.iterations = (budget.iterations / LOWERING).max(MIN_BUDGET);
            // The launches so far could not be run again with less.
            self.undo_log.discard();
        }
    }

    /// Compiles a kernel again, with the smallest workgroups.
    fn narrow(&mut self, kernel: KernelId) -> Result<()> {
        let schedule = Schedule::narrow(&self.plan, self.plan.kernel(kernel), self.gpu.guarded_target());
        let mut narrow =
            Compiled::new(&self.gpu, &self.plan, kernel, schedule, None, &mut self.memory, &mut self.commands)?;
        narrow.is_narrow = true;
        if let (Some(new), Some(old)) = (&mut narrow.slicing, &self.guarded(kernel).slicing) {
            new.slicer.start = old.slicer.start;
        }
        self.used.forget_launch(kernel);
        self.compiled.insert(Version::Guarded(kernel), narrow);
        Ok(())
    }

    /// Brings the streams back to what they were before an attempt at `spent`. What runs again for that is neither timed
    /// nor counted.
    fn undo(&mut self, spent: KernelId) -> Result<()> {
        for buffer in self.undo_log.buffers() {
            self.memory.restore(buffer, &mut self.commands);
        }
        for noted in self.undo_log.launches() {
            let budget = self.budgets[noted.kernel.index()].iterations.max(self.budgets[spent.index()].iterations);
            let inputs = Inputs { extents: noted.extents.as_deref(), scalars: &noted.scalars, budget, guess: None };
            let version = self.version(noted.kernel);
            let compiled = self.compiled.get_mut(&version).expect("a kernel that has run is compiled");
            self.commands.reserve_span()?;
            compiled.encode(&self.gpu, &self.plan, inputs, Timing::Shared, &mut self.memory, &mut self.commands)?;
        }
        self.commands.clear_status_from(status::CARRIES);
        self.commands.drain()
    }

    /// Of the loops that were running when a budget was spent, the longest, and an open-ended one before any of a fixed
    /// length.
    fn long_loop(&self, kernel: KernelId) -> LongLoop {
        let guarded = &self.compiled[&Version::Guarded(kernel)].shader.guarded_loops;
        let loops = guarded.iter().zip(&self.commands.last_status[status::ITERATIONS..]);
        // The last draw that a loop has counted is the one that failed.
        let loops =
            loops.map(|(guarded, draws)| (guarded, u64::from(draws.saturating_sub(1)) * u64::from(guarded.copies)));
        let longest = loops.max_by_key(|&(guarded, iterations)| (guarded.is_open_ended && iterations > 0, iterations));
        let (guarded, iterations) = longest.expect("a kernel that spends a budget has a guarded loop");
        let span = self.plan.program.sources.statement(guarded.statement.0, guarded.statement.1);
        LongLoop { span, iterations }
    }

    fn too_long_for_watchdog(&self, kernel: KernelId, LongLoop { span, iterations }: &LongLoop) -> Error {
        let name = &self.plan.program.kernels[kernel].name;
        let device = &self.gpu.info.name;
        let message = format!(
            "one position of `{name}` would keep {device} busy until the system resets it: this loop was still running \
             after {iterations} iterations"
        );
        let help = "check that its condition becomes false; if it does, spread its work over more positions or several \
                    launches, or use the `cpu` back end";
        Error::new(ErrorKind::Limit, message).help(help).at(*span)
    }
}
