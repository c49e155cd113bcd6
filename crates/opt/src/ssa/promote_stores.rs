//! Keeps an element in values instead of storing to it again and again (*scalar promotion*).
//!
//! The values pass through the branches and the loops that hold the stores, which get more results and parameters for
//! that. Unlike the passes that copy a function through a [`Builder`](super::Builder), this changes it where it is.

use cgis_ir::{Base, Bits, Vector};

use super::{
    Block, Definition, Function, Instruction, InstructionId, Op, Operation, Statement, StoreArgs, Value, ValueInfo,
};

impl Function {
    /// Replaces the `stores` in `block`, which all go to one element, by updates of its `components`. Returns those as
    /// they are at the block's end. A break that leaves `block` hands them on.
    pub(crate) fn promote_stores(
        &mut self,
        block: &mut Block,
        stores: &[InstructionId],
        components: &[Value],
    ) -> Vec<Value> {
        let mut current = components.to_vec();
        for id in std::mem::take(&mut block.instructions) {
            if stores.contains(&id) {
                self.update(block, id, &mut current);
                continue;
            }
            block.instructions.push(id);
            match self.instructions[id].op.clone() {
                Op::BreakUnless => self.instructions[id].args.extend_from_slice(&current),
                Op::If(mut branch) => {
                    let ends = branch.sides.each_mut().map(|side| self.promote_stores(side, stores, &current));
                    if ends[0] != ends[1] {
                        branch.sides.iter_mut().zip(ends).for_each(|(side, end)| side.results.extend(end));
                        current = self.more_results(id, &current);
                    }
                    self.instructions[id].op = Op::If(branch);
                }
                Op::Loop(mut repeated) if self.is_or_holds_any(id, stores) => {
                    let parameter = |&like: &Value| self.new_value(self.ty(like), Definition::Parameter);
                    let parameters: Vec<Value> = current.iter().map(parameter).collect();
                    let next = self.promote_stores(&mut repeated.body, stores, &parameters);
                    repeated.body.parameters.extend(parameters);
                    repeated.body.results.extend(next);
                    self.instructions[id].op = Op::Loop(repeated);
                    self.instructions[id].args.extend_from_slice(&current);
                    current = self.more_results(id, &current);
                }
                Op::Pure(_) | Op::Store { .. } | Op::Probe { .. } | Op::Loop(_) | Op::Call(_) => {}
                Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Read { .. } | Op::Log { .. } | Op::Workgroup(_) => {}
            }
        }
        current
    }

    /// Adds an operation with a result of type `ty` to the end of a block.
    pub(crate) fn append(
        &mut self,
        block: &mut Block,
        (operation, args): (Operation, &[Value]),
        ty: Vector,
        statement: Option<Statement>,
    ) -> Vec<Value> {
        let instruction =
            Instruction { op: Op::Pure(operation), args: args.into(), results: <_>::default(), statement };
        let id = self.instructions.push(instruction);
        block.instructions.push(id);
        (0..ty.width).map(|_| self.new_result(id, ty.base)).collect()
    }

    /// Whether an instruction, or any in its blocks, is one of `wanted`.
    pub(crate) fn is_or_holds_any(&self, id: InstructionId, wanted: &[InstructionId]) -> bool {
        let mut inner = self.instructions[id].op.blocks().iter().flat_map(|block| &block.instructions);
        wanted.contains(&id) || inner.any(|&inner| self.is_or_holds_any(inner, wanted))
    }

    pub(crate) fn new_constant(&mut self, ty: Base, bits: Bits) -> Value {
        self.new_value(ty, Definition::Constant(bits))
    }

    /// Adds to a block what a store does to the `current` components of its element.
    fn update(&mut self, block: &mut Block, store: InstructionId, current: &mut [Value]) {
        let Instruction { op, args, statement, .. } = self.instructions[store].clone();
        let Op::Store { combine, .. } = op else { unreachable!("{op:?} is no store") };
        let StoreArgs { condition, values, .. } = StoreArgs::of(&op, &args);
        for (component, value) in values {
            let old = current[usize::from(component)];
            let ty = self.ty(value).times(1);
            let mut new = value;
            if let Some(combine) = combine {
                new = self.append(block, (Operation::Binary(combine.op()), &[old, value]), ty, statement)[0];
            }
            if self.constant(condition) != Some(1) {
                new = self.append(block, (Operation::Select, &[condition, new, old]), ty, statement)[0];
            }
            current[usize::from(component)] = new;
        }
    }

    /// Gives an instruction one more result of the type of each of `like`.
    fn more_results(&mut self, id: InstructionId, like: &[Value]) -> Vec<Value> {
        like.iter().map(|&value| self.new_result(id, self.ty(value))).collect()
    }

    fn new_result(&mut self, id: InstructionId, ty: Base) -> Value {
        let result = self.new_value(ty, Definition::Result(id, self.instructions[id].results.len()));
        self.instructions[id].results.push(result);
        result
    }

    fn new_value(&mut self, ty: Base, definition: Definition) -> Value {
        self.values.push(ValueInfo::new(ty, definition))
    }
}
