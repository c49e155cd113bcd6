//! Runs kernels as the machine code of [`cgis_native`].
//!
//! The drivers of maps, folds and scatters are the interpreter's too. They decide all that can change a result, such as
//! the order of stores and the grouping of sums. So the two give the same bits.

pub(super) mod map;

use std::sync::atomic::Ordering::Relaxed;

use cgis_native::{Code, FoldCode, Options, Records, Worker};
use cgis_opt::ssa::Statement;
use cgis_opt::{Destinations, Kernel, MessageId, Plan, Work};

use super::fold::subtrees;
use super::logger::Logger;
use super::machine::{Shared, Stopped};
use super::scatter::Scatter;
use super::tile::Order;
use crate::log::Record;

/// A kernel's machine code.
pub(super) enum Native {
    Map(Code),
    Fold(Box<FoldCode>),
}

impl Native {
    /// The code of a map or a fold, unless that is left to the interpreter.
    pub(super) fn new(plan: &Plan, kernel: &Kernel, destinations: &Destinations, options: Options) -> Option<Self> {
        match &kernel.work {
            Work::Map(map) => Code::of_map(plan, kernel, map, destinations, options).map(Self::Map),
            Work::Fold(fold) => {
                FoldCode::new(plan, kernel, fold, subtrees(fold), options).map(Box::new).map(Self::Fold)
            }
            Work::Product(_) | Work::Sort(_) => None,
        }
    }

    /// Whether it can run a launch with these positions.
    pub(super) fn can_run(&self, order: Order) -> bool {
        match self {
            Self::Map(code) => code.can_run(order.launch_extents()),
            Self::Fold(fold) => fold.values.can_run(order.launch_extents()),
        }
    }
}

/// One thread's worker for one piece of code. It hands in what that has logged and counted when it is dropped.
pub(super) struct Thread<'a> {
    worker: Worker<'a>,
    shared: &'a Shared<'a>,
    logger: Logger,
}

impl<'a> Thread<'a> {
    pub(super) fn new(code: &'a Code, shared: &'a Shared<'a>, extents: [u32; 3]) -> Self {
        let worker = Worker::new(code, extents, |buffer| shared.memory.cells_of(buffer), shared.scalars);
        Self { worker, shared, logger: Logger::default() }
    }

    /// The worker, and the host that answers it. Code that makes records needs a `sink` for them.
    pub(super) fn split<'h, 's>(&'h mut self, sink: Option<&'h mut Scatter<'s>>) -> (&'h mut Worker<'a>, Host<'h, 's>) {
        (&mut self.worker, Host { shared: self.shared, logger: &mut self.logger, sink })
    }
}

impl Drop for Thread<'_> {
    fn drop(&mut self) {
        if self.worker.operations() > 0 {
            self.shared.seen.operations.fetch_add(self.worker.operations(), Relaxed);
        }
        if self.logger.has_logged() {
            self.logger.hand_in(&mut self.shared.seen.log.lock());
        }
    }
}

pub(super) struct Host<'h, 's> {
    shared: &'h Shared<'h>,
    logger: &'h mut Logger,
    sink: Option<&'h mut Scatter<'s>>,
}

impl cgis_native::Host for Host<'_, '_> {
    type Stop = Stopped;

    fn poll(&mut self, longest: Option<(Statement, u64)>) -> Result<(), Stopped> {
        self.shared.poll().map_err(|_| Stopped(longest))
    }

    fn record(&mut self, destination: usize, records: Records) -> Result<(), Stopped> {
        self.sink.as_mut().expect("only a map in storage order makes records").add(destination, records)
    }

    fn log(&mut self, message: MessageId, is_failure: bool, position: u32, words: Vec<u32>) {
        let record = Record { message, position, words };
        if is_failure {
            self.logger.fail(record);
        } else {
            self.logger.print(record);
        }
    }
}
