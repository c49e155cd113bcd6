//! Batches of commands: putting them together, and submitting them.
//!
//! A submit costs far more than a short launch, so launches gather in a *batch* until it is long enough or the host needs a
//! result. Each batch ends by copying all that the host may want to know into one buffer, its *report*. The host goes on
//! with the next batches, and *retires* one, by waiting for its report, only when it is too far ahead.

mod guesses;
mod receipts;
mod reports;
mod timestamps;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use cgis_ir::KernelId;
use cgis_opt::Plan;
use wgpu::BufferUsages as Usages;

use self::guesses::Guesses;
use self::receipts::{PassCounter, Receipt};
pub(super) use self::reports::{map, unreadable};
use self::timestamps::Timestamps;
use super::stopwatch::{Origin, Record, SpanTime, Stopwatch};
use super::{Gpu, watchdog};
use crate::{Result, Watch};

/// The most timed spans in one submit. Far more make later submits slow.
const MAX_BATCH_SPANS: usize = 128;
/// The most launches in one submit. The device waits while the first is put together.
const MAX_BATCH_LAUNCHES: usize = 512;
/// A batch is submitted once it is expected to take this long, so that a cancelled run leaves little work behind.
const MAX_BATCH_MS: f64 = 20.0;
/// The most batches that the device may be behind.
const MAX_IN_FLIGHT: usize = 3;
/// The room for one batch's uniform blocks.
pub(super) const ARGS_BYTES: usize = 256 << 10;
/// The bytes of a batch's timestamps, which come first in its report.
const STAMP_BYTES: u64 = MAX_BATCH_SPANS as u64 * 16;
/// Where the other parts of a report start. The scalars follow the status.
const HALT_START: u64 = STAMP_BYTES;
const SERIAL_START: u64 = HALT_START + 4;
const PASSES_START: u64 = SERIAL_START + 4;
const STATUS_START: u64 = PASSES_START + 4;
/// The bytes that even a slow GPU copies or clears in the time of one [slice](super::slices).
const SLICE_BYTES: f64 = 256e6;
/// The most scalars that are set from a uniform block. More take a submit.
const MAX_COPIED_SCALAR_BYTES: usize = 4 << 10;

/// The part that a compute pass has in a timed span.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timing {
    None,
    Start,
    End,
    Whole,
    /// It is a whole span, which the following launches may join.
    Shared,
}

impl Timing {
    fn starts_span(self) -> bool {
        matches!(self, Self::Start | Self::Whole | Self::Shared)
    }

    fn ends_span(self) -> bool {
        matches!(self, Self::End | Self::Whole | Self::Shared)
    }
}

/// Commands that the device has been given.
struct Batch {
    index: Option<wgpu::SubmissionIndex>,
    launches: Vec<Record>,
    /// The number of the last guess that it checks or depends on, or zero.
    guess: u32,
    spans: usize,
    /// Those of its timestamps.
    queries: Range<u32>,
    receipt: Receipt,
    /// Receives the timestamps, the halt buffer, the receipt, the status and the scalars.
    report: wgpu::Buffer,
    mapped: Arc<AtomicBool>,
    submitted: Instant,
}

