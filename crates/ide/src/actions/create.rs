//! Creating a procedure from its call.

use cgis_hir::{Fix, ItemKind, Symbol, SymbolKind, TextRange, all_facts};
use cgis_ir::{Flow, Type};
use cgis_syntax::{AstNode, SyntaxKind as K, ast};

use super::draft::Parameter;
use super::parameters::is_value;
use super::{Source, range_of};

impl<'a> Source<'a> {
    /// Declares the procedure whose name, at `range`, is unknown.
    pub(super) fn create_procedure(self, range: TextRange) -> Option<Fix> {
        let name: ast::NameRef = self.around(range)?;
        let call = ast::Call::cast(name.syntax().parent()?)?;
        let (facts, start) = self.facts(range)?;
        if !matches!(facts.item.kind, ItemKind::Procedure | ItemKind::Step) || self.is_procedure(name.text()) {
            return None;
        }

        let args: Vec<ast::Expr> = call.args().collect();
        let mut params: Vec<Parameter> = Vec::new();
        for (index, arg) in args.iter().enumerate() {
            let symbol = self.path_root(arg);
            let whole = if matches!(arg, ast::Expr::NameExpr(_)) { symbol } else { None };
            let ty = facts.type_at(range_of(arg) - start).map(Type::to_string).or_else(|| self.type_name(whole?))?;
            let repeats = args[..index].iter().any(|earlier| earlier.syntax().text() == arg.syntax().text());
            let flow = match symbol {
                Some(symbol) if !repeats && !is_value(&call) => {
                    self.guess_flow(symbol, range_of(arg), index + 1 == args.len())
                }
                Some(_) | None => Flow::In,
            };
            let stem = match symbol {
                Some(_) if matches!(arg, ast::Expr::Index(_)) => "element".into(),
                Some(_) => arg.syntax().last_token()?.text().to_owned(),
                None if arg.syntax().first_token()?.kind() == K::IndexFn => "position".into(),
                None => "value".into(),
            };
            let name = self.fresh_parameter(&stem, &params);
            // A stream that is `inplace` can be written only as that.
            let stream = symbol.filter(|symbol| symbol.dimensions() > 0);
            let flow = stream.and_then(|stream| self.parameter(stream, flow)).map_or(flow.name(), |it| it.flow);
            params.push(Parameter { flow, ty, name, dimensions: stream.map_or(0, Symbol::dimensions), border: None });
        }
        if is_value(&call) {
            let expected = facts.expectations.iter().rfind(|(range, _)| *range + start == range_of(&call));
            let ty = expected.map(|(_, ty)| ty.to_string()).or_else(|| Some(params.first()?.ty.clone()));
            let name = self.fresh_parameter("result", &params);
            params.push(Parameter::value(Flow::Out, ty.unwrap_or("float".into()), name));
        } else if let [element, result] = &mut params[..]
            && element.ty == result.ty
            && self.looks_like_reduction(&call, &args[1])
        {
            (element.flow, result.flow) = ("in", "reduce");
        }
        let edit = self.declare(call.syntax(), name.text(), &params, &[])?;
        Some(Fix { title: format!("Create the procedure `{}`", name.text()), edits: vec![edit] })
    }

    /// The variable that `expr` is, or is a field or an element of. A swizzle has none.
    fn path_root(self, expr: &ast::Expr) -> Option<&'a Symbol> {
        match expr {
            ast::Expr::NameExpr(name) => self.symbol(range_of(name)).map(|symbol| &**symbol),
            ast::Expr::Field(field) => self.symbol(range_of(&field.name()?)).and(self.path_root(&field.base()?)),
            ast::Expr::Index(index) => self.path_root(&index.base()?).filter(|root| root.dimensions() == 0),
            _ => None,
        }
    }

    /// Whether a call in a `forall` or a `scan` ends with something that only a reduction could write.
    fn looks_like_reduction(self, call: &ast::Call, last: &ast::Expr) -> bool {
        let Some(forall) = call.syntax().ancestors().find_map(ast::Forall::cast) else { return false };
        if forall.kernel().is_some() {
            return false;
        }
        let awaits_value = |symbol: &Symbol| match symbol.flow {
            Some((flow, _)) => flow == Flow::Out,
            None => !self.is_set_before(symbol, range_of(last)),
        };
        let is_scalar = |symbol: &Symbol| matches!(symbol.kind, SymbolKind::Scalar | SymbolKind::ControlVariable);
        forall.is_scan() || self.path_root(last).is_some_and(|symbol| is_scalar(symbol) && awaits_value(symbol))
    }

    /// What a call probably does with the variable at `range`.
    fn guess_flow(self, symbol: &Symbol, range: TextRange, is_last: bool) -> Flow {
        use SymbolKind::*;
        let data = symbol.iterated().map_or(symbol, |stream| stream);
        match (data.kind, data.flow.as_ref().map(|(flow, _)| *flow)) {
            (Parameter, Some(Flow::Out)) if self.is_set_before(data, range) => Flow::InOut,
            (Stream | StreamParameter | Parameter, Some(flow)) => flow,
            (Stream | LocalStream | Local, None) if !self.is_set_before(data, range) => Flow::Out,
            (Stream | LocalStream, None) if is_last => Flow::InOut,
            _ => Flow::In,
        }
    }

    /// Whether the text before `range` writes `symbol`, by its name, an iterator or an initial value.
    fn is_set_before(self, symbol: &Symbol, range: TextRange) -> bool {
        let declared = symbol.site.resolve(self.db);
        let has_value = self.of(declared.file).around::<ast::Var>(declared.range).is_some_and(|it| it.init().is_some());
        let writes = |facts: &cgis_hir::Facts| {
            facts.references.iter().any(|it| {
                it.usage.is_some_and(Flow::writes)
                    && it.symbol.iterated().unwrap_or(&it.symbol).site == symbol.site
                    && facts.item.site(it.range).resolve(self.db).range.end() <= range.start()
            })
        };
        has_value || all_facts(self.db, self.root).into_iter().any(writes)
    }
}
