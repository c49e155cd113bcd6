//! How many iterations a loop runs, and whether it can end at all.
//!
//! [`prove`] looks in the lowered code for an induction variable: one that starts as a constant before the loop, is
//! compared with a constant in the condition, and is changed by a constant exactly once in each iteration. For integers
//! the trip count then has a closed form, as long as no value wraps around. A float counter is simulated, since each of
//! its sums is rounded. A condition that is a conjunction is bounded by the least count of its parts. The result serves
//! only messages and hints; the optimiser finds its own trip counts once it knows the sizes.
//!
//! The warning for an endless loop asks whether the loop writes anything that its condition reads. It goes by the names
//! in the text, not by the lowered code, which lacks all statements on a template's types.

use std::sync::Arc;

use cgis_ir::{
    Arg, Base, BinaryOp, Bits, Constant, ExprId, ExprKind, Function, Loop, Stmt, StmtKind, VariableId, scalar, walk,
};
use cgis_syntax::TextRange;

use crate::checker::Draft;
use crate::checker::assigned::slots;
use crate::checker::path::Path;
use crate::checker::stmt::LoopSyntax;
use crate::facts::Bound;
use crate::items::range_of;
use crate::{Code, Facts, Symbol};

/// How many iterations of a `float` counter are tried. Rounding leaves no closed form for those.
const MAX_FLOAT_ITERATIONS: u32 = 1 << 17;

/// Up to here, sums of whole numbers are exact in the `f64`s that count the iterations.
const MAX_EXACT: f64 = (1_u64 << (f64::MANTISSA_DIGITS - 1)) as f64;

/// How many statements before a loop are searched for its counter's start.
const MAX_LOOK_BACK: usize = 64;

/// What is known of a loop's iterations.
#[derive(Clone, Copy)]
pub(super) struct Proof {
    pub bound: Bound,
    /// Whether its body surely starts.
    pub entered: bool,
}

/// `counter op limit`, as a part of a loop's condition.
struct Test {
    counter: VariableId,
    op: BinaryOp,
    limit: Number,
}

/// A constant of one component.
#[derive(Clone, Copy)]
struct Number {
    base: Base,
    bits: Bits,
}

impl Number {
    fn value(self) -> f64 {
        self.base.real(self.bits)
    }
}

/// What can be proved of `repeated`, which follows the statements `before` in its block.
pub(super) fn prove(function: &Function, before: &[Stmt], repeated: &Loop) -> Option<Proof> {
    let mut tests = vec![repeated.condition];
    let mut least = None::<u32>;
    let mut count = 0;
    while let Some(test) = tests.pop() {
        if let Some(both) = conjuncts(function, test) {
            tests.extend(both);
        } else {
            count += 1;
            least = least.into_iter().chain(iterations(function, before, repeated, test)).min();
        }
    }
    let iterations = least?;
    let exact = count == 1 && ![StmtKind::Break, StmtKind::Return].iter().any(|jump| jumps(&repeated.body, jump));
    Some(Proof { bound: Bound { iterations, exact }, entered: count == 1 && iterations > 0 })
}

/// The two sides of an `and`, with or without a short circuit.
fn conjuncts(function: &Function, id: ExprId) -> Option<[ExprId; 2]> {
    match function.exprs[id].kind {
        ExprKind::Binary(BinaryOp::And, left, right) => Some([left, right]),
        ExprKind::Select { condition, accept, reject } if constant(function, reject)?.bits == 0 => {
            Some([condition, accept])
        }
        _ => None,
    }
}

/// Whether `block`, a loop's body, holds this jump. A `break` or `continue` in an inner loop belongs to that one.
pub(super) fn jumps(block: &[Stmt], jump: &StmtKind) -> bool {
    block.iter().any(|stmt| match &stmt.kind {
        StmtKind::If { accept, reject, .. } => jumps(&accept.body, jump) || jumps(&reject.body, jump),
        StmtKind::Loop(inner) => *jump == StmtKind::Return && jumps(&inner.body, jump),
        kind => kind == jump,
    })
}

