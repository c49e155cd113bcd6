//! Compiled kernels as text.

use std::fmt::Write;
use std::sync::Arc;

use cgis_ir::{Layout, Program};

use crate::cpu::code::{Code, Column, Instr, Op, Register};
use crate::cpu::kernel::compile;
use crate::cpu::probe::Wanted;
use crate::cpu::registers::number;
use crate::plan::{Plan, launches};

/// The CPU's code for each kernel of CONTROL, as text. Instructions with a star run once, not for each tile.
pub(super) fn cpu_listing(program: Arc<Program>, sizes: &[u32]) -> String {
    let plan = Plan::new(program);
    let listings = launches(&plan.program.control).map(|kernel| {
        let compiled = compile(&plan, kernel, sizes, Wanted::default());
        let [code, combine] =
            [compiled.code, compiled.combine].map(|code| instructions(&code, &plan.program, &plan.layout));
        format!("{}:\n{code}{combine}", plan.program.kernels[kernel].name)
    });
    listings.collect()
}

/// The instructions as text, each with its line and its variable.
fn instructions(code: &Code, program: &Program, layout: &Layout) -> String {
    let name = |at: &Register| format!("{}{}", if at.is_uniform() { 'u' } else { 'v' }, number(*at));
    let column = |it: Column| format!("{}.{}", layout.buffers[it.buffer].name, it.offset);
    let mut text = String::new();
    for (at, (Instr { op, result, args }, origin)) in code.instrs.iter().zip(&code.origins).enumerate() {
        let (what, operands) = match *op {
            Op::Load { column: from, offsets, .. } => (format!("Load({} at {offsets:?})", column(from)), 0),
            Op::Lookup(from) => (format!("Lookup({})", column(from)), 1),
            Op::Scatter(to, combine) => (format!("Scatter({}, {combine:?})", column(to)), 3),
            Op::Convert(..) | Op::Unary(..) | Op::Copy => (format!("{op:?}"), 1),
            Op::Binary(..) | Op::Narrow(_) => (format!("{op:?}"), 2),
            _ => (format!("{op:?}"), if matches!(op, Op::Select | Op::Pair(..) | Op::AddIf(_)) { 3 } else { 0 }),
        };
        let gives = !op.is_effect() && !matches!(op, Op::Enter | Op::Narrow(_) | Op::Repeat(_) | Op::Leave);
        let result = if gives { format!("{} = ", name(result)) } else { String::new() };
        let mut line = format!("{result}{what} {}", args[..operands].iter().map(name).collect::<Vec<_>>().join(" "));
        if let Some((function, stmt)) = origin.stmt {
            let span = program.sources.statement(function, stmt);
            let before = &program.sources.files[span.file].text[..span.start as usize];
            line = format!("{line:<48} line {}", before.matches('\n').count() + 1);
        }
        if let Some((function, variable, word)) = origin.variable {
            let _ = write!(line, " ({}[{word}])", program.functions[function].variables[variable].name);
        }
        let _ = writeln!(text, "{at:>3}{} {}", if at < code.body { '*' } else { ' ' }, line.trim_end());
    }
    text
}
