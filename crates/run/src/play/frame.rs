//! The picture of a step, as pixels.

use std::sync::Arc;

use cgis_driver::array::Array;
use cgis_driver::{Driver, colour, target};
use cgis_exec::Result;
use cgis_ir::{Program, Target};
use serde::{Deserialize, Serialize};

use crate::run_data::Stored;

/// The colour of a value that is not finite.
const MAGENTA: [u8; 3] = [255, 0, 255];

/// What a play looks like after a step. Clones share the pixels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frame {
    /// The number of steps that are done.
    pub step: u64,
    /// The time of the last one's kernels.
    pub step_ms: f64,
    /// Whether it will stay on the screen.
    pub is_still: bool,
    /// The width and the height of the picture, in elements; zeros if there is none.
    pub shape: [u32; 2],
    /// The same in pixels, which are fewer if the picture is large.
    pub size: [u32; 2],
    pixels: Stored,
}

impl Frame {
    /// The picture that `show` has displayed. A program without `show` has that of its first output stream of two or
    /// more dimensions.
    pub(super) fn read(driver: &mut Driver, step: u64, step_ms: f64, max_side: u32) -> Result<Self> {
        let program = driver.program().clone();
        let mut frame =
            Self { step, step_ms, is_still: false, shape: [0; 2], size: [0; 2], pixels: Stored(Arc::default()) };
        let (data, array) = match (&program.show, stand_in(&program)) {
            (Some(show), _) => (Target::from(&show.stream), driver.picture()?),
            (None, Some(stream)) => (stream.clone(), Some(driver.read_array(&stream)?)),
            (None, None) => return Ok(frame),
        };
        let Some(array) = array else { return Ok(frame) };
        frame.shape = array.picture_size();
        let array = thinned(array, max_side);
        frame.size = array.picture_size();
        let pixels = match &program.show {
            Some(show) => colour::pixels(&program, show, &array),
            None => colour_map(&program, &data, &array),
        };
        Ok(Self { pixels: Stored(Arc::new(pixels.into_flattened())), ..frame })
    }

    /// Red, green and blue, row by row.
    pub fn pixels(&self) -> &[[u8; 3]] {
        self.pixels.0.as_chunks().0
    }

    /// The pixels as a file, after its media type, if there are any. Only a large picture that moves loses detail.
    pub fn encode(&self) -> Option<(&'static str, Vec<u8>)> {
        /// The most pixels of a moving picture that is still sent exactly.
        const SMALL: usize = 256 * 256;
        if self.pixels().is_empty() {
            return None;
        }
        let mut bytes = Vec::new();
        let (mime, written) = if self.is_still || self.pixels().len() <= SMALL {
            ("image/png", cgis_data::picture::encode(&mut bytes, self.size, &self.pixels.0))
        } else {
            ("image/jpeg", cgis_data::picture::encode_jpeg(&mut bytes, self.size, &self.pixels.0))
        };
        written.expect("a frame's size fits both formats, and memory takes all that is written");
        Some((mime, bytes))
    }
}

fn stand_in(program: &Program) -> Option<Target> {
    let outputs = target::outputs(program).into_iter().find(|output| target::sizes(program, output).len() >= 2)?;
    target::members(program, &outputs).into_iter().next()
}

/// Evenly spaced elements of a picture, at most so many on a side.
fn thinned(array: Array, max_side: u32) -> Array {
    let [width, height] = array.picture_size().map(|side| side as usize);
    let stride = width.max(height).div_ceil(max_side as usize);
    if stride == 1 {
        return array;
    }
    let element = array.bytes.len() / (width * height);
    let rows = array.bytes.chunks_exact(width * element).step_by(stride);
    let mut bytes = Vec::new();
    rows.flat_map(|row| row.chunks_exact(element).step_by(stride)).for_each(|it| bytes.extend_from_slice(it));
    Array { shape: [width, height].map(|side| side.div_ceil(stride) as u32).into(), bytes }
}

/// The first component of each element, in viridis from the least to the greatest.
fn colour_map(program: &Program, stream: &Target, array: &Array) -> Vec<[u8; 3]> {
    let codec = target::codec(program, stream);
    let (_, encoding) = codec.components()[0];
    let values = || array.bytes.chunks_exact(codec.bytes()).map(|element| encoding.base.real(encoding.read(element)));
    let finite = values().filter(|value| value.is_finite());
    let (least, greatest) = finite.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let colours: Vec<[u8; 3]> = (0..256).map(|level| colorous::VIRIDIS.eval_rational(level, 256).as_array()).collect();
    let colour = |value: f64| colours[usize::from(((value - least) / (greatest - least) * 255.0) as u8)];
    values().map(|value| if value.is_finite() { colour(value) } else { MAGENTA }).collect()
}
