//! Builds a function. Every pass writes its output through here, so the local optimisations exist only once.
//!
//! An operation is first folded. If it is still needed, an equal one is reused where that is visible, which eliminates
//! common subexpressions. Otherwise it is placed in front of the outermost loop that does not change its arguments,
//! which hoists loop-invariant code.

use cgis_ir::{Base, BinaryOp, Bits, Branching, SlotId, UnaryOp};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{
    Block, Call, Definition, Function, If, Instruction, InstructionId, LocalId, Loop, Op, Operation, Statement, Table,
    Value, ValueInfo, Values, Variable,
};
use crate::Plan;
use crate::analysis::{Affine, Range};
use crate::probe::Probe;

/// A function that is being built.
pub(crate) struct Builder<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) function: Function,
    /// The statement that new instructions come from.
    pub(crate) statement: Option<Statement>,
    /// The open blocks, outermost first.
    open: Vec<OpenBlock>,
    /// The depths of those that are bodies of loops, and of those that are bodies of calls.
    loops: Vec<usize>,
    calls: Vec<usize>,
    blocks_opened: usize,
    /// By value, the block that defines it.
    scopes: Vec<Scope>,
    constants: FxHashMap<(Base, Bits), Value>,
    operations: FxHashMap<(Operation, Values), InstructionId>,
}

struct OpenBlock {
    number: usize,
    block: Block,
    /// Whether it has ended in a break that is always taken.
    is_unreachable: bool,
}

/// Names a block, open or closed.
#[derive(Clone, Copy)]
struct Scope {
    depth: usize,
    number: usize,
}

impl<'a> Builder<'a> {
    /// Starts a function for a launch with these extents.
    pub(crate) fn new(plan: &'a Plan, domain: Vec<u32>) -> Self {
        let mut builder = Self {
            plan,
            function: Function { domain, ..Function::default() },
            statement: None,
            open: Vec::new(),
            loops: Vec::new(),
            calls: Vec::new(),
            blocks_opened: 0,
            scopes: Vec::new(),
            constants: FxHashMap::default(),
            operations: FxHashMap::default(),
        };
        builder.open_block();
        builder
    }

    /// Ends the function.
    pub(crate) fn finish(mut self, results: Vec<Value>) -> Function {
        self.function.body = self.close_block(results);
        assert!(self.open.is_empty(), "every block is closed before its function");
        self.function
    }

    /// The number of blocks around the innermost one.
    pub(crate) fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// Starts a side of an `if`.
    pub(crate) fn open_block(&mut self) {
        self.blocks_opened += 1;
        self.open.push(OpenBlock { number: self.blocks_opened, block: Block::default(), is_unreachable: false });
    }

    /// Starts the body of a loop.
    pub(crate) fn open_loop(&mut self) {
        self.open_block();
        self.loops.push(self.depth());
    }

    /// Starts the body of a call.
    pub(crate) fn open_call(&mut self) {
        self.open_block();
        self.calls.push(self.depth());
    }

    /// Ends the innermost block.
    pub(crate) fn close_block(&mut self, results: Vec<Value>) -> Block {
        let depth = self.depth();
        self.loops.pop_if(|last| *last == depth);
        self.calls.pop_if(|last| *last == depth);
        let open = self.open.pop().expect("a block is open");
        Block { results, ..open.block }
    }

    /// Whether the innermost block has ended in a break that is always taken.
    pub(crate) fn is_unreachable(&self) -> bool {
        self.open[self.depth()].is_unreachable
    }

    /// Whether the innermost block stands in a loop.
    pub(crate) fn is_in_loop(&self) -> bool {
        !self.loops.is_empty()
    }

    /// Gives the innermost block one more parameter.
    pub(crate) fn parameter(&mut self, ty: Base) -> Value {
        let depth = self.depth();
        let value = self.new_value(ty, Definition::Parameter, depth);
        self.open[depth].block.parameters.push(value);
        value
    }

    /// Names a value after a variable, unless it has a name or is a constant.
    pub(crate) fn name(&mut self, value: Value, variable: Variable) {
        if self.function.constant(value).is_none() {
            self.function.values[value].variable.get_or_insert(variable);
        }
    }

    /// The constant with as many of the low `bits` as its type has.
    pub(crate) fn constant(&mut self, ty: Base, bits: Bits) -> Value {
        let bits = ty.truncate(bits);
        if let Some(&known) = self.constants.get(&(ty, bits)) {
            return known;
        }
        let value = self.new_value(ty, Definition::Constant(bits), 0);
        self.function.values[value].range = Range::of_constant(ty, bits);
        self.function.values[value].affine = Affine::of_constant(ty, bits);
        self.constants.insert((ty, bits), value);
        value
    }

