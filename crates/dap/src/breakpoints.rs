//! Breakpoints, and the files that they are in.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use cgis_debug::{Breakpoint, Source};
use cgis_project::library;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::{Adapter, Answer, read};

/// What the client has set.
#[derive(Default)]
pub(crate) struct Breakpoints {
    /// Whether this is a run without debugging.
    pub(crate) ignored: bool,
    last_id: u32,
    /// Those that came before the program did.
    waiting: BTreeMap<PathBuf, Vec<Breakpoint>>,
    /// The client's paths by the real ones, so that it does not open a file twice.
    spellings: HashMap<PathBuf, PathBuf>,
}

#[derive(Deserialize)]
struct Request {
    source: File,
    breakpoints: Option<Vec<Wanted>>,
}

#[derive(Deserialize)]
struct File {
    path: PathBuf,
}

#[derive(Deserialize)]
struct Wanted {
    line: u32,
    condition: Option<String>,
}

impl Breakpoints {
    /// Notes how the client spells a path.
    pub(crate) fn remember(&mut self, path: &Path) {
        let real = dunce::canonicalize(path).ok().filter(|_| path.is_absolute());
        self.spellings.extend(real.map(|real| (real, path.into())));
    }

    /// A file as the protocol has it. For a module of the library, that is the copy that the language server shows.
    pub(crate) fn describe(&self, source: &Source) -> Value {
        match source {
            Source::File(path) => {
                let path = self.spellings.get(path).unwrap_or(path);
                json!({"name": path.file_name().unwrap_or_default().to_string_lossy(), "path": path.to_string_lossy()})
            }
            Source::Library(module) => match library::copy(module) {
                Ok(path) => json!({"name": module.path, "path": path.to_string_lossy()}),
                Err(_) => json!({"name": module.path, "presentationHint": "deemphasize"}),
            },
        }
    }
}

impl Adapter {
    pub(crate) fn set_breakpoints(&mut self, arguments: &Value) -> Answer {
        let Request { source: File { path }, breakpoints } = read(arguments)?;
        let number = |Wanted { line, condition }| {
            self.breakpoints.last_id += 1;
            let condition = condition.filter(|text| !text.trim().is_empty());
            Breakpoint { id: self.breakpoints.last_id, line: line.saturating_sub(self.client.first_line()), condition }
        };
        let wanted = breakpoints.unwrap_or_default().into_iter().map(number).collect();
        self.breakpoints.remember(&path);
        Ok(json!({"breakpoints": self.place(path, wanted)}))
    }

    /// Places the breakpoints that came before the program, and tells the client what became of them.
    pub(crate) fn place_waiting(&mut self) {
        for (path, wanted) in std::mem::take(&mut self.breakpoints.waiting) {
            for breakpoint in self.place(path, wanted) {
                self.event("breakpoint", json!({"reason": "changed", "breakpoint": breakpoint}));
            }
        }
    }

    fn place(&mut self, path: PathBuf, wanted: Vec<Breakpoint>) -> Vec<Value> {
        let (placed, reason) = match &mut self.debugger {
            Some(_) if self.breakpoints.ignored => {
                (vec![Err("this is a run without debugging".into()); wanted.len()], "failed")
            }
            Some(debugger) => {
                let source = library::module_at(&path).map_or(Source::File(path), Source::Library);
                (debugger.set_breakpoints(&source, &wanted), "failed")
            }
            None => {
                self.breakpoints.waiting.insert(path, wanted.clone());
                (vec![Err("no program is running".into()); wanted.len()], "pending")
            }
        };
        let first = u64::from(self.client.first_line());
        let describe = |(Breakpoint { id, line, .. }, placed): (Breakpoint, Result<u32, String>)| match placed {
            Ok(line) => json!({"id": id, "verified": true, "line": u64::from(line) + first}),
            Err(why) => {
                json!({"id": id, "verified": false, "line": u64::from(line) + first, "reason": reason, "message": why})
            }
        };
        wanted.into_iter().zip(placed).map(describe).collect()
    }
}
