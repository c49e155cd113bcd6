//! Declarations of variables and local constants, their values in braces, and the lengths and sizes of any data.

use cgis_ir::{Base, ExprId, ExprKind, Type, Vector};
use cgis_syntax::ast;

use crate::checker::Checker;
use crate::decl::{LENGTH_RULE, Rule, array_type, brackets};
use crate::extensions::Extension;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::{a_type, count};
use crate::{Capability, Code, Symbol, SymbolKind};

/// One name of a declaration, checked but not yet visible.
pub(super) struct Declared {
    /// It has its storage if it is a constant, and `is_variable` is then false.
    pub symbol: Symbol,
    pub is_variable: bool,
    pub value: Option<ExprId>,
}

impl Checker<'_> {
    pub(super) fn var_decl(&mut self, declaration: &ast::VarDecl) {
        let element = self.declaration_type(declaration);
        if self
            .facts
            .faults
            .last()
            .is_some_and(|it| it.code == Code::Syntax && range_of(declaration).contains_range(it.primary.place.range))
        {
            // This is `return x;`, which declares nothing.
            return;
        }
        for var in declaration.vars() {
            let Some(declared) = self.declared(declaration, &var, element.clone(), SymbolKind::Local) else { continue };
            let range = range_of(&var);
            let ty = declared.symbol.ty.clone();
            if !declared.is_variable {
                self.declare(declared.symbol, range.end());
                continue;
            }
            let variable = self.declare_variable(declared.symbol, range.end());
            if var.init().is_none() {
                self.assigned.start(variable, ty.as_ref().map_or(1, Type::components));
            }
            // Variables start as zero, so a large one needs clearing only for a loop's later iterations.
            let is_clear = var.init().is_none() && self.loops == 0 && ty.is_some_and(|ty| ty.has_array());
            if let Some(value) = declared.value
                && !is_clear
            {
                self.draft.emit_assign(variable.into(), value, range);
            }
        }
    }

    /// The type at the start of a declaration.
    pub(super) fn declaration_type(&mut self, declaration: &ast::VarDecl) -> Option<Type> {
        if let Some(keyword) = declaration.const_token() {
            self.extension(keyword.text_range(), Extension::LocalConstant);
        }
        self.resolve_type(declaration.ty())
    }

    /// Checks one name of `declaration`, which is of this `kind` unless it is a `const`.
    pub(super) fn declared(
        &mut self,
        declaration: &ast::VarDecl,
        var: &ast::Var,
        element: Option<Type>,
        kind: SymbolKind,
    ) -> Option<Declared> {
        let ty = var.name().and_then(|name| self.declared_type(&name, element));
        let is_const = declaration.const_token().is_some();
        let value = match var.init() {
            Some(init) => self.init(init, ty.as_ref()),
            None if is_const => None,
            None => ty.clone().map(|ty| self.draft.push(ExprKind::Zero, ty)),
        };
        let kind = if is_const { SymbolKind::LocalConstant } else { kind };
        let mut symbol = Symbol { ty, ..self.symbol(&var.name()?, kind) };
        let constant = if is_const { value.and_then(|value| self.draft.constant(value)) } else { None };
        // Of a faulty `const`, it is not known whether it is a constant.
        let is_variable = !is_const || value.is_some() && constant.is_none();
        symbol.storage = constant.map_or(Storage::None, Storage::Constant);
        Some(Declared { symbol, is_variable, value })
    }

    /// The value of an expression or of entries in braces, as a `ty`.
    pub(crate) fn init(&mut self, init: ast::Init, ty: Option<&Type>) -> Option<ExprId> {
        match init {
            ast::Init::Expr(expr) => self.converted(Some(expr), ty),
            ast::Init::InitList(list) => {
                if let Some(ty @ Type::Vector(_)) = ty {
                    let message = format!("braces make a struct, an array or a matrix, but this is {}", a_type(ty));
                    self.report(Code::TypeMismatch, range_of(&list), message)
                        .help("a vector is written in brackets, as in `[1, 2, 3]`");
                    return self.entries(&list, None);
                }
                self.entries(&list, ty)
            }
        }
    }

    /// The value with one entry of `list` for each field, element, row or component of a `ty`.
    fn entries(&mut self, list: &ast::InitList, ty: Option<&Type>) -> Option<ExprId> {
        let given = list.entries().count();
        let fitting = ty.filter(|ty| ty.indices() as usize == given);
        if let Some(ty) = ty
            && fitting.is_none()
        {
            let (part, help) = match ty {
                Type::Struct(_) => ("field", "give one entry for each field, in order"),
                Type::Array(_) => {
                    ("element", "give one entry for each element; a single number without braces fills all")
                }
                Type::Matrix(_) => ("row", "give one entry for each row, as in `{{1, 0}, {0, 1}}`"),
                Type::Vector(_) => ("component", "give one number for each column"),
            };
            let message = format!("`{ty}` has {}, but this list has {given}", count(ty.indices() as usize, part));
            self.report(Code::TypeMismatch, range_of(list), message).help(help);
        }
        let entry = |(number, entry)| match (entry, fitting) {
            (ast::Init::InitList(row), Some(Type::Matrix(rows))) => self.entries(&row, Some(&rows.ty)),
            (entry, _) => self.init(entry, fitting.map(|ty| ty.step(number).1).as_ref()),
        };
        let entries: Vec<Option<ExprId>> = (0..).zip(list.entries()).map(entry).collect();
        Some(self.draft.push(ExprKind::Compose(entries.into_iter().collect::<Option<_>>()?), fitting?.clone()))
    }

    /// The type of a variable or constant that is declared as `element name`, with any lengths.
    pub(crate) fn declared_type(&mut self, name: &ast::Name, element: Option<Type>) -> Option<Type> {
        let lengths = self.lengths(name)?;
        array_type(&mut self.facts, name, element, &lengths)
    }

    /// The lengths in brackets after `name`.
    pub(crate) fn lengths(&mut self, name: &ast::Name) -> Option<Vec<u32>> {
        if let Some(range) = brackets(name) {
            self.facts.extensions.push((range, Extension::Array));
            self.facts.capabilities.push((range, Capability::Arrays));
        }
        let lengths: Vec<Option<u32>> = name.lengths().map(|length| self.length(&length.value()?)).collect();
        lengths.into_iter().collect()
    }

    fn length(&mut self, expr: &ast::Expr) -> Option<u32> {
        let value = self.value(expr)?;
        let message = match self.draft.constant(value) {
            _ if *self.draft.ty(value) != Vector::INT.into() => {
                format!("a length is an `int`, but this is {}", a_type(self.draft.ty(value)))
            }
            None => "a length is a constant, but this is known only when the program runs".into(),
            Some(length) => match u32::try_from(Vector::INT.base.integer(length.components()[0])) {
                Ok(length @ 1..) => return Some(length),
                Ok(0) | Err(_) => format!("a length is at least 1, but this is {length}"),
            },
        };
        self.report(Code::BadArray, range_of(expr), message).help(LENGTH_RULE);
        None
    }

    /// The rule of a size that is a number, a constant or an expression.
    pub(crate) fn size_rule(&mut self, expr: &ast::Expr) -> Option<Rule> {
        let value = self.value(expr)?;
        let range = range_of(expr);
        let Some(ty) = self.draft.vector(value).filter(|ty| [Vector::INT, Vector::UINT].contains(ty)) else {
            let message = format!("a size is a 32-bit integer, but this is {}", a_type(self.draft.ty(value)));
            self.report(Code::TypeMismatch, range, message);
            return None;
        };
        let Some(constant) = self.draft.constant(value) else {
            let value = self.cast(value, Base::Int.times(1));
            return Some(Rule::Derived(Box::new(self.finish_formula("size", range, value))));
        };
        let size = ty.base.integer(constant.components()[0]);
        if let Ok(size @ 1..) = i32::try_from(size) {
            return Some(Rule::Fixed(size.cast_unsigned()));
        }
        let limit = if size > 0 { "at most 2147483647" } else { "at least 1" };
        self.report(Code::SizeMismatch, range, format!("a size is {limit}, but this is {constant}"));
        None
    }
}
