//! The instructions on integer registers.

use cgis_ir::{Base, BinaryOp};
use iced_x86::{Code, Register};

use super::{Emitter, FRAME, INTEGERS, Operand, SCRATCH, emit, in_frame};
use crate::allocate::Location;
use crate::lir::{Label, Memory, Op, Reg};

/// The low 32 bits of a register.
fn dword(register: Register) -> Register {
    Register::EAX + (register as u32 - Register::RAX as u32)
}

/// The instructions that jump, and that set a byte, if a comparison holds.
fn condition(op: BinaryOp, base: Base) -> (Code, Code) {
    use Code::*;
    match (op, base == Base::Int) {
        (BinaryOp::Equal, _) => (Je_rel32_64, Sete_rm8),
        (BinaryOp::NotEqual, _) => (Jne_rel32_64, Setne_rm8),
        (BinaryOp::Less, true) => (Jl_rel32_64, Setl_rm8),
        (BinaryOp::LessEqual, true) => (Jle_rel32_64, Setle_rm8),
        (BinaryOp::Greater, true) => (Jg_rel32_64, Setg_rm8),
        (BinaryOp::GreaterEqual, true) => (Jge_rel32_64, Setge_rm8),
        (BinaryOp::Less, false) => (Jb_rel32_64, Setb_rm8),
        (BinaryOp::LessEqual, false) => (Jbe_rel32_64, Setbe_rm8),
        (BinaryOp::Greater, false) => (Ja_rel32_64, Seta_rm8),
        (BinaryOp::GreaterEqual, false) => (Jae_rel32_64, Setae_rm8),
        _ => unreachable!("{op:?} is no comparison"),
    }
}

