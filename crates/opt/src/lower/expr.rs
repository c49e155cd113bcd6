//! Lowers an expression to one value for each of its components.

use cgis_ir::{BinaryOp, Branching, ExprId, ExprKind, UnaryOp};

use super::{Frame, Lowering, Operand};
use crate::ssa::{Operation, Value};

impl Lowering<'_> {
    pub(super) fn expr(&mut self, frame: &Frame, id: ExprId) -> Vec<Value> {
        self.components(frame, id, &[])
    }

    /// The value of an expression. An array that lies in locals stays there.
    pub(super) fn operand(&mut self, frame: &Frame, id: ExprId) -> Operand {
        match &frame.function.exprs[id].kind {
            ExprKind::Variable(variable) => frame.value(*variable),
            ExprKind::Field(..) | ExprKind::Index(..) => self.part_of(frame, id, None),
            ExprKind::Call(call) => self.call_for_value(frame, frame.function.callees[call.callee], &call.args),
            _ => Operand::Components(self.expr(frame, id)),
        }
    }

    /// In a side of a `?:` that chooses by component, `chosen` says for each whether probes should look at it.
    fn components(&mut self, frame: &Frame, id: ExprId, chosen: &[Value]) -> Vec<Value> {
        let exprs = &frame.function.exprs;
        if !chosen.is_empty() && !is_by_component(&exprs[id].kind) {
            let any = self.reduce(BinaryOp::Or, chosen.to_vec());
            return self.probing_only(Some(any), |this| this.expr(frame, id));
        }
        match &exprs[id].kind {
            ExprKind::Constant(constant) => {
                let components = constant.ty.bases().into_iter().zip(constant.components());
                components.map(|(base, &bits)| self.builder.constant(base, bits)).collect()
            }
            ExprKind::Zero => self.zero(&exprs[id].ty),
            ExprKind::Variable(_) | ExprKind::Field(..) | ExprKind::Index(..) | ExprKind::Call(_) => {
                let operand = self.operand(frame, id);
                self.components_of(operand)
            }
            ExprKind::Fill(single) => self.expr(frame, *single).repeat(exprs[id].ty.components() as usize),
            ExprKind::Reinterpret(operand) => {
                let to = exprs[id].ty.base().expect("only numbers are reinterpreted");
                self.expr(frame, *operand).into_iter().map(|value| self.builder.reinterpret(to, value)).collect()
            }
            ExprKind::Round(format, operand) => {
                let operand = self.expr(frame, *operand);
                operand
                    .into_iter()
                    .map(|value| self.builder.operation(Operation::Round(*format), &[value])[0])
                    .collect()
            }
            ExprKind::Product(left, right) => {
                let [left, right] = [left, right].map(|&operand| self.expr(frame, operand));
                self.product(&left, &right)
            }
            ExprKind::Swizzle(whole, swizzle) => {
                let whole = self.part_of(frame, *whole, Some(*swizzle));
                let whole = self.components_of(whole);
                swizzle.components().iter().map(|&component| whole[usize::from(component)]).collect()
            }
            ExprKind::Compose(parts) => parts.iter().flat_map(|&part| self.expr(frame, part)).collect(),
            ExprKind::Convert(operand) => {
                let operand = self.components(frame, *operand, chosen);
                let to = exprs[id].ty.base().expect("only numbers convert");
                self.each(operand.len(), chosen, |this, index| this.checked_convert(to, operand[index]))
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.components(frame, *operand, chosen);
                self.unary(*op, operand, chosen)
            }
            ExprKind::Binary(op, left, right) => {
                let left = self.components(frame, *left, chosen);
                let right = self.components(frame, *right, chosen);
                self.binary(*op, &left, &right, chosen)
            }
            ExprKind::Select { condition, accept, reject } => match self.expr(frame, *condition)[..] {
                [condition] => self.choose(frame, condition, [*accept, *reject]),
                ref conditions => self.choose_components(frame, conditions, [*accept, *reject]),
            },
            ExprKind::Position(axis) if usize::from(*axis) < self.builder.function.domain.len() => {
                self.builder.operation(Operation::Position(*axis), &[]).to_vec()
            }
            ExprKind::Position(_) => self.zero(&exprs[id].ty),
            ExprKind::Extent(stream, axis) => {
                let extent = self.builder.plan.stream_extents(&frame.streams[stream.index()])[usize::from(*axis)];
                vec![self.builder.constant(cgis_ir::Base::Int, extent.into())]
            }
            ExprKind::Lookup(stream, positions) => self.lookup(frame, *stream, positions, &[], None),
            ExprKind::Gather { stream, offsets, border } => {
                let offsets = std::array::from_fn(|axis| offsets.get(axis).copied().unwrap_or(0));
                self.gather(&frame.streams[stream.index()], offsets, *border)
            }
        }
    }

    /// Computes so many components, each of which is probed only where it is `chosen`.
    fn each(&mut self, width: usize, chosen: &[Value], component: impl Fn(&mut Self, usize) -> Value) -> Vec<Value> {
        (0..width).map(|index| self.probing_only(chosen.get(index).copied(), |this| component(this, index))).collect()
    }

    /// Joins components from left to right.
    fn reduce(&mut self, op: BinaryOp, components: Vec<Value>) -> Value {
        let joined = components.into_iter().reduce(|sum, component| self.checked_binary(op, sum, component));
        joined.expect("a vector has a component")
    }

    fn unary(&mut self, op: UnaryOp, operand: Vec<Value>, chosen: &[Value]) -> Vec<Value> {
        match op {
            UnaryOp::All => vec![self.reduce(BinaryOp::And, operand)],
            UnaryOp::Any => vec![self.reduce(BinaryOp::Or, operand)],
            _ => self.each(operand.len(), chosen, |this, index| this.checked_unary(op, operand[index])),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: &[Value], b: &[Value], chosen: &[Value]) -> Vec<Value> {
        match op {
            BinaryOp::Dot => {
                let terms = self.binary(BinaryOp::Multiply, a, b, &[]);
                vec![self.reduce(BinaryOp::Add, terms)]
            }
            BinaryOp::Cross => {
                let plus = self.binary(BinaryOp::Multiply, &[a[1], a[2], a[0]], &[b[2], b[0], b[1]], &[]);
                let minus = self.binary(BinaryOp::Multiply, &[a[2], a[0], a[1]], &[b[1], b[2], b[0]], &[]);
                self.binary(BinaryOp::Subtract, &plus, &minus, &[])
            }
            _ => self.each(a.len(), chosen, |this, index| this.checked_binary(op, a[index], b[index])),
        }
    }

    /// The product of two matrices, of a matrix and a column, or of a row and a matrix.
    fn product(&mut self, left: &[Value], right: &[Value]) -> Vec<Value> {
        let side = left.len().max(right.len()).isqrt();
        let columns = right.len() / side;
        let mut components = Vec::new();
        for row in left.chunks(side) {
            for first in 0..columns {
                let column: Vec<Value> = right[first..].iter().step_by(columns).copied().collect();
                components.extend(self.binary(BinaryOp::Dot, row, &column, &[]));
            }
        }
        components
    }

    /// A `?:` with one condition, which evaluates only the side that it chooses.
    fn choose(&mut self, frame: &Frame, condition: Value, sides: [ExprId; 2]) -> Vec<Value> {
        if let Some(holds) = self.builder.function.constant(condition) {
            return self.expr(frame, sides[usize::from(holds == 0)]);
        }
        let sides = sides.map(|side| {
            self.builder.open_block();
            let results = self.expr(frame, side);
            self.builder.close_block(results)
        });
        self.builder.push_if(condition, sides, [Branching::Free; 2])
    }

    /// A `?:` with a condition for each component, which evaluates both sides.
    fn choose_components(&mut self, frame: &Frame, conditions: &[Value], [accept, reject]: [ExprId; 2]) -> Vec<Value> {
        let taken = if self.instrumentation.probes.faults { conditions } else { &[] };
        let others: Vec<Value> = taken.iter().map(|&condition| self.builder.not(condition)).collect();
        let accepted = self.components(frame, accept, taken);
        let rejected = self.components(frame, reject, &others);
        (0..conditions.len()).map(|at| self.builder.select(conditions[at], accepted[at], rejected[at])).collect()
    }
}

/// Whether each component of an expression is computed from the same component of its operands.
fn is_by_component(kind: &ExprKind) -> bool {
    match kind {
        ExprKind::Convert(_) => true,
        ExprKind::Unary(op, _) => !matches!(op, UnaryOp::All | UnaryOp::Any),
        ExprKind::Binary(op, ..) => !matches!(op, BinaryOp::Dot | BinaryOp::Cross),
        ExprKind::Constant(_) | ExprKind::Zero | ExprKind::Variable(_) | ExprKind::Field(..) => false,
        ExprKind::Swizzle(..) | ExprKind::Compose(_) | ExprKind::Select { .. } | ExprKind::Call(_) => false,
        ExprKind::Position(_) | ExprKind::Extent(..) | ExprKind::Lookup(..) | ExprKind::Gather { .. } => false,
        ExprKind::Index(..) | ExprKind::Fill(_) | ExprKind::Product(..) => false,
        ExprKind::Reinterpret(_) | ExprKind::Round(..) => false,
    }
}
