//! The worker process's own side.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::mpsc;

use cgis_ide::STACK_SIZE;
use cgis_run::{Runner, exit_now};

use super::wire::{self, Done, Reply, WorkRequest};

/// Runs one request after the other, and ends the process when the input does, even in the middle of a run.
pub(crate) fn work() -> io::Result<ExitCode> {
    let (sender, requests) = mpsc::channel::<WorkRequest>();
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
        let mut input = io::stdin().lock();
        while wire::read(&mut input).is_ok_and(|request| sender.send(request).is_ok()) {}
        exit_now(0)
    })?;
    let mut runner = Runner::retaining_data();
    for WorkRequest { runnable, options, budget, inquiry } in requests {
        let tell = |progress| reply(&Reply::Progress(progress));
        let (report, answer) = match (inquiry, budget) {
            (Some(inquiry), _) => inquiry.run(&mut runner, &runnable, &options, tell),
            (None, Some(budget)) => (runner.tune(&runnable, &options, budget, tell), None),
            (None, None) => (runner.run(&runnable, &options, tell), None),
        };
        reply(&Reply::Done(Box::new(Done { report, answer, stuck: runner.is_stuck() })));
    }
    Ok(ExitCode::SUCCESS)
}

/// Sends a message to the server, or ends the process if that has gone.
pub(super) fn reply(reply: &impl serde::Serialize) {
    let mut output = io::stdout().lock();
    if output.write_all(&wire::encode(reply)).and_then(|()| output.flush()).is_err() {
        exit_now(0);
    }
}
