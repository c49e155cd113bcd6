//! The validator notices a function that has been damaged.

use cgis_ir::Base;

use super::{first, map};
use crate::ssa::{Function, InstructionId, Op, validate};

/// What the validator says of a function with a loop, after `damage` to it and its loop.
fn complaint(damage: impl FnOnce(&mut Function, InstructionId)) -> String {
    let plan = map("for (int i = 0; i < limit; i++) e += L[i];");
    let mut function = first(&plan).work.functions()[0].clone();
    assert_eq!(validate(&plan, &function), Ok(()));
    let last = *function.body.instructions.last().unwrap();
    damage(&mut function, last);
    validate(&plan, &function).unwrap_err()
}

#[test]
fn a_value_must_be_defined_before_and_around_its_use() {
    assert!(complaint(|function, _| function.body.instructions.reverse()).contains("outside its scope"));
    let leak = complaint(|function, repeated| {
        function.body.results[0] = function.instructions[repeated].op.blocks()[0].parameters[0];
    });
    assert!(leak.contains("outside its scope"), "{leak}");
}

#[test]
fn types_and_counts_must_fit() {
    let retyped = complaint(|function, _| function.values[function.body.results[0]].ty = Base::Float);
    assert!(retyped.contains("a break does not fit"), "{retyped}");
    let short = complaint(|function, repeated| _ = function.instructions[repeated].args.pop());
    assert!(short.contains("first values do not fit"), "{short}");
}

#[test]
fn a_break_must_stand_in_a_loop() {
    let stray = complaint(|function, repeated| {
        let Op::Loop(inner) = &function.instructions[repeated].op else { panic!("no loop") };
        let inner = inner.body.clone();
        function.body.instructions.pop();
        function.body.instructions.extend(inner.instructions);
        function.body.parameters = inner.parameters;
    });
    assert!(stray.contains("outside a loop"), "{stray}");
}
