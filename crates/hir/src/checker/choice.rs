//! `?:`, with one `bool` or with one for each component.

use cgis_ir::{Base, ExprId, ExprKind, Type, Vector};
use cgis_syntax::{TextRange, ast};

use crate::Code;
use crate::checker::Checker;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::a_type;

impl Checker<'_> {
    pub(super) fn conditional(&mut self, conditional: &ast::Conditional) -> Option<ExprId> {
        let condition = conditional.condition().and_then(|condition| self.chooser(&condition));
        let ((accept, left), (reject, right)) =
            (self.term_side(conditional.then_value()), self.term_side(conditional.else_value()));
        let base = self.term_base(&accept).zip(self.term_base(&reject)).map(|(a, b)| a.max(b));
        let (accept, reject) = (self.settle(accept, base), self.settle(reject, base));
        let (mut accept, mut reject) = (accept?, reject?);
        let (a, b) = (self.ty(accept).clone(), self.ty(reject).clone());
        let wide = condition.and_then(|(value, range)| Some((self.vector(value).filter(|ty| ty.width > 1)?, range)));
        match (&a, &b) {
            (Type::Vector(a), Type::Vector(b)) => {
                let mut common = self.meet("`?:`", right, (*a, left), (*b, right))?;
                if let Some((mask, range)) = wide {
                    common.width = self.per_component(mask, range, &common.into())?;
                }
                (accept, reject) =
                    (self.convert(accept, left, common, true), self.convert(reject, right, common, true));
            }
            _ if let Some((mask, range)) = wide => {
                self.per_component(mask, range, if a.as_vector().is_some() { &b } else { &a })?;
            }
            (Type::Matrix(first), Type::Matrix(second)) if first.length == second.length => {
                let (base, side) = (base?, first.length as u8);
                accept = self.matrix_operand_as((accept, left), base, side);
                reject = self.matrix_operand_as((reject, right), base, side);
            }
            _ if a == b => {}
            _ => {
                let site = self.facts.site(left);
                let fault = self.mismatch(right, &b, &a).also(site, format!("the other side is `{a}`"));
                if a.items().or(b.items()).is_some() {
                    fault.help("give both sides one type");
                }
                return None;
            }
        }
        Some(self.push(ExprKind::Select { condition: condition?.0, accept, reject }, self.ty(accept).clone()))
    }

    /// The condition of a `?:`, which is a `bool` of any width.
    fn chooser(&mut self, condition: &ast::Expr) -> Option<(ExprId, TextRange)> {
        let (range, single) = (range_of(condition), Vector::BOOL.into());
        self.expect(range, Some(&single));
        let value = self.choice_condition(condition)?;
        if self.vector(value).is_some_and(|ty| ty.base == Base::Bool && ty.width > 1) {
            self.extension(range, Extension::VectorChoice);
            return Some((value, range));
        }
        Some((self.coerce(value, range, &single)?, range))
    }

    /// The width of the result, if the condition `mask` can choose between the components of such `sides`.
    fn per_component(&mut self, mask: Vector, range: TextRange, sides: &Type) -> Option<u8> {
        if sides.as_vector().is_some_and(|ty| ty.width == 1 || ty.width == mask.width) {
            return Some(mask.width);
        }
        self.report(Code::TypeMismatch, range, format!("{} cannot choose between `{sides}`s", a_type(mask)))
            .help("it chooses per component, between vectors as wide; `hand(…)` or `hor(…)` makes one `bool` of it");
        None
    }
}
