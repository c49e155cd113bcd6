//! What the code only notes, for Rust to carry out: stores that must take effect in order, and logs.
//!
//! Each store instruction is a *site*, with a column for its entries and one for each word of its values. A position
//! has a row there, so the records can be taken position by position, whatever the width of a vector. Code that takes
//! one position at a time makes them in that order anyway, and for sums of integers no order matters. Such code
//! *appends*: all its stores to a destination are one site, and each adds rows when it runs.

use cgis_ir::{Base, BinaryOp};
use cgis_opt::MessageId;
use cgis_opt::ssa::{Block, InstructionId, Op};
use rustc_hash::FxHashMap;

use super::{Job, Lowering};
use crate::frame::{Offset, RECORD_COUNT, Request, WORD_BYTES};
use crate::lanes::{Array, Field, Lanes, Linear};
use crate::lir::{Builder, Likelihood, Place, Reg, ZERO};

/// The rows at which the records are handed over.
const ROWS: u32 = 256;
/// The words from one column to the next. It leaves room for one more group, and spreads the columns over the cache.
pub(crate) const PITCH: usize = ROWS as usize + 80;

const NO_ENTRY: Lanes = Lanes::Linear(Linear::constant(crate::NO_ENTRY));

/// The columns of all destinations.
pub(super) struct Columns {
    /// By destination.
    tables: Vec<Table>,
    /// By store, the numbers of its destinations, each with its site there.
    sites: FxHashMap<InstructionId, Vec<(usize, usize)>>,
    /// The destinations and sites of the stores that a branch may skip.
    skippable: Vec<(usize, usize)>,
}

struct Table {
    start: Offset,
    sites: usize,
    /// The columns of each site.
    width: usize,
    /// A variable with the number of rows that are filled. Unless the code appends, all tables have the same.
    rows: Reg,
}

impl Columns {
    pub(super) fn new(b: &mut Builder, job: Job, appends: bool) -> Self {
        let common = b.copy(ZERO);
        let table = |destination: &cgis_opt::Destination| {
            let words = job.plan.layout[destination.slot].ty.base.bytes() as usize / WORD_BYTES;
            let rows = if appends { b.copy(ZERO) } else { common };
            Table { start: 0, sites: 0, width: 1 + words * usize::from(destination.components.width()), rows }
        };
        let tables = job.destinations.recorded.iter().map(table).collect();
        let mut columns = Self { tables, sites: FxHashMap::default(), skippable: Vec::new() };
        columns.number_sites(job, &job.function.body, appends);
        for table in &mut columns.tables {
            table.start = b.frame.reserve(table.sites * table.width * PITCH * WORD_BYTES);
        }
        columns
    }

    fn number_sites(&mut self, job: Job, block: &Block, appends: bool) {
        for &id in &block.instructions {
            let op = &job.function.instructions[id].op;
            op.blocks().iter().for_each(|inner| self.number_sites(job, inner, appends));
            let &Op::Store { slot, components, combine, .. } = op else { continue };
            if job.destinations.direct.contains(&slot) {
                continue;
            }
            for destination in job.destinations.of_store(job.plan, slot, components, combine) {
                let table = &mut self.tables[destination];
                table.sites = if appends { 1 } else { table.sites + 1 };
                self.sites.entry(id).or_default().push((destination, table.sites - 1));
                if !appends && !std::ptr::eq(block, &raw const job.function.body) {
                    self.skippable.push((destination, table.sites - 1));
                }
            }
        }
    }
}

