//! Turns a function in SSA form into LIR for a group of vectors, inside loops over the positions of an area.
//!
//! Each instruction is lowered for all vectors of the group before the next is. Where positions take different ways,
//! all lanes run all ways, and the *active* lanes are those that the source would run there. The others compute
//! garbage, which is harmless: no operation can fail, no load leaves its array, and only active lanes store.

mod area;
mod control;
mod memory;
mod records;
mod subtrees;

use cgis_ir::{Base, BinaryOp, Encoding};
use cgis_opt::analysis::arithmetic;
use cgis_opt::ssa::{Block, Function, InstructionId, Op, Operation, Value};
use cgis_opt::{Destinations, Output, Plan};
use smallvec::{SmallVec, smallvec};

use self::control::OpenLoop;
use self::memory::Locals;
use self::records::Columns;
pub(crate) use self::records::PITCH;
pub(crate) use self::subtrees::Joins;
use crate::divergence::Variations;
use crate::lanes::{Lanes, Linear};
use crate::lir::{self, Builder, Class, Reg, ZERO};
use crate::schedule::Schedule;

/// A value for each vector of the group.
type Group = SmallVec<[Lanes; 4]>;

/// What is to be lowered.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) function: &'a Function,
    pub(crate) role: Role<'a>,
    pub(crate) destinations: &'a Destinations,
    /// Whether the code counts its arithmetic operations.
    pub(crate) counts: bool,
}

/// Where a function's parameters come from, and where its results go. Values that belong to no stream lie in *rows*,
/// one for each of their words, in the order of the positions.
#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    /// Those for scalars go to rows.
    Map(&'a [Output]),
    /// All results go to rows.
    Values,
    /// The same, after the values of each group have been joined.
    Subtrees(Joins<'a>),
    /// It joins values from two rows.
    JoinRows,
    /// It joins neighbours in one row.
    JoinNeighbours,
}

/// Where one vector of the group is.
#[derive(Clone, Copy)]
struct VectorPosition {
    /// Along the extents of the schedule.
    at: [Linear; 3],
    /// Along the function's domain.
    position: [Lanes; 3],
}

struct Lowering<'a> {
    job: Job<'a>,
    schedule: &'a Schedule,
    /// Those of the job's function.
    variations: &'a Variations,
    b: Builder,
    parts: Vec<VectorPosition>,
    is_at_border: bool,
    /// By value, what holds it in the group that is being lowered.
    held: Vec<Group>,
    /// `bool`s that say which lanes are active.
    active: Group,
    /// Outermost first.
    loops: Vec<OpenLoop>,
    /// A variable that loops count down. At zero, they ask whether they may go on.
    fuel: Reg,
    /// A variable with the operations that have been counted, and those that each active lane has done since.
    tally: Reg,
    uncounted: u32,
    locals: Locals,
    columns: Columns,
}

pub(crate) fn lower(job: Job, schedule: &Schedule) -> lir::Function {
    let mut b = Builder::new(schedule.isa, schedule.lanes);
    let fuel = b.immediate(control::FUEL);
    let mut lowering = Lowering {
        job,
        schedule,
        variations: &schedule.variations,
        parts: Vec::new(),
        is_at_border: false,
        held: vec![Group::new(); job.function.values.len()],
        active: Group::new(),
        loops: Vec::new(),
        fuel: b.copy(fuel),
        tally: b.copy(ZERO),
        uncounted: 0,
        locals: Locals::default(),
        columns: Columns::new(&mut b, job, schedule.appends_records),
        b,
    };
    lowering.loop_over_area();
    lowering.b.finish()
}

