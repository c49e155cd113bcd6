//! Writes a function, with all that it calls, into a graph.

mod expr;
mod probes;

use cgis_ir::{
    Arena, Arg, Base, BinaryOp, Branching, ExprId, ExprKind, Function, FunctionId, Loop, Param, Place, Stmt, StmtKind,
    walk,
};

use super::code::{Column, Op, Origin};
use super::graph::{self, Carried, Graph, Item, Value};
use super::probe::{Sites, Wanted};
use crate::Statement;

/// A loop is written out if it is proved to have no more rounds than this.
const UNROLLED_ROUNDS: u32 = 64;

/// Writing out ends when one loop has taken the first of these numbers of nodes, or the kernel has the second.
const UNROLLED_NODES: (usize, usize) = (2048, 32_768);

/// A stream, or a field of its elements.
#[derive(Clone)]
pub(super) struct Stream {
    /// One for each word of an element.
    pub(super) columns: Vec<Column>,
    pub(super) extents: Vec<u32>,
}

/// What a parameter is given.
pub(super) enum Given {
    /// Empty for an `out` parameter.
    Words(Vec<Value>),
    Stream(Stream),
}

/// Builds the graph of one kernel.
pub(super) struct Inliner<'a> {
    functions: &'a Arena<Function>,
    pub(super) graph: Graph,
    /// The lanes that reach the current statement.
    mask: Value,
    wanted: Wanted<'a>,
    pub(super) sites: Sites,
    /// The calls that lead to the current statement.
    callers: Vec<Statement>,
}

/// One call that is being written out.
struct Frame<'a> {
    id: FunctionId,
    function: &'a Function,
    streams: Vec<Stream>,
    /// By variable, its first word in `state`.
    starts: Vec<usize>,
    /// The flags below, then the words of all variables, then the rounds of those loops around that are counted.
    state: Vec<Value>,
}

/// The lane has returned.
const RETURNED: usize = 0;
/// The lane has left the innermost loop.
const BROKE: usize = 1;
/// The lane skips the rest of this round, or outside loops the rest of the function.
const SKIPS: usize = 2;
const FLAGS: usize = 3;

/// Whether `stmt` can skip what follows it: by `return`, or unless `only_return` by a jump in the loop around it.
fn jumps(stmt: &Stmt, only_return: bool) -> bool {
    match &stmt.kind {
        StmtKind::Return => true,
        StmtKind::Break | StmtKind::Continue => !only_return,
        StmtKind::If { accept, reject, .. } => accept.body.iter().chain(&reject.body).any(|it| jumps(it, only_return)),
        StmtKind::Loop(inner) => inner.body.iter().any(|it| jumps(it, true)),
        _ => false,
    }
}

impl Frame<'_> {
    fn words(&self, place: &Place) -> std::ops::Range<usize> {
        let (start, words) =
            (self.starts[place.variable.index()], self.function.variables[place.variable].ty.words_at(&place.fields));
        start + words.start..start + words.end
    }

    fn base(&self, expr: ExprId) -> Base {
        self.function.exprs[expr].ty.as_vector().map_or(Base::Uint, |ty| ty.base)
    }

    /// The words of `state` that a loop can change for its next round, in order.
    fn changed_by(&self, repeated: &Loop) -> Vec<usize> {
        let mut words = Vec::new();
        for block in [&repeated.body, &repeated.step] {
            walk(block, &mut |stmt| match &stmt.kind {
                StmtKind::Assign { place, .. } => words.extend(self.words(place)),
                StmtKind::Call(call) => {
                    let places =
                        call.args.iter().filter_map(|arg| if let Arg::Place(place) = arg { Some(place) } else { None });
                    words.extend(places.flat_map(|place| self.words(place)));
                }
                StmtKind::Return => words.push(RETURNED),
                _ => {}
            });
        }
        words.sort_unstable();
        words.dedup();
        words
    }
}

impl<'a> Inliner<'a> {
    pub(super) fn new(functions: &'a Arena<Function>, wanted: Wanted<'a>, sites: Sites) -> Self {
        let mut graph = Graph::new();
        Self { functions, mask: graph.node(Op::Valid, &[]), graph, wanted, sites, callers: Vec::new() }
    }

