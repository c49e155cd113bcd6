//! Types, and the INTERFACE section.

use cgis_ir::{Base, Channels, Format, Vector};

use super::{Generator, SIZE, Variable, list};

/// A vector, a matrix by its row, or an array or a struct by its number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ty {
    Vector(Vector),
    Matrix(Vector),
    Array(usize),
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
    pub(super) format: Option<Format>,
}

/// A stream or, without a shape, a scalar.
#[derive(Clone)]
pub(super) struct Global {
    pub(super) variable: Variable,
    pub(super) shape: Vec<u32>,
}

/// What follows the sizes of a stream with this format.
pub(super) fn layout_of(format: Option<Format>) -> String {
    format.map(|format| format!(" : {}", format.name())).unwrap_or_default()
}

/// Shapes on both sides of a tile of 256 lanes.
const MEDIUM: [&[u32]; 9] = [&[255], &[256], &[257], &[700], &[17, 16], &[260, 2], &[3, 100], &[64, 8], &[7, 6, 9]];
/// Shapes on both sides of a fold's block of 4096 elements.
const LARGE: [&[u32]; 7] = [&[4096], &[4097], &[9000], &[70, 66], &[4100, 2], &[2, 2100], &[18, 16, 15]];

impl Generator {
    /// Declares the structs, constants, scalars and streams.
    pub(super) fn declare_globals(&mut self) {
        self.palette = (0..3).map(|_| Ty::Vector(self.vector())).collect();
        for number in 0..self.between(0, 2) as usize {
            self.add_indexable();
            let fields: Vec<Ty> = (0..self.between(1, 3)).map(|_| self.ty()).collect();
            let text: String =
                fields.iter().enumerate().map(|(i, &ty)| self.declaration(ty, &format!("m{i}")) + "; ").collect();
            self.interface += &format!("struct {{ {text}}} S{number};\n");
            self.structs.push(fields);
            self.palette.push(Ty::Struct(number));
        }
        for _ in 0..self.between(1, 2) {
            self.add_indexable();
        }
        if self.has_arrays && self.one_in(2) {
            let (path, ty) = (self.name("K"), self.indexable());
            let value = self.initialiser(ty);
            self.interface += &format!("const {} = {value};\n", self.declaration(ty, &path));
            self.tables.push(Variable { path, ty, writable: false });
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
            let format = if layout.is_none() { self.format(ty) } else { None };
            self.stream(access, ty, self.domain.clone(), &layout.unwrap_or_default(), format);
        }
        let ty = self.ty();
        self.stream("extern inout", ty, self.small_shape(), "", self.format(ty));
    }

    fn add_indexable(&mut self) {
        if self.has_arrays {
            let ty = self.indexable();
            self.palette.push(ty);
        }
    }

    /// Sometimes a format for a stream of this type. The steps of a `unorm` format are not tame.
    pub(super) fn format(&self, ty: Ty) -> Option<Format> {
        let base = ty.vector().filter(|_| self.has_formats && !self.one_in(3))?.base;
        let is_tame = |format: &Format| !matches!(format, Format::Unorm8 | Format::Unorm16);
        self.choose(Format::ALL.into_iter().filter(is_tame).filter(|format| format.bases().contains(&base)))
    }

    /// The named sizes of the streams so far, each with its value.
    pub(super) fn size_names(&self) -> Vec<(String, u32)> {
        if !self.named_sizes {
            return Vec::new();
        }
        self.streams.iter().flat_map(|stream| &stream.shape).map(|&size| (format!("{SIZE}{size}"), size)).collect()
    }

    pub(super) fn small_shape(&self) -> Vec<u32> {
        let (dimensions, most) = self.pick(&[(1, 40), (1, 9), (2, 9), (2, 9), (3, 4)]);
        (0..dimensions).map(|_| self.between(1, most) as u32).collect()
    }

    /// Declares a stream that later steps may use, and returns its name.
    pub(super) fn stream(
        &mut self,
        access: &str,
        ty: Ty,
        shape: Vec<u32>,
        layout: &str,
        format: Option<Format>,
    ) -> String {
        let path = self.name("v");
        self.global(access, ty, &path, &shape, &(layout.to_owned() + &layout_of(format)));
        let element = Variable { path: path.clone(), ty, writable: access != "extern in" };
        self.streams.push(Stream { element, shape, format });
        path
    }

    /// Writes the declaration of a stream or, without a shape, of a scalar.
    pub(super) fn global(&mut self, access: &str, ty: Ty, name: &str, shape: &[u32], layout: &str) {
        let variable = Variable { path: name.into(), ty, writable: access != "extern in" };
        self.globals.push(Global { variable, shape: shape.to_vec() });
        let prefix = if self.named_sizes { SIZE } else { "" };
        let sizes = list(shape.iter().map(|size| format!("{prefix}{size}")));
        let shape = if shape.is_empty() { sizes } else { format!("<{sizes}>") };
        self.interface += &format!("{access} {}{shape}{layout};\n", self.concrete(ty, name));
    }

    pub(super) fn vector(&self) -> Vector {
        let (integer, floating) = (self.integer_base(), self.floating_base());
        self.pick(&[Base::Int, integer, integer, floating, floating, Base::Bool]).times(self.width())
    }

    pub(super) fn ty(&self) -> Ty {
        if self.one_in(4) { Ty::Vector(self.vector()) } else { self.pick(&self.palette) }
    }

    /// The declaration of `name` with a type's own name.
    pub(super) fn concrete(&self, ty: Ty, name: &str) -> String {
        match ty {
            Ty::Vector(vector) => format!("{vector} {name}"),
            Ty::Matrix(row) => format!("{row}x{} {name}", row.width),
            Ty::Array(number) => self.concrete(self.arrays[number].0, &format!("{name}[{}]", self.arrays[number].1)),
            Ty::Struct(number) => format!("S{number} {name}"),
        }
    }

    /// The declaration of `name` in the current procedure.
    pub(super) fn declaration(&self, ty: Ty, name: &str) -> String {
        if self.scope.generic == Some(ty) { format!("T {name}") } else { self.concrete(ty, name) }
    }

    /// Mostly the variable itself, else one of its parts.
    pub(super) fn part(&self, whole: &Variable) -> Variable {
        if self.one_in(2) { whole.clone() } else { self.pick(&self.parts(whole)) }
    }

    /// Mostly the variable or stream itself, else one of its fields.
    pub(super) fn field(&self, whole: &Variable) -> Variable {
        if self.one_in(2) { whole.clone() } else { self.pick(&self.fields(whole)) }
    }

    /// Mostly the variable itself, else some components of a vector.
    pub(super) fn masked(&self, whole: &Variable) -> Variable {
        let Some(ty) = whole.ty.vector() else { return whole.clone() };
        let mask: String = "xyzw".chars().take(ty.width.into()).filter(|_| self.one_in(2)).collect();
        if ty.width == 1 || mask.is_empty() || self.one_in(2) {
            return whole.clone();
        }
        Variable { path: format!("{}.{mask}", whole.path), ty: Ty::Vector(ty.base.times(mask.len() as u8)), ..*whole }
    }

    /// A visible variable, or a part of one, that is `wanted`.
    pub(super) fn variable(&self, wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let visible = self.scope.variables.iter().chain(&self.tables);
        self.choose(visible.flat_map(|whole| self.parts(whole)).filter(wanted))
    }
}
