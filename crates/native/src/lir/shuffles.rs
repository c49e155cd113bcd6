//! Makes a vector from any lanes of any other vectors.
//!
//! Two source vectors at a time are merged into one, until a single one is left, which a last permutation puts in
//! order. AVX-512 merges with one permutation of two vectors. Elsewhere a blend is enough if the lanes that are needed
//! of the two lie in different places, and otherwise each vector is permuted first.

use cgis_ir::{Base, BinaryOp};
use smallvec::SmallVec;

use super::{Builder, Op, Reg};
use crate::isa::{Isa, MAX_LANES};

/// A vector, and one of its lanes.
pub(crate) type Source = (Reg, usize);

/// For each lane, where its word comes from, if that matters.
type Pattern = SmallVec<[Option<Source>; MAX_LANES]>;

/// A lane's number times this, plus the next, gives the numbers of its four bytes.
const BYTES_OF_LANE: u32 = 0x0404_0404;
const BYTES_IN_LANE: u32 = 0x0302_0100;

impl Builder {
    /// The vector whose lanes come from where `source` says. At least one lane has a source.
    pub(crate) fn shuffle(&mut self, source: impl Fn(usize) -> Option<Source>) -> Reg {
        let mut pattern: Pattern = (0..self.isa.lanes()).map(source).collect();
        let mut vectors: SmallVec<[Reg; 4]> = SmallVec::new();
        for &(vector, _) in pattern.iter().flatten() {
            if !vectors.contains(&vector) {
                vectors.push(vector);
            }
        }
        // Two vectors become one, until one is left.
        while let [first, second, ..] = vectors[..] {
            let merged = self.merge(first, second, &mut pattern);
            vectors.drain(..2);
            vectors.push(merged);
        }
        self.arrange(vectors[0], &pattern)
    }

    /// A vector with all that `pattern` takes from two others. The pattern then takes it from there.
    fn merge(&mut self, first: Reg, second: Reg, pattern: &mut Pattern) -> Reg {
        let takes = |vector: Reg, from: usize| pattern.contains(&Some((vector, from)));
        let count = self.isa.lanes();
        let can_stay = self.isa != Isa::Avx512 && !(0..count).any(|from| takes(first, from) && takes(second, from));
        let merged = if can_stay {
            self.blend(first, second, |from| takes(first, from))
        } else if self.isa == Isa::Avx512 {
            let indices = self.constant(|lane| match pattern[lane] {
                Some((vector, from)) if vector == first => from as u32,
                Some((vector, from)) if vector == second => (count + from) as u32,
                _ => 0,
            });
            self.vector_op(Op::PermuteTwo, &[first, second, indices])
        } else {
            let [accept, reject] = [first, second].map(|vector| self.arrange(vector, pattern));
            self.blend(accept, reject, |lane| pattern[lane].is_some_and(|(vector, _)| vector == first))
        };
        for (lane, source) in pattern.iter_mut().enumerate() {
            if let Some((vector, from)) = *source
                && (vector == first || vector == second)
            {
                *source = Some((merged, if can_stay { from } else { lane }));
            }
        }
        merged
    }

    /// Moves the lanes of a vector to where `pattern` wants them.
    fn arrange(&mut self, vector: Reg, pattern: &Pattern) -> Reg {
        let from = |lane: usize| match pattern[lane] {
            Some((source, from)) if source == vector => from,
            _ => lane,
        };
        if (0..pattern.len()).all(|lane| from(lane) == lane) || self.splatted(Base::Uint, vector).is_some() {
            return vector;
        }
        let is_by_bytes = self.isa == Isa::Neon;
        let index =
            |lane| if is_by_bytes { from(lane) as u32 * BYTES_OF_LANE + BYTES_IN_LANE } else { from(lane) as u32 };
        let indices = self.constant(index);
        self.vector_op(Op::Permute, &[vector, indices])
    }

    fn blend(&mut self, accept: Reg, reject: Reg, holds: impl Fn(usize) -> bool) -> Reg {
        if self.isa == Isa::Avx2 {
            let bits = (0..self.isa.lanes()).map(|lane| u8::from(holds(lane)) << lane).sum();
            return self.vector_op(Op::Blend(bits), &[accept, reject]);
        }
        let mask = self.constant_mask(holds);
        self.select_lanes(Base::Uint, mask, accept, reject)
    }

    /// For each lane, the one of `vector` that `indices` numbers.
    pub(crate) fn permute(&mut self, vector: Reg, mut indices: Reg) -> Reg {
        if self.isa == Isa::Neon {
            indices = self.vector_with(BinaryOp::Multiply, Base::Uint, indices, BYTES_OF_LANE.into());
            indices = self.vector_with(BinaryOp::Add, Base::Uint, indices, BYTES_IN_LANE.into());
        }
        self.vector_op(Op::Permute, &[vector, indices])
    }

    /// The two vectors of the 64-bit value with these words.
    pub(crate) fn interleave(&mut self, low: Reg, high: Reg) -> [Reg; 2] {
        let half = self.isa.lanes() / 2;
        [0, half].map(|first| self.shuffle(|lane| Some(([low, high][lane % 2], first + lane / 2))))
    }

    /// The low (0) or the high (1) words of a 64-bit value.
    pub(crate) fn deinterleave(&mut self, halves: [Reg; 2], word: usize) -> Reg {
        let count = self.isa.lanes();
        self.shuffle(|lane| Some((halves[2 * lane / count], 2 * lane % count + word)))
    }
}
