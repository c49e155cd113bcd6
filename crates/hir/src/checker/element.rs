//! One element of a stream, `S[…]`: its positions, and the value there.

use std::ops::Range;

use cgis_ir::{Base, BinaryOp, Border, Constant, ExprId, ExprKind, Flow, StreamParamId, UnaryOp, Vector, scalar};
use cgis_syntax::{TextRange, ast};

use crate::Code;
use crate::checker::Checker;
use crate::checker::endless::UseKind;
use crate::checker::operators::Side;
use crate::checker::path::Path;
use crate::items::range_of;
use crate::words::{a_type, count};

impl Checker<'_> {
    /// `path[…]`, for a path that is a stream. A fault in the positions gets `code`.
    pub(super) fn element_path(&mut self, mut path: Path, index: &ast::Index, code: Code) -> Option<Path> {
        let (given, range) = (self.sides(index), range_of(index));
        let positions = match given[..] {
            [(Some(only), at)] if self.vector(only).is_some_and(|ty| ty.width > 1) => {
                self.vector_position(&path, only, at, code).map(|position| vec![position])
            }
            // Its type is not known, so it may be a vector.
            [(None, _)] => None,
            _ => self.single_positions(Some(&path), given, range, code),
        };
        if positions.is_none() {
            self.note_use(&path, None, UseKind::Unknown);
            return None;
        }
        path.positions = positions;
        path.range = range;
        Some(path)
    }

    /// Checks a vector that stands for all positions in `stream`.
    fn vector_position(&mut self, stream: &Path, value: ExprId, range: TextRange, code: Code) -> Option<ExprId> {
        let (ty, dimensions) = (self.vector(value)?, stream.symbol.dimensions());
        if !ty.base.is_number() {
            self.report(code, range, format!("a position is made of numbers, but this is {}", a_type(ty)));
            return None;
        }
        if usize::from(ty.width) != dimensions {
            let has = count(dimensions, "dimension");
            self.report(code, range, format!("`{}` has {has}, but this position is {}", stream.name(), a_type(ty)))
                .also(stream.symbol.site.clone(), "declared here")
                .help("give one component for each dimension, x first");
            return None;
        }
        Some(value)
    }

    /// Checks that there is one number for each dimension of `stream`.
    pub(super) fn single_positions(
        &mut self,
        stream: Option<&Path>,
        given: Vec<Side>,
        range: TextRange,
        code: Code,
    ) -> Option<Vec<ExprId>> {
        if let Some(stream) = stream.filter(|stream| stream.symbol.dimensions() != given.len()) {
            let (has, given) = (count(stream.symbol.dimensions(), "dimension"), count(given.len(), "position"));
            self.report(code, range, format!("`{}` has {has}, but is given {given}", stream.name()))
                .also(stream.symbol.site.clone(), "declared here")
                .help("give one number for each dimension, x first");
            return None;
        }
        let position = |(value, range): Side| {
            let value = value?;
            if !self.vector(value).is_some_and(|ty| ty.width == 1 && ty.base.is_number()) {
                self.report(code, range, format!("a position is one number, but this is {}", a_type(self.ty(value))));
                return None;
            }
            Some(value)
        };
        given.into_iter().map(position).collect::<Vec<_>>().into_iter().collect()
    }

    /// The element that `path` lies in, or the field of it that stands before the first index.
    pub(super) fn load_element(&mut self, path: &Path, positions: &[ExprId]) -> Option<ExprId> {
        let (stream, fields) = self.stream(path, Flow::In)?;
        let param = &self.draft.function.streams[stream];
        let (ty, border) = (param.element.clone(), param.border.unwrap_or_default());
        let positions = self.int_positions(stream, positions, border);
        let element = self.push(ExprKind::Lookup(stream, positions), ty);
        Some(self.push_fields(element, &fields))
    }

    /// The `int`s that lead to the same element of `stream` as these numbers do, under `border`.
    pub(super) fn int_positions(&mut self, stream: StreamParamId, positions: &[ExprId], border: Border) -> Vec<ExprId> {
        let convert = |(first, &value): (u8, &ExprId)| {
            let ty = self.vector(value).expect("a position has been checked to be a vector");
            let exceeds_int = ty.base == Base::Uint || ty.base.is_64_bit();
            if !exceeds_int || !matches!(border, Border::Wrap | Border::Mirror) {
                return self.saturate_to_int(value, ty);
            }
            let axes = first..first + ty.width;
            let whole =
                if ty.base.is_floating() { self.push(ExprKind::Unary(UnaryOp::Floor, value), ty) } else { value };
            if border == Border::Mirror {
                return self.mirrored(whole, ty, stream, axes);
            }
            let extents = self.extents(stream, axes, 0, ty.base);
            let reduced = self.push_binary(BinaryOp::Remainder, whole, extents);
            self.cast(reduced, Base::Int.times(ty.width))
        };
        (0..).zip(positions).map(convert).collect()
    }

    /// The `int` coordinates that whole numbers of type `ty` lead to under `mirror`.
    ///
    /// Reads repeat after twice the last coordinate, which may be more than an `int` holds. So what is left of a
    /// position is measured from that last coordinate, where the stream is reflected.
    fn mirrored(&mut self, whole: ExprId, ty: Vector, stream: StreamParamId, axes: Range<u8>) -> ExprId {
        let base = if ty.base.is_floating() { ty.base } else { ty.base.unsigned() };
        let (ty, ints) = (base.times(ty.width), Base::Int.times(ty.width));
        let mut period = self.extents(stream, axes.clone(), 1, base);
        for (op, number) in [(BinaryOp::Multiply, 2), (BinaryOp::Max, 1)] {
            let number = self.push_constant(Constant::from_fn(ty, |_| scalar::convert(Base::Int, base, number)));
            period = self.push_binary(op, period, number);
        }
        let distance = self.push(ExprKind::Unary(UnaryOp::Abs, whole), ty);
        let phase = self.push_binary(BinaryOp::Remainder, distance, period);
        let last = self.extents(stream, axes.clone(), 1, base);
        let beyond = self.push_binary(BinaryOp::Subtract, phase, last);
        let beyond = self.cast(beyond, ints);
        let back = self.push(ExprKind::Unary(UnaryOp::Abs, beyond), Base::Uint.times(ty.width));
        let (last, back) = (self.extents(stream, axes, 1, Base::Int), self.cast(back, ints));
        self.push_binary(BinaryOp::Subtract, last, back)
    }

    /// The sizes of `stream` along `axes`, each less `by`, as a vector of `base`.
    fn extents(&mut self, stream: StreamParamId, axes: Range<u8>, by: i32, base: Base) -> ExprId {
        let width = axes.len() as u8;
        let along = |axis| {
            let (extent, by) =
                (self.push(ExprKind::Extent(stream, axis), Vector::INT), self.push_constant(Constant::int(by)));
            self.push_binary(BinaryOp::Subtract, extent, by)
        };
        let extents = axes.map(along).collect();
        let extents = self.push(ExprKind::Compose(extents), Base::Int.times(width));
        self.cast(extents, base.times(width))
    }
}
