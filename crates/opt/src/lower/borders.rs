//! Borders, as arithmetic on coordinates. A back end knows only how to clamp a load, and how to wrap a gather.

use cgis_ir::{Base, BinaryOp, Bits, Border, StreamView, UnaryOp};

use super::Lowering;
use crate::analysis::Range;
use crate::ssa::{Builder, Operation, Value};

/// The element that an access leads to.
pub(super) struct Element {
    /// One `int` for each axis. Only `clamp` and `zero` leave them outside.
    pub(super) coordinates: Vec<Value>,
    /// False where a read gives zero.
    pub(super) exists: Value,
}

impl Lowering<'_> {
    /// The element of a stream that `coordinates` lead to under `border`.
    pub(super) fn element(&mut self, view: &StreamView, coordinates: &[Value], border: Border) -> Element {
        let builder = &mut self.builder;
        let extents = builder.plan.stream_extents(view);
        let exists = match border {
            Border::Zero => builder.is_inside(coordinates, &extents),
            Border::Clamp | Border::Wrap | Border::Mirror => builder.bool(true),
        };
        let along = |(&at, &extent): (&Value, &u32)| match border {
            Border::Clamp | Border::Zero => at,
            Border::Wrap | Border::Mirror => builder.bring_inside(at, extent, border),
        };
        Element { coordinates: coordinates.iter().zip(&extents).map(along).collect(), exists }
    }

    /// The element at constant offsets from the current position.
    pub(super) fn gather(&mut self, view: &StreamView, offsets: [i32; 3], border: Border) -> Vec<Value> {
        let extents = self.builder.function.domain.clone();
        match border {
            Border::Clamp | Border::Wrap => {
                self.load(view, &[], |slot| Operation::Gather { slot, offsets, wrap: border == Border::Wrap })
            }
            Border::Zero => {
                // A sum that overflows is negative, and so outside too.
                let moved: Vec<Value> =
                    (0..extents.len()).map(|axis| moved(&mut self.builder, axis, offsets[axis])).collect();
                let exists = self.builder.is_inside(&moved, &extents);
                let components = self.gather(view, offsets, Border::Clamp);
                self.zero_unless(exists, components)
            }
            Border::Mirror => {
                let along = |axis: usize| mirrored_neighbour(&mut self.builder, axis, offsets[axis], extents[axis]);
                let coordinates: Vec<Value> = (0..extents.len()).map(along).collect();
                self.load_at(view, &coordinates)
            }
        }
    }

    /// These components where `condition` holds, and zeros elsewhere.
    pub(super) fn zero_unless(&mut self, condition: Value, components: Vec<Value>) -> Vec<Value> {
        let choose = |component: Value| {
            let zero = self.builder.constant(self.builder.function.ty(component), 0);
            self.builder.select(condition, component, zero)
        };
        components.into_iter().map(choose).collect()
    }
}

impl Builder<'_> {
    /// The `int` coordinate within `extent` that `at` leads to. Under `zero`, that is the nearest.
    pub(crate) fn bring_inside(&mut self, at: Value, extent: u32, border: Border) -> Value {
        match border {
            _ if is_within(self, at, 0, i128::from(extent) - 1) => at,
            Border::Clamp | Border::Zero => self.clamp(at, extent),
            Border::Wrap => wrap(self, at, extent),
            Border::Mirror => {
                let distance = self.unary(UnaryOp::Abs, at);
                reflect(self, distance, extent)
            }
        }
    }
}

fn is_within(builder: &Builder, value: Value, low: i128, high: i128) -> bool {
    Range { low, high }.contains(builder.function.values[value].range)
}

/// The position along an axis, plus `offset`.
fn moved(builder: &mut Builder, axis: usize, offset: i32) -> Value {
    let position = builder.operation(Operation::Position(axis as u8), &[])[0];
    builder.binary_with(BinaryOp::Add, position, offset.cast_unsigned().into())
}

/// An `int` modulo `extent`, from 0 on.
fn wrap(builder: &mut Builder, at: Value, extent: u32) -> Value {
    let size = Bits::from(extent);
    if extent.is_power_of_two() {
        return builder.binary_with(BinaryOp::And, at, size - 1);
    }
    let remainder = builder.binary_with(BinaryOp::Remainder, at, size);
    let is_negative = builder.binary_with(BinaryOp::Less, remainder, 0);
    let raised = builder.binary_with(BinaryOp::Add, remainder, size);
    builder.select(is_negative, raised, remainder)
}

/// The coordinate under `mirror` that is a `uint` distance away from 0, to either side.
fn reflect(builder: &mut Builder, distance: Value, extent: u32) -> Value {
    let period = 2 * Bits::from(extent - 1);
    if period == 0 {
        return builder.constant(Base::Int, 0);
    }
    let phase = if is_within(builder, distance, 0, period.into()) {
        distance
    } else {
        builder.binary_with(BinaryOp::Remainder, distance, period)
    };
    let period = builder.constant(Base::Uint, period);
    let back = builder.binary(BinaryOp::Subtract, period, phase);
    let nearer = builder.binary(BinaryOp::Min, phase, back);
    builder.convert(Base::Int, nearer)
}

/// The coordinate that a gather reads along one axis under `mirror`. No step overflows, whatever the offset.
fn mirrored_neighbour(builder: &mut Builder, axis: usize, offset: i32, extent: u32) -> Value {
    let moved = moved(builder, axis, offset);
    let distance = match offset {
        0 => return moved,
        1.. => builder.convert(Base::Uint, moved),
        ..0 => builder.unary(UnaryOp::Abs, moved),
    };
    reflect(builder, distance, extent)
}
