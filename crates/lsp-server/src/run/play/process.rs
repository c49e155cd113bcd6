//! The server's end of the process that plays.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_ide::{File, Runnable};
use cgis_protocol::Frame;
use cgis_run::StepReplay;
use cgis_run::play::{Event, PlayCommand, PlayOptions, Status};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Child;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tower_lsp_server::ls_types::Uri;

use super::ShownStep;
use crate::run::{Job, wire, worker};

/// How many of the latest programs are remembered, beside the one of the last summary.
const MAX_VERSIONS: usize = 8;

/// An editor that has asked for a frame within so long is watching.
const ATTENTION: Duration = Duration::from_millis(200);

/// The first message to the process. All later ones are [`PlayCommand`]s.
#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) runnable: Runnable,
    pub(super) options: PlayOptions,
    /// The program's file, if the process is to open a window.
    pub(super) window: Option<PathBuf>,
}

/// From the process.
#[derive(Serialize, Deserialize)]
pub(super) enum PlayerMessage {
    /// Any event but a frame.
    Event(Box<Event>),
    /// The server gives it its `id`.
    Frame(Frame),
    /// The user has chosen this element in the window.
    Picked([u32; 2]),
}

/// The child, and what it says.
pub(super) struct Process {
    pub(super) child: Child,
    pub(super) messages: mpsc::UnboundedReceiver<PlayerMessage>,
}

/// A program that plays.
pub(crate) struct Playing {
    pub(crate) program: File,
    pub(super) uri: Uri,
    /// Whether the editor had the program open at the start.
    pub(super) was_open: bool,
    commands: mpsc::UnboundedSender<Vec<u8>>,
    /// Is notified once the process has been told to stop.
    pub(super) stopping: Notify,
    ended: watch::Sender<bool>,
    frame: watch::Sender<Option<Arc<Frame>>>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    status: Status,
    /// The programs that have been sent, each after its version, the latest last.
    jobs: VecDeque<(u64, Arc<Job>)>,
    /// When the editor last asked for a frame, and whether the process has been asked for the next.
    watched: Option<Instant>,
    is_frame_requested: bool,
    /// Who waits for the answers to [`PlayCommand::Status`], in order, and for the next replay.
    status_waiters: VecDeque<oneshot::Sender<()>>,
    replay_waiters: Vec<oneshot::Sender<Option<StepReplay>>>,
}

impl Playing {
    /// Starts the process. It ends by itself when its input does, after saving a recording.
    pub(super) fn start(job: Job, start: Start, was_open: bool) -> io::Result<(Arc<Self>, Process)> {
        let (child, mut input, messages) = worker::spawn(worker::own_command()?.arg("player"))?;
        let (commands, mut queued) = mpsc::unbounded_channel::<Vec<u8>>();
        let _ = commands.send(wire::encode(&start));
        tokio::spawn(async move {
            while let Some(command) = queued.recv().await
                && input.write_all(&command).await.is_ok()
                && input.flush().await.is_ok()
            {}
        });
        let program = job.head.file;
        let uri = job.uri.clone();
        let status = Status { speed: 1.0, set: start.options.set, ..Status::default() };
        let known = Mutex::new(Known { status, jobs: [(0, Arc::new(job))].into(), ..Known::default() });
        let ended = watch::Sender::new(false);
        let frame = watch::Sender::new(None);
        let playing = Self { program, uri, was_open, commands, stopping: Notify::new(), ended, frame, known };
        Ok((Arc::new(playing), Process { child, messages }))
    }

    /// Sends a command. After the end, that does nothing.
    pub(super) fn send(&self, command: PlayCommand) {
        let _ = self.commands.send(wire::encode(&command));
    }

    /// Has the play end soon.
    pub(crate) fn abandon(&self) {
        self.send(PlayCommand::Stop);
        self.stopping.notify_one();
    }

    /// Ends the play, and waits for that.
    pub(crate) async fn stop(&self) {
        self.abandon();
        self.end().await;
    }

    /// Waits until it has ended.
    pub(super) async fn end(&self) {
        let _ = self.ended.subscribe().wait_for(|&has_ended| has_ended).await;
    }

