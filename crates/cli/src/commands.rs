//! What each command does.

pub(crate) mod new;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cgis_driver::diagnostic::{Diagnostic, Fallible};
use cgis_driver::wording::counted;
use cgis_driver::{CheckOptions, Code, Profile};
use cgis_project::check::Checked;
use cgis_project::format::{Formatted, Mode, format_files, format_input};
use cgis_project::header::c_header;
use cgis_protocol::{self as protocol, Devices, ListedDevice};
use cgis_run::{Compiled, Limits, STANDARD_STREAM, Specialized, device_to_protocol};

use crate::args::{Cli, Command, Emit, Format, Target};
use crate::console::{self, BOLD, GREEN, RED, paint};
use crate::output::{fail, print_json, report, shorten, shorten_paths, status};
use crate::render::render;
use crate::{packing, playing, running, summary, testing, tuning};

/// Does what the command line says.
pub(crate) fn dispatch(command: Command) -> ExitCode {
    match command {
        Command::New { name } => new::new(&name),
        Command::Check { paths, profile, strict, output } => {
            check(&paths, CheckOptions { profile, strict }, output.format)
        }
        Command::Run(args) => running::run(*args),
        Command::Play(args) => playing::play(*args).unwrap_or_else(|fault| fail(Format::Text, vec![*fault])),
        Command::Test(args) => testing::test(&args),
        Command::Tune(args) => tuning::tune(*args),
        Command::Pack { file, profile, svg, output } => pack(&file, profile, svg.as_deref(), output.format),
        Command::Emit(args) => emit(&args),
        Command::Fmt { paths, check } => fmt(&paths, check),
        Command::Devices { measure, output } => devices(measure, output.format),
        Command::Explain { code } => explain(code),
        Command::Completions { shell } => status(console::print_raw(Cli::completions(shell))),
        Command::Lsp { .. } => cgis_lsp_server::serve(),
        Command::Dap { .. } => cgis_dap::serve(cgis_dap::Wording {
            diagnostic: |diagnostic| anstream::adapter::strip_str(&render(diagnostic)).to_string(),
            printed: |lines| anstream::adapter::strip_str(&summary::printed(lines)).to_string(),
            results: |report| anstream::adapter::strip_str(&summary::untimed(report)).to_string(),
        }),
        Command::Player => cgis_lsp_server::play(),
        Command::Worker => cgis_lsp_server::work(),
    }
}

fn check(paths: &[PathBuf], options: CheckOptions, format: Format) -> ExitCode {
    let Checked { files, mut diagnostics } = cgis_project::check::check(paths, options);
    let delivered = report(format, &mut diagnostics);
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    if format == Format::Text {
        let verdict =
            if errors == 0 { paint(GREEN.bold(), "no errors") } else { paint(RED.bold(), counted(errors, "error")) };
        let warnings = diagnostics.len() - errors;
        let warnings = if warnings == 0 { String::new() } else { format!(", {}", counted(warnings, "warning")) };
        console::tell(&format!("checked {}: {verdict}{warnings}\n", counted(files, "file")));
    }
    status(delivered && errors == 0)
}

fn pack(file: &Path, profile: Profile, svg: Option<&Path>, format: Format) -> ExitCode {
    let (packing, mut diagnostics) = cgis_run::pack_file(file, profile);
    let Some(mut packing) = packing else { return fail(format, diagnostics) };
    if let Some(Err(fault)) = svg.map(|path| packing.save_svg(path)) {
        diagnostics.push(*fault);
        return fail(format, diagnostics);
    }
    if format == Format::Text {
        report(format, &mut diagnostics);
        return status(console::print(&packing::drawing(&packing)));
    }
    shorten(&mut diagnostics);
    shorten_paths(packing.files_mut());
    let answer = packing.to_protocol(diagnostics.iter().map(Diagnostic::to_protocol).collect(), &|_| None);
    status(print_json(&protocol::to_json(&answer)))
}

fn emit(args: &Emit) -> ExitCode {
    let (text, mut diagnostics) = match args.target {
        Target::Wgsl => generate(args, Specialized::wgsl),
        Target::Ssa => generate(args, Specialized::ssa),
        Target::CHeader => c_header(&args.file),
    };
    report(Format::Text, &mut diagnostics);
    status(text.is_some_and(console::print_raw))
}

/// The code that `print` gives for the sizes of a run, unless there are errors among the diagnostics.
fn generate(args: &Emit, print: fn(&Specialized) -> Fallible<String>) -> (Option<String>, Vec<Diagnostic>) {
    let Compiled { runnable, mut diagnostics } = cgis_run::compile(&args.file, args.run.as_deref(), &args.overrides());
    let Some(runnable) = runnable else { return (None, diagnostics) };
    match Specialized::new(&runnable, args.fuse).and_then(|program| print(&program)) {
        Ok(text) => (Some(text), diagnostics),
        Err(fault) => {
            diagnostics.push(*fault);
            (None, diagnostics)
        }
    }
}

fn fmt(paths: &[PathBuf], check: bool) -> ExitCode {
    let (text, Formatted { files, mut changed, mut diagnostics }) = if paths == [Path::new(STANDARD_STREAM)] {
        let (text, formatted) = format_input(std::io::stdin());
        (Some(text), formatted)
    } else {
        (None, format_files(paths, if check { Mode::Check } else { Mode::Write }))
    };
    report(Format::Text, &mut diagnostics);
    if !check && let Some(text) = text {
        return status(console::print_raw(text) && diagnostics.is_empty());
    }
    shorten_paths(changed.iter_mut());
    let names = changed.iter().map(|path| console::plain(&path.to_string_lossy()) + "\n");
    let delivered = console::print_raw(names.collect::<String>());
    let verb = if check { "would change" } else { "changed" };
    console::tell(&format!("{verb} {} of {}\n", changed.len(), counted(files, "file")));
    status(delivered && diagnostics.is_empty() && (changed.is_empty() || !check))
}

fn devices(measure: bool, format: Format) -> ExitCode {
    let devices = if measure {
        cgis_run::measure_devices()
    } else {
        cgis_driver::devices().into_iter().map(|it| (it, None)).collect()
    };
    if format == Format::Json {
        let entries = devices.iter().map(|(device, limits)| ListedDevice {
            device: device_to_protocol(device),
            limits: measure.then(|| limits.map(Limits::to_protocol)),
        });
        let answer = Devices { devices: entries.collect(), diagnostics: Vec::new() };
        return status(print_json(&protocol::to_json(&answer)));
    }
    let lines = devices.iter().map(|(device, limits)| match limits {
        Some(limits) => format!("{}\n  {limits}\n", summary::device(device)),
        None if measure => format!("{}\n  it could not be measured\n", summary::device(device)),
        None => summary::device(device) + "\n",
    });
    status(console::print(&lines.collect::<String>()))
}

fn explain(code: Option<Code>) -> ExitCode {
    let width = Code::ALL.iter().map(|code| code.name().len()).max().unwrap_or(0);
    let entry = |code: &Code| format!("{}  {}\n", paint(BOLD, format_args!("{:width$}", code.name())), code.summary());
    status(console::print(&match code {
        Some(code) => {
            format!("{}: {}\n\n{}\n", paint(BOLD, code.name()), code.summary(), code.explanation().trim_end())
        }
        None => Code::ALL.iter().map(entry).collect(),
    }))
}
