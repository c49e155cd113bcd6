//! The instructions on vectors and masks. Most have a form for AVX2 (VEX), and one for AVX-512 (EVEX).

use cgis_ir::{Base, BinaryOp};
use iced_x86::{Code, MemoryOperand, Register};

use super::opcodes;
use super::{Emitter, Operand, SCRATCH, emit, in_frame, instruction};
use crate::allocate::Location;
use crate::lir::{Memory, Op, Reg};

/// The mask register that any instruction may use for a moment. `k0` can serve too, but cannot mask an instruction.
const SCRATCH_MASK: Register = Register::K7;
/// The constants of `vroundps` for rounding down, and of `vcvtps2ph` for rounding to the nearest.
const ROUND_DOWN: i32 = 9;
const ROUND_TO_NEAREST: i32 = 0;

impl Emitter<'_> {
    pub(super) fn pick(&self, vex: Code, evex: Code) -> Code {
        if self.is_avx512() { evex } else { vex }
    }

    fn whole(&self, number: usize) -> Register {
        (if self.is_avx512() { Register::ZMM0 } else { Register::YMM0 }) + number as u32
    }

    fn number(&self, register: Register) -> u32 {
        register as u32 - self.whole(0) as u32
    }

    /// The lower half of a vector register.
    fn half(&self, register: Register) -> Register {
        (if self.is_avx512() { Register::YMM0 } else { Register::XMM0 }) + self.number(register)
    }

    /// Its lowest 128 bits.
    fn xmm(&self, register: Register) -> Register {
        Register::XMM0 + self.number(register)
    }

    pub(super) fn low_part(&mut self, reg: Reg) -> Register {
        let register = self.vector_register(reg, 0);
        self.xmm(register)
    }

    fn scratch(&self, number: usize) -> Register {
        self.whole(self.function.isa.vector_registers() + number)
    }

    fn operand_at(&self, location: Location) -> Operand {
        match location {
            Location::Register(number) => self.whole(number.into()).into(),
            Location::Spilled(offset) => in_frame(offset).into(),
            Location::Immediate(_) | Location::Frame => unreachable!("{location:?} is an integer"),
        }
    }

    fn vector_operand(&self, reg: Reg) -> Operand {
        self.operand_at(self.location(reg))
    }

    fn move_vector(&mut self, to: Operand, from: Operand) {
        match (to, from) {
            (Operand::Register(to), Operand::Register(from)) if to == from => {}
            (Operand::Register(_), _) => emit!(self, self.either(opcodes::LOAD), to, from),
            (_, Operand::Register(_)) => emit!(self, self.either(opcodes::STORE), to, from),
            _ => {
                self.move_vector(self.scratch(0).into(), from);
                self.move_vector(to, self.scratch(0).into());
            }
        }
    }

    fn either(&self, [vex, evex]: opcodes::Forms) -> Code {
        self.pick(vex, evex)
    }

    pub(super) fn copy_vector(&mut self, to: Location, from: Location) {
        self.move_vector(self.operand_at(to), self.operand_at(from));
    }

    /// A vector in its own register, or else in the scratch register with this number.
    fn vector_register(&mut self, reg: Reg, scratch: usize) -> Register {
        if let Operand::Register(own) = self.vector_operand(reg) {
            return own;
        }
        self.move_vector(self.scratch(scratch).into(), self.vector_operand(reg));
        self.scratch(scratch)
    }

    fn emit_masked(&mut self, mask: Register, code: Code, operands: &[Operand]) {
        let mut instruction = instruction(code, operands);
        instruction.set_op_mask(mask);
        self.encode(&instruction);
    }

    pub(super) fn vector(&mut self, op: Op, result: Reg, args: &[Reg]) {
        let own = self.vector_operand(result);
        let target = if let Operand::Register(own) = own { own } else { self.scratch(0) };
        let built = self.build_vector(op, target, args);
        self.move_vector(own, built.into());
    }

    /// Computes a vector, in `target` if it can, and returns where it is.
    fn build_vector(&mut self, op: Op, target: Register, args: &[Reg]) -> Register {
        use Code::*;
        let last = args.last().map(|&arg| self.location(arg));
        let last = |this: &Self| this.operand_at(last.expect("the operation has an argument"));
        match op {
            Op::Broadcast if self.is_avx512() => {
                emit!(self, EVEX_Vpbroadcastd_zmm_k1z_r32, target, self.word_register(args[0], SCRATCH[0]))
            }
            Op::Broadcast => {
                emit!(self, VEX_Vmovd_xmm_rm32, self.xmm(target), self.word_register(args[0], SCRATCH[0]));
                emit!(self, VEX_Vpbroadcastd_ymm_xmmm32, target, self.xmm(target));
            }
            Op::LoadBroadcast(memory, _) | Op::LoadVector(memory, _) => {
                emit!(self, self.either(opcodes::of(op)), target, self.memory(memory, args));
            }
            Op::Gather => return self.gather(target, args),
            Op::Permute => emit!(
                self,
                self.either(opcodes::of(op)),
                target,
                self.vector_register(args[1], 1),
                self.vector_operand(args[0])
            ),
            Op::PermuteTwo | Op::MultiplyAdd => return self.overwriting(op, target, args),
            Op::Blend(bits) => {
                let reject = self.vector_register(args[1], 1);
                emit!(
                    self,
                    VEX_Vpblendd_ymm_ymm_ymmm256_imm8,
                    target,
                    reject,
                    self.vector_operand(args[0]),
                    i32::from(bits)
                );
            }
            Op::Vector(..) | Op::MultiplyLowWords => {
                emit!(self, self.either(opcodes::of(op)), target, self.vector_register(args[0], 1), last(self));
            }
            Op::Shift(.., count) => {
                emit!(self, self.either(opcodes::of(op)), target, self.vector_register(args[0], 1), i32::from(count))
            }
            Op::SquareRoot(_) | Op::IntToFloat | Op::FloatToInt => {
                emit!(self, self.either(opcodes::of(op)), target, last(self))
            }
            Op::Floor(_) => emit!(self, self.either(opcodes::of(op)), target, last(self), ROUND_DOWN),
            Op::FloatToDouble(half) => {
                let mut floats = self.vector_register(args[0], 1);
                if half == 1 {
                    emit!(self, self.either(opcodes::EXTRACT_HALF), self.half(self.scratch(1)), floats, 1);
                    floats = self.scratch(1);
                }
                emit!(self, self.either(opcodes::of(op)), target, self.half(floats));
            }
            Op::DoubleToFloat => {
                let code = self.either(opcodes::of(op));
                let upper = self.half(self.scratch(1));
                emit!(self, code, upper, last(self));
                emit!(self, code, self.half(target), self.vector_operand(args[0]));
                emit!(self, self.either(opcodes::INSERT_HALF), target, target, upper, 1);
            }
            Op::HalfToFloat => {
                let cells = self.vector_register(args[0], 1);
                emit!(self, self.either(opcodes::of(op)), target, self.packed(cells, 2));
            }
            Op::FloatToHalf => {
                emit!(
                    self,
                    self.either(opcodes::of(op)),
                    self.half(target),
                    self.vector_register(args[0], 1),
                    ROUND_TO_NEAREST
                );
                emit!(self, self.either(opcodes::WIDEN_SHORTS), target, self.half(target));
            }
            Op::Compare(comparison, base) => self.compare(comparison, base, target, args),
            Op::Select(_) if self.is_avx512() => {
                let mask = self.mask_register(args[0], SCRATCH_MASK);
                let reject = self.vector_register(args[2], 1);
                self.emit_masked(
                    mask,
                    self.either(opcodes::of(op)),
                    &[target.into(), reject.into(), self.vector_operand(args[1])],
                );
            }
            Op::Select(_) => {
                let (mask, reject) = (self.vector_register(args[0], 1), self.vector_register(args[2], 2));
                emit!(self, self.either(opcodes::of(op)), target, reject, self.vector_operand(args[1]), mask);
            }
            _ => unreachable!("{op:?} gives no vector"),
        }
        target
    }

    /// An operation of three vectors, whose instructions overwrite the first or the last.
    fn overwriting(&mut self, op: Op, target: Register, args: &[Reg]) -> Register {
        use Code::*;
        let is_in_target =
            |this: &Self, arg: Reg| matches!(this.vector_operand(arg), Operand::Register(own) if own == target);
        let [a, b, c] = [args[0], args[1], args[2]];
        let (a, b) = if op == Op::MultiplyAdd && is_in_target(self, b) { (b, a) } else { (a, b) };
        let (forms, [first, second, third]) = match (op, is_in_target(self, c)) {
            (Op::PermuteTwo, true) => ([INVALID, EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32], [c, a, b]),
            (Op::PermuteTwo, false) => ([INVALID, EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32], [a, c, b]),
            (_, true) => ([VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er], [c, a, b]),
            (_, false) => ([VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er], [a, b, c]),
        };
        let is_free = is_in_target(self, first) || !(is_in_target(self, second) || is_in_target(self, third));
        let target = if is_free { target } else { self.scratch(0) };
        self.move_vector(target.into(), self.vector_operand(first));
        emit!(self, self.either(forms), target, self.vector_register(second, 1), self.vector_operand(third));
        target
    }

    fn gather(&mut self, target: Register, args: &[Reg]) -> Register {
        let base = self.address_register(args[0], SCRATCH[0]);
        let indices = self.vector_register(args[1], 1);
        let target = if target == indices { self.scratch(0) } else { target };
        let words = MemoryOperand::with_base_index_scale(base, indices, 4);
        // Otherwise the gather would wait for the register's old value.
        emit!(self, self.either(opcodes::of(Op::Vector(BinaryOp::Xor, Base::Uint))), target, target, target);
        if self.is_avx512() {
            emit!(self, Code::VEX_Kxnorw_kr_kr_kr, SCRATCH_MASK, Register::K0, Register::K0);
            self.emit_masked(SCRATCH_MASK, Code::EVEX_Vpgatherdd_zmm_k1_vm32z, &[target.into(), words.into()]);
        } else {
            let all = self.scratch(2);
            emit!(self, Code::VEX_Vpcmpeqd_ymm_ymm_ymmm256, all, all, all);
            emit!(self, Code::VEX_Vpgatherdd_ymm_vm32y_ymm, target, words, all);
        }
        target
    }

    pub(super) fn scatter(&mut self, args: &[Reg]) {
        let base = self.address_register(args[0], SCRATCH[0]);
        let indices = self.vector_register(args[1], 1);
        let words = self.vector_register(args[2], 0);
        let mask = self.mask_register(args[3], SCRATCH_MASK);
        // The instruction clears its mask.
        emit!(self, Code::VEX_Kmovw_kr_km16, SCRATCH_MASK, mask);
        let places = MemoryOperand::with_base_index_scale(base, indices, 4);
        self.emit_masked(SCRATCH_MASK, Code::EVEX_Vpscatterdd_vm32z_k1_zmm, &[places.into(), words.into()]);
    }

    /// Brings lanes that fit in 1 or 2 bytes side by side, at the low end of a scratch register.
    fn packed(&mut self, cells: Register, bytes: u8) -> Register {
        let whole = self.scratch(2);
        let packed = self.half(self.scratch(2));
        if self.is_avx512() {
            emit!(self, Code::EVEX_Vpmovdw_ymmm256_k1z_zmm, packed, cells);
            return packed;
        }
        emit!(self, Code::VEX_Vextracti128_xmmm128_ymm_imm8, self.xmm(whole), cells, 1);
        emit!(self, Code::VEX_Vpackusdw_xmm_xmm_xmmm128, packed, self.xmm(cells), packed);
        if bytes == 1 {
            emit!(self, Code::VEX_Vpackuswb_xmm_xmm_xmmm128, packed, packed, packed);
        }
        packed
    }

    /// A mask follows the vector if only some lanes are stored.
    pub(super) fn store_vector(&mut self, memory: Memory, bytes: u8, args: &[Reg]) {
        use Code::*;
        let place = self.memory(memory, args);
        let vector = self.vector_register(args[2], 0);
        match (self.is_avx512(), bytes, args.get(3)) {
            (true, _, mask) => {
                let narrowing = if bytes == 1 { EVEX_Vpmovdb_xmmm128_k1z_zmm } else { EVEX_Vpmovdw_ymmm256_k1z_zmm };
                let mask = mask.map_or(Register::None, |&mask| self.mask_register(mask, SCRATCH_MASK));
                self.emit_masked(
                    mask,
                    if bytes == 4 { self.either(opcodes::STORE) } else { narrowing },
                    &[place.into(), vector.into()],
                );
            }
            (false, _, Some(&mask)) => {
                emit!(self, VEX_Vpmaskmovd_m256_ymm_ymm, place, self.vector_register(mask, 1), vector)
            }
            (false, 4, None) => self.move_vector(place.into(), vector.into()),
            (false, 2, None) => emit!(self, VEX_Vmovdqu_xmmm128_xmm, place, self.packed(vector, bytes)),
            (false, _, None) => emit!(self, VEX_Vmovq_xmmm64_xmm, place, self.packed(vector, bytes)),
        }
    }

    /// Sets a mask register with AVX-512, and else a vector.
    fn compare(&mut self, op: BinaryOp, base: Base, target: Register, args: &[Reg]) {
        let code = self.either(opcodes::of(Op::Compare(op, base)));
        let left = self.vector_register(args[0], 1);
        if base.is_floating() || self.is_avx512() {
            emit!(self, code, target, left, self.vector_operand(args[1]), opcodes::predicate(op));
        } else {
            emit!(self, code, target, left, self.vector_operand(args[1]));
        }
    }

    fn mask_at(&mut self, location: Location, scratch: Register) -> Register {
        match location {
            Location::Register(number) => Register::K1 + u32::from(number),
            Location::Spilled(offset) => {
                emit!(self, Code::VEX_Kmovw_kr_km16, scratch, in_frame(offset));
                scratch
            }
            Location::Immediate(_) | Location::Frame => unreachable!("{location:?} is an integer"),
        }
    }

    fn mask_register(&mut self, reg: Reg, scratch: Register) -> Register {
        self.mask_at(self.location(reg), scratch)
    }

    fn mask_target(location: Location) -> Register {
        if let Location::Register(number) = location { Register::K1 + u32::from(number) } else { SCRATCH_MASK }
    }

    fn set_mask(&mut self, to: Location, source: Register) {
        match to {
            Location::Spilled(offset) => emit!(self, Code::VEX_Kmovw_m16_kr, in_frame(offset), source),
            _ if Self::mask_target(to) == source => {}
            _ => emit!(self, Code::VEX_Kmovw_kr_km16, Self::mask_target(to), source),
        }
    }

    pub(super) fn copy_mask(&mut self, to: Location, from: Location) {
        let source = self.mask_at(from, Self::mask_target(to));
        self.set_mask(to, source);
    }

    pub(super) fn mask(&mut self, op: Op, result: Reg, args: &[Reg]) {
        use Code::*;
        let target = Self::mask_target(self.location(result));
        let mask = |this: &mut Self, arg: usize| this.mask_register(args[arg], [SCRATCH_MASK, Register::K0][arg]);
        match op {
            Op::Compare(op, base) => self.compare(op, base, target, args),
            Op::Mask(BinaryOp::And) => emit!(self, VEX_Kandw_kr_kr_kr, target, mask(self, 0), mask(self, 1)),
            Op::Mask(BinaryOp::Or) => emit!(self, VEX_Korw_kr_kr_kr, target, mask(self, 0), mask(self, 1)),
            Op::Mask(BinaryOp::Xor) => emit!(self, VEX_Kxorw_kr_kr_kr, target, mask(self, 0), mask(self, 1)),
            Op::MaskNot => emit!(self, VEX_Knotw_kr_kr, target, mask(self, 0)),
            Op::JoinMasks => emit!(self, VEX_Kunpckbw_kr_kr_kr, target, mask(self, 1), mask(self, 0)),
            Op::UpperMask => emit!(self, VEX_Kshiftrw_kr_kr_imm8, target, mask(self, 0), 8),
            _ => unreachable!("{op:?} gives no mask"),
        }
        self.set_mask(self.location(result), target);
    }

    /// Clears the zero flag if a mask holds in any lane.
    pub(super) fn test_lanes(&mut self, mask: Reg) {
        let register =
            if self.is_avx512() { self.mask_register(mask, SCRATCH_MASK) } else { self.vector_register(mask, 0) };
        emit!(self, self.pick(Code::VEX_Vtestps_ymm_ymmm256, Code::VEX_Kortestw_kr_kr), register, register);
    }

    /// Sets a bit of `target` for each lane in which a mask holds.
    pub(super) fn lane_bits(&mut self, target: Register, mask: Reg) {
        let register =
            if self.is_avx512() { self.mask_register(mask, SCRATCH_MASK) } else { self.vector_register(mask, 0) };
        emit!(self, self.pick(Code::VEX_Vmovmskps_r32_ymm, Code::VEX_Kmovw_r32_kr), target, register);
    }
}
