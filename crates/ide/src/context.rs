//! Which program a file is checked as part of.

use cgis_hir::{File, files_of, is_program};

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
