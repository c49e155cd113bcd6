//! Checks code and builds its lowered form, in one pass.
//!
//! The same [`Checker`] reads procedures, constants, sizes, steps and `//@` lines. Code outside procedures can mention
//! globals, which no function of a program may. So there the checker builds a [`Closure`]: a function with one
//! parameter for each global that the text mentions, and the list of those captured globals. A `forall` argument, an
//! assignment in CONTROL and the value on a `//@` line all become ordinary functions in this way.
//!
//! `None` in the place of a value or a type means that a fault has been reported, or that the type is a template's
//! variable. It fits everything, so one fault gives one message.
//!
//! The checker's methods lie in files by the construct that they check:
//!
//! - `procedure`, `control` and `run` hold the queries, from which a check of an item starts.
//! - `names`, `declare` and `path` deal with scopes, and with what a name and its fields and indices stand for.
//! - `expr` leads to `literal`, `operators`, `postfix` and `convert`.
//! - `call` finds a callee, and `arguments` matches its parameters; `library` has the further rules of the standard
//!   library.
//! - `stmt` leads to `assign` and `stream_statements`, and `control` to `forall` and `streams`.
//! - `setting` has the values on `//@` lines, and `debugger` the expressions that a debugger's user types.
//!
//! `fill` repeats a line's value for each component of an input. The other files need only a part of the state:
//!
//! - `draft` is the function that is being built, and `coordinates` adds the arithmetic of positions to it.
//! - `assigned`, `access`, `loops` and `integers` are analyses that run along with the check.

mod access;
mod arguments;
mod assign;
mod assigned;
mod call;
mod control;
mod convert;
mod coordinates;
mod debugger;
mod declare;
mod draft;
mod expr;
mod fill;
mod forall;
mod integers;
mod library;
mod literal;
mod loops;
mod names;
mod operators;
mod path;
mod postfix;
mod procedure;
mod run;
mod setting;
mod stmt;
mod stream_statements;
mod streams;

use std::sync::Arc;

use cgis_ir::{Binding, ExprId, FieldPath, Flow, Function, Name, Param, Shape, StreamId, StreamView, Type};
use cgis_syntax::{TextRange, ast};
use rustc_hash::FxHashMap;

pub(crate) use self::control::{Action, Needs, Positions, ShapeConstraint, Sink, Steps, Task, control_variables, step};
use self::draft::Draft;
pub(crate) use self::fill::generated_input;
pub use self::postfix::COMPONENT_LETTERS;
pub(crate) use self::procedure::{body, procedure_facts, steps_body};
pub(crate) use self::run::{Directive, Each, Line, check_options, lines_of_run, run_lines};
pub(crate) use self::setting::Source;
use crate::decl::{self, Instance};
use crate::extensions::Extension;
use crate::facts::Fault;
use crate::{Code, Db, Facts, File, Site, Symbol};

/// A function that is not yet linked into a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Unlinked {
    /// Its `callees` are empty, and it has no hints yet.
    pub function: Function,
    pub callees: Vec<Instance>,
    /// A procedure's name, or the text that a closure is made for. The ranges below are in the same item.
    pub site: Site,
    pub statements: Vec<TextRange>,
    pub scopes: Vec<TextRange>,
    /// What the expressions of a kernel have become.
    pub expressions: Vec<(TextRange, ExprId)>,
    /// Whether the compiler made it for a step or an expression, rather than the user writing it as a kernel.
    pub is_wrapper: bool,
    /// Whether some of the text gave no code. Without an error that says why, it must not run as if it were whole.
    pub has_gap: bool,
}

/// A function, and the data that its first parameters stand for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Closure {
    pub code: Unlinked,
    pub captures: Vec<Capture>,
}

/// Data that a closure mentions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Capture {
    Global(Binding),
    /// A variable of CONTROL, or a field of one.
    Variable(Arc<Symbol>, FieldPath),
    Signal(crate::Signal),
}

impl Capture {
    /// The size or the data that it reads.
    pub(crate) fn target(&self) -> Option<cgis_ir::Target> {
        match self {
            Self::Global(Binding::Size(size)) => Some(cgis_ir::Target::Size(*size)),
            Self::Global(Binding::Scalar(view)) => Some(view.into()),
            other => other.stream().map(Into::into),
        }
    }

    /// The stream that it is, or is an element of.
    pub(crate) fn stream(&self) -> Option<&StreamView> {
        if let Self::Global(Binding::Element(view) | Binding::Stream(view)) = self { Some(view) } else { None }
    }
}

