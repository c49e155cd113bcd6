//! The times of a batch's spans: from the device's timestamps where those work, and otherwise from the host's clock.
//!
//! A batch resolves its own timestamps. On macOS 26 that mostly gives zeros or old values, but resolving them again after
//! the batch has finished works. So each batch in flight has a range of queries to itself. If that fails too, the commands
//! go over to the host's clock, and wait for each span.

use std::ops::Range;

use cgis_wgsl::status;
use wgpu::BufferUsages as Usages;

use super::reports::{map, take_words};
use super::{Batch, Commands, MAX_BATCH_SPANS, MAX_IN_FLIGHT, STAMP_BYTES, Timing};
use crate::gpu::Gpu;
use crate::gpu::stopwatch::SpanTime;
use crate::{Clock, Result};

/// The queries of one batch, and those of all batches that can be under way.
const BATCH_QUERIES: u32 = 2 * MAX_BATCH_SPANS as u32;
const ALL_QUERIES: u32 = BATCH_QUERIES * (MAX_IN_FLIGHT as u32 + 1);
/// How often an empty batch is timed to find what a round trip costs.
const ROUND_TRIPS: usize = 4;

/// A device's timestamp queries.
pub(super) struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    /// The first query of the batch that is being put together.
    first: u32,
    /// The first and the last stamp of the last batch.
    earliest: u64,
    latest: u64,
}

impl Timestamps {
    /// The queries for one run, if the device offers any.
    pub(super) fn new(gpu: &Gpu) -> Result<Option<Self>> {
        if !gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Ok(None);
        }
        let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: ALL_QUERIES };
        let queries = gpu.device.create_query_set(&queries);
        let resolved = gpu.buffer(STAMP_BYTES, Usages::QUERY_RESOLVE | Usages::COPY_SRC)?;
        Ok(Some(Self { queries, resolved, first: 0, earliest: 0, latest: 0 }))
    }

    /// What a pass writes that has this part in the span with this number.
    pub(super) fn writes(&self, span: usize, timing: Timing) -> wgpu::ComputePassTimestampWrites<'_> {
        let start = self.first + 2 * span as u32;
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: timing.starts_span().then_some(start),
            end_of_pass_write_index: timing.ends_span().then_some(start + 1),
        }
    }

    /// Ends a batch with so many spans, and returns its queries.
    pub(super) fn end_batch(&mut self, spans: usize) -> Range<u32> {
        let queries = self.first..self.first + 2 * spans as u32;
        self.first = (self.first + BATCH_QUERIES) % ALL_QUERIES;
        queries
    }

    /// Adds the commands that put the stamps of some queries at the start of a report.
    pub(super) fn resolve(&self, queries: Range<u32>, encoder: &mut wgpu::CommandEncoder, report: &wgpu::Buffer) {
        if !queries.is_empty() {
            encoder.resolve_query_set(&self.queries, queries.clone(), &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, report, 0, 8 * queries.len() as u64);
        }
    }

    /// The times of so many spans from the start of a report, unless a stamp is missing, old or out of order.
    fn read(&mut self, words: &[u32], spans: usize, ms_per_tick: f64) -> Option<Vec<SpanTime>> {
        let stamps: Vec<u64> = bytemuck::pod_collect_to_vec(&words[..4 * spans]);
        let (pairs, _) = stamps.as_chunks::<2>();
        // Metal marks a failed sample with the greatest number.
        if pairs.iter().any(|&[start, end]| start <= self.earliest || end <= start || end == u64::MAX) {
            return None;
        }
        let mut times = Vec::new();
        for &[start, end] in pairs {
            let pause = start.saturating_sub(self.latest);
            times.push(SpanTime { ms: (end - start) as f64 * ms_per_tick, pause_ms: pause as f64 * ms_per_tick });
            self.latest = end;
        }
        self.earliest = pairs[0][0];
        Some(times)
    }
}

impl Commands {
    /// Times an empty span. If that shows the timestamps to be useless, it does so before a launch depends on them.
    pub(super) fn try_timestamps(&mut self) -> Result<()> {
        self.pass(Timing::Whole);
        self.drain()?;
        if self.stamps.is_none() {
            let mut quickest = f64::INFINITY;
            for _ in 0..ROUND_TRIPS {
                self.pass(Timing::Whole);
                self.drain()?;
                quickest = quickest.min(self.last_span.ms);
            }
            self.round_trip_ms = quickest;
        }
        Ok(())
    }

    /// Adds the launches of a finished batch to the timings. `words` is its report.
    pub(super) fn take_in_times(&mut self, batch: &Batch, words: &[u32], wall_ms: f64) -> Result<()> {
        if batch.spans == 0 {
            return Ok(());
        }
        let on_device = self.device_times(batch, words)?;
        // Without timestamps, a batch has a single span, unless they have only just failed.
        let busy_ms = (wall_ms - self.round_trip_ms).max(wall_ms / 10.0);
        let on_host = SpanTime { ms: busy_ms / batch.spans as f64, pause_ms: 0.0 };
        let (times, clock) = match on_device {
            Some(times) => (times, Clock::Gpu),
            None => (vec![on_host; batch.spans], Clock::Wall),
        };
        self.last_span = times[batch.spans - 1];
        let mut spans = batch.launches.chunk_by(|a, b| a.span == b.span).peekable();
        while let Some(span) = spans.next() {
            let time = times[span[0].span].plus(span[0].slices);
            self.last_ms = time.ms;
            // A guarded launch is the last of its batch, and is repeated if it spent its budget.
            let is_repeated = spans.peek().is_none() && self.last_status[status::SPENT] != 0;
            if !is_repeated {
                self.stopwatch.add(span, time, clock);
            }
        }
        Ok(())
    }

    /// The times of a finished batch's spans, as long as timestamps work.
    fn device_times(&mut self, batch: &Batch, words: &[u32]) -> Result<Option<Vec<SpanTime>>> {
        let Some(stamps) = &mut self.stamps else { return Ok(None) };
        let ms_per_tick = f64::from(self.gpu.queue.get_timestamp_period()) / 1e6;
        if let Some(times) = stamps.read(words, batch.spans, ms_per_tick) {
            return Ok(Some(times));
        }
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        stamps.resolve(batch.queries.clone(), &mut encoder, &batch.report);
        let index = self.gpu.queue.submit([encoder.finish()]);
        self.wait(&index, &map(&batch.report, wgpu::MapMode::Read, batch.report.size()))?;
        let words = take_words(&batch.report)?;
        let times = self.stamps.as_mut().and_then(|stamps| stamps.read(&words, batch.spans, ms_per_tick));
        if times.is_none() {
            self.stamps = None;
        }
        Ok(times)
    }
}
