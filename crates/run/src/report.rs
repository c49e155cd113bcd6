//! What a run tells its caller.

use std::path::PathBuf;

use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::lines::SourceLine;
use cgis_driver::printing::{PrintedLine, left_out};
use cgis_driver::value;
use cgis_driver::wording::counted;
use cgis_exec::{Clock, DeviceInfo};
use cgis_hir::{Code, Profile, Runnable};
use cgis_ir::{Constant, KernelId, Span};
use cgis_protocol as protocol;
pub use cgis_protocol::Times;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use crate::lines::FileCounts;
use crate::profile::{Limits, Remark};
use crate::run_data::RunData;
use crate::schedules::ScheduleReport;
use crate::tune::Tuning;

/// The outcome of a run, good or bad. Any serde format carries it; [`Self::to_protocol`] is the form that users see.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub program: String,
    /// The name on the `//@ run` line.
    pub run: Option<String>,
    /// Absent if the run failed before it had one.
    pub device: Option<DeviceInfo>,
    /// Absent unless the times are explained, and some kernel is large enough to be measured against them.
    pub limits: Option<Limits>,
    /// The named sizes.
    pub sizes: Vec<(String, u32)>,
    /// How often CONTROL was executed.
    pub steps: u32,
    /// The sizes and data that were generated.
    pub generated: Vec<String>,
    /// How many runs after a warm-up the times are the medians of; 0 if they are those of the only run.
    pub repeats: u32,
    /// Whether it comes from a play. Its times are then those of one step, and its repeats are steps.
    pub is_of_play: bool,
    /// Whether the times are those of kernels that loop guards slow down.
    pub guarded: bool,
    /// Whether faults were looked for, which slows the kernels too.
    pub checked: bool,
    /// How many of the diagnostics are such faults.
    pub faults: usize,
    pub time_ms: Times,
    /// One for each call of a kernel in the text, in text order; empty if the run failed.
    pub kernels: Vec<KernelReport>,
    /// The same for the calls of steps that were reached.
    pub calls: Vec<CallReport>,
    /// The lines of one pass, as far as it came.
    pub printed: Vec<PrintedLine>,
    /// The number of those, with the lines that were not kept.
    pub printed_count: u64,
    /// The `extern out` and `inout` scalars.
    pub scalars: Vec<(String, Constant)>,
    /// The `extern out` and `inout` streams, if they were asked for.
    pub previews: Vec<Preview>,
    /// The stored form of each output, and then that of the picture, if they were asked for.
    pub results: Vec<Vec<u8>>,
    /// One for each `expect` line that was checked. One that does not hold has a diagnostic too.
    pub verdicts: Vec<Verdict>,
    /// What each line did, if that was counted.
    pub lines: Option<Vec<FileCounts>>,
    /// Empty unless the runner keeps data.
    pub data: RunData,
    /// What a search for better schedules has found, if there was one.
    pub tuning: Option<Tuning>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What one call of a kernel in the text cost, over all its expansions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelReport {
    /// The largest of its kernels in the program that ran.
    pub id: KernelId,
    pub span: Span,
    pub name: String,
    pub at: SourceLine,
    pub launches: u64,
    /// The total over all launches.
    pub ms: f64,
    /// How far the middle half of the repeats lie apart, if there were enough to tell.
    pub spread_ms: Option<f64>,
    pub clock: Clock,
    /// The least that one launch must move, on average.
    pub bytes: u64,
    /// Those of one launch, on average, if they are known.
    pub operations: Option<f64>,
    pub remarks: Vec<Remark>,
    /// That of its largest kernel, if a GPU ran that.
    pub schedule: Option<ScheduleReport>,
}

/// What one call of a procedure of steps cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallReport {
    pub span: Span,
    pub name: String,
    pub at: SourceLine,
    /// How often it was made.
    pub calls: u64,
    /// The total of all kernels that ran within it.
    pub ms: f64,
}

/// Whether an `expect` line held.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// What it looks at.
    pub name: String,
    pub span: Span,
    /// From 1.
    pub line: u32,
    pub passed: bool,
}

/// The start of a stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    pub name: String,
    /// The sizes, the fastest-running first.
    pub shape: Vec<u32>,
    /// The first few elements; at least one.
    pub elements: Vec<Constant>,
}

impl Report {
    /// That of a run which has not started yet.
    pub(crate) fn of(runnable: &Runnable) -> Self {
        let run = runnable.run.name.as_ref().map(ToString::to_string);
        Self { program: runnable.program.name.to_string(), run, ..Self::default() }
    }

    /// Adds the steps and times of another run of the same program. Only the sizes that the two share remain.
    pub(crate) fn add(&mut self, other: &Self) {
        self.sizes.retain(|size| other.sizes.contains(size));
        self.steps = self.steps.saturating_add(other.steps);
        self.faults += other.faults;
        self.time_ms.init += other.time_ms.init;
        self.time_ms.compile += other.time_ms.compile;
        self.time_ms.data += other.time_ms.data;
        self.time_ms.exe += other.time_ms.exe;
        for theirs in &other.kernels {
            let Some(ours) = self.kernels.iter_mut().find(|it| it.span == theirs.span && it.name == theirs.name) else {
                self.kernels.push(theirs.clone());
                continue;
            };
            let share = theirs.launches as f64 / (ours.launches + theirs.launches).max(1) as f64;
            let mean = |ours: f64, theirs: f64| ours + (theirs - ours) * share;
            ours.bytes = mean(ours.bytes as f64, theirs.bytes as f64).round() as u64;
            ours.operations = ours.operations.zip(theirs.operations).map(|(ours, theirs)| mean(ours, theirs));
            ours.launches += theirs.launches;
            ours.ms += theirs.ms;
        }
        for theirs in &other.calls {
            match self.calls.iter_mut().find(|ours| ours.span == theirs.span) {
                Some(ours) => {
                    ours.calls += theirs.calls;
                    ours.ms += theirs.ms;
                }
                None => self.calls.push(theirs.clone()),
            }
        }
    }

