//! `.jpg` files.

use std::io::{self, Cursor, Write};

use cgis_driver::diagnostic::Fallible;
use jpeg_encoder::{ColorType, Encoder};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Image, Sample};
use crate::DataFile;

/// The most pixels that one byte stands for: a block of 64 takes at least a bit.
const MAX_EXPANSION: u64 = 512;

/// The quality of a saved picture, of 100. At this one, colours keep the full resolution.
const QUALITY: u8 = 95;

/// Decodes a picture.
pub(super) fn read(file: DataFile, bytes: &[u8]) -> Fallible<Image<'static>> {
    // Unless it is strict, the decoder paints what is missing grey.
    let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB);
    let options = options.set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(bytes), options);
    let damaged = |error| file.damaged("JPEG", format!("it is cut short or damaged ({error})"));
    decoder.decode_headers().map_err(damaged)?;
    let size = decoder.info().map_or([0; 2], |info| [info.width, info.height]).map(u32::from);
    let pixels = u64::from(size[0]) * u64::from(size[1]);
    file.check_count(pixels)?;
    if pixels == 0 || pixels > bytes.len() as u64 * MAX_EXPANSION {
        return Err(file.damaged("JPEG", format!("it cannot hold {} × {} pixels", size[0], size[1])));
    }
    let samples = decoder.decode().map_err(damaged)?;
    let image =
        Image { size, channels: samples.len() / pixels as usize, sample: Sample::EIGHT_BITS, samples: samples.into() };
    Ok(image.upright(decoder.exif().map(Vec::as_slice)))
}

/// Encodes a picture of 8 bits, without its alpha.
pub(super) fn write(out: impl Write, image: &Image) -> io::Result<()> {
    let [Ok(width), Ok(height)] = image.size.map(u16::try_from) else {
        return Err(io::Error::other(format!("a side of a JPEG has at most {} pixels", u16::MAX)));
    };
    let grey: Vec<u8>;
    let (bytes, colour) = match image.channels {
        1 => (&image.samples[..], ColorType::Luma),
        2 => {
            grey = image.samples.iter().step_by(2).copied().collect();
            (&grey[..], ColorType::Luma)
        }
        3 => (&image.samples[..], ColorType::Rgb),
        _ => (&image.samples[..], ColorType::Rgba),
    };
    Encoder::new(out, QUALITY).encode(bytes, width, height, colour).map_err(io::Error::other)
}
