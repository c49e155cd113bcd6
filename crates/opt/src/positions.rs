//! The positions of a launch, which for counters may be known only when it starts.

use cgis_ir::{self as ir, Domain, shape};

use crate::{Plan, ScalarSlotId};

/// The most positions of a launch, which is also the most elements of a stream.
pub const MAX_POSITIONS: u64 = u32::MAX as u64;

/// What a counter stays below.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Known(i32),
    /// An `int`.
    Scalar(ScalarSlotId),
}

/// The positions of a launch, for one run's sizes.
pub(crate) struct Positions {
    /// The extents, or with `bounds` the most that each can be.
    pub(crate) domain: Vec<u32>,
    /// See [`crate::Kernel::bounds`].
    pub(crate) bounds: Option<Vec<Bound>>,
}

impl Positions {
    pub(crate) fn of(plan: &Plan, domain: &Domain) -> Self {
        let counters = match domain {
            Domain::Shape(shape) => return Self { domain: shape::extents(shape, &plan.sizes), bounds: None },
            Domain::Counters(counters) => counters,
        };
        let bounds: Vec<Bound> = counters.iter().map(|counter| bound(plan, counter)).collect();
        let known = |bound: &Bound| match *bound {
            Bound::Known(value) if value >= 1 => Some(value.cast_unsigned()),
            Bound::Known(_) | Bound::Scalar(_) => None,
        };
        match bounds.iter().map(known).collect::<Option<Vec<u32>>>() {
            Some(domain) if count(&domain) <= MAX_POSITIONS => Self { domain, bounds: None },
            Some(_) | None => {
                let domain = bounds.iter().map(|bound| known(bound).unwrap_or(i32::MAX.cast_unsigned())).collect();
                Self { domain, bounds: Some(bounds) }
            }
        }
    }
}

/// The number of positions within `extents`, or `u64::MAX` if there are more.
pub fn count(extents: &[u32]) -> u64 {
    extents.iter().fold(1, |count: u64, &extent| count.saturating_mul(extent.into()))
}

fn bound(plan: &Plan, counter: &ir::Counter) -> Bound {
    let evaluate = |formula: &ir::Formula| formula.of_sizes(&plan.program.functions, |id| Some(plan.sizes[id.index()]));
    match counter.of_sizes.as_ref().map(evaluate) {
        Some(Ok(Some(bits))) => Bound::Known(bits as i32),
        Some(Ok(None) | Err(_)) | None => {
            Bound::Scalar(plan.scalars.slot_ids(&counter.bound.into()).next().expect("a scalar has a leaf"))
        }
    }
}
