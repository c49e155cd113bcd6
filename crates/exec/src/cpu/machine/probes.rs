//! Runs probes on one tile. While nothing is found, each is one pass over the lanes that stores nothing.

use std::sync::atomic::Ordering;

use cgis_opt::probe::{Probe, Test, is_finite};

use super::{Machine, vectorised};
use crate::GROUP;
use crate::cpu::claims::Claim;
use crate::cpu::code::Register;
use crate::cpu::shared::Stopped;
use crate::cpu::tally::{NOWHERE, Tally};
use crate::cpu::tile::{CHUNKS, Tile, WIDTH};

type Chunk = [u32; WIDTH];

/// The mask and the operands of a probe, in the chunks that are live.
#[derive(Clone, Copy)]
struct Lanes<'a> {
    chunks: &'a [Chunk],
    args: &'a [Register; 4],
    live: u32,
}

impl<'a> Lanes<'a> {
    /// One chunk of the mask and of each operand.
    #[inline(always)]
    fn at(self, chunk: usize) -> [&'a Chunk; 4] {
        let of =
            |arg: usize| &self.chunks[self.args[arg].start as usize + (chunk & usize::from(self.args[arg].spread))];
        [of(0), of(1), of(2), of(3)]
    }

    /// The numbers of the live chunks.
    #[inline(always)]
    fn live(self) -> impl Iterator<Item = usize> {
        (0..CHUNKS).filter(move |chunk| self.live >> chunk & 1 != 0)
    }

    /// In how many active lanes the operands pass `test`.
    #[inline(always)]
    fn count(self, test: impl Fn([u32; 3]) -> bool) -> u32 {
        let mut counts = [0; WIDTH];
        for chunk in self.live() {
            let [mask, a, b, c] = self.at(chunk);
            for at in 0..WIDTH {
                counts[at] += mask[at] & u32::from(test([a[at], b[at], c[at]]));
            }
        }
        counts.iter().sum()
    }

    /// The operands of a lane, if it is active.
    #[inline(always)]
    fn operands(self, lane: usize) -> Option<[u32; 3]> {
        let ([mask, a, b, c], at) = (self.at(lane / WIDTH), lane % WIDTH);
        (self.live >> (lane / WIDTH) & mask[at] & 1 != 0).then(|| [a[at], b[at], c[at]])
    }

    /// The first element in storage order, if it is before `before`, whose operands pass `test`.
    fn first(self, tile: &Tile, mut before: u32, test: impl Fn([u32; 3]) -> bool) -> Option<(u32, [u32; 3])> {
        let passing = |lane| self.operands(lane).filter(|&operands| test(operands));
        if tile.segments.is_empty() {
            return (0..tile.len).find_map(passing).map(|operands| (NOWHERE, operands));
        }
        let mut first = None;
        for segment in &tile.segments {
            let mut earlier = (tile.order.element(segment.position) as u32..before).zip(segment.lanes.clone());
            if let Some(found) = earlier.find_map(|(element, lane)| Some((element, passing(lane)?))) {
                (before, first) = (found.0, Some(found));
            }
        }
        first
    }
}

vectorised! {
    /// Runs one probe.
    pub(super) fn probe(machine: &mut Machine<'_>, site: u32, kind: Probe, args: &[Register; 4], live: u32) -> Result<(), Stopped> {
        let lanes = Lanes { chunks: machine.words[machine.aligned..].as_chunks().0, args, live };
        let tile = &machine.tile;
        let mut tally = Tally::default();
        match kind {
            Probe::Count => tally.count = lanes.count(|_| true).into(),
            Probe::Sum => {
                for chunk in lanes.live() {
                    let [mask, numbers, ..] = lanes.at(chunk);
                    for at in 0..WIDTH {
                        tally.sum += u64::from(mask[at] * numbers[at]);
                        tally.most = tally.most.max(mask[at] * numbers[at]);
                    }
                }
            }
            Probe::Branch => {
                for chunk in lanes.live() {
                    let [mask, conditions, ..] = lanes.at(chunk);
                    for group in 0..WIDTH / GROUP {
                        let mut accept = 0;
                        let mut reject = 0;
                        for at in group * GROUP..(group + 1) * GROUP {
                            accept |= mask[at] & conditions[at];
                            reject |= mask[at] & !conditions[at];
                        }
                        tally.count += u64::from(accept | reject);
                        tally.sum += u64::from(accept & reject);
                    }
                }
            }
            Probe::Fault(test) => {
                let count = match test {
                    Test::NotFinite(ty) if lanes.count(|[result, ..]| !is_finite(ty, result)) == 0 => 0,
                    Test::NotFinite(ty) => lanes.count(|it| Test::NotFinite(ty).fails(it)),
                    Test::Beyond(limits) => lanes.count(|it| Test::Beyond(limits).fails(it)),
                    Test::Zero => lanes.count(|it| Test::Zero.fails(it)),
                };
                if count == 0 {
                    return Ok(());
                }
                let before = machine.tallies.at(site).first.map_or(NOWHERE, |(element, _)| element);
                (tally.count, tally.first) = (count.into(), lanes.first(tile, before, |it| test.fails(it)));
            }
            Probe::Stop => {
                let holds = |[condition, ..]: [u32; 3]| condition != 0;
                if lanes.count(holds) > 0 && let Some((element, _)) = lanes.first(tile, NOWHERE, holds) {
                    machine.shared.observed.stop.fetch_min(element as usize, Ordering::Relaxed);
                    return Err(Stopped(None));
                }
            }
            Probe::Claim(access, part) => {
                // A kernel with claims takes its elements in storage order.
                for chunk in lanes.live() {
                    let [mask, entries, digests, _] = lanes.at(chunk);
                    let first = tile.start + chunk * WIDTH;
                    let claim = |at: usize| Claim { source: (first + at) as u32, entry: entries[at], digest: digests[at] };
                    machine.writes.claims.extend((0..WIDTH).filter(|&at| mask[at] != 0).map(claim));
                }
                machine.writes.end_claims(site, access, part, machine.shared)?;
            }
        }
        machine.tallies.at(site).add(tally);
        Ok(())
    }
}
