//! Procedures, each made to fit the arguments of its first call.

use cgis_ir::{Border, Flow, Format, Vector};

use super::{Generator, Scope, Stream, Ty, Variable, list};

/// How many procedures may be open at once.
const MAX_CALLS: u32 = 3;

/// A parameter, with the argument that it gets.
pub(super) struct Parameter {
    pub(super) flow: Flow,
    pub(super) ty: Ty,
    /// Empty for a value.
    pub(super) shape: Vec<u32>,
    pub(super) argument: String,
    /// The argument's value, if it is a size.
    pub(super) size: Option<u32>,
    /// That of the stream that it is given.
    pub(super) format: Option<Format>,
    pub(super) border: Option<Border>,
    pub(super) is_in_place: bool,
}

impl Parameter {
    pub(super) fn value(flow: Flow, ty: Ty, argument: String) -> Self {
        Self { flow, ty, shape: Vec::new(), argument, size: None, format: None, border: None, is_in_place: false }
    }

    /// One for `stream`, or for a field of it.
    pub(super) fn stream(flow: Flow, stream: &Stream, field: Variable) -> Self {
        Self { shape: stream.shape.clone(), format: stream.format, ..Self::value(flow, field.ty, field.path) }
    }
}

/// A call's text.
pub(super) fn call_text(name: &str, parameters: &[Parameter]) -> String {
    format!("{name}({})", list(parameters.iter().map(|it| &it.argument)))
}

impl Generator {
    /// Writes a procedure, or a template and perhaps its instance, and returns the name to call. `body` gets the
    /// parameters' names.
    pub(super) fn procedure(&mut self, parameters: &[Parameter], body: impl FnOnce(&mut Self, &[String])) -> String {
        let generic = parameters.first().map(|it| it.ty).filter(|_| self.one_in(4));
        let inner = Scope { generic, calls: self.scope.calls + 1, ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, inner);
        let (names, declarations): (Vec<_>, Vec<_>) = parameters.iter().map(|it| self.parameter(it)).unzip();
        let (name, hint) = (self.name("p"), self.hint(&["force_inline", "never_inline"]));
        let word = if generic.is_some() { "template<T>" } else { "procedure" };
        self.line(&format!("{word} {name}({}) {hint}{{", list(declarations)));
        body(self, &names);
        self.line("}");
        self.code += &std::mem::replace(&mut self.scope, outer).text;
        let Some(ty) = generic.filter(|ty| !matches!(ty, Ty::Array(_)) && self.one_in(2)) else { return name };
        self.code += &format!("instance {name}<{}> {name}i;\n", self.concrete(ty, "").trim_end());
        name + "i"
    }

    /// Makes a parameter visible, and returns its name and its declaration.
    fn parameter(&mut self, parameter: &Parameter) -> (String, String) {
        let &Parameter { flow, ty, ref shape, size, format, border, is_in_place, .. } = parameter;
        let word = match flow {
            Flow::In => "in",
            Flow::Out => "out",
            Flow::InOut if is_in_place => "inplace",
            Flow::InOut => "inout",
        };
        if let Some(size) = size {
            let name = self.declare_size(size);
            return (name.clone(), format!("{word} {}", self.declaration(ty, &name)));
        }
        if shape.is_empty() {
            let name = self.declare(ty, flow != Flow::In || self.one_in(3));
            return (name.clone(), format!("{word} {}", self.declaration(ty, &name)));
        }
        let path = self.name("v");
        let sizes = list(shape.iter().map(|&size| if self.one_in(2) { self.declare_size(size) } else { "_".into() }));
        let border = border.or_else(|| self.choose(Border::ALL).filter(|_| flow == Flow::In && self.one_in(2)));
        let border = border.map(|border| format!(" {}", border.name())).unwrap_or_default();
        let declaration = format!("{word} {}<{sizes}>{border}", self.declaration(ty, &path));
        if flow != Flow::Out && !is_in_place {
            let element = Variable { path: path.clone(), ty, writable: false };
            self.scope.streams.push(Stream { element, shape: shape.clone(), format });
        }
        (path, declaration)
    }

