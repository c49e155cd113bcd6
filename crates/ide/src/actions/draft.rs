//! Writing a new procedure.

use std::fmt;

use cgis_hir::{Symbol, SymbolKind, TextRange, TextSize, callable, constant_symbols, is_library};
use cgis_ir::Flow;
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use super::layout::lines;
use super::source::NameKind;
use super::{Edit, Source, range_of};
use crate::kernels::kernel_around;

/// A parameter to be declared.
pub(super) struct Parameter {
    pub flow: &'static str,
    /// With any lengths, as in `float[9]`.
    pub ty: String,
    pub name: String,
    /// Zero for a value.
    pub dimensions: usize,
    pub border: Option<String>,
}

impl Parameter {
    /// A parameter that is no stream.
    pub(super) fn value(flow: Flow, ty: String, name: String) -> Self {
        Self { flow: flow.name(), ty, name, dimensions: 0, border: None }
    }

    /// The name of its type, or of that of its elements.
    pub(super) fn type_name(&self) -> &str {
        self.ty.split_once('[').map_or(&self.ty, |(name, _)| name)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths = &self.ty[self.type_name().len()..];
        write!(f, "{} {} {}{lengths}", self.flow, self.type_name(), self.name)?;
        if self.dimensions > 0 {
            write!(f, "<{}>", vec!["_"; self.dimensions].join(","))?;
        }
        self.border.iter().try_for_each(|border| write!(f, " {border}"))
    }
}

/// The least flow that allows this.
pub(super) fn flow(reads: bool, writes: bool) -> Flow {
    match (reads, writes) {
        (_, false) => Flow::In,
        (false, true) => Flow::Out,
        (true, true) => Flow::InOut,
    }
}

/// Whether `symbol` is data that a procedure sees only as a parameter.
pub(super) fn must_be_passed(symbol: &Symbol) -> bool {
    use SymbolKind::*;
    match symbol.kind {
        Struct | Field | TypeVariable | Procedure | Template | Instance | Constant | Let => false,
        Size | Scalar | Stream | Parameter | StreamParameter | LocalStream | KernelSize => true,
        Local | LocalConstant | Gathered | LookedUp | Iterator | Counter | ControlVariable => true,
    }
}

/// `stem`, with a number if that is needed to make it free.
pub(super) fn fresh(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    numbered(stem, "", |name| is_taken(name) || cgis_syntax::is_reserved(name))
}

/// `stem` if that is free, or else the first free name with `separator` and a number from 2 on after it.
pub(super) fn numbered(stem: &str, separator: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let others = (2_u64..).map(|number| format!("{stem}{separator}{number}"));
    std::iter::once(stem.to_owned()).chain(others).find(|name| !is_taken(name)).expect("the numbers do not end")
}

