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
use super::scalars::Scalars;
use super::streams::Picture;
use super::{Cursor, Session};
use crate::engine::Speculative;
use crate::tested_loops::Test;
use crate::{KernelTime, Result, TestedLoop};

/// The most iterations of any loops that the host runs after a guess. A wrong one may have led it into an endless loop.
const MAX_UNTESTED_ITERATIONS: u32 = 1024;

/// What the host has guessed.
pub(super) struct Speculation {
    /// By the kernel that computes the condition, each with the index of its predictor.
    tests: BTreeMap<KernelId, (Test, usize)>,
    predictors: Vec<Predictor>,
    /// Those without a verdict, the oldest first.
    guesses: VecDeque<Guess>,
    guesses_since_look: u32,
    iterations_since_guess: u32,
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

/// Whether the host has gone back to a wrong guess.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rollback {
    None,
    /// The cursor and the state of the host have been put back.
    Done,
}

impl Speculation {
    pub(super) fn new(plan: &Plan) -> Self {
        let tests: BTreeMap<_, _> = TestedLoop::all(plan).into_iter().flat_map(|tested| tested.tests).collect();
        Self {
            predictors: tests.values().map(|test| Predictor::new(test.likely)).collect(),
            tests: tests.into_iter().enumerate().map(|(index, (kernel, test))| (kernel, (test, index))).collect(),
            guesses: VecDeque::new(),
            guesses_since_look: 0,
            iterations_since_guess: 0,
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
            && !self.must_wait_for(kernel)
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
        if self.apply_verdicts(cursor)? == Rollback::Done {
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
        self.speculation.iterations_since_guess = 0;
        self.speculation.is_ahead = true;
        if predictor.is_doubtful() || number == u32::MAX {
            self.settle(cursor)?;
        }
        Ok(())
    }

    /// Catches up if the next step, a launch of `kernel`, must not be taken on a guess.
    pub(super) fn before_launch(&mut self, id: KernelId, cursor: &mut Cursor) -> Result<Rollback> {
        if !self.speculation.is_ahead {
            return Ok(Rollback::None);
        }
        let is_harmless = self.scalars.surely_evaluates(self.plan.kernel(id)) || self.speculative().can_skip(id);
        if is_harmless && !self.must_wait_for(id) { Ok(Rollback::None) } else { self.catch_up(cursor) }
    }

    /// Catches up if the next step has to wait for a condition.
    pub(super) fn before_branch(&mut self, condition: ScalarId, cursor: &mut Cursor) -> Result<Rollback> {
        if self.speculation.is_ahead && self.scalars.any_on_device(self.plan.scalars.slot_ids(&condition.into())) {
            return self.catch_up(cursor);
        }
        Ok(Rollback::None)
    }

    /// Whether a launch shows something to the user, or needs a scalar that the host would have to wait for.
    fn must_wait_for(&self, id: KernelId) -> bool {
        let kernel = self.plan.kernel(id);
        let bounds = kernel.bounds.iter().flatten().filter_map(|&bound| match bound {
            Bound::Scalar(slot) => Some(slot),
            Bound::Known(_) => None,
        });
        let handed = kernel.effects.scalars_read.iter().filter(|&&slot| !self.plan.scalars.slots[slot].is_resident);
        kernel.effects.logs || self.scalars.any_on_device(bounds.chain(handed.copied()))
    }

    /// Keeps the host from running far on a wrong guess, in a loop whose iterations have no test on the device.
    pub(super) fn before_iteration(&mut self, cursor: &mut Cursor) -> Result<Rollback> {
        if !self.speculation.is_ahead {
            return Ok(Rollback::None);
        }
        self.speculation.iterations_since_guess += 1;
        if self.speculation.iterations_since_guess > MAX_UNTESTED_ITERATIONS {
            self.catch_up(cursor)
        } else {
            self.apply_verdicts(cursor)
        }
    }

    /// Waits for all verdicts, and fetches the scalars if the host is on the right path.
    pub(super) fn catch_up(&mut self, cursor: &mut Cursor) -> Result<Rollback> {
        if !self.speculation.is_ahead {
            return Ok(Rollback::None);
        }
        if self.settle(cursor)? == Rollback::Done {
            return Ok(Rollback::Done);
        }
        self.speculation.is_ahead = false;
        self.scalars.fetch(&self.plan.scalars, self.plan.scalars.slots.ids(), &mut *self.engine)?;
        Ok(Rollback::None)
    }

    /// Acts on the verdicts that have come in.
    fn apply_verdicts(&mut self, cursor: &mut Cursor) -> Result<Rollback> {
        let verdicts = self.speculative().verdicts();
        if verdicts.wrong.is_some() {
            return self.settle(cursor);
        }
        while self.speculation.guesses.pop_front_if(|guess| guess.number <= verdicts.right).is_some() {}
        Ok(Rollback::None)
    }

    /// Waits for all verdicts, and returns to the first wrong guess if there is one.
    pub(super) fn settle(&mut self, cursor: &mut Cursor) -> Result<Rollback> {
        if !self.speculation.is_ahead {
            return Ok(Rollback::None);
        }
        let wrong = self.speculative().settle()?;
        let guesses = std::mem::take(&mut self.speculation.guesses);
        self.speculation.guesses_since_look = 0;
        let Some(wrong) = wrong else { return Ok(Rollback::None) };
        let guess = guesses.into_iter().find(|guess| guess.number == wrong).expect("a guess is kept until its verdict");
        *cursor = guess.cursor;
        self.scalars = guess.scalars;
        self.picture = guess.picture;
        self.uncleared = guess.uncleared;
        self.calls = guess.calls;
        self.host_times = guess.host_times;
        self.speculation.predictors = guess.predictors;
        self.speculation.iterations_since_guess = 0;
        let (test, index) = self.speculation.tests[&guess.test];
        let predictor = &mut self.speculation.predictors[index];
        self.scalars.set_condition(&self.plan.scalars, test.condition, !predictor.expected);
        predictor.fail();
        Ok(Rollback::Done)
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

/// The guesses between two looks, at least and at most.
const MIN_WINDOW: u32 = 2;
const MAX_WINDOW: u32 = 256;
/// It takes so many right guesses to add one to the window.
const GUESSES_TO_GROW: u32 = 4;

/// Which way one test is guessed to go, and how far the host runs ahead on that.
///
/// What follows a wrong guess is launched in vain, and each look at the device costs a submit. So the host runs further
/// ahead the more guesses were right, which bounds both costs by a share of the useful work. A loop that runs again
/// tends to end where it did the last time, so the host runs straight up to that test, and waits for it.
#[derive(Clone, Copy, Debug)]
struct Predictor {
    expected: bool,
    /// The guesses since the last wrong one, and the right ones just before that.
    streak: u32,
    last_streak: Option<u32>,
}

impl Predictor {
    fn new(expected: bool) -> Self {
        Self { expected, streak: 0, last_streak: None }
    }

    /// How many guesses may pass between two looks.
    fn window(self) -> u32 {
        match self.streak.checked_sub(self.last_streak.unwrap_or(0)) {
            Some(beyond) => (beyond / GUESSES_TO_GROW).clamp(MIN_WINDOW, MAX_WINDOW),
            None => MAX_WINDOW,
        }
    }

    /// Whether the next guess is where the last streak ended.
    fn is_doubtful(self) -> bool {
        self.last_streak == Some(self.streak)
    }

    /// Counts a guess as right.
    fn succeed(&mut self) {
        self.streak = self.streak.saturating_add(1);
    }

    /// Counts a guess as wrong. One that follows no right one changes what is expected.
    fn fail(&mut self) {
        self.expected ^= self.streak == 0;
        self.last_streak = Some(self.streak);
        self.streak = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_grows_and_a_second_run_waits_where_the_first_ended() {
        let mut predictor = Predictor::new(true);
        assert_eq!(predictor.window(), 2);
        (0..100).for_each(|_| predictor.succeed());
        assert_eq!(predictor.window(), 25);
        predictor.fail();
        assert!(predictor.expected);
        for _ in 0..100 {
            assert_eq!((predictor.window(), predictor.is_doubtful()), (256, false));
            predictor.succeed();
        }
        assert!(predictor.is_doubtful());
        predictor.succeed();
        assert_eq!((predictor.window(), predictor.is_doubtful()), (2, false));
    }

    #[test]
    fn a_test_that_fails_at_once_is_expected_to_go_the_other_way() {
        let mut predictor = Predictor::new(false);
        predictor.fail();
        assert!(predictor.expected && predictor.is_doubtful());
    }
}
