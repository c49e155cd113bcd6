//! Operations on vectors and masks. They hide whether the processor has mask registers, and which comparisons it lacks.

use cgis_ir::{Base, BinaryOp, Bits};

use super::{Builder, Class, Op, Place, Reg};
use crate::isa::MAX_LANES;

impl Builder {
    /// The constant with a word for each lane.
    pub(crate) fn constant(&mut self, word: impl Fn(usize) -> u32) -> Reg {
        let count = self.isa.lanes();
        let words: [u32; MAX_LANES] = std::array::from_fn(|lane| word(lane % count));
        let offset = self.frame.constant(&words[..count]);
        let reg = self.pure(Op::Constant(offset), Class::Vector, &[]);
        self.constants.insert(reg, words);
        reg
    }

    /// The constant with one number of type `base` in all lanes.
    pub(crate) fn splat(&mut self, base: Base, bits: Bits) -> Reg {
        let high = if base.is_64_bit() { bits >> u32::BITS } else { bits };
        self.constant(|lane| if lane % 2 == 0 { bits as u32 } else { high as u32 })
    }

    pub(crate) fn float(&mut self, number: f32) -> Reg {
        self.splat(Base::Float, number.to_bits().into())
    }

    /// The number of type `base` that a constant has in all lanes.
    pub(crate) fn splatted(&self, base: Base, reg: Reg) -> Option<Bits> {
        let words = self.constants.get(&reg)?;
        let period = if base.is_64_bit() { 2 } else { 1 };
        let bits = base.truncate(Bits::from(words[0]) | Bits::from(words[1]) << u32::BITS);
        words.chunks(period).all(|number| number == &words[..period]).then_some(bits)
    }

    pub(crate) fn mask_class(&self) -> Class {
        if self.isa.has_mask_registers() { Class::Mask } else { Class::Vector }
    }

    pub(crate) fn constant_mask(&mut self, holds: impl Fn(usize) -> bool) -> Reg {
        let word = |lane| if holds(lane) { u32::MAX } else { 0 };
        if !self.isa.has_mask_registers() {
            return self.constant(word);
        }
        let bits = (0..MAX_LANES).map(|lane| u32::from(holds(lane)) << lane).sum();
        let offset = self.frame.constant(&[bits]);
        let reg = self.pure(Op::Constant(offset), Class::Mask, &[]);
        self.constants.insert(reg, std::array::from_fn(word));
        reg
    }

    /// Whether a mask holds, if it is a constant that is alike in all lanes.
    pub(crate) fn mask_value(&self, mask: Reg) -> Option<bool> {
        self.splatted(Base::Uint, mask).map(|bits| bits != 0)
    }

    pub(crate) fn vector_op(&mut self, op: Op, args: &[Reg]) -> Reg {
        self.pure(op, Class::Vector, args)
    }

    pub(crate) fn broadcast(&mut self, integer: Reg) -> Reg {
        if let Some(value) = self.value(integer) {
            return self.splat(Base::Uint, value.into());
        }
        match self.definition(integer) {
            // Only vectors with one number in all lanes have their first lane taken.
            Some((Op::FirstLane(4), &[vector])) => vector,
            Some((Op::LoadInteger(memory, 4), &[pointer, index])) => {
                self.vector_op(Op::LoadBroadcast(memory, 4), &[pointer, index])
            }
            _ => self.vector_op(Op::Broadcast, &[integer]),
        }
    }

    /// The word that a vector has in all its lanes.
    pub(crate) fn common_word(&mut self, vector: Reg) -> Reg {
        match self.splatted(Base::Uint, vector) {
            Some(bits) => self.immediate(bits as u32),
            None => self.pure(Op::FirstLane(4), Class::Integer, &[vector]),
        }
    }

