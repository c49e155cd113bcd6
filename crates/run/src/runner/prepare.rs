//! All that a run does before it needs a device: it checks its files, reads its inputs, and solves its sizes.

use std::time::Instant;

use cgis_data::checkpoint::{self, Checkpoint};
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::sizes::{self, Setting, Solution};
use cgis_driver::target;
use cgis_driver::wording::listed;
use cgis_hir::{Code, Origin, Runnable};
use cgis_ir::{Access, Flow, Program, Target};

use super::expect::{self, ExpectLine};
use super::files::{self, Files};
use super::ms_since;
use crate::inputs;
use crate::options::RunOptions;
use crate::report::Report;

/// A run whose inputs are all known.
pub(crate) struct Prepared {
    pub(crate) files: Files,
    pub(crate) settings: Vec<Setting>,
    pub(crate) solution: Solution,
    pub(super) expect_lines: Vec<ExpectLine>,
    pub(crate) resumed: Resumed,
}

/// What a checkpoint gives beside its data. A run from the start has the default.
#[derive(Default)]
pub(crate) struct Resumed {
    pub(crate) steps: u64,
    /// See [`cgis_driver::snapshot::Snapshot::on_device`].
    pub(crate) on_device: Vec<String>,
}

/// Prepares a run, and notes in its `report` what is known of it so far.
pub(crate) fn prepare(runnable: &Runnable, options: &RunOptions, report: &mut Report) -> Fallible<Prepared> {
    prepare_with(runnable, options, report, &mut cgis_data::read_parts)
}

/// The same, with another reader for the files of its lines.
pub(crate) fn prepare_with(
    runnable: &Runnable,
    options: &RunOptions,
    report: &mut Report,
    read_file: inputs::Reader,
) -> Fallible<Prepared> {
    let start = Instant::now();
    let program = &runnable.program;
    let files = files::plan(program, options)?;
    let (given, resumed) = named_values(runnable, options, &mut report.diagnostics)?;
    let fed: Vec<Target> = files.read_frames.iter().map(|frames| frames.target.clone()).collect();
    let settings = inputs::gather(runnable, given, &fed, read_file)?;
    report.diagnostics.extend(settings.iter().flat_map(Setting::warnings).cloned());
    let solution = sizes::solve(program, &settings, &runnable.run.requirements)?;
    report.sizes = solution.named_sizes(program);
    report.generated.clone_from(&solution.generated);
    let reads_files = !fed.is_empty() || settings.iter().any(|setting| matches!(setting, Setting::Load { .. }));
    if !fed.is_empty() {
        check_frame_sizes(program, &solution)?;
    }
    if !solution.generated.is_empty() && options.require_inputs {
        return Err(not_given(program, &solution.generated).into());
    }
    if !solution.generated.is_empty() && reads_files {
        report.diagnostics.push(generated_warning(program, &solution.generated));
    }
    options.checkpoint.iter().try_for_each(|path| checkpoint::check_writable(path, program, &solution.sizes))?;
    let expect_lines = expect::gather(runnable, options, &solution)?;
    report.time_ms.data = ms_since(start);
    Ok(Prepared { files, settings, solution, expect_lines, resumed })
}

impl Prepared {
    /// The bytes of the data that it has read.
    pub(crate) fn bytes(&self) -> usize {
        let bytes =
            |setting: &Setting| if let Setting::Load { datum, .. } = setting { datum.array.bytes.len() } else { 0 };
        self.settings.iter().map(bytes).sum()
    }
}

/// The data of `--inputs` or of `--resume`.
fn named_values(
    Runnable { program, run }: &Runnable,
    options: &RunOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Fallible<(Vec<Datum>, Resumed)> {
    let Some(path) = &options.resume else {
        return Ok((inputs::read(program, options.inputs.as_deref())?, Resumed::default()));
    };
    let Checkpoint { steps, data, on_device, warning } = checkpoint::read(path, program)?;
    warnings.extend(warning);
    for input in run.inputs.iter().filter(|input| input.origin == Origin::Option) {
        if matches!(target::access(program, &input.target), Access::Intern | Access::Extern(Flow::InOut)) {
            let name = target::name(program, &input.target);
            let message = format!("this replaces what `{}` holds for `{name}`", path.display());
            let warning = Diagnostic::warning(Code::BadRun, Place::in_program(program, input.span), message);
            warnings.push(warning.help("to go on where the run ended, leave it out"));
        }
    }
    Ok((data, Resumed { steps, on_device }))
}

/// Raw frames of a generated size would be cut in the wrong places.
fn check_frame_sizes(program: &Program, solution: &Solution) -> Fallible<()> {
    let sizes = program.named_sizes().map(|size| program.sizes[size].name.to_string());
    let open: Vec<String> = sizes.filter(|name| solution.generated.contains(name)).collect();
    let Some(first) = open.first() else { return Ok(()) };
    let message = format!("raw frames do not tell their sizes, and nobody gave {}", listed(&open));
    let fault = Diagnostic::error(Code::MadeUp, declaration(program, first), message);
    Err(fault.help(format!("give each size, as in `--set {first}=1280`")).into())
}

fn not_given(program: &Program, names: &[String]) -> Diagnostic {
    let message = format!("nobody gave {}, and `--require-inputs` lets nothing be made up", listed(names));
    Diagnostic::error(Code::MadeUp, declaration(program, &names[0]), message).help(how_to_give(&names[0]))
}

fn generated_warning(program: &Program, names: &[String]) -> Diagnostic {
    let verb = if names.len() == 1 { "is" } else { "are" };
    let message = format!("{} {verb} made up, although other data comes from a file", listed(names));
    Diagnostic::warning(Code::MadeUp, declaration(program, &names[0]), message).help(how_to_give(&names[0]))
}

fn how_to_give(name: &str) -> String {
    format!("give it with `--set {name}=…` or `--load {name}=FILE`, or in a `//@` line")
}

fn declaration(program: &Program, name: &str) -> Place {
    let target = target::find(program, &target::settable(program), name).expect("only what can be set is generated");
    Place::declaration(program, &target)
}