impl Lowering<'_> {
    fn ty(&self, value: Value) -> Base {
        self.job.function.ty(value)
    }

    /// The same lanes for all vectors.
    fn for_all(&self, lanes: Lanes) -> Group {
        smallvec![lanes; self.parts.len()]
    }

    fn group(&mut self, value: Value) -> Group {
        match self.job.function.constant(value) {
            Some(bits) => {
                let constant = self.b.constant_lanes(self.ty(value), bits);
                self.for_all(constant)
            }
            None => self.held[value.index()].clone(),
        }
    }

    fn groups(&mut self, values: &[Value]) -> Vec<Group> {
        values.iter().map(|&value| self.group(value)).collect()
    }

    /// A common value is held once for all vectors. A branch on it thus becomes a jump, which a break inside relies on.
    fn bind(&mut self, values: &[Value], groups: Vec<Group>) {
        assert_eq!(values.len(), groups.len(), "each value has its lanes");
        for (&value, mut group) in values.iter().zip(groups) {
            let ty = self.ty(value);
            let variation = self.variations.get(value);
            if variation.is_common {
                let lanes = self.b.make_uniform(ty, group[0]);
                group = self.for_all(lanes);
            } else if variation.stride == Some(0) {
                group.iter_mut().for_each(|lanes| *lanes = self.b.make_uniform(ty, *lanes));
            }
            self.held[value.index()] = group;
        }
    }

    /// By result, what `compute` gives for each vector of the group, from its number and its arguments.
    fn for_each_part(
        &mut self,
        args: &[Group],
        mut compute: impl FnMut(&mut Self, usize, &[Lanes]) -> Vec<Lanes>,
    ) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for part in 0..self.parts.len() {
            let args: SmallVec<[Lanes; 4]> = args.iter().map(|arg| arg[part]).collect();
            let results = compute(self, part, &args);
            groups.resize(results.len(), Group::new());
            groups.iter_mut().zip(results).for_each(|(group, lanes)| group.push(lanes));
        }
        groups
    }

    /// The active lanes in which a condition holds.
    fn active_where(&mut self, condition: &Group) -> Group {
        self.active.iter().zip(condition).map(|(&active, &holds)| self.b.and(active, holds)).collect()
    }

    fn block(&mut self, block: &Block) -> Vec<Group> {
        for &id in &block.instructions {
            self.instruction(id);
        }
        self.count_operations();
        self.groups(&block.results)
    }

    fn instruction(&mut self, id: InstructionId) {
        let instruction = &self.job.function.instructions[id];
        let mut args = self.groups(&instruction.args);
        if matches!(instruction.op, Op::Store { .. } | Op::Log { .. } | Op::WriteLocal(_)) {
            args[0] = self.active_where(&args[0]);
        }
        if matches!(instruction.op, Op::If(_) | Op::Loop(_) | Op::BreakUnless) {
            self.count_operations();
        }
        self.uncounted += arithmetic(self.job.function, instruction);
        let results =
            match &instruction.op {
                &Op::Pure(operation) if instruction.results.iter().all(|&it| self.variations.get(it).is_common) => {
                    let args: SmallVec<[Lanes; 4]> = args.iter().map(|arg| arg[0]).collect();
                    let results = self.operation(operation, 0, &instruction.args, &args);
                    results.into_iter().map(|lanes| self.for_all(lanes)).collect()
                }
                &Op::Pure(operation) => self
                    .for_each_part(&args, |this, part, args| this.operation(operation, part, &instruction.args, args)),
                &Op::Read { slot, address } => self
                    .for_each_part(&args, |this, _, args| this.read_in_place(slot, address, &instruction.args, args)),
                &Op::ReadLocal(local) => {
                    self.for_each_part(&args, |this, part, args| vec![this.read_local(local, part, args[0])])
                }
                &Op::WriteLocal(local) => self.for_each_part(&args, |this, part, args| {
                    this.write_local(local, part, args);
                    Vec::new()
                }),
                Op::Store { .. } => self.for_each_part(&args, |this, part, args| {
                    this.store(id, part, args);
                    Vec::new()
                }),
                &Op::Log { message, is_failure } => self.for_each_part(&args, |this, part, args| {
                    this.log(message, is_failure, part, args);
                    Vec::new()
                }),
                Op::If(branch) => self.branch(instruction, branch, &args[0]),
                Op::Loop(repeated) => self.repeat(instruction, repeated, &args),
                Op::BreakUnless => {
                    self.break_unless(instruction.args[0], &args[1..]);
                    Vec::new()
                }
                Op::Call(call) => {
                    self.bind(&call.body.parameters, args);
                    self.block(&call.body)
                }
                op @ (Op::Probe { .. } | Op::Workgroup(_)) => unreachable!("no native code is made for {op:?}"),
            };
        self.bind(&instruction.results, results);
    }

    /// The results of an operation for one vector. `args` are the lanes of its arguments, the `values`.
    fn operation(&mut self, operation: Operation, part: usize, values: &[Value], args: &[Lanes]) -> Vec<Lanes> {
        let function = self.job.function;
        let ty = values.first().map(|&value| function.ty(value));
        let ty = || ty.expect("the operation has an argument");
        // What the optimiser knows of a range holds in the active lanes.
        let fits = |ty: Base| {
            let (_, greatest) = ty.signed().integer_bounds();
            let fits =
                |&value: &Value| function.values[value].range.low >= 0 && function.values[value].range.high <= greatest;
            ty.is_integer() && values.iter().all(fits)
        };
        let result = match operation {
            Operation::Position(axis) => self.parts[part].position[usize::from(axis)],
            Operation::Scalar(slot) => return self.scalar(slot),
            Operation::ScalarAt { ty, .. } => self.scalar_at(ty, args[0]),
            Operation::Table(table) => self.table(table, args[0]),
            Operation::Element(slot) => return self.element(slot, part),
            Operation::Gather { slot, offsets, wrap } => return self.neighbour(slot, part, offsets, wrap),
            Operation::Load(slot, address) => return self.load(slot, address, values, args),
            Operation::Pick => unreachable!("picks have been resolved"),
            Operation::Convert(Base::Float) if fits(ty()) => self.b.convert(ty().signed(), Base::Float, args[0]),
            Operation::Convert(to) => self.b.convert(ty(), to, args[0]),
            Operation::Reinterpret(to) => self.b.reinterpret(ty(), to, args[0]),
            Operation::Round(format) => {
                let encoding = Encoding { base: ty(), format: Some(format) };
                let stored = self.b.encode(encoding, args[0]);
                self.b.decode(encoding, stored)
            }
            Operation::Unary(op) => self.b.unary(op, ty(), args[0]),
            Operation::Binary(op @ (BinaryOp::Divide | BinaryOp::Remainder)) if fits(ty()) => {
                self.b.binary(op, ty().unsigned(), args[0], args[1])
            }
            Operation::Binary(op) => self.b.binary(op, ty(), args[0], args[1]),
            Operation::Select => self.b.select(function.ty(values[1]), args[0], args[1], args[2]),
        };
        vec![result]
    }

    /// Adds the operations since the last count to the tally, for each active lane.
    fn count_operations(&mut self) {
        let each = std::mem::take(&mut self.uncounted);
        if !self.job.counts || each == 0 {
            return;
        }
        let mut count = ZERO;
        for active in self.active.clone() {
            let lanes = match active.as_uniform() {
                Some(holds) => {
                    let all = self.b.scaled(holds, self.b.lanes as u32);
                    self.b.first(all)
                }
                None => {
                    let mask = self.b.vector_of(Base::Bool, active);
                    self.b.pure(lir::Op::CountLanes, Class::Integer, &[mask])
                }
            };
            count = self.b.integer(BinaryOp::Add, Base::Uint, count, lanes);
        }
        let before = self.b.copy(self.tally);
        let amount = self.b.integer_with(BinaryOp::Multiply, Base::Uint, count, each);
        let after = self.b.tally(before, amount);
        self.b.assign(self.tally, after);
    }
}
