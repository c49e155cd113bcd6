//! Conversions: those of assignments, and those by a type's name.

use cgis_ir::{Base, Constant, ExprId, ExprKind, Type, Vector};
use cgis_syntax::{TextRange, ast};

use crate::checker::{Checker, integers};
use crate::decl::{is_struct_name, procedure_named};
use crate::extensions::Extension;
use crate::facts::{Conversion, Fault};
use crate::items::range_of;
use crate::words::{a_type, count};
use crate::{Capability, Code};

/// Whether an assignment converts every value of type `from` to `to`.
pub(super) fn converts(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Vector(from), Type::Vector(to)) => {
            from.base.is_number() == to.base.is_number() && (from.width == to.width || from.width == 1)
        }
        (Type::Vector(single), Type::Array(_)) => {
            let (element, _) = to.without_arrays();
            single.width == 1 && element.as_vector().is_some() && converts(from, element)
        }
        (Type::Matrix(from), Type::Matrix(to)) => from.length == to.length,
        _ => from == to,
    }
}

/// The way from a value of type `found` to one of type `wanted`.
fn advice(found: &Type, wanted: &Type) -> String {
    match (found, wanted) {
        (Type::Vector(found), Type::Vector(wanted)) => match (found.base, wanted.base) {
            (Base::Bool, Base::Bool) if wanted.width == 1 => "join the components with `hand(…)` or `hor(…)`".into(),
            (Base::Bool, base) if base.is_number() => {
                format!("a `bool` is no number; `{}(…)` makes it 0 or 1", base.times(found.width))
            }
            (base, Base::Bool) if base.is_number() => "a number is no `bool`; compare it, as in `n != 0`".into(),
            _ if found.width > wanted.width => {
                format!("pick components with a swizzle, such as `.{}`", &"xyzw"[..wanted.width.into()])
            }
            _ => "build the longer vector in brackets, as in `[v, 0]`".into(),
        },
        (Type::Struct(found), Type::Struct(wanted)) if found.name == wanted.name => {
            format!("the program's `{}` is not the library's; rename it, or copy the fields one by one", found.name)
        }
        (Type::Struct(_), Type::Struct(_)) => "structs match only by name".into(),
        (Type::Struct(_), _) => "pick one of its fields".into(),
        (_, Type::Struct(_)) => format!("declare a variable with braces, as in `{wanted} s = {{…}};`"),
        (Type::Array(_), Type::Array(_)) => "arrays do not convert; copy the elements in a loop".into(),
        (_, Type::Matrix(_)) => {
            format!("build it from its rows, with `{wanted}(…)`; the only number that it takes is a constant 0")
        }
        (Type::Array(_), Type::Vector(_)) => "pick an element, as in `a[0]`".into(),
        (Type::Matrix(_), Type::Vector(_)) => "pick a row, as in `m[0]`, or an entry, as in `m[0][1]`".into(),
        (Type::Vector(_) | Type::Matrix(_), Type::Array(_)) => {
            "give the elements in braces, where it is declared; one number fills numbers, and one `bool` fills `bool`s"
                .into()
        }
    }
}

