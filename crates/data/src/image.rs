//! From pictures to streams, whatever the picture's file is like. [`save`] goes the other way.

mod exr;
mod jpeg;
mod plain;
pub(crate) mod png;
pub(super) mod save;
mod tiff;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::wording::panic_message;
use cgis_ir::{Base, Bits, Encoding, Format, Type, Vector};
use half::f16;

use super::DataFile;
use crate::number::{self, Number};
use crate::values::Values;

/// How much red, green and blue count towards luminance, in thousandths (ITU-R BT.601).
const LUMA: [u32; 3] = [299, 587, 114];

/// A kind of picture file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Png,
    Jpeg,
    Tiff,
    Exr,
    Hdr,
    WebP,
    Bmp,
}

/// What a file has for each channel of a pixel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sample {
    /// A share of the level that stands for full intensity. It is a byte, or two with the high one first.
    Level {
        white: u16,
    },
    /// Little-endian floats, which stand for themselves.
    Half,
    Single,
    Double,
}

/// A picture as its file stores it.
pub(crate) struct Image<'a> {
    /// The width and the height.
    pub(crate) size: [u32; 2],
    /// Grey; grey and alpha; red, green and blue; or those and alpha.
    pub(crate) channels: usize,
    pub(crate) sample: Sample,
    /// Row after row, from the top.
    pub(crate) samples: Cow<'a, [u8]>,
}

/// What a decoder has found in a file.
struct Decoded {
    /// At least one, and all alike. Only a 3-D stream gets more.
    pages: Vec<Image<'static>>,
    /// The warning about what was left out.
    warning: Option<Diagnostic>,
}

impl From<Image<'static>> for Decoded {
    fn from(image: Image<'static>) -> Self {
        Self { pages: vec![image], warning: None }
    }
}

impl Kind {
    /// The kind of file that starts with these bytes. Pictures are often misnamed.
    fn of(bytes: &[u8]) -> Option<Self> {
        Some(match bytes {
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [0xFF, 0xD8, ..] => Self::Jpeg,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            [0x76, 0x2F, 0x31, 0x01, ..] => Self::Exr,
            [b'#', b'?', ..] => Self::Hdr,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::WebP,
            [b'B', b'M', ..] => Self::Bmp,
            _ => return None,
        })
    }

    const fn name(self) -> &'static str {
        match self {
            Self::Png => "PNG",
            Self::Jpeg => "JPEG",
            Self::Tiff => "TIFF",
            Self::Exr => "OpenEXR",
            Self::Hdr => "Radiance HDR",
            Self::WebP => "WebP",
            Self::Bmp => "BMP",
        }
    }
}

impl Sample {
    pub(crate) const EIGHT_BITS: Self = Self::Level { white: u8::MAX as u16 };
    pub(crate) const SIXTEEN_BITS: Self = Self::Level { white: u16::MAX };

