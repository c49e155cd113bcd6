//! The lowest levels of a fold's tree, in registers.
//!
//! The vectors of a group are joined in pairs until one is left, and only that is stored. So a cheap fold is bound by
//! its loads alone. The tree is the one that joins over rows would make.

use cgis_ir::Base;
use cgis_opt::ssa::Function;

use super::{Group, Lowering};
use crate::divergence::Variations;
use crate::lanes::Lanes;

/// How the values of a group are joined.
#[derive(Clone, Copy)]
pub(crate) struct Joins<'a> {
    /// It has neither loops nor locals.
    pub(crate) combine: &'a Function,
    pub(crate) variations: &'a Variations,
    /// The positions from one value of a subtree to the next. It is 1 for neighbours, and else that of a row.
    pub(crate) step: u32,
}

impl<'a> Lowering<'a> {
    /// Joins the `values` of the group, which is then one vector.
    pub(super) fn join_group(&mut self, joins: Joins<'a>, mut values: Vec<Group>) -> Vec<Group> {
        let element = (self.job.function, self.variations);
        (self.job.function, self.variations) = (joins.combine, joins.variations);
        self.held.resize(self.held.len().max(joins.combine.values.len()), Group::new());
        let body = &joins.combine.body;
        while self.parts.len() > 1 {
            self.parts.truncate(self.parts.len() / 2);
            self.active.truncate(self.parts.len());
            let mut parameters = Vec::new();
            for side in [1, 0] {
                for (group, &result) in values.iter().zip(&body.results) {
                    let operand = |pair: &[Lanes]| {
                        if joins.step == 1 { self.alternate(self.ty(result), pair, side) } else { pair[side] }
                    };
                    parameters.push(group.chunks(2).map(operand).collect());
                }
            }
            self.bind(&body.parameters, parameters);
            values = self.block(body);
        }
        (self.job.function, self.variations) = element;
        values
    }

    /// Every second lane of two vectors of positions, from the lane `first` on.
    fn alternate(&mut self, ty: Base, pair: &[Lanes], first: usize) -> Lanes {
        if ty == Base::Bool {
            let numbers = [0, 1].map(|side| self.b.convert(ty, Base::Uint, pair[side]));
            let chosen = self.alternate(Base::Uint, &numbers, first);
            return self.b.convert(Base::Uint, ty, chosen);
        }
        let vectors: Vec<_> = pair.iter().flat_map(|&lanes| self.b.vectors_of(ty, lanes)).collect();
        let lanes = self.b.lanes;
        let words = vectors.len() / 2;
        let source = |word: usize| {
            let from = (2 * (word / words) + first) * words + word % words;
            Some((vectors[from / lanes], from % lanes))
        };
        let chosen: Vec<_> = (0..words).map(|half| self.b.shuffle(|word| source(half * lanes + word))).collect();
        Lanes::of_vectors(&chosen)
    }
}
