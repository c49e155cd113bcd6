//! The `cgis.trace` command: has the worker follow one element, and again after each edit.
//!
//! The user can type while the worker runs, so each run is a numbered *attempt*, which notes the texts, data files and
//! device that it started from. Its values are shown only while that [`Provenance`] still holds, and never replace
//! those of a later attempt. A command retries until an attempt ends undisturbed. After that, [`follow`] starts a new
//! one whenever typing pauses with a program other than the last attempt's.

use std::sync::Arc;
use std::time::Duration;

use cgis_debug::{Answer, Element, Finding, Question};
use cgis_ide::{File, FileRange};
use cgis_protocol::{Notification, Trace, to_json};
use serde::Deserialize;
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{MessageType, ProgressToken, Uri};

use super::hints::{Annotations, ValueHint, annotate};
use super::{Provenance, Values};
use crate::errors::failure;
use crate::run::inquiry::{ChosenStep, Reply, StepChoice};
use crate::server::{Server, pause_in_typing};
use crate::view::View;

/// The command's name.
pub(crate) const COMMAND: &str = "cgis.trace";

/// What `element` is for the middle one.
pub(super) const MIDDLE: &str = "middle";

/// The most numbers in a position.
pub(super) const MAX_AXES: usize = 3;

/// How long other documents keep their old values after an edit, in the hope of new ones.
const REFRESH_DELAY: Duration = Duration::from_millis(200);

/// How long a request for hints waits for new values, if the editor cannot be told to ask again.
const HINT_TIMEOUT: Duration = Duration::from_secs(2);

/// The command's one argument.
#[derive(Deserialize)]
pub(crate) struct TraceArgument {
    #[serde(flatten)]
    step_choice: StepChoice,
    element: Value,
}

/// The trace that is in force.
#[derive(Clone)]
pub(super) struct Tracing {
    request: Arc<TraceRequest>,
    /// How often it has been started, and on what the last time.
    attempts: u64,
    attempted: Option<Arc<Provenance>>,
    /// Whether an edit has made the last attempt useless, even if that edit is undone.
    is_void: bool,
    shown: Option<Arc<Shown>>,
}

/// What the user has asked for.
struct TraceRequest {
    chosen: ChosenStep,
    element: Element,
}

/// What an attempt has come to.
struct Shown {
    attempt: u64,
    provenance: Arc<Provenance>,
    annotations: Annotations,
    /// As `$/cgis/traced` brings it.
    state: Trace,
    /// Whether its `message` says that the run has no such element or step.
    is_refused: bool,
}

/// Who has started an attempt.
enum Cause {
    Command(Option<ProgressToken>),
    Change,
}

impl Server {
    /// Carries out the command, and answers once the hints are ready.
    pub(crate) async fn trace(&self, argument: TraceArgument, token: Option<ProgressToken>) -> Result<Value> {
        let Some(element) = element(&argument.element)? else {
            return Ok(to_json(&self.end_trace().unwrap_or_else(|| ended(&argument.step_choice.uri))));
        };
        let request = Arc::new(TraceRequest { chosen: self.choose_step(argument.step_choice).await?, element });
        if self.traced_program().is_some_and(|program| program != request.chosen.program) {
            self.end_trace();
        }
        let tracing = Tracing { request: request.clone(), attempts: 0, attempted: None, is_void: false, shown: None };
        self.change(|state| state.values.tracing = Some(tracing));
        let mut cause = Cause::Command(token);
        let shown = loop {
            match self.attempt(&request, std::mem::replace(&mut cause, Cause::Command(None))).await? {
                Some(shown) => break shown,
                None if self.tracing_of(&request).is_none() => return Err(Error::request_cancelled()),
                None => {}
            }
        };
        let abilities = self.state().abilities;
        match &shown.state.message {
            Some(why) if shown.is_refused => {
                self.end_trace();
                return Err(failure(why.clone()));
            }
            Some(why) if !abilities.draws_frames => self.outbox.show(MessageType::WARNING, why.clone()),
            None if !abilities.refreshes_hints => {
                self.outbox.show(MessageType::INFO, "The values appear with your next edit.".into());
            }
            Some(_) | None => {}
        }
        Ok(to_json(&shown.state))
    }

