//! Assignments, with their masks.

use cgis_ir::{Base, Constant, ExprId, ExprKind, Flow, StmtKind, Swizzle, Type, Vector};
use cgis_syntax::{TextRange, ast};

use crate::Code;
use crate::checker::Checker;
use crate::checker::expr::Operand;
use crate::checker::literal::Term;
use crate::checker::loops::UseKind;
use crate::checker::path::Path;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::a_type;

/// The left side of an assignment.
pub(super) struct Target {
    pub path: Path,
    /// The static mask.
    pub components: Option<Swizzle>,
    pub ty: Option<Type>,
}

impl Checker<'_> {
    /// Checks one assignment or store, and emits it if it is sound.
    pub(super) fn assign(&mut self, assign: &ast::Assign) -> Option<()> {
        let op = assign.op();
        let range = range_of(assign);
        let target = assign.target().and_then(|target| self.target(&target));
        let target = match target {
            Some(target) if target.path.positions.is_some() && !self.is_in_place(&target.path) => {
                return self.store_statement(assign, target);
            }
            target => target,
        };
        let flow = if op == Some(ast::AssignOp::Set) { Flow::Out } else { Flow::InOut };
        let mut target = target.filter(|Target { path, .. }| {
            self.expect_value(path) && self.expect_unshared(path, None) && self.allow(path, flow, None)
        });
        let mask = assign.mask().map(|mask| self.dynamic_mask(&mask, target.as_ref(), flow));
        let ty = if mask != Some(None) { target.as_ref().and_then(|target| target.ty.clone()) } else { None };
        let is_read = |target: &Target| flow.reads() || mask.is_some() && target.path.positions.is_none();
        let old = target.as_mut().filter(|it| is_read(it)).and_then(|it| self.copy_for_reading(assign, &mut it.path));

        let value = match op {
            Some(ast::AssignOp::Set) | None => self.converted(assign.value(), ty.as_ref()),
            Some(op) => {
                let old = if mask.is_none() { old.clone().zip(target.as_ref()) } else { None };
                let old = old.map(|(path, it)| Target { path, components: it.components, ty: it.ty.clone() });
                let value = self.combined(assign, op, old.as_ref());
                value.zip(ty.as_ref()).and_then(|(value, ty)| self.coerce(value, range, ty))
            }
        };
        let Target { path, components, .. } = target?;
        match mask {
            None => self.note_write(&path, components.as_ref().map(Swizzle::components)),
            Some(_) => self.note_use(&path, None, UseKind::Write),
        }
        let mut value = value?;
        if path.positions.is_some() {
            return match mask {
                Some(mask) => self.store_masked(path, mask?, value, range),
                None => self.store(&path, components, value, None, range),
            };
        }
        if let Some(mask) = mask {
            let reject = self.load(&old?)?;
            value = self.push(ExprKind::Select { condition: mask?, accept: value, reject }, ty?);
        }
        let place = self.place(&path, if components.is_some() { Flow::InOut } else { Flow::Out })?;
        self.emit(StmtKind::Assign { place, components, value }, range);
        Some(())
    }

    /// The new value for `a += e` and the like.
    fn combined(&mut self, assign: &ast::Assign, op: ast::AssignOp, target: Option<&Target>) -> Option<ExprId> {
        use ast::BinaryOp::{Add, Div, Mul, Sub};
        let at = assign.op_token()?.text_range();
        let (op, right) = if let ast::AssignOp::Compound(op) = op {
            if !matches!(op, Add | Sub | Mul | Div) {
                self.extension(at, Extension::CompoundAssignment);
            }
            (op, self.term_side(assign.value()))
        } else {
            let at = TextRange::new(at.start(), range_of(assign).end());
            self.extension(at, Extension::Counting);
            // The 1 is not in the text, so it comes in the target's type, and no conversion is noted.
            let ty = target.and_then(|target| target.ty.as_ref()?.as_vector()).filter(|ty| ty.base.is_number());
            let one = self.push_constant(Constant::int(1));
            let one = ty.map_or(one, |ty| self.cast(one, ty));
            (if op == ast::AssignOp::Increment { Add } else { Sub }, (Term::Value(Some(one)), at))
        };
        let left = target.and_then(|Target { path, components, .. }| {
            self.note_read(path, components.as_ref().map(Swizzle::components));
            let whole = self.load(path)?;
            Some(components.zip(self.vector(whole)).map_or(whole, |(mask, ty)| self.swizzled(whole, ty, mask)))
        });
        let place = assign.target().map_or(at, |target| range_of(&target));
        let earlier = self.facts.faults.len();
        let value = self.operate(op, at, (Term::Value(left), place), right);
        // A conversion cannot stand around a target.
        for fault in &mut self.facts.faults[earlier..] {
            fault.fixes.retain(|fix| fix.edits.iter().all(|(site, _)| site.range.start() != place.start()));
        }
        value
    }

    /// A copy of the target `path` of `assign`, to read it by. An expression has one user, so it has indices of its
    /// own.
    fn copy_for_reading(&mut self, assign: &ast::Assign, path: &mut Path) -> Option<Path> {
        let indices: Vec<ExprId> = path.indices().map(|index| *index).collect();
        if indices.is_empty() {
            return Some(path.clone());
        }
        if !indices.iter().any(|&index| self.has_call(index)) {
            return self.recheck(|this| this.target(&assign.target()?)).0.map(|target| target.path);
        }
        // A call may print, so it has to happen once.
        let mut reader = path.clone();
        for (index, copy) in path.indices().zip(reader.indices()) {
            let variable = self.temporary("index", *index, range_of(assign));
            *index = self.push_variable(variable);
            *copy = self.push_variable(variable);
        }
        Some(reader)
    }

    fn has_call(&self, value: ExprId) -> bool {
        let function = &self.draft.function;
        let mut found = false;
        function.walk_expr(value, &mut |id| found |= matches!(function.exprs[id].kind, ExprKind::Call(_)));
        found
    }

    fn target(&mut self, expr: &ast::Expr) -> Option<Target> {
        if let ast::Expr::Index(index) = expr {
            return self.indexed_target(index);
        }
        let ast::Expr::Field(field) = expr else {
            let Operand::Path(path) = self.operand(expr)? else { return None };
            return Some(Target { ty: path.ty.clone(), path, components: None });
        };
        let outer = self.target(&field.base()?)?;
        let name = field.name()?;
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

    fn indexed_target(&mut self, index: &ast::Index) -> Option<Target> {
        let outer = self.target(&index.base()?)?;
        let range = range_of(index);
        if outer.components.is_some() {
            self.sides(index);
            self.report(Code::BadMask, range, "an index cannot follow a mask").help("index the whole vector");
            return None;
        }
        let path = if outer.path.is_stream() {
            self.store_target(outer.path, index)?
        } else {
            self.index_path(outer.path, index)?
        };
        self.facts.types.extend(path.ty.clone().map(|ty| (range, ty)));
        Some(Target { ty: path.ty.clone(), path, components: None })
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
            (Some((ty, None)), _) => format!("{} is no vector, and takes no mask", a_type(ty)),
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
