//! `print` and `assert`.

use cgis_ir::{Piece, StmtKind};
use cgis_syntax::ast;

use crate::Code;
use crate::checker::Checker;
use crate::decl::callable_named;
use crate::extensions::Extension;
use crate::items::range_of;

impl Checker<'_> {
    /// Whether `name` is `print` or `assert`, and no procedure hides it.
    pub(super) fn is_log_name(&self, name: &str) -> bool {
        matches!(name, "print" | "assert") && callable_named(self.db, self.root, name.into()).is_none()
    }

    /// Checks and emits `call` if it is `print` or `assert`, and says whether it is.
    pub(super) fn log_call(&mut self, call: &ast::Call) -> bool {
        let Some(ast::Callee::Name(name)) = call.callee() else { return false };
        if !self.is_log_name(name.text()) {
            return false;
        }
        let range = range_of(call);
        let kind = if name.text() == "print" {
            self.extension(range_of(&name), Extension::Print);
            self.pieces(call.args()).map(StmtKind::Print)
        } else {
            self.extension(range_of(&name), Extension::Assert);
            self.assertion(call)
        };
        if self.phase.reduction {
            self.report(Code::BadReduction, range, format!("a reduction cannot have `{}`", name.text()))
                .help("a device joins the elements in any grouping; look at them in a `forall` of their own");
            return true;
        }
        self.facts.first_log.get_or_insert(range);
        kind.into_iter().for_each(|kind| self.emit(kind, range));
        true
    }

    fn assertion(&mut self, call: &ast::Call) -> Option<StmtKind> {
        let mut args = call.args();
        let Some(condition) = args.next() else {
            self.report(Code::BadCall, range_of(call), "`assert` takes a condition")
                .help("write it like `assert(rho > 0);`, or `assert(rho > 0, \"rho is\", rho);`");
            return None;
        };
        let (condition, pieces) = (self.condition(Some(condition)), self.pieces(args));
        Some(StmtKind::Assert { condition: condition?, pieces: pieces? })
    }

    fn pieces(&mut self, args: impl Iterator<Item = ast::Expr>) -> Option<Vec<Piece>> {
        let piece = |arg: ast::Expr| match arg {
            ast::Expr::StringLiteral(text) => text.value().map(Piece::Text),
            value => self.value(&value).map(Piece::Value),
        };
        args.map(piece).collect::<Vec<_>>().into_iter().collect()
    }
}
