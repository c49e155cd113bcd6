//! Branch and bound over some leaves, one whole texture at a time.
//!
//! Only leaves of one *class* may share a texture. The search takes the classes in turn, and in each it tries every
//! texture that can hold the first leaf that is left. For its lower bounds, dynamic programming fills a table
//! beforehand: for each set of leaves of a class that can be left over, the least that it can cost each kernel, and the
//! least totals. Each figure is exact by itself, so the search only has to settle the conflicts between them.
//!
//! Two rules prune further. *Twins*, which are leaves that no cost tells apart, are taken in one order only. And a
//! class is not entered again if the classes before it were once packed at least as well, with the same loads on the
//! kernels that are still open.

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use super::problem::{Block, Cost, Problem, Score};
use super::search::Budget;

/// A set of leaves of one class.
type Set = u64;

/// A cost for each set. Many sets differ only in their high bits, and would collide in an [`FxHashMap`].
type Floors = HashMap<Set, Cost, foldhash::fast::FixedState>;

/// The most leaves that are searched at once; it bounds the depth of the recursion.
const MAX_LEAVES: usize = 400;

/// The work of making a [`Cost`], in visits to one.
const CREATION: u64 = 16;

/// How many candidates can be passed over for the work of one visit.
const SKIPS: u64 = 16;

/// The leaves that may share textures with each other.
struct Class {
    leaves: Vec<usize>,
    /// By leaf, the textures in which it is the first.
    candidates: Vec<Vec<Candidate>>,
    /// By set of leaves, a lower bound of each figure. The totals are least in their order.
    floors: Floors,
}

/// A possible texture.
struct Candidate {
    set: Set,
    /// The set, and the earlier twins of its leaves. Twins are taken in order, so none of those may be left behind.
    claimed: Set,
    cost: Cost,
}

/// What the classes so far have settled for good: violations, `ω`, the worst `b`, the sum of `b`, and textures.
type Past = [u32; 5];

/// One search, and the best that it has found.
struct Search<'a, 'b> {
    problem: &'a Problem<'a>,
    classes: &'a [Class],
    budget: &'a mut Budget<'b>,
    /// By kernel, the number of classes after which it has all its textures.
    ends: Vec<usize>,
    /// No packing's worst kernel is better than this.
    least_worst: u32,
    /// How each class was entered before, by its number and the loads of the kernels that are not finished.
    entered: FxHashMap<(usize, Vec<u32>), Vec<Past>>,
    path: Vec<(usize, Set)>,
    bar: Score,
    best: Option<Vec<Block>>,
}

/// The best textures found for `leaves` that score below `bar` on top of `base`, and whether the search was complete.
pub(super) fn solve(
    problem: &Problem,
    leaves: &[usize],
    base: &Cost,
    bar: Score,
    budget: &mut Budget,
) -> (Option<Vec<Block>>, bool) {
    let mut leaves = leaves.to_vec();
    leaves.sort_by_key(|&leaf| problem.leaves[leaf].class);
    let classes = leaves.chunk_by(|&a, &b| problem.leaves[a].class == problem.leaves[b].class);
    let classes = classes.map(|class| Class::new(problem, class, budget).filter(|_| leaves.len() <= MAX_LEAVES));
    let Some(mut classes) = classes.collect::<Option<Vec<_>>>() else { return (None, false) };
    classes.sort_by_key(|class| class.floors.len());

    let mut bound = base.clone();
    for class in &classes {
        bound.add(&class.floors[&class.all()]);
    }
    let end = |kernel| {
        let uses = |class: &Class| class.leaves.iter().any(|&leaf| problem.leaves[leaf].uses[kernel] != 0);
        classes.iter().rposition(uses).map_or(0, |last| last + 1)
    };
    let mut search = Search {
        problem,
        classes: &classes,
        budget,
        ends: (0..problem.kernels.len()).map(end).collect(),
        least_worst: bound.split().1.iter().copied().fold(0, u32::max),
        entered: FxHashMap::default(),
        path: Vec::new(),
        bar,
        best: None,
    };
    let complete = problem.score(&bound) >= bar || search.enter(0, &bound).is_some();
    (search.best, complete)
}

impl Class {
    /// Lists the candidates and fills the table, if the budget allows.
    fn new(problem: &Problem, leaves: &[usize], budget: &mut Budget) -> Option<Self> {
        if leaves.len() > Set::BITS as usize {
            return None;
        }
        let earlier_twins = |at: usize| {
            let is_twin =
                |&other: &usize| problem.leaves[leaves[other]].is_twin_of(&problem.leaves[leaves[at]], problem.program);
            (0..at).filter(is_twin).map(|other| 1 << other).sum()
        };
        let twins: Vec<Set> = (0..leaves.len()).map(earlier_twins).collect();
        let mut class = Self { leaves: leaves.to_vec(), candidates: Vec::new(), floors: Floors::default() };
        for first in 0..leaves.len() {
            let mut found = Vec::new();
            let mut pending = vec![(1 << first, twins[first])];
            while let Some((set, behind)) = pending.pop() {
                budget.spend(2 * CREATION)?;
                let mut block = class.block(set);
                found.push(Candidate { set, claimed: set | behind, cost: problem.cost(&block) });
                for next in set.ilog2() as usize + 1..leaves.len() {
                    block.push(leaves[next]);
                    if problem.fits(&block) {
                        pending.push((set | 1 << next, behind | twins[next]));
                    }
                    block.pop();
                }
            }
            class.candidates.push(found);
        }
        let mut floors = Floors::from_iter([(0, problem.nothing())]);
        class.fill(class.all(), &mut floors, budget)?;
        Some(Self { floors, ..class })
    }

