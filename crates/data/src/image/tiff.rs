//! `.tif` files. These go to the `tiff` crate itself, since `image` reads neither grey floats nor further pages.

use std::io::{self, Cursor, Seek, Write};

use cgis_driver::Code;
use cgis_driver::diagnostic::{Diagnostic, Fallible};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::encoder::colortype::{self, ColorType as Pixel};
use tiff::encoder::{Compression, DeflateLevel, TiffEncoder, TiffValue};
use tiff::tags::{ExtraSamples, Tag};
use tiff::{ColorType, TiffError, TiffResult};

use super::{Decoded, Image, LUMA, Sample};
use crate::deferred::Deferred;
use crate::{DataFile, MAX_DATA_BYTES, data_file};

/// The bit of `NewSubfileType` that marks a thumbnail, or a level of a pyramid.
const REDUCED: u32 = 1;

/// A file being read.
struct Reader<'a> {
    file: DataFile<'a>,
    decoder: Decoder<Cursor<&'a [u8]>>,
    /// The pixels of the pages so far.
    pixels: u64,
}

/// Decodes the first page or, for a 3-D stream, all pages.
pub(super) fn read(file: DataFile, bytes: &[u8]) -> Fallible<Decoded> {
    let fault = |error| fault(file, error);
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_DATA_BYTES as usize;
    limits.intermediate_buffer_size = MAX_DATA_BYTES as usize;
    let decoder = Decoder::new(Cursor::new(bytes)).map_err(fault)?.with_limits(limits);
    let mut reader = Reader { file, decoder, pixels: 0 };
    let mut pages = vec![reader.page()?];
    while reader.next_page().map_err(fault)? {
        if file.dimensions() < 3 {
            let warning = file.warning(format!("has several pages, but `{}` gets only the first", file.name()));
            return Ok(Decoded { pages, warning: Some(warning.help("a 3-D stream gets a plane for each page")) });
        }
        let first = &pages[0];
        let page = reader.page()?;
        if (page.size, page.channels, page.sample) != (first.size, first.channels, first.sample) {
            let problem = format!("has another size or type on page {} than on the first", pages.len() + 1);
            return Err(file.fault(Code::SizeMismatch, problem).into());
        }
        pages.push(page);
    }
    Ok(Decoded { pages, warning: None })
}

fn fault(file: DataFile, error: TiffError) -> Box<Diagnostic> {
    match error {
        TiffError::IoError(_) => file.damaged("TIFF", "it is cut short or damaged"),
        TiffError::LimitsExceeded => data_file::too_large(file.path),
        TiffError::UnsupportedError(what) => unsupported(file, what),
        TiffError::FormatError(_) | TiffError::IntSizeError | TiffError::UsageError(_) => file.damaged("TIFF", error),
    }
}

fn unsupported(file: DataFile, what: impl std::fmt::Display) -> Box<Diagnostic> {
    let fault = file.fault(Code::BadData, format!("is a kind of TIFF that cgis does not read: {what}"));
    fault.help("save it as grey or RGB, with no compression or with LZW, Deflate, PackBits or JPEG").into()
}

impl Reader<'_> {
    /// Moves to the next page of full size, and says whether there is one.
    fn next_page(&mut self) -> TiffResult<bool> {
        while self.decoder.more_images() {
            self.decoder.next_image()?;
            if self.decoder.find_tag_unsigned::<u32>(Tag::NewSubfileType)?.is_none_or(|kind| kind & REDUCED == 0) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn page(&mut self) -> Fallible<Image<'static>> {
        let file = self.file;
        let decoder = &mut self.decoder;
        let fault = |error| fault(file, error);
        let (width, height) = decoder.dimensions().map_err(fault)?;
        self.pixels += u64::from(width) * u64::from(height);
        file.check_count(self.pixels)?;
        let colour = decoder.colortype().map_err(fault)?;
        let (channels, bits) = match colour {
            ColorType::Gray(bits @ (1 | 2 | 4 | 8 | 16 | 32 | 64)) => (1, bits),
            ColorType::RGB(bits @ (8 | 16 | 32 | 64)) | ColorType::YCbCr(bits @ 8) => (3, bits),
            ColorType::RGBA(bits @ (8 | 16 | 32 | 64)) => (4, bits),
            ColorType::Multiband { bit_depth: bits @ (8 | 16 | 32 | 64), num_samples: count @ 2..=4 } => {
                (usize::from(count), bits)
            }
            other => return Err(unsupported(file, format!("its pixels are {other:?}"))),
        };
        let mut decoded = DecodingResult::U8(Vec::new());
        let layout = decoder.read_image_to_buffer(&mut decoded).map_err(fault)?;
        let (sample, mut samples) = match decoded {
            DecodingResult::U8(packed) if bits < 8 => {
                (Sample::Level { white: (1 << bits) - 1 }, unpacked(&packed, width as usize, bits.into()))
            }
            DecodingResult::U8(levels) => (Sample::EIGHT_BITS, levels),
            DecodingResult::U16(levels) => {
                (Sample::SIXTEEN_BITS, levels.into_iter().flat_map(u16::to_be_bytes).collect())
            }
            DecodingResult::F16(values) => (Sample::Half, values.iter().flat_map(|it| it.to_le_bytes()).collect()),
            DecodingResult::F32(values) => floats(Sample::Single, values, f32::to_le_bytes),
            DecodingResult::F64(values) => floats(Sample::Double, values, f64::to_le_bytes),
            // Such integers are measurements, and have no white.
            DecodingResult::I8(values) => floats(Sample::Single, values, |it| f32::from(it).to_le_bytes()),
            DecodingResult::I16(values) => floats(Sample::Single, values, |it| f32::from(it).to_le_bytes()),
            DecodingResult::I32(values) => floats(Sample::Double, values, |it| f64::from(it).to_le_bytes()),
            DecodingResult::U32(values) => floats(Sample::Double, values, |it| f64::from(it).to_le_bytes()),
            DecodingResult::I64(_) | DecodingResult::U64(_) => return Err(unsupported(file, "it has 64-bit integers")),
        };
        let plane_bytes = width as usize * height as usize * sample.bytes();
        if samples.len() < plane_bytes * channels {
            return Err(file.damaged("TIFF", "it lacks some of its channels"));
        }
        samples.truncate(plane_bytes * channels);
        if layout.planes > 1 {
            samples = interleaved(&samples, plane_bytes, sample.bytes());
        }
        if matches!(colour, ColorType::YCbCr(_)) {
            samples.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = rgb(*pixel));
        }
        let orientation = decoder.find_tag_unsigned(Tag::Orientation).map_err(fault)?;
        Ok(Image { size: [width, height], channels, sample, samples: samples.into() }.turned(orientation))
    }
}

