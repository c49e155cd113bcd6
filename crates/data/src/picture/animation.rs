//! The pictures of a run, as an animated GIF.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cgis_driver::Code;
use cgis_driver::array::Array;
use cgis_driver::colour::pixels;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_ir::{Program, Show};
use cgis_project::files::{Draft, unwritable};

/// How long a frame of a run stays.
const DELAY: Duration = Duration::from_millis(40);

/// A GIF that grows on disk, frame by frame. If it is dropped unfinished, nothing remains.
pub struct Animation {
    path: PathBuf,
    /// The file, until the first frame tells its size.
    blank: Option<Draft>,
    encoder: Option<gif::Encoder<Draft>>,
}

impl Animation {
    /// Starts the animation that will replace the file at `path`.
    pub fn create(path: &Path) -> Fallible<Self> {
        let draft = Draft::new(path).map_err(|error| unwritable(path, &error))?;
        Ok(Self { path: path.to_owned(), blank: Some(draft), encoder: None })
    }

    /// Appends the picture of the shown stream's `array`.
    pub fn add(&mut self, program: &Program, show: &Show, array: &Array) -> Fallible<()> {
        let [width, height] = array.picture_size();
        let (Ok(width), Ok(height)) = (u16::try_from(width), u16::try_from(height)) else {
            let message =
                format!("the picture is {width} × {height}, but a side of a GIF has at most {} pixels", u16::MAX);
            let fault = Diagnostic::error(Code::Limit, Place::in_program(program, show.span), message);
            return Err(fault.help("use smaller sizes, or save the last picture as `.png`").into());
        };
        self.add_pixels([width, height], &pixels(program, show, array), DELAY)
    }

    /// Appends a picture that stays for so long. All have the size of the first.
    pub fn add_pixels(&mut self, [width, height]: [u16; 2], pixels: &[[u8; 3]], delay: Duration) -> Fallible<()> {
        let (colours, indices) = quantise(pixels);
        // A GIF counts hundredths of a second.
        let delay = (delay.as_secs_f64() * 100.0).round() as u16;
        let frame = gif::Frame::from_palette_pixels(width, height, indices, colours.into_flattened(), None);
        self.append(&gif::Frame { delay, ..frame }).map_err(|error| self.failed(error))
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Fallible<()> {
        let empty = || unwritable(&self.path, &io::Error::other("the run made no picture"));
        let draft = self.encoder.take().ok_or_else(empty)?.into_inner().map_err(|error| self.failed(error))?;
        draft.keep().map_err(|error| unwritable(&self.path, &error))
    }

    fn append(&mut self, frame: &gif::Frame<'_>) -> Result<(), gif::EncodingError> {
        if let Some(draft) = self.blank.take() {
            let encoder = gif::Encoder::new(draft, frame.width, frame.height, &[])?;
            self.encoder.insert(encoder).set_repeat(gif::Repeat::Infinite)?;
        }
        self.encoder.iter_mut().try_for_each(|encoder| encoder.write_frame(frame))
    }

    fn failed(&self, error: gif::EncodingError) -> Box<Diagnostic> {
        match error {
            gif::EncodingError::Io(error) => unwritable(&self.path, &error),
            error => unwritable(&self.path, &io::Error::other(error)),
        }
    }
}

/// The most colours that a frame has.
const MAX_COLOURS: usize = 256;

/// About how many pixels the choice of colours looks at.
const SAMPLES: usize = 4096;

/// How many of a channel's high bits decide which colour a pixel gets.
const BITS: u32 = 6;

/// A palette, and each pixel's place in it. A picture of few colours keeps them exactly.
fn quantise(pixels: &[[u8; 3]]) -> (Vec<[u8; 3]>, Vec<u8>) {
    exact(pixels).unwrap_or_else(|| approximate(pixels))
}

fn exact(pixels: &[[u8; 3]]) -> Option<(Vec<[u8; 3]>, Vec<u8>)> {
    let mut colours = Vec::new();
    let mut known = HashMap::new();
    let mut indices = Vec::with_capacity(pixels.len());
    for run in pixels.chunk_by(PartialEq::eq) {
        let index = *known.entry(run[0]).or_insert_with(|| {
            colours.push(run[0]);
            colours.len() - 1
        });
        indices.extend(std::iter::repeat_n(u8::try_from(index).ok()?, run.len()));
    }
    Some((colours, indices))
}

/// Lets NeuQuant choose the colours from a sample, and gives each pixel the nearest.
///
/// The search for the nearest is slow. So colours that agree in their high bits share a *cell*, and it is done once
/// for each cell that occurs.
fn approximate(pixels: &[[u8; 3]]) -> (Vec<[u8; 3]>, Vec<u8>) {
    let cell = |pixel: &[u8; 3]| pixel.iter().fold(0, |cell, level| cell << BITS | usize::from(level >> (8 - BITS)));
    // Every colour that occurs has a say, so that a few bright particles on a plain ground are not lost.
    let mut seen = vec![false; 1 << (3 * BITS)];
    let distinct: Vec<_> = pixels.iter().filter(|pixel| !std::mem::replace(&mut seen[cell(pixel)], true)).collect();
    let common = pixels.iter().step_by((pixels.len() / SAMPLES) | 1);
    let sample = distinct.iter().copied().step_by(distinct.len().div_ceil(SAMPLES)).chain(common);
    let sample: Vec<u8> = sample.flat_map(|&[r, g, b]| [r, g, b, u8::MAX]).collect();
    let net = color_quant::NeuQuant::new(1, MAX_COLOURS, &sample);
    let mut nearest = vec![0; seen.len()];
    for pixel @ &[r, g, b] in distinct {
        nearest[cell(pixel)] = net.index_of(&[r, g, b, u8::MAX]) as u8;
    }
    (net.color_map_rgb().as_chunks().0.to_vec(), pixels.iter().map(|pixel| nearest[cell(pixel)]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean error of a channel, in levels.
    fn error(pixels: &[[u8; 3]]) -> f64 {
        let (colours, indices) = quantise(pixels);
        let shown = indices.iter().flat_map(|&index| colours[usize::from(index)]);
        let sum: f64 = shown.zip(pixels.as_flattened()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        sum / pixels.as_flattened().len() as f64
    }

    #[test]
    fn few_colours_are_kept_and_many_come_close() {
        assert_eq!(error(&(0..=255).map(|grey| [grey; 3]).collect::<Vec<_>>()), 0.0);
        let ramps: Vec<_> = (0..=255).flat_map(|red| (0..=255).map(move |green| [red, green, 90])).collect();
        assert!(error(&ramps) < 5.0, "{}", error(&ramps));
    }
}
