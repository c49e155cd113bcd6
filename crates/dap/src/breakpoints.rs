//! Breakpoints, and the files that they are in.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use cgis_debug::{Breakpoint, Placement, Source};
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
    by_file: BTreeMap<PathBuf, Vec<Breakpoint>>,
    /// The ids of those whose fault the user has been told of.
    warned_of: HashSet<u32>,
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
#[serde(rename_all = "camelCase")]
struct Wanted {
    line: u32,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

impl Breakpoints {
    /// Notes how the client spells a path.
    pub(crate) fn remember(&mut self, path: &Path) {
        if path.is_absolute()
            && let Ok(real) = dunce::canonicalize(path)
        {
            self.spellings.insert(real, path.into());
        }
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
        let mut earlier = self.breakpoints.by_file.remove(&path).unwrap_or_default();
        let wanted = breakpoints.unwrap_or_default().into_iter().map(|it| self.number(it, &mut earlier)).collect();
        self.breakpoints.remember(&path);
        self.breakpoints.by_file.insert(path.clone(), wanted);
        Ok(json!({"breakpoints": self.place(&path)}))
    }

    /// Gives a breakpoint its id. A client sends all those of a file when one changes, so the others keep theirs.
    fn number(&mut self, wanted: Wanted, earlier: &mut Vec<Breakpoint>) -> Breakpoint {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let new = Breakpoint {
            id: self.breakpoints.last_id + 1,
            line: wanted.line.saturating_sub(self.client.first_line()),
            condition: given(wanted.condition),
            hit_count: given(wanted.hit_condition),
            log_message: given(wanted.log_message),
        };
        if let Some(index) = earlier.iter().position(|old| Breakpoint { id: new.id, ..old.clone() } == new) {
            return earlier.remove(index);
        }
        self.breakpoints.last_id = new.id;
        new
    }

    /// Places the breakpoints that came before the program, and tells the client what became of them.
    pub(crate) fn place_waiting(&mut self) {
        for path in self.breakpoints.by_file.keys().cloned().collect::<Vec<_>>() {
            for breakpoint in self.place(&path) {
                self.event("breakpoint", json!({"reason": "changed", "breakpoint": breakpoint}));
            }
        }
    }

    fn place(&mut self, path: &Path) -> Vec<Value> {
        let wanted = self.breakpoints.by_file[path].clone();
        let unreached = |why| vec![Placement::Unreached(why); wanted.len()];
        let placements = match &mut self.debugger {
            Some(_) if self.breakpoints.ignored => unreached("this is a run without debugging"),
            Some(debugger) => {
                let source = library::module_at(path).map_or(Source::File(path.into()), Source::Library);
                debugger.set_breakpoints(&source, &wanted)
            }
            None => unreached("no program is running"),
        };
        for (breakpoint, placement) in wanted.iter().zip(&placements) {
            self.warn_of_fault(path, breakpoint, placement);
        }
        wanted.iter().zip(placements).map(|(breakpoint, placement)| self.outcome(breakpoint, placement)).collect()
    }

    /// An editor shows a breakpoint's message only while the session lasts, which may be an instant.
    fn warn_of_fault(&mut self, path: &Path, breakpoint: &Breakpoint, placement: &Placement) {
        let (extent, fault) = match placement {
            Placement::Faulty(fault) => ("is skipped", fault),
            Placement::Placed { fault: Some(fault), .. } => ("is skipped in some calls", fault),
            Placement::Placed { fault: None, .. } | Placement::Unreached(_) => return,
        };
        if self.breakpoints.warned_of.insert(breakpoint.id) {
            let name = path.file_name().unwrap_or_default().display();
            let line = u64::from(breakpoint.line) + 1;
            self.warn(&format!("The breakpoint at {name}:{line} {extent}, because {fault}."));
        }
    }

    /// A breakpoint as the protocol has it.
    fn outcome(&self, &Breakpoint { id, line, .. }: &Breakpoint, placement: Placement) -> Value {
        let number = |line| u64::from(line) + u64::from(self.client.first_line());
        let why = match placement {
            Placement::Placed { line, .. } => return json!({"id": id, "verified": true, "line": number(line)}),
            Placement::Unreached(why) => why.into(),
            Placement::Faulty(fault) => fault,
        };
        let reason = if self.debugger.is_some() { "failed" } else { "pending" };
        json!({"id": id, "verified": false, "line": number(line), "reason": reason, "message": why})
    }
}
