//! Jobs that put a question to one step of a run. They leave the results and the times as they are.

use std::sync::Arc;

use cgis_debug::{Answer, Inquiry, Question};
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_ide::{Baseline, File};
use cgis_protocol::{Assignments, RunChoice};
use serde::Deserialize;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{ProgressToken, Uri};

use super::play::ShownStep;
use super::queue::Notice;
use super::{Argument, Job, Task};
use crate::disk::DataFiles;
use crate::errors::not_open;
use crate::server::Server;
use crate::view::View;

/// The fields of an argument that say which step of which run is meant.
#[derive(Deserialize)]
pub(crate) struct StepChoice {
    pub(crate) uri: Uri,
    /// Without a name, the run that was started last is meant.
    #[serde(flatten)]
    choice: RunChoice,
    /// Without a number, the last.
    step: Option<u64>,
}

/// A [`StepChoice`] with its program and its run settled.
#[derive(Clone)]
pub(crate) struct ChosenStep {
    pub(crate) program: File,
    /// That of the program.
    pub(crate) uri: Uri,
    pub(crate) run: Option<String>,
    pub(crate) set: Assignments,
    pub(crate) step: Option<u64>,
}

/// A question that is ready for the worker.
pub(crate) struct Pending(Job);

/// What has come of a question. There is an answer, a fault, or both.
pub(crate) struct Reply {
    pub(crate) answer: Option<Arc<Answer>>,
    pub(crate) fault: Option<String>,
}

impl Server {
    /// The step that an argument means now.
    pub(crate) async fn choose_step(
        &self,
        StepChoice { uri, choice: RunChoice { run, set }, step }: StepChoice,
    ) -> Result<ChosenStep> {
        if step == Some(0) {
            return Err(Error::invalid_params("steps are counted from 1"));
        }
        self.reload(self.disk.changed_files());
        let settle = move |view: &View| {
            let program = view.program(view.file(&uri).ok_or_else(not_open)?);
            if view.analysis.runs(program).is_empty() {
                return Err(Error::invalid_params("that document is no program, and no known program imports it"));
            }
            let run = run.clone().or_else(|| view.current_run(program));
            let set = set.clone().unwrap_or_default();
            Ok(ChosenStep { program, uri: super::program_uri(view, &uri), run, set, step })
        };
        self.read(settle).await?
    }

    /// Lowers the program for a question, or says what is wrong with it.
    pub(crate) async fn pose(
        &self,
        chosen: &ChosenStep,
        question: Question,
    ) -> Result<std::result::Result<Pending, String>> {
        let mut argument = chosen.argument();
        let mut options = self.state().settings.running();
        if let Some(ShownStep { run, set, replay }) = self.shown_step(chosen.program).await {
            if replay.is_none() {
                return Ok(Err("the step on the screen cannot be done again; let the program play another".into()));
            }
            argument.choice = RunChoice { run, set: Some(set) };
            options.replay = replay;
        }
        argument.task = Task::Inquiry(Box::new((Inquiry { question, step: chosen.step }, options)));
        let prepared = self.job(argument).await?;
        Ok(prepared.map(Pending).map_err(|faults| first_error(&faults).expect("a job is refused for an error")))
    }

    /// Does the ordinary run of a chosen step, unless its program has results. Returns why that has failed, if it has.
    pub(crate) async fn ensure_results(&self, chosen: &ChosenStep) -> Result<Option<String>> {
        let plays = self.state().playing.as_ref().is_some_and(|playing| playing.program == chosen.program);
        if plays || self.state().results.last_run(chosen.program).is_some() {
            return Ok(None);
        }
        let report = self.report_of(chosen.argument(), None).await?;
        Ok(if report.completed() { None } else { first_error(&report.diagnostics) })
    }
}

impl ChosenStep {
    fn argument(&self) -> Argument {
        let mut argument = Argument::new(self.uri.clone(), self.run.clone(), Task::Run);
        argument.choice.set = Some(self.set.clone());
        argument
    }
}

impl Pending {
    /// The program as it was lowered.
    pub(crate) fn baseline(&self) -> Baseline {
        self.0.baseline.clone()
    }

    /// The data files as they were then.
    pub(crate) fn data_files(&self) -> DataFiles {
        self.0.data_files.clone()
    }

    /// Has the worker answer it, with a progress bar. Gives `None` if it is cancelled or replaced.
    pub(crate) async fn ask(self, server: &Server, token: Option<ProgressToken>) -> Option<Reply> {
        self.submit(server, Notice::Progress(token)).await
    }

    /// The same, with no sign in the editor.
    pub(crate) async fn ask_quietly(self, server: &Server) -> Option<Reply> {
        self.submit(server, Notice::None).await
    }

    async fn submit(self, server: &Server, notice: Notice) -> Option<Reply> {
        let ended = server.queue.enqueue(server, self.0, notice).await?;
        Some(Reply { answer: ended.answer, fault: first_error(&ended.report.diagnostics) })
    }
}

/// The first error, after its place.
pub(super) fn first_error(diagnostics: &[Diagnostic]) -> Option<String> {
    let error = diagnostics.iter().find(|diagnostic| diagnostic.is_error())?;
    let Place { file, start, .. } = &error.primary.place;
    Some(format!("{}:{}: {}", file.file_name().unwrap_or_default().display(), start.line, error.message))
}