impl Lowering<'_> {
    /// Fills some columns of a site, from its first on, in the rows of one vector of the group.
    fn fill(&mut self, (destination, site): (usize, usize), part: usize, words: &[Lanes]) {
        let table = &self.columns.tables[destination];
        let filled = self.b.copy(table.rows);
        self.b.assume(filled, cgis_opt::analysis::Range { low: 0, high: ROWS.into() });
        let all = Array::of_numbers(crate::lir::FRAME, u32::MAX / 2, Base::Uint);
        for (column, &word) in words.iter().enumerate() {
            let start = table.start as usize / WORD_BYTES + (site * table.width + column) * PITCH + part * self.b.lanes;
            let first = Linear { base: filled, offset: start as i32, stride: 1 };
            self.b.store_run(all, first, Lanes::TRUE, &[(Field { cell: 0, ty: Base::Uint }, word)]);
        }
    }

    /// Notes a store of `values`, one for each component that it names.
    pub(super) fn record(&mut self, id: InstructionId, part: usize, condition: Lanes, entry: Lanes, values: &[Lanes]) {
        let Op::Store { slot, components, .. } = self.job.function.instructions[id].op else {
            unreachable!("the instruction is a store")
        };
        let ty = self.job.plan.layout[slot].ty.base;
        let entry = self.b.select(Base::Uint, condition, entry, NO_ENTRY);
        for (destination, site) in self.columns.sites[&id].clone() {
            let mut words = vec![entry];
            for component in self.job.destinations.recorded[destination].components.components() {
                let at =
                    components.components().iter().position(|it| it == component).expect("the store has the component");
                words.extend(self.b.words(ty, values[at]));
            }
            if self.schedule.appends_records {
                self.fill((destination, site), 0, &words);
                let count = self.b.immediate(self.b.lanes as u32);
                self.add_rows(destination..destination + 1, count);
            } else {
                self.fill((destination, site), part, &words);
            }
        }
    }

    /// Makes the rows of the group say that the sites which may be skipped store nothing.
    pub(super) fn start_rows(&mut self) {
        for site in self.columns.skippable.clone() {
            (0..self.parts.len()).for_each(|part| self.fill(site, part, &[NO_ENTRY]));
        }
    }

    /// Ends the rows of a group that has so many positions.
    pub(super) fn end_rows(&mut self, positions: Reg) {
        if !self.schedule.appends_records && !self.columns.tables.is_empty() {
            self.add_rows(0..self.columns.tables.len(), positions);
        }
    }

    /// Counts more rows for some destinations that have the same, and hands them over once there are enough.
    fn add_rows(&mut self, destinations: std::ops::Range<usize>, count: Reg) {
        let rows = self.columns.tables[destinations.start].rows;
        let before = self.b.copy(rows);
        let after = self.b.integer(BinaryOp::Add, Base::Uint, before, count);
        self.b.assign(rows, after);
        let is_full = self.b.integer_with(BinaryOp::GreaterEqual, Base::Uint, after, ROWS);
        let branch = self.b.open_if(is_full, Likelihood::Rarely);
        destinations.for_each(|destination| self.hand_over(destination));
        self.b.assign(rows, ZERO);
        self.b.close_without_else(branch);
    }

    fn hand_over(&mut self, destination: usize) {
        let Table { start, sites, width, rows } = self.columns.tables[destination];
        let rows = self.b.copy(rows);
        self.b.store_integer(Place::in_frame(RECORD_COUNT), WORD_BYTES as u8, rows);
        self.b.request(Request::Records { destination, sites, columns: start, words: sites * width * PITCH });
    }

    /// Hands over the rows that are left at the end.
    pub(super) fn hand_over_all(&mut self) {
        (0..self.columns.tables.len()).for_each(|destination| self.hand_over(destination));
    }

    /// A line or a failure for one vector of the group. The first argument says which lanes log, and the others are the
    /// words.
    pub(super) fn log(&mut self, message: MessageId, is_failure: bool, part: usize, args: &[Lanes]) {
        let logs = self.b.any(&args[..1]);
        let branch = self.b.open_if(logs, Likelihood::Rarely);
        let mut words = vec![self.b.convert(Base::Bool, Base::Uint, args[0])];
        words.extend(self.parts[part].at.map(Lanes::Linear));
        words.extend(&args[1..]);
        let bytes = self.b.isa.vector_bytes();
        let columns = self.b.frame.scratch(words.len() * bytes);
        for (column, &word) in words.iter().enumerate() {
            let vector = self.b.vector_of(Base::Uint, word);
            self.b.store_vector(Place::in_frame(columns).after(column * bytes), WORD_BYTES as u8, vector);
        }
        self.b.request(Request::Log { message, is_failure, columns, words: args.len() - 1 });
        self.b.close_without_else(branch);
    }
}
