//! Which program a file is checked as part of, and which files a program is made of.

use cgis_hir::{File, files_of, is_program, modules_of};
use rustc_hash::FxHashSet;

use crate::Analysis;

impl Analysis {
    /// The root to check `file` under. For a fragment, that is the first program that imports it, directly or not,
    /// among the open files and then the workspace's. Any other file is its own root.
    pub fn context(&self, file: File) -> File {
        let db = &self.db;
        if is_program(db, file) {
            return file;
        }
        let imports_it = |&root: &File| is_program(db, root) && files_of(db, root).contains(&file);
        let in_workspace = || {
            let paths = self.workspace.paths();
            let programs = paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "cgis"));
            programs.map(|path| db.file(path)).find(imports_it)
        };
        self.open.iter().copied().find(imports_it).or_else(in_workspace).unwrap_or(file)
    }

    /// The file `root`, and all that it imports, directly or not.
    pub fn files_of(&self, root: File) -> &[File] {
        files_of(&self.db, root)
    }

    /// The open files and the workspace's, each once.
    pub(crate) fn project_files(&self) -> Vec<File> {
        let paths = self.workspace.paths();
        let mut seen = FxHashSet::default();
        let files = self.open.iter().copied().chain(paths.iter().map(|path| self.db.file(path)));
        files.filter(|&file| seen.insert(file)).collect()
    }

    /// Every root that `file` is checked under: the programs that import it, and the fragments that no program imports.
    pub(crate) fn roots_seeing(&self, file: File) -> Vec<File> {
        let db = &self.db;
        if is_program(db, file) {
            return vec![file];
        }
        let mut roots = self.project_files();
        roots.retain(|&root| root != file);
        roots.push(file);
        roots.retain(|&root| files_of(db, root).contains(&file) || modules_of(db, root).contains(&file));
        let programs = roots.iter().filter(|&&root| is_program(db, root));
        let imported: FxHashSet<File> = programs.flat_map(|&root| files_of(db, root).iter().skip(1)).copied().collect();
        roots.retain(|root| !imported.contains(root));
        roots
    }

    /// Whether `file` is a fragment that the program `root` imports.
    pub fn is_part_of(&self, file: File, root: File) -> bool {
        !is_program(&self.db, file) && is_program(&self.db, root) && files_of(&self.db, root).contains(&file)
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Fixture;

    const FILES: &str = r#"
//- a.cgis
PROGRAM a; INTERFACE CODE CONTROL
//- b.cgis
PROGRAM b; INTERFACE CODE import "lib/outer.cgish"; CONTROL
//- c.cgis
PROGRAM c; INTERFACE CODE import "lib/inner.cgish"; CONTROL
//- lib/outer.cgish
import "inner.cgish";
//- lib/inner.cgish
//- lib/lonely.cgish
"#;

    /// The first of the `open` files has the `expected` context.
    #[track_caller]
    fn check(open: &[&str], expected: &str) {
        let fixture = Fixture::new(FILES).with_open(open);
        assert_eq!(fixture.name(fixture.analysis().context(fixture.file(open[0]))), expected);
    }

    #[test]
    fn a_fragment_belongs_to_a_program_that_imports_it_through_others() {
        check(&["lib/inner.cgish", "lib/outer.cgish", "a.cgis"], "b.cgis");
    }

    #[test]
    fn an_open_program_comes_first() {
        check(&["lib/inner.cgish", "c.cgis"], "c.cgis");
    }

    #[test]
    fn programs_and_unused_fragments_stand_alone() {
        check(&["c.cgis", "b.cgis"], "c.cgis");
        check(&["lib/lonely.cgish", "b.cgis"], "lib/lonely.cgish");
    }
}
