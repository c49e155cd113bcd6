//! What the GPUs of 2007 cannot do.

use cgis_ir::{Profile, Type};

/// Something in a program that not every GPU of 2007 can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Capability {
    Loops,
    BitOperations,
    Writebacks,
    Arrays,
    Matrices,
    Types64,
    Formats,
    Sorting,
    Steps,
}

impl Capability {
    /// What values of `ty` need, leaving aside what the fields of a struct do.
    pub(crate) fn for_type(ty: &Type) -> Option<Self> {
        match ty {
            Type::Vector(vector) => vector.base.is_64_bit().then_some(Self::Types64),
            Type::Matrix(_) => Some(Self::Matrices),
            Type::Array(_) => Some(Self::Arrays),
            Type::Struct(_) => None,
        }
    }

    /// Whether only kernels need it. In CONTROL, loops and operators are the host's work.
    pub(crate) const fn is_of_kernels(self) -> bool {
        matches!(self, Self::Loops | Self::BitOperations | Self::Writebacks)
    }

    /// Whether kernels for `profile` can use it.
    pub(crate) const fn is_in(self, profile: Profile) -> bool {
        !matches!(
            (profile, self),
            (Profile::Nv30, _)
                | (Profile::Nv40, Self::BitOperations)
                | (
                    Profile::Nv40 | Profile::G80,
                    Self::Writebacks
                        | Self::Arrays
                        | Self::Matrices
                        | Self::Types64
                        | Self::Formats
                        | Self::Sorting
                        | Self::Steps
                )
        )
    }

    /// Its name in a sentence.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Loops => "loops",
            Self::BitOperations => "bit operations",
            Self::Writebacks => "writebacks",
            Self::Arrays => "arrays",
            Self::Matrices => "matrix types",
            Self::Types64 => "64-bit types",
            Self::Formats => "formats",
            Self::Sorting => "means of sorting",
            Self::Steps => "procedures of steps",
        }
    }
}
