//! Which way a test is guessed to go, and how far the host runs ahead on that.
//!
//! What follows a wrong guess is launched in vain, and each look at the device costs a submit. So the host's lead grows
//! with the number of right guesses, which bounds both costs by a share of the useful work. A loop that runs again
//! tends to end where it did the last time, so the host runs straight up to that test, and waits for it.

/// The guesses between two looks, at least and at most.
const MIN_WINDOW: u32 = 2;
const MAX_WINDOW: u32 = 256;
/// It takes so many right guesses to add one to the window.
const GUESSES_TO_GROW: u32 = 4;

/// The history of one test.
#[derive(Clone, Copy, Debug)]
pub(super) struct Predictor {
    pub(super) expected: bool,
    /// The guesses since the last wrong one, and the right ones just before that.
    streak: u32,
    last_streak: Option<u32>,
}

impl Predictor {
    pub(super) fn new(expected: bool) -> Self {
        Self { expected, streak: 0, last_streak: None }
    }

    /// How many guesses may pass between two looks.
    pub(super) fn window(self) -> u32 {
        match self.streak.checked_sub(self.last_streak.unwrap_or(0)) {
            Some(beyond) => (beyond / GUESSES_TO_GROW).clamp(MIN_WINDOW, MAX_WINDOW),
            None => MAX_WINDOW,
        }
    }

    /// Whether the next guess is where the last streak ended.
    pub(super) fn is_doubtful(self) -> bool {
        self.last_streak == Some(self.streak)
    }

    /// Counts a guess as right.
    pub(super) fn succeed(&mut self) {
        self.streak = self.streak.saturating_add(1);
    }

    /// Counts a guess as wrong. One that follows no right one changes what is expected.
    pub(super) fn fail(&mut self) {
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