    const fn bytes(self) -> usize {
        match self {
            Self::SIXTEEN_BITS | Self::Half => 2,
            Self::Level { .. } => 1,
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// Whether a stored component has the same bytes as such a sample.
    fn is_stored_form(self, encoding: Encoding) -> bool {
        match (encoding.base, encoding.format) {
            (Base::Bool, _) => false,
            (_, Some(Format::Unorm8 | Format::Uint8)) => self == Self::EIGHT_BITS,
            (_, Some(Format::Half)) => self == Self::Half,
            (Base::Float, None) => self == Self::Single,
            (Base::Double, None) => self == Self::Double,
            (_, Some(Format::Unorm16 | Format::Uint16 | Format::Int8 | Format::Int16))
            | (Base::Int | Base::Uint | Base::Long | Base::Ulong, None) => false,
        }
    }

    /// The value of the sample that `bytes` starts with.
    fn value(self, bytes: &[u8]) -> f64 {
        let bytes = &bytes[..self.bytes()];
        match self {
            Self::Level { .. } => bytes.iter().fold(0.0, |level, &byte| level * 256.0 + f64::from(byte)),
            Self::Half => f16::from_bits(bytemuck::pod_read_unaligned(bytes)).to_f64(),
            Self::Single => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
            Self::Double => bytemuck::pod_read_unaligned(bytes),
        }
    }
}

/// The type of the target's elements, if they can be pixels.
pub(super) fn pixel_type(file: DataFile) -> Fallible<Vector> {
    let (kind, help) = match file.ty() {
        Type::Vector(vector) => return Ok(*vector),
        Type::Matrix(_) => ("a matrix", "use a `.npy` file".into()),
        Type::Array(_) => ("an array", "use a `.npy` file".into()),
        Type::Struct(definition) => {
            let field = definition.fields.first().map_or("", |field| &field.name);
            ("a struct", format!("name one field, as in `{}.{field}`, or use a `.npy` file", file.name()))
        }
    };
    let fault = file.fault(Code::BadData, format!("is a picture, but {}, which is {kind}", file.description()));
    Err(fault.help(help).into())
}

/// Reads a picture of any kind into elements of any width.
pub(super) fn read(file: DataFile, bytes: Vec<u8>) -> Fallible<Datum> {
    let ty = pixel_type(file)?;
    let Decoded { pages, warning } = decode(file, &bytes)?;
    drop(bytes);
    let page_count = pages.len() as u32;
    let image = pages.into_iter().reduce(Image::above).expect("a file has a page");
    let [width, height] = image.size;
    let shape = match file.dimensions() {
        3 if page_count > 1 => vec![width, height / page_count, page_count],
        2.. => vec![width, height],
        1 if height == 1 => vec![width],
        0 if image.size == [1, 1] => Vec::new(),
        _ => {
            let problem = format!("is a picture of {width} × {height} pixels, but {}", file.description());
            let help = "declare a 2-D stream, with sizes such as `<W,H>`";
            return Err(file.fault(Code::SizeMismatch, problem).help(help).into());
        }
    };
    let encoding = Encoding { base: ty.base, format: file.format() };
    let components = usize::from(ty.width);
    let mut datum = match image.sample {
        sample if sample.is_stored_form(encoding) && image.channels == components => {
            file.datum(shape, image.samples.into_owned())
        }
        Sample::Level { white } => file.datum(shape, image.elements_of_levels(white, encoding, components)),
        Sample::Half | Sample::Single | Sample::Double => image.elements_of_floats(file, components)?.finish(shape),
    };
    datum.warnings.extend(warning);
    Ok(datum)
}

fn decode(file: DataFile, bytes: &[u8]) -> Fallible<Decoded> {
    let unknown =
        || file.damaged("picture", "it starts as no PNG, JPEG, TIFF, OpenEXR, Radiance HDR, WebP or BMP does");
    let kind = Kind::of(bytes).ok_or_else(unknown)?;
    let decode = || match kind {
        Kind::Png => png::read(file, bytes).map(Decoded::from),
        Kind::Jpeg => jpeg::read(file, bytes).map(Decoded::from),
        Kind::Tiff => tiff::read(file, bytes),
        Kind::Exr => exr::read(file, bytes),
        Kind::Hdr => plain::read_hdr(file, bytes).map(Decoded::from),
        Kind::WebP => plain::read_webp(file, bytes).map(Decoded::from),
        Kind::Bmp => plain::read_bmp(file, bytes).map(Decoded::from),
    };
    // A decoder's panic at a damaged file must not end a whole batch.
    let decoded = catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|panic| Err(file.damaged(kind.name(), panic_message(&*panic))))?;
    if decoded.pages[0].size.contains(&0) {
        return Err(file.damaged(kind.name(), "it has no pixels"));
    }
    Ok(decoded)
}

impl Image<'_> {
    fn pixel_bytes(&self) -> usize {
        self.sample.bytes() * self.channels
    }

    fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// This picture with a like one below it.
    fn above(mut self, below: Self) -> Self {
        self.samples.to_mut().extend_from_slice(&below.samples);
        self.size[1] += below.size[1];
        self
    }

