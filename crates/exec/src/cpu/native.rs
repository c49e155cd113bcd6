//! Runs kernels as the machine code of [`cgis_native`].
//!
//! The drivers of maps, folds and scatters are the interpreter's too. They decide all that can change a result, such as
//! the order of stores and the grouping of sums. So the two give the same bits.

pub(super) mod map;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use cgis_native::{Code, FoldCode, Options, Records, Rows, Worker};
use cgis_opt::ssa::Statement;
use cgis_opt::{Destinations, Kernel, MessageId, Plan, Work};

use super::fold::subtrees;
use super::logger::Logger;
use super::scatter::Scatter;
use super::shared::{Shared, Stopped};
use super::tile::Order;
use crate::log::Record;

/// A kernel's machine code.
pub(super) enum Native {
    Map(Box<Code>),
    Fold(Box<FoldCode>),
}

impl Native {
    /// The code of a map or a fold, unless that is left to the interpreter.
    pub(super) fn new(plan: &Plan, kernel: &Kernel, destinations: &Destinations, options: Options) -> Option<Self> {
        match &kernel.work {
            Work::Map(map) => Code::of_map(plan, kernel, map, destinations, options).map(Box::new).map(Self::Map),
            Work::Fold(fold) => {
                FoldCode::new(plan, kernel, fold, subtrees(kernel, fold), options).map(Box::new).map(Self::Fold)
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
    code: &'a Code,
    shared: &'a Shared<'a>,
    extents: [u32; 3],
    /// It is made when it is first needed, since a pass of a fold uses only some of its code.
    worker: Option<Worker<'a>>,
    logger: Logger,
}

impl<'a> Thread<'a> {
    pub(super) fn new(code: &'a Code, shared: &'a Shared<'a>, extents: [u32; 3]) -> Self {
        Self { code, shared, extents, worker: None, logger: Logger::default() }
    }

    /// As [`Worker::run`], for code that makes no records.
    pub(super) fn run(&mut self, positions: Range<usize>, rows: &mut Rows, to: usize) -> Result<(), Stopped> {
        let (worker, mut host) = self.split(None);
        worker.run(positions, rows, to, &mut host)
    }

    /// The worker, and the host that answers it. Code that makes records needs a `sink` for them.
    pub(super) fn split<'h, 's>(&'h mut self, sink: Option<&'h mut Scatter<'s>>) -> (&'h mut Worker<'a>, Host<'h, 's>) {
        let shared = self.shared;
        let new = || Worker::new(self.code, self.extents, |buffer| shared.memory.cells_of(buffer), shared.scalars);
        (self.worker.get_or_insert_with(new), Host { shared, logger: &mut self.logger, sink })
    }
}

impl Drop for Thread<'_> {
    fn drop(&mut self) {
        if let Some(operations @ 1..) = self.worker.as_ref().map(Worker::operations) {
            self.shared.observed.operations.fetch_add(operations, Relaxed);
        }
        self.logger.hand_in(&self.shared.observed.log);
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
        self.logger.add(Record { message, position, words }, is_failure);
    }
}
