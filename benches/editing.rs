//! The language server as an editor sees it: `cargo bench --bench editing [MEASURE…]`. Needs Linux.
//!
//! A measure is chosen by a word of its row, such as `CONTROL` or `memory`.

#[allow(dead_code, reason = "some of it is for the benchmark of playing")]
#[path = "editing/editor.rs"]
mod editor;
#[path = "editing/program.rs"]
mod program;
#[allow(dead_code, reason = "most of it is for running programs")]
mod support;

use std::process::ExitCode;
use std::time::Instant;

use serde_json::{Value, json};

use crate::editor::{Editor, Place};
use crate::support::{REPEATS, Result, median, print_table};

/// The lines of the small program, and of the large one.
const LINES: [usize; 2] = [1_000, 10_000];

/// How often a request is timed.
const REQUESTS: usize = 51;

/// The numbers of edits after which memory is read.
const EDITS: [usize; 4] = [1_000, 2_000, 5_000, 10_000];

/// While memory is watched, the editor waits for diagnostics after this many edits.
const BURST: usize = 20;

/// A line to type, and the text that it goes before. `§` stands for the number of a stage.
type Typing = (&'static str, &'static str);

const BODY: Typing = ("level = a * b / (width + §.0);", "limit§(rounds");
const CONTROL: Typing = ("forall (e in energy§) sum§(e, total§);", "forall (e in energy§) sum");
const INTERFACE: Typing = ("extern in float weights§<W,H>;", "intern float energy§<");
const PROCEDURE: Typing = ("procedure half§(inout float x) { x /= 2; }", "procedure sum§(");

/// Takes samples from a program.
type Measure = fn(&Program) -> Result<Vec<Sample>>;

/// The rows, with their targets in milliseconds.
const MEASURES: [(&str, u32, Measure); 8] = [
    ("first diagnostics", 150, Program::first_diagnostics),
    ("keystroke in a body", 10, |program| program.keystrokes(BODY)),
    ("keystroke in CONTROL", 10, |program| program.keystrokes(CONTROL)),
    ("keystroke in INTERFACE", 10, |program| program.keystrokes(INTERFACE)),
    ("keystroke in a new procedure", 10, |program| program.keystrokes(PROCEDURE)),
    ("completion in a body", 5, |program| program.requests("completion", "limit§(rounds", "limit")),
    ("completion in CONTROL", 5, |program| program.requests("completion", "energy§) sum", "energy")),
    ("hover", 5, |program| program.requests("hover", "energy§) sum", "energy")),
];

/// The milliseconds that the editor waited, and that the server worked.
type Sample = [f64; 2];

/// A program, and the stage in it that is worked on.
struct Program {
    text: String,
    stage: String,
}

impl Program {
    fn new(lines: usize) -> Self {
        let (text, stage) = program::generate(lines);
        Self { text, stage: stage.to_string() }
    }

    fn find(&self, needle: &str) -> Result<Place> {
        let needle = needle.replace('§', &self.stage);
        let mut places = self.text.lines().enumerate().filter_map(|(line, text)| Some((line, text.find(&needle)?)));
        Ok(places.next().ok_or(format!("the program has no `{needle}`"))?)
    }

    /// An editor that has opened the program, and how long that took.
    fn open(&self) -> Result<(Editor, Sample)> {
        let mut editor = Editor::start()?;
        let (diagnostics, sample) = timed(&mut editor, |editor| editor.open(&self.text).and(editor.diagnostics()))?;
        expect_none(&diagnostics).map(|()| (editor, sample))
    }

    fn first_diagnostics(&self) -> Result<Vec<Sample>> {
        (0..REPEATS).map(|_| Ok(self.open()?.1)).collect()
    }

    /// The edits that type a line letter by letter, and take it back in the same way.
    fn edits(&self, (typed, before): Typing, stage: &str) -> Result<Vec<(Place, Place, String)>> {
        let (typed, line) = (typed.replace('§', stage), self.find(before)?.0);
        let typing = typed.char_indices().map(|(at, letter)| ((line, at), (line, at), letter.into()));
        let erasing = (0..typed.len()).rev().map(|at| ((line, at), (line, at + 1), String::new()));
        let (open, close) = (((line, 0), (line, 0), "\n".into()), ((line, 0), (line + 1, 0), String::new()));
        Ok([open].into_iter().chain(typing).chain(erasing).chain([close]).collect())
    }

