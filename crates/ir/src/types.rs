//! The types of values.
//!
//! A value is a list of *components*, each one number or `bool`: fields in order, an array element by element, and a
//! matrix row by row. Code that computes holds one [`crate::Bits`] for each. [`crate::Encoding`] says how they lie in
//! memory.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Base, Name, Vector};

/// The most components of a value with an array in it.
pub const MAX_ARRAY_COMPONENTS: u32 = 4096;

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Vector(Vector),
    /// Its items are its rows: as many vectors of `float`s or `double`s as each is wide.
    Matrix(Arc<Items>),
    Array(Arc<Items>),
    Struct(Arc<Struct>),
}

/// The elements of an array, or the rows of a matrix.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Items {
    pub ty: Type,
    pub length: u32,
}

/// A struct type. A program may have one of the same name as the library.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Struct {
    pub name: Name,
    pub fields: Vec<Field>,
    /// These three sum up the fields, so that a nest of structs is not walked again and again.
    components: u32,
    bytes: u32,
    has_array: bool,
}

impl Struct {
    /// The struct of these fields.
    pub fn new(name: Name, fields: Vec<Field>) -> Self {
        let sum = |size: fn(&Type) -> u32| fields.iter().map(|field| size(&field.ty)).fold(0, u32::saturating_add);
        let has_array = fields.iter().any(|field| field.ty.has_array());
        Self { name, components: sum(Type::components), bytes: sum(Type::bytes), has_array, fields }
    }
}

/// One field of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: Name,
    pub ty: Type,
}

/// The numbers of the *parts* that lead from a value to one inside it: fields of structs, elements of arrays and rows
/// of matrices. The empty path is the whole value.
pub type FieldPath = Vec<u32>;

/// A vector inside a type, or the type itself if it is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub path: FieldPath,
    pub ty: Vector,
    /// The number of components before it.
    pub offset: u32,
}

impl Type {
    /// The array of `length` such elements.
    pub fn array(element: Self, length: u32) -> Self {
        Self::Array(Arc::new(Items { ty: element, length }))
    }

    /// The square matrix with such rows.
    pub fn matrix(row: Vector) -> Self {
        Self::Matrix(Arc::new(Items { ty: row.into(), length: row.width.into() }))
    }

    /// The vector or matrix type that `name`, such as `float3` or `double2x2`, stands for.
    pub fn from_name(name: &str) -> Option<Self> {
        let Some((row, rows)) = name.split_once('x') else { return Vector::from_name(name).map(Self::Vector) };
        let row = Vector::from_name(row)?;
        (row.base.is_floating() && row.width > 1 && rows == row.width.to_string()).then(|| Self::matrix(row))
    }

    /// This type, if it is a number, a `bool` or a vector.
    pub fn as_vector(&self) -> Option<Vector> {
        match self {
            Self::Vector(vector) => Some(*vector),
            Self::Matrix(_) | Self::Array(_) | Self::Struct(_) => None,
        }
    }

    /// The type of a row, if this is a matrix.
    pub fn matrix_row(&self) -> Option<Vector> {
        match self {
            Self::Matrix(rows) => rows.ty.as_vector(),
            Self::Vector(_) | Self::Array(_) | Self::Struct(_) => None,
        }
    }

    /// The elements of an array, or the rows of a matrix.
    pub fn items(&self) -> Option<&Items> {
        match self {
            Self::Matrix(items) | Self::Array(items) => Some(items),
            Self::Vector(_) | Self::Struct(_) => None,
        }
    }

    /// The type of all its components, unless there is a struct in it.
    pub fn base(&self) -> Option<Base> {
        match self {
            Self::Vector(vector) => Some(vector.base),
            Self::Matrix(items) | Self::Array(items) => items.ty.base(),
            Self::Struct(_) => None,
        }
    }

    /// The axes that NumPy gives a value, the slowest first: `[9, 3]` for nine `float3`s. A struct adds none.
    pub fn axes(&self) -> Vec<u32> {
        match self {
            Self::Vector(vector) if vector.width > 1 => vec![vector.width.into()],
            Self::Matrix(items) | Self::Array(items) => [vec![items.length], items.ty.axes()].concat(),
            Self::Vector(_) | Self::Struct(_) => Vec::new(),
        }
    }

    /// Whether it is an array, or has one in it. A matrix is none.
    pub fn has_array(&self) -> bool {
        match self {
            Self::Vector(_) | Self::Matrix(_) => false,
            Self::Array(_) => true,
            Self::Struct(definition) => definition.has_array,
        }
    }

