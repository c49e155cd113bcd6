//! Takes the frames of an animation during a pass, without adding to its times.

use std::path::Path;
use std::time::{Duration, Instant};

use cgis_data::picture::Film;
use cgis_driver::Driver;
use cgis_driver::diagnostic::Fallible;
use cgis_exec::{Clock, Result, Timings};

use super::job::Job;

/// An animation in the making.
pub(super) struct Recorder {
    /// A failure ends the film, but not the run, whose other results are still wanted.
    film: Fallible<Film>,
    frames: u32,
    /// What the driver had measured before the last frame.
    earlier: Timings,
    /// The time that reading and writing frames has taken.
    pub(super) spent: Duration,
}

impl Recorder {
    /// Starts the animation that will be saved at `path`.
    pub(super) fn new(path: &Path) -> Self {
        Self { film: Film::create(path), frames: 0, earlier: Timings::default(), spent: Duration::ZERO }
    }

    /// Takes the picture after `step`, if it is one of those wanted.
    pub(super) fn follow(&mut self, job: &Job, driver: &mut Driver, step: u32) -> Result<()> {
        let every = job.runnable.run.show_every.unwrap_or(1);
        if step.is_multiple_of(every) { self.take(job, driver) } else { Ok(()) }
    }

    /// Ends the pass, and returns all its times. A run too short for any frame gets its last picture.
    pub(super) fn end(&mut self, job: &Job, driver: &mut Driver) -> Result<Timings> {
        if self.frames == 0 {
            self.take(job, driver)?;
        }
        Ok(sum(driver.finish()?, &self.earlier))
    }

    /// Saves the animation. There is none if the run never showed anything.
    pub(super) fn finish(self) -> Option<Fallible<()>> {
        (self.frames > 0 || self.film.is_err()).then(|| self.film?.finish())
    }

    fn take(&mut self, job: &Job, driver: &mut Driver) -> Result<()> {
        let program = &job.runnable.program;
        let (Ok(film), Some(show)) = (&mut self.film, &program.show) else { return Ok(()) };
        self.earlier = sum(driver.finish()?, &self.earlier);
        let start = Instant::now();
        if let Some(picture) = driver.picture()? {
            self.frames += 1;
            let left = job.pause();
            if let Err(fault) = film.add(program, show, &picture) {
                self.film = Err(fault);
            }
            driver.set_watch(job.resume(left));
        }
        self.spent += start.elapsed();
        Ok(())
    }
}

/// The times of two parts of a pass together.
fn sum(mut later: Timings, earlier: &Timings) -> Timings {
    later.exe_ms += earlier.exe_ms;
    later.compile_ms += earlier.compile_ms;
    for (time, before) in later.kernels.iter_mut().zip(&earlier.kernels).filter(|(_, before)| before.launches > 0) {
        if time.launches == 0 || before.clock == Clock::Wall {
            time.clock = before.clock;
        }
        time.launches += before.launches;
        time.ms += before.ms;
        time.operations = before.operations.map(|count| count + time.operations.unwrap_or(0));
        time.positions = before.positions.map(|count| count + time.positions.unwrap_or(0));
    }
    for before in &earlier.calls {
        match later.calls.iter_mut().find(|call| call.span == before.span) {
            Some(call) => {
                call.calls += before.calls;
                call.ms += before.ms;
            }
            None => later.calls.push(before.clone()),
        }
    }
    later
}
