//! Kernels that store wherever a statement may stand: over iterators or counters, in the `forall` or in a procedure.
//!
//! No result may depend on the order of the positions. So a part of a stream either takes one kind of combining store,
//! or belongs to one position alone.

use cgis_ir::{Base, Border, Flow, Vector};

use super::calls::{Parameter, call_text};
use super::kernels::{AXES, INT};
use super::{Generator, Scope, Stream, Ty, Variable, list};

/// A part of a stream's elements that a kernel may store to.
#[derive(Clone)]
pub(super) enum Target {
    /// That of the position's own element, for plain stores.
    Own(Variable),
    /// The stream, the way from an element to the part, and the operator.
    Shared(Stream, Variable, &'static str),
}

/// A stream parameter, with the position of an element that the kernel's position has to itself.
#[derive(Clone)]
pub(super) struct Owned {
    stream: Stream,
    position: String,
    border: Option<Border>,
    is_in_place: bool,
}

/// The positions of a `forall`.
pub(super) struct Header {
    pub(super) text: String,
    /// Along each axis, the position, and how many there are at most.
    indices: Vec<(String, u32)>,
    /// The iterator, with its stream's name.
    iterator: Option<(Variable, String)>,
}

impl Generator {
    /// A header with counters, which it makes visible.
    pub(super) fn counters(&mut self) -> Header {
        let extents = if self.one_in(2) { self.domain.clone() } else { self.small_shape() };
        let bounds: Vec<String> = extents.iter().map(|&extent| self.counter_bound(extent)).collect();
        let indices: Vec<(String, u32)> = extents.iter().map(|&extent| (self.declare(INT, false), extent)).collect();
        let text = list(indices.iter().zip(bounds).map(|((counter, _), bound)| format!("{counter} < {bound}")));
        Header { text, indices, iterator: None }
    }

    /// A bound of at most `extent`.
    fn counter_bound(&mut self, extent: u32) -> String {
        let size = self.choose(self.scope.sizes.iter().filter(|(_, size)| *size == extent));
        let most = size.map_or(extent.to_string(), |(name, _)| name.clone());
        if self.one_in(2) { most } else { format!("{most} - ({} & 1)", self.exact(Vector::INT, 1)) }
    }

    fn one_iterator(&mut self) -> Header {
        let stream = self.iterable().swap_remove(0);
        let (iterator, text) = self.iterator(&stream);
        let indices = AXES.iter().zip(&self.domain).map(|(axis, &size)| (format!("{axis}({})", iterator.path), size));
        Header { text, indices: indices.collect(), iterator: Some((iterator, stream.path)) }
    }

    /// A step whose kernel stores.
    pub(super) fn storing_forall(&mut self) {
        self.refuel();
        let visible = self.scope.variables.len();
        let header = if self.one_in(2) { self.counters() } else { self.one_iterator() };
        let is_iterated = |it: &Stream| header.iterator.as_ref().is_some_and(|(_, name)| *name == it.element.path);
        let mut stored = self.shuffled(self.streams.clone());
        stored.retain(|it| it.element.writable && !is_iterated(it));
        stored.truncate(self.pick(&[1, 2]));
        if self.one_in(2) {
            self.inline_kernel(&header, &stored);
        } else {
            self.storing_call(&header, &stored);
        }
        self.scope.variables.truncate(visible);
    }

    fn inline_kernel(&mut self, header: &Header, stored: &[Stream]) {
        let mut variables = self.scope.variables.clone();
        for variable in &mut variables {
            variable.writable = header.iterator.as_ref().is_some_and(|(it, _)| it.writable && it.path == variable.path);
        }
        let (streams, sizes) = (self.streams.clone(), self.scope.sizes.clone());
        let inner = Scope { variables, streams, sizes, calls: 1, may_print: true, ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, inner);
        self.line(&format!("forall ({}) {{", header.text));
        if let Some((iterator, _)) = header.iterator.as_ref().filter(|_| self.one_in(2)) {
            self.gather(&iterator.path, iterator.ty);
        }
        // Braces of calls alone would be several kernels.
        self.local();
        for stream in stored {
            self.add_targets(stream, &header.indices, None);
        }
        self.storing_body();
        self.line("}");
        let text = std::mem::replace(&mut self.scope, outer).text;
        self.scope.text += &text;
    }

