//! The loops that combine records with the cells of a private copy. A scatter spends most of its time in them, so each
//! common case has its own.

use std::array::from_fn;

use cgis_ir::{Base, BinaryOp, Bits, Combine, scalar};

use super::{Recorded, Records};
use crate::cpu::machine::from_words;

/// The entries after the end of a copy, which take the records that have none. That saves a branch which the processor
/// could not predict. There are several, so that such records do not wait for each other.
pub(super) const SPARE_ENTRIES: usize = 16;

/// The records of one site that each iteration of a loop takes.
const GROUP: usize = 4;

/// How two cells become one. A cell holds its number as the 64-bit type of its kind.
#[derive(Clone, Copy)]
pub(super) enum Join {
    AddReal,
    MinReal,
    MaxReal,
    AddInteger,
    MinSigned,
    MaxSigned,
    MinUnsigned,
    MaxUnsigned,
}

impl Join {
    /// That of a destination whose stores combine.
    pub(super) fn of(recorded: &Recorded) -> Self {
        let (combine, base) = recorded.combine.expect("only stores that combine have private copies");
        match combine {
            Combine::Add if base.is_floating() => Self::AddReal,
            Combine::Min if base.is_floating() => Self::MinReal,
            Combine::Max if base.is_floating() => Self::MaxReal,
            Combine::Add => Self::AddInteger,
            Combine::Min if base.is_signed_integer() => Self::MinSigned,
            Combine::Max if base.is_signed_integer() => Self::MaxSigned,
            Combine::Min => Self::MinUnsigned,
            Combine::Max => Self::MaxUnsigned,
        }
    }

    /// The cell that changes no other.
    pub(super) fn identity(self) -> u64 {
        match self {
            Self::AddReal => (-0.0_f64).to_bits(),
            Self::MinReal | Self::MaxReal => f64::NAN.to_bits(),
            Self::AddInteger | Self::MaxUnsigned => 0,
            Self::MinSigned => i64::MAX.cast_unsigned(),
            Self::MaxSigned => i64::MIN.cast_unsigned(),
            Self::MinUnsigned => u64::MAX,
        }
    }

    #[inline(always)]
    pub(super) fn apply(self, earlier: u64, later: u64) -> u64 {
        let (op, base) = match self {
            Self::AddReal => (BinaryOp::Add, Base::Double),
            Self::MinReal => (BinaryOp::Min, Base::Double),
            Self::MaxReal => (BinaryOp::Max, Base::Double),
            Self::AddInteger => (BinaryOp::Add, Base::Ulong),
            Self::MinSigned => (BinaryOp::Min, Base::Long),
            Self::MaxSigned => (BinaryOp::Max, Base::Long),
            Self::MinUnsigned => (BinaryOp::Min, Base::Ulong),
            Self::MaxUnsigned => (BinaryOp::Max, Base::Ulong),
        };
        scalar::binary(op, base, earlier, later)
    }
}

/// The cell for a value of this type.
#[inline(always)]
pub(super) fn widen(base: Base, bits: Bits) -> u64 {
    match base {
        Base::Float => f64::from(f32::from_bits(bits as u32)).to_bits(),
        Base::Int => i64::from(bits as i32).cast_unsigned(),
        Base::Bool | Base::Uint | Base::Long | Base::Ulong | Base::Double => bits,
    }
}

/// The value of this type for a cell. The high word means nothing if the type has only one.
#[inline(always)]
pub(super) fn narrow(base: Base, cell: u64) -> Bits {
    if base == Base::Float { (f64::from_bits(cell) as f32).to_bits().into() } else { cell }
}

/// Joins each record with the cells of its entry. Only if it `has_gaps` may a record have none.
pub(super) fn accumulate(cells: &mut [u64], recorded: &Recorded, records: Records, has_gaps: bool) {
    let join = Join::of(recorded);
    let batch = Batch { records, width: recorded.width, has_gaps };
    macro_rules! with {
        ($join:ident, $base:ident) => {
            batch.run(cells, |cell, [word]| Join::$join.apply(cell, widen(Base::$base, word.into())))
        };
    }
    match join {
        _ if recorded.base.is_64_bit() => batch.run(cells, |cell, [low, high]| join.apply(cell, from_words(low, high))),
        Join::AddReal => with!(AddReal, Float),
        Join::MinReal => with!(MinReal, Float),
        Join::MaxReal => with!(MaxReal, Float),
        // The sign changes nothing in the low word of a sum.
        Join::AddInteger => with!(AddInteger, Uint),
        Join::MinSigned => with!(MinSigned, Int),
        Join::MaxSigned => with!(MaxSigned, Int),
        Join::MinUnsigned => with!(MinUnsigned, Uint),
        Join::MaxUnsigned => with!(MaxUnsigned, Uint),
    }
}

/// Records, with what chooses their loop.
#[derive(Clone, Copy)]
struct Batch<'a> {
    records: Records<'a>,
    /// The components of a value.
    width: usize,
    has_gaps: bool,
}

impl Batch<'_> {
    /// `join` takes a cell, and the words of a component.
    fn run<const WORDS: usize>(self, cells: &mut [u64], join: impl Fn(u64, [u32; WORDS]) -> u64) {
        let run = match (self.width, self.has_gaps) {
            (1, false) => join_all::<1, WORDS, false>,
            (2, false) => join_all::<2, WORDS, false>,
            (3, false) => join_all::<3, WORDS, false>,
            (_, false) => join_all::<4, WORDS, false>,
            (1, true) => join_all::<1, WORDS, true>,
            (2, true) => join_all::<2, WORDS, true>,
            (3, true) => join_all::<3, WORDS, true>,
            (_, true) => join_all::<4, WORDS, true>,
        };
        run(cells, self.records, join);
    }
}

#[inline(never)]
fn join_all<const WIDTH: usize, const WORDS: usize, const HAS_GAPS: bool>(
    cells: &mut [u64],
    records: Records,
    join: impl Fn(u64, [u32; WORDS]) -> u64,
) {
    let Records { len, pitch, words, .. } = records;
    let entries = cells.as_chunks_mut::<WIDTH>().0;
    let first_spare = entries.len() - SPARE_ENTRIES;
    let mut join_one = |at: usize, entry: u32, value: [[u32; WORDS]; WIDTH]| {
        let entry = if HAS_GAPS { (entry as usize).min(first_spare + at % SPARE_ENTRIES) } else { entry as usize };
        let cells = &mut entries[entry];
        *cells = from_fn(|component| join(cells[component], value[component]));
    };
    let column = |component: usize, word: usize| (1 + component * WORDS + word) * pitch;
    // One site goes in groups, which leaves less to count and to check for each record.
    let groups = if records.sites == 1 { len / GROUP } else { 0 };
    let in_groups = |start: usize| &words[start..].as_chunks::<GROUP>().0[..groups];
    let named = in_groups(0);
    let columns: [[_; WORDS]; WIDTH] = from_fn(|component| from_fn(|word| in_groups(column(component, word))));
    for group in 0..groups {
        for at in 0..GROUP {
            let value = from_fn(|component| from_fn(|word| columns[component][word][group][at]));
            join_one(group * GROUP + at, named[group][at], value);
        }
    }
    let sites = records.by_site(WIDTH * WORDS);
    for at in groups * GROUP..len {
        for site in sites.clone() {
            join_one(at, site[at], from_fn(|component| from_fn(|word| site[column(component, word) + at])));
        }
    }
}
