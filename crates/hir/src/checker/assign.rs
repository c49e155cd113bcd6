//! Assignments, with their masks.

use cgis_ir::{Base, Constant, ExprId, ExprKind, Flow, StmtKind, Swizzle, Type, Vector};
use cgis_syntax::{TextRange, ast};

use crate::Code;
use crate::checker::Checker;
use crate::checker::expr::Operand;
use crate::checker::path::Path;
use crate::checker::precision::Term;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::a_type;

/// The left side of an assignment.
struct Target {
    path: Path,
    /// The static mask.
    components: Option<Swizzle>,
    ty: Option<Type>,
}

impl Checker<'_> {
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
            let reject = self.old_value(assign, &path)?;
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
            let whole = self.old_value(assign, path)?;
            Some(components.zip(self.vector(whole)).map_or(whole, |(mask, ty)| self.swizzled(whole, ty, mask)))
        });
        self.operate(op, at, (Term::Value(left), assign.target().map_or(at, |target| range_of(&target))), right)
    }

    /// The value of the target `path` before `assign`.
    fn old_value(&mut self, assign: &ast::Assign, path: &Path) -> Option<ExprId> {
        if !path.varies() {
            return self.load(path);
        }
        // An expression has one user, so the read needs indices of its own.
        let copy = self.again(|this| this.target(&assign.target()?)).0?;
        self.load(&copy.path)
    }

    fn target(&mut self, expr: &ast::Expr) -> Option<Target> {
        if let ast::Expr::Index(index) = expr {
            return self.indexed_target(index);
        }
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

    fn indexed_target(&mut self, index: &ast::Index) -> Option<Target> {
        let (outer, range) = (self.target(&index.base()?), range_of(index));
        let (code, message, help) = match outer {
            Some(Target { path, .. }) if path.is_stream() => (
                Code::Syntax,
                "an element of a stream cannot be assigned to",
                "store it with `writeback S: value<i>;`, at the end of a procedure",
            ),
            Some(Target { components: Some(_), .. }) => {
                (Code::BadMask, "an index cannot follow a mask", "index the whole vector")
            }
            Some(Target { path, .. }) => {
                let path = self.index_path(path, index)?;
                self.facts.types.extend(path.ty.clone().map(|ty| (range, ty)));
                return Some(Target { ty: path.ty.clone(), path, components: None });
            }
            None => return None,
        };
        self.sides(index);
        self.report(code, range, message).help(help);
        None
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
