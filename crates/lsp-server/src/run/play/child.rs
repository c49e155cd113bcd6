//! The playing process's own side.

use std::io;
use std::sync::mpsc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cgis_driver::diagnostic::Place;
use cgis_ide::STACK_SIZE;
use cgis_protocol as protocol;
use cgis_run::exit_now;
use cgis_run::play::{Event, Frame, Play, PlayCommand};
use cgis_window::{Input, Screen, Window};

use super::process::{PlayerMessage, Start};
use crate::run::child::reply;
use crate::run::wire;

/// How long the process may outlive its server, to save a recording.
const EXIT_GRACE: std::time::Duration = std::time::Duration::from_secs(5);

/// Plays what the server sends on standard input, and ends the process with the play. This runs on the main thread.
pub(crate) fn play() -> io::Result<std::convert::Infallible> {
    let (started, start) = mpsc::channel::<Start>();
    let (made, play) = mpsc::channel::<Play>();
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
        let mut input = io::stdin().lock();
        let play =
            wire::read(&mut input).ok().and_then(|start| started.send(start).ok()).and_then(|()| play.recv().ok());
        let Some(play) = play else { exit_now(1) };
        while wire::read(&mut input).map(|command| play.send(command)).is_ok() {}
        play.send(PlayCommand::Stop);
        std::thread::sleep(EXIT_GRACE);
        exit_now(0)
    })?;
    let Start { runnable, options, window: file } = start.recv().map_err(io::Error::other)?;
    let place = Place::of_program(&runnable.program);
    let give_up = |why: String| -> ! {
        let diagnostics = vec![cgis_window::no_window(place.clone(), &why)];
        tell(None, Event::Ended { steps: 0, diagnostics, stuck: false });
        exit_now(1)
    };
    let window = file.map(|file| (Window::connect().unwrap_or_else(|why| give_up(why)), file));
    let screen = window.as_ref().map(|(window, _)| window.screen());
    let play = Play::start(runnable, options, move |event| tell(screen.as_ref(), event))?;
    made.send(play.clone()).map_err(io::Error::other)?;
    if let Some((window, file)) = window {
        let steered = play.clone();
        let closed = window.run(file, move |input| match input {
            Input::Command(command) => steered.send(command),
            Input::Pick(element) => reply(&PlayerMessage::Picked(element)),
        });
        closed.unwrap_or_else(|why| give_up(why));
        play.send(PlayCommand::Stop);
    }
    loop {
        std::thread::park();
    }
}

/// Passes an event on to the window, if there is one, and to the server.
fn tell(screen: Option<&Screen>, event: Event) {
    let has_ended = matches!(event, Event::Ended { .. });
    if let Some(screen) = screen {
        screen.follow(&event);
    }
    match event {
        Event::Frame(frame) if screen.is_none() => reply(&PlayerMessage::Frame(encode(&frame))),
        // A summary has the lines of its step.
        Event::Frame(_) | Event::Printed(_) => {}
        event => reply(&PlayerMessage::Event(Box::new(event))),
    }
    if has_ended {
        exit_now(0);
    }
}

fn encode(frame: &Frame) -> protocol::Frame {
    let (mime, image) = frame.encode().map(|(mime, bytes)| (mime.into(), BASE64_STANDARD.encode(bytes))).unzip();
    protocol::Frame { id: 0, step: frame.step, width: frame.shape[0], height: frame.shape[1], mime, image }
}
