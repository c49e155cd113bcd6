//! Files in memory, for tests.
//!
//! A line `//- name` starts a file; text before the first is `main.cgis`. `$0` marks the cursor.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Analysis, AnalysisHost, File, FileRange, Loader, TextSize, Workspace};

const ROOT: &str = "/project";

/// A workspace, with its main file open.
pub(crate) struct Fixture {
    pub(crate) host: AnalysisHost,
    /// The file with the cursor, or else the first.
    pub(crate) main: File,
    pub(crate) cursor: TextSize,
}

struct Memory(Vec<(PathBuf, String)>);

impl Loader for Memory {
    fn identify(&self, path: &Path) -> PathBuf {
        path.components().collect()
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        let file = self.0.iter().find(|(known, _)| known == path).ok_or("no such file")?;
        Ok(file.1.replace("$0", ""))
    }
}

impl Workspace for Memory {
    fn paths(&self) -> Arc<[PathBuf]> {
        self.0.iter().map(|(path, _)| path.clone()).collect()
    }
}

impl Fixture {
    /// Reads the files of `text`.
    pub(crate) fn new(text: &str) -> Self {
        let text = if text.trim_start().starts_with("//- ") { text.into() } else { format!("//- main.cgis\n{text}") };
        let files = text.split("//- ").skip(1).map(|file| file.split_once('\n').unwrap());
        let memory = Arc::new(Memory(files.map(|(name, text)| (Path::new(ROOT).join(name), text.into())).collect()));
        let marked = memory.0.iter().find_map(|(path, text)| Some((path, text.find("$0")?)));
        let (path, cursor) = marked.unwrap_or((&memory.0[0].0, 0));
        let mut host = AnalysisHost::new(memory.clone(), memory.clone());
        let main = host.db().file(path);
        host.set_open([main]);
        Self { host, main, cursor: TextSize::new(cursor as u32) }
    }

    /// Has just these files open.
    pub(crate) fn with_open(mut self, names: &[&str]) -> Self {
        let files: Vec<File> = names.iter().map(|name| self.file(name)).collect();
        self.host.set_open(files);
        self
    }

    /// Edits the first `from` in a file.
    pub(crate) fn replace(&mut self, name: &str, from: &str, to: &str) {
        let file = self.file(name);
        let text = file.text(self.host.db()).clone();
        assert!(text.contains(from), "{name} has no `{from}`");
        self.host.set_text(file, &text.replacen(from, to, 1));
    }

    /// A snapshot, which must be dropped before the next edit.
    pub(crate) fn analysis(&self) -> Analysis {
        self.host.snapshot()
    }

    /// The file of that name.
    pub(crate) fn file(&self, name: &str) -> File {
        self.host.db().file(&Path::new(ROOT).join(name))
    }

    /// The name of a file.
    pub(crate) fn name(&self, file: File) -> String {
        file.path(self.host.db()).strip_prefix(ROOT).unwrap().to_string_lossy().replace('\\', "/")
    }

    /// The text at a place.
    pub(crate) fn text(&self, place: FileRange) -> String {
        place.file.text(self.host.db())[place.range].to_owned()
    }
}
