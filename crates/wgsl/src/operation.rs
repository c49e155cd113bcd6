//! How each operation and conversion is spelt. Several spellings work around a fault of a driver, and snapshots keep
//! them.

use cgis_ir::{Base, BinaryOp, Bits, UnaryOp};
use cgis_opt::ssa::{Function, Operation, Value};

use crate::expression::{Expression, Form, apply, infix};
use crate::module::{Module, emit};
use crate::names;
use crate::names::{assemble, literal, scalar};

/// The low 32 bits of an integer of type `ty`, as a `u32`.
fn low_word(ty: Base, value: &Expression) -> Expression {
    let bits = value.reinterpreted(ty, ty.unsigned());
    if ty.is_64_bit() { apply("u32", &[&bits]) } else { bits }
}

/// An integer as another integer type. It widens by its own sign.
fn resize(value: &Expression, from: Base, to: Base) -> Expression {
    if !to.is_64_bit() {
        return if from == to { value.clone() } else { low_word(from, value).reinterpreted(Base::Uint, to) };
    }
    if from.is_64_bit() {
        return value.reinterpreted(from, to);
    }
    let wide = if from.is_signed_integer() { Base::Long } else { Base::Ulong };
    apply(scalar(wide), &[value]).reinterpreted(wide, to)
}

