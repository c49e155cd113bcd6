//! What the window shows, and what the pointer and the keys do there.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use cgis_run::play::{Frame, PlayCommand, SPEEDS, Status};

use crate::Input;
use crate::bar::{self, Bar, Button, Control, Message};
use crate::canvas::{Area, Canvas};
use crate::sliders::{Slider, sliders};

/// The colour around the picture.
const MARGIN: u32 = 0x18_1818;

/// A small picture is enlarged until a side has about so many pixels, before they are zoomed.
const COMFORTABLE_SIDE: u32 = 720;

/// The time over which frames are counted.
const COUNTING_TIME: Duration = Duration::from_secs(1);

pub(crate) struct View {
    file: PathBuf,
    tell: Box<dyn Fn(Input)>,
    frame: Option<Frame>,
    /// Whether a frame has been asked for, and has not come yet.
    is_waiting: bool,
    status: Status,
    sliders: Vec<Slider>,
    pub(crate) note: Option<String>,
    /// Since when frames have been counted, and how many have come.
    counting: (Instant, u32),
    frames_per_second: Option<f64>,
    /// Where the picture and the controls were last drawn.
    picture: Area,
    controls: Vec<(Control, Area)>,
    pointer: [f64; 2],
    held: Option<Held>,
}

/// What the pointer's button went down on.
enum Held {
    Picture,
    /// As it was then, with its track.
    Slider(Slider, Area),
}

impl View {
    pub(crate) fn new(file: PathBuf, tell: Box<dyn Fn(Input)>) -> Self {
        Self {
            file,
            tell,
            frame: None,
            is_waiting: false,
            status: Status { speed: 1.0, ..Status::default() },
            sliders: Vec::new(),
            note: None,
            counting: (Instant::now(), 0),
            frames_per_second: None,
            picture: Area::default(),
            controls: Vec::new(),
            pointer: [0.0; 2],
            held: None,
        }
    }

    pub(crate) fn title(&self) -> String {
        let state = match &self.status {
            status if !status.diagnostics.is_empty() => " (failed)",
            status if status.outdated => " (has errors)",
            status if status.paused => " (paused)",
            _ => "",
        };
        format!("{}{state} - cgis", self.file.file_name().unwrap_or_default().display())
    }

    pub(crate) fn has_picture(&self) -> bool {
        self.frame.as_ref().is_some_and(|frame| !frame.pixels().is_empty())
    }

    /// The size at which the picture has whole pixels for its elements, if that fits into `room`.
    pub(crate) fn best_size(&self, room: [u32; 2], zoom: u32) -> [u32; 2] {
        let size = self.frame.as_ref().map_or([1; 2], |frame| frame.size);
        let bar = bar::height(self.sliders.len(), zoom);
        let times = (COMFORTABLE_SIDE / size[0].max(size[1])).max(1) * zoom;
        let room = [(size[0] * times).min(room[0]), (size[1] * times).min(room[1].saturating_sub(bar))];
        let [width, height] = Area { origin: [0; 2], size: room }.fitting(size).size;
        [width.max(bar::LEAST_WIDTH * zoom), height.max(bar) + bar]
    }

    pub(crate) fn show(&mut self, frame: Frame) {
        let (since, count) = &mut self.counting;
        *count += 1;
        if frame.is_still || since.elapsed() >= COUNTING_TIME {
            self.frames_per_second = (!frame.is_still).then(|| f64::from(*count) / since.elapsed().as_secs_f64());
            self.counting = (Instant::now(), 0);
        }
        self.frame = Some(frame);
        self.is_waiting = false;
    }

    pub(crate) fn set_status(&mut self, status: Status) {
        if status.paused != self.status.paused {
            self.counting = (Instant::now(), 0);
        }
        self.sliders = sliders(&status.inputs, &self.sliders);
        self.status = status;
    }

    pub(crate) fn ask_for_frame(&mut self) {
        if !std::mem::replace(&mut self.is_waiting, true) {
            self.send(PlayCommand::Frame);
        }
    }

    pub(crate) fn draw(&mut self, canvas: &mut Canvas) {
        let top = canvas.size[1].saturating_sub(bar::height(self.sliders.len(), canvas.zoom));
        let above = Area { origin: [0; 2], size: [canvas.size[0], top] };
        canvas.fill(above, MARGIN);
        self.picture = Area::default();
        if self.has_picture()
            && let Some(frame) = &self.frame
        {
            self.picture = above.fitting(frame.shape);
            canvas.stretch(self.picture, frame.pixels(), frame.size);
        }
        let bar =
            Bar { status: &self.status, sliders: &self.sliders, figures: self.figures(), message: self.message() };
        self.controls = bar.draw(canvas, top);
    }

