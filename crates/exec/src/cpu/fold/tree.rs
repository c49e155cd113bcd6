//! The levels of a reduction's tree, within one thread's arena.
//!
//! A call of the kernel's code costs as much as a few hundred values do. So a level is one call for many lines wherever
//! that can be arranged, if need be by a copy that brings the operands together.

use super::Outcome;
use super::arena::{Place, strided};
use super::shuffles::THIN;
use super::worker::{Source, Worker};

/// The values for which a call of their own costs less than a copy.
pub(super) const WIDE: usize = 128;

/// The levels that a chunk climbs alone. Above them its lists are short, so it climbs on together with other chunks.
pub(super) const CHUNK_LEVELS: u32 = 4;

/// Lines that lie in memory one *group* after the other. A group has `len` steps, each with a value of `width` lines.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    pub(super) width: usize,
    pub(super) len: usize,
    pub(super) groups: usize,
}

impl Lines {
    /// Those along an axis of these extents. Without an axis, all positions are one line.
    pub(super) fn along(extents: [usize; 3], axis: Option<usize>) -> Self {
        let Some(axis) = axis else { return Self::runs(1, extents.iter().product()) };
        Self {
            width: extents[..axis].iter().product(),
            len: extents[axis],
            groups: extents[axis + 1..].iter().product(),
        }
    }

    /// So many *runs*, which are lines whose values follow each other.
    pub(super) fn runs(count: usize, len: usize) -> Self {
        Self { width: 1, len, groups: count }
    }

    /// The number of lines.
    pub(super) fn count(self) -> usize {
        self.width * self.groups
    }

    /// The values of one group.
    pub(super) fn group_size(self) -> usize {
        self.width * self.len
    }

    /// The values of all groups.
    pub(super) fn size(self) -> usize {
        self.group_size() * self.groups
    }

    /// Whether they are a few long lines, which are better turned into runs than copied step by step at each level.
    pub(super) fn is_thin(self) -> bool {
        self.groups == 1 && (2..=THIN).contains(&self.width) && self.len >= WIDE
    }

    /// Whether it would be too many calls to take the groups one by one.
    pub(super) fn has_small_groups(self) -> bool {
        self.groups > 1 && self.width < WIDE && self.group_size() < 4 * WIDE
    }
}