    /// The pixels as stored vectors of `width` components.
    fn elements_of_levels(&self, white: u16, encoding: Encoding, width: usize) -> Vec<u8> {
        let white = u32::from(white);
        let stored = |thousandths: u32| {
            let fraction = f64::from(thousandths) / f64::from(white * 1000);
            let bits: Bits = match encoding.base {
                Base::Float => (fraction as f32).to_bits().into(),
                Base::Double => fraction.to_bits(),
                Base::Int | Base::Uint | Base::Long | Base::Ulong => ((thousandths + 500) / 1000).into(),
                Base::Bool => (thousandths * 2 >= white * 1000).into(),
            };
            let mut stored = [0; size_of::<Bits>()];
            encoding.write(bits, &mut stored);
            stored
        };
        let by_sample: Vec<_> = (0..=white).map(|sample| stored(sample * 1000)).collect();
        let pixels = self.samples.chunks_exact(self.pixel_bytes());
        let length = pixels.len() * width * encoding.bytes();
        let size = encoding.bytes();
        // Each component is written with all the bytes that any may have, and the next one overwrites the excess.
        let (mut bytes, mut end) = (vec![0; length + size_of::<Bits>()], 0);
        for pixel in pixels {
            let sample = |channel: usize| match self.sample {
                Sample::SIXTEEN_BITS => u32::from(u16::from_be_bytes([pixel[2 * channel], pixel[2 * channel + 1]])),
                _ => pixel[channel].into(),
            };
            let [r, g, b] = if self.channels >= 3 { [0, 1, 2].map(sample) } else { [sample(0); 3] };
            let alpha = by_sample[if self.has_alpha() { sample(self.channels - 1) } else { white } as usize];
            let components = match width {
                1 | 2 => [stored(r * LUMA[0] + g * LUMA[1] + b * LUMA[2]), alpha, alpha, alpha],
                _ => [by_sample[r as usize], by_sample[g as usize], by_sample[b as usize], alpha],
            };
            for component in &components[..width] {
                bytes[end..end + component.len()].copy_from_slice(component);
                end += size;
            }
        }
        bytes.truncate(length);
        bytes
    }

    /// The same for floats, which must fit as the numbers of any file must.
    fn elements_of_floats<'a>(&self, file: DataFile<'a>, width: usize) -> Fallible<Values<'a>> {
        let pixels = self.samples.chunks_exact(self.pixel_bytes());
        let mut values = Values::new(file, pixels.len());
        for (index, pixel) in pixels.enumerate() {
            let sample = |channel: usize| self.sample.value(&pixel[channel * self.sample.bytes()..]);
            let [r, g, b] = if self.channels >= 3 { [0, 1, 2].map(sample) } else { [sample(0); 3] };
            let alpha = if self.has_alpha() { sample(self.channels - 1) } else { 1.0 };
            let components = match width {
                1 | 2 if r == g && g == b => [r, alpha, alpha, alpha],
                1 | 2 => {
                    let thousandths = r * f64::from(LUMA[0]) + g * f64::from(LUMA[1]) + b * f64::from(LUMA[2]);
                    [thousandths / 1000.0, alpha, alpha, alpha]
                }
                _ => [r, g, b, alpha],
            };
            for &component in &components[..width] {
                if !values.push(Number::Double(component), || Place::whole(file.path)) {
                    let at = position(index, self.size);
                    let why = number::does_not_fit(values.base());
                    let problem = format!("has {component:?} for `{}` at {at}, {why}", file.name());
                    return Err(file.fault(Code::BadData, problem).into());
                }
            }
        }
        Ok(values)
    }

    /// The picture as viewers show it, by the orientation in its EXIF data.
    fn upright(self, exif: Option<&[u8]>) -> Self {
        let exif = exif.and_then(|raw| {
            let read = exif::Reader::new().continue_on_error(true).read_raw(raw.to_vec());
            read.or_else(|error| error.distill_partial_result(drop)).ok()
        });
        let field = exif.as_ref().and_then(|exif| exif.get_field(exif::Tag::Orientation, exif::In::PRIMARY));
        self.turned(field.and_then(|field| field.value.get_uint(0)))
    }

    /// The same, by the number that EXIF and TIFF give an orientation.
    fn turned(self, orientation: Option<u32>) -> Self {
        let Some(orientation @ 2..=8) = orientation else { return self };
        let [width, height] = self.size.map(|size| size as usize);
        let size = if orientation >= 5 { [self.size[1], self.size[0]] } else { self.size };
        let mut samples = Vec::with_capacity(self.samples.len());
        let pixel = self.pixel_bytes();
        for y in 0..size[1] as usize {
            for x in 0..size[0] as usize {
                let (x, y) = if orientation >= 5 { (y, x) } else { (x, y) };
                let x = if matches!(orientation, 2 | 3 | 7 | 8) { width - 1 - x } else { x };
                let y = if matches!(orientation, 3 | 4 | 6 | 7) { height - 1 - y } else { y };
                samples.extend_from_slice(&self.samples[(y * width + x) * pixel..][..pixel]);
            }
        }
        Self { size, samples: samples.into(), ..self }
    }
}

/// Where the pixel with this number lies, as a message says it.
fn position(pixel: usize, [width, _]: [u32; 2]) -> String {
    format!("x = {}, y = {}", pixel % width as usize, pixel / width as usize)
}
