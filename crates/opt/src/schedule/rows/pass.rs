//! What a thread does for its row.

use std::collections::BTreeMap;

use cgis_ir::{BinaryOp, SlotId};

use super::Shape;
use super::chain::Chain;
use crate::schedule::Pass;
use crate::schedule::phases::part::Part;
use crate::schedule::phases::team::{Member, fold_in_turn, types};
use crate::schedule::phases::tile::{Place, Tile, leaves, positions, span};
use crate::ssa::{Builder, Instruction, Op, Operation, Value, Values};
use crate::{Output, Plan};

/// By leaf, what a load of the row's element would give.
type Results = BTreeMap<SlotId, Values>;

/// The row that a thread works on.
struct Row<'c, 'a> {
    chain: &'c Chain<'a>,
    shape: Shape,
    member: Member,
    /// A team past the end repeats the last row, and stores nothing.
    number: Value,
    exists: Value,
    results: Results,
}

/// A part over the whole domain, by its number, with the results that it sees.
type Call = (usize, Results);

pub(super) fn build(plan: &Plan, chain: &Chain, shape: Shape) -> Pass {
    let teams = shape.teams;
    Pass::build(plan, teams.count * teams.lanes, chain.rows().div_ceil(teams.count), |builder, thread| {
        let member = teams.member(builder, thread.local);
        let (first, count) = span(builder, thread.group, teams.count, chain.rows());
        let exists = builder.binary(BinaryOp::Less, member.team, count);
        let last = builder.plus(count, -1);
        let nearest = builder.binary(BinaryOp::Min, member.team, last);
        let number = builder.sum(first, nearest);
        let mut row = Row { chain, shape, member, number, exists, results: Results::new() };
        // The first thread of a team overwrites these, so only its load is sure to come early enough.
        for &slot in &chain.updated {
            let old = builder.load_element(slot, number);
            row.results.insert(slot, member.broadcast(builder, &old).into());
        }
        if shape.tiles == 1 { row.hold(builder) } else { row.reread(builder) }
    })
}

/// Replaces the loads of the row's results.
fn hook(results: &Results) -> impl FnMut(&mut Builder, &Instruction, &[Value]) -> Option<Values> {
    |_, instruction, _| match instruction.op {
        Op::Pure(Operation::Element(slot) | Operation::Gather { slot, .. } | Operation::Load(slot, _)) => {
            results.get(&slot).cloned()
        }
        _ => None,
    }
}

impl Row<'_, '_> {
    /// Runs all parts on a row that is one tile.
    fn hold(&mut self, builder: &mut Builder) {
        let only = builder.int(0);
        let mut tile = self.tile(builder, only);
        for (number, &part) in self.chain.parts.iter().enumerate() {
            if self.chain.is_summary(part) {
                self.summarise(builder, number);
            } else if let Some(total) = self.run(builder, &mut tile, part, &self.results) {
                self.set_results(builder, number, &total);
            } else {
                self.store(builder, &tile, number);
            }
        }
    }

    /// Runs all parts on a row of several tiles. It goes along the row whenever a part needs the result of a fold, and
    /// each time computes the maps so far again from the streams. Only the last time stores.
    fn reread(&mut self, builder: &mut Builder) {
        let parts = &self.chain.parts;
        let mut calls: Vec<Call> = Vec::new();
        for (number, &part) in parts.iter().enumerate() {
            let folds = calls.iter().map(|&(number, _)| parts[number]).filter(|part| part.fold.is_some());
            let awaited: Vec<SlotId> = folds.flat_map(Part::written).collect();
            let read = part.reads(builder.plan).into_iter().map(|(slot, _)| slot);
            if read.chain(part.written()).any(|slot| awaited.contains(&slot)) {
                self.go_along(builder, &calls, |_, _, _, _| {});
                calls.retain(|&(number, _)| parts[number].fold.is_none());
            }
            if self.chain.is_summary(part) {
                self.summarise(builder, number);
            } else {
                calls.push((number, self.results.clone()));
            }
        }
        self.go_along(builder, &calls, Self::store);
    }

