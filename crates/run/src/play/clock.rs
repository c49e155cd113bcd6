//! The pace of a play, and the signals that its steps get.

use std::time::{Duration, Instant};

use cgis_hir::Signal;

use crate::signals::{STEPS_PER_SECOND, Signals};

/// A longer wait than this for the next request means that nobody was watching, so it does not count as time.
const LONGEST_WAIT: Duration = Duration::from_millis(500);

/// The time, the speed and the pointer.
pub(super) struct Clock {
    pub(super) speed: f64,
    /// What `time` was in the last step, if there was one.
    time: Option<f64>,
    /// When that step began, unless the clock has stood still since.
    last_step: Option<Instant>,
    /// When the next frame should begin.
    due: Instant,
    pub(super) pointer: [f32; 2],
    is_down: bool,
    /// Whether the button has gone down since the last step. A click between two steps must not be lost.
    was_pressed: bool,
}

impl Clock {
    pub(super) fn new() -> Self {
        let due = Instant::now();
        let pointer = Signal::MIDDLE;
        Self { speed: 1.0, time: None, last_step: None, due, pointer, is_down: false, was_pressed: false }
    }

    pub(super) fn press(&mut self, is_down: bool) {
        self.is_down = is_down;
        self.was_pressed |= is_down;
    }

    pub(super) fn set_speed(&mut self, speed: f64) {
        self.speed = speed;
        self.due = Instant::now();
    }

    /// Leaves the time since the last step out.
    pub(super) fn stand_still(&mut self) {
        self.last_step = None;
    }

    /// Goes back to before the first step.
    pub(super) fn rewind(&mut self) {
        self.time = None;
        self.last_step = None;
        self.due = Instant::now();
    }

    /// How long it is until the next frame.
    pub(super) fn wait(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    /// Begins a frame, and returns the number of steps that it should have. At speed 1, that is `show_every`.
    pub(super) fn begin_frame(&mut self, show_every: u32, last_frame_ended: Instant) -> u32 {
        let now = Instant::now();
        if now.saturating_duration_since(self.due.max(last_frame_ended)) > LONGEST_WAIT {
            self.stand_still();
        }
        let exact = self.speed * f64::from(show_every);
        let steps = exact.round().max(1.0);
        // A frame that is late is not made up for.
        self.due = (self.due + Duration::from_secs_f64(steps / exact / STEPS_PER_SECOND)).max(now);
        steps as u32
    }

    /// The signals of the step that begins now, after so many others.
    pub(super) fn tick(&mut self, step: u64) -> Signals {
        let now = Instant::now();
        let passed = self.last_step.map_or(1.0 / STEPS_PER_SECOND, |last| (now - last).as_secs_f64() * self.speed);
        let time = self.time.map_or(step as f64 / STEPS_PER_SECOND, |time| time + passed);
        self.time = Some(time);
        self.last_step = Some(now);
        let pressed = std::mem::take(&mut self.was_pressed) || self.is_down;
        Signals { step, time: time as f32, pointer: self.pointer, pressed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_click_between_two_steps_lasts_for_one() {
        let mut clock = Clock::new();
        clock.press(true);
        clock.press(false);
        assert_eq!([0, 1].map(|step| clock.tick(step).pressed), [true, false]);
    }

    #[test]
    fn a_single_step_takes_a_sixtieth_of_a_second() {
        let mut clock = Clock::new();
        let times = [0, 1, 2].map(|step| {
            clock.stand_still();
            clock.tick(step).time
        });
        assert_eq!(times, [0.0, 1.0 / 60.0, 2.0 / 60.0]);
    }

    #[test]
    fn speed_and_show_every_multiply() {
        let steps = |speed, every| {
            let mut clock = Clock::new();
            clock.set_speed(speed);
            clock.begin_frame(every, Instant::now())
        };
        assert_eq!([steps(1.0, 1), steps(4.0, 25), steps(0.25, 1), steps(0.25, 8)], [1, 100, 1, 2]);
    }
}
