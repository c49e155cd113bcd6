//! The order of a sort's keys, and which bytes move with them. Both back ends sort stored forms, and so keep all bits.

use std::collections::BTreeMap;

use cgis_ir::{Base, BufferId, Encoding, Format};

use crate::{Plan, Sort};

/// How the stored form of a key is turned into its *rank*, an unsigned number of the same size that orders as keys do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortKey {
    pub bytes: u32,
    pub kind: KeyKind,
}

/// What the bits of a key mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Unsigned,
    Signed,
    /// A sign and a magnitude, of which those above `infinity` are NaN.
    Floating {
        infinity: u64,
    },
}

/// What a sort moves in one buffer. In a packing group, that need not be whole entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moved {
    pub buffer: BufferId,
    pub entry_bytes: u32,
    /// One bit for each byte of an entry.
    pub mask: u32,
}

impl SortKey {
    /// That of keys which are stored in this way.
    pub fn of(encoding: Encoding) -> Self {
        const HALF_INFINITY: u64 = 0x7c00;
        let kind = match (encoding.format, encoding.base) {
            (Some(Format::Unorm8 | Format::Unorm16 | Format::Uint8 | Format::Uint16), _)
            | (None, Base::Uint | Base::Ulong | Base::Bool) => KeyKind::Unsigned,
            (Some(Format::Int8 | Format::Int16), _) | (None, Base::Int | Base::Long) => KeyKind::Signed,
            (Some(Format::Half), _) => KeyKind::Floating { infinity: HALF_INFINITY },
            (None, Base::Float) => KeyKind::Floating { infinity: f32::INFINITY.to_bits().into() },
            (None, Base::Double) => KeyKind::Floating { infinity: f64::INFINITY.to_bits() },
        };
        Self { bytes: encoding.bytes() as u32, kind }
    }

    /// The highest bit of a stored form.
    pub const fn sign(self) -> u64 {
        1 << (8 * self.bytes - 1)
    }

    /// The rank of a stored form. Both zeros have one rank, and all NaN the highest.
    #[inline(always)]
    pub const fn rank(self, stored: u64) -> u64 {
        let sign = self.sign();
        let magnitude = stored & (sign - 1);
        match self.kind {
            KeyKind::Unsigned => stored,
            KeyKind::Signed => stored ^ sign,
            KeyKind::Floating { infinity } if magnitude > infinity => sign | (sign - 1),
            KeyKind::Floating { .. } if stored >= sign => sign - magnitude,
            KeyKind::Floating { .. } => sign + magnitude,
        }
    }
}

impl Moved {
    /// Whether nothing in the buffer stays.
    pub fn is_whole(self) -> bool {
        self.mask.count_ones() == self.entry_bytes
    }
}

impl Sort {
    /// What it moves, keys included, in the order of the layout. All planes of a buffer move alike.
    pub fn buffers(&self, plan: &Plan) -> Vec<Moved> {
        let mut masks: BTreeMap<BufferId, u32> = BTreeMap::new();
        for slot in self.moved.iter().map(|&slot| &plan.layout[slot]) {
            let component = (1 << slot.encoding().bytes()) - 1;
            for offset in &slot.byte_offsets {
                *masks.entry(slot.buffer).or_default() |= component << offset;
            }
        }
        let entry_bytes = |buffer: BufferId| plan.layout.buffers[buffer].stride_bytes;
        masks.into_iter().map(|(buffer, mask)| Moved { buffer, entry_bytes: entry_bytes(buffer), mask }).collect()
    }
}
