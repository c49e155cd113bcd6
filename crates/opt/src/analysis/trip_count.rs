//! How often a loop runs.
//!
//! An *induction variable* is a parameter of a loop that grows by a constant step in each iteration. If a test that
//! every iteration makes compares one with a value that the loop does not change, then the ranges of its start and of
//! that bound give the most iterations. This holds only if the variable cannot wrap before the test fails: `i <= n`
//! never fails for the greatest `n`.
//!
//! The work has two halves, because simplifying copies a loop. [`Counters::of`] finds the variables and their tests in
//! the original. [`Counters::trip_count`] then takes the start and the bounds from the copy, where they may have become
//! constants.

use cgis_ir::{Base, BinaryOp, Bits, UnaryOp};

use super::Range;
use crate::ssa::{Definition, Function, Loop, Op, Operation, Value};

/// How many times a loop goes back to its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TripCount {
    /// The loop has a single exit, which is taken after so many iterations.
    Exactly(u32),
    AtMost(u32),
    /// It may never end.
    Unknown,
}

impl TripCount {
    /// The iterations for an estimate, in which a loop whose count is not exact runs at most `usual` times.
    pub(crate) fn estimate(self, usual: u32) -> u32 {
        match self {
            Self::Exactly(count) => count,
            Self::AtMost(count) => count.min(usual),
            Self::Unknown => usual,
        }
    }

    /// The most iterations, if the loop surely ends.
    pub fn most(self) -> Option<u32> {
        match self {
            Self::Exactly(count) | Self::AtMost(count) => Some(count),
            Self::Unknown => None,
        }
    }
}

/// The induction variables of one loop, and the tests on them.
pub(crate) struct Counters {
    /// By parameter, its step if it is an induction variable.
    steps: Vec<Option<i128>>,
    tests: Vec<Test>,
    /// Whether the first iteration always ends in a break.
    never_repeats: bool,
    /// Whether a single condition ends the loop.
    has_one_condition: bool,
}

/// The loop goes on only while `parameter + offset` compares with `bound` by `op`, in the type of `bound`.
struct Test {
    parameter: usize,
    offset: i128,
    op: BinaryOp,
    bound: Value,
}

/// A loop goes on at least while `parameter + offset` has not reached `bound`, in the type of `bound`.
pub(crate) struct Limit {
    pub(crate) parameter: usize,
    pub(crate) offset: i64,
    pub(crate) step: i64,
    pub(crate) bound: Value,
    /// Whether it also goes on at the bound.
    pub(crate) is_inclusive: bool,
}

impl Counters {
    pub(crate) fn of(function: &Function, repeated: &Loop) -> Self {
        let body = &repeated.body;
        let step = |(&parameter, &next): (&Value, &Value)| {
            let (base, offset) = without_offset(function, next);
            (base == parameter && offset != 0).then_some(offset)
        };
        let steps = body.parameters.iter().zip(&body.results).map(step).collect();
        let mut conditions = Vec::new();
        for instruction in function.instructions_of(body) {
            if matches!(instruction.op, Op::BreakUnless) {
                conjuncts(function, instruction.args[0], &mut conditions);
            }
        }
        let has_one_condition = conditions.len() == 1 && function.single_exit(repeated).is_some();
        let never_repeats = conditions.iter().any(|&(condition, _)| function.constant(condition) == Some(0));
        let mut counters = Self { steps, tests: Vec::new(), never_repeats, has_one_condition };
        for (condition, expected) in conditions {
            counters.tests.extend(counters.test(function, repeated, condition, expected));
        }
        counters
    }

    /// The test that `condition` is `expected`, if that limits the loop.
    fn test(&self, function: &Function, repeated: &Loop, condition: Value, expected: bool) -> Option<Test> {
        let (Operation::Binary(op), &[left, right]) = function.operation(condition)? else { return None };
        if !op.is_comparison() || !function.ty(left).is_integer() {
            return None;
        }
        let op = if expected { op } else { op.negated()? };
        [(left, op, right), (right, op.swapped()?, left)].into_iter().find_map(|(counter, op, bound)| {
            let (base, offset) = without_offset(function, counter);
            let parameter = repeated.body.parameters.iter().position(|&parameter| parameter == base)?;
            let counts = self.steps[parameter].is_some() && is_invariant(function, repeated, bound);
            counts.then_some(Test { parameter, offset, op, bound })
        })
    }

