//! What a program says of its `extern` data, before it has any sizes.

use std::fmt;

use cgis_driver::target;
use cgis_ir::{Base, Codec, Program, Target};

/// One `extern` scalar or stream of a program. `Display` gives its declaration, such as `in float3 colour<W,H>`.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub(crate) program: &'a Program,
    pub(crate) name: &'a str,
    pub(crate) target: &'a Target,
}

/// The type of a scalar, or of a stream's elements. `Display` gives its name in CGiS.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type<'a>(&'a cgis_ir::Type, Option<cgis_ir::Format>);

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
    /// `double`, an `f64`.
    Double,
    /// `long`, an `i64`.
    Long,
    /// `ulong`, a `u64`.
    Ulong,
}

/// The narrow form in which a stream stores each number. A host passes that form in place of the [`Number`]'s own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// `unorm8`, a `u8` in which 255 stands for 1.
    Unorm8,
    /// `unorm16`, a `u16` in which 65535 stands for 1.
    Unorm16,
    /// `half`, the bits of an IEEE half-precision number in a `u16`.
    Half,
    /// `uint8`, a `u8`.
    Uint8,
    /// `uint16`, a `u16`.
    Uint16,
    /// `int8`, an `i8`.
    Int8,
    /// `int16`, an `i16`.
    Int16,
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
        target::declared_flow(self.program, self.target).reads()
    }

    /// Whether a host can read it.
    pub fn is_output(&self) -> bool {
        target::declared_flow(self.program, self.target).writes()
    }

    /// The type of the scalar, or of each element of the stream.
    pub fn ty(&self) -> Type<'a> {
        Type(target::ty(self.program, self.target), target::format(self.program, self.target))
    }

    /// A stream's sizes as they are written, such as `W`, `256` or `(N+1)`, the fastest-running first. A scalar has
    /// none. [`crate::Instance::shape`] gives their values.
    pub fn shape(&self) -> Vec<&'a str> {
        target::sizes(self.program, self.target).iter().map(|&size| self.program.sizes[size].name.as_str()).collect()
    }
}

impl<'a> Type<'a> {
    /// What a number, a vector, a matrix or an array of those is made of. A struct has [fields](Self::fields) instead.
    pub fn number(&self) -> Option<Number> {
        Some(match self.0.base()? {
            Base::Float => Number::Float,
            Base::Int => Number::Int,
            Base::Uint => Number::Uint,
            Base::Bool => Number::Bool,
            Base::Double => Number::Double,
            Base::Long => Number::Long,
            Base::Ulong => Number::Ulong,
        })
    }

    /// How those numbers are stored, if this is the type of a stream with a format.
    pub fn format(&self) -> Option<Format> {
        Some(match self.1? {
            cgis_ir::Format::Unorm8 => Format::Unorm8,
            cgis_ir::Format::Unorm16 => Format::Unorm16,
            cgis_ir::Format::Half => Format::Half,
            cgis_ir::Format::Uint8 => Format::Uint8,
            cgis_ir::Format::Uint16 => Format::Uint16,
            cgis_ir::Format::Int8 => Format::Int8,
            cgis_ir::Format::Int16 => Format::Int16,
        })
    }

    /// How its numbers or structs are arranged, the slowest axis first: `[3]` for a `float3`, `[9, 2, 2]` for nine
    /// `float2x2`s, and nothing for a `float` or a struct.
    pub fn shape(&self) -> Vec<usize> {
        self.0.axes().into_iter().map(|length| length as usize).collect()
    }

    /// The fields of a struct, or of each struct in an array, in order. Any other type has none.
    pub fn fields(&self) -> Vec<Field<'a>> {
        let mut offset = 0;
        let mut fields = Vec::new();
        for field in self.0.without_arrays().0.fields() {
            let ty = Type(&field.ty, None);
            fields.push(Field { name: &field.name, ty, offset });
            offset += ty.byte_len();
        }
        fields
    }

    /// The number of bytes in one value, as a host passes it.
    pub fn byte_len(&self) -> usize {
        Codec::new(self.0, self.1).bytes()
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