fn floats<T, const N: usize>(sample: Sample, values: Vec<T>, bytes: impl Fn(T) -> [u8; N]) -> (Sample, Vec<u8>) {
    (sample, values.into_iter().flat_map(bytes).collect())
}

/// A byte for each sample of fewer bits. Each row starts with a new byte.
fn unpacked(packed: &[u8], width: usize, bits: usize) -> Vec<u8> {
    let rows = packed.chunks_exact((width * bits).div_ceil(8));
    rows.flat_map(|row| (0..width).map(move |x| row[x * bits / 8] << (x * bits % 8) >> (8 - bits))).collect()
}

/// Pixel after pixel, from channel after channel.
fn interleaved(planes: &[u8], plane_bytes: usize, sample_bytes: usize) -> Vec<u8> {
    let pixel = |start: usize| planes.chunks_exact(plane_bytes).flat_map(move |plane| &plane[start..][..sample_bytes]);
    (0..plane_bytes).step_by(sample_bytes).flat_map(pixel).copied().collect()
}

/// The colour for a luma and two colour differences, as JPEG compression leaves them.
fn rgb([luma, blue, red]: [u8; 3]) -> [u8; 3] {
    let [of_red, of_green, of_blue] = LUMA.map(|share| share as f32 / 1000.0);
    let luma = f32::from(luma);
    let red = luma + (f32::from(red) - 128.0) * 2.0 * (1.0 - of_red);
    let blue = luma + (f32::from(blue) - 128.0) * 2.0 * (1.0 - of_blue);
    [red, (luma - of_red * red - of_blue * blue) / of_green, blue].map(|level| level.round() as u8)
}

/// Encodes a picture whose rows make so many pages.
pub(super) fn write(out: impl Write + Seek, image: &Image, pages: u32) -> io::Result<()> {
    use colortype::{Gray8, Gray16, Gray32Float, Gray64Float, RGB8, RGB16, RGB32Float, RGB64Float};
    let mut out = Deferred::new(out);
    let samples = &image.samples;
    let written = match image.sample {
        Sample::SIXTEEN_BITS => {
            let levels: Vec<u16> = samples.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
            write_as::<Gray16, RGB16>(&mut out, image, pages, &levels)
        }
        Sample::Level { .. } => write_as::<Gray8, RGB8>(&mut out, image, pages, samples),
        Sample::Single => {
            write_as::<Gray32Float, RGB32Float>(&mut out, image, pages, &bytemuck::pod_collect_to_vec(samples))
        }
        Sample::Double => {
            write_as::<Gray64Float, RGB64Float>(&mut out, image, pages, &bytemuck::pod_collect_to_vec(samples))
        }
        Sample::Half => unreachable!("halves are widened for a TIFF"),
    };
    out.finish().and(written.map_err(io::Error::other))
}

fn write_as<Grey: Pixel, Colour: Pixel<Inner = Grey::Inner>>(
    out: impl Write + Seek,
    image: &Image,
    pages: u32,
    samples: &[Grey::Inner],
) -> TiffResult<()>
where
    [Grey::Inner]: TiffValue,
{
    let mut encoder = TiffEncoder::new(out)?.with_compression(Compression::Deflate(DeflateLevel::Fast));
    let size = [image.size[0], image.size[1] / pages];
    for page in samples.chunks(samples.len() / pages as usize) {
        if image.channels < 3 {
            write_page::<Grey>(&mut encoder, size, image.has_alpha(), page)?;
        } else {
            write_page::<Colour>(&mut encoder, size, image.has_alpha(), page)?;
        }
    }
    Ok(())
}

fn write_page<P: Pixel>(
    encoder: &mut TiffEncoder<impl Write + Seek>,
    [width, height]: [u32; 2],
    has_alpha: bool,
    samples: &[P::Inner],
) -> TiffResult<()>
where
    [P::Inner]: TiffValue,
{
    let mut page = encoder.new_image::<P>(width, height)?;
    if has_alpha {
        page.extra_samples(&[ExtraSamples::UnassociatedAlpha])?;
    }
    page.write_data(samples)
}
