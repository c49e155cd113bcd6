//! Adding and removing parameters, with their arguments in all calls.

use cgis_hir::{Diagnostic, Fix, Parameter, Symbol, SymbolKind, all_facts, callable};
use cgis_ir::Flow;
use cgis_syntax::{AstNode, SyntaxKind as K, ast};

use super::unused::setter;
use super::{Edit, Source, range_of};

/// Whether a procedure has a `reduce` parameter, and so can have no more and no fewer.
fn is_reduction(procedure: &ast::Procedure) -> bool {
    procedure.params().any(|param| param.flow() == Some(ast::Flow::Reduce))
}

/// What the code does with the element of the stream `name`.
fn element_flow(name: &ast::NameRef) -> Flow {
    match setter(name.syntax()).and_then(ast::Assign::cast).and_then(|store| store.op()) {
        None => Flow::In,
        Some(ast::AssignOp::Set) => Flow::Out,
        Some(_) => Flow::InOut,
    }
}

/// Whether a call is a value, and so has no argument for the last parameter.
pub(super) fn is_value(call: &ast::Call) -> bool {
    call.syntax().parent().is_none_or(|parent| parent.kind() != K::CallStmt)
}

impl<'a> Source<'a> {
    /// The calls of a procedure, or of a template and its instances. `None` if one has too many or too few arguments.
    fn calls_of(self, procedure: &ast::Procedure) -> Option<Vec<(Self, ast::Call)>> {
        let mut calls = Vec::new();
        for program in self.importers() {
            let all = all_facts(self.db, program.root);
            let mut callees = Vec::from_iter(program.symbol(range_of(&procedure.name()?)));
            while let Some(callee) = callees.pop() {
                for place in self.mentions(&all, callee) {
                    let source = program.of(place.file);
                    let Some(user) = source.around::<ast::NameRef>(place.range) else { continue };
                    let user = user.syntax().parent()?;
                    if let Some(instance) = ast::Instance::cast(user.clone())
                        && callee.kind == SymbolKind::Template
                    {
                        callees.extend(source.symbol(range_of(&instance.name()?)));
                    }
                    calls.extend(ast::Call::cast(user).map(|call| (source, call)));
                }
            }
        }
        let fits = |call: &ast::Call| call.args().count() + usize::from(is_value(call)) == procedure.params().count();
        if calls.iter().all(|(_, call)| fits(call)) { Some(calls) } else { None }
    }

    /// Removes a parameter and its arguments.
    pub(super) fn remove_parameter(self, param: &ast::Param) -> Option<Vec<Edit>> {
        let procedure = param.syntax().ancestors().find_map(ast::Procedure::cast).filter(|it| !is_reduction(it))?;
        // Even an unused `out` value sets its argument to zero.
        if param.flow() == Some(ast::Flow::Out) && self.symbol(range_of(&param.name()?))?.dimensions() == 0 {
            return None;
        }
        let index = procedure.params().position(|other| other == *param)?;
        let ty = param.ty()?;
        let has_type = |other: &ast::Param| other.ty().is_some_and(|other| other.text() == ty.text());
        let tells_type = procedure.type_params().any(|variable| variable.text() == ty.text())
            && procedure.params().filter(has_type).count() == 1;
        let mut edits = self.remove_members(std::slice::from_ref(param.syntax()));
        for (source, call) in self.calls_of(&procedure)? {
            if tells_type && call.syntax().first_token()?.text() == procedure.name()?.text() {
                return None;
            }
            let argument = call.args().nth(index).filter(|argument| !source.prints_or_asserts(argument.syntax()))?;
            edits.extend(source.remove_members(std::slice::from_ref(argument.syntax())));
        }
        Some(edits)
    }

