//! `forall` steps and their kernels, with gathers, lookups and writebacks.

use cgis_ir::{Base, Flow, Format, Vector};

use super::calls::{Parameter, call_text};
use super::data::layout_of;
use super::{Generator, INEXACT, Stream, Ty, Variable, list};

pub(super) const INT: Ty = Ty::Vector(Vector::INT);
pub(super) const AXES: [&str; 3] = ["indexX", "indexY", "indexZ"];

impl Generator {
    /// The streams that can be iterated, in a random order.
    pub(super) fn iterable(&self) -> Vec<Variable> {
        let fitting = self.streams.iter().filter(|it| it.shape == self.domain).map(|it| it.element.clone());
        self.link.iter().map(|(link, _)| link.clone()).chain(self.shuffled(fitting.collect())).collect()
    }

    /// Makes an iterator over a stream, or a field of it, visible. Returns it with its text for the header.
    pub(super) fn iterator(&mut self, stream: &Variable) -> (Variable, String) {
        let over = self.field(stream);
        let path = self.declare(over.ty, false);
        let header = format!("{path} in {}", over.path);
        (Variable { path, ..over }, header)
    }

    /// Steps that hand on their results through a new `intern` stream, which fusion need not store.
    pub(super) fn pipeline(&mut self) {
        let link = Variable { path: self.name("v"), ty: self.ty(), writable: true };
        self.global("intern", link.ty, &link.path, &self.domain.clone(), &layout_of(self.format(link.ty)));
        self.link = Some((link.clone(), true));
        self.forall();
        self.link = Some((link, false));
        for _ in 0..self.between(0, 2) {
            self.forall();
        }
        self.fold();
        self.link = None;
    }

    /// A step that maps a new kernel.
    pub(super) fn forall(&mut self) {
        self.refuel();
        let visible = self.scope.variables.len();
        let (mut header, mut parameters, mut written) = (Vec::new(), Vec::new(), Vec::new());
        for stream in self.iterable().into_iter().take(self.pick(&[1, 2, 3, 3])) {
            if header.is_empty() && matches!(self.link, Some((_, true))) {
                let path = self.declare(stream.ty, false);
                header.push(format!("{path} in {}", stream.path));
                parameters.push(Parameter::value(Flow::Out, stream.ty, path));
                written.push(stream.path);
                continue;
            }
            let (iterator, text) = self.iterator(&stream);
            let flows = [Flow::In, Flow::InOut, Flow::InOut, Flow::Out];
            let flow = if iterator.writable { self.pick(&flows[usize::from(written.is_empty())..]) } else { Flow::In };
            written.extend((flow != Flow::In).then_some(stream.path));
            let Variable { path, ty, .. } = self.field(&iterator);
            parameters.push(Parameter::value(flow, ty, path));
            header.push(text);
        }
        let (iterators, first) = (parameters.len(), self.scope.variables[visible].path.clone());
        let indices = AXES[..self.domain.len()].iter().map(|axis| format!("{axis}({first})"));
        parameters.extend(indices.map(|index| Parameter::value(Flow::In, INT, index)));
        if self.domain.len() > 1 && self.one_in(4) {
            let (name, width) = if self.domain.len() == 3 { ("indexXYZ", 3) } else { ("indexXY", 2) };
            let ty = Ty::Vector(self.pick(&[Base::Int, Base::Uint]).times(width));
            parameters.push(Parameter::value(Flow::In, ty, format!("{name}({first})")));
        }
        parameters.extend(self.inputs(2, self.pick(&[0, 0, 1])));
        parameters.extend(self.size_argument());
        self.scope.variables.truncate(visible);
        for stream in self.shuffled(self.streams.clone()).iter().take(self.pick(&[0, 1, 1, 2])) {
            let free = stream.element.writable && !written.contains(&stream.element.path);
            let flow = if free { self.pick(&[Flow::In, Flow::Out, Flow::InOut, Flow::InOut]) } else { Flow::In };
            parameters.push(Parameter::stream(flow, stream, self.field(&stream.element)));
        }
        let inexact = self.one_in(4).then(|| self.floating_base().times(self.width()));
        if let Some(ty) = inexact.map(Ty::Vector) {
            let (stream, iterator) = (self.name(INEXACT), self.name("v"));
            let may_be_narrow = self.has_formats && inexact.is_some_and(|ty| ty.base == Base::Float);
            self.global(
                "extern out",
                ty,
                &stream,
                &self.domain.clone(),
                &layout_of(may_be_narrow.then_some(Format::Unorm16)),
            );
            header.push(format!("{iterator} in {stream}"));
            parameters.push(Parameter::value(Flow::Out, ty, iterator));
        }
        let name = self.procedure(&parameters, |g, names| g.kernel(&parameters, names, iterators, inexact));
        let call = call_text(&name, &parameters);
        let calls = if self.one_in(8) { format!("{{ {call}; {call}; }}") } else { format!("{call};") };
        self.line(&format!("forall ({}) {calls}", list(header)));
    }

