//! Expressions, as one value for each word.

use cgis_ir::{Arg, Base, BinaryOp, Branching, Call, ExprId, ExprKind, FunctionId, Type, UnaryOp};

use super::{Frame, Given, Inliner, Stream};
use crate::cpu::code::Op;
use crate::cpu::graph::Value;

impl Inliner<'_> {
    pub(super) fn inner_call(&mut self, frame: &Frame, call: &Call) -> Vec<Vec<Value>> {
        self.call_with(frame, frame.function.callees[call.callee], &call.args)
    }

    /// Writes out a call from `frame`, and returns the final words of each parameter.
    pub(super) fn call_with(&mut self, frame: &Frame, function: FunctionId, args: &[Arg]) -> Vec<Vec<Value>> {
        let given = |arg: &Arg| match arg {
            Arg::Value(value) => Given::Words(self.expr(frame, *value)),
            Arg::Place(place) => Given::Words(frame.state[frame.words(place)].to_vec()),
            Arg::Stream(stream, fields) => {
                let (words, whole) =
                    (frame.function.streams[*stream].element.words_at(fields), &frame.streams[stream.index()]);
                Given::Stream(Stream { columns: whole.columns[words].to_vec(), extents: whole.extents.clone() })
            }
        };
        let args = args.iter().map(given).collect();
        self.call(function, args)
    }

    /// The number of the element at these positions.
    pub(super) fn element(&mut self, stream: &Stream, positions: &[Value]) -> Value {
        let first = self.graph.constant(0);
        positions.iter().zip(&stream.extents).rev().fold(first, |rows, (&position, &extent)| {
            let extent = self.graph.constant(extent);
            let start = self.graph.binary(BinaryOp::Multiply, Base::Uint, rows, extent);
            self.graph.binary(BinaryOp::Add, Base::Uint, start, position)
        })
    }

    /// One value for each word of an expression.
    pub(super) fn expr(&mut self, frame: &Frame, id: ExprId) -> Vec<Value> {
        self.components(frame, id, &[])
    }

    /// As `expr`. In a side of a `?:` that chooses by component, `chosen` says for each whether it is taken.
    fn components(&mut self, frame: &Frame, id: ExprId, chosen: &[Value]) -> Vec<Value> {
        let expr = &frame.function.exprs[id];
        let is_by_component = match &expr.kind {
            ExprKind::Convert(_) => true,
            ExprKind::Unary(op, _) => !matches!(op, UnaryOp::All | UnaryOp::Any),
            ExprKind::Binary(op, ..) => !matches!(op, BinaryOp::Dot | BinaryOp::Cross),
            _ => false,
        };
        if !chosen.is_empty() && !is_by_component {
            let any = self.join(BinaryOp::Or, Base::Bool, chosen.to_vec()).pop();
            return self.masked(any, |this| this.expr(frame, id));
        }
        match &expr.kind {
            ExprKind::Constant(value) => value.words().iter().map(|&word| self.graph.constant(word)).collect(),
            ExprKind::Zero => vec![self.graph.constant(0); expr.ty.words() as usize],
            ExprKind::Variable(variable) => frame.state[frame.words(&(*variable).into())].to_vec(),
            ExprKind::Field(whole, field) => {
                self.expr(frame, *whole)[frame.function.exprs[*whole].ty.words_at(&[*field])].to_vec()
            }
            ExprKind::Swizzle(whole, swizzle) => {
                let whole = self.expr(frame, *whole);
                swizzle.components().iter().map(|&component| whole[usize::from(component)]).collect()
            }
            ExprKind::Compose(parts) => parts.iter().flat_map(|&part| self.expr(frame, part)).collect(),
            ExprKind::Convert(a) => {
                let (words, from, to) = (self.components(frame, *a, chosen), frame.base(*a), frame.base(id));
                self.each(words.len(), chosen, |this, at| this.checked_convert(from, to, words[at]))
            }
            ExprKind::Unary(op, a) => {
                let words = self.components(frame, *a, chosen);
                match op {
                    UnaryOp::All => self.join(BinaryOp::And, Base::Bool, words),
                    UnaryOp::Any => self.join(BinaryOp::Or, Base::Bool, words),
                    _ => self.each(words.len(), chosen, |this, at| this.checked_unary(*op, frame.base(*a), words[at])),
                }
            }
            ExprKind::Binary(op, a, b) => {
                let (left, right) = (self.components(frame, *a, chosen), self.components(frame, *b, chosen));
                self.binary(*op, frame.base(*a), &left, &right, chosen)
            }
            ExprKind::Select { condition, accept, reject } => {
                self.choose(frame, *condition, [*accept, *reject], &expr.ty)
            }
            ExprKind::Call(call) => self.inner_call(frame, call).pop().unwrap_or_default(),
            ExprKind::Position(axis) => vec![self.graph.node(Op::Position(*axis), &[])],
            ExprKind::Extent(stream, axis) => {
                vec![self.graph.constant(frame.streams[stream.index()].extents[usize::from(*axis)])]
            }
            ExprKind::Lookup(stream, positions) => {
                let positions: Vec<Value> = positions.iter().map(|&position| self.expr(frame, position)[0]).collect();
                self.probe_positions(frame, *stream, &positions, false);
                let stream = &frame.streams[stream.index()];
                let clamped = positions.iter().zip(&stream.extents).map(|(&position, &extent)| {
                    let (first, last) = (self.graph.constant(0), self.graph.constant(extent - 1));
                    let position = self.graph.binary(BinaryOp::Max, Base::Int, position, first);
                    self.graph.binary(BinaryOp::Min, Base::Int, position, last)
                });
                let clamped: Vec<Value> = clamped.collect();
                let element = self.element(stream, &clamped);
                stream.columns.iter().map(|&column| self.graph.node(Op::Lookup(column), &[element])).collect()
            }
            ExprKind::Gather { stream, offsets, wrap } => {
                let offsets = std::array::from_fn(|axis| offsets.get(axis).copied().unwrap_or(0));
                let load = |&column| self.graph.node(Op::Load { column, offsets, wrap: *wrap }, &[]);
                frame.streams[stream.index()].columns.iter().map(load).collect()
            }
        }
    }

    /// Computes so many components, each of which is checked only where it is `chosen`.
    fn each(&mut self, width: usize, chosen: &[Value], component: impl Fn(&mut Self, usize) -> Value) -> Vec<Value> {
        (0..width).map(|at| self.masked(chosen.get(at).copied(), |this| component(this, at))).collect()
    }

    /// Joins words from left to right.
    fn join(&mut self, op: BinaryOp, base: Base, words: Vec<Value>) -> Vec<Value> {
        Vec::from_iter(words.into_iter().reduce(|sum, word| self.checked_binary(op, base, sum, word)))
    }

    fn binary(&mut self, op: BinaryOp, base: Base, a: &[Value], b: &[Value], chosen: &[Value]) -> Vec<Value> {
        match op {
            BinaryOp::Dot => {
                let terms = self.binary(BinaryOp::Multiply, base, a, b, &[]);
                self.join(BinaryOp::Add, base, terms)
            }
            BinaryOp::Cross => {
                let plus = self.binary(BinaryOp::Multiply, base, &[a[1], a[2], a[0]], &[b[2], b[0], b[1]], &[]);
                let minus = self.binary(BinaryOp::Multiply, base, &[a[2], a[0], a[1]], &[b[1], b[2], b[0]], &[]);
                self.binary(BinaryOp::Subtract, base, &plus, &minus, &[])
            }
            _ => self.each(a.len(), chosen, |this, at| this.checked_binary(op, base, a[at], b[at])),
        }
    }

    fn choose(&mut self, frame: &Frame, condition: ExprId, sides: [ExprId; 2], ty: &Type) -> Vec<Value> {
        let conditions = self.expr(frame, condition);
        let [condition] = conditions[..] else {
            let taken = if self.checks() { &conditions[..] } else { &[] };
            let others: Vec<Value> = taken.iter().map(|&condition| self.graph.not(condition)).collect();
            let (accept, reject) = (self.components(frame, sides[0], taken), self.components(frame, sides[1], &others));
            return (0..accept.len()).map(|at| self.graph.select(conditions[at], accept[at], reject[at])).collect();
        };
        let (otherwise, unused) = (self.graph.not(condition), vec![condition; ty.words() as usize]);
        let [mut accept, reject] = [(condition, sides[0]), (otherwise, sides[1])].map(|(mask, side)| {
            self.region(mask, Branching::Free, |this| this.expr(frame, side)).unwrap_or_else(|| unused.clone())
        });
        self.merge(condition, &mut accept, &reject);
        accept
    }
}
