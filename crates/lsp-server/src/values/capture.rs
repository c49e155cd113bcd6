//! The `cgis.capture` command: records a value at every position, and keeps it beside the results.

use std::sync::Arc;

use cgis_debug::{Answer, Finding, Question, Subject, SubjectKind};
use cgis_ide::{File, FileRange, Profile, SubjectRole, TextRange};
use cgis_protocol::{self as protocol, Notification};
use cgis_run::RunData;
use serde::Deserialize;
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{MessageType, ProgressToken, Range, Uri};

use super::{Provenance, Values};
use crate::errors::{failure, not_open, panicked};
use crate::run::LastRun;
use crate::run::inquiry::{ChosenStep, Reply, StepChoice};
use crate::server::Server;
use crate::view::View;

/// The command's name.
pub(crate) const COMMAND: &str = "cgis.capture";

/// How many captures are kept, of all programs together.
const MAX_CAPTURES: usize = 4;

/// The most characters of an expression in the name of its stream.
const MAX_NAME_CHARS: usize = 60;

/// The command's one argument.
#[derive(Deserialize)]
pub(crate) struct CaptureArgument {
    #[serde(flatten)]
    step_choice: StepChoice,
    range: Range,
    /// Whether to open it as a picture, for an editor that has no panels.
    #[serde(default)]
    show: bool,
}

/// A value at every position.
pub(crate) struct Captured {
    chosen: ChosenStep,
    step: u64,
    provenance: Provenance,
    /// The id of the program's results when it was taken.
    results: Option<u64>,
    /// It has only streams.
    pub(crate) data: RunData,
}

impl Server {
    /// Carries out the command, and answers with the name of the stream.
    pub(crate) async fn capture(&self, argument: CaptureArgument, token: Option<ProgressToken>) -> Result<Value> {
        let CaptureArgument { step_choice, range, show } = argument;
        let document = step_choice.uri.clone();
        let chosen = self.choose_step(step_choice).await?;
        let located = chosen.clone();
        let (subject, provenance) = self.read(move |view| locate(view, &located, &document, range)).await??;
        let pending = self.pose(&chosen, Question::Capture(subject)).await?.map_err(failure)?;
        let provenance = Provenance { data_files: pending.data_files(), ..provenance };
        let located_in = provenance.clone();
        if !self.read(move |view| located_in.holds(view)).await? {
            return Err(Error::content_modified());
        }

        // A run that fails may still get as far as an earlier step.
        if let Some(fault) = self.ensure_results(&chosen).await?
            && chosen.step.is_none()
        {
            return Err(failure(fault));
        }
        let Reply { answer, fault } = pending.ask(self, token).await.ok_or_else(Error::request_cancelled)?;
        let (step, capture) = match answer.as_deref() {
            Some(Answer { step, finding: Finding::Capture(capture) }) => (*step, capture),
            Some(Answer { finding: Finding::Refusal(why), .. }) => return Err(failure(why.clone())),
            Some(Answer { finding: Finding::Trace(_), .. }) => unreachable!("nobody has asked for a trace"),
            None => return Err(failure(fault.expect("a job without an answer has failed"))),
        };

        let streams: Vec<String> = capture.streams.iter().map(|stream| stream.name.clone()).collect();
        let answer = protocol::Captured {
            uri: chosen.uri.as_str().into(),
            stream: streams[0].clone(),
            streams,
            remark: capture.remark.clone(),
        };
        let data = RunData { streams: capture.streams.clone(), ..RunData::default() };
        let results = self.state().results.last_run(chosen.program).map(|last| last.id);
        let captured = Arc::new(Captured { chosen, step, provenance, results, data });
        self.change(|state| state.values.keep_capture(captured.clone()));
        self.outbox.announce(Notification::Captured(answer.clone()));
        if show {
            self.show_capture(captured, capture.remark.clone()).await?;
        }
        Ok(protocol::to_json(&answer))
    }

    /// Opens the first stream of a capture as a picture, and says what its colours span.
    async fn show_capture(&self, captured: Arc<Captured>, remark: Option<String>) -> Result<()> {
        let draw = move || {
            let stream = &captured.data.streams[0];
            let png = captured.data.plane(Some(&stream.name), None, 0)?.whole_png(0)?;
            Ok::<_, String>((format!("{}.png", stream.name), png, stream.explanation()))
        };
        let drawn = tokio::task::spawn_blocking(draw).await.map_err(|error| panicked(&error.to_string()))?;
        let (name, png, explanation) = drawn.map_err(failure)?;
        self.outbox.show(MessageType::INFO, [explanation].into_iter().chain(remark).collect::<Vec<_>>().join(" "));
        self.show_file(name, png).await
    }
}