/// The commands of one run.
pub(super) struct Commands {
    gpu: Arc<Gpu>,
    plan: Arc<Plan>,
    pub(super) watch: Watch,
    pub(super) stopwatch: Stopwatch,
    /// Holds the uniform blocks. Each submit overwrites it, in the queue's order.
    pub(super) args: wgpu::Buffer,
    pub(super) status: wgpu::Buffer,
    pub(super) scalars: wgpu::Buffer,
    /// Has the number of the first wrong guess, or zero.
    pub(super) halt: wgpu::Buffer,
    guesses: Guesses,
    /// The status and the scalars after the last finished batch, and the time of its last launch.
    pub(super) last_status: Vec<u32>,
    pub(super) last_scalars: Vec<u8>,
    pub(super) last_ms: f64,
    /// The time of its last span.
    last_span: SpanTime,
    /// That of the finished slices of the launch that is being put together.
    slices: SpanTime,
    /// As long as timestamps work.
    stamps: Option<Timestamps>,
    /// Without them, what an empty batch takes by the host's clock.
    round_trip_ms: f64,
    pass_counter: Option<PassCounter>,
    /// The last pass, until other commands follow it.
    open: Option<(wgpu::ComputePass<'static>, Timing)>,
    encoder: Option<wgpu::CommandEncoder>,
    pending_args: Vec<u32>,
    launches: Vec<Record>,
    /// Their number, where merged ones count as one.
    sent_launches: usize,
    /// The spans that have been started in this batch, and the time that it is expected to take.
    spans: usize,
    batch_ms: f64,
    /// The most time that it can take, as a fraction of what a watchdog allows.
    load: f64,
    in_flight: VecDeque<Batch>,
    spare_reports: Vec<wgpu::Buffer>,
}

impl Commands {
    pub(super) fn new(gpu: Arc<Gpu>, plan: Arc<Plan>, status_words: usize) -> Result<Self> {
        let storage = Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST;
        Ok(Self {
            watch: Watch::default(),
            stopwatch: Stopwatch::new(plan.kernels.len()),
            // The serial number of a receipt follows the blocks.
            args: gpu.buffer(ARGS_BYTES as u64 + 4, Usages::UNIFORM | Usages::COPY_SRC | Usages::COPY_DST)?,
            status: gpu.buffer(status_words as u64 * 4, storage)?,
            scalars: gpu.buffer(plan.scalars.bytes as u64, storage)?,
            halt: gpu.buffer(4, storage)?,
            guesses: Guesses::default(),
            last_status: vec![0; status_words],
            last_scalars: vec![0; plan.scalars.bytes],
            last_ms: 0.0,
            last_span: SpanTime::default(),
            slices: SpanTime::default(),
            stamps: Timestamps::new(&gpu)?,
            round_trip_ms: 0.0,
            pass_counter: None,
            open: None,
            encoder: None,
            sent_launches: 0,
            spans: 0,
            batch_ms: 0.0,
            load: 0.0,
            pending_args: Vec::new(),
            launches: Vec::new(),
            in_flight: VecDeque::new(),
            spare_reports: Vec::new(),
            gpu,
            plan,
        })
    }

    /// Finds out what has to be known of an idle device before the first kernel is compiled for it.
    pub(super) fn examine_device(&mut self) -> Result<()> {
        let gpu = self.gpu.clone();
        if gpu.is_distrusted && self.pass_counter.is_none() {
            self.pass_counter = Some(PassCounter::new(self)?);
            self.try_timestamps()?;
        }
        if gpu.has_watchdog && gpu.speed.get().is_none() {
            _ = gpu.speed.set(watchdog::measure_speed(&gpu, self)?);
        }
        Ok(())
    }

    /// Where commands go.
    pub(super) fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.end_pass();
        self.encoder.get_or_insert_with(|| self.gpu.device.create_command_encoder(&Default::default()))
    }

    /// The room that a uniform block of so many words takes.
    pub(super) fn block_bytes(&self, words: usize) -> usize {
        (words * 4).next_multiple_of(self.gpu.limits.min_uniform_buffer_offset_alignment as usize)
    }

    /// Makes sure that this batch has room for so many bytes of uniform blocks.
    pub(super) fn reserve(&mut self, bytes: usize) -> Result<()> {
        if self.pending_args.len() * 4 + bytes > ARGS_BYTES { self.submit() } else { Ok(()) }
    }

    /// Makes sure that this batch has room for one more span.
    pub(super) fn reserve_span(&mut self) -> Result<()> {
        if self.spans == MAX_BATCH_SPANS { self.submit() } else { Ok(()) }
    }

    /// Makes sure that this batch can take on so much, as a fraction of what a watchdog allows.
    pub(super) fn reserve_time(&mut self, load: f64) -> Result<()> {
        if self.load + load > 1.0 {
            self.end_batch()?;
        }
        self.load += load;
        Ok(())
    }

