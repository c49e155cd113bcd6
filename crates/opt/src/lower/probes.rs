//! Where probes go. Each method does nothing unless its kind of probe is wanted.

use cgis_ir::{Base, BinaryOp, Loop, Name, StreamParamId, UnaryOp};

use super::{Frame, Lowering};
use crate::probe::{Probe, Subject, Test};
use crate::ssa::Value;

/// Mixes the components of an element into one. It is odd, so a change in a single component always shows.
const DIGEST_FACTOR: u32 = 0x9E37_79B1;

impl Lowering<'_> {
    fn checks(&self) -> bool {
        self.instrumentation.probes.faults
    }

    fn counts(&self) -> bool {
        self.instrumentation.probes.counts
    }

    /// Places a probe. Operands that are left off are zero.
    fn probe(&mut self, subject: Subject, probe: Probe, operands: &[Value]) {
        let callers = if matches!(probe, Probe::Fault(_) | Probe::Claim(_)) { &self.callers[..] } else { &[] };
        let site = self.sites.number(subject, callers.iter().copied().chain(self.builder.statement).collect());
        let mut args = [self.builder.constant(Base::Uint, 0); 4];
        args[0] = self.probe_condition.unwrap_or_else(|| self.builder.bool(true));
        args[1..=operands.len()].copy_from_slice(operands);
        self.builder.probe(site, probe, &args);
    }

    fn check(&mut self, subject: Subject, test: Test, operands: &[Value]) {
        if self.checks() {
            self.probe(subject, Probe::Fault(test), operands);
        }
    }

    /// Lowers `inside` with probes that look only where `condition` holds.
    pub(super) fn probing_only<T>(&mut self, condition: Option<Value>, inside: impl FnOnce(&mut Self) -> T) -> T {
        let Some(mut condition) = condition else { return inside(self) };
        let outer = self.probe_condition;
        if let Some(outer) = outer {
            condition = self.builder.and(outer, condition);
        }
        self.probe_condition = Some(condition);
        let result = inside(self);
        self.probe_condition = outer;
        result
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
        let here = self.builder.statement;
        for breakpoint in self.instrumentation.breakpoints {
            if here != Some((breakpoint.function, breakpoint.stmt)) {
                continue;
            }
            let instrumentation = std::mem::take(&mut self.instrumentation);
            let holds = match &breakpoint.condition {
                Some(condition) => self.call_for_value(frame, condition.function, &condition.args)[0],
                None => self.builder.bool(true),
            };
            self.instrumentation = instrumentation;
            self.probe(Subject::Statement, Probe::Stop, &[holds]);
        }
    }

    /// At an `if`.
    pub(super) fn probe_branch(&mut self, condition: Value) {
        if self.counts() {
            self.probe(Subject::Branch, Probe::Branch, &[condition]);
        }
    }

    /// Whether a probe wants to know how often this loop ran.
    pub(super) fn counts_iterations(&self, repeated: &Loop) -> bool {
        self.counts() || self.checks() && repeated.max_count.is_some()
    }

    /// After such a loop.
    pub(super) fn probe_iterations(&mut self, repeated: &Loop, iterations: Value) {
        if self.counts() {
            self.probe(Subject::Rounds, Probe::Sum, &[iterations]);
        }
        if let Some(most) = repeated.max_count {
            self.check(Subject::MaxCount(most), Test::Beyond([most.saturating_add(1), 1, 1]), &[iterations]);
        }
    }

    /// At a lookup.
    pub(super) fn probe_lookup(&mut self, frame: &Frame, stream: StreamParamId, coordinates: &[Value]) {
        self.check_bounds(frame, stream, coordinates, Subject::Lookup);
    }

    /// At a store.
    pub(super) fn probe_store(&mut self, frame: &Frame, stream: StreamParamId, coordinates: &[Value]) {
        self.check_bounds(frame, stream, coordinates, Subject::Writeback);
    }

    fn check_bounds(
        &mut self,
        frame: &Frame,
        stream: StreamParamId,
        coordinates: &[Value],
        subject: fn(Name, Vec<u32>) -> Subject,
    ) {
        if self.checks() {
            let extents = self.builder.plan.stream_extents(&frame.streams[stream.index()]);
            let limits = std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1));
            self.check(
                subject(frame.function.streams[stream].name.clone(), extents),
                Test::Beyond(limits),
                coordinates,
            );
        }
    }

    /// At a store that does not combine.
    pub(super) fn probe_claim(
        &mut self,
        frame: &Frame,
        stream: StreamParamId,
        coordinates: &[Value],
        values: &[Value],
    ) {
        if !self.checks() {
            return;
        }
        let (plan, view) = (self.builder.plan, &frame.streams[stream.index()]);
        let extents = plan.stream_extents(view);
        let inside = self.builder.is_inside(coordinates, &extents);
        let index = self.builder.index(coordinates, &extents);
        let mut digest = self.builder.constant(Base::Uint, 0);
        for &value in values {
            let turned = self.builder.binary_with(BinaryOp::RotateLeft, digest, u32::BITS / 2);
            let mixed = self.builder.binary_with(BinaryOp::Multiply, turned, DIGEST_FACTOR);
            let bits = self.builder.bits(value);
            digest = self.builder.binary(BinaryOp::Add, mixed, bits);
        }
        let slot = plan.layout.slot_ids(view).next().expect("a stream has a leaf");
        let subject = Subject::Collision(frame.function.streams[stream].name.clone(), extents);
        self.probing_only(Some(inside), |this| this.probe(subject, Probe::Claim(slot), &[index, digest]));
    }

    /// A conversion that the source asks for.
    pub(super) fn checked_convert(&mut self, to: Base, a: Value) -> Value {
        if self.builder.function.ty(a) == Base::Float && to.is_integer() {
            self.check(Subject::Conversion(to), Test::Outside(to), &[a]);
        }
        self.builder.convert(to, a)
    }

    /// An operation on one component that the source asks for.
    pub(super) fn checked_unary(&mut self, op: UnaryOp, a: Value) -> Value {
        use UnaryOp::*;
        let result = self.builder.unary(op, a);
        if matches!(op, Tan | Exp | Exp2 | Ln | Log2 | Sqrt) {
            self.check(Subject::Unary(op), Test::NotFinite, &[result, a]);
        }
        result
    }

    /// An operation on two components that the source asks for.
    pub(super) fn checked_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let result = self.builder.binary(op, a, b);
        let is_float = self.builder.function.ty(a) == Base::Float;
        if is_float && matches!(op, Add | Subtract | Multiply | Divide | Remainder) {
            self.check(Subject::Binary(op), Test::NotFinite, &[result, a, b]);
        } else if matches!(op, Divide | Remainder) {
            self.check(Subject::Divisor(op), Test::Zero, &[b]);
        }
        result
    }
}
