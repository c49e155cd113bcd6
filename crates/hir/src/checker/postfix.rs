//! What follows a value or a stream: indices in brackets, and fields and swizzles after a dot.
//!
//! After a [`Path`], a field or an index makes a longer path, which may still be assigned. After any other value it makes
//! code at once. `S[…]` names one element of a stream.

use cgis_ir::{ExprId, ExprKind, Flow, Swizzle, Type, Vector};
use cgis_syntax::{TextRange, ast};

use crate::Code;
use crate::checker::expr::Operand;
use crate::checker::loops::UseKind;
use crate::checker::operators::Side;
use crate::checker::path::{Path, Segment};
use crate::checker::{Checker, Context, coordinates};
use crate::decl::{spelling, struct_of};
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::{a_type, count, list, nearest};

/// Whether an index may follow a value of this type.
fn takes_index(ty: &Type) -> bool {
    ty.items().is_some() || ty.as_vector().is_some_and(|ty| ty.width > 1)
}

/// The two sets of letters for components.
pub const COMPONENT_LETTERS: [&str; 2] = ["xyzw", "rgba"];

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
                let segment = self.index_segment(&self.draft.ty(value).clone(), index)?;
                Some(Operand::Value(self.draft.push_segment(value, &segment)))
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
            self.draft.note_use(&path, None, UseKind::Unknown);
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
        let Some(base) = self.draft.vector(value).filter(|it| it.width == 1 && it.base.is_integer()).map(|it| it.base)
        else {
            self.report_index_type(value, *at, &expr);
            return None;
        };
        self.extension(range, Extension::Element);
        let Some(constant) = self.draft.constant(value) else {
            return Some(Segment::Index(
                coordinates::saturate_to_int(&mut self.draft, value, base.times(1)),
                spelling(&expr),
            ));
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
            let end = pair[0].1.end();
            let start = pair[1].1.start();
            (end <= start).then(|| (self.facts.site(TextRange::new(end, start)), "][".to_owned()))
        });
        let fix = crate::Fix { title: "Give each index its own brackets".into(), edits: gaps.collect() };
        let fault = self.report(Code::BadIndex, range_of(index), message);
        if given.len() <= ty.axes().len() {
            fault.help("give each index its own brackets, as in `m[row][column]`").sure().fixes.push(fix);
        }
    }

    fn report_index_type(&mut self, value: ExprId, range: TextRange, expr: &ast::Expr) {
        let ty = self.draft.ty(value).clone();
        let site = self.facts.site(range);
        let fault = self.report(Code::BadIndex, range, format!("an index is one integer, but this is {}", a_type(&ty)));
        if ty.as_vector().is_some_and(|ty| ty.width == 1) {
            let text = format!("int({})", cgis_syntax::AstNode::syntax(expr));
            fault.help("convert it with `int(…)`").fix("Convert to `int`", site, text).sure();
        }
    }

    /// `path[…]`, for a path that is a stream. A fault in the positions gets `code`.
    pub(super) fn element_path(&mut self, mut path: Path, index: &ast::Index, code: Code) -> Option<Path> {
        let given = self.sides(index);
        let range = range_of(index);
        let positions = match given[..] {
            [(Some(only), at)] if self.draft.vector(only).is_some_and(|ty| ty.width > 1) => {
                self.vector_position(&path, only, at, code).map(|position| vec![position])
            }
            // Its type is not known, so it may be a vector.
            [(None, _)] => None,
            _ => self.single_positions(Some(&path), given, range, code),
        };
        if positions.is_none() {
            self.draft.note_use(&path, None, UseKind::Unknown);
            return None;
        }
        path.positions = positions;
        path.range = range;
        Some(path)
    }

    /// Checks a vector that stands for all positions in `stream`.
    fn vector_position(&mut self, stream: &Path, value: ExprId, range: TextRange, code: Code) -> Option<ExprId> {
        let ty = self.draft.vector(value)?;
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
            if !self.draft.vector(value).is_some_and(|ty| ty.width == 1 && ty.base.is_number()) {
                self.report(
                    code,
                    range,
                    format!("a position is one number, but this is {}", a_type(self.draft.ty(value))),
                );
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
        let ty = param.element.clone();
        let border = param.border.unwrap_or_default();
        let positions = coordinates::int_positions(&mut self.draft, stream, positions, border);
        let element = self.draft.push(ExprKind::Lookup(stream, positions), ty);
        Some(self.draft.push_fields(element, &fields))
    }

    pub(super) fn field(&mut self, field: &ast::Field) -> Option<Operand> {
        let base = field.base()?;
        let operand = self.operand(&base);
        let Some(name) = field.name() else {
            // The text ends at the dot, and an editor wants the type before it.
            return None;
        };
        // An index or a call as a value is an extension already.
        let counted = match root(&base)? {
            ast::Expr::Call(call) => !matches!(call.callee(), Some(ast::Callee::Builtin(_))),
            root => matches!(root, ast::Expr::Index(_)),
        };
        if !counted && !matches!(operand, Some(Operand::Path(_))) {
            self.extension(range_of(field), Extension::Swizzle);
        }
        match operand? {
            Operand::Path(path) => match path.ty.as_ref().and_then(Type::as_vector) {
                None => self.extend(path, &name).map(Operand::Path),
                Some(_) if !self.expect_value(&path) => None,
                Some(ty) => {
                    let swizzle = self.letters(&name, ty, Code::BadSwizzle)?;
                    let value = self.read_components(&path, Some(swizzle.components()))?;
                    Some(Operand::Value(self.draft.swizzled(value, ty, swizzle)))
                }
            },
            Operand::Value(value) => self.part_of_value(value, &base, &name).map(Operand::Value),
        }
    }

    /// `path.name`, for a path that is no vector.
    pub(super) fn extend(&mut self, mut path: Path, name: &ast::NameRef) -> Option<Path> {
        path.range = path.range.cover(range_of(name));
        let Some(ty) = &path.ty else { return Some(Path { opaque: true, ..path }) };
        let first_reference = self.facts.references.len();
        let index = self.field_index(ty, name)?;
        path.ty = Some(ty.at(&[index]).clone());
        if path.inner.is_empty() {
            path.fields.push(index);
        } else {
            path.inner.push(Segment::Part(index));
        }
        path.references.extend(first_reference..self.facts.references.len());
        Some(path)
    }

    fn part_of_value(&mut self, value: ExprId, base: &ast::Expr, name: &ast::NameRef) -> Option<ExprId> {
        let range = range_of(base).cover(range_of(name));
        Some(match self.draft.ty(value).clone() {
            Type::Vector(_)
                if self.draft.constant(value).is_some()
                    && !matches!(root(base)?, ast::Expr::NameExpr(_) | ast::Expr::Index(_)) =>
            {
                self.report(Code::BadSwizzle, range, "a constant cannot be swizzled")
                    .help("write just the components that you want");
                return None;
            }
            Type::Vector(ty) => {
                let swizzle = self.letters(name, ty, Code::BadSwizzle)?;
                self.draft.swizzled(value, ty, swizzle)
            }
            ty => {
                let index = self.field_index(&ty, name)?;
                self.draft.push_fields(value, &[index])
            }
        })
    }

    fn field_index(&mut self, ty: &Type, name: &ast::NameRef) -> Option<u32> {
        let text = name.text();
        let range = range_of(name);
        if let Some(items) = ty.items() {
            let help = match ty {
                Type::Matrix(_) => "take a row first, as in `m[0].x`, or an entry, as in `m[0][1]`".into(),
                _ if matches!(text, "length" | "size" | "len") => format!("its length is fixed: {}", items.length),
                _ => format!("take an element first, as in `a[0].{text}`"),
            };
            self.report(Code::TypeMismatch, range, format!("{} has no `.{text}`", a_type(ty))).help(help);
            return None;
        }
        // The library sees no declaration of a program's struct, so the fields come from the type.
        let definition = struct_of(self.db, self.root, ty);
        let names = || ty.fields().iter().map(|field| field.name.as_str());
        let Some(index) = names().position(|name| name == text) else {
            let fault = self.report(Code::UnknownName, range, format!("`{ty}` has no field `{text}`"));
            if let Some(definition) = definition {
                fault.also(definition.symbol.site.clone(), "declared here");
            }
            fault.help(format!("it has {}", list(names()))).suggest(nearest(text, names()));
            return None;
        };
        if let Some(definition) = definition {
            self.facts.refer(range, &definition.fields[index]);
        }
        Some(index as u32)
    }

    /// The components of a `ty` that the letters of `name` pick. A fault in them gets `code`.
    pub(super) fn letters(&mut self, name: &ast::NameRef, ty: Vector, code: Code) -> Option<Swizzle> {
        let text = name.text();
        let in_set = |set: &str| text.chars().map(|letter| Some(set.find(letter)? as u8)).collect::<Option<Vec<u8>>>();
        let [xyzw, rgba] = COMPONENT_LETTERS.map(|set| &set[..ty.width.into()]);
        let mut help = format!("its components are `{xyzw}`, or `{rgba}`");
        let message = match COMPONENT_LETTERS.into_iter().find_map(in_set) {
            _ if ty.width == 1 => {
                help = "use it as it is: a single value repeats itself where a vector is needed".into();
                format!("{} has no components", a_type(ty))
            }
            None if in_set(&COMPONENT_LETTERS.concat()).is_some() => format!("`{text}` mixes `xyzw` with `rgba`"),
            None => format!("`{text}` names no components of {}", a_type(ty)),
            Some(components) => match components.iter().position(|&component| component >= ty.width) {
                Some(at) => format!("{} has no `{}`", a_type(ty), &text[at..=at]),
                None if components.len() > 4 => format!("`{text}` is {} components, but four is the most", text.len()),
                None => return Some(Swizzle::new(components)),
            },
        };
        self.report(code, range_of(name), message).help(help);
        None
    }
}

/// What stands before the first dot of `expr`.
fn root(expr: &ast::Expr) -> Option<ast::Expr> {
    let mut root = expr.clone();
    while let ast::Expr::Field(field) = &root {
        root = field.base()?;
    }
    Some(root)
}
