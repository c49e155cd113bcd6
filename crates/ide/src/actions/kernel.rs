//! Turning the kernel in a `forall` into a procedure and its call.
//!
//! Each name that the kernel takes from outside becomes a parameter of that name, so the body can move as it is. Only
//! `indexX(a)` and the like cannot, since a procedure has no iterators: they become arguments.

use cgis_hir::{Facts, Fix, Reference, Symbol, SymbolKind, TextRange, TextSize};
use cgis_ir::Flow;
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::draft::{self, Parameter, fresh};
use super::layout::is_in_word;
use super::{Source, range_of};
use crate::kernels::is_position;

/// A kernel in a `forall` that has no errors.
struct Kernel<'a> {
    source: Source<'a>,
    facts: &'a Facts,
    /// Where its item starts.
    start: TextSize,
    body: ast::Stmt,
    /// Its calls of `indexX` and the like.
    positions: Vec<SyntaxNode>,
}

impl Source<'_> {
    /// The refactoring for a cursor in the header of a `forall`, or for a selection of all its body.
    pub(super) fn extract_kernel(self, range: TextRange) -> Option<Fix> {
        let forall =
            self.analysis.token_at(self.file, range.start())?.parent_ancestors().find_map(ast::Forall::cast)?;
        let body = range_of(&forall.kernel()?);
        if range.end() > body.start() && !range.contains_range(body) {
            return None;
        }
        self.agreed(body, |it| it.kernel_to_procedure(&forall, None, "Turn the kernel into a procedure".into()))
    }

    /// Moves the kernel of `forall` into a procedure, which may take one stream in place.
    pub(super) fn kernel_to_procedure(
        self,
        forall: &ast::Forall,
        in_place: Option<&Symbol>,
        title: String,
    ) -> Option<Fix> {
        let body = forall.kernel()?;
        if self.has_error_in(range_of(forall)) {
            return None;
        }
        let (facts, start) = self.facts(range_of(forall))?;
        let is_built_in =
            |call: &SyntaxNode| call.first_child().is_none_or(|it| self.symbol(it.text_range()).is_none());
        let positions = body.syntax().descendants().filter(|node| is_position(node) && is_built_in(node)).collect();
        let kernel = Kernel { source: self, facts, start, body, positions };

        let mut params = kernel.parameters(in_place)?;
        let mut args: Vec<String> = params.iter().map(|param| param.name.clone()).collect();
        let code = kernel.code(&mut params, &mut args)?;
        let mut pairs: Vec<(Parameter, String)> = params.into_iter().zip(args).collect();
        pairs.sort_by_key(|(param, _)| param.flow != Flow::In.name());
        let (params, args): (Vec<Parameter>, Vec<String>) = pairs.into_iter().unzip();

        let name = fresh("extracted", |name| self.is_procedure(name));
        let call = self.edit(range_of(&kernel.body), format!("{name}({});", args.join(", ")));
        let fix = Fix { title, edits: vec![call, self.declare(kernel.body.syntax(), &name, &params, &code)?] };
        // A parameter is no constant, and converts less freely than a size.
        if self.is_sound(&fix) { Some(fix) } else { None }
    }
}

impl Kernel<'_> {
    /// A parameter for each value and stream from outside, in the order of their first uses.
    fn parameters(&self, in_place: Option<&Symbol>) -> Option<Vec<Parameter>> {
        let mut uses: Vec<&Reference> = self.facts.references.iter().filter(|it| self.crosses(it)).collect();
        uses.sort_by_key(|it| it.range.start());
        let mut params: Vec<Parameter> = Vec::new();
        for Reference { symbol, .. } in &uses {
            if params.iter().any(|param| param.name == symbol.name) {
                continue;
            }
            let own = || uses.iter().filter(|it| it.symbol.site == symbol.site);
            let writes = own().any(|it| it.usage.is_some_and(Flow::writes));
            // An iterator keeps its value wherever the kernel does not assign it.
            let reads = symbol.kind == SymbolKind::Iterator || own().any(|it| it.usage.is_some_and(Flow::reads));
            let mut param = self.source.parameter(symbol, draft::flow(reads, writes))?;
            let is_handed_on = own().any(|it| self.source.is_passed_in_place(it.range + self.start));
            if is_handed_on || in_place.is_some_and(|it| it.site == symbol.site) {
                param.flow = "inplace";
            }
            params.push(param);
        }
        Some(params)
    }

    /// Whether this is the kernel's use of data that a procedure would not see.
    fn crosses(&self, Reference { range, symbol, .. }: &Reference) -> bool {
        let range = *range + self.start;
        let body = range_of(&self.body);
        let is_own = symbol.site.item == self.facts.item && body.contains_range(symbol.site.range + self.start);
        let is_position = self.positions.iter().any(|call| call.text_range().contains_range(range));
        body.contains_range(range) && draft::must_be_passed(symbol) && !is_own && !is_position
    }

    /// The lines of the procedure's body. Each position in them gets a parameter and its argument.
    fn code(&self, params: &mut Vec<Parameter>, args: &mut Vec<String>) -> Option<Vec<String>> {
        let text = self.source.text();
        let mut range = range_of(&self.body);
        if self.body.syntax().kind() == K::Block {
            range = TextRange::new(range.start() + TextSize::of('{'), range.end() - TextSize::of('}'));
        }
        let mut code = String::new();
        let mut copied = range.start();
        for call in &self.positions {
            let function = call.first_token()?;
            let iterator = ast::Call::cast(call.clone())?.args().next()?;
            let arg = format!("{function}({})", iterator.syntax());
            if !args.contains(&arg) {
                let ty = self.facts.type_at(call.text_range() - self.start)?;
                let stem = function.text().trim_start_matches("index").to_lowercase();
                let name = self.source.fresh_local(&stem, params, call)?;
                params.push(Parameter::value(Flow::In, ty.to_string(), name));
                args.push(arg.clone());
            }
            code += &text[TextRange::new(copied, call.text_range().start())];
            code += &params[args.iter().position(|known| *known == arg)?].name;
            copied = call.text_range().end();
            if text[copied.into()..].starts_with(is_in_word) {
                code.push(' ');
            }
        }
        code += &text[TextRange::new(copied, range.end())];
        let first = range.end() - TextSize::of(text[range].trim_start());
        Some(self.source.outdented(code.trim(), first))
    }
}
