//! The log, which goes to standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

/// The environment variable that says what is logged.
const VARIABLE: &str = "CGIS_LOG";

/// Logs what [`VARIABLE`] asks for, or else only the warnings and errors of cgis itself.
pub(crate) fn start() {
    let text = std::env::var(VARIABLE).unwrap_or_default();
    let usual = Targets::new().with_target("cgis", Level::WARN);
    if text.is_empty() {
        return subscribe(usual);
    }
    match text.parse() {
        Ok(targets) => subscribe(targets),
        Err(error) => {
            subscribe(usual);
            tracing::warn!("{VARIABLE} is ignored: {error}");
        }
    }
}

fn subscribe(targets: Targets) {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_timer(uptime())
        .with_span_events(FmtSpan::CLOSE)
        // Reporting a failed write would panic if an editor has closed standard error.
        .log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(targets).init();
}
