//! Functions, calls and statements.
//!
//! A function takes its `in` and `inout` values as parameters and returns those that it changes, which is CGiS's
//! copying in and out. It is written once for each choice of streams, since WGSL cannot pass those.

use cgis_ir::{
    Arg, Branch, Branching, Call, ExprId, Function, FunctionId, Inlining, Loop, Param, Place, Stmt, StmtId, StmtKind,
    StreamView, Swizzle, VariableId, walk,
};

use super::names::{LETTERS, component};
use super::writer::{Helper, Writer, bare, emit};
use crate::plan::is_unbounded;

/// Branches deeper than this open no more blocks, since naga allows only so many.
const MAX_DEPTH: usize = 24;
/// The most copies of a loop's body that `max_count` brings.
const MAX_UNROLL: u32 = 4;

/// A function as it is being written.
pub(super) struct Frame<'a> {
    id: FunctionId,
    pub(super) function: &'a Function,
    /// By variable.
    pub(super) names: Vec<String>,
    /// By stream parameter.
    pub(super) streams: Vec<StreamView>,
    /// By expression, its operations; empty unless they are counted.
    pub(super) operations: Vec<Option<f64>>,
    /// The statement that ends the function.
    exit: String,
}

/// The condition of statements that stand in no block of their own.
#[derive(Clone, Copy)]
struct When<'a> {
    condition: &'a str,
    /// Whether assignments select rather than branch.
    select: bool,
}

/// Whether any statement in `block`, at any depth, passes `test`.
fn contains(block: &[Stmt], test: impl Fn(&StmtKind) -> bool) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found |= test(&stmt.kind));
    found
}

/// The variables that a caller gives a value.
fn inputs(function: &Function) -> impl Iterator<Item = VariableId> {
    function.params.iter().filter_map(|param| match *param {
        Param::Value(variable, flow) if flow.reads() => Some(variable),
        _ => None,
    })
}

impl<'a> Writer<'a> {
    /// The value parameters that a function changes, each with its number.
    fn outputs(&self, id: FunctionId) -> Vec<(usize, VariableId)> {
        let params = self.plan.program.functions[id].params.iter().zip(&self.plan.usages[id.index()].params);
        let outputs = params.enumerate().filter_map(|(index, (param, used))| match *param {
            Param::Value(variable, _) if used.written.contains(&true) => Some((index, variable)),
            _ => None,
        });
        outputs.collect()
    }

    /// Emits a call with `values` for the `in` and `inout` values and `streams` for the streams, both in the order of
    /// the parameters. Returns the number and the new value of each parameter that it changes.
    pub(super) fn invoke(&mut self, id: FunctionId, values: &[String], streams: &[StreamView]) -> Vec<(usize, String)> {
        let function = &self.plan.program.functions[id];
        let outputs = self.outputs(id);
        if function.inlining == Inlining::Always && !contains(&function.body, |kind| *kind == StmtKind::Return) {
            let frame = self.frame(id, streams);
            self.declare(&frame, &inputs(function).zip(values.iter().cloned()).collect::<Vec<_>>());
            self.block(&frame, &function.body, None);
            return outputs.into_iter().map(|(index, output)| (index, frame.names[output.index()].clone())).collect();
        }
        let key = Helper::Instance(id, streams.to_vec());
        let name = self.helper(key, &function.name, |w, name| w.instance(id, streams, name));
        let call = format!("{name}({})", values.iter().map(|value| bare(value)).collect::<Vec<_>>().join(", "));
        if outputs.is_empty() {
            emit!(self, "{call};");
            return Vec::new();
        }
        let result = self.hold(&call);
        let part = |index| if outputs.len() == 1 { result.clone() } else { format!("{result}.out{index}") };
        outputs.iter().map(|&(index, _)| (index, part(index))).collect()
    }

    /// Emits a call and copies its results back. Returns the value of its last parameter, if that has no argument.
    pub(super) fn call(&mut self, frame: &Frame, call: &Call) -> String {
        let id = frame.function.callees[call.callee];
        let callee = &self.plan.program.functions[id];
        let (mut values, mut streams) = (Vec::new(), Vec::new());
        for (arg, &param) in call.args.iter().zip(&callee.params) {
            match arg {
                Arg::Value(value) => values.push(self.expr(frame, *value, None)),
                Arg::Place(place) if callee.flow(param).reads() => values.push(self.place(frame, place)),
                Arg::Place(_) => {}
                Arg::Stream(stream, path) => {
                    let mut view = frame.streams[stream.index()].clone();
                    view.fields.extend(path);
                    streams.push(view);
                }
            }
        }
        let mut result = String::new();
        for (index, value) in self.invoke(id, &values, &streams) {
            match call.args.get(index) {
                Some(Arg::Place(place)) => emit!(self, "{} = {value};", self.place(frame, place)),
                _ => result = value,
            }
        }
        result
    }

