//! An expression that a debugger's user has typed.

use cgis_ir::{ExprKind, Flow, Param, Type, Vector};
use cgis_syntax::{AstNode, TextRange, ast};

use crate::checker::{Checker, Closure};
use crate::items::range_of;
use crate::symbol::Storage;
use crate::{Holder, Scope, Symbol, SymbolKind, Visible};

impl Checker<'_> {
    /// The formula for `expr`, which sees `scope`, and what its parameters stand for.
    /// Its value is converted to the `wanted` type, if there is one.
    pub(crate) fn expression_in_scope(
        &mut self,
        expr: &ast::Expr,
        scope: &Scope,
        wanted: Option<&Type>,
    ) -> Option<(Closure, Vec<Holder>)> {
        let range = range_of(expr);
        let mentioned: Vec<ast::NameRef> = expr.syntax().descendants().filter_map(ast::NameRef::cast).collect();
        for constant in &scope.constants {
            if self.conflicting_symbol(&constant.name).is_none() {
                self.declare(Symbol::clone(constant), range.start());
            }
        }
        let mut holders = Vec::new();
        for visible in scope.names.iter().filter(|it| mentioned.iter().any(|name| name.text() == it.name)) {
            if self.conflicting_symbol(&visible.name).is_none() {
                holders.extend(self.declare_visible(visible, range));
            }
        }
        let value = if wanted.is_some() { self.converted(Some(expr.clone()), wanted) } else { self.value(expr) }?;
        Some((self.finish_formula("probe", range, value), holders))
    }

    /// Declares a name, and returns what to pass for it if that takes a parameter.
    fn declare_visible(&mut self, visible: &Visible, range: TextRange) -> Option<Holder> {
        let Visible { name, ty, dimensions, border, holder } = visible;
        let site = self.facts.site(range);
        let start = range.start();
        let flow = Some((Flow::In, site.clone()));
        let symbol = Symbol { ty: Some(ty.clone()), flow, ..Symbol::new(name, SymbolKind::Parameter, site) };
        let (param, holder) = match holder {
            Holder::Position => {
                let axes =
                    (0..ty.as_vector()?.width).map(|axis| self.draft.push(ExprKind::Position(axis), Vector::INT));
                let axes = axes.collect();
                let value = self.draft.push(ExprKind::Compose(axes), ty.clone());
                let variable = self.declare_variable(symbol, start);
                self.draft.emit_assign(variable.into(), value, range);
                return None;
            }
            Holder::Counter(axis) => {
                let value = self.draft.push(ExprKind::Position(*axis), Vector::INT);
                let variable = self.declare_variable(symbol, start);
                self.draft.emit_assign(variable.into(), value, range);
                return None;
            }
            Holder::Extent(outer, stream, axis) => {
                let id = self.draft.add_stream(&stream.name, Some(&stream.element), stream.dimensions.into(), Flow::In);
                self.declare(
                    Symbol { kind: SymbolKind::KernelSize, storage: Storage::Extent(id, *axis), ..symbol },
                    start,
                );
                (Param::Stream(id), Holder::Stream(*outer))
            }
            _ if *dimensions > 0 => {
                let id = self.draft.add_stream(name, Some(ty), *dimensions, Flow::In);
                self.draft.function.streams[id].border = *border;
                let storage = Storage::StreamParam { id, dimensions: *dimensions };
                self.declare(Symbol { kind: SymbolKind::StreamParameter, storage, ..symbol }, start);
                (Param::Stream(id), holder.clone())
            }
            _ => (Param::Value(self.declare_variable(symbol, start), Flow::In), holder.clone()),
        };
        self.draft.function.params.push(param);
        Some(holder)
    }
}
