//! How components lie in memory: in their type's own 32 or 64 bits, or in the fewer bits of a stream's format.
//!
//! Hosts, raw files and the devices all hold this *stored form*. It is little-endian, and nothing is padded.

use half::f16;
use serde::{Deserialize, Serialize};

use crate::{Base, Bits, Type};

/// A narrow form in which a stream stores each component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Format {
    Unorm8,
    Unorm16,
    Half,
    Uint8,
    Uint16,
    Int8,
    Int16,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 7] =
        [Self::Unorm8, Self::Unorm16, Self::Half, Self::Uint8, Self::Uint16, Self::Int8, Self::Int16];

    /// Its name in the source.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Unorm8 => "unorm8",
            Self::Unorm16 => "unorm16",
            Self::Half => "half",
            Self::Uint8 => "uint8",
            Self::Uint16 => "uint16",
            Self::Int8 => "int8",
            Self::Int16 => "int16",
        }
    }

    /// The format of that name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.name() == name)
    }

    /// The types that it can store.
    pub const fn bases(self) -> &'static [Base] {
        match self {
            Self::Unorm8 | Self::Unorm16 | Self::Half => &[Base::Float],
            Self::Uint8 => &[Base::Int, Base::Uint, Base::Bool],
            Self::Uint16 => &[Base::Int, Base::Uint],
            Self::Int8 | Self::Int16 => &[Base::Int],
        }
    }

    /// The size of one stored component.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Unorm8 | Self::Uint8 | Self::Int8 => 1,
            Self::Unorm16 | Self::Half | Self::Uint16 | Self::Int16 => 2,
        }
    }

    /// The stored form of a component of type `base`, in the low [`Self::bytes`]. It is rounded and cut to the range.
    #[inline(always)]
    pub fn narrow(self, base: Base, word: u32) -> u16 {
        /// Adding this to a `float` from 0 to 65535 rounds it, and leaves the integer in the low bits.
        const ROUNDER: f32 = (1 << (f32::MANTISSA_DIGITS - 1)) as f32;
        // Unlike `clamp`, `max` turns NaN into 0.
        let unorm = |most: f32| ((f32::from_bits(word).max(0.0) * most).min(most) + ROUNDER).to_bits() as u16;
        let cut = |low: i32, high: i32| {
            if base == Base::Int {
                word.cast_signed().clamp(low, high) as u16
            } else {
                word.min(high.cast_unsigned()) as u16
            }
        };
        match self {
            Self::Unorm8 => unorm(u8::MAX.into()),
            Self::Unorm16 => unorm(u16::MAX.into()),
            Self::Half => f16::from_f32(f32::from_bits(word)).to_bits(),
            Self::Uint8 => cut(0, u8::MAX.into()),
            Self::Uint16 => cut(0, u16::MAX.into()),
            Self::Int8 => cut(i8::MIN.into(), i8::MAX.into()) & u16::from(u8::MAX),
            Self::Int16 => cut(i16::MIN.into(), i16::MAX.into()),
        }
    }

    /// The component that kernels see for a stored form. A stored `bool` is 0 or 1.
    #[inline(always)]
    pub fn widen(self, stored: u16) -> u32 {
        match self {
            Self::Unorm8 => (f32::from(stored) / f32::from(u8::MAX)).to_bits(),
            Self::Unorm16 => (f32::from(stored) / f32::from(u16::MAX)).to_bits(),
            Self::Half => f16::from_bits(stored).to_f32().to_bits(),
            Self::Uint8 | Self::Uint16 => stored.into(),
            Self::Int8 => i32::from(stored as i8).cast_unsigned(),
            Self::Int16 => i32::from(stored.cast_signed()).cast_unsigned(),
        }
    }

    /// What a component of type `base` becomes by being stored and loaded again.
    #[inline(always)]
    pub fn round(self, base: Base, bits: Bits) -> Bits {
        self.widen(self.narrow(base, bits as u32)).into()
    }
}

