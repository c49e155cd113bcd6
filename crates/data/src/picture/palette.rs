//! Choosing the colours of a GIF's frame.

use std::collections::HashMap;

/// The most colours that a frame has.
const MAX_COLOURS: usize = 256;

/// About how many pixels the choice of colours looks at.
const SAMPLES: usize = 4096;

/// How many of a channel's high bits decide which colour a pixel gets.
const BITS: u32 = 6;

/// A palette, and each pixel's place in it. A picture of few colours keeps them exactly.
pub(super) fn reduce(pixels: &[[u8; 3]]) -> (Vec<[u8; 3]>, Vec<u8>) {
    exact(pixels).unwrap_or_else(|| approximate(pixels))
}

fn exact(pixels: &[[u8; 3]]) -> Option<(Vec<[u8; 3]>, Vec<u8>)> {
    let (mut colours, mut known, mut indices) = (Vec::new(), HashMap::new(), Vec::with_capacity(pixels.len()));
    for run in pixels.chunk_by(PartialEq::eq) {
        let index = *known.entry(run[0]).or_insert_with(|| {
            colours.push(run[0]);
            colours.len() - 1
        });
        indices.extend(std::iter::repeat_n(u8::try_from(index).ok()?, run.len()));
    }
    Some((colours, indices))
}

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
        let (colours, indices) = reduce(pixels);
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