    /// Whether the run ended well.
    pub fn succeeded(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Whether the run came to its end, so that it has times and results, if not the expected ones.
    pub fn completed(&self) -> bool {
        self.diagnostics.iter().all(|found| !found.is_error() || found.code == Code::Expect.name())
    }

    /// What a checked run found, in a few words.
    pub fn outcome_of_checks(&self) -> String {
        match self.faults {
            0 => "the checked run found no faults".into(),
            count => format!("the checked run found {}", counted(count, "fault")),
        }
    }

    /// What to say of the printed lines that were not kept, if there are any.
    pub fn lines_left_out(&self) -> Option<String> {
        let count = self.printed_count - self.printed.len() as u64;
        (count > 0).then(|| left_out(count))
    }

    /// The path of each file that it names outside its diagnostics, to be changed.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let kernels = self.kernels.iter_mut().flat_map(|kernel| {
            let obstacles = kernel.schedule.iter_mut().flat_map(|schedule| &mut schedule.obstacles);
            obstacles.map(|obstacle| &mut obstacle.at).chain([&mut kernel.at])
        });
        let foralls = self.tuning.iter_mut().flat_map(|tuning| &mut tuning.foralls).map(|forall| &mut forall.at);
        let calls = self.calls.iter_mut().map(|call| &mut call.at);
        let places = kernels.chain(foralls).chain(calls).chain(self.printed.iter_mut().map(|line| &mut line.at));
        places.flat_map(|at| &mut at.file).chain(self.lines.iter_mut().flatten().map(|file| &mut file.path))
    }

    /// The profile of the back end that ran.
    pub fn profile(&self) -> Profile {
        self.device.as_ref().map(DeviceInfo::profile).unwrap_or_default()
    }

    /// Whether the host timed a kernel that a GPU should have, so that its time includes the launch.
    pub fn lacks_timestamps(&self, kernel: &KernelReport) -> bool {
        kernel.clock == Clock::Wall && kernel.launches > 0 && self.profile() != Profile::Cpu
    }

    /// What `cgis run --format json` prints.
    pub fn to_protocol(&self) -> protocol::Report {
        let call = |call: &CallReport| protocol::CallTime {
            name: call.name.clone(),
            calls: call.calls,
            ms: rounded(call.ms),
            at: call.at.to_protocol(),
        };
        let verdict = |verdict: &Verdict| protocol::Verdict {
            name: verdict.name.clone(),
            line: verdict.line,
            passed: verdict.passed,
        };
        let Times { init, compile, data, exe, overall } = self.time_ms;
        let [init, compile, data, exe, overall] = [init, compile, data, exe, overall].map(rounded);
        protocol::Report {
            program: self.program.clone(),
            run: self.run.clone(),
            device: self.device.as_ref().map(device_to_protocol),
            limits: self.limits.map(Limits::to_protocol),
            sizes: sizes_json(&self.sizes),
            steps: self.steps,
            generated: self.generated.clone(),
            repeats: self.repeats,
            guarded: self.guarded,
            time_ms: Times { init, compile, data, exe, overall },
            kernels: self.kernels.iter().map(|kernel| self.kernel_to_protocol(kernel)).collect(),
            calls: self.calls.iter().map(call).collect(),
            printed: self.printed.iter().map(PrintedLine::to_protocol).collect(),
            printed_count: self.printed_count,
            scalars: self.scalars.iter().map(|(name, value)| (name.clone(), value::to_json(value))).collect(),
            expectations: self.verdicts.iter().map(verdict).collect(),
            lines: self.lines.as_ref().map(|files| files.iter().flat_map(FileCounts::to_protocol).collect()),
            diagnostics: self.diagnostics.iter().map(Diagnostic::to_protocol).collect(),
        }
    }

    /// The same as JSON.
    pub fn to_json(&self) -> serde_json::Value {
        protocol::to_json(&self.to_protocol())
    }

    fn kernel_to_protocol(&self, kernel: &KernelReport) -> protocol::KernelTime {
        let utilisation = self.utilisation(kernel);
        let remark = |remark: &Remark| protocol::Remark { code: remark.code.name(), message: remark.message.clone() };
        protocol::KernelTime {
            name: kernel.name.clone(),
            launches: kernel.launches,
            ms: rounded(kernel.ms),
            clock: match kernel.clock {
                Clock::Gpu => "gpu",
                Clock::Wall => "wall",
            },
            bytes: kernel.bytes,
            operations: kernel.operations.map(|count| count.round() as u64),
            limit: utilisation.map(|utilisation| utilisation.limit.name()),
            of_limit: utilisation.map(|utilisation| rounded(utilisation.share)),
            remarks: kernel.remarks.iter().map(remark).collect(),
            schedule: kernel.schedule.as_ref().map(ScheduleReport::to_protocol),
            at: kernel.at.to_protocol(),
        }
    }
}

/// A device as reports have it.
pub fn device_to_protocol(device: &DeviceInfo) -> protocol::Device {
    protocol::Device { backend: device.backend.clone(), name: device.name.clone(), software: device.software }
}

/// Named sizes as a JSON object, in their order.
pub(crate) fn sizes_json(sizes: &[(String, u32)]) -> Map<String, serde_json::Value> {
    sizes.iter().map(|(name, size)| (name.clone(), (*size).into())).collect()
}

/// A figure as JSON has it, with six decimals: milliseconds to the nanosecond.
pub fn rounded(figure: f64) -> f64 {
    (figure * 1e6).round() / 1e6
}
