//! `.png` files.

use std::io::{self, Cursor, Write};

use cgis_driver::diagnostic::Fallible;
use png::{BitDepth, ColorType, DecodingError, Transformations};

use super::{Image, Sample};
use crate::DataFile;

/// The most bytes that one byte of a deflate stream stands for.
const MAX_EXPANSION: u64 = 1032;

/// Decodes a picture; an animation gives its still.
pub(super) fn read(file: DataFile, bytes: &[u8]) -> Fallible<Image<'static>> {
    let damaged = |error| match error {
        DecodingError::IoError(_) => file.damaged("PNG", "it is cut short"),
        error => file.damaged("PNG", error),
    };
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    let header = decoder.read_header_info().map_err(damaged)?;
    let (size, pixels) = ([header.width, header.height], u64::from(header.width) * u64::from(header.height));
    let depth = if header.color_type == ColorType::Indexed { 8 } else { header.bit_depth as u32 };
    file.check_count(pixels)?;
    if pixels * header.bits_per_pixel() as u64 / 8 > bytes.len() as u64 * MAX_EXPANSION {
        return Err(file.damaged("PNG", format!("it is too short for {} × {} pixels", size[0], size[1])));
    }
    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut buffer = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut buffer).map_err(damaged)?;
    reader.finish().map_err(damaged)?;
    let white = u16::MAX >> (16 - depth);
    if depth < 8 {
        // The decoder has stretched fewer bits to eight.
        buffer.iter_mut().for_each(|sample| *sample /= u8::MAX / white as u8);
    }
    let image =
        Image { size, channels: frame.color_type.samples(), sample: Sample::Level { white }, samples: buffer.into() };
    Ok(image.upright(reader.info().exif_metadata.as_deref()))
}

/// Encodes a picture of 8 or 16 bits.
pub(crate) fn write(out: impl Write, image: &Image) -> io::Result<()> {
    let mut encoder = png::Encoder::new(out, image.size[0], image.size[1]);
    encoder.set_color(
        [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba][image.channels - 1],
    );
    if image.sample == Sample::SIXTEEN_BITS {
        encoder.set_depth(BitDepth::Sixteen);
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&image.samples)?;
    Ok(writer.finish()?)
}
