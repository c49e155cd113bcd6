//! Turns the parts of a loop that only combines with other elements into positions of their own.
//!
//! The positions then need nothing from each other, so a strategy that knows nothing of teams can schedule them.

use cgis_ir::Base;

use super::counted::Counted;
use super::estimate::Estimate;
use crate::schedule::cooperative::Instance;
use crate::ssa::{Builder, Function, Instruction, Op, Operation, Value};
use crate::{Plan, passes};

/// The loop that holds all effects of a function without results.
pub(in crate::schedule) struct OnlyLoop<'a>(Counted<'a>);

impl<'a> OnlyLoop<'a> {
    /// That of a function whose stores may be made in any order, if it carries nothing but counters.
    pub(in crate::schedule) fn of(function: &'a Function) -> Option<Self> {
        let mut others = function.instructions_of(&function.body).filter(|it| !matches!(it.op, Op::Pure(_)));
        let instruction @ Instruction { op: Op::Loop(repeated), .. } = others.next()? else { return None };
        let has_room = function.domain.len() < 3;
        if others.next().is_some() || !function.body.results.is_empty() || !has_room {
            return None;
        }
        let counted = Counted::of(function, instruction, repeated).ok()?;
        (counted.is_covered() && counted.state_types().is_empty()).then_some(Self(counted))
    }

    /// About how often it runs.
    pub(in crate::schedule) fn trips(&self, plan: &Plan) -> u32 {
        Estimate::of(plan, &self.0).trips
    }

    /// Its function with a last axis of so many `parts`, which take the iterations in turns.
    pub(in crate::schedule) fn as_axis(&self, plan: &Plan, parts: u32) -> Function {
        let Counted { function: source, instruction: only, .. } = self.0;
        let mut b = Builder::new(plan, [&source.domain[..], &[parts]].concat());
        let axes = 0..=source.domain.len() as u8;
        let mut position: Vec<Value> = axes.map(|axis| b.operation(Operation::Position(axis), &[])[0]).collect();
        let part = position.pop().expect("the parts have an axis");
        let mut instance = Instance::new(&mut b, source, &position);
        for instruction in source.instructions_of(&source.body).take_while(|&it| !std::ptr::eq(it, only)) {
            instance.instruction(&mut b, instruction, &mut |_, _, _| None);
        }
        let initial = instance.of_all(&mut b, &only.args);
        let trips = self.0.trips(&mut b, &instance);
        let end = b.convert(Base::Int, trips);
        let always = b.bool(true);
        b.statement = only.statement;
        b.counted_loop([part, end], parts, &[], |b, counter, _| {
            let number = b.convert(Base::Uint, counter);
            self.0.iteration(b, &mut instance, &initial, [number, always], &[])
        });
        let mut function = b.finish(Vec::new());
        passes::tidy(plan, &mut function, "splitting a loop");
        function
    }
}
