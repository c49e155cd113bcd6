//! Conversions between the types of components.

use cgis_ir::Base;

use crate::expression::{Expression, apply};
use crate::module::{Module, emit};
use crate::names::{literal, scalar};

/// The low 32 bits of an integer of type `ty`, as a `u32`.
pub(crate) fn low_word(ty: Base, value: &Expression) -> Expression {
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
