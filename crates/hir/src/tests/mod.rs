//! Tests of the whole front end, on files that are held in memory.

mod incremental;
mod lowering;
mod marks;
mod messages;
mod robustness;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::{Database, Diagnostic, Encoding, File, Loader};

/// Programs whose `//~ code` comments mark each diagnostic that they get.
const FIXTURES: [(&str, &str); 13] = [
    ("types", include_str!("fixtures/types.cgis")),
    ("values", include_str!("fixtures/values.cgis")),
    ("names", include_str!("fixtures/names.cgis")),
    ("streams", include_str!("fixtures/streams.cgis")),
    ("steps", include_str!("fixtures/steps.cgis")),
    ("stores", include_str!("fixtures/stores.cgis")),
    ("inline", include_str!("fixtures/inline.cgis")),
    ("slips", include_str!("fixtures/slips.cgis")),
    ("templates", include_str!("fixtures/templates.cgis")),
    ("warnings", include_str!("fixtures/warnings.cgis")),
    ("library", include_str!("fixtures/library.cgis")),
    ("runs", include_str!("fixtures/runs.cgis")),
    ("sound", include_str!("fixtures/sound.cgis")),
];

struct Memory(Vec<(PathBuf, String)>);

impl Loader for Memory {
    fn identify(&self, path: &Path) -> PathBuf {
        path.components().fold(PathBuf::new(), |mut tidy, part| {
            match part {
                Component::ParentDir => _ = tidy.pop(),
                Component::CurDir => {}
                part => tidy.push(part),
            }
            tidy
        })
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        self.0.iter().find(|(known, _)| known == path).map(|(_, text)| text.clone()).ok_or("no such file".into())
    }
}

/// Splits `text` into `main.cgis` and the files after its `//- path` lines.
fn loader(text: &str) -> Arc<Memory> {
    let mut parts = text.split("\n//- ");
    let main = ("main.cgis".into(), parts.next().unwrap().into());
    let others = parts.map(|part| part.split_once('\n').map(|(path, text)| (path.into(), text.into())).unwrap());
    Arc::new(Memory([main].into_iter().chain(others).collect()))
}

pub(crate) fn load(text: &str) -> (Database, File) {
    let db = Database::new(loader(text));
    let root = db.file("main.cgis".as_ref());
    (db, root)
}

/// The line on which a diagnostic starts, counted from zero.
fn line(db: &Database, diagnostic: &Diagnostic) -> usize {
    let place = diagnostic.primary.place;
    place.file.line_index(db).line_col(place.range.start(), Encoding::Utf8).line as usize
}
