//! Whether the parts of a sequence work on each row by itself.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::{Base, BinaryOp, SlotId};

use crate::schedule::Request;
use crate::schedule::phases::part::{Part, own_leaf, words};
use crate::ssa::{Address, Function, Instruction, Op, Operation, Value};
use crate::{Plan, Sequence};

/// A sequence in which no row needs what another computes. A *row* is one block of its folds, which all have the same.
///
/// Its parts are maps and folds over the whole domain, and *summaries*: maps with a position for each row.
pub(super) struct Chain<'a> {
    pub(super) parts: Vec<Part<'a>>,
    pub(super) domain: &'a [u32],
    /// The extents of a row, and how many rows lie along each axis.
    pub(super) block: &'a [u32],
    pub(super) blocks: Vec<u32>,
    /// The leaves with an element for each row that folds and summaries write.
    pub(super) results: BTreeSet<SlotId>,
    /// Those of them whose old values it reads.
    pub(super) updated: BTreeSet<SlotId>,
    /// The leaves that must be stored, each with the number of the last part that writes it.
    pub(super) stored: BTreeMap<SlotId, usize>,
}

impl<'a> Chain<'a> {
    pub(super) fn find(request: &mut Request, sequence: &Sequence<'a>) -> Option<Self> {
        let plan = request.plan;
        let parts = Part::all(request, sequence)?;
        let first = parts.iter().find_map(|part| part.fold)?;
        let domain = &first.element.domain[..];
        let block = &first.block[..];
        let blocks = first.blocks();
        let belongs = |part: &Part| match part.fold {
            Some(fold) => part.domain() == domain && fold.block == block,
            None => {
                part.domain() == domain || !part.domain().is_empty() && long_axes(part.domain()) == long_axes(&blocks)
            }
        };
        let writes_scalars = parts.iter().any(|part| part.scalars_written().next().is_some());
        if writes_scalars || blocks == domain || !parts.iter().all(belongs) {
            return None;
        }

        let writes = || parts.iter().enumerate().flat_map(|(number, part)| part.written().map(move |it| (it, number)));
        let written: BTreeMap<SlotId, usize> = writes().collect();
        let results = written.keys().copied().filter(|&slot| plan.extents(slot) != domain).collect();
        let stored = writes().filter(|(slot, _)| !sequence.unstored.contains(slot)).collect();
        let mut chain = Self { parts, domain, block, blocks, results, updated: BTreeSet::new(), stored };

        let mut known = BTreeSet::new();
        for &part in &chain.parts {
            for (slot, read) in part.reads(plan).into_iter().filter(|(slot, _)| written.contains_key(slot)) {
                let is_result = chain.results.contains(&slot);
                if own_leaf(read).is_none() && !(is_result && chain.reads_own_row(plan, part, read)) {
                    let place = if is_result { "for what may be another block" } else { "at another position" };
                    let reason = format!("`{}` is written, and also read {place}", plan.slot_name(slot));
                    return request.decline(super::TRANSFORMATION, reason, read.statement);
                }
                if is_result && !known.contains(&slot) {
                    chain.updated.insert(slot);
                }
            }
            known.extend(part.written());
        }
        Some(chain)
    }

    pub(super) fn is_summary(&self, part: Part) -> bool {
        part.domain() != self.domain
    }

    pub(super) fn rows(&self) -> u32 {
        self.blocks.iter().product()
    }

    /// The positions of a row.
    pub(super) fn length(&self) -> u32 {
        self.block.iter().product()
    }

    /// How many positions of a row follow each other in memory.
    pub(super) fn adjacent(&self) -> u32 {
        let whole = self.blocks.iter().take_while(|&&count| count == 1).count();
        self.block.iter().take(whole + 1).product()
    }

    /// The most registers that the leaves of one position take at a time.
    pub(super) fn words(&self, plan: &Plan) -> u32 {
        let used: Vec<(BTreeSet<SlotId>, BTreeSet<SlotId>)> = (self.parts.iter())
            .filter(|&&part| !self.is_summary(part))
            .map(|part| {
                let read = part.reads(plan).into_iter().filter_map(|(_, read)| own_leaf(read));
                (read.collect(), part.written().filter(|slot| !self.results.contains(slot)).collect())
            })
            .collect();
        let mut most = 1;
        let mut needed = BTreeSet::new();
        for (number, (read, written)) in used.iter().enumerate().rev() {
            needed = &(&needed - written) | read;
            let is_held = |slot: &&SlotId| {
                read.contains(slot)
                    || used[..number].iter().any(|(read, set)| read.contains(slot) || set.contains(slot))
            };
            let total = |slots: &mut dyn Iterator<Item = &SlotId>| slots.map(|&slot| words(plan, slot)).sum::<u32>();
            most = most.max(total(&mut needed.iter().filter(is_held))).max(total(&mut written.iter()));
        }
        most
    }

    /// Whether an instruction of `part` loads the element that belongs to the current row.
    fn reads_own_row(&self, plan: &Plan, part: Part, read: &Instruction) -> bool {
        let Op::Pure(Operation::Load(slot, Address::Coordinates)) = read.op else { return false };
        let rows = if self.is_summary(part) { part.domain() } else { &self.blocks };
        let axes = (0..rows.len()).filter(|&axis| rows[axis] > 1);
        // Along an axis of one element, every coordinate leads to that one.
        let coordinates = read.args.iter().zip(plan.extents(slot)).filter(|&(_, extent)| extent > 1);
        axes.zip(coordinates)
            .all(|(axis, (&at, _))| is_quotient(part.function, at, axis, part.domain()[axis] / rows[axis]))
    }
}

/// The extents that are more than 1. Shapes with the same ones number their elements alike.
fn long_axes(extents: &[u32]) -> Vec<u32> {
    extents.iter().copied().filter(|&extent| extent > 1).collect()
}

/// Whether `value` is the position along `axis`, divided by `divisor`.
fn is_quotient(function: &Function, value: Value, axis: usize, divisor: u32) -> bool {
    if let Some(affine) = function.values[value].affine {
        // The position along an axis of one element is 0, whatever its factor.
        let factor = |other: usize| function.domain[other] == 1 || affine.factors[other] == i32::from(other == axis);
        return divisor == 1 && affine.constant == 0 && (0..function.domain.len()).all(factor);
    }
    let by = |dividend: Value, factor: Option<u64>| match factor.and_then(|factor| u32::try_from(factor).ok()) {
        Some(factor @ 1..) => divisor.is_multiple_of(factor) && is_quotient(function, dividend, axis, divisor / factor),
        Some(0) | None => false,
    };
    match function.operation(value) {
        Some((Operation::Convert(Base::Int | Base::Uint), &[original])) if function.ty(original).is_integer() => {
            by(original, Some(1))
        }
        Some((Operation::Binary(BinaryOp::Divide), &[dividend, factor])) => by(dividend, function.constant(factor)),
        Some((Operation::Binary(BinaryOp::ShiftRight), &[dividend, bits])) => {
            by(dividend, function.constant(bits).and_then(|bits| 1u64.checked_shl(bits as u32)))
        }
        _ => false,
    }
}
