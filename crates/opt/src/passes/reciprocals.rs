//! Turns divisions into multiplications, for a GPU.
//!
//! A GPU finds a reciprocal or a reciprocal square root in one slow step, and a division or a square root takes such a
//! step too. So `a / (s * sqrt(s))` takes two, where `a * r * r * r` with `r = rsqrt(s)` takes one. The results differ
//! only in their rounding, and both forms give infinity for `s = 0` and zero for an infinite `s`. The CPU, whose
//! arithmetic is exact, never sees this pass.

use cgis_ir::{Arena, Base, BinaryOp, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::eliminate_dead_code;
use crate::Plan;
use crate::ssa::{
    Block, Definition, Function, Instruction, InstructionId, Op, Operation, Statement, Value, ValueInfo, Values,
};

/// The most factors of a product, and the most terms of a sum, that are looked at.
const MAX_OPERANDS: usize = 8;

/// `function` with fewer divisions and square roots, unless it has none to spare.
pub fn with_reciprocals(plan: &Plan, function: &Function) -> Option<Function> {
    let divisors = Divisors::of(function);
    if divisors.radicands.is_empty() && divisors.shared.is_empty() {
        return None;
    }
    let rewritten = Function { instructions: Arena::default(), ..function.clone() };
    let mut rewriter = Rewriter {
        source: function,
        divisors,
        rewritten,
        replaced: FxHashMap::default(),
        made: Vec::new(),
        block: Vec::new(),
        statement: None,
    };
    rewriter.rewritten.body = rewriter.block(&function.body);
    eliminate_dead_code(plan, &mut rewriter.rewritten);
    Some(rewriter.rewritten)
}

/// What a function divides by.
#[derive(Default)]
struct Divisors {
    /// The numbers by whose square roots it divides.
    radicands: FxHashSet<Value>,
    /// The variable numbers by which a loop divides more than once, as it does for the components of a vector.
    shared: FxHashSet<Value>,
}

impl Divisors {
    fn of(function: &Function) -> Self {
        let mut divisors = Self::default();
        function.walk(&function.body, &mut |instruction| {
            let power = divisor(function, instruction).and_then(|divisor| RootPower::of(function, divisor));
            divisors.radicands.extend(power.map(|power| power.radicand));
            let Op::Loop(repeated) = &instruction.op else { return };
            let mut seen = FxHashSet::default();
            function.walk(&repeated.body, &mut |inner| {
                let again = divisor(function, inner).filter(|&it| function.constant(it).is_none() && !seen.insert(it));
                divisors.shared.extend(again);
            });
        });
        divisors
    }
}

/// What an instruction divides by, if it divides floating numbers.
fn divisor(function: &Function, instruction: &Instruction) -> Option<Value> {
    let divides = matches!(instruction.op, Op::Pure(Operation::Binary(BinaryOp::Divide)));
    (divides && function.ty(instruction.args[1]).is_floating()).then(|| instruction.args[1])
}

/// Copies a function's instructions. Its values keep their numbers, so the code may be of any kind.
struct Rewriter<'a> {
    source: &'a Function,
    divisors: Divisors,
    rewritten: Function,
    replaced: FxHashMap<Value, Value>,
    /// The operations that have been added in the open blocks.
    made: Vec<((Operation, Values), Value)>,
    /// The instructions of the innermost one.
    block: Vec<InstructionId>,
    statement: Option<Statement>,
}

