//! The rules of the SSA form. Debug builds check them after every pass.

use cgis_ir::{Base, BinaryOp, SlotId, UnaryOp, Vector};

use super::{Address, Block, Definition, Function, Instruction, InstructionId, Op, Operation, Value};
use crate::Plan;

type Checked = Result<(), String>;

impl Operation {
    /// The type and the number of this operation's results.
    pub(super) fn result_type(self, plan: &Plan, function: &Function, args: &[Value]) -> Vector {
        match self {
            Self::Position(_) => Vector::INT,
            Self::Scalar(slot) => plan.scalars.slots[slot].ty,
            Self::Element(slot) | Self::Gather { slot, .. } | Self::Load(slot, _) => plan.layout[slot].ty,
            Self::Convert(ty) | Self::Reinterpret(ty) | Self::ScalarAt { ty, .. } => ty.times(1),
            Self::Table(table) => function.tables[table].ty.times(1),
            Self::Unary(UnaryOp::Abs) if function.ty(args[0]).is_integer() => function.ty(args[0]).unsigned().times(1),
            Self::Binary(op) if op.is_comparison() => Vector::BOOL,
            Self::Unary(_) | Self::Binary(_) | Self::Round(_) => function.ty(args[0]).times(1),
            Self::Select | Self::Pick => function.ty(args[1]).times(1),
        }
    }
}

/// Describes the first rule that `function` breaks.
pub(crate) fn validate(plan: &Plan, function: &Function) -> Checked {
    let mut validator = Validator { plan, function, levels: vec![None; function.values.len()], level: 0, exit: None };
    validator.block(&function.body)
}

struct Validator<'a> {
    plan: &'a Plan,
    function: &'a Function,
    /// By value, the number of calls around its definition, while it is in scope.
    levels: Vec<Option<usize>>,
    level: usize,
    /// The results of the innermost loop.
    exit: Option<&'a [Value]>,
}

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

