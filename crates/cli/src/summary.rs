//! A run's report as a terminal shows it.

use std::path::Path;

use cgis_driver::printing::PrintedLine;
use cgis_driver::value::abridged;
use cgis_driver::wording::counted;
use cgis_driver::{DeviceInfo, Profile};
use cgis_run::{KernelReport, Preview, Report, ScheduleReport, Times, Verdict};
use clap::builder::styling::Style;

use crate::console::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, paint, plain};
use crate::listing::listing;

/// The length of the bar of a kernel that takes all the time.
const BAR: usize = 16;

/// About how many characters a preview takes.
const PREVIEW_WIDTH: usize = 72;

/// The most characters of a scalar with an array in it.
const MAX_ARRAY_WIDTH: usize = 400;

/// The device, the kernels' times and the results, in paragraphs.
pub(crate) fn summary(report: &Report) -> String {
    let costs = report.lines.as_deref().map_or_else(|| kernels(report), listing);
    let notes = [schedules(report), remarks(report)].concat();
    joined(&[heading(report), costs, calls(report), notes, results(report), verdicts(report), footing(report)])
}

/// The same for the `total` of a batch, which ends with its `verdict`.
pub(crate) fn batch(total: &Report, verdict: String) -> String {
    let times = paint(DIM, times(total) + "; files are read and written beside the runs");
    joined(&[heading(total), kernels(total), calls(total), schedules(total), vec![times, verdict]])
}

/// What the run for one file of a batch has printed, and its scalars, if it has any.
pub(crate) fn file(path: &Path, report: &Report) -> String {
    let scalars = report.scalars.iter().map(|(name, value)| format!(" {name} = {}", abridged(value, MAX_ARRAY_WIDTH)));
    let text = scalars.collect::<Vec<_>>().join(",") + "\n" + &printed(&report.printed) + &left_out(report);
    if text.trim().is_empty() { String::new() } else { paint(BOLD, plain(&path.to_string_lossy()) + ":") + &text }
}

