//! A call that stands as a step.
//!
//! A procedure of steps works on the caller's streams themselves. For each value parameter the caller keeps a hidden
//! variable, which launches before the call set, and launches after it copy back.

use std::sync::Arc;

use cgis_ir::{Arg, ExprId, ExprKind, Flow, StreamView, Type, Vector};
use cgis_syntax::{TextRange, TextSize, ast};

use crate::checker::call::{Argument, Role};
use crate::checker::control::Action;
use crate::checker::path::{Path, Segment};
use crate::checker::{Capture, Checker};
use crate::decl::{Instance, callable_named, signature};
use crate::items::range_of;
use crate::symbol::Storage;
use crate::{Code, Symbol, SymbolKind};

/// What a call gives to a procedure of steps.
#[derive(Default)]
struct Arguments {
    streams: Vec<StreamView>,
    /// The hidden variable of each value parameter.
    values: Vec<Arc<Symbol>>,
    /// Those among them that are copied back.
    results: Vec<(Arc<Symbol>, Flow, Destination)>,
}

/// Where a value goes after a step. Its indices are those from before the step.
struct Destination {
    path: Path,
    /// A hidden variable for each index of `path` that is no constant.
    indices: Vec<Arc<Symbol>>,
}

impl Checker<'_> {
    pub(super) fn call_step(&mut self, call: &ast::Call) -> Option<()> {
        let (Some(ast::Callee::Name(name)), range) = (call.callee(), range_of(call)) else { return None };
        if self.log_call(call) {
            self.launch_once(name.text(), range);
            return Some(());
        }
        let callable = callable_named(self.db, self.root, name.text().into()).as_ref();
        let instance = callable.and_then(|callable| callable.instance.clone());
        let is_steps = instance.is_some_and(|instance| signature(self.db, self.root, instance).is_steps);
        match name.text() {
            "swap" if !is_steps => self.swap(call, range_of(&name)),
            "sort" if callable.is_none() => self.sort(call, range_of(&name)),
            "_refuse" if self.is_in_library() => self.refuse(call),
            _ => self.call_steps(call),
        }
    }

    /// The library's `_refuse("reason");`, which says that a call's sizes do not fit.
    fn refuse(&mut self, call: &ast::Call) -> Option<()> {
        let [ast::Expr::StringLiteral(reason)] = &call.args().collect::<Vec<_>>()[..] else {
            self.report(Code::BadCall, range_of(call), "`_refuse` takes one string");
            return None;
        };
        self.add_action(Action::Refuse(reason.value()?, range_of(call)));
        Some(())
    }

    fn call_steps(&mut self, call: &ast::Call) -> Option<()> {
        let resolved = self.resolve_call(call, Role::Step)?;
        self.facts.calls[resolved.site].is_guarded = self.control.is_guarded;
        self.pass_all(&resolved)?;
        // That closure takes the streams too. The launches around the call are to touch only the values.
        self.discard();
        let arguments = self.recheck(|this| this.step_arguments(call)).0?;
        self.emit_steps(resolved.instance, arguments, resolved.range)
    }

    /// The arguments of a sound call. The closure so far sets its `in` values, and saves the indices of its results.
    fn step_arguments(&mut self, call: &ast::Call) -> Option<Arguments> {
        let call = self.resolve_call(call, Role::Step)?;
        let mut arguments = Arguments::default();
        for (arg, param) in call.args.iter().zip(&call.signature.params) {
            if param.is_stream() {
                arguments.streams.push(arg.path()?.stream_view()?);
                continue;
            }
            let variable = self.hidden_variable(&param.name, param.ty.clone()?, arg.range);
            if param.flow.writes() {
                arguments.results.push((variable.clone(), param.flow, self.destination(arg)?));
            } else if let Arg::Value(value) = self.pass(arg, param, &call.symbol.name)? {
                self.set_variable(&variable, value, call.range)?;
            }
            arguments.values.push(variable);
        }
        Some(arguments)
    }

    fn emit_steps(&mut self, callee: Instance, arguments: Arguments, range: TextRange) -> Option<()> {
        let Arguments { streams, values, results } = arguments;
        if results.iter().any(|(_, _, destination)| !destination.indices.is_empty()) {
            self.launch_once("arguments", range);
        }
        for (variable, flow, destination) in &results {
            let value = if flow.reads() {
                let path = self.destination_path(destination)?;
                self.load(&path)?
            } else {
                self.draft.push(ExprKind::Zero, variable.ty.clone()?)
            };
            self.set_variable(variable, value, range)?;
        }
        if !values.is_empty() {
            self.launch_once("arguments", range);
        }
        self.add_action(Action::Call { callee, streams, values, range });
        for (variable, _, destination) in &results {
            let path = self.destination_path(destination)?;
            self.copy_back(variable, &path, range)?;
        }
        Some(())
    }

    /// A variable that the text does not name. No other has this `range`.
    pub(in crate::checker) fn hidden_variable(&self, name: &str, ty: Type, range: TextRange) -> Arc<Symbol> {
        let symbol = Symbol::new(name, SymbolKind::ControlVariable, self.facts.site(range));
        Arc::new(Symbol { ty: Some(ty), storage: Storage::ControlVariable, ..symbol })
    }

    pub(super) fn set_variable(&mut self, variable: &Arc<Symbol>, value: ExprId, range: TextRange) -> Option<()> {
        let capture = Capture::Variable(variable.clone(), Vec::new());
        let target = self.draft.capture_value(capture, &variable.name, variable.ty.as_ref()?, Flow::Out, range)?;
        self.draft.emit_assign(target.into(), value, range);
        Some(())
    }

    fn read_variable(&mut self, variable: &Arc<Symbol>) -> Option<ExprId> {
        let capture = Capture::Variable(variable.clone(), Vec::new());
        let range = variable.site.range;
        let source = self.draft.capture_value(capture, &variable.name, variable.ty.as_ref()?, Flow::In, range)?;
        Some(self.draft.push_variable(source))
    }

    /// The place that `arg` names. The closure so far saves its indices.
    fn destination(&mut self, arg: &Argument) -> Option<Destination> {
        let path = arg.path()?.clone();
        let mut indices = Vec::new();
        for (number, segment) in (0..).zip(&path.inner) {
            if let Segment::Index(index, _) = segment {
                // An index takes up several letters, so each gets an empty range of its own inside the argument.
                let range = TextRange::empty(arg.range.start() + TextSize::new(number));
                let variable = self.hidden_variable("index", Vector::INT.into(), range);
                self.set_variable(&variable, *index, arg.range)?;
                indices.push(variable);
            }
        }
        Some(Destination { path, indices })
    }

    /// The path of `destination`, with indices that belong to the current closure.
    fn destination_path(&mut self, destination: &Destination) -> Option<Path> {
        let mut path = destination.path.clone();
        let mut saved = destination.indices.iter();
        for segment in &mut path.inner {
            if let Segment::Index(index, _) = segment {
                *index = self.read_variable(saved.next().expect("each index has been saved"))?;
            }
        }
        Some(path)
    }

    /// Launches the assignment of `variable` to `path`.
    pub(in crate::checker) fn copy_back(
        &mut self,
        variable: &Arc<Symbol>,
        path: &Path,
        range: TextRange,
    ) -> Option<()> {
        let value = self.read_variable(variable)?;
        let place = self.place(path, Flow::Out)?;
        self.draft.emit_assign(place, value, range);
        self.launch_once("result", range);
        Some(())
    }
}
