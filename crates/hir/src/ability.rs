//! What the GPUs of 2007 cannot do.

use cgis_ir::Profile;

/// Something in a kernel that not every GPU of 2007 can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ability {
    Loops,
    BitOperations,
    Writebacks,
}

impl Ability {
    /// Whether kernels for `profile` can use it.
    pub(crate) const fn is_in(self, profile: Profile) -> bool {
        !matches!(
            (profile, self),
            (Profile::Nv30, _)
                | (Profile::Nv40, Self::BitOperations)
                | (Profile::Nv40 | Profile::G80, Self::Writebacks)
        )
    }

    /// Its name in a sentence.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Loops => "loops",
            Self::BitOperations => "bit operations",
            Self::Writebacks => "writebacks",
        }
    }
}