/// The text of paragraphs, without the empty ones.
pub(crate) fn joined(paragraphs: &[Vec<String>]) -> String {
    let paragraphs = paragraphs.iter().filter(|lines| !lines.is_empty());
    paragraphs.map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

/// The same without the times, for a run that has stood still in a debugger.
pub(crate) fn untimed(report: &Report) -> String {
    [heading(report), results(report), verdicts(report)].concat().join("\n") + "\n"
}

/// Printed lines, each after its place.
pub(crate) fn printed(lines: &[PrintedLine]) -> String {
    let line = |line: &PrintedLine| format!("{} {}\n", paint(DIM, plain(&line.origin()) + ":"), plain(&line.text));
    lines.iter().map(line).collect()
}

/// The line that counts the printed lines which a run did not keep, if there are any.
pub(crate) fn left_out(report: &Report) -> String {
    report.lines_left_out().map(|note| paint(DIM, note) + "\n").unwrap_or_default()
}

/// A device's name and kind.
pub(crate) fn device(device: &DeviceInfo) -> String {
    let kind = match device.profile() {
        Profile::Cpu => "the processor, not a GPU".into(),
        _ if device.software => paint(YELLOW, "a software driver, not a GPU"),
        _ => "a GPU".into(),
    };
    format!("{} · {} · {kind}", plain(&device.name), device.backend)
}

/// The run, its sizes and its device.
pub(crate) fn heading(report: &Report) -> Vec<String> {
    let mut title = vec![paint(BOLD, &report.program)];
    title.extend(report.run.iter().map(|run| format!("run {}", plain(run))));
    let sizes: Vec<_> = report.sizes.iter().map(|(name, size)| format!("{name} = {size}")).collect();
    if !sizes.is_empty() {
        title.push(sizes.join(", "));
    }
    if report.steps > 0 {
        title.push(counted(report.steps as usize, "step"));
    }
    let mut lines = vec![title.join(" · ")];
    lines.extend(report.device.iter().map(|info| format!("on {}", device(info))));
    lines.extend(report.limits.map(|limits| paint(DIM, format_args!("limits: {limits}"))));
    if !report.generated.is_empty() {
        lines.push(format!("{} {}", paint(YELLOW, "made up:"), report.generated.join(", ")));
    }
    lines
}

fn kernels(report: &Report) -> Vec<String> {
    if report.kernels.is_empty() {
        return Vec::new();
    }
    let total: f64 = report.kernels.iter().map(|kernel| kernel.ms).sum();
    let share = |kernel: &KernelReport| if total > 0.0 { kernel.ms / total } else { 0.0 };
    let mut rows = vec![["kernel", "line", "time", "share", "launches", "rate", "limit"].map(str::to_owned)];
    rows.extend(report.kernels.iter().map(|kernel| {
        let [rate, limit] =
            report.utilisation(kernel).map_or(["-"; 2].map(str::to_owned), |it| [it.rate(), it.share_of_limit()]);
        let time = format!("{}{}", if report.lacks_timestamps(kernel) { "*" } else { "" }, ms(kernel.ms));
        let share = format!("{:.1}%", share(kernel) * 100.0);
        [kernel.name.clone(), plain(&kernel.at.to_string()), time, share, kernel.launches.to_string(), rate, limit]
    }));
    if report.kernels.len() > 1 {
        rows.push(["total", "", &ms(total), "", "", "", ""].map(str::to_owned));
    }
    let lines = table(&rows).into_iter().enumerate().map(|(index, line)| {
        match index.checked_sub(1).and_then(|index| report.kernels.get(index)) {
            Some(kernel) if report.kernels.len() > 1 => format!("{line}   {}", paint(CYAN, bar(share(kernel)))),
            Some(_) => line,
            None => paint(DIM, line.trim_end()),
        }
    });
    lines.collect()
}

/// The calls of steps, each with the time of all kernels within it.
fn calls(report: &Report) -> Vec<String> {
    if report.calls.is_empty() || report.lines.is_some() {
        return Vec::new();
    }
    let mut rows = vec![["steps", "line", "time", "calls"].map(str::to_owned)];
    for call in &report.calls {
        rows.push([call.name.clone(), plain(&call.at.to_string()), ms(call.ms), call.calls.to_string()]);
    }
    let mut lines = table(&rows);
    lines[0] = paint(DIM, &lines[0]);
    lines
}

/// Rows in columns: names to the left, and then figures to the right.
fn table<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let figures: String =
            row.iter().zip(widths).skip(1).map(|(cell, width)| format!("   {cell:>width$}")).collect();
        format!("  {:<1$}{figures}", row[0], widths[0])
    };
    rows.iter().map(line).collect()
}

/// How a GPU ran the kernels.
fn schedules(report: &Report) -> Vec<String> {
    notes(report, DIM, |kernel| kernel.schedule.iter().flat_map(ScheduleReport::lines).collect())
}

fn remarks(report: &Report) -> Vec<String> {
    notes(report, YELLOW, |kernel| kernel.remarks.iter().map(|remark| remark.message.clone()).collect())
}

/// Each of the kernels' `messages` once, with the lines of those that it is about.
fn notes(report: &Report, style: Style, messages: impl Fn(&KernelReport) -> Vec<String>) -> Vec<String> {
    let mut found: Vec<(String, Vec<String>)> = Vec::new();
    for kernel in &report.kernels {
        for message in messages(kernel) {
            match found.iter_mut().find(|(known, _)| *known == message) {
                Some((_, lines)) => lines.push(plain(&kernel.at.to_string())),
                None => found.push((message, vec![plain(&kernel.at.to_string())])),
            }
        }
    }
    let line = |(message, mut lines): (String, Vec<String>)| {
        lines.dedup();
        let place = format!("line{} {}", if lines.len() > 1 { "s" } else { "" }, lines.join(", "));
        format!("  {} · {}", paint(style, place), plain(&message))
    };
    found.into_iter().map(line).collect()
}

