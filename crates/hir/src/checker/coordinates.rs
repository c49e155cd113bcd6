//! Turns the numbers in `S[…]` or `a[…]` into the `int`s that the lowered code takes.
//!
//! A position may be of any numeric type, and may be too large for an `int`. Where everything outside a stream is alike,
//! it is enough to saturate. Under `wrap` and `mirror`, a far position still names an element, so it is reduced by the
//! stream's period in its own type first.

use std::ops::Range;

use cgis_ir::{Base, BinaryOp, Border, Constant, ExprId, ExprKind, StreamParamId, UnaryOp, Vector, scalar};

use crate::checker::Draft;

/// The `int`s nearest to the numbers of a `ty`, so that what is outside an array or a stream stays outside.
pub(super) fn saturate_to_int(draft: &mut Draft, mut value: ExprId, ty: Vector) -> ExprId {
    let base = ty.base;
    let limits: &[(BinaryOp, i32)] = match base {
        Base::Uint | Base::Ulong => &[(BinaryOp::Min, i32::MAX)],
        Base::Long => &[(BinaryOp::Min, i32::MAX), (BinaryOp::Max, i32::MIN)],
        Base::Int | Base::Float | Base::Double | Base::Bool => &[],
    };
    for &(op, limit) in limits {
        let limit = scalar::convert(Base::Int, base, limit.cast_unsigned().into());
        let limit = draft.push_constant(Constant::single(base, limit));
        let limit = draft.cast(limit, ty);
        value = draft.push_binary(op, value, limit);
    }
    draft.cast(value, Base::Int.times(ty.width))
}

/// The `int`s that lead to the same element of `stream` as these numbers do, under `border`.
pub(super) fn int_positions(
    draft: &mut Draft,
    stream: StreamParamId,
    positions: &[ExprId],
    border: Border,
) -> Vec<ExprId> {
    let convert = |(first, &value): (u8, &ExprId)| {
        let ty = draft.vector(value).expect("a position has been checked to be a vector");
        let exceeds_int = ty.base == Base::Uint || ty.base.is_64_bit();
        if !exceeds_int || !matches!(border, Border::Wrap | Border::Mirror) {
            return saturate_to_int(draft, value, ty);
        }
        let axes = first..first + ty.width;
        let whole = if ty.base.is_floating() { draft.push(ExprKind::Unary(UnaryOp::Floor, value), ty) } else { value };
        if border == Border::Mirror {
            return mirrored(draft, whole, ty, stream, axes);
        }
        let extents = extents(draft, stream, axes, 0, ty.base);
        let reduced = draft.push_binary(BinaryOp::Remainder, whole, extents);
        draft.cast(reduced, Base::Int.times(ty.width))
    };
    (0..).zip(positions).map(convert).collect()
}

/// The `int` coordinates that whole numbers of type `ty` lead to under `mirror`.
///
/// Reads repeat after twice the last coordinate, which may be more than an `int` holds. So what is left of a
/// position is measured from that last coordinate, where the stream is reflected.
fn mirrored(draft: &mut Draft, whole: ExprId, ty: Vector, stream: StreamParamId, axes: Range<u8>) -> ExprId {
    let base = if ty.base.is_floating() { ty.base } else { ty.base.unsigned() };
    let (ty, ints) = (base.times(ty.width), Base::Int.times(ty.width));
    let mut period = extents(draft, stream, axes.clone(), 1, base);
    for (op, number) in [(BinaryOp::Multiply, 2), (BinaryOp::Max, 1)] {
        let number = draft.push_constant(Constant::from_fn(ty, |_| scalar::convert(Base::Int, base, number)));
        period = draft.push_binary(op, period, number);
    }
    let distance = draft.push(ExprKind::Unary(UnaryOp::Abs, whole), ty);
    let phase = draft.push_binary(BinaryOp::Remainder, distance, period);
    let last = extents(draft, stream, axes.clone(), 1, base);
    let beyond = draft.push_binary(BinaryOp::Subtract, phase, last);
    let beyond = draft.cast(beyond, ints);
    let back = draft.push(ExprKind::Unary(UnaryOp::Abs, beyond), Base::Uint.times(ty.width));
    let last = extents(draft, stream, axes, 1, Base::Int);
    let back = draft.cast(back, ints);
    draft.push_binary(BinaryOp::Subtract, last, back)
}

/// The sizes of `stream` along `axes`, each less `by`, as a vector of `base`.
fn extents(draft: &mut Draft, stream: StreamParamId, axes: Range<u8>, by: i32, base: Base) -> ExprId {
    let width = axes.len() as u8;
    let along = |axis| {
        let extent = draft.push(ExprKind::Extent(stream, axis), Vector::INT);
        let by = draft.push_constant(Constant::int(by));
        draft.push_binary(BinaryOp::Subtract, extent, by)
    };
    let extents = axes.map(along).collect();
    let extents = draft.push(ExprKind::Compose(extents), Base::Int.times(width));
    draft.cast(extents, base.times(width))
}