    fn storing_call(&mut self, header: &Header, stored: &[Stream]) {
        let mut parameters: Vec<Parameter> =
            stored.iter().map(|stream| self.stored_parameter(stream, header)).collect();
        parameters.extend(header.indices.iter().map(|(index, _)| Parameter::value(Flow::In, INT, index.clone())));
        if let Some((Variable { path, ty, writable }, _)) = header.iterator.clone() {
            parameters.push(Parameter::value(if writable { Flow::InOut } else { Flow::In }, ty, path));
        }
        // No argument may read what the call takes in place.
        self.scope.streams.retain(|it| stored.iter().all(|stored| stored.element.path != it.element.path));
        parameters.extend(self.inputs(2, 1));
        let name = self.procedure(&parameters, |g, names| {
            let extents = header.indices.iter().map(|&(_, extent)| extent);
            let indices: Vec<(String, u32)> = names[stored.len()..].iter().cloned().zip(extents).collect();
            g.scope.variables.iter_mut().for_each(|it| it.writable &= indices.iter().all(|(name, _)| *name != it.path));
            g.scope.may_print = true;
            for (parameter, path) in parameters.iter().zip(names).take(stored.len()) {
                let element = Variable { path: path.clone(), ty: parameter.ty, writable: true };
                let stream = Stream { element, shape: parameter.shape.clone(), format: parameter.format };
                if parameter.is_in_place || g.one_in(3) {
                    let position = g.own_position(&parameter.shape, &indices, parameter.border);
                    g.own(Owned { stream, position, border: parameter.border, is_in_place: parameter.is_in_place });
                } else {
                    g.add_targets(&stream, &indices, parameter.border);
                }
            }
            g.storing_body();
        });
        self.line(&format!("forall ({}) {};", header.text, call_text(&name, &parameters)));
    }

    /// Lets statements store to an element. One that is taken in place serves as any variable does.
    fn own(&mut self, owned: Owned) {
        let whole = &owned.stream.element;
        let element = Variable { path: format!("{}[{}]", whole.path, owned.position), ..*whole };
        if owned.is_in_place {
            self.scope.variables.push(element);
        } else {
            self.scope.targets.push(Target::Own(element));
        }
        self.scope.owned = Some(owned);
    }

    /// A call that hands on a stream, and the position of the element to store to.
    pub(super) fn hand_on(&mut self, owned: Owned) {
        let Owned { stream, position, border, is_in_place } = owned.clone();
        let position_type = Ty::Vector(Base::Int.times(stream.shape.len() as u8));
        let position = if stream.shape.len() > 1 { format!("[{position}]") } else { position };
        let parameters = [
            Parameter { border, is_in_place, ..Parameter::stream(Flow::InOut, &stream, stream.element.clone()) },
            Parameter::value(Flow::In, position_type, position),
            Parameter::value(Flow::In, INT, self.exact(Vector::INT, 1)),
        ];
        let may_print = self.scope.may_print;
        let name = self.procedure(&parameters, |g, names| {
            g.scope.may_print = may_print;
            g.scope.variables.iter_mut().for_each(|it| it.writable &= it.path != names[1]);
            let element = Variable { path: names[0].clone(), ..stream.element };
            g.own(Owned { stream: Stream { element, ..stream }, position: names[1].clone(), ..owned });
            g.storing_body();
        });
        self.line(&format!("{};", call_text(&name, &parameters)));
    }

    /// A parameter for a stream, with a border under which a position can have an element to itself.
    fn stored_parameter(&self, stream: &Stream, header: &Header) -> Parameter {
        let is_in_place = stream.format.is_none() && !self.one_in(3);
        let border = if has_same_shape(&stream.shape, &header.indices) {
            self.pick(&[None, Some(Border::Wrap), Some(Border::Zero), Some(Border::Mirror)])
        } else {
            self.pick(&[Some(Border::Zero), None, Some(Border::Mirror)][..if is_in_place { 1 } else { 3 }])
        };
        Parameter { is_in_place, border, ..Parameter::stream(Flow::InOut, stream, self.field(&stream.element)) }
    }

