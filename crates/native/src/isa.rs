//! The instruction sets that code can be made for.

use crate::executable::Executable;

/// The most lanes of 32 bits in a vector register.
pub(crate) const MAX_LANES: usize = 16;

/// A set of vector instructions. Only [`Self::available`] makes one, so this processor can run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(pub(crate) Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Avx512,
    Avx2,
    Neon,
}

impl InstructionSet {
    /// Those that this processor has, the best first. There are none if the system refuses executable memory.
    pub fn available() -> Vec<Self> {
        if !Executable::is_allowed() {
            return Vec::new();
        }
        [Isa::Avx512, Isa::Avx2, Isa::Neon].into_iter().filter(|isa| isa.is_available()).map(Self).collect()
    }

    /// The best one, on the systems on which code is made unasked.
    ///
    /// Apple's systems kill an app with the hardened runtime that runs such code without an entitlement, where others
    /// only refuse the memory. Code for Arm has only ever run on Linux.
    pub fn preferred() -> Option<Self> {
        let is_trusted =
            if cfg!(target_arch = "aarch64") { cfg!(target_os = "linux") } else { !cfg!(target_vendor = "apple") };
        if is_trusted { Self::available().first().copied() } else { None }
    }

    /// The name that its makers give it.
    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Avx512 => "AVX-512",
            Isa::Avx2 => "AVX2",
            Isa::Neon => "NEON",
        }
    }
}

impl Isa {
    #[cfg(target_arch = "x86_64")]
    fn is_available(self) -> bool {
        macro_rules! has {
            ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        match self {
            Self::Avx512 => Self::Avx2.is_available() && has!("avx512f"),
            Self::Avx2 => has!("avx2", "fma", "f16c", "bmi2", "popcnt"),
            Self::Neon => false,
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn is_available(self) -> bool {
        self == Self::Neon && cfg!(target_arch = "aarch64")
    }

    /// The lanes of 32 bits in a vector register.
    pub(crate) fn lanes(self) -> usize {
        match self {
            Self::Avx512 => 16,
            Self::Avx2 => 8,
            Self::Neon => 4,
        }
    }

    pub(crate) fn vector_bytes(self) -> usize {
        self.lanes() * size_of::<u32>()
    }

    /// The vector registers that can hold values. The last three are scratch registers.
    pub(crate) fn vector_registers(self) -> usize {
        match self {
            Self::Avx512 | Self::Neon => 29,
            Self::Avx2 => 13,
        }
    }

    /// The integer registers that can hold values.
    pub(crate) fn integer_registers(self) -> usize {
        match self {
            Self::Avx512 | Self::Avx2 => 12,
            Self::Neon => 24,
        }
    }

    /// The mask registers that can hold values. Where there are none, a mask is a vector whose lanes are all ones or
    /// zero.
    pub(crate) fn mask_registers(self) -> usize {
        match self {
            Self::Avx512 => 6,
            Self::Avx2 | Self::Neon => 0,
        }
    }

    pub(crate) fn has_mask_registers(self) -> bool {
        self.mask_registers() > 0
    }

    /// Whether a store of cells of this size can leave out some lanes.
    pub(crate) fn has_masked_stores(self, cell_bytes: u8) -> bool {
        match self {
            Self::Avx512 => true,
            Self::Avx2 => cell_bytes == 4,
            Self::Neon => false,
        }
    }

    /// The set for code that takes one position at a time. Wide registers would only slow its divisions down.
    pub(crate) fn for_one_lane(self) -> Self {
        match self {
            Self::Avx512 | Self::Avx2 => Self::Avx2,
            Self::Neon => Self::Neon,
        }
    }
}
