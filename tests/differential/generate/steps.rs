//! Procedures of steps, sorts, `print` and `assert`.

use cgis_ir::{Base, Vector};

use super::data::{Global, layout_of};
use super::{Generator, SIZE, Scope, Stream, Ty, Variable, list};

/// How many procedures of steps may be open at once.
const MAX_LEVELS: u32 = 2;

impl Generator {
    /// A call of a new procedure of steps. Its body is written like CONTROL, and what that mentions becomes its parameters.
    pub(super) fn steps(&mut self) {
        if self.scope.levels >= MAX_LEVELS {
            return self.storing_forall();
        }
        let sizes: Vec<(String, u32)> = self.domain.iter().map(|&size| (format!("{SIZE}{size}"), size)).collect();
        let variables = self.scope.variables.clone();
        let inner = Scope { variables, sizes, levels: self.scope.levels + 1, may_print: true, ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, inner);
        let local = self.one_in(2).then(|| self.local_stream());
        // Loops within calls within loops would launch too many kernels.
        let depth = u32::from(!outer.in_loop && outer.levels == 0);
        for _ in 0..self.between(1, 3) {
            self.statement(depth);
        }
        self.streams.retain(|it| Some(&it.element.path) != local.as_ref());
        self.globals.retain(|it| Some(&it.variable.path) != local.as_ref());
        let body = std::mem::replace(&mut self.scope, outer).text;

        let (arguments, declarations): (Vec<_>, Vec<_>) =
            self.shuffled(self.step_parameters(&body)).into_iter().unzip();
        let name = self.name("p");
        self.code += &format!("steps {name}({}) {{\n{body}}}\n", list(declarations));
        for _ in 0..self.pick(&[1, 1, 2]) {
            self.line(&format!("{name}({});", list(&arguments)));
        }
    }

    /// The name and the declaration of each parameter that a body needs. The first stream gives the sizes their names.
    fn step_parameters(&self, body: &str) -> Vec<(String, String)> {
        let words: Vec<&str> = body.split(|letter: char| !letter.is_alphanumeric()).collect();
        let first = &self.streams[0].element.path;
        let mut all = self.globals.clone();
        let variables =
            self.scope.variables.iter().filter(|it| self.globals.iter().all(|global| global.variable.path != it.path));
        all.extend(variables.map(|variable| Global { variable: variable.clone(), shape: Vec::new() }));
        all.retain(|it| it.variable.path == *first || words.contains(&&*it.variable.path));
        let parameter = |Global { variable: Variable { path, ty, writable }, shape }| {
            let name = |size| if path == *first || self.one_in(2) { format!("{SIZE}{size}") } else { "_".into() };
            let sizes = if shape.is_empty() { String::new() } else { format!("<{}>", list(shape.iter().map(name))) };
            let declaration = format!("{} {}{sizes}", if writable { "inout" } else { "in" }, self.concrete(ty, &path));
            (path, declaration)
        };
        all.into_iter().map(parameter).collect()
    }

    /// Declares a stream in a procedure of steps, and returns its name.
    fn local_stream(&mut self) -> String {
        let element = Variable { path: self.name("v"), ty: self.ty(), writable: true };
        let (path, shape, format) = (element.path.clone(), self.domain.clone(), self.format(element.ty));
        let sizes = list(self.scope.sizes.iter().map(|(name, _)| name));
        self.line(&format!("intern {}<{sizes}>{};", self.concrete(element.ty, &path), layout_of(format)));
        self.globals.push(Global { variable: element.clone(), shape: shape.clone() });
        self.streams.push(Stream { element, shape, format });
        path
    }

    /// Sorts by a stream, or by a field of one, and moves others along. Any that are missing are declared.
    pub(super) fn sort(&mut self) {
        let shape = vec![self.domain.iter().product::<u32>()];
        let is_key = |it: &Variable| it.ty.vector().is_some_and(|ty| ty.width == 1 && ty.base.is_number());
        let key = Ty::Vector(self.pick(&[self.integer_base(), self.floating_base()]).times(1));
        for ty in [key, self.ty()] {
            if self.domain != shape || ty == key {
                self.stream("extern inout", ty, shape.clone(), "", self.format(ty));
            }
        }
        let mut streams = self.shuffled(self.streams.clone());
        streams.retain(|it| it.element.writable && it.shape == shape);
        let keys_of = |stream: &Stream| self.choose(self.fields(&stream.element).into_iter().filter(is_key));
        let (at, keys) = streams.iter().enumerate().find_map(|(at, it)| Some((at, keys_of(it)?))).unwrap();
        streams.remove(at);
        let others = streams.into_iter().take(self.pick(&[0, 1, 2])).map(|it| it.element.path);
        self.line(&format!("sort({});", list([keys.path].into_iter().chain(others))));
    }

    /// A `print`, or seldom an `assert` that may fail.
    pub(super) fn print(&mut self) {
        let types: Vec<Ty> = (0..self.between(1, 2)).map(|_| self.ty()).collect();
        let values: Vec<String> = types.into_iter().filter_map(|ty| self.value(ty, 1)).collect();
        let arguments = list(["\"at\"".to_owned()].into_iter().chain(values));
        let line = match self.between(0, 7) {
            0 => format!("assert(({} & 0xF) != 0x5, {arguments});", self.exact(Base::Uint.times(1), 1)),
            1..=3 => format!("if ({}) print({arguments});", self.exact(Vector::BOOL, 1)),
            _ => format!("print({arguments});"),
        };
        self.line(&line);
    }
}
