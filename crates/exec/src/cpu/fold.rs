//! Reductions and scans, as trees that join neighbours. A tree's shape follows from the sizes alone, so results keep
//! storage order and do not depend on the threads.

mod grouping;
mod scan;

use std::ops::Range;

use cgis_opt::analysis::Cost;
use rayon::prelude::*;

use self::grouping::Level;
pub(super) use self::scan::{Lines, Scan};
use super::code::Column;
use super::kernel::{Compiled, Grouping};
use super::machine::{Machine, Shared, Stopped, store};
use super::tile::{LANES, Order};

/// The words that one job folds, if they are cheap to make. They fit the second-level cache.
const JOB_WORDS: usize = 1 << 14;

/// The most instructions for a value that still counts as cheap.
const CHEAP: u64 = 256;

type Outcome<T> = Result<T, Stopped>;

/// A list of values, as one list for each of their words.
type Values = Vec<Vec<u32>>;

/// Every so many values of a list, from one on.
#[derive(Clone, Copy)]
struct Every<'a> {
    values: &'a Values,
    start: usize,
    step: usize,
}

fn every(values: &Values, start: usize, step: usize) -> Every<'_> {
    Every { values, start, step }
}

/// One fold of one launch.
pub(super) struct Fold<'a> {
    kernel: &'a Compiled,
    shared: &'a Shared<'a>,
    order: Order,
    /// The most positions in one job.
    job: usize,
}

impl<'a> Fold<'a> {
    pub(super) fn new(kernel: &'a Compiled, shared: &'a Shared<'a>, order: Order, cost: Cost) -> Self {
        let cheap = JOB_WORDS / kernel.code.outputs.len().next_power_of_two();
        Self { kernel, shared, order, job: if cost.is_within(CHEAP) { cheap.max(LANES) } else { LANES } }
    }

    fn worker(&self) -> Worker<'a> {
        let [elements, combine] =
            [&self.kernel.code, &self.kernel.combine].map(|code| Machine::new(code, self.shared, self.order));
        let trial = self.kernel.grouping.as_ref().map(|it| (Machine::new(&it.combine, self.shared, self.order), it));
        let words = self.kernel.code.outputs.len();
        Worker { shared: self.shared, elements, combine, words, trial, level: Level::default() }
    }

    /// Does so many jobs, and returns their results in order.
    fn jobs<T: Send>(
        &self,
        count: usize,
        job: impl Fn(&mut Worker, usize) -> Outcome<T> + Sync + Send,
    ) -> Outcome<Vec<T>> {
        if count == 1 {
            return Ok(vec![job(&mut self.worker(), 0)?]);
        }
        (0..count).into_par_iter().map_init(|| self.worker(), job).collect()
    }

    /// The positions of one job, in a run of `len` positions that takes several.
    fn piece(&self, number: usize, len: usize) -> Range<usize> {
        let pieces = len.div_ceil(self.job);
        let (run, start) = (number / pieces * len, number % pieces * self.job);
        run + start..run + len.min(start + self.job)
    }

    /// The fold of each piece of each run of `len` positions.
    fn totals(&self, len: usize) -> Outcome<Values> {
        let totals = self.jobs(self.order.len() / len * len.div_ceil(self.job), |worker, number| {
            let range = self.piece(number, len);
            let values = worker.values(range.clone())?;
            worker.reduce(values, range.len())
        })?;
        Ok((0..self.kernel.code.outputs.len())
            .map(|word| totals.iter().map(|total| total[word][0]).collect())
            .collect())
    }

    /// The fold of each run of `len` positions.
    fn of_runs(&self, len: usize) -> Outcome<Values> {
        let level = Level { start: 0, run: len, step: self.job.cast_signed() };
        Worker { level, ..self.worker() }.reduce(self.totals(len)?, len.div_ceil(self.job))
    }

    /// The words of the fold of all positions.
    pub(super) fn total(&self) -> Outcome<Vec<u32>> {
        Ok(self.of_runs(self.order.len())?.concat())
    }

    /// Stores the fold of each run of `len` positions in `target`.
    pub(super) fn blocks(&self, len: usize, target: &[Column]) -> Outcome<()> {
        if len > self.job {
            return self.of_runs(len).map(|values| self.store(target, 0, &values));
        }
        let (runs, each) = (self.order.len() / len, self.job / len);
        let jobs = self.jobs(runs.div_ceil(each), |worker, number| {
            let values = worker.values(number * each * len..runs.min((number + 1) * each) * len)?;
            worker.level.run = len;
            worker.reduce(values, len).map(|values| self.store(target, number * each, &values))
        });
        jobs.map(drop)
    }

    fn store(&self, target: &[Column], first: usize, values: &Values) {
        target.iter().zip(values).for_each(|(&column, words)| self.store_words(column, first, words));
    }

    fn store_words(&self, column: Column, first: usize, words: &[u32]) {
        store(&self.shared.memory, column, first, words);
    }
}

