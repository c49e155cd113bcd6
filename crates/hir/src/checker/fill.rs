//! Closures that give each component of an input a value of its own, for `random` and for generated inputs.

use cgis_ir::{
    Base, BinaryOp, Constant, ExprId, ExprKind, Loop, Place, Selector, StmtKind, Target, Type, VariableId, Vector,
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
    let value = checker.fill(ty, site.range, &evaluate)?;
    let mut closure = checker.finish_formula(name, site.range, value);
    closure.code.statements.fill(site.range);
    closure.code.scopes.fill(site.range);
    Some(closure)
}

impl<'a> Checker<'a> {
    /// A value of type `ty` whose components each come from an evaluation of their own. Arrays and matrices are filled
    /// by loops, so the closure stays small.
    pub(super) fn fill(&mut self, ty: &Type, range: TextRange, evaluate: Evaluate<'_, 'a>) -> Option<ExprId> {
        if let Some(ty) = ty.as_vector() {
            let first = evaluate(self, ty)?;
            if self.constant(first).is_some() {
                return Some(first);
            }
            return self.components(first, ty, |this| evaluate(this, ty));
        }
        let filled = self.add_variable("filled", Some(ty), range);
        self.fill_part(filled, &[], ty, range, evaluate)?;
        Some(self.push_variable(filled))
    }

    fn fill_part(
        &mut self,
        variable: VariableId,
        path: &[Segment],
        ty: &Type,
        range: TextRange,
        evaluate: Evaluate<'_, 'a>,
    ) -> Option<()> {
        let within = |segment| [path, &[segment]].concat();
        match ty {
            Type::Vector(_) => {
                let value = self.fill(ty, range, evaluate)?;
                let selector = |segment: &Segment| match *segment {
                    Segment::Field(number) => Selector::Part(number),
                    Segment::Counter(counter) => Selector::Index(self.push_variable(counter)),
                };
                let place = Place { variable, path: path.iter().map(selector).collect() };
                self.emit_assign(place, value, range);
                Some(())
            }
            Type::Struct(definition) => (0..).zip(&definition.fields).try_for_each(|(number, field)| {
                self.fill_part(variable, &within(Segment::Field(number)), &field.ty, range, evaluate)
            }),
            Type::Matrix(items) | Type::Array(items) => self.count_up_to(items.length, range, |this, counter| {
                this.fill_part(variable, &within(Segment::Counter(counter)), &items.ty, range, evaluate)
            }),
        }
    }

    /// Emits a loop whose `body` sees a counter from 0 to below `length`.
    fn count_up_to(
        &mut self,
        length: u32,
        range: TextRange,
        body: impl FnOnce(&mut Self, VariableId) -> Option<()>,
    ) -> Option<()> {
        let zero = self.push_constant(Constant::int(0));
        let counter = self.temporary("index", zero, range);
        let id = self.number(range);
        let mut filled = None;
        self.setting.counters.push(counter);
        let body = self.collect(|this| filled = body(this, counter));
        self.setting.counters.pop();
        let step = self.collect(|this| {
            let old = this.push_variable(counter);
            let one = this.push_constant(Constant::int(1));
            let next = this.push_binary(BinaryOp::Add, old, one);
            this.emit_assign(counter.into(), next, range);
        });
        let now = self.push_variable(counter);
        let end = self.push_constant(Constant::int(length.cast_signed()));
        let condition = self.push(ExprKind::Binary(BinaryOp::Less, now, end), Vector::BOOL);
        let kind = StmtKind::Loop(Loop { condition, test_first: true, body, step, max_count: None });
        self.draft.block.push(cgis_ir::Stmt { id, kind });
        filled
    }
}