    /// The test that alone ends the loop, if its counter moves towards the bound.
    pub(crate) fn limit(&self) -> Option<Limit> {
        if self.has_one_condition { self.as_limit(self.tests.first()?) } else { None }
    }

    /// The same for one of several conditions, which must be `expected` for the loop to go on.
    pub(crate) fn limit_of(
        &self,
        function: &Function,
        repeated: &Loop,
        condition: Value,
        expected: bool,
    ) -> Option<Limit> {
        self.as_limit(&self.test(function, repeated, condition, expected)?)
    }

    fn as_limit(&self, &Test { parameter, offset, op, bound }: &Test) -> Option<Limit> {
        let step = self.steps[parameter]? as i64;
        let is_inclusive = match if step > 0 { op } else { op.swapped()? } {
            BinaryOp::Less | BinaryOp::NotEqual => false,
            BinaryOp::LessEqual => true,
            _ => return None,
        };
        Some(Limit { parameter, offset: offset as i64, step, bound, is_inclusive })
    }

    /// The values from outside the loop that its counters are compared with.
    pub(crate) fn bounds(&self) -> Vec<Value> {
        self.tests.iter().map(|test| test.bound).collect()
    }

    /// The trip count of a copy of the loop in `copy`, given the copies of its first values and of its `bounds`.
    pub(crate) fn trip_count(&self, copy: &Function, initial: &[Value], bounds: &[Value]) -> TripCount {
        let counts = self.tests.iter().zip(bounds).filter_map(|(&Test { parameter, offset, op, .. }, &bound)| {
            let start = initial[parameter];
            let ty = copy.ty(bound);
            let first = copy.values[start].range.shifted(offset).wrapped(ty);
            let count = passes(first, self.steps[parameter]?, op, copy.values[bound].range, ty)?;
            if let Some(distance) = distance(copy, start, offset, bound) {
                let [first, bound] = [0, distance].map(|number| Range { low: number, high: number });
                return Some((passes(first, self.steps[parameter]?, op, bound, Base::Long)?, true));
            }
            Some((count, first.single_value().is_some() && copy.constant(bound).is_some()))
        });
        match counts.chain(self.never_repeats.then_some((0, true))).min() {
            Some((count, true)) if self.has_one_condition => TripCount::Exactly(count),
            Some((count, _)) => TripCount::AtMost(count),
            None => TripCount::Unknown,
        }
    }

    /// The range of a parameter that starts within `start`, if it is an induction variable. It has not been wrapped.
    pub(crate) fn range(&self, parameter: usize, start: Range, trip_count: TripCount) -> Option<Range> {
        let distance = self.steps[parameter]?.checked_mul(trip_count.most()?.into())?;
        (distance.abs() <= u32::MAX.into()).then(|| start.union(start.shifted(distance)))
    }
}

/// How far `bound` lies beyond `start + offset`, if both move alike with the position, as `y - 3` and `y + 3` do.
fn distance(function: &Function, start: Value, offset: i128, bound: Value) -> Option<i128> {
    let (from, to) = (function.values[start].affine?, function.values[bound].affine?);
    let first = function.values[start].range.shifted(offset).wrapped(function.ty(bound));
    let last = function.values[bound].range;
    let is_int = Range::of_type(Base::Int).contains(Range { low: last.low - first.high, high: last.high - first.low });
    let difference = to.constant.wrapping_sub(from.constant).wrapping_sub(offset as i32);
    (from.factors == to.factors && is_int).then_some(difference.into())
}

/// An integer as another one plus a constant, apart from conversions that keep the bits.
pub(crate) fn without_offset(function: &Function, mut value: Value) -> (Value, i128) {
    let signed = function.ty(value).signed();
    let keeps_bits = |from: Base| from.is_integer() && from.bytes() == signed.bytes();
    let mut offset: Bits = 0;
    while function.ty(value).is_integer() {
        match function.operation(value) {
            Some((Operation::Convert(_), &[original])) if keeps_bits(function.ty(original)) => value = original,
            Some((Operation::Binary(BinaryOp::Add), &[base, constant])) => {
                let Some(bits) = function.constant(constant) else { break };
                offset = offset.wrapping_add(bits);
                value = base;
            }
            _ => break,
        }
    }
    (value, signed.integer(offset))
}

