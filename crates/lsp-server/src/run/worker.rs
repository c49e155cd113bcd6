//! The server's end of a worker process.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::process::Stdio;
use std::sync::OnceLock;
use std::time::Duration;

use cgis_debug::Answer;
use cgis_driver::diagnostic::Diagnostic;
use cgis_ide::Code;
use cgis_run::Report;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::mpsc;
use tokio::time::error::Elapsed;
use tokio::time::{Instant, timeout_at};

use super::Job;
use super::progress::Progress;
use super::wire::{self, Done, Reply};

/// How long after the time-out a worker may still answer. It gives up by itself, and knows better where the time went.
const GRACE: Duration = Duration::from_secs(15);

/// A child process that keeps a device open. Dropping this kills it.
pub(super) struct Worker {
    child: Child,
    requests: ChildStdin,
    replies: mpsc::UnboundedReceiver<Reply>,
}

/// Runs a job on the worker in `slot`, or on a new one. Only a sound worker goes back into the slot, so to drop this
/// future is to kill the run.
pub(super) async fn run(slot: &mut Option<Worker>, job: &Job, progress: &Progress) -> (Report, Option<Answer>) {
    let failure = |code, message: String, help: &str| {
        let report = Report {
            program: job.program.clone(),
            run: job.baseline.run().map(Into::into),
            diagnostics: vec![Diagnostic::error(code, job.head_place.clone(), message).help(help)],
            ..Report::default()
        };
        (report, None)
    };
    let alive = slot.take_if(|worker| matches!(worker.child.try_wait(), Ok(None)));
    let mut worker = match alive.map_or_else(Worker::start, Ok) {
        Ok(worker) => worker,
        Err(error) => {
            let message = format!("the process that runs programs cannot be started: {error}");
            return failure(Code::Device, message, "restart the language server");
        }
    };
    let limit = job.options.timeout.unwrap_or_default();
    // A question about the last step may take one run to find that step, and another to answer.
    let runs = if job.kind.is_inquiry() { 2 } else { 1 };
    match worker.exchange(job, progress, limit * runs + GRACE).await {
        Ok(Some(Done { report, answer, stuck })) => {
            *slot = if stuck { None } else { Some(worker) };
            (report, answer)
        }
        Ok(None) => {
            let status = tokio::time::timeout(GRACE, worker.child.wait()).await.ok().and_then(Result::ok);
            let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
            let message = format!("the process that ran the program ended unexpectedly{status}");
            failure(
                Code::Device,
                message,
                "the driver may have crashed or run out of memory; the next run starts afresh",
            )
        }
        Err(_) => {
            let message = format!("the run did not end within {} s", limit.as_secs_f64());
            failure(Code::Timeout, message, "the setting `cgis.timeout` can allow more")
        }
    }
}

impl Worker {
    fn start() -> io::Result<Self> {
        let (child, requests, replies) = spawn(own_command()?.arg("worker").kill_on_drop(true))?;
        Ok(Self { child, requests, replies })
    }

    /// Sends a job, and waits for its end, or gives `None` if the worker dies. The run may take `limit`, and so may
    /// each trial of a tuning.
    async fn exchange(&mut self, job: &Job, progress: &Progress, limit: Duration) -> Result<Option<Done>, Elapsed> {
        let mut deadline = Instant::now() + limit;
        if timeout_at(deadline, self.send(&job.request)).await?.is_err() {
            return Ok(None);
        }
        while let Some(reply) = timeout_at(deadline, self.replies.recv()).await? {
            match reply {
                Reply::Progress(phase) => {
                    if let cgis_run::Progress::Tuning { .. } = phase {
                        deadline = Instant::now() + limit;
                    }
                    progress.report(phase.to_string());
                }
                Reply::Done(done) => return Ok(Some(*done)),
            }
        }
        Ok(None)
    }

    async fn send(&mut self, request: &[u8]) -> io::Result<()> {
        self.requests.write_all(request).await?;
        self.requests.flush().await
    }
}

/// Starts a child, and returns it with its input and the messages that it writes.
pub(super) fn spawn<T: DeserializeOwned + Send + 'static>(
    command: &mut Command,
) -> io::Result<(Child, ChildStdin, mpsc::UnboundedReceiver<T>)> {
    let (output, child_output) = io::pipe()?;
    let mut child = command.stdin(Stdio::piped()).stdout(child_output).spawn()?;
    tracing::debug!(process = child.id(), "started a worker");
    let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, messages) = mpsc::unbounded_channel();
    std::thread::Builder::new().stack_size(cgis_ide::STACK_SIZE).spawn(move || {
        let mut output = BufReader::new(output);
        while wire::read(&mut output).is_ok_and(|message| sender.send(message).is_ok()) {}
    })?;
    Ok((child, input, messages))
}

/// The program and the first arguments that start cgis, if this process is not its binary.
static OWN_COMMAND: OnceLock<(OsString, Vec<OsString>)> = OnceLock::new();

/// Says how to start another cgis, for a process such as Python's. Only the first call counts.
pub fn set_own_command(program: OsString, args: Vec<OsString>) {
    OWN_COMMAND.get_or_init(|| (program, args));
}

/// The start of a command for another cgis. Linux can still start this binary after an upgrade has replaced its file.
pub(crate) fn own_command() -> io::Result<Command> {
    if let Some((program, args)) = OWN_COMMAND.get() {
        let mut command = Command::new(program);
        command.args(args);
        return Ok(command);
    }
    let path = std::env::current_exe()?;
    Ok(Command::new(if cfg!(target_os = "linux") && !path.exists() { "/proc/self/exe".into() } else { path }))
}