impl Rewriter<'_> {
    fn block(&mut self, block: &Block) -> Block {
        let outer = std::mem::take(&mut self.block);
        let visible = self.made.len();
        for instruction in self.source.instructions_of(block) {
            self.statement = instruction.statement;
            match self.cheaper(instruction) {
                Some(value) => {
                    let variable = self.source.values[instruction.results[0]].variable;
                    let named = &mut self.rewritten.values[value].variable;
                    *named = named.or(variable);
                    self.replaced.insert(instruction.results[0], value);
                }
                None => self.copy(instruction),
            }
        }
        self.made.truncate(visible);
        let instructions = std::mem::replace(&mut self.block, outer);
        Block { parameters: block.parameters.clone(), instructions, results: self.latest(&block.results).to_vec() }
    }

    fn copy(&mut self, instruction: &Instruction) {
        let mut copy = Instruction { args: self.latest(&instruction.args), ..instruction.clone() };
        if let Op::If(branch) = &mut copy.op {
            branch.sides = branch.sides.each_ref().map(|side| self.block(side));
        } else if let Op::Loop(repeated) = &mut copy.op {
            repeated.body = self.block(&repeated.body);
        } else if let Op::Call(call) = &mut copy.op {
            call.body = self.block(&call.body);
        }
        self.push(copy);
    }

    fn latest(&self, values: &[Value]) -> Values {
        values.iter().map(|value| *self.replaced.get(value).unwrap_or(value)).collect()
    }

    fn push(&mut self, instruction: Instruction) {
        let id = InstructionId::new(self.rewritten.instructions.len());
        for (index, &result) in instruction.results.iter().enumerate() {
            self.rewritten.values[result].definition = Definition::Result(id, index);
        }
        self.rewritten.instructions.push(instruction);
        self.block.push(id);
    }

    /// A value for an instruction's result that costs less.
    fn cheaper(&mut self, instruction: &Instruction) -> Option<Value> {
        if let [sum] = instruction.results[..]
            && self.divisors.radicands.contains(&sum)
            && let Some(regrouped) = self.softened_distance(sum)
        {
            return Some(regrouped);
        }
        let dividend = *instruction.args.first()?;
        let divisor = divisor(self.source, instruction)?;
        if let Some(RootPower { radicand, exponent, scales }) = RootPower::of(self.source, divisor) {
            // In `a / s / sqrt(s)`, a negative `s` gives NaN either way.
            let (dividend, exponent) = match self.source.operation(dividend) {
                Some((Operation::Binary(BinaryOp::Divide), &[a, b])) if b == radicand => (a, exponent + 2),
                Some(_) | None => (dividend, exponent),
            };
            let power = self.inverse_power(radicand, exponent);
            let mut quotient = self.times(dividend, power);
            for scale in scales {
                quotient = self.binary(BinaryOp::Divide, quotient, scale);
            }
            return Some(quotient);
        }
        if self.divisors.radicands.contains(&divisor) && is_never_negative(self.source, divisor) {
            let power = self.inverse_power(divisor, 2);
            return Some(self.times(dividend, power));
        }
        if !self.divisors.shared.contains(&divisor) {
            return None;
        }
        let one = self.one(self.source.ty(divisor));
        let reciprocal = self.binary(BinaryOp::Divide, one, divisor);
        Some(self.times(dividend, reciprocal))
    }

    /// `x * x + y * y + c` as `c + x * x + y * y`, where each product can be fused with an addition.
    fn softened_distance(&mut self, sum: Value) -> Option<Value> {
        let source = self.source;
        let (Operation::Binary(BinaryOp::Add), &[squares, softening]) = source.operation(sum)? else { return None };
        let squares = operands(source, BinaryOp::Add, squares);
        let softens = operands(source, BinaryOp::Multiply, softening).into_iter().all(|it| is_fixed(source, it));
        (softens && squares.iter().all(|&term| is_square(source, term)))
            .then(|| squares.into_iter().fold(softening, |sum, square| self.binary(BinaryOp::Add, sum, square)))
    }

    /// `1 / sqrt(radicand)` to the power of `exponent`.
    fn inverse_power(&mut self, radicand: Value, exponent: u32) -> Value {
        if exponent == 1 {
            return self.operation(Operation::Unary(UnaryOp::InverseSqrt), &[radicand]);
        }
        let [a, b] = [exponent / 2, exponent.div_ceil(2)].map(|part| self.inverse_power(radicand, part));
        self.binary(BinaryOp::Multiply, a, b)
    }

    fn times(&mut self, a: Value, factor: Value) -> Value {
        let is_one = self.source.constant(a).is_some_and(|bits| self.source.ty(a).real(bits) == 1.0);
        if is_one { factor } else { self.binary(BinaryOp::Multiply, a, factor) }
    }

    fn one(&mut self, ty: Base) -> Value {
        let definition = Definition::Constant(if ty == Base::Double { 1f64.to_bits() } else { 1f32.to_bits().into() });
        let values = &self.rewritten.values;
        let known = values.ids().find(|&value| values[value].ty == ty && values[value].definition == definition);
        known.unwrap_or_else(|| self.value(ty, definition))
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.operation(Operation::Binary(op), &[a, b])
    }

    fn operation(&mut self, operation: Operation, args: &[Value]) -> Value {
        let key = (operation, self.latest(args));
        if let Some(&(_, known)) = self.made.iter().rfind(|(made, _)| *made == key) {
            return known;
        }
        let result = self.value(self.rewritten.ty(args[0]), Definition::Parameter);
        let args = key.1.clone();
        let statement = self.statement;
        self.push(Instruction { op: Op::Pure(operation), args, results: smallvec![result], statement });
        self.made.push((key, result));
        result
    }

    fn value(&mut self, ty: Base, definition: Definition) -> Value {
        self.rewritten.values.push(ValueInfo::new(ty, definition))
    }
}

