//! Compiled kernels as text.

use std::fmt::Write;
use std::sync::Arc;

use cgis_ir::{Layout, Program};

use crate::control::launches;
use crate::cpu::code::{Code, Column, Instr, Op, Register, Target};
use crate::cpu::kernel::Compiled;
use crate::cpu::registers::number;

/// The CPU's code for each kernel of CONTROL, as text. Instructions with a star run once, not for each tile.
pub(super) fn cpu_listing(program: Arc<Program>, sizes: &[u32]) -> String {
    let plan = cgis_opt::Plan::new(program, sizes);
    let listings = launches(&plan.program).map(|kernel| {
        let compiled = Compiled::new(&plan, plan.kernel(kernel), None, false);
        let [code, combine] =
            [compiled.code, compiled.combine].map(|code| instructions(&code, &plan.program, &plan.layout));
        format!("{}:\n{code}{combine}", plan.program.kernels[kernel].name)
    });
    listings.collect()
}

/// The instructions as text, each with its line.
fn instructions(code: &Code, program: &Program, layout: &Layout) -> String {
    let name = |at: &Register| format!("{}{}", if at.is_uniform() { 'u' } else { 'v' }, number(*at));
    let column = |it: Column| format!("{}.{}", layout.buffers[it.buffer].name, it.offset);
    let mut text = String::new();
    for (at, (Instr { op, result, args }, statement)) in code.instrs.iter().zip(&code.statements).enumerate() {
        let (what, operands) = match *op {
            Op::Load { column: from, offsets, .. } => (format!("Load({} at {offsets:?})", column(from)), 0),
            Op::Lookup(from) => (format!("Lookup({})", column(from)), 1),
            Op::Read(from) => (format!("Read({})", column(from)), 1),
            Op::Scatter(Target { column: to, combine }) => (format!("Scatter({}, {combine:?})", column(to)), 3),
            Op::Convert(..) | Op::Unary(..) | Op::Copy | Op::RecordWord => (format!("{op:?}"), 1),
            Op::Binary(..) | Op::Filter(_) | Op::Record { .. } => (format!("{op:?}"), 2),
            _ => (format!("{op:?}"), if matches!(op, Op::Select | Op::Pair(..) | Op::AddIf(_)) { 3 } else { 0 }),
        };
        let stores = matches!(op, Op::Scatter(..) | Op::Record { .. } | Op::RecordWord | Op::HandIn(_));
        let gives = !stores && !matches!(op, Op::Enter | Op::Filter(_) | Op::Repeat(_) | Op::Leave);
        let result = if gives { format!("{} = ", name(result)) } else { String::new() };
        let mut line = format!("{result}{what} {}", args[..operands].iter().map(name).collect::<Vec<_>>().join(" "));
        if let Some((function, stmt)) = *statement {
            let span = program.sources.statement(function, stmt);
            let before = &program.sources.files[span.file].text[..span.start as usize];
            line = format!("{line:<48} line {}", before.matches('\n').count() + 1);
        }
        let _ = writeln!(text, "{at:>3}{} {}", if at < code.body { '*' } else { ' ' }, line.trim_end());
    }
    text
}