    /// As [`Op::Vector`].
    pub(crate) fn vector(&mut self, op: BinaryOp, base: Base, a: Reg, b: Reg) -> Reg {
        use BinaryOp::*;
        match (op, self.splatted(base, b)) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, Some(0)) if base.is_integer() => a,
            (ShiftLeft | ShiftRight, Some(count)) => self.vector_op(Op::Shift(op, base, count as u8), &[a]),
            (Multiply, Some(factor)) if base.is_integer() && factor.is_power_of_two() => {
                self.vector_with(ShiftLeft, base, a, factor.trailing_zeros().into())
            }
            _ => self.vector_op(Op::Vector(op, base), &[a, b]),
        }
    }

    pub(crate) fn vector_with(&mut self, op: BinaryOp, base: Base, a: Reg, bits: Bits) -> Reg {
        let constant = self.splat(base, bits);
        self.vector(op, base, a, constant)
    }

    /// The mask of the lanes, of the size of `base`, in which a comparison holds.
    pub(crate) fn compare(&mut self, op: BinaryOp, base: Base, a: Reg, b: Reg) -> Reg {
        use BinaryOp::*;
        let is_offered = if base.is_floating() {
            matches!(op, Less | LessEqual | Equal | NotEqual)
        } else {
            self.isa.has_mask_registers() || op == Equal || (op == Greater && base.is_signed_integer())
        };
        if is_offered {
            return self.pure(Op::Compare(op, base), self.mask_class(), &[a, b]);
        }
        if base.is_floating() || op == Less {
            return self.compare(op.swapped().expect("a comparison can be turned round"), base, b, a);
        }
        if op == Greater {
            // With their highest bits flipped, unsigned numbers compare as signed ones.
            let [a, b] = [a, b].map(|it| self.vector_with(Xor, base, it, 1 << (base.bit_width() - 1)));
            return self.compare(op, base.signed(), a, b);
        }
        let opposite = self.compare(op.negated().expect("a comparison has an opposite"), base, a, b);
        self.mask_not(opposite)
    }

    /// Of two vectors with lanes of the size of `base`.
    pub(crate) fn select_lanes(&mut self, base: Base, mask: Reg, accept: Reg, reject: Reg) -> Reg {
        match (self.mask_value(mask), self.opposite(mask)) {
            (Some(true), _) => accept,
            (Some(false), _) => reject,
            _ if accept == reject => accept,
            (None, Some(opposite)) => self.select_lanes(base, opposite, reject, accept),
            (None, None) => self.vector_op(Op::Select(base.bytes() as u8), &[mask, accept, reject]),
        }
    }

    /// The mask of which this one is the negation.
    fn opposite(&self, mask: Reg) -> Option<Reg> {
        match self.definition(mask)? {
            (Op::MaskNot, &[opposite]) => Some(opposite),
            (Op::Vector(BinaryOp::Xor, _), &[opposite, ones]) if self.mask_value(ones) == Some(true) => Some(opposite),
            _ => None,
        }
    }

    pub(crate) fn mask_not(&mut self, mask: Reg) -> Reg {
        if let Some(holds) = self.mask_value(mask) {
            self.constant_mask(|_| !holds)
        } else if let Some(opposite) = self.opposite(mask) {
            opposite
        } else if self.isa.has_mask_registers() {
            self.pure(Op::MaskNot, Class::Mask, &[mask])
        } else {
            self.vector_with(BinaryOp::Xor, Base::Uint, mask, u32::MAX.into())
        }
    }

    /// `And`, `Or` or `Xor`.
    pub(crate) fn mask_logic(&mut self, op: BinaryOp, a: Reg, b: Reg) -> Reg {
        match (op, self.mask_value(a), self.mask_value(b)) {
            (_, Some(_), None) => self.mask_logic(op, b, a),
            (BinaryOp::And, _, Some(true)) | (BinaryOp::Or | BinaryOp::Xor, _, Some(false)) => a,
            (BinaryOp::Xor, _, Some(true)) => self.mask_not(a),
            (_, _, Some(_)) => b,
            _ if self.isa.has_mask_registers() => self.pure(Op::Mask(op), Class::Mask, &[a, b]),
            _ => self.vector_op(Op::Vector(op, Base::Uint), &[a, b]),
        }
    }

    /// The integer 1 if a mask holds in any lane, and else 0.
    pub(crate) fn any_lane(&mut self, mask: Reg) -> Reg {
        match self.mask_value(mask) {
            Some(holds) => self.immediate(holds.into()),
            None => self.pure(Op::AnyLane, Class::Integer, &[mask]),
        }
    }

    /// The mask for an integer that is 0 or 1.
    pub(crate) fn mask_of_integer(&mut self, condition: Reg) -> Reg {
        if let Some(value) = self.value(condition) {
            return self.constant_mask(|_| value != 0);
        }
        // A kernel's `bool` comes from a mask only if that is alike in all lanes.
        if let Some((Op::AnyLane, &[mask])) = self.definition(condition) {
            return mask;
        }
        let words = self.broadcast(condition);
        let zero = self.splat(Base::Int, 0);
        self.compare(BinaryOp::Greater, Base::Int, words, zero)
    }

    /// The masks for the two vectors of a 64-bit value.
    pub(crate) fn split_mask(&mut self, mask: Reg) -> [Reg; 2] {
        if self.mask_value(mask).is_some() {
            [mask; 2]
        } else if self.isa.has_mask_registers() {
            [mask, self.pure(Op::UpperMask, Class::Mask, &[mask])]
        } else {
            self.interleave(mask, mask)
        }
    }

    /// The reverse of that.
    pub(crate) fn join_masks(&mut self, halves: [Reg; 2]) -> Reg {
        if self.isa.has_mask_registers() {
            self.pure(Op::JoinMasks, Class::Mask, &halves)
        } else {
            self.deinterleave(halves, 0)
        }
    }

    /// A vector as it is at this point.
    pub(crate) fn load_vector(&mut self, place: Place) -> Reg {
        self.ordered(Op::LoadVector(place.memory, 4), Class::Vector, &[place.pointer, place.index])
    }

    pub(crate) fn store_vector(&mut self, place: Place, cell_bytes: u8, vector: Reg) {
        self.effect(Op::StoreVector(place.memory, cell_bytes), &[place.pointer, place.index, vector]);
    }
}
