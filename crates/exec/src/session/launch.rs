//! Launching one kernel: on the host or on the device, over the positions that it has now.

use std::time::Instant;

use cgis_ir::KernelId;
use cgis_opt::analysis::SlotUse;
use cgis_opt::positions::{self, Bound, MAX_POSITIONS};
use cgis_opt::{Kernel, Output, Work};

use super::Session;
use crate::engine::Launcher;
use crate::log::{Line, Log};
use crate::timings::ms_since;
use crate::{Clock, Error, ErrorKind, Probes, Result};

impl Session {
    /// The positions that a launch of `kernel` would have now. An axis is 0 if nothing would run.
    pub fn extents(&mut self, id: KernelId) -> Result<Vec<u32>> {
        let plan = self.plan.clone();
        let Some(bounds) = &plan.kernel(id).bounds else { return Ok(plan.kernel(id).domain(&plan)) };
        let mut extents = Vec::new();
        for &bound in bounds {
            let value = match bound {
                Bound::Known(value) => value,
                Bound::Scalar(slot) => self.scalars.read_int(&plan.scalars, slot, &mut *self.engine)?,
            };
            extents.push(value.max(0).cast_unsigned());
        }
        if positions::count(&extents) > MAX_POSITIONS {
            let product = extents.iter().map(u32::to_string).collect::<Vec<_>>().join(" × ");
            let message = format!("these counters have {product} positions, but the limit is {MAX_POSITIONS}");
            let error = Error::new(ErrorKind::Limit, message).help("use smaller bounds, or a loop around the `forall`");
            return Err(error.at(plan.program.kernels[id].span));
        }
        Ok(extents)
    }

    /// Launches a kernel: on the host if that has all its inputs, and else on the device.
    pub(super) fn run(&mut self, id: KernelId, launcher: Launcher) -> Result<()> {
        let plan = self.plan.clone();
        let kernel = plan.kernel(id);
        self.watch.set_running(id);
        self.watch.check(&plan.program)?;
        let start = Instant::now();
        if kernel.probes == Probes::default()
            && let Some(log) = self.scalars.evaluate(&plan, id)
        {
            let ms = ms_since(start);
            self.host_times[id.index()].add(ms, Clock::Wall);
            if launcher == Launcher::Control {
                self.host_exe_ms += ms;
            }
            return self.keep_log(log, &[]);
        }
        let counted = kernel.bounds.as_ref().map(|_| self.extents(id)).transpose()?;
        if let Some(extents) = &counted {
            let count = positions::count(extents);
            let time = &mut self.host_times[id.index()];
            *time.positions.get_or_insert(0) += count;
            if count == 0 {
                time.launches += 1;
                self.run_over_nothing(kernel);
                return Ok(());
            }
        }
        self.prepare_data(kernel)?;
        self.engine.launch(id, counted.as_deref(), &self.scalars.bytes, launcher)?;
        if kernel.effects.logs {
            let log = self.engine.take_log()?;
            self.keep_log(log, &counted.unwrap_or_else(|| kernel.domain(&plan)))?;
        }
        Ok(())
    }

    /// Gets the scalars and the buffers of a kernel ready for its launch on the device.
    pub(super) fn prepare_data(&mut self, kernel: &Kernel) -> Result<()> {
        self.scalars.before_launch(&self.plan.scalars, &kernel.effects, &mut *self.engine)?;
        for used in &kernel.effects.buffers {
            if used.is_replaced && !used.any(SlotUse::is_read) {
                self.uncleared.remove(&used.buffer);
            }
            self.clear_if_due(used.buffer)?;
            if used.is_written() {
                self.save_picture(used.buffer)?;
            }
        }
        Ok(())
    }

    /// Does what a kernel over counters does without any positions: a fold gives zero.
    fn run_over_nothing(&mut self, kernel: &Kernel) {
        let Work::Fold(fold) = &kernel.work else { return };
        for &output in &fold.outputs {
            let Output::Scalar(slot) = output else { unreachable!("a fold over counters goes into a scalar") };
            self.scalars.clear(&self.plan.scalars, slot);
        }
    }

    /// Keeps the lines of a launch with these extents, and fails if an assertion did.
    fn keep_log(&mut self, Log { records, count, failure }: Log, extents: &[u32]) -> Result<()> {
        self.printed.add(&self.plan, extents, records, count);
        let Some(record) = failure else { return Ok(()) };
        let line = self.failed_assertion.insert(Line::new(&self.plan, extents, &record));
        Err(Error::new(ErrorKind::Assert, "an assertion failed").at(line.span))
    }
}