    /// Does the trace again, if there is one, and returns when its hints are ready. A later call replaces this one if
    /// that takes more than a moment.
    pub(crate) async fn retrace(&self) {
        let Some(request) = self.state().values.tracing.as_ref().map(|tracing| tracing.request.clone()) else { return };
        if let Err(error) = self.attempt(&request, Cause::Change).await {
            tracing::warn!("cannot trace again: {error}");
        }
    }

    /// The program that is being traced.
    pub(crate) fn traced_program(&self) -> Option<File> {
        self.state().values.tracing.as_ref().map(|tracing| tracing.request.chosen.program)
    }

    /// Ends the trace, if there is one, and returns what the editor is told of that.
    pub(crate) fn end_trace(&self) -> Option<Trace> {
        let state = ended(&self.change(|state| state.values.tracing.take())?.request.chosen.uri);
        self.queue.cancel_traces();
        self.outbox.announce(Notification::Traced(state.clone()));
        self.refresh();
        Some(state)
    }

    /// Waits a little for the values of the present text. Fails if the document at `uri` is edited meanwhile.
    pub(crate) async fn await_values(&self, uri: &Uri) -> Result<()> {
        if self.state().abilities.refreshes_hints || self.traced_program().is_none() {
            return Ok(());
        }
        let version = || self.state().documents.get(uri).map(|document| document.version);
        let asked = version();
        let mut changes = self.changes();
        let is_ready = |view: &View| view.values.tracing.is_none() || view.values.shown(view).is_some();
        let ready = async {
            while version() == asked && self.try_read(is_ready).await != Ok(Some(true)) {
                _ = changes.changed().await;
            }
        };
        _ = tokio::time::timeout(HINT_TIMEOUT, ready).await;
        if version() == asked { Ok(()) } else { Err(Error::content_modified()) }
    }

    fn tracing_of(&self, request: &Arc<TraceRequest>) -> Option<Tracing> {
        self.state().values.tracing.clone().filter(|tracing| Arc::ptr_eq(&tracing.request, request))
    }

    /// Changes the trace, unless another has taken its place.
    fn change_tracing<T>(&self, request: &Arc<TraceRequest>, change: impl FnOnce(&mut Tracing) -> T) -> Option<T> {
        self.change(|state| state.values.tracing.as_mut().filter(|it| Arc::ptr_eq(&it.request, request)).map(change))
    }

    /// Traces the text as it is now. Gives `None` if an edit, a later attempt or another trace has made that useless.
    async fn attempt(&self, request: &Arc<TraceRequest>, cause: Cause) -> Result<Option<Arc<Shown>>> {
        let program = request.chosen.program;
        let mut provenance = self.read(move |view| Provenance::of(view, program)).await?;
        let posed = self.pose(&request.chosen, Question::Trace(request.element.clone())).await?;
        let lowered = posed.as_ref().ok().map(|pending| pending.baseline());
        provenance.data_files = posed.as_ref().map(|pending| pending.data_files()).unwrap_or_default();
        let provenance = Arc::new(provenance);
        let begin = |tracing: &mut Tracing| {
            tracing.attempts += 1;
            tracing.attempted = Some(provenance.clone());
            tracing.is_void = false;
            tracing.attempts
        };
        let Some(attempt) = self.change_tracing(request, begin) else { return Ok(None) };

        let reply = match (posed, cause) {
            (Ok(pending), Cause::Command(token)) => pending.ask(self, token).await,
            (Ok(pending), Cause::Change) => pending.ask_quietly(self).await,
            (Err(fault), _) => Some(Reply { answer: None, fault: Some(fault) }),
        };
        let is_latest = self.tracing_of(request).is_some_and(|tracing| tracing.attempts == attempt);
        let stopped = || is_latest.then(|| Reply { answer: None, fault: Some("the trace was stopped".into()) });
        let Some(reply) = reply.or_else(stopped) else { return Ok(None) };

        let asked = request.clone();
        let present = move |view: &View| {
            let holds = provenance.holds(view) && lowered.as_ref().is_none_or(|it| it.is_untouched(view.analysis.db()));
            holds.then(|| Arc::new(Shown::new(view, &asked, attempt, provenance.clone(), &reply)))
        };
        let Some(shown) = self.read(present).await? else {
            self.change_tracing(request, |tracing| tracing.is_void |= tracing.attempts == attempt);
            return Ok(None);
        };
        let keep = |tracing: &mut Tracing| {
            if tracing.shown.as_ref().is_none_or(|old| old.attempt < attempt) {
                tracing.shown = Some(shown.clone());
                self.outbox.announce(Notification::Traced(shown.state.clone()));
            }
        };
        let kept = self.change_tracing(request, keep);
        self.refresh();
        Ok(kept.map(|()| shown))
    }
}

