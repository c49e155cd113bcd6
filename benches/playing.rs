//! A play as an editor sees it: `cargo bench --bench playing [speed] [edits] [hour]`. Needs Linux.
//!
//! Without a word it measures `speed` and `edits`. `CGIS_BACKEND` names another back end than the CPU.

#[allow(dead_code, reason = "some of it is for the benchmark of editing")]
#[path = "editing/editor.rs"]
mod editor;
#[allow(dead_code, reason = "most of it is for running programs")]
mod support;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::editor::{Editor, Place};
use crate::support::{Result, conclude, median, print_table, words};

/// How many edits a delay is the median of.
const EDITS: usize = 41;

/// How long frames are counted.
const COUNTING_TIME: Duration = Duration::from_secs(5);

/// A dark picture's file is shorter than this part of that of a pattern.
const DARK_SHARE: usize = 3;

/// An example, with changes to its `//@` lines, and the text before which a factor darkens its picture.
struct Example {
    name: &'static str,
    text: &'static str,
    run: &'static str,
    changes: &'static [(&'static str, &'static str)],
    colour: &'static str,
}

const REACTION: Example = Example {
    name: "reaction, 512 × 512, 16 rounds",
    text: include_str!("../examples/reaction.cgis"),
    run: "live",
    changes: &[],
    colour: "linear_to_srgb(paint",
};

const STIR: Example = Example {
    name: "stir, 640 × 400",
    text: include_str!("../examples/stir.cgis"),
    run: "spoon",
    changes: &[],
    colour: "tanh(1.5",
};

/// An editor with an example open.
struct Session {
    editor: Editor,
    /// Where the factor goes, and its length if it is there.
    place: Place,
    factor: Option<usize>,
    edits: usize,
    last_frame: Value,
}

impl Session {
    fn open(example: &Example) -> Result<Self> {
        let text = example.changes.iter().fold(example.text.to_owned(), |text, (from, to)| text.replace(from, to));
        let place = text.lines().enumerate().find_map(|(line, text)| Some((line, text.find(example.colour)?)));
        let backend = std::env::var("CGIS_BACKEND").unwrap_or("cpu".into());
        let mut editor = Editor::start_with(json!({"backend": backend, "drawsFrames": true}))?;
        editor.open(&text)?;
        editor.diagnostics()?;
        Ok(Self {
            editor,
            place: place.ok_or("the example has changed")?,
            factor: None,
            edits: 0,
            last_frame: Value::Null,
        })
    }

    fn play(&mut self, example: &Example) -> Result<()> {
        self.editor.execute("cgis.play", json!({"run": example.run})).map(drop)
    }

    /// Takes the next frame, and returns the length of its file.
    fn frame(&mut self) -> Result<usize> {
        let frame = self.editor.execute("cgis.frame", json!({"after": self.last_frame}))?;
        self.last_frame = frame["id"].clone();
        Ok(frame["image"].as_str().ok_or("the frame has no picture")?.len())
    }

    /// Takes frames for so long, and returns their number.
    fn watch(&mut self, time: Duration) -> Result<usize> {
        let (start, mut frames) = (Instant::now(), 0);
        while start.elapsed() < time {
            self.frame()?;
            frames += 1;
        }
        Ok(frames)
    }

    /// Darkens the picture, by a factor that no earlier edit had, or takes that back.
    fn toggle(&mut self) -> Result<()> {
        self.edits += 1;
        let text = if self.factor.is_some() { String::new() } else { format!("{}e-12 * ", self.edits) };
        self.editor.edit(self.place, (self.place.0, self.place.1 + self.factor.unwrap_or(0)), &text)?;
        self.factor = (!text.is_empty()).then_some(text.len());
        Ok(())
    }

    /// The milliseconds from an edit to its diagnostics.
    fn check_time(&mut self) -> Result<f64> {
        let start = Instant::now();
        self.toggle()?;
        self.editor.diagnostics()?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }

