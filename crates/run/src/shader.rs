//! A program's shaders, and which of them belongs to a place in the source.

use std::collections::HashMap;
use std::path::Path;

use cgis_driver::diagnostic::Fallible;
use cgis_driver::failure::diagnose;
use cgis_driver::lines::SourceLines;
use cgis_exec::KernelSource;
use cgis_hir::{Profile, Runnable};
use cgis_ir::{Kernel, Program, Span, StepKind, Work, flatten};
use cgis_opt::Plan;

use crate::inputs;

/// A program as a GPU would be given it for one run. Each kind of generated code is a method.
pub struct Specialized {
    pub plan: Plan,
}

impl Specialized {
    /// The program with the sizes that its run would have, and with fused calls if the run is to `fuse` them.
    pub fn new(runnable: &Runnable, fuse: bool) -> Fallible<Self> {
        let sizes = inputs::solve(runnable, None)?.sizes;
        let (mut program, sizes) = cgis_driver::expand(&runnable.program.with_hints(Profile::Wgpu), &sizes)?;
        if fuse {
            program = cgis_driver::fuse(&program, &sizes, &runnable.run.observed_streams());
        }
        Ok(Self { plan: Plan::new(program, &sizes) })
    }

    /// The shader of each kernel that CONTROL can launch.
    pub fn shaders(&self) -> Fallible<Vec<KernelSource>> {
        Ok(cgis_exec::wgsl(&self.plan).map_err(|error| diagnose(&self.plan.program, error))?)
    }

    /// All shaders, one after the other.
    pub fn wgsl(&self) -> Fallible<String> {
        Ok(self.listing(self.shaders()?))
    }

    /// Each kernel as the optimiser leaves it, with its schedule.
    pub fn ssa(&self) -> Fallible<String> {
        Ok(self.listing(cgis_exec::ssa(&self.plan).map_err(|error| diagnose(&self.plan.program, error))?))
    }

    /// The code of some kernels, each under a comment that names its call. If that has several, it says which.
    fn listing(&self, sources: Vec<KernelSource>) -> String {
        let program = &self.plan.program;
        let lines = SourceLines::new(program);
        let mut expansions = HashMap::new();
        for entry in cgis_driver::entries(program).iter().filter(|entry| entry.len() > 1) {
            expansions.extend(entry.iter().zip(1..).map(|(&kernel, number)| (kernel, (number, entry.len()))));
        }
        let sections = sources.into_iter().map(|source| {
            let kernel = &program.kernels[source.kernel];
            // A line break in the name of a file must not end the comment.
            let mut title = format!("{}, line {}", kernel.name, lines.of(kernel.span).to_string().escape_debug());
            if let Some((number, count)) = expansions.get(&source.kernel) {
                title += &format!(", expansion {number} of {count}");
            }
            format!("// ---- {title} ----\n\n{}\n", source.text.trim_end())
        });
        sections.collect::<Vec<_>>().join("\n")
    }

    /// The shader of the call at `offset` or on its line, or else the first that reaches the procedure there. A
    /// call of steps has that of its first kernel.
    pub fn shader_at(&self, file: &Path, offset: u32) -> Fallible<Option<KernelSource>> {
        Ok(shader_at(&self.plan.program, &self.shaders()?, file, offset))
    }
}

fn shader_at(program: &Program, shaders: &[KernelSource], file: &Path, offset: u32) -> Option<KernelSource> {
    let (id, source) = program.sources.files.iter().find(|(_, source)| source.path == file)?;
    let (before, after) = source.text.split_at_checked(offset as usize)?;
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1) as u32;
    let line_end = offset + after.find('\n').unwrap_or(after.len()) as u32;
    [(offset, offset), (line_start, line_end)].into_iter().find_map(|(start, end)| {
        let touches = |span: Span| span.file == id && span.start <= end && start <= span.end;
        let kernels = || shaders.iter().map(|shader| (shader, &program.kernels[shader.kernel]));
        let call = kernels().find(|(_, kernel)| kernel.reported && call_spans(program, kernel).any(touches));
        let reaches = reaching(program, touches);
        let caller = kernels().find(|(_, kernel)| match &kernel.work {
            Work::Map(launch) => reaches[launch.function.index()],
            Work::Fold { elements, combine, .. } => reaches[elements.function.index()] || reaches[combine.index()],
            Work::Product { .. } | Work::Sort { .. } => false,
        });
        call.or(caller).map(|(shader, _)| shader).or_else(|| first_shader_inside(program, touches, shaders)).cloned()
    })
}

/// The one of the `shaders` that a `wanted` call of steps, or procedure of them, launches first.
fn first_shader_inside<'a>(
    program: &Program,
    wanted: impl Fn(Span) -> bool,
    shaders: &'a [KernelSource],
) -> Option<&'a KernelSource> {
    // By expansion. Each stands after those that it enters.
    let mut firsts: Vec<Option<&KernelSource>> = Vec::new();
    for expansion in program.expansions.values() {
        let first = flatten(&expansion.body).into_iter().find_map(|step| {
            if let StepKind::Enter(inner) = step.kind {
                return firsts[inner.index()];
            }
            shaders.iter().find(|shader| step.kind == StepKind::Launch(shader.kernel))
        });
        firsts.push(first);
    }
    program.all_steps().into_iter().find_map(|step| {
        let StepKind::Enter(id) = step.kind else { return None };
        if wanted(step.span) || wanted(program.expansions[id].span) { firsts[id.index()] } else { None }
    })
}

/// Where the calls of a kernel stand. Those that were fused into it are the statements of its wrapper.
fn call_spans(program: &Program, kernel: &Kernel) -> impl Iterator<Item = Span> {
    let wrapper = kernel.work.launch().map(|launch| &program.sources.functions[launch.function.index()]);
    wrapper.into_iter().flat_map(|source| source.statements.iter().copied()).chain([kernel.span])
}

/// For each function, whether it is or calls a procedure whose text is `wanted`.
fn reaching(program: &Program, wanted: impl Fn(Span) -> bool) -> Vec<bool> {
    let mut reaches: Vec<bool> = Vec::new();
    for (function, source) in program.functions.values().iter().zip(&program.sources.functions) {
        let whole = Span { end: source.end, ..source.span };
        let calls_one = function.callees.values().iter().any(|callee| reaches[callee.index()]);
        reaches.push(calls_one || (!source.is_wrapper && wanted(whole)));
    }
    reaches
}
