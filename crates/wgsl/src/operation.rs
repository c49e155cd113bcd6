//! How each operation is spelt. Several spellings steer round a fault of a driver, and snapshots keep them.

use cgis_ir::{Base, BinaryOp, UnaryOp, Vector};

use crate::module::{Helper, Module, emit};
use crate::names::{self, literal, reinterpret};

/// WGSL text for one value.
#[derive(Clone)]
pub(crate) struct Expression {
    pub(crate) text: String,
    pub(crate) form: Form,
}

/// What the outermost part of an expression is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// A literal, or a name whose value never changes.
    Fixed,
    /// A variable that is assigned.
    Variable,
    Call,
    Operator,
    /// A `<`. In a list, WGSL could take it for the start of a template.
    Less,
}

impl Expression {
    pub(crate) fn fixed(text: String) -> Self {
        Self { text, form: Form::Fixed }
    }

    pub(crate) fn variable(text: String) -> Self {
        Self { text, form: Form::Variable }
    }

    pub(crate) fn call(text: String) -> Self {
        Self { text, form: Form::Call }
    }

    fn operator(text: String) -> Self {
        Self { text, form: Form::Operator }
    }

    /// Its text as the operand of an operator.
    pub(crate) fn operand(&self) -> String {
        match self.form {
            Form::Fixed | Form::Variable | Form::Call => self.text.clone(),
            Form::Operator | Form::Less => format!("({})", self.text),
        }
    }

    /// Its text as an entry of a list.
    pub(crate) fn argument(&self) -> String {
        if self.form == Form::Less { self.operand() } else { self.text.clone() }
    }

    /// The negation of a `bool`.
    pub(crate) fn not(&self) -> Self {
        Self::operator(format!("!{}", self.operand()))
    }

    /// Whether this or another `bool` holds.
    pub(crate) fn or(&self, other: &Self) -> Self {
        infix(self, "|", other)
    }

    /// Whether two named `u32`s have a bit in common.
    pub(crate) fn shares_bits(a: &str, b: &str) -> Self {
        Self::operator(format!("({a} & {b}) != 0u"))
    }

    /// The same bits as another type.
    pub(crate) fn reinterpreted(&self, from: Base, to: Base) -> Self {
        if from == to { self.clone() } else { Self::call(reinterpret(&self.argument(), from.times(1), to)) }
    }
}

/// A call of a function.
pub(crate) fn apply(function: &str, args: &[&Expression]) -> Expression {
    Expression::call(format!("{function}({})", args.iter().map(|arg| arg.argument()).collect::<Vec<_>>().join(", ")))
}

fn infix(a: &Expression, symbol: &str, b: &Expression) -> Expression {
    Expression::operator(format!("{} {symbol} {}", a.operand(), b.operand()))
}

/// A conversion between two types of numbers.
pub(crate) fn convert(a: &Expression, from: Base, to: Base) -> Expression {
    if (from, to) == (Base::Float, Base::Int) {
        apply("i32", &[&apply("floor", &[a])])
    } else if from == Base::Float || to == Base::Float {
        apply(names::scalar(to), &[a])
    } else {
        a.reinterpreted(from, to)
    }
}