    /// Runs `calls` on one tile after the other, with `after_map` after each map, and notes the results of the folds.
    fn go_along(&mut self, builder: &mut Builder, calls: &[Call], after_map: fn(&Self, &mut Builder, &Tile, usize)) {
        let parts = &self.chain.parts;
        let folds: Vec<_> = calls.iter().filter_map(|&(number, _)| Some((number, parts[number].fold?))).collect();
        let types = folds.iter().flat_map(|&(_, fold)| types(fold));
        let unused: Vec<Value> = types.map(|ty| builder.constant(ty, 0)).collect();
        let bounds = [builder.int(0), builder.int(self.shape.tiles)];
        let totals = builder.counted_loop(bounds, 1, &unused, |builder, counter, mut before| {
            let is_first = builder.is_equal(counter, 0);
            let always = builder.bool(true);
            let mut tile = self.tile(builder, counter);
            let mut after = Vec::new();
            for (number, results) in calls {
                let part = parts[*number];
                let (Some(own), Some(fold)) = (self.run(builder, &mut tile, part, results), part.fold) else {
                    after_map(self, builder, &tile, *number);
                    continue;
                };
                let earlier = before.split_off(..own.len()).expect("each fold has its total").to_vec();
                let joined = fold_in_turn(builder, fold, vec![(always, earlier), (always, own.clone())]);
                after.extend(builder.select_all(is_first, &own, &joined));
            }
            if !folds.is_empty() {
                // The next tile's folds overwrite the workgroup memory that these read.
                builder.barrier();
            }
            after
        });
        let mut totals = &totals[..];
        for (number, fold) in folds {
            let total = totals.split_off(..fold.element.body.results.len()).expect("each fold has its total");
            self.set_results(builder, number, total);
        }
    }

    /// The thread's packets of the row's tile with this number.
    fn tile(&self, builder: &mut Builder, number: Value) -> Tile {
        let chain = self.chain;
        let Shape { teams, each, width, .. } = self.shape;
        let packets = chain.length() / width;
        let origin = builder.coordinates(self.number, &chain.blocks);
        let span = span(builder, number, teams.lanes * each, packets);
        Tile::new(builder, self.member, each, span, |builder, within| {
            let mut positions = positions(builder, within, width, chain.block);
            for position in &mut positions {
                for (axis, at) in position.iter_mut().enumerate() {
                    *at = builder.times_plus(origin[axis], chain.block[axis], *at);
                }
            }
            if chain.adjacent() == chain.length() {
                return Place { number: builder.times_plus(self.number, packets, within), positions };
            }
            let index = builder.index(&positions[0], chain.domain);
            Place { number: builder.divide(index, width).0, positions }
        })
    }

    /// Runs a part on a tile, and returns the tile's value if that is a fold.
    fn run(&self, builder: &mut Builder, tile: &mut Tile, part: Part, results: &Results) -> Option<Vec<Value>> {
        let Some(fold) = part.fold else {
            tile.map(builder, part, &mut hook(results));
            return None;
        };
        let own = tile.values(builder, part, fold, &mut hook(results));
        Some(self.member.fold(builder, fold, own, tile.count))
    }

    /// Stores the leaves of a tile that no part after this one writes.
    fn store(&self, builder: &mut Builder, tile: &Tile, number: usize) {
        for (&slot, _) in self.chain.stored.iter().filter(|&(_, &last)| last == number) {
            tile.store(builder, slot, self.exists);
        }
    }

    /// Runs a summary, in every thread of the team.
    fn summarise(&mut self, builder: &mut Builder, number: usize) {
        let part = self.chain.parts[number];
        let position = builder.coordinates(self.number, part.domain());
        let results = builder.inline(part.function, &position, &mut hook(&self.results));
        self.set_results(builder, number, &results);
    }

    /// Notes the outputs of a fold or a summary, and stores those that no later part writes.
    fn set_results(&mut self, builder: &mut Builder, number: usize, results: &[Value]) {
        let is_first = builder.is_equal(self.member.lane, 0);
        let stores = builder.and(is_first, self.exists);
        for (output, leaf) in leaves(builder, self.chain.parts[number].outputs, results) {
            let Output::Element(slot) = output else { unreachable!("no part of a chain writes scalars") };
            self.results.insert(slot, builder.round_as_stored(slot, &leaf));
            if self.chain.stored.get(&slot) == Some(&number) {
                builder.store_element(slot, stores, self.number, &leaf);
            }
        }
    }
}
