//! Lets jobs use the worker one at a time, so that none disturbs another's times.
//!
//! A job is a shared future that waits for the worker's lock. A request that equals one under way joins that future,
//! and a job ends once no request waits for it. A request that makes an earlier job useless, as after an edit, cancels
//! that. Cancelling a job that has started kills the worker, and a new one must open the device and compile again, so
//! such a job gets a short time in which it can still end by itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use cgis_debug::Answer;
use cgis_ide::File;
use cgis_protocol::{Notification, Running};
use cgis_run::Report;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, OwnedMutexGuard};
use tower_lsp_server::ls_types::{ProgressToken, Uri};

use super::progress::Progress;
use super::worker::{self, Worker};
use super::{Job, Kind};
use crate::server::Server;

/// How long a run may go on once its text has been changed and started again. A short one ends, and keeps the
/// worker warm.
const OVERTAKEN_GRACE: Duration = Duration::from_millis(500);

/// The same when a slider has moved. A new worker would first have to open the device and compile again.
const SLIDER_GRACE: Duration = Duration::from_secs(2);

/// Gives `None` if the run is cancelled.
type Outcome = BoxFuture<'static, Option<Ended>>;

/// What a job has come to.
#[derive(Clone)]
pub(super) struct Ended {
    pub(super) report: Arc<Report>,
    /// That of a trace or a capture.
    pub(super) answer: Option<Arc<Answer>>,
}

/// How the editor learns that a job is under way.
pub(super) enum Notice {
    /// By `$/cgis/running`, and by a progress bar, for which it may have given a token.
    Progress(Option<ProgressToken>),
    None,
}

/// The runs that are under way or waiting.
#[derive(Default)]
pub(crate) struct Queue {
    worker: tokio::sync::Mutex<Option<Worker>>,
    turns: Arc<tokio::sync::Mutex<()>>,
    entries: Mutex<Vec<Entry>>,
    tokens: AtomicU64,
    counts: RunCounts,
}

struct Entry {
    job: Arc<Job>,
    token: ProgressToken,
    cancel: Arc<Notify>,
    started: Arc<AtomicBool>,
    /// Weak, so that the run is dropped when no request waits for it any more.
    outcome: WeakShared<Outcome>,
}

impl Entry {
    /// Cancels it at once if it waits, and else after a moment.
    fn retire(&self) {
        if self.started.load(Ordering::Relaxed) { self.cancel_after(OVERTAKEN_GRACE) } else { self.cancel.notify_one() }
    }

    fn cancel_after(&self, grace: Duration) {
        let cancel = self.cancel.clone();
        tokio::spawn(tokio::time::sleep(grace).map(move |()| cancel.notify_one()));
    }
}

impl Queue {
    /// Waits until all earlier requests are queued. Jobs are prepared on other threads, and one that came to the queue late
    /// would take the place of a newer one.
    pub(super) async fn wait_for_turn(&self) -> OwnedMutexGuard<()> {
        self.turns.clone().lock_owned().await
    }

    /// The report of a job, unless it is cancelled.
    pub(super) async fn submit(&self, server: &Server, job: Job, token: Option<ProgressToken>) -> Option<Arc<Report>> {
        Some(self.enqueue(server, job, Notice::Progress(token)).await?.report)
    }

    /// Queues a job, or joins an equal one that is under way.
    pub(super) fn enqueue(&self, server: &Server, mut job: Job, notice: Notice) -> Shared<Outcome> {
        let _turn = job.turn.take();
        let mut entries = self.entries.lock();
        entries.retain(|entry| entry.outcome.upgrade().is_some());
        if let Some(newest) = entries.iter().rfind(|entry| job.replaces(&entry.job)) {
            let is_equal = newest.job.request == job.request && newest.job.data_files == job.data_files;
            if is_equal && let Some(outcome) = newest.outcome.upgrade() {
                return outcome;
            }
            if job.kind == Kind::Trace {
                newest.retire();
            } else if job.set.is_empty() {
                newest.cancel_after(OVERTAKEN_GRACE);
            } else if newest.started.load(Ordering::Relaxed) {
                newest.cancel_after(SLIDER_GRACE);
            } else {
                newest.cancel.notify_one();
            }
        }

        let own_token = || ProgressToken::String(format!("cgis/run/{}", self.tokens.fetch_add(1, Ordering::Relaxed)));
        let (token, progress, active) = match notice {
            Notice::Progress(token) => {
                let title = format!("{} {}", job.kind.verb(), job.program);
                let (token, progress) = match token {
                    Some(given) => (given.clone(), Progress::begin(server, given, title)),
                    None => {
                        let own = own_token();
                        (own.clone(), Progress::create(server, own, title))
                    }
                };
                (token, progress, Some(ActiveRun::new(server, job.head.file, job.uri.clone())))
            }
            Notice::None => {
                let token = own_token();
                (token.clone(), Progress::hidden(server, token), None)
            }
        };
        let job = Arc::new(job);
        let cancel = Arc::new(Notify::new());
        let started = Arc::new(AtomicBool::new(false));
        let run = carry_out(server.clone(), job.clone(), progress, cancel.clone(), started.clone());
        let outcome = run.inspect(move |_| drop(active)).boxed().shared();
        entries.extend(outcome.downgrade().map(|outcome| Entry { job, token, cancel, started, outcome }));
        outcome
    }