    fn all(&self) -> Set {
        Set::MAX >> (Set::BITS as usize - self.leaves.len())
    }

    fn block(&self, set: Set) -> Block {
        self.leaves.iter().enumerate().filter(|(at, _)| set >> at & 1 == 1).map(|(_, &leaf)| leaf).collect()
    }

    /// The textures that can hold the first of the leaves that are `left`.
    fn choices(&self, left: Set, budget: &mut Budget) -> Option<Vec<&Candidate>> {
        let all = &self.candidates[left.trailing_zeros() as usize];
        let choices: Vec<_> = all.iter().filter(|candidate| candidate.claimed & left == candidate.set).collect();
        budget.spend(CREATION + all.len() as u64 / SKIPS + choices.len() as u64)?;
        Some(choices)
    }

    /// Enters `left` in the table, and all that can be left of it.
    fn fill(&self, left: Set, floors: &mut Floors, budget: &mut Budget) -> Option<()> {
        let mut floor = Cost { loads: vec![u32::MAX; floors[&0].loads.len()], totals: [u32::MAX; 3] };
        for Candidate { set, cost, .. } in self.choices(left, budget)? {
            let rest = match floors.get(&(left ^ set)) {
                Some(rest) => rest,
                None => {
                    self.fill(left ^ set, floors, budget)?;
                    &floors[&(left ^ set)]
                }
            };
            for (least, (own, rest)) in floor.loads.iter_mut().zip(cost.loads.iter().zip(&rest.loads)) {
                *least = own.wrapping_add(*rest).min(*least);
            }
            floor.totals = floor.totals.min(std::array::from_fn(|at| cost.totals[at] + rest.totals[at]));
        }
        floors.insert(left, floor);
        Some(())
    }
}

impl Search<'_, '_> {
    /// Goes on with a class. `bound` is the cost so far plus the floors of the rest, and scores below the bar.
    fn enter(&mut self, class: usize, bound: &Cost) -> Option<()> {
        let Some(next) = self.classes.get(class) else {
            self.bar = self.problem.score(bound);
            self.best = Some(self.path.iter().map(|&(class, set)| self.classes[class].block(set)).collect());
            return Some(());
        };
        if class > 0 && self.was_entered_better(class, bound)? {
            Some(())
        } else {
            self.branch(class, next.all(), bound)
        }
    }

    /// Tries each texture for the first leaf that is left, the most promising first.
    fn branch(&mut self, number: usize, left: Set, bound: &Cost) -> Option<()> {
        if left == 0 {
            return self.enter(number + 1, bound);
        }
        let class = &self.classes[number];
        let mut before = bound.clone();
        let mut after = bound.clone();
        before.remove(&class.floors[&left]);
        let choose = |candidate: &Candidate, after: &mut Cost| {
            after.loads.copy_from_slice(&before.loads);
            after.totals = before.totals;
            after.add(&candidate.cost);
            after.add(&class.floors[&(left ^ candidate.set)]);
        };
        let choices = class.choices(left, self.budget)?;
        let mut promising = Vec::new();
        self.budget.spend(choices.len() as u64)?;
        for candidate in choices {
            choose(candidate, &mut after);
            let score = self.problem.score(&after);
            if score < self.bar {
                promising.push((score, candidate));
            }
        }
        promising.sort_by_key(|(score, _)| *score);
        for (score, candidate) in promising {
            if score >= self.bar {
                break;
            }
            choose(candidate, &mut after);
            self.path.push((number, candidate.set));
            self.branch(number, left ^ candidate.set, &after)?;
            self.path.pop();
        }
        Some(())
    }

    /// Whether the earlier classes were once packed so that nothing can turn out worse. If not, notes this packing.
    fn was_entered_better(&mut self, class: usize, bound: &Cost) -> Option<bool> {
        let (outputs, badness) = bound.split();
        let [omega, sum, textures] = bound.totals;
        let mut loads = Vec::new();
        let mut violations = 0;
        let mut worst = self.least_worst;
        for (kernel, &end) in self.ends.iter().enumerate() {
            if end > class {
                loads.extend([outputs[kernel], badness[kernel]]);
            } else {
                violations += u32::from(outputs[kernel] > self.problem.max_outputs);
                worst = worst.max(badness[kernel]);
            }
        }
        let now = [violations, omega, worst, sum, textures];
        let earlier = self.entered.entry((class, loads)).or_default();
        self.budget.spend(CREATION + earlier.len() as u64 / SKIPS)?;
        let as_good =
            |past: &Past| past[0] == violations && past[1] <= omega && past[2] <= worst && past[3..] <= now[3..];
        let was = earlier.iter().any(|past| past[0] < violations || as_good(past));
        if !was {
            earlier.push(now);
        }
        Some(was)
    }
}
