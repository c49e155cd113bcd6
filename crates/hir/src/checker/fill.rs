//! Closures that give each component of an input a value of its own, for `random` and for generated inputs.

use cgis_ir::{
    Base, BinaryOp, Constant, ExprId, ExprKind, Loop, Place, Selector, StmtKind, Swizzle, Target, Type, VariableId,
    Vector,
};
use cgis_syntax::{AstNode, TextRange, ast};

use crate::checker::{Checker, Closure, Context};
use crate::{Db, Facts, File, Site};

/// Evaluates a line's value once more, for a vector of this type.
type Evaluate<'f, 'a> = &'f dyn Fn(&mut Checker<'a>, Vector) -> Option<ExprId>;

/// One field or index on the way into the value that is being filled.
#[derive(Clone, Copy)]
enum Segment {
    Field(u32),
    Counter(VariableId),
}

/// The closure for a value of `target` that nobody gave. `text` is that of one component, and `site` the declaration.
pub(crate) fn generated_input(
    db: &dyn Db,
    root: File,
    target: &Target,
    name: &str,
    ty: &Type,
    site: &Site,
    text: &dyn Fn(Base) -> &'static str,
) -> Option<Closure> {
    let evaluate = |checker: &mut Checker, ty: Vector| {
        let line = cgis_syntax::parse(&format!("//@ x = {}", text(ty.base))).syntax();
        checker.init(line.descendants().find_map(ast::RunSet::cast)?.value()?, Some(&ty.into()))
    };
    let mut checker = Checker::new(db, root, Context::Run, Facts::new(site.item.clone()));
    checker.start_target(target, name);
    let value = Filler { checker: &mut checker, range: site.range, evaluate: &evaluate }.fill(ty)?;
    let mut closure = checker.finish_formula(name, site.range, value);
    closure.code.statements.fill(site.range);
    closure.code.scopes.fill(site.range);
    Some(closure)
}

/// Builds a value from one evaluation of a line's text for each component.
pub(super) struct Filler<'f, 'a> {
    pub checker: &'f mut Checker<'a>,
    /// The text that the new statements stand for.
    pub range: TextRange,
    pub evaluate: Evaluate<'f, 'a>,
}

impl<'a> Filler<'_, 'a> {
    /// A value of type `ty` whose components each come from an evaluation of their own. Arrays and matrices are filled
    /// by loops, so the closure stays small.
    pub(super) fn fill(&mut self, ty: &Type) -> Option<ExprId> {
        if let Some(ty) = ty.as_vector() {
            let first = (self.evaluate)(self.checker, ty)?;
            if self.checker.draft.constant(first).is_some() {
                return Some(first);
            }
            return self.components(first, ty);
        }
        let filled = self.checker.draft.add_variable("filled", Some(ty), self.range);
        self.fill_part(filled, &[], ty)?;
        Some(self.checker.draft.push_variable(filled))
    }

    fn fill_part(&mut self, variable: VariableId, path: &[Segment], ty: &Type) -> Option<()> {
        let within = |segment| [path, &[segment]].concat();
        match ty {
            Type::Vector(_) => {
                let value = self.fill(ty)?;
                let selector = |segment: &Segment| match *segment {
                    Segment::Field(number) => Selector::Part(number),
                    Segment::Counter(counter) => Selector::Index(self.checker.draft.push_variable(counter)),
                };
                let place = Place { variable, path: path.iter().map(selector).collect() };
                self.checker.draft.emit_assign(place, value, self.range);
                Some(())
            }
            Type::Struct(definition) => (0..)
                .zip(&definition.fields)
                .try_for_each(|(number, field)| self.fill_part(variable, &within(Segment::Field(number)), &field.ty)),
            Type::Matrix(items) | Type::Array(items) => self.count_up_to(items.length, |this, counter| {
                this.fill_part(variable, &within(Segment::Counter(counter)), &items.ty)
            }),
        }
    }

    /// Emits a loop whose `body` sees a counter from 0 to below `length`.
    fn count_up_to(
        &mut self,
        length: u32,
        body: impl FnOnce(&mut Filler<'_, 'a>, VariableId) -> Option<()>,
    ) -> Option<()> {
        let zero = self.checker.draft.push_constant(Constant::int(0));
        let counter = self.checker.draft.temporary("index", zero, self.range);
        let id = self.checker.draft.number(self.range);
        let mut filled = None;
        let Self { range, evaluate, .. } = *self;
        self.checker.setting.counters.push(counter);
        let body = self.checker.collect(|checker| filled = body(&mut Filler { checker, range, evaluate }, counter));
        self.checker.setting.counters.pop();
        let step = self.checker.collect(|checker| {
            let old = checker.draft.push_variable(counter);
            let one = checker.draft.push_constant(Constant::int(1));
            let next = checker.draft.push_binary(BinaryOp::Add, old, one);
            checker.draft.emit_assign(counter.into(), next, range);
        });
        let now = self.checker.draft.push_variable(counter);
        let end = self.checker.draft.push_constant(Constant::int(length.cast_signed()));
        let condition = self.checker.draft.push(ExprKind::Binary(BinaryOp::Less, now, end), Vector::BOOL);
        let kind = StmtKind::Loop(Loop { condition, test_first: true, body, step, max_count: None });
        self.checker.draft.block.push(cgis_ir::Stmt { id, kind });
        filled
    }

    /// The vector with the first component of `first`, and each other one from another evaluation.
    pub(super) fn components(&mut self, first: ExprId, ty: Vector) -> Option<ExprId> {
        if ty.width == 1 {
            return Some(first);
        }
        let mut parts = Vec::new();
        for component in 0..ty.width {
            let whole = if component == 0 { first } else { (self.evaluate)(self.checker, ty)? };
            parts.push(self.checker.draft.swizzled(whole, ty, Swizzle::new([component])));
        }
        Some(self.checker.draft.push(ExprKind::Compose(parts), ty))
    }
}
