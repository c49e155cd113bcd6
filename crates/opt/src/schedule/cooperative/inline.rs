//! Copies a kernel's code into a thread's function, for one position.

use cgis_ir::{Base, BinaryOp, SlotId};
use rustc_hash::FxHashMap;

use crate::ssa::{Address, Block, Builder, Function, Instruction, LocalId, Loop, Op, Operation, Value, Values};

/// May replace an instruction, with any blocks in it. It is given the copies of its arguments, and returns its results.
pub(crate) type Hook<'h> = &'h mut dyn FnMut(&mut Builder, &Instruction, &[Value]) -> Option<Values>;

/// A kernel's function at one position, as far as it has been copied.
///
/// Copying it an instruction at a time lets a strategy jam the loops of several positions into one, or take a loop
/// apart. What a loop computes from its parameters is replaced each time that its body is copied.
#[derive(Clone)]
pub(crate) struct Instance<'s> {
    pub(super) source: &'s Function,
    position: Vec<Value>,
    values: Vec<Option<Value>>,
    locals: FxHashMap<LocalId, LocalId>,
}

impl<'s> Instance<'s> {
    /// Starts a copy for `int` coordinates. They must lie inside the domain, since the code was optimised for those: a
    /// thread past the end takes a neighbour's position, and stores nothing.
    pub(crate) fn new(builder: &mut Builder, source: &'s Function, position: &[Value]) -> Self {
        let mut locals = FxHashMap::default();
        for id in source.used_locals() {
            let local = builder.function.locals.push(source.locals[id].clone());
            if builder.is_in_loop() {
                builder.clear_local(local);
            }
            locals.insert(id, local);
        }
        Self { source, position: position.to_vec(), values: vec![None; source.values.len()], locals }
    }

    /// The copy of a value, if it has one yet.
    pub(crate) fn copied(&self, builder: &mut Builder, value: Value) -> Option<Value> {
        match self.source.constant(value) {
            Some(bits) => Some(builder.constant(self.source.ty(value), bits)),
            None => self.values[value.index()],
        }
    }

    /// The copies of values that have them.
    pub(crate) fn of_all(&self, builder: &mut Builder, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.copied(builder, value).expect("a value is copied before its uses")).collect()
    }

    /// Makes `copies` stand for `values` from now on.
    pub(crate) fn bind(&mut self, builder: &mut Builder, values: &[Value], copies: &[Value]) {
        for (&value, &copy) in values.iter().zip(copies) {
            self.values[value.index()] = Some(copy);
            if let Some(variable) = self.source.values[value].variable {
                builder.name(copy, variable);
            }
        }
    }

    /// Copies the instructions of a block whose parameters are bound, and returns its results.
    pub(crate) fn block(&mut self, builder: &mut Builder, block: &Block, hook: Hook) -> Vec<Value> {
        for instruction in self.source.instructions_of(block) {
            self.instruction(builder, instruction, hook);
        }
        self.of_all(builder, &block.results)
    }

    /// Copies one instruction, with any blocks in it.
    pub(crate) fn instruction(&mut self, builder: &mut Builder, instruction: &Instruction, hook: Hook) {
        let outer = std::mem::replace(&mut builder.statement, instruction.statement);
        let args = self.of_all(builder, &instruction.args);
        let results = match hook(builder, instruction, &args) {
            Some(results) => results,
            None => self.unchanged(builder, instruction, &args, hook),
        };
        self.bind(builder, &instruction.results, &results);
        builder.statement = outer;
    }

    fn unchanged(&mut self, builder: &mut Builder, instruction: &Instruction, args: &[Value], hook: Hook) -> Values {
        match &instruction.op {
            &Op::Pure(operation) => self.operation(builder, operation, args),
            op @ (Op::Store { .. } | Op::Read { .. }) => builder.add(op, args),
            Op::ReadLocal(local) => builder.add(&Op::ReadLocal(self.locals[local]), args),
            Op::WriteLocal(local) => builder.add(&Op::WriteLocal(self.locals[local]), args),
            Op::If(branch) => {
                let sides = branch.sides.each_ref().map(|side| {
                    builder.open_block();
                    let results = self.block(builder, side, hook);
                    builder.close_block(results)
                });
                builder.push_if(args[0], sides, branch.hints).into()
            }
            Op::Loop(repeated) => self.repeat(builder, instruction, repeated, args, hook),
            Op::BreakUnless => {
                builder.break_unless(args[0], &args[1..]);
                Values::new()
            }
            op @ (Op::Log { .. } | Op::Probe { .. } | Op::Call(_) | Op::Workgroup(_)) => {
                unreachable!("no strategy is offered a kernel with {op:?}")
            }
        }
    }

    fn operation(&self, builder: &mut Builder, operation: Operation, args: &[Value]) -> Values {
        match operation {
            Operation::Position(axis) => Values::from_slice(&[self.position[usize::from(axis)]]),
            Operation::Element(slot) => {
                let index = builder.index(&self.position, &self.source.domain);
                builder.load_element(slot, index)
            }
            Operation::Gather { slot, offsets, wrap } => builder.gather_at(slot, &self.position, offsets, wrap),
            Operation::Load(slot, Address::Coordinates) => builder.load_at(slot, args),
            Operation::Table(id) => Values::from_slice(&[builder.look_up(&self.source.tables[id], args[0])]),
            _ => builder.operation(operation, args),
        }
    }

    /// Copies a loop that starts with the values `initial`.
    pub(crate) fn repeat(
        &mut self,
        builder: &mut Builder,
        instruction: &Instruction,
        repeated: &Loop,
        initial: &[Value],
        hook: Hook,
    ) -> Values {
        builder.open_loop();
        for &parameter in &repeated.body.parameters {
            let copy = builder.parameter(self.source.ty(parameter));
            builder.function.values[copy].range = self.source.values[parameter].range;
            self.bind(builder, &[parameter], &[copy]);
        }
        let next = self.block(builder, &repeated.body, hook);
        let body = builder.close_block(next);
        let types = instruction.results.iter().map(|&result| self.source.ty(result)).collect();
        builder.push_loop(Loop { body, trip_count: repeated.trip_count, max_count: repeated.max_count }, initial, types)
    }
}

