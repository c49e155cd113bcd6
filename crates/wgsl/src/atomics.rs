//! Stores that change a cell in a way that depends on what other threads have put there.

use cgis_ir::{Base, Combine};

use crate::expression::Expression;
use crate::module::{Module, emit};
use crate::names::reinterpret;

impl Module<'_> {
    /// Joins `value`, of type `base`, with an atomic `cell` of type `stored`.
    pub(crate) fn combine(&mut self, cell: &str, stored: Base, value: &str, base: Base, combine: Combine) {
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
