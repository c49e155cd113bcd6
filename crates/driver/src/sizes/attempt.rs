//! Works out all that follows from the settings and one set of guesses.
//!
//! Three rules are applied until no further size becomes known: a formula is evaluated once all that it reads has a
//! value, sizes that must be equal hand their value on, and a formula whose result is known is inverted by bisection. A
//! size keeps its first value, so a conflict shows only in the checks at the end. Each value carries its origin, for
//! messages, and its [`Blame`], which tells the search which guesses are worth varying.

use cgis_ir::{
    Binding, Bits, Evaluator, ExpansionFault, Formula, Program, Relation, SizeId, SizeRule, Span, StepKind, Stuck,
    Target, check_calls, flatten,
};

use super::{Guess, Problem, Setting, sizes_of};
use crate::target;

/// The guesses that a value depends on, as bits. The last bit stands for all later guesses too.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Blame(u64);

/// The value of a size or a scalar, with the guesses behind it.
type Value = (Vec<Bits>, Blame);

/// A size's value, and how it came about.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub(super) value: i32,
    pub(super) reason: Reason,
    pub(super) blame: Blame,
}

/// Where a size's value first came from.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    /// The declaration of this size, which is a number or is derived.
    Declared(SizeId),
    Setting(usize),
    Extent(usize),
    Guessed(SizeId),
}

/// Something that does not hold. They are checked in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    /// A formula took too long, or an assertion failed in it.
    Stuck,
    /// The size needs its own value.
    Circular(SizeId),
    TooSmall(SizeId),
    /// A size that is not the host's to choose was set to something else.
    NotFree(SizeId),
    Extent(usize),
    Constraint(usize),
    Requirement(usize),
    /// The call of steps that starts at this offset in CONTROL does not fit its streams.
    Call(u32),
}

/// The violation to deal with first.
#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub(super) violation: Violation,
    pub(super) blame: Blame,
}

/// The values that follow from one set of guesses.
pub(super) struct State {
    sizes: Vec<Option<Known>>,
    /// A scalar has no value while it waits for a size.
    scalars: Vec<Option<Value>>,
    /// The formula that has no value, and why.
    pub(super) stuck: Option<(Span, Stuck)>,
    pub(super) fault: Option<Fault>,
    /// Why, if that is a [`Violation::Call`].
    pub(super) call_fault: Option<ExpansionFault>,
}

/// Evaluates the problem under `guesses`.
pub(super) fn attempt(problem: &Problem, guesses: &[Guess], evaluator: &mut Evaluator) -> State {
    let state = State {
        sizes: vec![None; problem.classes.len()],
        scalars: Vec::new(),
        stuck: None,
        fault: None,
        call_fault: None,
    };
    let mut solver = Solver { problem, guesses, evaluator, state, interim: Vec::new() };
    solver.start();
    loop {
        let before = solver.state.sizes.iter().flatten().count();
        solver.apply_settings();
        solver.propagate();
        if solver.state.sizes.iter().flatten().count() == before {
            break;
        }
    }
    // What no guess can repair comes first.
    solver.state.fault = solver.faults().into_iter().min_by_key(|fault| (!fault.blame.is_empty(), fault.violation));
    solver.state
}

