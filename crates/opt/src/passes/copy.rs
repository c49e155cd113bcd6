//! What the passes that copy a function through a [`Builder`] have in common.

use crate::Plan;
use crate::ssa::{Block, Builder, Function, Value};

/// A function, and its copy so far.
pub(super) struct Copy<'a> {
    pub(super) source: &'a Function,
    pub(super) builder: Builder<'a>,
    /// By value of the source, its latest copy.
    values: Vec<Option<Value>>,
}

impl<'a> Copy<'a> {
    /// Starts a copy that has the parameters, the locals and the tables of `source`.
    pub(super) fn new(plan: &'a Plan, source: &'a Function) -> Self {
        let mut builder = Builder::new(plan, source.domain.clone());
        builder.function.locals = source.locals.clone();
        builder.function.tables = source.tables.clone();
        let mut copy = Self { source, builder, values: vec![None; source.values.len()] };
        copy.parameters(&source.body);
        copy
    }

    pub(super) fn of(&mut self, value: Value) -> Value {
        match self.source.constant(value) {
            Some(bits) => self.builder.constant(self.source.ty(value), bits),
            None => self.values[value.index()].expect("a value is copied before its uses"),
        }
    }

    pub(super) fn of_all(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.of(value)).collect()
    }

    pub(super) fn bind(&mut self, values: &[Value], copies: &[Value]) {
        for (&value, &copy) in values.iter().zip(copies) {
            self.values[value.index()] = Some(copy);
            if let Some(variable) = self.source.values[value].variable {
                self.builder.name(copy, variable);
            }
        }
    }

    /// Stand-ins for values that nothing will look at.
    pub(super) fn zeros(&mut self, values: &[Value]) -> Vec<Value> {
        self.builder.zeros_like(self.source, values)
    }

    /// Gives the innermost open block the parameters of `block`.
    pub(super) fn parameters(&mut self, block: &Block) {
        for &parameter in &block.parameters {
            let copy = self.builder.parameter(self.source.ty(parameter));
            self.bind(&[parameter], &[copy]);
        }
    }
}
