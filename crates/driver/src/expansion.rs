//! A program for known sizes, and the entries that its kernels have in reports.

use std::collections::BTreeMap;
use std::sync::Arc;

use cgis_hir::Code;
use cgis_ir::{ExpansionFault, KernelId, Program, StreamId};
use cgis_opt::Fusion;

use crate::diagnostic::{Diagnostic, Fallible, Place};

/// The program with its procedures of steps expanded for these solved sizes, and the values of all its sizes then.
/// What the program had before keeps its id.
pub fn expand(program: &Arc<Program>, sizes: &[u32]) -> Fallible<(Arc<Program>, Vec<u32>)> {
    Ok(cgis_ir::expand(program, sizes).map_err(|fault| diagnose(program, &fault))?)
}

/// An expanded program with neighbouring calls joined. The `intern` streams in `observed` are still stored.
pub fn fuse(program: &Arc<Program>, sizes: &[u32], observed: &[StreamId]) -> Arc<Program> {
    Arc::new(Fusion::new(program, sizes, observed).apply(program))
}

/// The kernels of an expanded program by the call in the text that they stand for. The calls are in text order, with
/// those of the program's own file first. A call that is fused in several ways has an entry for each.
pub fn entries(program: &Program) -> Vec<Vec<KernelId>> {
    let mut entries: BTreeMap<_, Vec<KernelId>> = BTreeMap::new();
    for (id, kernel) in program.kernels.iter().filter(|(_, kernel)| kernel.reported) {
        entries.entry((kernel.span.file, kernel.span.start, kernel.span.end, &kernel.name)).or_default().push(id);
    }
    entries.into_values().collect()
}

/// The diagnostic for a call of steps that does not fit the sizes.
pub(crate) fn diagnose(program: &Program, fault: &ExpansionFault) -> Diagnostic {
    let diagnostic = Diagnostic::error(Code::from(fault.kind), Place::in_program(program, fault.call), &fault.message);
    if fault.place == fault.call {
        return diagnostic;
    }
    diagnostic.labelled("in this call").also(Place::in_program(program, fault.place), "because of this")
}
