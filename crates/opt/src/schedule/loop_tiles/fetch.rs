//! Loads the entries of a tile, for whichever positions and iterations they belong to.
//!
//! The threads of a workgroup share this work evenly, so a thread mostly loads for positions that are not its own. It
//! finds the position and the iteration of an entry, and copies only the instructions that the load's address needs. A
//! counter is computed from the number of the iteration, so the earlier iterations need not run.
//!
//! The numbers of elements are taken apart into a [`Sum`], which shows when four of them are an aligned quad.

use std::collections::BTreeMap;

use cgis_ir::{Base, BinaryOp, SlotId};

use super::counting::{CountedLoop, advanced};
use super::jam::Jam;
use super::staging::{Reach, Tile};
use crate::schedule::QUAD;
use crate::schedule::cooperative::{Instance, Items};
use crate::ssa::{Address, Builder, Definition, Function, Instruction, Op, Operation, Value};

/// The most operations that are taken apart. Shared operands could otherwise make that exponential.
const MAX_STEPS: usize = 64;

/// The iterations whose loads are fetched together.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    pub(super) counted: &'a CountedLoop<'a>,
    pub(super) first: Value,
    pub(super) depth: u32,
}

/// One entry of a tile, on its way into workgroup memory.
pub(super) struct Entry {
    pub(super) index: Value,
    /// Its components in each array.
    pub(super) components: Vec<Vec<Value>>,
}

/// The quotient and the remainder of `thread + skipped`, so that a thread's entries differ by constants if they can.
fn divide(builder: &mut Builder, (thread, skipped): (Value, u32), divisor: u32) -> (Value, Value) {
    let moved = builder.plus(thread, skipped % divisor);
    let (quotient, remainder) = builder.divide(moved, divisor);
    (builder.plus(quotient, skipped / divisor), remainder)
}

/// The leaf that an instruction loads, with the number of the element, given the copies of its arguments.
fn element(builder: &mut Builder, instruction: &Instruction, args: &[Value]) -> Option<(SlotId, Value)> {
    let Op::Pure(Operation::Load(slot, address)) = instruction.op else { return None };
    match address {
        Address::Coordinates => Some((slot, builder.nearest_index(args, &builder.plan.extents(slot)))),
        Address::Index => Some((slot, args[0])),
        Address::Entry => None,
    }
}

impl Jam<'_> {
    /// Loads the entry whose number is the sum of a value and a constant.
    pub(super) fn fetch(&self, builder: &mut Builder, tile: &Tile, strip: Strip, number: (Value, u32)) -> Entry {
        let shape = &self.choice.shape;
        let run = tile.run(&self.choice.shape);
        let mut index = builder.plus(number.0, number.1);
        let mut points = Vec::new();
        match tile.reach {
            Reach::Common => points.push((self.place.origin.clone(), index)),
            Reach::Side(side) => {
                let divisor = if tile.is_transposed { strip.depth } else { shape.sides[side].runs() };
                let (slow, fast) = divide(builder, number, divisor);
                let (iteration, across) = if tile.is_transposed { (fast, slow) } else { (slow, fast) };
                index = builder.times_plus(iteration, tile.pitch(shape, side), across);
                for offset in 0..run {
                    let mut position = self.place.origin.clone();
                    shape.move_to(builder, &self.place, &mut position, (side, across, offset));
                    points.push((position, iteration));
                }
            }
            // An element is what the strip's first iteration loads at some x. If that x is outside the domain, a later
            // iteration loads it at the border.
            Reach::Window { slide } => {
                let runs = builder.times_plus(self.place.tiles[0], shape.sides[0].runs(), index);
                let first = builder.times(runs, run);
                for offset in 0..i64::from(run) {
                    let x = builder.plus(first, if slide < 0 { offset - i64::from(strip.depth) } else { offset });
                    let mut position = self.place.origin.clone();
                    position[0] = builder.clamp(x, shape.domain[0]);
                    let beyond = builder.binary(BinaryOp::Subtract, x, position[0]);
                    let later = builder.times(beyond, slide.cast_unsigned());
                    points.push((position, builder.clamp(later, strip.depth)));
                }
            }
        }

        let mut evaluations = Vec::new();
        for (position, later) in points {
            let instance = Instance::new(builder, self.function, &position);
            let iteration = builder.sum(strip.first, later);
            evaluations.push(Evaluation { jam: self, counted: strip.counted, instance, iteration });
        }
        load_as_quad(builder, &mut evaluations, tile.arrays[0][0]);
        let mut components = Vec::new();
        for (values, ty) in tile.arrays.iter().zip(tile.entry_types(shape)) {
            let mut entry = Vec::new();
            for evaluation in &mut evaluations {
                for &value in values {
                    let loaded = evaluation.value(builder, value);
                    entry.push(builder.convert(ty.base, loaded));
                }
            }
            entry.resize(ty.width.into(), builder.constant(ty.base, 0));
            components.push(entry);
        }
        Entry { index: builder.convert(Base::Int, index), components }
    }
}

