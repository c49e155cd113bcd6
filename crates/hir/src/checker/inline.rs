//! A kernel that is written in a `forall`.
//!
//! It is checked like a procedure's body, and built like a closure: the data that it mentions become its parameters.

use cgis_ir::{Binding, Flow, VariableId};
use cgis_syntax::{AstNode, ast};

use crate::checker::path::Path;
use crate::checker::stmt::keyword;
use crate::checker::{Capture, Checker, Closure, Context};
use crate::extensions::Extension;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::{Code, SymbolKind};

impl Checker<'_> {
    /// Checks the body of a `forall` whose iterators or counters are declared.
    pub(super) fn inline_kernel(&mut self, body: &ast::Stmt) -> Option<Closure> {
        let (range, first_local) = (range_of(body), self.facts.scopes.len());
        self.extension(keyword(body.syntax()), Extension::InlineKernel);
        self.facts.kernels.push(range);
        self.draft.is_inline = true;
        self.scoped(range.end(), |this| match body {
            ast::Stmt::Block(block) => block.statements().for_each(|stmt| this.statement(&stmt, true)),
            single => this.statement(single, true),
        });
        self.check_reuse(range);
        self.warn_of_idle_names(first_local);
        self.assigned = Default::default();
        self.phase = Default::default();
        let mut closure = self.finish("forall", range);
        closure.code.is_wrapper = false;
        Some(closure)
    }

    /// Whether the code is a procedure's body, or a kernel in a `forall`.
    pub(super) fn is_in_kernel(&self) -> bool {
        matches!(self.context, Context::Procedure) || self.draft.is_inline
    }

    /// The one variable that holds all of the iterator that `path` starts with, if this is a kernel in a `forall`.
    pub(super) fn iterator_variable(&mut self, path: &Path, flow: Flow) -> Option<VariableId> {
        let Storage::Element(view, _) = &path.symbol.storage else { return None };
        let scope = *self.facts.kernels.last().filter(|_| self.draft.is_inline)?;
        let capture = Capture::Global(Binding::Element(view.clone()));
        let flow = if flow.writes() { Flow::InOut } else { Flow::In };
        self.capture_value(capture, &path.symbol.name, path.symbol.ty.as_ref()?, flow, scope)
    }

    /// Whether each position has a `path` of its own to write. `user` names the procedure that would.
    pub(super) fn expect_unshared(&mut self, path: &Path, user: Option<&str>) -> bool {
        let is_shared = matches!(path.symbol.storage, Storage::Scalar(_) | Storage::ControlVariable);
        if self.domain.is_none() || !is_shared || path.symbol.kind == SymbolKind::LocalConstant {
            return true;
        }
        let user = user.map_or("a kernel".into(), |user| format!("`{user}`"));
        self.report(
            Code::Flow,
            path.range,
            format!("all positions share `{}`, so {user} cannot write to it", path.name()),
        )
        .help("to join a value from each position, write a reduction, with a `reduce` parameter");
        false
    }
}
