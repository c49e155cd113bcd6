//! The times of one run: whether they still hold for the text, and their wording for lenses, hints and hovers.

use std::sync::Arc;

use cgis_ide::{Baseline, File, Profile, Span, Staleness, TimedCall};
use cgis_run::{CallReport, KernelReport, Report, RunOptions, ScheduleReport};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::disk::DataFiles;
use crate::run::Job;
use crate::view::View;

/// A run that ended well, if not with the expected results.
pub(crate) struct Measured {
    pub(crate) report: Arc<Report>,
    /// The times that the same run had before.
    earlier: Option<Earlier>,
    pub(super) options: RunOptions,
    pub(super) baseline: Baseline,
    data_files: DataFiles,
    /// The last comparison with the text, and the revision that it holds for.
    compared: Mutex<Option<(u64, Staleness)>>,
}

/// The run before, as far as a later one compares itself with it.
struct Earlier {
    report: Arc<Report>,
    /// By the place of a call in the later run, that of the same call in this one.
    places: FxHashMap<Span, Span>,
}

impl Measured {
    pub(super) fn new(job: &Job, report: Arc<Report>, earlier: Option<&Self>) -> Self {
        let baseline = if report.profile() == Profile::Cpu { &job.cpu_baseline } else { &job.baseline };
        let earlier =
            earlier.map(|old| Earlier { report: old.report.clone(), places: baseline.old_spans(&old.baseline) });
        let options = job.options.clone();
        let baseline = baseline.clone();
        let data_files = job.data_files.clone();
        Self { report, earlier, options, baseline, data_files, compared: Mutex::default() }
    }

    /// The program's own file.
    pub(crate) fn file(&self) -> File {
        self.baseline.file()
    }

    /// What one call of steps cost, if it was reached.
    fn steps(&self, call: &TimedCall) -> Option<&CallReport> {
        self.report.calls.iter().find(|steps| steps.span == call.span)
    }

    /// What one call of a kernel cost.
    pub(crate) fn kernel(&self, call: &TimedCall) -> Option<&KernelReport> {
        self.report.kernels.iter().find(|kernel| kernel.span == call.span)
    }

    /// What a kernel's call cost in the run before, if it was reached.
    pub(crate) fn previous(&self, kernel: &KernelReport) -> Option<&KernelReport> {
        let Earlier { report, places } = self.earlier.as_ref()?;
        report.kernels.iter().find(|old| Some(&old.span) == places.get(&kernel.span) && old.launches > 0)
    }

    /// By what part its time has grown since then, if that is more than noise.
    pub(crate) fn change(&self, kernel: &KernelReport) -> Option<f64> {
        self.report.change(kernel, (&self.earlier.as_ref()?.report, self.previous(kernel)?))
    }

    /// Where the calls are now, and which times still hold. None does once the device, the fusion or a data file
    /// changes.
    pub(crate) fn staleness(&self, view: &View) -> Staleness {
        let mut staleness = self.compare_with_text(view);
        let now = &view.settings;
        let then = &self.options;
        if now.backend != then.backend
            || now.device != then.device
            || now.fuse != then.fuse
            || self.data_files.have_changed()
        {
            staleness.stale = true;
            staleness.calls.iter_mut().for_each(|call| call.stale = true);
        }
        staleness
    }

    fn compare_with_text(&self, view: &View) -> Staleness {
        if let Some((_, staleness)) = self.compared.lock().as_ref().filter(|(revision, _)| *revision == view.revision) {
            return staleness.clone();
        }
        let staleness = view.analysis.staleness(&self.baseline);
        *self.compared.lock() = Some((view.revision, staleness.clone()));
        staleness
    }

    /// The time and the device of a run that has just ended.
    pub(crate) fn fresh_total(&self) -> String {
        self.total(false)
    }

    /// The same at any later time, with a mark if it has gone stale.
    pub(crate) fn current_total(&self, view: &View) -> String {
        self.total(self.staleness(view).stale)
    }

    fn total(&self, stale: bool) -> String {
        let device = self.report.device.as_ref().map(|device| format!(" on {}", device.name)).unwrap_or_default();
        format!("{}{device}{}", milliseconds(self.report.time_ms.exe), self.caveats(stale, None))
    }

    /// One call's time, with the nearer limit, the change and the remarks in short.
    pub(crate) fn time_of(&self, call: &TimedCall) -> Option<String> {
        if let Some(steps) = self.steps(call) {
            let calls = if steps.calls > 1 { format!(" · {} calls", steps.calls) } else { String::new() };
            return Some(format!("{} in all{calls}{}", milliseconds(steps.ms), self.caveats(call.stale, None)));
        }
        let kernel = self.kernel(call)?;
        let mut parts = vec![time(kernel)];
        parts.extend(self.report.utilisation(kernel).map(|utilisation| utilisation.to_string()));
        parts.extend(self.change(kernel).map(trend));
        parts.extend(kernel.remarks.iter().map(|remark| remark.code.label().into()));
        Some(parts.join(" · ") + &self.caveats(call.stale, Some(kernel)))
    }

