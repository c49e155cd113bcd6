//! Argument reduction for `sin`, `cos` and `tan`: taking the whole turns out of a large angle.
//!
//! A GPU's own functions multiply the angle by a rounded 1/2π, so they lose a digit for each digit of the angle. A small
//! `float` angle goes to them as it is, for the price of one comparison. From a larger one, the turns are subtracted in
//! parts whose products are exact, which is Cody and Waite's method.
//!
//! A huge angle takes Payne and Hanek's method. The angle is a whole mantissa times a power of two. That power shifts
//! the leading bits of 1/2π above the binary point, where they give only whole turns, and bits far below the point are
//! too small to matter. So the fraction of a turn is the mantissa times a short window of those bits, in integers that
//! wrap. No driver can regroup or fuse that, and for a `float` it needs no 64-bit type.

use std::f64::consts::{FRAC_PI_2, TAU};

use cgis_ir::Base;
use cgis_opt::analysis::MAX_SMALL_ANGLE;

use crate::doubles::{MANTISSA, number};
use crate::module::{Module, emit};
use crate::names::{literal, scalar};

/// Below this angle, the number of turns has at most 16 bits.
const FIRST_HUGE_ANGLE: f64 = (1 << 18) as f64;
/// These add up to 2π. The first two have at most 8 bits.
const TURN_PARTS: [f64; 3] = [201.0 / 32.0, 127.0 / 65536.0, TAU - 201.0 / 32.0 - 127.0 / 65536.0];

/// The bits of 1/2π after the binary point, as far as the greatest `double` needs them.
const INVERSE_TURN: [u64; 19] = [
    0x28be_60db_9391_054a,
    0x7f09_d5f4_7d4d_3770,
    0x36d8_a566_4f10_e410,
    0x7f94_58ea_f7ae_f158,
    0x6dc9_1b8e_9093_74b8,
    0x0192_4bba_8274_6487,
    0x3f87_7ac7_2c4a_69cf,
    0xba20_8d7d_4bae_d121,
    0x3a67_1c09_ad17_df90,
    0x4e64_758e_60d4_ce7d,
    0x2721_17e2_ef7e_4a0e,
    0xc7fe_25ff_f781_6603,
    0xfbcb_c462_d682_9b47,
    0xdb4d_9fb3_c9f2_c26d,
    0xd3d1_8fd9_a797_fa8b,
    0x5d49_eeb1_faf9_7c5e,
    0xcf41_ce7d_e294_a4ba,
    0x9afe_d7ec_47e3_5742,
    0x1580_cc11_bf1e_daea,
];

/// The condition that the `float` with this name is too large for a GPU's own functions.
pub(crate) fn is_large_angle(name: &str) -> String {
    format!("abs({name}) > {}", float(MAX_SMALL_ANGLE))
}

/// The nearest `float` as a literal.
fn float(value: f64) -> String {
    literal(Base::Float, (value as f32).to_bits().into())
}