impl Builder<'_> {
    /// Copies a whole function for a position inside its domain, and returns its results.
    pub(crate) fn inline(&mut self, source: &Function, position: &[Value], hook: Hook) -> Vec<Value> {
        Instance::new(self, source, position).block(self, &source.body, hook)
    }

    /// Copies a function that has parameters and no position, such as a fold's `combine`.
    pub(crate) fn apply(&mut self, source: &Function, args: &[Value], hook: Hook) -> Vec<Value> {
        let mut instance = Instance::new(self, source, &[]);
        instance.bind(self, &source.body.parameters, args);
        instance.block(self, &source.body, hook)
    }

    /// What [`Operation::Gather`] gives at a position inside the stream.
    pub(crate) fn gather_at(&mut self, slot: SlotId, position: &[Value], offsets: [i32; 3], wrap: bool) -> Values {
        let extents = self.plan.extents(slot);
        let axes = position.iter().zip(offsets).zip(&extents);
        let at: Vec<Value> = axes.map(|((&at, offset), &extent)| self.moved(at, offset, extent, wrap)).collect();
        let index = self.index(&at, &extents);
        self.load_element(slot, index)
    }

    /// A coordinate inside `extent`, moved by `offset` and then clamped or wrapped.
    pub(crate) fn moved(&mut self, at: Value, offset: i32, extent: u32, wrap: bool) -> Value {
        if wrap { self.moved_and_wrapped(at, offset, extent) } else { self.moved_and_clamped(at, offset, extent) }
    }

    pub(crate) fn moved_and_wrapped(&mut self, at: Value, offset: i32, extent: u32) -> Value {
        if offset == 0 {
            return at;
        }
        let forwards = i64::from(offset).rem_euclid(extent.into());
        let before = self.plus(at, forwards - i64::from(extent));
        let after = self.plus(at, forwards);
        let is_inside = self.is_below(before, 0);
        self.select(is_inside, after, before)
    }

    fn moved_and_clamped(&mut self, at: Value, offset: i32, extent: u32) -> Value {
        if offset == 0 {
            return at;
        }
        let extent = i64::from(extent);
        let offset = i64::from(offset).clamp(1 - extent, extent - 1);
        if extent + offset > i32::MAX.into() {
            let near = self.binary_with(BinaryOp::Min, at, (extent - 1 - offset).cast_unsigned());
            return self.plus(near, offset);
        }
        let moved = self.plus(at, offset);
        let (op, edge) = if offset < 0 { (BinaryOp::Max, 0) } else { (BinaryOp::Min, extent - 1) };
        self.binary_with(op, moved, edge.cast_unsigned())
    }

    /// Sets all entries of a local to zero.
    fn clear_local(&mut self, local: LocalId) {
        let (ty, length) = (self.function.locals[local].ty, self.function.locals[local].length);
        let bounds = [self.int(0), self.int(length)];
        let always = self.bool(true);
        let zero = self.constant(ty, 0);
        let statement = self.statement.take();
        self.counted_loop(bounds, 1, &[], |builder, entry, _| {
            let index = builder.convert(Base::Uint, entry);
            builder.write_local(local, always, index, zero);
            Vec::new()
        });
        self.statement = statement;
    }
}
