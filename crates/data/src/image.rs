//! Between pictures and streams, whatever the picture's file is like.

use cgis_driver::Code;
use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::Fallible;
use cgis_ir::{Base, Vector};

use super::{Slot, jpeg, png};

/// How much red, green and blue count towards luminance, in thousandths (ITU-R BT.601).
const LUMA: [u32; 3] = [299, 587, 114];

/// A picture as its file stores it.
pub(super) struct Image {
    /// The width and the height.
    pub(super) size: [u32; 2],
    /// Grey; grey and alpha; red, green and blue; or those and alpha.
    pub(super) channels: usize,
    /// The sample that stands for full intensity.
    pub(super) white: u16,
    /// Row after row, from the top.
    pub(super) samples: Vec<u16>,
}

/// The type of the slot's elements, if they can be pixels.
pub(super) fn pixel_type(slot: Slot) -> Fallible<Vector> {
    slot.ty().as_vector().ok_or_else(|| {
        let fault = slot.fault(Code::BadData, format!("is a picture, but {}, which is a struct", slot.description()));
        let field = slot.ty().fields().first().map_or("", |field| &field.name);
        fault.help(format!("name one field, as in `{}.{field}`, or use a `.npy` file", slot.name())).into()
    })
}

/// Reads a PNG or a JPEG, whichever it is, into elements of any width.
pub(super) fn read(slot: Slot, bytes: &[u8]) -> Fallible<Datum> {
    let ty = pixel_type(slot)?;
    let image = match bytes {
        [0x89, b'P', b'N', b'G', ..] => png::read(slot, bytes)?,
        [0xFF, 0xD8, ..] => jpeg::read(slot, bytes)?,
        _ => return Err(slot.damaged("picture", "it starts as neither a PNG nor a JPEG does")),
    };
    let (shape, rest) = image.size.split_at(slot.dimensions().min(2));
    if rest.iter().any(|&size| size != 1) {
        let problem =
            format!("is a picture of {} × {} pixels, but {}", image.size[0], image.size[1], slot.description());
        return Err(slot
            .fault(Code::SizeMismatch, problem)
            .help("declare a 2-D stream, with sizes such as `<W,H>`")
            .into());
    }
    let white = u32::from(image.white) * 1000;
    let word = |thousandths: u32| match ty.base {
        Base::Float => ((f64::from(thousandths) / f64::from(white)) as f32).to_bits(),
        Base::Int | Base::Uint => (thousandths + 500) / 1000,
        Base::Bool => u32::from(thousandths * 2 >= white),
    };
    let mut words = Vec::with_capacity(image.samples.len() / image.channels * usize::from(ty.width));
    for pixel in image.samples.chunks(image.channels) {
        let rgb = if let [r, g, b, ..] = *pixel { [r, g, b] } else { [pixel[0]; 3] }.map(u32::from);
        let alpha = if let [_, alpha] | [_, _, _, alpha] = *pixel { u32::from(alpha) * 1000 } else { white };
        let levels = match ty.width {
            1 | 2 => [rgb[0] * LUMA[0] + rgb[1] * LUMA[1] + rgb[2] * LUMA[2], alpha, 0, 0],
            _ => [rgb[0] * 1000, rgb[1] * 1000, rgb[2] * 1000, alpha],
        };
        words.extend(levels[..ty.width.into()].iter().map(|&level| word(level)));
    }
    Ok(slot.datum(shape.to_vec(), words))
}

/// The picture of an array, for a file whose samples go up to `most`.
pub(super) fn of(slot: Slot, array: &Array, most: u16) -> Fallible<Image> {
    let (ty, size) = (pixel_type(slot)?, array.picture_size());
    let sample = |(index, &word): (usize, &u32)| match ty.base {
        // A NaN becomes 0 here.
        Base::Float => Ok((f32::from_bits(word).clamp(0.0, 1.0) * 255.0).round() as u16),
        Base::Bool => Ok(if word == 0 { 0 } else { 255 }),
        Base::Int | Base::Uint => u16::try_from(word).ok().filter(|sample| *sample <= most).ok_or_else(|| {
            let value = cgis_ir::Constant::from_fn(ty.base.times(1), |_| word);
            let (pixel, width) = (index / usize::from(ty.width), size[0] as usize);
            let at = format!("x = {}, y = {}", pixel % width, pixel / width);
            let problem = format!("can hold 0 to {most}, but `{}` has {value} at {at}", slot.name());
            Box::new(slot.fault(Code::BadData, problem).help("a `.npy` file keeps any value"))
        }),
    };
    let samples: Vec<_> = array.words.iter().enumerate().map(sample).collect::<Fallible<_>>()?;
    let white = if samples.iter().all(|sample| *sample <= 255) { 255 } else { u16::MAX };
    Ok(Image { size, channels: ty.width.into(), white, samples })
}

impl Image {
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
        let mut samples = Vec::with_capacity(self.samples.len());
        for y in 0..size[1] as usize {
            for x in 0..size[0] as usize {
                let (x, y) = if orientation >= 5 { (y, x) } else { (x, y) };
                let x = if matches!(orientation, 2 | 3 | 7 | 8) { width - 1 - x } else { x };
                let y = if matches!(orientation, 3 | 4 | 6 | 7) { height - 1 - y } else { y };
                samples.extend_from_slice(&self.samples[(y * width + x) * self.channels..][..self.channels]);
            }
        }
        Self { size, samples, ..self }
    }
}
