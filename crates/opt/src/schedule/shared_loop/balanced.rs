//! Load balancing: deals the iterations of many positions' loops out evenly to one team, however long each loop is.
//!
//! A scan of the trip counts lays the loops end to end. The team goes along that line a *tile* at a time. A member
//! finds the *owner* of each of its iterations by a binary search, and runs it with the owner's values. What it
//! contributes goes to workgroup memory, where blocks of 8 and of 64 are joined too. Each owner then joins its own
//! stretch of the tile from at most a few dozen of those.
//!
//! With trip counts of 3, 0 and 2, the loops start at 0, 3 and 3 on a line of length 5. Place 4 belongs to the last
//! position whose loop starts there or before, which is the third, and it is that loop's second iteration.
//!
//! If each loop starts where the one before it ends, as the rows of a compressed matrix do, and if the body needs
//! nothing else from its owner, the search is left out. The team finds that out as it runs.

use cgis_ir::{Base, BinaryOp};

use super::SharedLoops;
use super::counted::Counted;
use super::rewrite::{Progress, Rewrite, Sharing};
use super::teams::{Member, TeamArray, Teams};
use crate::schedule::Pass;
use crate::schedule::cooperative::Instance;
use crate::ssa::{Builder, Value};

/// How many entries of one level are joined into an entry of the next.
const BLOCK: u32 = 8;
/// The most entries of the highest level.
const MAX_TOP_ENTRIES: u32 = 32;

/// The numbers of such a schedule.
#[derive(Clone, Copy, Debug)]
pub(super) struct Balanced {
    /// All of them are interleaved, and the loops of their members of one rank have the same length.
    pub(super) teams: Teams,
    /// The members of a team that have a position.
    pub(super) owners: u32,
    /// The iterations of a tile that a member runs.
    pub(super) batch: u32,
}

/// One thread.
struct BalancedThread<'a> {
    balanced: Balanced,
    shared: &'a SharedLoops<'a>,
    member: Member,
}

/// The loops of one team, laid end to end. Places on that line are `uint`s.
struct Line<'a> {
    counted: &'a Counted<'a>,
    /// Where this thread's own loop starts and ends, and where the last one ends.
    start: Value,
    end: Value,
    length: Value,
    starts: TeamArray,
    /// By owner, what its counters would be at the start of the line, and then its copies of `private`.
    values: TeamArray,
    /// The values of the kernel that an iteration needs, and that may differ between positions.
    private: Vec<Value>,
    /// Whether the first owner's values serve for all.
    is_contiguous: Value,
}

impl Balanced {
    pub(super) fn pass(self, shared: &SharedLoops) -> Pass {
        let Teams { threads, across, .. } = self.teams;
        Pass::build(shared.plan, threads, shared.positions.div_ceil(self.owners * across), |b, thread| {
            let member = self.teams.member(b, thread.local);
            let rank = b.binary_with(BinaryOp::Min, member.rank, (self.owners - 1).into());
            let row = b.times_plus(thread.group, self.owners, rank);
            let unclamped = b.times_plus(row, across, member.team);
            let (is_inside, position) = shared.position(b, unclamped);
            let is_owner = b.is_below(member.rank, self.owners);
            let exists = b.and(is_inside, is_owner);
            let mut sharing = BalancedThread { balanced: self, shared, member };
            let always = b.bool(true);
            Rewrite::new(b, shared, &mut sharing, position, always).kernel(b, exists, position);
        })
    }

    fn tile(self) -> u32 {
        self.teams.size * self.batch
    }
}

impl Sharing for BalancedThread<'_> {
    fn share(&mut self, b: &mut Builder, instance: &Instance, number: usize, trips: Value) -> Option<Progress> {
        let counted = &self.shared.loops[number];
        let line = self.line(b, counted, instance, trips);
        let mut lengths = vec![self.balanced.tile()];
        while let Some(&length) = lengths.last().filter(|&&length| length > MAX_TOP_ENTRIES) {
            lengths.push(length / BLOCK);
        }
        let types = counted.state_types();
        let levels: Vec<(TeamArray, u32)> =
            lengths.into_iter().map(|length| (self.member.array(b, "terms", &types, length), length)).collect();

        let initial = instance.of_all(b, &counted.instruction.args);
        let first = counted.accumulators.first(b, &initial);
        let bounds = [b.int(0), b.convert(Base::Int, line.length)];
        b.statement = counted.instruction.statement;
        let state = b.counted_loop(bounds, self.balanced.tile(), &first, |b, tile, state| {
            b.statement = None;
            let tile = b.convert(Base::Uint, tile);
            let terms = self.run(b, &line, instance.clone(), tile);
            if state.is_empty() {
                return Vec::new();
            }
            self.publish(b, counted, &levels, &terms);
            collect(b, &line, &levels, tile, state)
        });
        b.statement = None;
        Some(Progress { iterations: b.binary(BinaryOp::Subtract, line.end, line.start), state })
    }
}