/// Where code stands, which decides what names it sees besides its own and the constants.
#[derive(Clone, Copy)]
pub(crate) enum Context<'a> {
    Procedure,
    /// A constant's value, with the constants before it.
    Constant(&'a FxHashMap<Name, Arc<Symbol>>),
    /// A size, with the globals.
    Size(&'a FxHashMap<Name, Arc<Symbol>>),
    /// The length of a field, a global or a parameter, with the constants.
    Length(&'a FxHashMap<Name, Arc<Symbol>>),
    /// A declaration at the top of CONTROL, with the variables before it, while their table is being made.
    ControlDeclaration(&'a FxHashMap<Name, Arc<Symbol>>),
    /// The step of this number.
    Control(u32),
    /// A procedure of steps.
    Steps,
    /// A `//@` line.
    Run,
}

/// The state of checking one item.
pub(crate) struct Checker<'a> {
    db: &'a dyn Db,
    root: File,
    context: Context<'a>,
    pub facts: Facts,
    type_variables: &'a [Arc<Symbol>],
    locals: names::Locals,
    assigned: assigned::Assigned,
    pub draft: Draft,
    /// The sizes of the `forall` that is being checked.
    domain: Option<Shape>,
    /// Where the statement order of a procedure has got to.
    kernel: stream_statements::KernelState,
    /// How many loops of a procedure are open.
    loops: usize,
    literals: literal::Literals,
    /// What a `//@` line's value can use.
    setting: setting::Setting,
    control: control::Control,
}

impl<'a> Checker<'a> {
    /// A checker that adds to `facts`.
    pub(crate) fn new(db: &'a dyn Db, root: File, context: Context<'a>, facts: Facts) -> Self {
        Self {
            db,
            root: crate::library::root_for(db, root, facts.item.file),
            context,
            facts,
            type_variables: &[],
            locals: names::Locals::default(),
            assigned: assigned::Assigned::default(),
            draft: Draft::default(),
            domain: None,
            kernel: stream_statements::KernelState::default(),
            loops: 0,
            literals: literal::Literals::default(),
            setting: setting::Setting::default(),
            control: control::Control::default(),
        }
    }

    /// The type that `reference` names.
    pub(crate) fn resolve_type(&mut self, reference: Option<ast::TypeRef>) -> Option<Type> {
        decl::resolve_type(self.db, self.root, &mut self.facts, reference, self.type_variables)
    }

    fn report(&mut self, code: Code, range: TextRange, message: impl Into<String>) -> &mut Fault {
        self.facts.report(code, range, message)
    }

    fn extension(&mut self, range: TextRange, what: Extension) {
        self.facts.extensions.push((range, what));
    }

    /// Runs `check` on text that has been checked before, and returns its facts instead of recording them.
    fn recheck<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, Facts) {
        let fresh = Facts::new(self.facts.item.clone());
        let facts = std::mem::replace(&mut self.facts, fresh);
        let result = check(self);
        (result, std::mem::replace(&mut self.facts, facts))
    }

    /// The stream of an id that a symbol holds.
    fn declared_stream(&self, id: StreamId) -> decl::GlobalStream {
        if matches!(self.context, Context::Steps) {
            return self.control.own.stream(id).clone();
        }
        decl::stream_numbered(self.db, self.root, id).clone().expect("a stream's symbol is made with its entry")
    }

    /// That stream's name with its sizes, for a message.
    fn spell(&self, id: StreamId) -> String {
        if matches!(self.context, Context::Steps) { self.control.own.spell(id) } else { self.interface().spell(id) }
    }

    /// All globals. Reading them ties an item to every declaration, so this is for messages and `//@` lines.
    fn interface(&self) -> &'a decl::Interface {
        decl::interface(self.db, self.root)
    }

    /// Ends the function, and starts an empty one.
    fn finish(&mut self, name: &str, range: TextRange) -> Closure {
        let mut draft = std::mem::take(&mut self.draft);
        draft.function.name = name.into();
        draft.function.body = draft.block;
        let code = Unlinked {
            function: draft.function,
            callees: draft.callees,
            site: self.facts.site(range),
            statements: draft.statements,
            scopes: draft.scopes,
            expressions: draft.expressions,
            is_wrapper: true,
            has_gap: draft.has_gap,
        };
        Closure { code, captures: draft.captures }
    }

    /// Ends a closure that gives `value` through one more parameter.
    pub(crate) fn finish_formula(&mut self, name: &str, range: TextRange, value: ExprId) -> Closure {
        let result = self.draft.temporary("result", value, range);
        self.draft.function.params.push(Param::Value(result, Flow::Out));
        self.finish(name, range)
    }

    /// Drops a faulty closure.
    fn discard(&mut self) {
        self.draft = Default::default();
    }

    /// Whether the code is a procedure's body, or a kernel in a `forall`.
    fn is_in_kernel(&self) -> bool {
        matches!(self.context, Context::Procedure) || self.draft.is_inline
    }
}