    /// The body of a kernel. Its parameters start with the iterators and the indices, and end with any inexact result.
    fn kernel(&mut self, parameters: &[Parameter], names: &[String], iterators: usize, inexact: Option<Vector>) {
        self.scope.may_print = true;
        let (exact, indices) = (names.len() - usize::from(inexact.is_some()), &names[iterators..][..self.domain.len()]);
        self.scope.variables.retain(|it| !names[exact..].contains(&it.path));
        self.scope.variables.iter_mut().for_each(|it| it.writable &= !indices.contains(&it.path));
        let positions: Vec<String> = (self.scope.variables.iter())
            .filter(|it| {
                names.contains(&it.path) && it.ty.vector().is_some_and(|ty| ty.width == 1 && ty.base.is_number())
            })
            .map(|it| it.path.clone())
            .collect();
        for (parameter, name) in parameters.iter().zip(names).take(iterators) {
            if parameter.flow != Flow::Out && self.one_in(3) {
                self.gather(name, parameter.ty);
            }
        }
        for Stream { element, shape, .. } in self.scope.streams.clone() {
            let name = self.declare(element.ty, false);
            self.line(&format!(
                "lookup {}: {name}<{}>;",
                element.path,
                list(shape.iter().map(|_| self.pick(&positions)))
            ));
        }
        self.body(&parameters[..exact], names);
        if let Some(ty) = inexact {
            let value = self.inexact(ty);
            self.line(&format!("{} = {value};", names[exact]));
        }
        let targets = parameters.iter().zip(names).filter(|(it, _)| it.flow != Flow::In && !it.shape.is_empty());
        let writebacks: Vec<String> = targets.map(|(target, name)| self.writeback(target, name, indices)).collect();
        writebacks.iter().for_each(|line| self.line(line));
    }

    pub(super) fn gather(&mut self, centre: &str, ty: Ty) {
        let neighbours = (0..self.between(1, 2)).map(|_| {
            let mut offsets: Vec<i32> = self.domain.iter().map(|_| self.between(-1, 1)).collect();
            offsets[0] = self.pick(&[-1, 1, -1, 1, 2, -3, 11, -300]);
            format!("{}<{}>", self.declare(ty, false), list(self.shuffled(offsets)))
        });
        let neighbours = list(neighbours);
        self.line(&format!(
            "gather {centre}{}: {neighbours};",
            self.pick(&["", "", " wrap", " wrap", " clamp", " mirror", " zero"])
        ));
    }

    /// Whether every device takes combining stores to a stream of this type and format.
    pub(super) fn may_combine(&self, ty: Ty, format: Option<Format>) -> bool {
        // A GPU cannot combine with 64 bits that lie among 32-bit streams.
        let may_be_refused = self.interface.contains("packing(") && ty.vector().is_some_and(|ty| ty.base.is_64_bit());
        format.is_none() && !may_be_refused
    }

    /// Declares the value and the positions of a writeback, and returns the writeback itself.
    fn writeback(&mut self, target: &Parameter, stream: &str, indices: &[String]) -> String {
        let may_combine = target.flow == Flow::InOut && self.may_combine(target.ty, target.format);
        let operator = match target.ty.vector().filter(|_| may_combine).map(|ty| ty.base) {
            Some(base) if base.is_integer() => self.pick(&[":", " +=", " +=", " min", " max"]),
            Some(base) if base.is_floating() => self.pick(&[":", " min", " max"]),
            _ => ":",
        };
        let mut positions: Vec<_> = target.shape.iter().map(|&size| self.position(size, 1)).collect();
        if operator == ":" && target.shape == self.domain {
            for ((position, index), &size) in positions.iter_mut().zip(indices).zip(&target.shape) {
                *position = self.one_to_one(index, size);
            }
        } else if operator == ":" {
            let rows = indices.iter().zip(&self.domain).rev();
            let linear = rows.fold("0".into(), |outer: String, (index, size)| format!("({outer} * {size} + {index})"));
            positions[0] = self.one_to_one(&linear, target.shape[0]);
        }
        let positions = list(positions.into_iter().map(|(ty, position)| {
            let name = self.name("v");
            self.line(&format!("{ty} {name} = {position};"));
            name
        }));
        let start = self.value(target.ty, 2).map(|value| format!(" = {value}")).unwrap_or_default();
        let value = self.name("v");
        self.line(&format!("{}{start};", self.declaration(target.ty, &value)));
        format!("writeback {stream}{operator} {value}<{positions}>;")
    }

    /// A position that is another for each value of `index`.
    fn one_to_one(&self, index: &str, size: u32) -> (Vector, String) {
        let start = self.between(-1, 1);
        let position =
            self.pick(&[format!("{index} + {start}"), format!("{size} - {index}"), format!("{index} * 2 + {start}")]);
        (self.pick(&[Vector::INT, Vector::UINT, Vector::FLOAT]), position)
    }
}
