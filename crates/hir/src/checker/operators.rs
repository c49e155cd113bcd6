//! Prefix and binary operators, on numbers, vectors and matrices.

use cgis_ir::{Base, BinaryOp, Constant, ExprId, ExprKind, Type, UnaryOp, Vector};
use cgis_syntax::{AstNode, SyntaxKind, TextRange, ast};

use crate::checker::literal::{Sign, Term};
use crate::checker::{Checker, integers};
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::a_type;
use crate::{Capability, Code, Fix};

/// An operand's value, if it has one, and its place.
pub(super) type Side = (Option<ExprId>, TextRange);

/// What an operator takes.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Numbers,
    Integers,
    Bools,
}

impl Class {
    fn admits(self, base: Base) -> bool {
        match self {
            Self::Numbers => base.is_number(),
            Self::Integers => base.is_integer(),
            Self::Bools => base == Base::Bool,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Numbers => "numbers",
            Self::Integers => "integers",
            Self::Bools => "`bool`s",
        }
    }
}

fn meaning(op: ast::BinaryOp) -> (BinaryOp, Class) {
    use {BinaryOp::*, Class::*, ast::BinaryOp as Op};
    match op {
        Op::Mul => (Multiply, Numbers),
        Op::Div => (Divide, Numbers),
        Op::Rem => (Remainder, Numbers),
        Op::Cross => (Cross, Numbers),
        Op::Dot => (Dot, Numbers),
        Op::Add => (Add, Numbers),
        Op::Sub => (Subtract, Numbers),
        Op::Shl => (ShiftLeft, Integers),
        Op::Shr => (ShiftRight, Integers),
        Op::Rotl => (RotateLeft, Integers),
        Op::Rotr => (RotateRight, Integers),
        Op::Lt => (Less, Numbers),
        Op::Le => (LessEqual, Numbers),
        Op::Gt => (Greater, Numbers),
        Op::Ge => (GreaterEqual, Numbers),
        Op::Eq => (Equal, Numbers),
        Op::Ne => (NotEqual, Numbers),
        Op::Max => (Max, Numbers),
        Op::Min => (Min, Numbers),
        Op::BitAnd => (And, Integers),
        Op::BitXor => (Xor, Integers),
        Op::BitOr => (Or, Integers),
        Op::And => (And, Bools),
        Op::Xor => (Xor, Bools),
        Op::Or => (Or, Bools),
    }
}

/// The base type to which `op` converts operands of the base types `a` and `b`.
fn operand_base(op: BinaryOp, a: Base, b: Base) -> Base {
    match op {
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::RotateLeft | BinaryOp::RotateRight => a,
        BinaryOp::Cross => a.max(b).max(Base::Float),
        _ => a.max(b),
    }
}

/// The base type of the result.
pub(super) fn result_base(spelled: ast::BinaryOp, a: Base, b: Base) -> Base {
    let (op, _) = meaning(spelled);
    if op.is_comparison() { Base::Bool } else { operand_base(op, a, b) }
}

/// The next step for an operand of type `found` that `op` does not take.
fn advice(op: &str, class: Class, found: Base) -> Option<&'static str> {
    Some(match (op, class, found) {
        ("==" | "!=", _, Base::Bool) => "compare `bool`s with `xor`, and `not (a xor b)`",
        ("<" | "<=" | ">" | ">=", _, Base::Bool) => "comparisons do not chain; join two with `and`",
        ("max" | "min", _, Base::Bool) => "`max` and `min` bind more loosely than comparisons; add parentheses",
        ("~", _, Base::Bool) => "negate a `bool` with `not`",
        ("&" | "|" | "^", _, Base::Bool) => {
            "`bool`s are joined with `and`, `or` and `xor`; and bit operations bind more loosely than comparisons"
        }
        (_, Class::Integers, Base::Float) => "convert it first, as in `int(x)`",
        (_, Class::Integers, Base::Double) => "convert it first, as in `long(x)`",
        (_, Class::Bools, _) => "compare the number first, as in `n != 0`",
        (_, _, Base::Bool) => "a `bool` is no number; `int(…)` makes it 0 or 1",
        _ => return None,
    })
}

/// A sound operand, and its place.
type Known = (ExprId, TextRange);

