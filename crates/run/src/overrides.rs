//! The flags that override a run's lines. They become lines themselves, and are checked as such.

use std::path::Path;
use std::sync::Arc;

use cgis_driver::diagnostic::{COMMAND_LINE, Diagnostic, Place};
use cgis_hir::{Code, Database, Request};

/// The arguments of `--load`, `--each`, `--set`, `--steps`, `--swap` and `--until`.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub loads: Vec<String>,
    /// It counts as a last `--load`, of a file that is named like its pattern.
    pub each: Option<String>,
    pub sets: Vec<String>,
    pub steps: Option<u32>,
    pub swaps: Vec<String>,
    pub until: Option<String>,
}

/// One flag, as it was typed and as a line. The two have their arguments at the same offsets.
struct Flag {
    typed: String,
    line: String,
    /// What is wrong with it that the checker would not see as such.
    fault: Option<&'static str>,
}

impl Overrides {
    /// The text of the `//@` lines that say the same.
    pub fn lines(&self) -> Result<String, Vec<Diagnostic>> {
        let typed = self.typed();
        let mut start = 0;
        let mut faults = Vec::new();
        for flag in self.flags() {
            let end = start + flag.typed.len() as u32;
            let range = [end - flag.typed.trim_start().len() as u32, end];
            let place = || Place::in_text(Path::new(COMMAND_LINE), &typed, range);
            faults.extend(flag.fault.map(|fault| Diagnostic::error(Code::BadRun, place(), fault)));
            start = end + 1;
        }
        if faults.is_empty() { Ok(self.flags().map(|flag| flag.line + "\n").collect()) } else { Err(faults) }
    }

    /// Whether the run stays as its own lines say.
    pub(crate) fn is_empty(&self) -> bool {
        self.flags().next().is_none()
    }

    /// `request` with those lines, which join `db` as a file that diagnostics quote as the flags.
    pub fn added_to(&self, request: Request, db: &Database) -> Result<Request, Vec<Diagnostic>> {
        if self.is_empty() {
            return Ok(request);
        }
        let options = db.translated(COMMAND_LINE, &self.lines()?, &self.typed());
        // The lines of `--load` come first.
        let paths = self
            .loads
            .iter()
            .chain(&self.each)
            .map(|load| named_file(load).expect("a faulty flag has no lines").1.into());
        Ok(Request { options: Some(options), paths: paths.collect(), ..request })
    }

    fn typed(&self) -> Arc<str> {
        self.flags().map(|flag| flag.typed + "\n").collect::<String>().into()
    }

    fn flags(&self) -> impl Iterator<Item = Flag> {
        let sets = self.sets.iter().map(|set| {
            let sound = set.split_once('=').is_some_and(|(name, _)| is_path(name));
            let usage = "`--set` takes a name and a value, as in `--set W=640`";
            Flag::new("--set", "//@  ", set, if sound { None } else { Some(usage) })
        });
        let steps = self.steps.map(|steps| Flag::new("--steps", "//@ steps", &steps.to_string(), None));
        let swaps = self.swaps.iter().map(|swap| {
            let sound = swap.split_once(',').is_some_and(|(a, b)| is_path(a) && is_path(b));
            let usage = "`--swap` takes two streams with a comma between, as in `--swap old,new`";
            let flag = Flag::new("--swap", "//@ swap", swap, if sound { None } else { Some(usage) });
            Flag { line: flag.line.replace(',', " "), ..flag }
        });
        let until = self.until.as_ref().map(|until| {
            let usage = "`--until` takes a condition, as in `--until 'n == 0'`";
            Flag::new(
                "--until",
                "//@ until",
                until,
                if until.trim_start().starts_with('=') { Some(usage) } else { None },
            )
        });
        let loads = self.loads.iter().map(|load| {
            Flag::file("--load", load, "`--load` takes a name and a file, as in `--load photo=harbour.png`")
        });
        let each = self.each.iter().map(|each| {
            Flag::file("--each", each, "`--each` takes a name and a pattern, as in `--each 'photo=holiday/*.jpg'`")
        });
        loads.chain(each).chain(sets).chain(steps).chain(swaps).chain(until)
    }
}

impl Flag {
    /// A `--load` or an `--each`, whose line has a blank string of the same length for the path.
    fn file(flag: &str, argument: &str, usage: &'static str) -> Self {
        let typed = format!("{flag} {}", argument.replace(['\n', '\r'], " "));
        let Some((name, path)) = named_file(argument).filter(|(name, _)| !name.contains(['\n', '\r'])) else {
            return Self { line: typed.clone(), typed, fault: Some(usage) };
        };
        let line = format!("//@    {name}=\"{}\"", " ".repeat(path.len().saturating_sub(2)));
        Self { typed: typed.clone() + &" ".repeat(line.len() - typed.len()), line, fault: None }
    }

    fn new(name: &str, keyword: &str, argument: &str, fault: Option<&'static str>) -> Self {
        let one_line = argument.replace(['\n', '\r'], " ");
        let fault = if one_line == argument { fault } else { Some("a run option must not hold a line break") };
        Self { typed: format!("{name:>0$} {one_line}", keyword.len()), line: format!("{keyword} {one_line}"), fault }
    }
}

/// The two halves of `NAME=FILE`.
pub(crate) fn named_file(argument: &str) -> Option<(&str, &str)> {
    argument.split_once('=').filter(|(name, path)| is_path(name) && !path.is_empty())
}

/// Whether `text` could be a name with its fields and indices.
fn is_path(text: &str) -> bool {
    let text = text.trim();
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "_.[]".contains(c))
}
