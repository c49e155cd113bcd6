//! Parts of a run's data, downsampled to values, ranges, a histogram or a PNG. Errors are sentences for the user.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use cgis_data::picture;
use cgis_driver::colour::stored_colour;
use cgis_ir::Bits;
use cgis_project::files;
use cgis_protocol::{Buckets, Datum, Histogram};

use super::{Picture, RunData, Scale, StreamData, datum, extremes};

/// The colour of a value that is not finite.
const MAGENTA: [u8; 3] = [255, 0, 255];

/// The colour of a position that a capture has no value for.
const GREY: [u8; 3] = [128, 128, 128];

/// The number of a histogram's bins.
const BINS: usize = 64;

/// Rows and columns of elements.
pub struct Plane<'a> {
    stream: &'a StreamData,
    /// The elements of all planes, and the number of this one's first.
    whole: &'a [u8],
    first: usize,
    /// The width and the height.
    pub size: [u32; 2],
    /// The picture that it is a part of, if any.
    picture: Option<&'a Picture>,
}

/// A rectangle of a [`Plane`], divided into buckets. Each pair has x first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub origin: [u32; 2],
    pub size: [u32; 2],
    pub buckets: [u32; 2],
}

impl RunData {
    /// A plane of a stream, or else of a frame of the picture.
    pub fn plane(&self, stream: Option<&str>, frame: Option<usize>, plane: u32) -> Result<Plane<'_>, String> {
        let picture = if stream.is_none() { self.picture.as_ref() } else { None };
        let stream = match stream {
            Some(name) => (self.streams.iter().find(|stream| stream.name == name))
                .ok_or_else(|| format!("the run has no output stream `{name}`"))?,
            None => &picture.ok_or("the run has shown no picture")?.last,
        };
        let name = &stream.name;
        let earlier = picture.map_or(&[][..], |picture| &picture.earlier);
        let last = stream.stored.as_ref().ok_or_else(|| format!("`{name}` did not fit into the memory for results"))?;
        let stored = match frame.unwrap_or(earlier.len()) {
            frame if frame > earlier.len() => return Err(format!("the last frame of `{name}` is {}", earlier.len())),
            frame => earlier.get(frame).map_or(last, |(_, stored)| stored),
        };
        let size = [0, 1].map(|axis| stream.shape.get(axis).copied().unwrap_or(1));
        let planes = stream.shape.get(2).copied().unwrap_or(1);
        if plane >= planes {
            return Err(format!("the last plane of `{name}` is {}", planes - 1));
        }
        let first = plane as usize * size[0] as usize * size[1] as usize;
        Ok(Plane { stream, whole: &stored.0, first, size, picture })
    }
}

impl Grid {
    /// The same rectangle in at most `most` buckets, with both axes thinned alike.
    pub fn at_most(mut self, most: u32) -> Self {
        let [columns, rows] = self.buckets;
        let excess = f64::from(columns) * f64::from(rows) / f64::from(most);
        if excess > 1.0 {
            let rows = ((f64::from(rows) / excess.sqrt()) as u32).clamp(1, most);
            self.buckets = [columns.min(most / rows), rows];
        }
        self
    }

    /// The columns and the rows of each bucket, row by row.
    fn cells(self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let along = move |axis: usize| {
            let [origin, size, buckets] = [self.origin, self.size, self.buckets].map(|pair| u64::from(pair[axis]));
            let edge = move |bucket| (origin + bucket * size / buckets) as usize;
            (0..buckets).map(move |bucket| edge(bucket)..edge(bucket + 1))
        };
        along(1).flat_map(move |rows| along(0).map(move |columns| [columns, rows.clone()]))
    }
}

