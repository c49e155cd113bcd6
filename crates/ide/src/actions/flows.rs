//! A parameter without a flow, and a variable or an `out` parameter without a first value.

use cgis_hir::{Diagnostic, Fix, TextRange, TextSize};
use cgis_ir::Base;
use cgis_syntax::{AstNode, SyntaxKind as K, ast};

use super::{QuickFix, Source, range_of};

impl Source<'_> {
    /// The flows for the parameter that starts at `range`. `in` is sure if the procedure never writes it.
    pub(super) fn add_flow(self, range: TextRange) -> Option<Vec<QuickFix>> {
        let param = self.around::<ast::Param>(range).filter(|param| range_of(param).start() == range.start())?;
        // A name before the type, as in `inn float x`, is more likely a misspelt flow.
        let is_whole = param.syntax().first_child_or_token()?.kind() == K::Error
            && param.syntax().children().filter(|child| child.kind() == K::Error).all(|it| it.text().is_empty());
        if param.flow_token().is_some() || !is_whole {
            return None;
        }
        let symbol = self.symbol(range_of(&param.name()?))?;
        let (facts, _) = self.facts(range)?;
        let mut uses = facts.references.iter().filter(|it| it.symbol.site == symbol.site).filter_map(|it| it.usage);
        let flows: &[&str] = if uses.any(|usage| usage.writes()) { &["in", "out", "inout"] } else { &["in"] };
        let insert = |flow: &&str| {
            let edits = vec![self.edit(TextRange::empty(range.start()), format!("{flow} "))];
            QuickFix { fix: Fix { title: format!("Insert `{flow}`"), edits }, is_sure: flows.len() == 1 }
        };
        Some(flows.iter().map(insert).collect())
    }

    /// Writes down the zero that the name of `diagnostic` starts as, which changes no result.
    pub(super) fn add_first_value(self, diagnostic: &Diagnostic) -> Option<Fix> {
        let place = diagnostic.primary.place.range;
        let name = self.node(place)?.descendants().find(|it| matches!(it.kind(), K::Name | K::NameRef))?;
        let symbol = self.symbol(name.text_range())?;
        let zero =
            if symbol.ty.as_ref().map_or(Some(Base::Int), |ty| ty.base())? == Base::Bool { "false" } else { "0" };
        let declaration = symbol.site.resolve(self.db).range;
        let name = &symbol.name;

        let edit = if let Some(variable) = self.around::<ast::Var>(declaration) {
            self.edit(TextRange::empty(range_of(&variable).end()), format!(" = {zero}"))
        } else {
            let body = self.around::<ast::Procedure>(declaration)?.body()?;
            let comes_first =
                |stmt: &ast::Stmt| matches!(stmt, ast::Stmt::Gather(_) | ast::Stmt::Lookup(_) | ast::Stmt::Hint(_));
            match body.statements().find(|stmt| !comes_first(stmt)) {
                Some(next) => {
                    let start = range_of(&next).start();
                    self.edit(TextRange::empty(start), format!("{name} = {zero};{}", self.gap_before(start)))
                }
                None => self
                    .edit(TextRange::empty(range_of(&body).end() - TextSize::of('}')), format!(" {name} = {zero}; ")),
            }
        };
        let is_before_use = edit.0.range.start() <= place.start() || place == declaration;
        let fix = Fix { title: format!("Start with `{name} = {zero}`"), edits: vec![edit] };
        // A template's variable may stand for a struct, which takes no zero.
        if is_before_use && (symbol.ty.is_some() || self.is_sound(&fix)) { Some(fix) } else { None }
    }
}
