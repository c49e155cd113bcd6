//! What a procedure of steps comes to for given sizes, whatever streams it is called with.
//!
//! Such a *variant* has its choices decided and its sizes checked. It is worked out once, so a procedure that calls
//! itself twice on each level costs no more than one that does so once.

use rustc_hash::FxHashMap;

use super::{ExpansionFault, ExpansionFaultKind};
use crate::{
    Arena, Bits, Constraint, Formula, Id, MAX_EXPANSIONS, MAX_STEP_LEVELS, Program, Relation, SizeId, SizeRule, Span,
    Step, StepCall, StepId, StepKind, StepProcedure, StepProcedureId, Stream, StreamId, Stuck,
};

pub(super) type VariantId = Id<Variant>;

/// By size, its value if that is known.
pub(super) type Sizes = Vec<Option<u32>>;

/// A procedure of steps with values for its sizes.
pub(super) struct Variant {
    pub(super) procedure: StepProcedureId,
    pub(super) sizes: Sizes,
    /// The steps that can run, without choices and requirements.
    pub(super) body: Vec<Step>,
    /// By each call among them, what it runs.
    pub(super) callees: FxHashMap<StepId, VariantId>,
    /// The levels of steps that it takes up, its own included.
    levels: usize,
}

/// The variants that some calls have reached.
pub(super) struct Variants<'a> {
    program: &'a Program,
    /// Each stands after those that it calls.
    pub(super) list: Arena<Variant>,
    known: FxHashMap<(StepProcedureId, Sizes), VariantId>,
    /// The open calls. The first is in CONTROL.
    calls: Vec<Span>,
}

/// A variant that is being worked out.
struct Draft<'a> {
    procedure: &'a StepProcedure,
    sizes: Sizes,
    callees: FxHashMap<StepId, VariantId>,
}

type Checked<T> = Result<T, ExpansionFault>;

