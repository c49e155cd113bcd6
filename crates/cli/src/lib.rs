//! The `cgis` command: arguments in, reports out. Internal to cgis, with no stable API.

mod args;
mod batch;
mod commands;
mod console;
mod listing;
mod logging;
mod output;
mod packing;
mod playing;
mod progress;
mod render;
mod running;
#[cfg(unix)]
mod signals;
mod summary;
mod testing;
mod tuning;

use std::any::Any;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::describe;
use cgis_driver::wording::panic_message;
use cgis_driver::{Code, STACK_SIZE};
pub use cgis_lsp_server::set_own_command;

use crate::args::{Cli, Command, Format};

/// The exit status for a wrong command line.
const USAGE: u8 = 2;

/// Does what the arguments say; the first is the command's name. It takes over a process that has no other threads.
pub fn main(args: Vec<OsString>) -> ExitCode {
    let format = Format::asked(&args);
    quieten_mesa();
    logging::start();
    let command = match Cli::read(args) {
        Ok(command) => command,
        Err(error) => return refuse(&error, format),
    };
    // Without this, a signal still ends the process, and only leaves a draft behind.
    #[cfg(unix)]
    let _ = signals::watch();
    if !matches!(command, Command::Lsp { .. } | Command::Worker | Command::Player) {
        // A panic is reported as a diagnostic, by whoever waits for its thread.
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if std::env::var_os("RUST_BACKTRACE").is_some() {
                usual(panic);
            }
        }));
    }
    // Some systems let only the main thread have a window.
    let has_window = matches!(command, Command::Play(_) | Command::Player);
    let dispatch = || commands::dispatch(command);
    let status =
        if has_window { catch_unwind(AssertUnwindSafe(dispatch)).map_err(broke_off) } else { on_large_stack(dispatch) };
    status.unwrap_or_else(|fault| output::fail(format, vec![*fault]))
}

/// Does work that walks syntax trees.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Fallible<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        thread.map_err(|error| no_thread(&error))?.join().map_err(broke_off)
    })
}

fn no_thread(error: &std::io::Error) -> Box<Diagnostic> {
    placeless(Code::Limit, format!("cannot start a thread: {}", describe(error))).into()
}

fn broke_off(panic: Box<dyn Any + Send>) -> Box<Diagnostic> {
    let fault = placeless(Code::Internal, format!("cgis broke off: {}", panic_message(&*panic)));
    fault.help("this is a fault in cgis, not in the program; RUST_BACKTRACE=1 shows where").into()
}

/// Outside a desktop session, Mesa's layer for ordering devices prints errors that mean nothing here.
#[allow(unsafe_code)]
fn quieten_mesa() {
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

/// Prints help, the version, or what is wrong with the command line.
fn refuse(error: &clap::Error, format: Format) -> ExitCode {
    let printed = error.print();
    if !error.use_stderr() {
        return if console::delivered(printed) { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    if format == Format::Json {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        output::fail(Format::Json, vec![placeless(Code::BadRun, message)]);
    }
    ExitCode::from(USAGE)
}

/// An error that belongs to no file.
fn placeless(code: Code, message: String) -> Diagnostic {
    Diagnostic::error(code, Place::command_line(), message)
}
