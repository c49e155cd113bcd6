//! Assignments, with their masks, and stores.
//!
//! A *store* is an assignment to an element of a stream, or to a part of one. Other positions may store to the same
//! element, so a store never reads it: `+=` and the like become combining stores. Only an `inplace` stream is read and
//! assigned like a variable.

use cgis_ir::{
    Base, Border, Branch, Combine, Constant, ExprId, ExprKind, Flow, Selector, Stmt, StmtKind, Store, Swizzle, Type,
    UnaryOp, Vector,
};
use cgis_syntax::{TextRange, ast};

use crate::checker::expr::Operand;
use crate::checker::literal::Term;
use crate::checker::loops::UseKind;
use crate::checker::path::Path;
use crate::checker::{Checker, coordinates};
use crate::extensions::Extension;
use crate::facts::AccessKind;
use crate::items::range_of;
use crate::words::a_type;
use crate::{Capability, Code, Site};

/// The left side of an assignment.
struct Target {
    path: Path,
    /// The static mask.
    components: Option<Swizzle>,
    ty: Option<Type>,
}

/// How a store with the operator `op` before its `=` joins its value with the element, if a store can have that one.
pub(super) fn combining(op: ast::BinaryOp) -> Option<Combine> {
    match op {
        ast::BinaryOp::Add | ast::BinaryOp::Sub => Some(Combine::Add),
        ast::BinaryOp::Min => Some(Combine::Min),
        ast::BinaryOp::Max => Some(Combine::Max),
        _ => None,
    }
}

/// The operator before the `=` that an assignment has, or stands for.
fn operator(op: ast::AssignOp) -> Option<ast::BinaryOp> {
    match op {
        ast::AssignOp::Set => None,
        ast::AssignOp::Compound(op) => Some(op),
        ast::AssignOp::Increment => Some(ast::BinaryOp::Add),
        ast::AssignOp::Decrement => Some(ast::BinaryOp::Sub),
    }
}

