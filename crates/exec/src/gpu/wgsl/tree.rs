//! The shape of a reduction: a tree that keeps the order and needs no identity.
//!
//! The values form *segments* of one length: one for a scalar result, one per block otherwise. A pass cuts each
//! segment into *chunks*. Each of a chunk's *lanes* folds a short *run*, and the lanes join up through shared memory.
//! The chunks' results are the next pass's values. The shape depends on the sizes alone, so the bits repeat.

use cgis_ir::{Arena, BinaryOp, ExprKind, Function, FunctionId, Param, Stmt, StmtKind};

use super::{Pass, Schedule};

/// Runs are shortened until there are so many workgroups, unless one does it all.
const MIN_GROUPS: u32 = 512;
/// Where the order does not matter, they are also shortened until so many lanes read side by side.
const MIN_LANES: u32 = 8;

/// The shape of a reduction.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    pub(super) threads: u32,
    /// The words of a value.
    pub(super) words: u32,
    /// Whether a run is written out rather than looped over.
    pub(super) unrolled: bool,
    /// Whether the order is proved not to matter, so that neighbouring lanes can take neighbouring values.
    pub(super) commutes: bool,
    /// Whether each value of the first pass is the fold of four positions, which are loaded together.
    pub(super) quads: bool,
    /// The length of a run in the first pass, and in the later ones.
    pub(super) first_run: u32,
    pub(super) later_run: u32,
}

impl Tree {
    /// This tree with the first pass's runs shortened to suit `segments` of `length` values.
    pub(super) fn fitted(mut self, segments: u32, length: u32) -> Self {
        let (threads, lanes, total) = (self.threads, if self.commutes { MIN_LANES } else { 1 }, segments * length);
        let few_groups = |run: u32| run > 2 && total > threads * run && total / (threads * run) < MIN_GROUPS;
        while self.first_run > 1 && (self.first_run * lanes >= 2 * length || few_groups(self.first_run)) {
            self.first_run /= 2;
        }
        self
    }

    /// The pass of `entry` over `segments` of `length` values. Returns it with the chunks per segment.
    fn level(self, entry: &'static str, segments: u32, length: u32, source: u64, sink: u64) -> (Pass, u32) {
        let run = if matches!(entry, "fold" | "scan") { self.first_run } else { self.later_run };
        let lanes = length.div_ceil(run).next_power_of_two().min(self.threads);
        let chunks = length.div_ceil(lanes * run);
        let values = vec![
            ("segments", segments),
            ("length", length),
            ("lanes", lanes),
            ("chunks", chunks),
            ("source", source as u32),
            ("sink", sink as u32),
        ];
        (Pass { entry, groups: (segments * chunks).div_ceil(self.threads / lanes), values }, chunks)
    }

    /// The passes that fold `segments` of `length` values.
    pub(super) fn fold(self, segments: u32, mut length: u32) -> Schedule {
        let (mut passes, mut entry, mut source, mut sink) = (Vec::new(), "fold", 0, 0);
        loop {
            let (pass, chunks) = self.level(entry, segments, length, source, sink);
            passes.push(pass);
            if chunks == 1 {
                return Schedule { passes, partials: sink.max(1) * u64::from(self.words) };
            }
            (entry, source, sink, length) = ("merge", sink, sink + u64::from(segments * chunks), chunks);
        }
    }

    /// The passes that scan `length` values.
    pub(super) fn scan(self, mut length: u32) -> Schedule {
        let (mut up, mut down) = (Vec::new(), Vec::new());
        let (mut source, mut sink) = (0, 0);
        let mut entries = ("fold", "scan");
        loop {
            let (pass, chunks) = self.level(entries.0, 1, length, source, sink);
            down.push(self.level(entries.1, 1, length, source, sink).0);
            if chunks == 1 {
                up.extend(down.into_iter().rev());
                return Schedule { passes: up, partials: sink.max(1) * u64::from(self.words) };
            }
            up.push(pass);
            (source, sink, length, entries) = (sink, sink + u64::from(chunks), chunks, ("merge", "spread"));
        }
    }
}

/// Whether a function does nothing but join its two parameters with an operator whose operands may be exchanged.
pub(super) fn commutes(functions: &Arena<Function>, id: FunctionId) -> bool {
    let function = &functions[id];
    let (&[Param::Value(a, _), Param::Value(b, _)], [Stmt { kind, .. }]) = (&function.params[..], &function.body[..])
    else {
        return false;
    };
    let are_params = |ids: &mut dyn Iterator<Item = Option<_>>| {
        let ids: Vec<_> = ids.collect();
        ids == [Some(a), Some(b)] || ids == [Some(b), Some(a)]
    };
    let variable = |id| if let ExprKind::Variable(variable) = function.exprs[id].kind { Some(variable) } else { None };
    match kind {
        StmtKind::Assign { place, components: None, value } => {
            use BinaryOp::{Add, And, Max, Min, Multiply, Or, Xor};
            let ExprKind::Binary(Add | Multiply | Min | Max | And | Or | Xor, left, right) =
                function.exprs[*value].kind
            else {
                return false;
            };
            let result = Param::Value(place.variable, cgis_ir::Flow::InOut);
            function.params.contains(&result) && are_params(&mut [left, right].into_iter().map(variable))
        }
        StmtKind::Call(call) => {
            let mut args = call.args.iter().map(|arg| match arg {
                cgis_ir::Arg::Value(value) => variable(*value),
                cgis_ir::Arg::Place(place) => function
                    .params
                    .contains(&Param::Value(place.variable, cgis_ir::Flow::InOut))
                    .then_some(place.variable)
                    .filter(|_| place.fields.is_empty()),
                cgis_ir::Arg::Stream(..) => None,
            });
            are_params(&mut args) && commutes(functions, function.callees[call.callee])
        }
        _ => false,
    }
}
