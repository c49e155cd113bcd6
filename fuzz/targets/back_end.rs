//! What becomes of a lowered program, short of running it.

use std::path::{Path, PathBuf};

use cgis_driver::diagnostic::Diagnostic;
use cgis_hir::{Database, InputSource, Request, Runnable};
use wgpu::naga;
use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

use super::files::{MAIN, check_diagnostic, in_repository};

/// The main file's program, unless it has errors.
pub(super) fn lower(db: &Database, request: &Request) -> Option<Runnable> {
    let lowered = cgis_hir::lower_run(db, db.file(MAIN.as_ref()), request);
    lowered.inspect_err(|errors| errors.iter().for_each(|error| check_diagnostic(db, error))).ok()
}

/// The sizes of the program's run. Its data files are taken from `tests/data`, wherever it says that they are.
pub(super) fn solve(program: &mut Runnable) -> Result<Vec<u32>, Box<Diagnostic>> {
    redirect(program, |path| in_repository("tests/data").join(path.file_name().unwrap_or_default()));
    cgis_run::solve(program, None).map(|solution| solution.sizes)
}

/// Replaces the path of each data file.
pub(super) fn redirect(program: &mut Runnable, replace: impl Fn(&Path) -> PathBuf) {
    let expected = program.run.expectations.iter_mut().map(|expectation| &mut expectation.expected);
    for input in program.run.inputs.iter_mut().chain(expected) {
        if let InputSource::File(path) = &mut input.source {
            *path = replace(path);
        }
    }
}

/// Generates the shaders, fused or not, and has naga judge only one of them, since that is slow.
pub(super) fn generate(Runnable { program, run }: Runnable, sizes: &[u32], dice: &mut fastrand::Rng) {
    let Ok((program, sizes)) = cgis_driver::expand(&program, sizes) else { return };
    let program = if dice.bool() { cgis_driver::fuse(&program, &sizes, &run.observed_streams()) } else { program };
    let Ok(shaders) = cgis_exec::wgsl(&cgis_opt::Plan::new(program, &sizes)) else { return };
    if let Some(cgis_exec::KernelSource { text, .. }) = dice.choice(shaders) {
        let module = naga::front::wgsl::parse_str(&text);
        let module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)));
        // A shader with 64-bit types goes only to a device that has them.
        let optional = Capabilities::FLOAT64
            | Capabilities::SHADER_INT64
            | Capabilities::SHADER_INT64_ATOMIC_ALL_OPS
            | Capabilities::SHADER_INT64_ATOMIC_MIN_MAX;
        let verdict = Validator::new(ValidationFlags::all(), Capabilities::default() | optional).validate(&module);
        verdict.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)));
    }
}
