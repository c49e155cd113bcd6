//! What checking one item finds out.

use std::sync::Arc;

use cgis_ir::{Combine, FieldPath, Flow, StmtId, StreamParamId, Type, Vector, paths_overlap};
use cgis_syntax::{AstNode, Cgis, TextRange};

use crate::decl::Instance;
use crate::extensions::Extension;
use crate::items::is_broken;
use crate::{Capability, Code, Diagnostic, Hint, Item, ItemKind, Site, Symbol};

/// A diagnostic whose places are relative to items.
pub(crate) type Fault = Diagnostic<Site>;

/// What is known about one item. Ranges count from the item's start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    pub item: Item,
    /// Whether it is a step of CONTROL or a procedure of steps.
    pub holds_steps: bool,
    /// The types of expressions, inner ones first. Those of unknown type are left out.
    pub types: Vec<(TextRange, Type)>,
    /// The conversions that the language applies by itself.
    pub conversions: Vec<Conversion>,
    /// The types that places ask of the expressions in them.
    pub expectations: Vec<(TextRange, Type)>,
    /// Each name that is declared or used.
    pub references: Vec<Reference>,
    /// The names that the item declares for itself, with where each is visible.
    pub scopes: Vec<(Arc<Symbol>, TextRange)>,
    /// The constructs that take hints: procedures and branches that have some, and all loops and `forall`s.
    pub constructs: Vec<Construct>,
    /// Whether the item has a syntax error, which silences its other faults.
    pub(crate) broken: bool,
    pub(crate) faults: Vec<Fault>,
    /// What `--strict` refuses.
    pub(crate) extensions: Vec<(TextRange, Extension)>,
    pub(crate) capabilities: Vec<(TextRange, Capability)>,
    pub(crate) calls: Vec<CallSite>,
    /// Its reads of streams, its stores and the streams that it passes, in the order in which they happen.
    pub(crate) accesses: Vec<Access>,
    /// The bodies of the kernels that are written in its `forall`s.
    pub(crate) kernels: Vec<TextRange>,
    /// Its first `print` or `assert`.
    pub(crate) first_log: Option<TextRange>,
}

/// An expression whose value is converted before it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversion {
    pub range: TextRange,
    pub from: Vector,
    pub to: Vector,
    /// Whether it meets another operand, rather than going into a variable or a parameter.
    pub operand: bool,
}

/// A name in the text, and what it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub range: TextRange,
    pub symbol: Arc<Symbol>,
    /// What happens to the value; `None` at the declaration.
    pub usage: Option<Flow>,
}

/// Something that hints can apply to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Construct {
    pub kind: ConstructKind,
    /// Its text up to the place for hints.
    pub head: TextRange,
    /// Those that are known, well-formed and in their place.
    pub hints: Vec<Hint>,
    /// For a loop, what is proved about its iterations.
    pub bound: Option<Bound>,
    /// The statement, if it is in a procedure.
    pub(crate) stmt: Option<StmtId>,
}

/// The kinds of [`Construct`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstructKind {
    Interface,
    Procedure,
    Then,
    Else,
    Loop,
    /// A `forall` or a `scan`.
    Forall,
}

/// The most iterations that a loop can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    pub iterations: u32,
    /// Whether it always runs that many.
    pub exact: bool,
}

/// A call, or the use of a template by an `instance` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CallSite {
    pub callee: Instance,
    pub range: TextRange,
    /// Whether this site fills in a template's types, and so answers for that instance's errors.
    pub instantiates: bool,
    /// The arguments for the callee's stream parameters.
    pub streams: Vec<StreamArg>,
    /// Whether this is a call of steps that an `if` on sizes can leave out, so that it may lead back to its caller.
    pub is_guarded: bool,
}

impl CallSite {
    pub(crate) fn new(callee: Instance, range: TextRange) -> Self {
        Self { callee, range, instantiates: false, streams: Vec::new(), is_guarded: false }
    }
}

/// A stream that a call passes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StreamArg {
    pub param: StreamParamId,
    pub stream: Arc<Symbol>,
}

/// A place where code reaches a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub stream: Arc<Symbol>,
    /// The fields of structs on the way to what is reached. Indices are left out.
    pub fields: FieldPath,
    pub kind: AccessKind,
    pub range: TextRange,
    /// The numbers of the accesses that may have stored before this one, on some path.
    pub after: Vec<usize>,
}

