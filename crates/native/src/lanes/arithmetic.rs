//! The operators and the built-in functions, as [`cgis_ir::scalar`] defines them.

use cgis_ir::{Base, BinaryOp, Bits, UnaryOp, elementary};

use super::{Lanes, Linear};
use crate::frame::{Computation, OPERAND_VECTORS, Request, operand_places};
use crate::lir::{Builder, Class, Op, Place, Reg, range_of};

impl Builder {
    pub(crate) fn unary(&mut self, op: UnaryOp, ty: Base, a: Lanes) -> Lanes {
        use UnaryOp::*;
        let sign: Bits = 1 << (ty.bit_width() - 1);
        match op {
            All | Any => a,
            Negate if ty.is_floating() => self.binary_with(BinaryOp::Xor, ty, a, sign),
            Negate => {
                let zero = self.constant_lanes(ty, 0);
                self.binary(BinaryOp::Subtract, ty, zero, a)
            }
            Not => self.binary_with(BinaryOp::Xor, ty, a, if ty == Base::Bool { 1 } else { Bits::MAX }),
            Abs if ty.is_floating() => self.binary_with(BinaryOp::And, ty, a, sign - 1),
            Abs if ty.is_signed_integer() => {
                let negated = self.unary(Negate, ty, a);
                self.binary(BinaryOp::Max, ty, a, negated)
            }
            Abs => a,
            Sqrt => self.map(ty, a, |this, a| this.vector_op(Op::SquareRoot(ty), &[a])),
            InverseSqrt => {
                let one = self.constant_lanes(ty, cgis_ir::scalar::convert(Base::Int, ty, 1));
                let root = self.unary(Sqrt, ty, a);
                self.binary(BinaryOp::Divide, ty, one, root)
            }
            Floor => self.map(ty, a, |this, a| this.vector_op(Op::Floor(ty), &[a])),
            Fract => {
                let whole = self.unary(Floor, ty, a);
                self.binary(BinaryOp::Subtract, ty, a, whole)
            }
            Sin | Cos | Tan | Exp | Exp2 | Ln | Log2 if ty == Base::Float => {
                self.map(ty, a, |this, a| elementary::apply(this, op, a))
            }
            Sin | Cos | Tan | Exp | Exp2 | Ln | Log2 => self.compute_in_rust(Computation::Unary(op, ty), &[a]),
            CountOnes => self.count_ones(ty.unsigned(), a),
            LeadingZeros => self.leading_zeros(ty.unsigned(), a),
            TrailingZeros => self.trailing_zeros(ty.unsigned(), a),
            ReverseBits => self.reverse_bits(ty.unsigned(), a),
        }
    }

    /// An operation on `a` and a constant of its type.
    pub(crate) fn binary_with(&mut self, op: BinaryOp, ty: Base, a: Lanes, bits: Bits) -> Lanes {
        let constant = self.constant_lanes(ty, ty.truncate(bits));
        self.binary(op, ty, a, constant)
    }

    /// The operations on bits also take floating numbers.
    pub(crate) fn binary(&mut self, op: BinaryOp, ty: Base, a: Lanes, b: Lanes) -> Lanes {
        use BinaryOp::*;
        if let (Lanes::Linear(a), Lanes::Linear(b)) = (a, b)
            && let Some(result) = self.linear(op, if ty == Base::Int { ty } else { Base::Uint }, a, b)
        {
            return Lanes::Linear(result);
        }
        match op {
            And | Or | Xor if ty == Base::Bool => self.zip(ty, a, b, |this, a, b| this.mask_logic(op, a, b)),
            _ if ty == Base::Bool => {
                let [a, b] = [a, b].map(|it| self.convert(ty, Base::Uint, it));
                let result = self.binary(op, Base::Uint, a, b);
                if op.is_comparison() { result } else { self.convert(Base::Uint, ty, result) }
            }
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => {
                match self.zip(ty, a, b, |this, a, b| this.compare(op, ty, a, b)) {
                    Lanes::Wide(halves) => Lanes::Vector(self.join_masks(halves)),
                    mask => mask,
                }
            }
            And | Or | Xor => self.zip(ty, a, b, |this, a, b| this.vector(op, ty.unsigned(), a, b)),
            Add | Subtract => self.zip(ty, a, b, |this, a, b| this.vector(op, ty, a, b)),
            Multiply | Dot | Cross => self.zip(ty, a, b, |this, a, b| this.multiply(ty, a, b)),
            Divide if ty.is_floating() => self.zip(ty, a, b, |this, a, b| this.divide_floats(ty, a, b)),
            Remainder if ty == Base::Float => self.zip(ty, a, b, Self::float_remainder),
            Remainder if ty == Base::Double => self.compute_in_rust(Computation::Binary(op, ty), &[a, b]),
            Divide | Remainder => self.divide_integers(op, ty, a, b),
            Min | Max if ty.is_floating() => self.zip(ty, a, b, |this, a, b| this.float_extreme(op, ty, a, b)),
            Min | Max if ty.is_64_bit() => self.zip(ty, a, b, |this, a, b| {
                let takes_first = this.compare(if op == Min { Less } else { Greater }, ty, a, b);
                this.select_lanes(ty, takes_first, a, b)
            }),
            Min | Max => self.zip(ty, a, b, |this, a, b| this.vector(op, ty, a, b)),
            ShiftLeft | ShiftRight => self.zip(ty, a, b, |this, a, b| this.shift_by(op, ty, a, b)),
            RotateLeft | RotateRight => self.rotate(op, ty.unsigned(), a, b),
        }
    }

