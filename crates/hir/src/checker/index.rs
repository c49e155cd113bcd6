//! Indices into arrays, vectors and matrices.

use cgis_ir::{Base, BinaryOp, Constant, ExprId, ExprKind, Swizzle, Type, Vector, scalar};
use cgis_syntax::{TextRange, ast};

use crate::Code;
use crate::checker::endless::UseKind;
use crate::checker::expr::Operand;
use crate::checker::operators::Side;
use crate::checker::path::{Path, Step};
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
                let step = self.index_step(&self.ty(value).clone(), index)?;
                Some(Operand::Value(self.push_step(value, &step)))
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
        let Some(step) = self.index_step(&ty, index) else {
            self.note_use(&path, None, UseKind::Unknown);
            if let Some(fault) = self.facts.faults.last_mut().filter(|it| it.primary.place.range == path.range) {
                fault.also(path.symbol.site.clone(), "declared here");
            }
            return None;
        };
        path.ty = Some(ty.step(0).1);
        path.inner.push(step);
        Some(path)
    }

    /// Checks the brackets after a value of type `ty`.
    fn index_step(&mut self, ty: &Type, index: &ast::Index) -> Option<Step> {
        let (given, range) = (self.sides(index), range_of(index));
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
            return Some(Step::Index(self.saturate_to_int(value, base.times(1)), spelling(&expr)));
        };
        match u32::try_from(base.integer(constant.components()[0])).ok().filter(|&number| number < ty.indices()) {
            Some(number) if ty.as_vector().is_some() => Some(Step::Component(number as u8)),
            Some(number) => Some(Step::Part(number)),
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
        let (ty, site) = (self.ty(value).clone(), self.facts.site(range));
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

    /// What `step` leads to in `value`.
    pub(super) fn push_step(&mut self, value: ExprId, step: &Step) -> ExprId {
        let kind = match step {
            Step::Part(number) => ExprKind::Field(value, *number),
            Step::Component(number) => ExprKind::Swizzle(value, Swizzle::new([*number])),
            Step::Index(index, _) => ExprKind::Index(value, *index),
        };
        self.push(kind, self.ty(value).step(step.number().unwrap_or(0)).1)
    }
}
