//! Finds a good packing by a local search, which the exact search then beats or proves the best.
//!
//! The local search is a large neighbourhood search. It starts from a first-fit packing, and in each iteration takes
//! out a few related textures and packs their leaves anew with the exact solver. Its result is the bound with which the
//! exact search on all leaves starts, and the better that bound is, the more it prunes. If the exact search runs out of
//! work, the local one goes on for longer.

use std::cmp::Reverse;

use fastrand::Rng;

use super::exact::solve;
use super::problem::{Block, Cost, Problem};

/// The work that the local search gets before the exact one, and again if that does not finish.
const LOCAL_WORK: [u64; 2] = [20_000_000, 160_000_000];

/// The most iterations for each leaf, in the same two stages.
const ITERATIONS: [usize; 2] = [4, 200];

/// The work that the exact search gets.
const EXACT_WORK: u64 = 160_000_000;

/// What a visit to a cost takes, beyond one unit of work for each kernel.
const VISIT: u64 = 20;

/// The work between two questions whether to stop.
const POLL: u64 = 1_000_000;

/// The most leaves that one iteration of the local search packs anew.
const NEIGHBOURHOOD: usize = 9;

/// A partition of all leaves.
pub(super) struct Found {
    pub textures: Vec<Block>,
    pub optimal: bool,
}

/// Counts work rather than time, so that the result is the same everywhere.
pub(super) struct Budget<'a> {
    left: u64,
    /// The work of visiting one [`Cost`].
    visit: u64,
    cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Budget<'a> {
    /// That much work, for one problem.
    pub(super) fn new(work: u64, problem: &Problem, cancelled: &'a dyn Fn() -> bool) -> Self {
        Self { left: work, visit: VISIT + problem.kernels.len() as u64, cancelled }
    }

    /// Pays for visits to costs, or says that the search is to stop.
    pub(super) fn spend(&mut self, visits: u64) -> Option<()> {
        let before = self.left;
        self.left = before.saturating_sub(visits * self.visit);
        if before / POLL != self.left / POLL && (self.cancelled)() {
            self.left = 0;
        }
        if self.left > 0 { Some(()) } else { None }
    }
}

/// The best partition that the budget finds, unless the search is cancelled.
pub(super) fn search(problem: &Problem, cancelled: &dyn Fn() -> bool) -> Option<Found> {
    let budget = |work| (!cancelled()).then(|| Budget::new(work, problem, cancelled));
    let mut local = Local::new(problem);
    local.improve(ITERATIONS[0], &mut budget(LOCAL_WORK[0])?);

    // The leaves that decide violations and reordering come first, since those outweigh all else.
    let mut leaves = problem.open.clone();
    leaves.sort_by_cached_key(|&leaf| {
        let leaf = &problem.leaves[leaf];
        let writers = (0..problem.kernels.len()).filter(|&kernel| leaf.is_written_by(kernel)).count();
        Reverse((leaf.components > 0, writers, leaf.ty.width, &leaf.uses))
    });
    let base = problem.total(&problem.settled);
    let bar = problem.score(&local.cost);
    let (better, optimal) = solve(problem, &leaves, &base, bar, &mut budget(EXACT_WORK)?);
    if let Some(textures) = better {
        (local.cost, local.textures) = (problem.total(problem.settled.iter().chain(&textures)), textures);
    }
    if !optimal {
        local.improve(ITERATIONS[1], &mut budget(LOCAL_WORK[1])?);
    }
    (!cancelled()).then(|| Found { textures: [problem.settled.clone(), local.textures].concat(), optimal })
}

/// A packing that is improved a few textures at a time.
struct Local<'a> {
    problem: &'a Problem<'a>,
    /// Those of the open leaves.
    textures: Vec<Block>,
    /// That of all textures.
    cost: Cost,
    rng: Rng,
}

impl<'a> Local<'a> {
    /// Starts with each leaf in the first texture that it fits and whose kernels write the same, or in a new one.
    fn new(problem: &'a Problem<'a>) -> Self {
        let mut textures: Vec<Block> = Vec::new();
        for &leaf in &problem.open {
            let joins = |block: &&mut Block| {
                let first = &problem.leaves[block[0]];
                let new = &problem.leaves[leaf];
                let alike = (0..problem.kernels.len()).all(|at| first.is_written_by(at) == new.is_written_by(at));
                let intern = first.components + new.components == 0;
                alike
                    && (intern || first.view.global == new.view.global)
                    && problem.fits(&[block, &[leaf][..]].concat())
            };
            match textures.iter_mut().find(joins) {
                Some(block) => block.push(leaf),
                None => textures.push(vec![leaf]),
            }
        }
        let cost = problem.total(problem.settled.iter().chain(&textures));
        Self { problem, textures, cost, rng: Rng::with_seed(0) }
    }

    /// Packs a few related textures anew, exactly, for some iterations per leaf.
    fn improve(&mut self, iterations: usize, budget: &mut Budget) -> Option<()> {
        for _ in 0..iterations * self.problem.open.len() {
            budget.spend(self.textures.len() as u64)?;
            // A tie is taken too, which lets the search wander.
            let mut bar = self.problem.score(&self.cost);
            bar[3] += 1;
            let old = self.take_some();
            self.cost.remove(&self.problem.total(&old));
            let mut leaves = old.concat();
            self.rng.shuffle(&mut leaves);
            let new = solve(self.problem, &leaves, &self.cost, bar, budget).0.unwrap_or(old);
            self.cost.add(&self.problem.total(&new));
            self.textures.extend(new);
        }
        Some(())
    }

    /// Takes out textures that one kernel writes or uses, and then others of their class.
    fn take_some(&mut self) -> Vec<Block> {
        let Problem { leaves, kernels, .. } = self.problem;
        self.rng.shuffle(&mut self.textures);
        let kernel = self.rng.choice(0..kernels.len());
        let mode = self.rng.u8(0..3);
        let class = leaves[self.textures[0][0]].class;
        self.textures.sort_by_cached_key(|block| {
            let is_related = |&leaf: &usize| match kernel {
                Some(kernel) if mode == 0 => leaves[leaf].is_written_by(kernel),
                Some(kernel) if mode == 1 => leaves[leaf].uses[kernel] != 0 && leaves[leaf].class == class,
                _ => false,
            };
            Reverse((block.iter().any(is_related), leaves[block[0]].class == class))
        });
        let mut room = NEIGHBOURHOOD;
        let fits = |block: &mut Block| room.checked_sub(block.len()).map(|rest| room = rest).is_some();
        self.textures.extract_if(.., fits).collect()
    }
}
