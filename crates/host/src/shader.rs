//! A program's shaders, and which of them belongs to a place in the source.

use std::path::Path;

use cgis_exec::KernelSource;
use cgis_ir::{Program, Span, Work};

use crate::diagnostic::{Fallible, Place};
use crate::runner::diagnose;
use crate::sizes::run_sizes;

/// The shader of each kernel of CONTROL, for the sizes that the program's run would have.
pub fn shaders(program: &Program) -> Fallible<Vec<KernelSource>> {
    let sizes = run_sizes(program, None)?;
    Ok(cgis_exec::wgsl(program, &sizes).map_err(|error| diagnose(program, error, None, &[]))?)
}

/// All shaders, one after the other, each under a comment that names its call.
pub fn wgsl(program: &Program) -> Fallible<String> {
    let modules = shaders(program)?.into_iter().map(|source| {
        let kernel = &program.kernels[source.kernel];
        let line = Place::in_program(program, kernel.span).start.line;
        format!("// ---- {}, line {line} ----\n\n{}\n", kernel.name, source.text.trim_end())
    });
    Ok(modules.collect::<Vec<_>>().join("\n"))
}

/// The shader of the call at `offset` or on its line, or else the first that reaches the procedure there.
pub fn shader_at(program: &Program, shaders: &[KernelSource], file: &Path, offset: u32) -> Option<KernelSource> {
    let (id, source) = program.sources.files.iter().find(|(_, source)| source.path == file)?;
    let (before, after) = source.text.split_at_checked(offset as usize)?;
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1) as u32;
    let line_end = offset + after.find('\n').unwrap_or(after.len()) as u32;
    [(offset, offset), (line_start, line_end)].into_iter().find_map(|(start, end)| {
        let touches = |span: Span| span.file == id && span.start <= end && start <= span.end;
        let kernels = || shaders.iter().map(|shader| (shader, &program.kernels[shader.kernel]));
        let call = kernels().find(|(_, kernel)| kernel.reported && touches(kernel.span));
        let reaches = reaching(program, touches);
        let caller = kernels().find(|(_, kernel)| match &kernel.work {
            Work::Map(launch) => reaches[launch.function.index()],
            Work::Fold { elements, combine, .. } => reaches[elements.function.index()] || reaches[combine.index()],
            Work::Product { .. } => false,
        });
        call.or(caller).map(|(shader, _)| shader.clone())
    })
}

/// For each function, whether it is or calls a procedure whose text is `wanted`.
fn reaching(program: &Program, wanted: impl Fn(Span) -> bool) -> Vec<bool> {
    let mut reaches: Vec<bool> = Vec::new();
    for (function, source) in program.functions.values().iter().zip(&program.sources.functions) {
        let parts = source.statements.iter().chain(&source.scopes).filter(|part| part.file == source.span.file);
        let whole = Span { end: parts.map(|part| part.end).fold(source.span.end, u32::max), ..source.span };
        let calls_one = function.callees.values().iter().any(|callee| reaches[callee.index()]);
        reaches.push(calls_one || (!source.glue && wanted(whole)));
    }
    reaches
}