impl<'a> Validator<'a> {
    fn types(&self, values: &[Value]) -> Vec<Base> {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn same_types(&self, a: &[Value], b: &[Value], rule: &str) -> Checked {
        require(self.types(a) == self.types(b), rule)
    }

    fn uses(&self, values: &[Value]) -> Checked {
        for &value in values {
            let is_visible = self.levels[value.index()] == Some(self.level) || self.function.constant(value).is_some();
            if !is_visible {
                return Err(format!("%{} is used outside its scope", value.index()));
            }
        }
        Ok(())
    }

    fn define(&mut self, value: Value, definition: Definition) -> Checked {
        require(self.function.values[value].definition == definition, "a value names another definition")?;
        require(self.levels[value.index()].replace(self.level).is_none(), "a value is defined twice")
    }

    fn block(&mut self, block: &'a Block) -> Checked {
        for &parameter in &block.parameters {
            self.define(parameter, Definition::Parameter)?;
        }
        for &id in &block.instructions {
            self.instruction(id)?;
        }
        self.uses(&block.results)?;
        let results = self.function.instructions_of(block).flat_map(|instruction| &instruction.results);
        for value in results.chain(&block.parameters) {
            self.levels[value.index()] = None;
        }
        Ok(())
    }

    fn instruction(&mut self, id: InstructionId) -> Checked {
        let instruction = &self.function.instructions[id];
        self.uses(&instruction.args)?;
        require(self.level == 0 || instruction.local_access().is_none(), "the body of a call uses a local")?;
        self.signature(instruction).map_err(|rule| format!("{rule}, in {instruction:?}"))?;
        let exit = self.exit;
        let level = self.level;
        match &instruction.op {
            Op::Loop(_) => self.exit = Some(&instruction.results),
            Op::Call(_) => (self.exit, self.level) = (None, level + 1),
            Op::Pure(_) | Op::Store { .. } | Op::Probe { .. } | Op::If(_) | Op::BreakUnless => {}
            Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Read { .. } | Op::Log { .. } | Op::Workgroup(_) => {}
        }
        for block in instruction.op.blocks() {
            self.block(block)?;
        }
        (self.exit, self.level) = (exit, level);
        for (index, &result) in instruction.results.iter().enumerate() {
            self.define(result, Definition::Result(id, index))?;
        }
        Ok(())
    }

    /// Checks the types of an instruction's arguments and results.
    fn signature(&self, Instruction { op, args, results, .. }: &Instruction) -> Checked {
        let types = self.types(args);
        let has_condition = types.first() == Some(&Base::Bool);
        match op {
            Op::Pure(operation) => {
                require(self.accepts(*operation, &types), "the arguments do not fit the operation")?;
                let ty = operation.result_type(self.plan, self.function, args);
                require(self.types(results) == components(ty), "the results do not fit the operation")
            }
            Op::Store { slot, address, components: written, .. } => {
                let ty = self.plan.layout[*slot].ty;
                let numbers = written.components();
                let exist = numbers.is_sorted_by(|a, b| a < b) && numbers.last().is_some_and(|&last| last < ty.width);
                let expected = [vec![Base::Bool], self.address(*slot, *address), vec![ty.base; numbers.len()]];
                require(exist && types == expected.concat() && results.is_empty(), "a store does not fit its stream")
            }
            Op::Read { slot, address } => {
                let fits = types == self.address(*slot, *address)
                    && self.types(results) == components(self.plan.layout[*slot].ty);
                require(fits, "a read does not fit its stream")
            }
            Op::Log { message, .. } => {
                let words = vec![Base::Uint; self.plan.messages.list[*message].words as usize];
                require(has_condition && types[1..] == words && results.is_empty(), "a log does not fit its message")
            }
            Op::ReadLocal(local) => {
                let fits = types == [Base::Uint] && self.types(results) == [self.function.locals[*local].ty];
                require(fits, "a read does not fit its local")
            }
            Op::WriteLocal(local) => {
                let fits = types == [Base::Bool, Base::Uint, self.function.locals[*local].ty] && results.is_empty();
                require(fits, "a write does not fit its local")
            }
            Op::Workgroup(op) => {
                require(op.accepts(self.plan, self.function, args, results), "a workgroup's instruction does not fit")
            }
            Op::Probe { .. } => {
                let fits = has_condition && args.len() == 4 && !types.iter().any(|ty| ty.is_64_bit());
                require(fits, "a probe has a condition and three operands of 32 bits")
            }
            Op::If(branch) => {
                require(types == [Base::Bool], "an `if` has one condition")?;
                branch.sides.iter().try_for_each(|side| {
                    require(side.parameters.is_empty(), "a side of an `if` has no parameters")?;
                    self.same_types(&side.results, results, "a side does not fit the results of its `if`")
                })
            }
            Op::Loop(repeated) => {
                self.same_types(args, &repeated.body.parameters, "a loop's first values do not fit its parameters")?;
                self.same_types(&repeated.body.results, args, "a loop's next values do not fit its parameters")
            }
            Op::BreakUnless => {
                require(has_condition, "a break has a condition")?;
                let exit = self.exit.ok_or("a break stands outside a loop")?;
                self.same_types(&args[1..], exit, "a break does not fit the results of its loop")
            }
            Op::Call(call) => {
                self.same_types(args, &call.body.parameters, "a call's arguments do not fit its parameters")?;
                self.same_types(&call.body.results, results, "a call's body does not fit its results")
            }
        }
    }

    fn address(&self, slot: SlotId, address: Address) -> Vec<Base> {
        match address {
            Address::Coordinates => vec![Base::Int; self.plan.extents(slot).len()],
            Address::Index | Address::Entry => vec![Base::Uint],
        }
    }

    fn accepts(&self, operation: Operation, args: &[Base]) -> bool {
        match operation {
            Operation::Position(axis) => args.is_empty() && usize::from(axis) < self.function.domain.len(),
            Operation::Scalar(_) => args.is_empty(),
            Operation::Element(slot) | Operation::Gather { slot, .. } => {
                args.is_empty() && self.plan.extents(slot) == self.function.domain
            }
            Operation::Load(slot, address) => args == self.address(slot, address),
            Operation::Convert(to) => matches!(args, [from] if to.is_number() && *from != to),
            Operation::Reinterpret(to) => matches!(args, [from] if to.is_number() && from.bytes() == to.bytes()),
            Operation::Round(format) => matches!(args, [ty] if format.bases().contains(ty)),
            Operation::ScalarAt { .. } | Operation::Table(_) => args == [Base::Uint],
            Operation::Pick => matches!(args, [Base::Uint, first, rest @ ..] if rest.iter().all(|ty| ty == first)),
            Operation::Unary(op) => matches!(args, [ty] if unary_accepts(op, *ty)),
            Operation::Binary(op) => matches!(args, [a, b] if a == b && binary_accepts(op, *a)),
            Operation::Select => matches!(args, [Base::Bool, accept, reject] if accept == reject),
        }
    }
}

fn components(ty: Vector) -> Vec<Base> {
    vec![ty.base; ty.width.into()]
}

fn unary_accepts(op: UnaryOp, ty: Base) -> bool {
    use UnaryOp::*;
    match op {
        Negate | Abs => ty.is_number(),
        Not => !ty.is_floating(),
        Sin | Cos | Tan | Exp | Exp2 | Ln | Log2 | Sqrt | InverseSqrt | Floor | Fract => ty.is_floating(),
        CountOnes | LeadingZeros | TrailingZeros | ReverseBits => ty.is_integer(),
        All | Any => false,
    }
}

fn binary_accepts(op: BinaryOp, ty: Base) -> bool {
    use BinaryOp::*;
    match op {
        Add | Subtract | Multiply | Divide | Remainder | Min | Max => ty.is_number(),
        Less | LessEqual | Greater | GreaterEqual => ty.is_number(),
        Equal | NotEqual => true,
        And | Or | Xor => !ty.is_floating(),
        ShiftLeft | ShiftRight | RotateLeft | RotateRight => ty.is_integer(),
        Dot | Cross => false,
    }
}