    /// Notes that this batch copies or clears a whole buffer.
    fn note_transfer(&mut self, buffer: &wgpu::Buffer) {
        self.load += buffer.size() as f64 / SLICE_BYTES;
    }

    /// Sets these words of the status to zero.
    pub(super) fn clear_status(&mut self, words: Range<usize>) {
        let status = self.status.clone();
        self.encoder().clear_buffer(&status, words.start as u64 * 4, Some(words.len() as u64 * 4));
    }

    /// The same from one word to the end.
    pub(super) fn clear_status_from(&mut self, first: usize) {
        self.clear_status(first..self.last_status.len());
    }

    /// Sets some of the scalars, after all commands so far.
    pub(super) fn write_scalars(&mut self, start: usize, bytes: &[u8]) -> Result<()> {
        let words = bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned::<u32>);
        if self.is_guessing() {
            self.set_scalars_by_shader(start, &words.collect::<Vec<_>>())?;
        } else if bytes.len() <= MAX_COPIED_SCALAR_BYTES {
            self.reserve(self.block_bytes(words.len()))?;
            let offset = self.push_args(words);
            let args = self.args.clone();
            let scalars = self.scalars.clone();
            self.encoder().copy_buffer_to_buffer(&args, offset.into(), &scalars, start as u64, bytes.len() as u64);
        } else {
            // A write takes effect before all commands that are not yet submitted.
            self.submit()?;
            self.gpu.queue.write_buffer(&self.scalars, start as u64, bytes);
        }
        Ok(())
    }

    /// Adds a uniform block, and returns its offset.
    pub(super) fn push_args(&mut self, words: impl Iterator<Item = u32>) -> u32 {
        let start = self.pending_args.len();
        self.pending_args.extend(words);
        self.pending_args.resize(self.block_bytes(self.pending_args.len()) / 4, 0);
        start as u32 * 4
    }

    /// Opens a compute pass. A shared one is the last launch's, if that is still open.
    pub(super) fn pass(&mut self, timing: Timing) -> &mut wgpu::ComputePass<'static> {
        if !(timing == Timing::Shared && self.has_shared_pass()) {
            self.spans += usize::from(timing.starts_span());
            self.encoder();
            let timestamp_writes = match &self.stamps {
                Some(stamps) if timing != Timing::None => Some(stamps.writes(self.spans - 1, timing)),
                Some(_) | None => None,
            };
            let encoder = self.encoder.as_mut().expect("an encoder has just been opened");
            let pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
            self.open = Some((pass.forget_lifetime(), timing));
        }
        &mut self.open.as_mut().expect("a pass is open").0
    }

    fn has_shared_pass(&self) -> bool {
        matches!(self.open, Some((_, Timing::Shared)))
    }

    fn end_pass(&mut self) {
        if let (Some((mut pass, _)), Some(counter)) = (self.open.take(), &mut self.pass_counter) {
            counter.count(&self.gpu, &mut pass);
        }
    }

    /// Starts a launch, and says what kind of span it gets. Without timestamps, it is timed by running it alone.
    pub(super) fn begin_launch(&mut self, kernel: KernelId, origin: Origin) -> Result<Timing> {
        let shares = self.stopwatch.start(kernel);
        self.slices = SpanTime::default();
        self.reserve_span()?;
        if !origin.follows_control {
            self.end_pass();
        }
        if self.stamps.is_none() && !(shares && self.has_shared_pass()) {
            self.drain()?;
        }
        Ok(if shares { Timing::Shared } else { Timing::Whole })
    }

    /// Waits for the slice of a launch that was just added as a span, and returns its time.
    pub(super) fn finish_slice(&mut self, kernel: KernelId) -> Result<f64> {
        self.watch.set_running(kernel);
        self.drain()?;
        self.watch.check(&self.plan.program)?;
        self.slices = self.slices.plus(self.last_span);
        Ok(self.last_span.ms)
    }

    /// Ends the launch whose commands were just added. It may do the work of several kernels.
    pub(super) fn end_launch(&mut self, kernels: &[KernelId], origin: Origin) -> Result<()> {
        let guess = self.guesses.latest;
        self.guesses.checked = guess;
        self.sent_launches += 1;
        for (index, &kernel) in kernels.iter().enumerate() {
            self.launches.push(Record {
                kernel,
                origin,
                span: self.spans - 1,
                guess,
                is_skipped: false,
                is_merged: index > 0,
                slices: std::mem::take(&mut self.slices),
            });
            self.batch_ms += self.stopwatch.expected_ms(kernel);
        }
        if self.stamps.is_none() && !self.has_shared_pass() {
            self.drain()
        } else if self.sent_launches >= MAX_BATCH_LAUNCHES || self.batch_ms >= MAX_BATCH_MS {
            self.end_batch()
        } else {
            Ok(())
        }
    }

    /// Submits a batch that is full. Without timestamps, only waiting for it tells its time.
    fn end_batch(&mut self) -> Result<()> {
        if self.stamps.is_none() { self.drain() } else { self.submit() }
    }

    /// Hands the commands so far to the device.
    pub(super) fn submit(&mut self) -> Result<()> {
        self.end_pass();
        let Some(mut encoder) = self.encoder.take() else { return Ok(()) };
        let status = self.status.size();
        let scalars = self.scalars.size();
        let report = match self.spare_reports.pop() {
            Some(report) => report,
            None => self.gpu.buffer(STATUS_START + status + scalars, Usages::MAP_READ | Usages::COPY_DST)?,
        };
        let launches = std::mem::take(&mut self.launches);
        let spans = std::mem::take(&mut self.spans);
        self.sent_launches = 0;
        self.batch_ms = 0.0;
        self.load = 0.0;
        let mut queries = 0..0;
        if let Some(stamps) = &mut self.stamps {
            queries = stamps.end_batch(spans);
            stamps.resolve(queries.clone(), &mut encoder, &report);
        }
        if self.is_guessing() {
            encoder.copy_buffer_to_buffer(&self.halt, 0, &report, HALT_START, 4);
        }
        encoder.copy_buffer_to_buffer(&self.status, 0, &report, STATUS_START, status);
        encoder.copy_buffer_to_buffer(&self.scalars, 0, &report, STATUS_START + status, scalars);
        let receipt = self.ask_for_receipt(&mut encoder, &report);
        self.gpu.queue.write_buffer(&self.args, 0, bytemuck::cast_slice(&self.pending_args));
        self.pending_args.clear();
        let commands = encoder.finish();
        self.check()?;
        let submitted = Instant::now();
        let index = self.gpu.queue.submit([commands]);
        let mapped = map(&report, wgpu::MapMode::Read, report.size());
        let guess = self.guesses.checked;
        self.in_flight.push_back(Batch { index, launches, guess, spans, queries, receipt, mapped, report, submitted });
        if self.in_flight.len() > MAX_IN_FLIGHT { self.retire() } else { self.check() }
    }

    /// Submits one copy between buffers. It is known to have happened only once the commands are drained.
    pub(super) fn submit_copy(
        &mut self,
        from: (&wgpu::Buffer, u64),
        to: (&wgpu::Buffer, u64),
        bytes: u64,
    ) -> Result<Option<wgpu::SubmissionIndex>> {
        self.encoder().copy_buffer_to_buffer(from.0, from.1, to.0, to.1, bytes);
        self.submit()?;
        Ok(self.in_flight.back().expect("a batch has just been submitted").index.clone())
    }

    /// The time that the launches since the last submit are expected to take.
    pub(super) fn unsent_ms(&self) -> f64 {
        self.batch_ms
    }

    /// Hands the commands so far to the device, and waits until only those are left.
    pub(super) fn submit_and_wait_for_earlier(&mut self) -> Result<()> {
        if self.stamps.is_none() {
            return self.drain();
        }
        self.submit()?;
        while self.in_flight.len() > 1 {
            self.retire()?;
        }
        Ok(())
    }

    /// Waits until the device has done everything so far.
    pub(super) fn drain(&mut self) -> Result<()> {
        self.submit()?;
        while !self.in_flight.is_empty() {
            self.retire()?;
        }
        Ok(())
    }
}