/// The kinds of [`Access`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Read,
    /// A store or a writeback.
    Store(Option<Combine>),
    /// An argument for a stream parameter.
    Pass {
        callee: Instance,
        param: StreamParamId,
        flow: Flow,
        is_in_place: bool,
    },
}

impl Access {
    /// Whether the two can reach the same data.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.stream.site == other.stream.site && paths_overlap(&self.fields, &other.fields)
    }
}

impl AccessKind {
    pub(crate) fn may_write(&self) -> bool {
        match self {
            Self::Read => false,
            Self::Store(_) => true,
            Self::Pass { flow, .. } => flow.writes(),
        }
    }

    pub(crate) fn is_in_place(&self) -> bool {
        matches!(self, Self::Pass { is_in_place: true, .. })
    }
}

impl Facts {
    /// The empty facts of an item with this syntax.
    pub(crate) fn of(item: Item, syntax: &impl AstNode<Language = Cgis>) -> Self {
        Self { broken: is_broken(syntax), ..Self::new(item) }
    }

    /// Empty facts whose faults are never reported.
    pub(crate) fn silenced(item: Item) -> Self {
        Self { broken: true, ..Self::new(item) }
    }

    /// Moves all that is known out, and leaves empty facts of the same item.
    pub(crate) fn take(&mut self) -> Self {
        let empty = Self { broken: self.broken, ..Self::new(self.item.clone()) };
        std::mem::replace(self, empty)
    }

    pub(crate) fn new(item: Item) -> Self {
        Self {
            item,
            holds_steps: false,
            types: Vec::new(),
            conversions: Vec::new(),
            expectations: Vec::new(),
            references: Vec::new(),
            scopes: Vec::new(),
            constructs: Vec::new(),
            broken: false,
            faults: Vec::new(),
            extensions: Vec::new(),
            capabilities: Vec::new(),
            calls: Vec::new(),
            accesses: Vec::new(),
            kernels: Vec::new(),
            first_log: None,
        }
    }

    pub(crate) fn site(&self, range: TextRange) -> Site {
        self.item.site(range)
    }

    /// Records a fault, and returns it for more detail.
    pub(crate) fn report(&mut self, code: Code, range: TextRange, message: impl Into<String>) -> &mut Fault {
        self.faults.push_mut(Fault::new(code, self.item.site(range), message))
    }

    /// Reports that `name` is declared at `range`, though `earlier` is visible.
    pub(crate) fn duplicate(&mut self, range: TextRange, earlier: &Symbol) -> &mut Fault {
        let Symbol { name, kind, site, .. } = earlier;
        self.report(
            Code::DuplicateName,
            range,
            format!("`{name}` is already the name of {}", crate::words::a(kind.name())),
        )
        .label("declared again here")
        .also(site.clone(), "first declared here")
        .help("nothing shadows in CGiS; rename one of the two")
    }

    /// Records where `symbol` is declared, which must be in this item.
    pub(crate) fn declare(&mut self, symbol: Symbol) -> Arc<Symbol> {
        let symbol = Arc::new(symbol);
        self.references.push(Reference { range: symbol.site.range, symbol: symbol.clone(), usage: None });
        symbol
    }

    /// Records a use of `symbol`, as a read, and returns its index among the references.
    pub(crate) fn refer(&mut self, range: TextRange, symbol: &Arc<Symbol>) -> usize {
        self.references.push(Reference { range, symbol: symbol.clone(), usage: Some(Flow::In) });
        self.references.len() - 1
    }

    /// Whether the text at `range` is code of a kernel, rather than the host's work.
    pub(crate) fn is_in_kernel(&self, range: TextRange) -> bool {
        let is_procedure = self.item.kind == ItemKind::Procedure && !self.holds_steps;
        is_procedure || self.kernels.iter().any(|kernel| kernel.contains_range(range))
    }

    /// The type of the expression at `range`, unless that is unknown.
    pub fn type_at(&self, range: TextRange) -> Option<&Type> {
        self.types.iter().rfind(|(at, _)| *at == range).map(|(_, ty)| ty)
    }

    /// Whether there is any error, of syntax or other.
    pub(crate) fn has_errors(&self) -> bool {
        self.broken || self.faults.iter().any(Fault::is_error)
    }
}
