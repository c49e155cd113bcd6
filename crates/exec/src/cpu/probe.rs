//! Probes: instructions that change nothing, and tally what the active lanes hold.
//!
//! A probe has the mask of the lanes that the source would run there, and three operands. It stays where the inliner
//! puts it, and keeps its operands alive, so the optimiser cannot change what it sees.

use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cgis_ir::{Base, BinaryOp, Name, UnaryOp};
use rustc_hash::FxHashMap;

use super::code::Column;
use crate::{Breakpoint, Probes, Statement};

/// Stands for the element of a lane that has none, because it joins two values of a fold.
pub(super) const NOWHERE: u32 = u32::MAX;

/// Which probes to place.
#[derive(Clone, Copy, Default)]
pub(super) struct Wanted<'a> {
    pub(super) probes: Probes,
    /// If there are any, the code only searches for them, and changes no data.
    pub(super) stops: &'a [Breakpoint],
}

/// What a probe does with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Probe {
    /// Counts the lanes, and the groups of them that disagree on a condition.
    Branch,
    /// Counts the lanes.
    Count,
    /// Finds the sum and the greatest of a number.
    Sum,
    /// Counts the lanes that fail a test, and remembers the first.
    Fault(Test),
    /// Ends the run if a condition holds in some lane, and notes the first such element.
    Stop,
    /// Of `element, digest`: finds the writebacks to this column that disagree with an earlier element's.
    Claim(Column),
}

/// What makes a lane faulty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Test {
    /// Some operand is not below its limit, as a `uint`.
    Beyond([u32; 3]),
    /// Of `result, a, b`: only the result is NaN or infinite.
    NotFinite,
    Zero,
    /// A `float` is NaN, or too large for this type. A negative one becomes the `uint` zero by rule.
    Outside(Base),
}

/// Whether the `float` with these bits is neither NaN nor infinite.
#[inline(always)]
pub(super) fn is_finite(word: u32) -> bool {
    let exponent = f32::INFINITY.to_bits();
    word & exponent != exponent
}

impl Test {
    /// Whether these operands are faulty.
    #[inline(always)]
    pub(super) fn fails(self, [a, b, c]: [u32; 3]) -> bool {
        let outside = |low: f32, high: f32| !((f32::from_bits(a) >= low) & (f32::from_bits(a) < high));
        match self {
            Self::Beyond([x, y, z]) => (a >= x) | (b >= y) | (c >= z),
            Self::NotFinite => !is_finite(a) & is_finite(b) & is_finite(c),
            Self::Zero => a == 0,
            Self::Outside(Base::Int) => outside(i32::MIN as f32, -(i32::MIN as f32)),
            Self::Outside(_) => outside(f32::NEG_INFINITY, u32::MAX as f32),
        }
    }
}

/// What a probe stands for in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Statement,
    Branch,
    Rounds,
    MaxCount(u32),
    /// Each of these three has the stream's name and extents.
    Lookup(Name, Vec<u32>),
    Writeback(Name, Vec<u32>),
    Collision(Name, Vec<u32>),
    Unary(UnaryOp),
    Binary(BinaryOp),
    Divisor(BinaryOp),
    Conversion(Base),
    /// The grouping of a fold, whose sample is the two results and their type.
    Grouping,
    Product,
}

/// What one tally is about. The copies of a probe in a loop that is written out share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub(super) subject: Subject,
    /// The calls that lead to its statement, then that.
    pub(super) path: Vec<Statement>,
}

/// The sites of one kernel, numbered.
#[derive(Default)]
pub(super) struct Sites {
    pub(super) list: Vec<Site>,
    numbers: FxHashMap<Site, u32>,
}

impl Sites {
    /// The number of a site, which may be new.
    pub(super) fn number(&mut self, subject: Subject, path: Vec<Statement>) -> u32 {
        *self.numbers.entry(Site { subject, path }).or_insert_with_key(|site| {
            self.list.push(site.clone());
            self.list.len() as u32 - 1
        })
    }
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

/// What the probes of all threads have seen in one launch.
pub(super) struct Seen {
    tallies: Mutex<Tallies>,
    /// By column and element: one more than the element that last wrote there, and the digest of what it wrote.
    claims: Mutex<FxHashMap<Column, Vec<[u32; 2]>>>,
    /// The first element so far that has met a `Stop`.
    pub(super) stop: AtomicUsize,
}

impl Default for Seen {
    fn default() -> Self {
        Self { tallies: Mutex::default(), claims: Mutex::default(), stop: usize::MAX.into() }
    }
}

/// One writeback, as `Probe::Claim` notes it.
pub(super) struct Claim {
    pub(super) source: u32,
    pub(super) target: u32,
    pub(super) digest: u32,
}

impl Seen {
    /// The tallies that threads have handed in.
    pub(super) fn tallies(&self) -> MutexGuard<'_, Tallies> {
        self.tallies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Holds writebacks to a column of `len` elements against the earlier ones. Call it in the order of the jobs.
    pub(super) fn claim(&self, site: u32, column: Column, len: usize, claims: &[Claim]) {
        let mut tables = self.claims.lock().unwrap_or_else(PoisonError::into_inner);
        let (table, mut tally) = (tables.entry(column).or_insert_with(|| vec![[0; 2]; len]), Tally::default());
        for &Claim { source, target, digest } in claims {
            let [owner, old] = std::mem::replace(&mut table[target as usize], [source + 1, digest]);
            if owner != 0 && owner != source + 1 && old != digest {
                tally.add(Tally::faults(1, source, [target, owner - 1, 0]));
            }
        }
        self.tallies().at(site).add(tally);
    }
}
