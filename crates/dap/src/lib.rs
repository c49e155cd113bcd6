//! The CGiS debug adapter. Internal to cgis, with no stable API.
//!
//! This is the Debug Adapter Protocol alone; the debugger is that of `cgis-debug`. One thread takes requests and the
//! run's events from one queue, so an event never overtakes the response that led to it.

mod adapter;
mod arguments;
mod breakpoints;
mod inspect;
mod launch;

use std::io::{self, BufReader};
use std::process::ExitCode;
use std::sync::mpsc;

use cgis_debug::Event;
use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::printing::PrintedLine;
use cgis_frame as frame;
use cgis_run::Report;
use serde_json::Value;

use crate::adapter::Adapter;

/// How to put what a run has to say into plain text.
#[derive(Clone, Copy)]
pub struct Wording {
    pub diagnostic: fn(&Diagnostic) -> String,
    pub printed: fn(&[PrintedLine]) -> String,
    pub results: fn(&Report) -> String,
}

/// What the adapter waits for.
enum Input {
    /// A message, or what is wrong with it.
    Client(Result<Value, String>),
    Run(Event),
    End,
}

/// Serves one client on standard input and output, until it disconnects or the input ends. It needs a large stack.
pub fn serve(wording: Wording) -> ExitCode {
    // With a bound, a run that waits to tell of its stop and a request that waits for that run could block each other.
    let (sender, inputs) = mpsc::channel();
    let mut adapter = Adapter::new(wording, sender.clone());
    std::thread::spawn(move || {
        let mut input = BufReader::new(io::stdin());
        let messages = std::iter::from_fn(|| frame::read(&mut input).ok()).map(Input::Client);
        messages.chain([Input::End]).try_for_each(|message| sender.send(message).ok())
    });
    let mut output = io::stdout();
    for input in inputs {
        match input {
            Input::Client(message) => adapter.receive(message),
            Input::Run(event) => adapter.follow(event),
            Input::End => break,
        }
        if adapter.take_messages().iter().any(|message| frame::write(&mut output, message).is_err()) {
            return ExitCode::FAILURE;
        }
        if adapter.disconnected {
            break;
        }
    }
    ExitCode::SUCCESS
}