    fn frame(&mut self, id: FunctionId, streams: &[StreamView]) -> Frame<'a> {
        let function = &self.plan.program.functions[id];
        let names = function.variables.values().iter().map(|variable| self.namer.name(&variable.name)).collect();
        let params =
            function.params.iter().filter_map(|param| if let Param::Stream(id) = param { Some(id) } else { None });
        let mut streams: Vec<_> = params.zip(streams).collect();
        streams.sort_by_key(|(param, _)| **param);
        Frame {
            id,
            function,
            names,
            streams: streams.into_iter().map(|(_, view)| view.clone()).collect(),
            operations: self.operations(function),
            exit: String::new(),
        }
    }

    /// Declares all variables, with these values or else zero, but for those that are their value already.
    fn declare(&mut self, frame: &Frame, values: &[(VariableId, String)]) {
        for (id, variable) in frame.function.variables.iter() {
            let name = &frame.names[id.index()];
            match values.iter().find(|(given, _)| *given == id) {
                Some((_, value)) if value == name => {}
                Some((_, value)) => emit!(self, "var {name} = {};", bare(value)),
                None => emit!(self, "var {name} = {}();", self.ty(&variable.ty)),
            }
        }
    }

    fn instance(&mut self, id: FunctionId, streams: &[StreamView], name: &str) {
        let mut frame = self.frame(id, streams);
        let function = frame.function;
        let (mut params, mut values) = (Vec::new(), Vec::new());
        for variable in inputs(function) {
            let mut param = frame.names[variable.index()].clone();
            if self.plan.usages[id.index()].assigned[variable.index()] {
                param = self.namer.name(&format!("given {}", function.variables[variable].name));
            }
            params.push(format!("{param}: {}", self.ty(&function.variables[variable].ty)));
            values.push((variable, param));
        }
        let outputs = self.outputs(id);
        let results: Vec<&str> = outputs.iter().map(|(_, output)| frame.names[output.index()].as_str()).collect();
        let (arrow, exit) = match outputs[..] {
            [] => (String::new(), "return;".to_owned()),
            [(_, only)] => {
                (format!(" -> {}", self.ty(&function.variables[only].ty)), format!("return {};", results[0]))
            }
            _ => {
                let ty = self.namer.name(&format!("{} results", function.name));
                let member = |&(index, output): &(usize, VariableId)| {
                    format!("out{index}: {},\n", self.ty(&function.variables[output].ty))
                };
                let members: String = outputs.iter().map(member).collect();
                self.globals.push_str(&format!("struct {ty} {{\n{members}}}\n\n"));
                (format!(" -> {ty}"), format!("return {ty}({});", results.join(", ")))
            }
        };
        frame.exit = exit;
        emit!(self, "fn {name}({}){arrow} {{", params.join(", "));
        self.declare(&frame, &values);
        if self.block(&frame, &function.body, None) && !outputs.is_empty() {
            emit!(self, "{}", frame.exit);
        }
        emit!(self, "}}");
    }

    fn place(&mut self, frame: &Frame, place: &Place) -> String {
        self.field(&frame.names[place.variable.index()], &frame.function.variables[place.variable].ty, &place.fields)
    }

    /// Emits what `write` does, in a block that runs if `condition` holds.
    pub(super) fn under(&mut self, condition: &str, write: impl FnOnce(&mut Self)) {
        emit!(self, "if {} {{", bare(condition));
        self.depth += 1;
        write(self);
        self.depth -= 1;
        emit!(self, "}}");
    }

    /// Emits statements up to the first that always jumps. Returns whether there was none.
    fn block(&mut self, frame: &Frame, block: &[Stmt], when: Option<When>) -> bool {
        for stmt in block {
            if !matches!(stmt.kind, StmtKind::Loop(_)) {
                self.tally(frame, &stmt.kind.operands(), when.map(|when| when.condition));
            }
            self.statement(frame, stmt, when);
            if matches!(stmt.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Return) {
                return false;
            }
        }
        true
    }

    fn statement(&mut self, frame: &Frame, stmt: &Stmt, when: Option<When>) {
        match (&stmt.kind, when) {
            (StmtKind::If { condition, accept, reject }, _) => self.branch(frame, *condition, [accept, reject], when),
            (StmtKind::Assign { place, components, value }, _)
                if when.is_none_or(|when| when.select && frame.function.exprs[*value].ty.as_vector().is_some()) =>
            {
                self.assign(frame, place, *components, *value, when.map(|when| when.condition));
            }
            (StmtKind::Assign { .. }, None) => {}
            (_, Some(when)) => self.under(when.condition, |w| w.statement(frame, stmt, None)),
            (StmtKind::Call(call), None) => drop(self.call(frame, call)),
            (StmtKind::Loop(repeated), None) => self.repeat(frame, stmt.id, repeated),
            (StmtKind::Break, None) => emit!(self, "break;"),
            (StmtKind::Continue, None) => emit!(self, "continue;"),
            (StmtKind::Return, None) => emit!(self, "{}", frame.exit),
            (StmtKind::Store { stream, positions, value, combine }, None) => {
                let positions: Vec<String> = positions.iter().map(|&id| self.expr(frame, id, None)).collect();
                let value = self.expr(frame, *value, None);
                self.scatter(&frame.streams[stream.index()], &positions, &value, *combine);
            }
        }
    }

    /// Emits an assignment, which keeps the old value unless `condition` holds.
    fn assign(&mut self, frame: &Frame, place: &Place, mask: Option<Swizzle>, id: ExprId, condition: Option<&str>) {
        let (target, value) = (self.place(frame, place), self.expr(frame, id, condition));
        let whole = frame.function.variables[place.variable].ty.at(&place.fields).words();
        let parts = match mask.zip(frame.function.exprs[id].ty.as_vector()).filter(|_| whole > 1) {
            None => vec![(target, value)],
            Some((mask, ty)) => {
                let value = if ty.width > 1 { self.hold(&value) } else { value };
                let part = |(i, &c)| (format!("{target}.{}", LETTERS[usize::from(c)]), component(&value, ty, i));
                mask.components().iter().enumerate().map(part).collect()
            }
        };
        for (target, value) in parts {
            match condition {
                Some(condition) => emit!(self, "{target} = select({target}, {}, {condition});", bare(&value)),
                None => emit!(self, "{target} = {};", bare(&value)),
            }
        }
    }

    fn branch(&mut self, frame: &Frame, condition: ExprId, sides: [&Branch; 2], when: Option<When>) {
        let path = when.map(|when| when.condition);
        let test = self.expr(frame, condition, path);
        let selects = |side: &Branch| match side.branching {
            Branching::Free => when.is_some_and(|when| when.select),
            branching => branching == Branching::Select,
        };
        if when.is_none() && self.depth < MAX_DEPTH && !sides.into_iter().any(selects) {
            return self.under(&test, |w| {
                w.block(frame, &sides[0].body, None);
                if !sides[1].body.is_empty() {
                    emit!(w, "}} else {{");
                    w.block(frame, &sides[1].body, None);
                }
            });
        }
        // The first side may change what the condition was computed from.
        let test = self.hold(&test);
        for (side, sign) in sides.into_iter().zip(["", "!"]).filter(|(side, _)| !side.body.is_empty()) {
            let own = format!("{sign}{test}");
            let condition = &if path.is_some() { self.both(path, &own) } else { own };
            if selects(side) || self.depth >= MAX_DEPTH {
                self.block(frame, &side.body, Some(When { condition, select: selects(side) }));
            } else {
                self.under(condition, |w| {
                    w.block(frame, &side.body, None);
                });
            }
        }
    }

    fn repeat(&mut self, frame: &Frame, id: StmtId, repeated: &Loop) {
        self.has_loops = true;
        let rounds = (self.options.guarded && is_unbounded(repeated)).then(|| self.temporary());
        if let Some(rounds) = &rounds {
            emit!(self, "var {rounds} = 0u;");
        }
        emit!(self, "loop {{");
        self.depth += 1;
        if let Some(rounds) = &rounds {
            let which = self.loops.iter().position(|known| *known == (frame.id, id)).unwrap_or_else(|| {
                self.loops.push((frame.id, id));
                self.loops.len() - 1
            });
            emit!(self, "{rounds} += 1u;\nif out_of_fuel({which}u, {rounds}) {{\nbreak;\n}}");
        }
        let test = |w: &mut Self, first: bool| {
            if repeated.test_first == first {
                w.tally(frame, &[repeated.condition], None);
                let condition = w.expr(frame, repeated.condition, None);
                if condition != "true" {
                    emit!(w, "if !{condition} {{\nbreak;\n}}");
                }
            }
        };
        if contains(&repeated.body, |kind| *kind == StmtKind::Continue) {
            test(self, true);
            self.block(frame, &repeated.body, None);
            emit!(self, "continuing {{");
            self.block(frame, &repeated.step, None);
            if !repeated.test_first {
                self.tally(frame, &[repeated.condition], None);
                emit!(self, "break if !{};", self.expr(frame, repeated.condition, None));
            }
            emit!(self, "}}");
        } else {
            // Each copy tests the condition, so a wrong `max_count` does no harm.
            let innermost = !contains(&repeated.body, |kind| matches!(kind, StmtKind::Loop(_)));
            for _ in 0..repeated.max_count.filter(|_| innermost).map_or(1, |count| count.clamp(1, MAX_UNROLL)) {
                test(self, true);
                if !self.block(frame, &repeated.body, None) {
                    break;
                }
                self.block(frame, &repeated.step, None);
                test(self, false);
            }
        }
        self.depth -= 1;
        emit!(self, "}}");
    }
}