    /// Writes out a call, and returns the final words of each parameter. Arguments may be left off the end.
    pub(super) fn call(&mut self, id: FunctionId, args: Vec<Given>) -> Vec<Vec<Value>> {
        let function = &self.functions[id];
        let (mut starts, mut len) = (Vec::new(), FLAGS);
        for variable in function.variables.values() {
            starts.push(len);
            len += variable.ty.words() as usize;
        }
        let mut frame = Frame { id, function, streams: Vec::new(), starts, state: vec![self.graph.constant(0); len] };
        for (param, arg) in function.params.iter().zip(args) {
            match (*param, arg) {
                (Param::Value(variable, flow), Given::Words(words)) if flow.reads() => {
                    self.assign(&mut frame, &variable.into(), None, &words);
                }
                (_, Given::Stream(stream)) => frame.streams.push(stream),
                _ => {}
            }
        }
        let (caller, depth) = (self.graph.stmt, self.callers.len());
        self.callers.extend(caller);
        self.block(&mut frame, &function.body);
        self.callers.truncate(depth);
        self.graph.stmt = caller;
        let result = |param: &Param| match *param {
            Param::Value(variable, _) => frame.state[frame.words(&variable.into())].to_vec(),
            Param::Stream(_) => Vec::new(),
        };
        function.params.iter().map(result).collect()
    }

    fn assign(&mut self, frame: &mut Frame, place: &Place, components: Option<&[u8]>, values: &[Value]) {
        let (first, start) = (frame.words(place).start, frame.starts[place.variable.index()]);
        for (index, &value) in values.iter().enumerate() {
            let word = first + components.map_or(index, |components| components[index].into());
            frame.state[word] = value;
            self.graph.nodes[value].origin.variable.get_or_insert((frame.id, place.variable, (word - start) as u32));
        }
    }

    fn block(&mut self, frame: &mut Frame, block: &[Stmt]) {
        for (index, run) in block.split_inclusive(|stmt| jumps(stmt, false)).enumerate() {
            let statements =
                |this: &mut Self, frame: &mut Frame| run.iter().for_each(|stmt| this.statement(frame, stmt));
            if index == 0 { statements(self, frame) } else { self.unless(frame, SKIPS, statements) }
        }
    }

    /// Writes out `inside` for the lanes that do not have `flag`.
    fn unless(&mut self, frame: &mut Frame, flag: usize, inside: impl FnOnce(&mut Self, &mut Frame)) {
        let (condition, before) = (self.graph.not(frame.state[flag]), frame.state.clone());
        self.region(condition, Branching::Free, |this| inside(this, frame));
        self.merge(condition, &mut frame.state, &before);
    }

    /// Writes out `inside` for the lanes where `condition` holds, unless it never does.
    fn region<T>(&mut self, condition: Value, branching: Branching, inside: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if let Some(word) = self.graph.known(condition) {
            return (word != 0).then(|| inside(self));
        }
        let (outer, stmt) = (self.mask, self.graph.stmt);
        self.mask = self.graph.and(outer, condition);
        self.graph.open(false);
        let result = inside(self);
        let body = self.graph.close();
        self.graph.add(Item::Region { masks: [outer, condition], body, branching });
        (self.mask, self.graph.stmt) = (outer, stmt);
        Some(result)
    }

    /// Keeps `accepted` where `condition` holds, and takes `rejected` elsewhere.
    fn merge(&mut self, condition: Value, accepted: &mut [Value], rejected: &[Value]) {
        for (accept, &reject) in accepted.iter_mut().zip(rejected).filter(|(accept, reject)| **accept != **reject) {
            *accept = self.graph.select(condition, *accept, reject);
        }
    }

