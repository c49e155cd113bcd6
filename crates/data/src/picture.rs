//! What `show` displays, as a PNG file or a GIF.

mod animation;

use std::io::{self, Write};
use std::path::Path;

use cgis_driver::Code;
use cgis_driver::array::Array;
use cgis_driver::colour::{colours, pixels};
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_ir::{Program, Show};
use cgis_project::files;

pub use self::animation::Animation;
use crate::image::save::{Depth, level};
use crate::image::{Image, Sample};

/// Finds out before a run whether it has a picture that could be saved at `path`.
pub fn check_writable(path: &Path, program: &Program) -> Fallible<()> {
    if program.show.is_none() {
        let message = format!("`{}` has no `show` step, so there is no picture to save", program.name);
        let fault = Diagnostic::error(Code::BadRun, Place::of_program(program), message);
        return Err(fault.help("add `show(STREAM);` to CONTROL").into());
    }
    if !is_animation(path) {
        check_name(path).map_err(|fault| fault.help("or in `.gif`, for an animation of all steps"))?;
    }
    files::check_writable(path)
}

/// Whether `path` names an animation.
pub fn is_animation(path: &Path) -> bool {
    files::has_extension(path, ".gif")
}

/// Refuses a name that is not a PNG's.
pub fn check_name(path: &Path) -> Fallible<()> {
    if !files::has_extension(path, ".png") {
        let message = format!("cannot save a picture as `{}`: its name must end in `.png`", path.display());
        return Err(Diagnostic::error(Code::BadData, Place::whole(path), message).into());
    }
    Ok(())
}

/// Saves the shown stream's `array` as a PNG, of 8 bits unless another depth is asked for.
pub fn save(path: &Path, program: &Program, show: &Show, array: &Array, depth: Option<Depth>) -> Fallible<()> {
    let (sample, samples) = if depth == Some(Depth::Sixteen) {
        let levels = colours(program, show, array).flatten().map(|share| level(share, u16::MAX));
        (Sample::SIXTEEN_BITS, levels.flat_map(u16::to_be_bytes).collect())
    } else {
        (Sample::EIGHT_BITS, pixels(program, show, array).into_flattened())
    };
    let image = Image { size: array.picture_size(), channels: 3, sample, samples: samples.into() };
    files::write_whole(path, |out| crate::image::png::write(out, &image))
}

/// Writes red, green and blue bytes as a PNG of that width and height, quickly rather than small.
pub fn encode(out: &mut dyn Write, size: [u32; 2], pixels: &[u8]) -> io::Result<()> {
    let mut encoder = png::Encoder::new(out, size[0], size[1]);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    Ok(writer.finish()?)
}

/// The same as a JPEG for a picture that moves, which is much smaller but not exact.
pub fn encode_jpeg(out: &mut dyn Write, size: [u32; 2], pixels: &[u8]) -> io::Result<()> {
    /// Below 90, the encoder also halves the resolution of the colours.
    const QUALITY: u8 = 80;
    let [width, height] = size.map(|side| u16::try_from(side).map_err(io::Error::other));
    let encoder = jpeg_encoder::Encoder::new(out, QUALITY);
    encoder.encode(pixels, width?, height?, jpeg_encoder::ColorType::Rgb).map_err(io::Error::other)
}