impl Checker<'_> {
    /// The value of an expression, converted to `ty` as an assignment does.
    pub(crate) fn converted(&mut self, expr: Option<ast::Expr>, ty: Option<&Type>) -> Option<ExprId> {
        let expr = expr?;
        self.expect(range_of(&expr), ty);
        let value = self.value_for(&expr, ty.and_then(Type::base))?;
        self.coerce(value, range_of(&expr), ty?)
    }

    /// Converts `value` to `ty` as an assignment does.
    pub(super) fn coerce(&mut self, value: ExprId, range: TextRange, ty: &Type) -> Option<ExprId> {
        let found = self.draft.ty(value).clone();
        if ty.matrix_row().is_some() && self.is_zero(value) {
            return Some(self.draft.push_constant(Constant::new(ty.clone(), vec![0; ty.components() as usize])));
        }
        if !converts(&found, ty) {
            self.mismatch(range, &found, ty);
            return None;
        }
        if found == *ty {
            return Some(value);
        }
        Some(match (ty, ty.base()) {
            (_, None) | (Type::Struct(_), _) => value,
            (Type::Vector(vector), _) => self.convert_assigned(value, range, *vector),
            (Type::Matrix(_), _) => self.draft.push(ExprKind::Convert(value), ty.clone()),
            (Type::Array(_), Some(base)) => {
                let single = self.convert_assigned(value, range, base.times(1));
                self.draft.push(ExprKind::Fill(single), ty.clone())
            }
        })
    }

    /// Whether `value` is one number, a constant, and zero.
    fn is_zero(&self, value: ExprId) -> bool {
        let single = self.draft.vector(value).filter(|ty| ty.width == 1 && ty.base.is_number());
        single.zip(self.draft.constant(value)).is_some_and(|(ty, number)| ty.base.real(number.components()[0]) == 0.0)
    }

    /// Converts a value that meets another operand, and notes that for the editor. The conversion must be allowed.
    pub(super) fn convert_operand(&mut self, value: ExprId, range: TextRange, to: Vector) -> ExprId {
        if let Some(from) = self.draft.vector(value).filter(|&from| from != to) {
            self.facts.conversions.push(Conversion { range, from, to, operand: true });
        }
        self.cast(value, to)
    }

    /// The same for a value that goes into a variable or a parameter.
    pub(super) fn convert_assigned(&mut self, value: ExprId, range: TextRange, to: Vector) -> ExprId {
        if let Some(from) = self.draft.vector(value).filter(|&from| from != to) {
            self.facts.conversions.push(Conversion { range, from, to, operand: false });
        }
        self.cast(value, to)
    }

    /// Reports a value of type `found` where `wanted` belongs, with the way from one to the other.
    pub(super) fn mismatch(&mut self, range: TextRange, found: &Type, wanted: &Type) -> &mut Fault {
        let message = format!("{} is needed here, but this is {}", a_type(wanted), a_type(found));
        self.report(Code::TypeMismatch, range, message).help(advice(found, wanted))
    }

    /// The 64-bit or matrix type that a call of `name` converts to, unless the program has taken that name.
    pub(super) fn unreserved_type(&self, name: &str) -> Option<Type> {
        let ty = Type::from_name(name)?;
        let is_taken = procedure_named(self.db, self.root, name.into()).is_some()
            || is_struct_name(self.db, self.root, name)
            || self.type_variables.iter().any(|variable| variable.name == name);
        if is_taken { None } else { Some(ty) }
    }

    /// A call of the built-in type `ty`.
    pub(super) fn conversion(&mut self, call: &ast::Call, ty: &Type) -> Option<ExprId> {
        self.extension(range_of(call), Extension::Conversion);
        self.facts.capabilities.extend(Capability::for_type(ty).map(|capability| (range_of(call), capability)));
        let Type::Vector(to) = *ty else { return self.matrix_of(call, ty) };
        let (value, range) = self.only_argument(call, &to.to_string(), to.base)?;
        if !to.base.is_number() {
            self.report(Code::TypeMismatch, range_of(call), format!("nothing converts to `{to}`"))
                .help("compare a number instead, as in `n != 0`");
            return None;
        }
        match self.draft.ty(value).clone() {
            Type::Vector(from) if from.width == 1 || from.width == to.width => {
                let value = self.cast(value, to);
                // Whoever names the type means it.
                self.draft.provenance.remove(&value);
                Some(value)
            }
            found => {
                self.mismatch(range, &found, ty);
                None
            }
        }
    }

    /// As [`Draft::cast`](super::Draft::cast), with a warning if `value` has lost a fraction that `to` could hold.
    pub(super) fn cast(&mut self, value: ExprId, to: Vector) -> ExprId {
        if self.draft.vector(value).is_some_and(|from| from.base != to.base) {
            integers::warn_of_lost_fraction(&mut self.facts, &self.draft, value, to.base);
        }
        self.draft.cast(value, to)
    }

    /// A call of the matrix type `ty`, with its rows or with another matrix.
    fn matrix_of(&mut self, call: &ast::Call, ty: &Type) -> Option<ExprId> {
        let given = call.args().count();
        if given == 1 {
            return self.converted(call.args().next(), Some(ty));
        }
        let row = if given == ty.parts() as usize { Some(ty.part(0)) } else { None };
        let rows: Vec<Option<ExprId>> = call.args().map(|arg| self.converted(Some(arg), row)).collect();
        if row.is_none() {
            let message = format!("`{ty}` takes {}, but is given {given}", count(ty.parts() as usize, "row"));
            self.report(Code::BadCall, range_of(call), message)
                .help("each row is a vector, as in `float2x2([1, 0], [0, 1])`");
            return None;
        }
        Some(self.draft.push(ExprKind::Compose(rows.into_iter().collect::<Option<_>>()?), ty.clone()))
    }
}
