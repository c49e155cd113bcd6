//! Prefix and binary operators, and `?:`.

use cgis_ir::{Base, BinaryOp, Constant, ExprId, ExprKind, UnaryOp, Vector};
use cgis_syntax::{AstNode, SyntaxKind, TextRange, ast};

use crate::checker::Checker;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::a_type;
use crate::{Ability, Code, Fix};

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
        (_, Class::Bools, _) => "compare the number first, as in `n != 0`",
        (_, _, Base::Bool) => "a `bool` is no number; write `condition ? 1 : 0`",
        _ => return None,
    })
}

impl Checker<'_> {
    /// The type of `value`, if the operator `op` takes it.
    fn admit(&mut self, op: &str, class: Class, value: ExprId, range: TextRange) -> Option<Vector> {
        let ty = self.vector(value);
        if ty.is_some_and(|ty| class.admits(ty.base)) {
            return ty;
        }
        let message = format!("`{op}` takes {}, but this is {}", class.name(), a_type(self.ty(value)));
        self.report(Code::TypeMismatch, range, message).help =
            ty.and_then(|ty| advice(op, class, ty.base)).map(Into::into);
        None
    }

    pub(super) fn prefix(&mut self, prefix: &ast::Prefix) -> Option<ExprId> {
        let (token, op, operand) = (prefix.op_token()?, prefix.op()?, prefix.operand()?);
        if let (ast::PrefixOp::Neg, ast::Expr::Literal(literal)) = (op, &operand)
            && let Some(digits) = literal.token().filter(|token| token.kind() == SyntaxKind::Int)
        {
            let value = self.integer(digits.text(), true, range_of(prefix))?;
            return Some(self.push_constant(Constant::int(value)));
        }
        let (class, op) = match op {
            ast::PrefixOp::Plus => (Class::Numbers, None),
            ast::PrefixOp::Neg => (Class::Numbers, Some(UnaryOp::Negate)),
            ast::PrefixOp::Not => (Class::Bools, Some(UnaryOp::Not)),
            ast::PrefixOp::BitNot => {
                self.facts.demands.push((token.text_range(), Ability::BitOperations));
                self.warn_of_precedence(token.text_range(), &operand);
                (Class::Integers, Some(UnaryOp::Not))
            }
        };
        let value = self.value(&operand)?;
        let ty = self.admit(token.text(), class, value, range_of(&operand))?;
        Some(op.map_or(value, |op| self.push(ExprKind::Unary(op, value), ty)))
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
        let (left, right) = (self.side(binary.lhs()), self.side(binary.rhs()));
        let (op, range) = (binary.op()?, binary.op_token()?.text_range());
        if op == ast::BinaryOp::Rem {
            self.extension(range, Extension::Remainder);
        }
        self.operate(op, range, left, right)
    }

    /// Applies a binary operator, which stands at `at`.
    pub(super) fn operate(&mut self, spelled: ast::BinaryOp, at: TextRange, left: Side, right: Side) -> Option<ExprId> {
        let ((op, class), text) = (meaning(spelled), spelled.text());
        if class == Class::Integers {
            self.facts.demands.push((at, Ability::BitOperations));
        }
        let mut types = [None; 2];
        for (ty, (value, range)) in types.iter_mut().zip([left, right]) {
            if let Some(value) = value {
                *ty = Some(self.admit(text, class, value, range)?);
            }
        }
        let (a, b) = (types[0]?, types[1]?);
        let mut common = self.meet(&format!("`{text}`"), at, (a, left.1), (b, right.1))?;
        match op {
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::RotateLeft | BinaryOp::RotateRight => {
                common.base = a.base
            }
            BinaryOp::Cross if matches!(common.width, 1 | 3) => common = Base::Float.times(3),
            BinaryOp::Cross => {
                self.report(Code::TypeMismatch, at, format!("the cross product takes `float3`s, not `{common}`s"));
                return None;
            }
            _ => {}
        }
        let (a, b) = (self.convert(left.0?, left.1, common, true), self.convert(right.0?, right.1, common, true));
        let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && common.base.is_integer();
        if divides && self.constant(b).is_some_and(|divisor| divisor.words().contains(&0)) {
            self.report(Code::BadLiteral, right.1, "this divides an integer by zero");
            return None;
        }
        let result = match op {
            BinaryOp::Dot => common.base.times(1),
            op if op.is_comparison() => Base::Bool.times(common.width),
            _ => common,
        };
        Some(self.push(ExprKind::Binary(op, a, b), result))
    }

    /// The type at which two vectors meet, as the operands of `what`.
    fn meet(&mut self, what: &str, at: TextRange, a: (Vector, TextRange), b: (Vector, TextRange)) -> Option<Vector> {
        let ((a, left), (b, right)) = ((a.0, self.facts.site(a.1)), (b.0, self.facts.site(b.1)));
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

    pub(super) fn conditional(&mut self, conditional: &ast::Conditional) -> Option<ExprId> {
        let condition = self.condition(conditional.condition());
        let ((accept, left), (reject, right)) =
            (self.side(conditional.then_value()), self.side(conditional.else_value()));
        let (mut accept, mut reject) = (accept?, reject?);
        if let (Some(a), Some(b)) = (self.vector(accept), self.vector(reject)) {
            let common = self.meet("`?:`", right, (a, left), (b, right))?;
            (accept, reject) = (self.convert(accept, left, common, true), self.convert(reject, right, common, true));
        } else if self.ty(accept) != self.ty(reject) {
            let (first, site) = (self.ty(accept).clone(), self.facts.site(left));
            self.mismatch(right, &self.ty(reject).clone(), &first).also(site, format!("the other side is `{first}`"));
            return None;
        }
        Some(self.push(ExprKind::Select { condition: condition?, accept, reject }, self.ty(accept).clone()))
    }
}
