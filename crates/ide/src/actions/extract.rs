//! Extracting a procedure from statements or from an expression.
//!
//! Each variable that is used on both sides of the selection's border becomes a parameter of the same name, so the code
//! can move as it is. Its flow comes from a simple liveness analysis on the syntax: it is `in` if the selection only
//! reads it, `out` if the selection surely sets all of it first, and otherwise `inout` if its value may be read
//! afterwards. A variable that is declared inside and used outside gets its declaration before the call. Where a
//! parameter would behave differently from the original, as a constant does, nothing is offered.

use cgis_hir::{
    Facts, Fix, InputSource, ItemKind, Origin, Reference, Runnable, Symbol, SymbolKind, TextRange, TextSize,
};
use cgis_ir::{Expr, Flow, Type};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::draft::{self, Parameter, fresh, type_variables};
use super::layout::is_in_for_header;
use super::{Source, range_of};
use crate::kernels::{is_loop, kernel_around};

/// A part of a sound kernel.
struct Selection<'a> {
    source: Source<'a>,
    facts: &'a Facts,
    /// Where its item starts.
    start: TextSize,
    range: TextRange,
    /// One expression, or statements that follow each other.
    nodes: Vec<SyntaxNode>,
}

fn is_path(expr: &ast::Expr) -> bool {
    match expr {
        ast::Expr::Field(field) => field.base().is_some_and(|base| is_path(&base)),
        _ => matches!(expr, ast::Expr::NameExpr(_)),
    }
}

/// Whether a call in the place of `range` would make a `forall`'s body calls alone, each of which is a kernel.
fn leaves_only_calls(forall: &ast::Forall, range: TextRange) -> bool {
    forall.statements().iter().all(|it| range.contains_range(range_of(it)) || it.fits_among_calls())
}

/// The code that gives each generated scalar of a run its value.
fn generated_scalars(Runnable { program, run }: &Runnable) -> impl Iterator<Item = &[Expr]> {
    run.inputs.iter().filter_map(|input| match &input.source {
        InputSource::Formula(formula) if input.origin == Origin::Generated => {
            Some(program.functions[formula.function].exprs.values())
        }
        _ => None,
    })
}

