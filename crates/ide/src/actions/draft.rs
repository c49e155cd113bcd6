//! Writing a new procedure.

use std::fmt;

use cgis_hir::{Symbol, SymbolKind, TextRange};
use cgis_ir::Flow;
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use super::{Edit, Source, range_of};

/// A parameter to be declared.
pub(super) struct Parameter {
    pub flow: &'static str,
    /// With any lengths, as in `float[9]`.
    pub ty: String,
    pub name: String,
    /// Zero for a value.
    pub dimensions: usize,
}

impl Parameter {
    /// The name of its type, or of that of its elements.
    pub(super) fn type_name(&self) -> &str {
        self.ty.split_once('[').map_or(&self.ty, |(name, _)| name)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths = &self.ty[self.type_name().len()..];
        write!(f, "{} {} {}{lengths}", self.flow, self.type_name(), self.name)?;
        if self.dimensions > 0 { write!(f, "<{}>", vec!["_"; self.dimensions].join(",")) } else { Ok(()) }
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

/// `stem`, with a number if that is needed to make it free.
pub(super) fn fresh(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..u32::MAX).map(|number| format!("{stem}{number}"));
    let mut names = std::iter::once(stem.to_owned()).chain(numbered);
    names.find(|name| !is_taken(name) && !cgis_syntax::is_reserved(name)).unwrap_or_default()
}

impl Source<'_> {
    /// The spelling of a variable's type, which in a template may be a type variable.
    pub(super) fn type_name(self, symbol: &Symbol) -> Option<String> {
        if let Some(ty) = &symbol.ty {
            return Some(ty.to_string());
        }
        let place = symbol.site.resolve(self.db);
        let mut holders = self.of(place.file).node(place.range)?.ancestors();
        let holder = holders.find(|it| it.kind() == SyntaxKind::Param || ast::Stmt::can_cast(it.kind()))?;
        if let Some(origin) = holder.children().find_map(ast::NameRef::cast) {
            return self.type_name(self.symbol(range_of(&origin)).filter(|origin| origin.site != symbol.site)?);
        }
        let ty = holder.children().find_map(ast::TypeRef::cast)?;
        let is_variable = type_variables(&holder).iter().any(|variable| variable == ty.text());
        let lengths = self.of(place.file).lengths(&self.of(place.file).around(place.range)?)?;
        is_variable.then(|| format!("{}{lengths}", ty.text()))
    }

    /// The lengths after `name`, unless one needs a constant that other procedures do not see.
    pub(super) fn lengths(self, name: &ast::Name) -> Option<String> {
        let mut mentions = name.lengths().flat_map(|it| it.syntax().descendants()).filter_map(ast::NameRef::cast);
        let is_local =
            mentions.any(|it| self.symbol(range_of(&it)).is_some_and(|it| it.kind == SymbolKind::LocalConstant));
        (!is_local).then(|| name.lengths().map(|length| length.syntax().to_string()).collect())
    }

    /// A parameter's name that neither `params` nor a constant has.
    pub(super) fn fresh_parameter(self, stem: &str, params: &[Parameter], caller: &SyntaxNode) -> Option<String> {
        let outer = cgis_hir::outer_values(self.db, self.root, &self.facts(caller.text_range())?.0.item);
        let is_constant = |name: &str| outer.iter().any(|it| it.kind == SymbolKind::Constant && it.name == name);
        Some(fresh(stem, |name| is_constant(name) || params.iter().any(|param| param.name == name)))
    }

    /// Declares a procedure for a call at `caller`: after the procedure that holds it, or at the end of CODE.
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
        let keyword =
            if variables.is_empty() { "procedure".into() } else { format!("template<{}>", variables.join(", ")) };
        let (indent, step) = (self.indent(previous.text_range().start()), self.indent_step());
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
