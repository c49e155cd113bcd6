//! Finds the direction in which each load and store of a map runs through memory.
//!
//! The positions are taken in storage order, as rows of some length. An access runs *across* if it moves to a
//! neighbouring element from one position to the next, and *down* if it does so from one row to the next. That is found
//! by computing its addresses at a few positions, so it does not matter how they are spelt. Only speed depends on it.

use cgis_ir::{Base, BinaryOp, SlotId};
use rustc_hash::FxHashSet;

use crate::Plan;
use crate::schedule::cooperative::Instance;
use crate::ssa::{Address, Builder, Function, Instruction, Op, Operation, StoreArgs, Value, Values};

/// The positions at which addresses are compared.
const SAMPLES: u32 = 6;
/// Elements that are at most so far apart count as neighbours.
const MAX_STEP: u32 = 4;
/// The most lengths of a row that are tried.
const MAX_ROW_LENGTHS: usize = 16;
/// What stands in for an integer scalar. It is small as an offset, and large as a factor.
const SOME_SCALAR: u64 = 17;

/// The way in which an access reaches neighbouring elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Across,
    Down,
}

/// A load or a store whose address depends only on the position and on scalars.
#[derive(Clone, Copy)]
pub(super) struct Access<'f> {
    pub(super) instruction: &'f Instruction,
    pub(super) slot: SlotId,
    /// Its kind of address and the values for that, unless it is at or near the position's own element.
    address: Option<(Address, &'f [Value])>,
}

/// The regular accesses of a function.
pub(super) struct Accesses<'f> {
    plan: &'f Plan,
    function: &'f Function,
    /// The instructions that depend only on the position and on scalars, in order.
    arithmetic: Vec<&'f Instruction>,
    /// Their results.
    computed: FxHashSet<Value>,
    pub(super) list: Vec<Access<'f>>,
}

impl Direction {
    pub(super) fn other(self) -> Self {
        match self {
            Self::Across => Self::Down,
            Self::Down => Self::Across,
        }
    }
}

impl<'f> Access<'f> {
    fn of(instruction: &'f Instruction) -> Option<Self> {
        let args = &instruction.args;
        let (slot, address) = match instruction.op {
            Op::Pure(Operation::Element(slot) | Operation::Gather { slot, .. }) => (slot, None),
            Op::Pure(Operation::Load(slot, address)) => (slot, Some((address, &args[..]))),
            Op::Store { slot, address, .. } => (slot, Some((address, StoreArgs::of(&instruction.op, args).address))),
            _ => return None,
        };
        Some(Self { instruction, slot, address })
    }

    /// Whether it is this very instruction.
    pub(super) fn is(self, instruction: &Instruction) -> bool {
        std::ptr::eq(self.instruction, instruction)
    }

    /// Whether it loads the position's own element.
    pub(super) fn is_own(self) -> bool {
        matches!(self.instruction.op, Op::Pure(Operation::Element(_)))
    }

    pub(super) fn is_store(self) -> bool {
        matches!(self.instruction.op, Op::Store { .. })
    }
}

impl<'f> Accesses<'f> {
    /// Leaves out those to streams of fewer than `min_elements`.
    pub(super) fn of(plan: &'f Plan, function: &'f Function, min_elements: u32) -> Self {
        let mut found =
            Self { plan, function, arithmetic: Vec::new(), computed: FxHashSet::default(), list: Vec::new() };
        function.walk(&function.body, &mut |instruction| {
            let are_regular = |values: &[Value]| values.iter().all(|&value| found.is_regular(value));
            if let Some(access) = Access::of(instruction) {
                let is_large = plan.extents(access.slot).iter().product::<u32>() >= min_elements;
                if is_large && access.address.is_none_or(|(_, values)| are_regular(values)) {
                    found.list.push(access);
                }
            } else if matches!(instruction.op, Op::Pure(_)) && are_regular(&instruction.args) {
                found.computed.extend(instruction.results.iter().copied());
                found.arithmetic.push(instruction);
            }
        });
        found
    }

    /// Whether a value depends only on the position and on scalars.
    pub(super) fn is_regular(&self, value: Value) -> bool {
        self.computed.contains(&value) || self.function.constant(value).is_some()
    }

    /// The length of a row for which the most accesses run down, and the direction of each access then.
    pub(super) fn best_row_length(&self) -> Option<(u32, Vec<Option<Direction>>)> {
        if self.list.iter().all(|access| access.address.is_none()) {
            return None;
        }
        let tried = self.row_lengths().into_iter().rev().map(|length| (length, self.directions(length)));
        tried.max_by_key(|(_, directions)| directions.iter().filter(|&&it| it == Some(Direction::Down)).count())
    }