impl Module<'_> {
    /// The function that turns a `float` angle into a small one with the same direction.
    pub(crate) fn small_angle(&mut self) -> String {
        self.routine("small angle", "(x: f32) -> f32", |m| {
            let settle = m.settle(Base::Float);
            let reduce_huge = m.reduce_huge_float();
            let [first, second, third] = TURN_PARTS.map(float);
            emit!(m, "var angle = x;\nif {} {{", is_large_angle("x"));
            emit!(m, "let turns = round(x * {});", float(1.0 / TAU));
            emit!(m, "angle = {settle}({settle}(x - turns * {first}) - turns * {second}) - turns * {third};");
            emit!(m, "if abs(x) >= {} {{\nangle = {reduce_huge}(x);\n}}\n}}", float(FIRST_HUGE_ANGLE));
            emit!(m, "return angle;");
        })
    }

    /// The function that brings a huge `float` angle between -π and π. It counts in steps of 2⁻³² turns.
    fn reduce_huge_float(&mut self) -> String {
        self.routine("reduce huge angle", "(x: f32) -> f32", |m| {
            emit!(m, "let exponent = (bitcast<u32>(x) >> 23u) & 0xffu;");
            emit!(m, "let mantissa = (bitcast<u32>(x) & 0x7fffffu) | 0x800000u;");
            let words = INVERSE_TURN[..3].iter().flat_map(|word| [word >> u32::BITS, word & u64::from(u32::MAX)]);
            m.inverse_turn_window(Base::Uint, words, 150, 2);
            // The low word adds fewer than 2²⁴ steps, so a product of floats is exact enough for it.
            emit!(m, "let low = u32(f32(mantissa) * f32(window1) * 0x1p-32f);");
            emit!(m, "let rest = f32(bitcast<i32>(mantissa * window0 + low)) * {};", float(TAU / 2_f64.powi(32)));
            let nan = m.constant(Base::Float, f32::NAN.to_bits().into()).text;
            emit!(m, "return select(select(rest, -rest, (x < 0.0f)), {nan}, exponent == 0xffu);");
        })
    }

    /// The function that splits a finite `double` angle of at least 1 into a rest between -π/4 and π/4, and a number of
    /// quarter turns. The fraction of a turn has 128 bits, so the least rest that any `double` has keeps all its digits.
    pub(crate) fn reduce_huge_double(&mut self) -> String {
        self.routine("reduce huge angle double", "(x: f64) -> vec2<f64>", |m| {
            let high_product = m.high_product();
            emit!(m, "let exponent = u32(bitcast<u64>(x) >> 52u) & 0x7ffu;");
            emit!(m, "let mantissa = (bitcast<u64>(x) & {MANTISSA}) | (1lu << 52u);");
            m.inverse_turn_window(Base::Ulong, INVERSE_TURN.into_iter(), 1075, 3);
            emit!(m, "let middle = mantissa * window1;\nlet low = middle + {high_product}(mantissa, window2);");
            emit!(m, "let high = mantissa * window0 + {high_product}(mantissa, window1) + u64(middle > low);");
            emit!(m, "let quarters = u32((high + (1lu << 61u)) >> 62u);");
            emit!(m, "let steps = f64(bitcast<i64>((high << 2u) | (low >> 62u))) + f64(low << 2u) * 0x1p-64lf;");
            emit!(m, "let parts = vec2<f64>(steps * {}, f64(quarters));", number(FRAC_PI_2 / 2_f64.powi(64)));
            emit!(m, "return parts * select(1.0lf, -1.0lf, (x < 0.0lf));");
        })
    }

    /// Declares `window0` and so on as the first `count` words of the fraction of 1/2π times 2 to the power of
    /// `exponent - bias`. That power must be above minus the bits of a word. `words` has those of 1/2π, of type `ty`.
    fn inverse_turn_window(&mut self, ty: Base, words: impl Iterator<Item = u64>, bias: u32, count: usize) {
        let width = ty.bit_width();
        let words: Vec<String> = std::iter::once(0).chain(words).map(|word| literal(ty, word)).collect();
        emit!(self, "let first_bit = exponent - {}u;\nlet shift = first_bit & {}u;", bias - width, width - 1);
        // An indexed array could cost each thread a copy in memory, even where no angle is huge.
        for (index, neighbours) in (0..).zip(words.windows(count + 1)) {
            let vector = format!("vec{}<{}>({})", count + 1, scalar(ty), neighbours.join(", "));
            match index {
                0 => emit!(self, "var words = {vector};"),
                _ => emit!(self, "if first_bit >= {}u {{\nwords = {vector};\n}}", index * width),
            }
        }
        for k in 0..count {
            emit!(
                self,
                "let window{k} = (words[{k}] << shift) | ((words[{}] >> 1u) >> ({}u - shift));",
                k + 1,
                width - 1
            );
        }
    }

    /// The function that gives the high half of the product of two `u64`s.
    fn high_product(&mut self) -> String {
        self.routine("high product", "(a: u64, b: u64) -> u64", |m| {
            emit!(m, "let a_low = a & 0xfffffffflu;\nlet b_low = b & 0xfffffffflu;");
            emit!(m, "let first = (a >> 32u) * b_low + ((a_low * b_low) >> 32u);");
            emit!(m, "let second = a_low * (b >> 32u) + (first & 0xfffffffflu);");
            emit!(m, "return (a >> 32u) * (b >> 32u) + (first >> 32u) + (second >> 32u);");
        })
    }
}
