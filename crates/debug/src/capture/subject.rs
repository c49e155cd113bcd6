//! What is captured, and where a program computes it.

use std::path::PathBuf;

use cgis_ir::{
    Arg, ExprId, Function, FunctionId, Param, Program, Span, Stmt, StmtId, StmtKind, Type, VariableId, walk,
};
use serde::{Deserialize, Serialize};

/// A variable or an expression in a kernel's text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    /// Its text, on one line, and shortened if it is long.
    pub text: String,
    pub file: PathBuf,
    /// From 1.
    pub line: u32,
    pub kind: SubjectKind,
}

/// What a [`Subject`] is. Each pair is a range of bytes in its file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SubjectKind {
    /// An expression, with the value that it has where it stands.
    Expression([u32; 2]),
    /// The target of this assignment, with the value that it gets.
    Target([u32; 2]),
    /// The argument of this number in a call statement, with the value that the call leaves in it.
    Result([u32; 2], usize),
    /// The variable of this name whose declaration ends here, with the last value that it has.
    Variable(String, u32),
}

/// A place in a function at which the subject has a value.
pub(super) struct Tap {
    pub(super) function: FunctionId,
    pub(super) point: TapPoint,
    pub(super) ty: Type,
}

/// Where a [`Tap`] takes its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TapPoint {
    Value(ExprId),
    Result(StmtId, usize),
    Variable(VariableId),
}

impl Subject {
    /// Whether any code of `program` computes it.
    pub fn is_computed_in(&self, program: &Program) -> bool {
        !self.taps(program).is_empty()
    }

    /// The name of the stream for the part at `path` of its value. No stream of a program can have that.
    pub(super) fn name(&self, path: &str) -> String {
        format!("{}{path} (line {})", self.text, self.line)
    }

    /// Where `program` computes it, in each instance of a template.
    pub(super) fn taps(&self, program: &Program) -> Vec<Tap> {
        let mut taps = Vec::new();
        for (id, function) in program.functions.iter() {
            let file = program.sources.functions[id.index()].span.file;
            if program.sources.files[file].path != self.file {
                continue;
            }
            let span = |[start, end]: [u32; 2]| Span { file, start, end };
            let found = match self.kind {
                SubjectKind::Expression(range) => expressions(program, id, span(range)),
                SubjectKind::Target(range) => Vec::from_iter(assigned(program, id, span(range))),
                SubjectKind::Result(range, number) => Vec::from_iter(result(program, id, span(range), number)),
                SubjectKind::Variable(ref name, end) => {
                    let scopes = &program.sources.functions[id.index()].scopes;
                    let mut variables = function.variables.iter();
                    let declared = variables.find(|(id, it)| it.name == name && scopes[id.index()].start == end);
                    Vec::from_iter(declared.map(|(id, variable)| (TapPoint::Variable(id), variable.ty.clone())))
                }
            };
            taps.extend(found.into_iter().map(|(point, ty)| Tap { function: id, point, ty }));
        }
        taps
    }
}

fn value(function: &Function, expr: ExprId) -> (TapPoint, Type) {
    (TapPoint::Value(expr), function.exprs[expr].ty.clone())
}

/// What the text at `span` has become in a function, unless that is folded into a larger constant.
fn expressions(program: &Program, id: FunctionId, span: Span) -> Vec<(TapPoint, Type)> {
    let entries = program.sources.expressions.iter().filter(|entry| (entry.0, entry.1) == (span, id));
    let wanted: Vec<ExprId> = entries.map(|entry| entry.2).collect();
    let function = &program.functions[id];
    let mut used = Vec::new();
    walk(&function.body, &mut |stmt| {
        for root in stmt.kind.operands() {
            function.walk_expr(root, &mut |expr| {
                if wanted.contains(&expr) {
                    used.push(value(function, expr));
                }
            });
        }
    });
    used
}

fn statements_at(program: &Program, id: FunctionId, span: Span) -> Vec<&Stmt> {
    let mut found = Vec::new();
    walk(&program.functions[id].body, &mut |stmt| {
        if program.sources.statement(id, stmt.id) == span {
            found.push(stmt);
        }
    });
    found
}

/// The value of the assignment at `span`. A store with a dynamic mask is several, and has none.
fn assigned(program: &Program, id: FunctionId, span: Span) -> Option<(TapPoint, Type)> {
    let source = &program.sources.functions[id.index()];
    let mut values = Vec::new();
    for stmt in statements_at(program, id, span) {
        if let StmtKind::Assign { place, value, .. } = &stmt.kind {
            if !source.is_temporary(place.variable, stmt.id) {
                values.push(*value);
            }
        } else if let StmtKind::Store(store) = &stmt.kind {
            values.push(store.value);
        }
    }
    if let [only] = values[..] { Some(value(&program.functions[id], only)) } else { None }
}

/// An argument of the call at `span`, if the call writes it.
fn result(program: &Program, id: FunctionId, span: Span, number: usize) -> Option<(TapPoint, Type)> {
    statements_at(program, id, span).into_iter().find_map(|stmt| {
        let StmtKind::Call(call) = &stmt.kind else { return None };
        let callee = &program.functions[program.functions[id].callees[call.callee]];
        let (Arg::Place(_), &Param::Value(variable, _)) = (call.args.get(number)?, &callee.params[number]) else {
            return None;
        };
        Some((TapPoint::Result(stmt.id, number), callee.variables[variable].ty.clone()))
    })
}
