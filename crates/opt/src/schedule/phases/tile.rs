//! The elements that a thread holds in registers while several kernels work on them.
//!
//! A *packet* is one position, or a quad of them. A *tile* is the packets that a team takes at a time, with
//! neighbouring threads on neighbouring ones. A thread loads each leaf once, and a later kernel gets what an earlier
//! one has left. A packet past the end repeats the last one; nothing is stored or folded of it.

use std::collections::BTreeMap;

use cgis_ir::{BinaryOp, SlotId};

use super::part::{Part, own_leaf};
use super::team::{Member, fold_in_turn};
use crate::schedule::QUAD;
use crate::schedule::cooperative::Hook;
use crate::ssa::{Address, Builder, Instruction, Op, Operation, Value, Values};
use crate::{Fold, Output};

/// Where a packet lies.
pub(in crate::schedule) struct Place {
    /// Its number among all packets of the domain, in storage order.
    pub(in crate::schedule) number: Value,
    /// The coordinates of each of its positions.
    pub(in crate::schedule) positions: Vec<Vec<Value>>,
}

/// One thread's packets of a tile.
pub(in crate::schedule) struct Tile {
    packets: Vec<Packet>,
    /// How many packets of the whole tile exist.
    pub(in crate::schedule) count: Value,
}

struct Packet {
    place: Place,
    exists: Value,
    /// By leaf and position, what a load would give.
    held: BTreeMap<SlotId, Vec<Values>>,
    /// By leaf, the components that were last written, before any rounding to a format.
    written: BTreeMap<SlotId, Vec<Value>>,
}

/// A quad that serves the loads of several positions of a packet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SharedQuad {
    /// At these offsets along y and z.
    Beside { slot: SlotId, offsets: [i32; 2], wrap: bool },
    /// In a stream that has an element for each column.
    Columns(SlotId),
}

/// The coordinates within `extents` of the positions of the packet with this number.
pub(in crate::schedule) fn positions(
    builder: &mut Builder,
    number: Value,
    width: u32,
    extents: &[u32],
) -> Vec<Vec<Value>> {
    let first = builder.times(number, width);
    let position = |offset: u32| {
        if extents[0].is_multiple_of(width) {
            let mut position = builder.coordinates(first, extents);
            position[0] = builder.plus(position[0], offset);
            return position;
        }
        let index = builder.plus(first, offset);
        builder.coordinates(index, extents)
    };
    (0..width).map(position).collect()
}

/// Where the tile with this number starts among `total` things, and how many of them it has.
pub(in crate::schedule) fn span(builder: &mut Builder, number: Value, length: u32, total: u32) -> (Value, Value) {
    let start = builder.times(number, length);
    let end = builder.int(total);
    if total.is_multiple_of(length) {
        return (start, builder.int(length));
    }
    let rest = builder.binary(BinaryOp::Subtract, end, start);
    (start, builder.binary_with(BinaryOp::Min, rest, length.into()))
}

/// The results of a kernel's function, leaf by leaf.
pub(in crate::schedule) fn leaves(
    builder: &Builder,
    outputs: &[Output],
    mut results: &[Value],
) -> Vec<(Output, Values)> {
    let leaf = |&output: &Output| {
        let leaf = results.split_off(..output.ty(builder.plan).width.into()).expect("each output has its results");
        (output, Values::from_slice(leaf))
    };
    outputs.iter().map(leaf).collect()
}

impl Tile {
    /// A thread's `each` packets of the `count` from `start` on. `place` says where the one with some number lies.
    pub(in crate::schedule) fn new(
        builder: &mut Builder,
        member: Member,
        each: u32,
        (start, count): (Value, Value),
        place: impl Fn(&mut Builder, Value) -> Place,
    ) -> Self {
        let last = builder.plus(count, -1);
        let packet = |k: usize| {
            let within = member.number(builder, k);
            let exists = builder.binary(BinaryOp::Less, within, count);
            let nearest = builder.binary(BinaryOp::Min, within, last);
            let number = builder.sum(start, nearest);
            Packet { place: place(builder, number), exists, held: BTreeMap::new(), written: BTreeMap::new() }
        };
        Self { packets: (0..each as usize).map(packet).collect(), count }
    }

    /// Loads a leaf, unless it is held.
    pub(in crate::schedule) fn load(&mut self, builder: &mut Builder, slot: SlotId) {
        self.packets.iter_mut().for_each(|packet| packet.load(builder, slot));
    }

    /// Runs a map, and holds its outputs. `hook` is asked first about each instruction.
    pub(in crate::schedule) fn map(&mut self, builder: &mut Builder, part: Part, hook: Hook) {
        let all = self.evaluate(builder, part, hook);
        for (packet, results) in self.packets.iter_mut().zip(all) {
            let by_position: Vec<_> = results.iter().map(|results| leaves(builder, part.outputs, results)).collect();
            for (number, slot) in part.written().enumerate() {
                let stored = || by_position.iter().map(|leaves| &leaves[number].1);
                packet.held.insert(slot, stored().map(|leaf| builder.round_as_stored(slot, leaf)).collect());
                packet.written.insert(slot, stored().flatten().copied().collect());
            }
        }
    }