impl BalancedThread<'_> {
    /// Lays the loops end to end, and tells the team what it needs to run them.
    fn line<'a>(&self, b: &mut Builder, counted: &'a Counted<'a>, instance: &Instance, trips: Value) -> Line<'a> {
        let Balanced { owners, .. } = self.balanced;
        let Member { rank, .. } = self.member;
        let is_owner = b.is_below(rank, owners);
        let is_first = b.is_equal(rank, 0);
        let first = b.int(0);
        let contiguous = self.member.array(b, "seamless", &[Base::Bool], 1);
        let (yes, no) = (b.bool(true), b.bool(false));
        let [start, end, length] = self.member.scan(b, trips, owners);

        let initial = instance.of_all(b, &counted.instruction.args);
        let identities = counted.accumulators.idempotent_parameters().map(|number| counted.instruction.args[number]);
        let mut private: Vec<Value> = counted.needed().into_iter().chain(identities).collect();
        private.retain(|&value| self.shared.varying.contains(value));
        let mut own = counted.counters_before(b, &initial, start);
        let counters = own.clone();
        own.extend(instance.of_all(b, &private));
        let types: Vec<Base> = own.iter().map(|&value| b.function.ty(value)).collect();
        let starts = self.member.array(b, "starts", &[Base::Uint], owners);
        let values = self.member.array(b, "owners", &types, owners);
        starts.write(b, is_owner, rank, &[start]);
        values.write(b, is_owner, rank, &own);
        contiguous.write(b, is_first, first, &[yes]);
        b.barrier();

        let mut is_contiguous = b.bool(owners == 1);
        if owners > 1 && private.is_empty() {
            let mut differs = no;
            for (own, firsts) in counters.into_iter().zip(values.read(b, first)) {
                let is_other = b.binary(BinaryOp::NotEqual, own, firsts);
                differs = b.binary(BinaryOp::Or, differs, is_other);
            }
            let runs = b.binary(BinaryOp::Less, start, end);
            let has_gap = b.and(differs, runs);
            contiguous.write(b, has_gap, first, &[no]);
            b.barrier();
            is_contiguous = contiguous.read(b, first)[0];
        }
        Line { counted, start, end, length, starts, values, private, is_contiguous }
    }

    /// Runs this thread's iterations of the tile that starts at `tile`, and returns what each contributes. Past the end
    /// of the line it repeats the last one, without its stores, so that no branch keeps the loads apart.
    fn run(&self, b: &mut Builder, line: &Line, mut instance: Instance, tile: Value) -> Vec<Vec<Value>> {
        let Line { counted, .. } = *line;
        let rank = b.convert(Base::Uint, self.member.rank);
        let own = b.sum(tile, rank);
        let last = b.plus(line.length, -1);
        let places: Vec<Value> =
            (0..self.balanced.batch).map(|copy| b.plus(own, copy * self.balanced.teams.size)).collect();
        let clamped: Vec<Value> = places.iter().map(|&place| b.binary(BinaryOp::Min, place, last)).collect();
        let of_first = |b: &mut Builder| {
            let first = b.int(0);
            line.values.read(b, first).repeat(places.len())
        };
        let of_each = |b: &mut Builder| {
            let mut values = Vec::new();
            for owner in self.owners_of(b, &line.starts, &clamped) {
                values.extend(line.values.read(b, owner));
            }
            values
        };
        let values = b.choose(line.is_contiguous, of_first, of_each);

        let mut terms = Vec::new();
        for ((&place, &clamped), values) in places.iter().zip(&clamped).zip(values.chunks(values.len() / places.len()))
        {
            let (counters, private) = values.split_at(counted.counters.len());
            instance.bind(b, &line.private, private);
            let mut initial = instance.of_all(b, &counted.instruction.args);
            for (&(parameter, _), &value) in counted.counters.iter().zip(counters) {
                initial[parameter] = value;
            }
            let identity = counted.accumulators.identity(b, &initial);
            let exists = b.binary(BinaryOp::Less, place, line.length);
            terms.push(counted.iteration(b, &mut instance, &initial, [clamped, exists], &identity));
        }
        terms
    }

    /// For each place, the last owner whose loop starts there or before.
    fn owners_of(&self, b: &mut Builder, starts: &TeamArray, places: &[Value]) -> Vec<Value> {
        let mut owners = vec![b.int(0); places.len()];
        for bit in (0..self.balanced.owners.ilog2()).rev() {
            for (owner, &place) in owners.iter_mut().zip(places) {
                let later = b.plus(*owner, 1 << bit);
                let start = starts.read(b, later)[0];
                let has_started = b.binary(BinaryOp::LessEqual, start, place);
                *owner = b.select(has_started, later, *owner);
            }
        }
        owners
    }

    /// Writes this thread's terms of a tile, and joins the blocks of each level into the next.
    fn publish(&self, b: &mut Builder, counted: &Counted, levels: &[(TeamArray, u32)], terms: &[Vec<Value>]) {
        let Teams { size, across, .. } = self.balanced.teams;
        let rank = self.member.rank;
        let always = b.bool(true);
        // The owners may still be reading the tile before.
        b.barrier();
        for (copy, term) in (0..).zip(terms) {
            let entry = b.plus(rank, copy * size);
            levels[0].0.write(b, always, entry, term);
        }
        b.barrier();
        for ((below, _), (above, length)) in levels.iter().zip(&levels[1..]) {
            for first in (0..*length).step_by(size as usize) {
                let block = b.plus(rank, first);
                let exists = b.is_below(block, *length);
                b.when(exists, |b| {
                    // Neighbours start at different entries of their blocks, which lie in different banks.
                    let (turn, _) = b.divide(block, (4 / across).max(1));
                    let entry = |step: u32| {
                        let turned = b.plus(turn, step);
                        let (_, offset) = b.divide(turned, BLOCK);
                        b.times_plus(block, BLOCK, offset)
                    };
                    let entries: Vec<Value> = (0..BLOCK).map(entry).collect();
                    let joined = below.join(b, &counted.accumulators, &entries);
                    above.write(b, always, block, &joined);
                });
            }
            b.barrier();
        }
    }
}

