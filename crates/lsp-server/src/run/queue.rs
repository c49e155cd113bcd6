//! Lets runs use the worker one at a time, so that none disturbs another's times.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use cgis_ide::File;
use cgis_run::Report;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tower_lsp_server::ls_types::ProgressToken;

use super::Job;
use super::progress::Progress;
use super::running::{Counted, RunCounts};
use super::worker::{self, Worker};
use crate::server::Server;

/// How long a run may go on once its text has been changed and started again. A short one ends, and keeps the worker warm.
const OVERTAKEN_GRACE: Duration = Duration::from_millis(500);

/// The same when a slider has moved. A new worker would first have to open the device and compile again.
const SLIDER_GRACE: Duration = Duration::from_secs(2);

/// Gives `None` if the run is cancelled.
type Outcome = BoxFuture<'static, Option<Arc<Report>>>;

/// The runs that are under way or waiting.
#[derive(Default)]
pub(crate) struct Queue {
    worker: tokio::sync::Mutex<Option<Worker>>,
    entries: Mutex<Vec<Entry>>,
    tokens: AtomicU64,
    pub(super) counts: RunCounts,
}

struct Entry {
    job: Arc<Job>,
    token: ProgressToken,
    cancel: Arc<Notify>,
    started: Arc<AtomicBool>,
    /// Weak, so that the run is dropped when no request waits for it any more.
    outcome: WeakShared<Outcome>,
}

impl Queue {
    /// Queues a job, or joins an equal one that is under way.
    pub(super) fn submit(&self, server: &Server, job: Job, token: Option<ProgressToken>) -> Shared<Outcome> {
        let mut entries = self.entries.lock();
        entries.retain(|entry| entry.outcome.upgrade().is_some());
        let same_run = |entry: &&mut Entry| {
            let kind = |job: &Job| (job.options.checked, job.options.lines, job.is_tuning);
            entry.job.baseline.is_of(job.head.file, job.baseline.run()) && kind(&entry.job) == kind(&job)
        };
        if let Some(newest) = entries.iter_mut().rfind(same_run) {
            let is_equal = newest.job.order == job.order && newest.job.data == job.data;
            if let Some(outcome) = newest.outcome.upgrade().filter(|_| is_equal) {
                return outcome;
            }
            let cancel = newest.cancel.clone();
            if job.set.is_empty() || newest.started.load(Ordering::Relaxed) {
                let grace = if job.set.is_empty() { OVERTAKEN_GRACE } else { SLIDER_GRACE };
                tokio::spawn(tokio::time::sleep(grace).map(move |()| cancel.notify_one()));
            } else {
                cancel.notify_one();
            }
        }

        let given = token.is_some();
        let own_token = || ProgressToken::String(format!("cgis/run/{}", self.tokens.fetch_add(1, Ordering::Relaxed)));
        let token = token.unwrap_or_else(own_token);
        let title = format!("{} {}", if job.is_tuning { "Tuning" } else { "Running" }, job.program);
        let progress = Progress::begin(server, token.clone(), given, title);
        let (job, cancel, started) = (Arc::new(job), Arc::new(Notify::new()), Arc::new(AtomicBool::new(false)));
        let counted = Counted::new(server, job.head.file, job.uri.clone());
        let run = carry_out(server.clone(), job.clone(), progress, cancel.clone(), started.clone());
        let outcome = run.inspect(move |_| drop(counted)).boxed().shared();
        entries.extend(outcome.downgrade().map(|outcome| Entry { job, token, cancel, started, outcome }));
        outcome
    }

    /// Cancels the run that has this progress bar.
    pub(crate) fn cancel(&self, token: &ProgressToken) {
        self.cancel_if(|entry| entry.token == *token);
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
) -> Option<Arc<Report>> {
    let run = async {
        if server.queue.worker.try_lock().is_err() {
            progress.report("waiting for another run".into());
        }
        let mut slot = server.queue.worker.lock().await;
        started.store(true, Ordering::Relaxed);
        if !job.is_tuning {
            server.change(|state| state.results.clear_faults(job.head.file));
        }
        worker::run(&mut slot, &job, &progress).await
    };
    let report = tokio::select! {
        biased;
        () = cancel.notified() => None,
        report = run => Some(report),
    };
    server.queue.entries.lock().retain(|entry| !Arc::ptr_eq(&entry.job, &job));
    let finish = if job.is_tuning { Server::finish_tuning } else { Server::finish };
    report.map(|report| finish(&server, &job, report, &progress))
}
