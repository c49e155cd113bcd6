//! Runs one element of one launch, and notes what its statements do.

use std::collections::VecDeque;

use cgis_driver::Driver;
use cgis_driver::value::abridged;
use cgis_exec::{Error, ErrorKind, Result};
use cgis_ir::{
    Arg, Base, Constant, Effect, Evaluator, Frame, FunctionId, KernelId, Param, Program, Span, Stmt, StmtKind, Stuck,
    Work, walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Role, Series, Visit};
use crate::data::{Data, Observed, Observer};

/// How many of its first values a statement keeps, and how many of its last.
const FIRST_VALUES: usize = 6;
const LAST_VALUES: usize = 10;

/// The most characters of a value with an array in it.
const MAX_ARRAY_WIDTH: usize = 120;

/// The number of statements between two looks at the clock.
const WATCH_INTERVAL: u64 = 1024;

/// What has happened in each procedure.
struct Recorder<'a> {
    program: &'a Program,
    logs: FxHashMap<Span, Log>,
    statements: u64,
}

/// What has happened in one procedure.
#[derive(Default)]
struct Log {
    instances: FxHashSet<FunctionId>,
    reached: FxHashSet<Span>,
    histories: FxHashMap<(Span, Role), History>,
}

/// The values of one statement, as far as they are kept, each after its number.
#[derive(Default)]
struct History(VecDeque<(u64, Recorded)>);

/// One value.
struct Recorded {
    value: Constant,
    /// Whether it went nowhere, since an index was outside.
    is_dropped: bool,
}

/// What the element with this number does in a launch of `kernel`, by the place of each procedure that it comes to.
pub(super) fn record(
    driver: &mut Driver,
    kernel: KernelId,
    extents: &[u32],
    number: u64,
) -> Result<Vec<(Span, Visit)>> {
    let program = driver.program().clone();
    let (work, call) = (&program.kernels[kernel].work, program.kernels[kernel].span);
    let launch = work.launch().expect("a kernel with positions has a launch");
    let mut data = Data::before(driver, launch, extents);
    data.go_to(number);
    let args: Result<Vec<_>, Stuck> = launch.bindings.iter().map(|binding| data.bound(binding)).collect();
    let mut recorder = Recorder { program: &program, logs: FxHashMap::default(), statements: 0 };
    let mut world = Observed { data: &mut data, observer: &mut recorder };
    let mut evaluator = Evaluator::new(&program.functions, u64::MAX).within(&mut world);
    let results = args.and_then(|args| evaluator.call_with(launch.function, args));

    let position = data.position().to_vec();
    let mut logs = recorder.logs;
    match results {
        Ok(mut results) => {
            let function = &program.functions[launch.function];
            if let (Work::Fold { .. }, Some(&Param::Value(last, _))) = (work, function.params.last()) {
                let components = results.pop().expect("each parameter has a result");
                let value = Constant::new(function.variables[last].ty.clone(), components);
                logs.entry(call).or_default().push(call, Role::Contribution, value.into());
            }
        }
        // The launch is about to report the assertion.
        Err(Stuck::Failed) => {}
        Err(Stuck::Ended | Stuck::NeedsStreams | Stuck::OutOfFuel) => {
            if let Err(error) = driver.check_watch() {
                return Err(Error::new(error.kind, "the traced element has not come to its end").at(call));
            }
            driver.finish()?;
            return Err(Error::new(ErrorKind::Device, "the data of this launch cannot be read").at(call));
        }
    }
    let visit = |(procedure, log): (Span, Log)| (procedure, log.into_visit(&program, call, extents, &position));
    Ok(logs.into_iter().map(visit).collect())
}

impl Log {
    fn push(&mut self, span: Span, role: Role, recorded: Recorded) {
        let History(values) = self.histories.entry((span, role)).or_default();
        let number = values.back().map_or(1, |(last, _)| last + 1);
        if values.len() == FIRST_VALUES + LAST_VALUES {
            values.remove(FIRST_VALUES);
        }
        values.push_back((number, recorded));
    }

