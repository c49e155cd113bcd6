//! Where probes go. Each method does nothing unless its kind is wanted.

use cgis_ir::{Base, BinaryOp, Loop, StreamParamId, UnaryOp};

use super::{Frame, Inliner};
use crate::cpu::code::Op;
use crate::cpu::graph::Value;
use crate::cpu::probe::{Probe, Subject, Test};

/// Mixes the words of an element into one. It is odd, so a change in a single word always shows.
const DIGEST_FACTOR: u32 = 0x9E37_79B1;

impl Inliner<'_> {
    /// Whether faults are looked for.
    pub(super) fn checks(&self) -> bool {
        self.wanted.probes.faults
    }

    fn counts(&self) -> bool {
        self.wanted.probes.counts
    }

    /// Writes out `inside` with no probes.
    pub(super) fn unprobed<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let wanted = std::mem::take(&mut self.wanted);
        let result = inside(self);
        self.wanted = wanted;
        result
    }

    /// Places a probe for the active lanes. Operands that are left off are zero.
    fn probe(&mut self, subject: Subject, probe: Probe, operands: &[Value]) {
        let callers = if matches!(probe, Probe::Fault(_) | Probe::Claim(_)) { &self.callers[..] } else { &[] };
        let site = self.sites.number(subject, callers.iter().copied().chain(self.graph.stmt).collect());
        let mut args = [self.graph.constant(0); 4];
        args[0] = self.mask;
        args[1..=operands.len()].copy_from_slice(operands);
        self.graph.pinned(Op::Probe(site, probe), &args);
    }

    /// Places a test, unless its operands are constants that pass it.
    fn check(&mut self, subject: Subject, test: Test, operands: &[Value]) {
        let known = [0, 1, 2].map(|at| operands.get(at).map_or(Some(0), |&operand| self.graph.known(operand)));
        if self.checks() && !matches!(known, [Some(a), Some(b), Some(c)] if !test.fails([a, b, c])) {
            self.probe(subject, Probe::Fault(test), operands);
        }
    }

    /// Before a statement.
    pub(super) fn probe_statement(&mut self, frame: &Frame) {
        if self.counts() {
            self.probe(Subject::Statement, Probe::Count, &[]);
        }
        self.probe_breakpoints(frame);
    }

    /// Before a statement, and before each test of a loop.
    pub(super) fn probe_breakpoints(&mut self, frame: &Frame) {
        let (breakpoints, here) = (self.wanted.stops, self.graph.stmt);
        for breakpoint in breakpoints.iter().filter(|it| Some((it.function, it.stmt)) == here) {
            let holds = match &breakpoint.condition {
                None => vec![self.graph.constant(1)],
                Some(it) => {
                    self.unprobed(|this| this.call_with(frame, it.function, &it.args)).pop().unwrap_or_default()
                }
            };
            self.probe(Subject::Statement, Probe::Stop, &holds);
        }
    }

    /// At an `if`.
    pub(super) fn probe_branch(&mut self, condition: Value) {
        if self.counts() {
            self.probe(Subject::Branch, Probe::Branch, &[condition]);
        }
    }

    /// Whether a probe wants to know the rounds of this loop.
    pub(super) fn wants_rounds(&self, repeated: &Loop) -> bool {
        let may_exceed = |most| repeated.proved_rounds.is_none_or(|proved| proved > most);
        self.counts() || self.checks() && repeated.max_count.is_some_and(may_exceed)
    }

    /// After such a loop.
    pub(super) fn probe_rounds(&mut self, repeated: &Loop, rounds: Value) {
        if self.counts() {
            self.probe(Subject::Rounds, Probe::Sum, &[rounds]);
        }
        if let Some(most) = repeated.max_count {
            self.check(Subject::MaxCount(most), Test::Beyond([most.saturating_add(1), 1, 1]), &[rounds]);
        }
    }

    /// At a lookup, or with `writes` at a writeback.
    pub(super) fn probe_positions(&mut self, frame: &Frame, stream: StreamParamId, positions: &[Value], writes: bool) {
        let (name, extents) = (&frame.function.streams[stream].name, &frame.streams[stream.index()].extents);
        let subject = if writes { Subject::Writeback } else { Subject::Lookup };
        let limits = std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1));
        self.check(subject(name.clone(), extents.clone()), Test::Beyond(limits), positions);
    }

    /// At a writeback that does not combine, for the lanes that are `inside` the stream.
    pub(super) fn probe_claim(
        &mut self,
        frame: &Frame,
        id: StreamParamId,
        [inside, element]: [Value; 2],
        words: &[Value],
    ) {
        if !self.checks() {
            return;
        }
        let (stream, factor) = (&frame.streams[id.index()], self.graph.constant(DIGEST_FACTOR));
        let digest = words.iter().fold(self.graph.constant(0), |digest, &word| {
            let turn = self.graph.constant(u32::BITS / 2);
            let turned = self.graph.binary(BinaryOp::RotateLeft, Base::Uint, digest, turn);
            let mixed = self.graph.binary(BinaryOp::Multiply, Base::Uint, turned, factor);
            self.graph.binary(BinaryOp::Add, Base::Uint, mixed, word)
        });
        let subject = Subject::Collision(frame.function.streams[id].name.clone(), stream.extents.clone());
        self.masked(Some(inside), |this| this.probe(subject, Probe::Claim(stream.columns[0]), &[element, digest]));
    }

    /// Writes out `inside` with probes that see only the lanes where `chosen` holds.
    pub(super) fn masked<T>(&mut self, chosen: Option<Value>, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.mask;
        if let Some(chosen) = chosen.filter(|_| self.checks()) {
            self.mask = self.graph.and(outer, chosen);
        }
        let result = inside(self);
        self.mask = outer;
        result
    }

    /// A conversion that the source asks for.
    pub(super) fn checked_convert(&mut self, from: Base, to: Base, a: Value) -> Value {
        if from == Base::Float && to.is_integer() {
            self.check(Subject::Conversion(to), Test::Outside(to), &[a]);
        }
        self.graph.convert(from, to, a)
    }

    /// An operation on one component that the source asks for.
    pub(super) fn checked_unary(&mut self, op: UnaryOp, base: Base, a: Value) -> Value {
        use UnaryOp::*;
        let result = self.graph.unary(op, base, a);
        if matches!(op, Tan | Exp | Exp2 | Ln | Log2 | Sqrt) {
            self.check(Subject::Unary(op), Test::NotFinite, &[result, a]);
        }
        result
    }

    /// An operation on two components that the source asks for.
    pub(super) fn checked_binary(&mut self, op: BinaryOp, base: Base, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let result = self.graph.binary(op, base, a, b);
        match (op, base) {
            (Add | Subtract | Multiply | Divide | Remainder, Base::Float) => {
                self.check(Subject::Binary(op), Test::NotFinite, &[result, a, b]);
            }
            (Divide | Remainder, _) => self.check(Subject::Divisor(op), Test::Zero, &[b]),
            _ => {}
        }
        result
    }
}
