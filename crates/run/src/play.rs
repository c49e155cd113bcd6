//! Plays a program: step after step, on data that outlasts edits.
//!
//! A [`Play`] is a handle to a thread that has the device. It takes [`PlayCommand`]s between two frames, and tells of
//! [`Event`]s. It works only while frames are asked for, so a picture that nobody sees costs nothing.

mod clock;
mod file_cache;
mod frame;
mod history;
mod loaded;
mod player;
mod recording;
mod sliders;
mod summary;
mod watchdog;

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::printing::PrintedLine;
use cgis_hir::{Runnable, STACK_SIZE};
use cgis_ir::Constant;
use serde::{Deserialize, Serialize};

pub use self::frame::Frame;
use self::player::Player;
use self::watchdog::Watchdog;
use crate::{Report, RunOptions, StepReplay};

/// The slowest and the fastest that a play can be set to.
pub const SPEEDS: RangeInclusive<f64> = 1.0 / 64.0..=64.0;

/// The most pixels on a side of a frame in a window.
pub const WINDOW_SIDE: u32 = 2048;

/// How to play a program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlayOptions {
    /// Its time-out is for each step, and its files are written at the end. A GIF for `show` records all of the play.
    pub run: RunOptions,
    /// The first values of sliders, as for [`PlayCommand::Set`].
    pub set: BTreeMap<String, String>,
    /// After how many steps to pause.
    pub pause_after: Option<u32>,
    /// The most pixels on a side of a frame.
    pub max_side: u32,
    /// Whether summaries hold the data, for an editor.
    pub retains_data: bool,
}

/// What a play is told to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PlayCommand {
    /// Asks for one more frame.
    Frame,
    /// Goes on with another program. Summaries name it by its `version`; the first program has 0.
    Replace {
        runnable: Box<Runnable>,
        version: u64,
    },
    /// Says that the text has errors, so that the last program is no longer what the user sees.
    Outdate,
    /// Gives input scalars these constant expressions, in place of all earlier ones.
    Set(BTreeMap<String, String>),
    /// Moves the pointer to `[u, v]`.
    Pointer([f32; 2]),
    Press(bool),
    Pause,
    Resume,
    /// Pauses, and does one step.
    Step,
    /// Starts again from the run's inputs.
    Restart,
    /// One of the [`SPEEDS`].
    Speed(f64),
    /// Starts a GIF.
    Record(PathBuf),
    FinishRecording,
    /// Asks for [`Event::Replay`].
    Replay,
    /// Asks for [`Event::Answer`], after the status that earlier commands lead to.
    Status,
    Stop,
}

/// What a play tells.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Frame(Frame),
    /// Something in it other than the step has changed.
    Status(Status),
    /// The answer to [`PlayCommand::Status`], with the number of steps that are done.
    Answer {
        step: u64,
    },
    /// The times of one step, and the data, of the program with this version.
    Summary {
        report: Box<Report>,
        version: u64,
    },
    /// What one step has printed.
    Printed(Vec<PrintedLine>),
    /// The step of the last frame, if one has ended well.
    Replay(Option<StepReplay>),
    /// A GIF has been saved, or could not be.
    Recorded(Result<PathBuf, Box<Diagnostic>>),
    /// The last event. If the device is `stuck`, only the end of the process stops its work.
    Ended {
        steps: u64,
        diagnostics: Vec<Diagnostic>,
        stuck: bool,
    },
}

/// Where a play stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub paused: bool,
    pub speed: f64,
    /// The number of steps that are done.
    pub step: u64,
    /// The expressions of [`PlayCommand::Set`] that are still in force.
    pub set: BTreeMap<String, String>,
    /// The input scalars that no `each` line sets, with their values.
    pub inputs: Vec<(String, Constant)>,
    /// The names of the others.
    pub driven: Vec<String>,
    /// The sizes and data that were generated.
    pub generated: Vec<String>,
    pub takes_pointer: bool,
    pub recording: Option<PathBuf>,
    /// Whether an earlier program plays than the one that the user sees.
    pub outdated: bool,
    /// Why the last program could not start, or why a step failed. After the latter, the play waits for a change.
    pub diagnostics: Vec<Diagnostic>,
    /// What there is to say of the inputs and the device of the program that plays.
    pub warnings: Vec<Diagnostic>,
}

/// A program that plays. It stops when the last clone is dropped.
#[derive(Clone)]
pub struct Play {
    commands: Sender<PlayCommand>,
    watchdog: Arc<Watchdog>,
}

impl Play {
    /// Starts to play, on a thread that passes each event to `tell`.
    pub fn start(
        runnable: Runnable,
        options: PlayOptions,
        tell: impl FnMut(Event) + Send + 'static,
    ) -> io::Result<Self> {
        let watchdog = Watchdog::start()?;
        let (commands, receiver) = mpsc::channel();
        let own = watchdog.clone();
        let thread = std::thread::Builder::new().name("cgis-play".into()).stack_size(STACK_SIZE);
        thread.spawn(move || Player::new(runnable, options, own, Box::new(tell)).play(&receiver))?;
        Ok(Self { commands, watchdog })
    }

    /// Sends a command. Once the play has ended, that does nothing.
    pub fn send(&self, command: PlayCommand) {
        let is_urgent = matches!(
            command,
            PlayCommand::Replace { .. }
                | PlayCommand::Set(_)
                | PlayCommand::Pause
                | PlayCommand::Restart
                | PlayCommand::Stop
        );
        let send = || drop(self.commands.send(command));
        if is_urgent { self.watchdog.alert(send) } else { send() }
    }
}
