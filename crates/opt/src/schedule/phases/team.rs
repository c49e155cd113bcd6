//! A fold of the values that some threads of a workgroup hold, which gives the result to all of them.
//!
//! The values go through workgroup memory in *levels*. At each, a few threads fold a run of neighbouring values, until
//! one run is left, which all threads fold. That keeps the order, and needs no identity: only a number of first values
//! exist, and the others are left out. Each level has arrays of its own, so one barrier a level is enough.

use cgis_ir::{Base, BinaryOp};

use crate::Fold;
use crate::analysis::Cost;
use crate::ssa::{Builder, SharedId, Value};

/// The length of a run, for combiners of at most so many instructions, and for longer ones.
const RUNS: [(u32, u64); 2] = [(16, 2), (8, 12)];
const SHORTEST_RUN: u32 = 4;

/// A workgroup's threads, in teams that each fold their own values.
#[derive(Clone, Copy)]
pub(in crate::schedule) struct Teams {
    pub(in crate::schedule) count: u32,
    /// The threads of each.
    pub(in crate::schedule) lanes: u32,
    /// Whether neighbouring threads are in neighbouring teams, and not in the same.
    pub(in crate::schedule) is_interleaved: bool,
}

/// One thread's place among the teams.
#[derive(Clone, Copy)]
pub(in crate::schedule) struct Member {
    pub(in crate::schedule) teams: Teams,
    pub(in crate::schedule) team: Value,
    pub(in crate::schedule) lane: Value,
}

/// The values of one team at one level.
#[derive(Clone, Copy)]
struct Level {
    length: u32,
    run: u32,
}

impl Level {
    fn runs(self) -> u32 {
        self.length.div_ceil(self.run)
    }

    /// From one run to the next. It is odd, so that neighbouring threads meet different banks.
    fn stride(self) -> u32 {
        self.run | 1
    }

    /// From one team to the next, likewise.
    fn entries(self) -> u32 {
        (self.runs() * self.stride()) | 1
    }
}

/// The types of the components of a fold's value.
pub(in crate::schedule) fn types(fold: &Fold) -> Vec<Base> {
    fold.element.body.results.iter().map(|&result| fold.element.ty(result)).collect()
}

/// The fold of some values in their order. Each comes with whether it exists, which is not asked of the first.
pub(in crate::schedule) fn fold_in_turn(
    builder: &mut Builder,
    fold: &Fold,
    values: Vec<(Value, Vec<Value>)>,
) -> Vec<Value> {
    let mut values = values.into_iter();
    let (_, mut total) = values.next().expect("a fold has a value");
    for (exists, later) in values {
        let joined = builder.apply(&fold.combine, &[later, total.clone()].concat(), &mut |_, _, _| None);
        total = builder.select_all(exists, &joined, &total).to_vec();
    }
    total
}

impl Teams {
    /// One team of so many threads.
    pub(super) fn single(lanes: u32) -> Self {
        Self { count: 1, lanes, is_interleaved: false }
    }

    /// The workgroup memory that a fold takes, if each thread brings so many values.
    pub(in crate::schedule) fn bytes(self, fold: &Fold, each: u32) -> u32 {
        if self.lanes == 1 {
            return 0;
        }
        let length = if fold.is_commutative { self.lanes } else { each * self.lanes };
        let array = |level: &Level, ty: &Base| (self.count * level.entries() * ty.bytes()).next_multiple_of(16);
        let types = types(fold);
        self.levels(fold, length).iter().flat_map(|level| types.iter().map(move |ty| array(level, ty))).sum()
    }

    /// The place of the thread with this number in its workgroup.
    pub(in crate::schedule) fn member(self, builder: &mut Builder, local: Value) -> Member {
        if self.count == 1 {
            return Member { teams: self, team: builder.int(0), lane: local };
        }
        if self.is_interleaved {
            let (lane, team) = builder.divide(local, self.count);
            return Member { teams: self, team, lane };
        }
        let (team, lane) = builder.divide(local, self.lanes);
        Member { teams: self, team, lane }
    }

    fn levels(self, fold: &Fold, length: u32) -> Vec<Level> {
        let size = Cost::of_block(&fold.combine, &fold.combine.body).size;
        let usual = RUNS.iter().find(|&&(_, most)| size <= most).map_or(SHORTEST_RUN, |&(run, _)| run);
        let level = |length: u32| {
            let run = usual.max(length.div_ceil(self.lanes).next_power_of_two());
            Level { length, run: run.min(length) }
        };
        let mut levels = vec![level(length)];
        while let Some(below) = levels.last().filter(|below| below.runs() > 1) {
            levels.push(level(below.runs()));
        }
        levels
    }
}

