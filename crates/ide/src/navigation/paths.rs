//! The paths in the text: those of imports, and those of data files on `//@` lines.

use cgis_hir::{Database, File, FileRange, TextRange, TextSize, files_of, is_library, is_program};
use cgis_syntax::ast;
use rustc_hash::FxHashSet;

use crate::Analysis;

/// A `//@` line that names a data file.
pub(super) struct DataLine {
    pub target: ast::Expr,
    pub path: String,
    /// The path, without its quotes.
    range: TextRange,
}

/// The lines of a program that set or expect something from a file.
pub(super) fn data_lines(db: &Database, root: File) -> Vec<DataLine> {
    let directives = root.parse(db).tree().run_lines().filter_map(|line| line.directive());
    let lines = directives.filter_map(|directive| {
        let (target, token, path) = match directive {
            ast::RunDirective::RunSet(line) => (line.target()?, line.file_token()?, line.file()?),
            ast::RunDirective::RunExpect(line) => (line.target()?, line.file_token()?, line.file()?),
            _ => return None,
        };
        let range = TextRange::at(token.text_range().start() + TextSize::of('"'), TextSize::of(&path));
        Some(DataLine { target, path, range })
    });
    lines.collect()
}

impl Analysis {
    /// Where the project's files, and all that they import, spell a path from their own folder. Imports of the library
    /// and of missing files are left out.
    pub fn written_paths(&self) -> Vec<FileRange> {
        let db = &self.db;
        let mut seen = FxHashSet::default();
        let mut places = Vec::new();
        let files = self.project_files().into_iter().flat_map(|root| files_of(db, root)).copied();
        for file in files.filter(|&file| seen.insert(file)) {
            let imports = self.import_links(file).into_iter().filter(|link| !is_library(db, link.target));
            let lines = if is_program(db, file) { data_lines(db, file) } else { Vec::new() };
            let ranges = imports.map(|link| link.range).chain(lines.into_iter().map(|line| line.range));
            places.extend(ranges.map(|range| FileRange { file, range }));
        }
        places
    }
}