impl Worker<'_> {
    /// Folds `runs`, whose values have the numbers from `first` on, into a list at `to`. A run must be so short that
    /// its `CHUNK_LEVELS` leave at most a chunk.
    pub(super) fn fold_runs(&mut self, source: Source, first: usize, runs: Lines, to: usize) -> Outcome<()> {
        let len = runs.len;
        let chunk = self.fold.chunk;
        if len == 1 {
            return self.load(source, first..first + runs.groups, to);
        }
        let in_chunk = (chunk / len).max(1);
        let levels = if in_chunk == 1 { CHUNK_LEVELS } else { len.trailing_zeros().min(CHUNK_LEVELS) };
        let left = len.div_ceil(1 << levels);
        let in_batch = chunk / left / in_chunk * in_chunk;
        for batch in (0..runs.groups).step_by(in_batch) {
            let end = runs.groups.min(batch + in_batch);
            let gathered = if left == 1 { to + batch } else { self.arena.at(Place::Gathered) };
            for run in (batch..end).step_by(in_chunk) {
                for done in (0..len).step_by(chunk) {
                    let lines = Lines::runs(in_chunk.min(end - run), chunk.min(len - done));
                    let to = gathered + (run - batch) * left + (done >> levels);
                    self.climb_chunk(source, first + run * len + done, lines, levels, to)?;
                }
            }
            self.reduce(gathered, Lines::runs(end - batch, left), to + batch)?;
        }
        Ok(())
    }

    /// Loads `runs`, and leaves at `to` what so many levels make of them.
    fn climb_chunk(&mut self, source: Source, first: usize, mut runs: Lines, levels: u32, to: usize) -> Outcome<()> {
        let loaded = if levels == 0 { to } else { self.arena.at(Place::Loaded) };
        let climbed = self.load_subtrees(source, first, runs, levels, loaded)?;
        runs.len >>= climbed;
        if climbed == levels {
            self.arena.copy(loaded, to, runs.size());
        }
        for level in climbed + 1..=levels {
            self.try_groupings(loaded, runs)?;
            runs = self.halve(loaded, runs, if level == levels { to } else { loaded })?;
        }
        Ok(())
    }

    /// Folds each of the `lines` at `at`, which it uses up, into a list at `to`.
    pub(super) fn reduce(&mut self, at: usize, mut lines: Lines, to: usize) -> Outcome<()> {
        if lines.is_thin() {
            let runs = self.arena.at(Place::Gathered);
            self.arena.transpose(at, runs, [lines.len, lines.width], 1);
            return self.reduce(runs, Lines::runs(lines.width, lines.len), to);
        }
        if lines.len == 1 {
            self.arena.copy(at, to, lines.count());
        }
        // To hand up the odd step of each small group would take a call for each. Those steps are set aside instead,
        // and joined from the right, which is the same tree. Very short runs are transposed into one group.
        let mut has_ends = false;
        while lines.len > 1 {
            self.try_groupings(at, lines)?;
            let mut from = at;
            if lines.len % 2 == 1 && lines.has_small_groups() {
                if lines.width == 1 && lines.len <= THIN && !has_ends {
                    let steps = self.arena.at(Place::Trimmed);
                    self.arena.transpose(at, steps, [lines.groups, lines.len], 1);
                    return self.reduce(steps, Lines { width: lines.groups, len: lines.len, groups: 1 }, to);
                }
                from = self.trim(at, lines, has_ends)?;
                lines.len -= 1;
                has_ends = true;
            }
            lines = self.halve(from, lines, if lines.len == 2 && !has_ends { to } else { at })?;
        }
        if has_ends { self.join_lists(at, self.arena.at(Place::Ends), to, lines.count()) } else { Ok(()) }
    }

    /// Puts the last step of each line in front of the ends, and returns where a copy of the other steps is.
    fn trim(&mut self, at: usize, lines: Lines, has_ends: bool) -> Outcome<usize> {
        let [trimmed, ends] = [Place::Trimmed, Place::Ends].map(|place| self.arena.at(place));
        let (size, kept) = (lines.group_size(), lines.group_size() - lines.width);
        let last = if has_ends { trimmed } else { ends };
        self.arena.copy_rows(strided(at + kept, size), strided(last, lines.width), lines.width, lines.groups);
        if has_ends {
            self.join_lists(last, ends, ends, lines.count())?;
        }
        self.arena.copy_rows(strided(at, size), strided(trimmed, kept), kept, lines.groups);
        Ok(trimmed)
    }

    /// Writes the next level of each line's tree at `to`, which may be `from`, and returns its shape.
    fn halve(&mut self, from: usize, lines: Lines, to: usize) -> Outcome<Lines> {
        let Lines { width, len, groups } = lines;
        let halved = Lines { len: len.div_ceil(2), ..lines };
        if len % 2 == 0 {
            self.join_steps(from, width, groups * halved.len, to)?;
            return Ok(halved);
        }
        for group in 0..groups {
            let (from, to) = (from + group * lines.group_size(), to + group * halved.group_size());
            self.join_steps(from, width, len / 2, to)?;
            self.arena.copy(from + (len - 1) * width, to + len / 2 * width, width);
        }
        Ok(halved)
    }

    /// Joins so many pairs of neighbouring steps, each of `width` values.
    pub(super) fn join_steps(&mut self, from: usize, width: usize, pairs: usize, to: usize) -> Outcome<()> {
        if width == 1 {
            return self.join_neighbours(from, to, pairs);
        }
        if width >= WIDE || pairs <= 2 {
            return (0..pairs).try_for_each(|pair| {
                let earlier = from + 2 * pair * width;
                self.join_lists(earlier, earlier + width, to + pair * width, width)
            });
        }
        let [even, odd] = [Place::Even, Place::Odd].map(|place| self.arena.at(place));
        self.arena.copy_rows(strided(from, 2 * width), strided(even, width), width, pairs);
        self.arena.copy_rows(strided(from + width, 2 * width), strided(odd, width), width, pairs);
        self.join_lists(even, odd, to, pairs * width)
    }
}
