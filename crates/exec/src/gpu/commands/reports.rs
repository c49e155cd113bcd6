//! Waiting for a batch, and taking in its timestamps, its status and its verdicts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cgis_ir::KernelId;
use cgis_wgsl::status;

use super::{Commands, STATUS_START};
use crate::gpu::stopwatch::Record;
use crate::timings::ms_since;
use crate::{Clock, Error, ErrorKind, Result};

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
            let result = self.gpu.device.poll(if spins { wgpu::PollType::Poll } else { wait });
            self.gpu.check()?;
            match result {
                _ if mapped.load(Ordering::Acquire) => return Ok(()),
                Ok(_) | Err(wgpu::PollError::Timeout) => self.watch.check(&self.plan.program)?,
                Err(error) => {
                    return Err(Error::new(ErrorKind::Device, format!("cannot wait for the device: {error}")));
                }
            }
        }
    }

    /// Waits for the oldest batch, and takes in its report.
    pub(super) fn retire(&mut self) -> Result<()> {
        let Some(batch) = self.in_flight.front() else { return Ok(()) };
        // Nothing says how far the device is, so name the likeliest kernel to hold it up.
        let suspicion = |&kernel: &KernelId| {
            (self.plan.kernel(kernel).cost.may_run_long(), self.stopwatch.expected_ms(kernel).to_bits())
        };
        if let Some(kernel) = batch.launches.iter().rev().map(|launch| launch.kernel).max_by_key(suspicion) {
            self.watch.set_running(kernel);
        }
        self.wait(&batch.index, &batch.mapped)?;
        let Some(mut batch) = self.in_flight.pop_front() else { return Ok(()) };
        let wall_ms = ms_since(batch.submitted);
        let words: Vec<u32> = bytemuck::cast_slice(&batch.report.get_mapped_range(..).map_err(unreadable)?).to_vec();
        batch.report.unmap();
        self.spare_reports.push(batch.report);
        let (stamps, rest) = words.split_at(STATUS_START as usize / 4);
        let (&halt, stamps) = stamps.split_last().expect("a report has the halt buffer");
        if batch.guess != 0 && halt == 0 {
            self.guesses.verdicts.right = batch.guess;
        } else if batch.guess != 0 {
            self.guesses.verdicts.wrong = Some(halt);
            batch.launches.iter_mut().for_each(|launch| launch.is_skipped = launch.guess >= halt);
        }
        let (status, scalars) = rest.split_at(self.last_status.len());
        self.last_status.copy_from_slice(status);
        self.last_scalars = bytemuck::cast_slice(scalars).to_vec();
        self.account(&batch.launches, stamps, wall_ms);
        match status[status::CUT].checked_sub(1) {
            None => Ok(()),
            Some(kernel) => {
                let kernel = &self.plan.program.kernels[KernelId::new(kernel as usize)];
                let message = format!("the driver ({}) cut a loop of `{}` short", self.gpu.driver, kernel.name);
                let help = "old versions of Mesa's software driver stop a thread after 65,535 rounds; use a GPU or a newer Mesa";
                Err(Error::new(ErrorKind::Device, message).help(help).at(kernel.span))
            }
        }
    }

    /// Adds a batch's launches to the timings.
    fn account(&mut self, launches: &[Record], stamps: &[u32], wall_ms: f64) {
        let stamp = |index: usize| u64::from(stamps[2 * index]) | u64::from(stamps[2 * index + 1]) << 32;
        let spans: Vec<&[Record]> = launches.chunk_by(|a, b| a.span == b.span).collect();
        let ends = |span: &[Record]| (stamp(2 * span[0].span), stamp(2 * span[0].span + 1));
        if spans.iter().map(|span| ends(span)).any(|(start, end)| start == 0 || end <= start) {
            self.stamps = None;
        }
        let ms_per_tick = f64::from(self.gpu.queue.get_timestamp_period()) / 1e6;
        for (index, span) in spans.iter().enumerate() {
            let (start, end) = ends(span);
            let (times, clock) = if self.stamps.is_some() {
                (
                    [end - start, start.saturating_sub(self.last_stamp)].map(|ticks| ticks as f64 * ms_per_tick),
                    Clock::Gpu,
                )
            } else {
                ([wall_ms * span.len() as f64 / launches.len() as f64, 0.0], Clock::Wall)
            };
            (self.last_stamp, self.last_ms) = (end, times[0]);
            // A guarded launch is the last of its batch, and is repeated if it spent its budget.
            self.stopwatch.add(span, times, clock, index + 1 == spans.len() && self.last_status[status::SPENT] != 0);
        }
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if let Some(batch) = self.in_flight.back() {
            let wait = wgpu::PollType::Wait { submission_index: batch.index.clone(), timeout: Some(5 * POLL_INTERVAL) };
            if self.gpu.device.poll(wait).is_err() {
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

/// The error for a buffer that could not be mapped.
pub(in crate::gpu) fn unreadable(error: wgpu::MapRangeError) -> Error {
    Error::new(ErrorKind::Device, format!("cannot reach the device's memory: {error}"))
}
