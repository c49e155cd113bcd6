//! Stores: assignments to an element of a stream, or to a part of one.

use cgis_ir::{
    Border, Branch, Combine, Constant, ExprId, ExprKind, Flow, Selector, Stmt, StmtKind, Store, Swizzle, Type, UnaryOp,
};
use cgis_syntax::{TextRange, ast};

use crate::checker::Checker;
use crate::checker::assign::Target;
use crate::checker::path::Path;
use crate::extensions::Extension;
use crate::facts::AccessKind;
use crate::items::range_of;
use crate::words::a_type;
use crate::{Capability, Code};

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
    /// `path[…]` as a target, for a path that is a stream.
    pub(super) fn store_target(&mut self, path: Path, index: &ast::Index) -> Option<Path> {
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
    pub(super) fn store_statement(&mut self, assign: &ast::Assign, target: Target) -> Option<()> {
        let Target { path, components, ty } = target;
        let range = range_of(assign);
        let op = operator(assign.op()?);
        let combine = op.and_then(combining);
        let is_sound = self.is_kind_of_store(assign, &path, op)
            && self.allow(&path, if combine.is_some() { Flow::InOut } else { Flow::Out }, None)
            && op.is_none_or(|op| self.can_combine(&path, ty.as_ref(), &format!("{}=", op.text()), path.range));
        let ty = if is_sound { ty } else { None };
        let value = if matches!(assign.op()?, ast::AssignOp::Increment | ast::AssignOp::Decrement) {
            let one = self.push_constant(Constant::int(1));
            ty.as_ref().and_then(Type::as_vector).map(|ty| self.cast(one, ty))
        } else {
            self.converted(assign.value(), ty.as_ref())
        };
        if is_sound {
            self.note_access(&path, AccessKind::Store(combine), range);
        }
        let mut value = value?;
        if op == Some(ast::BinaryOp::Sub) {
            value = self.push(ExprKind::Unary(UnaryOp::Negate, value), ty?);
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
    pub(super) fn store_masked(&mut self, mut path: Path, mask: ExprId, value: ExprId, range: TextRange) -> Option<()> {
        let (mask_type, ty) = (self.vector(mask)?, self.vector(value)?);
        let indices: Vec<_> = path.indices().map(|index| self.temporary("index", *index, range)).collect();
        let (mask, value) = (self.temporary("mask", mask, range), self.temporary("value", value, range));
        for component in (0..ty.width).map(|component| Swizzle::new([component])) {
            for (index, &variable) in path.indices().zip(&indices) {
                *index = self.push_variable(variable);
            }
            let (id, mask, value) = (self.number(range), self.push_variable(mask), self.push_variable(value));
            let (condition, part) = (self.swizzled(mask, mask_type, component), self.swizzled(value, ty, component));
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
        let positions = self.int_positions(stream, path.positions.as_ref()?, border.unwrap_or_default());
        let mut selectors: Vec<Selector> = fields.into_iter().map(Selector::Part).collect();
        selectors.extend(self.selectors(&path.inner));
        self.emit(StmtKind::Store(Store { stream, positions, path: selectors, components, value, combine }), range);
        Some(())
    }
}
