//! What probes see in one launch. Tallies are sums, maxima and least elements, so the order of threads does not matter.

use std::sync::atomic::{AtomicU64, AtomicUsize};

use cgis_ir::Base;
use parking_lot::{Mutex, MutexGuard};

use super::claims::Claims;
use crate::log::Log;

/// Stands for the element of a lane that has none, because it joins two values of a fold.
pub(super) const NOWHERE: u32 = u32::MAX;

/// The `float` with these bits, or about the `double` with this high word.
pub(super) fn approximate(ty: Base, word: u32) -> f64 {
    ty.real(if ty.is_64_bit() { super::machine::from_words(0, word) } else { word.into() })
}

/// What one site has seen.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    /// Lanes; for `Branch`, groups.
    pub(super) count: u64,
    /// For `Branch`, the groups that disagree.
    pub(super) sum: u64,
    pub(super) most: u32,
    /// The first faulty element in storage order, with the operands of its first fault.
    pub(super) first: Option<(u32, [u32; 3])>,
}

impl Tally {
    /// That of so many faults.
    pub(super) fn faults(count: u64, element: u32, sample: [u32; 3]) -> Self {
        Self { count, first: Some((element, sample)), ..Self::default() }
    }

    /// Adds another. An element's faults come in their own order; among elements, the order does not matter.
    pub(super) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.most = self.most.max(other.most);
        self.first = match (self.first, other.first) {
            (Some(old), Some(new)) if new < old && (new.0 != old.0 || new.0 == NOWHERE) => Some(new),
            (old, new) => old.or(new),
        };
    }
}

/// Tallies by site. Those past the end are empty.
#[derive(Default)]
pub(super) struct Tallies(pub(super) Vec<Tally>);

impl Tallies {
    /// That of one site.
    #[inline(always)]
    pub(super) fn at(&mut self, site: u32) -> &mut Tally {
        if self.0.len() <= site as usize {
            self.0.resize(site as usize + 1, Tally::default());
        }
        &mut self.0[site as usize]
    }
}

/// What the probes of all threads have seen in one launch, and what its positions have logged.
pub(super) struct Observed {
    tallies: Mutex<Tallies>,
    /// Those of the whole run, which the launch has on loan. Add to them in the order of the jobs.
    pub(super) claims: Mutex<Claims>,
    pub(super) log: Mutex<Log>,
    /// Those that counting code has done.
    pub(super) operations: AtomicU64,
    /// The first element so far that has met a `Stop`.
    pub(super) stop: AtomicUsize,
}

impl Default for Observed {
    fn default() -> Self {
        Self {
            tallies: Mutex::default(),
            claims: Mutex::default(),
            log: Mutex::default(),
            operations: AtomicU64::new(0),
            stop: usize::MAX.into(),
        }
    }
}

impl Observed {
    /// The tallies that threads have handed in.
    pub(super) fn tallies(&self) -> MutexGuard<'_, Tallies> {
        self.tallies.lock()
    }
}