    /// The same at length, and how it came about.
    pub(crate) fn explanation_of(&self, call: &TimedCall) -> Option<String> {
        if self.steps(call).is_some() {
            let meaning = "This is the time of all kernels that ran within the call.";
            return Some(format!("{}\n{meaning}\n{}", self.time_of(call)?, self.background(call.stale)));
        }
        let kernel = self.kernel(call)?;
        let mut lines = vec![time(kernel) + &self.caveats(call.stale, Some(kernel))];
        let utilisations = self.report.utilisations(kernel);
        lines.extend(utilisations.iter().map(ToString::to_string));
        if !utilisations.is_empty()
            && let Some(limits) = self.report.limits
        {
            if kernel.operations.is_none() {
                lines.push("Its operations depend on its data, and were not counted.".into());
            }
            lines.push(format!("Limits: {limits}"));
        }
        let changed = self.change(kernel).zip(self.previous(kernel));
        lines
            .extend(changed.map(|(change, old)| format!("{} than the {} before", trend(change), milliseconds(old.ms))));
        let schedule = kernel.schedule.iter().flat_map(ScheduleReport::lines);
        lines.extend(schedule.map(|line| format!("Schedule: {line}")));
        lines.extend(kernel.remarks.iter().map(|remark| format!("Remark: {}", remark.message)));
        lines.push(self.background(call.stale));
        Some(lines.join("\n"))
    }

    /// How the times came about.
    pub(crate) fn background(&self, stale: bool) -> String {
        let Report { run, repeats, device, sizes, generated, .. } = &*self.report;
        let sizes: Vec<String> = sizes.iter().map(|(name, size)| format!("{name} = {size}")).collect();
        let lines = [
            stale.then(|| "A change since the run may have changed this time.".to_owned()),
            run.as_ref().map(|name| format!("Run: {name}")),
            device.as_ref().map(|device| format!("Device: {}", device.name)),
            (!sizes.is_empty()).then(|| format!("Sizes: {}", sizes.join(", "))),
            (!generated.is_empty()).then(|| format!("Made up: {}", generated.join(", "))),
            Some(match repeats {
                _ if self.report.is_of_play => "The median of a play's latest steps.".into(),
                2.. => format!("The median of {repeats} warm runs."),
                _ => "A single run.".into(),
            }),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    /// All that a reader must know not to misread a time, in parentheses.
    fn caveats(&self, stale: bool, kernel: Option<&KernelReport>) -> String {
        let launches = kernel.map_or(1, |kernel| kernel.launches);
        let caveats = [
            (true, self.report.profile().name()),
            (stale, "stale"),
            (self.report.is_of_play, "one step"),
            (launches > 1, &format!("{launches} launches")),
            (!self.report.generated.is_empty(), "made-up inputs"),
            (self.report.device.as_ref().is_some_and(|device| device.software), "software driver"),
            (kernel.is_some_and(|kernel| self.report.lacks_timestamps(kernel)), "wall time"),
        ];
        let caveats: Vec<&str> = caveats.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect();
        format!(" ({})", caveats.join(", "))
    }
}

/// A kernel's time, if it has one.
fn time(kernel: &KernelReport) -> String {
    if kernel.launches == 0 { "not reached".into() } else { milliseconds(kernel.ms) }
}

/// A time with two or three digits that count.
fn milliseconds(ms: f64) -> String {
    let decimals = [100.0, 10.0, 0.1, 0.01].into_iter().take_while(|&bound| ms < bound).count();
    format!("{ms:.decimals$} ms")
}

/// A time's growth by so large a part, as in `12% slower` and `3.1× faster`.
fn trend(change: f64) -> String {
    let (word, factor) = if change > 0.0 { ("slower", 1.0 + change) } else { ("faster", 1.0 / (1.0 + change)) };
    if factor >= 2.0 { format!("{factor:.1}× {word}") } else { format!("{:.0}% {word}", change.abs() * 100.0) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_keep_two_or_three_digits() {
        let shown = [1234.5, 12.34, 1.234, 0.4216, 0.0112, 0.00512].map(super::milliseconds);
        assert_eq!(shown, ["1234 ms", "12.3 ms", "1.23 ms", "0.42 ms", "0.011 ms", "0.0051 ms"]);
    }

    #[test]
    fn a_large_change_is_a_factor() {
        let shown = [0.12, -0.2, 2.1, -0.75].map(super::trend);
        assert_eq!(shown, ["12% slower", "20% faster", "3.1× slower", "4.0× faster"]);
    }
}
