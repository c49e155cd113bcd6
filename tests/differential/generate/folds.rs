//! The steps that are no maps: reductions, scans, matrix products, `swap` and `show`.

use cgis_ir::{Base, Vector};

use super::{Generator, Ty, Variable};

impl Generator {
    /// A reduction into a scalar or a smaller stream, or a scan.
    pub(super) fn fold(&mut self) {
        let (visible, streams) = (self.scope.variables.len(), self.iterable());
        let (kind, domain) = (self.between(0, 2), self.domain.clone());
        let (header, iterator) = if kind == 0 && self.has_steps && self.link.is_none() && self.one_in(2) {
            (self.counters().text, None)
        } else {
            let (iterator, header) = self.iterator(&streams[0]);
            (header, Some(iterator))
        };
        let (element, ty) = match (iterator, self.vector()) {
            (Some(iterator), _) if !self.one_in(3) => (iterator.path, iterator.ty),
            (_, ty) => (self.exact(ty, 2), Ty::Vector(ty)),
        };
        self.scope.variables.truncate(visible);
        let shape = match kind {
            0 => Vec::new(),
            1 => domain,
            _ => {
                let kept = &domain[usize::from(domain.len() == 2 && self.one_in(4))..];
                kept.iter().map(|&size| self.choose((1..=size).filter(|part| size % part == 0)).unwrap()).collect()
            }
        };
        // A sum of tame floats is exact, but not tame, so no later step may read it.
        let sum = ty.vector().is_some_and(|ty| ty.base.is_floating()) && self.one_in(2);
        let (name, body) = (self.name("p"), if sum { "b += a;".into() } else { self.associative(ty) });
        self.code += &format!(
            "procedure {name}(in {}, reduce {}) {{ {body} }}\n",
            self.concrete(ty, "a"),
            self.concrete(ty, "b")
        );
        let target = if sum || shape.is_empty() {
            let target = if sum { self.name("v") } else { self.declare(ty, true) };
            self.global("extern inout", ty, &target, &shape, "");
            target
        } else {
            let old = self.streams.iter().find(|it| it.element.writable && it.element.ty == ty && it.shape == shape);
            let old = old.map(|it| it.element.path.clone()).filter(|path| *path != streams[0].path);
            old.unwrap_or_else(|| self.stream("extern inout", ty, shape, "", self.format(ty)))
        };
        self.line(&match kind {
            1 => {
                let axis = self.pick(&["", "x ", "y ", "z "][..=self.domain.len()]);
                let direction = self.pick(&["", "reverse "]);
                format!("scan {axis}{direction}({header}, prefix in {target}) {name}({element}, prefix);")
            }
            _ => format!("forall ({header}) {name}({element}, {target});"),
        });
    }

    /// Statements that join the later `a` into the earlier `b`.
    fn associative(&self, ty: Ty) -> String {
        let parts = self.leaves(&Variable { path: String::new(), ty, writable: true });
        let leaves: Vec<(&str, Vector)> = parts.iter().filter_map(|it| Some((&*it.path, it.ty.vector()?))).collect();
        let (path, key) = self.pick(&leaves);
        if key.base.is_number() && self.one_in(4) {
            let key = format!("{path}{}", if key.width > 1 { ".y" } else { "" });
            return format!("if (a{key} {} b{key}) b = a;", self.pick(&["<", "<=", ">", ">="]));
        }
        leaves.iter().map(|(path, ty)| self.join(&format!("a{path}"), &format!("b{path}"), *ty)).collect()
    }

    fn join(&self, a: &str, b: &str, ty: Vector) -> String {
        let operators: &[&str] = match ty.base {
            Base::Bool => &["and", "or", "xor"],
            Base::Float | Base::Double => &["min", "max"],
            Base::Int | Base::Uint | Base::Long | Base::Ulong => &["+", "+", "*", "min", "max", "&", "|", "^"],
        };
        match self.between(0, 7) {
            0 => format!("{b} = {};", self.pick(&[a, b])),
            // Composes the maps `t * x + y`. Odd factors keep every element in the result.
            1..=3 if ty.base.is_integer() && ty.width > 1 => {
                format!("{b}.y = {b}.y * ({a}.x | 0x1) + {a}.y; {b}.x = ({b}.x | 0x1) * ({a}.x | 0x1);")
            }
            4 => format!("{b} = {a} {} {b};", self.pick(operators)),
            _ => format!("{b} = {b} {} {a};", self.pick(operators)),
        }
    }

    /// Exchanges a stream with another of its type, which is declared if there is none.
    pub(super) fn swap(&mut self) {
        let streams: Vec<Variable> = self.iterable().into_iter().filter(|it| it.writable).collect();
        let format_of =
            |stream: &Variable| self.streams.iter().find(|it| it.element.path == stream.path).unwrap().format;
        let (ty, format) = (streams[0].ty, format_of(&streams[0]));
        let twin = streams[1..].iter().find(|it| it.ty == ty && format_of(it) == format).map(|it| it.path.clone());
        let twin = twin.unwrap_or_else(|| self.stream("extern inout", ty, self.domain.clone(), "", format));
        self.line(&format!("swap({}, {twin});", streams[0].path));
    }

    /// A matrix step on streams of its own.
    pub(super) fn product(&mut self) {
        let [k, m, n] = [(); 3].map(|()| self.pick(&[1, 3, 16, 21, 70]));
        let (step, shapes) = match self.one_in(2) {
            true => ("matvecmul", [vec![k, m], vec![k], vec![m]]),
            false => ("matmatmul", [vec![k, m], vec![n, k], vec![n, m]]),
        };
        let [left, right, result] = shapes.map(|shape| {
            let (name, layout) = (self.name("v"), if shape.len() == 1 { " : vector" } else { " : matrix" });
            self.global("extern inout", Ty::Vector(Vector::FLOAT), &name, &shape, layout);
            name
        });
        self.line(&format!("{step}({left}, {right}, {result});"));
    }

    /// Shows a stream, or a field of one.
    pub(super) fn show(&mut self) {
        let fields = self.fields(&self.iterable()[0]);
        if let Some(shown) = self.choose(fields.iter().filter(|it| it.ty.vector().is_some())) {
            self.line(&format!("show({});", shown.path));
        }
    }
}