    pub(super) fn has_ended(&self) -> bool {
        *self.ended.borrow()
    }

    pub(super) fn note_end(&self) {
        self.ended.send_replace(true);
    }

    /// The name of the run that plays.
    pub(super) fn run(&self) -> Option<String> {
        self.latest_job().baseline.run().map(Into::into)
    }

    pub(super) fn latest_job(&self) -> Arc<Job> {
        self.known.lock().jobs.back().expect("a play has a program").1.clone()
    }

    /// Hands over another program.
    pub(super) fn replace(&self, job: Job) {
        let mut known = self.known.lock();
        let version = known.jobs.back().map_or(0, |(version, _)| version + 1);
        self.send(PlayCommand::Replace { runnable: job.runnable.clone().into(), version });
        known.jobs.push_back((version, Arc::new(job)));
        if known.jobs.len() > MAX_VERSIONS + 1 {
            known.jobs.remove(1);
        }
        // The frame that waits for the editor is of the old program, so a newer one should take its place.
        if known.watched.is_some_and(|watched| watched.elapsed() < ATTENTION) {
            self.request_frame(&mut known);
        }
    }

    /// The program that a summary is of. Earlier ones are forgotten.
    pub(super) fn job_of(&self, version: u64) -> Option<Arc<Job>> {
        let jobs = &mut self.known.lock().jobs;
        let at = jobs.iter().position(|(known, _)| *known == version)?;
        jobs.drain(..at);
        Some(jobs[0].1.clone())
    }

    /// The status as it was last told.
    pub(super) fn status(&self) -> Status {
        self.known.lock().status.clone()
    }

    /// Notes a status, and returns the one before.
    pub(super) fn note_status(&self, status: Status) -> Status {
        std::mem::replace(&mut self.known.lock().status, status)
    }

    /// Waits, for at most so long, until the status shows all commands so far.
    pub(super) async fn current_status(&self, timeout: Duration) {
        let (waiter, answered) = oneshot::channel();
        self.known.lock().status_waiters.push_back(waiter);
        self.send(PlayCommand::Status);
        tokio::select! {
            _ = tokio::time::timeout(timeout, answered) => {}
            () = self.end() => {}
        }
    }

    pub(super) fn note_answer(&self, step: u64) {
        let mut known = self.known.lock();
        known.status.step = step;
        known.status_waiters.pop_front();
    }

    /// The step on the screen.
    pub(super) async fn shown_step(&self) -> ShownStep {
        let (waiter, answered) = oneshot::channel();
        self.known.lock().replay_waiters.push(waiter);
        self.send(PlayCommand::Replay);
        let replay = tokio::select! {
            replay = answered => replay.ok().flatten(),
            () = self.end() => None,
        };
        ShownStep { run: self.run(), set: self.status().set, replay }
    }

    pub(super) fn note_replay(&self, replay: &Option<StepReplay>) {
        self.known.lock().replay_waiters.drain(..).for_each(|waiter| _ = waiter.send(replay.clone()));
    }

    /// Waits for a frame with a higher id, unless the play ends first. The next one is made while this one travels.
    pub(super) async fn frame_after(&self, id: Option<u64>) -> Option<Arc<Frame>> {
        let is_new = |frame: &Option<Arc<Frame>>| frame.as_ref().is_some_and(|frame| Some(frame.id) > id);
        let mut frames = self.frame.subscribe();
        if !is_new(&frames.borrow()) {
            self.note_watching();
        }
        let frame = tokio::select! {
            biased;
            () = self.end() => None,
            frame = frames.wait_for(is_new) => frame.ok()?.clone(),
        };
        self.note_watching();
        frame
    }

    pub(super) fn note_frame(&self, frame: Frame) {
        self.known.lock().is_frame_requested = false;
        self.frame.send_replace(Some(Arc::new(frame)));
    }

    fn note_watching(&self) {
        let mut known = self.known.lock();
        known.watched = Some(Instant::now());
        self.request_frame(&mut known);
    }

    fn request_frame(&self, known: &mut Known) {
        if !std::mem::replace(&mut known.is_frame_requested, true) {
            self.send(PlayCommand::Frame);
        }
    }
}
