//! The counters of a `forall`.

use std::sync::Arc;

use cgis_ir::Vector;
use cgis_syntax::{AstNode, ast};

use crate::checker::control::{Action, Positions};
use crate::checker::{Checker, Closure};
use crate::decl::MAX_DIMENSIONS;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::a_type;
use crate::{Code, Symbol, SymbolKind};

impl Checker<'_> {
    /// Computes the bounds of a header, and then declares its counters.
    pub(in crate::checker) fn counters(&mut self, forall: &ast::Forall) -> Option<Positions> {
        let counters: Vec<ast::CounterDecl> = forall.counters().take(MAX_DIMENSIONS).collect();
        let range = counters.iter().map(range_of).reduce(|first, last| first.cover(last))?;
        self.extension(range, Extension::Counter);
        let bounds: Vec<Option<Arc<Closure>>> = counters.iter().map(|counter| self.bound(counter)).collect();
        for (axis, counter) in (0..).zip(&counters) {
            let Some(name) = counter.name() else { continue };
            let symbol = self.symbol(&name, SymbolKind::Counter);
            self.declare(
                Symbol { ty: Some(Vector::INT.into()), storage: Storage::Counter(axis), ..symbol },
                range.end(),
            );
        }
        bounds.into_iter().collect::<Option<_>>().map(Positions::Counters)
    }

    fn bound(&mut self, counter: &ast::CounterDecl) -> Option<Arc<Closure>> {
        let closure = counter.bound().and_then(|expr| self.bound_formula(&expr)).map(Arc::new);
        self.discard();
        self.act(Action::Bound(closure.clone()?));
        closure
    }

    fn bound_formula(&mut self, expr: &ast::Expr) -> Option<Closure> {
        let range = range_of(expr);
        self.expect(range, Some(&Vector::INT.into()));
        let value = self.value(expr)?;
        if self.vector(value) == Some(Vector::INT) {
            return Some(self.finish_formula("bound", range, value));
        }
        let is_number = self.vector(value).is_some_and(|ty| ty.width == 1 && ty.base.is_number());
        let message = format!("a bound is an `int`, but this is {}", a_type(self.ty(value)));
        let site = self.facts.site(range);
        let fault = self.report(Code::TypeMismatch, range, message);
        if is_number {
            fault.help("convert it with `int(…)`").fix("Convert to `int`", site, format!("int({})", expr.syntax()));
        }
        None
    }
}
