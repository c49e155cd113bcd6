//! Launches whose loops draw on a budget, and that are undone and tried again when a thread spends it.

use std::time::Duration;

use cgis_ir::KernelId;
use cgis_wgsl::status;

use super::{Launch, Runner};
use crate::engine::Engine;
use crate::gpu::kernel::Inputs;
use crate::{Error, ErrorKind, Result};

/// The rounds that a guarded thread may run at first. With a round number, its first would hand in an empty tally.
pub(super) const FIRST_BUDGET: u32 = (1 << 14) - 1;
/// The most that a budget grows from one attempt to the next.
const MAX_GROWTH: f64 = 16.0;
/// Another attempt is not worth its time unless the budget can grow by this much.
const MIN_GROWTH: f64 = 1.5;
/// The part of the remaining time that an attempt may be expected to take.
const TIME_SHARE: f64 = 0.75;

impl Runner {
    /// Launches a guarded kernel. While a thread spends its budget, undoes the launch and tries a larger one.
    pub(super) fn launch_guarded(&mut self, launch: Launch, mut patience: Duration) -> Result<()> {
        let (plan, kernel) = (self.plan.clone(), launch.kernel);
        let effects = &plan.kernel(kernel).effects;
        for buffer in self.checkpoint.cover(effects) {
            self.memory.back_up(buffer, &mut self.commands);
        }
        let mut old_scalars = None;
        if !effects.scalars_written.is_empty() {
            self.commands.encoder();
            old_scalars = Some(self.read_scalars()?);
        }
        // What an earlier attempt has shown to be the loop at fault.
        let mut suspect: Option<Error> = None;
        loop {
            if let Err(error) = self.attempt(launch).and_then(|()| self.commands.drain()) {
                // The attempt may still be running. What it reports must not count against the next launch.
                self.commands.clear_status_from(0);
                self.budgets[kernel.index()] = FIRST_BUDGET;
                return Err(suspect.filter(|_| error.kind == ErrorKind::Timeout).unwrap_or(error));
            }
            if self.commands.last_status[status::SPENT] == 0 {
                let operations = status::operations(&self.commands.last_status);
                *self.commands.stopwatch.timings.kernels[kernel.index()].operations.get_or_insert(0) += operations;
                self.commands.clear_status_from(status::CARRIES);
                return Ok(());
            }
            self.commands.clear_status_from(0);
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
            if let Some(bytes) = &old_scalars {
                self.commands.write_scalars(0, bytes)?;
            }
            self.undo(kernel)?;
        }
    }

    /// Brings the streams back to what they were before an attempt at `spent`. What runs again for that is neither timed
    /// nor counted.
    fn undo(&mut self, spent: KernelId) -> Result<()> {
        for buffer in self.checkpoint.buffers() {
            self.memory.restore(buffer, &mut self.commands);
        }
        for noted in self.checkpoint.launches() {
            let budget = self.budgets[noted.kernel.index()].max(self.budgets[spent.index()]);
            let inputs = Inputs { extents: noted.extents.as_deref(), scalars: &noted.scalars, budget, guess: None };
            let key = self.key(noted.kernel);
            let compiled = self.compiled.get_mut(&key).expect("a kernel that has run is compiled");
            self.commands.reserve_span()?;
            compiled.encode(&self.gpu, &self.plan, (inputs, true), &mut self.memory, &mut self.commands)?;
        }
        self.commands.clear_status_from(status::CARRIES);
        self.commands.drain()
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
}
