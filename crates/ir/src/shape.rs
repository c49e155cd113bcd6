//! What a [`Shape`](crate::Shape) comes to in a run, whose `sizes` have a value for each of the program's.

use crate::SizeId;

/// The length of each axis, the fastest-running first.
pub fn extents(shape: &[SizeId], sizes: &[u32]) -> Vec<u32> {
    shape.iter().map(|size| sizes[size.index()]).collect()
}

/// The number of positions, or `u64::MAX` if there are more.
pub fn count(shape: &[SizeId], sizes: &[u32]) -> u64 {
    shape.iter().fold(1, |count: u64, size| count.saturating_mul(sizes[size.index()].into()))
}

/// The position of the element with this number in storage order.
pub fn position(mut number: u64, extents: &[u32]) -> Vec<u32> {
    let along = |&extent: &u32| {
        let at = number % u64::from(extent);
        number /= u64::from(extent);
        at as u32
    };
    extents.iter().map(along).collect()
}
