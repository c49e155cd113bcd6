//! Numbers, `bool`s and vectors of them, of which all other types are made.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One component. That of a 32-bit type has zeros above, whatever its sign, and a `bool` is 0 or 1.
pub type Bits = u64;

/// The type of one component. Number types are in the order in which operands meet: the later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Base {
    Uint,
    Int,
    Ulong,
    Long,
    Float,
    Double,
    Bool,
}

impl Base {
    /// Every base type.
    pub const ALL: [Self; 7] = [Self::Float, Self::Int, Self::Uint, Self::Bool, Self::Double, Self::Long, Self::Ulong];

    /// The type's name in the source.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Uint => "uint",
            Self::Int => "int",
            Self::Ulong => "ulong",
            Self::Long => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::Bool => "bool",
        }
    }

    /// Whether this is `int`, `uint`, `long` or `ulong`.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Int | Self::Ulong | Self::Long)
    }

    /// Whether this is `int` or `long`.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Self::Int | Self::Long)
    }

    /// Whether this is `float` or `double`.
    pub const fn is_floating(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// Whether this is anything but `bool`.
    pub const fn is_number(self) -> bool {
        !matches!(self, Self::Bool)
    }

    /// Whether this is `double`, `long` or `ulong`.
    pub const fn is_64_bit(self) -> bool {
        matches!(self, Self::Ulong | Self::Long | Self::Double)
    }

    /// The size of one component in memory, unless a stream has a format.
    pub const fn bytes(self) -> u32 {
        if self.is_64_bit() { 8 } else { 4 }
    }

    /// The same in bits.
    pub const fn bit_width(self) -> u32 {
        self.bytes() * u8::BITS
    }

    /// The unsigned integer type of the same size.
    pub const fn unsigned(self) -> Self {
        if self.is_64_bit() { Self::Ulong } else { Self::Uint }
    }

    /// The signed integer type of the same size.
    pub const fn signed(self) -> Self {
        if self.is_64_bit() { Self::Long } else { Self::Int }
    }

    /// The floating type of the same size.
    pub const fn floating(self) -> Self {
        if self.is_64_bit() { Self::Double } else { Self::Float }
    }

    /// The low bits of `bits`, as many as this type has.
    pub const fn truncate(self, bits: Bits) -> Bits {
        if self.is_64_bit() { bits } else { bits as u32 as Bits }
    }

    /// The number that a component of an integer type or `bool` stands for.
    pub const fn integer(self, bits: Bits) -> i128 {
        match self {
            Self::Int => bits as i32 as i128,
            Self::Long => bits as i64 as i128,
            Self::Uint | Self::Ulong | Self::Float | Self::Double | Self::Bool => bits as i128,
        }
    }

    /// The least and the greatest that [`Self::integer`] gives.
    pub fn integer_bounds(self) -> (i128, i128) {
        match self {
            Self::Int => (i32::MIN.into(), i32::MAX.into()),
            Self::Uint | Self::Float => (0, u32::MAX.into()),
            Self::Long => (i64::MIN.into(), i64::MAX.into()),
            Self::Ulong | Self::Double => (0, u64::MAX.into()),
            Self::Bool => (0, 1),
        }
    }

    /// The `double` nearest to a component of any type.
    pub const fn real(self, bits: Bits) -> f64 {
        match self {
            Self::Float => f32::from_bits(bits as u32) as f64,
            Self::Double => f64::from_bits(bits),
            Self::Uint | Self::Int | Self::Ulong | Self::Long | Self::Bool => self.integer(bits) as f64,
        }
    }

    /// A component as CGiS source would write it, except that an unsigned integer is decimal.
    pub fn spell(self, bits: Bits) -> String {
        match self {
            Self::Uint | Self::Int | Self::Ulong | Self::Long => self.integer(bits).to_string(),
            Self::Float => format!("{:?}", f32::from_bits(bits as u32)),
            Self::Double => format!("{:?}", f64::from_bits(bits)),
            Self::Bool => (bits != 0).to_string(),
        }
    }

    /// The vector of `width` such components.
    pub const fn times(self, width: u8) -> Vector {
        Vector { base: self, width }
    }
}

/// A number, a `bool` or a vector: one to four components.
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

    /// The size of a value in memory, unless a stream has a format.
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
