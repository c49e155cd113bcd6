//! Where a run's time went.

use cgis_ir::{Neighbours, Program, Span};
use serde::{Deserialize, Serialize};

/// What a session did since it started, or since the last [`crate::Session::finish`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timings {
    /// One for each kernel of the program, by [`cgis_ir::KernelId`].
    pub kernels: Vec<KernelTime>,
    /// One for each call of steps in the text that has been reached.
    pub calls: Vec<CallTime>,
    /// From the first launch of CONTROL to the end of the last, without compiling or transfers.
    pub exe_ms: f64,
    pub compile_ms: f64,
}

/// What one kernel cost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KernelTime {
    pub launches: u64,
    /// The total over all launches, with the copies and extra passes that they need.
    pub ms: f64,
    pub clock: Clock,
    /// The least that one launch must move: each stream read, once, and each written, once.
    pub bytes: u64,
    /// The positions of all launches, if only the launches knew them.
    pub positions: Option<u64>,
    /// The operations of all launches, if they have been counted.
    pub operations: Option<u64>,
}

/// What one call of a procedure of steps cost, over all its executions and expansions.
#[derive(Clone, Debug, PartialEq)]
pub struct CallTime {
    pub name: cgis_ir::Name,
    pub span: Span,
    pub calls: u64,
    /// That of all kernels that ran within it.
    pub ms: f64,
}

/// What measured a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// The device's own timestamps.
    #[default]
    Gpu,
    Wall,
}

impl Timings {
    /// These times together with `earlier` ones of the same session.
    pub fn plus(mut self, earlier: &Self) -> Self {
        self.exe_ms += earlier.exe_ms;
        self.compile_ms += earlier.compile_ms;
        for (time, before) in self.kernels.iter_mut().zip(&earlier.kernels).filter(|(_, before)| before.launches > 0) {
            if time.launches == 0 || before.clock == Clock::Wall {
                time.clock = before.clock;
            }
            time.launches += before.launches;
            time.ms += before.ms;
            time.operations = before.operations.map(|count| count + time.operations.unwrap_or(0));
            time.positions = before.positions.map(|count| count + time.positions.unwrap_or(0));
        }
        for before in &earlier.calls {
            match self.calls.iter_mut().find(|call| call.span == before.span) {
                Some(call) => {
                    call.calls += before.calls;
                    call.ms += before.ms;
                }
                None => self.calls.push(before.clone()),
            }
        }
        self
    }

    /// Gives the first call among each of the program's neighbours the time of them all.
    pub(crate) fn join_neighbours(&mut self, program: &Program) {
        for Neighbours { kernels, .. } in program.neighbours.iter().flatten() {
            if let Some(first) = kernels.iter().find(|&&kernel| program.kernels[kernel].reported) {
                let ms = kernels.iter().map(|kernel| std::mem::take(&mut self.kernels[kernel.index()].ms)).sum();
                self.kernels[first.index()].ms = ms;
            }
        }
    }
}

impl KernelTime {
    /// Counts one launch. A total with any wall time in it is a wall time.
    pub(crate) fn add(&mut self, ms: f64, clock: Clock) {
        self.launches += 1;
        self.ms += ms;
        if clock == Clock::Wall {
            self.clock = clock;
        }
    }
}

/// The milliseconds since `start`.
pub fn ms_since(start: std::time::Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}