fn iterations(function: &Function, before: &[Stmt], repeated: &Loop, test: ExprId) -> Option<u32> {
    let test = as_test(function, test)?;
    let writes = |stmt: &&Stmt| assigns(stmt, test.counter);
    let start = constant(function, assigned_value(before.iter().rev().take(MAX_LOOK_BACK).find(writes)?)?)?;
    let mut changes = repeated.body.iter().chain(&repeated.step).filter(writes);
    let change = changes.next()?;
    if changes.next().is_some() {
        return None;
    }
    if !repeated.step.iter().any(|stmt| stmt.id == change.id) && jumps(&repeated.body, &StmtKind::Continue) {
        return None;
    }
    let (op, step) = as_increment(function, assigned_value(change)?, test.counter)?;
    let first = u32::from(!repeated.test_first);
    if start.base.is_floating() {
        let next = |&value: &Bits| Some(scalar::binary(op, start.base, value, step.bits));
        let values = (0..MAX_FLOAT_ITERATIONS).zip(std::iter::successors(Some(start.bits), next));
        let ends = |&(_, value): &(u32, Bits)| scalar::binary(test.op, start.base, value, test.limit.bits) == 0;
        return values.skip(first as usize).find(ends).map(|(iteration, _)| iteration);
    }
    let signed = step.base.signed();
    let step = signed.real(step.bits) * if op == BinaryOp::Add { 1.0 } else { -1.0 };
    let from = start.value() + step * f64::from(first);
    let iterations = integer_iterations(from, step, test.op, test.limit.value())?;
    // The closed form holds only while no value wraps, or changes in the conversion for the test.
    let fits = |value: f64| {
        [start.base, test.limit.base].into_iter().all(|base| match base {
            Base::Uint => (0.0..=f64::from(u32::MAX)).contains(&value),
            Base::Int => (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&value),
            Base::Float | Base::Bool => value.abs() <= f64::from(1 << f32::MANTISSA_DIGITS),
            Base::Ulong => (0.0..=MAX_EXACT).contains(&value),
            Base::Long | Base::Double => value.abs() <= MAX_EXACT,
        })
    };
    let total = iterations + f64::from(first);
    if fits(from) && fits(from + iterations * step) && total <= f64::from(u32::MAX) { Some(total as u32) } else { None }
}

/// The least `n` for which `from + n * step` fails the test.
fn integer_iterations(from: f64, step: f64, op: BinaryOp, limit: f64) -> Option<f64> {
    let (holds, towards) = match op {
        BinaryOp::Less => (from < limit, step > 0.0),
        BinaryOp::LessEqual => (from <= limit, step > 0.0),
        BinaryOp::Greater => (from > limit, step < 0.0),
        BinaryOp::GreaterEqual => (from >= limit, step < 0.0),
        _ => (from != limit, (limit - from) * step > 0.0 && (limit - from) % step == 0.0),
    };
    let distance = (limit - from) / step;
    match op {
        _ if !holds => Some(0.0),
        _ if !towards => None,
        BinaryOp::LessEqual | BinaryOp::GreaterEqual => Some(distance.floor() + 1.0),
        _ => Some(distance.ceil()),
    }
}

fn constant(function: &Function, id: ExprId) -> Option<Number> {
    let ExprKind::Constant(value) = &function.exprs[id].kind else { return None };
    let ty = value.ty.as_vector().filter(|ty| ty.width == 1)?;
    Some(Number { base: ty.base, bits: value.components()[0] })
}

/// `id` without the conversion around it, if that is one that `allowed` admits.
fn unconverted(function: &Function, id: ExprId, allowed: impl Fn(Base, Base) -> bool) -> &ExprKind {
    let base = |id: ExprId| function.exprs[id].ty.as_vector().map(|ty| ty.base);
    match function.exprs[id].kind {
        ExprKind::Convert(inner) if base(inner).zip(base(id)).is_some_and(|(from, to)| allowed(from, to)) => {
            &function.exprs[inner].kind
        }
        _ => &function.exprs[id].kind,
    }
}