/// A power of `sqrt(radicand)`, times factors that are the same throughout a launch.
struct RootPower {
    radicand: Value,
    exponent: u32,
    scales: Vec<Value>,
}

impl RootPower {
    fn of(function: &Function, value: Value) -> Option<Self> {
        let factors = operands(function, BinaryOp::Multiply, value);
        let radicand = factors.iter().find_map(|&factor| radicand_of(function, factor))?;
        let mut power = Self { radicand, exponent: 0, scales: Vec::new() };
        for factor in factors {
            if radicand_of(function, factor) == Some(radicand) {
                power.exponent += 1;
            } else if factor == radicand {
                power.exponent += 2;
            } else if is_fixed(function, factor) {
                power.scales.push(factor);
            } else {
                return None;
            }
        }
        Some(power)
    }
}

/// The operands of a chain of `op`s, from left to right.
fn operands(function: &Function, op: BinaryOp, value: Value) -> Vec<Value> {
    let mut found = Vec::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match function.operation(value) {
            Some((Operation::Binary(own), &[a, b])) if own == op && found.len() + pending.len() < MAX_OPERANDS => {
                pending.extend([b, a]);
            }
            Some(_) | None => found.push(value),
        }
    }
    found
}

fn is_fixed(function: &Function, value: Value) -> bool {
    function.constant(value).is_some() || matches!(function.operation(value), Some((Operation::Scalar(_), _)))
}

/// The number whose square root `value` is. The standard library's powers round a root, where that makes it exact.
fn radicand_of(function: &Function, value: Value) -> Option<Value> {
    match function.operation(value)? {
        (Operation::Unary(UnaryOp::Sqrt), &[radicand]) => Some(radicand),
        (Operation::Select, &[is_exact, rounded, root]) if unrounded(function, rounded) == Some(root) => {
            let (Operation::Unary(UnaryOp::Sqrt), &[radicand]) = function.operation(root)? else { return None };
            let (Operation::Binary(BinaryOp::Equal), &[square, of]) = function.operation(is_exact)? else {
                return None;
            };
            let squares = function.operation(square)? == (Operation::Binary(BinaryOp::Multiply), &[rounded; 2][..]);
            (squares && of == radicand).then_some(radicand)
        }
        _ => None,
    }
}

/// The floating number that `value` rounds to fewer significant bits.
fn unrounded(function: &Function, value: Value) -> Option<Value> {
    let with_constant = |value: Value, op: BinaryOp| match function.operation(value)? {
        (Operation::Binary(own), &[a, b]) if own == op => Some((a, function.constant(b)?)),
        _ => None,
    };
    let (Operation::Reinterpret(_), &[bits]) = function.operation(value)? else { return None };
    let (kept, dropped) = with_constant(bits, BinaryOp::ShiftLeft)?;
    let (raised, also_dropped) = with_constant(kept, BinaryOp::ShiftRight)?;
    let (bits, half) = with_constant(raised, BinaryOp::Add)?;
    let (Operation::Reinterpret(_), &[original]) = function.operation(bits)? else { return None };
    let digits = if function.ty(value) == Base::Double { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
    (dropped == also_dropped && dropped < digits.into() && half < 1 << dropped).then_some(original)
}

fn is_square(function: &Function, value: Value) -> bool {
    matches!(function.operation(value), Some((Operation::Binary(BinaryOp::Multiply), &[a, b])) if a == b)
}

/// Whether a floating number is a sum of squares and of constants from zero up.
fn is_never_negative(function: &Function, value: Value) -> bool {
    operands(function, BinaryOp::Add, value).into_iter().all(|term| {
        is_square(function, term) || function.constant(term).is_some_and(|bits| function.ty(term).real(bits) >= 0.0)
    })
}
