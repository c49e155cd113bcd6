//! Between pictures and streams, whatever the picture's file is like.

use std::borrow::Cow;

use cgis_driver::Code;
use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::Fallible;
use cgis_ir::{Base, Bits, Encoding, Format, Type, Vector};

use super::{Slot, jpeg, png};

/// How much red, green and blue count towards luminance, in thousandths (ITU-R BT.601).
const LUMA: [u32; 3] = [299, 587, 114];

/// A picture as its file stores it.
pub(super) struct Image<'a> {
    /// The width and the height.
    pub(super) size: [u32; 2],
    /// Grey; grey and alpha; red, green and blue; or those and alpha.
    pub(super) channels: usize,
    /// The sample that stands for full intensity.
    pub(super) white: u16,
    /// Row after row, from the top. A sample is a byte, or two with the high one first if white needs them.
    pub(super) samples: Cow<'a, [u8]>,
}

/// The type of the slot's elements, if they can be pixels.
pub(super) fn pixel_type(slot: Slot) -> Fallible<Vector> {
    let (kind, help) = match slot.ty() {
        Type::Vector(vector) => return Ok(*vector),
        Type::Matrix(_) => ("a matrix", "use a `.npy` file".into()),
        Type::Array(_) => ("an array", "use a `.npy` file".into()),
        Type::Struct(definition) => {
            let field = definition.fields.first().map_or("", |field| &field.name);
            ("a struct", format!("name one field, as in `{}.{field}`, or use a `.npy` file", slot.name()))
        }
    };
    let fault = slot.fault(Code::BadData, format!("is a picture, but {}, which is {kind}", slot.description()));
    Err(fault.help(help).into())
}

/// Reads a PNG or a JPEG, whichever it is, into elements of any width.
pub(super) fn read(slot: Slot, bytes: Vec<u8>) -> Fallible<Datum> {
    let ty = pixel_type(slot)?;
    let image = match bytes[..] {
        [0x89, b'P', b'N', b'G', ..] => png::read(slot, &bytes)?,
        [0xFF, 0xD8, ..] => jpeg::read(slot, &bytes)?,
        _ => return Err(slot.damaged("picture", "it starts as neither a PNG nor a JPEG does")),
    };
    drop(bytes);
    let (shape, rest) = image.size.split_at(slot.dimensions().min(2));
    if rest.iter().any(|&size| size != 1) {
        let problem =
            format!("is a picture of {} × {} pixels, but {}", image.size[0], image.size[1], slot.description());
        return Err(slot
            .fault(Code::SizeMismatch, problem)
            .help("declare a 2-D stream, with sizes such as `<W,H>`")
            .into());
    }
    let (shape, encoding) = (shape.to_vec(), Encoding { base: ty.base, format: slot.format() });
    if is_sample(encoding) && image.white == u16::from(u8::MAX) && image.channels == usize::from(ty.width) {
        return Ok(slot.datum(shape, image.samples.into_owned()));
    }
    Ok(slot.datum(shape, image.elements(encoding, ty.width.into())))
}

/// Whether a stored component is the same byte as a sample of 8 bits.
fn is_sample(encoding: Encoding) -> bool {
    encoding.base != Base::Bool && matches!(encoding.format, Some(Format::Unorm8 | Format::Uint8))
}

/// The picture of an array, for a file whose samples go up to `most`.
pub(super) fn of<'a>(slot: Slot, array: &'a Array, most: u16) -> Fallible<Image<'a>> {
    let (ty, size) = (pixel_type(slot)?, array.picture_size());
    let (encoding, channels) = (Encoding { base: ty.base, format: slot.format() }, usize::from(ty.width));
    if is_sample(encoding) {
        return Ok(Image { size, channels, white: u8::MAX.into(), samples: Cow::Borrowed(&array.bytes) });
    }
    let components = || array.bytes.chunks_exact(encoding.bytes()).map(|stored| encoding.read(stored));
    let mut is_deep = matches!(encoding.format, Some(Format::Unorm16 | Format::Uint16 | Format::Int16));
    if ty.base.is_integer() {
        for (index, value) in components().map(|bits| ty.base.integer(bits)).enumerate() {
            if !(0..=most.into()).contains(&value) {
                let (pixel, width) = (index / channels, size[0] as usize);
                let at = format!("x = {}, y = {}", pixel % width, pixel / width);
                let problem = format!("can hold 0 to {most}, but `{}` has {value} at {at}", slot.name());
                return Err(slot.fault(Code::BadData, problem).help("a `.npy` file keeps any value").into());
            }
            is_deep |= value > i128::from(u8::MAX);
        }
    }
    let white = if is_deep { most } else { u8::MAX.into() };
    let levels = components().map(|bits| match ty.base {
        // A NaN becomes 0 here.
        Base::Float | Base::Double => ((ty.base.real(bits) as f32).clamp(0.0, 1.0) * f32::from(white)).round() as u16,
        Base::Bool => bits as u16 * white,
        Base::Int | Base::Uint | Base::Long | Base::Ulong => bits as u16,
    });
    let samples = if white == u16::MAX {
        levels.flat_map(u16::to_be_bytes).collect()
    } else {
        levels.map(|level| level as u8).collect()
    };
    Ok(Image { size, channels, white, samples })
}

impl Image<'_> {
    fn pixel_bytes(&self) -> usize {
        if self.white == u16::MAX { 2 * self.channels } else { self.channels }
    }

    /// The pixels as stored vectors of `width` components.
    fn elements(&self, encoding: Encoding, width: usize) -> Vec<u8> {
        let white = u32::from(self.white);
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
        let (length, size) = (pixels.len() * width * encoding.bytes(), encoding.bytes());
        // Each component is written with all the bytes that any may have, and the next one overwrites the excess.
        let (mut bytes, mut end) = (vec![0; length + size_of::<Bits>()], 0);
        for pixel in pixels {
            let sample = |channel: usize| match self.white {
                u16::MAX => u32::from(u16::from_be_bytes([pixel[2 * channel], pixel[2 * channel + 1]])),
                _ => pixel[channel].into(),
            };
            let [r, g, b] = if self.channels >= 3 { [0, 1, 2].map(sample) } else { [sample(0); 3] };
            let alpha =
                by_sample[if self.channels.is_multiple_of(2) { sample(self.channels - 1) } else { white } as usize];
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

    /// The picture as viewers show it, by the orientation in its EXIF data.
    pub(super) fn upright(self, exif: Option<&[u8]>) -> Self {
        let exif = exif.and_then(|raw| {
            let read = exif::Reader::new().continue_on_error(true).read_raw(raw.to_vec());
            read.or_else(|error| error.distill_partial_result(drop)).ok()
        });
        let field = exif.as_ref().and_then(|exif| exif.get_field(exif::Tag::Orientation, exif::In::PRIMARY));
        let Some(orientation @ 2..=8) = field.and_then(|field| field.value.get_uint(0)) else { return self };
        let [width, height] = self.size.map(|size| size as usize);
        let size = if orientation >= 5 { [self.size[1], self.size[0]] } else { self.size };
        let (mut samples, pixel) = (Vec::with_capacity(self.samples.len()), self.pixel_bytes());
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