/// What a range of a document stands for in the chosen program, and the text for which that holds.
fn locate(view: &View, chosen: &ChosenStep, document: &Uri, range: Range) -> Result<(Subject, Provenance)> {
    let file = view.file(document).ok_or_else(not_open)?;
    let found = view.analysis.subjects(FileRange { file, range: view.text_range(file, range) });
    let Some(first) = found.first() else {
        return Err(Error::invalid_params("choose a variable or a whole expression in a kernel"));
    };
    let runnable = view.analysis.lower(chosen.program, chosen.run.as_deref(), Profile::Wgpu).map_err(|errors| {
        let first = errors.first().map(|error| format!(": {}", error.message)).unwrap_or_default();
        failure(format!("nothing can be captured while the program has an error{first}"))
    })?;
    let mut subjects = found.iter().map(|subject| convert(view, file, subject));
    let subject = subjects.find(|subject| subject.is_computed_in(&runnable.program)).ok_or_else(|| {
        let reasons = "it is a constant or a whole stream, or the program does not use this code";
        failure(format!("no kernel computes `{}` at its positions: {reasons}", first.text))
    })?;
    Ok((subject, Provenance::of(view, chosen.program)))
}

fn convert(view: &View, file: File, subject: &cgis_ide::Subject) -> Subject {
    let bytes = |range: TextRange| [range.start().into(), range.end().into()];
    let kind = match subject.role {
        SubjectRole::Read => SubjectKind::Expression(bytes(subject.range)),
        SubjectRole::Target(assignment) => SubjectKind::Target(bytes(assignment)),
        SubjectRole::Argument(call, number) => SubjectKind::Result(bytes(call), number),
        SubjectRole::Declared(end) => SubjectKind::Variable(subject.text.clone(), end.into()),
    };
    let text = super::hints::shortened(&subject.text, MAX_NAME_CHARS);
    let line = view.position(file, subject.range.start()).line + 1;
    Subject { text, file: file.path(view.analysis.db()).into(), line, kind }
}

impl Values {
    /// Keeps a capture, in the place of one with the same name, or else of the oldest.
    fn keep_capture(&mut self, new: Arc<Captured>) {
        let is_replaced =
            |old: &Captured| new.data.streams.iter().any(|stream| old.has(new.chosen.program, &stream.name));
        self.captures.retain(|old| !is_replaced(old));
        self.captures.push(new);
        self.captures.drain(..self.captures.len().saturating_sub(MAX_CAPTURES));
    }

    /// The capture that has a program's stream of that name.
    pub(crate) fn capture_with(&self, program: File, stream: &str) -> Option<&Arc<Captured>> {
        self.captures.iter().find(|captured| captured.has(program, stream))
    }

    /// The entries that a program's captures add to the `streams` of its results.
    pub(crate) fn captured_streams(&self, view: &View, last: &LastRun) -> Vec<protocol::Stream> {
        let mut entries = Vec::new();
        for captured in self.captures.iter().filter(|it| it.chosen.program == last.measured.file()) {
            let stale = !captured.provenance.holds(view) || captured.is_overtaken_by(last);
            for stream in &captured.data.streams {
                entries.push(protocol::Stream {
                    step: Some(captured.step),
                    stale: Some(stale),
                    ..stream.to_protocol()
                });
            }
        }
        entries
    }

    /// Drops a program's captures.
    pub(crate) fn forget_captures(&mut self, program: File) {
        self.captures.retain(|captured| captured.chosen.program != program);
    }
}

impl Captured {
    fn has(&self, program: File, stream: &str) -> bool {
        self.chosen.program == program && self.data.streams.iter().any(|known| known.name == stream)
    }

    /// Whether later results are of another run, other sliders or another step.
    fn is_overtaken_by(&self, LastRun { id, set, measured, .. }: &LastRun) -> bool {
        let chosen = &self.chosen;
        let report = &measured.report;
        let is_other_step = chosen.step.is_none() && u64::from(report.steps) != self.step;
        self.results != Some(*id)
            && (report.is_of_play || *set != chosen.set || report.run != chosen.run || is_other_step)
    }
}