impl<'a> Variants<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        Self { program, list: Arena::default(), known: FxHashMap::default(), calls: Vec::new() }
    }

    /// The variant that the call at `span` runs, given the streams and the sizes of its caller.
    pub(super) fn called(
        &mut self,
        call: &StepCall,
        span: Span,
        streams: &Arena<Stream>,
        sizes: &[Option<u32>],
    ) -> Checked<VariantId> {
        self.calls.push(span);
        let variant = self.bind(call, span, streams, sizes).and_then(|own| self.variant(call.procedure, own, span));
        self.calls.pop();
        variant
    }

    fn fault(&self, kind: ExpansionFaultKind, place: Span, message: String) -> ExpansionFault {
        ExpansionFault { kind, message, call: self.calls[0], place }
    }

    fn mismatch(&self, place: Span, message: String) -> ExpansionFault {
        self.fault(ExpansionFaultKind::SizeMismatch, place, message)
    }

    /// The values that a call gives to the sizes of its procedure's parameters.
    fn bind(&self, call: &StepCall, span: Span, streams: &Arena<Stream>, sizes: &[Option<u32>]) -> Checked<Sizes> {
        let procedure = &self.program.procedures[call.procedure];
        let fixed = |rule: &SizeRule| if let SizeRule::Fixed(value) = rule { Some(*value) } else { None };
        let mut own: Sizes = procedure.sizes.values().iter().map(|size| fixed(&size.rule)).collect();
        for (param, view) in procedure.streams.values().iter().zip(&call.streams) {
            let given = &streams[view.global];
            for (&size, outer) in param.shape.iter().zip(&given.shape) {
                let Some(value) = sizes[outer.index()] else { continue };
                let earlier = *own[size.index()].get_or_insert(value);
                if earlier != value {
                    let name = &procedure.name;
                    let size = &procedure.sizes[size].name;
                    let message =
                        format!("`{size}` of `{name}` is {earlier} in this call, but `{}` has {value}", given.name);
                    return Err(self.mismatch(span, message));
                }
            }
        }
        Ok(own)
    }

    fn variant(&mut self, id: StepProcedureId, sizes: Sizes, span: Span) -> Checked<VariantId> {
        let procedure = &self.program.procedures[id];
        let key = (id, sizes.clone());
        let known = self.known.get(&key).copied();
        let levels = self.calls.len() - 1 + known.map_or(1, |known| self.list[known].levels);
        if levels > MAX_STEP_LEVELS {
            let message = format!("`{}` leads to more than {MAX_STEP_LEVELS} levels of steps", procedure.name);
            return Err(self.fault(ExpansionFaultKind::Limit, span, message));
        }
        if let Some(known) = known {
            return Ok(known);
        }
        if self.list.len() >= MAX_EXPANSIONS {
            return Err(super::too_many(self.calls[0], span));
        }
        let mut draft = Draft { procedure, sizes, callees: FxHashMap::default() };
        let body = self.block(&mut draft, &procedure.body)?;
        let Draft { sizes, callees, .. } = draft;
        let levels = 1 + callees.values().map(|&callee| self.list[callee].levels).max().unwrap_or(0);
        let variant = self.list.push(Variant { procedure: id, sizes, body, callees, levels });
        self.known.insert(key, variant);
        Ok(variant)
    }

    /// The steps of a block that can run.
    fn block(&mut self, draft: &mut Draft, steps: &[Step]) -> Checked<Vec<Step>> {
        let mut kept = Vec::new();
        for step in steps {
            self.step(draft, step, &mut kept)?;
            if always_returns(&kept) {
                break;
            }
        }
        Ok(kept)
    }

    fn step(&mut self, draft: &mut Draft, step: &Step, kept: &mut Vec<Step>) -> Checked<()> {
        match &step.kind {
            StepKind::Choose(choice) => match self.evaluate(draft, &choice.condition, step.span)? {
                Some(holds) => {
                    kept.extend(self.block(draft, if holds != 0 { &choice.accept } else { &choice.reject })?)
                }
                // Nothing is known of what runs after a choice that may return.
                None if crate::flatten(std::slice::from_ref(step)).iter().any(|it| it.kind == StepKind::Return) => {
                    kept.push(Step { kind: StepKind::Return, ..*step });
                }
                None => {}
            },
            StepKind::Require(constraint) => self.require(draft, constraint)?,
            StepKind::Refuse(reason) => return Err(self.mismatch(step.span, refusal(draft, reason))),
            StepKind::Clear(stream) => {
                self.declare(draft, *stream, step.span)?;
                kept.push(step.clone());
            }
            StepKind::Call(call) => {
                let callee = self.called(call, step.span, &draft.procedure.streams, &draft.sizes)?;
                draft.callees.insert(step.id, callee);
                kept.push(step.clone());
            }
            StepKind::If { .. } | StepKind::Loop { .. } => {
                let mut copy = step.clone();
                for block in copy.kind.blocks_mut() {
                    *block = self.block(draft, block)?;
                }
                kept.push(copy);
            }
            StepKind::Launch(_) | StepKind::Swap(..) | StepKind::BreakUnless(_) => kept.push(step.clone()),
            StepKind::Break | StepKind::Continue | StepKind::Return => kept.push(step.clone()),
            StepKind::Show | StepKind::Enter(_) => unreachable!("a procedure of steps has no {:?}", step.kind),
        }
        Ok(())
    }

    /// The value of a formula over the draft's sizes, if they are known. One that fails an `assert` has none, and the
    /// run ends when it comes to it.
    fn evaluate(&self, draft: &Draft, formula: &Formula, span: Span) -> Checked<Option<Bits>> {
        match formula.of_sizes(&self.program.functions, |size| draft.sizes[size.index()]) {
            Ok(value) => Ok(value),
            Err(Stuck::Failed) => Ok(None),
            Err(_) => Err(self.fault(ExpansionFaultKind::Limit, span, "this value takes too long to compute".into())),
        }
    }

    /// Works out the sizes of a local stream.
    fn declare(&self, draft: &mut Draft, stream: StreamId, span: Span) -> Checked<()> {
        let procedure = draft.procedure;
        let stream = &draft.procedure.streams[stream];
        for &id in &stream.shape {
            let size = &procedure.sizes[id];
            let SizeRule::Derived(formula) = &size.rule else { continue };
            let Some(value) = self.evaluate(draft, formula, span)?.map(|bits| bits as i32) else { continue };
            if value < 1 {
                let reason = format!("the size `{}` of `{}` is {value}, and not at least 1", size.name, stream.name);
                return Err(self.mismatch(span, refusal(draft, &reason)));
            }
            draft.sizes[id.index()] = Some(value.cast_unsigned());
        }
        Ok(())
    }

    fn require(&self, draft: &Draft, constraint: &Constraint) -> Checked<()> {
        let value = |size: SizeId| draft.sizes[size.index()];
        let Some((left, right)) = value(constraint.left).zip(value(constraint.right)) else { return Ok(()) };
        let (holds, rule, fails) = match constraint.relation {
            Relation::Equals => (left == right, "have to agree in size", "is not"),
            Relation::Divides => (right % left == 0, "have to fit in whole blocks", "does not divide"),
        };
        if holds {
            return Ok(());
        }
        let [a, b] = constraint.streams.map(|stream| &draft.procedure.streams[stream].name);
        let message = format!("`{a}` and `{b}` of `{}` {rule}, but {left} {fails} {right}", draft.procedure.name);
        Err(self.mismatch(constraint.span, message))
    }
}

/// A reason why sizes do not fit, with the values of those that have names.
fn refusal(draft: &Draft, reason: &str) -> String {
    let mut values = Vec::new();
    for (size, value) in draft.procedure.sizes.values().iter().zip(&draft.sizes) {
        if let (SizeRule::Named, Some(value), true) = (&size.rule, value, size.name != "_") {
            values.push(format!("{} = {value}", size.name));
        }
    }
    match &values[..] {
        [] => format!("in `{}`, {reason}", draft.procedure.name),
        _ => format!("in `{}` with {}, {reason}", draft.procedure.name, values.join(", ")),
    }
}

/// Whether no way through some steps, which have been decided, gets past the last.
fn always_returns(steps: &[Step]) -> bool {
    let Some(last) = steps.last() else { return false };
    if let StepKind::If { accept, reject, .. } = &last.kind {
        return always_returns(accept) && always_returns(reject);
    }
    matches!(last.kind, StepKind::Return)
}