impl Blame {
    fn of(guess: usize) -> Self {
        Self(1 << guess.min(63))
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn includes(self, guess: usize) -> bool {
        self.0 & Self::of(guess).0 != 0
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl State {
    pub(super) fn size(&self, size: SizeId) -> Option<Known> {
        self.sizes[size.index()]
    }

    pub(super) fn is_stuck(&self) -> bool {
        self.stuck.is_some()
    }

    /// The components of a size or a scalar.
    pub(super) fn value(&self, problem: &Problem, binding: &Binding) -> Option<Value> {
        match binding {
            Binding::Size(size) => {
                self.size(*size).map(|known| (vec![known.value.cast_unsigned().into()], known.blame))
            }
            Binding::Scalar(view) => {
                let (components, blame) = self.scalars[view.global.index()].as_ref()?;
                Some((components[problem.program.scalars[view.global].ty.components_at(&view.fields)].to_vec(), *blame))
            }
            Binding::Element(_) | Binding::Stream(_) => None,
        }
    }

    /// All sizes and all scalars of a state without a fault.
    pub(super) fn into_values(self) -> (Vec<u32>, Vec<Vec<Bits>>) {
        let sizes = self.sizes.into_iter().flatten().map(|known| known.value.cast_unsigned());
        (sizes.collect(), self.scalars.into_iter().flatten().map(|(components, _)| components).collect())
    }
}

/// An attempt under way. A size that has a value keeps it.
struct Solver<'a, 'p> {
    problem: &'a Problem<'a>,
    guesses: &'a [Guess],
    evaluator: &'a mut Evaluator<'p>,
    state: State,
    /// Values of sizes that a later setting will replace, the latest last.
    interim: Vec<(SizeId, Option<Value>)>,
}

impl Solver<'_, '_> {
    fn learn(&mut self, size: SizeId, known: Known) {
        self.state.sizes[size.index()].get_or_insert(known);
    }

    /// Takes in what needs no computing.
    fn start(&mut self) {
        let Problem { program, extents, .. } = self.problem;
        let given = |value, reason| Known { value, reason, blame: Blame::default() };
        for (id, size) in program.sizes.iter() {
            if let SizeRule::Fixed(value) = size.rule {
                self.learn(id, given(value.cast_signed(), Reason::Declared(id)));
            }
        }
        for (index, extent) in extents.iter().enumerate().filter(|(_, extent)| self.problem.is_open(extent.size)) {
            self.learn(extent.size, given(extent.value, Reason::Extent(index)));
        }
        for (index, guess) in self.guesses.iter().enumerate() {
            if let Guess::Size(size, value) = *guess {
                self.learn(
                    size,
                    Known { blame: Blame::of(index), ..given(value.cast_signed(), Reason::Guessed(size)) },
                );
            }
        }
    }

    /// Goes through the settings of sizes and scalars, as far as the known sizes allow.
    fn apply_settings(&mut self) {
        let Problem { program, settings, setters, .. } = self.problem;
        let zeros = program.scalars.values().iter().map(|scalar| vec![0; scalar.ty.components() as usize]);
        self.state.scalars = zeros.map(|components| Some((components, Blame::default()))).collect();
        for (index, setting) in settings.iter().enumerate() {
            match setting.target() {
                Target::Size(size) if setters[size.index()] == Some(index) => {
                    if let (Some((components, blame)), SizeRule::Named) =
                        (self.setting(index), &program.sizes[*size].rule)
                    {
                        self.learn(*size, Known { value: components[0] as i32, reason: Reason::Setting(index), blame });
                    }
                }
                Target::Size(size) if setters[size.index()].is_some_and(|last| last > index) => {
                    let value = self.setting(index);
                    self.interim.push((*size, value));
                }
                Target::Scalar(view) => {
                    let new = self.setting(index);
                    let old = &mut self.state.scalars[view.global.index()];
                    *old = old.take().zip(new).map(|((mut components, blame), (new, more))| {
                        components[program.scalars[view.global].ty.components_at(&view.fields)].copy_from_slice(&new);
                        (components, blame.and(more))
                    });
                }
                Target::Size(_) | Target::Stream(_) => {}
            }
            self.interim.retain(|(size, _)| setters[size.index()] != Some(index));
        }
    }

    /// The value that a setting gives its size or scalar.
    fn setting(&mut self, index: usize) -> Option<Value> {
        let (mut components, mut blame) = match &self.problem.settings[index] {
            Setting::Compute { formula, span, .. } => self.evaluate(formula, *span)?,
            Setting::Load { datum, .. } => {
                (target::codec(self.problem.program, &datum.target).decode(&datum.array.bytes), Blame::default())
            }
            Setting::Fill { .. } => return None,
        };
        for (number, guess) in self.guesses.iter().enumerate() {
            if let Guess::Scalar(setting, bits) = *guess
                && setting == index
            {
                blame = blame.and(Blame::of(number));
                if let Some(bits) = bits {
                    components.fill(bits);
                }
            }
        }
        Some((components, blame))
    }

    /// A formula's value, if all that it reads has one.
    fn evaluate(&mut self, formula: &Formula, span: Span) -> Option<Value> {
        let args = formula.bindings.iter().map(|binding| {
            let interim = self.interim.iter().rfind(|(size, _)| *binding == Binding::Size(*size));
            interim.map_or_else(|| self.state.value(self.problem, binding), |(_, value)| value.clone())
        });
        let (args, blames): (Vec<_>, Vec<_>) = args.collect::<Option<_>>()?;
        let components = self.evaluator.value(formula.function, &args);
        if let Err(why) = components {
            self.state.stuck.get_or_insert((span, why));
        }
        Some((components.ok()?, blames.into_iter().fold(Blame::default(), Blame::and)))
    }

    /// Computes derived sizes, and hands values on to the sizes that must equal them.
    fn propagate(&mut self) {
        for (id, size) in self.problem.program.sizes.iter() {
            if self.state.size(id).is_some() {
                continue;
            }
            let wanted = self.problem.peers(id).find_map(|peer| self.state.size(peer).or_else(|| self.loaded(peer)));
            match (&size.rule, wanted) {
                (SizeRule::Derived(formula), _) => match self.evaluate(formula, size.span) {
                    Some((components, blame)) => {
                        self.learn(id, Known { value: components[0] as i32, reason: Reason::Declared(id), blame });
                    }
                    None => {
                        if let Some(wanted) = wanted {
                            self.invert(formula, size.span, wanted);
                        }
                    }
                },
                (SizeRule::Named, Some(wanted)) if self.problem.is_open(id) => self.learn(id, wanted),
                (SizeRule::Named | SizeRule::Fixed(_), _) => {}
            }
        }
    }

    /// What a loaded stream says about `size`.
    fn loaded(&self, size: SizeId) -> Option<Known> {
        let index = self.problem.extents.iter().position(|extent| extent.size == size)?;
        Some(Known { value: self.problem.extents[index].value, reason: Reason::Extent(index), blame: Blame::default() })
    }

    /// If a rising formula lacks one open size, finds the least value of it that gives `wanted`.
    fn invert(&mut self, formula: &Formula, span: Span, wanted: Known) {
        let missing: Vec<_> = sizes_of(formula).filter(|&size| self.state.size(size).is_none()).collect();
        let Some(&size) = missing.first() else { return };
        let has_source = |peer| !self.problem.is_open(peer) || self.state.size(peer).is_some();
        if missing.iter().any(|&other| other != size) || self.problem.peers(size).any(has_source) {
            return;
        }
        let mut blame = wanted.blame;
        let mut at = |value: i32| {
            self.state.sizes[size.index()] = Some(Known { value, ..wanted });
            let (components, more) = self.evaluate(formula, span).unwrap_or((vec![0], blame));
            blame = blame.and(more);
            components[0] as i32
        };
        // Doubling first keeps the formula away from values at which it overflows.
        let mut high = (0..31).map(|power| 1 << power).find(|&value| at(value) >= wanted.value).unwrap_or(1);
        let mut low = high / 2;
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            if at(middle) >= wanted.value { high = middle } else { low = middle }
        }
        let fits = at(high) == wanted.value;
        self.state.sizes[size.index()] = fits.then_some(Known { value: high, blame, ..wanted });
    }

    /// All that does not hold.
    fn faults(&mut self) -> Vec<Fault> {
        let Problem { program, extents, setters, .. } = self.problem;
        let mut faults = Vec::new();
        let mut check = |holds: bool, violation, blame| {
            if !holds {
                faults.push(Fault { violation, blame });
            }
        };
        for (id, size) in program.sizes.iter() {
            let Some(known) = self.state.size(id) else {
                check(setters[id.index()].is_none(), Violation::Circular(id), Blame::default());
                continue;
            };
            check(known.value >= 1, Violation::TooSmall(id), known.blame);
            if size.rule != SizeRule::Named
                && let Some(setter) = setters[id.index()]
                && let Some((components, blame)) = self.setting(setter)
            {
                check(components[0] as i32 == known.value, Violation::NotFree(id), blame.and(known.blame));
            }
        }
        for (index, extent) in extents.iter().enumerate() {
            if let Some(known) = self.state.size(extent.size) {
                check(known.value == extent.value, Violation::Extent(index), known.blame);
            }
        }
        for (index, constraint) in program.constraints.iter().enumerate() {
            if let (Some(left), Some(right)) = (self.state.size(constraint.left), self.state.size(constraint.right)) {
                let holds = match constraint.relation {
                    Relation::Equals => left.value == right.value,
                    Relation::Divides => right.value.checked_rem(left.value) == Some(0),
                };
                check(holds, Violation::Constraint(index), left.blame.and(right.blame));
            }
        }
        for (index, requirement) in self.problem.requirements.iter().enumerate() {
            if let Some((components, blame)) = self.evaluate(&requirement.formula, requirement.span) {
                check(components != [0], Violation::Requirement(index), blame);
            }
        }
        check(!self.state.is_stuck(), Violation::Stuck, Blame::default());
        faults
    }
}

impl State {
    /// Makes the first call that does not fit its fault, unless it has one. This takes longer than all other checks.
    pub(super) fn check_calls(&mut self, program: &Program) {
        if self.fault.is_some() || program.procedures.is_empty() {
            return;
        }
        let sizes: Vec<_> = program.sizes.ids().map(|size| Some(self.size(size)?.value.cast_unsigned())).collect();
        self.call_fault = check_calls(program, &sizes).into_iter().min_by_key(|call_fault| call_fault.call.start);
        if let Some(call_fault) = &self.call_fault {
            let known = sizes_passed(program, call_fault.call).into_iter().filter_map(|size| self.size(size));
            let blame = known.fold(Blame::default(), |blame, known| blame.and(known.blame));
            self.fault = Some(Fault { violation: Violation::Call(call_fault.call.start), blame });
        }
    }
}

/// The sizes of the streams that the call at `span` passes, each once.
pub(super) fn sizes_passed(program: &Program, span: Span) -> Vec<SizeId> {
    let mut sizes = Vec::new();
    for step in flatten(&program.control).into_iter().filter(|step| step.span == span) {
        if let StepKind::Call(call) = &step.kind {
            sizes.extend(call.streams.iter().flat_map(|view| &program.streams[view.global].shape));
        }
    }
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}
