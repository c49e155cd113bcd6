//! Arrays and matrices: their types, their indices, and the parts of a variable.

use cgis_ir::{Base, Vector};

use super::{Generator, Ty, Variable, list};

/// The most components of an array that a stream or a struct may hold. It keeps shaders quick to compile.
const MAX_COMPONENTS: u32 = 24;
/// The length of an array that is filled and copied by loops.
const LONG_ARRAY: u32 = 70;

impl Generator {
    /// A matrix, or an array of some type of the palette.
    pub(super) fn indexable(&mut self) -> Ty {
        let element = self.ty();
        let most = (MAX_COMPONENTS / self.components(element)).min(7);
        if most == 0 || self.one_in(4) {
            return Ty::Matrix(self.floating_base().times(self.pick(&[2, 2, 3, 4])));
        }
        self.array_of(element, self.between(1, most as i32) as u32)
    }

    /// An array that only a local can afford.
    pub(super) fn long_array(&mut self) -> Ty {
        self.array_of(Ty::Vector(self.vector()), LONG_ARRAY)
    }

    fn array_of(&mut self, element: Ty, length: u32) -> Ty {
        let known = self.arrays.iter().position(|&array| array == (element, length));
        Ty::Array(known.unwrap_or_else(|| {
            self.arrays.push((element, length));
            self.arrays.len() - 1
        }))
    }

    fn components(&self, ty: Ty) -> u32 {
        match ty {
            Ty::Vector(vector) => vector.width.into(),
            Ty::Matrix(row) => u32::from(row.width * row.width),
            Ty::Array(number) => self.components(self.arrays[number].0) * self.arrays[number].1,
            Ty::Struct(number) => self.structs[number].iter().map(|&field| self.components(field)).sum(),
        }
    }

    /// The type and the number of an array's elements, or of a matrix's rows.
    pub(super) fn items(&self, ty: Ty) -> Option<(Ty, u32)> {
        match ty {
            Ty::Matrix(row) => Some((Ty::Vector(row), row.width.into())),
            Ty::Array(number) => Some(self.arrays[number]),
            Ty::Vector(_) | Ty::Struct(_) => None,
        }
    }

    /// The vector that an array, or an array of arrays, is made of.
    pub(super) fn filling(&self, ty: Ty) -> Option<Vector> {
        if let Ty::Array(number) = ty { self.filling(self.arrays[number].0) } else { ty.vector() }
    }

    /// An index, which is often a loop's counter. Only one that is no constant may be outside.
    fn index(&self, length: u32) -> String {
        let is_integer = |it: &&Variable| it.ty.vector().is_some_and(|ty| ty.width == 1 && ty.base.is_integer());
        let recent = self.scope.variables.iter().rev().filter(is_integer).take(self.pick(&[1, 1, 9]));
        match (self.choose(recent), self.between(0, 5)) {
            (Some(it), 0 | 1) => it.path.clone(),
            (Some(it), 2) => format!("{} % {length:#x}", it.path),
            (Some(it), 3) => format!("({} & 0x7) - {}", it.path, self.between(0, 1)),
            _ => self.between(0, length as i32 - 1).to_string(),
        }
    }

    /// A variable and its parts at every depth, with one index for each array, matrix, and some vectors.
    pub(super) fn parts(&self, whole: &Variable) -> Vec<Variable> {
        let indexed = |ty, length| Variable { path: format!("{}[{}]", whole.path, self.index(length)), ty, ..*whole };
        let inner = match (whole.ty, self.items(whole.ty)) {
            (_, Some((item, length))) => vec![indexed(item, length)],
            (Ty::Vector(vector), _) if vector.width > 1 && self.has_arrays && self.one_in(4) => {
                vec![indexed(Ty::Vector(vector.base.times(1)), vector.width.into())]
            }
            _ => self.own_fields(whole),
        };
        [whole.clone()].into_iter().chain(inner.iter().flat_map(|part| self.parts(part))).collect()
    }

    /// A variable and its fields at every depth, without indices. These are what a stream can be split into.
    pub(super) fn fields(&self, whole: &Variable) -> Vec<Variable> {
        [whole.clone()].into_iter().chain(self.own_fields(whole).iter().flat_map(|field| self.fields(field))).collect()
    }

    /// All vectors in a variable.
    pub(super) fn leaves(&self, whole: &Variable) -> Vec<Variable> {
        let inner = match self.items(whole.ty) {
            Some((ty, length)) => {
                (0..length).map(|at| Variable { path: format!("{}[{at}]", whole.path), ty, ..*whole }).collect()
            }
            None if whole.ty.vector().is_some() => return vec![whole.clone()],
            None => self.own_fields(whole),
        };
        inner.iter().flat_map(|part| self.leaves(part)).collect()
    }

    pub(super) fn own_fields(&self, whole: &Variable) -> Vec<Variable> {
        let fields = if let Ty::Struct(number) = whole.ty { &self.structs[number][..] } else { &[] };
        let field = |(number, &ty)| Variable { path: format!("{}.m{number}", whole.path), ty, ..*whole };
        fields.iter().enumerate().map(field).collect()
    }

    /// An exact vector that is computed from matrices, if one with such rows is visible.
    pub(super) fn with_matrices(&mut self, row: Vector, depth: u32) -> Option<String> {
        let [m, n] = [(); 2].map(|()| self.variable(|it| it.ty == Ty::Matrix(row)).map(|it| it.path));
        let (m, n, index) = (m?, n?, self.index(row.width.into()));
        Some(match self.between(0, 5) {
            0 => format!("({m} \\ {})", self.exact(row, depth)),
            1 => format!("({} \\ {m})", self.exact(row, depth)),
            2 => format!("({m} \\ {n})[{index}]"),
            3 => format!("(-{m} {} {n})[{index}]", self.pick(&["+", "-"])),
            4 => format!("({m} * {})[{index}]", self.exact(Base::Float.times(1), depth)),
            _ => {
                let rows = list((0..row.width).map(|_| self.exact(row, 0)).collect::<Vec<_>>());
                format!("({row}x{}({rows}) - {m} / 2)[{index}]", row.width)
            }
        })
    }
}
