//! The pictures of a run, as an animated GIF.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cgis_driver::Code;
use cgis_driver::array::Array;
use cgis_driver::colour::pixels;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_ir::{Program, Show};
use cgis_project::files::{Draft, unwritable};

use super::palette;

/// How long a frame of a run stays.
const DELAY: Duration = Duration::from_millis(40);

/// A GIF that grows on disk, frame by frame. If it is dropped unfinished, nothing remains.
pub struct Film {
    path: PathBuf,
    /// The file, until the first frame tells its size.
    blank: Option<Draft>,
    encoder: Option<gif::Encoder<Draft>>,
}

impl Film {
    /// Starts the film that will replace the file at `path`.
    pub fn create(path: &Path) -> Fallible<Self> {
        let draft = Draft::new(path).map_err(|error| unwritable(path, &error))?;
        Ok(Self { path: path.to_owned(), blank: Some(draft), encoder: None })
    }

    /// Appends the picture of the shown stream's `array`.
    pub fn add(&mut self, program: &Program, show: &Show, array: &Array) -> Fallible<()> {
        let [width, height] = array.picture_size();
        let (Ok(width), Ok(height)) = (u16::try_from(width), u16::try_from(height)) else {
            let message =
                format!("the picture is {width} × {height}, but a side of a GIF has at most {} pixels", u16::MAX);
            let fault = Diagnostic::error(Code::Limit, Place::in_program(program, show.span), message);
            return Err(fault.help("use smaller sizes, or save the last picture as `.png`").into());
        };
        self.add_pixels([width, height], &pixels(program, show, array), DELAY)
    }

    /// Appends a picture that stays for so long. All have the size of the first.
    pub fn add_pixels(&mut self, [width, height]: [u16; 2], pixels: &[[u8; 3]], delay: Duration) -> Fallible<()> {
        let (colours, indices) = palette::reduce(pixels);
        // A GIF counts hundredths of a second.
        let delay = (delay.as_secs_f64() * 100.0).round() as u16;
        let frame = gif::Frame::from_palette_pixels(width, height, indices, colours.into_flattened(), None);
        self.append(&gif::Frame { delay, ..frame }).map_err(|error| self.failed(error))
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Fallible<()> {
        let empty = || unwritable(&self.path, &io::Error::other("the run made no picture"));
        let draft = self.encoder.take().ok_or_else(empty)?.into_inner().map_err(|error| self.failed(error))?;
        draft.keep().map_err(|error| unwritable(&self.path, &error))
    }

    fn append(&mut self, frame: &gif::Frame<'_>) -> Result<(), gif::EncodingError> {
        if let Some(draft) = self.blank.take() {
            let encoder = gif::Encoder::new(draft, frame.width, frame.height, &[])?;
            self.encoder.insert(encoder).set_repeat(gif::Repeat::Infinite)?;
        }
        self.encoder.iter_mut().try_for_each(|encoder| encoder.write_frame(frame))
    }

    fn failed(&self, error: gif::EncodingError) -> Box<Diagnostic> {
        match error {
            gif::EncodingError::Io(error) => unwritable(&self.path, &error),
            error => unwritable(&self.path, &io::Error::other(error)),
        }
    }
}
