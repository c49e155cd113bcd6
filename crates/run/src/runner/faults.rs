//! The warnings of a checked run.

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_exec::{Fault, FaultKind, Findings};
use cgis_hir::{Code, Module};
use cgis_ir::{Program, Span};

/// One warning for each kind of fault at each place, those of kernels in the order in which they first
/// happened, then those of CONTROL's loops. The run had so many `steps`.
pub(super) fn warnings(program: &Program, Findings { faults, loops, .. }: &Findings, steps: u32) -> Vec<Diagnostic> {
    let mut firsts: Vec<(&Fault, Span, u64)> = Vec::new();
    // The library's samplers promise to repeat the border.
    let is_meant = |fault: &Fault| {
        fault.kind == FaultKind::LookupClamped && spans(program, fault).next().is_some_and(|at| in_library(program, at))
    };
    for fault in faults.iter().filter(|fault| !is_meant(fault)) {
        let span = own_span(program, fault);
        match firsts.iter_mut().find(|(first, at, _)| (first.kind, *at) == (fault.kind, span)) {
            Some((.., times)) => *times += fault.times,
            None => firsts.push((fault, span, fault.times)),
        }
    }
    let loops = loops.iter().filter_map(|repeated| {
        let (message, times) = repeated.excess.as_ref()?;
        let (code, help) = advice(FaultKind::TooManyIterations);
        let message =
            format!("{message} ({}{})", how_often(*times), first_time(*times, &[], repeated.execution, steps));
        Some(Diagnostic::warning(code, Place::in_program(program, repeated.head), message).help(help))
    });
    firsts.into_iter().map(|(first, span, times)| warning(program, first, span, times, steps)).chain(loops).collect()
}

fn how_often(times: u64) -> String {
    if times == 1 { "once".into() } else { format!("{times} times") }
}

/// Where and when a fault first happened, as in `, first at element [3] in step 7`. Steps count from 1, and the only
/// one of a run is not named.
fn first_time(times: u64, position: &[u32], execution: u64, steps: u32) -> String {
    let element = if position.is_empty() { String::new() } else { format!(" at element {position:?}") };
    let step = if steps > 1 { format!(" in step {}", execution + 1) } else { String::new() };
    if element.is_empty() && step.is_empty() {
        return String::new();
    }
    format!(",{}{element}{step}", if times == 1 { "" } else { " first" })
}

/// Whether `span` is in the standard library.
pub(crate) fn in_library(program: &Program, span: Span) -> bool {
    Module::at(&program.sources.files[span.file].path).is_some()
}

/// The statements that lead to a fault, from the innermost.
fn spans(program: &Program, fault: &Fault) -> impl Iterator<Item = Span> {
    fault.path.iter().rev().map(|&(function, stmt)| program.sources.statement(function, stmt))
}

/// The innermost of those that the user wrote.
fn own_span(program: &Program, fault: &Fault) -> Span {
    spans(program, fault).find(|&span| !in_library(program, span)).unwrap_or(program.kernels[fault.kernel].span)
}

fn warning(program: &Program, first: &Fault, span: Span, times: u64, steps: u32) -> Diagnostic {
    let (code, help) = advice(first.kind);
    let count =
        if first.kind == FaultKind::NotAssociative { format!("{times} of the tries") } else { how_often(times) };
    let when = first_time(times, &first.position, first.execution, steps);
    let place = |span| Place::in_program(program, span);
    let kernel = &program.kernels[first.kernel];
    let mut warning = Diagnostic::warning(code, place(span), format!("{} ({count}{when})", first.message));
    if let Some(inner) = spans(program, first).next().filter(|&inner| inner != span) {
        warning = warning.also(place(inner), "here in the library");
    }
    let is_apart = span.file != kernel.span.file || span.end <= kernel.span.start || kernel.span.end <= span.start;
    if is_apart {
        warning = warning.also(place(kernel.span), "first in this call");
    }
    warning.help(help)
}

/// The code of a fault, and the next step.
fn advice(kind: FaultKind) -> (Code, &'static str) {
    match kind {
        FaultKind::TooManyIterations => (Code::HintViolated, "raise the count, or end the loop sooner"),
        FaultKind::LookupClamped => {
            (Code::LookupClamped, "if the nearest element is meant, clamp the position with `max` and `min`")
        }
        FaultKind::WritebackDropped => (Code::WritebackDropped, "if nothing is to be written, test the position first"),
        FaultKind::IndexClamped => {
            (Code::IndexClamped, "if the nearest element is meant, clamp the index with `max` and `min`")
        }
        FaultKind::IndexDropped => (Code::IndexDropped, "if nothing is to be written, test the index first"),
        FaultKind::WritebacksCollide => {
            (Code::WritebackCollision, "give each element a target of its own, or combine with `+=`, `min` or `max`")
        }
        FaultKind::Race => (
            Code::Race,
            "give each position elements of its own, or take the stream `inout`, whose reads see the old data",
        ),
        FaultKind::SumOverflow => (Code::SumOverflow, "add up `long`s or floats, or `uint`s if it is meant to wrap"),
        FaultKind::NotFinite => {
            (Code::NotFinite, "test the operands first, or keep them in range with `max` and `min`")
        }
        FaultKind::DivisionByZero => (Code::DivisionByZero, "test the divisor first, with `if` or `?:`"),
        FaultKind::DoesNotFit => (Code::ConversionOverflow, "bring the value into range with `max` and `min` first"),
        FaultKind::NotAssociative => {
            (Code::NotAssociative, "reduce with an associative operation; for a mean, add up and divide afterwards")
        }
    }
}
