//! Operations on integer registers, and what is known of their values.
//!
//! The ranges decide which accesses need no clamping. They follow from the definitions here, from the loops over the
//! positions, and from the optimiser's ranges of loop counters.

use cgis_ir::{Base, BinaryOp, scalar};
use cgis_opt::analysis::Range;

use super::{Builder, Class, Memory, Op, Place, Reg, ZERO};
use crate::frame::Pointer;

/// The range of `op` on integers with these ranges, all as `int`s. The operation itself takes them as `base`.
pub(crate) fn range_of(op: BinaryOp, base: Base, a: Range, b: Range) -> Range {
    let ignores_signs = matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::And);
    let is_known = ignores_signs || base == Base::Int || (a.low >= 0 && b.low >= 0);
    if op.is_comparison() {
        return match a.compare(op, b) {
            Some(holds) if is_known => Range { low: holds.into(), high: holds.into() },
            Some(_) | None => Range { low: 0, high: 1 },
        };
    }
    let range = if is_known { a.binary(op, b) } else { None };
    range.map_or(Range::of_type(Base::Int), |range| range.wrapped(Base::Int))
}

impl Builder {
    pub(crate) fn immediate(&mut self, value: u32) -> Reg {
        if let Some(&known) = self.immediates.get(&value) {
            return known;
        }
        let reg = self.new_register(Class::Integer, 0);
        let number = value.cast_signed().into();
        self.registers[reg.0 as usize].register.immediate = Some(value);
        self.assume(reg, Range { low: number, high: number });
        self.immediates.insert(value, reg);
        reg
    }

    /// The value of an integer constant.
    pub(crate) fn value(&self, reg: Reg) -> Option<u32> {
        self.info(reg).register.immediate
    }

    pub(crate) fn range(&self, reg: Reg) -> Range {
        self.info(reg).range
    }

    /// Gives an integer a range, which must hold in all code that is built with it from now on.
    pub(crate) fn assume(&mut self, reg: Reg, range: Range) {
        self.registers[reg.0 as usize].range = range.wrapped(Base::Int);
    }

    pub(crate) fn integer(&mut self, op: BinaryOp, base: Base, a: Reg, b: Reg) -> Reg {
        use BinaryOp::*;
        match (self.value(a), op, self.value(b)) {
            (Some(a), _, Some(b)) => return self.immediate(scalar::binary(op, base, a.into(), b.into()) as u32),
            (Some(_), _, None) => {
                if let Some(swapped) = op.swapped() {
                    return self.integer(swapped, base, b, a);
                }
            }
            (_, Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, Some(0)) | (_, Multiply, Some(1)) => return a,
            (_, Multiply | And, Some(0)) => return ZERO,
            _ => {}
        }
        let range = range_of(op, base, self.range(a), self.range(b));
        if range.low == range.high {
            return self.immediate(range.low as u32);
        }
        let has_sign = matches!(op, Min | Max | ShiftRight) || op.is_comparison();
        let result = self.pure(Op::Integer(op, if has_sign { base } else { Base::Int }), Class::Integer, &[a, b]);
        // A shared result may have been computed where less was known of its arguments. It has the same value here.
        self.assume(result, range);
        result
    }

    pub(crate) fn integer_with(&mut self, op: BinaryOp, base: Base, a: Reg, value: u32) -> Reg {
        let constant = self.immediate(value);
        self.integer(op, base, a, constant)
    }

    /// The number from 0 to `last` that is nearest to an `int`.
    pub(crate) fn clamp_integer(&mut self, a: Reg, last: u32) -> Reg {
        let inside = Range { low: 0, high: last.into() };
        if let Some(value) = self.value(a) {
            return self.immediate(value.cast_signed().clamp(0, last.cast_signed()).cast_unsigned());
        }
        if inside.contains(self.range(a)) {
            return a;
        }
        let result = self.pure(Op::Clamp(last), Class::Integer, &[a]);
        self.assume(result, inside);
        result
    }

    /// An address that Rust provides.
    pub(crate) fn pointer(&mut self, pointer: Pointer) -> Reg {
        let Place { pointer, index, memory } = Place::in_frame(self.frame.pointer(pointer));
        self.pure(Op::LoadInteger(memory, size_of::<usize>() as u8), Class::Integer, &[pointer, index])
    }

    pub(crate) fn address(&mut self, place: Place) -> Reg {
        if (place.index, place.memory.displacement) == (ZERO, 0) {
            return place.pointer;
        }
        self.pure(Op::Address(place.memory), Class::Integer, &[place.pointer, place.index])
    }

    /// Adds a `uint` to a tally of 64 bits.
    pub(crate) fn tally(&mut self, tally: Reg, amount: Reg) -> Reg {
        self.address(Place { pointer: tally, index: amount, memory: Memory { scale: 1, displacement: 0 } })
    }

    /// An integer of so many bytes, as it is at this point.
    pub(crate) fn load_integer(&mut self, place: Place, bytes: u8) -> Reg {
        self.ordered(Op::LoadInteger(place.memory, bytes), Class::Integer, &[place.pointer, place.index])
    }

    pub(crate) fn store_integer(&mut self, place: Place, bytes: u8, value: Reg) {
        self.effect(Op::StoreInteger(place.memory, bytes), &[place.pointer, place.index, value]);
    }
}
