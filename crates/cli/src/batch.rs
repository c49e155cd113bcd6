//! `cgis run --each`.

use std::collections::HashSet;
use std::path::Path;
use std::process::ExitCode;

use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::wording::counted;
use cgis_run::{BatchReport, Report, RunEvent, RunOptions, Runnable, Runner};
use serde_json::{Value, json};

use crate::args::Format;
use crate::console::{self, GREEN, RED, paint};
use crate::output::{conclude, print_json, report, shorten, shorten_paths};
use crate::progress::Bar;
use crate::running::is_duplicate;
use crate::summary;

/// The fields of a run's report that each entry of `files` has.
const FILE_FIELDS: [&str; 6] = ["sizes", "steps", "scalars", "printed", "printed_count", "diagnostics"];

/// Does the runs. `proved` are the checker's warnings.
pub(crate) fn run(
    runnable: &Runnable,
    options: &RunOptions,
    each: &str,
    mut proved: Vec<Diagnostic>,
    format: Format,
) -> ExitCode {
    let mut runner = Runner::new();
    let mut bar = Bar::new(format);
    if format == Format::Text {
        report(format, &mut proved);
    }
    // Many files give the same warning, which is worth saying once.
    let mut said = HashSet::new();
    let mut diagnostics = Vec::new();
    let mut batch = runner.run_each(runnable, options, each, |event| match event {
        RunEvent::Progress(progress) => bar.show(progress),
        RunEvent::File(path, result) => {
            let is_new =
                |found: &&Diagnostic| !proved.iter().any(|it| is_duplicate(found, it)) && said.insert((*found).clone());
            let mut new: Vec<Diagnostic> = result.diagnostics.iter().filter(is_new).cloned().collect();
            if format == Format::Text {
                bar.above(|| print_file(path, result, &mut new));
            }
            diagnostics.extend(new);
        }
        RunEvent::Printed(_) => {}
    });
    drop(bar);
    let mut total = batch.total();
    shorten_paths(total.files_mut());
    let delivered = if format == Format::Json {
        total.program = runnable.program.name.to_string();
        total.diagnostics = proved.into_iter().chain(diagnostics).chain(batch.fault.clone()).collect();
        shorten(&mut total.diagnostics);
        let mut json = total.to_json();
        json["files"] = batch.files.iter_mut().map(|(path, result)| file_json(path, result)).collect();
        print_json(&json)
    } else {
        report(format, batch.fault.as_mut_slice());
        batch.files.is_empty() || console::print(&summary::batch(&total, verdict(&batch)))
    };
    conclude(delivered && batch.succeeded(), runner.is_stuck())
}

/// If the output fails, so does the summary's, which reports that.
fn print_file(path: &Path, result: &Report, diagnostics: &mut [Diagnostic]) {
    console::print(&summary::file(path, result));
    report(Format::Text, diagnostics);
}

fn file_json(path: &Path, result: &mut Report) -> Value {
    shorten_paths(result.files_mut());
    shorten(&mut result.diagnostics);
    let mut all = result.to_json();
    let mut entry = json!({"file": path.to_string_lossy(), "succeeded": result.succeeded()});
    for field in FILE_FIELDS {
        entry[field] = all[field].take();
    }
    entry
}

/// How many files there were, and how many of them failed.
fn verdict(batch: &BatchReport) -> String {
    let files = counted(batch.files.len(), "file");
    match batch.files.iter().filter(|(_, result)| !result.succeeded()).count() {
        0 => format!("{files}: {}", paint(GREEN.bold(), "all done")),
        failed => format!(
            "{files}: {} done, {}",
            batch.files.len() - failed,
            paint(RED.bold(), format_args!("{failed} failed"))
        ),
    }
}