/// Joins an owner's `state` with its own stretch of a tile: the ragged ends at each level, and what is left at the top.
fn collect(b: &mut Builder, line: &Line, levels: &[(TeamArray, u32)], tile: Value, state: &[Value]) -> Vec<Value> {
    let [mut low, mut high] = [line.start, line.end].map(|place| {
        let offset = b.binary(BinaryOp::Subtract, place, tile);
        let offset = b.convert(Base::Int, offset);
        b.clamp(offset, levels[0].1 + 1)
    });
    let has_stretch = b.binary(BinaryOp::Less, low, high);
    let join = |b: &mut Builder, array: &TeamArray, bounds: [Value; 2], state: &[Value]| {
        b.counted_loop(bounds, 1, state, |b, entry, state| {
            let part = array.read(b, entry);
            line.counted.accumulators.join(b, state, &part)
        })
    };
    let joined = |b: &mut Builder| {
        let mut state = state.to_vec();
        let ((top, _), lower) = levels.split_last().expect("there is a level");
        for (array, _) in lower {
            let rounded_up = b.plus(low, BLOCK - 1);
            let [(first, _), (last, _)] = [rounded_up, high].map(|entry| b.divide(entry, BLOCK));
            let last = b.binary(BinaryOp::Max, first, last);
            let [head_end, tail_start] = [first, last].map(|block| b.times(block, BLOCK));
            let head_end = b.binary(BinaryOp::Min, head_end, high);
            state = join(b, array, [low, head_end], &state);
            state = join(b, array, [tail_start, high], &state);
            (low, high) = (first, last);
        }
        join(b, top, [low, high], &state)
    };
    b.choose(has_stretch, joined, |_| state.to_vec())
}
