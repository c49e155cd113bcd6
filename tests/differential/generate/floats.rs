//! Arithmetic on floating numbers that no device has to round, and some that every device has to.

use cgis_ir::Vector;

use super::Generator;

/// Divisors whose reciprocals are exact.
pub(super) const POWERS_OF_TWO: [&str; 4] = ["2", "4.0", "0.5", "-2.0"];

/// Makes an exact value tame again.
pub(super) fn settled(value: &str) -> String {
    format!("(flr({value} * 4) * 0.25 max -16 min 16)")
}

impl Generator {
    /// An operation whose result is tame.
    pub(super) fn tame(&mut self, ty: Vector, depth: u32) -> String {
        match self.between(0, 7) {
            0 => format!("({}({}))", self.pick(&["-", "+", "abs", "flr", "frc"]), self.exact(ty, depth)),
            1 => self.binary(ty, &["min", "max"], depth),
            2 => format!("{ty}({})", self.assignable(ty, depth)),
            3 => format!("({} % {})", self.binary(ty, &["+", "-"], depth), self.pick(&["2", "3", "-7.0", "0.75"])),
            4 => format!("({} max -16 min 16)", self.binary(ty, &["+", "-"], depth)),
            _ => settled(&self.wide(ty, depth + 1)),
        }
    }

    /// An exact value, which may be too large or too fine for a variable.
    pub(super) fn wide(&mut self, ty: Vector, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else { return self.exact(ty, 0) };
        if self.has_arrays
            && self.one_in(2)
            && let Some(vector) = self.with_matrices(ty, below)
        {
            return vector;
        }
        match self.between(0, 6) {
            0 | 1 => format!("({} {} {})", self.wide(ty, below), self.pick(&["+", "-"]), self.wide(ty, below)),
            2 => format!("({} / {})", self.wide(ty, below), self.pick(&POWERS_OF_TWO)),
            3 => format!("({}({}))", self.pick(&["-", "abs", "flr", "frc"]), self.wide(ty, below)),
            4 | 5 if ty.width == 3 => self.binary(ty, &["#"], below),
            4 if ty.width == 1 => self.binary(ty.base.times(self.width()), &["\\"], below),
            _ => self.binary(ty, &["*"], below),
        }
    }

    /// An integer that converts to a tame `float`.
    pub(super) fn small(&mut self, width: u8, depth: u32) -> String {
        format!("({} % {:#x})", self.exact(self.integer_base().times(width), depth), self.between(2, 17))
    }

    /// An inexact operation, on operands for which GPUs promise a small error.
    pub(super) fn inexact(&mut self, ty: Vector) -> String {
        let x = self.exact(ty, 1);
        match self.between(0, 4) {
            0 => format!("{}({x} * 0.19)", self.pick(&["sin", "cos", "exp", "exp2"])),
            1 => format!("tan({x} / 17)"),
            2 => format!("{}(abs({x}) + 0.3)", self.pick(&["ln", "ld", "sqrt"])),
            3 => format!("{x} / (abs({}) + 0.7)", self.exact(ty, 1)),
            _ => self.exact(self.integer_base().times(ty.width), 1),
        }
    }
}