    /// The fold of each packet.
    pub(in crate::schedule) fn values(
        &mut self,
        builder: &mut Builder,
        part: Part,
        fold: &Fold,
        hook: Hook,
    ) -> Vec<Vec<Value>> {
        let always = builder.bool(true);
        let all = self.evaluate(builder, part, hook).into_iter();
        all.map(|values| fold_in_turn(builder, fold, values.into_iter().map(|it| (always, it)).collect())).collect()
    }

    /// Stores a leaf that a map has written, if `condition` holds.
    pub(in crate::schedule) fn store(&self, builder: &mut Builder, slot: SlotId, condition: Value) {
        for Packet { place, exists, written, .. } in &self.packets {
            let condition = builder.and(condition, *exists);
            match place.positions.len() {
                1 => builder.store_element(slot, condition, place.number, &written[&slot]),
                _ => builder.write_quad(slot, condition, place.number, &written[&slot]),
            }
        }
    }

    /// By packet and position, the results of a part's function.
    fn evaluate(&mut self, builder: &mut Builder, part: Part, hook: Hook) -> Vec<Vec<Vec<Value>>> {
        let reads = part.reads(builder.plan);
        for slot in reads.iter().filter_map(|(_, read)| own_leaf(read)) {
            self.load(builder, slot);
        }
        self.packets.iter_mut().map(|packet| packet.evaluate(builder, part, &reads, hook)).collect()
    }
}

impl Packet {
    fn load(&mut self, builder: &mut Builder, slot: SlotId) {
        let Place { number, positions } = &self.place;
        self.held.entry(slot).or_insert_with(|| match positions.len() {
            1 => vec![builder.load_element(slot, *number)],
            _ => builder.read_quad(slot, *number),
        });
    }

    fn evaluate(
        &mut self,
        builder: &mut Builder,
        part: Part,
        reads: &[(SlotId, &Instruction)],
        hook: Hook,
    ) -> Vec<Vec<Value>> {
        let mut quads = BTreeMap::new();
        if self.place.positions.len() > 1 && part.domain()[0].is_multiple_of(QUAD) {
            for (_, read) in reads {
                if let Some((quad, _)) = SharedQuad::of(builder, part, read) {
                    quads.entry(quad).or_insert_with(|| self.load_quad(builder, part.domain(), quad));
                }
            }
        }
        let at = |(number, position): (usize, &Vec<Value>)| {
            builder.inline(part.function, position, &mut |builder, instruction, args| {
                if let Some(results) = hook(builder, instruction, args) {
                    return Some(results);
                }
                if let Some(slot) = own_leaf(instruction) {
                    return Some(self.held[&slot][number].clone());
                }
                let (quad, offset) = SharedQuad::of(builder, part, instruction)?;
                quads.get(&quad)?.get(number.checked_add_signed(offset)?).cloned()
            })
        };
        self.place.positions.iter().enumerate().map(at).collect()
    }

    fn load_quad(&mut self, builder: &mut Builder, domain: &[u32], quad: SharedQuad) -> Vec<Values> {
        let first = &self.place.positions[0];
        let (slot, index) = match quad {
            SharedQuad::Beside { slot, offsets: [0, 0], .. } => {
                self.load(builder, slot);
                return self.held[&slot].clone();
            }
            SharedQuad::Beside { slot, offsets: [y, z], wrap } => {
                let axes = first.iter().zip([0, y, z]).zip(domain);
                let at: Vec<Value> = axes.map(|((&at, by), &extent)| builder.moved(at, by, extent, wrap)).collect();
                (slot, builder.index(&at, domain))
            }
            SharedQuad::Columns(slot) => (slot, first[0]),
        };
        let number = builder.divide(index, QUAD).0;
        builder.read_quad(slot, number)
    }
}

impl SharedQuad {
    /// The quad that may serve a load from another position, and how far along x that is.
    fn of(builder: &Builder, part: Part, instruction: &Instruction) -> Option<(Self, isize)> {
        match instruction.op {
            Op::Pure(Operation::Gather { slot, offsets: [x, y, z], wrap }) if x.unsigned_abs() < QUAD => {
                Some((Self::Beside { slot, offsets: [y, z], wrap }, x as isize))
            }
            Op::Pure(Operation::Load(slot, Address::Coordinates)) => {
                let width = part.domain()[0];
                let offset = part.function.values[instruction.args[0]].affine?.offset_along(0, width)?;
                let extents = builder.plan.extents(slot);
                let is_one_row = extents[0] == width && extents[1..].iter().all(|&extent| extent == 1);
                (is_one_row && offset == 0).then_some((Self::Columns(slot), 0))
            }
            _ => None,
        }
    }
}
