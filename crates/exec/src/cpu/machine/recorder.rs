//! Notes the stores of a tile that are not direct, as records.
//!
//! The machine runs instruction by instruction, but records count position by position. So each store that runs, in
//! whichever iteration of a loop, becomes a *site* with columns of its own. All sites are handed in when the tile ends,
//! and are then read lane by lane.

use super::execute::{Row, each};
use crate::cpu::scatter::{NO_ENTRY, Records, Scatter};
use crate::cpu::shared::Stopped;
use crate::cpu::tile::WIDTH;

/// The words of one destination at which its sites are handed in before the tile ends. That bounds the memory of a very
/// long loop, whose stores then take effect in another order, though still in a fixed one.
const MAX_WORDS: usize = 1 << 23;

/// The words between two columns. They keep the columns from falling into the same cache sets.
const GAP: usize = 16;

/// The sites of one destination.
#[derive(Default)]
struct Sites {
    count: usize,
    words: Vec<u32>,
    /// The words that those sites take up.
    used: usize,
}

/// The records of one tile.
#[derive(Default)]
pub(super) struct Recorder {
    /// By destination.
    sites: Vec<Sites>,
    /// The destination of the last store, unless no lane made it.
    open: Option<usize>,
    /// The lanes of the tile.
    pub(super) len: usize,
}

impl Recorder {
    fn pitch(&self) -> usize {
        self.len.next_multiple_of(WIDTH) + GAP
    }

    /// Adds a column to a destination's last site.
    #[inline(always)]
    fn column(&mut self, destination: usize) -> &mut [[u32; WIDTH]] {
        let pitch = self.pitch();
        let sites = &mut self.sites[destination];
        sites.used += pitch;
        if sites.words.len() < sites.used {
            sites.words.resize(sites.used, 0);
        }
        sites.words[sites.used - pitch..sites.used].as_chunks_mut().0
    }

    /// Starts a site for the lanes of `mask`, whose `entries` count from `first_entry`.
    #[inline(always)]
    pub(super) fn start_site(
        &mut self,
        destination: usize,
        first_entry: u32,
        [mask, entries]: [Row; 2],
        live: u32,
        sink: &mut Scatter,
    ) -> Result<(), Stopped> {
        if self.sites.len() <= destination {
            self.sites.resize_with(destination + 1, Sites::default);
        }
        if self.sites[destination].used >= MAX_WORDS {
            self.hand_in(destination, sink)?;
        }
        let before = self.sites[destination].used;
        let mut any = 0;
        for (chunk, column) in self.column(destination).iter_mut().enumerate() {
            if live >> chunk & 1 == 0 {
                *column = [NO_ENTRY; WIDTH];
                continue;
            }
            let (mask, entries) = (mask.at(chunk).get(), entries.at(chunk).get());
            for at in 0..WIDTH {
                column[at] = if mask[at] != 0 { entries[at].wrapping_add(first_entry) } else { NO_ENTRY };
                any |= mask[at];
            }
        }
        if any != 0 {
            self.open = Some(destination);
            self.sites[destination].count += 1;
        } else {
            self.open = None;
            self.sites[destination].used = before;
        }
        Ok(())
    }

    /// Adds the next word of the values to the site that was started last.
    #[inline(always)]
    pub(super) fn add_word(&mut self, words: Row, live: u32) {
        if let Some(destination) = self.open {
            let column = self.column(destination);
            each(live, |chunk| column[chunk] = words.at(chunk).get());
        }
    }

    /// Gives the sites of one destination to `sink`.
    pub(super) fn hand_in(&mut self, destination: usize, sink: &mut Scatter) -> Result<(), Stopped> {
        let len = self.len;
        let pitch = self.pitch();
        let sites = &mut self.sites[destination];
        sites.used = 0;
        sink.add(destination, Records { sites: std::mem::take(&mut sites.count), len, pitch, words: &sites.words })
    }

    /// Gives those of all.
    pub(super) fn hand_in_all(&mut self, sink: &mut Scatter) -> Result<(), Stopped> {
        (0..self.sites.len()).try_for_each(|destination| self.hand_in(destination, sink))
    }
}
