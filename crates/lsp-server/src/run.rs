//! The `cgis.run` command: lowers the editor's text, has the worker run it, and keeps what comes back.

pub(crate) mod child;
pub(crate) mod inquiry;
pub(crate) mod play;
mod progress;
mod queue;
mod results;
pub(crate) mod tuning;
mod wire;
mod worker;

use std::ops::Not;
use std::sync::Arc;
use std::time::Duration;

use cgis_debug::{Inquiry, Question};
use cgis_driver::Backend;
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_ide::{Baseline, File, FileRange, Profile, TextRange};
use cgis_protocol::{Assignments, Notification, Ran, RunChoice};
use cgis_run::{COMMAND_LINE, Overrides, Repeat, Report, Request, RunOptions, Runnable};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::OwnedMutexGuard;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::notification::LogMessage;
use tower_lsp_server::ls_types::{Command, LogMessageParams, MessageType, ProgressToken, Uri};

use self::progress::Progress;
pub(crate) use self::queue::Queue;
pub(crate) use self::results::{LastRun, Results};
pub(crate) use self::worker::own_command;
pub use self::worker::set_own_command;
use crate::disk::{DataFiles, Disk};
use crate::server::{Server, State, pause_in_typing};
use crate::view::View;

/// The command's name.
pub(crate) const COMMAND: &str = "cgis.run";

/// A job, or the faults that keep it from starting.
type Prepared = std::result::Result<Job, Vec<Diagnostic>>;

/// The command's one argument.
#[derive(Serialize, Deserialize)]
pub(crate) struct Argument {
    uri: Uri,
    /// Without a name, the first run is meant.
    #[serde(flatten)]
    choice: RunChoice,
    /// Whether to look for faults.
    #[serde(default, skip_serializing_if = "Not::not")]
    checked: bool,
    /// Whether to count what each line does.
    #[serde(default, skip_serializing_if = "Not::not")]
    lines: bool,
    #[serde(skip)]
    task: Task,
}

/// What is to be done with a run, with all that this needs.
#[derive(Default)]
enum Task {
    #[default]
    Run,
    /// With the time that the search may take.
    Tuning(Duration),
    /// A trace or a capture.
    Inquiry(Box<(Inquiry, RunOptions)>),
    Play,
}

impl Argument {
    fn new(uri: Uri, run: Option<String>, task: Task) -> Self {
        Self { uri, choice: RunChoice { run, set: None }, checked: false, lines: false, task }
    }

    fn kind(&self) -> Kind {
        match &self.task {
            Task::Run => Kind::Run,
            Task::Tuning(_) => Kind::Tuning,
            Task::Inquiry(inquiry) => match inquiry.0.question {
                Question::Trace(_) => Kind::Trace,
                Question::Capture(_) => Kind::Capture,
            },
            Task::Play => Kind::Play,
        }
    }
}

/// What a job is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Run,
    Tuning,
    Trace,
    Capture,
    /// It is never queued, since a play has a process of its own.
    Play,
}

impl Kind {
    fn is_inquiry(self) -> bool {
        matches!(self, Self::Trace | Self::Capture)
    }

    /// The first word of its progress bar.
    fn verb(self) -> &'static str {
        match self {
            Self::Run => "Running",
            Self::Play => "Playing",
            Self::Tuning => "Tuning",
            Self::Trace => "Tracing",
            Self::Capture => "Capturing in",
        }
    }
}

/// The command that starts a run.
pub(crate) fn command(uri: &Uri, run: Option<&str>) -> Command {
    titled("Run and profile", Argument::new(uri.clone(), run.map(Into::into), Task::Run))
}

/// The commands that start a checked run and a counted one.
pub(crate) fn probing_commands(uri: &Uri, run: Option<&str>) -> [Command; 2] {
    let plain = || Argument::new(uri.clone(), run.map(Into::into), Task::Run);
    [
        titled("Run and check", Argument { checked: true, ..plain() }),
        titled("Run and count", Argument { lines: true, ..plain() }),
    ]
}

fn titled(title: &str, argument: Argument) -> Command {
    let title = argument.choice.run.as_ref().map_or(title.into(), |name| format!("{title} {name}"));
    Command::new(title, COMMAND.into(), Some(vec![json!(argument)]))
}

/// A run that is ready for the worker. It holds no snapshot.
struct Job {
    /// That of the program, even if a fragment has asked for it.
    uri: Uri,
    set: Assignments,
    runnable: Runnable,
    /// The encoded [`wire::WorkRequest`].
    request: Vec<u8>,
    options: RunOptions,
    kind: Kind,
    baseline: Baseline,
    /// Takes the place of `baseline` if the CPU runs the program.
    cpu_baseline: Baseline,
    data_files: DataFiles,
    program: String,
    /// The run's line, for faults that have no better place.
    head: FileRange,
    head_place: Place,
    /// Keeps later requests from being queued until this one is.
    turn: Option<OwnedMutexGuard<()>>,
}

