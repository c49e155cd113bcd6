//! What tuning has found.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use cgis_driver::diagnostic::{Diagnostic, Fallible};
use cgis_driver::lines::{SourceLine, SourceLines};
use cgis_driver::wording::counted;
use cgis_hir::Profile;
use cgis_ir::{Program, ScheduleHints, SourceFile, Span};
use cgis_project::hints::{self, Edit};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Forall;
use super::search::Found;
use crate::report::{Report, rounded, sizes_json};

/// The outcome of a search for better schedules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// Those that were searched, the slowest first.
    pub foralls: Vec<TunedForall>,
    /// What puts the winners into the text.
    pub files: Vec<FileEdits>,
}

/// The outcome for one `forall`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunedForall {
    /// Those of its calls.
    pub name: String,
    pub at: SourceLine,
    /// The time of its calls in the first run.
    pub ms: f64,
    /// How the slowest of them ran there, in plain words.
    pub schedule: String,
    /// How many other schedules were timed.
    pub tried: u32,
    /// How many more failed, or gave other results.
    pub refused: u32,
    /// Whether the search came to its end before the time was up.
    pub is_complete: bool,
    pub winner: Option<Winner>,
}

/// A schedule that was clearly faster each time that it was measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Winner {
    /// All that the `forall` needs for it. There are none if the compiler's own choice wins.
    pub hints: ScheduleHints,
    /// In plain words.
    pub schedule: String,
    /// The time of the calls that it changes, without it and with it.
    pub before_ms: f64,
    pub ms: f64,
}

/// The changes to one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEdits {
    pub path: PathBuf,
    /// The text that they are for.
    pub text: Arc<str>,
    /// In order.
    pub edits: Vec<Edit>,
}

impl Tuning {
    pub(super) fn add_edits(&mut self, SourceFile { path, text }: &SourceFile, edits: Vec<Edit>) {
        match self.files.iter_mut().find(|file| file.path == *path) {
            Some(file) => {
                file.edits.extend(edits);
                file.edits.sort_by_key(|(range, _)| range.start);
            }
            None => self.files.push(FileEdits { path: path.clone(), text: text.clone(), edits }),
        }
    }

    /// The outcome in a few words, for a program that ran with this `profile`.
    pub fn outcome(&self, profile: Profile) -> String {
        let winners = self.foralls.iter().filter(|forall| forall.winner.is_some()).count();
        let mut tried = counted(self.foralls.iter().map(|forall| forall.tried as usize).sum(), "other schedule");
        if self.foralls.iter().any(|forall| !forall.is_complete) {
            tried += " until the time was up";
        }
        match winners {
            _ if profile == Profile::Cpu => "there is nothing to tune, since the CPU has no schedules".into(),
            _ if self.foralls.is_empty() => "there is nothing to tune, since no `forall` takes much of the time".into(),
            0 => format!("timed {tried}, and none is clearly faster"),
            _ => format!("timed {tried}, and found a faster one for {}", counted(winners, "`forall`")),
        }
    }
}

impl TunedForall {
    pub(super) fn new(program: &Program, forall: &Forall, found: Found) -> Self {
        let names: Vec<&str> = forall.entries.iter().map(|entry| entry.name.as_str()).collect();
        let slowest = forall.entries.iter().max_by(|a, b| a.ms.total_cmp(&b.ms));
        let schedule = slowest.and_then(|entry| entry.schedule.as_ref()).expect("a `forall` that took time has one");
        Self {
            name: names.join(", "),
            at: SourceLines::new(program).of(Span { file: forall.file, start: forall.start, end: forall.start }),
            ms: forall.ms(),
            schedule: schedule.description.clone(),
            tried: found.tried,
            refused: found.refused,
            is_complete: found.is_complete,
            winner: found.winner,
        }
    }

    fn to_json(&self) -> Value {
        let winner = self.winner.as_ref().map(|Winner { hints, schedule, before_ms, ms }| {
            json!({"hints": hints.to_string(), "schedule": schedule, "before_ms": rounded(*before_ms), "ms": rounded(*ms)})
        });
        let mut entry = json!({
            "name": self.name,
            "ms": rounded(self.ms),
            "schedule": self.schedule,
            "tried": self.tried,
            "refused": self.refused,
            "complete": self.is_complete,
            "winner": winner,
            "line": self.at.line,
        });
        if let Some(file) = self.at.to_protocol().file {
            entry["file"] = file.into();
        }
        entry
    }
}

/// As in `1.31× as fast with #HINT(threads=64)`.
impl fmt::Display for Winner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}× as fast ", self.before_ms / self.ms)?;
        if self.hints.is_empty() { f.write_str("without its hints") } else { write!(f, "with #HINT({})", self.hints) }
    }
}

impl FileEdits {
    /// Makes them in the file on the disk, whole or not at all.
    pub fn write(&self) -> Fallible<()> {
        hints::write(&self.path, &self.text, &self.edits)
    }
}

impl Report {
    /// What `cgis tune --format json` prints.
    pub fn tuning_json(&self) -> Value {
        let foralls = self.tuning.iter().flat_map(|tuning| &tuning.foralls);
        json!({
            "program": self.program,
            "run": self.run,
            "device": self.device,
            "sizes": sizes_json(&self.sizes),
            "generated": self.generated,
            "outcome": self.tuning.as_ref().map(|tuning| tuning.outcome(self.profile())),
            "foralls": foralls.map(TunedForall::to_json).collect::<Vec<_>>(),
            "diagnostics": self.diagnostics.iter().map(Diagnostic::to_json).collect::<Vec<_>>(),
        })
    }
}
