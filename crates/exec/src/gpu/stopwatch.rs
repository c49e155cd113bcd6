//! Which launches are timed alone, and what each kernel's share is where several are timed together.
//!
//! Timestamps around a launch cost several times as much as a short launch does. So once a kernel has shown itself to
//! be short, its launches run in *spans* with one pair of timestamps each. A span's time is shared out in proportion to
//! what its kernels last took alone.

use cgis_ir::KernelId;

use crate::engine::Launcher;
use crate::timings::Clock;
use crate::{KernelTime, Timings};

/// What a kernel is expected to take before it has been timed.
const UNKNOWN_MS: f64 = 2.5;
/// The most that a short launch takes.
const SHORT_MS: f64 = 0.1;
/// So many launches of each kernel are timed alone at first. A later run starts with at least one.
const FIRST_ALONE: u64 = 8;
/// After those, one launch in so many is.
const SAMPLE_INTERVAL: u64 = 512;
/// About what a launch takes that does nothing.
const SKIPPED_MS: f64 = 0.003;

/// What a span has taken, and the pause since the span before it.
#[derive(Clone, Copy, Default)]
pub(super) struct SpanTime {
    pub(super) ms: f64,
    pub(super) pause_ms: f64,
}

impl SpanTime {
    pub(super) fn plus(self, other: Self) -> Self {
        Self { ms: self.ms + other.ms, pause_ms: self.pause_ms + other.pause_ms }
    }
}

/// How a launch counts towards the time of an execution.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) launcher: Launcher,
    /// Whether it comes right after a launch of CONTROL, so that the pause between them is part of the execution.
    pub(super) follows_control: bool,
}

/// One launch in a batch.
pub(super) struct Record {
    pub(super) kernel: KernelId,
    pub(super) origin: Origin,
    /// Which of the batch's spans it is in.
    pub(super) span: usize,
    /// The number of the last guess that it depends on, or zero.
    pub(super) guess: u32,
    /// Whether it has done nothing, since a guess was wrong.
    pub(super) is_skipped: bool,
    /// Whether the device ran it as one with the launch before it.
    pub(super) is_merged: bool,
    /// The time of its slices in earlier batches.
    pub(super) slices: SpanTime,
}

#[derive(Clone, Copy)]
struct History {
    /// The launches of this run, finished or not, with some of earlier runs.
    started: u64,
    /// The time of the last launch, and of the last that was alone in its span.
    last_ms: f64,
    alone_ms: f64,
    longest_ms: f64,
}

/// The times of one session's launches.
pub(super) struct Stopwatch {
    pub(super) timings: Timings,
    /// By kernel.
    histories: Vec<History>,
}

impl Stopwatch {
    pub(super) fn new(kernels: usize) -> Self {
        Self {
            timings: Timings { kernels: vec![KernelTime::default(); kernels], ..Timings::default() },
            histories: vec![
                History { started: 0, last_ms: UNKNOWN_MS, alone_ms: UNKNOWN_MS, longest_ms: 0.0 };
                kernels
            ],
        }
    }

    /// Notes a launch, and says whether it may share a span.
    pub(super) fn start(&mut self, kernel: KernelId) -> bool {
        let history = &mut self.histories[kernel.index()];
        history.started += 1;
        history.last_ms < SHORT_MS && history.started > FIRST_ALONE && !history.started.is_multiple_of(SAMPLE_INTERVAL)
    }

    /// What the next launch of a kernel is likely to take.
    pub(super) fn expected_ms(&self, kernel: KernelId) -> f64 {
        self.histories[kernel.index()].last_ms
    }

    /// The longest that a launch of a kernel has taken.
    pub(super) fn longest_ms(&self, kernel: KernelId) -> f64 {
        self.histories[kernel.index()].longest_ms
    }

    /// Adds a span and its launches.
    pub(super) fn add(&mut self, span: &[Record], SpanTime { ms, pause_ms }: SpanTime, clock: Clock) {
        if !span[0].is_skipped && span[1..].iter().all(|launch| launch.is_merged) {
            for launch in span {
                self.histories[launch.kernel.index()].alone_ms = (ms / span.len() as f64).max(f64::MIN_POSITIVE);
            }
        }
        let weights: f64 = span.iter().map(|launch| self.weight(launch)).sum();
        for (index, launch) in span.iter().enumerate() {
            let share_ms = ms * (self.weight(launch) / weights);
            if !launch.is_skipped {
                let history = &mut self.histories[launch.kernel.index()];
                history.last_ms = share_ms;
                history.longest_ms = history.longest_ms.max(share_ms);
                self.timings.kernels[launch.kernel.index()].add(share_ms, clock);
            }
            if launch.origin.launcher == Launcher::Control {
                self.timings.exe_ms +=
                    share_ms + if index == 0 && launch.origin.follows_control { pause_ms } else { 0.0 };
            }
        }
    }

    /// About what a launch would have taken alone.
    fn weight(&self, launch: &Record) -> f64 {
        match (launch.is_skipped, launch.is_merged) {
            (false, _) => self.histories[launch.kernel.index()].alone_ms,
            (true, false) => SKIPPED_MS,
            (true, true) => 0.0,
        }
    }

    /// Hands over the times so far, and starts a new run.
    pub(super) fn take(&mut self) -> Timings {
        self.histories.iter_mut().for_each(|history| history.started = history.started.min(FIRST_ALONE - 1));
        std::mem::replace(&mut self.timings, Self::new(self.histories.len()).timings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launches(kernels: &[usize]) -> Vec<Record> {
        let record = |&kernel| Record {
            kernel: KernelId::new(kernel),
            origin: Origin { launcher: Launcher::Control, follows_control: true },
            span: 0,
            guess: 0,
            is_skipped: false,
            is_merged: false,
            slices: SpanTime::default(),
        };
        kernels.iter().map(record).collect()
    }

    #[test]
    fn a_span_is_shared_out_as_its_kernels_ran_alone() {
        let mut watch = Stopwatch::new(2);
        watch.add(&launches(&[0]), SpanTime { ms: 1.0, pause_ms: 0.0 }, Clock::Gpu);
        watch.add(&launches(&[1]), SpanTime { ms: 3.0, pause_ms: 0.5 }, Clock::Gpu);
        watch.add(&launches(&[0, 1, 0, 1]), SpanTime { ms: 4.0, pause_ms: 0.25 }, Clock::Gpu);
        let timings = watch.take();
        assert_eq!(
            timings.kernels.iter().map(|time| (time.launches, time.ms)).collect::<Vec<_>>(),
            [(3, 2.0), (3, 6.0)]
        );
        assert_eq!(timings.exe_ms, 8.75);
    }

    #[test]
    fn only_short_kernels_share_and_not_at_the_start_of_a_run() {
        let mut watch = Stopwatch::new(2);
        watch.add(&launches(&[0]), SpanTime { ms: 0.01, pause_ms: 0.0 }, Clock::Gpu);
        watch.add(&launches(&[1]), SpanTime { ms: 1.0, pause_ms: 0.0 }, Clock::Gpu);
        for expected in [991, 998] {
            let shared = [0, 1].map(|kernel| (0..1000).filter(|_| watch.start(KernelId::new(kernel))).count());
            assert_eq!(shared, [expected, 0]);
            watch.take();
        }
    }
}
