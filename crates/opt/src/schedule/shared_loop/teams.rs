//! How the threads of a workgroup form teams, and what the members of a team compute together.

use cgis_ir::{Base, BinaryOp};

use super::MAX_TRIPS;
use super::accumulators::Accumulators;
use crate::ssa::{Builder, SharedId, Value};

/// How many values a member joins between two barriers.
const FAN_IN: u32 = 8;

/// Equal teams that fill a workgroup. All numbers are powers of two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Teams {
    pub(super) threads: u32,
    /// The members of each.
    pub(super) size: u32,
    /// How many teams are interleaved, so that neighbouring threads work for neighbouring positions.
    pub(super) across: u32,
}

/// A thread's place among them, as `int`s.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) teams: Teams,
    /// The number of its team.
    pub(super) team: Value,
    /// Its own number in that.
    pub(super) rank: Value,
    /// Its team's number among those that are interleaved, and the number of that set.
    column: Value,
    row: Value,
}

/// Workgroup memory with the same number of entries for each team. An entry has a value of each of some types.
pub(super) struct TeamArray {
    arrays: Vec<SharedId>,
    length: u32,
    member: Member,
}

impl Teams {
    pub(super) fn count(self) -> u32 {
        self.threads / self.size
    }

    pub(super) fn member(self, b: &mut Builder, local: Value) -> Member {
        let (rest, column) = b.divide(local, self.across);
        let (row, rank) = b.divide(rest, self.size);
        Member { teams: self, team: b.times_plus(row, self.across, column), rank, column, row }
    }
}

impl Member {
    /// Declares an array with `length` entries for each team.
    pub(super) fn array(self, b: &mut Builder, name: &str, types: &[Base], length: u32) -> TeamArray {
        let declare = |&ty: &Base| b.shared(name, ty.times(1), length * self.teams.count());
        TeamArray { arrays: types.iter().map(declare).collect(), length, member: self }
    }

    /// Joins the states of all members, and gives each the same result.
    pub(super) fn join_all(self, b: &mut Builder, accumulators: &Accumulators, mut state: Vec<Value>) -> Vec<Value> {
        let types: Vec<Base> = state.iter().map(|&value| b.function.ty(value)).collect();
        let mut left = self.teams.size;
        while left > 1 && !state.is_empty() {
            let array = self.array(b, "parts", &types, left);
            let is_needed = b.is_below(self.rank, left);
            array.write(b, is_needed, self.rank, &state);
            b.barrier();
            let stride = left.div_ceil(FAN_IN);
            let (_, first) = b.divide(self.rank, stride);
            let entries: Vec<Value> = (0..left / stride).map(|part| b.plus(first, part * stride)).collect();
            let joins = if stride == 1 { b.bool(true) } else { b.is_below(self.rank, stride) };
            state = b.choose(joins, |b| array.join(b, accumulators, &entries), |_| state.clone());
            left = stride;
        }
        state
    }

    /// The sums of a `uint` over the members below this one, over those and this one, and over all. Only the first
    /// `length` take part, and the sums stop at [`MAX_TRIPS`].
    pub(super) fn scan(self, b: &mut Builder, own: Value, length: u32) -> [Value; 3] {
        const RADIX: u32 = 4;
        let zero = b.constant(Base::Uint, 0);
        let takes_part = b.is_below(self.rank, length);
        let mut sum = own;
        let mut reach = 1;
        loop {
            let array = self.array(b, "sums", &[Base::Uint], length);
            array.write(b, takes_part, self.rank, &[sum]);
            b.barrier();
            let below = |b: &mut Builder, distance: u32| {
                let rank = b.plus(self.rank, -i64::from(distance));
                let is_missing = b.is_below(rank, 0);
                let entry = b.clamp(rank, length);
                let part = array.read(b, entry)[0];
                b.select(is_missing, zero, part)
            };
            if reach >= length {
                let before = below(b, 1);
                let last = b.int(length - 1);
                return [before, b.select(takes_part, sum, before), array.read(b, last)[0]];
            }
            for distance in (1..RADIX).map(|step| step * reach).filter(|&distance| distance < length) {
                let part = below(b, distance);
                let both = b.sum(sum, part);
                sum = b.binary_with(BinaryOp::Min, both, MAX_TRIPS.into());
            }
            reach *= RADIX;
        }
    }
}

impl TeamArray {
    pub(super) fn write(&self, b: &mut Builder, condition: Value, entry: Value, values: &[Value]) {
        let index = self.index(b, entry);
        for (&array, &value) in self.arrays.iter().zip(values) {
            b.write_shared(array, condition, index, &[value]);
        }
    }

    pub(super) fn read(&self, b: &mut Builder, entry: Value) -> Vec<Value> {
        let index = self.index(b, entry);
        self.arrays.iter().map(|&array| b.read_shared(array, index)[0]).collect()
    }

    /// The join of the states in some entries.
    pub(super) fn join(&self, b: &mut Builder, accumulators: &Accumulators, entries: &[Value]) -> Vec<Value> {
        let states: Vec<Vec<Value>> = entries.iter().map(|&entry| self.read(b, entry)).collect();
        states.into_iter().reduce(|left, right| accumulators.join(b, &left, &right)).expect("there is an entry")
    }

    fn index(&self, b: &mut Builder, entry: Value) -> Value {
        let Member { teams, column, row, .. } = self.member;
        let entry = b.convert(Base::Int, entry);
        let slot = b.times_plus(row, self.length, entry);
        b.times_plus(slot, teams.across, column)
    }
}
