//! Takes what the playing process tells, and passes it on to the editor.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cgis_driver::diagnostic::Diagnostic;
use cgis_ide::Code;
use cgis_protocol::{Frame, Notification, Ran};
use cgis_run::Report;
use cgis_run::play::{Event, Status};
use serde_json::json;
use tokio::sync::Notify;
use tower_lsp_server::ls_types::MessageType;

use super::process::{PlayerMessage, Process};
use super::{Playing, ShownStep, state};
use crate::run::inquiry::first_error;
use crate::server::Server;

/// How long a process may take to stop, before it is killed.
const STOPPING_TIME: Duration = Duration::from_secs(5);

/// The id of the next frame. Ids grow from one play to the next, so a request from the last one cannot wait in vain.
static NEXT_FRAME: AtomicU64 = AtomicU64::new(1);

/// Follows a play to its end.
pub(super) async fn follow(server: Server, playing: Arc<Playing>, mut process: Process) {
    let stepped = Notify::new();
    let overdue = async {
        playing.stopping.notified().await;
        tokio::time::sleep(STOPPING_TIME).await;
    };
    let diagnostics = tokio::select! {
        diagnostics = take_messages(&server, &playing, &mut process, &stepped) => diagnostics,
        () = keep_tracing(&server, &playing, &stepped) => unreachable!("tracing does not end"),
        () = overdue => Vec::new(),
    };
    let _ = process.child.kill().await;
    server.change(|state| state.playing = None);
    playing.note_end();
    let status = Status { diagnostics, recording: None, ..playing.status() };
    server.take_status(&playing, status);
    server.refresh();
    if server.traced_program() == Some(playing.program) {
        server.retrace().await;
    }
}

/// Returns why the play has ended, if that was no wish of the user's.
async fn take_messages(server: &Server, playing: &Playing, process: &mut Process, stepped: &Notify) -> Vec<Diagnostic> {
    while let Some(message) = process.messages.recv().await {
        match message {
            PlayerMessage::Frame(frame) => {
                playing.note_frame(Frame { id: NEXT_FRAME.fetch_add(1, Ordering::Relaxed), ..frame });
            }
            PlayerMessage::Picked(element) => server.trace_for_window(playing, element),
            PlayerMessage::Event(event) => match *event {
                Event::Status(status) => server.take_status(playing, status),
                Event::Answer { step } => playing.note_answer(step),
                Event::Summary { report, version } => {
                    server.take_summary(playing, *report, version);
                    stepped.notify_one();
                }
                Event::Replay(replay) => {
                    playing.note_replay(&replay);
                    let step = ShownStep { run: playing.run(), set: playing.status().set, replay };
                    server.change(|state| state.results.note_shown_step(playing.program, step));
                }
                Event::Recorded(Ok(path)) => server.outbox.show(MessageType::INFO, format!("Saved {}", path.display())),
                Event::Recorded(Err(fault)) => server.outbox.show(MessageType::ERROR, fault.message),
                Event::Ended { steps, diagnostics, .. } => {
                    playing.note_answer(steps);
                    return diagnostics;
                }
                Event::Frame(_) | Event::Printed(_) => unreachable!("the process keeps these to itself"),
            },
        }
    }
    let message = "the process that played the program ended unexpectedly";
    let fault = Diagnostic::error(Code::Device, playing.latest_job().head_place.clone(), message);
    vec![fault.help("the driver may have crashed or run out of memory; the next play starts afresh")]
}

/// Traces again after each summary, one trace at a time.
async fn keep_tracing(server: &Server, playing: &Playing, stepped: &Notify) {
    loop {
        stepped.notified().await;
        if server.traced_program() == Some(playing.program) {
            server.retrace().await;
        }
    }
}

impl Server {
    /// Tells the editor the state of a play.
    pub(super) fn tell_of_play(&self, playing: &Playing) {
        self.outbox.announce(Notification::Play(state(playing)));
    }

    fn take_status(&self, playing: &Playing, status: Status) {
        let before = playing.note_status(status.clone());
        self.tell_of_play(playing);
        if (&before.diagnostics, &before.warnings) != (&status.diagnostics, &status.warnings) {
            let job = playing.latest_job();
            let all = [&status.warnings[..], &status.diagnostics].concat();
            self.change(|state| state.results.keep_faults_of_play(state.host.db(), &job, &all));
        }
        // While it plays, the window or the panel says what is wrong.
        if playing.has_ended()
            && let Some(error) = first_error(&status.diagnostics)
        {
            self.outbox.show(MessageType::ERROR, format!("The play has ended at {error}"));
        }
    }

    fn take_summary(&self, playing: &Playing, mut report: Report, version: u64) {
        let Some(job) = playing.job_of(version) else { return };
        // A document that has been closed keeps no results.
        if playing.was_open && self.state().documents.of_file(playing.program).is_none() {
            return;
        }
        let data = std::mem::take(&mut report.data);
        let set = playing.status().set;
        if self.change(|state| state.results.keep_play(&job, set, Arc::new(report), data)) {
            self.refresh();
        }
        let ran = Ran { uri: playing.uri.as_str().into(), ok: true, playing: Some(true), diagnostics: None };
        self.outbox.announce(Notification::Ran(ran));
    }

    fn trace_for_window(&self, playing: &Playing, element: [u32; 2]) {
        let argument = serde_json::from_value(json!({"uri": playing.uri, "element": element}));
        let server = self.clone();
        let argument = argument.expect("this is an argument of a trace");
        tokio::spawn(async move {
            if let Err(error) = server.trace(argument, None).await {
                server.outbox.show(MessageType::WARNING, error.message.into_owned());
            }
        });
    }
}
