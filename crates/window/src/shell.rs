//! Joins the view with the system's window and its events.

use std::error::Error;
use std::num::NonZeroU32;
use std::rc::Rc;

use softbuffer::{Context, Surface};
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize};
use winit::event::{ElementState, KeyEvent, MouseButton, WindowEvent};
use winit::event_loop::ActiveEventLoop;
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

use crate::bar::Button;
use crate::canvas::Canvas;
use crate::view::View;
use crate::{Update, reason};

/// The window's size until there is a picture.
const FIRST_SIZE: LogicalSize<u32> = LogicalSize::new(640, 400);

/// The part of the screen's width and height that the window takes at most, until the user resizes it.
const SHARE_OF_SCREEN: f64 = 0.85;

pub(crate) struct Shell {
    view: View,
    surface: Option<Surface<Rc<Window>, Rc<Window>>>,
    title: String,
    /// Whether the window has been fitted to the picture.
    is_fitted: bool,
    is_covered: bool,
    /// Why the window could not be opened or drawn.
    pub(crate) failure: Option<String>,
}

impl Shell {
    pub(crate) fn new(view: View) -> Self {
        Self { title: view.title(), view, surface: None, is_fitted: false, is_covered: false, failure: None }
    }

    fn open(&mut self, events: &ActiveEventLoop) -> Result<(), Box<dyn Error>> {
        let attributes = Window::default_attributes().with_title(&self.title).with_inner_size(FIRST_SIZE);
        let window = Rc::new(events.create_window(attributes)?);
        window.request_redraw();
        self.surface = Some(Surface::new(&Context::new(window.clone())?, window)?);
        Ok(())
    }

    fn draw(&mut self) -> Result<(), Box<dyn Error>> {
        let Some(surface) = &mut self.surface else { return Ok(()) };
        let window = surface.window().clone();
        let size = window.inner_size();
        let is_hidden = self.is_covered || window.is_minimized() == Some(true);
        let (Some(width), Some(height), false) = (NonZeroU32::new(size.width), NonZeroU32::new(size.height), is_hidden)
        else {
            return Ok(());
        };
        // The next frame is computed while this one is drawn.
        self.view.ask_for_frame();
        surface.resize(width, height)?;
        let mut buffer = surface.buffer_mut()?;
        self.view.draw(&mut Canvas::new(&mut buffer, size.into(), zoom(&window)));
        Ok(buffer.present()?)
    }

    /// Has the window show the view as it is now.
    fn refresh(&mut self) {
        let Some(window) = self.surface.as_ref().map(Surface::window) else { return };
        if self.title != self.view.title() {
            self.title = self.view.title();
            window.set_title(&self.title);
        }
        if !self.is_fitted && self.view.has_picture() {
            self.is_fitted = true;
            let screen = window.current_monitor().map_or(window.inner_size(), |monitor| monitor.size());
            let room = [screen.width, screen.height].map(|side| (f64::from(side) * SHARE_OF_SCREEN) as u32);
            let _ = window.request_inner_size(PhysicalSize::<u32>::from(self.view.best_size(room, zoom(window))));
        }
        window.request_redraw();
    }

    fn fail_on(&mut self, events: &ActiveEventLoop, result: Result<(), Box<dyn Error>>) {
        if let Err(error) = result {
            self.failure = Some(reason(&*error));
            events.exit();
        }
    }
}

impl ApplicationHandler<Update> for Shell {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let opened = self.open(events);
        self.fail_on(events, opened);
    }

    fn user_event(&mut self, events: &ActiveEventLoop, update: Update) {
        match update {
            Update::Frame(frame) => self.view.show(frame),
            Update::Status(status) => self.view.set_status(status),
            Update::Note(note) => self.view.note = Some(note),
            Update::Close => events.exit(),
        }
        self.refresh();
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => return events.exit(),
            WindowEvent::RedrawRequested => {
                let drawn = self.draw();
                return self.fail_on(events, drawn);
            }
            WindowEvent::CursorMoved { position, .. } => return self.view.move_to([position.x, position.y]),
            WindowEvent::Occluded(is_covered) => self.is_covered = is_covered,
            WindowEvent::Focused(true) | WindowEvent::Resized(_) => {}
            WindowEvent::MouseInput { state, button, .. } => match (button, state) {
                (MouseButton::Left, ElementState::Pressed) => self.view.press(),
                (MouseButton::Left, ElementState::Released) => self.view.release(),
                (MouseButton::Right, ElementState::Pressed) => self.view.pick(),
                _ => return,
            },
            WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key, state: ElementState::Pressed, repeat, .. },
                is_synthetic: false,
                ..
            } => match (logical_key.as_ref(), button_for(&logical_key)) {
                (Key::Named(NamedKey::Escape) | Key::Character("q"), _) => return events.exit(),
                (_, Some(button)) if !repeat || button == Button::Step => self.view.push(button),
                _ => return,
            },
            _ => return,
        }
        self.refresh();
    }
}

fn button_for(key: &Key) -> Option<Button> {
    Some(match key.as_ref() {
        Key::Named(NamedKey::Space) => Button::Pause,
        Key::Named(NamedKey::ArrowRight) | Key::Character(".") => Button::Step,
        Key::Character("r") => Button::Restart,
        Key::Character("-") => Button::Slower,
        Key::Character("+" | "=") => Button::Faster,
        Key::Character("g") => Button::Record,
        _ => return None,
    })
}

/// How many pixels of the screen stand for one of the font.
fn zoom(window: &Window) -> u32 {
    (window.scale_factor().round() as u32).max(1)
}
