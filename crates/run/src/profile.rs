//! Why a kernel takes its time: how near it comes to the device's limits, and what else stands out.

mod cache;
mod limits;
mod remarks;
pub(crate) mod work;

use std::fmt;

pub use self::limits::{Limits, measure_devices};
pub use self::remarks::Remark;
pub(crate) use self::remarks::add_remarks;
use crate::report::{KernelReport, Report};

/// The time of a launch, in milliseconds, below which most of it is the cost of launching.
const LEAST_MS: f64 = 0.015;

/// A launch with fewer bytes and fewer operations than this cannot keep any device busy.
const LEAST_WORK: f64 = 65536.0;

/// A share above this is more than an error of measurement.
const BEYOND_LIMIT: f64 = 1.05;

/// However steady the repeats, a smaller part of a time than this is noise.
const LEAST_CHANGE: f64 = 0.03;

/// The spread of a time that was not repeated often enough to have one, as a part of it.
const ASSUMED_SPREAD: f64 = 0.25;

/// One of the two things that a device can do only so fast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Of memory. Reports call it `copy`, after the program that measures it.
    Bandwidth,
    Arithmetic,
}

impl Limit {
    /// The name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bandwidth => "copy",
            Self::Arithmetic => "arithmetic",
        }
    }

    /// So many bytes or operations a second, as in `3.0 TB/s`.
    pub fn rate(self, per_second: f64) -> String {
        let steps = [999.5e3, 999.5e6, 999.5e9].iter().filter(|&&bound| per_second >= bound).count();
        let value = per_second / [1e3, 1e6, 1e9, 1e12][steps];
        let unit = if self == Self::Bandwidth { "B" } else { "op" };
        format!("{value:.0$} {1}{unit}/s", usize::from(value < 9.95), ["k", "M", "G", "T"][steps])
    }
}

/// How near a kernel comes to a limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Utilisation {
    pub limit: Limit,
    /// Bytes or operations.
    pub per_second: f64,
    /// 1 is the limit.
    pub share: f64,
}

impl Utilisation {
    /// As in `3.0 TB/s`.
    pub fn rate(&self) -> String {
        self.limit.rate(self.per_second)
    }

    /// As in `98% of copy`.
    pub fn share_of_limit(&self) -> String {
        let cached = if self.limit == Limit::Bandwidth && self.share > BEYOND_LIMIT { ", from cache" } else { "" };
        let percent = self.share * 100.0;
        let percent = if percent < 0.5 { "<1".into() } else { format!("{percent:.0}") };
        format!("{percent}% of {}{cached}", self.limit.name())
    }
}

impl fmt::Display for Utilisation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} · {}", self.rate(), self.share_of_limit())
    }
}

impl KernelReport {
    /// Whether its time is that of its work, rather than that of being launched.
    pub(crate) fn is_measurable(&self) -> bool {
        let slight = (self.bytes as f64) < LEAST_WORK && self.operations.is_some_and(|count| count < LEAST_WORK);
        self.launches > 0 && !slight && self.ms / self.launches as f64 >= LEAST_MS
    }
}

impl Report {
    /// How near a kernel comes to each limit for which its work is known.
    pub fn utilisations(&self, kernel: &KernelReport) -> Vec<Utilisation> {
        if !kernel.is_measurable() {
            return Vec::new();
        }
        let Some(limits) = self.limits else { return Vec::new() };
        let utilisation = |limit, amount: f64, most: f64| {
            let per_second = amount * kernel.launches as f64 / kernel.ms * 1e3;
            Utilisation { limit, per_second, share: per_second / most }
        };
        let arithmetic =
            kernel.operations.map(|count| utilisation(Limit::Arithmetic, count, limits.operations_per_second));
        [utilisation(Limit::Bandwidth, kernel.bytes as f64, limits.bytes_per_second)]
            .into_iter()
            .chain(arithmetic)
            .collect()
    }

    /// The same for the nearer limit.
    pub fn utilisation(&self, kernel: &KernelReport) -> Option<Utilisation> {
        self.utilisations(kernel).into_iter().max_by(|a, b| a.share.total_cmp(&b.share))
    }

    /// By what part a kernel's time has grown since an earlier run, if the two compare and it is more than noise.
    pub fn change(&self, kernel: &KernelReport, (earlier, old): (&Self, &KernelReport)) -> Option<f64> {
        let alike = (&self.device, &self.sizes, self.guarded) == (&earlier.device, &earlier.sizes, earlier.guarded)
            && (kernel.launches, kernel.clock) == (old.launches, old.clock);
        let spread = |it: &KernelReport| it.spread_ms.unwrap_or(it.ms * ASSUMED_SPREAD);
        let noise = (spread(kernel) + spread(old)).max(old.ms * LEAST_CHANGE);
        let telling = (kernel.is_measurable() || old.is_measurable()) && (kernel.ms - old.ms).abs() > noise;
        (alike && telling && old.ms > 0.0).then(|| kernel.ms / old.ms - 1.0)
    }
}

#[cfg(test)]
mod tests {
    use cgis_exec::Clock;
    use cgis_ir::{Id, Span};

    use super::*;

    /// A kernel that moves 800 MB.
    fn kernel(ms: f64, operations: Option<f64>, spread_ms: Option<f64>) -> KernelReport {
        let id = Id::new(0);
        let span = Span { file: Id::new(0), start: 0, end: 0 };
        let name = String::new();
        let clock = Clock::Gpu;
        let bytes = 800_000_000;
        let remarks = Vec::new();
        KernelReport {
            id,
            span,
            name,
            at: Default::default(),
            launches: 1,
            ms,
            spread_ms,
            clock,
            bytes,
            operations,
            remarks,
            schedule: None,
        }
    }

    #[test]
    fn the_nearer_limit_is_shown() {
        let limits = Some(Limits { bytes_per_second: 3e12, operations_per_second: 60e12 });
        let report = Report { limits, ..Report::default() };
        let shown = |ms, operations| report.utilisation(&kernel(ms, operations, None)).map(|it| it.to_string());
        assert_eq!(shown(0.27, Some(1e8)).unwrap(), "3.0 TB/s · 99% of copy");
        assert_eq!(shown(2.0, Some(9e10)).unwrap(), "45 Top/s · 75% of arithmetic");
        assert_eq!(shown(2.0, None).unwrap(), "400 GB/s · 13% of copy");
        assert_eq!(shown(0.2, None).unwrap(), "4.0 TB/s · 133% of copy, from cache");
        assert_eq!(shown(0.005, None), None);
    }

    #[test]
    fn a_change_must_pass_the_noise_of_like_runs() {
        let report = Report::default();
        let other = Report { sizes: vec![("N".into(), 2)], ..Report::default() };
        let change =
            |ms, spread, earlier| report.change(&kernel(ms, None, spread), (earlier, &kernel(8.0, None, spread)));
        assert_eq!(change(10.0, Some(0.5), &report), Some(0.25));
        assert_eq!(change(10.0, Some(1.5), &report), None);
        assert_eq!(change(8.1, Some(0.0), &report), None);
        assert_eq!([change(10.0, None, &report), change(2.0, None, &report)], [None, Some(-0.75)]);
        assert_eq!(change(10.0, Some(0.5), &other), None);
    }
}