    pub(crate) fn bool(&mut self, holds: bool) -> Value {
        self.constant(Base::Bool, holds.into())
    }

    /// The results of an operation, in its simplest form.
    pub(crate) fn operation(&mut self, operation: Operation, args: &[Value]) -> Values {
        if let Some(simpler) = self.fold(operation, args) {
            return simpler;
        }
        let key = (operation, Values::from_slice(args));
        if let Some(&known) = self.operations.get(&key) {
            let results = &self.function.instructions[known].results;
            if self.is_visible(results[0]) {
                return results.clone();
            }
        }
        let ty = operation.result_type(self.plan, &self.function, args);
        let range = Range::of_operation(&self.function, operation, args, ty.base);
        if let Some(bits) = range.single_value() {
            return smallvec![self.constant(ty.base, bits)];
        }
        let types = std::iter::repeat_n(ty.base, ty.width.into());
        let id = self.place(self.hoisted_depth(operation, args), Op::Pure(operation), args, types);
        self.operations.insert(key, id);
        let results = self.function.instructions[id].results.clone();
        self.function.values[results[0]].range = range;
        self.function.values[results[0]].affine = Affine::of_operation(&self.function, operation, args);
        results
    }

    pub(crate) fn convert(&mut self, to: Base, a: Value) -> Value {
        self.operation(Operation::Convert(to), &[a])[0]
    }

    pub(crate) fn reinterpret(&mut self, to: Base, a: Value) -> Value {
        self.operation(Operation::Reinterpret(to), &[a])[0]
    }

    /// The bits of a value as one `uint` or as two, the low one first.
    pub(crate) fn words(&mut self, a: Value) -> Vec<Value> {
        let ty = self.function.ty(a);
        let bits = self.reinterpret(ty.unsigned(), a);
        let word = |shift: u32| {
            let shifted = self.binary_with(BinaryOp::ShiftRight, bits, shift.into());
            self.convert(Base::Uint, shifted)
        };
        (0..ty.bit_width()).step_by(u32::BITS as usize).map(word).collect()
    }