    /// The milliseconds from an edit to the first frame that shows it. The edit is then taken back.
    fn picture_time(&mut self) -> Result<f64> {
        self.watch(Duration::from_millis(100))?;
        let (bright, start) = (self.frame()?, Instant::now());
        self.toggle()?;
        while self.frame()? * DARK_SHARE > bright {}
        let ms = start.elapsed().as_secs_f64() * 1e3;
        self.toggle()?;
        while self.frame()? * DARK_SHARE <= bright {}
        Ok(ms)
    }

    fn memory_row(&self, label: String) -> Result<[String; 3]> {
        Ok([label, format!("{:.1}", self.editor.resident_mib()?), format!("{:.1}", self.editor.children_mib()?)])
    }
}

fn speed() -> Result<()> {
    let mut rows = Vec::new();
    for example in [REACTION, STIR] {
        let mut session = Session::open(&example)?;
        let idle = (0..=EDITS).map(|_| {
            std::thread::sleep(Duration::from_millis(50));
            session.check_time()
        });
        let idle = idle.collect::<Result<Vec<_>>>()?;
        session.play(&example)?;
        session.watch(Duration::from_secs(3))?;
        let rate = session.watch(COUNTING_TIME)? as f64 / COUNTING_TIME.as_secs_f64();
        let delays = (0..EDITS).map(|_| session.picture_time()).collect::<Result<Vec<_>>>()?;
        let playing = (0..=EDITS).map(|_| session.watch(Duration::from_millis(50)).and_then(|_| session.check_time()));
        let playing = playing.collect::<Result<Vec<_>>>()?;
        let slowest = delays.iter().copied().fold(0.0, f64::max);
        let figures = [rate, median(delays), slowest, median(idle), median(playing)].map(|it| format!("{it:.1}"));
        let [rate, delay, slowest, idle, playing] = figures;
        rows.push([example.name.into(), rate, delay, slowest, idle, playing]);
    }
    let heads =
        ["example", "frames a second", "edit to frame, ms", "slowest", "edit to diagnostics, ms", "while playing"];
    print_table(heads, &rows);
    Ok(())
}

fn memory_over_edits() -> Result<()> {
    let (mut session, mut rows) = (Session::open(&REACTION)?, Vec::new());
    session.play(&REACTION)?;
    for edits in 1..=1000 {
        session.toggle()?;
        // Some frames are on their way already.
        (0..3).try_for_each(|_| session.frame().map(drop))?;
        if [100, 250, 500, 1000].contains(&edits) {
            session.watch(Duration::from_secs(2))?;
            rows.push(session.memory_row(format!("after {edits} edits"))?);
        }
    }
    print_table(["resident memory, MiB", "server", "player"], &rows);
    Ok(())
}

fn memory_over_an_hour() -> Result<()> {
    let small = Example { changes: &[("W = 160", "W = 32"), ("H = 100", "H = 20")], ..STIR };
    let (mut session, mut rows, mut frames) = (Session::open(&small)?, Vec::new(), 0);
    session.play(&small)?;
    for minutes in 1..=60 {
        frames += session.watch(Duration::from_secs(60))?;
        if [1, 15, 30, 60].contains(&minutes) {
            rows.push(session.memory_row(format!("after {minutes} min, {frames} frames"))?);
        }
    }
    print_table(["resident memory, MiB", "server", "player"], &rows);
    Ok(())
}

fn measure(word: &str) -> Result<()> {
    match word {
        "speed" => speed(),
        "edits" => memory_over_edits(),
        "hour" => memory_over_an_hour(),
        _ => Err(format!("`{word}` is none of speed, edits, hour").into()),
    }
}

fn main() -> ExitCode {
    let chosen = if words().is_empty() { vec!["speed".into(), "edits".into()] } else { words() };
    conclude(chosen.iter().try_for_each(|word| measure(word)))
}
