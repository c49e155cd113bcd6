//! The threads' functions of a sequence in phases.
//!
//! The workgroups of a pass run in any order, so none may store a scalar that another still reads. Therefore only the
//! last pass stores scalars. Until then their values are *carried* in the partial results, each in words that are
//! written once. The first pass also carries the old values that a later one needs of scalars that change.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::BinaryOp;

use super::split::Phase;
use super::team::{Member, Teams, fold_in_turn, types};
use super::tile::{Place, Tile, leaves, positions, span};
use super::{PlannedPass, Shape};
use crate::schedule::cooperative::Thread;
use crate::schedule::{Pass, WORD_BYTES};
use crate::ssa::{Builder, Instruction, Op, Operation, Value, Values};
use crate::{Fold, Output, Plan, ScalarSlotId};

/// So few partial results are folded by each thread alone.
const FEW_PARTIALS: u32 = 4;

/// A fold that a pass has left as one value for each of its workgroups.
#[derive(Clone, Copy)]
struct Unfinished<'a> {
    fold: &'a Fold,
    /// Where they start among the partial results, and how many they are.
    start: u32,
    count: u32,
}

/// What the passes so far have left in the partial results.
#[derive(Default)]
struct Partials<'a> {
    words: u32,
    carried: BTreeMap<ScalarSlotId, u32>,
    unfinished: Vec<Unfinished<'a>>,
}

/// The scalars that a pass has in registers.
#[derive(Default)]
struct Scalars {
    known: BTreeMap<ScalarSlotId, Values>,
    /// Those of them that it has not taken from the partial results.
    fresh: BTreeSet<ScalarSlotId>,
}

/// The passes that have been planned, and the words of partial results that they need. The sequence reads the old
/// values of the scalars in `replaced`, and writes them too.
pub(super) fn build(plan: &Plan, planned: &[PlannedPass], replaced: &BTreeSet<ScalarSlotId>) -> (Vec<Pass>, u32) {
    let mut partials = Partials::default();
    let mut passes = Vec::new();
    for (number, &PlannedPass { phase, shape }) in planned.iter().enumerate() {
        passes.push(Pass::build(plan, shape.threads, shape.workgroups, |builder, thread| {
            let member = Teams::single(shape.threads).member(builder, thread.local);
            let Some(phase) = phase else {
                return partials.merge(builder, thread, member, shape);
            };
            // These loads are under way while the folds before are finished.
            let tile = (!phase.domain.is_empty()).then(|| load_tile(builder, thread, member, phase, shape));
            let mut scalars = partials.finish(builder, member);
            if number == 0 {
                for &slot in replaced {
                    scalars.set(slot, builder.operation(Operation::Scalar(slot), &[]));
                }
            }
            for (fold, total) in run(builder, member, phase, tile, &mut scalars) {
                let unfinished = partials.leave(builder, thread, fold, &total, shape);
                partials.unfinished.push(unfinished);
            }
            let [is_first_group, is_first] = [thread.group, thread.local].map(|it| builder.is_equal(it, 0));
            let is_leader = builder.and(is_first_group, is_first);
            if number + 1 < planned.len() {
                return partials.carry(builder, is_leader, &scalars);
            }
            for (&slot, leaf) in &scalars.known {
                builder.store_outputs(&[Output::Scalar(slot)], is_leader, thread.group, leaf);
            }
        }));
    }
    (passes, partials.words)
}

fn load_tile(builder: &mut Builder, thread: Thread, member: Member, phase: &Phase, shape: Shape) -> Tile {
    let packets = phase.domain.iter().product::<u32>() / shape.width;
    let span = span(builder, thread.group, shape.threads * shape.each, packets);
    let place = |builder: &mut Builder, number| Place {
        number,
        positions: positions(builder, number, shape.width, phase.domain),
    };
    let mut tile = Tile::new(builder, member, shape.each, span, place);
    phase.loaded.iter().for_each(|&slot| tile.load(builder, slot));
    tile
}

/// Runs the parts of a phase, and returns the workgroup's value for each of its folds.
fn run<'a>(
    builder: &mut Builder,
    member: Member,
    phase: &Phase<'a>,
    mut tile: Option<Tile>,
    scalars: &mut Scalars,
) -> Vec<(&'a Fold, Vec<Value>)> {
    let mut folds = Vec::new();
    for &part in &phase.parts {
        let hook = &mut |_: &mut Builder, instruction: &Instruction, _: &[Value]| match instruction.op {
            Op::Pure(Operation::Scalar(slot)) => scalars.known.get(&slot).cloned(),
            _ => None,
        };
        match &mut tile {
            Some(tile) if !part.domain().is_empty() => match part.fold {
                Some(fold) => folds.push((fold, tile.values(builder, part, fold, hook))),
                None => tile.map(builder, part, hook),
            },
            Some(_) | None => {
                let results = builder.inline(part.function, &[], hook);
                scalars.set_outputs(builder, part.outputs, &results);
            }
        }
    }
    let Some(tile) = tile else { return Vec::new() };
    let always = builder.bool(true);
    phase.stored.iter().for_each(|&slot| tile.store(builder, slot, always));
    folds.into_iter().map(|(fold, own)| (fold, member.fold(builder, fold, own, tile.count))).collect()
}

