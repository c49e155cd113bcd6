//! Values and streams as a debugger shows them.

use std::fmt;

use cgis_driver::value::Value;
use cgis_ir::{StreamView, Type};

/// A name with what it stands for.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub content: Content,
}

/// What a name or an expression stands for.
#[derive(Clone, Debug)]
pub enum Content {
    Value(Value),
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

    /// The components of a vector, or the fields of a struct.
    pub fn parts(&self) -> Vec<Variable> {
        let Self::Value(Value { ty, words }) = self else { return Vec::new() };
        let part =
            |name, ty, words: &[u32]| Variable { name, content: Self::Value(Value { ty, words: words.to_vec() }) };
        match ty.as_vector() {
            Some(vector) if vector.width == 1 => Vec::new(),
            Some(vector) => "xyzw"
                .chars()
                .zip(words)
                .map(|(name, &it)| part(name.into(), vector.base.times(1).into(), &[it]))
                .collect(),
            None => {
                let fields = (0..).zip(ty.fields());
                fields
                    .map(|(index, it)| part(it.name.to_string(), it.ty.clone(), &words[ty.words_at(&[index])]))
                    .collect()
            }
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Stream(stream) => write!(f, "{}<{}>", stream.name, stream.sizes()),
        }
    }
}
