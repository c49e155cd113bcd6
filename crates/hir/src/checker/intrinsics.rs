//! What only the library's text can use: a machine's instructions, questions about types, and an `if` on the answers.

use cgis_ir::{Base, Constant, ExprId, ExprKind, Type, UnaryOp};
use cgis_syntax::ast;

use crate::checker::Checker;
use crate::items::range_of;
use crate::library::is_library;
use crate::words::a_type;
use crate::{Ability, Code};

/// A function that is built in for the library.
#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    /// An operation on each component of floats.
    OfFloats(UnaryOp),
    /// The same of integers.
    OfIntegers(UnaryOp),
    ToBits,
    FromBits,
    /// A constant that depends on its arguments' types alone. They are not read.
    Question(fn(&[Type]) -> Option<Constant>),
}

impl Intrinsic {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "_inverse_sqrt" => Self::OfFloats(UnaryOp::InverseSqrt),
            "_count_ones" => Self::OfIntegers(UnaryOp::CountOnes),
            "_leading_zeros" => Self::OfIntegers(UnaryOp::LeadingZeros),
            "_trailing_zeros" => Self::OfIntegers(UnaryOp::TrailingZeros),
            "_reverse_bits" => Self::OfIntegers(UnaryOp::ReverseBits),
            "_to_bits" => Self::ToBits,
            "_from_bits" => Self::FromBits,
            "_is_64_bit" => Self::Question(|types| has_base(types, Base::is_64_bit)),
            "_is_integer" => Self::Question(|types| has_base(types, Base::is_integer)),
            "_is_signed" => Self::Question(|types| has_base(types, Base::is_signed_integer)),
            "_width" => Self::Question(width),
            "_holds" => Self::Question(holds),
            _ => return None,
        })
    }
}

fn has_base(types: &[Type], test: fn(Base) -> bool) -> Option<Constant> {
    let [ty] = types else { return None };
    Some(Constant::bool(ty.base().is_some_and(test)))
}

/// The number of a vector's components, or of a matrix's rows.
fn width(types: &[Type]) -> Option<Constant> {
    let [ty] = types else { return None };
    Some(Constant::int(ty.indices().cast_signed()))
}

/// Whether both are integers, and the first type has every value of the second.
fn holds(types: &[Type]) -> Option<Constant> {
    let [outer, inner] = types else { return None };
    let bases = outer.base().zip(inner.base());
    Some(Constant::bool(matches!(
        bases,
        Some(
            (Base::Int, Base::Int)
                | (Base::Uint, Base::Uint)
                | (Base::Long, Base::Int | Base::Uint | Base::Long)
                | (Base::Ulong, Base::Uint | Base::Ulong)
        )
    )))
}

impl Checker<'_> {
    pub(super) fn is_in_library(&self) -> bool {
        is_library(self.db, self.facts.item.file)
    }

    /// The intrinsic that a call of `name` means here, if any.
    pub(super) fn intrinsic_named(&self, name: &str) -> Option<Intrinsic> {
        Intrinsic::named(name).filter(|_| self.is_in_library())
    }

    /// In the library, the value of a constant condition. Only the side that it chooses is checked, so the other may be
    /// for other types.
    pub(super) fn decided(&self, condition: Option<ExprId>) -> Option<bool> {
        let value = self.constant(condition.filter(|_| self.is_in_library())?)?;
        Some(value.components() != [0])
    }

    pub(super) fn intrinsic(&mut self, call: &ast::Call, name: &str, intrinsic: Intrinsic) -> Option<ExprId> {
        if let Intrinsic::Question(answer) = intrinsic {
            return self.question(call, name, answer);
        }
        let takes_integers = matches!(intrinsic, Intrinsic::OfIntegers(_) | Intrinsic::FromBits);
        if !matches!(intrinsic, Intrinsic::OfFloats(_)) {
            self.facts.demands.push((range_of(call), Ability::BitOperations));
        }
        let (value, range) = self.only_argument(call, name, Base::Float)?;
        let Some(ty) = self.vector(value).filter(|ty| ty.base.is_number() && (ty.base.is_integer() || !takes_integers))
        else {
            self.report(Code::TypeMismatch, range, format!("`{name}` cannot take {}", a_type(self.ty(value))));
            return None;
        };
        let floats = ty.base.floating().times(ty.width);
        let value = if takes_integers { value } else { self.cast(value, floats) };
        Some(match intrinsic {
            Intrinsic::OfFloats(op) => self.push(ExprKind::Unary(op, value), floats),
            Intrinsic::OfIntegers(op) => self.push(ExprKind::Unary(op, value), ty),
            Intrinsic::ToBits => self.push(ExprKind::Reinterpret(value), ty.base.unsigned().times(ty.width)),
            Intrinsic::FromBits => self.push(ExprKind::Reinterpret(value), floats),
            Intrinsic::Question(_) => unreachable!("a question has been answered above"),
        })
    }

    fn question(&mut self, call: &ast::Call, name: &str, answer: fn(&[Type]) -> Option<Constant>) -> Option<ExprId> {
        let operands: Vec<_> = call.args().map(|arg| self.operand(&arg)).collect();
        let types: Vec<Type> = operands.iter().map(|it| self.operand_type(it.as_ref()?)).collect::<Option<_>>()?;
        let Some(value) = answer(&types) else {
            self.report(Code::BadCall, range_of(call), format!("`{name}` takes another number of arguments"));
            return None;
        };
        Some(self.push_constant(value))
    }
}
