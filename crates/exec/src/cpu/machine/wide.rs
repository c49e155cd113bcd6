//! Arithmetic on 64-bit numbers.
//!
//! A lane has 32 bits, so such a number takes two registers: its low and its high word. Loads, stores, selects and
//! copies then treat it as two numbers. Only arithmetic joins the words, and splits its result again.

use std::cell::Cell;

use cgis_ir::{Base, BinaryOp, Bits, UnaryOp, scalar};

use super::execute::{Chunk, Row};
use super::vectorised;
use crate::cpu::code::{Instr, Register, Wide};
use crate::cpu::tile::WIDTH;

/// The registers of one instruction.
#[derive(Clone, Copy)]
struct Rows<'a> {
    args: [Row<'a>; 4],
    low: Row<'a>,
    high: Option<Row<'a>>,
    live: u32,
}

impl Rows<'_> {
    /// Sets each live lane of the result from the two operands.
    #[inline(always)]
    fn map(self, lane: impl Fn(Bits, Bits) -> Bits) {
        let mut live = self.live;
        while live != 0 {
            let chunk = live.trailing_zeros() as usize;
            let [a_low, a_high, b_low, b_high] = self.args;
            let (a_low, a_high) = (a_low.at(chunk).get(), a_high.at(chunk).get());
            let (b_low, b_high) = (b_low.at(chunk).get(), b_high.at(chunk).get());
            let (mut low, mut high) = ([0; WIDTH], [0; WIDTH]);
            for at in 0..WIDTH {
                let result = lane(from_words(a_low[at], a_high[at]), from_words(b_low[at], b_high[at]));
                (low[at], high[at]) = (result as u32, (result >> u32::BITS) as u32);
            }
            // The two may be one register, if nothing needs the low word.
            self.low.at(chunk).set(low);
            if let Some(row) = self.high {
                row.at(chunk).set(high);
            }
            live &= live - 1;
        }
    }
}

/// The number with these two words.
#[inline(always)]
pub(in crate::cpu) fn from_words(low: u32, high: u32) -> Bits {
    Bits::from(low) | Bits::from(high) << u32::BITS
}

vectorised! {
    /// Runs one instruction. `high` takes the high word of its result, if that is needed.
    #[inline(never)]
    pub(super) fn execute(chunks: &[Cell<Chunk>], wide: Wide, instr: &Instr, high: Option<Register>, live: u32) {
        let rows = Rows {
            args: instr.args.map(|register| Row::new(chunks, register)),
            low: Row::new(chunks, instr.result),
            high: high.map(|register| Row::new(chunks, register)),
            live: if instr.result.is_uniform() { 1 } else { live },
        };
        // The common cases get code of their own, which the compiler turns into vector instructions.
        macro_rules! specialise {
            (
                binary: $($base:ident [$($binary:ident)*])*,
                unary: $($unary:ident)*,
                convert: $($from:ident $to:ident),*
            ) => {
                match wide {
                    $($(Wide::Binary(BinaryOp::$binary, Base::$base) => {
                        rows.map(|a, b| scalar::binary(BinaryOp::$binary, Base::$base, a, b));
                    })*)*
                    $(Wide::Unary(UnaryOp::$unary, Base::Double) => {
                        rows.map(|a, _| scalar::unary(UnaryOp::$unary, Base::Double, a));
                    })*
                    $(Wide::Convert(Base::$from, Base::$to) => {
                        rows.map(|a, _| scalar::convert(Base::$from, Base::$to, a));
                    })*
                    Wide::Binary(op, base) => rows.map(|a, b| scalar::binary(op, base, a, b)),
                    Wide::Unary(op, base) => rows.map(|a, _| scalar::unary(op, base, a)),
                    Wide::Convert(from, to) => rows.map(|a, _| scalar::convert(from, to, a)),
                }
            };
        }
        specialise!(
            binary:
                Double [Add Subtract Multiply Divide Min Max Less LessEqual Greater GreaterEqual Equal NotEqual]
                Long [Add Subtract Multiply And Or Xor ShiftLeft ShiftRight Less LessEqual Greater GreaterEqual Equal NotEqual]
                Ulong [Add Subtract Multiply And Or Xor ShiftLeft ShiftRight RotateLeft RotateRight Less Greater Equal NotEqual],
            unary: Negate Abs Sqrt InverseSqrt Floor Fract,
            convert: Float Double, Double Float, Int Double, Uint Double, Int Long, Uint Long, Uint Ulong
        );
    }
}