    /// A position in a stream that no other position has. It is outside only if that does no harm under `border`, or
    /// if the stream has another shape than the launch.
    fn own_position(&self, shape: &[u32], indices: &[(String, u32)], border: Option<Border>) -> String {
        if !has_same_shape(shape, indices) {
            let rows = indices.iter().rev();
            let linear = rows.fold("0".into(), |outer: String, (index, size)| format!("({outer} * {size} + {index})"));
            let mut divisor = 1;
            return list(shape.iter().enumerate().map(|(axis, size)| {
                let quotient = format!("{linear} / {divisor}");
                divisor *= size;
                if axis + 1 == shape.len() { quotient } else { format!("{quotient} % {size}") }
            }));
        }
        let coordinates = list(indices.iter().map(|(index, size)| match self.between(0, 2) {
            0 => format!("{} - {index}", size - 1),
            1 if matches!(border, Some(Border::Wrap | Border::Zero)) => format!("{index} + {}", self.between(-2, 2)),
            1 => format!("({index} + 1) % {size}"),
            _ => index.clone(),
        }));
        if shape.len() > 1 && self.one_in(3) { format!("[{coordinates}]") } else { coordinates }
    }

    /// Lets the kernel store to a stream. Often each field or component has a position, or an operator, of its own.
    fn add_targets(&mut self, stream: &Stream, indices: &[(String, u32)], border: Option<Border>) {
        let whole = Variable { path: String::new(), ..stream.element.clone() };
        let parts = match whole.ty {
            Ty::Struct(_) if self.one_in(2) => self.own_fields(&whole),
            Ty::Vector(vector) if vector.width > 1 && stream.format.is_some() | self.one_in(2) => {
                let component =
                    |letter| Variable { path: format!(".{letter}"), ty: Ty::Vector(vector.base.times(1)), ..whole };
                "xyzw".chars().take(vector.width.into()).map(component).collect()
            }
            Ty::Struct(_) | Ty::Vector(_) | Ty::Matrix(_) | Ty::Array(_) => vec![whole],
        };
        // The components of one vector take one kind of store.
        let mut operator = self.operator(stream);
        for part in parts {
            self.scope.targets.push(match operator {
                Some(operator) => Target::Shared(stream.clone(), part, operator),
                None => {
                    let position = self.own_position(&stream.shape, indices, border);
                    Target::Own(Variable { path: format!("{}[{position}]{}", stream.element.path, part.path), ..part })
                }
            });
            if matches!(stream.element.ty, Ty::Struct(_)) {
                operator = self.operator(stream);
            }
        }
    }

    /// Sometimes a combining operator.
    fn operator(&self, stream: &Stream) -> Option<&'static str> {
        let operators = ["+=", "+=", "min=", "max="];
        (self.may_combine(stream.element.ty, stream.format) && self.one_in(2)).then(|| self.pick(&operators))
    }

    fn storing_body(&mut self) {
        for _ in 0..self.between(1, 3) {
            self.statement(2);
            self.store();
        }
    }

    /// A store to one of the kernel's targets, if it has any.
    pub(super) fn store(&mut self) {
        let (part, operator) = match self.choose(&self.scope.targets).cloned() {
            None => return self.assign_any(),
            Some(Target::Own(own)) => (self.part(&own), "="),
            Some(Target::Shared(stream, part, operator)) => {
                let position = list(stream.shape.iter().map(|&size| self.position(size, 1).1).collect::<Vec<_>>());
                let path = format!("{}[{position}]{}", stream.element.path, part.path);
                // A sum of floats is not tame.
                let combines = |base: Base| base.is_integer() || base.is_floating() && operator != "+=";
                let mut parts = self.parts(&Variable { path, ..part });
                parts.retain(|it| it.ty.vector().is_some_and(|ty| combines(ty.base)));
                let Some(part) = self.choose(parts) else { return };
                (part, if operator == "+=" && self.one_in(3) { "-=" } else { operator })
            }
        };
        let Variable { path, ty, .. } = self.masked(&part);
        if let Some(value) = self.value(ty, 1) {
            self.line(&format!("{path} {operator} {value};"));
        }
    }
}

fn has_same_shape(shape: &[u32], indices: &[(String, u32)]) -> bool {
    indices.iter().map(|(_, extent)| extent).eq(shape)
}
