//! Signals that would end the process with a file half written.

use std::ffi::c_int;
use std::io;

use cgis_project::files::abandon_drafts;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Has unfinished files removed before a signal ends the process. A file over the size limit becomes a failed write.
pub(crate) fn watch() -> io::Result<()> {
    let mut signals = Signals::new::<_, c_int>([])?;
    let handle = signals.handle();
    // The thread comes first, since a signal that is caught without it would be lost.
    std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            abandon_drafts();
            // A shell stops its script only if the signal itself ends the process.
            let _ = emulate_default_handler(signal);
        }
    })?;
    let mut heeded = [SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
    heeded.try_for_each(|signal| handle.add_signal(signal))
}

/// Whether the process was started with `signal` ignored, as by `nohup`.
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills in the old one.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut old) == 0 && old.sa_sigaction == libc::SIG_IGN
    }
}