    pub(crate) fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.operation(Operation::Unary(op), &[a])[0]
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.operation(Operation::Binary(op), &[a, b])[0]
    }

    /// An operation on `a` and a constant of its type.
    pub(crate) fn binary_with(&mut self, op: BinaryOp, a: Value, bits: Bits) -> Value {
        let constant = self.constant(self.function.ty(a), bits);
        self.binary(op, a, constant)
    }

    pub(crate) fn not(&mut self, a: Value) -> Value {
        self.unary(UnaryOp::Not, a)
    }

    pub(crate) fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::And, a, b)
    }

    pub(crate) fn select(&mut self, condition: Value, accept: Value, reject: Value) -> Value {
        self.operation(Operation::Select, &[condition, accept, reject])[0]
    }

    /// A select of each component.
    pub(crate) fn select_all(&mut self, condition: Value, accept: &[Value], reject: &[Value]) -> Values {
        accept.iter().zip(reject).map(|(&accept, &reject)| self.select(condition, accept, reject)).collect()
    }

    /// Zeros of the types of some `values` of `source`, which stand in for results that nothing will look at.
    pub(crate) fn zeros_like(&mut self, source: &Function, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.constant(source.ty(value), 0)).collect()
    }

    /// What a load gives after these components were stored to a leaf, whose format may round them.
    pub(crate) fn round_as_stored(&mut self, slot: SlotId, leaf: &[Value]) -> Values {
        match self.plan.layout[slot].format {
            Some(format) => leaf.iter().map(|&it| self.operation(Operation::Round(format), &[it])[0]).collect(),
            None => leaf.into(),
        }
    }

    /// The entry of an array of constants at a `uint` index. Equal arrays become one table.
    pub(crate) fn look_up(&mut self, table: &Table, index: Value) -> Value {
        let tables = &mut self.function.tables;
        let id = tables.ids().find(|&id| tables[id] == *table).unwrap_or_else(|| tables.push(table.clone()));
        self.operation(Operation::Table(id), &[index])[0]
    }

    /// The one of `options` that the `uint` `index` numbers.
    pub(crate) fn pick(&mut self, index: Value, options: &[Value]) -> Value {
        match self.function.constant(index) {
            Some(number) => options[number as usize],
            None => self.operation(Operation::Pick, &[&[index], options].concat())[0],
        }
    }

    /// The `int` from 0 to `length - 1` that is nearest to `index`.
    pub(crate) fn clamp(&mut self, index: Value, length: u32) -> Value {
        let not_below = self.binary_with(BinaryOp::Max, index, 0);
        self.binary_with(BinaryOp::Min, not_below, (length - 1).into())
    }

    /// Whether `int` coordinates lie within `extents`.
    pub(crate) fn is_inside(&mut self, coordinates: &[Value], extents: &[u32]) -> Value {
        let mut inside = self.bool(true);
        for (&coordinate, &extent) in coordinates.iter().zip(extents) {
            let unsigned = self.convert(Base::Uint, coordinate);
            let below = self.binary_with(BinaryOp::Less, unsigned, extent.into());
            inside = self.and(inside, below);
        }
        inside
    }

    /// The number in storage order of the element at `int` coordinates.
    pub(crate) fn index(&mut self, coordinates: &[Value], extents: &[u32]) -> Value {
        let mut index = self.constant(Base::Uint, 0);
        for (&coordinate, &extent) in coordinates.iter().zip(extents).rev() {
            let start = self.binary_with(BinaryOp::Multiply, index, extent.into());
            let unsigned = self.convert(Base::Uint, coordinate);
            index = self.binary(BinaryOp::Add, start, unsigned);
        }
        index
    }

    /// The same for the element that is nearest to them.
    pub(crate) fn nearest_index(&mut self, coordinates: &[Value], extents: &[u32]) -> Value {
        let clamped: Vec<Value> =
            coordinates.iter().zip(extents).map(|(&at, &extent)| self.clamp(at, extent)).collect();
        self.index(&clamped, extents)
    }

    /// Adds an instruction that holds no block and is no break, unless it has a condition that never holds.
    pub(crate) fn add(&mut self, op: &Op, args: &[Value]) -> Values {
        match *op {
            Op::Pure(operation) => return self.operation(operation, args),
            Op::ReadLocal(local) => return smallvec![self.read_local(local, args[0])],
            Op::WriteLocal(local) => self.write_local(local, args[0], args[1], args[2]),
            Op::Read { slot, .. } => {
                let ty = self.plan.layout[slot].ty;
                return self.push(op.clone(), args, std::iter::repeat_n(ty.base, ty.width.into()));
            }
            Op::Workgroup(inner) if !inner.writes() => {
                return self.push(op.clone(), args, inner.moved(self.plan, &self.function));
            }
            Op::Store { .. } | Op::Log { .. } | Op::Workgroup(_) => {
                if self.function.constant(args[0]) != Some(0) {
                    self.push(op.clone(), args, []);
                }
            }
            Op::Probe { site, probe } => self.probe(site, probe, args),
            Op::If(_) | Op::Loop(_) | Op::BreakUnless | Op::Call(_) => unreachable!("{op:?} has a method of its own"),
        }
        Values::new()
    }

    /// Adds the store `op`, which then takes effect only if `condition` holds as well as its own.
    pub(crate) fn store_if(&mut self, condition: Value, op: &Op, args: &[Value]) -> Values {
        let both = self.and(args[0], condition);
        self.add(op, &[&[both], &args[1..]].concat())
    }

    pub(crate) fn read_local(&mut self, local: LocalId, index: Value) -> Value {
        self.push(Op::ReadLocal(local), &[index], [self.function.locals[local].ty])[0]
    }

    /// Adds a write to a local, unless its condition never holds.
    pub(crate) fn write_local(&mut self, local: LocalId, condition: Value, index: Value, value: Value) {
        if self.function.constant(condition) != Some(0) {
            self.push(Op::WriteLocal(local), &[condition, index, value], []);
        }
    }

    /// Adds a probe, unless it can find nothing.
    pub(crate) fn probe(&mut self, site: u32, probe: Probe, args: &[Value]) {
        let passes = matches!(probe, Probe::Fault(test) if test.always_passes(&self.function, &args[1..]));
        if self.function.constant(args[0]) != Some(0) && !passes {
            self.push(Op::Probe { site, probe }, args, []);
        }
    }

    /// Leaves the innermost loop with `results`, unless `condition` holds.
    pub(crate) fn break_unless(&mut self, condition: Value, results: &[Value]) {
        let constant = self.function.constant(condition);
        if constant != Some(1) {
            self.push(Op::BreakUnless, &[&[condition], results].concat(), []);
        }
        if constant == Some(0) {
            let depth = self.depth();
            self.open[depth].is_unreachable = true;
        }
    }

    /// Adds an `if` of two closed blocks, and returns the chosen side's results. One that neither side computes needs
    /// no branch, and becomes a select.
    pub(crate) fn push_if(&mut self, condition: Value, mut sides: [Block; 2], hints: [Branching; 2]) -> Vec<Value> {
        let [accepted, rejected] = [0, 1].map(|side| std::mem::take(&mut sides[side].results));
        let must_branch = hints.contains(&Branching::Jump);
        let mut merged = Vec::new();
        for (accept, reject) in accepted.into_iter().zip(rejected) {
            if accept == reject {
                merged.push(Some(accept));
            } else if self.is_visible(accept) && self.is_visible(reject) && !must_branch {
                merged.push(Some(self.select(condition, accept, reject)));
            } else {
                sides[0].results.push(accept);
                sides[1].results.push(reject);
                merged.push(None);
            }
        }
        let types: Vec<Base> = sides[0].results.iter().map(|&result| self.function.ty(result)).collect();
        let mut results = Values::new().into_iter();
        if !types.is_empty() || sides.iter().any(|side| !side.instructions.is_empty()) {
            results = self.push(Op::If(Box::new(If { sides, hints })), &[condition], types).into_iter();
        }
        merged.into_iter().map(|value| value.or_else(|| results.next()).expect("the `if` has this result")).collect()
    }

    /// Adds a loop whose body is closed, and returns its results. One that every break takes from the same value
    /// outside the loop is just that value.
    pub(crate) fn push_loop(&mut self, repeated: Loop, initial: &[Value], result_types: Vec<Base>) -> Values {
        let breaks = self.function.breaks(&repeated.body);
        let mut results = self.push(Op::Loop(Box::new(repeated)), initial, result_types);
        for (index, result) in results.iter_mut().enumerate() {
            let mut given = breaks.iter().map(|&id| self.function.instructions[id].args[1 + index]);
            if let Some(first) = given.next()
                && self.is_visible(first)
                && given.all(|other| other == first)
            {
                *result = first;
            }
        }
        results
    }

    /// Adds a call whose body is closed.
    pub(crate) fn push_call(&mut self, call: Call, args: &[Value]) -> Values {
        let types: Vec<Base> = call.body.results.iter().map(|&result| self.function.ty(result)).collect();
        self.push(Op::Call(Box::new(call)), args, types)
    }

    /// Adds an instruction to the innermost block.
    fn push(&mut self, op: Op, args: &[Value], result_types: impl IntoIterator<Item = Base>) -> Values {
        let id = self.place(self.depth(), op, args, result_types);
        self.function.instructions[id].results.clone()
    }

    fn place(&mut self, depth: usize, op: Op, args: &[Value], types: impl IntoIterator<Item = Base>) -> InstructionId {
        let id = InstructionId::new(self.function.instructions.len());
        let mut results = Values::new();
        for (index, ty) in types.into_iter().enumerate() {
            results.push(self.new_value(ty, Definition::Result(id, index), depth));
        }
        self.function.instructions.push(Instruction { op, args: args.into(), results, statement: self.statement });
        self.open[depth].block.instructions.push(id);
        id
    }

    fn new_value(&mut self, ty: Base, definition: Definition, depth: usize) -> Value {
        self.scopes.push(Scope { depth, number: self.open[depth].number });
        self.function.values.push(ValueInfo::new(ty, definition))
    }

    /// The depth of the innermost call's body, or else of the function's. Nothing moves out of that block.
    fn outermost_depth(&self) -> usize {
        self.calls.last().copied().unwrap_or(0)
    }

    /// Whether the innermost block can use `value`.
    pub(crate) fn is_visible(&self, value: Value) -> bool {
        let Scope { depth, number } = self.scopes[value.index()];
        let is_open = self.open.get(depth).is_some_and(|open| open.number == number);
        is_open && depth >= self.outermost_depth() || self.function.constant(value).is_some()
    }

    /// The depth of the block that an operation goes into.
    fn hoisted_depth(&self, operation: Operation, args: &[Value]) -> usize {
        if matches!(operation, Operation::Position(_)) {
            return self.outermost_depth();
        }
        let needed = args.iter().map(|arg| self.scopes[arg.index()].depth).fold(self.outermost_depth(), usize::max);
        match self.loops.get(self.loops.partition_point(|&body| body <= needed)) {
            Some(body) => body - 1,
            None => self.depth(),
        }
    }
}