    /// Cancels the run that has this progress bar.
    pub(crate) fn cancel(&self, token: &ProgressToken) {
        self.cancel_if(|entry| entry.token == *token);
    }

    /// Cancels the traces that wait. One under way may still end, and keep the worker warm.
    pub(crate) fn cancel_traces(&self) {
        self.entries.lock().extract_if(.., |entry| entry.job.kind == Kind::Trace).for_each(|entry| entry.retire());
    }

    /// Cancels the runs of a program.
    pub(crate) fn cancel_runs_of(&self, file: File) {
        self.cancel_if(|entry| entry.job.head.file == file);
    }

    fn cancel_if(&self, wanted: impl Fn(&Entry) -> bool) {
        self.entries.lock().extract_if(.., |entry| wanted(entry)).for_each(|entry| entry.cancel.notify_one());
    }

    /// Cancels all runs, and ends the worker.
    pub(crate) fn stop(&self) {
        self.cancel_if(|_| true);
        if let Ok(mut idle) = self.worker.try_lock() {
            *idle = None;
        }
    }
}

async fn carry_out(
    server: Server,
    job: Arc<Job>,
    progress: Progress,
    cancel: Arc<Notify>,
    started: Arc<AtomicBool>,
) -> Option<Ended> {
    let run = async {
        if server.queue.worker.try_lock().is_err() {
            progress.report("waiting for another run".into());
        }
        let mut slot = server.queue.worker.lock().await;
        started.store(true, Ordering::Relaxed);
        if job.kind == Kind::Run {
            server.change(|state| state.results.clear_faults(job.head.file));
        }
        (worker::run(&mut slot, &job, &progress).await, slot)
    };
    let ended = tokio::select! {
        biased;
        () = cancel.notified() => None,
        ended = run => Some(ended),
    };
    server.queue.entries.lock().retain(|entry| !Arc::ptr_eq(&entry.job, &job));
    // The next job waits until this one's results are kept, which would otherwise replace its own.
    let ((report, answer), _slot) = ended?;
    let report = match job.kind {
        Kind::Run => server.finish(&job, report, &progress),
        Kind::Tuning => server.finish_tuning(&job, report, &progress),
        Kind::Trace | Kind::Capture | Kind::Play => Arc::new(report),
    };
    Some(Ended { report, answer: answer.map(Arc::new) })
}

/// How many runs each program has.
#[derive(Default)]
struct RunCounts(Mutex<FxHashMap<File, usize>>);

/// Counts as one run of a program, until it is dropped.
struct ActiveRun {
    server: Server,
    program: File,
    uri: Uri,
}

impl ActiveRun {
    fn new(server: &Server, program: File, uri: Uri) -> Self {
        let mut counts = server.queue.counts.0.lock();
        let count = counts.entry(program).or_default();
        *count += 1;
        if *count == 1 {
            server.outbox.announce(Notification::Running(Running { uri: uri.as_str().into(), running: true }));
        }
        Self { server: server.clone(), program, uri }
    }
}

impl Drop for ActiveRun {
    fn drop(&mut self) {
        let mut counts = self.server.queue.counts.0.lock();
        let count = counts.get_mut(&self.program).expect("this run has been counted");
        *count -= 1;
        if *count == 0 {
            counts.remove(&self.program);
            let uri = self.uri.as_str().into();
            self.server.outbox.announce(Notification::Running(Running { uri, running: false }));
        }
    }
}
