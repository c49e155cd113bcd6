//! The commands that play a program: `cgis.play`, `cgis.steer` and `cgis.frame`.
//!
//! A child process has the play, and its window if the editor draws no frames. The server hands it each text that
//! checks, and keeps what it tells.

pub(crate) mod child;
mod editing;
mod events;
mod process;

use std::sync::Arc;
use std::time::Duration;

use cgis_driver::diagnostic::Diagnostic;
use cgis_ide::File;
use cgis_protocol::{self as protocol, Assignments, RunChoice, Steer, SteerAction, to_json};
use cgis_run::play::{PlayCommand, PlayOptions, SPEEDS, Status, WINDOW_SIDE};
use cgis_run::{RunOptions, StepReplay};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{Command, Uri};

pub(crate) use self::process::Playing;
use self::process::Start;
use super::inquiry::first_error;
use super::{Argument, Task};
use crate::errors::{failure, not_open};
use crate::server::Server;
use crate::view::View;

/// The commands' names.
pub(crate) const COMMAND: &str = "cgis.play";
pub(crate) const STEER: &str = "cgis.steer";
pub(crate) const FRAME: &str = "cgis.frame";

/// The most pixels on a side of a frame for a panel.
const PANEL_SIDE: u32 = 1024;

/// How long `cgis.steer` waits for a step under way, before it answers with the state as it was.
const STEER_TIMEOUT: Duration = Duration::from_secs(1);

/// The argument of `cgis.play`.
#[derive(Deserialize)]
pub(crate) struct PlayArgument {
    uri: Uri,
    #[serde(flatten)]
    choice: RunChoice,
}

/// The argument of `cgis.steer`.
#[derive(Deserialize)]
pub(crate) struct Steering {
    uri: Uri,
    #[serde(flatten)]
    change: Steer,
}

/// The argument of `cgis.frame`.
#[derive(Deserialize)]
pub(crate) struct FrameArgument {
    uri: Uri,
    after: Option<u64>,
}

/// The step of a play that is on the screen, with all else that decides what it computes.
#[derive(Clone)]
pub(crate) struct ShownStep {
    pub(crate) run: Option<String>,
    pub(crate) set: Assignments,
    /// Absent if that step cannot be done again.
    pub(crate) replay: Option<StepReplay>,
}

/// The command that plays a run, or that stops it while it plays.
pub(crate) fn command(view: &View, program: File, uri: &Uri, run: Option<&str>) -> Command {
    let named = |verb: &str| run.map_or(verb.into(), |name| format!("{verb} {name}"));
    if view.playing.as_ref().is_some_and(|playing| playing.program == program && playing.run().as_deref() == run) {
        return Command::new(named("Stop playing"), crate::commands::STOP.into(), Some(vec![json!({"uri": uri})]));
    }
    Command::new(named("Play"), COMMAND.into(), Some(vec![json!({"uri": uri, "run": run})]))
}

impl Server {
    /// Starts to play, in the place of any other play, and answers with the state.
    pub(crate) async fn play(
        &self,
        PlayArgument { uri, choice: RunChoice { run, set } }: PlayArgument,
    ) -> Result<Value> {
        self.reload(self.disk.changed_files());
        let job = self.job(Argument::new(uri, run, Task::Play)).await?.map_err(|faults| {
            failure(format!("the program cannot play: {}", first_error(&faults).unwrap_or_default()))
        })?;
        // Another start can come between the end of the old play and this one.
        while let Some(old) = self.playing() {
            old.stop().await;
        }
        let has_window = !self.state().abilities.draws_frames;
        let start = Start {
            runnable: job.runnable.clone(),
            options: PlayOptions {
                run: RunOptions { explain: false, ..job.options.clone() },
                set: set.unwrap_or_default(),
                pause_after: None,
                max_side: if has_window { WINDOW_SIDE } else { PANEL_SIDE },
                retains_data: true,
            },
            window: has_window.then(|| job.head_place.file.clone()),
        };
        let is_open = self.state().documents.of_file(job.head.file).is_some();
        let (playing, process) = Playing::start(job, start, is_open)
            .map_err(|error| failure(format!("the process that plays programs cannot be started: {error}")))?;
        self.change(|state| {
            state.recent.note(playing.program, playing.run().as_deref());
            state.playing = Some(playing.clone());
        });
        self.tell_of_play(&playing);
        self.refresh();
        tokio::spawn(events::follow(self.clone(), playing.clone(), process));
        tokio::spawn(editing::follow(self.clone(), playing.clone()));
        playing.current_status(STEER_TIMEOUT).await;
        Ok(to_json(&state(&playing)))
    }

