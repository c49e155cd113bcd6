//! Stores that change a cell in a way that depends on what other threads have put there.
//!
//! A `float` has 24 bits, so a sum loses more of each term as it grows, and at last all of it. Those losses have one
//! sign where the terms are alike. So a term that is far smaller than its sum is rounded *stochastically*: to one of the
//! two nearest multiples of the sum's last place, with the odds that make it right on average. A sum that needs no
//! rounding gets none.

use cgis_ir::{Base, Combine};

use crate::expression::Expression;
use crate::module::{Module, emit};
use crate::names::reinterpret;

/// The bits of a `float` below its exponent.
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// How many powers of two a term lies below its sum before it is rounded stochastically.
const SMALL_TERM_BITS: u32 = 12;
/// How often a thread fails to exchange a private bin before it takes that to be contended.
const MAX_FAILURES: u32 = 2;

impl Module<'_> {
    /// Joins `value`, of type `base`, with an atomic `cell` of type `stored`, in which many values may meet.
    pub(crate) fn combine(&mut self, cell: &str, stored: Base, value: &str, base: Base, combine: Combine) {
        if (combine, base) != (Combine::Add, Base::Float) {
            return self.combine_plainly(cell, stored, value, base, combine);
        }
        let round = self.round_term();
        let draw = self.draw();
        if stored == Base::Float {
            return self.add_and_correct(cell, value, &round, &draw);
        }
        // One draw serves all attempts. Otherwise the outcome that needs no exchange would win too often.
        let chance = self.hold(&draw);
        self.update(cell, |m, old| {
            let sum = m.hold(&format!("bitcast<f32>({old})"));
            format!("bitcast<u32>({sum} + {round}({value}, {sum}, {chance}))")
        });
    }

    /// The same for a private bin, which nothing reads until all threads have combined with it.
    pub(crate) fn combine_privately(&mut self, cell: &str, stored: Base, value: &str, base: Base, combine: Combine) {
        if (combine, base) != (Combine::Add, Base::Float) {
            return self.combine_plainly(cell, stored, value, base, combine);
        }
        let round = self.round_term();
        let draw = self.draw();
        let chance = self.hold(&draw);
        let old = self.temporary();
        let failures = self.temporary();
        self.has_loops = true;
        emit!(self, "var {old} = atomicLoad(&{cell});\nfor (var {failures} = 0u; ; {failures}++) {{");
        self.emit_if(&format!("{failures} == {MAX_FAILURES}u"), |m| {
            m.add_in_pairs(cell, value, &round, &draw);
            emit!(m, "break;");
        });
        let sum = self.hold(&format!("bitcast<f32>({old})"));
        let new = self.hold(&format!("bitcast<u32>({sum} + {round}({value}, {sum}, {chance}))"));
        let result = self.hold(&format!("atomicCompareExchangeWeak(&{cell}, {old}, {new})"));
        emit!(self, "if {result}.exchanged {{\nbreak;\n}}\n{old} = {result}.old_value;\n}}");
    }

    /// Adds a `float` to a word that many threads contend for.
    ///
    /// Compare-and-exchange lets one of them win at a time, so the attempts grow with the square of their number. Here
    /// each thread tosses a coin. It either takes what the word holds and adds that to its own term, or swaps its term
    /// in, and is done if the word was empty. So a quarter of the threads are done in each iteration.
    fn add_in_pairs(&mut self, cell: &str, value: &str, round: &str, draw: &str) {
        let empty = format!("{:#x}u", (-0.0_f32).to_bits());
        let held = self.temporary();
        emit!(self, "var {held} = {value};\nloop {{");
        let gives = self.hold(&format!("{draw} < 0.5"));
        let word = self.hold(&format!("atomicExchange(&{cell}, select({empty}, bitcast<u32>({held}), {gives}))"));
        emit!(self, "if {gives} && {word} == {empty} {{\nbreak;\n}}");
        let taken = self.hold(&format!("bitcast<f32>({word})"));
        let is_larger = self.hold(&format!("abs({taken}) > abs({held})"));
        let sum = self.hold(&format!("select({held}, {taken}, {is_larger})"));
        let term = self.hold(&format!("select({taken}, {held}, {is_larger})"));
        emit!(self, "{held} = select({sum} + {round}({term}, {sum}, {draw}), {taken}, {gives});\n}}");
    }

    /// Joins `value` with an atomic `cell`, where a sum rounds like any other addition.
    pub(crate) fn combine_plainly(&mut self, cell: &str, stored: Base, value: &str, base: Base, combine: Combine) {
        let atomic = match combine {
            Combine::Add => "atomicAdd",
            Combine::Min => "atomicMin",
            Combine::Max => "atomicMax",
        };
        if base == stored {
            return emit!(self, "{atomic}(&{cell}, {value});");
        }
        self.update(cell, |m, old| {
            let current = Expression::call(reinterpret(old, stored.times(1), base));
            let joined = m.binary(combine.op(), base, &current, &Expression::fixed(value.to_owned()), None);
            reinterpret(&joined.text, base.times(1), stored)
        });
    }

    /// Adds to an `atomic<f32>`, which rounds to the nearest, and then adds what stochastic rounding differs by.
    fn add_and_correct(&mut self, cell: &str, value: &str, round: &str, draw: &str) {
        // The driver would take `(sum + term) - sum` to be `term`.
        let settle = self.settle(Base::Float);
        let term = self.temporary();
        self.has_loops = true;
        emit!(self, "var {term} = {value};\nloop {{");
        let sum = self.hold(&format!("atomicAdd(&{cell}, {term})"));
        let wanted = self.hold(&format!("{round}({term}, {sum}, {draw})"));
        emit!(self, "if bitcast<u32>({wanted}) == bitcast<u32>({term}) {{\nbreak;\n}}");
        let reached = self.hold(&format!("{settle}({sum} + {term})"));
        emit!(self, "{term} = {wanted} - {settle}({reached} - {sum});");
        emit!(self, "if {term} == 0.0 {{\nbreak;\n}}\n}}");
    }

    /// The function that rounds a term stochastically if it is far smaller than the sum, given a chance from 0 to 1.
    /// It leaves alone the sums whose last place is subnormal, and those that are about to overflow.
    fn round_term(&mut self) -> String {
        self.routine("round term", "(term: f32, sum: f32, chance: f32) -> f32", |m| {
            let bias = f32::MAX_EXP.cast_unsigned() - 1;
            let exponent = |value: &str| format!("(bitcast<u32>({value}) >> {FRACTION_BITS}u) & 0xffu");
            let power = |exponent: String| format!("bitcast<f32>(({exponent}) << {FRACTION_BITS}u)");
            emit!(m, "let exponent = {};", exponent("sum"));
            emit!(m, "let least = max(({}) + {SMALL_TERM_BITS}u, {}u);", exponent("term"), FRACTION_BITS + 1);
            emit!(m, "if (exponent < least) | (exponent >= {}u) {{\nreturn term;\n}}", 2 * bias);
            emit!(m, "let places = term * {};", power(format!("{}u - exponent", 2 * bias + FRACTION_BITS)));
            emit!(m, "let whole = floor(places) + select(0.0, 1.0, (chance < places - floor(places)));");
            emit!(m, "return whole * {};", power(format!("exponent - {FRACTION_BITS}u")));
        })
    }

    /// A call that gives a random number from 0 to 1, and another in each thread.
    fn draw(&mut self) -> String {
        let name = self.routine("draw", "() -> f32", |m| {
            m.globals.push_str("var<private> draws: u32;\n\n");
            m.initializers.push_str("draws = u32(group) * 1024u + thread;\n");
            emit!(m, "draws = draws * 747796405u + 2891336453u;");
            emit!(m, "return f32(((draws ^ (draws >> 16u)) * 0x7feb352du) >> 8u) * 0x1p-24f;");
        });
        format!("{name}()")
    }

    /// Tries to set an atomic word to the named `claimant` if it is 0, and returns the name of what it is then.
    pub(crate) fn claim(&mut self, cell: &str, claimant: &str) -> String {
        let owner = self.temporary();
        emit!(self, "var {owner} = atomicLoad(&{cell});");
        self.emit_if(&format!("{owner} == 0u"), |m| {
            let result = m.hold(&format!("atomicCompareExchangeWeak(&{cell}, 0u, {claimant})"));
            emit!(m, "{owner} = select({result}.old_value, {claimant}, {result}.exchanged);");
        });
        owner
    }

    /// Sets the bits of `mask` in an atomic word to `bits`. Other threads may set the same ones, and one of them wins.
    pub(crate) fn replace_contested_bits(&mut self, cell: &str, mask: &str, bits: &str) {
        self.update(cell, |_, old| format!("({old} & ~{mask}) | {bits}"));
    }

    /// The same where other threads set only other bits, so that nothing has to be read.
    pub(crate) fn replace_own_bits(&mut self, cell: &str, mask: &str, bits: &str) {
        emit!(self, "atomicAnd(&{cell}, ~{mask});\natomicOr(&{cell}, {bits});");
    }

    /// Sets an atomic cell to what `change` makes of its value, by compare-and-exchange.
    fn update(&mut self, cell: &str, change: impl FnOnce(&mut Self, &str) -> String) {
        let (old, result) = (self.temporary(), self.temporary());
        self.has_loops = true;
        emit!(self, "var {old} = atomicLoad(&{cell});\nloop {{");
        let changed = change(self, &old);
        let new = self.hold(&changed);
        emit!(self, "if {new} == {old} {{\nbreak;\n}}");
        emit!(self, "let {result} = atomicCompareExchangeWeak(&{cell}, {old}, {new});");
        emit!(self, "if {result}.exchanged {{\nbreak;\n}}\n{old} = {result}.old_value;\n}}");
    }
}