    fn statement(&mut self, frame: &mut Frame, stmt: &Stmt) {
        self.graph.stmt = Some((frame.id, stmt.id));
        self.probe_statement(frame);
        let mut set = |flags: &[usize]| flags.iter().for_each(|&flag| frame.state[flag] = self.graph.constant(1));
        match &stmt.kind {
            StmtKind::Continue => set(&[SKIPS]),
            StmtKind::Break => set(&[SKIPS, BROKE]),
            StmtKind::Return => set(&[SKIPS, BROKE, RETURNED]),
            StmtKind::Assign { place, components, value } => {
                let values = self.expr(frame, *value);
                self.assign(frame, place, components.as_ref().map(|mask| mask.components()), &values);
            }
            StmtKind::Call(call) => {
                for (arg, result) in call.args.iter().zip(self.inner_call(frame, call)) {
                    if let Arg::Place(place) = arg {
                        self.assign(frame, place, None, &result);
                    }
                }
            }
            StmtKind::If { condition, accept, reject } => {
                let (condition, before) = (self.expr(frame, *condition)[0], frame.state.clone());
                let otherwise = self.graph.not(condition);
                self.probe_branch(condition);
                self.region(condition, accept.branching, |this| this.block(frame, &accept.body));
                let mut accepted = std::mem::replace(&mut frame.state, before);
                self.region(otherwise, reject.branching, |this| this.block(frame, &reject.body));
                self.merge(condition, &mut accepted, &frame.state);
                frame.state = accepted;
            }
            StmtKind::Loop(repeated) if self.wants_rounds(repeated) => {
                let counter = frame.state.len();
                frame.state.push(self.graph.constant(0));
                self.repeat(frame, repeated, Some(counter));
                self.graph.stmt = Some((frame.id, stmt.id));
                frame.state.pop().into_iter().for_each(|rounds| self.probe_rounds(repeated, rounds));
            }
            StmtKind::Loop(repeated) => self.repeat(frame, repeated, None),
            StmtKind::Store { stream: id, positions, value, combine } => {
                let (values, stream) = (self.expr(frame, *value), &frame.streams[id.index()]);
                let positions: Vec<Value> = positions.iter().map(|&position| self.expr(frame, position)[0]).collect();
                let mut inside = self.mask;
                for (&position, &extent) in positions.iter().zip(&stream.extents) {
                    let extent = self.graph.constant(extent);
                    let below = self.graph.binary(BinaryOp::Less, Base::Uint, position, extent);
                    inside = self.graph.and(inside, below);
                }
                let (element, combine) = (self.element(stream, &positions), combine.map(|it| (it, frame.base(*value))));
                self.probe_positions(frame, *id, &positions, true);
                if combine.is_none() {
                    self.probe_claim(frame, *id, [inside, element], &values);
                }
                // A search changes no data.
                let is_search = !self.wanted.stops.is_empty();
                for (&column, value) in stream.columns.iter().zip(values).filter(|_| !is_search) {
                    self.graph.pinned(Op::Scatter(column, combine), &[inside, element, value]);
                }
            }
        }
    }

    /// Tests a loop's condition.
    fn test(&mut self, frame: &Frame, repeated: &Loop) -> Value {
        self.probe_breakpoints(frame);
        self.expr(frame, repeated.condition)[0]
    }

    /// Writes out a loop's body, and adds a round to the word `counter` of the state.
    fn round(&mut self, frame: &mut Frame, repeated: &Loop, counter: Option<usize>) {
        if let Some(counter) = counter {
            let one = self.graph.constant(1);
            frame.state[counter] = self.graph.binary(BinaryOp::Add, Base::Uint, frame.state[counter], one);
        }
        self.block(frame, &repeated.body);
    }

