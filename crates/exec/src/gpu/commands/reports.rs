//! Waiting for a batch, and taking in its receipt, its timestamps, its status and its verdicts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cgis_ir::KernelId;
use cgis_wgsl::status;

use super::receipts::Receipt;
use super::{Batch, Commands, HALT_START, PASSES_START, SERIAL_START, STATUS_START};
use crate::gpu::failure::Failure;
use crate::timings::ms_since;
use crate::{Error, ErrorKind, Result};

/// How often a wait looks at the watch.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long a wait for a GPU asks without sleeping. Being woken takes as long as a short kernel.
const SPIN_TIME: Duration = Duration::from_micros(300);

impl Commands {
    /// Waits for a submit, and for the mapping that was asked for after it.
    pub(in crate::gpu) fn wait(&self, index: &Option<wgpu::SubmissionIndex>, mapped: &AtomicBool) -> Result<()> {
        let start = Instant::now();
        loop {
            let wait = wgpu::PollType::Wait { submission_index: index.clone(), timeout: Some(POLL_INTERVAL) };
            let spins = !self.gpu.info.software && start.elapsed() < SPIN_TIME;
            let result = self.gpu.poll(if spins { wgpu::PollType::Poll } else { wait });
            self.check()?;
            match result {
                _ if mapped.load(Ordering::Acquire) => return Ok(()),
                Ok(_) | Err(wgpu::PollError::Timeout) => self.watch.check(&self.plan.program)?,
                Err(error) => {
                    return Err(Error::new(ErrorKind::Device, format!("cannot wait for the device: {error}")));
                }
            }
        }
    }

    /// Fails if wgpu has reported an error, or the device has failed. The latter names the kernel that was running.
    pub(super) fn check(&self) -> Result<()> {
        let Some(failure) = self.gpu.failure() else { return self.gpu.check() };
        let error = self.gpu.error_for(failure);
        let suspect = self.in_flight.front().and_then(|batch| self.suspect(batch)).or(self.watch.running());
        let Some(kernel) = suspect.and_then(|it| self.plan.program.kernels.values().get(it.index())) else {
            return Err(error);
        };
        Err(Error { message: format!("{} while it ran `{}`", error.message, kernel.name), ..error }.at(kernel.span))
    }

    /// The likeliest kernel to hold up a batch. Nothing says how far the device is.
    fn suspect(&self, batch: &Batch) -> Option<KernelId> {
        let suspicion = |&kernel: &KernelId| {
            (self.plan.kernel(kernel).cost.may_run_long(), self.stopwatch.expected_ms(kernel).to_bits())
        };
        batch.launches.iter().rev().map(|launch| launch.kernel).max_by_key(suspicion)
    }

    /// Waits for the oldest batch, and takes in its report.
    pub(super) fn retire(&mut self) -> Result<()> {
        let Some(batch) = self.in_flight.front() else { return Ok(()) };
        if let Some(kernel) = self.suspect(batch) {
            self.watch.set_running(kernel);
        }
        self.wait(&batch.index, &batch.mapped)?;
        let mut batch = self.in_flight.pop_front().expect("a batch has been waited for");
        let wall_ms = ms_since(batch.submitted);
        let words = take_words(&batch.report)?;
        let word = |byte: u64| words[byte as usize / 4];
        if batch.receipt != (Receipt { serial: word(SERIAL_START), passes: word(PASSES_START) }) {
            self.gpu.fail(Failure::DroppedWork);
            self.in_flight.clear();
            return self.check();
        }

        let halt = word(HALT_START);
        if batch.guess != 0 && halt == 0 {
            self.guesses.verdicts.right = batch.guess;
        } else if batch.guess != 0 {
            self.guesses.verdicts.wrong = Some(halt);
            batch.launches.iter_mut().for_each(|launch| launch.is_skipped = launch.guess >= halt);
        }
        let (status, scalars) = words[STATUS_START as usize / 4..].split_at(self.last_status.len());
        self.last_status.copy_from_slice(status);
        self.last_scalars = bytemuck::cast_slice(scalars).to_vec();
        self.take_in_times(&batch, &words, wall_ms)?;
        self.spare_reports.push(batch.report);
        match status[status::CUT].checked_sub(1) {
            None => Ok(()),
            Some(kernel) => {
                let kernel = &self.plan.program.kernels[KernelId::new(kernel as usize)];
                let message = format!("the driver ({}) cut a loop of `{}` short", self.gpu.driver, kernel.name);
                let help = "old versions of Mesa's software driver stop a thread after 65,535 iterations; use a GPU or a newer Mesa";
                Err(Error::new(ErrorKind::Device, message).help(help).at(kernel.span))
            }
        }
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if let Some(batch) = self.in_flight.back() {
            let wait = wgpu::PollType::Wait { submission_index: batch.index.clone(), timeout: Some(5 * POLL_INTERVAL) };
            if self.gpu.poll(wait).is_err() {
                self.gpu.abandon();
            }
        }
    }
}

/// Asks for the start of a buffer to be mapped. The flag is set once that has been tried.
pub(in crate::gpu) fn map(buffer: &wgpu::Buffer, mode: wgpu::MapMode, bytes: u64) -> Arc<AtomicBool> {
    let mapped = Arc::new(AtomicBool::new(false));
    let flag = mapped.clone();
    buffer.map_async(mode, ..bytes, move |_| flag.store(true, Ordering::Release));
    mapped
}

/// Reads a buffer that is mapped as a whole, and unmaps it.
pub(super) fn take_words(buffer: &wgpu::Buffer) -> Result<Vec<u32>> {
    let words = bytemuck::cast_slice(&buffer.get_mapped_range(..).map_err(unreadable)?).to_vec();
    buffer.unmap();
    Ok(words)
}

/// The error for a buffer that could not be mapped.
pub(in crate::gpu) fn unreadable(error: wgpu::MapRangeError) -> Error {
    Error::new(ErrorKind::Device, format!("cannot reach the device's memory: {error}"))
}
