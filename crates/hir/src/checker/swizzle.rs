//! What follows a dot: fields, swizzles and static masks.

use cgis_ir::{ExprId, ExprKind, Swizzle, Type, Vector};
use cgis_syntax::ast;

use crate::Code;
use crate::checker::Checker;
use crate::checker::expr::Operand;
use crate::checker::path::{Path, Segment};
use crate::decl::struct_of;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::{a_type, list, nearest};

/// The two sets of letters for components.
pub const COMPONENT_LETTERS: [&str; 2] = ["xyzw", "rgba"];

impl Checker<'_> {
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
                    Some(Operand::Value(self.swizzled(value, ty, swizzle)))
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
        Some(match self.ty(value).clone() {
            Type::Vector(_)
                if self.constant(value).is_some()
                    && !matches!(root(base)?, ast::Expr::NameExpr(_) | ast::Expr::Index(_)) =>
            {
                self.report(Code::BadSwizzle, range, "a constant cannot be swizzled")
                    .help("write just the components that you want");
                return None;
            }
            Type::Vector(ty) => {
                let swizzle = self.letters(name, ty, Code::BadSwizzle)?;
                self.swizzled(value, ty, swizzle)
            }
            ty => {
                let index = self.field_index(&ty, name)?;
                self.push_fields(value, &[index])
            }
        })
    }

    pub(super) fn swizzled(&mut self, value: ExprId, ty: Vector, swizzle: Swizzle) -> ExprId {
        self.push(ExprKind::Swizzle(value, swizzle), ty.base.times(swizzle.width()))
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