fn results(report: &Report) -> Vec<String> {
    let scalars = report.scalars.iter().map(|(name, value)| (name.clone(), abridged(value, MAX_ARRAY_WIDTH)));
    let rows: Vec<_> = scalars.chain(report.previews.iter().map(preview)).collect();
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().map(|(name, value)| format!("  {} = {value}", paint(BOLD, format_args!("{name:<width$}")))).collect()
}

fn verdicts(report: &Report) -> Vec<String> {
    let line = |it: &Verdict| format!("  expect {}, line {} ... {}", it.name, it.line, verdict(it.passed));
    report.verdicts.iter().map(line).collect()
}

/// The word for a check that has passed or not.
pub(crate) fn verdict(passed: bool) -> String {
    if passed { paint(GREEN, "ok") } else { paint(RED, "FAILED") }
}

/// A stream's name with its sizes, and as many of its first elements as fit.
fn preview(preview: &Preview) -> (String, String) {
    let shape: Vec<_> = preview.shape.iter().map(u32::to_string).collect();
    let row = preview.shape[0] as usize;
    let mut text = String::new();
    let mut shown = 0;
    for element in preview.elements.iter().map(ToString::to_string) {
        if shown > 0 && text.len() + element.len() > PREVIEW_WIDTH {
            break;
        }
        text += if shown == 0 {
            ""
        } else if shown % row == 0 {
            "; "
        } else {
            ", "
        };
        if element.len() > PREVIEW_WIDTH {
            // Only a value with parts is this long. It ends after its last component that fits.
            let end = element[..element.floor_char_boundary(PREVIEW_WIDTH)].rfind(", ");
            text += &element[..end.unwrap_or(element.len())];
            shown += usize::from(end.is_none());
            break;
        }
        text += &element;
        shown += 1;
    }
    if (shown as u64) < preview.shape.iter().map(|&size| u64::from(size)).product() {
        text += ", …";
    }
    (format!("{}<{}>", preview.name, shape.join(",")), text)
}

fn times(report: &Report) -> String {
    let Times { init, compile, data, exe, overall } = report.time_ms;
    let times = [("exe", exe), ("init", init), ("compile", compile), ("data", data), ("overall", overall)];
    times.map(|(name, time)| format!("{name} {}", ms(time))).join(" · ")
}

fn footing(report: &Report) -> Vec<String> {
    let mut lines = vec![times(report)];
    lines.push(match (report.repeats, report.guarded) {
        _ if report.checked => format!("{}; the checks slow the kernels", report.outcome_of_checks()),
        _ if report.lines.is_some() => "counting slows the kernels".into(),
        (0, true) => "one run, slowed by loop guards; --repeat N gives warm medians".into(),
        (0, false) => "one run; --repeat N gives warm medians".into(),
        (count, true) => {
            format!("medians of {} after a warm-up, slowed by loop guards", counted(count as usize, "run"))
        }
        (count, false) => format!("medians of {} after a warm-up", counted(count as usize, "run")),
    });
    if report.kernels.iter().any(|kernel| report.lacks_timestamps(kernel)) {
        lines.push("* by the host's clock, not the device's timestamps".into());
    }
    lines.iter().map(|line| paint(DIM, line)).collect()
}

/// A bar for a share between 0 and 1, to an eighth of a character.
fn bar(share: f64) -> String {
    let eighths = ((share * (BAR * 8) as f64).round() as usize).max(1);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// A time with its unit.
pub(crate) fn ms(time: f64) -> String {
    format!("{} ms", figure(time))
}

/// A number with three significant digits, or all before the point, or three after it.
fn figure(value: f64) -> String {
    let decimals = [99.95, 9.995, 0.9995].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_keep_three_digits() {
        let figures = [12345.6, 99.96, 12.34, 1.234, 0.0114].map(super::figure);
        assert_eq!(figures, ["12346", "100", "12.3", "1.23", "0.011"]);
    }
}
