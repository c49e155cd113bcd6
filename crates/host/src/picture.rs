//! What `show` displays, as a PNG file or a GIF.

mod film;
mod palette;

use std::io::{self, Write};
use std::path::Path;

use cgis_hir::Code;
use cgis_ir::{Base, Channels, Program, Show, Vector, scalar};

pub(crate) use self::film::Film;
use crate::data::Array;
use crate::diagnostic::{Diagnostic, Fallible, Place};
use crate::files;

/// The number of the alpha channel.
const ALPHA: u8 = 3;

/// Finds out before a run whether it has a picture that could be saved at `path`.
pub(crate) fn check_writable(path: &Path, program: &Program) -> Fallible<()> {
    if program.show.is_none() {
        let message = format!("`{}` has no `show` step, so there is no picture to save", program.name);
        let fault = Diagnostic::error(Code::BadRun, Place::of_program(program), message);
        return Err(fault.help("add `show(STREAM);` to CONTROL").into());
    }
    if !is_film(path) {
        check_name(path).map_err(|fault| fault.help("or in `.gif`, for an animation of all steps"))?;
    }
    files::check_writable(path)
}

/// Whether `path` names an animation.
pub(crate) fn is_film(path: &Path) -> bool {
    files::has_extension(path, ".gif")
}

/// Refuses a name that is not a PNG's.
pub(crate) fn check_name(path: &Path) -> Fallible<()> {
    if !files::has_extension(path, ".png") {
        let message = format!("cannot save a picture as `{}`: its name must end in `.png`", path.display());
        return Err(Diagnostic::error(Code::BadData, Place::whole(path), message).into());
    }
    Ok(())
}

/// Saves the shown stream's `array` as a PNG.
pub(crate) fn save(path: &Path, program: &Program, show: &Show, array: &Array) -> Fallible<()> {
    let pixels = pixels(program, show, array);
    files::write_whole(path, |out| {
        encode(out, array.picture_size(), pixels.as_flattened(), png::Compression::default())
    })
}

/// The colour of each element of the shown stream.
pub(crate) fn pixels(program: &Program, show: &Show, array: &Array) -> Vec<[u8; 3]> {
    let ty = program.element_type(&show.stream).as_vector().unwrap_or(Vector::FLOAT);
    array.words.chunks(ty.width.into()).map(|element| colour(ty.base, show.channels, element)).collect()
}

/// Writes red, green and blue bytes as a PNG of that width and height.
pub(crate) fn encode(out: &mut dyn Write, size: [u32; 2], pixels: &[u8], effort: png::Compression) -> io::Result<()> {
    let mut encoder = png::Encoder::new(out, size[0], size[1]);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(effort);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    Ok(writer.finish()?)
}

/// An element's red, green and blue, over black.
pub(crate) fn colour(base: Base, channels: Option<Channels>, element: &[u32]) -> [u8; 3] {
    let base = if base == Base::Bool { Base::Uint } else { base };
    let level = |word| f32::from_bits(scalar::convert(base, Base::Float, word)).clamp(0.0, 1.0);
    let mut rgba = [0.0, 0.0, 0.0, 1.0];
    match (channels, element) {
        (None, &[grey]) => rgba[..3].fill(level(grey)),
        (Some(channels), &[grey]) if channels.iter().eq([ALPHA]) => rgba[..3].fill(level(grey)),
        _ => {
            let channels = channels.unwrap_or(Channels(0b1111)).iter();
            channels.zip(element).for_each(|(channel, &word)| rgba[usize::from(channel)] = level(word));
        }
    }
    // A NaN becomes black here.
    std::array::from_fn(|i| (rgba[i] * rgba[usize::from(ALPHA)] * 255.0).round() as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(channels: Option<u8>, element: &[f32]) -> [u8; 3] {
        colour(Base::Float, channels.map(Channels), &element.iter().map(|x| x.to_bits()).collect::<Vec<_>>())
    }

    #[test]
    fn the_width_gives_the_colours_unless_there_are_letters() {
        assert_eq!(floats(None, &[0.2]), [51, 51, 51]);
        assert_eq!(floats(None, &[0.2, 1.0]), [51, 255, 0]);
        assert_eq!(floats(None, &[1.0, 0.4, 0.0, 0.5]), [128, 51, 0]);
        assert_eq!(floats(Some(0b0100), &[0.2]), [0, 0, 51]);
        assert_eq!(floats(Some(0b1000), &[0.2]), [51, 51, 51]);
        assert_eq!(floats(Some(0b1010), &[1.0, 0.2]), [0, 51, 0]);
    }

    #[test]
    fn values_are_cut() {
        assert_eq!(floats(None, &[7.0, -1.0, f32::NAN]), [255, 0, 0]);
        assert_eq!(colour(Base::Int, None, &[5, (-5i32).cast_unsigned(), 0]), [255, 0, 0]);
        assert_eq!(colour(Base::Bool, None, &[1]), [255, 255, 255]);
    }
}
