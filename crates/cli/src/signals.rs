//! Signals that would end the process with a file half written.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cgis_project::files::abandon_drafts;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Signals within so long count as one. `timeout` sends its signal to the process, and then to the process's group.
const ECHO: Duration = Duration::from_millis(300);

/// What the first signal sets, in place of ending the process, once there is one.
static STOP: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// That signal, and when it came.
static DEFERRED: OnceLock<(c_int, Instant)> = OnceLock::new();

/// Has unfinished files removed before a signal ends the process. A file over the size limit becomes a failed write.
pub(crate) fn watch() -> io::Result<()> {
    let mut signals = Signals::new::<_, c_int>([])?;
    let handle = signals.handle();
    // The thread comes first, since a signal that is caught without it would be lost.
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let Some(stop) = STOP.get() else { return end(signal) };
            let (_, first) = DEFERRED.get_or_init(|| (signal, Instant::now()));
            if first.elapsed() > ECHO {
                return end(signal);
            }
            stop.store(true, Ordering::Relaxed);
        }
    })?;
    let mut heeded = [SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
    heeded.try_for_each(|signal| handle.add_signal(signal))
}

/// Has the first signal only set the flag that this returns. A second one still ends the process at once.
pub(crate) fn defer_first() -> Arc<AtomicBool> {
    STOP.get_or_init(Arc::default).clone()
}

/// Lets that signal end the process, if it has come.
pub(crate) fn heed_deferred() {
    if let Some(&(signal, _)) = DEFERRED.get() {
        end(signal);
    }
}

fn end(signal: c_int) {
    abandon_drafts();
    // A shell stops its script only if the signal itself ends the process.
    let _ = emulate_default_handler(signal);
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
