//! The instructions on integer registers.

use cgis_ir::{Base, BinaryOp};
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::{Emitter, FRAME, IMMEDIATE_LIMIT, INTEGERS, Place, SCRATCH, emit};
use crate::allocate::Location;
use crate::lir::{Memory, Op, Reg};

/// Expands `$then!` with the name of the condition under which a comparison holds.
macro_rules! with_condition {
    ($then:ident, $op:expr, $base:expr) => {
        match ($op, $base == Base::Int) {
            (BinaryOp::Equal, _) => $then!(eq),
            (BinaryOp::NotEqual, _) => $then!(ne),
            (BinaryOp::Less, true) => $then!(lt),
            (BinaryOp::LessEqual, true) => $then!(le),
            (BinaryOp::Greater, true) => $then!(gt),
            (BinaryOp::GreaterEqual, true) => $then!(ge),
            (BinaryOp::Less, false) => $then!(lo),
            (BinaryOp::LessEqual, false) => $then!(ls),
            (BinaryOp::Greater, false) => $then!(hi),
            (BinaryOp::GreaterEqual, false) => $then!(hs),
            (op, _) => unreachable!("{op:?} is no comparison"),
        }
    };
}

impl Emitter<'_> {
    pub(super) fn set_constant(&mut self, target: u8, value: u32) {
        let low = value & 0xffff;
        let high = value >> 16;
        emit!(self; movz W(target), low);
        if high != 0 {
            emit!(self; movk W(target), high, LSL 16);
        }
    }

    /// An integer in its own register, or else in `scratch`.
    fn register_at(&mut self, location: Location, scratch: u8) -> u8 {
        match location {
            Location::Register(number) => return INTEGERS[usize::from(number)],
            Location::Frame => return FRAME,
            Location::Spilled(offset) => {
                let Place(base, distance) = self.in_frame(offset, 8);
                emit!(self; ldr X(scratch), [X(base), distance]);
            }
            Location::Immediate(value) => self.set_constant(scratch, value),
        }
        scratch
    }

    pub(super) fn integer_register(&mut self, reg: Reg, scratch: u8) -> u8 {
        self.register_at(self.location(reg), scratch)
    }

    fn target(location: Location) -> u8 {
        if let Location::Register(number) = location { INTEGERS[usize::from(number)] } else { SCRATCH[0] }
    }

    pub(super) fn copy_integer(&mut self, to: Location, from: Location) {
        let source = self.register_at(from, Self::target(to));
        self.set_integer(to, source);
    }

    fn set_integer(&mut self, to: Location, source: u8) {
        if let Location::Spilled(offset) = to {
            let Place(base, distance) = self.in_frame(offset, 8);
            emit!(self; str X(source), [X(base), distance]);
        } else if Self::target(to) != source {
            emit!(self; mov X(Self::target(to)), X(source));
        }
    }

    /// The value of an integer, if an instruction can hold it.
    fn small(&self, reg: Reg) -> Option<u32> {
        if let Location::Immediate(value @ ..IMMEDIATE_LIMIT) = self.location(reg) { Some(value) } else { None }
    }

    fn compare_integers(&mut self, args: &[Reg]) {
        let a = self.integer_register(args[0], SCRATCH[0]);
        if let Some(value) = self.small(args[1]) {
            return emit!(self; cmp WSP(a), value);
        }
        let b = self.integer_register(args[1], SCRATCH[1]);
        emit!(self; cmp W(a), W(b));
    }

    pub(super) fn branch(&mut self, op: BinaryOp, base: Base, label: DynamicLabel, args: &[Reg]) {
        self.compare_integers(args);
        macro_rules! jump {
            ($condition:ident) => { emit!(self; b.$condition =>label) };
        }
        with_condition!(jump, op, base);
    }

    pub(super) fn integer(&mut self, op: Op, result: Reg, args: &[Reg]) {
        let target = Self::target(self.location(result));
        let arg = |this: &mut Self, number: usize| this.integer_register(args[number], SCRATCH[number % 2]);
        match op {
            Op::Integer(op, base) => self.binary(op, base, target, args),
            Op::MultiplyHigh => {
                let (a, b) = (arg(self, 0), arg(self, 1));
                emit!(self; umull X(target), W(a), W(b); lsr X(target), X(target), 32);
            }
            Op::SelectInteger => {
                let condition = arg(self, 0);
                emit!(self; cmp WSP(condition), 0);
                let (accept, reject) = (arg(self, 1), arg(self, 2));
                emit!(self; csel W(target), W(accept), W(reject), ne);
            }
            Op::Clamp(last) => {
                let a = arg(self, 0);
                self.set_constant(SCRATCH[1], last);
                emit!(self; bic W(target), W(a), W(a), ASR 31; cmp W(target), W(SCRATCH[1]));
                emit!(self; csel W(target), W(target), W(SCRATCH[1]), lo);
            }
            Op::Address(memory) => {
                let Place(address, _) = self.memory(memory, args, 0);
                emit!(self; mov X(target), X(address));
            }
            Op::LoadInteger(memory, bytes) => {
                let Place(base, distance) = self.memory(memory, args, bytes.into());
                match bytes {
                    1 => emit!(self; ldrb W(target), [X(base), distance]),
                    2 => emit!(self; ldrh W(target), [X(base), distance]),
                    4 => emit!(self; ldr W(target), [X(base), distance]),
                    _ => emit!(self; ldr X(target), [X(base), distance]),
                }
            }
            Op::FirstLane(bytes) => {
                let vector = self.vector_register(args[0], 0);
                if bytes == 4 { emit!(self; fmov W(target), S(vector)) } else { emit!(self; fmov X(target), D(vector)) }
            }
            Op::AnyLane => {
                self.sum_lanes(target, args[0]);
                emit!(self; lsr W(target), W(target), 31);
            }
            Op::CountLanes => {
                self.sum_lanes(target, args[0]);
                emit!(self; neg W(target), W(target));
            }
            _ => unreachable!("{op:?} gives no integer"),
        }
        self.set_integer(self.location(result), target);
    }

    fn binary(&mut self, op: BinaryOp, base: Base, target: u8, args: &[Reg]) {
        use BinaryOp::*;
        if op.is_comparison() {
            self.compare_integers(args);
            macro_rules! set {
                ($condition:ident) => { emit!(self; cset W(target), $condition) };
            }
            return with_condition!(set, op, base);
        }
        let a = self.integer_register(args[0], SCRATCH[0]);
        match (op, self.small(args[1])) {
            (Add, Some(value)) => return emit!(self; add WSP(target), WSP(a), value),
            (Subtract, Some(value)) => return emit!(self; sub WSP(target), WSP(a), value),
            _ => {}
        }
        let b = self.integer_register(args[1], SCRATCH[1]);
        match op {
            Add => emit!(self; add W(target), W(a), W(b)),
            Subtract => emit!(self; sub W(target), W(a), W(b)),
            Multiply => emit!(self; mul W(target), W(a), W(b)),
            And => emit!(self; and W(target), W(a), W(b)),
            Or => emit!(self; orr W(target), W(a), W(b)),
            Xor => emit!(self; eor W(target), W(a), W(b)),
            ShiftLeft => emit!(self; lslv W(target), W(a), W(b)),
            ShiftRight if base == Base::Int => emit!(self; asrv W(target), W(a), W(b)),
            ShiftRight => emit!(self; lsrv W(target), W(a), W(b)),
            Min | Max => {
                macro_rules! choose {
                    ($condition:ident) => { emit!(self; cmp W(a), W(b); csel W(target), W(a), W(b), $condition) };
                }
                with_condition!(choose, if op == Min { Less } else { Greater }, base);
            }
            _ => unreachable!("integer registers have no {op:?}"),
        }
    }

    pub(super) fn store_integer(&mut self, memory: Memory, bytes: u8, args: &[Reg]) {
        // A spilled value may need the register for addresses, so the address moves out of that.
        let Place(mut base, distance) = self.memory(memory, args, bytes.into());
        if matches!(self.location(args[2]), Location::Spilled(_)) {
            emit!(self; mov X(SCRATCH[0]), X(base));
            base = SCRATCH[0];
        }
        let value = self.integer_register(args[2], SCRATCH[1]);
        match bytes {
            1 => emit!(self; strb W(value), [X(base), distance]),
            2 => emit!(self; strh W(value), [X(base), distance]),
            4 => emit!(self; str W(value), [X(base), distance]),
            _ => emit!(self; str X(value), [X(base), distance]),
        }
    }
}