impl Member {
    /// The number among its team's values of this thread's value `k`. Neighbouring threads have neighbouring ones.
    pub(in crate::schedule) fn number(self, builder: &mut Builder, k: usize) -> Value {
        builder.plus(self.lane, k as u32 * self.teams.lanes)
    }

    /// The fold of the first `count` values of its team, of which this thread has `own`. All threads must come here.
    pub(in crate::schedule) fn fold(
        self,
        builder: &mut Builder,
        fold: &Fold,
        mut own: Vec<Vec<Value>>,
        mut count: Value,
    ) -> Vec<Value> {
        let lanes = self.teams.lanes;
        if fold.is_commutative || lanes == 1 {
            let mut values = Vec::new();
            for (k, value) in own.into_iter().enumerate() {
                let number = self.number(builder, k);
                values.push((builder.binary(BinaryOp::Less, number, count), value));
            }
            own = vec![fold_in_turn(builder, fold, values)];
            count = builder.binary_with(BinaryOp::Min, count, lanes.into());
        }
        if lanes == 1 {
            return own.remove(0);
        }
        let most = i128::from(own.len() as u32 * lanes).min(builder.function.values[count].range.high);
        for level in self.teams.levels(fold, most as u32) {
            let arrays = self.publish(builder, level, &own);
            let total = if level.runs() == 1 {
                let first = builder.int(0);
                self.fold_run(builder, fold, level, &arrays, [first, count])
            } else {
                let has_run = builder.is_below(self.lane, level.runs());
                let run = |builder: &mut Builder| self.fold_run(builder, fold, level, &arrays, [self.lane, count]);
                builder.choose(has_run, run, |_| own[0].clone())
            };
            own = vec![total];
            let rounded_up = builder.plus(count, level.run - 1);
            count = builder.divide(rounded_up, level.run).0;
        }
        own.remove(0)
    }

    /// The value that the team's first thread has. All threads must come here.
    pub(in crate::schedule) fn broadcast(self, builder: &mut Builder, value: &[Value]) -> Vec<Value> {
        let arrays = self.publish(builder, Level { length: 1, run: 1 }, &[value.to_vec()]);
        arrays.into_iter().map(|array| builder.read_shared(array, self.team)[0]).collect()
    }

    /// Puts the values of a level into workgroup memory, in an array for each component, and waits for all threads.
    fn publish(self, builder: &mut Builder, level: Level, own: &[Vec<Value>]) -> Vec<SharedId> {
        let length = self.teams.count * level.entries();
        let declare = |&component: &Value| builder.shared("folded", builder.function.ty(component).times(1), length);
        let arrays: Vec<SharedId> = own[0].iter().map(declare).collect();
        for (k, value) in own.iter().enumerate() {
            let number = self.number(builder, k);
            let is_wanted = builder.is_below(number, level.length);
            let (run, within) = builder.divide(number, level.run);
            let start = self.start(builder, level, run);
            let index = builder.sum(start, within);
            for (&array, &component) in arrays.iter().zip(value) {
                builder.write_shared(array, is_wanted, index, &[component]);
            }
        }
        builder.barrier();
        arrays
    }

    /// Where the team's run with this number starts in a level's arrays.
    fn start(self, builder: &mut Builder, level: Level, run: Value) -> Value {
        let within = builder.times(run, level.stride());
        builder.times_plus(self.team, level.entries(), within)
    }

    fn fold_run(
        self,
        builder: &mut Builder,
        fold: &Fold,
        level: Level,
        arrays: &[SharedId],
        [run, count]: [Value; 2],
    ) -> Vec<Value> {
        // Its range tells the builder that whole runs need no tests.
        let run = builder.binary_with(BinaryOp::Min, run, (level.runs() - 1).into());
        let start = self.start(builder, level, run);
        let first = builder.times(run, level.run);
        let mut values = Vec::new();
        for offset in 0..level.run {
            let (index, number) = (builder.plus(start, offset), builder.plus(first, offset));
            let value = arrays.iter().map(|&array| builder.read_shared(array, index)[0]).collect();
            values.push((builder.binary(BinaryOp::Less, number, count), value));
        }
        fold_in_turn(builder, fold, values)
    }
}
