//! Building matrices, and the operators on them.

use cgis_ir::{Base, BinaryOp, ExprId, ExprKind, Type};
use cgis_syntax::{TextRange, ast};

use crate::Code;
use crate::checker::Checker;
use crate::items::range_of;
use crate::words::{a_type, count};

/// A sound operand, and its place.
type Known = (ExprId, TextRange);

impl Checker<'_> {
    /// A call of the matrix type `ty`, with its rows or with another matrix.
    pub(super) fn matrix_of(&mut self, call: &ast::Call, ty: &Type) -> Option<ExprId> {
        let given = call.args().count();
        if given == 1 {
            return self.converted(call.args().next(), Some(ty));
        }
        let row = if given == ty.parts() as usize { Some(ty.part(0)) } else { None };
        let rows: Vec<Option<ExprId>> = call.args().map(|arg| self.converted(Some(arg), row)).collect();
        if row.is_none() {
            let message = format!("`{ty}` takes {}, but is given {given}", count(ty.parts() as usize, "row"));
            self.report(Code::BadCall, range_of(call), message)
                .help("each row is a vector, as in `float2x2([1, 0], [0, 1])`");
            return None;
        }
        Some(self.push(ExprKind::Compose(rows.into_iter().collect::<Option<_>>()?), ty.clone()))
    }

    /// Applies a binary operator, which stands at `at`, where an operand is a matrix.
    pub(super) fn matrix_operation(
        &mut self,
        op: ast::BinaryOp,
        at: TextRange,
        left: Known,
        right: Known,
    ) -> Option<ExprId> {
        use ast::BinaryOp::{Add, Div, Dot, Mul, Sub};
        let types = [left, right].map(|(value, _)| self.ty(value).clone());
        let side = types.iter().find_map(Type::matrix_row)?.width;
        let is_matrix = |ty: &Type| ty.matrix_row().is_some_and(|row| row.width == side);
        let is_numbers = |ty: &Type, width| ty.as_vector().is_some_and(|ty| ty.width == width && ty.base.is_number());
        let is_product = types.iter().all(|ty| is_matrix(ty) || is_numbers(ty, side));
        let [a, b] = &types;
        let operation = match op {
            Add if is_matrix(a) && is_matrix(b) => Some(BinaryOp::Add),
            Sub if is_matrix(a) && is_matrix(b) => Some(BinaryOp::Subtract),
            Mul if is_numbers(a, 1) || is_numbers(b, 1) => Some(BinaryOp::Multiply),
            Div if is_numbers(b, 1) => Some(BinaryOp::Divide),
            Dot if is_product => None,
            _ => {
                self.refuse_operands(op, at, [left, right], is_product);
                return None;
            }
        };
        let row = a.base()?.max(b.base()?).times(side);
        let [left, right] = [left, right].map(|operand| self.matrix_operand_as(operand, row.base, side));
        Some(match operation {
            Some(op) => self.push(ExprKind::Binary(op, left, right), Type::matrix(row)),
            None if is_matrix(a) && is_matrix(b) => self.push(ExprKind::Product(left, right), Type::matrix(row)),
            None => self.push(ExprKind::Product(left, right), row),
        })
    }

    /// Converts a matrix, a vector or a number to `base`. The number becomes a matrix that is filled with it.
    pub(super) fn matrix_operand_as(&mut self, (value, range): Known, base: Base, side: u8) -> ExprId {
        let matrix = Type::matrix(base.times(side));
        match self.vector(value) {
            Some(ty) if ty.width == 1 => {
                let single = self.convert_operand(value, range, base.times(1));
                self.push(ExprKind::Fill(single), matrix)
            }
            Some(ty) => self.convert_operand(value, range, base.times(ty.width)),
            None if *self.ty(value) == matrix => value,
            None => self.push(ExprKind::Convert(value), matrix),
        }
    }

    /// Reports operands that `op` does not take. `is_product` says whether `\` would.
    fn refuse_operands(&mut self, op: ast::BinaryOp, at: TextRange, operands: [Known; 2], is_product: bool) {
        use ast::BinaryOp::{Add, Div, Dot, Mul, Sub};
        let [(a, left), (b, right)] = operands.map(|(value, range)| (self.ty(value).clone(), self.facts.site(range)));
        let help = match op {
            Mul if is_product => "the product is `\\`, as in `m \\ v`; `*` only scales a matrix by one number",
            Mul => "`*` scales a matrix by one number, and `\\` is the product",
            Div => "`/` divides a matrix by one number; `std/linalg.cgish` has `inverse`",
            Add | Sub => "it takes two matrices of one size",
            Dot => "it takes two matrices of one size, or a matrix and a vector as wide; scale with `*`",
            _ => "matrices take `+`, `-`, `\\`, and `*` and `/` by one number; work on the rows, `m[0]`, for all else",
        };
        let message = format!("`{}` cannot join {} and {}", op.text(), a_type(&a), a_type(&b));
        let site = self.facts.site(at);
        let fault = self.report(Code::TypeMismatch, at, message);
        fault.also(left, format!("`{a}`")).also(right, format!("`{b}`")).help(help);
        // `*=` has no such counterpart.
        if op == Mul && is_product && usize::from(at.len()) == op.text().len() {
            // HLSL multiplies two matrices entry by entry.
            fault.fix("Change to `\\`", site, "\\").first_fix_is_sure = a.as_vector().or(b.as_vector()).is_some();
        }
    }
}
