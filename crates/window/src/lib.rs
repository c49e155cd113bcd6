//! The window in which a program plays. Internal to cgis, with no stable API.
//!
//! It draws without a GPU, so it also works beside a kernel that keeps the GPU busy, and on a machine that has none.

mod bar;
mod canvas;
mod shell;
mod sliders;
mod view;

use std::path::PathBuf;

use cgis_driver::Code;
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_run::play::{Event, Frame, PlayCommand, Status};
use winit::event_loop::{EventLoop, EventLoopProxy};

use crate::shell::Shell;
use crate::view::View;

/// A connection to the display, whose window is not open yet.
pub struct Window(EventLoop<Update>);

/// Lets any thread change what the window shows.
#[derive(Clone)]
pub struct Screen(EventLoopProxy<Update>);

/// Such a change.
enum Update {
    Frame(Frame),
    Status(Status),
    /// A sentence for the user, which stays until the next click or key.
    Note(String),
    Close,
}

/// What the user does in the window.
#[derive(Debug)]
pub enum Input {
    Command(PlayCommand),
    /// A click with the right button, on this element of the picture.
    Pick([u32; 2]),
}

impl Window {
    /// Connects to the display. Only the main thread can. The error says why there is none.
    pub fn connect() -> Result<Self, String> {
        EventLoop::with_user_event().build().map(Self).map_err(|error| reason(&error))
    }

    pub fn screen(&self) -> Screen {
        Screen(self.0.create_proxy())
    }

    /// Opens the window for the program in this file, and returns once it is closed. Recordings go beside the file.
    pub fn run(self, file: PathBuf, tell: impl Fn(Input) + 'static) -> Result<(), String> {
        let mut shell = Shell::new(View::new(file, Box::new(tell)));
        self.0.run_app(&mut shell).map_err(|error| reason(&error))?;
        shell.failure.map_or(Ok(()), Err)
    }
}

impl Screen {
    /// Shows what an event means for the window.
    pub fn follow(&self, event: &Event) {
        match event {
            Event::Status(status) => self.update(Update::Status(status.clone())),
            Event::Recorded(Ok(path)) => self.update(Update::Note(format!("Saved {}", path.display()))),
            Event::Recorded(Err(fault)) => self.update(Update::Note(fault.message.clone())),
            Event::Ended { .. } => self.update(Update::Close),
            Event::Frame(frame) => self.update(Update::Frame(frame.clone())),
            Event::Answer { .. } | Event::Summary { .. } | Event::Printed(_) | Event::Replay(_) => {}
        }
    }

    /// Changes the window, unless it has been closed.
    fn update(&self, update: Update) {
        let _ = self.0.send_event(update);
    }
}

/// The error for a window that cannot be opened, for that reason.
pub fn no_window(place: Place, why: &str) -> Diagnostic {
    let fault = Diagnostic::error(Code::Device, place, format!("cannot open a window: {why}"));
    fault.help("without a display, `cgis run --steps 100 --show FILE.gif` saves an animation")
}

/// An error of winit, without the place in its source that it starts with.
fn reason(error: &dyn std::error::Error) -> String {
    let text = error.to_string();
    let rest = text.strip_prefix("os error at ").and_then(|rest| rest.split_once(": "));
    rest.map_or(text.as_str(), |(_, reason)| reason).to_owned()
}
