//! What can be known of a kernel without running it. Each question is answered in one place, on the code that will run.
//!
//! Ranges and affine forms are found as each value is built, and trip counts as each loop is simplified. The other
//! analyses look at the finished function.

mod affine;
mod angles;
mod commutativity;
mod cost;
mod dependence;
mod effects;
mod range;
mod traffic;
mod trip_count;
mod uniformity;

pub use self::affine::Affine;
pub use self::angles::{MAX_SMALL_ANGLE, may_be_large_angle, speculated_iterations};
pub(crate) use self::commutativity::is_commutative;
pub use self::cost::{Cost, arithmetic};
pub(crate) use self::dependence::{ALL_AXES, Axes, Dependence, X_AXIS, extents};
pub use self::effects::{BufferUse, Effects, Hazard, SlotUse};
pub use self::range::Range;
pub use self::traffic::Traffic;
pub use self::trip_count::TripCount;
pub(crate) use self::trip_count::{Counters, Limit, conjuncts, without_offset};
pub use self::uniformity::Uniformity;
