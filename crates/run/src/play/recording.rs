//! Records frames as a GIF, on a thread of its own, so that the play keeps its pace.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cgis_data::picture::{self, Animation};
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_hir::Code;
use cgis_project::files::unwritable;

use super::Frame;

/// The least and the most time that a frame of the GIF stays. Pauses are cut to the latter.
const DELAYS: [Duration; 2] = [Duration::from_millis(40), Duration::from_secs(1)];

/// A GIF in the making.
pub(super) struct Recording {
    pub(super) path: PathBuf,
    frames: SyncSender<(Frame, Instant)>,
    /// When the last frame was taken.
    last: Option<Instant>,
    encoder: JoinHandle<Fallible<()>>,
}

impl Recording {
    pub(super) fn start(path: &Path) -> Fallible<Self> {
        if !picture::is_animation(path) {
            let message = format!("cannot record into `{}`: its name must end in `.gif`", path.display());
            return Err(Diagnostic::error(Code::BadData, Place::whole(path), message).into());
        }
        let film = Animation::create(path)?;
        let (frames, receiver) = mpsc::sync_channel(1);
        let encoder = std::thread::Builder::new().spawn(move || encode(film, &receiver));
        Ok(Self { path: path.to_owned(), frames, last: None, encoder: encoder.map_err(|it| unwritable(path, &it))? })
    }

    /// Adds a frame, unless it comes too soon after the last one, or the encoder is still busy.
    pub(super) fn offer(&mut self, frame: &Frame) {
        let now = Instant::now();
        let is_due = self.last.is_none_or(|last| now - last >= DELAYS[0]);
        if is_due && !frame.pixels().is_empty() && self.frames.try_send((frame.clone(), now)).is_ok() {
            self.last = Some(now);
        }
    }

    /// Whether writing has failed.
    pub(super) fn has_failed(&self) -> bool {
        self.encoder.is_finished()
    }

    /// Saves the file, and returns its path.
    pub(super) fn finish(self) -> Fallible<PathBuf> {
        drop(self.frames);
        let saved = self.encoder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        saved.map(|()| self.path)
    }
}

/// Writes each frame once the next one tells how long it stayed. All get the size of the first.
fn encode(mut film: Animation, frames: &Receiver<(Frame, Instant)>) -> Fallible<()> {
    let mut frames = frames.iter().peekable();
    let size = frames.peek().map_or([0; 2], |(frame, _)| frame.size);
    while let Some((frame, shown)) = frames.next() {
        let delay = frames.peek().map_or(DELAYS[0], |(_, next)| (*next - shown).min(DELAYS[1]));
        let sides = size.map(|side| u16::try_from(side).expect("a frame is smaller than a GIF can be"));
        film.add_pixels(sides, &stretched(&frame, size), delay)?;
    }
    film.finish()
}

fn stretched(frame: &Frame, size: [u32; 2]) -> Vec<[u8; 3]> {
    let source = |at: u32, axis: usize| (at * frame.size[axis] / size[axis]) as usize;
    let pixel = |x, y| frame.pixels()[source(y, 1) * frame.size[0] as usize + source(x, 0)];
    (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| pixel(x, y))).collect()
}