    /// Hands the global that `diagnostic` is about from CONTROL down to the procedure that cannot see it.
    pub(super) fn pass_global(self, diagnostic: &Diagnostic) -> Option<Fix> {
        let declared = diagnostic.secondary.first()?.place;
        let global = self.of(declared.file).symbol(declared.range).filter(|symbol| symbol.is_global())?;
        let procedure: ast::Procedure = self.around(diagnostic.primary.place.range)?;
        let flow = self.flow_needed(&procedure, global)?;
        let text = self.parameter(global, flow)?.to_string();
        let mut edits = Vec::new();
        let mut takers = vec![(self, procedure)];
        let mut done = Vec::new();
        while let Some((source, procedure)) = takers.pop() {
            if done.contains(&(source.file, range_of(&procedure))) {
                continue;
            }
            done.push((source.file, range_of(&procedure)));
            let (facts, _) = source.facts(range_of(&procedure.name()?))?;
            let is_declared = facts.scopes.iter().any(|(symbol, _)| symbol.name == global.name);
            if is_reduction(&procedure) || is_declared || source.is_constant(&global.name) {
                return None;
            }
            // After the inputs, so that a result stays last.
            let index = procedure.params().take_while(|it| flow.writes() || it.flow() == Some(ast::Flow::In)).count();
            edits.push(source.insert_member(procedure.param_list()?.syntax(), index, &text));
            for (caller, call) in source.calls_of(&procedure)? {
                let passed = global.dimensions() > 0 && call.args().any(|arg| arg.syntax().text() == *global.name);
                if passed || caller.root != self.root || flow.writes() && is_value(&call) {
                    return None;
                }
                edits.push(caller.insert_member(call.arg_list()?.syntax(), index, &global.name));
                let Some(outer) = call.syntax().ancestors().find_map(ast::Procedure::cast) else { continue };
                let declares = |param: ast::Param| param.syntax().text() == *text;
                if !outer.params().any(declares) {
                    takers.push((caller, outer));
                }
            }
        }
        Some(Fix { title: format!("Pass `{}` as a parameter", global.name), edits })
    }

    /// The flow that the uses of a global's name in `procedure` ask for, if the global can be passed with it.
    fn flow_needed(self, procedure: &ast::Procedure, global: &Symbol) -> Option<Flow> {
        let mut reads = false;
        let mut writes = false;
        let allowed = global.flow.as_ref().map_or(Flow::InOut, |(flow, _)| *flow);
        // An output can be read, though not in the language of 2007.
        let widest = if allowed == Flow::Out && !self.db.options().strict { Flow::InOut } else { allowed };
        let names = procedure.syntax().descendants().filter_map(ast::NameRef::cast);
        for name in names.filter(|name| name.text() == global.name) {
            let parent = name.syntax().parent()?;
            let start = range_of(&name).start();
            if matches!(parent.kind(), K::Field | K::Call) {
                continue;
            }
            let user = parent.ancestors().find(|node| !matches!(node.kind(), K::NameExpr | K::Field))?;
            let (flow, as_stream) = match user.kind() {
                K::Lookup => (Flow::In, true),
                K::Index if global.dimensions() > 0 => (element_flow(&name), user.text_range().start() == start),
                K::IteratorDecl | K::MatrixStep => (widest, true),
                K::ArgList
                    if matches!(user.parent()?.first_token()?.text(), "swap" | "sort") && procedure.is_steps() =>
                {
                    (Flow::InOut, true)
                }
                K::Writeback => (ast::Writeback::cast(user)?.combine().map_or(Flow::Out, |_| Flow::InOut), true),
                K::Gather => return None,
                K::ArgList => match self.receiver(&ast::Call::cast(user.parent()?)?, &name) {
                    Some(param) => (param.flow, param.is_stream()),
                    None => (Flow::In, false),
                },
                _ => (setter(name.syntax()).map_or(Flow::In, |_| Flow::Out), false),
            };
            if as_stream != (global.dimensions() > 0) || flow.writes() && !as_stream {
                return None;
            }
            (reads, writes) = (reads || flow.reads(), writes || flow.writes());
        }
        let flow = super::draft::flow(reads, writes);
        if [flow, Flow::InOut].contains(&widest) { Some(flow) } else { None }
    }

    /// The parameter that `name` is passed to.
    pub(super) fn receiver(self, call: &ast::Call, name: &ast::NameRef) -> Option<&'a Parameter> {
        let index = call.args().position(|arg| range_of(&arg).contains_range(range_of(name)))?;
        callable(self.db, self.root, call.syntax().first_token()?.text())?.1?.params.get(index)
    }
}
