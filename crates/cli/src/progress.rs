//! What a long run is doing, as one line on a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cgis_run::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::args::Format;

/// How long a run goes on before its progress is shown.
const QUIET_TIME: Duration = Duration::from_millis(400);

/// The time between two drawings.
const TICK: Duration = Duration::from_millis(100);

/// The line for work whose length is not known.
const WAITING: &str = "{spinner} {msg} · {elapsed}";

/// The line for a known number of steps.
const STEPS: &str = "{spinner} {msg} {wide_bar} {human_pos} of {human_len} steps · {eta} left";

/// The line for steps that an `until` may end at any time.
const UNTIL: &str = "{spinner} {msg} · {human_pos} of at most {human_len} steps · {elapsed}";

/// The line for frames.
const FRAMES: &str = "{spinner} {msg} · {human_pos} frames, {per_sec} · {elapsed}";

/// The line for a batch.
const FILES: &str = "{spinner} {msg} {wide_bar} {human_pos} of {human_len} files · {eta} left";

/// A progress bar on standard error, if a person is watching. It disappears when dropped.
pub(crate) struct Bar {
    /// A thread draws it, so that it appears and moves during one long kernel too.
    drawing: Option<(Sender<Progress>, JoinHandle<()>)>,
    bar: ProgressBar,
}

impl Bar {
    /// Starts the quiet time.
    pub(crate) fn new(format: Format) -> Self {
        let bar = ProgressBar::hidden();
        let start = || {
            let (sender, receiver) = mpsc::channel();
            let bar = bar.clone();
            std::thread::Builder::new().spawn(move || draw(&bar, &receiver)).ok().map(|thread| (sender, thread))
        };
        let drawing = if format == Format::Text && io::stderr().is_terminal() { start() } else { None };
        Self { drawing, bar }
    }

    /// Hides it while `write` writes to the terminal.
    pub(crate) fn above(&self, write: impl FnOnce()) {
        self.bar.suspend(write);
    }

    /// Says what the run is busy with now.
    pub(crate) fn show(&mut self, progress: Progress) {
        if let Some((sender, _)) = &self.drawing {
            // The run does not depend on its bar.
            let _ = sender.send(progress);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.drawing.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

/// Draws until the run has ended.
fn draw(bar: &ProgressBar, updates: &Receiver<Progress>) {
    let start = Instant::now();
    let mut quiet = true;
    loop {
        match updates.recv_timeout(TICK) {
            Ok(progress) => update(bar, progress),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return bar.finish_and_clear(),
        }
        if quiet && start.elapsed() >= QUIET_TIME {
            quiet = false;
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.tick();
    }
}

fn update(bar: &ProgressBar, progress: Progress) {
    let template = match progress {
        Progress::Running { done, total, open, .. } if total > 1 => {
            bar.set_length(total.into());
            bar.set_position(done.into());
            if done == 0 {
                bar.reset_eta();
            }
            // The time left is unknown before the first step has ended.
            if open {
                UNTIL
            } else if done == 0 {
                WAITING
            } else {
                STEPS
            }
        }
        Progress::Frames { done } => {
            bar.set_position(done.into());
            FRAMES
        }
        Progress::Files { done, total } => {
            bar.set_length(total.into());
            bar.set_position(done.into());
            FILES
        }
        _ => WAITING,
    };
    bar.set_message(if let Progress::Tuning { .. } = progress {
        progress.to_string()
    } else {
        progress.activity().into()
    });
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style);
    }
}
