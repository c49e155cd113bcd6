//! Values and streams as a debugger shows them.

use std::fmt;

use cgis_driver::value::abridged;
use cgis_ir::{Constant, StreamView, Type, shape};

use super::data::spell;

/// The most characters of a value with an array in it. Its parts show the rest.
const MAX_ARRAY_WIDTH: usize = 200;

/// A name with what it stands for.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub content: Content,
}

/// What a name or an expression stands for.
#[derive(Clone, Debug)]
pub enum Content {
    Value(Constant),
    Stream(Elements),
}

/// A stream, whose elements are read on demand.
#[derive(Clone, Debug)]
pub struct Elements {
    /// The global's, which a parameter's need not be.
    pub(super) name: String,
    pub(super) ty: Type,
    pub(super) shape: Vec<u32>,
    pub(super) view: StreamView,
}

impl Elements {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.shape.iter().map(|&size| size as usize).product()
    }

    /// The position of the element with this number, as an index.
    pub fn position(&self, number: usize) -> String {
        spell(&shape::position(number as u64, &self.shape))
    }

    fn sizes(&self) -> String {
        self.shape.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
    }
}

impl Content {
    /// Its type, as the source spells it.
    pub fn type_name(&self) -> String {
        match self {
            Self::Value(value) => value.ty.to_string(),
            Self::Stream(stream) => format!("{}<{}>", stream.ty, stream.sizes()),
        }
    }

    /// How many parts it has that go by number: the elements of a stream or an array, or the rows of a matrix.
    pub fn indexed(&self) -> Option<usize> {
        match self {
            Self::Value(value) => value.ty.items().map(|items| items.length as usize),
            Self::Stream(stream) => Some(stream.count()),
        }
    }

    /// The components of a vector, the rows of a matrix, the elements of an array, or the fields of a struct.
    pub fn parts(&self) -> Vec<Variable> {
        let Self::Value(value) = self else { return Vec::new() };
        let part = |name, value| Variable { name, content: Self::Value(value) };
        match &value.ty {
            Type::Vector(vector) if vector.width == 1 => Vec::new(),
            Type::Vector(vector) => {
                let components = "xyzw".chars().zip(value.components());
                components.map(|(name, &bits)| part(name.into(), Constant::single(vector.base, bits))).collect()
            }
            Type::Matrix(items) | Type::Array(items) => {
                (0..items.length).map(|index| part(format!("[{index}]"), value.part(index))).collect()
            }
            Type::Struct(definition) => {
                let fields = (0..).zip(&definition.fields);
                fields.map(|(index, field)| part(field.name.to_string(), value.part(index))).collect()
            }
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => f.write_str(&abridged(value, MAX_ARRAY_WIDTH)),
            Self::Stream(stream) => write!(f, "{}<{}>", stream.name, stream.sizes()),
        }
    }
}
