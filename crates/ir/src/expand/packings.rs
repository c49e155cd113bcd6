//! Checks what steps need of their streams' formats and layouts, which a parameter has only in a call.

use rustc_hash::FxHashSet;

use super::variants::{Variant, VariantId};
use super::{ExpansionFault, ExpansionFaultKind, too_many};
use crate::{
    Arena, Arg, Binding, Function, Kernel, MAX_EXPANSIONS, Name, Packing, Param, Program, Span, Step, StepCall,
    StepKind, StmtKind, Stream, StreamId, StreamParamId, StreamView, Work, flatten, walk,
};

/// The declared stream behind one that a step names.
#[derive(Clone)]
struct Operand {
    name: Name,
    packing: Packing,
}

impl Operand {
    fn of(stream: &Stream) -> Self {
        Self { name: stream.name.clone(), packing: stream.packing }
    }

    fn format(&self) -> String {
        self.packing.format().map_or("no format".into(), |format| format!("`{}`", format.name()))
    }
}

/// Follows calls with the packings of their streams.
pub(super) struct Packings<'a> {
    program: &'a Program,
    /// The program's own streams.
    globals: Vec<Operand>,
    /// By function, the stream parameters in which it or a callee combines values.
    combined: Vec<Vec<StreamParamId>>,
    sound: FxHashSet<(VariantId, Vec<Packing>)>,
}

type Fault = (ExpansionFaultKind, String);

impl<'a> Packings<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let globals = program.streams.values().iter().map(Operand::of).collect();
        let mut packings = Self { program, globals, combined: Vec::new(), sound: FxHashSet::default() };
        for function in program.functions.values() {
            packings.combined.push(packings.combined_by(function));
        }
        packings
    }

    fn combined_by(&self, function: &Function) -> Vec<StreamParamId> {
        let mut streams = Vec::new();
        walk(&function.body, &mut |stmt| {
            if let StmtKind::Store(store) = &stmt.kind {
                if store.combine.is_some() {
                    streams.push(store.stream);
                }
            } else if let StmtKind::Call(call) = &stmt.kind {
                let callee = function.callees[call.callee];
                for (param, arg) in self.program.functions[callee].params.iter().zip(&call.args) {
                    if let (Param::Stream(inner), Arg::Stream(outer, _)) = (param, arg)
                        && self.combined[callee.index()].contains(inner)
                    {
                        streams.push(*outer);
                    }
                }
            }
        });
        streams.sort();
        streams.dedup();
        streams
    }

    /// Checks the call at `span` in CONTROL, which runs `callee`.
    pub(super) fn check(
        &mut self,
        variants: &Arena<Variant>,
        callee: VariantId,
        call: &StepCall,
        span: Span,
    ) -> Result<(), ExpansionFault> {
        self.check_variant(variants, callee, arguments(call, &self.globals), span)
    }

    fn check_variant(
        &mut self,
        variants: &Arena<Variant>,
        id: VariantId,
        mut streams: Vec<Operand>,
        call: Span,
    ) -> Result<(), ExpansionFault> {
        let key = (id, streams.iter().map(|stream| stream.packing).collect());
        if self.sound.contains(&key) {
            return Ok(());
        }
        if self.sound.len() >= MAX_EXPANSIONS {
            return Err(too_many(call, call));
        }
        let variant = &variants[id];
        let procedure = &self.program.procedures[variant.procedure];
        let locals = &procedure.streams.values()[streams.len()..];
        streams.extend(locals.iter().map(Operand::of));
        for step in flatten(&variant.body) {
            if let StepKind::Call(inner) = &step.kind {
                self.check_variant(variants, variant.callees[&step.id], arguments(inner, &streams), call)?;
            } else if let Some((kind, reason)) = self.fault(step, &procedure.kernels, &streams) {
                let message = format!("in `{}`, {reason}", procedure.name);
                return Err(ExpansionFault { kind, message, call, place: step.span });
            }
        }
        self.sound.insert(key);
        Ok(())
    }

    fn fault(&self, step: &Step, kernels: &Arena<Kernel>, streams: &[Operand]) -> Option<Fault> {
        if let StepKind::Swap(a, b) = &step.kind {
            return swap_fault(&streams[a.global.index()], &streams[b.global.index()]);
        }
        let StepKind::Launch(kernel) = step.kind else { return None };
        let Kernel { name, work, .. } = &kernels[kernel];
        match work {
            Work::Map(launch) => {
                let function = &self.program.functions[launch.function];
                function.params.iter().zip(&launch.bindings).find_map(|pair| {
                    let (Param::Stream(param), Binding::Stream(view)) = pair else { return None };
                    let stream = &streams[view.global.index()];
                    if function.streams[*param].is_in_place {
                        in_place_fault(name, stream)
                    } else if self.combined[launch.function.index()].contains(param) {
                        combining_fault(name, stream)
                    } else {
                        None
                    }
                })
            }
            &Work::Product { left, right, result } => {
                let rest = if name == "matmatmul" { Packing::Matrix } else { Packing::Vector };
                let roles: [(StreamId, Packing); 3] = [(left, Packing::Matrix), (right, rest), (result, rest)];
                roles.into_iter().find_map(|(stream, wanted)| operand_fault(name, &streams[stream.index()], wanted))
            }
            Work::Fold { .. } | Work::Sort { .. } => None,
        }
    }
}

/// What `call` gives to its stream parameters. A field has no packing of its own.
fn arguments(call: &StepCall, streams: &[Operand]) -> Vec<Operand> {
    let argument = |view: &StreamView| {
        let whole = streams[view.global.index()].clone();
        if view.fields.is_empty() { whole } else { Operand { packing: Packing::Free, ..whole } }
    };
    call.streams.iter().map(argument).collect()
}

fn swap_fault(a: &Operand, b: &Operand) -> Option<Fault> {
    (a.packing.format() != b.packing.format()).then(|| {
        let message =
            format!("`{}` has {} and `{}` has {}, so they cannot be swapped", a.name, a.format(), b.name, b.format());
        (ExpansionFaultKind::TypeMismatch, message)
    })
}

fn combining_fault(kernel: &str, stream: &Operand) -> Option<Fault> {
    let format = stream.packing.format()?.name();
    let message = format!("`{kernel}` combines values in `{}`, which has the format `{format}`", stream.name);
    Some((ExpansionFaultKind::BadWriteback, message))
}

fn in_place_fault(kernel: &str, stream: &Operand) -> Option<Fault> {
    let format = stream.packing.format()?.name();
    let message = format!("`{}` has the format `{format}`, so `{kernel}` cannot take it `inplace`", stream.name);
    Some((ExpansionFaultKind::Flow, message))
}

fn operand_fault(step: &str, stream: &Operand, wanted: Packing) -> Option<Fault> {
    (stream.packing != wanted).then(|| {
        let word = if wanted == Packing::Matrix { "matrix" } else { "vector" };
        (
            ExpansionFaultKind::BadMatrix,
            format!("`{step}` needs a {word}, and `{}` is not declared with `: {word}`", stream.name),
        )
    })
}
