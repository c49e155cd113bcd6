//! The text of a value, which knows where it needs parentheses.

use cgis_ir::Base;

use crate::module::Module;
use crate::names::reinterpret;

/// WGSL text for one value.
#[derive(Clone)]
pub(crate) struct Expression {
    pub(crate) text: String,
    pub(crate) form: Form,
}

/// What the outermost part of an expression is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// A literal, or a name whose value never changes.
    Fixed,
    /// A variable that is assigned.
    Variable,
    Call,
    Operator,
    /// A `<`. In a list, WGSL could take it for the start of a template.
    Less,
}

impl Expression {
    pub(crate) fn fixed(text: String) -> Self {
        Self { text, form: Form::Fixed }
    }

    pub(crate) fn variable(text: String) -> Self {
        Self { text, form: Form::Variable }
    }

    pub(crate) fn call(text: String) -> Self {
        Self { text, form: Form::Call }
    }

    pub(crate) fn operator(text: String) -> Self {
        Self { text, form: Form::Operator }
    }

    /// Its text as the operand of an operator.
    pub(crate) fn operand(&self) -> String {
        match self.form {
            Form::Fixed | Form::Variable | Form::Call => self.text.clone(),
            Form::Operator | Form::Less => format!("({})", self.text),
        }
    }

    /// Its text as an entry of a list.
    pub(crate) fn argument(&self) -> String {
        if self.form == Form::Less { self.operand() } else { self.text.clone() }
    }

    /// The negation of a `bool`.
    pub(crate) fn not(&self) -> Self {
        Self::operator(format!("!{}", self.operand()))
    }

    /// Whether this or another `bool` holds.
    pub(crate) fn or(&self, other: &Self) -> Self {
        infix(self, "|", other)
    }

    /// Whether two named `u32`s have a bit in common.
    pub(crate) fn shares_bits(a: &str, b: &str) -> Self {
        Self::operator(format!("({a} & {b}) != 0u"))
    }

    /// The same bits as another type.
    pub(crate) fn reinterpreted(&self, from: Base, to: Base) -> Self {
        if from == to { self.clone() } else { Self::call(reinterpret(&self.argument(), from.times(1), to)) }
    }
}

/// A call of a function.
pub(crate) fn apply(function: &str, args: &[&Expression]) -> Expression {
    Expression::call(format!("{function}({})", args.iter().map(|arg| arg.argument()).collect::<Vec<_>>().join(", ")))
}

/// An operator between two values.
pub(crate) fn infix(a: &Expression, symbol: &str, b: &Expression) -> Expression {
    Expression::operator(format!("{} {symbol} {}", a.operand(), b.operand()))
}

impl Module<'_> {
    /// `value`, or a name for it if using it twice would compute it twice.
    pub(crate) fn reusable(&mut self, value: Expression) -> Expression {
        match value.form {
            Form::Fixed | Form::Variable => value,
            Form::Call | Form::Operator | Form::Less => Expression::fixed(self.hold(&value.text)),
        }
    }
}
