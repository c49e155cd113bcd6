//! Running ahead of the tests of a [loop](crate::TestedLoop) that depend on the device.
//!
//! At such a test, the host notes its own state, guesses the outcome and goes on. The device checks the guess when it
//! gets there, and after a wrong one it does nothing more. Now and then the host looks how far the device has got. If
//! it has halted, the host returns to the state of that guess, and takes the other way.
//!
//! Some steps cannot be taken back or skipped, such as a `print`. Before those, and after the last loop, the host
//! *catches up*: it waits for all verdicts, and fetches the scalars. Only the program decides where that happens. A
//! mere look fetches nothing, so timing never changes on which side a scalar is computed, or how it is rounded.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use cgis_ir::{BufferId, KernelId, ScalarId};
use cgis_opt::Plan;
use cgis_opt::positions::Bound;

use super::calls::Calls;
use super::prediction::Predictor;
use super::scalars::Scalars;
use super::streams::Picture;
use super::{Cursor, Session};
use crate::engine::Speculative;
use crate::tested_loops::Test;
use crate::{KernelTime, Result, TestedLoop};

/// The most rounds of any loops that the host runs after a guess. A wrong one may have led it into an endless loop.
const MAX_UNTESTED_ROUNDS: u32 = 1024;

/// What the host has guessed.
pub(super) struct Speculation {
    /// By the kernel that computes the condition, each with the index of its predictor.
    tests: BTreeMap<KernelId, (Test, usize)>,
    predictors: Vec<Predictor>,
    /// Those without a verdict, the oldest first.
    guesses: VecDeque<Guess>,
    guesses_since_look: u32,
    rounds_since_guess: u32,
    /// Whether there has been a guess since the host last caught up.
    is_ahead: bool,
}

/// A guess, with the state of the host just before its branch.
struct Guess {
    number: u32,
    test: KernelId,
    predictors: Vec<Predictor>,
    cursor: Cursor,
    scalars: Scalars,
    picture: Picture,
    uncleared: BTreeSet<BufferId>,
    calls: Calls,
    host_times: Vec<KernelTime>,
}

/// Whether the host was on the right path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Course {
    Kept,
    /// The cursor has been put back.
    Corrected,
}

impl Speculation {
    pub(super) fn new(plan: &Plan) -> Self {
        let tests: BTreeMap<_, _> = TestedLoop::all(plan).into_iter().flat_map(|tested| tested.tests).collect();
        Self {
            predictors: tests.values().map(|test| Predictor::new(test.likely)).collect(),
            tests: tests.into_iter().enumerate().map(|(index, (kernel, test))| (kernel, (test, index))).collect(),
            guesses: VecDeque::new(),
            guesses_since_look: 0,
            rounds_since_guess: 0,
            is_ahead: false,
        }
    }
}

impl Session {
    fn speculative(&mut self) -> &mut dyn Speculative {
        self.engine.as_speculative().expect("only an engine that can take back its work is given guesses")
    }

    /// Whether the host gets past the launch of a condition without waiting for the device.
    pub(super) fn can_guess(&mut self, kernel: KernelId) -> bool {
        self.speculation.tests.contains_key(&kernel)
            && self.engine.as_speculative().is_some_and(|engine| engine.can_skip(kernel))
            && !self.scalars.can_evaluate(self.plan.kernel(kernel))
            && !self.needs_truth(kernel)
    }

    /// Takes the place of a condition's launch, which `cursor` has just passed, and sets the condition on the host.
    pub(super) fn guess(&mut self, kernel: KernelId, cursor: &mut Cursor) -> Result<()> {
        let plan = self.plan.clone();
        let (test, index) = self.speculation.tests[&kernel];
        if let Some(outcome) = self.scalars.decide(&plan, kernel) {
            self.scalars.set_condition(&plan.scalars, test.condition, outcome);
            return Ok(());
        }
        let predictor = self.speculation.predictors[index];
        if self.speculation.guesses_since_look >= predictor.window() || self.speculative().has_much_unsent() {
            self.speculation.guesses_since_look = 0;
            self.speculative().look()?;
        }
        if self.heed_verdicts(cursor)? == Course::Corrected {
            return Ok(());
        }
        self.prepare_data(plan.kernel(kernel))?;
        let engine = self.engine.as_speculative().expect("the engine has been asked whether it can skip");
        let number = engine.guess(kernel, predictor.expected, &self.scalars.bytes)?;
        self.scalars.set_condition(&plan.scalars, test.condition, predictor.expected);
        self.speculation.guesses.push_back(Guess {
            number,
            test: kernel,
            predictors: self.speculation.predictors.clone(),
            cursor: cursor.clone(),
            scalars: self.scalars.snapshot(),
            picture: self.picture,
            uncleared: self.uncleared.clone(),
            calls: self.calls.clone(),
            host_times: self.host_times.clone(),
        });
        self.speculation.predictors[index].succeed();
        self.speculation.guesses_since_look += 1;
        self.speculation.rounds_since_guess = 0;
        self.speculation.is_ahead = true;
        if predictor.is_doubtful() || number == u32::MAX {
            self.settle(cursor)?;
        }
        Ok(())
    }

