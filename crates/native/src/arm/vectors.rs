//! The instructions on vectors. A mask is a vector too.

use cgis_ir::{Base, BinaryOp};
use dynasmrt::DynasmApi;

use super::{Emitter, Place, SCRATCH, emit};
use crate::allocate::Location;
use crate::lir::{Memory, Op, Reg};

/// The vector registers that an instruction may use for a moment.
const SPARE: [u8; 3] = [29, 30, 31];
const VECTOR_BYTES: u32 = 16;
/// `fcvtn v0.4h, v0.4s`, which the assembler lacks.
const FLOATS_TO_HALVES: u32 = 0x0e21_6800;

/// Encodes an instruction on whole vectors, with lanes of the size of `$base`.
macro_rules! lanewise {
    ($emitter:expr, $base:expr, $name:ident $($register:expr),* $(; $count:expr)?) => {
        if $base.is_64_bit() {
            emit!($emitter; $name $(V($register).D2),* $(, $count)?)
        } else {
            emit!($emitter; $name $(V($register).S4),* $(, $count)?)
        }
    };
}

impl Emitter<'_> {
    /// A vector in its own register, or else in `spare`.
    fn vector_at(&mut self, location: Location, spare: u8) -> u8 {
        match location {
            Location::Register(number) => number,
            Location::Spilled(offset) => {
                let Place(base, distance) = self.in_frame(offset, VECTOR_BYTES);
                emit!(self; ldr Q(spare), [X(base), distance]);
                spare
            }
            Location::Immediate(_) | Location::Frame => unreachable!("{location:?} is an integer"),
        }
    }

    /// The same, with the number of a spare register.
    pub(super) fn vector_register(&mut self, reg: Reg, spare: usize) -> u8 {
        self.vector_at(self.location(reg), SPARE[spare])
    }

    fn vector_target(location: Location) -> u8 {
        if let Location::Register(number) = location { number } else { SPARE[0] }
    }

    fn move_vector(&mut self, to: u8, from: u8) {
        if to != from {
            emit!(self; mov V(to).B16, V(from).B16);
        }
    }

    fn set_vector(&mut self, to: Location, source: u8) {
        let Location::Spilled(offset) = to else { return self.move_vector(Self::vector_target(to), source) };
        let Place(base, distance) = self.in_frame(offset, VECTOR_BYTES);
        emit!(self; str Q(source), [X(base), distance]);
    }

    pub(super) fn copy_vector(&mut self, to: Location, from: Location) {
        let source = self.vector_at(from, Self::vector_target(to));
        self.set_vector(to, source);
    }

    /// Sets an integer register to minus the number of lanes in which a mask holds.
    pub(super) fn sum_lanes(&mut self, target: u8, mask: Reg) {
        let mask = self.vector_register(mask, 0);
        emit!(self; addv S(SPARE[0]), V(mask).S4; fmov W(target), S(SPARE[0]));
    }

    pub(super) fn vector(&mut self, op: Op, result: Reg, args: &[Reg]) {
        let target = Self::vector_target(self.location(result));
        let built = match op {
            Op::Broadcast | Op::LoadBroadcast(..) | Op::LoadVector(..) | Op::Gather => self.load(op, target, args),
            _ => {
                // The first spare register is left for a result that must not overwrite an argument.
                let registers: Vec<u8> =
                    args.iter().zip([1, 2, 0]).map(|(&arg, spare)| self.vector_register(arg, spare)).collect();
                self.compute(op, target, &registers)
            }
        };
        self.set_vector(self.location(result), built);
    }

    /// Makes a vector from integers or from memory, in `target` if it can, and returns where it is.
    fn load(&mut self, op: Op, target: u8, args: &[Reg]) -> u8 {
        match op {
            Op::Broadcast => {
                let integer = self.integer_register(args[0], SCRATCH[0]);
                emit!(self; dup V(target).S4, W(integer));
            }
            Op::LoadBroadcast(memory, bytes) => {
                let Place(address, _) = self.memory(memory, args, 0);
                if bytes == 4 {
                    emit!(self; ld1r {V(target).S4 * 1}, [X(address)])
                } else {
                    emit!(self; ld1r {V(target).D2 * 1}, [X(address)])
                }
            }
            Op::LoadVector(memory, bytes) => {
                let Place(base, distance) = self.memory(memory, args, 4 * u32::from(bytes));
                match bytes {
                    1 => {
                        emit!(self; ldr S(target), [X(base), distance]; uxtl V(target).H8, V(target).B8; uxtl V(target).S4, V(target).H4)
                    }
                    2 => emit!(self; ldr D(target), [X(base), distance]; uxtl V(target).S4, V(target).H4),
                    _ => emit!(self; ldr Q(target), [X(base), distance]),
                }
            }
            _ => {
                let base = self.integer_register(args[0], SCRATCH[0]);
                let indices = self.vector_register(args[1], 1);
                let word = SCRATCH[1];
                for lane in 0..4_u32 {
                    emit!(self; umov W(word), V(indices).S[lane]; add X(word), X(base), X(word), LSL 2);
                    emit!(self; ld1 {V(SPARE[0]).S * 1}[lane], [X(word)]);
                }
                return SPARE[0];
            }
        }
        target
    }

    /// The same from other vectors.
    fn compute(&mut self, op: Op, target: u8, args: &[u8]) -> u8 {
        let [spare, first, second] = SPARE;
        match (op, args) {
            (Op::Vector(op, base), &[a, b]) => return self.arithmetic(op, base, target, [a, b]),
            (Op::Permute, &[vector, bytes]) => emit!(self; tbl V(target).B16, {V(vector).B16 * 1}, V(bytes).B16),
            (Op::Shift(BinaryOp::ShiftLeft, base, count), &[a]) => {
                lanewise!(self, base, shl target, a; u32::from(count))
            }
            (Op::Shift(_, base @ Base::Int, count), &[a]) => lanewise!(self, base, sshr target, a; u32::from(count)),
            (Op::Shift(_, base, count), &[a]) => lanewise!(self, base, ushr target, a; u32::from(count)),
            (Op::MultiplyLowWords, &[a, b]) => {
                emit!(self; xtn V(first).S2, V(a).D2; xtn V(second).S2, V(b).D2; umull V(target).D2, V(first).S2, V(second).S2);
            }
            (Op::MultiplyAdd, &[a, b, sum]) => {
                let target = if target == sum || (target != a && target != b) { target } else { spare };
                self.move_vector(target, sum);
                emit!(self; fmla V(target).S4, V(a).S4, V(b).S4);
                return target;
            }
            (Op::SquareRoot(base), &[a]) => lanewise!(self, base, fsqrt target, a),
            (Op::Floor(base), &[a]) => lanewise!(self, base, frintm target, a),
            (Op::IntToFloat, &[a]) => emit!(self; scvtf V(target).S4, V(a).S4),
            (Op::FloatToInt, &[a]) => emit!(self; fcvtzs V(target).S4, V(a).S4),
            (Op::FloatToDouble(0), &[a]) => emit!(self; fcvtl V(target).D2, V(a).S2),
            (Op::FloatToDouble(_), &[a]) => emit!(self; fcvtl2 V(target).D2, V(a).S4),
            (Op::DoubleToFloat, &[lower, upper]) => {
                emit!(self; fcvtn V(spare).S2, V(lower).D2; fcvtn2 V(spare).S4, V(upper).D2);
                return spare;
            }
            (Op::HalfToFloat, &[a]) => emit!(self; xtn V(target).H4, V(a).S4; fcvtl V(target).S4, V(target).H4),
            (Op::FloatToHalf, &[a]) => {
                self.assembler.push_u32(FLOATS_TO_HALVES | u32::from(a) << 5 | u32::from(target));
                emit!(self; uxtl V(target).S4, V(target).H4);
            }
            (Op::Compare(op, base), &[a, b]) => self.compare(op, base, target, [a, b]),
            (Op::Select(_), &[mask, accept, reject]) if target == accept => {
                emit!(self; bif V(target).B16, V(reject).B16, V(mask).B16)
            }
            (Op::Select(_), &[mask, accept, reject]) => {
                let target = if target == mask { spare } else { target };
                self.move_vector(target, reject);
                emit!(self; bit V(target).B16, V(accept).B16, V(mask).B16);
                return target;
            }
            _ => unreachable!("NEON has no {op:?}"),
        }
        target
    }

    fn arithmetic(&mut self, op: BinaryOp, base: Base, target: u8, [a, b]: [u8; 2]) -> u8 {
        use BinaryOp::*;
        let spare = SPARE[0];
        match (op, base.is_floating()) {
            (Add, true) => lanewise!(self, base, fadd target, a, b),
            (Subtract, true) => lanewise!(self, base, fsub target, a, b),
            (Multiply, true) => lanewise!(self, base, fmul target, a, b),
            (Divide, true) => lanewise!(self, base, fdiv target, a, b),
            // NEON's own minimum treats NaN and the two zeros otherwise.
            (Min | Max, true) => {
                self.compare(Less, base, spare, if op == Min { [a, b] } else { [b, a] });
                emit!(self; bsl V(spare).B16, V(a).B16, V(b).B16);
                return spare;
            }
            (Add, false) => lanewise!(self, base, add target, a, b),
            (Subtract, false) => lanewise!(self, base, sub target, a, b),
            (Multiply, false) => emit!(self; mul V(target).S4, V(a).S4, V(b).S4),
            (Min, false) if base == Base::Int => emit!(self; smin V(target).S4, V(a).S4, V(b).S4),
            (Max, false) if base == Base::Int => emit!(self; smax V(target).S4, V(a).S4, V(b).S4),
            (Min, false) => emit!(self; umin V(target).S4, V(a).S4, V(b).S4),
            (Max, false) => emit!(self; umax V(target).S4, V(a).S4, V(b).S4),
            (And, _) => emit!(self; and V(target).B16, V(a).B16, V(b).B16),
            (Or, _) => emit!(self; orr V(target).B16, V(a).B16, V(b).B16),
            (Xor, _) => emit!(self; eor V(target).B16, V(a).B16, V(b).B16),
            (ShiftLeft, _) => lanewise!(self, base, ushl target, a, b),
            // That is a shift to the left by a negative count.
            (ShiftRight, _) => {
                lanewise!(self, base, neg spare, b);
                if base == Base::Int {
                    lanewise!(self, base, sshl target, a, spare)
                } else {
                    lanewise!(self, base, ushl target, a, spare)
                }
            }
            _ => unreachable!("NEON has no {op:?} of {base:?}"),
        }
        target
    }

    fn compare(&mut self, op: BinaryOp, base: Base, target: u8, [a, b]: [u8; 2]) {
        match (op, base.is_floating()) {
            (BinaryOp::Less, true) => lanewise!(self, base, fcmgt target, b, a),
            (BinaryOp::LessEqual, true) => lanewise!(self, base, fcmge target, b, a),
            (BinaryOp::Equal, true) => lanewise!(self, base, fcmeq target, a, b),
            (BinaryOp::NotEqual, true) => {
                self.compare(BinaryOp::Equal, base, target, [a, b]);
                emit!(self; mvn V(target).B16, V(target).B16);
            }
            (BinaryOp::Equal, false) => lanewise!(self, base, cmeq target, a, b),
            (BinaryOp::Greater, false) => lanewise!(self, base, cmgt target, a, b),
            _ => unreachable!("NEON has no {op:?} of {base:?}"),
        }
    }

    pub(super) fn store_vector(&mut self, memory: Memory, bytes: u8, args: &[Reg]) {
        let vector = self.vector_register(args[2], 0);
        let spare = SPARE[0];
        let Place(base, distance) = self.memory(memory, args, 4 * u32::from(bytes));
        match bytes {
            1 => {
                emit!(self; xtn V(spare).H4, V(vector).S4; xtn V(spare).B8, V(spare).H8; str S(spare), [X(base), distance])
            }
            2 => emit!(self; xtn V(spare).H4, V(vector).S4; str D(spare), [X(base), distance]),
            _ => emit!(self; str Q(vector), [X(base), distance]),
        }
    }
}
