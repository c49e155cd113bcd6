//! A kernel's values for the positions of one vector, and the language's operations on them.
//!
//! An integer that is *linear* in the lane, as a position or an address usually is, stays in an integer register for as
//! long as it can. So `2 * x + 1` is held as the register with `2 * x` for the first lane, the offset 1 and the stride
//! 2. That is how a load is known to be contiguous, strided, or the same for all lanes. It becomes a vector only when
//! an operation needs one.
//!
//! Any other 32-bit number is one vector, and a `bool` is a mask. A 64-bit number takes two vectors, so that all types
//! have the same number of lanes.

mod arithmetic;
mod conversions;
mod floats;
mod integers;
mod loads;
mod stores;

use cgis_ir::{Base, BinaryOp, Bits};
use cgis_opt::analysis::Range;
use smallvec::{SmallVec, smallvec};

pub(crate) use self::loads::{Array, Field, Outside};
pub(crate) use self::stores::Written;
use crate::lir::{Builder, Reg, ZERO};

/// The 32-bit integer `base + offset + stride * lane`, which wraps. If the stride is 0, it is *uniform*, and may be a
/// `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Linear {
    pub(crate) base: Reg,
    /// It is kept apart, so that it can become the displacement of an address.
    pub(crate) offset: i32,
    pub(crate) stride: i32,
}

/// One value in all lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    Linear(Linear),
    /// A 32-bit number, or the mask of a `bool`.
    Vector(Reg),
    /// A 64-bit number, for the lower and the upper half of the lanes.
    Wide([Reg; 2]),
}

impl Linear {
    pub(crate) const fn constant(value: u32) -> Self {
        Self { base: ZERO, offset: value.cast_signed(), stride: 0 }
    }

    pub(crate) fn plus(self, offset: i32) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }

    /// What the first lane has, in all lanes.
    pub(crate) fn first_lane(self) -> Self {
        Self { stride: 0, ..self }
    }
}

impl Lanes {
    pub(crate) const TRUE: Self = Self::Linear(Linear::constant(1));

    /// The same as a uniform integer, if it is held as one.
    pub(crate) fn as_uniform(self) -> Option<Linear> {
        match self {
            Self::Linear(linear) if linear.stride == 0 => Some(linear),
            Self::Linear(_) | Self::Vector(_) | Self::Wide(_) => None,
        }
    }

    /// The value that lies in these vectors.
    pub(crate) fn of_vectors(vectors: &[Reg]) -> Self {
        match *vectors {
            [vector] => Self::Vector(vector),
            [lower, upper] => Self::Wide([lower, upper]),
            _ => unreachable!("a value has one vector or two"),
        }
    }
}

/// Whether values of this type can be [`Linear`].
pub(crate) fn can_be_linear(ty: Base) -> bool {
    matches!(ty, Base::Int | Base::Uint | Base::Bool)
}

impl Builder {
    pub(crate) fn constant_lanes(&mut self, ty: Base, bits: Bits) -> Lanes {
        match ty {
            Base::Int | Base::Uint | Base::Bool => Lanes::Linear(Linear::constant(bits as u32)),
            Base::Float => Lanes::Vector(self.splat(ty, bits)),
            Base::Long | Base::Ulong | Base::Double => Lanes::Wide([self.splat(ty, bits); 2]),
        }
    }

    /// The bits of a number, if it is one constant in all lanes.
    pub(crate) fn bits(&self, ty: Base, lanes: Lanes) -> Option<Bits> {
        match lanes {
            Lanes::Linear(Linear { base: ZERO, offset, stride: 0 }) => Some(offset.cast_unsigned().into()),
            Lanes::Vector(vector) if ty == Base::Bool => self.mask_value(vector).map(Bits::from),
            Lanes::Vector(vector) => self.splatted(ty, vector),
            Lanes::Wide([lower, upper]) if lower == upper => self.splatted(ty, lower),
            Lanes::Linear(_) | Lanes::Wide(_) => None,
        }
    }