/// Makes the load that gives `value` once for all evaluations, if their elements are a quad.
fn load_as_quad(builder: &mut Builder, evaluations: &mut [Evaluation], value: Value) -> Option<()> {
    let load = evaluations[0].definition(value)?;
    let mut slot = None;
    let mut indices = Vec::new();
    for evaluation in evaluations.iter_mut() {
        let args: Vec<Value> = load.args.iter().map(|&arg| evaluation.value(builder, arg)).collect();
        let (own, index) = element(builder, load, &args)?;
        slot = Some(own);
        indices.push(index);
    }
    let quad = quad_number(builder, &indices)?;
    for (evaluation, leaf) in evaluations.iter_mut().zip(builder.read_quad(slot?, quad)) {
        evaluation.instance.bind(builder, &load.results, &leaf);
    }
    Some(())
}

/// Works out values of a loop's body for one position and iteration, without the iterations before it.
struct Evaluation<'j, 'a> {
    jam: &'j Jam<'a>,
    counted: &'j CountedLoop<'j>,
    instance: Instance<'a>,
    iteration: Value,
}

impl<'a> Evaluation<'_, 'a> {
    fn definition(&self, value: Value) -> Option<&'a Instruction> {
        let function = self.jam.function;
        let Definition::Result(id, _) = function.values[value].definition else { return None };
        Some(&function.instructions[id])
    }

    fn value(&mut self, builder: &mut Builder, wanted: Value) -> Value {
        let mut pending = vec![wanted];
        while let Some(&value) = pending.last() {
            if self.instance.copied(builder, value).is_some() {
                pending.pop();
            } else if self.jam.dependence.axes(value) == 0 && !self.counted.inner.contains(&value) {
                let copy = self.jam.copy_of(builder, 0, value);
                self.instance.bind(builder, &[value], &[copy]);
            } else if let Some(instruction) = self.definition(value) {
                match instruction.args.iter().find(|&&arg| self.instance.copied(builder, arg).is_none()) {
                    Some(&missing) => pending.push(missing),
                    None => self.instance.instruction(builder, instruction, &mut |builder, it, args| {
                        let (slot, index) = element(builder, it, args)?;
                        let index = Sum::of(&builder.function, index).build(builder);
                        Some(builder.load_element(slot, index))
                    }),
                }
            } else {
                let copy = self.counter(builder, value);
                self.instance.bind(builder, &[value], &[copy]);
            }
        }
        self.instance.of_all(builder, &[wanted])[0]
    }

    fn counter(&mut self, builder: &mut Builder, parameter: Value) -> Value {
        let counter = self.counted.counters().find(|counter| counter[0] == parameter);
        let [_, start, step] = counter.expect("a staged load depends on no parameter but counters");
        let [start, step] = [start, step].map(|it| self.value(builder, it));
        advanced(builder, start, step, self.iteration)
    }
}

/// Multiples of some integers of 32 bits, plus a constant. It wraps as they do.
struct Sum {
    factors: BTreeMap<Value, u32>,
    constant: u32,
}

impl Sum {
    fn of(function: &Function, index: Value) -> Self {
        let mut sum = Self { factors: BTreeMap::new(), constant: 0 };
        let mut pending = vec![(index, 1u32)];
        let mut steps = 0;
        while let Some((value, factor)) = pending.pop() {
            steps += 1;
            if let Some(bits) = function.constant(value) {
                sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(bits as u32));
                continue;
            }
            let operation = if steps <= MAX_STEPS { function.operation(value) } else { None };
            match operation {
                Some((Operation::Convert(_), &[a])) if matches!(function.ty(a), Base::Int | Base::Uint) => {
                    pending.push((a, factor));
                }
                Some((Operation::Binary(BinaryOp::Add), &[a, b])) => pending.extend([(a, factor), (b, factor)]),
                Some((Operation::Binary(BinaryOp::Multiply), &[a, b])) if function.constant(b).is_some() => {
                    let bits = function.constant(b).expect("the factor is a constant");
                    pending.push((a, factor.wrapping_mul(bits as u32)));
                }
                Some(_) | None => {
                    let known = sum.factors.entry(value).or_default();
                    *known = known.wrapping_add(factor);
                }
            }
        }
        sum
    }

    /// Its value as a `uint`. Sums that differ only in their constants share all but the last addition.
    fn build(&self, builder: &mut Builder) -> Value {
        let mut sum = builder.constant(Base::Uint, 0);
        for (&value, &factor) in &self.factors {
            let value = builder.convert(Base::Uint, value);
            sum = builder.times_plus(value, factor, sum);
        }
        builder.plus(sum, self.constant)
    }
}

/// The number of the quad whose four elements `indices` number, if they surely are one.
pub(super) fn quad_number(builder: &mut Builder, indices: &[Value]) -> Option<Value> {
    let sums: Vec<Sum> = indices.iter().map(|&index| Sum::of(&builder.function, index)).collect();
    if sums.len() != QUAD as usize {
        return None;
    }
    let first = &sums[0];
    let is_aligned = first.factors.values().chain([&first.constant]).all(|number| number.is_multiple_of(QUAD));
    let follows = |(offset, sum): (u32, &Sum)| sum.factors == first.factors && sum.constant == first.constant | offset;
    (is_aligned && (0..).zip(&sums).all(follows)).then(|| {
        let index = first.build(builder);
        builder.binary_with(BinaryOp::ShiftRight, index, QUAD.ilog2().into())
    })
}
