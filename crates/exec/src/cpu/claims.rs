//! Finds the positions of a launch that meet in one part of an element: stores that collide, and races.
//!
//! Each part that is accessed has a table of who was last there. Positions are numbered on from launch to launch, so
//! what earlier launches have left is known by its low numbers. No table is cleared, and a launch pays for what it
//! touches.

use cgis_opt::probe::{Access, Part};
use rustc_hash::FxHashMap;

use super::tally::Tally;

/// One access, as `Probe::Claim` notes it.
pub(super) struct Claim {
    /// The number of the position in its launch.
    pub(super) source: u32,
    pub(super) entry: u32,
    pub(super) digest: u32,
}

/// What the other position of a conflict did. The number is part of the conflict's sample.
#[derive(Clone, Copy)]
enum Other {
    Read = 0,
    Wrote = 1,
}

/// Who has accessed what.
#[derive(Default)]
pub(super) struct Claims {
    /// By entry: the last position that stored there, and the digest of its value.
    stores: FxHashMap<Part, Vec<[u32; 2]>>,
    /// By entry: the last position that wrote there in place, and the last two that read there.
    in_place: FxHashMap<Part, Vec<[u32; 3]>>,
    /// The greatest number of a position of the earlier launches, and of this one. No position has zero.
    earlier: u32,
    last: u32,
}

impl Claims {
    /// Starts a launch of so many positions.
    pub(super) fn start(&mut self, positions: u32) {
        if self.last.checked_add(positions).is_none() {
            *self = Self::default();
        }
        self.earlier = self.last;
        self.last += positions;
    }

    /// Compares accesses to a part of a buffer with so many `entries` with those before them, and tallies the
    /// conflicts.
    pub(super) fn add(&mut self, access: Access, part: Part, entries: usize, claims: &[Claim]) -> Tally {
        let first = self.earlier + 1;
        let mut tally = Tally::default();
        let is_rival = |other: u32, claim: &Claim| other >= first && other != first + claim.source;
        let mut report = |claim: &Claim, other: u32, did: Other| {
            tally.add(Tally::faults(1, claim.source, [claim.entry, other - first, did as u32]));
        };
        if access == Access::Store {
            let table = self.stores.entry(part).or_insert_with(|| vec![[0; 2]; entries]);
            for claim in claims {
                let new = [first + claim.source, claim.digest];
                let [writer, digest] = std::mem::replace(&mut table[claim.entry as usize], new);
                if is_rival(writer, claim) && digest != claim.digest {
                    report(claim, writer, Other::Wrote);
                }
            }
            return tally;
        }
        let table = self.in_place.entry(part).or_insert_with(|| vec![[0; 3]; entries]);
        for claim in claims {
            let own = first + claim.source;
            let [writer, readers @ ..] = &mut table[claim.entry as usize];
            if is_rival(*writer, claim) {
                report(claim, *writer, Other::Wrote);
            } else if access == Access::Write
                && let Some(&reader) = readers.iter().find(|&&reader| is_rival(reader, claim))
            {
                report(claim, reader, Other::Read);
            }
            if access == Access::Write {
                *writer = own;
            } else if readers[0] != own {
                *readers = [own, readers[0]];
            }
        }
        tally
    }
}

#[cfg(test)]
mod tests {
    use cgis_ir::Id;

    use super::*;

    /// The conflicts in a launch of so many positions, some of which access the first entry.
    fn conflicts(claims: &mut Claims, positions: u32, accesses: &[(u32, Access)]) -> u64 {
        let part = Part { buffer: Id::new(0), byte_offset: 0 };
        claims.start(positions);
        let add = |&(source, access)| claims.add(access, part, 1, &[Claim { source, entry: 0, digest: source }]).count;
        accesses.iter().map(add).sum()
    }

    #[test]
    fn a_write_meets_a_reader_behind_its_own_reads() {
        let accesses = [(0, Access::Read), (1, Access::Read), (1, Access::Read), (1, Access::Write)];
        assert_eq!(conflicts(&mut Claims::default(), 2, &accesses), 1);
        assert_eq!(conflicts(&mut Claims::default(), 2, &accesses[1..]), 0);
    }

    #[test]
    fn launches_never_meet_though_the_numbers_run_out() {
        let mut claims = Claims::default();
        for source in 0..9 {
            for access in [Access::Store, Access::Write] {
                assert_eq!(conflicts(&mut claims, 1 << 30, &[(source, access)]), 0);
                assert_eq!(conflicts(&mut claims, 1 << 30, &[(source + 1, access), (source + 2, access)]), 1);
            }
        }
    }
}
