//! From streams to pictures: which depth a file gets, and what that loses.

use std::borrow::Cow;

use cgis_driver::Code;
use cgis_driver::array::Array;
use cgis_driver::diagnostic::{Diagnostic, Fallible};
use cgis_ir::{Base, Bits, Encoding, Format};
use cgis_project::files::write_whole;
use half::f16;
use serde::{Deserialize, Serialize};

use super::{Image, Kind, Sample, exr, jpeg, pixel_type, plain, png, position, tiff};
use crate::DataFile;

/// The bits of each sample of a saved picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Depth {
    Eight,
    Sixteen,
}

/// A stream on its way into a picture file.
struct Pixels<'a> {
    file: DataFile<'a>,
    kind: Kind,
    array: &'a Array,
    encoding: Encoding,
    channels: usize,
    /// That of the stream's format, or else the one that was asked for.
    depth: Option<Depth>,
}

/// Saves an array as a picture. Returns the warning about its depth, if there is one.
pub(crate) fn write(file: DataFile, kind: Kind, array: &Array, asked: Option<Depth>) -> Fallible<Option<Diagnostic>> {
    let ty = pixel_type(file)?;
    let depth = match file.format() {
        Some(Format::Unorm8 | Format::Uint8 | Format::Int8) => Some(Depth::Eight),
        Some(Format::Unorm16 | Format::Uint16 | Format::Int16) => Some(Depth::Sixteen),
        Some(Format::Half) | None => asked,
    };
    let encoding = Encoding { base: ty.base, format: file.format() };
    let pixels = Pixels { file, kind, array, encoding, channels: ty.width.into(), depth };
    let sample = pixels.sample();
    let image =
        Image { size: array.picture_size(), channels: pixels.channels, sample, samples: pixels.samples(sample)? };
    write_whole(file.path, |out| match kind {
        Kind::Png => png::write(out, &image),
        Kind::Jpeg => jpeg::write(out, &image),
        Kind::Tiff => tiff::write(out, &image, array.shape.get(2).copied().unwrap_or(1)),
        Kind::Exr => exr::write(out, &image),
        Kind::Hdr => plain::write_hdr(out, &image),
        Kind::WebP => plain::write_webp(out, &image),
        Kind::Bmp => plain::write_bmp(out, &image),
    })?;
    Ok(pixels.warning(sample))
}

/// The level of a value from 0 to 1. Any other is cut, and a NaN becomes 0.
pub(crate) fn level(value: f32, white: u16) -> u16 {
    (value.clamp(0.0, 1.0) * f32::from(white)).round() as u16
}

impl<'a> Pixels<'a> {
    fn components(&self) -> impl Iterator<Item = Bits> {
        self.array.bytes.chunks_exact(self.encoding.bytes()).map(|stored| self.encoding.read(stored))
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.components().map(|bits| self.encoding.base.real(bits))
    }

    /// Whether the file can have levels of 16 bits.
    fn can_have_16_bits(&self) -> bool {
        matches!(self.kind, Kind::Png | Kind::Tiff)
    }

    /// What the file gets for each component.
    fn sample(&self) -> Sample {
        let Encoding { base, format } = self.encoding;
        match (self.kind, self.depth) {
            (Kind::Exr, _) if format == Some(Format::Half) => Sample::Half,
            (Kind::Exr, Some(Depth::Sixteen)) if format.is_none() => Sample::Half,
            (Kind::Exr | Kind::Hdr, _) => Sample::Single,
            (Kind::Tiff, None) if base == Base::Double => Sample::Double,
            (Kind::Tiff, None) if base == Base::Float => Sample::Single,
            _ if !self.can_have_16_bits() => Sample::EIGHT_BITS,
            (_, Some(Depth::Sixteen)) => Sample::SIXTEEN_BITS,
            (_, None) if base.is_integer() && self.values().any(|value| value > u8::MAX.into()) => Sample::SIXTEEN_BITS,
            (_, Some(Depth::Eight) | None) => Sample::EIGHT_BITS,
        }
    }

