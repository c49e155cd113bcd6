//! Statements, in procedures and in CONTROL.

use cgis_ir::{Base, Vector};

use super::floats::{POWERS_OF_TWO, settled};
use super::{Generator, Ty, Variable, list};

/// The most rounds of a loop that no size bounds.
const MAX_ROUNDS: i32 = 7;
/// The most entries of an initialiser.
const MAX_LISTED: usize = 8;
/// The comment that marks a size as a loop's bound.
pub(super) const SIZE_BOUND: &str = "/* size */";

impl Generator {
    /// One statement, with blocks nested up to `depth`.
    pub(super) fn statement(&mut self, depth: u32) {
        let control = self.scope.calls == 0;
        if control {
            self.refuel();
            self.scope.streams = if self.has_steps && self.one_in(2) { self.streams.clone() } else { Vec::new() };
        } else if !self.spend() {
            return self.store();
        }
        if self.has_print && self.scope.may_print && self.one_in(5) {
            self.print();
        }
        if control && self.has_steps && self.one_in(2) {
            let steps = [Self::storing_forall, Self::steps, Self::steps, Self::sort, Self::fold];
            return self.pick(&steps)(self);
        }
        if !self.scope.targets.is_empty() && self.one_in(4) {
            return self.store();
        }
        match self.between(0, if control { 23 } else { 11 }) {
            4 | 11 if depth > 0 && self.knotty && !control => self.repeat(depth - 1),
            0 | 1 if depth > 0 => self.branch(depth - 1),
            2 | 3 if depth > 0 => self.repeat(depth - 1),
            4 | 5 => self.local(),
            6 | 7 if !control => self.call(),
            8 | 9 if self.scope.in_loop => self.jump(&["break", "continue"]),
            10 if self.one_in(2) => self.jump(&["return"]),
            12..=14 => self.forall(),
            15..=20 => self.fold(),
            21 | 22 => self.swap(),
            23 => self.product(),
            _ => self.assign_any(),
        }
    }

    pub(super) fn assign_any(&mut self) {
        let Some(target) = self.variable(|it| it.writable) else { return };
        let other = self.variable(|it| it.writable && it.ty == target.ty && it.path != target.path);
        let Some(other) = other.filter(|_| self.one_in(5)) else { return self.assign(&target) };
        // In a loop, an exchange makes each of two values the other's next one.
        let (spare, a, b) = (self.declare(target.ty, true), target.path, other.path);
        self.line(&format!("{} = {a}; {a} = {b}, {b} = {spare};", self.declaration(target.ty, &spare)));
    }

    /// An assignment of any kind to a variable, or to some of its components.
    pub(super) fn assign(&mut self, target: &Variable) {
        let path = target.path.clone();
        let Ty::Vector(ty) = target.ty else {
            let value = match self.filling(target.ty).filter(|_| self.one_in(4)) {
                Some(vector) => Some(self.assignable_single(vector.base)),
                None => self.value(target.ty, 2),
            };
            if let Some(value) = value.filter(|value| *value != path) {
                self.line(&format!("{path} = {value};"));
            }
            return self.assign(&self.pick(&self.parts(target)[1..]));
        };
        let depth = self.pick(if self.knotty { &[0, 0, 1, 1] } else { &[1, 2, 2, 3] });
        if self.one_in(8) {
            let (mask, name) = (self.exact(Base::Bool.times(ty.width), 1), self.name("v"));
            let value = self.assignable(ty, depth);
            return self.line(&format!("{} {name} = {mask}; {path}:{name} = {value};", Base::Bool.times(ty.width)));
        }
        let Variable { path, ty, .. } = self.masked(target);
        let ty = ty.vector().unwrap();
        let effect = match (ty.base, self.between(0, 7)) {
            (base, 7) if base.is_number() && self.one_in(2) => {
                format!(" {}= {}", self.pick(&["min", "max"]), self.exact(ty, depth))
            }
            (Base::Float | Base::Double, 0) => {
                format!(" /= {}, {path} = {}", self.pick(&POWERS_OF_TWO), settled(&path))
            }
            (Base::Float | Base::Double, 1..=3) => {
                format!(" {}= {}, {path} = {}", self.pick(&["+", "-", "*"]), self.exact(ty, depth), settled(&path))
            }
            (base, 0) if base.is_integer() && self.one_in(2) => self.pick(&["++", "--"]).into(),
            (base, 0) if base.is_integer() => format!(" {}= {}", self.pick(&["/", "%"]), self.divisor(ty, depth)),
            (base, 1..=4) if base.is_integer() => {
                let operator = self.pick(&["+", "+", "-", "^", "^", "*", "&", "|", "<<", ">>"]);
                format!(" {operator}= {}", self.exact(ty, depth))
            }
            _ => format!(" = {}", self.assignable(ty, depth)),
        };
        self.line(&format!("{path}{effect};"));
    }

