//! The pictures that the `image` crate reads and writes as they are: `.hdr`, `.webp` and `.bmp` files.

use std::io::{self, Cursor, Write};

use cgis_driver::diagnostic::Fallible;
use image::codecs::bmp::{BmpDecoder, BmpEncoder};
use image::codecs::hdr::{HdrDecoder, HdrEncoder};
use image::codecs::webp::{WebPDecoder, WebPEncoder};
use image::{ColorType, ImageDecoder, ImageError, ImageResult, Rgb};

use super::{Image, Kind, Sample};
use crate::DataFile;

/// A lossless WebP has 14 bits for each side.
const MAX_WEBP_SIDE: u32 = 1 << 14;

pub(super) fn read_hdr(file: DataFile, bytes: &[u8]) -> Fallible<Image<'static>> {
    // The strict decoder refuses files that start with `#?RGBE`, as many do.
    read(file, Kind::Hdr, HdrDecoder::new_nonstrict(bytes))
}

/// An animation gives its first frame.
pub(super) fn read_webp(file: DataFile, bytes: &[u8]) -> Fallible<Image<'static>> {
    read(file, Kind::WebP, WebPDecoder::new(Cursor::new(bytes)))
}

pub(super) fn read_bmp(file: DataFile, bytes: &[u8]) -> Fallible<Image<'static>> {
    read(file, Kind::Bmp, BmpDecoder::new(Cursor::new(bytes)))
}

fn read(file: DataFile, kind: Kind, decoder: ImageResult<impl ImageDecoder>) -> Fallible<Image<'static>> {
    let damaged = |error| match error {
        ImageError::IoError(_) => file.damaged(kind.name(), "it is cut short"),
        error => file.damaged(kind.name(), error),
    };
    let mut decoder = decoder.map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    file.check_count(u64::from(width) * u64::from(height))?;
    let colour = decoder.color_type();
    let sample = if colour == ColorType::Rgb32F { Sample::Single } else { Sample::EIGHT_BITS };
    let exif = decoder.exif_metadata().map_err(damaged)?;
    let mut samples = vec![0; decoder.total_bytes() as usize];
    decoder.read_image(&mut samples).map_err(damaged)?;
    let image =
        Image { size: [width, height], channels: colour.channel_count().into(), sample, samples: samples.into() };
    Ok(image.upright(exif.as_deref()))
}

/// Encodes a picture of floats, without its alpha.
pub(super) fn write_hdr(out: impl Write, image: &Image) -> io::Result<()> {
    let colour = |pixel: &[u8]| {
        let channels = if image.channels < 3 { [0; 3] } else { [0, 1, 2] };
        Rgb(channels.map(|channel| Sample::Single.value(&pixel[channel * size_of::<f32>()..]) as f32))
    };
    let pixels: Vec<_> = image.samples.chunks_exact(image.pixel_bytes()).map(colour).collect();
    HdrEncoder::new(out).encode(&pixels, image.size[0] as usize, image.size[1] as usize).map_err(io_error)
}

/// Encodes a picture of 8 bits, without loss.
pub(super) fn write_webp(out: impl Write, image: &Image) -> io::Result<()> {
    let [width, height] = image.size;
    if width.max(height) > MAX_WEBP_SIDE {
        return Err(io::Error::other(format!("a side of a WebP has at most {MAX_WEBP_SIDE} pixels")));
    }
    WebPEncoder::new_lossless(out).encode(&image.samples, width, height, colour_type(image).into()).map_err(io_error)
}

/// Encodes a picture of 8 bits.
pub(super) fn write_bmp(mut out: impl Write, image: &Image) -> io::Result<()> {
    let [width, height] = image.size;
    let mut encoder = BmpEncoder::new(&mut out);
    if image.channels != 2 {
        return encoder.encode(&image.samples, width, height, colour_type(image).into()).map_err(io_error);
    }
    // The encoder would drop the alpha of a grey picture.
    let pixels = image.samples.as_chunks().0.iter().flat_map(|&[grey, alpha]| [grey, grey, grey, alpha]);
    encoder.encode(&pixels.collect::<Vec<_>>(), width, height, ColorType::Rgba8.into()).map_err(io_error)
}

fn colour_type(image: &Image) -> ColorType {
    [ColorType::L8, ColorType::La8, ColorType::Rgb8, ColorType::Rgba8][image.channels - 1]
}

fn io_error(error: ImageError) -> io::Error {
    match error {
        ImageError::IoError(error) => error,
        error => io::Error::other(error),
    }
}
