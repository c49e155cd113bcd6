//! `cgis run`.

use std::process::ExitCode;

use cgis_driver::diagnostic::{Diagnostic, Label};
use cgis_run::{Compiled, Report, RunEvent, RunOptions, Runner};

use crate::args::{Format, Run};
use crate::output::{conclude, fail, print_json, report, shorten, shorten_paths};
use crate::progress::Bar;
use crate::{batch, console, summary};

pub(crate) fn run(args: Run) -> ExitCode {
    let format = args.output.format;
    let overrides = args.overrides();
    let file = args.setup.file.clone();
    let run = args.setup.run.clone();
    let options = args.options();
    if options.takes_standard_output() {
        console::divert_to_standard_error();
    }
    let Compiled { runnable, diagnostics } = cgis_run::compile_expecting(&file, run.as_deref(), &overrides);
    let Some(runnable) = runnable else { return fail(format, diagnostics) };
    if let Some(each) = &overrides.each {
        return batch::run(&runnable, &options, each, diagnostics, format);
    }
    let mut runner = runner(&options);
    let mut bar = Bar::new(format);
    let mut result = runner.follow(&runnable, &options, move |event| match event {
        RunEvent::Progress(progress) => bar.show(progress),
        // If the output fails, so does the summary's, which reports that.
        RunEvent::Printed(lines) if format == Format::Text => {
            bar.above(|| _ = console::print(&summary::printed(lines)))
        }
        RunEvent::Printed(_) | RunEvent::File(..) => {}
    });
    result.diagnostics.retain(|seen| !diagnostics.iter().any(|proved| is_duplicate(seen, proved)));
    result.diagnostics.splice(..0, diagnostics);
    let delivered = print(&mut result, format);
    #[cfg(unix)]
    crate::signals::heed_deferred();
    conclude(delivered && result.succeeded(), runner.is_stuck())
}

/// A runner that gets to write its checkpoint before a signal ends the process.
#[cfg(unix)]
fn runner(options: &RunOptions) -> Runner {
    if options.checkpoint.is_some() { Runner::stopping_at(crate::signals::defer_first()) } else { Runner::new() }
}

#[cfg(not(unix))]
fn runner(_: &RunOptions) -> Runner {
    Runner::new()
}

/// Prints the report, and says whether that worked.
fn print(result: &mut Report, format: Format) -> bool {
    shorten_paths(result.files_mut());
    if format == Format::Json {
        shorten(&mut result.diagnostics);
        return print_json(&result.to_json());
    }
    if result.printed_count > 0 {
        console::print(&(summary::left_out(result) + "\n"));
    }
    report(format, &mut result.diagnostics);
    // A run whose files could not be saved still has its results.
    result.steps == 0 || console::print(&summary::summary(result))
}

/// Whether a checked run has `seen` a fault of the same kind at one of the places of one that the checker has `proved`.
/// It need not say that again.
pub(crate) fn is_duplicate(seen: &Diagnostic, proved: &Diagnostic) -> bool {
    let at = &seen.primary.place;
    let is_there = |label: &Label| (&label.place.file, label.place.start) == (&at.file, at.start);
    !seen.is_error() && seen.code == proved.code && proved.labels().any(is_there)
}