    /// The fields of a struct; other types have none.
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Vector(_) | Self::Matrix(_) | Self::Array(_) => &[],
            Self::Struct(definition) => &definition.fields,
        }
    }

    /// The paths of the values that are left once all structs are taken apart. An array or a matrix stays whole.
    pub fn members(&self) -> Vec<FieldPath> {
        let Self::Struct(definition) = self else { return vec![FieldPath::new()] };
        let within = |(number, field): (u32, &Field)| {
            field.ty.members().into_iter().map(move |rest| [vec![number], rest].concat())
        };
        (0..).zip(&definition.fields).flat_map(within).collect()
    }

    /// The number of its fields, elements or rows. A vector has no parts.
    pub fn parts(&self) -> u32 {
        self.items().map_or(self.fields().len() as u32, |items| items.length)
    }

    /// The type of one field, element or row.
    pub fn part(&self, number: u32) -> &Self {
        match self.items() {
            Some(items) => &items.ty,
            None => &self.fields()[number as usize].ty,
        }
    }

    /// How many indices are inside it: its elements, its rows, or the components of a vector.
    pub fn indices(&self) -> u32 {
        self.as_vector().map_or(self.parts(), |vector| vector.width.into())
    }

    /// Where a part, or a component of a vector, starts among the components, and its type.
    pub fn step(&self, number: u32) -> (usize, Self) {
        match self.as_vector() {
            Some(vector) => (number as usize, vector.base.times(1).into()),
            None => (self.components_at(&[number]).start, self.part(number).clone()),
        }
    }

    /// The number of components in a value, or `u32::MAX` if there are more.
    pub fn components(&self) -> u32 {
        match self {
            Self::Vector(vector) => vector.width.into(),
            Self::Matrix(items) | Self::Array(items) => items.ty.components().saturating_mul(items.length),
            Self::Struct(definition) => definition.components,
        }
    }

    /// The size of a value as a host has it, with no padding, unless a stream has a format.
    pub fn bytes(&self) -> u32 {
        match self {
            Self::Vector(vector) => vector.bytes(),
            Self::Matrix(items) | Self::Array(items) => items.ty.bytes().saturating_mul(items.length),
            Self::Struct(definition) => definition.bytes,
        }
    }

    /// The type at the end of `path`.
    pub fn at(&self, path: &[u32]) -> &Self {
        path.iter().fold(self, |ty, &number| ty.part(number))
    }

    /// The components that the value at the end of `path` takes up.
    pub fn components_at(&self, path: &[u32]) -> Range<usize> {
        let mut ty = self;
        let mut start = 0;
        for &number in path {
            start += match ty.items() {
                Some(items) => number * items.ty.components(),
                None => ty.fields()[..number as usize].iter().map(|field| field.ty.components()).sum(),
            };
            ty = ty.part(number);
        }
        start as usize..(start + ty.components()) as usize
    }

    /// `root` followed by the names and indices along `path`, as in `Points.corners[2]`.
    pub fn path_name(&self, root: &str, path: &[u32]) -> String {
        let mut ty = self;
        let mut name = root.to_owned();
        for &number in path {
            name += &match ty.items() {
                Some(_) => format!("[{number}]"),
                None => format!(".{}", ty.fields()[number as usize].name),
            };
            ty = ty.part(number);
        }
        name
    }

    /// The declaration of `name` with this type, as in `float weights[3][5]`.
    pub fn declaration(&self, name: &str) -> String {
        let (element, lengths) = self.without_arrays();
        format!("{element} {name}{lengths}")
    }

    /// The type that is left without the arrays around it, and their lengths as in `[3][5]`.
    pub fn without_arrays(&self) -> (&Self, String) {
        let mut ty = self;
        let mut lengths = String::new();
        while let Self::Array(items) = ty {
            lengths += &format!("[{}]", items.length);
            ty = &items.ty;
        }
        (ty, lengths)
    }

    /// The type of each component of a value.
    pub fn bases(&self) -> Vec<Base> {
        self.leaves().iter().flat_map(|leaf| std::iter::repeat_n(leaf.ty.base, leaf.ty.width.into())).collect()
    }

    /// The path of the vector that a component lies in, and its place there.
    pub fn leaf_of(&self, mut component: u32) -> (FieldPath, u32) {
        let mut ty = self;
        let mut path = Vec::new();
        while ty.as_vector().is_none() {
            let mut number = ty.items().map_or(0, |items| component / items.ty.components());
            component -= number * ty.part(number).components();
            while component >= ty.part(number).components() {
                component -= ty.part(number).components();
                number += 1;
            }
            path.push(number);
            ty = ty.part(number);
        }
        (path, component)
    }

    /// All vectors in this type, in storage order.
    pub fn leaves(&self) -> Vec<Leaf> {
        fn collect(ty: &Type, path: &mut FieldPath, leaves: &mut Vec<Leaf>) {
            if let Type::Vector(vector) = ty {
                let offset = leaves.last().map_or(0, |last| last.offset + u32::from(last.ty.width));
                leaves.push(Leaf { path: path.clone(), ty: *vector, offset });
            }
            for number in 0..ty.parts() {
                path.push(number);
                collect(ty.part(number), path, leaves);
                path.pop();
            }
        }
        let mut leaves = Vec::new();
        collect(self, &mut Vec::new(), &mut leaves);
        leaves
    }
}

impl From<Vector> for Type {
    fn from(vector: Vector) -> Self {
        Self::Vector(vector)
    }
}

/// Writes an array as in `float[3][5]`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(vector) => vector.fmt(f),
            Self::Matrix(rows) => write!(f, "{}x{}", rows.ty, rows.length),
            Self::Array(_) => {
                let (element, lengths) = self.without_arrays();
                write!(f, "{element}{lengths}")
            }
            Self::Struct(definition) => f.write_str(&definition.name),
        }
    }
}
