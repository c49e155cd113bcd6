//! The targets that a program can be checked for and hinted for.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A target, as `--profile` and the prefix of a hint name it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Profile {
    #[default]
    Wgpu,
    Cpu,
    Nv30,
    Nv40,
    G80,
    Cuda,
    Sse,
    AltiVec,
}

impl Profile {
    /// The profiles that a program can be checked and packed for.
    pub const CHECKABLE: [Self; 5] = [Self::Wgpu, Self::Cpu, Self::Nv30, Self::Nv40, Self::G80];

    /// The profiles that can be the prefix of a hint.
    pub const ALL: [Self; 8] =
        [Self::Wgpu, Self::Cpu, Self::Nv30, Self::Nv40, Self::G80, Self::Cuda, Self::Sse, Self::AltiVec];

    /// The usual spelling.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Wgpu => "wgpu",
            Self::Cpu => "cpu",
            Self::Nv30 => "NV30",
            Self::Nv40 => "NV40",
            Self::G80 => "G80",
            Self::Cuda => "CUDA",
            Self::Sse => "SSE",
            Self::AltiVec => "AltiVec",
        }
    }

    /// The profile of that name in any letter case, be it checkable or only a prefix.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|profile| profile.name().eq_ignore_ascii_case(name))
    }

    /// How many textures one kernel can write; `None` for all but the GPUs of 2007.
    pub const fn outputs(self) -> Option<u32> {
        match self {
            Self::Nv30 => Some(1),
            Self::Nv40 => Some(4),
            Self::G80 => Some(8),
            Self::Wgpu | Self::Cpu | Self::Cuda | Self::Sse | Self::AltiVec => None,
        }
    }

    /// The greatest `max_count` that a loop can have.
    pub const fn max_count(self) -> u32 {
        if matches!(self, Self::Nv40) { 65536 } else { u32::MAX }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