impl Module<'_> {
    /// A constant. WGSL has none that is not finite.
    pub(crate) fn constant(&mut self, ty: Base, bits: u32) -> Expression {
        if ty == Base::Float && !f32::from_bits(bits).is_finite() {
            self.hidden_float(bits)
        } else {
            Expression::fixed(literal(ty, bits))
        }
    }

    fn hidden_float(&mut self, bits: u32) -> Expression {
        Expression::fixed(reinterpret(&self.opaque(bits), Vector::UINT, Base::Float))
    }

    /// `value`, or a name for it if using it twice would compute it twice.
    fn shared(&mut self, value: Expression) -> Expression {
        match value.form {
            Form::Fixed | Form::Variable => value,
            Form::Call | Form::Operator | Form::Less => Expression::fixed(self.hold(&value.text)),
        }
    }

    /// An operation on a value of type `ty`.
    pub(crate) fn unary(&mut self, op: UnaryOp, ty: Base, a: &Expression) -> Expression {
        let function = match op {
            UnaryOp::Negate if ty == Base::Uint => return Expression::operator(format!("0u - {}", a.operand())),
            UnaryOp::Negate => return Expression::operator(format!("-{}", a.operand())),
            UnaryOp::Not if ty == Base::Bool => return a.not(),
            UnaryOp::Not => return Expression::operator(format!("~{}", a.operand())),
            // NVIDIA's driver takes the result of `abs` to be below 2³¹.
            UnaryOp::Abs if ty == Base::Int => {
                let bits = self.shared(a.reinterpreted(ty, Base::Uint)).text;
                return Expression::call(format!("min({bits}, 0u - {bits})"));
            }
            UnaryOp::Abs => "abs",
            UnaryOp::Sin => "sin",
            UnaryOp::Cos => "cos",
            UnaryOp::Tan => "tan",
            UnaryOp::Exp => "exp",
            UnaryOp::Exp2 => "exp2",
            UnaryOp::Ln => "log",
            UnaryOp::Log2 => "log2",
            UnaryOp::Sqrt => "sqrt",
            UnaryOp::Floor => "floor",
            UnaryOp::Fract => "fract",
            UnaryOp::All | UnaryOp::Any => unreachable!("SSA has no {op:?}"),
        };
        apply(function, &[a])
    }

    /// An operation on two values of type `ty`. `constant` has the bits of `b`, if that is one.
    ///
    /// Operands are never vectors. NVIDIA's driver mixes up the components of integer divisions, and of selects
    /// between `bool` vectors.
    pub(crate) fn binary(
        &mut self,
        op: BinaryOp,
        ty: Base,
        a: &Expression,
        b: &Expression,
        constant: Option<u32>,
    ) -> Expression {
        let is_float = ty == Base::Float;
        // Mesa folds a division by a constant zero to zero.
        let zero = constant.filter(|&bits| is_float && f32::from_bits(bits) == 0.0);
        let b = &match zero {
            Some(bits) if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) => self.hidden_float(bits),
            Some(_) | None => b.clone(),
        };
        let symbol = match op {
            BinaryOp::ShiftLeft => return infix(a, "<<", &shift_count(ty, b, constant)),
            BinaryOp::ShiftRight => return infix(a, ">>", &shift_count(ty, b, constant)),
            BinaryOp::RotateLeft | BinaryOp::RotateRight => return self.rotate(op, ty, a, b, constant),
            BinaryOp::Remainder if is_float => return apply(&self.remainder(), &[a, b]),
            BinaryOp::Min => return apply("min", &[a, b]),
            BinaryOp::Max => return apply("max", &[a, b]),
            // With `!=`, drivers say that NaN equals everything.
            BinaryOp::NotEqual if is_float => return infix(a, "==", b).not(),
            BinaryOp::Less => return Expression { form: Form::Less, ..infix(a, "<", b) },
            BinaryOp::Add => match constant.map(u32::cast_signed) {
                Some(negative @ -0xffff..0) if !is_float => {
                    return infix(a, "-", &Expression::fixed(literal(ty, negative.unsigned_abs())));
                }
                Some(_) | None => "+",
            },
            BinaryOp::Xor if ty == Base::Bool => "!=",
            BinaryOp::Subtract => "-",
            BinaryOp::Multiply => "*",
            BinaryOp::Divide => "/",
            BinaryOp::Remainder => "%",
            BinaryOp::And => "&",
            BinaryOp::Or => "|",
            BinaryOp::Xor => "^",
            BinaryOp::LessEqual => "<=",
            BinaryOp::Greater => ">",
            BinaryOp::GreaterEqual => ">=",
            BinaryOp::Equal => "==",
            BinaryOp::NotEqual => "!=",
            BinaryOp::Dot | BinaryOp::Cross => unreachable!("SSA has no {op:?}"),
        };
        infix(a, symbol, b)
    }

    fn rotate(
        &mut self,
        op: BinaryOp,
        ty: Base,
        value: &Expression,
        count: &Expression,
        constant: Option<u32>,
    ) -> Expression {
        let bits = self.shared(value.reinterpreted(ty, Base::Uint)).text;
        let count = self.shared(count.clone());
        let forth = shift_count(ty, &count, constant).operand();
        let back = match constant {
            Some(count) => literal(Base::Uint, count.wrapping_neg() % u32::BITS),
            None => format!("((32u - {}) & 31u)", count.reinterpreted(ty, Base::Uint).text),
        };
        let doubled = format!("((u64({bits}) << 32u) | u64({bits}))");
        let rotated = match (op == BinaryOp::RotateLeft, self.dialect.funnel_shifts && constant.is_none()) {
            (true, true) => Expression::call(format!("u32(({doubled} << {forth}) >> 32u)")),
            (false, true) => Expression::call(format!("u32({doubled} >> {forth})")),
            (true, false) => Expression::operator(format!("({bits} << {forth}) | ({bits} >> {back})")),
            (false, false) => Expression::operator(format!("({bits} << {back}) | ({bits} >> {forth})")),
        };
        rotated.reinterpreted(Base::Uint, ty)
    }

    /// The function for `%` on floats. A GPU's quotient can fall just beside a whole number, so this corrects for it.
    fn remainder(&mut self) -> String {
        self.helper(Helper::Remainder, "remainder", |m, name| {
            emit!(m, "fn {name}(x: f32, y: f32) -> f32 {{\nlet size = abs(y);");
            emit!(m, "var rest = fma(-size, trunc(abs(x) / size), abs(x));");
            emit!(m, "rest = select(rest, rest + size, (rest < 0.0f));");
            emit!(m, "rest = select(rest, rest - size, rest >= size);");
            emit!(m, "return select(rest, -rest, (x < 0.0f));\n}}");
        })
    }
}

/// A count of type `ty` as a `u32` below 32.
fn shift_count(ty: Base, count: &Expression, constant: Option<u32>) -> Expression {
    match constant {
        Some(count) => Expression::fixed(literal(Base::Uint, count % u32::BITS)),
        None => Expression::operator(format!("{} & 31u", count.reinterpreted(ty, Base::Uint).operand())),
    }
}
