//! Indices: into arrays, vectors and matrices, and into streams, where `S[…]` names one element.

use std::ops::Range;

use cgis_ir::{
    Base, BinaryOp, Border, Constant, ExprId, ExprKind, Flow, StreamParamId, Swizzle, Type, UnaryOp, Vector, scalar,
};
use cgis_syntax::{TextRange, ast};

use crate::Code;
use crate::checker::expr::Operand;
use crate::checker::loops::UseKind;
use crate::checker::operators::Side;
use crate::checker::path::{Path, Segment};
use crate::checker::{Checker, Context};
use crate::decl::spelling;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::{a_type, count};

/// Whether an index may follow a value of this type.
fn takes_index(ty: &Type) -> bool {
    ty.items().is_some() || ty.as_vector().is_some_and(|ty| ty.width > 1)
}

impl Checker<'_> {
    /// `base[…]`: an element of a stream, or a part of a value.
    pub(super) fn index(&mut self, index: &ast::Index) -> Option<Operand> {
        let Some(operand) = self.operand(&index.base()?) else {
            self.sides(index);
            return None;
        };
        match operand {
            // On a `//@` line, a stream stands for its element.
            Operand::Path(path) if path.is_stream() && !matches!(self.context, Context::Run) => {
                let what = if self.is_in_kernel() { Extension::Indexing } else { Extension::SingleElement };
                self.extension(range_of(index), what);
                self.element_path(path, index, Code::BadLookup).map(Operand::Path)
            }
            Operand::Path(path) => self.index_path(path, index).map(Operand::Path),
            Operand::Value(value) => {
                let segment = self.index_segment(&self.ty(value).clone(), index)?;
                Some(Operand::Value(self.push_segment(value, &segment)))
            }
        }
    }

    /// The values in the brackets.
    pub(super) fn sides(&mut self, index: &ast::Index) -> Vec<Side> {
        index.positions().map(|position| self.side(Some(position))).collect()
    }

    /// `path[i]`, for a path that is a value.
    pub(super) fn index_path(&mut self, mut path: Path, index: &ast::Index) -> Option<Path> {
        path.range = range_of(index);
        let Some(ty) = path.ty.take() else {
            self.sides(index);
            return Some(Path { opaque: true, ..path });
        };
        let Some(segment) = self.index_segment(&ty, index) else {
            self.note_use(&path, None, UseKind::Unknown);
            if let Some(fault) = self.facts.faults.last_mut().filter(|it| it.primary.place.range == path.range) {
                fault.also(path.symbol.site.clone(), "declared here");
            }
            return None;
        };
        path.ty = Some(ty.step(0).1);
        path.inner.push(segment);
        Some(path)
    }

    /// Checks the brackets after a value of type `ty`.
    fn index_segment(&mut self, ty: &Type, index: &ast::Index) -> Option<Segment> {
        let given = self.sides(index);
        let range = range_of(index);
        if !takes_index(ty) {
            let help = match ty {
                Type::Struct(_) => "pick one of its fields with a dot",
                Type::Vector(_) | Type::Matrix(_) | Type::Array(_) => {
                    "an array is declared like `float a[4]`, and a stream parameter like `in float table<_>`"
                }
            };
            self.report(Code::BadLookup, range, format!("{} takes no index", a_type(ty))).help(help);
            return None;
        }
        let ([(value, at)], Some(expr)) = (&given[..], index.positions().next()) else {
            self.report_several(ty, index, &given);
            return None;
        };
        let value = (*value)?;
        let Some(base) = self.vector(value).filter(|it| it.width == 1 && it.base.is_integer()).map(|it| it.base) else {
            self.report_index_type(value, *at, &expr);
            return None;
        };
        self.extension(range, Extension::Element);
        let Some(constant) = self.constant(value) else {
            return Some(Segment::Index(self.saturate_to_int(value, base.times(1)), spelling(&expr)));
        };
        match u32::try_from(base.integer(constant.components()[0])).ok().filter(|&number| number < ty.indices()) {
            Some(number) if ty.as_vector().is_some() => Some(Segment::Component(number as u8)),
            Some(number) => Some(Segment::Part(number)),
            None => {
                self.report(Code::BadIndex, *at, format!("the index {constant} is outside {}", a_type(ty)))
                    .help(format!("its indices go from 0 to {}", ty.indices() - 1));
                None
            }
        }
    }

    fn report_several(&mut self, ty: &Type, index: &ast::Index, given: &[Side]) {
        let message = format!("{} takes one index, but is given {}", a_type(ty), count(given.len(), "number"));
        let gaps = given.windows(2).filter_map(|pair| {
            let (end, start) = (pair[0].1.end(), pair[1].1.start());
            (end <= start).then(|| (self.facts.site(TextRange::new(end, start)), "][".to_owned()))
        });
        let fix = crate::Fix { title: "Give each index its own brackets".into(), edits: gaps.collect() };
        let fault = self.report(Code::BadIndex, range_of(index), message);
        if given.len() <= ty.axes().len() {
            fault.help("give each index its own brackets, as in `m[row][column]`").sure().fixes.push(fix);
        }
    }

    fn report_index_type(&mut self, value: ExprId, range: TextRange, expr: &ast::Expr) {
        let ty = self.ty(value).clone();
        let site = self.facts.site(range);
        let fault = self.report(Code::BadIndex, range, format!("an index is one integer, but this is {}", a_type(&ty)));
        if ty.as_vector().is_some_and(|ty| ty.width == 1) {
            let text = format!("int({})", cgis_syntax::AstNode::syntax(expr));
            fault.help("convert it with `int(…)`").fix("Convert to `int`", site, text).sure();
        }
    }

    /// The `int`s nearest to the numbers of a `ty`, so that what is outside an array or a stream stays outside.
    pub(super) fn saturate_to_int(&mut self, mut value: ExprId, ty: Vector) -> ExprId {
        let base = ty.base;
        let limits: &[(BinaryOp, i32)] = match base {
            Base::Uint | Base::Ulong => &[(BinaryOp::Min, i32::MAX)],
            Base::Long => &[(BinaryOp::Min, i32::MAX), (BinaryOp::Max, i32::MIN)],
            Base::Int | Base::Float | Base::Double | Base::Bool => &[],
        };
        for &(op, limit) in limits {
            let limit = scalar::convert(Base::Int, base, limit.cast_unsigned().into());
            let limit = self.push_constant(Constant::single(base, limit));
            let limit = self.cast(limit, ty);
            value = self.push_binary(op, value, limit);
        }
        self.cast(value, Base::Int.times(ty.width))
    }

    /// What `segment` leads to in `value`.
    pub(super) fn push_segment(&mut self, value: ExprId, segment: &Segment) -> ExprId {
        let kind = match segment {
            Segment::Part(number) => ExprKind::Field(value, *number),
            Segment::Component(number) => ExprKind::Swizzle(value, Swizzle::new([*number])),
            Segment::Index(index, _) => ExprKind::Index(value, *index),
        };
        self.push(kind, self.ty(value).step(segment.number().unwrap_or(0)).1)
    }

    /// `path[…]`, for a path that is a stream. A fault in the positions gets `code`.
    pub(super) fn element_path(&mut self, mut path: Path, index: &ast::Index, code: Code) -> Option<Path> {
        let given = self.sides(index);
        let range = range_of(index);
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
        let ty = self.vector(value)?;
        let dimensions = stream.symbol.dimensions();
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
            let has = count(stream.symbol.dimensions(), "dimension");
            let given = count(given.len(), "position");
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
        let last = self.extents(stream, axes, 1, Base::Int);
        let back = self.cast(back, ints);
        self.push_binary(BinaryOp::Subtract, last, back)
    }

    /// The sizes of `stream` along `axes`, each less `by`, as a vector of `base`.
    fn extents(&mut self, stream: StreamParamId, axes: Range<u8>, by: i32, base: Base) -> ExprId {
        let width = axes.len() as u8;
        let along = |axis| {
            let extent = self.push(ExprKind::Extent(stream, axis), Vector::INT);
            let by = self.push_constant(Constant::int(by));
            self.push_binary(BinaryOp::Subtract, extent, by)
        };
        let extents = axes.map(along).collect();
        let extents = self.push(ExprKind::Compose(extents), Base::Int.times(width));
        self.cast(extents, base.times(width))
    }
}
