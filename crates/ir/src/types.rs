//! The types of values.
//!
//! Wherever a value is stored as plain data, it is a run of 32-bit *words*: one for each component, fields in order,
//! with no padding. A `bool` is 0 or 1.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Name;

/// The type of one component. Number types are in the order in which operands meet: the later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Base {
    Uint,
    Int,
    Float,
    Bool,
}

impl Base {
    /// Every base type.
    pub const ALL: [Self; 4] = [Self::Float, Self::Int, Self::Uint, Self::Bool];

    /// The type's name in the source.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Uint => "uint",
            Self::Int => "int",
            Self::Float => "float",
            Self::Bool => "bool",
        }
    }

    /// Whether this is `int` or `uint`.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Int)
    }

    /// Whether this is anything but `bool`.
    pub const fn is_number(self) -> bool {
        !matches!(self, Self::Bool)
    }

    /// The size of one component in memory.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Uint | Self::Int | Self::Float | Self::Bool => 4,
        }
    }

    /// The vector of `width` such components.
    pub const fn times(self, width: u8) -> Vector {
        Vector { base: self, width }
    }
}

/// A built-in type: one to four components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Vector {
    pub base: Base,
    pub width: u8,
}

impl Vector {
    pub const BOOL: Self = Base::Bool.times(1);
    pub const FLOAT: Self = Base::Float.times(1);
    pub const INT: Self = Base::Int.times(1);
    pub const UINT: Self = Base::Uint.times(1);

    /// The size of a value in memory.
    pub const fn bytes(self) -> u32 {
        self.base.bytes() * self.width as u32
    }

    /// The type that `name`, such as `float3`, stands for.
    pub fn from_name(name: &str) -> Option<Self> {
        Base::ALL.into_iter().find_map(|base| match name.strip_prefix(base.name())?.as_bytes() {
            [] => Some(base.times(1)),
            [digit @ b'2'..=b'4'] => Some(base.times(digit - b'0')),
            _ => None,
        })
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.base.name())?;
        if self.width > 1 { write!(f, "{}", self.width) } else { Ok(()) }
    }
}

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Vector(Vector),
    Struct(Arc<Struct>),
}

/// A struct type. Its name is unique in a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Struct {
    pub name: Name,
    pub fields: Vec<Field>,
    /// The number of words in all fields.
    words: u32,
}

impl Struct {
    /// The struct of these fields.
    pub fn new(name: Name, fields: Vec<Field>) -> Self {
        Self { name, words: fields.iter().map(|field| field.ty.words()).sum(), fields }
    }
}

/// One field of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: Name,
    pub ty: Type,
}

/// Field numbers that lead from a struct to a value inside it. The empty path is the whole value.
pub type FieldPath = Vec<u32>;

/// A vector inside a type, or the type itself if it is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub path: FieldPath,
    pub ty: Vector,
    /// The number of words before it.
    pub offset: u32,
}

impl Type {
    /// This type, if it is built in.
    pub fn as_vector(&self) -> Option<Vector> {
        match self {
            Self::Vector(vector) => Some(*vector),
            Self::Struct(_) => None,
        }
    }

    /// The fields of a struct; a vector has none.
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Vector(_) => &[],
            Self::Struct(definition) => &definition.fields,
        }
    }

    /// The number of words in a value.
    pub fn words(&self) -> u32 {
        match self {
            Self::Vector(vector) => vector.width.into(),
            Self::Struct(definition) => definition.words,
        }
    }

    /// The type at the end of `path`.
    pub fn at(&self, path: &[u32]) -> &Self {
        path.iter().fold(self, |ty, &index| &ty.fields()[index as usize].ty)
    }

    /// The words that the value at the end of `path` takes up.
    pub fn words_at(&self, path: &[u32]) -> Range<usize> {
        let (mut ty, mut start) = (self, 0);
        for &index in path {
            let (before, rest) = ty.fields().split_at(index as usize);
            start += before.iter().map(|field| field.ty.words() as usize).sum::<usize>();
            ty = &rest[0].ty;
        }
        start..start + ty.words() as usize
    }

    /// `root` followed by the names along `path`, as in `Points.position`.
    pub fn path_name(&self, root: &str, path: &[u32]) -> String {
        let (mut ty, mut name) = (self, root.to_owned());
        for &index in path {
            let field = &ty.fields()[index as usize];
            name.push('.');
            name.push_str(&field.name);
            ty = &field.ty;
        }
        name
    }

    /// The type of each word of a value.
    pub fn bases(&self) -> Vec<Base> {
        self.leaves().iter().flat_map(|leaf| std::iter::repeat_n(leaf.ty.base, leaf.ty.width.into())).collect()
    }

    /// All vectors in this type, in storage order.
    pub fn leaves(&self) -> Vec<Leaf> {
        fn collect(ty: &Type, path: &mut FieldPath, leaves: &mut Vec<Leaf>) {
            if let Type::Vector(vector) = ty {
                let offset = leaves.last().map_or(0, |last| last.offset + u32::from(last.ty.width));
                leaves.push(Leaf { path: path.clone(), ty: *vector, offset });
            }
            for (index, field) in (0..).zip(ty.fields()) {
                path.push(index);
                collect(&field.ty, path, leaves);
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

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(vector) => vector.fmt(f),
            Self::Struct(definition) => f.write_str(&definition.name),
        }
    }
}

/// A value of a built-in type. Words past its width are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constant {
    pub ty: Vector,
    bits: [u32; 4],
}

impl Constant {
    /// The value whose component `i` is `component(i)`.
    pub fn from_fn(ty: Vector, mut component: impl FnMut(usize) -> u32) -> Self {
        Self { ty, bits: std::array::from_fn(|i| if i < ty.width.into() { component(i) } else { 0 }) }
    }

    /// An `int`.
    pub fn int(value: i32) -> Self {
        Self::from_fn(Vector::INT, |_| value.cast_unsigned())
    }

    /// A `uint`.
    pub fn uint(value: u32) -> Self {
        Self::from_fn(Vector::UINT, |_| value)
    }

    /// A `float`.
    pub fn float(value: f32) -> Self {
        Self::from_fn(Vector::FLOAT, |_| value.to_bits())
    }

    /// A `bool`.
    pub fn bool(value: bool) -> Self {
        Self::from_fn(Vector::BOOL, |_| value.into())
    }

    /// One word for each component.
    pub fn words(&self) -> &[u32] {
        &self.bits[..self.ty.width.into()]
    }
}

/// Writes the value as CGiS source would, except that a `uint` is decimal.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let components = self.words().iter().map(|&word| match self.ty.base {
            Base::Uint => word.to_string(),
            Base::Int => word.cast_signed().to_string(),
            Base::Float => format!("{:?}", f32::from_bits(word)),
            Base::Bool => (word != 0).to_string(),
        });
        let text = components.collect::<Vec<_>>().join(", ");
        if self.ty.width == 1 { f.write_str(&text) } else { write!(f, "[{text}]") }
    }
}
