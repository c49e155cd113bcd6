//! A run from its start to its end.

use cgis_debug::{Debugger, Event, Reason, Start};
use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::loader::describe;
use serde_json::{Value, json};

use crate::Input;
use crate::adapter::{Adapter, Answer, THREAD};
use crate::arguments::Launch;

/// How far a session has got.
pub(crate) enum Phase {
    Fresh,
    /// The program is compiled, and waits for the client's breakpoints.
    Launched(Start),
    Running,
    Ended,
}

impl Adapter {
    pub(crate) fn launch(&mut self, arguments: &Value) -> Answer {
        let launch = Launch::read(arguments)?;
        if !matches!(self.phase, Phase::Fresh) {
            return Err("a session runs one program; start another session".into());
        }
        // The process serves only this session, so it can go there as a whole.
        if let Some(cwd) = &launch.cwd {
            std::env::set_current_dir(cwd)
                .map_err(|error| format!("cannot use `{}` as `cwd`: {}", cwd.display(), describe(&error)))?;
        }
        let overrides = launch.overrides();
        let Launch { program, run, element, step, played, stop_on_entry, no_debug, .. } = launch;
        let (debugger, diagnostics) = Debugger::open(&program, run.as_deref(), &overrides);
        self.report(&diagnostics);
        if debugger.is_none() {
            let first = diagnostics.first().map(|Diagnostic { message, primary, .. }| {
                format!("{}:{}: {message}", primary.place.file.display(), primary.place.start.line)
            });
            return Err(first.unwrap_or_default());
        }
        if played && let Some(debugger) = &debugger {
            self.warn(&difference_from_play(&debugger.signals_of_a_play()));
        }
        self.debugger = debugger;
        self.breakpoints.remember(&program);
        self.breakpoints.ignored = no_debug;
        let start = Start { element, step, stop_on_entry, stop_on_failure: true };
        self.phase = Phase::Launched(if self.breakpoints.ignored { Start::default() } else { start });
        self.place_waiting();
        self.start_if_ready()
    }

    /// Starts the run once there is both a program and a configuration.
    pub(crate) fn start_if_ready(&mut self) -> Answer {
        if self.configured
            && let Phase::Launched(start) = &self.phase
            && let Some(debugger) = &mut self.debugger
        {
            let queue = self.queue.clone();
            let started = debugger.start(start.clone(), move |event| drop(queue.send(Input::Run(event))));
            started.map_err(|error| format!("cannot start the run: {}", describe(&error)))?;
            self.phase = Phase::Running;
            self.event("thread", json!({"reason": "started", "threadId": THREAD}));
        }
        Ok(Value::Null)
    }

    /// Passes on what the run says.
    pub(crate) fn follow(&mut self, event: Event) {
        match event {
            _ if !matches!(self.phase, Phase::Running) => {}
            Event::Note(text) => self.output("console", &format!("{text}\n")),
            Event::Warning(text) => self.warn(&text),
            Event::Logged(line) => self.output("stdout", &format!("{line}\n")),
            Event::Printed(lines) => self.output("stdout", &(self.wording.printed)(&lines)),
            Event::Stopped { reason, step } => self.event("stopped", stopped(reason, step)),
            Event::Ended(report) => {
                self.report(&report.diagnostics);
                if report.steps > 0 {
                    self.output("stdout", &(self.wording.results)(&report));
                }
                self.event("exited", json!({"exitCode": u8::from(!report.succeeded())}));
                self.end();
            }
        }
    }

    /// Ends the run, wherever it is.
    pub(crate) fn end(&mut self) {
        self.debugger = None;
        if !matches!(std::mem::replace(&mut self.phase, Phase::Ended), Phase::Ended) {
            self.event("terminated", json!({}));
        }
    }

    /// Queues a sentence that stays in the console, and that an editor may also show as a notification.
    pub(crate) fn warn(&mut self, text: &str) {
        self.output("important", &format!("{text}\n"));
    }

    fn report(&mut self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            let category = if diagnostic.is_error() { "stderr" } else { "console" };
            self.output(category, &(self.wording.diagnostic)(diagnostic));
        }
    }
}

/// The body of the event that tells of a stop.
fn stopped(reason: Reason, step: Option<u32>) -> Value {
    let (name, words) = match reason {
        Reason::Entry => ("entry", "Paused on entry"),
        Reason::Step => ("step", "Paused"),
        Reason::Pause => ("pause", "Paused"),
        Reason::Assertion(_) => ("exception", "Paused on a failed assertion"),
        Reason::Breakpoints(_) => ("breakpoint", "Paused on a breakpoint"),
    };
    let description = step.map_or(words.into(), |step| format!("{words} in step {step}"));
    let mut body = json!({"threadId": THREAD, "allThreadsStopped": true, "reason": name, "description": description});
    match reason {
        Reason::Assertion(message) => body["text"] = message.into(),
        Reason::Breakpoints(ids) => body["hitBreakpointIds"] = ids.into(),
        Reason::Entry | Reason::Step | Reason::Pause => {}
    }
    body
}

/// What a run from the start cannot do as a play did it. `signals` are those of the play that the program reads.
fn difference_from_play(signals: &[&str]) -> String {
    let repeated = "The debugger runs the program again from its start, with the present text and inputs.";
    if signals.is_empty() {
        return format!("{repeated} If you changed either during the play, the data differs from what you saw.");
    }
    let names = signals.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    format!("The data of the play cannot be reproduced, because its `each` lines read {names}. {repeated}")
}
