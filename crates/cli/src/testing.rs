//! `cgis test`: does the runs that have `expect` lines, and says how each went.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use cgis_driver::wording::counted;
use cgis_run::{Report, RunOptions, Runner, Suite, Test};
use serde_json::json;

use crate::args::{self, Format};
use crate::console::{self, DIM, paint, plain};
use crate::output::{conclude, fail, print_json, report, shorten, shorten_paths, to_json};
use crate::progress::Bar;
use crate::summary::{self, verdict};

/// One test on one back end.
struct Outcome {
    file: PathBuf,
    report: Report,
}

/// Does the tests, on devices that stay open.
pub(crate) fn test(args: &args::Test) -> ExitCode {
    let start = Instant::now();
    let format = args.output.format;
    let Suite { mut tests, mut diagnostics } = cgis_run::suite(&args.paths, args.run.as_deref());
    if tests.is_empty() && format == Format::Text {
        return fail(format, diagnostics);
    }
    shorten_paths(tests.iter_mut().map(|test| &mut test.file));
    let mut runners: Vec<_> = args.options().into_iter().map(|options| (Runner::new(), options)).collect();
    let say = |text: String| format == Format::Json || console::print(&text);
    let count = tests.iter().map(|test| if test.runnable.is_ok() { runners.len() } else { 1 }).sum();
    let mut outcomes = Vec::new();
    let mut delivered = say(format!("running {}\n", counted(count, "test")));
    for test in &tests {
        for (runner, options) in runners.iter_mut().take(if test.runnable.is_ok() { usize::MAX } else { 1 }) {
            let outcome = Outcome::of(test, runner, options, format);
            delivered &= say(outcome.line());
            outcomes.push(outcome);
        }
    }
    let passed = outcomes.iter().filter(|outcome| outcome.report.succeeded()).count();
    let failed = outcomes.len() - passed;
    let success = failed == 0 && diagnostics.is_empty();
    if format == Format::Json {
        diagnostics.extend(outcomes.iter().flat_map(|outcome| outcome.report.diagnostics.clone()));
        shorten(&mut diagnostics);
        let tests: Vec<_> = outcomes.iter().map(Outcome::to_json).collect();
        let diagnostics = to_json(&diagnostics);
        delivered =
            print_json(&json!({"passed": passed, "failed": failed, "tests": tests, "diagnostics": diagnostics}));
    } else {
        delivered &= say("\n".into());
        for outcome in outcomes.iter_mut().filter(|outcome| !outcome.report.diagnostics.is_empty()) {
            console::tell(&format!("---- {} ----\n", outcome.name()));
            if !outcome.report.succeeded() {
                console::tell(&(summary::printed(&outcome.report.printed) + &summary::left_out(&outcome.report)));
            }
            report(format, &mut outcome.report.diagnostics);
        }
        report(format, &mut diagnostics);
        let verdict = verdict(success);
        let seconds = start.elapsed().as_secs_f64();
        delivered &=
            say(format!("test result: {verdict}. {passed} passed; {failed} failed; finished in {seconds:.2} s\n"));
    }
    conclude(delivered && success, runners.iter().any(|(runner, _)| runner.is_stuck()))
}

impl Outcome {
    fn of(test: &Test, runner: &mut Runner, options: &RunOptions, format: Format) -> Self {
        let mut report = match &test.runnable {
            Ok(runnable) => {
                let mut bar = Bar::new(format);
                runner.run(runnable, options, move |progress| bar.show(progress))
            }
            Err(errors) => Report { run: test.run.clone(), diagnostics: errors.clone(), ..Report::default() },
        };
        shorten(&mut report.diagnostics);
        shorten_paths(report.files_mut());
        Self { file: test.file.clone(), report }
    }

    /// The file, the run and the back end.
    fn name(&self) -> String {
        let run = self.report.run.as_ref().map(|run| format!(" {run}")).unwrap_or_default();
        let backend = self.report.device.as_ref().map(|device| format!(" ({})", device.backend)).unwrap_or_default();
        plain(&format!("{}{run}{backend}", self.file.display()))
    }

    fn line(&self) -> String {
        let note = match &self.report.generated[..] {
            [] => String::new(),
            names => paint(DIM, format_args!(" (made up: {})", names.join(", "))),
        };
        format!("test {} ... {}{note}\n", self.name(), verdict(self.report.succeeded()))
    }

    fn to_json(&self) -> serde_json::Value {
        let report = self.report.to_protocol();
        json!({
            "file": self.file.to_string_lossy(),
            "run": report.run,
            "device": report.device,
            "passed": self.report.succeeded(),
            "ms": report.time_ms.overall,
            "generated": report.generated,
            "expectations": report.expectations,
            "printed": report.printed,
            "printed_count": report.printed_count,
            "diagnostics": report.diagnostics,
        })
    }
}