impl Module<'_> {
    /// A constant. WGSL has none that is not finite.
    pub(crate) fn constant(&mut self, ty: Base, bits: Bits) -> Expression {
        if ty.real(bits).is_finite() { Expression::fixed(literal(ty, bits)) } else { self.opaque_constant(ty, bits) }
    }

    /// A constant that the shader compiler cannot know.
    fn opaque_constant(&mut self, ty: Base, bits: Bits) -> Expression {
        let mut words = vec![self.opaque(bits as u32)];
        if ty.is_64_bit() {
            words.push(self.opaque((bits >> u32::BITS) as u32));
        }
        Expression::fixed(assemble(&words, Base::Uint, ty))
    }

    /// The same integer, but the shader compiler cannot tell how it was made.
    pub(crate) fn opaque_copy(&mut self, value: &Expression, ty: Base) -> Expression {
        infix(value, "^", &Expression::fixed(format!("{}({})", names::scalar(ty), self.opaque(0))))
    }

    /// An operation on a value of type `ty`.
    pub(crate) fn unary(&mut self, op: UnaryOp, ty: Base, a: &Expression) -> Expression {
        if ty == Base::Double
            && let Some(function) = self.double_function(op)
        {
            return apply(&function, &[a]);
        }
        let zero = literal(ty.unsigned(), 0);
        let function = match op {
            UnaryOp::Negate if ty == ty.unsigned() => return Expression::operator(format!("{zero} - {}", a.operand())),
            UnaryOp::Negate => return Expression::operator(format!("-{}", a.operand())),
            UnaryOp::Not if ty == Base::Bool => return a.not(),
            UnaryOp::Not => return Expression::operator(format!("~{}", a.operand())),
            // NVIDIA's driver takes the result of `abs` to be below 2³¹.
            UnaryOp::Abs if ty.is_signed_integer() => {
                let bits = self.reusable(a.reinterpreted(ty, ty.unsigned())).text;
                return Expression::call(format!("min({bits}, {zero} - {bits})"));
            }
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::ReverseBits
                if ty.is_64_bit() =>
            {
                let result = apply(&self.function_of_64_bits(op), &[&a.reinterpreted(ty, Base::Ulong)]);
                return result.reinterpreted(Base::Ulong, ty);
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
            UnaryOp::InverseSqrt => "inverseSqrt",
            UnaryOp::CountOnes => "countOneBits",
            UnaryOp::LeadingZeros => "countLeadingZeros",
            UnaryOp::TrailingZeros => "countTrailingZeros",
            UnaryOp::ReverseBits => "reverseBits",
            UnaryOp::Floor => "floor",
            UnaryOp::Fract => "fract",
            UnaryOp::All | UnaryOp::Any => unreachable!("SSA has no {op:?}"),
        };
        apply(function, &[a])
    }

    /// The function that counts or reverses the bits of a `u64`. Vulkan does that to words alone.
    fn function_of_64_bits(&mut self, op: UnaryOp) -> String {
        let result = match op {
            UnaryOp::CountOnes => "u64(countOneBits(low) + countOneBits(high))",
            UnaryOp::LeadingZeros => "u64(select(countLeadingZeros(high), 32u + countLeadingZeros(low), high == 0u))",
            UnaryOp::TrailingZeros => "u64(select(countTrailingZeros(low), 32u + countTrailingZeros(high), low == 0u))",
            UnaryOp::ReverseBits => "(u64(reverseBits(low)) << 32u) | u64(reverseBits(high))",
            _ => unreachable!("{op:?} neither counts nor reverses bits"),
        };
        self.routine(&format!("{op:?}"), "(bits: u64) -> u64", |m| {
            emit!(m, "let low = u32(bits);\nlet high = u32(bits >> 32u);\nreturn {result};");
        })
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
        constant: Option<Bits>,
    ) -> Expression {
        let is_float = ty.is_floating();
        // Mesa folds a division by a constant zero to zero.
        let zero = constant.filter(|&bits| is_float && ty.real(bits) == 0.0);
        let b = &match zero {
            Some(bits) if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) => self.opaque_constant(ty, bits),
            Some(_) | None => b.clone(),
        };
        let symbol = match op {
            BinaryOp::ShiftLeft => return infix(a, "<<", &shift_count(ty, b, constant)),
            BinaryOp::ShiftRight => return infix(a, ">>", &shift_count(ty, b, constant)),
            BinaryOp::RotateLeft | BinaryOp::RotateRight => return self.rotate(op, ty, a, b, constant),
            BinaryOp::Remainder if is_float => return apply(&self.remainder(ty), &[a, b]),
            BinaryOp::Min => return apply(&self.extreme("min", ty), &[a, b]),
            BinaryOp::Max => return apply(&self.extreme("max", ty), &[a, b]),
            // With `!=`, drivers say that NaN equals everything.
            BinaryOp::NotEqual if is_float => return infix(a, "==", b).not(),
            BinaryOp::Less => return Expression { form: Form::Less, ..infix(a, "<", b) },
            BinaryOp::Add => match constant.map(|bits| ty.signed().integer(bits) as i64) {
                Some(negative @ -0xffff..0) if !is_float => {
                    return infix(a, "-", &Expression::fixed(literal(ty, negative.unsigned_abs())));
                }
                Some(_) | None => "+",
            },
            BinaryOp::Xor if ty == Base::Bool => "!=",
            BinaryOp::Subtract => "-",
            // NVIDIA's driver takes `v * (v & 1)` to be `v` in 64 bits, so it is kept from knowing the low bits.
            BinaryOp::Multiply if ty.is_64_bit() && ty.is_integer() && constant.is_none() => {
                return infix(&self.opaque_copy(a, ty), "*", &self.opaque_copy(b, ty));
            }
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
        constant: Option<Bits>,
    ) -> Expression {
        let bits = self.reusable(value.reinterpreted(ty, ty.unsigned())).text;
        let count = self.reusable(count.clone());
        let forth = shift_count(ty, &count, constant).operand();
        let width = ty.bit_width();
        let back = match constant {
            Some(count) => literal(Base::Uint, count.wrapping_neg() % Bits::from(width)),
            None => format!("(({width}u - {}) & {}u)", low_word(ty, &count).text, width - 1),
        };
        let doubled = format!("((u64({bits}) << 32u) | u64({bits}))");
        let is_funnel = self.dialect.funnel_shifts && constant.is_none() && !ty.is_64_bit();
        let rotated = match (op == BinaryOp::RotateLeft, is_funnel) {
            (true, true) => Expression::call(format!("u32(({doubled} << {forth}) >> 32u)")),
            (false, true) => Expression::call(format!("u32({doubled} >> {forth})")),
            (true, false) => Expression::operator(format!("({bits} << {forth}) | ({bits} >> {back})")),
            (false, false) => Expression::operator(format!("({bits} << {back}) | ({bits} >> {forth})")),
        };
        rotated.reinterpreted(ty.unsigned(), ty)
    }

    /// The function `min` or `max` for a type. It skips a NaN, which WGSL's own leave to the driver.
    fn extreme(&mut self, builtin: &str, ty: Base) -> String {
        if !ty.is_floating() || ty == Base::Float && self.dialect.extremes_skip_nan {
            return builtin.to_owned();
        }
        let signature = format!("(a: {0}, b: {0}) -> {0}", names::scalar(ty));
        self.routine(&format!("{builtin} {}", ty.name()), &signature, |m| {
            let is_nan = m.is_nan(ty);
            emit!(m, "return select(select({builtin}(a, b), b, {is_nan}(a)), a, {is_nan}(b));");
        })
    }

    /// The function that tells a NaN by its bits. Drivers take a comparison to have none.
    pub(crate) fn is_nan(&mut self, ty: Base) -> String {
        self.routine(&format!("is nan {}", ty.name()), &format!("(x: {}) -> bool", names::scalar(ty)), |m| {
            if ty == Base::Double {
                emit!(m, "return (bitcast<u64>(x) & 0x7ffffffffffffffflu) > 0x7ff0000000000000lu;");
            } else {
                emit!(m, "return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u;");
            }
        })
    }

    /// A number or a `bool` as a number of another type.
    pub(crate) fn convert(&mut self, value: &Expression, from: Base, to: Base) -> Expression {
        if from.is_integer() && to.is_integer() {
            resize(value, from, to)
        } else if (from, to) == (Base::Float, Base::Int) {
            apply("i32", &[&apply("floor", &[value])])
        } else if from.is_floating() && to.is_integer() && (from.is_64_bit() || to.is_64_bit()) {
            apply(&self.round_down(from, to), &[value])
        } else if (from, to) == (Base::Float, Base::Double) {
            // Mesa takes a number to `float` and on to `double` without rounding it.
            apply("f64", &[&apply(&self.settle(from), &[value])])
        } else {
            apply(scalar(to), &[value])
        }
    }

    /// The function that gives a floating number back, in a way that no driver can see through to how it was computed.
    pub(crate) fn settle(&mut self, ty: Base) -> String {
        let (real, bits) = (scalar(ty), scalar(ty.unsigned()));
        self.routine(&format!("settle {}", ty.name()), &format!("(x: {real}) -> {real}"), |m| {
            emit!(m, "return bitcast<{real}>(bitcast<{bits}>(x) ^ {bits}({}));", m.opaque(0));
        })
    }

    /// The function from a floating type to an integer one. WGSL's own stops short of the greatest integer if that is
    /// not exact in the floating type, and leaves NaN to the driver.
    fn round_down(&mut self, from: Base, to: Base) -> String {
        let signature = format!("(x: {}) -> {}", scalar(from), scalar(to));
        self.routine(&format!("{} to {}", from.name(), to.name()), &signature, |m| {
            let bits = to.bit_width() - u32::from(to.is_signed_integer());
            let greatest = literal(to, u64::MAX >> (u64::BITS - bits));
            emit!(m, "let whole = select({}(floor(x)), {greatest}, x >= 0x1p{bits});", scalar(to));
            emit!(m, "return select(whole, {}, {}(x));", literal(to, 0), m.is_nan(from));
        })
    }
}

/// Whether a driver could find an operand of `min` or `max` to be a negation. It folds more than we do, and inlines a
/// fold's functions, so only a few kinds of value are safe.
pub(crate) fn may_be_negation(function: &Function, value: Value) -> bool {
    let is_extreme = matches!(function.operation(value), Some((Operation::Binary(BinaryOp::Min | BinaryOp::Max), _)));
    let follows_position = function.values[value].affine.is_some_and(|it| it.factors.iter().all(|&factor| factor >= 0));
    !(function.is_given(value) || is_extreme || follows_position)
}

/// A count of type `ty` as a `u32` below the bits of that type.
fn shift_count(ty: Base, count: &Expression, constant: Option<Bits>) -> Expression {
    match constant {
        Some(count) => Expression::fixed(literal(Base::Uint, count % Bits::from(ty.bit_width()))),
        None => Expression::operator(format!("{} & {}u", low_word(ty, count).operand(), ty.bit_width() - 1)),
    }
}