    fn into_visit(self, program: &Program, call: Span, extents: &[u32], position: &[u32]) -> Visit {
        let mut missed = Vec::new();
        for &id in &self.instances {
            walk(&program.functions[id].body, &mut |stmt| missed.push(program.sources.statement(id, stmt.id)));
        }
        missed.retain(|span| !self.reached.contains(span));
        let series = self.histories.into_iter().map(|((span, role), History(values))| {
            let values = values.into_iter().map(|(number, recorded)| (number, recorded.text())).collect();
            Series { span, role, values, earlier: Vec::new() }
        });
        let reached = self.reached.into_iter().collect();
        let series = series.collect();
        Visit { call, extents: extents.to_vec(), position: position.to_vec(), launches: 1, reached, missed, series }
    }
}

impl From<Constant> for Recorded {
    fn from(value: Constant) -> Self {
        Self { value, is_dropped: false }
    }
}

impl Recorded {
    fn text(&self) -> String {
        let text = abridged(&self.value, MAX_ARRAY_WIDTH);
        if self.is_dropped { format!("{text} (outside, not stored)") } else { text }
    }
}

impl Recorder<'_> {
    /// The log of the running function, unless that is a wrapper.
    fn log(&mut self, frame: &Frame) -> Option<&mut Log> {
        let source = &self.program.sources.functions[frame.function.index()];
        (!source.is_wrapper).then(|| self.logs.entry(source.span).or_default())
    }
}

impl Observer for Recorder<'_> {
    fn reach(&mut self, frame: &Frame, data: &mut Data) -> Result<(), Stuck> {
        self.statements += 1;
        if self.statements.is_multiple_of(WATCH_INTERVAL) {
            data.driver.check_watch().map_err(|_| Stuck::Ended)?;
        }
        let sources = &self.program.sources;
        if let Some((log, stmt)) = self.log(frame).zip(frame.statement) {
            log.instances.insert(frame.function);
            log.reached.insert(sources.statement(frame.function, stmt));
        }
        Ok(())
    }

    fn note(&mut self, frame: &Frame, stmt: &Stmt, effect: Effect) {
        let program = self.program;
        let function = &program.functions[frame.function];
        let source = &program.sources.functions[frame.function.index()];
        let Some(log) = self.log(frame) else { return };
        let span = source.statements[stmt.id.index()];

        match (effect, &stmt.kind) {
            (Effect::Wrote { value, is_inside }, StmtKind::Assign { place, value: expr, .. }) => {
                if !source.is_temporary(place.variable, stmt.id) {
                    let value = Constant::new(function.exprs[*expr].ty.clone(), value);
                    log.push(span, Role::Assigned, Recorded { value, is_dropped: !is_inside });
                }
            }
            (Effect::Wrote { value, is_inside }, StmtKind::Store(store)) => {
                // A dynamic mask lies in a temporary, and makes a store for each component.
                let role = match (store.combine, store.components) {
                    (Some(combine), _) => Role::Combined(combine),
                    (None, Some(mask)) if mask.width() == 1 && source.scopes.contains(&span) => {
                        Role::Component(mask.components()[0])
                    }
                    (None, _) => Role::Assigned,
                };
                let value = Constant::new(function.exprs[store.value].ty.clone(), value);
                log.push(span, role, Recorded { value, is_dropped: !is_inside });
            }
            (Effect::Returned(results), StmtKind::Call(call)) => {
                let callee = &program.functions[function.callees[call.callee]];
                for (number, (arg, param)) in call.args.iter().zip(&callee.params).enumerate() {
                    if let (Arg::Place(_), Param::Value(variable, _)) = (arg, param) {
                        let value = Constant::new(callee.variables[*variable].ty.clone(), &results[number][..]);
                        log.push(span, Role::Result(number), value.into());
                    }
                }
            }
            (Effect::Looped(iterations), _) => {
                log.push(span, Role::Iterations, Constant::single(Base::Ulong, iterations).into())
            }
            (Effect::Wrote { .. } | Effect::Returned(_), kind) => unreachable!("{kind:?} has no such effect"),
        }
    }
}