impl Job {
    /// Whether an `earlier` job is of no more use once this one is asked for, unless the two are equal.
    fn replaces(&self, earlier: &Self) -> bool {
        let probes = |job: &Self| (job.options.checked, job.options.lines);
        match self.kind {
            _ if self.kind != earlier.kind => false,
            Kind::Trace => true,
            Kind::Capture => self.request == earlier.request,
            Kind::Run | Kind::Tuning | Kind::Play => {
                earlier.baseline.is_of(self.head.file, self.baseline.run()) && probes(self) == probes(earlier)
            }
        }
    }
}

impl Server {
    /// Carries out the command, and answers with the run's report.
    pub(crate) async fn run(&self, argument: Argument, token: Option<ProgressToken>) -> Result<Value> {
        Ok(self.report_of(argument, token).await?.to_json())
    }

    async fn report_of(&self, argument: Argument, token: Option<ProgressToken>) -> Result<Arc<Report>> {
        self.reload(self.disk.changed_files());
        let uri = argument.uri.clone();
        let by_slider = argument.choice.set.as_ref().is_some_and(|set| !set.is_empty());
        let report = match self.job(argument).await? {
            Ok(job) => {
                self.change(|state| state.recent.note(job.head.file, job.baseline.run()));
                self.queue.submit(self, job, token).await.ok_or_else(Error::request_cancelled)?
            }
            Err(diagnostics) => {
                let uri = self.read(move |view| program_uri(view, &uri)).await?;
                let report = Report { diagnostics, ..Report::default() };
                if !by_slider {
                    self.tell_of_failure(&report);
                }
                self.announce(&uri, &report);
                Arc::new(report)
            }
        };
        Ok(report)
    }

    /// The job that an argument asks for, or the faults that keep it from starting.
    async fn job(&self, argument: Argument) -> Result<Prepared> {
        let sets = argument.choice.set.iter().flatten().map(|(name, value)| format!("{name}={value}"));
        let lines = match (Overrides { sets: sets.collect(), ..Overrides::default() }).lines() {
            Ok(lines) => lines,
            Err(faults) => return Ok(Err(faults)),
        };
        let overrides = (!lines.is_empty()).then(|| {
            self.change(|State { host, overrides, .. }| {
                let file = *overrides.entry(argument.kind()).or_insert_with(|| host.db().scratch(COMMAND_LINE, ""));
                host.set_text(file, &lines);
                file
            })
        });
        let turn = match argument.kind() {
            Kind::Run | Kind::Tuning | Kind::Trace => Some(self.queue.wait_for_turn().await),
            // A capture replaces no other, and may have to wait for a run before it is queued.
            Kind::Capture | Kind::Play => None,
        };
        let disk = self.disk.clone();
        let read = move |view: &View| {
            // A newer `set` has taken the file.
            if overrides.is_some_and(|file| **file.text(view.analysis.db()) != *lines) {
                return Err(Error::request_cancelled());
            }
            let exists =
                |file: &File| view.documents.of_file(*file).is_some() || file.path(view.analysis.db()).exists();
            let file = view.file(&argument.uri).filter(exists);
            let file = file.ok_or_else(|| Error::invalid_params("that document is neither open nor on the disk"))?;
            Ok(prepare(view, &disk, file, &argument, overrides))
        };
        Ok(self.read(read).await??.map(|job| Job { turn, ..job }))
    }

    /// Keeps the outcome of a run, and has the editor show it. Returns the report without its data.
    fn finish(&self, job: &Job, mut report: Report, progress: &Progress) -> Arc<Report> {
        let data = std::mem::take(&mut report.data);
        let report = Arc::new(report);
        let had_printed = self.state().results.has_printed();
        let measured = self.change(|state| state.results.record(state.host.db(), job, &report, data));
        if let Some(measured) = &measured {
            progress.conclude(measured.fresh_total());
            // Such an editor would show no sign of the run.
            if !self.state().abilities.refreshes_hints {
                let message = format!("{}. Each call's time appears with your next edit.", measured.fresh_total());
                self.outbox.show(MessageType::INFO, message);
            }
        }
        self.log_printed(&report);
        let has_probed = job.options.is_probed() && report.completed();
        if measured.is_some() || has_probed || had_printed || !report.printed.is_empty() {
            self.refresh();
        }
        // A run without faults would leave no sign.
        if has_probed && report.checked {
            self.outbox.show(MessageType::INFO, format!("{}: {}.", job.program, report.outcome_of_checks()));
        }
        // A slider passes through values that fail, which is not worth a message.
        if job.set.is_empty() {
            self.tell_of_failure(&report);
        }
        self.announce(&job.uri, &report);
        report
    }

