//! Takes the frames of an animation during a pass.

use std::path::Path;

use cgis_data::picture::Animation;
use cgis_driver::Driver;
use cgis_driver::diagnostic::Fallible;
use cgis_exec::Result;

use super::job::Job;

/// An animation in the making.
pub(super) struct Recorder {
    /// A failure ends the film, but not the run, whose other results are still wanted.
    film: Fallible<Animation>,
    frames: u32,
}

impl Recorder {
    /// Starts the animation that will be saved at `path`.
    pub(super) fn new(path: &Path) -> Self {
        Self { film: Animation::create(path), frames: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.frames == 0
    }

    /// Adds the picture, if there is one yet.
    pub(super) fn take(&mut self, job: &Job, driver: &mut Driver) -> Result<()> {
        let program = &job.runnable.program;
        let (Ok(film), Some(show)) = (&mut self.film, &program.show) else { return Ok(()) };
        if let Some(picture) = driver.picture()? {
            self.frames += 1;
            if let Err(fault) = job.untimed(driver, || film.add(program, show, &picture)) {
                self.film = Err(fault);
            }
        }
        Ok(())
    }

    /// Saves the animation. There is none if the run never showed anything.
    pub(super) fn finish(self) -> Option<Fallible<()>> {
        (self.frames > 0 || self.film.is_err()).then(|| self.film?.finish())
    }
}
