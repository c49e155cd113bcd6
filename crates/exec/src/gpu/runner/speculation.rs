//! Checking the host's guesses on the device, and taking back what follows a wrong one.
//!
//! A guess is held back until the next command is known. If that is a launch whose shader can check it, it costs no
//! dispatch. Otherwise the kernel of its condition is launched first.

use std::time::Instant;

use cgis_ir::KernelId;
use cgis_wgsl::gate::{Check, Transfer};

use super::{Launch, Runner};
use crate::Result;
use crate::engine::{Engine, Launcher, Speculative, Verdicts};
use crate::gpu::kernel::Guess;
use crate::timings::ms_since;

/// The work that is worth a submit and a look. At most twice as much is launched in vain.
const MAX_UNSENT_MS: f64 = 1.0;

impl Runner {
    /// Gets the held guess checked before what comes next. Returns it if a shader with this `check` can do that.
    pub(super) fn pass_guess_to(&mut self, check: Option<Check>) -> Result<Option<Guess>> {
        let Some(guess) = self.held_guess.take_if(|guess| check == Some(Check::Before(guess.test))) else {
            return self.check_held_guess().map(|()| None);
        };
        self.commands.follow_guess(guess.number);
        Ok(Some(guess))
    }

    /// Launches the condition of the held guess, if there is one.
    pub(super) fn check_held_guess(&mut self) -> Result<()> {
        let Some(guess) = self.held_guess.take() else { return Ok(()) };
        self.undo_log.discard();
        self.compile(guess.test)?;
        let launch = Launch { kernel: guess.test, extents: None, scalars: &guess.scalars, launcher: Launcher::Control };
        self.commands.follow_guess(guess.number);
        self.encode_launch(launch, Some(&guess))
    }

    /// Gets ready for a transfer between launches.
    pub(super) fn before_transfer(&mut self, transfer: Transfer) -> Result<()> {
        self.check_held_guess()?;
        if self.commands.is_guessing() && !self.commands.has_shader(transfer) {
            self.commands.drain()?;
            self.executing = false;
            let start = Instant::now();
            self.commands.compile_transfer(transfer)?;
            self.commands.stopwatch.timings.compile_ms += ms_since(start);
        }
        Ok(())
    }
}

impl Speculative for Runner {
    fn can_skip(&self, kernel: KernelId) -> bool {
        self.gates.contains_key(&kernel) && !self.is_guarded(kernel)
    }

    fn guess(&mut self, test: KernelId, expected: bool, scalars: &[u8]) -> Result<u32> {
        self.release()?;
        self.check_held_guess()?;
        let number = self.memory.begin_guess(self.commands.verdicts().right);
        self.held_guess = Some(Guess { number, test, expected, scalars: scalars.to_vec() });
        // A swap that follows would change the streams that it reads.
        if !self.plan.kernel(test).effects.buffers.is_empty() {
            self.check_held_guess()?;
        }
        Ok(number)
    }

    fn has_much_unsent(&self) -> bool {
        self.commands.unsent_ms() >= MAX_UNSENT_MS
    }

    fn look(&mut self) -> Result<()> {
        self.release()?;
        self.commands.submit_and_wait_for_earlier()
    }

    fn verdicts(&self) -> Verdicts {
        self.commands.verdicts()
    }

    fn settle(&mut self) -> Result<Option<u32>> {
        self.release()?;
        self.check_held_guess()?;
        self.commands.drain()?;
        let wrong = self.commands.verdicts().wrong;
        if let Some(number) = wrong {
            self.undo_log.discard();
            self.memory.return_to_guess(number);
        }
        self.memory.close_guesses();
        self.commands.close_guesses();
        Ok(wrong)
    }

    fn abandon(&mut self) {
        self.held_guess = None;
        self.undo_log.discard();
        self.memory.close_guesses();
        self.commands.close_guesses();
    }
}