    pub(crate) fn move_to(&mut self, point: [f64; 2]) {
        self.pointer = point;
        match &self.held {
            Some(Held::Slider(slider, track)) => {
                let expression = slider.expression_at(track.locate(point)[0]);
                if self.status.set.insert(slider.input.clone(), expression.clone()) != Some(expression) {
                    self.send(PlayCommand::Set(self.status.set.clone()));
                }
            }
            None if !self.picture.contains(point) => {}
            Some(Held::Picture) | None => {
                self.send(PlayCommand::Pointer(self.picture.locate(point).map(|part| part.clamp(0.0, 1.0) as f32)));
            }
        }
    }

    pub(crate) fn press(&mut self) {
        self.note = None;
        match self.controls.iter().find(|(_, area)| area.contains(self.pointer)) {
            Some(&(Control::Button(button), _)) => return self.push(button),
            Some(&(Control::Slider(number), track)) => {
                self.held = self.sliders.get(number).map(|slider| Held::Slider(slider.clone(), track));
            }
            None if self.picture.contains(self.pointer) => self.held = Some(Held::Picture),
            None => self.held = None,
        }
        self.move_to(self.pointer);
        if let Some(Held::Picture) = self.held {
            self.send(PlayCommand::Press(true));
        }
    }

    pub(crate) fn release(&mut self) {
        if let Some(Held::Picture) = self.held.take() {
            self.send(PlayCommand::Press(false));
        }
    }

    pub(crate) fn pick(&self) {
        if self.picture.contains(self.pointer)
            && let Some(frame) = &self.frame
        {
            let at = self.picture.locate(self.pointer);
            (self.tell)(Input::Pick([0, 1].map(|axis| (at[axis] * f64::from(frame.shape[axis])) as u32)));
        }
    }

    pub(crate) fn push(&mut self, button: Button) {
        self.note = None;
        let speed =
            |factor: f64| PlayCommand::Speed((self.status.speed * factor).clamp(*SPEEDS.start(), *SPEEDS.end()));
        self.send(match button {
            Button::Pause if self.status.paused => PlayCommand::Resume,
            Button::Pause => PlayCommand::Pause,
            Button::Step => PlayCommand::Step,
            Button::Restart => PlayCommand::Restart,
            Button::Slower => speed(0.5),
            Button::Faster => speed(2.0),
            Button::Record if self.status.recording.is_some() => PlayCommand::FinishRecording,
            Button::Record => PlayCommand::Record(self.unused_recording()),
        });
    }

    /// The first of `NAME-1.gif`, `NAME-2.gif` and so on that does not exist.
    fn unused_recording(&self) -> PathBuf {
        let stem = self.file.file_stem().unwrap_or_default().display();
        let mut paths = (1..).map(|number| self.file.with_file_name(format!("{stem}-{number}.gif")));
        paths.find(|path| !path.exists()).expect("a folder has only so many files")
    }

    fn figures(&self) -> String {
        let Some(frame) = &self.frame else { return String::new() };
        let mut parts = vec![format!("step {}", frame.step), format!("{:.2} ms", frame.step_ms)];
        parts.extend(self.frames_per_second.map(|rate| format!("{rate:.0} fps")));
        match self.status.speed {
            1.0 => {}
            speed @ 1.0.. => parts.push(format!("× {speed}")),
            speed => parts.push(format!("× 1/{}", speed.recip())),
        }
        parts.join(" · ")
    }

    fn message(&self) -> Option<Message> {
        if let Some(fault) = self.status.diagnostics.first() {
            return Some(Message::Problem(format!("Line {}: {}", fault.primary.place.start.line, fault.message)));
        }
        if self.status.outdated {
            return Some(Message::Problem("The text has errors, so the last good program plays on.".into()));
        }
        let is_blank = self.frame.is_some() && !self.has_picture();
        let advice = || is_blank.then(|| "There is no picture yet. `show(STREAM);` in CONTROL makes one.".into());
        let generated = &self.status.generated;
        let generated_note = || (!generated.is_empty()).then(|| format!("Made up: {}", generated.join(", ")));
        self.note.clone().or_else(advice).or_else(generated_note).map(Message::Note)
    }

    fn send(&self, command: PlayCommand) {
        (self.tell)(Input::Command(command));
    }
}