    /// The result of an operation on 32-bit integers, if that is linear too.
    fn linear(&mut self, op: BinaryOp, ty: Base, a: Linear, b: Linear) -> Option<Linear> {
        use BinaryOp::*;
        let (left, right) = (self.linear_range(a), self.linear_range(b));
        let known = |op| Some(range_of(op, ty, left, right)).filter(|it| it.low == it.high).map(|it| it.low as u32);
        let [first, second] = [a, b].map(|it| self.bits(ty, Lanes::Linear(it)).map(|bits| bits as u32));
        match (op, first, second) {
            (Add | Subtract, ..) => {
                let apply = if op == Add { i32::wrapping_add } else { i32::wrapping_sub };
                let base = self.integer(op, ty, a.base, b.base);
                let stride = apply(a.stride, b.stride);
                Some(Linear { stride, ..self.uniform(base).plus(apply(a.offset, b.offset)) })
            }
            (Multiply, _, Some(factor)) => Some(self.scaled(a, factor)),
            (Multiply, Some(factor), _) => Some(self.scaled(b, factor)),
            (ShiftLeft, _, Some(count)) => Some(self.scaled(a, 1_u32.wrapping_shl(count))),
            (ShiftRight | Or | Xor, _, Some(0)) | (Divide, _, Some(1)) => Some(a),
            (Min, ..) if known(LessEqual) == Some(1) => Some(a),
            (Max, ..) if known(GreaterEqual) == Some(1) => Some(a),
            (Min, ..) if known(GreaterEqual) == Some(1) => Some(b),
            (Max, ..) if known(LessEqual) == Some(1) => Some(b),
            (Remainder, ..) if left.low >= 0 && left.high < right.low => Some(a),
            (And, _, Some(mask)) if mask & mask.wrapping_add(1) == 0 && left.low >= 0 && left.high <= mask.into() => {
                Some(a)
            }
            _ if op.is_comparison() && known(op).is_some() => known(op).map(Linear::constant),
            (Divide | Remainder | RotateLeft | RotateRight | Dot | Cross, ..) => None,
            _ if a.stride == 0 && b.stride == 0 => {
                let [a, b] = [a, b].map(|it| self.first(it));
                let result = self.integer(op, ty, a, b);
                Some(self.uniform(result))
            }
            _ => None,
        }
    }

    pub(crate) fn scaled(&mut self, a: Linear, factor: u32) -> Linear {
        let base = self.integer_with(BinaryOp::Multiply, Base::Int, a.base, factor);
        let [offset, stride] = [a.offset, a.stride].map(|it| it.wrapping_mul(factor.cast_signed()));
        Linear { stride, ..self.uniform(base).plus(offset) }
    }

    pub(crate) fn select(&mut self, ty: Base, condition: Lanes, accept: Lanes, reject: Lanes) -> Lanes {
        match (self.bits(Base::Bool, condition), condition, accept, reject) {
            (Some(0), ..) => reject,
            (Some(_), ..) => accept,
            (None, Lanes::Linear(holds), Lanes::Linear(a), Lanes::Linear(b)) if a.stride == b.stride => {
                let args = [holds, a, b].map(|it| self.first(it));
                let chosen = self.pure(Op::SelectInteger, Class::Integer, &args);
                self.assume(chosen, self.range(args[1]).union(self.range(args[2])));
                Lanes::Linear(Linear { base: chosen, offset: 0, stride: a.stride })
            }
            _ if ty == Base::Bool => {
                let otherwise = self.unary(UnaryOp::Not, ty, condition);
                let [a, b] = [(condition, accept), (otherwise, reject)].map(|(a, b)| self.and(a, b));
                self.binary(BinaryOp::Or, ty, a, b)
            }
            _ => {
                let mask = self.vector_of(Base::Bool, condition);
                let is_split = ty.is_64_bit() && (self.isa.has_mask_registers() || condition.as_uniform().is_none());
                let mut masks = if is_split { self.split_mask(mask) } else { [mask; 2] }.into_iter();
                self.zip(ty, accept, reject, |this, a, b| {
                    this.select_lanes(ty, masks.next().expect("each vector has its mask"), a, b)
                })
            }
        }
    }

    /// Of two `bool`s.
    pub(crate) fn and(&mut self, a: Lanes, b: Lanes) -> Lanes {
        match (a, b) {
            (Lanes::TRUE, other) | (other, Lanes::TRUE) => other,
            _ => self.binary(BinaryOp::And, Base::Bool, a, b),
        }
    }

    /// Lets Rust compute what has no vector instructions. The code returns for that, and is resumed.
    pub(super) fn compute_in_rust(&mut self, computation: Computation, operands: &[Lanes]) -> Lanes {
        let (from, to) = computation.types();
        let operands: Vec<_> = operands.iter().map(|&operand| self.vectors_of(from, operand)).collect();
        let all: Vec<Reg> = operands.iter().flatten().copied().collect();
        self.hoisted(&all, |this| {
            let bytes = this.isa.vector_bytes();
            let places = operand_places(this.frame.scratch(OPERAND_VECTORS * bytes), this.isa, operands.len());
            for (vectors, place) in operands.iter().zip(places) {
                for (half, &vector) in vectors.iter().enumerate() {
                    this.store_vector(Place::in_frame(place).after(half * bytes), 4, vector);
                }
            }
            this.request(Request::Compute { computation, operands: places });
            let halves = 0..if to.is_64_bit() { 2 } else { 1 };
            let result: Vec<Reg> =
                halves.map(|half| this.load_vector(Place::in_frame(places[0]).after(half * bytes))).collect();
            Lanes::of_vectors(&result)
        })
    }
}
