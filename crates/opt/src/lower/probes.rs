//! Where probes go. Each method does nothing unless its kind of probe is wanted.
//!
//! Probes are placed during lowering, before any pass has run. So they stand for the operations that the source has,
//! and not for those that are left after optimisation.

use cgis_ir::{Base, BinaryOp, Bits, Loop, Name, SlotId, StreamParam, StreamParamId, UnaryOp, scalar};

use super::{Frame, Lowering};
use crate::analysis::Range;
use crate::probe::{Access, Part, Probe, Subject, Test};
use crate::ssa::{Address, Value};

/// Mixes the words of a value into one. It is odd, so a change in a single word always shows.
const DIGEST_FACTOR: Bits = 0x9E37_79B1;

impl Lowering<'_> {
    fn checks(&self) -> bool {
        self.instrumentation.probes.faults
    }

    fn counts(&self) -> bool {
        self.instrumentation.probes.counts
    }

    /// Places a probe. Operands that are left off are zero.
    fn probe(&mut self, subject: Subject, probe: Probe, operands: &[Value]) {
        let callers = if matches!(probe, Probe::Fault(_) | Probe::Claim(..)) { &self.callers[..] } else { &[] };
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

    /// Before a statement, and before each test of a loop. The functions of a condition may have breakpoints too.
    pub(super) fn probe_breakpoints(&mut self, frame: &Frame) {
        let here = self.builder.statement;
        for breakpoint in self.instrumentation.breakpoints {
            if here != Some((breakpoint.function, breakpoint.stmt)) {
                continue;
            }
            let holds = match &breakpoint.condition {
                Some(condition) => {
                    let holds = self.call_for_value(frame, condition.function, &condition.args);
                    self.components_of(holds)[0]
                }
                None => self.builder.bool(true),
            };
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
            self.probe(Subject::Iterations, Probe::Sum, &[iterations]);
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

    /// At a store that does not combine, or is in place. `parts` are the components that it writes, with their values.
    pub(super) fn probe_write(
        &mut self,
        param: &StreamParam,
        slot: SlotId,
        address: Address,
        condition: Value,
        at: &[Value],
        parts: &[(u8, Value)],
    ) {
        if !self.checks() {
            return;
        }
        let (inside, entry) = self.entry(slot, address, at);
        let condition = self.builder.and(condition, inside);
        for &(component, value) in parts {
            let (access, operands) = match param.is_in_place {
                true => (Access::Write, vec![entry]),
                false => (Access::Store, vec![entry, self.digest(value)]),
            };
            self.probing_only(Some(condition), |this| this.claim(access, &param.name, slot, component, &operands));
        }
    }

    /// At a read in place, of which the source names these `components`.
    pub(super) fn probe_read(
        &mut self,
        param: &StreamParam,
        slot: SlotId,
        address: Address,
        condition: Value,
        at: &[Value],
        components: &[u8],
    ) {
        if !self.checks() {
            return;
        }
        let (_, entry) = self.entry(slot, address, at);
        for &component in components {
            self.probing_only(Some(condition), |this| this.claim(Access::Read, &param.name, slot, component, &[entry]));
        }
    }

    /// Whether an address is inside its stream, and the entry of the leaf's buffer that is nearest to it.
    fn entry(&mut self, slot: SlotId, address: Address, at: &[Value]) -> (Value, Value) {
        let extents = self.builder.plan.extents(slot);
        let (inside, index) = match address {
            Address::Entry => return (self.builder.bool(true), at[0]),
            Address::Index => (self.builder.bool(true), at[0]),
            Address::Coordinates => (self.builder.is_inside(at, &extents), self.builder.nearest_index(at, &extents)),
        };
        let start = self.builder.plan.layout[slot].plane.wrapping_mul(extents.iter().product());
        (inside, self.builder.binary_with(BinaryOp::Add, index, start.into()))
    }

    /// A word that differs between two values if just one of their words does.
    fn digest(&mut self, value: Value) -> Value {
        let words = self.builder.words(value);
        let &[low, high] = &words[..] else { return words[0] };
        let mixed = self.builder.binary_with(BinaryOp::Multiply, high, DIGEST_FACTOR);
        self.builder.binary(BinaryOp::Add, mixed, low)
    }

    fn claim(&mut self, access: Access, name: &Name, slot: SlotId, component: u8, operands: &[Value]) {
        let plan = self.builder.plan;
        let leaf = &self.builder.plan.layout[slot];
        let part = Part { buffer: leaf.buffer, byte_offset: leaf.byte_offsets[usize::from(component)] as u8 };
        self.probe(Subject::Conflict(access, name.clone(), plan.extents(slot)), Probe::Claim(access, part), operands);
    }

    /// At an index into a value, of which `length` are inside.
    pub(super) fn probe_index(&mut self, subject: Subject, index: Value, length: u32) {
        self.check(subject, Test::Beyond([length, 1, 1]), &[index]);
    }

    /// A conversion that the source asks for.
    pub(super) fn checked_convert(&mut self, to: Base, a: Value) -> Value {
        let from = self.builder.function.ty(a);
        let result = self.builder.convert(to, a);
        if self.checks() && from.is_floating() && to.is_integer() {
            let range = Range::of_type(to);
            // A negative number becomes an unsigned zero by rule.
            let low = if to.is_signed_integer() { range.low as f64 } else { f64::NEG_INFINITY };
            let [above, below] =
                [(BinaryOp::GreaterEqual, low), (BinaryOp::Less, (range.high + 1) as f64)].map(|(op, bound)| {
                    self.builder.binary_with(op, a, scalar::convert(Base::Double, from, bound.to_bits()))
                });
            let fits = self.builder.and(above, below);
            self.check_fit(from, to, fits, a);
        } else if self.checks() && (from, to) == (Base::Double, Base::Float) {
            let [was_finite, is_finite] = [a, result].map(|value| self.is_finite(value));
            let was_not = self.builder.not(was_finite);
            let fits = self.builder.binary(BinaryOp::Or, was_not, is_finite);
            self.check_fit(from, to, fits, a);
        }
        result
    }

    fn is_finite(&mut self, a: Value) -> Value {
        let size = self.builder.unary(UnaryOp::Abs, a);
        let infinity = scalar::convert(Base::Double, self.builder.function.ty(a), f64::INFINITY.to_bits());
        self.builder.binary_with(BinaryOp::Less, size, infinity)
    }

    fn check_fit(&mut self, from: Base, to: Base, fits: Value, a: Value) {
        let operands = [vec![fits], self.builder.words(a)].concat();
        self.check(Subject::Conversion { from, to }, Test::Zero, &operands);
    }

    /// Checks that a result, which comes first, is finite if its operands are.
    fn check_finite(&mut self, subject: Subject, values: &[Value]) {
        if self.checks() {
            let ty = self.builder.function.ty(values[0]);
            let high = |&value: &Value| if ty.is_64_bit() { self.builder.words(value)[1] } else { value };
            let operands: Vec<Value> = values.iter().map(high).collect();
            self.check(subject, Test::NotFinite(ty), &operands);
        }
    }

    /// Checks that a sum of signed integers has the sign of at least one of them.
    fn check_sum(&mut self, sum: Value, a: Value, b: Value) {
        let [from_a, from_b] = [a, b].map(|operand| self.builder.binary(BinaryOp::Xor, sum, operand));
        let from_both = self.builder.binary(BinaryOp::And, from_a, from_b);
        let fits = self.builder.binary_with(BinaryOp::GreaterEqual, from_both, 0);
        let operands = [fits, self.builder.words(a)[0], self.builder.words(b)[0]];
        self.check(Subject::Overflow(self.builder.function.ty(sum)), Test::Zero, &operands);
    }

    /// An operation on one component that the source asks for.
    pub(super) fn checked_unary(&mut self, op: UnaryOp, a: Value) -> Value {
        use UnaryOp::*;
        let result = self.builder.unary(op, a);
        if matches!(op, Tan | Exp | Exp2 | Ln | Log2 | Sqrt | InverseSqrt) {
            self.check_finite(Subject::Unary(op, self.builder.function.ty(a)), &[result, a]);
        }
        result
    }

    /// An operation on two components that the source asks for.
    pub(super) fn checked_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let result = self.builder.binary(op, a, b);
        let ty = self.builder.function.ty(a);
        if ty.is_floating() && matches!(op, Add | Subtract | Multiply | Divide | Remainder) {
            self.check_finite(Subject::Binary(op, ty), &[result, a, b]);
        } else if self.checks() && self.instrumentation.is_combine && op == Add && ty.is_signed_integer() {
            self.check_sum(result, a, b);
        } else if self.checks() && matches!(op, Divide | Remainder) {
            let divides = self.builder.binary_with(NotEqual, b, 0);
            self.check(Subject::Divisor(op), Test::Zero, &[divides]);
        }
        result
    }
}