    /// An integer register in all lanes.
    pub(crate) fn uniform(&self, integer: Reg) -> Linear {
        self.value(integer).map_or(Linear { base: integer, offset: 0, stride: 0 }, Linear::constant)
    }

    /// The integer in the first lane.
    pub(crate) fn first(&mut self, linear: Linear) -> Reg {
        self.integer_with(BinaryOp::Add, Base::Int, linear.base, linear.offset.cast_unsigned())
    }

    /// The values of all lanes, as `int`s.
    pub(crate) fn linear_range(&self, linear: Linear) -> Range {
        let first = self.range(linear.base).shifted(linear.offset.into());
        first.union(first.shifted(i128::from(linear.stride) * (self.lanes as i128 - 1))).wrapped(Base::Int)
    }

    /// The vector of a 32-bit number, or the mask of a `bool`.
    pub(crate) fn vector_of(&mut self, ty: Base, lanes: Lanes) -> Reg {
        match lanes {
            Lanes::Vector(vector) => vector,
            Lanes::Wide(_) => unreachable!("a 64-bit number has two vectors"),
            Lanes::Linear(linear) if linear.stride == 0 => {
                let integer = self.first(linear);
                if ty == Base::Bool { self.mask_of_integer(integer) } else { self.broadcast(integer) }
            }
            Lanes::Linear(Linear { base, offset, stride }) => {
                let steps = self.constant(|lane| offset.wrapping_add(stride.wrapping_mul(lane as i32)).cast_unsigned());
                let base = self.broadcast(base);
                self.vector(BinaryOp::Add, Base::Int, steps, base)
            }
        }
    }

    /// The same for any type.
    pub(crate) fn vectors_of(&mut self, ty: Base, lanes: Lanes) -> SmallVec<[Reg; 2]> {
        match lanes {
            Lanes::Wide(halves) => halves.into(),
            Lanes::Linear(_) | Lanes::Vector(_) => smallvec![self.vector_of(ty, lanes)],
        }
    }

    /// Applies `apply` to each vector of a number.
    fn map(&mut self, ty: Base, a: Lanes, mut apply: impl FnMut(&mut Self, Reg) -> Reg) -> Lanes {
        let vectors: SmallVec<[Reg; 2]> = self.vectors_of(ty, a).into_iter().map(|a| apply(self, a)).collect();
        Lanes::of_vectors(&vectors)
    }

    /// The same for two numbers.
    fn zip(&mut self, ty: Base, a: Lanes, b: Lanes, mut apply: impl FnMut(&mut Self, Reg, Reg) -> Reg) -> Lanes {
        let mut others = self.vectors_of(ty, b).into_iter();
        self.map(ty, a, |this, a| apply(this, a, others.next().expect("both numbers have one type")))
    }

    /// The cheapest form of a value that is known to be the same in all lanes.
    pub(crate) fn make_uniform(&mut self, ty: Base, lanes: Lanes) -> Lanes {
        match lanes {
            Lanes::Vector(vector) if can_be_linear(ty) => {
                let integer = if ty == Base::Bool { self.any_lane(vector) } else { self.common_word(vector) };
                Lanes::Linear(self.uniform(integer))
            }
            Lanes::Wide([lower, _]) => Lanes::Wide([lower; 2]),
            Lanes::Linear(_) | Lanes::Vector(_) => lanes,
        }
    }

    /// The integer 1 if some of these `bool`s holds in some lane, and else 0.
    pub(crate) fn any(&mut self, conditions: &[Lanes]) -> Reg {
        let either = |either, &next| self.binary(BinaryOp::Or, Base::Bool, either, next);
        match conditions.iter().fold(Lanes::Linear(Linear::constant(0)), either) {
            Lanes::Linear(uniform) => self.first(uniform),
            Lanes::Vector(mask) => self.any_lane(mask),
            Lanes::Wide(_) => unreachable!("a `bool` is not wide"),
        }
    }
}
