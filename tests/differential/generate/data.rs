//! Types, and the INTERFACE section.

use cgis_ir::{Base, Channels, Vector};

use super::{Generator, SIZE, Variable, list};

/// A vector, or a struct by its number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ty {
    Vector(Vector),
    Struct(usize),
}

impl Ty {
    pub(super) fn vector(self) -> Option<Vector> {
        if let Self::Vector(vector) = self { Some(vector) } else { None }
    }
}

/// A stream or a stream parameter.
#[derive(Clone)]
pub(super) struct Stream {
    pub(super) element: Variable,
    pub(super) shape: Vec<u32>,
}

/// Shapes on both sides of a tile of 256 lanes.
const MEDIUM: [&[u32]; 9] = [&[255], &[256], &[257], &[700], &[17, 16], &[260, 2], &[3, 100], &[64, 8], &[7, 6, 9]];
/// Shapes on both sides of a fold's block of 4096 elements.
const LARGE: [&[u32]; 7] = [&[4096], &[4097], &[9000], &[70, 66], &[4100, 2], &[2, 2100], &[18, 16, 15]];

impl Generator {
    /// Declares the structs, constants, scalars and streams.
    pub(super) fn globals(&mut self) {
        self.palette = (0..3).map(|_| Ty::Vector(self.vector())).collect();
        for number in 0..self.between(0, 2) as usize {
            let fields: Vec<Ty> = (0..self.between(1, 3)).map(|_| self.ty()).collect();
            let text: String =
                fields.iter().enumerate().map(|(i, &ty)| format!("{} m{i}; ", self.spelling(ty))).collect();
            self.interface += &format!("struct {{ {text}}} S{number};\n");
            self.structs.push(fields);
            self.palette.push(Ty::Struct(number));
        }
        for _ in 0..self.between(0, 2) {
            let (name, ty) = (self.name("K"), self.vector());
            let value = self.exact(ty, 2);
            self.interface += &format!("const {ty} {name} = {value};\n");
            self.constants.push((name, ty));
        }
        for _ in 0..self.between(1, 3) {
            let (ty, writable) = (self.ty(), !self.one_in(3));
            let name = self.declare(ty, writable);
            self.global(if writable { "extern inout" } else { "extern in" }, ty, &name, &[], "");
        }
        self.named_sizes = self.one_in(2);
        self.domain = match self.between(0, 9) {
            0 => self.pick(&LARGE).to_vec(),
            1..=3 => self.pick(&MEDIUM).to_vec(),
            _ => self.small_shape(),
        };
        let mut channels = if self.one_in(3) { self.shuffled(Channels::LETTERS.to_vec()) } else { Vec::new() };
        for number in 0..self.between(3, 6) {
            let ty = self.ty();
            let left = ty.vector().and_then(|vector| channels.len().checked_sub(vector.width.into()));
            let layout = left.map(|left| {
                let taken = channels.split_off(left);
                let letters: String = Channels::LETTERS.iter().filter(|letter| taken.contains(letter)).collect();
                format!(" : packing(1) {letters}")
            });
            let access =
                self.pick(&["extern inout", "extern inout", "extern in", "intern"][..if number < 2 { 1 } else { 4 }]);
            self.stream(access, ty, self.domain.clone(), &layout.unwrap_or_default());
        }
        self.stream("extern inout", self.ty(), self.small_shape(), "");
    }

    /// The named sizes of the streams so far, each with its value.
    pub(super) fn size_names(&self) -> Vec<(String, u32)> {
        if !self.named_sizes {
            return Vec::new();
        }
        self.streams.iter().flat_map(|stream| &stream.shape).map(|&size| (format!("{SIZE}{size}"), size)).collect()
    }

    fn small_shape(&self) -> Vec<u32> {
        let (dimensions, most) = self.pick(&[(1, 40), (1, 9), (2, 9), (2, 9), (3, 4)]);
        (0..dimensions).map(|_| self.between(1, most) as u32).collect()
    }

    /// Declares a stream that later steps may use, and returns its name.
    pub(super) fn stream(&mut self, access: &str, ty: Ty, shape: Vec<u32>, layout: &str) -> String {
        let path = self.name("v");
        self.global(access, ty, &path, &shape, layout);
        let element = Variable { path: path.clone(), ty, writable: access != "extern in" };
        self.streams.push(Stream { element, shape });
        path
    }

    /// Writes the declaration of a stream or, without a shape, of a scalar.
    pub(super) fn global(&mut self, access: &str, ty: Ty, name: &str, shape: &[u32], layout: &str) {
        let prefix = if self.named_sizes { SIZE } else { "" };
        let sizes = list(shape.iter().map(|size| format!("{prefix}{size}")));
        let shape = if shape.is_empty() { sizes } else { format!("<{sizes}>") };
        self.interface += &format!("{access} {} {name}{shape}{layout};\n", self.concrete(ty));
    }

    pub(super) fn vector(&self) -> Vector {
        self.pick(&[Base::Int, Base::Int, Base::Uint, Base::Float, Base::Float, Base::Bool]).times(self.width())
    }

    pub(super) fn ty(&self) -> Ty {
        if self.one_in(4) { Ty::Vector(self.vector()) } else { self.pick(&self.palette) }
    }

    /// A type's own name.
    pub(super) fn concrete(&self, ty: Ty) -> String {
        match ty {
            Ty::Vector(vector) => vector.to_string(),
            Ty::Struct(number) => format!("S{number}"),
        }
    }

    /// A type's name in the current procedure.
    pub(super) fn spelling(&self, ty: Ty) -> String {
        if self.scope.generic == Some(ty) { "T".into() } else { self.concrete(ty) }
    }

    /// A variable and its fields, at every depth.
    pub(super) fn parts(&self, whole: &Variable) -> Vec<Variable> {
        let fields = if let Ty::Struct(number) = whole.ty { &self.structs[number][..] } else { &[] };
        let inner = fields.iter().enumerate().flat_map(|(i, &ty)| {
            self.parts(&Variable { path: format!("{}.m{i}", whole.path), ty, writable: whole.writable })
        });
        [whole.clone()].into_iter().chain(inner).collect()
    }

    /// Mostly the variable itself, else one of its fields.
    pub(super) fn part(&self, whole: &Variable) -> Variable {
        if self.one_in(2) { whole.clone() } else { self.pick(&self.parts(whole)) }
    }

    /// A visible variable or field that is `wanted`.
    pub(super) fn variable(&self, wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        self.choose(self.scope.variables.iter().flat_map(|whole| self.parts(whole)).filter(wanted))
    }
}