    fn keystrokes(&self, typing: Typing) -> Result<Vec<Sample>> {
        let (mut editor, mut samples, mut last) = (self.open()?.0, Vec::new(), Value::Null);
        for (start, end, text) in self.edits(typing, &self.stage)? {
            let (found, sample) =
                timed(&mut editor, |editor| editor.edit(start, end, &text).and(editor.diagnostics()))?;
            samples.push(sample);
            last = found;
        }
        expect_none(&last).map(|()| samples)
    }

    /// Times a request in the word that `needle` starts with, each time after an edit of that line has been checked.
    fn requests(&self, method: &str, needle: &str, expected: &str) -> Result<Vec<Sample>> {
        let (mut editor, (line, column)) = (self.open()?.0, self.find(needle)?);
        let request = |spaces| {
            editor.edit((line, column), (line, column), " ").and(editor.diagnostics())?;
            let place = (line, column + spaces + 1);
            let (answer, sample) =
                timed(&mut editor, |editor| editor.ask_at(&format!("textDocument/{method}"), place))?;
            let sound = answer.to_string().contains(expected);
            if sound { Ok(sample) } else { Err(format!("{method} knows no `{expected}`: {answer}").into()) }
        };
        (1..=REQUESTS).map(request).collect()
    }

    /// The resident memory after each number of [`EDITS`], which keep bringing new names.
    fn memory(&self) -> Result<Vec<f64>> {
        let (mut editor, mut readings, mut count) = (self.open()?.0, Vec::new(), 0);
        for (round, typing) in [BODY, CONTROL, INTERFACE, PROCEDURE].into_iter().cycle().enumerate() {
            for (start, end, text) in self.edits(typing, &round.to_string())? {
                editor.edit(start, end, &text)?;
                count += 1;
                if count % BURST == 0 {
                    editor.diagnostics()?;
                }
                if EDITS.contains(&count) {
                    readings.push(editor.resident_mib()?);
                }
            }
            if readings.len() == EDITS.len() {
                break;
            }
        }
        Ok(readings)
    }
}

fn timed(editor: &mut Editor, work: impl FnOnce(&mut Editor) -> Result<Value>) -> Result<(Value, Sample)> {
    let (cpu, start) = (editor.cpu_ms()?, Instant::now());
    let answer = work(editor)?;
    Ok((answer, [start.elapsed().as_secs_f64() * 1e3, editor.cpu_ms()? - cpu]))
}

fn expect_none(diagnostics: &Value) -> Result<()> {
    if *diagnostics == json!([]) { Ok(()) } else { Err(format!("the program is faulty: {}", diagnostics[0]).into()) }
}

fn bench() -> Result<()> {
    let words = support::words();
    let chosen = |title: &str| words.is_empty() || words.iter().any(|word| title.contains(word));
    let [small, large] = LINES.map(Program::new);
    let mut rows = Vec::new();
    for (title, target, measure) in MEASURES.into_iter().filter(|(title, ..)| chosen(title)) {
        let middle = |samples: &[Sample], index: usize| median(samples.iter().map(|sample| sample[index]).collect());
        let (small, large) = (measure(&small)?, measure(&large)?);
        let (few, many, cpu) = (middle(&small, 0), middle(&large, 0), middle(&large, 1));
        let slowest = large.iter().map(|sample| sample[0]).fold(0.0, f64::max);
        let [ratio, few, many, cpu, slowest] = [many / few, few, many, cpu, slowest].map(|it| format!("{it:.1}"));
        rows.push([title.into(), few, many, ratio, target.to_string(), cpu, slowest]);
    }
    if !rows.is_empty() {
        print_table(["median, ms", "1,000 lines", "10,000 lines", "ratio", "target", "server's CPU", "slowest"], &rows);
    }
    if chosen("memory") {
        let readings = EDITS.into_iter().zip(small.memory()?).zip(large.memory()?);
        let row = |((edits, few), many)| [format!("after {edits} edits"), format!("{few:.1}"), format!("{many:.1}")];
        print_table(["resident memory, MiB", "1,000 lines", "10,000 lines"], &readings.map(row).collect::<Vec<_>>());
    }
    Ok(())
}

fn main() -> ExitCode {
    support::conclude(bench())
}
