//! `cgis tune`, and its outcome as a terminal shows it.

use std::path::PathBuf;
use std::process::ExitCode;

use cgis_driver::wording::counted;
use cgis_run::{Compiled, DEFAULT_BUDGET, Report, Runner, TunedForall};
use serde_json::json;

use crate::args::{Format, Tune};
use crate::console::{self, BOLD, DIM, GREEN, paint, plain};
use crate::output::{conclude, fail, print_json, report, shorten, shorten_paths};
use crate::progress::Bar;
use crate::summary::{self, ms};

pub(crate) fn tune(Tune { setup, write, budget, output }: Tune) -> ExitCode {
    let Compiled { runnable, diagnostics } = cgis_run::compile(&setup.file, setup.run.as_deref(), &setup.overrides());
    let Some(runnable) = runnable else { return fail(output.format, diagnostics) };
    let mut runner = Runner::new();
    let mut bar = Bar::new(output.format);
    let budget = budget.unwrap_or(DEFAULT_BUDGET);
    let mut result = runner.tune(&runnable, &setup.options(), budget, move |progress| bar.show(progress));
    result.diagnostics.splice(..0, diagnostics);
    let mut written = if write { write_winners(&mut result) } else { Vec::new() };
    shorten_paths(result.files_mut().chain(&mut written));
    let delivered = if output.format == Format::Json {
        shorten(&mut result.diagnostics);
        let mut json = result.tuning_json();
        json["written"] = json!(written.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>());
        print_json(&json)
    } else {
        report(output.format, &mut result.diagnostics);
        console::print(&text(&result, write, &written))
    };
    conclude(delivered && result.succeeded(), runner.is_stuck())
}

/// Returns the files that were changed. Each of the others gets an error in the report.
fn write_winners(report: &mut Report) -> Vec<PathBuf> {
    let mut written = Vec::new();
    for file in report.tuning.iter().flat_map(|tuning| &tuning.files) {
        match file.write() {
            Ok(()) => written.push(file.path.clone()),
            Err(fault) => report.diagnostics.push(*fault),
        }
    }
    written
}

fn text(report: &Report, wants_writing: bool, written: &[PathBuf]) -> String {
    let Some(tuning) = &report.tuning else { return String::new() };
    let mut footing = vec![tuning.outcome(report.profile())];
    if !wants_writing && !tuning.files.is_empty() {
        footing.push(paint(DIM, "--write puts the hints into the source"));
    }
    footing.extend(written.iter().map(|path| format!("wrote {}", plain(&path.to_string_lossy()))));
    let mut paragraphs = vec![summary::heading(report)];
    paragraphs.extend(tuning.foralls.iter().map(forall));
    paragraphs.push(footing);
    summary::joined(&paragraphs)
}

fn forall(tuned: &TunedForall) -> Vec<String> {
    let tried = counted(tuned.tried as usize, "other schedule");
    let end = if tuned.is_complete { "" } else { " until the time was up" };
    let place = plain(&tuned.at.to_string());
    let mut lines = vec![format!("  {} · line {place} · timed {tried}{end}", paint(BOLD, &tuned.name))];
    match &tuned.winner {
        Some(winner) => lines.extend([
            format!("    before  {} · {}", ms(winner.before_ms), tuned.schedule),
            format!("    after   {} · {}", ms(winner.ms), winner.schedule),
            format!("    {}", paint(GREEN, winner)),
        ]),
        None => lines.push(format!("    stays   {} · {}", ms(tuned.ms), tuned.schedule)),
    }
    lines
}