    pub(super) fn local(&mut self) {
        let can_afford_loops = self.has_arrays && self.scope.calls == 1 && !self.scope.in_loop;
        let ty = if can_afford_loops && self.one_in(4) { self.long_array() } else { self.ty() };
        let start = if self.one_in(4) { String::new() } else { format!(" = {}", self.initialiser(ty)) };
        let name = self.declare(ty, true);
        self.line(&format!("{}{start};", self.declaration(ty, &name)));
    }

    /// One number or `bool`, which fills an array.
    fn assignable_single(&mut self, base: Base) -> String {
        self.assignable(base.times(1), 1)
    }

    pub(super) fn initialiser(&mut self, ty: Ty) -> String {
        let parts = match (ty, self.items(ty)) {
            (Ty::Vector(vector), _) => return self.assignable(vector, 1),
            (Ty::Struct(number), _) => self.structs[number].clone(),
            (_, items) => items.map(|(item, length)| vec![item; length as usize]).unwrap(),
        };
        if let Some(vector) = self.filling(ty).filter(|_| parts.len() > MAX_LISTED || self.one_in(4)) {
            return self.assignable_single(vector.base);
        }
        let value = self.value(ty, 1).filter(|_| self.one_in(2));
        value.unwrap_or_else(|| format!("{{{}}}", list(parts.into_iter().map(|part| self.initialiser(part)))))
    }

    fn jump(&mut self, words: &[&str]) {
        let condition = self.exact(Vector::BOOL, 1);
        self.line(&format!("if ({condition}) {};", self.pick(words)));
    }

    /// Sometimes one of these hints, outside CONTROL.
    pub(super) fn hint(&self, hints: &[&str]) -> String {
        if self.scope.calls > 0 && self.one_in(2) { format!("#HINT({}) ", self.pick(hints)) } else { String::new() }
    }

    /// A few statements in a scope of their own, between two lines.
    fn block(&mut self, first: &str, last: &str, depth: u32) {
        let visible = self.scope.variables.len();
        self.line(first);
        for _ in 0..self.between(1, if self.scope.calls == 0 { 2 } else { 3 }) {
            self.statement(depth);
        }
        self.line(last);
        self.scope.variables.truncate(visible);
    }

    fn branch(&mut self, depth: u32) {
        const HINTS: [&str; 2] = ["force_conversion", "no_conversion"];
        let condition = self.exact(Vector::BOOL, self.pick(&[1, 2]));
        let jump = if self.scope.in_loop { self.pick(&["break; }", "continue; }", "return; }"]) } else { "return; }" };
        self.block(
            &format!("if ({condition}) {}{{", self.hint(&HINTS)),
            if self.one_in(8) { jump } else { "}" },
            depth,
        );
        if self.one_in(2) {
            self.block(&format!("else {}{{", self.hint(&HINTS)), "}", depth);
        }
    }

    /// What a counter of type `ty` counts up to.
    fn bound(&mut self, ty: Vector) -> String {
        // A float has to stay tame, and only a kernel's outermost loops can afford many rounds.
        let may_be_long = ty.base.is_integer() && self.scope.calls == 1 && !self.scope.in_loop;
        let most = if may_be_long { 40 } else { 9 };
        let size = self.choose(self.scope.sizes.iter().filter(|(_, size)| *size <= most));
        match (size, self.between(0, 5)) {
            (Some((name, _)), 0..=2) => format!("{name}{} {SIZE_BOUND}", self.pick(&["", "", " - 1", " / 2"])),
            (_, 0 | 3) => self.between(0, MAX_ROUNDS).to_string(),
            _ => format!("({} & {MAX_ROUNDS})", self.exact(Vector::INT, 1)),
        }
    }

    fn repeat(&mut self, depth: u32) {
        let ty = self.pick(&[Base::Int, self.integer_base(), self.integer_base(), self.floating_base()]).times(1);
        let bound = self.bound(ty);
        // A hint that is wrong must not change the result either.
        let hint = self.hint(&["max_count=2", "max_count=8"]);
        let i = self.declare(Ty::Vector(ty), false);
        let also = if self.one_in(4) { format!(" and {}", self.exact(Vector::BOOL, 1)) } else { String::new() };
        let (start, test) = (format!("{ty} {i} = 0"), format!("{i} < {bound}{also}"));
        let (first, last) = match self.between(0, 5) {
            0 => (format!("{start}; while ({test}) {hint}{{ {i}++;"), "}".into()),
            1 => (format!("{start}; do {hint}{{ {i} += 1;"), format!("}} while ({test});")),
            2 => (format!("for ({ty} {i} = {}; {i} > 0{also}; {i}--) {hint}{{", self.between(0, 4)), "}".into()),
            3 => (format!("for ({start}; ; {i} += 2) {hint}{{ if (not ({test})) break;"), "}".into()),
            _ => (format!("for ({start}; {test}; {i} = {i} + 1) {hint}{{"), "}".into()),
        };
        let outer = std::mem::replace(&mut self.scope.in_loop, true);
        self.block(&first, &last, depth);
        self.scope.in_loop = outer;
        if first.starts_with("for") {
            self.scope.variables.pop();
        }
    }
}