/// Splits a condition that must hold into values, each with what it must be.
pub(crate) fn conjuncts(function: &Function, condition: Value, found: &mut Vec<(Value, bool)>) {
    /// Shared operands could otherwise make the search exponential.
    const MAX_STEPS: usize = 64;
    let mut pending = vec![(condition, true)];
    for _ in 0..MAX_STEPS {
        let Some((value, expected)) = pending.pop() else { break };
        match (function.operation(value), expected) {
            (Some((Operation::Unary(UnaryOp::Not), &[opposite])), _) => pending.push((opposite, !expected)),
            (Some((Operation::Binary(BinaryOp::And), &[a, b])), true)
            | (Some((Operation::Binary(BinaryOp::Or), &[a, b])), false) => {
                pending.extend([(a, expected), (b, expected)]);
            }
            _ => found.push((value, expected)),
        }
    }
    found.extend(pending);
}

/// Whether a value that the top level of a loop's body uses is defined outside the loop.
fn is_invariant(function: &Function, repeated: &Loop, value: Value) -> bool {
    match function.values[value].definition {
        Definition::Constant(_) => true,
        Definition::Parameter => !repeated.body.parameters.contains(&value),
        Definition::Result(id, _) => !repeated.body.instructions.contains(&id),
    }
}

/// The most times in a row that `counter op bound` holds, for a counter of type `ty` that starts within `first`.
fn passes(first: Range, step: i128, op: BinaryOp, bound: Range, ty: Base) -> Option<u32> {
    if step < 0 {
        return passes_upwards(first.negated(), -step, op.swapped()?, bound.negated(), -Range::of_type(ty).low);
    }
    passes_upwards(first, step, op, bound, Range::of_type(ty).high)
}

/// The same for a positive step, and a counter that wraps beyond `greatest`.
fn passes_upwards(first: Range, step: i128, op: BinaryOp, bound: Range, greatest: i128) -> Option<u32> {
    let last_passing = match op {
        BinaryOp::Less => bound.high - 1,
        BinaryOp::LessEqual => bound.high,
        BinaryOp::NotEqual if step == 1 && first.high <= bound.low => bound.high - 1,
        _ => return None,
    };
    if first.low > last_passing {
        return Some(0);
    }
    let count = (last_passing - first.low) / step + 1;
    let first_failing = if first.low == first.high { first.low + count * step } else { last_passing + step };
    if first_failing > greatest { None } else { u32::try_from(count).ok() }
}

#[cfg(test)]
mod tests {
    use cgis_ir::scalar;

    use super::*;

    #[test]
    fn counts_agree_with_running_the_loop() {
        use BinaryOp::*;
        let mut random = fastrand::Rng::with_seed(1);
        let mut proved = 0;
        for _ in 0..20_000 {
            let ty = random.choice([Base::Int, Base::Uint, Base::Long, Base::Ulong]).unwrap();
            let whole = Range::of_type(ty);
            let centre = random.choice([0, whole.low, whole.high]).unwrap();
            let [(first, start), (bound, limit)] = [(); 2].map(|()| {
                let value = (centre + random.i128(-12..=12)).clamp(whole.low, whole.high);
                let (below, above) = (random.i128(0..3) / 2, random.i128(0..3) / 2);
                (Range { low: (value - below).max(whole.low), high: (value + above).min(whole.high) }, value as Bits)
            });
            let step = random.choice([-5, -2, -1, 1, 2, 5]).unwrap();
            let op = random.choice([Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual]).unwrap();
            let Some(count) = passes(first, step, op, bound, ty) else { continue };
            let counter = (0..100).map(|iteration| start.wrapping_add((iteration * step) as Bits));
            let actual = counter.take_while(|&counter| scalar::binary(op, ty, counter, limit) != 0).count() as u32;
            let is_exact = first.low == first.high && bound.low == bound.high;
            assert!(actual == count || actual < count && !is_exact, "{first:?} {step} {op:?} {bound:?}: {count}");
            proved += 1;
        }
        assert!(proved > 4000, "{proved}");
    }
}