    /// Makes a new variable visible that always holds this size, and returns its name.
    fn declare_size(&mut self, size: u32) -> String {
        let name = self.declare(Ty::Vector(Vector::INT), false);
        self.scope.sizes.push((name.clone(), size));
        name
    }

    /// Sometimes a size to hand on.
    pub(super) fn size_argument(&self) -> Option<Parameter> {
        let (name, size) = self.choose(&self.scope.sizes).filter(|_| !self.one_in(3))?.clone();
        Some(Parameter { size: Some(size), ..Parameter::value(Flow::In, Ty::Vector(Vector::INT), name) })
    }

    /// Some statements, and an assignment to most of the parameters that are written.
    pub(super) fn body(&mut self, parameters: &[Parameter], names: &[String]) {
        for _ in 0..self.between(1, if self.scope.calls == 1 { 4 } else { 2 }) {
            self.statement(if self.knotty { 3 } else { 2 });
        }
        for (parameter, path) in parameters.iter().zip(names) {
            if parameter.flow != Flow::In && parameter.shape.is_empty() && !self.one_in(5) {
                self.assign(&Variable { path: path.clone(), ty: parameter.ty, writable: true });
            }
        }
    }

    /// Up to `most` expressions for `in` parameters.
    pub(super) fn inputs(&mut self, most: i32, depth: u32) -> Vec<Parameter> {
        let types: Vec<Ty> = (0..self.between(1, most)).map(|_| self.ty()).collect();
        types.into_iter().filter_map(|ty| Some(Parameter::value(Flow::In, ty, self.value(ty, depth)?))).collect()
    }

    /// Sometimes a stream parameter to hand on.
    fn handed_on(&self) -> Option<Parameter> {
        let stream = self.choose(&self.scope.streams).filter(|_| self.scope.calls > 0 && self.one_in(2))?;
        Some(Parameter::stream(Flow::In, stream, stream.element.clone()))
    }

    /// A call as a statement, sometimes twice.
    pub(super) fn call(&mut self) {
        if self.scope.calls >= MAX_CALLS {
            return;
        }
        if let Some(owned) = self.scope.owned.clone().filter(|_| !self.one_in(3)) {
            return self.hand_on(owned);
        }
        let mut parameters = self.inputs(2, 1);
        parameters.extend(self.handed_on());
        parameters.extend(self.size_argument());
        // An element of a stream cannot be an argument that is written.
        let targets = self.scope.variables.iter().filter(|it| it.writable && !it.path.contains('['));
        let targets = self.shuffled(targets.cloned().collect());
        for whole in targets.iter().take(self.pick(&[1, 2])) {
            let Variable { path, ty, .. } = self.part(whole);
            parameters.push(Parameter::value(self.pick(&[Flow::Out, Flow::InOut, Flow::InOut]), ty, path));
        }
        let parameters = self.shuffled(parameters);
        let name = self.procedure(&parameters, |g, names| g.body(&parameters, names));
        for _ in 0..self.pick(&[1, 1, 2]) {
            self.line(&format!("{};", call_text(&name, &parameters)));
        }
    }

    /// A call of an earlier or a new procedure whose result has this type.
    pub(super) fn call_as_value(&mut self, ty: Ty, depth: u32) -> Option<String> {
        if self.scope.calls >= MAX_CALLS || !self.spend() {
            return None;
        }
        if let Some((name, types, _)) = self.choose(self.functions.iter().filter(|it| it.2 == ty)).cloned() {
            let arguments: Option<Vec<String>> = types.into_iter().map(|ty| self.value(ty, 0)).collect();
            return Some(format!("{name}({})", list(arguments?)));
        }
        let mut parameters = self.inputs(2, depth.min(1));
        parameters.extend(self.handed_on());
        if parameters.is_empty() {
            return None;
        }
        parameters.push(Parameter::value(Flow::Out, ty, String::new()));
        let name = self.procedure(&parameters, |g, names| g.body(&parameters, names));
        parameters.pop();
        if parameters.iter().all(|it| it.shape.is_empty()) {
            self.functions.push((name.clone(), parameters.iter().map(|it| it.ty).collect(), ty));
        }
        Some(call_text(&name, &parameters))
    }
}