impl Plane<'_> {
    /// The part of a rectangle that lies in the plane, in at most so many buckets.
    pub fn grid(&self, origin: [u32; 2], size: [u32; 2], most: [u32; 2]) -> Result<Grid, String> {
        let size = [0, 1].map(|axis| size[axis].min(self.size[axis].saturating_sub(origin[axis])));
        let buckets = [0, 1].map(|axis| most[axis].min(size[axis]));
        if buckets.contains(&0) {
            let name = &self.stream.name;
            let [width, height] = self.size;
            return Err(format!("the window has none of the {width} × {height} elements of `{name}`"));
        }
        Ok(Grid { origin, size, buckets })
    }

    /// For each component, its value in the middle of each bucket. That is null where a capture has none.
    pub fn values(&self, grid: Grid) -> Buckets {
        let component = |index: usize| -> Vec<Option<Datum>> {
            let middles =
                self.middles(grid).map(|element| element.map(|element| self.stream.component(element, index)));
            middles.map(|bits| self.datum(bits)).collect()
        };
        (0..self.components()).map(component).collect()
    }

    /// For each component, its least value in each bucket; and the same for its greatest. A NaN counts only among NaNs.
    pub fn ranges(&self, grid: Grid) -> [Buckets; 2] {
        let base = self.stream.ty.base;
        let components = self.components();
        let mut ends = [(); 2].map(|()| vec![Vec::new(); components]);
        for [columns, rows] in grid.cells() {
            for index in 0..components {
                let elements = rows.clone().flat_map(|y| columns.clone().filter_map(move |x| self.element(x, y)));
                let range = extremes(base, elements.map(|element| self.stream.component(element, index)));
                for (end, all) in ends.iter_mut().enumerate() {
                    all[index].push(self.datum(range.map(|range| range[end])));
                }
            }
        }
        ends
    }

    /// A PNG with a pixel for each bucket: in the picture's colours, or a colour map of a stream's component.
    pub fn png(&self, grid: Grid, component: usize) -> Result<Vec<u8>, String> {
        let StreamData { name, ty, ranges, .. } = self.stream;
        self.stream.check_component(component)?;
        let scale = Scale::new(ty.base, ranges[component]);
        let colour = |element: Option<&[u8]>| {
            let Some(element) = element else { return GREY };
            match (self.picture, self.stream.component(element, component)) {
                (Some(picture), _) => stored_colour(self.stream.encoding(), picture.channels, element),
                (None, bits) if !ty.base.real(bits).is_finite() => MAGENTA,
                (None, bits) => colorous::VIRIDIS.eval_continuous(scale.fraction(bits)).into_array(),
            }
        };
        let (pixels, mut png): (Vec<[u8; 3]>, _) = (self.middles(grid).map(colour).collect(), Vec::new());
        picture::encode(&mut png, grid.buckets, pixels.as_flattened())
            .map_err(|error| format!("cannot make a PNG of `{name}`: {error}"))?;
        Ok(png)
    }

    /// The same with a pixel for each element.
    pub fn whole_png(&self, component: usize) -> Result<Vec<u8>, String> {
        self.png(Grid { origin: [0, 0], size: self.size, buckets: self.size }, component)
    }

    /// Writes that to a file, whole or not at all.
    pub fn save(&self, component: usize, path: &Path) -> Result<(), String> {
        picture::check_name(path).map_err(|fault| fault.message)?;
        let png = self.whole_png(component)?;
        files::write_whole(path, |out| out.write_all(&png)).map_err(|fault| fault.message)
    }

    fn middles(&self, grid: Grid) -> impl Iterator<Item = Option<&[u8]>> {
        let middle = |range: Range<usize>| range.start.midpoint(range.end);
        grid.cells().map(move |[columns, rows]| self.element(middle(columns), middle(rows)))
    }

    /// The bytes of an element, if it has a value.
    fn element(&self, x: usize, y: usize) -> Option<&[u8]> {
        let number = self.first + y * self.size[0] as usize + x;
        let bytes = self.stream.element_bytes();
        self.stream.is_reached(number).then(|| &self.whole[number * bytes..][..bytes])
    }

    fn datum(&self, component: Option<Bits>) -> Option<Datum> {
        component.map(|bits| datum(self.stream.ty.base, bits))
    }

    fn components(&self) -> usize {
        self.stream.ty.width.into()
    }

    /// The histogram of a component, over all planes of the stream. Its last bin includes the greatest value.
    pub fn histogram(&self, component: usize) -> Result<Histogram, String> {
        let stream = self.stream;
        let base = self.stream.ty.base;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_cover_each_element_once() {
        for (size, buckets) in (1..20).flat_map(|size| (1..=size).map(move |buckets| (size, buckets))) {
            let cells = Grid { origin: [3, 0], size: [size, 1], buckets: [buckets, 1] }.cells();
            let columns = cells.map(|[columns, _]| columns).inspect(|columns| assert!(!columns.is_empty()));
            assert!(columns.flatten().eq(3..3 + size as usize));
        }
    }

    #[test]
    fn too_many_buckets_are_thinned() {
        let thinned = |buckets| Grid { origin: [0, 0], size: buckets, buckets }.at_most(100).buckets;
        assert_eq!([[40, 40], [1000, 1], [1, 1000], [20, 5]].map(thinned), [[10, 10], [100, 1], [1, 100], [20, 5]]);
    }
}