    /// Writes a run's printed lines to the editor's output.
    fn log_printed(&self, report: &Report) {
        if !report.printed.is_empty() {
            let lines = report.printed.iter().map(ToString::to_string).chain(report.lines_left_out());
            let message = format!("{} printed:\n{}", report.program, lines.collect::<Vec<_>>().join("\n"));
            self.outbox.notify::<LogMessage>(LogMessageParams { typ: MessageType::LOG, message });
        }
    }

    /// Says that a run has ended.
    fn announce(&self, uri: &Uri, report: &Report) {
        let ok = report.completed();
        let diagnostics =
            if ok { None } else { Some(report.diagnostics.iter().map(Diagnostic::to_protocol).collect()) };
        self.outbox.announce(Notification::Ran(Ran { uri: uri.as_str().into(), ok, playing: None, diagnostics }));
    }

    /// Editors do not show a command's answer, so a failure gets a message too.
    fn tell_of_failure(&self, report: &Report) {
        if let Some(fault) = report.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
            let Place { file, start, .. } = &fault.primary.place;
            let name = file.file_name().unwrap_or_default().display();
            self.outbox.show(MessageType::ERROR, format!("The run failed at {name}:{}: {}", start.line, fault.message));
        }
    }

    /// Has the editor ask again for lenses and hints.
    pub(crate) fn refresh(&self) {
        let abilities = self.state().abilities;
        let lenses = self.client.clone();
        let hints = self.client.clone();
        if abilities.refreshes_lenses {
            tokio::spawn(async move { lenses.code_lens_refresh().await });
        }
        if abilities.refreshes_hints {
            tokio::spawn(async move { hints.inlay_hint_refresh().await });
        }
    }
}

/// The URI of the program that the document at `uri` stands for.
fn program_uri(view: &View, uri: &Uri) -> Uri {
    let other = view.file(uri).and_then(|file| Some(view.program(file)).filter(|&program| program != file));
    other.and_then(|program| view.uri(program)).unwrap_or_else(|| uri.clone())
}

fn prepare(view: &View, disk: &Disk, file: File, argument: &Argument, overrides: Option<File>) -> Prepared {
    let db = view.analysis.db();
    let file = view.program(file);
    let owned = |errors: Vec<_>| errors.iter().map(|error| Diagnostic::from_checker(db, error)).collect::<Vec<_>>();
    let test = overrides.is_none() && argument.kind() == Kind::Run;
    let request = Request { run: argument.choice.run.clone(), options: overrides, test, ..Request::default() };
    let runnable = view.analysis.lower_request(file, &request).map_err(owned)?;
    let head = view.analysis.runs(file).into_iter().find(|head| head.name == runnable.run.name);
    let head = FileRange { file, range: head.map_or(TextRange::default(), |head| head.range) };
    let baseline = |profile| view.analysis.baseline(file, &runnable, profile);
    let (budget, inquiry, options) = match &argument.task {
        Task::Run | Task::Play => (None, None, view.settings.running()),
        Task::Tuning(budget) => (Some(*budget), None, view.settings.running()),
        Task::Inquiry(inquiry) => (None, Some(inquiry.0.clone()), inquiry.1.clone()),
    };
    let mut options = RunOptions { checked: argument.checked, lines: argument.lines, ..options };
    if options.is_probed() {
        options.backend = Backend::Cpu;
        options.device = None;
        options.explain = false;
        options.fuse = false;
    }
    if overrides.is_some() || options.is_probed() {
        options.repeat = Repeat::Once;
    }
    Ok(Job {
        uri: program_uri(view, &argument.uri),
        set: argument.choice.set.clone().unwrap_or_default(),
        program: runnable.program.name.to_string(),
        request: wire::encode(&wire::WorkRequest {
            runnable: runnable.clone(),
            options: options.clone(),
            budget,
            inquiry,
        }),
        options,
        kind: argument.kind(),
        baseline: baseline(Profile::Wgpu),
        cpu_baseline: baseline(Profile::Cpu),
        data_files: DataFiles::of(&runnable, disk),
        runnable: runnable.clone(),
        head,
        head_place: Place::in_file(db, head),
        turn: None,
    })
}

/// Follows the state for ever, and refreshes lenses and hints whenever a time turns stale, or fresh again.
pub(crate) async fn follow(server: Server) {
    let mut changes = server.changes();
    let mut shown = Vec::new();
    while changes.changed().await.is_ok() {
        if server.state().results.has_figures() {
            pause_in_typing(&mut changes).await;
            if let Ok(Some(stale)) = server.try_read(|view| view.results.stale_marks(view)).await
                && std::mem::replace(&mut shown, stale) != shown
            {
                server.refresh();
            }
        }
    }
}