fn as_test(function: &Function, id: ExprId) -> Option<Test> {
    use BinaryOp::*;
    let ExprKind::Binary(op, left, right) = function.exprs[id].kind else { return None };
    let mirrored = match op {
        Less => Greater,
        LessEqual => GreaterEqual,
        Greater => Less,
        GreaterEqual => LessEqual,
        NotEqual => NotEqual,
        _ => return None,
    };
    [(left, op, right), (right, mirrored, left)].into_iter().find_map(|(counter, op, limit)| {
        let ExprKind::Variable(counter) = *unconverted(function, counter, |from, _| from.is_integer()) else {
            return None;
        };
        Some(Test { counter, op, limit: constant(function, limit)? })
    })
}

/// The operation and the constant of `counter + step` or `counter - step`.
fn as_increment(function: &Function, id: ExprId, counter: VariableId) -> Option<(BinaryOp, Number)> {
    let bits_kept =
        |id| unconverted(function, id, |from, to| from.is_integer() && to.is_integer() && from.bytes() == to.bytes());
    let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) = *bits_kept(id) else { return None };
    let is_counter = |id| *bits_kept(id) == ExprKind::Variable(counter);
    let step = if is_counter(left) {
        right
    } else if op == BinaryOp::Add && is_counter(right) {
        left
    } else {
        return None;
    };
    Some((op, constant(function, step)?))
}

/// The value that `stmt` gives to a whole variable.
fn assigned_value(stmt: &Stmt) -> Option<ExprId> {
    if let StmtKind::Assign { value, components: None, .. } = stmt.kind { Some(value) } else { None }
}

/// Whether `stmt`, or one inside it, can change `variable`.
fn assigns(stmt: &Stmt, variable: VariableId) -> bool {
    let mut found = false;
    walk(std::slice::from_ref(stmt), &mut |stmt| {
        found |= match &stmt.kind {
            StmtKind::Assign { place, .. } => place.variable == variable,
            StmtKind::Call(call) => {
                call.args.iter().any(|arg| matches!(arg, Arg::Place(it) if it.variable == variable))
            }
            StmtKind::If { .. }
            | StmtKind::Loop(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return
            | StmtKind::Store(_)
            | StmtKind::Print(_)
            | StmtKind::Assert { .. } => false,
        };
    });
    found
}

/// A read of a name, or a write that later reads see.
pub(super) struct Use {
    pub symbol: Arc<Symbol>,
    pub range: TextRange,
    pub kind: UseKind,
    /// A bit for each slot that it can reach in the value, or in the stream's elements.
    slots: u128,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum UseKind {
    Read,
    Write,
    /// An index of unknown type follows the name, so what is done with it is not followed.
    Unknown,
}

impl Use {
    /// A use of `path`, or of those components of it.
    pub(super) fn new(path: &Path, components: Option<&[u8]>, kind: UseKind) -> Self {
        Self { symbol: path.symbol.clone(), range: path.range, kind, slots: slots(path, components) }
    }

    fn may_change(&self, read: &Self) -> bool {
        self.kind != UseKind::Read && self.slots & read.slots != 0 && self.symbol.site == read.symbol.site
    }
}

/// Warns if nothing can end `repeated`, whose uses start at number `first`.
pub(super) fn warn_if_endless(facts: &mut Facts, draft: &Draft, syntax: &LoopSyntax, repeated: &Loop, first: usize) {
    let uses = &draft.uses[first..];
    let condition = syntax.condition.as_ref().map(range_of);
    let mut tested = uses.iter().filter(|it| condition.is_some_and(|range| range.contains_range(it.range)));
    if draft.constant(repeated.condition) == Some(Constant::bool(false))
        || [StmtKind::Break, StmtKind::Return].iter().any(|jump| jumps(&repeated.body, jump))
        || tested.clone().any(|read| uses.iter().any(|other| other.may_change(read)))
    {
        return;
    }
    let help = match tested.clone().find(|it| it.symbol.dimensions() > 0) {
        Some(read) => format!("reads do not see stores to `{}`, unless it is `inplace`", read.symbol.name),
        None if tested.next().is_some() => "change what the condition reads, or leave the loop by `break`".into(),
        None => "leave the loop by `break` or `return`".into(),
    };
    facts.report(Code::EndlessLoop, syntax.head(), "once this loop starts, nothing in it can end it").help(help);
}
