//! A run's times in words, for lenses, hints and hovers.

use cgis_ide::TimedCall;
use cgis_run::{KernelReport, Report, ScheduleReport};

use super::Measured;

impl Measured {
    /// The run's time and its device.
    pub(crate) fn total(&self, stale: bool) -> String {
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
        parts.extend(self.report.reach(kernel).map(|reach| reach.to_string()));
        parts.extend(self.change(kernel).map(trend));
        parts.extend(kernel.remarks.iter().map(|remark| remark.code.label().into()));
        Some(parts.join(" · ") + &self.caveats(call.stale, Some(kernel)))
    }

    /// The same at length, and how it came about.
    pub(crate) fn account_of(&self, call: &TimedCall) -> Option<String> {
        if self.steps(call).is_some() {
            let meaning = "This is the time of all kernels that ran within the call.";
            return Some(format!("{}\n{meaning}\n{}", self.time_of(call)?, self.background(call.stale)));
        }
        let kernel = self.kernel(call)?;
        let mut lines = vec![time(kernel) + &self.caveats(call.stale, Some(kernel))];
        let reaches = self.report.reaches(kernel);
        lines.extend(reaches.iter().map(ToString::to_string));
        if let Some(limits) = self.report.limits.filter(|_| !reaches.is_empty()) {
            lines.extend(
                kernel.operations.is_none().then(|| "Its operations depend on its data, and were not counted.".into()),
            );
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