    /// Changes the play, and answers with its state.
    pub(crate) async fn steer(&self, Steering { uri, change }: Steering) -> Result<Value> {
        let playing = self.play_of(uri).await?.ok_or_else(|| failure("that program does not play"))?;
        commands(change)?.into_iter().for_each(|command| playing.send(command));
        playing.current_status(STEER_TIMEOUT).await;
        Ok(to_json(&state(&playing)))
    }

    /// Waits for a frame that the editor lacks.
    pub(crate) async fn frame(&self, FrameArgument { uri, after }: FrameArgument) -> Result<Value> {
        if !self.state().abilities.draws_frames {
            return Err(failure("frames go to a window, unless `initializationOptions` has `\"drawsFrames\": true`"));
        }
        let Some(playing) = self.play_of(uri).await? else { return Ok(Value::Null) };
        Ok(playing.frame_after(after).await.map_or(Value::Null, |frame| to_json(&*frame)))
    }

    /// Ends the play of a program, if it has one.
    pub(crate) async fn stop_playing(&self, program: File) {
        if let Some(playing) = self.playing().filter(|playing| playing.program == program) {
            playing.stop().await;
        }
    }

    /// The step on the screen, if the program plays or its results are from a play.
    pub(crate) async fn shown_step(&self, program: File) -> Option<ShownStep> {
        if let Some(playing) = self.playing().filter(|playing| playing.program == program) {
            return Some(playing.shown_step().await);
        }
        self.state().results.last_run(program)?.played.clone()
    }

    fn playing(&self) -> Option<Arc<Playing>> {
        self.state().playing.clone()
    }

    /// The play of the program that a document stands for.
    async fn play_of(&self, uri: Uri) -> Result<Option<Arc<Playing>>> {
        let Some(playing) = self.playing() else { return Ok(None) };
        if playing.uri == uri {
            return Ok(Some(playing));
        }
        let program = self.read(move |view| Some(view.program(view.file(&uri)?))).await?;
        if program.ok_or_else(not_open)? == playing.program { Ok(Some(playing)) } else { Ok(None) }
    }
}

/// What to tell the player for a change, if that is sound.
fn commands(change: Steer) -> Result<Vec<PlayCommand>> {
    if change.speed.is_some_and(|speed| !SPEEDS.contains(&speed)) {
        return Err(Error::invalid_params(format!("`speed` is from 1/{0} to {0}", SPEEDS.end())));
    }
    if change.pointer.is_some_and(|pointer| !pointer.iter().all(|part| part.is_finite())) {
        return Err(Error::invalid_params("`pointer` is two numbers from 0 to 1"));
    }
    if let Some(path) = change.record.as_ref().filter(|path| !path.is_absolute()) {
        return Err(Error::invalid_params(format!("`{}` is not an absolute path", path.display())));
    }
    let commands = [
        change.paused.map(|paused| if paused { PlayCommand::Pause } else { PlayCommand::Resume }),
        change.speed.map(PlayCommand::Speed),
        change.set.map(PlayCommand::Set),
        change.pointer.map(|pointer| PlayCommand::Pointer(pointer.map(|part| part.clamp(0.0, 1.0)))),
        change.pressed.map(PlayCommand::Press),
        change.record.map(PlayCommand::Record),
        change.action.map(|action| match action {
            SteerAction::Step => PlayCommand::Step,
            SteerAction::Restart => PlayCommand::Restart,
            SteerAction::FinishRecording => PlayCommand::FinishRecording,
        }),
    ];
    Ok(commands.into_iter().flatten().collect())
}

/// The state of a play, as the editor gets it.
fn state(playing: &Playing) -> protocol::Play {
    let Status { paused, speed, step, set, driven, takes_pointer, recording, outdated, diagnostics, .. } =
        playing.status();
    protocol::Play {
        uri: playing.uri.as_str().into(),
        run: playing.run(),
        playing: !playing.has_ended(),
        paused,
        speed,
        step,
        set,
        driven,
        takes_pointer,
        recording: recording.map(|path| path.display().to_string()),
        outdated,
        diagnostics: diagnostics.iter().map(Diagnostic::to_protocol).collect(),
    }
}
