//! Whether the two values that a fold joins may be exchanged.
//!
//! The function is evaluated symbolically twice, the second time with its two halves of parameters exchanged. Equal
//! expressions get equal numbers, with the operands of commutative operators sorted. If the results have the same
//! numbers both times, the order does not matter.

use cgis_ir::BinaryOp;
use rustc_hash::FxHashMap;

use crate::ssa::{Function, Op, Operation, Value, Values};

/// An expression over numbered ones.
#[derive(PartialEq, Eq, Hash)]
enum Expression {
    /// A constant or a parameter.
    Leaf(Value),
    Operation(Operation, Vec<usize>),
}

/// Whether a fold's `combine` is proved to be commutative. A select of the greater value counts as a maximum, since
/// the two differ only for NaN and for the sign of a zero, and then the grouping of a fold matters too.
pub(crate) fn is_commutative(combine: &Function) -> bool {
    let parameters = &combine.body.parameters;
    let (later, earlier) = parameters.split_at(parameters.len() / 2);
    let mut numbers = FxHashMap::default();
    let straight = number_results(combine, parameters, &mut numbers);
    straight.is_some() && straight == number_results(combine, &[earlier, later].concat(), &mut numbers)
}

/// The numbers of the results for these arguments, if the function has neither branches nor loops.
fn number_results(
    function: &Function,
    arguments: &[Value],
    numbers: &mut FxHashMap<Expression, usize>,
) -> Option<Vec<usize>> {
    let mut number = |expression| {
        let next = numbers.len();
        *numbers.entry(expression).or_insert(next)
    };
    let mut of_value: Vec<usize> = function.values.ids().map(|value| number(Expression::Leaf(value))).collect();
    for (parameter, &argument) in function.body.parameters.iter().zip(arguments) {
        of_value[parameter.index()] = number(Expression::Leaf(argument));
    }
    for instruction in function.instructions_of(&function.body) {
        let (&Op::Pure(operation), &[result]) = (&instruction.op, &instruction.results[..]) else { return None };
        let (mut operation, args) = without_select(function, operation, &instruction.args);
        let mut operands: Vec<usize> = args.iter().map(|arg| of_value[arg.index()]).collect();
        if let Operation::Binary(op) = operation
            && let Some(swapped) = BinaryOp::swapped(op)
            && operands[0] > operands[1]
        {
            operation = Operation::Binary(swapped);
            operands.reverse();
        }
        of_value[result.index()] = number(Expression::Operation(operation, operands));
    }
    Some(function.body.results.iter().map(|result| of_value[result.index()]).collect())
}

/// A select of the lesser or the greater value as `Min` or `Max`, and any other operation as it is.
fn without_select(function: &Function, operation: Operation, args: &[Value]) -> (Operation, Values) {
    if operation == Operation::Select
        && let Some(extreme) = function.selected_extreme(args[0], args[1], args[2])
    {
        return (Operation::Binary(extreme), args[1..].into());
    }
    (operation, args.into())
}