impl Source<'_> {
    /// The spelling of a variable's type, which in a template may be a type variable.
    pub(super) fn type_name(self, symbol: &Symbol) -> Option<String> {
        if let Some(ty) = &symbol.ty {
            return Some(ty.to_string());
        }
        let place = symbol.site.resolve(self.db);
        let is_holder = |kind| matches!(kind, SyntaxKind::Param | SyntaxKind::Data | SyntaxKind::IteratorDecl);
        let mut holders = self.of(place.file).node(place.range)?.ancestors();
        let holder = holders.find(|it| is_holder(it.kind()) || ast::Stmt::can_cast(it.kind()))?;
        if let Some(iterator) = ast::IteratorDecl::cast(holder.clone()).filter(|it| it.ty().is_none()) {
            return self.type_name(self.symbol(range_of(&iterator.stream()?)).filter(|it| it.dimensions() > 0)?);
        }
        if let Some(origin) = holder.children().find_map(ast::NameRef::cast) {
            return self.type_name(self.symbol(range_of(&origin)).filter(|origin| origin.site != symbol.site)?);
        }
        let ty = holder.children().find_map(ast::TypeRef::cast)?;
        let is_variable = type_variables(&holder).iter().any(|variable| variable == ty.text());
        let lengths = self.of(place.file).lengths(&self.of(place.file).around(place.range)?)?;
        is_variable.then(|| format!("{}{lengths}", ty.text()))
    }

    /// A parameter that takes `symbol` with this flow, and treats a stream as the code around it does.
    pub(super) fn parameter(self, symbol: &Symbol, flow: Flow) -> Option<Parameter> {
        let place = symbol.site.resolve(self.db);
        let own =
            self.of(place.file).around::<ast::Name>(place.range).and_then(|it| ast::Param::cast(it.syntax().parent()?));
        let is_in_place = flow.writes() && own.as_ref().is_some_and(|own| own.flow() == Some(ast::Flow::Inplace));
        Some(Parameter {
            flow: if is_in_place { "inplace" } else { flow.name() },
            ty: self.type_name(symbol)?,
            name: symbol.name.to_string(),
            dimensions: symbol.dimensions(),
            border: own.and_then(|own| own.border()).map(|border| border.syntax().to_string()),
        })
    }

    /// Whether the name at `range` starts the argument for an `inplace` parameter.
    pub(super) fn is_passed_in_place(self, range: TextRange) -> bool {
        let (name, call) = (self.around::<ast::NameRef>(range), self.around::<ast::Call>(range));
        name.zip(call).and_then(|(name, call)| self.receiver(&call, &name)).is_some_and(|param| param.is_in_place)
    }

    /// The lines of `code`, without the indentation of the line of `start`.
    pub(super) fn outdented(self, code: &str, start: TextSize) -> Vec<String> {
        let indent = self.indent(start);
        lines(code).into_iter().map(|line| line.strip_prefix(indent).unwrap_or(line).into()).collect()
    }

    /// The lengths after `name`, unless one needs a constant that other procedures do not see.
    pub(super) fn lengths(self, name: &ast::Name) -> Option<String> {
        let mut mentions = name.lengths().flat_map(|it| it.syntax().descendants()).filter_map(ast::NameRef::cast);
        let is_local =
            mentions.any(|it| self.symbol(range_of(&it)).is_some_and(|it| it.kind == SymbolKind::LocalConstant));
        (!is_local).then(|| name.lengths().map(|length| length.syntax().to_string()).collect())
    }

    /// Whether any importer has a constant of this name.
    pub(super) fn is_constant(self, name: &str) -> bool {
        let is_it = |constant: &Symbol| constant.name == name && !is_library(self.db, constant.site.item.file);
        self.is_taken(NameKind::Constant, name, |root| constant_symbols(self.db, root).any(|it| is_it(it)))
    }

    /// Whether any importer has a procedure of this name, be it the library's.
    pub(super) fn is_procedure(self, name: &str) -> bool {
        self.is_taken(NameKind::Procedure, name, |root| callable(self.db, root, name).is_some())
    }

    /// A parameter's name that neither `params` nor a constant has.
    pub(super) fn fresh_parameter(self, stem: &str, params: &[Parameter]) -> String {
        fresh(stem, |name| self.is_constant(name) || params.iter().any(|param| param.name == name))
    }

    /// A name that neither `params` nor anything that the item of `node` sees or declares has.
    pub(super) fn fresh_local(self, stem: &str, params: &[Parameter], node: &SyntaxNode) -> Option<String> {
        let (facts, _) = self.facts(node.text_range())?;
        let outer = cgis_hir::outer_values(self.db, self.root, &facts.item);
        let is_declared =
            |name: &str| outer.iter().chain(facts.scopes.iter().map(|(it, _)| it)).any(|it| it.name == name);
        let is_taken = |name: &str| is_declared(name) || self.is_constant(name);
        Some(fresh(stem, |name| is_taken(name) || params.iter().any(|param| param.name == name)))
    }

    /// Declares a procedure for a call at `caller`: after the procedure that holds it, or at the end of CODE. If the
    /// call is a step, it is a procedure of steps.
    pub(super) fn declare(
        self,
        caller: &SyntaxNode,
        name: &str,
        params: &[Parameter],
        body: &[String],
    ) -> Option<Edit> {
        let previous = caller.ancestors().find(|node| node.kind() == SyntaxKind::Procedure).or_else(|| {
            let mut sections = self.file.parse(self.db).tree().sections();
            sections.find(|section| section.kind() == Some(ast::SectionKind::Control))?.syntax().prev_sibling()
        })?;
        let mut variables = type_variables(caller);
        variables.retain(|variable| params.iter().any(|param| param.type_name() == variable));
        if !variables.is_empty() && self.db.options().strict {
            return None;
        }
        let is_step = kernel_around(caller).is_none() && caller.ancestors().all(|it| it.kind() != SyntaxKind::Forall);
        let is_step = is_step && caller.parent().is_some_and(|parent| parent.kind() == SyntaxKind::CallStmt);
        let keyword = match (variables.is_empty(), is_step) {
            (_, true) if self.db.options().strict => return None,
            (true, true) => "steps".into(),
            (true, false) => "procedure".into(),
            (false, true) => format!("template<{}> steps", variables.join(", ")),
            (false, false) => format!("template<{}>", variables.join(", ")),
        };
        let indent = self.indent(previous.text_range().start());
        let step = self.indent_unit();
        let params: Vec<String> = params.iter().map(Parameter::to_string).collect();
        let line = |line: &String| if line.is_empty() { "\n".into() } else { format!("{indent}{step}{line}\n") };
        let body: String = body.iter().map(line).collect();
        let gap = if previous.kind() == SyntaxKind::Section { "\n" } else { "\n\n" };
        let text = format!("{gap}{indent}{keyword} {name}({}) {{\n{body}{indent}}}", params.join(", "));
        Some(self.edit(TextRange::empty(self.past_comment(previous.text_range().end())), text))
    }
}

/// The type variables of the template that holds `node`.
pub(super) fn type_variables(node: &SyntaxNode) -> Vec<String> {
    let template = node.ancestors().find_map(ast::Procedure::cast);
    template.iter().flat_map(|it| it.type_params()).map(|name| name.text().into()).collect()
}
