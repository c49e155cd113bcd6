//! The `cgis.tune` command: has the worker look for better schedules, and offers the winners as an edit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cgis_ide::{File, FileRange, TextRange};
use cgis_run::{DEFAULT_BUDGET, Report, TunedForall};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::notification::LogMessage;
use tower_lsp_server::ls_types::*;

use super::progress::Progress;
use super::{Argument, Job, Task};
use crate::server::Server;
use crate::view::View;

/// The command's name.
pub(crate) const COMMAND: &str = "cgis.tune";

/// The title of the code action, and of the button, that make the edit.
const WRITE: &str = "Write the tuned hints";

/// The command's one argument.
#[derive(Deserialize)]
pub(crate) struct TuneArgument {
    uri: Uri,
    /// Without a name, the first run.
    run: Option<String>,
    /// In seconds.
    budget: Option<f64>,
}

/// The command that tunes a program for one of its runs.
pub(crate) fn command(uri: &Uri, run: Option<&str>) -> Command {
    let title = run.map_or("Tune".into(), |name| format!("Tune {name}"));
    Command::new(title, COMMAND.into(), Some(vec![json!({"uri": uri, "run": run})]))
}

/// The action that writes the winners of a program's last tuning, as long as its text is as it was.
pub(crate) fn action(view: &View, file: File) -> Option<CodeAction> {
    Some(CodeAction { title: WRITE.into(), edit: Some(edit(view, file)?), ..CodeAction::default() })
}

fn edit(view: &View, file: File) -> Option<WorkspaceEdit> {
    let mut edits = Vec::new();
    for changed in &view.results.tuning(view, view.program(file))?.files {
        let file = view.analysis.db().known_file(&changed.path)?;
        for (range, text) in &changed.edits {
            let range = TextRange::new(range.start.into(), range.end.into());
            edits.push((FileRange { file, range }, text.clone()));
        }
    }
    if edits.is_empty() { None } else { view.workspace_edit(edits).ok() }
}

impl Server {
    /// Carries out the command, and answers with the outcome and its edit.
    pub(crate) async fn tune(&self, argument: TuneArgument, token: Option<ProgressToken>) -> Result<Value> {
        let TuneArgument { uri, run, budget } = argument;
        let budget = match budget.map(Duration::try_from_secs_f64) {
            None => DEFAULT_BUDGET,
            Some(Ok(budget)) if !budget.is_zero() => budget,
            Some(_) => return Err(Error::invalid_params("`budget` is a number of seconds above 0")),
        };
        self.reload(self.disk.changed_files());
        let argument = Argument::new(uri, run, Task::Tuning(budget));
        match self.job(argument).await? {
            Ok(job) => {
                let file = job.head.file;
                let report = self.queue.submit(self, job, token).await.ok_or_else(Error::request_cancelled)?;
                let mut answer = report.tuning_json();
                answer["edit"] = json!(self.tuned_edit(file).await?);
                Ok(answer)
            }
            Err(diagnostics) => {
                let report = Report { diagnostics, ..Report::default() };
                self.tell_of_failure(&report);
                Ok(report.tuning_json())
            }
        }
    }

    async fn tuned_edit(&self, file: File) -> Result<Option<WorkspaceEdit>> {
        self.catch_up();
        self.read(move |view| edit(view, file)).await
    }

    /// Keeps the outcome of a tuning, and tells the user of it.
    pub(super) fn finish_tuning(&self, job: &Job, report: Report, progress: &Progress) -> Arc<Report> {
        self.change(|state| state.results.keep_tuning(job, report.tuning.clone().unwrap_or_default()));
        self.tell_of_failure(&report);
        if let Some(tuning) = &report.tuning {
            let outcome = tuning.outcome(report.profile());
            let warnings = report.diagnostics.iter().map(|warning| warning.message.clone());
            let lines: Vec<String> = tuning.foralls.iter().map(log_line).chain(warnings).collect();
            let message = format!("Tuning {}: {outcome}.", job.program);
            let log = [message.clone()].into_iter().chain(lines).collect::<Vec<_>>().join("\n");
            self.outbox.notify::<LogMessage>(LogMessageParams { typ: MessageType::LOG, message: log });
            progress.conclude(outcome);
            if tuning.files.is_empty() {
                self.outbox.show(MessageType::INFO, message);
            } else {
                let gains = tuning.foralls.iter().filter_map(|forall| Some(gain(forall)? + "."));
                let message = [message].into_iter().chain(gains).collect::<Vec<_>>().join(" ");
                // Some editors handle no request while they wait for a command's answer.
                tokio::spawn(self.clone().offer(job.head.file, message));
            }
        }
        Arc::new(report)
    }

    /// Asks whether to write the winners, or else says how to.
    async fn offer(self, file: File, message: String) {
        if !self.state().abilities.offers_edits {
            return self.outbox.show(MessageType::INFO, format!("{message} Choose the code action “{WRITE}”."));
        }
        let button = MessageActionItem { title: WRITE.into(), properties: HashMap::new() };
        if let Ok(Some(_)) = self.client.show_message_request(MessageType::INFO, message, Some(vec![button])).await {
            match self.tuned_edit(file).await {
                // The editor tells the user of an edit that it cannot make.
                Ok(Some(edit)) => _ = self.client.apply_edit(edit).await,
                Ok(None) | Err(_) => {
                    let message = "The program has changed since it was tuned. The hints are in the server's log.";
                    self.outbox.show(MessageType::WARNING, message.into());
                }
            }
        }
    }
}

/// What a `forall`'s winner gains, if it has one.
fn gain(forall: &TunedForall) -> Option<String> {
    Some(format!("Line {} is {}", forall.at.line, forall.winner.as_ref()?))
}

fn log_line(forall: &TunedForall) -> String {
    let start = format!("{}, line {}", forall.name, forall.at);
    match &forall.winner {
        Some(winner) => format!("{start}: {winner}; {}", winner.schedule),
        None => format!("{start}: stays; {}", forall.schedule),
    }
}
