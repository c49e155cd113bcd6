//! Divergence analysis: how each value of a kernel differs between the positions that run together.
//!
//! A value may be *common* to all vectors of a group, and is then computed once, and a branch on it is a real jump. It
//! may grow by a constant *stride* from lane to lane, and then stays in an integer register, and a load at it needs no
//! gather. Anything else takes a vector.
//!
//! Everything starts as common. Differences then spread from the position and the elements, through arguments and
//! through the conditions that choose a value, until nothing changes. Unlike [`cgis_opt::analysis::Uniformity`], this
//! knows that the lanes of a vector share their row, and it follows linear integers through loops.

use cgis_ir::{Base, BinaryOp, UnaryOp};
use cgis_opt::ssa::{Block, Function, Instruction, Loop, Op, Operation, Value};

/// How a value differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variation {
    /// What it grows by from one lane of a vector to the next, if that is constant. Only for a 32-bit integer is it not
    /// 0.
    pub(crate) stride: Option<i32>,
    /// Whether it is the same in all lanes of all vectors that run together.
    pub(crate) is_common: bool,
}

impl Variation {
    pub(crate) const COMMON: Self = Self { stride: Some(0), is_common: true };
    pub(crate) const VARYING: Self = Self { stride: None, is_common: false };

    /// That of a value which is sometimes this and sometimes the other.
    fn either(self, other: Self) -> Self {
        Self {
            stride: if self.stride == other.stride { self.stride } else { None },
            is_common: self.is_common && other.is_common,
        }
    }
}

/// The variations of a function's values.
pub(crate) struct Variations {
    /// By value, once it has been reached.
    variations: Vec<Option<Variation>>,
    position: [Variation; 3],
    /// That of what each position has to itself.
    own: Variation,
    has_changed: bool,
}

impl Variations {
    /// Analyses a function for positions whose coordinates differ so.
    pub(crate) fn of(function: &Function, position: [Variation; 3]) -> Self {
        let own = if position == [Variation::COMMON; 3] { Variation::COMMON } else { Variation::VARYING };
        let constant = |value| function.constant(value).map(|_| Variation::COMMON);
        let mut all =
            Self { variations: function.values.ids().map(constant).collect(), position, own, has_changed: true };
        all.add_to_all(&function.body.parameters, own);
        all.has_changed = true;
        while std::mem::take(&mut all.has_changed) {
            all.block(function, &function.body);
        }
        all
    }

    pub(crate) fn get(&self, value: Value) -> Variation {
        // The results of a loop that has no break are never reached.
        self.variations[value.index()].unwrap_or(Variation::COMMON)
    }

    /// Whether the positions that enter a loop together may leave it at different times.
    pub(crate) fn diverges(&self, function: &Function, repeated: &Loop) -> bool {
        !self.breaks_together(function, &repeated.body)
    }

    fn breaks_together(&self, function: &Function, block: &Block) -> bool {
        function.instructions_of(block).all(|Instruction { op, args, .. }| match op {
            Op::BreakUnless => self.get(args[0]).is_common,
            Op::If(branch) if self.get(args[0]).is_common => {
                branch.sides.iter().all(|side| self.breaks_together(function, side))
            }
            Op::If(branch) => branch.sides.iter().all(|side| function.breaks(side).is_empty()),
            Op::Pure(_) | Op::Store { .. } | Op::Probe { .. } | Op::Loop(_) | Op::Call(_) => true,
            Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Read { .. } | Op::Log { .. } | Op::Workgroup(_) => true,
        })
    }

    fn add_to_all(&mut self, values: &[Value], variation: Variation) {
        for value in values {
            let known = &mut self.variations[value.index()];
            let joined = Some(known.map_or(variation, |known| known.either(variation)));
            self.has_changed |= std::mem::replace(known, joined) != joined;
        }
    }

    fn propagate(&mut self, sources: &[Value], targets: &[Value]) {
        for (&source, &target) in sources.iter().zip(targets) {
            self.add_to_all(&[target], self.get(source));
        }
    }

    fn block(&mut self, function: &Function, block: &Block) {
        for Instruction { op, args, results, .. } in function.instructions_of(block) {
            match op {
                &Op::Pure(operation) => self.add_to_all(results, self.operation(function, operation, args)),
                Op::Read { .. } => self.add_to_all(results, self.of_any_function(args)),
                Op::ReadLocal(_) => self.add_to_all(results, self.own),
                Op::If(branch) => {
                    for side in &branch.sides {
                        self.block(function, side);
                        self.propagate(&side.results, results);
                    }
                    if !self.get(args[0]).is_common {
                        self.add_to_all(results, Variation::VARYING);
                    }
                }
                Op::Loop(repeated) => {
                    self.propagate(args, &repeated.body.parameters);
                    self.block(function, &repeated.body);
                    self.propagate(&repeated.body.results, &repeated.body.parameters);
                    for exit in function.breaks(&repeated.body) {
                        self.propagate(&function.instructions[exit].args[1..], results);
                    }
                    if self.diverges(function, repeated) {
                        self.add_to_all(results, Variation::VARYING);
                    }
                }
                Op::Call(call) => {
                    self.propagate(args, &call.body.parameters);
                    self.block(function, &call.body);
                    self.propagate(&call.body.results, results);
                }
                Op::Store { .. } | Op::Log { .. } | Op::Probe { .. } | Op::WriteLocal(_) | Op::BreakUnless => {}
                Op::Workgroup(_) => unreachable!("only a GPU runs {op:?}"),
            }
        }
    }

    /// That of a result of which nothing is known but its arguments.
    fn of_any_function(&self, args: &[Value]) -> Variation {
        args.iter().fold(Variation::COMMON, |all, &arg| all.either(self.get(arg)))
    }

    fn operation(&self, function: &Function, operation: Operation, args: &[Value]) -> Variation {
        match operation {
            Operation::Position(axis) => self.position[usize::from(axis)],
            Operation::Element(_) | Operation::Gather { .. } => self.own,
            _ => {
                let plain = self.of_any_function(args);
                Variation { stride: self.linear_stride(function, operation, args).or(plain.stride), ..plain }
            }
        }
    }

    /// The stride of a result that is linear in 32-bit integers.
    fn linear_stride(&self, function: &Function, operation: Operation, args: &[Value]) -> Option<i32> {
        let stride = |index: usize| {
            let is_integer = matches!(function.ty(args[index]), Base::Int | Base::Uint);
            if is_integer { self.get(args[index]).stride } else { None }
        };
        let constant = || function.constant(args[1]).map(|bits| bits as u32);
        match operation {
            Operation::Convert(Base::Int | Base::Uint) => stride(0),
            Operation::Unary(UnaryOp::Negate) => Some(stride(0)?.wrapping_neg()),
            Operation::Binary(BinaryOp::Add) => Some(stride(0)?.wrapping_add(stride(1)?)),
            Operation::Binary(BinaryOp::Subtract) => Some(stride(0)?.wrapping_sub(stride(1)?)),
            Operation::Binary(BinaryOp::Multiply) => Some(stride(0)?.wrapping_mul(constant()?.cast_signed())),
            Operation::Binary(BinaryOp::ShiftLeft) => Some(stride(0)?.wrapping_shl(constant()?)),
            _ => None,
        }
    }
}