impl Source<'_> {
    /// Moves the selected statements or expression into a new procedure, if that keeps their meaning.
    pub(super) fn extract(self, range: TextRange) -> Option<Fix> {
        let nodes = self.selected(range)?;
        self.agreed(nodes.first()?.text_range(), |importer| importer.extract_nodes(nodes.clone()))
    }

    fn extract_nodes(self, nodes: Vec<SyntaxNode>) -> Option<Fix> {
        let range = nodes.first()?.text_range().cover(nodes.last()?.text_range());
        let (facts, start) = self.facts(range).filter(|(facts, _)| facts.item.kind != ItemKind::RunLine)?;
        let forall = kernel_around(&nodes[0])?.syntax().parent().and_then(ast::Forall::cast);
        if self.has_error_in(facts.item.range(self.db))
            || forall.as_ref().is_some_and(|it| leaves_only_calls(it, range))
        {
            return None;
        }
        let name = fresh("extracted", |name| self.is_procedure(name));
        let selection = Selection { source: self, facts, start, range, nodes };
        let mut params = selection.parameters()?;
        let args: Vec<&str> = params.iter().map(|param| param.name.as_str()).collect();
        let call = format!("{name}({})", args.join(", "));
        let (call, body) = match ast::Expr::cast(selection.nodes[0].clone()) {
            Some(expr) => (call, selection.as_value(&expr, &mut params)?),
            None => selection.as_statements(&call, &params)?,
        };
        let body = self.outdented(&body, range.start());
        let edits = vec![self.edit(range, call), self.declare(&selection.nodes[0], &name, &params, &body)?];
        let fix = Fix { title: "Extract a procedure".into(), edits };
        // A generated `float` input is larger if a loop's own condition compares with it.
        let is_expression = |node: &SyntaxNode| ast::Expr::can_cast(node.kind());
        let holder = selection.nodes[0].ancestors().find(|node| !is_expression(node));
        if is_expression(&selection.nodes[0]) && holder.is_some_and(|it| is_loop(&it)) {
            let mut runs = self.runs_around(&fix).into_iter().flatten();
            if runs.any(|(before, after)| generated_scalars(&before).ne(generated_scalars(&after))) {
                return None;
            }
        }
        // A kernel in a `forall` can say more than a procedure, such as `indexX(a)`.
        if forall.is_none() || self.is_sound(&fix) { Some(fix) } else { None }
    }

    /// The expression or the statements that `range` is, but for blanks and comments at its ends.
    fn selected(self, range: TextRange) -> Option<Vec<SyntaxNode>> {
        if range.is_empty() {
            return None;
        }
        let root = self.node(range)?.ancestors().last()?;
        let first = root.token_at_offset(range.start()).right_biased();
        let last = root.token_at_offset(range.end()).left_biased();
        let first = std::iter::successors(first, |it| it.next_token()).find(|it| !it.kind().is_trivia())?;
        let last = std::iter::successors(last, |it| it.prev_token()).find(|it| !it.kind().is_trivia())?;
        let tokens = first.text_range().cover(last.text_range());
        let holder = self.node(tokens)?;
        if !range.contains_range(tokens) {
            return None;
        }
        let nodes: Vec<SyntaxNode> = if holder.text_range() == tokens {
            vec![holder.clone()]
        } else if holder.kind() == K::Block {
            holder.children().filter(|it| tokens.contains_range(it.text_range())).collect()
        } else {
            return None;
        };
        let is_whole = nodes.first()?.text_range().cover(nodes.last()?.text_range()) == tokens;
        let is_statement = |node: &SyntaxNode| {
            let is_body = node.parent().is_some_and(|parent| parent.kind() == K::Procedure);
            ast::Stmt::can_cast(node.kind()) && !is_body && !is_in_for_header(node)
        };
        if is_whole && (ast::Expr::can_cast(holder.kind()) || nodes.iter().all(is_statement)) {
            Some(nodes)
        } else {
            None
        }
    }
}