/// How one component is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Encoding {
    pub base: Base,
    pub format: Option<Format>,
}

impl Encoding {
    /// Its size in memory.
    pub const fn bytes(self) -> usize {
        match self.format {
            Some(format) => format.bytes() as usize,
            None => self.base.bytes() as usize,
        }
    }

    /// The component at the start of `bytes`.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Bits {
        let mut stored = [0; size_of::<Bits>()];
        stored[..self.bytes()].copy_from_slice(&bytes[..self.bytes()]);
        let stored = Bits::from_le_bytes(stored);
        self.format.map_or(stored, |format| format.widen(stored as u16).into())
    }

    /// Stores a component at the start of `bytes`.
    #[inline]
    pub fn write(self, bits: Bits, bytes: &mut [u8]) {
        let stored = self.format.map_or(bits, |format| format.narrow(self.base, bits as u32).into());
        bytes[..self.bytes()].copy_from_slice(&stored.to_le_bytes()[..self.bytes()]);
    }
}

/// How whole values of one type are stored: a scalar, or the elements of a stream as hosts and files have them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Codec {
    /// For each component, the byte at which it starts in a value, and how it is stored.
    components: Vec<(usize, Encoding)>,
    bytes: usize,
}

impl Codec {
    /// That of values of `ty`, in a stream's `format` if it has one.
    pub fn new(ty: &Type, format: Option<Format>) -> Self {
        let mut codec = Self { components: Vec::new(), bytes: 0 };
        for base in ty.bases() {
            let encoding = Encoding { base, format };
            codec.components.push((codec.bytes, encoding));
            codec.bytes += encoding.bytes();
        }
        codec
    }

    /// The size of one value.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// For each component, the byte at which it starts in a value, and how it is stored.
    pub fn components(&self) -> &[(usize, Encoding)] {
        &self.components
    }

    /// The components of all the values in `bytes`, one after the other.
    pub fn decode(&self, bytes: &[u8]) -> Vec<Bits> {
        let mut components = Vec::with_capacity(bytes.len() / self.bytes * self.components.len());
        for value in bytes.chunks_exact(self.bytes) {
            components.extend(self.components.iter().map(|&(start, encoding)| encoding.read(&value[start..])));
        }
        components
    }

    /// The stored form of any number of whole values.
    pub fn encode(&self, components: &[Bits]) -> Vec<u8> {
        let values = components.chunks_exact(self.components.len());
        let mut bytes = vec![0; values.len() * self.bytes];
        for (value, stored) in values.zip(bytes.chunks_exact_mut(self.bytes)) {
            for (&bits, &(start, encoding)) in value.iter().zip(&self.components) {
                encoding.write(bits, &mut stored[start..]);
            }
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stored_form_survives_a_load_and_a_store() {
        for format in Format::ALL {
            for stored in (0..1_u32 << (8 * format.bytes())).map(|stored| stored as u16) {
                let word = format.widen(stored);
                if format != Format::Half || !f32::from_bits(word).is_nan() {
                    assert_eq!(format.narrow(format.bases()[0], word), stored, "{format:?}");
                }
            }
        }
    }

    #[test]
    fn a_value_outside_the_range_is_cut() {
        let float = |format: Format, value: f32| format.narrow(Base::Float, value.to_bits());
        assert_eq!([-0.5, f32::NAN, 0.2, 7.0, f32::INFINITY].map(|it| float(Format::Unorm8, it)), [0, 0, 51, 255, 255]);
        assert_eq!(float(Format::Half, 1e6), f16::INFINITY.to_bits());
        assert_eq!(Format::Uint8.narrow(Base::Int, u32::MAX), 0);
        assert_eq!(Format::Uint8.narrow(Base::Uint, u32::MAX), 255);
        assert_eq!(Format::Int8.narrow(Base::Int, (-300_i32).cast_unsigned()), 0x80);
    }
}
