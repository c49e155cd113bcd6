//! Declarations and assignments, with their masks.

use cgis_ir::{Base, Constant, ExprId, ExprKind, Flow, StmtKind, Swizzle, Type, Vector};
use cgis_syntax::{TextRange, ast};

use crate::checker::Checker;
use crate::checker::expr::Operand;
use crate::checker::names::Path;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::{a_type, count};
use crate::{Code, Symbol, SymbolKind};

/// The left side of an assignment.
struct Target {
    path: Path,
    /// The static mask.
    components: Option<Swizzle>,
    ty: Option<Type>,
}

impl Checker<'_> {
    pub(super) fn var_decl(&mut self, declaration: &ast::VarDecl) {
        let ty = self.resolve_type(declaration.ty());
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
            let value = self.initial_value(&var, ty.as_ref());
            let Some(name) = var.name() else { continue };
            let symbol = Symbol { ty: ty.clone(), ..self.symbol(&name, SymbolKind::Local) };
            let variable = self.declare_variable(symbol, range_of(&var).end());
            if var.init().is_none() {
                self.assigned.start(variable, ty.as_ref().map_or(1, Type::words));
            }
            if let Some(value) = value {
                self.emit_assign(variable.into(), value, range_of(&var));
            }
        }
    }

    /// What a variable starts as.
    pub(super) fn initial_value(&mut self, var: &ast::Var, ty: Option<&Type>) -> Option<ExprId> {
        match var.init() {
            Some(init) => self.init(init, ty),
            None => Some(self.push(ExprKind::Zero, ty?.clone())),
        }
    }

    fn init(&mut self, init: ast::Init, ty: Option<&Type>) -> Option<ExprId> {
        let list = match init {
            ast::Init::Expr(expr) => return self.converted(Some(expr), ty),
            ast::Init::InitList(list) => list,
        };
        let (range, given) = (range_of(&list), list.entries().count());
        let fitting = ty.filter(|ty| matches!(ty, Type::Struct(declared) if declared.fields.len() == given));
        match ty.filter(|_| fitting.is_none()) {
            Some(Type::Vector(ty)) => {
                self.report(Code::TypeMismatch, range, format!("braces make a struct, but this is {}", a_type(ty)))
                    .help("a vector is written in brackets, as in `[1, 2, 3]`");
            }
            Some(ty) => {
                let message = format!("`{ty}` has {}, but this list has {given}", count(ty.fields().len(), "field"));
                self.report(Code::TypeMismatch, range, message).help("give one entry for each field, in order");
            }
            None => {}
        }
        let entries =
            list.entries().enumerate().map(|(at, entry)| self.init(entry, fitting.map(|ty| &ty.fields()[at].ty)));
        let entries: Vec<Option<ExprId>> = entries.collect();
        Some(self.push(ExprKind::Compose(entries.into_iter().collect::<Option<_>>()?), fitting?.clone()))
    }

    /// Checks one assignment, and emits it if it is sound.
    pub(super) fn assign(&mut self, assign: &ast::Assign) -> Option<()> {
        let (op, range) = (assign.op(), range_of(assign));
        let target = assign.target().and_then(|target| self.target(&target));
        let flow = if op == Some(ast::AssignOp::Set) { Flow::Out } else { Flow::InOut };
        let target = target.filter(|target| self.expect_value(&target.path) && self.allow(&target.path, flow, None));
        let mask = assign.mask().map(|mask| self.dynamic_mask(&mask, target.as_ref(), flow));
        let ty = target.as_ref().filter(|_| mask != Some(None)).and_then(|target| target.ty.clone());

        let value = match op {
            Some(ast::AssignOp::Set) | None => self.converted(assign.value(), ty.as_ref()),
            Some(op) => {
                let value = self.combined(assign, op, target.as_ref().filter(|_| mask.is_none()));
                value.zip(ty.as_ref()).and_then(|(value, ty)| self.coerce(value, range, ty))
            }
        };
        let Target { path, components, .. } = target?;
        if mask.is_none() {
            self.note_write(&path, components.as_ref().map(Swizzle::components));
        }
        let mut value = value?;
        if let Some(mask) = mask {
            let reject = self.load(&path)?;
            value = self.push(ExprKind::Select { condition: mask?, accept: value, reject }, ty?);
        }
        let place = self.place(&path, if components.is_some() { Flow::InOut } else { Flow::Out })?;
        self.emit(StmtKind::Assign { place, components, value }, range);
        Some(())
    }

    /// The new value for `a += e` and its kin.
    fn combined(&mut self, assign: &ast::Assign, op: ast::AssignOp, target: Option<&Target>) -> Option<ExprId> {
        use ast::BinaryOp::{Add, Div, Mul, Sub};
        let at = assign.op_token()?.text_range();
        let (op, right) = if let ast::AssignOp::Compound(op) = op {
            if !matches!(op, Add | Sub | Mul | Div) {
                self.extension(at, Extension::CompoundAssignment);
            }
            (op, self.side(assign.value()))
        } else {
            let at = TextRange::new(at.start(), range_of(assign).end());
            self.extension(at, Extension::Counting);
            // The 1 is not in the text, so it comes in the target's type, and no conversion is noted.
            let ty = target.and_then(|target| target.ty.as_ref()?.as_vector()).filter(|ty| ty.base.is_number());
            let one = self.push_constant(Constant::int(1));
            let one = ty.map_or(one, |ty| self.cast(one, ty));
            (if op == ast::AssignOp::Increment { Add } else { Sub }, (Some(one), at))
        };
        let left = target.and_then(|Target { path, components, .. }| {
            self.note_read(path, components.as_ref().map(Swizzle::components));
            let whole = self.load(path)?;
            Some(components.zip(self.vector(whole)).map_or(whole, |(mask, ty)| self.swizzled(whole, ty, mask)))
        });
        self.operate(op, at, (left, assign.target().map_or(at, |target| range_of(&target))), right)
    }

    fn target(&mut self, expr: &ast::Expr) -> Option<Target> {
        let ast::Expr::Field(field) = expr else {
            let Operand::Path(path) = self.operand(expr)? else { return None };
            return Some(Target { ty: path.ty.clone(), path, components: None });
        };
        let (outer, name) = (self.target(&field.base()?)?, field.name()?);
        let target = match outer.ty.as_ref().and_then(Type::as_vector) {
            None => {
                let path = self.extend(outer.path, &name)?;
                Target { ty: path.ty.clone(), path, components: None }
            }
            Some(_) if outer.components.is_some() => {
                self.report(Code::BadMask, range_of(&name), "a target has one mask at most");
                return None;
            }
            Some(_) if !self.expect_value(&outer.path) => return None,
            Some(ty) => {
                let mask = self.static_mask(&name, ty)?;
                Target { components: Some(mask), ty: Some(ty.base.times(mask.width()).into()), ..outer }
            }
        };
        self.facts.types.extend(target.ty.clone().map(|ty| (range_of(expr), ty)));
        Some(target)
    }

    fn static_mask(&mut self, name: &ast::NameRef, ty: Vector) -> Option<Swizzle> {
        let mask = self.letters(name, ty, Code::BadMask)?;
        if !mask.components().is_sorted_by(|a, b| a < b) {
            let message = format!("the letters of the mask `{}` are out of order, or repeat", name.text());
            self.report(Code::BadMask, range_of(name), message).help("keep them in order, and swizzle the right side");
            return None;
        }
        Some(mask)
    }

    fn dynamic_mask(&mut self, name: &ast::NameRef, target: Option<&Target>, flow: Flow) -> Option<ExprId> {
        let path = self.resolve(name)?;
        let mask = self.read(&path);
        let wanted = target.and_then(|target| target.ty.as_ref()).map(|ty| (ty, ty.as_vector().map(|ty| ty.width)));
        let found = mask.map(|mask| self.ty(mask).clone());
        let message = match (wanted, found) {
            _ if flow != Flow::Out => "a dynamic mask goes with `=` alone".into(),
            _ if target.is_some_and(|target| target.components.is_some()) => {
                "a target cannot have both a static and a dynamic mask".into()
            }
            (Some((ty, None)), _) => format!("a `{ty}` is a struct, and takes no mask"),
            (Some((ty, Some(width))), Some(found)) if found != Base::Bool.times(width).into() => {
                format!(
                    "a mask for {} is {}, but this is {}",
                    a_type(ty),
                    a_type(Base::Bool.times(width)),
                    a_type(found)
                )
            }
            _ => return mask,
        };
        self.report(Code::BadMask, path.range, message);
        None
    }
}