impl Selection<'_> {
    /// Where the procedure uses `symbol`, and how.
    fn uses(&self, symbol: &Symbol) -> impl Iterator<Item = (TextRange, Flow)> {
        let references = self.facts.references.iter().filter(move |it| it.symbol.site == symbol.site);
        references.filter_map(|it| Some((it.range + self.start, it.usage?)))
    }

    fn uses_in(&self, symbol: &Symbol, range: TextRange) -> Vec<(TextRange, Flow)> {
        self.uses(symbol).filter(|(at, _)| range.contains_range(*at)).collect()
    }

    /// The names that the item declares, and then the data from outside it that it uses.
    fn symbols(&self) -> Vec<&Symbol> {
        let mut symbols: Vec<&Symbol> = self.facts.scopes.iter().map(|(symbol, _)| &**symbol).collect();
        for Reference { symbol, .. } in &self.facts.references {
            let is_outer = symbol.site.item != self.facts.item && draft::must_be_passed(symbol);
            if is_outer && symbols.iter().all(|known| known.site != symbol.site) {
                symbols.push(symbol);
            }
        }
        symbols
    }

    /// The variables that cross the border of the selection: the inputs first, each group as declared.
    fn parameters(&self) -> Option<Vec<Parameter>> {
        let mut params = Vec::new();
        for symbol in self.symbols() {
            let uses = self.uses_in(symbol, self.range);
            let is_local = symbol.site.item == self.facts.item;
            let flow = if is_local && self.range.contains_range(symbol.site.range + self.start) {
                if self.uses(symbol).all(|(at, _)| self.range.contains_range(at)) {
                    continue;
                }
                Flow::Out
            } else if uses.is_empty() {
                continue;
            } else {
                self.flow(symbol, &uses)?
            };
            let mut inner =
                self.facts.scopes.iter().filter(|(it, _)| self.range.contains_range(it.site.range + self.start));
            if inner.any(|(other, _)| other.name == symbol.name && other.site != symbol.site) {
                return None;
            }
            let mut param = self.source.parameter(symbol, flow)?;
            if uses.iter().any(|&(at, _)| self.source.is_passed_in_place(at)) {
                param.flow = "inplace";
            }
            params.push(param);
        }
        params.sort_by_key(|param| param.flow != Flow::In.name());
        // A call can tell a template only the types of its arguments.
        let variables = type_variables(&self.nodes[0]);
        let mut types = self.nodes.iter().flat_map(SyntaxNode::descendants).filter_map(ast::TypeRef::cast);
        let untold =
            |ty: &str| variables.iter().any(|it| it == ty) && params.iter().all(|param| param.type_name() != ty);
        if types.any(|ty| untold(ty.text())) { None } else { Some(params) }
    }

    /// The flow for a variable from outside, which has these `uses` inside.
    fn flow(&self, symbol: &Symbol, uses: &[(TextRange, Flow)]) -> Option<Flow> {
        let (reads, writes) = (uses.iter().any(|it| it.1.reads()), uses.iter().any(|it| it.1.writes()));
        let converts_as_argument = |&(at, _): &(TextRange, Flow)| {
            let list = self.source.around::<ast::NameExpr>(at).and_then(|name| name.syntax().parent());
            let callee = list.filter(|list| list.kind() == K::ArgList).and_then(|list| list.prev_sibling());
            callee.is_some_and(|callee| callee.kind() == K::NameRef)
                && self.facts.conversions.iter().any(|conversion| conversion.range + self.start == at)
        };
        // A parameter is no constant, and neither is what is made of it.
        let needs_constant = |used: &(TextRange, Flow)| {
            let is_fixed = |node: SyntaxNode| {
                node.kind() == K::Length || ast::VarDecl::cast(node).is_some_and(|it| it.const_token().is_some())
            };
            let holds_it = |range: TextRange| (range + self.start).contains_range(used.0);
            let becomes_matrix =
                |(range, ty): &(TextRange, Type)| ty.matrix_row().is_some() && *range + self.start == used.0;
            let in_call = |node: SyntaxNode| {
                node.kind() == K::ArgList && self.facts.conversions.iter().any(|it| holds_it(it.range))
            };
            let around = || self.source.node(used.0).into_iter().flat_map(|node| node.ancestors());
            around().any(is_fixed) || around().any(in_call) || self.facts.expectations.iter().any(becomes_matrix)
        };
        Some(match symbol.kind {
            // As a parameter it would have to match exactly.
            SymbolKind::KernelSize if uses.iter().any(converts_as_argument) => return None,
            SymbolKind::LocalConstant if symbol.value().is_some() && uses.iter().any(needs_constant) => return None,
            _ if !writes => Flow::In,
            // As an expression, it is a place that is written.
            _ if ast::Expr::can_cast(self.nodes[0].kind()) => return None,
            _ if symbol.dimensions() > 0 => draft::flow(reads, writes),
            _ if self.overwrites(symbol, self.nodes.iter().cloned()) => Flow::Out,
            _ if self.is_needed_later(symbol) => Flow::InOut,
            _ => Flow::In,
        })
    }

    /// Whether the value that the selection leaves in `symbol` may be read.
    fn is_needed_later(&self, symbol: &Symbol) -> bool {
        let declared = symbol.site.range + self.start;
        let repeats = |node: SyntaxNode| {
            let body = node.children().filter(|it| ast::Stmt::can_cast(it.kind())).last();
            is_loop(&node) && body.is_some_and(|body| !body.text_range().contains_range(declared))
        };
        symbol.kind == SymbolKind::Iterator
            || symbol.flow.as_ref().is_some_and(|(flow, _)| flow.writes())
            || self.uses(symbol).any(|(at, _)| at.start() >= self.range.end())
            || self.nodes[0].ancestors().skip(1).any(repeats)
    }

    /// Whether the first of `nodes` that names `symbol` surely sets all of it, without reading it.
    fn overwrites(&self, symbol: &Symbol, nodes: impl IntoIterator<Item = SyntaxNode>) -> bool {
        let Some(node) = nodes.into_iter().find(|it| !self.uses_in(symbol, it.text_range()).is_empty()) else {
            return false;
        };
        let only_sets = |expr: ast::Expr| {
            matches!(expr, ast::Expr::NameExpr(_))
                && self.uses_in(symbol, node.text_range()) == [(range_of(&expr), Flow::Out)]
        };
        if let Some(assign) = ast::Assign::cast(node.clone()) {
            assign.mask().is_none() && assign.target().is_some_and(only_sets)
        } else if let Some(call) = ast::Call::cast(node.clone()) {
            call.args().any(only_sets)
        } else if let Some(choice) = ast::If::cast(node.clone()) {
            let sets = |branch: Option<ast::Stmt>| self.overwrites(symbol, branch.map(|it| it.syntax().clone()));
            let is_tested = choice.condition().is_some_and(|it| !self.uses_in(symbol, range_of(&it)).is_empty());
            !is_tested && sets(choice.then_branch()) && sets(choice.else_branch())
        } else {
            matches!(node.kind(), K::Block | K::AssignStmt | K::CallStmt) && self.overwrites(symbol, node.children())
        }
    }

    /// The body that computes `expr`, whose result is added to `params`.
    fn as_value(&self, expr: &ast::Expr, params: &mut Vec<Parameter>) -> Option<String> {
        // A call is never a constant or a place, and the language of 2007 has no calls as values.
        if params.is_empty() || is_path(expr) || self.source.db.options().strict {
            return None;
        }
        let ty = self.facts.type_at(self.range - self.start)?;
        let name = self.source.fresh_parameter("result", params);
        let body = format!("{name} = {};", expr.syntax());
        params.push(Parameter::value(Flow::Out, ty.to_string(), name));
        Some(body)
    }

    /// What takes the place of the statements, and the body that does their work.
    fn as_statements(&self, call: &str, params: &[Parameter]) -> Option<(String, String)> {
        let stays = |node: SyntaxNode| match node.kind() {
            K::Gather | K::Lookup | K::Writeback | K::Return | K::RunLine => true,
            K::Break | K::Continue => {
                node.ancestors().find(is_loop).is_none_or(|it| !self.range.contains_range(it.text_range()))
            }
            _ => false,
        };
        let has_no_effect = self.nodes.iter().all(|node| matches!(node.kind(), K::Hint | K::EmptyStmt));
        if has_no_effect || self.nodes.iter().flat_map(SyntaxNode::descendants).any(stays) {
            return None;
        }
        let text = self.source.text();
        let gap = format!("\n{}", self.source.indent(self.range.start()));
        let mut outside = Vec::new();
        let mut body = String::new();
        let mut copied = self.range.start();
        let escapes = |var: &ast::Var| var.name().is_some_and(|name| params.iter().any(|it| it.name == name.text()));
        let declarations = self.nodes.iter().cloned().filter_map(ast::VarDecl::cast);
        for declaration in declarations.filter(|it| it.vars().any(|var| escapes(&var))) {
            // A `const` cannot be assigned later.
            let ty = declaration.ty()?;
            if declaration.const_token().is_some() {
                return None;
            }
            let mut inside = Vec::new();
            for var in declaration.vars() {
                let ty = ty.text();
                let name = var.name()?.text().to_owned();
                if !escapes(&var) {
                    inside.push(format!("{ty} {};", var.syntax()));
                    continue;
                }
                let lengths = self.source.lengths(&var.name()?)?;
                outside.push(format!("{ty} {name}{lengths};"));
                match var.init() {
                    // Only a declaration takes braces.
                    Some(ast::Init::InitList(list)) => {
                        let first = self.source.fresh_local(&format!("{name}_start"), params, var.syntax())?;
                        inside.extend([
                            format!("{ty} {first}{lengths} = {};", list.syntax()),
                            format!("{name} = {first};"),
                        ]);
                    }
                    Some(ast::Init::Expr(value)) => inside.push(format!("{name} = {};", value.syntax())),
                    None => {}
                }
            }
            body += &text[TextRange::new(copied, range_of(&declaration).start())];
            body += &inside.join(&gap);
            copied = range_of(&declaration).end();
        }
        body += &text[TextRange::new(copied, self.range.end())];
        outside.push(format!("{call};"));
        Some((outside.join(&gap), body.trim().into()))
    }
}