    /// Catches up if the next step, a launch of `kernel`, must not be taken on a guess.
    pub(super) fn before_launch(&mut self, id: KernelId, cursor: &mut Cursor) -> Result<Course> {
        if !self.speculation.is_ahead {
            return Ok(Course::Kept);
        }
        let is_harmless = self.scalars.surely_evaluates(self.plan.kernel(id)) || self.speculative().can_skip(id);
        if is_harmless && !self.needs_truth(id) { Ok(Course::Kept) } else { self.catch_up(cursor) }
    }

    /// Catches up if the next step has to wait for a condition.
    pub(super) fn before_branch(&mut self, condition: ScalarId, cursor: &mut Cursor) -> Result<Course> {
        if self.speculation.is_ahead && self.scalars.any_on_device(self.plan.scalars.slot_ids(&condition.into())) {
            return self.catch_up(cursor);
        }
        Ok(Course::Kept)
    }

    /// Whether a launch shows something to the user, or needs a scalar that the host would have to wait for.
    fn needs_truth(&self, id: KernelId) -> bool {
        let kernel = self.plan.kernel(id);
        let bounds = kernel.bounds.iter().flatten().filter_map(|&bound| match bound {
            Bound::Scalar(slot) => Some(slot),
            Bound::Known(_) => None,
        });
        let handed = kernel.effects.scalars_read.iter().filter(|&&slot| !self.plan.scalars.slots[slot].is_resident);
        kernel.effects.logs || self.scalars.any_on_device(bounds.chain(handed.copied()))
    }

    /// Keeps the host from running far on a wrong guess, in a loop whose rounds have no test on the device.
    pub(super) fn before_round(&mut self, cursor: &mut Cursor) -> Result<Course> {
        if !self.speculation.is_ahead {
            return Ok(Course::Kept);
        }
        self.speculation.rounds_since_guess += 1;
        if self.speculation.rounds_since_guess > MAX_UNTESTED_ROUNDS {
            self.catch_up(cursor)
        } else {
            self.heed_verdicts(cursor)
        }
    }

    /// Waits for all verdicts, and fetches the scalars if the host is on the right path.
    pub(super) fn catch_up(&mut self, cursor: &mut Cursor) -> Result<Course> {
        if !self.speculation.is_ahead {
            return Ok(Course::Kept);
        }
        if self.settle(cursor)? == Course::Corrected {
            return Ok(Course::Corrected);
        }
        self.speculation.is_ahead = false;
        self.scalars.fetch(&self.plan.scalars, self.plan.scalars.slots.ids(), &mut *self.engine)?;
        Ok(Course::Kept)
    }

    /// Acts on the verdicts that have come in.
    fn heed_verdicts(&mut self, cursor: &mut Cursor) -> Result<Course> {
        let verdicts = self.speculative().verdicts();
        if verdicts.wrong.is_some() {
            return self.settle(cursor);
        }
        while self.speculation.guesses.pop_front_if(|guess| guess.number <= verdicts.right).is_some() {}
        Ok(Course::Kept)
    }

    /// Waits for all verdicts, and returns to the first wrong guess if there is one.
    pub(super) fn settle(&mut self, cursor: &mut Cursor) -> Result<Course> {
        if !self.speculation.is_ahead {
            return Ok(Course::Kept);
        }
        let wrong = self.speculative().settle()?;
        let guesses = std::mem::take(&mut self.speculation.guesses);
        self.speculation.guesses_since_look = 0;
        let Some(wrong) = wrong else { return Ok(Course::Kept) };
        let guess = guesses.into_iter().find(|guess| guess.number == wrong).expect("a guess is kept until its verdict");
        *cursor = guess.cursor;
        self.scalars = guess.scalars;
        self.picture = guess.picture;
        self.uncleared = guess.uncleared;
        self.calls = guess.calls;
        self.host_times = guess.host_times;
        self.speculation.predictors = guess.predictors;
        self.speculation.rounds_since_guess = 0;
        let (test, index) = self.speculation.tests[&guess.test];
        let predictor = &mut self.speculation.predictors[index];
        self.scalars.set_condition(&self.plan.scalars, test.condition, !predictor.expected);
        predictor.fail();
        Ok(Course::Corrected)
    }

    /// Gives up all guesses, since their execution does not go on.
    pub(super) fn abandon_guesses(&mut self) {
        if std::mem::take(&mut self.speculation.is_ahead) {
            self.speculation.guesses.clear();
            self.speculation.guesses_since_look = 0;
            self.speculative().abandon();
        }
    }
}