impl Checker<'_> {
    /// The type of `value`, if the operator `op` takes it.
    fn admit(&mut self, op: &str, class: Class, value: ExprId, range: TextRange) -> Option<Vector> {
        let ty = self.draft.vector(value);
        if ty.is_some_and(|ty| class.admits(ty.base)) {
            return ty;
        }
        let message = format!("`{op}` takes {}, but this is {}", class.name(), a_type(self.draft.ty(value)));
        let help = match self.draft.ty(value) {
            Type::Vector(ty) => advice(op, class, ty.base),
            Type::Array(_) => Some("arrays take no operators; work on the elements, in a loop"),
            Type::Matrix(_) | Type::Struct(_) => None,
        };
        self.report(Code::TypeMismatch, range, message).help = help.map(Into::into);
        None
    }

    pub(super) fn prefix(&mut self, prefix: &ast::Prefix) -> Option<ExprId> {
        let token = prefix.op_token()?;
        let op = prefix.op()?;
        let operand = prefix.operand()?;
        if let (ast::PrefixOp::Neg, ast::Expr::Literal(literal)) = (op, &operand)
            && let Some(digits) = literal.token().filter(|token| token.kind() == SyntaxKind::Int)
        {
            return self.number_literal(&digits, Sign::Minus, range_of(prefix));
        }
        let (class, op) = match op {
            ast::PrefixOp::Plus => (Class::Numbers, None),
            ast::PrefixOp::Neg => (Class::Numbers, Some(UnaryOp::Negate)),
            ast::PrefixOp::Not => (Class::Bools, Some(UnaryOp::Not)),
            ast::PrefixOp::BitNot => {
                self.facts.capabilities.push((token.text_range(), Capability::BitOperations));
                self.warn_of_precedence(token.text_range(), &operand);
                (Class::Integers, Some(UnaryOp::Not))
            }
        };
        let value = self.value(&operand)?;
        let ty = self.draft.ty(value).clone();
        if class != Class::Numbers || ty.matrix_row().is_none() {
            self.admit(token.text(), class, value, range_of(&operand))?;
        }
        if let Some(ty) = ty.as_vector()
            && op == Some(UnaryOp::Negate)
        {
            integers::warn_of_wrapping(
                &mut self.facts,
                &self.draft,
                (value, ty, range_of(&operand)),
                ty.base,
                "negation",
            );
        }
        Some(op.map_or(value, |op| self.draft.push(ExprKind::Unary(op, value), ty)))
    }

    fn warn_of_precedence(&mut self, tilde: TextRange, operand: &ast::Expr) {
        let ast::Expr::Binary(binary) = operand else { return };
        let mut first = operand.clone();
        while let Some(left) = ast::Binary::cast(first.syntax().clone()).and_then(|binary| binary.lhs()) {
            first = left;
        }
        let around = |title: &str, range: TextRange| Fix {
            title: title.into(),
            edits: [(range.start(), "("), (range.end(), ")")]
                .map(|(at, text)| (self.facts.site(TextRange::empty(at)), text.into()))
                .into(),
        };
        let fixes = vec![
            around("Apply `~` to the first operand only, as C does", tilde.cover(range_of(&first))),
            around("Keep the meaning, and add parentheses", range_of(binary)),
        ];
        let op = binary.op().map(ast::BinaryOp::text).unwrap_or_default();
        let whole = self.facts.site(range_of(binary));
        let fault = self.report(Code::Precedence, tilde, format!("`~` binds more loosely than `{op}`"));
        fault.also(whole, "so it applies to all of this").help("add the parentheses that you mean").fixes = fixes;
    }

    pub(super) fn side(&mut self, expr: Option<ast::Expr>) -> Side {
        expr.map_or((None, TextRange::default()), |expr| (self.value(&expr), range_of(&expr)))
    }

    pub(super) fn binary(&mut self, binary: &ast::Binary) -> Option<ExprId> {
        let (left, right) = (self.term_side(binary.lhs()), self.term_side(binary.rhs()));
        let op = binary.op()?;
        let range = binary.op_token()?.text_range();
        if op == ast::BinaryOp::Rem {
            self.extension(range, Extension::Remainder);
        }
        self.operate(op, range, left, right)
    }

    /// Applies a binary operator, which stands at `at`.
    pub(super) fn operate(
        &mut self,
        spelled: ast::BinaryOp,
        at: TextRange,
        left: (Term, TextRange),
        right: (Term, TextRange),
    ) -> Option<ExprId> {
        let (op, class) = meaning(spelled);
        let text = spelled.text();
        let base = self.term_base(&left.0).zip(self.term_base(&right.0)).map(|(a, b)| operand_base(op, a, b));
        let (left, right) = ((self.finish_term(left.0, base), left.1), (self.finish_term(right.0, base), right.1));
        if class == Class::Integers {
            self.facts.capabilities.push((at, Capability::BitOperations));
        }
        if [left.0, right.0].into_iter().flatten().any(|value| self.draft.ty(value).matrix_row().is_some()) {
            return self.matrix_operation(spelled, at, (left.0?, left.1), (right.0?, right.1));
        }
        let mut types = [None; 2];
        for (ty, (value, range)) in types.iter_mut().zip([left, right]) {
            if let Some(value) = value {
                *ty = Some(self.admit(text, class, value, range)?);
            }
        }
        let (a, b) = (types[0]?, types[1]?);
        let mut common = self.meet(&format!("`{text}`"), at, (a, left.1), (b, right.1))?;
        common.base = operand_base(op, a.base, b.base);
        match op {
            BinaryOp::Cross if matches!(common.width, 1 | 3) => common.width = 3,
            BinaryOp::Cross => {
                self.report(
                    Code::TypeMismatch,
                    at,
                    format!("the cross product takes three components, not {}", common.width),
                );
                return None;
            }
            _ => {}
        }
        let first = (left.0?, a, left.1);
        let second = (right.0?, b, right.1);
        integers::warn_of_signs(&mut self.facts, &self.draft, op, text, common.base, first, second);
        let (a, b) = (self.convert_operand(left.0?, left.1, common), self.convert_operand(right.0?, right.1, common));
        let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && common.base.is_integer();
        if divides && self.draft.constant(b).is_some_and(|divisor| divisor.components().contains(&0)) {
            self.report(Code::BadLiteral, right.1, "this divides an integer by zero");
            return None;
        }
        let result = match op {
            BinaryOp::Dot => common.base.times(1),
            op if op.is_comparison() => Base::Bool.times(common.width),
            _ => common,
        };
        if common == Vector::BOOL && matches!(op, BinaryOp::And | BinaryOp::Or) && !self.draft.is_harmless(b) {
            let decided = self.draft.push_constant(Constant::bool(op == BinaryOp::Or));
            let (accept, reject) = if op == BinaryOp::And { (b, decided) } else { (decided, b) };
            return Some(self.draft.push(ExprKind::Select { condition: a, accept, reject }, result));
        }
        let value = self.draft.push(ExprKind::Binary(op, a, b), result);
        if op == BinaryOp::Divide {
            integers::note_quotient(&mut self.draft, value, [a, b], first, right.1);
        }
        Some(value)
    }

    /// The type at which two vectors meet, as the operands of `what`.
    pub(super) fn meet(
        &mut self,
        what: &str,
        at: TextRange,
        a: (Vector, TextRange),
        b: (Vector, TextRange),
    ) -> Option<Vector> {
        let (a, left) = (a.0, self.facts.site(a.1));
        let (b, right) = (b.0, self.facts.site(b.1));
        let help = if a.base.is_number() != b.base.is_number() {
            "`bool`s and numbers never convert"
        } else if a.width != b.width && a.width.min(b.width) > 1 {
            "the widths have to agree, or one be 1; pick components with a swizzle"
        } else {
            return Some(a.base.max(b.base).times(a.width.max(b.width)));
        };
        self.report(Code::TypeMismatch, at, format!("{what} cannot join {} and {}", a_type(a), a_type(b)))
            .also(left, format!("`{a}`"))
            .also(right, format!("`{b}`"))
            .help(help);
        None
    }

    /// Applies a binary operator, which stands at `at`, where an operand is a matrix.
    fn matrix_operation(&mut self, op: ast::BinaryOp, at: TextRange, left: Known, right: Known) -> Option<ExprId> {
        use ast::BinaryOp::{Add, Div, Dot, Mul, Sub};
        let types = [left, right].map(|(value, _)| self.draft.ty(value).clone());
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
            Some(op) => self.draft.push(ExprKind::Binary(op, left, right), Type::matrix(row)),
            None if is_matrix(a) && is_matrix(b) => self.draft.push(ExprKind::Product(left, right), Type::matrix(row)),
            None => self.draft.push(ExprKind::Product(left, right), row),
        })
    }

    /// Converts a matrix, a vector or a number to `base`. The number becomes a matrix that is filled with it.
    pub(super) fn matrix_operand_as(&mut self, (value, range): Known, base: Base, side: u8) -> ExprId {
        let matrix = Type::matrix(base.times(side));
        match self.draft.vector(value) {
            Some(ty) if ty.width == 1 => {
                let single = self.convert_operand(value, range, base.times(1));
                self.draft.push(ExprKind::Fill(single), matrix)
            }
            Some(ty) => self.convert_operand(value, range, base.times(ty.width)),
            None if *self.draft.ty(value) == matrix => value,
            None => self.draft.push(ExprKind::Convert(value), matrix),
        }
    }

    /// Reports operands that `op` does not take. `is_product` says whether `\` would.
    fn refuse_operands(&mut self, op: ast::BinaryOp, at: TextRange, operands: [Known; 2], is_product: bool) {
        use ast::BinaryOp::{Add, Div, Dot, Mul, Sub};
        let [(a, left), (b, right)] =
            operands.map(|(value, range)| (self.draft.ty(value).clone(), self.facts.site(range)));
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