    fn repeat(&mut self, frame: &mut Frame, repeated: &Loop, counter: Option<usize>) {
        let stmt = self.graph.stmt;
        let Some(test_first) = self.unroll(frame, repeated, counter) else { return };
        self.graph.stmt = stmt;
        let (mut words, outer, yes) = (frame.changed_by(repeated), self.mask, self.graph.constant(1));
        words.extend(counter);
        let mut after = frame.state.clone();

        self.graph.open(true);
        let mut carried: Vec<Carried> = Vec::new();
        for first in words.iter().map(|&word| frame.state[word]).chain([yes]) {
            let value = self.graph.pinned(Op::Carried, &[]);
            carried.push(Carried { value, first, next: value });
        }
        words.iter().zip(&carried).for_each(|(&word, carried)| frame.state[word] = carried.value);
        let mut going = carried[words.len()].value;
        if test_first {
            self.mask = self.graph.and(outer, going);
            let holds = self.test(frame, repeated);
            going = self.graph.and(going, holds);
        }
        self.mask = self.graph.and(outer, going);
        let head = self.graph.take();
        self.round(frame, repeated, counter);
        frame.state[SKIPS] = frame.state[BROKE];
        self.unless(frame, BROKE, |this, frame| {
            this.block(frame, &repeated.step);
            if !test_first {
                this.graph.stmt = stmt;
                let holds = this.test(frame, repeated);
                frame.state[BROKE] = this.graph.not(holds);
            }
        });
        self.graph.stmt = stmt;
        let stays = self.graph.not(frame.state[BROKE]);
        let stays = self.graph.and(going, stays);
        for (carried, next) in carried.iter_mut().zip(words.iter().map(|&word| frame.state[word]).chain([stays])) {
            // Values are handed on one after the other, so none may come straight from another.
            let is_other =
                next != carried.value && self.graph.nodes[next].op == Op::Carried && self.graph.is_local(next);
            carried.next = if is_other { self.graph.pinned(Op::Copy, &[next]) } else { next };
            self.graph.nodes[carried.value].origin.variable = self.graph.nodes[next].origin.variable;
        }
        let finals: Vec<Value> = (0..words.len()).map(|index| self.for_afterwards(&mut carried, index)).collect();
        let body = self.graph.close();
        let (ends, origin) = (repeated.proved_rounds.is_some(), Origin { stmt, variable: None });
        self.graph.add(Item::Loop(graph::Loop { carried, head, masks: [outer, going], body, ends, origin }));
        self.mask = outer;

        words.iter().zip(finals).for_each(|(&word, value)| after[word] = self.graph.pinned(Op::Final, &[value]));
        if words.first() == Some(&RETURNED) {
            (after[BROKE], after[SKIPS]) = (after[RETURNED], after[RETURNED]);
        }
        frame.state = after;
    }

    /// The carried value to read after a loop in place of `carried[index]`. A counter is the same in all lanes that are
    /// still in the loop, and stays uniform there if a twin remembers what it was when each lane left.
    fn for_afterwards(&mut self, carried: &mut Vec<Carried>, index: usize) -> Value {
        let Carried { value, first, next } = carried[index];
        let counts =
            matches!(self.graph.nodes[next].args[..], [old, step] if old == value && self.graph.known(step).is_some());
        if !counts || self.graph.known(first).is_none() {
            return value;
        }
        let twin = self.graph.pinned(Op::Carried, &[]);
        self.graph.nodes[twin].origin = self.graph.nodes[value].origin;
        carried.insert(carried.len() - 1, Carried { value: twin, first, next });
        twin
    }

    /// Writes out the rounds of a short loop while its condition is a constant. If some rounds may remain, returns
    /// whether a test comes before the first of them.
    fn unroll(&mut self, frame: &mut Frame, repeated: &Loop, counter: Option<usize>) -> Option<bool> {
        let (mut test, start, stmt) = (repeated.test_first, self.graph.nodes.len(), self.graph.stmt);
        let mut is_plain = !repeated.body.iter().any(|stmt| jumps(stmt, false));
        frame.function.walk_expr(repeated.condition, &mut |id| {
            is_plain &= !matches!(frame.function.exprs[id].kind, ExprKind::Call(_));
        });
        if !is_plain || repeated.proved_rounds.is_none_or(|rounds| rounds > UNROLLED_ROUNDS) {
            return Some(test);
        }
        while self.graph.nodes.len() < (start + UNROLLED_NODES.0).min(UNROLLED_NODES.1) {
            if test {
                self.graph.stmt = stmt;
                let holds = self.unprobed(|this| this.test(frame, repeated));
                let Some(word) = self.graph.known(holds) else { break };
                // Only now is it sure that the loop that remains will not make this test again.
                self.test(frame, repeated);
                if word == 0 {
                    return None;
                }
            }
            self.round(frame, repeated, counter);
            self.block(frame, &repeated.step);
            test = true;
        }
        Some(test)
    }
}
