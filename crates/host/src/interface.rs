//! What a program says of its `extern` data, before it has any sizes.

use std::fmt;

use cgis_driver::target;
use cgis_ir::{Base, Program, Target};

/// One `extern` scalar or stream of a program. `Display` gives its declaration, such as `in float3 colour<W,H>`.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub(crate) program: &'a Program,
    pub(crate) name: &'a str,
    pub(crate) target: &'a Target,
}

/// The type of a scalar, or of a stream's elements. `Display` gives its name in CGiS.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type<'a>(&'a cgis_ir::Type);

/// A kind of number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Number {
    /// `float`, an `f32`.
    Float,
    /// `int`, an `i32`.
    Int,
    /// `uint`, a `u32`.
    Uint,
    /// `bool`, stored as a `u32`.
    Bool,
}

/// One field of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field<'a> {
    /// Its name in the struct.
    pub name: &'a str,
    /// Its type.
    pub ty: Type<'a>,
    /// The bytes before it in the struct.
    pub offset: usize,
}

impl<'a> Data<'a> {
    /// The name by which an instance sets or reads it.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Whether a host can set it.
    pub fn is_input(&self) -> bool {
        target::access(self.program, self.target).flow().reads()
    }

    /// Whether a host can read it.
    pub fn is_output(&self) -> bool {
        target::access(self.program, self.target).flow().writes()
    }

    /// The type of the scalar, or of each element of the stream.
    pub fn ty(&self) -> Type<'a> {
        Type(target::ty(self.program, self.target))
    }

    /// A stream's sizes as they are written, such as `W`, `256` or `(N+1)`, the fastest-running first. A scalar has
    /// none. [`crate::Instance::shape`] gives their values.
    pub fn shape(&self) -> Vec<&'a str> {
        target::sizes(self.program, self.target).iter().map(|&size| self.program.sizes[size].name.as_str()).collect()
    }
}

impl<'a> Type<'a> {
    /// What a number or a vector is made of. A struct has [fields](Self::fields) instead.
    pub fn number(&self) -> Option<Number> {
        Some(match self.0.as_vector()?.base {
            Base::Float => Number::Float,
            Base::Int => Number::Int,
            Base::Uint => Number::Uint,
            Base::Bool => Number::Bool,
        })
    }

    /// How those numbers are arranged: `[3]` for a `float3`, and nothing for a `float` or a struct.
    pub fn shape(&self) -> Vec<usize> {
        match self.0.as_vector() {
            Some(vector) if vector.width > 1 => vec![vector.width.into()],
            Some(_) | None => Vec::new(),
        }
    }

    /// The fields of a struct, in order. Any other type has none.
    pub fn fields(&self) -> Vec<Field<'a>> {
        let mut offset = 0;
        let mut fields = Vec::new();
        for field in self.0.fields() {
            let ty = Type(&field.ty);
            fields.push(Field { name: &field.name, ty, offset });
            offset += ty.byte_len();
        }
        fields
    }

    /// The number of bytes in one value, as a host passes it.
    pub fn byte_len(&self) -> usize {
        self.0.words() as usize * size_of::<u32>()
    }
}

impl fmt::Display for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&target::spelled_declaration(self.program, self.target))
    }
}

impl fmt::Debug for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.0, f)
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