impl Scalars {
    fn set(&mut self, slot: ScalarSlotId, leaf: Values) {
        self.known.insert(slot, leaf);
        self.fresh.insert(slot);
    }

    fn set_outputs(&mut self, builder: &Builder, outputs: &[Output], results: &[Value]) {
        for (output, leaf) in leaves(builder, outputs, results) {
            let Output::Scalar(slot) = output else { unreachable!("only maps with positions write streams here") };
            self.set(slot, leaf);
        }
    }
}

impl<'a> Partials<'a> {
    fn reserve(&mut self, words: u32) -> u32 {
        self.words += words;
        self.words - words
    }

    /// Writes the values of the scalars that this pass has changed.
    fn carry(&mut self, builder: &mut Builder, is_leader: Value, scalars: &Scalars) {
        for &slot in &scalars.fresh {
            let start = self.reserve(builder.plan.scalars.slots[slot].ty.bytes() / WORD_BYTES);
            self.carried.insert(slot, start);
            let start = builder.int(start);
            builder.write_partials(is_leader, start, &scalars.known[&slot]);
        }
    }

    /// Writes a workgroup's value of a fold.
    fn leave(
        &mut self,
        builder: &mut Builder,
        thread: Thread,
        fold: &'a Fold,
        total: &[Value],
        shape: Shape,
    ) -> Unfinished<'a> {
        let start = self.reserve(shape.workgroups * value_words(fold));
        let unfinished = Unfinished { fold, start, count: shape.workgroups };
        let is_first = builder.is_equal(thread.local, 0);
        let word = unfinished.word(builder, thread.group);
        builder.write_partials(is_first, word, total);
        unfinished
    }

    /// Folds a tile of the values of each unfinished fold, which leaves fewer.
    fn merge(&mut self, builder: &mut Builder, thread: Thread, member: Member, shape: Shape) {
        for before in std::mem::take(&mut self.unfinished) {
            let span = span(builder, thread.group, shape.threads * shape.each, before.count);
            let total = before.fold_span(builder, member, shape.each, span);
            let after = self.leave(builder, thread, before.fold, &total, shape);
            self.unfinished.push(after);
        }
    }

    /// The scalars that the earlier passes have changed, with the results of their folds.
    fn finish(&mut self, builder: &mut Builder, member: Member) -> Scalars {
        let mut scalars = Scalars::default();
        for (&slot, &start) in &self.carried {
            let ty = builder.plan.scalars.slots[slot].ty;
            let start = builder.int(start);
            scalars.known.insert(slot, builder.read_partials(start, &vec![ty.base; ty.width.into()]).into());
        }
        for unfinished in std::mem::take(&mut self.unfinished) {
            let start = builder.int(0);
            let count = builder.int(unfinished.count);
            let alone = Member { teams: Teams::single(1), team: start, lane: start };
            let member = if unfinished.count <= FEW_PARTIALS { alone } else { member };
            let each = unfinished.count.div_ceil(member.teams.lanes);
            let total = unfinished.fold_span(builder, member, each, (start, count));
            scalars.set_outputs(builder, &unfinished.fold.outputs, &total);
        }
        scalars
    }
}

impl Unfinished<'_> {
    /// Where the value with this number starts.
    fn word(self, builder: &mut Builder, number: Value) -> Value {
        let start = builder.int(self.start);
        builder.times_plus(number, value_words(self.fold), start)
    }

    /// The fold of `count` values from `start` on, of which a thread loads `each`. If their order matters, those are
    /// neighbours, so that it brings only one value to its team.
    fn fold_span(self, builder: &mut Builder, member: Member, each: u32, (start, count): (Value, Value)) -> Vec<Value> {
        let last = builder.plus(count, -1);
        let first = builder.times(member.lane, each);
        let mut values = Vec::new();
        for k in 0..each {
            let within = match self.fold.is_commutative {
                true => member.number(builder, k as usize),
                false => builder.plus(first, k),
            };
            let nearest = builder.binary(BinaryOp::Min, within, last);
            let number = builder.sum(start, nearest);
            let word = self.word(builder, number);
            values
                .push((builder.binary(BinaryOp::Less, within, count), builder.read_partials(word, &types(self.fold))));
        }
        if self.fold.is_commutative {
            return member.fold(builder, self.fold, values.into_iter().map(|(_, value)| value).collect(), count);
        }
        let own = fold_in_turn(builder, self.fold, values);
        let rounded_up = builder.plus(count, each - 1);
        let lanes = builder.divide(rounded_up, each).0;
        member.fold(builder, self.fold, vec![own], lanes)
    }
}

fn value_words(fold: &Fold) -> u32 {
    types(fold).iter().map(|ty| ty.bytes() / WORD_BYTES).sum()
}
