//! The CGiS language server. Internal to cgis, with no stable API.
//!
//! One thread owns the state and handles messages in order. Whatever reads the program works on a snapshot, on another
//! thread, and the next edit cancels it. Programs run in a child process.
//!
//! To add a request, write its function in a file of `features/`, route it in `routes.rs`, and advertise it in
//! `capabilities.rs`.

mod abilities;
mod address;
mod capabilities;
mod commands;
mod disk;
mod documents;
#[cfg(unix)]
mod editor;
mod errors;
mod features;
mod packing;
mod program;
mod publish;
mod routes;
mod run;
mod server;
mod settings;
mod show;
mod transport;
mod values;
mod view;
mod watch;

use std::io::{self, BufReader};
use std::process::ExitCode;

use cgis_ide::STACK_SIZE;

pub use crate::run::set_own_command;

/// How many threads may work on snapshots or on the disk at once.
const MAX_THREADS: usize = 16;

/// Serves one editor on standard input and output, until it says `exit` or the input ends.
pub fn serve() -> ExitCode {
    on_big_stack(|| {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().thread_stack_size(STACK_SIZE).max_blocking_threads(MAX_THREADS).build()?;
        let orderly = runtime.block_on(transport::serve(BufReader::new(io::stdin()), io::stdout(), routes::service));
        runtime.shutdown_background();
        Ok(if orderly { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    })
}

/// Runs the programs that a server sends on standard input, until that ends.
pub fn work() -> ExitCode {
    on_big_stack(run::child::work)
}

/// Plays the program that a server sends on standard input. This must run on the main thread, for the window's sake.
pub fn play() -> ExitCode {
    let Err(error) = run::play::child::play();
    tracing::error!("{error}");
    ExitCode::FAILURE
}

fn on_big_stack(main: fn() -> io::Result<ExitCode>) -> ExitCode {
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(main);
    thread.and_then(|thread| thread.join().unwrap_or(Ok(ExitCode::FAILURE))).unwrap_or_else(|error| {
        tracing::error!("{error}");
        ExitCode::FAILURE
    })
}