    fn samples(&self, sample: Sample) -> Fallible<Cow<'a, [u8]>> {
        let base = self.encoding.base;
        if self.kind == Kind::Hdr {
            self.check("finite values from 0 up", |value| (0.0..1e38).contains(&value))?;
        }
        if sample.is_stored_form(self.encoding) {
            return Ok(Cow::Borrowed(&self.array.bytes));
        }
        if base.is_integer() {
            let most = match sample {
                Sample::Level { white } => f64::from(white),
                Sample::Half => f64::from(1 << f16::MANTISSA_DIGITS),
                Sample::Single | Sample::Double => f64::from(1 << f32::MANTISSA_DIGITS),
            };
            let least = if matches!(sample, Sample::Level { .. }) { 0.0 } else { -most };
            self.check(&format!("{least} to {most}"), |value| (least..=most).contains(&value))?;
        }
        let levels = |white: u16| {
            self.values().map(move |value| if base.is_integer() { value as u16 } else { level(value as f32, white) })
        };
        Ok(Cow::Owned(match sample {
            Sample::SIXTEEN_BITS => levels(u16::MAX).flat_map(u16::to_be_bytes).collect(),
            Sample::Level { white } => levels(white).map(|level| level as u8).collect(),
            Sample::Half => self.values().flat_map(|value| f16::from_f64(value).to_le_bytes()).collect(),
            Sample::Single => self.values().flat_map(|value| (value as f32).to_le_bytes()).collect(),
            Sample::Double => self.values().flat_map(f64::to_le_bytes).collect(),
        }))
    }

    /// Refuses the first value that the file cannot hold.
    fn check(&self, range: &str, fits: impl Fn(f64) -> bool) -> Fallible<()> {
        let base = self.encoding.base;
        let Some((index, bits)) = self.components().enumerate().find(|&(_, bits)| !fits(base.real(bits))) else {
            return Ok(());
        };
        let at = position(index / self.channels, self.array.picture_size());
        let problem = format!("can hold {range}, but `{}` has {} at {at}", self.file.name(), base.spell(bits));
        Err(self.file.fault(Code::BadData, problem).help("a `.npy` file keeps any value").into())
    }

    /// What to say of a depth that nobody chose, or that the file cannot have.
    fn warning(&self, sample: Sample) -> Option<Diagnostic> {
        let name = self.file.name();
        let base = self.encoding.base;
        if !matches!(sample, Sample::Level { .. }) || base == Base::Bool {
            return None;
        }
        let (problem, help) = match self.depth {
            Some(Depth::Sixteen) if sample == Sample::EIGHT_BITS => (
                format!("has 8 bits, since {} cannot have 16", self.kind.name()),
                "a `.png` or `.tif` file can".to_owned(),
            ),
            Some(_) => return None,
            None if base.is_integer() && self.can_have_16_bits() => {
                let which = if sample == Sample::SIXTEEN_BITS { "a" } else { "no" };
                let problem = format!("has {} bits, since {which} value of `{name}` is above 255", 8 * sample.bytes());
                (problem, "choose with `--depth 8` or `--depth 16`, or give the stream a format".to_owned())
            }
            // A JPEG is known to lose more than that.
            None if base.is_integer() || self.kind == Kind::Jpeg => return None,
            None => {
                let keeps = if self.can_have_16_bits() { "`--depth 16` keeps more, and " } else { "" };
                (
                    self.lost_levels()?,
                    format!("{keeps}a `.tif` or `.exr` file keeps floats; `--depth 8` says that this is meant"),
                )
            }
        };
        Some(self.file.warning(problem).help(help))
    }

    /// How 8 bits make values equal that differ by more than rounding, if they do.
    fn lost_levels(&self) -> Option<String> {
        const HALF_LEVEL: f64 = 0.5 / u8::MAX as f64;
        let (mut shallow, mut deep) = ([false; 1 << u8::BITS], vec![false; 1 << u16::BITS]);
        let mut is_cut = false;
        for value in self.values() {
            shallow[usize::from(level(value as f32, u8::MAX.into()))] = true;
            deep[usize::from(level(value as f32, u16::MAX))] = true;
            is_cut |= !(-HALF_LEVEL..=1.0 + HALF_LEVEL).contains(&value);
        }
        let [kept, all] = [&shallow[..], &deep].map(|seen| seen.iter().filter(|&&is_seen| is_seen).count());
        let name = self.file.name();
        match (kept < all, is_cut) {
            (true, true) => Some(format!(
                "has 8 bits, which keep {kept} of the {all} levels of `{name}` within 0…1, and none outside"
            )),
            (true, false) => Some(format!("has 8 bits, which keep {kept} of the {all} levels of `{name}`")),
            (false, true) => Some(format!("has 8 bits, which keep no value of `{name}` outside 0…1")),
            (false, false) => None,
        }
    }
}