    /// A copy of the function for a position, with all that depends only on that and on scalars.
    pub(super) fn at(&self, builder: &mut Builder, position: &[Value]) -> Instance<'f> {
        let mut instance = Instance::new(builder, self.function, position);
        for instruction in &self.arithmetic {
            instance.instruction(builder, instruction, &mut |_, _, _| None);
        }
        instance
    }

    /// The lengths that a row may have: those of the domain's rows and planes, and what the code divides by.
    fn row_lengths(&self) -> Vec<u32> {
        let domain = &self.function.domain;
        let count: u32 = domain.iter().product();
        let mut lengths: Vec<u32> = (0..domain.len()).map(|axis| domain[..axis].iter().product()).collect();
        for divisor in self.arithmetic.iter().filter_map(|instruction| divisor(self.function, instruction)) {
            for length in lengths.clone().into_iter().filter_map(|length| length.checked_mul(divisor)) {
                if count.is_multiple_of(length) && !lengths.contains(&length) && lengths.len() < MAX_ROW_LENGTHS {
                    lengths.push(length);
                }
            }
        }
        lengths.retain(|&length| 1 < length && length < count);
        lengths
    }

    /// The direction of each access at most of the samples, if it has one for rows of this length.
    fn directions(&self, row_length: u32) -> Vec<Option<Direction>> {
        let rows = self.function.domain.iter().product::<u32>() / row_length;
        let mut votes = vec![[0; 2]; self.list.len()];
        for sample in 1..=SAMPLES {
            let spread =
                |extent: u32, share: u32| (u64::from(extent - 1) * u64::from(share) / u64::from(SAMPLES + 1)) as u32;
            let number = spread(rows, sample * 3 % (SAMPLES + 1)) * row_length + spread(row_length, sample);
            let [here, next, below] = [0, 1, row_length].map(|distance| self.elements(number + distance));
            for (access, votes) in votes.iter_mut().enumerate() {
                if let (Some(here), Some(next), Some(below)) = (here[access], next[access], below[access]) {
                    let [across, down] = [next, below].map(|other| other.abs_diff(here));
                    votes[0] += u32::from((1..=MAX_STEP).contains(&across) && down >= 2 * across);
                    votes[1] += u32::from((1..=MAX_STEP).contains(&down) && across >= 2 * down);
                }
            }
        }
        let winner = |[across, down]: [u32; 2]| match (2 * across > SAMPLES, 2 * down >= SAMPLES) {
            (true, _) => Some(Direction::Across),
            (false, true) => Some(Direction::Down),
            (false, false) => None,
        };
        votes.into_iter().map(winner).collect()
    }

    /// The element that each access touches at the position with this number, if constants tell.
    fn elements(&self, number: u32) -> Vec<Option<u32>> {
        let mut builder = Builder::new(self.plan, Vec::new());
        let own = builder.int(number);
        let position = builder.coordinates(own, &self.function.domain);
        let mut instance = Instance::new(&mut builder, self.function, &position);
        for instruction in &self.arithmetic {
            instance.instruction(&mut builder, instruction, &mut |builder, instruction, _| {
                let Op::Pure(Operation::Scalar(slot)) = instruction.op else { return None };
                let ty = self.plan.scalars.slots[slot].ty;
                matches!(ty.base, Base::Int | Base::Uint)
                    .then(|| Values::from_elem(builder.constant(ty.base, SOME_SCALAR), ty.width.into()))
            });
        }
        let element = |access: &Access| {
            let Some((address, values)) = access.address else { return Some(number) };
            let values = instance.of_all(&mut builder, values);
            let index = match address {
                Address::Coordinates => builder.nearest_index(&values, &self.plan.extents(access.slot)),
                Address::Index | Address::Entry => values[0],
            };
            builder.function.constant(index).map(|bits| bits as u32)
        };
        self.list.iter().map(element).collect()
    }
}

/// The constant by which an instruction divides an integer, in any spelling.
fn divisor(function: &Function, instruction: &Instruction) -> Option<u32> {
    let Op::Pure(Operation::Binary(op)) = instruction.op else { return None };
    let constant = u32::try_from(function.constant(instruction.args[1])?).ok()?;
    match op {
        BinaryOp::Divide | BinaryOp::Remainder => Some(constant),
        BinaryOp::ShiftRight => 1u32.checked_shl(constant),
        _ => None,
    }
}
