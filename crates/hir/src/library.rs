//! The standard library: CGiS text that is built into the binary.
//!
//! A module is checked as a root of its own, so nothing that a program declares can reach into it. A program's tables
//! take the names that it does not declare itself from the modules that it imports.

mod advice;
mod types;

use std::path::Path;

pub use self::advice::import_edit;
pub(crate) use self::advice::{advise, report_unknown_module};
pub(crate) use self::types::{Class, companion, refused_type};
use crate::decl::sources;
use crate::items::outline;
use crate::{Db, File, Item, ItemKind};

/// What the import paths of modules start with.
pub(crate) const PREFIX: &str = "std/";

/// The folder that the modules' files seem to be in. It is on no disk.
const FOLDER: &str = "<std>";

/// One file of the library.
#[derive(Debug, PartialEq, Eq)]
pub struct Module {
    /// As an import spells it.
    pub path: &'static str,
    pub text: &'static str,
}

macro_rules! modules {
    ($($path:literal),*) => { &[$(Module { path: $path, text: include_str!(concat!("../../../", $path)) }),*] };
}

impl Module {
    /// Every module that a program can import, in the manual's order.
    pub const ALL: &[Self] = modules![
        "std/math.cgish",
        "std/bits.cgish",
        "std/linalg.cgish",
        "std/complex.cgish",
        "std/fft.cgish",
        "std/reduce.cgish",
        "std/select.cgish",
        "std/random.cgish",
        "std/noise.cgish",
        "std/color.cgish",
        "std/sample.cgish"
    ];

    /// Those that only other modules can import.
    pub(crate) const PRIVATE: &[Self] = modules![
        "std/_floats.cgish",
        "std/_integers.cgish",
        "std/_matrices.cgish",
        "std/_powers.cgish",
        "std/_series.cgish",
        "std/_svd.cgish"
    ];

    /// The modules that programs import, and those behind them.
    pub fn with_private() -> impl Iterator<Item = &'static Self> {
        Self::ALL.iter().chain(Self::PRIVATE)
    }

    /// The module that `file` is.
    pub fn of(db: &dyn Db, file: File) -> Option<&'static Self> {
        Self::at(file.path(db))
    }

    /// The module whose file has this path.
    pub fn at(path: &Path) -> Option<&'static Self> {
        let name = path.strip_prefix(FOLDER).ok()?;
        Self::with_private().find(|module| name == Path::new(module.file_name()))
    }

    /// The last part of its path.
    pub fn file_name(&self) -> &'static str {
        &self.path[PREFIX.len()..]
    }

    /// Its file in `db`.
    pub fn file(&self, db: &dyn Db) -> File {
        db.file_at(&Path::new(FOLDER).join(self.file_name()))
    }

    /// What it declares for programs to use, in text order.
    pub fn exports<'db>(&self, db: &'db dyn Db) -> impl Iterator<Item = &'db Item> + use<'db> {
        exports(db, self.file(db))
    }
}

/// Whether `file` is a module of the library.
pub fn is_library(db: &dyn Db, file: File) -> bool {
    Module::of(db, file).is_some()
}

/// Whether `file` is a module that only other modules can import.
pub(crate) fn is_private(db: &dyn Db, file: File) -> bool {
    Module::of(db, file).is_some_and(|module| module.file_name().starts_with('_'))
}

/// The root whose names the text of `file` sees, in the program `root`.
pub(crate) fn root_for(db: &dyn Db, root: File, file: File) -> File {
    if is_library(db, file) { file } else { root }
}

/// What the modules that `root` imports offer it.
pub(crate) fn imported(db: &dyn Db, root: File, kind: ItemKind) -> impl Iterator<Item = &Item> {
    let all = sources(db, root).modules.iter().flat_map(move |&module| exports(db, module));
    all.filter(move |item| item.kind == kind)
}

/// A module's named items, but for its own helpers, whose names start with `_`. A private module is all helpers.
fn exports(db: &dyn Db, module: File) -> impl Iterator<Item = &Item> {
    let is_private = is_private(db, module);
    let named = outline(db, module).iter().map(|(item, _)| item).filter(|item| !item.name.is_empty());
    named.filter(move |item| is_private || !item.name.starts_with('_'))
}
