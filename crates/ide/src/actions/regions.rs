//! Parts of a text that are looked up by place, and followed through edits, each in logarithmic time.

use cgis_hir::{TextRange, TextSize};

/// Ranges of a text. One that lies within another is dropped, so their starts and their ends both rise.
#[derive(Default)]
pub(super) struct Regions(Vec<TextRange>);

impl Regions {
    pub(super) fn insert(&mut self, range: TextRange) {
        if !self.hold(range) {
            let first = self.0.partition_point(|other| other.start() < range.start());
            let inner = self.0[first..].partition_point(|other| other.end() <= range.end());
            self.0.splice(first..first + inner, [range]);
        }
    }

    /// Whether one of them holds all of `range`.
    pub(super) fn hold(&self, range: TextRange) -> bool {
        self.reach_from(range.start()).is_some_and(|end| end >= range.end())
    }

    /// Whether one of them overlaps `range` or borders on it.
    pub(super) fn touch(&self, range: TextRange) -> bool {
        self.reach_from(range.end()).is_some_and(|end| end >= range.start())
    }

    pub(super) fn follow(&mut self, moves: &Moves) {
        for range in &mut self.0 {
            *range = moves.apply(*range);
        }
    }

    /// The farthest end of those that start at or before `offset`.
    fn reach_from(&self, offset: TextSize) -> Option<TextSize> {
        let count = self.0.partition_point(|range| range.start() <= offset);
        self.0[..count].last().map(|range| range.end())
    }
}

impl FromIterator<TextRange> for Regions {
    fn from_iter<Ranges: IntoIterator<Item = TextRange>>(ranges: Ranges) -> Self {
        let mut regions = Self::default();
        for range in ranges {
            regions.insert(range);
        }
        regions
    }
}

/// Where some edits of one file take each place of it.
pub(super) struct Moves(Vec<Replacement>);

/// An edit's range in the old text, and that of its words in the new one.
struct Replacement {
    old: TextRange,
    new: TextRange,
}

impl Moves {
    /// Those of [tidy](super::layout::tidy) edits, each a range with its new text.
    pub(super) fn of<'a>(edits: impl IntoIterator<Item = (TextRange, &'a str)>) -> Self {
        let mut replacements: Vec<Replacement> = Vec::new();
        for (old, text) in edits {
            let start = replacements.last().map_or(old.start(), |earlier| earlier.moved(old.start()));
            replacements.push(Replacement { old, new: TextRange::at(start, TextSize::of(text)) });
        }
        Self(replacements)
    }

    /// Where `range` lies afterwards. What is inserted at its borders, or replaces one, becomes part of it.
    pub(super) fn apply(&self, range: TextRange) -> TextRange {
        let start = match self.last_before(range.start()) {
            Some(edit) if edit.old.end() > range.start() => edit.new.start(),
            Some(edit) => edit.moved(range.start()),
            None => range.start(),
        };
        let count = self.0.partition_point(|edit| edit.old.start() < range.end() || edit.old.end() == range.end());
        let end = self.0[..count].last().map_or(range.end(), |edit| edit.moved(range.end().max(edit.old.end())));
        TextRange::new(start, end)
    }

    /// Whether an edit reaches across a border of `range`.
    pub(super) fn cut(&self, range: TextRange) -> bool {
        let is_cut = |border: TextSize| self.last_before(border).is_some_and(|edit| edit.old.end() > border);
        is_cut(range.start()) || is_cut(range.end())
    }

    /// The last edit that starts before `offset`.
    fn last_before(&self, offset: TextSize) -> Option<&Replacement> {
        self.0[..self.0.partition_point(|edit| edit.old.start() < offset)].last()
    }
}

impl Replacement {
    /// Where an offset between this edit and the next lies afterwards.
    fn moved(&self, offset: TextSize) -> TextSize {
        self.new.end() + (offset - self.old.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(start: u32, end: u32) -> TextRange {
        TextRange::new(start.into(), end.into())
    }

    #[test]
    fn regions_answer_as_a_search_through_all_ranges_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut any_range = || TextRange::at(random.u32(0..40).into(), random.u32(0..9).into());
        for count in 0..400 {
            let ranges: Vec<TextRange> = (0..count % 12).map(|_| any_range()).collect();
            let regions: Regions = ranges.iter().copied().collect();
            for asked in (0..20).map(|_| any_range()) {
                let holds = ranges.iter().any(|it| it.contains_range(asked));
                let touches = ranges.iter().any(|it| it.intersect(asked).is_some());
                assert_eq!((regions.hold(asked), regions.touch(asked)), (holds, touches), "{asked:?} in {ranges:?}");
            }
        }
    }

    #[test]
    fn a_range_takes_in_what_is_written_at_its_borders() {
        // These are edits of `abcdefghij`.
        let moves = Moves::of([(range(1, 1), "<<"), (range(3, 6), "="), (range(8, 8), ">")]);
        let moved = |start, end| &"a<<bc=gh>ij"[moves.apply(range(start, end))];
        assert_eq!([moved(1, 8), moved(2, 3), moved(6, 7), moved(9, 10)], ["<<bc=gh>", "c", "g", "j"]);
        assert_eq!([moved(2, 4), moved(5, 7), moved(4, 5)], ["c=", "=g", "="]);
        assert_eq!(
            [(2, 4), (5, 7), (3, 6), (1, 8)].map(|(start, end)| moves.cut(range(start, end))),
            [true, true, false, false]
        );
    }
}
