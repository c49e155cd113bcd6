//! Standard output and standard error. Styles reach only a terminal, and only without `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use cgis_driver::loader::describe;
use clap::builder::styling::{AnsiColor, Style};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

/// Whether results go to standard error.
static IS_DIVERTED: AtomicBool = AtomicBool::new(false);

/// Leaves standard output to a run's frames, from now on.
pub(crate) fn divert_to_standard_error() {
    IS_DIVERTED.store(true, Ordering::Relaxed);
}

/// `text` in a style.
pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// `text` without the characters that would steer a terminal, or break or reorder the line.
pub(crate) fn plain(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace('\t', "    ").replace(steers, "\u{fffd}")
}

/// Writes styled text to standard output, and says whether all is well.
pub(crate) fn print(text: &str) -> bool {
    if IS_DIVERTED.load(Ordering::Relaxed) {
        return deliver(anstream::stderr(), text.as_bytes());
    }
    deliver(anstream::stdout(), text.as_bytes())
}

/// Writes text to standard output byte for byte, and says whether all is well.
pub(crate) fn print_raw(text: impl AsRef<[u8]>) -> bool {
    if IS_DIVERTED.load(Ordering::Relaxed) {
        return deliver(io::stderr(), text.as_ref());
    }
    deliver(io::stdout(), text.as_ref())
}

/// Writes styled text to standard error.
pub(crate) fn tell(text: &str) {
    // There is nowhere to report a failure.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

fn deliver(mut out: impl Write, bytes: &[u8]) -> bool {
    delivered(out.write_all(bytes).and_then(|()| out.flush()))
}

/// Whether all is well after a write to standard output. A reader that has had enough and closed its pipe is no fault.
pub(crate) fn delivered(written: io::Result<()>) -> bool {
    let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) else { return true };
    tell(&format!("{}: cannot write the output: {}\n", paint(RED.bold(), "error[io]"), describe(&error)));
    false
}
