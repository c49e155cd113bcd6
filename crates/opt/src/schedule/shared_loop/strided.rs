//! Gives each position a team. Of `n` members, the first runs iterations 0, `n`, `2n` and so on, the second 1, `n + 1`
//! and so on, and then they join their parts. So neighbouring threads load neighbouring elements.
//!
//! Where that would leave the GPU idle, several workgroups take part in one position's loop. Each loop is then a pass
//! that leaves partial results, and every later pass joins those in place of running it.

use cgis_ir::Base;

use super::counted::Counted;
use super::rewrite::{Progress, Rewrite, Sharing};
use super::teams::{Member, Teams};
use super::{SharedLoops, words};
use crate::schedule::Pass;
use crate::schedule::cooperative::Instance;
use crate::ssa::{Builder, Value};

/// The numbers of such a schedule.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strided {
    pub(super) teams: Teams,
    /// The workgroups that share a position.
    pub(super) splits: u32,
    /// The iterations that a thread has under way at once.
    pub(super) batch: u32,
}

/// One thread in one pass.
struct StridedThread<'a> {
    strided: Strided,
    shared: &'a SharedLoops<'a>,
    member: Member,
    /// The number of its position, and of its workgroup among those that share that.
    position: Value,
    split: Value,
    exists: Value,
    pass: usize,
}

impl Strided {
    /// The threads that share a loop.
    pub(super) fn share(self) -> u32 {
        self.teams.size * self.splits
    }

    pub(super) fn passes(self, shared: &SharedLoops) -> Vec<Pass> {
        let count = if self.splits == 1 { 1 } else { shared.loops.len() + 1 };
        (0..count).map(|pass| self.pass(shared, pass, pass + 1 == count)).collect()
    }

    /// The words of partial results of the first so many loops.
    pub(super) fn partial_words(self, shared: &SharedLoops, loops: usize) -> u32 {
        let each: u32 = shared.loops[..loops].iter().map(|counted| words(&counted.state_types())).sum();
        if self.splits == 1 { 0 } else { each * self.splits * shared.positions }
    }

    fn pass(self, shared: &SharedLoops, pass: usize, is_last: bool) -> Pass {
        let groups = shared.positions.div_ceil(self.teams.count());
        let splits = if is_last { 1 } else { self.splits };
        Pass::build(shared.plan, self.teams.threads, groups * splits, |b, thread| {
            let member = self.teams.member(b, thread.local);
            let (split, group) = b.divide(thread.group, groups);
            let unclamped = b.times_plus(group, self.teams.count(), member.team);
            let (exists, position) = shared.position(b, unclamped);
            let is_leader = if is_last { b.is_equal(member.rank, 0) } else { b.bool(false) };
            let mut sharing = StridedThread { strided: self, shared, member, position, split, exists, pass };
            Rewrite::new(b, shared, &mut sharing, position, is_leader).kernel(b, exists, position);
        })
    }
}

impl Sharing for StridedThread<'_> {
    fn share(&mut self, b: &mut Builder, instance: &Instance, number: usize, trips: Value) -> Option<Progress> {
        let counted = &self.shared.loops[number];
        let accumulators = &counted.accumulators;
        let initial = instance.of_all(b, &counted.instruction.args);
        let identity = accumulators.identity(b, &initial);
        let is_done = self.strided.splits > 1 && number < self.pass;
        let own = if is_done {
            self.read_parts(b, number, &identity)
        } else {
            self.iterate(b, counted, instance.clone(), trips, &identity)
        };
        let joined = self.member.join_all(b, accumulators, own);
        if self.strided.splits > 1 && !is_done {
            let is_first = b.is_equal(self.member.rank, 0);
            let word = self.first_word(b, number, self.split);
            let writes = b.and(is_first, self.exists);
            b.write_partials(writes, word, &joined);
            return None;
        }
        let first = accumulators.first(b, &initial);
        Some(Progress { iterations: trips, state: accumulators.join(b, &first, &joined) })
    }
}

impl StridedThread<'_> {
    /// Runs this thread's iterations of a loop.
    fn iterate(
        &self,
        b: &mut Builder,
        counted: &Counted,
        mut instance: Instance,
        trips: Value,
        state: &[Value],
    ) -> Vec<Value> {
        let initial = instance.of_all(b, &counted.instruction.args);
        let always = b.bool(true);
        let first = b.times_plus(self.split, self.strided.teams.size, self.member.rank);
        let end = b.convert(Base::Int, trips);
        b.statement = counted.instruction.statement;
        let state =
            in_batches(b, [first, end], self.strided.share(), self.strided.batch, state, |b, iteration, state| {
                let iteration = b.convert(Base::Uint, iteration);
                counted.iteration(b, &mut instance, &initial, [iteration, always], state)
            });
        b.statement = None;
        state
    }

    /// Joins this thread's part of the partial results of a loop.
    fn read_parts(&self, b: &mut Builder, number: usize, state: &[Value]) -> Vec<Value> {
        let counted = &self.shared.loops[number];
        let end = b.int(self.strided.splits);
        in_batches(b, [self.member.rank, end], self.strided.teams.size, self.strided.batch, state, |b, split, state| {
            let word = self.first_word(b, number, split);
            let part = b.read_partials(word, &counted.state_types());
            counted.accumulators.join(b, state, &part)
        })
    }

    /// Where one workgroup's result for a loop starts among the partial results.
    fn first_word(&self, b: &mut Builder, number: usize, split: Value) -> Value {
        let part = b.times_plus(split, self.shared.positions, self.position);
        let before = b.int(self.strided.partial_words(self.shared, number));
        b.times_plus(part, words(&self.shared.loops[number].state_types()), before)
    }
}

/// Adds `for (i = first; i < end; i += step)` for a `first` below `step`. The body is written `batch` times in a row as
/// long as that suits every `first`, so that its loads overlap.
fn in_batches(
    b: &mut Builder,
    [first, end]: [Value; 2],
    step: u32,
    batch: u32,
    state: &[Value],
    mut body: impl FnMut(&mut Builder, Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let (batches, _) = b.divide(end, step * batch);
    let zero = b.int(0);
    let state = b.counted_loop([zero, batches], 1, state, |b, number, state| {
        let start = b.times_plus(number, step * batch, first);
        (0..batch).fold(state.to_vec(), |state, copy| {
            let counter = b.plus(start, copy * step);
            body(b, counter, &state)
        })
    });
    let rest = b.times_plus(batches, step * batch, first);
    b.counted_loop([rest, end], step, &state, body)
}
