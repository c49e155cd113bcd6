//! The rows of buttons, sliders and messages below the picture.

use cgis_run::play::Status;

use crate::canvas::{Area, Canvas, LETTER};
use crate::sliders::Slider;

const BACKGROUND: u32 = 0x25_2526;
const RAISED: u32 = 0x3c_3c3c;
const ACCENT: u32 = 0x3b_8eea;
const TEXT: u32 = 0xdd_dddd;
const ALARM: u32 = 0xf4_8771;

/// The height of a row, and the room around its parts, before they are zoomed.
const ROW: u32 = 24;
const GAP: u32 = 3;

/// The letters that a slider's name and value can take up.
const SLIDER_LABEL: u32 = 26;

/// The least width that shows all of the first row, before it is zoomed.
pub(crate) const LEAST_WIDTH: u32 = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Button {
    Pause,
    Step,
    Restart,
    Slower,
    Faster,
    Record,
}

/// What can be clicked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    Button(Button),
    /// By its number.
    Slider(usize),
}

/// What the bar shows.
pub(crate) struct Bar<'a> {
    pub(crate) status: &'a Status,
    pub(crate) sliders: &'a [Slider],
    /// The step, the rate and the time, in words.
    pub(crate) figures: String,
    pub(crate) message: Option<Message>,
}

/// The last row.
pub(crate) enum Message {
    Note(String),
    Problem(String),
}

impl Button {
    const ALL: [Self; 6] = [Self::Pause, Self::Step, Self::Restart, Self::Slower, Self::Faster, Self::Record];

    /// A button's labels are equally long, so that the others keep their places.
    fn label(self, status: &Status) -> &'static str {
        match self {
            Self::Pause if status.paused => "Play ",
            Self::Pause => "Pause",
            Self::Step => "Step",
            Self::Restart => "Restart",
            Self::Slower => "-",
            Self::Faster => "+",
            Self::Record if status.recording.is_some() => "Finish",
            Self::Record => "Record",
        }
    }
}

/// The height of a bar with so many sliders.
pub(crate) fn height(sliders: usize, zoom: u32) -> u32 {
    (sliders as u32 + 2) * ROW * zoom
}

impl Bar<'_> {
    /// Draws it from `top` down, and returns where its controls are.
    pub(crate) fn draw(&self, canvas: &mut Canvas, top: u32) -> Vec<(Control, Area)> {
        let zoom = canvas.zoom;
        let width = canvas.size[0];
        let gap = GAP * zoom;
        let letter = LETTER[0] * zoom;
        let part = |row: u32, x: u32, width: u32| Area {
            origin: [x, top + row * ROW * zoom + gap],
            size: [width, (ROW - 2 * GAP) * zoom],
        };
        let write = |canvas: &mut Canvas, row: u32, x: u32, text: &str, colour: u32| {
            canvas.write([x + letter, top + (row * ROW + (ROW - LETTER[1]) / 2) * zoom], text, colour);
        };
        canvas.fill(Area { origin: [0, top], size: [width, height(self.sliders.len(), zoom)] }, BACKGROUND);

        let mut controls = Vec::new();
        let mut x = gap;
        for button in Button::ALL {
            let label = button.label(self.status);
            let area = part(0, x, (label.len() as u32 + 2) * letter);
            let is_recording = button == Button::Record && self.status.recording.is_some();
            canvas.fill(area, RAISED);
            write(canvas, 0, x, label, if is_recording { ALARM } else { TEXT });
            controls.push((Control::Button(button), area));
            x += area.size[0] + gap;
        }
        write(canvas, 0, x, &self.figures, TEXT);

        for (row, slider) in (1..).zip(self.sliders) {
            let label: String = slider.label().chars().take(SLIDER_LABEL as usize).collect();
            write(canvas, row, 0, &label, TEXT);
            let start = (SLIDER_LABEL + 2) * letter;
            let track = part(row, start, width.saturating_sub(start + letter));
            canvas.fill(track, RAISED);
            canvas.fill(part(row, start, (f64::from(track.size[0]) * slider.share()) as u32), ACCENT);
            controls.push((Control::Slider(row as usize - 1), track));
        }

        let last_row = self.sliders.len() as u32 + 1;
        match &self.message {
            Some(Message::Note(text)) => write(canvas, last_row, 0, text, TEXT),
            Some(Message::Problem(text)) => write(canvas, last_row, 0, text, ALARM),
            None => {}
        }
        controls
    }
}
