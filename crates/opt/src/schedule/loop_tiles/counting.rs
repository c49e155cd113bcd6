//! The counters of a loop: how often it runs, and which of its loads another thread can make.
//!
//! A value has a [`Form`] if it follows from the position and the number of the iteration alone, and not from anything
//! that the loop accumulates. Any thread can compute such an address for any position and iteration. The form also says
//! how the value moves. If it depends on x and the iteration only through their sum, as in `s[x + k]`, then the next
//! iteration loads what the next position does, and one sliding window of elements serves the whole tile.

use cgis_ir::{Base, BinaryOp, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Axes, Counters, Dependence, Limit, TripCount};
use crate::schedule::cooperative::Instance;
use crate::ssa::{Builder, Function, Instruction, Loop, Op, Operation, Value};
use crate::{Plan, positions};

/// The most iterations that are counted with an `int`.
const MAX_ITERATIONS: u32 = 1 << 30;

/// A loop with its counters.
pub(super) struct CountedLoop<'a> {
    pub(super) instruction: &'a Instruction,
    pub(super) repeated: &'a Loop,
    /// By parameter, what each iteration adds to it, if that is always the same integer.
    pub(super) steps: Vec<Option<Value>>,
    /// The values that its body defines, at any depth.
    pub(super) inner: FxHashSet<Value>,
    /// The values that follow from the position and the number of the iteration alone.
    forms: FxHashMap<Value, Form>,
    /// How often it is likely to run.
    pub(super) iterations: u32,
}

/// How often a loop runs.
pub(super) enum Count {
    Exactly(u32),
    Until(Limit),
}

impl Count {
    /// That of a loop, if it is the same at all positions, and known when the loop starts.
    pub(super) fn of(function: &Function, dependence: &Dependence, repeated: &Loop) -> Option<Self> {
        dependence.common_exit(function, repeated)?;
        match repeated.trip_count {
            TripCount::Exactly(count) => (count <= MAX_ITERATIONS).then_some(Self::Exactly(count)),
            TripCount::AtMost(_) | TripCount::Unknown => Counters::of(function, repeated).limit().map(Self::Until),
        }
    }

    /// What is left of a loop once whole groups of so many iterations have been run.
    pub(super) fn after(&self, repeated: &Loop, group: u32) -> TripCount {
        match self {
            Self::Exactly(count) => TripCount::Exactly(count % group),
            Self::Until(_) => repeated.trip_count,
        }
    }

    /// An `int` that is not above the iterations of the loop `instruction`, and close to them.
    pub(super) fn build(&self, builder: &mut Builder, instruction: &Instruction, instance: &Instance) -> Value {
        let limit = match self {
            &Self::Exactly(count) => return builder.int(count),
            Self::Until(limit) => limit,
        };
        let [start, bound] =
            [instruction.args[limit.parameter], limit.bound].map(|it| instance.of_all(builder, &[it])[0]);
        let count = builder.iterations_within(limit, start, bound, MAX_ITERATIONS);
        builder.convert(Base::Int, count)
    }
}

/// The value that a counter has in an iteration.
pub(super) fn advanced(builder: &mut Builder, start: Value, step: Value, iteration: Value) -> Value {
    let iteration = builder.convert(builder.function.ty(start), iteration);
    let distance = builder.binary(BinaryOp::Multiply, iteration, step);
    builder.sum(start, distance)
}

/// Whether an instruction reads memory at an address that it is given.
pub(super) fn is_load(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Pure(Operation::Load(..) | Operation::ScalarAt { .. } | Operation::Table(_)))
}

