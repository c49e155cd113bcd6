//! Links steps: those of CONTROL, and the procedures of steps that they reach.

use std::mem::{replace, take};

use cgis_ir::{
    Binding, Constraint, Counter, Domain, FoldTarget, Id, Kernel, ScalarId, ScheduleHints, Step, StepCall, StepChoice,
    StepKind, StepProcedure, StepProcedureId, Vector, Work,
};
use cgis_syntax::TextRange;

use super::link::Linker;
use crate::checker::{Action, Capture, Closure, Needs, Positions, Sink, Steps, Task, steps_body};
use crate::decl::Instance;
use crate::whole::Requirement;
use crate::{Site, Symbol};

impl Linker<'_> {
    /// Links the procedures of steps that have been called so far, and those that they call.
    pub(super) fn step_procedures(&mut self) -> Option<()> {
        while let Some(instance) = self.called.get(self.program.procedures.len()).cloned() {
            let procedure = self.step_procedure(&instance)?;
            self.program.procedures.push(procedure);
        }
        Some(())
    }

    /// While its steps are linked, a procedure's own data and kernels stand in the place of the program's.
    fn step_procedure(&mut self, instance: &Instance) -> Option<StepProcedure> {
        let program = &mut self.program;
        let outer = (take(&mut program.sizes), take(&mut program.scalars), take(&mut program.streams));
        let (kernels, variables) = (take(&mut program.kernels), take(&mut self.variables));
        let body = self.procedure_body(steps_body(self.db, self.root, instance.clone()));
        let span = self.span(&instance.item.name_site(self.db));
        self.variables = variables;
        let program = &mut self.program;
        let (sizes, scalars, streams) = (
            replace(&mut program.sizes, outer.0),
            replace(&mut program.scalars, outer.1),
            replace(&mut program.streams, outer.2),
        );
        let kernels = replace(&mut program.kernels, kernels);
        Some(StepProcedure { name: instance.name.clone(), span, sizes, scalars, streams, kernels, body: body? })
    }

    fn procedure_body(&mut self, checked: &Steps) -> Option<Vec<Step>> {
        if checked.facts.has_errors() {
            return None;
        }
        let own = &checked.control.own;
        for parameter in &own.scalars {
            self.variable(parameter)?;
        }
        self.streams_and_sizes(own)?;
        self.steps(checked, &checked.control.actions)
    }

    fn procedure_id(&mut self, instance: &Instance) -> StepProcedureId {
        Id::new(self.called.iter().position(|known| known == instance).unwrap_or_else(|| {
            self.called.push(instance.clone());
            self.called.len() - 1
        }))
    }

    /// The steps for `actions`, which are among those of `checked`.
    pub(super) fn steps(&mut self, checked: &Steps, actions: &[Action]) -> Option<Vec<Step>> {
        let site = |range: &TextRange| checked.facts.site(*range);
        let mut steps = Vec::new();
        for action in actions {
            let (kind, site) = match action {
                Action::Launch { name, reported, range, task } => {
                    let work = self.work(checked, task)?;
                    let span = self.span(&site(range));
                    let hints = if *reported {
                        self.schedule_hints(&checked.facts, *range, task)
                    } else {
                        ScheduleHints::default()
                    };
                    let kernel = Kernel { name: name.clone(), reported: *reported, work, hints, span };
                    (StepKind::Launch(self.program.kernels.push(kernel)), site(range))
                }
                Action::If { condition: closure, accept, reject } => {
                    let condition = self.decide(closure, &mut steps)?;
                    let (accept, reject) = (self.steps(checked, accept)?, self.steps(checked, reject)?);
                    (StepKind::If { condition, accept, reject }, closure.code.site.clone())
                }
                Action::Choose { condition: closure, accept, reject } => {
                    if !closure.code.callees.is_empty() {
                        // What it calls may print or assert, and that is for the run to do.
                        self.decide(closure, &mut steps)?;
                    }
                    let condition = self.formula(closure)?;
                    let (accept, reject) = (self.steps(checked, accept)?, self.steps(checked, reject)?);
                    (StepKind::Choose(Box::new(StepChoice { condition, accept, reject })), closure.code.site.clone())
                }
                Action::Loop { test, body, step, range, .. } => {
                    let test = self.steps(checked, test)?;
                    let body = self.steps(checked, body)?;
                    let step = self.steps(checked, step)?;
                    (StepKind::Loop { test, body, step, max_count: None }, site(range))
                }
                Action::BreakUnless(closure) => {
                    (StepKind::BreakUnless(self.decide(closure, &mut steps)?), closure.code.site.clone())
                }
                Action::Bound(closure) => {
                    let bound = self.hidden_scalar("bound".into(), Vector::INT.into(), &closure.code.site);
                    self.variables.insert(closure.code.site.clone(), bound);
                    let kernel = self.storing(closure, Binding::Scalar(bound.into()), &Vec::new())?;
                    (StepKind::Launch(kernel), closure.code.site.clone())
                }
                Action::Call { callee, streams, values, range } => {
                    let values = values.iter().map(|value| self.variable(value)).collect::<Option<_>>()?;
                    let procedure = self.procedure_id(callee);
                    (StepKind::Call(StepCall { procedure, streams: streams.clone(), values }), site(range))
                }
                Action::Require(needs) => {
                    self.require_steps(checked, needs, &mut steps);
                    continue;
                }
                Action::Clear(stream, range) => (StepKind::Clear(*stream), site(range)),
                Action::Refuse(reason, range) => (StepKind::Refuse(reason.clone()), site(range)),
                Action::Swap(a, b, range) => (StepKind::Swap(a.clone(), b.clone()), site(range)),
                Action::Show(range) => (StepKind::Show, site(range)),
                Action::Break(range) => (StepKind::Break, site(range)),
                Action::Continue(range) => (StepKind::Continue, site(range)),
                Action::Return(range) => (StepKind::Return, site(range)),
            };
            let step = self.step(kind, &site);
            if let Action::Loop { hints, .. } = action
                && let Some(counts) = super::hints::max_count(hints)
            {
                self.program.hints.control_loops.insert(step.id, counts);
            }
            steps.push(step);
        }
        Some(steps)
    }

    fn step(&mut self, kind: StepKind, site: &Site) -> Step {
        let id = Id::new(self.step_count);
        self.step_count += 1;
        Step { id, span: self.span(site), kind }
    }

    /// Adds a step for each pair of sizes that `needs` ties together.
    fn require_steps(&mut self, checked: &Steps, needs: &Needs, steps: &mut Vec<Step>) {
        for shapes in self.equalities.constraints_of(checked, needs) {
            for need in Requirement::of(&shapes, &checked.facts.item) {
                let constraint = self.constraint(&need);
                steps.push(self.step(StepKind::Require(constraint), &need.site));
            }
        }
    }

    pub(super) fn constraint(&mut self, need: &Requirement) -> Constraint {
        let Requirement { sizes: (left, right), relation, streams, .. } = *need;
        Constraint { left, relation, right, streams, span: self.span(&need.site) }
    }

    /// Adds the launch that computes a condition to `steps`. Returns the scalar that it sets.
    fn decide(&mut self, closure: &Closure, steps: &mut Vec<Step>) -> Option<ScalarId> {
        let condition = self.hidden_scalar("condition".into(), Vector::BOOL.into(), &closure.code.site);
        let kernel = self.storing(closure, Binding::Scalar(condition.into()), &Vec::new())?;
        steps.push(self.step(StepKind::Launch(kernel), &closure.code.site));
        Some(condition)
    }

    fn work(&mut self, checked: &Steps, task: &Task) -> Option<Work> {
        Some(match task {
            Task::Map(closure, positions) => {
                let domain = self.domain(positions)?;
                let launch = self.launch(closure, domain)?;
                if !closure.code.is_wrapper {
                    let constructs = checked.facts.constructs.iter();
                    let own =
                        constructs.filter(|it| it.stmt.is_some() && closure.code.site.range.contains_range(it.head));
                    super::hints::record(&mut self.program.hints, launch.function, own);
                }
                Work::Map(launch)
            }
            &Task::Product([left, right, result]) => Work::Product { left, right, result },
            Task::Sort { keys, moved } => Work::Sort { keys: keys.clone(), moved: moved.clone() },
            Task::Fold { elements, positions, combine, result_first, sink } => {
                let target = match sink {
                    Sink::Blocks(view) => FoldTarget::Blocks(view.clone()),
                    Sink::Prefixes(view, direction) => FoldTarget::Prefixes(view.clone(), *direction),
                    Sink::Scalar(capture) => {
                        let Binding::Scalar(view) = self.binding(capture)? else { return None };
                        FoldTarget::Scalar(view)
                    }
                };
                let combine = self.procedure(combine)?;
                let combine = if *result_first { self.result_last(combine)? } else { combine };
                let domain = self.domain(positions)?;
                Work::Fold { elements: self.launch(elements, domain)?, combine, target }
            }
        })
    }

    fn domain(&mut self, positions: &Positions) -> Option<Domain> {
        Some(match positions {
            Positions::Shape(shape) => Domain::Shape(shape.clone()),
            Positions::Counters(bounds) => {
                Domain::Counters(bounds.iter().map(|closure| self.counter(closure)).collect::<Option<_>>()?)
            }
        })
    }

    fn counter(&mut self, bound: &Closure) -> Option<Counter> {
        let is_of_sizes = bound.captures.iter().all(|capture| matches!(capture, Capture::Global(Binding::Size(_))));
        let of_sizes = if is_of_sizes { Some(self.formula(bound)?) } else { None };
        Some(Counter { bound: self.variables[&bound.code.site], of_sizes })
    }

    /// The hidden scalar of a variable.
    pub(super) fn variable(&mut self, symbol: &Symbol) -> Option<ScalarId> {
        if !self.variables.contains_key(&symbol.site) {
            let scalar = self.hidden_scalar(symbol.name.clone(), symbol.ty.clone()?, &symbol.site);
            self.variables.insert(symbol.site.clone(), scalar);
        }
        Some(self.variables[&symbol.site])
    }
}