impl Checker<'_> {
    /// Checks one assignment or store, and emits it if it is sound.
    pub(super) fn assign(&mut self, assign: &ast::Assign) -> Option<()> {
        let op = assign.op();
        let range = range_of(assign);
        let target = assign.target().and_then(|target| self.target(&target));
        let target = match target {
            Some(target) if target.path.positions.is_some() && !self.draft.is_in_place(&target.path) => {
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
            Some(_) => self.draft.note_use(&path, None, UseKind::Write),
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
            value = self.draft.push(ExprKind::Select { condition: mask?, accept: value, reject }, ty?);
        }
        let place = self.place(&path, if components.is_some() { Flow::InOut } else { Flow::Out })?;
        self.draft.emit(StmtKind::Assign { place, components, value }, range);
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
            let one = self.draft.push_constant(Constant::int(1));
            let one = ty.map_or(one, |ty| self.cast(one, ty));
            (if op == ast::AssignOp::Increment { Add } else { Sub }, (Term::Value(Some(one)), at))
        };
        let left = target.and_then(|Target { path, components, .. }| {
            self.note_read(path, components.as_ref().map(Swizzle::components));
            let whole = self.load(path)?;
            Some(
                components
                    .zip(self.draft.vector(whole))
                    .map_or(whole, |(mask, ty)| self.draft.swizzled(whole, ty, mask)),
            )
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
        if !indices.iter().any(|&index| self.draft.has_call(index)) {
            return self.recheck(|this| this.target(&assign.target()?)).0.map(|target| target.path);
        }
        // A call may print, so it has to happen once.
        let mut reader = path.clone();
        for (index, copy) in path.indices().zip(reader.indices()) {
            let variable = self.draft.temporary("index", *index, range_of(assign));
            *index = self.draft.push_variable(variable);
            *copy = self.draft.push_variable(variable);
        }
        Some(reader)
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
        let found = mask.map(|mask| self.draft.ty(mask).clone());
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

    /// `path[…]` as a target, for a path that is a stream.
    fn store_target(&mut self, path: Path, index: &ast::Index) -> Option<Path> {
        let range = range_of(index);
        if !self.is_in_kernel() {
            self.sides(index);
            self.report(Code::BadWriteback, range, format!("only a kernel can store to `{}`", path.name()))
                .help("store in a `forall`, as in `forall (i < n) S[i] = …;`, with a bound of 1 for a single element");
            return None;
        }
        self.extension(range, Extension::Store);
        self.facts.capabilities.push((range, Capability::Writebacks));
        self.element_path(path, index, Code::BadWriteback)
    }

    /// Checks an assignment whose `target` lies in a stream that is not `inplace`.
    fn store_statement(&mut self, assign: &ast::Assign, target: Target) -> Option<()> {
        let Target { path, components, ty } = target;
        let range = range_of(assign);
        let op = operator(assign.op()?);
        let combine = op.and_then(combining);
        let is_sound = self.is_kind_of_store(assign, &path, op)
            && self.allow(&path, if combine.is_some() { Flow::InOut } else { Flow::Out }, None)
            && op.is_none_or(|op| self.can_combine(&path, ty.as_ref(), &format!("{}=", op.text()), path.range));
        let ty = if is_sound { ty } else { None };
        let value = if matches!(assign.op()?, ast::AssignOp::Increment | ast::AssignOp::Decrement) {
            let one = self.draft.push_constant(Constant::int(1));
            ty.as_ref().and_then(Type::as_vector).map(|ty| self.cast(one, ty))
        } else {
            self.converted(assign.value(), ty.as_ref())
        };
        if is_sound {
            self.note_access(&path, AccessKind::Store(combine), range);
        }
        let mut value = value?;
        if op == Some(ast::BinaryOp::Sub) {
            value = self.draft.push(ExprKind::Unary(UnaryOp::Negate, value), ty?);
        }
        self.store(&path, components, value, combine, range)
    }

    /// Checks that `assign`, which has the operator `op` and the target `path`, need not read the element.
    fn is_kind_of_store(&mut self, assign: &ast::Assign, path: &Path, op: Option<ast::BinaryOp>) -> bool {
        let message = if let Some(mask) = assign.mask() {
            self.resolve(&mask);
            "a store cannot have a dynamic mask".into()
        } else if let Some(op) = op.filter(|&op| combining(op).is_none()) {
            format!("a store cannot have `{}=`", op.text())
        } else {
            return true;
        };
        let name = &path.symbol.name;
        let help = "a store has `=`, `+=`, `-=`, `min=` or `max=`; if no other position reaches this element, \
                    read it and store the new value, or take the stream `inplace`";
        let is_parameter = !self.draft.is_inline;
        let fault = self.report(Code::BadWriteback, range_of(assign), message).help(help);
        if let Some((_, keyword)) = path.symbol.flow.as_ref()
            && is_parameter
        {
            fault.fix(format!("Declare `{name}` as `inplace`"), keyword.clone(), "inplace");
        }
        false
    }

    /// Checks that `op`, at `range`, can combine values in a part of the stream `path` that is a `ty`.
    pub(super) fn can_combine(&mut self, path: &Path, ty: Option<&Type>, op: &str, range: TextRange) -> bool {
        if let Some(ty) = ty.filter(|ty| !ty.as_vector().is_some_and(|ty| ty.base.is_number())) {
            let message = format!("`{op}` combines numbers and vectors of them, but this is {}", a_type(ty));
            let help = ty.as_vector().is_none().then(|| "combine its parts one by one, as in `S[i].mass += m`".into());
            self.report(Code::TypeMismatch, range, message).help = help;
            return false;
        }
        let Some((format, layout)) = self.format_of(path) else { return true };
        let message = format!("`{op}` combines values in `{}`, which has the format `{format}`", path.symbol.name);
        self.report(Code::BadWriteback, range, message)
            .also(layout, "the format")
            .help("combine in a stream without a format, and copy that in a later call");
        false
    }

    /// Emits a store for each component that `mask` chooses. Other positions may be writing the rest.
    fn store_masked(&mut self, mut path: Path, mask: ExprId, value: ExprId, range: TextRange) -> Option<()> {
        let (mask_type, ty) = (self.draft.vector(mask)?, self.draft.vector(value)?);
        let indices: Vec<_> = path.indices().map(|index| self.draft.temporary("index", *index, range)).collect();
        let (mask, value) = (self.draft.temporary("mask", mask, range), self.draft.temporary("value", value, range));
        for component in (0..ty.width).map(|component| Swizzle::new([component])) {
            for (index, &variable) in path.indices().zip(&indices) {
                *index = self.draft.push_variable(variable);
            }
            let id = self.draft.number(range);
            let mask = self.draft.push_variable(mask);
            let value = self.draft.push_variable(value);
            let (condition, part) =
                (self.draft.swizzled(mask, mask_type, component), self.draft.swizzled(value, ty, component));
            let body = self.collect(|this| _ = this.store(&path, Some(component), part, None, range));
            let accept = Branch { body, ..Branch::default() };
            self.draft.block.push(Stmt { id, kind: StmtKind::If { condition, accept, reject: Branch::default() } });
        }
        Some(())
    }

    /// Emits a store to the element, or the part of one, that `path` is.
    pub(super) fn store(
        &mut self,
        path: &Path,
        components: Option<Swizzle>,
        value: ExprId,
        combine: Option<Combine>,
        range: TextRange,
    ) -> Option<()> {
        let (stream, fields) = self.stream(path, if combine.is_some() { Flow::InOut } else { Flow::Out })?;
        // No other border brings a store back into the stream.
        let border = self.draft.function.streams[stream].border.filter(|&border| border == Border::Wrap);
        let positions =
            coordinates::int_positions(&mut self.draft, stream, path.positions.as_ref()?, border.unwrap_or_default());
        let mut selectors: Vec<Selector> = fields.into_iter().map(Selector::Part).collect();
        selectors.extend(self.draft.selectors(&path.inner));
        self.draft
            .emit(StmtKind::Store(Store { stream, positions, path: selectors, components, value, combine }), range);
        Some(())
    }

    /// The name of the format that the stream `path` is declared with, and where that stands.
    pub(super) fn format_of(&self, path: &Path) -> Option<(&'static str, Site)> {
        let stream = self.declared_stream(path.stream_view()?.global);
        Some((stream.packing?.format()?.name(), stream.layout.clone()))
    }
}
