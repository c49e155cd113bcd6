//! Applies the stores that are not direct. Code only notes them as [`Records`], and hands those to a [`Scatter`].
//!
//! Stores to one component take effect in the order of the positions, and within a position in that of the program. The
//! [`Schedule`] of a launch says how. Where they combine into small targets, each block of positions has private
//! [`copies`] of those, which are merged at the end. Otherwise jobs keep their records in [`lists`], and apply them in
//! turn. Either way the bits depend neither on the number of threads nor on how many records are handed in at a time.

mod accumulate;
mod copies;
mod lists;
mod schedule;

use cgis_ir::{Base, Combine};
pub(super) use cgis_native::{NO_ENTRY, Records};
use cgis_opt::{Destination, Destinations, Kernel, Plan};
use parking_lot::{Mutex, MutexGuard};

use self::copies::PrivateCopy;
use self::lists::Lists;
pub(super) use self::schedule::{Schedule, guessed_instructions, threads_in_turns};
use super::code::{Column, words};
use super::shared::{Shared, Stopped};

/// For each block or thread of a launch, a private copy of each destination.
#[derive(Default)]
pub(super) struct Copies(Vec<Mutex<Vec<PrivateCopy>>>);

impl Copies {
    /// Empties all, and makes sure that there are those for `schedule`. Their memory is kept from launch to launch.
    pub(super) fn prepare(&mut self, stores: &Stores, schedule: Schedule) {
        let new = || Mutex::new(stores.recorded.iter().map(|_| PrivateCopy::default()).collect());
        self.0.resize_with(schedule.copies().max(self.0.len()), new);
        self.0.iter_mut().flat_map(Mutex::get_mut).for_each(PrivateCopy::clear);
    }

    /// Combines them with memory, in the order of their numbers.
    pub(super) fn merge(&mut self, stores: &Stores, shared: &Shared) -> Result<(), Stopped> {
        for (destination, recorded) in stores.recorded.iter().enumerate() {
            let copies: Vec<_> = self.0.iter_mut().map(|copies| &copies.get_mut()[destination]).collect();
            copies::merge(recorded, &copies, shared)?;
        }
        Ok(())
    }
}

/// Takes the records of one thread.
pub(super) struct Scatter<'a> {
    stores: &'a Stores,
    shared: &'a Shared<'a>,
    /// The number of the job that the records come from.
    pub(super) job: usize,
    /// By destination. Without them, it uses the lists.
    copies: Option<MutexGuard<'a, Vec<PrivateCopy>>>,
    lists: Lists,
}

impl<'a> Scatter<'a> {
    /// One that applies its records in turn.
    pub(super) fn new(stores: &'a Stores, shared: &'a Shared<'a>) -> Self {
        Self { stores, shared, job: 0, copies: None, lists: Lists::default() }
    }

    /// From now on, combines the records in the copies with this number.
    pub(super) fn use_copies(&mut self, copies: &'a Copies, number: usize) {
        self.copies = Some(copies.0[number].lock());
    }

    /// Takes the next records of the destination with this number.
    pub(super) fn add(&mut self, destination: usize, records: Records) -> Result<(), Stopped> {
        if records.sites == 0 || records.len == 0 {
            return Ok(());
        }
        let recorded = &self.stores.recorded[destination];
        if let Some(copies) = &mut self.copies {
            copies[destination].add(recorded, records);
            return Ok(());
        }
        self.lists.add(recorded, records);
        if self.lists.is_full() || self.shared.turn.is_at(self.job) {
            self.lists.apply(self.job, self.shared)?;
        }
        Ok(())
    }

    /// Waits for the job's turn, applies what is left of its records, and hands the turn to the next job.
    pub(super) fn end_turn(&mut self) -> Result<(), Stopped> {
        self.lists.apply(self.job, self.shared)?;
        self.shared.turn.pass(self.job);
        Ok(())
    }
}

/// What all launches of a kernel need for its stores.
#[derive(Default)]
pub(super) struct Stores {
    pub(super) destinations: Destinations,
    /// By destination.
    pub(super) recorded: Vec<Recorded>,
    /// Those of the last launch. The next one uses their memory again.
    pub(super) copies: Mutex<Copies>,
}

/// A destination, as it lies in memory.
pub(super) struct Recorded {
    /// One for each word of a value, in plane 0.
    pub(super) columns: Vec<Column>,
    /// The components of a value.
    pub(super) width: usize,
    pub(super) base: Base,
    pub(super) combine: Option<(Combine, Base)>,
    /// Those of all planes.
    pub(super) entries: usize,
    /// Whether the order of its records cannot matter.
    pub(super) is_commutative: bool,
}

impl Stores {
    pub(super) fn new(plan: &Plan, kernel: &Kernel) -> Self {
        let destinations = Destinations::of(plan, kernel);
        let recorded = destinations.recorded.iter().map(|&destination| Recorded::new(plan, destination)).collect();
        Self { destinations, recorded, copies: Mutex::default() }
    }
}

impl Recorded {
    fn new(plan: &Plan, destination: Destination) -> Self {
        let slot = &plan.layout[destination.slot];
        let base = slot.ty.base;
        let all: Vec<Column> = Column::of(&plan.layout, destination.slot).collect();
        let by_component: Vec<&[Column]> = all.chunks(words(base) as usize).collect();
        let components = destination.components.components();
        Self {
            columns: components.iter().flat_map(|&component| by_component[usize::from(component)]).copied().collect(),
            width: components.len(),
            base,
            combine: destination.combine.map(|combine| (combine, base)),
            entries: plan.layout.buffers[slot.buffer].entries(&plan.sizes) as usize,
            is_commutative: destination.is_commutative(plan),
        }
    }
}