impl Emitter<'_> {
    /// All 64 bits of an integer, in its own register or else in `scratch`.
    fn whole_register(&mut self, location: Location, scratch: Register) -> Register {
        match location {
            Location::Register(number) => return INTEGERS[usize::from(number)],
            Location::Frame => return FRAME,
            Location::Spilled(offset) => emit!(self, Code::Mov_r64_rm64, scratch, in_frame(offset)),
            Location::Immediate(value) => emit!(self, Code::Mov_r32_imm32, dword(scratch), value.cast_signed()),
        }
        scratch
    }

    pub(super) fn address_register(&mut self, reg: Reg, scratch: Register) -> Register {
        self.whole_register(self.location(reg), scratch)
    }

    /// The same for its low 32 bits.
    pub(super) fn word_register(&mut self, reg: Reg, scratch: Register) -> Register {
        dword(self.address_register(reg, scratch))
    }

    pub(super) fn copy_integer(&mut self, to: Location, from: Location) {
        let target = if let Location::Register(number) = to { INTEGERS[usize::from(number)] } else { SCRATCH[0] };
        let source = self.whole_register(from, target);
        self.set_integer(to, source);
    }

    fn set_integer(&mut self, to: Location, source: Register) {
        match to {
            Location::Register(number) if INTEGERS[usize::from(number)] == source => {}
            Location::Register(number) => emit!(self, Code::Mov_r64_rm64, INTEGERS[usize::from(number)], source),
            Location::Spilled(offset) => emit!(self, Code::Mov_rm64_r64, in_frame(offset), source),
            Location::Immediate(_) | Location::Frame => unreachable!("nothing sets {to:?}"),
        }
    }

    /// Puts an integer into `target`.
    fn load_word(&mut self, target: Register, reg: Reg) {
        let source = self.address_register(reg, target);
        if source != target {
            emit!(self, Code::Mov_r32_rm32, dword(target), dword(source));
        }
    }

    /// An instruction of two operands, in its form for a register or memory, or in that for a constant.
    fn apply(&mut self, [general, constant]: [Code; 2], target: Register, reg: Reg) {
        match self.location(reg) {
            Location::Immediate(value) => emit!(self, constant, target, value.cast_signed()),
            Location::Spilled(offset) => emit!(self, general, target, in_frame(offset)),
            Location::Register(_) | Location::Frame => {
                emit!(self, general, target, self.word_register(reg, SCRATCH[1]))
            }
        }
    }

    fn compare_integers(&mut self, args: &[Reg]) {
        let left = self.word_register(args[0], SCRATCH[0]);
        self.apply([Code::Cmp_r32_rm32, Code::Cmp_rm32_imm32], left, args[1]);
    }

    pub(super) fn branch(&mut self, op: BinaryOp, base: Base, label: Label, args: &[Reg]) {
        self.compare_integers(args);
        self.jump(condition(op, base).0, label);
    }

    pub(super) fn integer(&mut self, op: Op, result: Reg, args: &[Reg]) {
        // The result is built from the first argument, and so must not overwrite another.
        let location = self.location(result);
        let is_read_later = args.iter().skip(1).any(|&arg| self.location(arg) == location);
        let own = if let Location::Register(number) = location { INTEGERS[usize::from(number)] } else { SCRATCH[0] };
        let is_built = matches!(op, Op::Integer(..) | Op::MultiplyHigh | Op::SelectInteger);
        let target = if is_built && is_read_later { SCRATCH[0] } else { own };
        match op {
            Op::Integer(op, base) => self.binary(op, base, target, args),
            Op::MultiplyHigh => {
                self.load_word(target, args[0]);
                emit!(self, Code::Imul_r64_rm64, target, self.address_register(args[1], SCRATCH[1]));
                emit!(self, Code::Shr_rm64_imm8, target, 32);
            }
            Op::SelectInteger => {
                let condition = self.word_register(args[0], SCRATCH[1]);
                emit!(self, Code::Test_rm32_r32, condition, condition);
                self.load_word(target, args[2]);
                emit!(self, Code::Cmovne_r32_rm32, dword(target), self.word_register(args[1], SCRATCH[1]));
            }
            Op::Clamp(last) => {
                let labels = [self.new_label(), self.new_label()];
                self.load_word(target, args[0]);
                emit!(self, Code::Cmp_rm32_imm32, dword(target), last.cast_signed());
                self.jump(Code::Ja_rel32_64, labels[0]);
                self.place(labels[1]);
                self.clamps.push((labels, dword(target), last));
            }
            Op::Address(memory) => emit!(self, Code::Lea_r64_m, target, self.memory(memory, args)),
            Op::LoadInteger(memory, bytes) => {
                let (code, target) = match bytes {
                    1 => (Code::Movzx_r32_rm8, dword(target)),
                    2 => (Code::Movzx_r32_rm16, dword(target)),
                    4 => (Code::Mov_r32_rm32, dword(target)),
                    _ => (Code::Mov_r64_rm64, target),
                };
                emit!(self, code, target, self.memory(memory, args));
            }
            Op::FirstLane(4) => emit!(
                self,
                self.pick(Code::VEX_Vmovd_rm32_xmm, Code::EVEX_Vmovd_rm32_xmm),
                dword(target),
                self.low_part(args[0])
            ),
            Op::FirstLane(_) => emit!(
                self,
                self.pick(Code::VEX_Vmovq_rm64_xmm, Code::EVEX_Vmovq_rm64_xmm),
                target,
                self.low_part(args[0])
            ),
            Op::AnyLane => {
                self.test_lanes(args[0]);
                self.set_if(Code::Setne_rm8, target);
            }
            Op::CountLanes => {
                self.lane_bits(dword(target), args[0]);
                emit!(self, Code::Popcnt_r32_rm32, dword(target), dword(target));
            }
            _ => unreachable!("{op:?} gives no integer"),
        }
        self.set_integer(location, target);
    }

    /// Sets `target` to 1 or 0 from the flags.
    fn set_if(&mut self, code: Code, target: Register) {
        emit!(self, code, Register::CL);
        emit!(self, Code::Movzx_r32_rm8, dword(target), Register::CL);
    }

    fn binary(&mut self, op: BinaryOp, base: Base, whole: Register, args: &[Reg]) {
        use {BinaryOp::*, Code::*};
        if op.is_comparison() {
            self.compare_integers(args);
            return self.set_if(condition(op, base).1, whole);
        }
        let target = dword(whole);
        let is_signed = base == Base::Int;
        self.load_word(whole, args[0]);
        match (op, self.location(args[1])) {
            (Add, _) => self.apply([Add_r32_rm32, Add_rm32_imm32], target, args[1]),
            (Subtract, _) => self.apply([Sub_r32_rm32, Sub_rm32_imm32], target, args[1]),
            (And, _) => self.apply([And_r32_rm32, And_rm32_imm32], target, args[1]),
            (Or, _) => self.apply([Or_r32_rm32, Or_rm32_imm32], target, args[1]),
            (Xor, _) => self.apply([Xor_r32_rm32, Xor_rm32_imm32], target, args[1]),
            (Multiply, Location::Immediate(power)) if power.is_power_of_two() => {
                emit!(self, Shl_rm32_imm8, target, power.trailing_zeros().cast_signed());
            }
            (Multiply, Location::Immediate(factor)) => {
                emit!(self, Imul_r32_rm32_imm32, target, target, factor.cast_signed())
            }
            (Multiply, _) => emit!(self, Imul_r32_rm32, target, self.word_register(args[1], SCRATCH[1])),
            (ShiftLeft | ShiftRight, Location::Immediate(count)) => {
                let code = if op == ShiftLeft {
                    Shl_rm32_imm8
                } else if is_signed {
                    Sar_rm32_imm8
                } else {
                    Shr_rm32_imm8
                };
                emit!(self, code, target, (count % u32::BITS).cast_signed());
            }
            (ShiftLeft | ShiftRight, _) => {
                let right = if is_signed { VEX_Sarx_r32_rm32_r32 } else { VEX_Shrx_r32_rm32_r32 };
                let code = if op == ShiftLeft { VEX_Shlx_r32_rm32_r32 } else { right };
                emit!(self, code, target, target, self.word_register(args[1], SCRATCH[1]));
            }
            (Min | Max, _) => {
                let other: Operand = self.word_register(args[1], SCRATCH[1]).into();
                let codes =
                    if is_signed { [Cmovge_r32_rm32, Cmovl_r32_rm32] } else { [Cmovae_r32_rm32, Cmovb_r32_rm32] };
                emit!(self, Cmp_r32_rm32, target, other);
                emit!(self, codes[usize::from(op == Max)], target, other);
            }
            _ => unreachable!("integer registers have no {op:?}"),
        }
    }

    /// A number outside the range becomes 0 if it is negative, and else the greatest.
    pub(super) fn finish_clamps(&mut self) {
        for ([start, end], register, last) in std::mem::take(&mut self.clamps) {
            self.place(start);
            emit!(self, Code::Sar_rm32_imm8, register, 31);
            emit!(self, Code::Not_rm32, register);
            emit!(self, Code::And_rm32_imm32, register, last.cast_signed());
            self.jump(Code::Jmp_rel32_64, end);
        }
    }

    pub(super) fn store_integer(&mut self, memory: Memory, bytes: u8, args: &[Reg]) {
        let place = self.memory(memory, args);
        if bytes >= 4 {
            let value = self.address_register(args[2], SCRATCH[1]);
            let (code, value) =
                if bytes == 4 { (Code::Mov_rm32_r32, dword(value)) } else { (Code::Mov_rm64_r64, value) };
            return emit!(self, code, place, value);
        }
        self.load_word(SCRATCH[1], args[2]);
        let (code, value) =
            if bytes == 1 { (Code::Mov_rm8_r8, Register::CL) } else { (Code::Mov_rm16_r16, Register::CX) };
        emit!(self, code, place, value);
    }
}
