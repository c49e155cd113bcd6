//! How the values of one component are spread.

use cgis_protocol::Histogram;

use super::{Plane, Scale, datum, extremes};

/// The number of bins.
const BINS: usize = 64;

impl Plane<'_> {
    /// The histogram of a component, over all planes of the stream. Its last bin includes the greatest value.
    pub fn histogram(&self, component: usize) -> Result<Histogram, String> {
        let (stream, base) = (self.stream, self.stream.ty.base);
        stream.check_component(component)?;
        let values = || stream.column(self.whole, component);
        let range = extremes(base, values().filter(|&bits| base.real(bits).is_finite()));
        let scale = Scale::new(base, range);
        let (mut counts, mut nan, mut infinite) = (vec![0_usize; BINS], 0, 0);
        for bits in values() {
            match base.real(bits) {
                real if real.is_nan() => nan += 1,
                real if real.is_infinite() => infinite += 1,
                _ => counts[((scale.fraction(bits) * BINS as f64) as usize).min(BINS - 1)] += 1,
            }
        }
        let unreached = self.whole.len() / stream.element_bytes() - counts.iter().sum::<usize>() - nan - infinite;
        let [min, max] = [0, 1].map(|end| range.map(|range| datum(base, range[end])));
        Ok(Histogram { min, max, counts, nan, infinite, unreached })
    }
}