impl<'a> CountedLoop<'a> {
    /// Analyses an instruction, if it is a loop.
    pub(super) fn new(
        plan: &Plan,
        function: &Function,
        dependence: &Dependence,
        instruction: &'a Instruction,
    ) -> Option<Self> {
        let Op::Loop(repeated) = &instruction.op else { return None };
        let body = &repeated.body;
        let inner = function.defined_in(body);
        let step = |(&parameter, &next): (&Value, &Value)| {
            let (Operation::Binary(BinaryOp::Add), &[a, b]) = function.operation(next)? else { return None };
            let step = if a == parameter { b } else { a };
            let counts = (a == parameter || b == parameter) && function.ty(step).is_integer();
            (counts && !inner.contains(&step)).then_some(step)
        };
        let steps = body.parameters.iter().zip(&body.results).map(step).collect();
        let mut counted = Self { instruction, repeated, steps, inner, forms: FxHashMap::default(), iterations: 0 };
        counted.find_forms(function, dependence);
        counted.iterations = counted.likely_iterations(plan, function, dependence);
        Some(counted)
    }

    fn find_forms(&mut self, function: &Function, dependence: &Dependence) {
        function.walk(&function.body, &mut |instruction| {
            let forms = |of: &[Value]| of.iter().map(|&it| self.form(dependence, it)).collect::<Option<Vec<_>>>();
            if let Op::Pure(operation) = instruction.op
                && let Some(forms) = forms(&instruction.args)
            {
                let form = Form::of_operation(function, operation, &instruction.args, &forms);
                self.forms.extend(instruction.results.iter().map(|&result| (result, form)));
            } else if std::ptr::eq(instruction, self.instruction) {
                let form = |[parameter, start, step]: [Value; 3]| {
                    let [start, growth] = [self.form(dependence, start)?, self.form(dependence, step)?];
                    let across = if growth.slopes[0] == Some(0) { start.slopes[0] } else { None };
                    Some((parameter, Form::linear([across, function.constant(step).map(|bits| bits as i32)])))
                };
                let found: Vec<_> = self.counters().filter_map(form).collect();
                self.forms.extend(found);
            }
        });
    }

    fn form(&self, dependence: &Dependence, value: Value) -> Option<Form> {
        let is_given = dependence.axes(value) == 0 && !self.inner.contains(&value);
        if is_given { Some(Form::linear([Some(0); 2])) } else { self.forms.get(&value).copied() }
    }

    /// Whether a value of its body follows from the position and the number of the iteration alone.
    pub(super) fn has_form(&self, value: Value) -> bool {
        self.forms.contains_key(&value)
    }

    /// Whether any thread can make this load for any position and iteration.
    pub(super) fn can_stage(&self, instruction: &Instruction) -> bool {
        is_load(instruction) && self.has_form(instruction.results[0])
    }

    /// 1 or -1, if such a load gives for the next iteration what it gives for the position so much further along x.
    pub(super) fn slide(&self, load: &Instruction) -> Option<i32> {
        let form = self.forms[&load.results[0]];
        let way = form.is_diagonal.iter().position(|&holds| holds && form.slopes[0] != Some(0))?;
        Some([1, -1][way])
    }

    /// Whether the elements that such a load reads in consecutive iterations are likely to be neighbours in memory.
    pub(super) fn runs_along_iterations(&self, dependence: &Dependence, load: &Instruction) -> bool {
        let fastest = self.form(dependence, load.args[0]).expect("the address of a staged load has a form");
        let is_alone = dependence.axes(load.args[0]) == 0 && fastest.slopes[1] != Some(0);
        is_alone || fastest.slopes[1].is_some_and(|slope| matches!(slope.unsigned_abs(), 1..=4))
    }

    /// Whether any such load is one that other positions make too.
    pub(super) fn shares_a_load(&self, function: &Function, dependence: &Dependence) -> bool {
        let spanned: Axes = (0..).zip(&function.domain).map(|(axis, &extent)| Axes::from(extent > 1) << axis).sum();
        function.any(&self.repeated.body, &|it| {
            self.can_stage(it) && (spanned & !dependence.of_all(&it.results) != 0 || self.slide(it).is_some())
        })
    }