impl Shown {
    fn new(
        view: &View,
        TraceRequest { chosen, element }: &TraceRequest,
        attempt: u64,
        provenance: Arc<Provenance>,
        reply: &Reply,
    ) -> Self {
        let position = match element {
            Element::At(position) => position.clone(),
            Element::Middle => Vec::new(),
        };
        let mut state = Trace { element: Some(position), step: chosen.step, ..ended(&chosen.uri) };
        let mut annotations = Annotations::default();
        let mut is_refused = false;
        state.message = reply.fault.as_ref().map(|fault| format!("There are no values: {fault}"));
        match reply.answer.as_deref() {
            Some(Answer { step, finding: Finding::Trace(trace) }) => {
                state.element = Some(trace.element.clone());
                state.step = Some(*step);
                annotations = annotate(view, chosen.program, trace, *step);
                state.message =
                    reply.fault.as_ref().map(|fault| format!("The values end where the run failed: {fault}"));
            }
            Some(Answer { finding: Finding::Refusal(why), .. }) => {
                state.message = Some(format!("There are no values: {why}"));
                is_refused = true;
            }
            Some(Answer { finding: Finding::Capture(_), .. }) => unreachable!("nobody has asked for a capture"),
            None => {}
        }
        state.skipped = annotations.skipped.iter().filter_map(|&place| view.protocol_location(place)).collect();
        Self { attempt, provenance, annotations, state, is_refused }
    }
}

impl Values {
    /// The values of the trace, as long as the program is as it was.
    pub(crate) fn hints(&self, view: &View) -> &[ValueHint] {
        self.shown(view).map_or(&[], |shown| &shown.annotations.hints)
    }

    /// The same for the code that the element has skipped.
    pub(crate) fn skipped(&self, view: &View) -> &[FileRange] {
        self.shown(view).map_or(&[], |shown| &shown.annotations.skipped)
    }

    fn shown(&self, view: &View) -> Option<&Shown> {
        self.tracing.as_ref()?.shown.as_deref().filter(|shown| shown.provenance.holds(view))
    }

    /// Whether the program has changed since the trace was last started.
    fn is_outdated(&self, view: &View) -> bool {
        let Some(Tracing { attempted: Some(provenance), is_void, .. }) = &self.tracing else { return false };
        *is_void || !provenance.holds(view)
    }
}

/// The element that an argument names, or `None` for the end of the trace.
fn element(given: &Value) -> Result<Option<Element>> {
    match Option::<Vec<u32>>::deserialize(given) {
        Ok(None) => Ok(None),
        Ok(Some(position)) if (1..=MAX_AXES).contains(&position.len()) => Ok(Some(Element::At(position))),
        Err(_) if given == MIDDLE => Ok(Some(Element::Middle)),
        Ok(Some(_)) | Err(_) => {
            Err(Error::invalid_params("`element` is one to three whole numbers from 0, such as [3, 0], or null"))
        }
    }
}

/// What the editor is told once a trace has ended.
fn ended(uri: &Uri) -> Trace {
    Trace { uri: uri.as_str().into(), element: None, step: None, skipped: Vec::new(), message: None }
}

/// Follows the state for ever, and traces again once typing pauses.
pub(crate) async fn follow(server: Server) {
    let mut changes = server.changes();
    while changes.changed().await.is_ok() {
        if server.traced_program().is_none() {
            continue;
        }
        pause_in_typing(&mut changes).await;
        if server.try_read(|view| view.values.is_outdated(view)).await == Ok(Some(true)) {
            let server = server.clone();
            tokio::spawn(async move {
                let mut retrace = std::pin::pin!(server.retrace());
                if tokio::time::timeout(REFRESH_DELAY, &mut retrace).await.is_err() {
                    server.refresh();
                    retrace.await;
                }
            });
        }
    }
}