/// One thread's machines.
struct Worker<'a> {
    shared: &'a Shared<'a>,
    elements: Machine<'a>,
    combine: Machine<'a>,
    words: usize,
    /// In a checked run, what tries other groupings.
    trial: Option<(Machine<'a>, &'a Grouping)>,
    /// That of the values that it folds next.
    level: Level,
}

/// Runs `machine` on its tile, and adds its outputs to `values`.
fn add_outputs(machine: &mut Machine, values: &mut Values) -> Outcome<()> {
    machine.run()?;
    values.iter_mut().enumerate().for_each(|(word, list)| list.extend_from_slice(machine.output(word)));
    Ok(())
}

/// Joins so many pairs with `combine`.
fn join(combine: &mut Machine, earlier: Every, later: Every, count: usize) -> Outcome<Values> {
    let words = earlier.values.len();
    let mut joined: Values = (0..words).map(|_| Vec::with_capacity(count)).collect();
    for done in (0..count).step_by(LANES) {
        combine.tile.len = LANES.min(count - done);
        for (first, Every { values, start, step }) in [(0, later), (words, earlier)] {
            for (word, list) in values.iter().enumerate() {
                combine.set_input(first + word, &list[start + done * step..], step);
            }
        }
        add_outputs(combine, &mut joined)?;
    }
    Ok(joined)
}

impl Worker<'_> {
    /// No values, with room for so many.
    fn empty(&self, room: usize) -> Values {
        (0..self.words).map(|_| Vec::with_capacity(room)).collect()
    }

    /// What these positions contribute.
    fn values(&mut self, range: Range<usize>) -> Outcome<Values> {
        self.level = Level { start: range.start, run: range.len(), step: 1 };
        let mut values = self.empty(range.len());
        self.add_values(range, &mut values)?;
        Ok(values)
    }

    /// Adds that to `values`.
    fn add_values(&mut self, range: Range<usize>, values: &mut Values) -> Outcome<()> {
        self.shared.poll()?;
        for start in range.clone().step_by(LANES) {
            self.elements.tile.move_to(start, range.end);
            add_outputs(&mut self.elements, values)?;
        }
        Ok(())
    }

    /// Joins so many pairs.
    fn join(&mut self, earlier: Every, later: Every, count: usize) -> Outcome<Values> {
        join(&mut self.combine, earlier, later, count)
    }

    /// The fold of each run of `len` values.
    fn reduce(&mut self, mut values: Values, mut len: usize) -> Outcome<Values> {
        let runs = values[0].len() / len;
        // The fold of what each run has had left over at its end.
        let mut ends: Option<Values> = None;
        while len > 1 {
            self.try_groupings(&values, len, 1)?;
            if len % 2 == 1 {
                ends = Some(match &ends {
                    Some(ends) => self.join(every(&values, len - 1, len), every(ends, 0, 1), runs)?,
                    None => values.iter().map(|list| list.chunks(len).map(|run| run[len - 1]).collect()).collect(),
                });
                for list in &mut values {
                    (1..runs).for_each(|run| list.copy_within(run * len..(run + 1) * len - 1, run * (len - 1)));
                }
            }
            len /= 2;
            values = self.join(every(&values, 0, 2), every(&values, 1, 2), runs * len)?;
        }
        match ends {
            Some(ends) => self.join(every(&values, 0, 1), every(&ends, 0, 1), runs),
            None => Ok(values),
        }
    }
}