    /// A loop up to a scalar is taken to run through the streams that it loads from.
    fn likely_iterations(&self, plan: &Plan, function: &Function, dependence: &Dependence) -> u32 {
        if let TripCount::Exactly(count) = self.repeated.trip_count {
            return count;
        }
        let mut lengths = Vec::new();
        function.walk(&self.repeated.body, &mut |instruction| {
            if let Op::Pure(Operation::Load(slot, _)) = instruction.op {
                let axes = dependence.of_all(&instruction.results);
                let own = (0..).zip(&function.domain).filter(|(axis, _)| axes >> axis & 1 != 0);
                lengths
                    .push(positions::count(&plan.extents(slot)) / own.map(|(_, &it)| u64::from(it)).product::<u64>());
            }
        });
        let length = lengths.into_iter().max().unwrap_or(1).max(1);
        length.min(self.most().into()) as u32
    }

    /// The most iterations that can be staged.
    pub(super) fn most(&self) -> u32 {
        self.repeated.trip_count.most().map_or(MAX_ITERATIONS, |most| most.min(MAX_ITERATIONS))
    }

    /// Each counter, with its first value and its step.
    pub(super) fn counters(&self) -> impl Iterator<Item = [Value; 3]> {
        let parameters = self.repeated.body.parameters.iter().zip(&self.instruction.args).zip(&self.steps);
        parameters.filter_map(|((&parameter, &start), &step)| Some([parameter, start, step?]))
    }

    /// The other parameters, their first values, and their next ones.
    pub(super) fn carried(&self) -> [Vec<Value>; 3] {
        let body = &self.repeated.body;
        [&body.parameters[..], &self.instruction.args, &body.results].map(|values| {
            values.iter().zip(&self.steps).filter(|(_, step)| step.is_none()).map(|(&it, _)| it).collect()
        })
    }
}

/// How a value changes with the position along x, and from one iteration to the next.
#[derive(Clone, Copy)]
struct Form {
    /// By how much, if that is constant.
    slopes: [Option<i32>; 2],
    /// Whether it depends on these two only through their sum, and only through their difference.
    is_diagonal: [bool; 2],
}

impl Form {
    fn linear(slopes: [Option<i32>; 2]) -> Self {
        let [across, along] = slopes;
        Self { slopes, is_diagonal: [along, along.map(i32::wrapping_neg)].map(|it| it.is_some() && it == across) }
    }

    fn of_operation(function: &Function, operation: Operation, args: &[Value], forms: &[Self]) -> Self {
        let scaled = |form: Self, factor: i32| form.slopes.map(|slope| Some(slope?.wrapping_mul(factor)));
        let sum = |factor: i32| {
            let a = forms[0].slopes;
            let b = scaled(forms[1], factor);
            [0, 1].map(|it| Some(a[it]?.wrapping_add(b[it]?)))
        };
        let takes_words = args.iter().all(|&arg| matches!(function.ty(arg), Base::Int | Base::Uint));
        let constant = args.get(1).and_then(|&arg| function.constant(arg));
        let slopes = match (operation, constant) {
            (Operation::Position(axis), _) => [Some((axis == 0).into()), Some(0)],
            (Operation::Element(_) | Operation::Gather { .. }, _) => return Self::linear([None, Some(0)]),
            (Operation::Convert(Base::Int | Base::Uint), _) if takes_words => forms[0].slopes,
            (Operation::Unary(UnaryOp::Negate), _) if takes_words => scaled(forms[0], -1),
            (Operation::Binary(BinaryOp::Add), _) if takes_words => sum(1),
            (Operation::Binary(BinaryOp::Subtract), _) if takes_words => sum(-1),
            (Operation::Binary(BinaryOp::Multiply), Some(bits)) if takes_words => scaled(forms[0], bits as i32),
            _ => [0, 1].map(|it| forms.iter().all(|form| form.slopes[it] == Some(0)).then_some(0)),
        };
        let mut form = Self::linear(slopes);
        for way in 0..2 {
            form.is_diagonal[way] |= !forms.is_empty() && forms.iter().all(|arg| arg.is_diagonal[way]);
        }
        form
    }
}
